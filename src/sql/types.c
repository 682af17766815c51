/* types.c: the grammar of data types and column definitions. */
#include "base/json.h"
#include "sql/grammar.h"
#include "sql/interval.h"

typedef struct {
    const char *names;
    lc_kind kind;
} type_name;

static const type_name simple_types[] = {
    {"BOOLEAN", LC_BOOLEAN},
    {"TINYINT|BYTE", LC_BYTE},
    {"SMALLINT|SHORT", LC_SHORT},
    {"INT|INTEGER", LC_INT},
    {"BIGINT|LONG", LC_LONG},
    {"FLOAT|REAL", LC_FLOAT},
    {"DOUBLE", LC_DOUBLE},
    {"DATE", LC_DATE},
    {"TIMESTAMP_NTZ|TIMESTAMP WITHOUT TIME ZONE", LC_TIMESTAMP_NTZ},
    {"TIMESTAMP|TIMESTAMP_LTZ", LC_TIMESTAMP},
    {"STRING", LC_STRING},
    {"BINARY", LC_BINARY},
    {"VARIANT", LC_VARIANT},
    {"VOID", LC_VOID},
};

/* Those that the deltalake dialect reads differently, or alone. */
static const type_name deltalake_types[] = {
    {"TIMESTAMPTZ|TIMESTAMP WITH TIME ZONE", LC_TIMESTAMP},
    {"TIMESTAMP WITHOUT TIME ZONE|TIMESTAMP", LC_TIMESTAMP_NTZ},
    {"DOUBLE PRECISION|FLOAT8", LC_DOUBLE},
    {"BOOL", LC_BOOLEAN},
    {"INT8", LC_LONG},
    {"INT4", LC_INT},
    {"TEXT", LC_STRING},
    {"BYTEA", LC_BINARY},
};

static const char sized_strings[] = "VARCHAR|CHAR|CHARACTER";

typedef struct {
    size_t depth;
    bool is_column; /* it is, or lies within, the type of a column */
} type_context;

static const lc_type *nested_type(lc_parser *p, type_context context);

static const lc_type *decimal_type(lc_parser *p)
{
    int64_t precision = is_deltalake(p) ? 38 : 10, scale = is_deltalake(p) ? 10 : 0;
    size_t start = p->next;
    if (take(p, "(")) {
        precision = lc_rule_integer(p);
        scale = take(p, ",") ? lc_rule_integer(p) : 0;
        lc_parser_expect(p, ")");
    }
    if (p->status)
        return LC_TYPE(LC_VOID);
    if (precision >= 1 && precision <= LC_DECIMAL_MAX_DIGITS && scale <= precision)
        return lc_decimal_type((int)precision, (int)scale);
    p->next = start;
    lc_parser_fail(p,
                   precision > LC_DECIMAL_MAX_DIGITS
                       ? &lc_class_DECIMAL_PRECISION_EXCEEDS_MAX_PRECISION
                       : &lc_class_UNSUPPORTED_DATATYPE,
                   "a decimal has a precision of 1 to 38, and a scale no greater than that");
    return LC_TYPE(LC_VOID);
}

static int64_t string_length(lc_parser *p)
{
    if (!take(p, "("))
        lc_parser_fail(p, &lc_class_DATATYPE_MISSING_SIZE,
                       "CHAR and VARCHAR need a length, as in VARCHAR(10); STRING needs none");
    int64_t length = lc_rule_integer(p);
    lc_parser_expect(p, ")");
    return length;
}

static lc_interval_unit interval_unit(lc_parser *p)
{
    lc_interval_unit unit = LC_YEAR;
    if (!lc_interval_unit_parse(peek(p, 0)->text, &unit))
        lc_parser_expected(p, "YEAR, MONTH, DAY, HOUR, MINUTE or SECOND");
    advance(p);
    return unit;
}

const lc_type *lc_rule_interval_units(lc_parser *p)
{
    lc_interval_unit first = interval_unit(p);
    if (!take(p, "TO"))
        return lc_interval_type(first, first);
    lc_interval_unit last = interval_unit(p);
    if (first < last && (first < LC_DAY) == (last < LC_DAY))
        return lc_interval_type(first, last);
    lc_parser_fail(p, &lc_class_UNSUPPORTED_DATATYPE, "there is no interval from %s to %s",
                   lc_interval_unit_name(first), lc_interval_unit_name(last));
    return LC_TYPE(LC_VOID);
}

const lc_type *lc_parser_struct_type(lc_parser *p, const lc_fields *fields)
{
    const lc_type *type = LC_TYPE(LC_VOID);
    if (!p->status)
        lc_parser_check(
            p, lc_nested_type(p->cx, p->arena, LC_STRUCT, fields->items, fields->count, &type));
    return type;
}

void lc_parser_end_metadata(lc_parser *p, lc_field *field, lc_bytes *entries)
{
    if (entries->size || entries->refused)
        lc_parser_check(p, lc_arena_printf(p->cx, p->arena, &field->metadata, "{%s}",
                                           lc_parser_keep_bytes(p, entries)));
}

/* NOT NULL and COMMENT, in either order. `json` holds what metadata the field has so far. */
static void field_options(lc_parser *p, lc_field *field, lc_bytes *json)
{
    for (bool has_comment = false;;) {
        if (!field->required && take(p, "NOT NULL")) {
            field->required = true;
        } else if (!has_comment && take(p, "COMMENT")) {
            has_comment = true;
            lc_json_add_key(json, "comment");
            lc_json_add_string(json, lc_rule_string(p));
        } else {
            break;
        }
    }
    lc_parser_end_metadata(p, field, json);
}

/* A cast forgets the length of CHAR and VARCHAR. In a column, the string's field keeps it. */
static void field_type(lc_parser *p, type_context context, lc_field *field, lc_bytes *json)
{
    if (!context.is_column || !looking_at(p, sized_strings)) {
        context.depth++;
        field->type = nested_type(p, context);
        return;
    }
    const char *name = lc_str_is_word(advance(p)->text, "VARCHAR") ? "varchar" : "char";
    lc_bytes_printf(json, "\"__CHAR_VARCHAR_TYPE_STRING\":\"%s(%lld)\"", name,
                    (long long)string_length(p));
    field->type = LC_TYPE(LC_STRING);
}

static const lc_type *struct_type(lc_parser *p, type_context context)
{
    lc_fields fields = {0};
    if (take(p, "<>|< >"))
        return lc_parser_struct_type(p, &fields);
    lc_parser_expect(p, "<");
    do {
        lc_field field = {.name = lc_rule_name(p)};
        take(p, ":");
        SCOPED(lc_bytes) json = lc_bytes_make(p->cx);
        field_type(p, context, &field, &json);
        field_options(p, &field, &json);
        APPEND(p, &fields, field);
    } while (take(p, ","));
    lc_parser_expect(p, ">");
    return lc_parser_struct_type(p, &fields);
}

static const lc_type *collection_type(lc_parser *p, lc_kind kind, type_context context)
{
    lc_field parts[] = {{kind == LC_MAP ? "key" : "element", .required = kind == LC_MAP},
                        {"value"}};
    size_t count = kind == LC_MAP ? 2 : 1;
    for (size_t i = 0; i < count; i++) {
        SCOPED(lc_bytes) json = lc_bytes_make(p->cx);
        lc_parser_expect(p, i ? "," : "<");
        field_type(p, context, &parts[i], &json);
        lc_parser_end_metadata(p, &parts[i], &json);
    }
    lc_parser_expect(p, ">");
    const lc_type *type = LC_TYPE(LC_VOID);
    if (!p->status)
        lc_parser_check(p, lc_nested_type(p->cx, p->arena, kind, parts, count, &type));
    return type;
}

static const lc_type *nested_type(lc_parser *p, type_context context)
{
    if (context.depth > LC_MAX_TYPE_DEPTH)
        lc_parser_fail(p, &lc_class_LIMIT_EXCEEDED, "the type nests more than %d levels deep",
                       LC_MAX_TYPE_DEPTH - 1);
    for (size_t i = 0; is_deltalake(p) && i < LC_COUNT(deltalake_types); i++)
        if (take(p, deltalake_types[i].names))
            return LC_TYPE(deltalake_types[i].kind);
    if (is_deltalake(p) && !lc_parser_match(p, 1, "(") && take(p, sized_strings))
        return LC_TYPE(LC_STRING);
    for (size_t i = 0; i < LC_COUNT(simple_types); i++)
        if (take(p, simple_types[i].names)) {
            lc_parser_refuse(p, "COLLATE");
            return LC_TYPE(simple_types[i].kind);
        }
    if (take(p, "DECIMAL|DEC|NUMERIC"))
        return decimal_type(p);
    if (take(p, sized_strings)) {
        string_length(p);
        return LC_TYPE(LC_STRING);
    }
    if (take(p, "INTERVAL"))
        return lc_rule_interval_units(p);
    if (take(p, "ARRAY"))
        return collection_type(p, LC_ARRAY, context);
    if (take(p, "MAP"))
        return collection_type(p, LC_MAP, context);
    if (take(p, "STRUCT"))
        return struct_type(p, context);
    if (is_name(peek(p, 0)))
        lc_parser_fail(p, &lc_class_UNSUPPORTED_DATATYPE, "the data type %.*s is not supported",
                       LC_SHOW(peek(p, 0)->text));
    lc_parser_expected(p, "a data type");
    return LC_TYPE(LC_VOID);
}

const lc_type *lc_rule_type(lc_parser *p)
{
    return nested_type(p, (type_context){0});
}

void lc_rule_column_type(lc_parser *p, lc_field *column, lc_bytes *metadata)
{
    field_type(p, (type_context){.is_column = true}, column, metadata);
}

const char *lc_rule_new_column_name(lc_parser *p, const lc_fields *columns)
{
    size_t start = p->next;
    const char *name = lc_rule_name(p);
    if (!columns->count)
        p->column_names = (lc_lookup){0};
    if (!p->status)
        lc_parser_check(p, LC_LOOKUP_NAMES(p->cx, p->arena, &p->column_names, columns->items, name,
                                           columns->count));
    if (p->status)
        return name;
    LC_FOR_NAMED (i, &p->column_names, name, columns->count)
        if (lc_name_equal(columns->items[i].name, name)) {
            p->next = start;
            lc_parser_fail(p, &lc_class_COLUMN_ALREADY_EXISTS, "the column `%s` is listed twice",
                           name);
        }
    return name;
}

static void plain_column(lc_parser *p, lc_fields *columns)
{
    lc_parser_refuse(p, "PRIMARY KEY|FOREIGN KEY|UNIQUE (|CHECK (");
    if (lc_parser_match(p, 2, "CHECK|PRIMARY|FOREIGN|UNIQUE"))
        lc_parser_refuse(p, "CONSTRAINT");
    lc_field column = {lc_rule_new_column_name(p, columns)};
    take(p, ":");
    SCOPED(lc_bytes) json = lc_bytes_make(p->cx);
    lc_rule_column_type(p, &column, &json);
    field_options(p, &column, &json);
    lc_parser_refuse(p, "DEFAULT|GENERATED ALWAYS AS|GENERATED BY DEFAULT AS|PRIMARY KEY|UNIQUE|"
                        "REFERENCES|CHECK|CONSTRAINT");
    APPEND(p, columns, column);
}

const lc_type *lc_rule_columns(lc_parser *p)
{
    lc_fields columns = {0};
    do
        plain_column(p, &columns);
    while (take(p, ","));
    return lc_parser_struct_type(p, &columns);
}
