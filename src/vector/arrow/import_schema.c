/* import_schema.c: Arrow's format strings to our types. */
#include "base/json.h"
#include "base/number.h"
#include "vector/arrow/column.h"

typedef struct {
    lc_arena *arena;
    lc_arrow_rules rules;
    size_t dictionaries;
} reader;

/* A format that ends in a colon takes a parameter. */
static const struct {
    const char *format;
    lc_kind kind;
    lc_arrow_encoding encoding;
    size_t width;
    int64_t multiply, divide;
} formats[] = {
    {"n", LC_VOID, LC_ARROW_NULL},
    {"b", LC_BOOLEAN, LC_ARROW_BITS},
    {"c", LC_BYTE, LC_ARROW_SIGNED, 1},
    {"s", LC_SHORT, LC_ARROW_SIGNED, 2},
    {"i", LC_INT, LC_ARROW_SIGNED, 4},
    {"l", LC_LONG, LC_ARROW_SIGNED, 8},
    {"C", LC_BYTE, LC_ARROW_UNSIGNED, 1},
    {"S", LC_SHORT, LC_ARROW_UNSIGNED, 2},
    {"I", LC_INT, LC_ARROW_UNSIGNED, 4},
    {"L", LC_LONG, LC_ARROW_UNSIGNED, 8},
    {"e", LC_FLOAT, LC_ARROW_FLOAT, 2},
    {"f", LC_FLOAT, LC_ARROW_FLOAT, 4},
    {"g", LC_DOUBLE, LC_ARROW_FLOAT, 8},
    {"d:", LC_DECIMAL, LC_ARROW_SIGNED, 16},
    {"u", LC_STRING, LC_ARROW_BYTES, 4},
    {"U", LC_STRING, LC_ARROW_BYTES, 8},
    {"vu", LC_STRING, LC_ARROW_BYTE_VIEWS},
    {"z", LC_BINARY, LC_ARROW_BYTES, 4},
    {"Z", LC_BINARY, LC_ARROW_BYTES, 8},
    {"vz", LC_BINARY, LC_ARROW_BYTE_VIEWS},
    {"w:", LC_BINARY, LC_ARROW_FIXED_BYTES},
    {"tdD", LC_DATE, LC_ARROW_SIGNED, 4},
    {"tdm", LC_DATE, LC_ARROW_SIGNED, 8, .divide = 86400000},
    {"tss:", LC_TIMESTAMP, LC_ARROW_SIGNED, 8, .multiply = 1000000},
    {"tsm:", LC_TIMESTAMP, LC_ARROW_SIGNED, 8, .multiply = 1000},
    {"tsu:", LC_TIMESTAMP, LC_ARROW_SIGNED, 8},
    {"tsn:", LC_TIMESTAMP, LC_ARROW_SIGNED, 8, .divide = 1000},
    {"tDs", LC_DAY_TIME, LC_ARROW_SIGNED, 8, .multiply = 1000000},
    {"tDm", LC_DAY_TIME, LC_ARROW_SIGNED, 8, .multiply = 1000},
    {"tDu", LC_DAY_TIME, LC_ARROW_SIGNED, 8},
    {"tDn", LC_DAY_TIME, LC_ARROW_SIGNED, 8, .divide = 1000},
    {"tiM", LC_YEAR_MONTH, LC_ARROW_SIGNED, 4},
    {"+l", LC_ARRAY, LC_ARROW_LIST, 4},
    {"+L", LC_ARRAY, LC_ARROW_LIST, 8},
    {"+w:", LC_ARRAY, LC_ARROW_FIXED_LIST},
    {"+vl", LC_ARRAY, LC_ARROW_LIST_VIEWS, 4},
    {"+vL", LC_ARRAY, LC_ARROW_LIST_VIEWS, 8},
    {"+m", LC_MAP, LC_ARROW_LIST, 4},
    {"+s", LC_STRUCT, LC_ARROW_STRUCT},
    {"+r", LC_VOID, LC_ARROW_RUNS},
};

static lc_status unsupported(lc_ctx *cx, const lc_arrow_column *column, const char *format)
{
    const char *what = format[0] == 'd' ? "a decimal of over 38 digits or an odd scale"
                       : strncmp(format, "tt", 2) == 0 ? "a time of day"
                       : strncmp(format, "ti", 2) == 0 ? "a mixed interval"
                       : strncmp(format, "+u", 2) == 0 ? "a union"
                                                       : "of an unknown type";
    return lc_hint(cx,
                   LC_FAIL(cx, UNSUPPORTED_ARROWTYPE,
                           "\"%s\" is %s (Arrow format \"%s\"), which Delta and Spark SQL lack",
                           column->path, what, format),
                   "Cast it to another type first.");
}

/* Up to three numbers with commas between; returns how many, or 0. */
static size_t read_numbers(const char *text, int64_t numbers[3])
{
    for (size_t count = 0; count < 3; text++) {
        size_t size = strcspn(text, ",");
        if (!lc_parse_int64((lc_str){text, size}, &numbers[count++]))
            break;
        text += size;
        if (!*text)
            return count;
    }
    return 0;
}

static bool read_parameter(const char *text, lc_arrow_column *column)
{
    if (column->type->kind == LC_TIMESTAMP) {
        column->type = LC_TYPE(*text ? LC_TIMESTAMP : LC_TIMESTAMP_NTZ);
        return true;
    }
    int64_t n[3] = {0, 0, 128};
    size_t count = read_numbers(text, n);
    if (column->type->kind != LC_DECIMAL) {
        column->width = (size_t)n[0];
        return count == 1 && n[0] >= 0 && n[0] <= INT32_MAX;
    }
    if (count < 2 || n[0] < 1 || n[0] > LC_DECIMAL_MAX_DIGITS || n[1] < 0 || n[1] > n[0])
        return false;
    column->type = lc_decimal_type((int)n[0], (int)n[1]);
    column->width = (size_t)n[2] / 8;
    return n[2] == 32 || n[2] == 64 || n[2] == 128 || n[2] == 256;
}

static lc_status read_format(lc_ctx *cx, const reader *self, const char *format,
                             lc_arrow_column *column)
{
    for (size_t i = 0; i < LC_COUNT(formats); i++) {
        size_t size = strlen(formats[i].format);
        bool has_parameter = formats[i].format[size - 1] == ':';
        if (strncmp(format, formats[i].format, size + !has_parameter) != 0)
            continue;
        column->type = LC_TYPE(formats[i].kind);
        column->encoding = formats[i].encoding;
        column->width = formats[i].width;
        column->multiply = LC_MAX(formats[i].multiply, 1);
        column->divide = LC_MAX(formats[i].divide, 1);
        column->rounds_down = column->divide == 1000 && self->rules.cuts_nanoseconds;
        if (column->encoding == LC_ARROW_UNSIGNED && !self->rules.unsigned_keeps_width)
            column->type =
                column->width == 8 ? lc_decimal_type(20, 0) : LC_TYPE(formats[i].kind + 1);
        if (!has_parameter || read_parameter(format + size, column))
            return LC_OK;
    }
    return unsupported(cx, column, format);
}

static lc_str next_metadata_text(const char **at)
{
    lc_str text = {*at + 4, lc_load32(*at)};
    *at += 4 + text.size;
    return text;
}

/* These describe where the column came from, and would mislead in another table. */
static bool is_private_key(lc_str key)
{
    static const char *const prefixes[] = {"ARROW:", "PARQUET:", "_PL_", "delta.columnMapping.",
                                           "delta.typeChanges"};
    for (size_t i = 0; i < LC_COUNT(prefixes); i++)
        if (lc_str_starts_with(key, prefixes[i]))
            return true;
    return false;
}

static bool is_extension(const char *metadata, const char *name)
{
    const char *at = metadata + 4;
    for (int32_t count = (int32_t)lc_load32(metadata); count > 0; count--) {
        lc_str key = next_metadata_text(&at), value = next_metadata_text(&at);
        if (lc_str_is(key, LC_ARROW_EXTENSION_KEY))
            return lc_str_is(value, name);
    }
    return false;
}

/* An extension type becomes its storage. A period keeps its mark, which alone has its unit. */
static lc_status read_metadata(lc_ctx *cx, lc_arena *arena, const char *at, const char **json,
                               bool *is_variant)
{
    SCOPED(lc_bytes) text = lc_bytes_make(cx);
    bool is_period = is_extension(at, "pandas.period");
    *is_variant = is_extension(at, LC_ARROW_VARIANT);
    int32_t count = (int32_t)lc_load32(at);
    for (at += 4; count > 0; count--) {
        lc_str key = next_metadata_text(&at), value = next_metadata_text(&at);
        if (is_private_key(key) && !(is_period && lc_str_starts_with(key, LC_ARROW_EXTENSION)))
            continue;
        lc_bytes_add_char(&text, text.size ? ',' : '{');
        lc_json_add_string(&text, key);
        lc_bytes_add_char(&text, ':');
        lc_json_add_string(&text, value);
    }
    if (!text.size)
        return lc_bytes_check(cx, &text);
    lc_bytes_add_char(&text, '}');
    return lc_bytes_keep(cx, &text, arena, json);
}

static lc_status read_field(lc_ctx *cx, reader *self, const struct ArrowSchema *schema,
                            const char *parent, int depth, lc_arrow_column *column,
                            lc_field *field);

static lc_status type_from_children(lc_ctx *cx, reader *self, lc_arrow_column *column,
                                    lc_field *fields)
{
    size_t count = column->child_count;
    lc_kind kind = column->type->kind;
    if (column->encoding == LC_ARROW_RUNS && count == 2 && lc_is_integer(fields[0].type) &&
        column->children[0].encoding == LC_ARROW_SIGNED) {
        column->type = fields[1].type;
        return LC_OK;
    }
    if (kind == LC_STRUCT)
        return lc_nested_type(cx, self->arena, kind, fields, count, &column->type);
    if (kind == LC_ARRAY && count == 1) {
        const lc_field element = {"element", fields->type, fields->required};
        return lc_nested_type(cx, self->arena, kind, &element, 1, &column->type);
    }
    if (kind == LC_MAP && count == 1 && fields->type->kind == LC_STRUCT &&
        fields->type->field_count == 2) {
        const lc_field *entry = fields->type->fields;
        const lc_field pair[] = {{"key", entry[0].type, true},
                                 {"value", entry[1].type, entry[1].required}};
        return lc_nested_type(cx, self->arena, kind, pair, 2, &column->type);
    }
    return lc_arrow_invalid(cx, column, "children that do not fit its type");
}

static lc_status read_children(lc_ctx *cx, reader *self, const struct ArrowSchema *schema,
                               int depth, lc_arrow_column *column)
{
    if (schema->n_children < 0 || (schema->n_children && !schema->children))
        return lc_arrow_invalid(cx, column, "no list of children");
    lc_field *fields;
    column->child_count = (size_t)schema->n_children;
    TRY(LC_NEW(cx, self->arena, column->child_count, &column->children));
    TRY(LC_NEW(cx, self->arena, column->child_count, &fields));
    for (size_t i = 0; i < column->child_count; i++)
        TRY(read_field(cx, self, schema->children[i], depth ? column->path : NULL, depth + 1,
                       &column->children[i], &fields[i]));
    return type_from_children(cx, self, column, fields);
}

static lc_status read_dictionary(lc_ctx *cx, reader *self, const struct ArrowSchema *schema,
                                 int depth, lc_arrow_column *column)
{
    if (!strchr("cCsSiIlL", *schema->format))
        return lc_arrow_invalid(cx, column, "dictionary codes that are not integers");
    lc_field values = {0};
    TRY(LC_NEW(cx, self->arena, 1, &column->dictionary));
    TRY(read_field(cx, self, schema->dictionary, column->path, depth + 1, column->dictionary,
                   &values));
    column->dictionary->path = column->path;
    column->dictionary_number = self->dictionaries++;
    column->type = values.type;
    return LC_OK;
}

static lc_status read_field(lc_ctx *cx, reader *self, const struct ArrowSchema *schema,
                            const char *parent, int depth, lc_arrow_column *column, lc_field *field)
{
    if (!schema || !schema->format)
        return LC_FAIL(cx, ARROW_INVALID_INPUT, "an Arrow schema has a field with no format");
    if (depth > LC_MAX_TYPE_DEPTH)
        return LC_FAIL(cx, LIMIT_EXCEEDED, "an Arrow type is nested over %d deep",
                       LC_MAX_TYPE_DEPTH);
    lc_str name = lc_str_of(schema->name ? schema->name : "");
    if (lc_utf8_valid_prefix(name) < name.size)
        return LC_FAIL(cx, ARROW_INVALID_INPUT, "the column name \"%s\" is not UTF-8", name.data);
    TRY(lc_arena_text(cx, self->arena, name, &field->name));
    column->path = field->name;
    if (parent)
        TRY(lc_arena_printf(cx, self->arena, &column->path, "%s.%s", parent, field->name));

    bool is_variant = false;
    if (schema->metadata && depth)
        TRY(read_metadata(cx, self->arena, schema->metadata, &field->metadata, &is_variant));
    TRY(read_format(cx, self, schema->format, column));
    if (schema->dictionary)
        TRY(read_dictionary(cx, self, schema, depth, column));
    else if (column->encoding >= LC_ARROW_LIST)
        TRY(read_children(cx, self, schema, depth, column));

    lc_type as_variant = *column->type;
    as_variant.kind = LC_VARIANT;
    if (is_variant && column->encoding == LC_ARROW_STRUCT && column->child_count == 2 &&
        lc_type_find(&as_variant, "metadata") == 0 &&
        lc_type_equal(&as_variant, LC_TYPE(LC_VARIANT)))
        column->type = LC_TYPE(LC_VARIANT);
    field->type = column->type;
    field->required = !(schema->flags & ARROW_FLAG_NULLABLE) && column->type->kind != LC_VOID;
    return LC_OK;
}

lc_status lc_arrow_read_schema(lc_ctx *cx, lc_arena *arena, const struct ArrowSchema *schema,
                               lc_arrow_rules rules, lc_arrow_column *out, size_t *dictionaries)
{
    reader self = {arena, rules};
    lc_field root = {0};
    TRY(read_field(cx, &self, schema, NULL, 0, out, &root));
    if (out->encoding != LC_ARROW_STRUCT)
        return LC_FAIL(cx, INVALID_ARGUMENT, "the Arrow data is one column of %s, not a table",
                       lc_type_name(cx, out->type).text);
    out->path = "the rows";
    *dictionaries = self.dictionaries;
    return LC_OK;
}
