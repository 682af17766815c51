/* csv.c: one record to and from CSV, in Spark's dialect: a backslash escapes a quote. */

#include "base/number.h"
#include "expr/cell.h"
#include "expr/functions/chars.h"
#include "expr/functions/errors.h"
#include "expr/functions/families.h"
#include "expr/functions/record.h"

typedef struct {
    lc_record_options common;
    lc_str separator, null_text;
    char quote, escape;
    bool trims_start, trims_end, quotes_all;
} dialect;

/* ---- Binding ---- */

static lc_status bind_character(lc_ctx *cx, const dialect *d, const char *name, char *value)
{
    const char *text = lc_pairs_get(&d->common.given, name);
    if (text && strlen(text) > 1)
        return LC_FAIL(cx, INVALID_OPTIONS, "the option %s is one ASCII character, not '%s'", name,
                       text);
    if (text)
        *value = text[0];
    return LC_OK;
}

static lc_status bind_separator(lc_ctx *cx, dialect *d)
{
    const char *text = lc_pairs_get(&d->common.given, "sep");
    text = text ? text : lc_pairs_get(&d->common.given, "delimiter");
    text = !text ? "," : strcmp(text, "\\t") == 0 ? "\t" : text;
    if (!text[0] || strchr(text, '\\'))
        return LC_FAIL(cx, INVALID_OPTIONS, "the separator '%s' is not supported", text);
    d->separator = lc_str_of(text);
    return LC_OK;
}

#define DIALECT_OPTIONS \
    "sep delimiter quote escape nullvalue ignoreleadingwhitespace ignoretrailingwhitespace"

static lc_status bind_dialect(lc_ctx *cx, lc_binding *call, bool for_reading)
{
    dialect *d;
    TRY(LC_NEW(cx, call->arena, 1, &d));
    *d = (dialect){
        .quote = '"', .escape = '\\', .trims_start = !for_reading, .trims_end = !for_reading};
    call->prepared = d;
    TRY(lc_record_options_bind(cx, call, 1 + for_reading,
                               for_reading ? LC_READING_OPTIONS DIALECT_OPTIONS
                                           : LC_TIME_OPTIONS DIALECT_OPTIONS " quoteall",
                               for_reading, &d->common));
    const char *null_text = lc_pairs_get(&d->common.given, "nullValue");
    d->null_text = lc_str_of(null_text ? null_text : "");
    TRY(bind_separator(cx, d));
    TRY(bind_character(cx, d, "quote", &d->quote));
    TRY(bind_character(cx, d, "escape", &d->escape));
    TRY(lc_record_flag(cx, &d->common, "ignoreLeadingWhiteSpace", &d->trims_start));
    TRY(lc_record_flag(cx, &d->common, "ignoreTrailingWhiteSpace", &d->trims_end));
    return lc_record_flag(cx, &d->common, "quoteAll", &d->quotes_all);
}

static bool is_flat_struct(const lc_type *type)
{
    for (size_t i = 0; i < type->field_count; i++)
        if (lc_is_nested(type->fields[i].type))
            return false;
    return type->kind == LC_STRUCT;
}

static lc_status bind_from_csv(lc_ctx *cx, lc_binding *call)
{
    TRY(lc_record_schema_bind(cx, call));
    if (!is_flat_struct(call->type))
        return LC_FAIL(cx, UNSUPPORTED_DATATYPE, "from_csv reads a struct of simple types, not %s",
                       lc_type_name(cx, call->type).text);
    return bind_dialect(cx, call, true);
}

static lc_status bind_to_csv(lc_ctx *cx, lc_binding *call)
{
    const lc_type *type = call->args[0]->type;
    if (type->kind != LC_STRUCT || lc_type_contains(type, LC_VARIANT))
        return LC_MISMATCH(cx, UNSUPPORTED_INPUT_TYPE, call, 0, "a struct without variants");
    return bind_dialect(cx, call, false);
}

/* ---- Reading ---- */

static bool at_separator(const dialect *d, lc_str text)
{
    return lc_str_starts_with(text, d->separator.data);
}

static lc_str after_blanks(const dialect *d, lc_str text)
{
    while (text.size && (uint8_t)text.data[0] <= ' ' && !at_separator(d, text))
        text = lc_str_from(text, 1);
    return text;
}

static lc_str before_blanks(lc_str text)
{
    while (text.size && (uint8_t)text.data[text.size - 1] <= ' ')
        text.size--;
    return text;
}

/* The field runs to the first separator from `from` on. */
static lc_str take_plain(const dialect *d, lc_str *text, size_t from)
{
    ptrdiff_t found = lc_str_find(lc_str_from(*text, from), d->separator);
    lc_str field = lc_str_until(*text, found < 0 ? text->size : from + (size_t)found);
    *text = lc_str_from(*text, field.size);
    return d->trims_end ? before_blanks(field) : field;
}

/* A field in which more text follows the closing quote is taken as it is written. */
static lc_str take_quoted(const dialect *d, lc_str *text, lc_bytes *scratch)
{
    size_t at = 1;
    scratch->size = 0;
    for (; at < text->size; at++) {
        char next = at + 1 < text->size ? text->data[at + 1] : 0;
        if (text->data[at] == d->escape && next && (next == d->quote || next == d->escape))
            at++;
        else if (text->data[at] == d->quote)
            break;
        lc_bytes_add_char(scratch, text->data[at]);
    }
    lc_str rest = after_blanks(d, lc_str_from(*text, LC_MIN(at + 1, text->size)));
    if (rest.size && !at_separator(d, rest))
        return take_plain(d, text, at);
    *text = rest;
    return scratch->size ? (lc_str){scratch->data, scratch->size} : LC_STR("");
}

/* A field that is NULL has no data. */
static lc_str take_field(const dialect *d, lc_str *text, lc_bytes *scratch)
{
    if (d->trims_start)
        *text = after_blanks(d, *text);
    bool is_quoted = d->quote && text->size && text->data[0] == d->quote;
    lc_str field = is_quoted ? take_quoted(d, text, scratch) : take_plain(d, text, 0);
    return (!is_quoted && !field.size) || lc_str_equal(field, d->null_text) ? (lc_str){0} : field;
}

/* Of the words that CAST takes for a number, only these spellings count. */
static bool is_floating_text(lc_str text)
{
    lc_str word = lc_str_trim(text);
    word = lc_str_from(word, lc_str_starts_with(word, "-") || lc_str_starts_with(word, "+"));
    return !lc_is_among_words(word, "nan inf infinity") || lc_str_is(word, "NaN") ||
           lc_str_is(word, "Infinity") || lc_str_is(text, "Inf") || lc_str_is(text, "-Inf");
}

/* Appends nothing if the text does not fit. */
static lc_status read_field(lc_ctx *cx, const dialect *d, lc_str text, lc_builder *out)
{
    int64_t whole;
    if (lc_is_integer(out->type)) {
        if (!lc_parse_int64(text, &whole))
            return LC_OK;
        return lc_builder_try_cast(cx, out, (lc_scalar){LC_TYPE(LC_LONG), .integer = whole}, NULL);
    }
    if ((out->type->kind == LC_BOOLEAN && !lc_is_among_words(text, "true false")) ||
        (lc_is_floating(out->type) && !is_floating_text(text)))
        return LC_OK;
    if (out->type->kind >= LC_DECIMAL && out->type->kind <= LC_DAY_TIME)
        return lc_record_read_value(cx, &d->common, text, out);
    return lc_builder_try_cast(cx, out, lc_scalar_of_text(LC_STRING, text), NULL);
}

static lc_status from_csv(lc_ctx *cx, lc_call *call)
{
    const dialect *d = call->expr->prepared;
    lc_str text = lc_arg_text(call, 0);
    const char *problem = NULL;
    bool has_more = true;
    for (size_t i = 0; i < call->out.child_count; i++) {
        lc_builder *out = &call->out.children[i];
        if ((ptrdiff_t)i == d->common.corrupt_field)
            continue;
        if (!has_more) {
            problem = "it has too few fields";
            break;
        }
        lc_str field = take_field(d, &text, &call->text);
        TRY(lc_bytes_check(cx, &call->text));
        TRY(field.data ? read_field(cx, d, field, out) : lc_builder_add_nulls(cx, out, 1));
        if (out->length == call->row)
            problem = "a value does not fit the schema";
        has_more = text.size > 0;
        text = lc_str_from(text, has_more ? d->separator.size : 0);
    }
    if (has_more)
        problem = "it has too many fields";
    if (problem && d->common.fails_fast)
        return lc_record_refuse(cx, call, problem);
    return lc_record_end(cx, &d->common, problem ? lc_arg_text(call, 0) : (lc_str){0}, &call->out);
}

/* ---- Writing ---- */

static bool needs_quotes(const dialect *d, lc_str text, bool is_first)
{
    for (size_t at = 0; at < text.size; at++)
        if (text.data[at] == d->quote || text.data[at] == '\n' || text.data[at] == '\r')
            return true;
    return lc_str_find(text, d->separator) >= 0 || (is_first && lc_str_starts_with(text, "#"));
}

static void add_field(lc_bytes *out, const dialect *d, lc_str text, bool in_quotes)
{
    if (!in_quotes || !d->quote) {
        lc_bytes_add_str(out, text);
        return;
    }
    lc_bytes_add_char(out, d->quote);
    for (size_t at = 0; at < text.size; at++) {
        if (text.data[at] == d->quote || text.data[at] == d->escape)
            lc_bytes_add_char(out, d->escape);
        lc_bytes_add_char(out, text.data[at]);
    }
    lc_bytes_add_char(out, d->quote);
}

static lc_status add_value(lc_ctx *cx, const dialect *d, const lc_vector *vector, size_t row,
                           lc_bytes *out);

/* Inside a nested value. */
static lc_status add_item(lc_ctx *cx, const dialect *d, const lc_vector *vector, size_t row,
                          const char *before, lc_bytes *out)
{
    bool is_null = lc_vector_is_null(vector, row);
    lc_bytes_add_text(out, before);
    if (is_null ? d->null_text.size > 0 : before[0] != 0)
        lc_bytes_add_char(out, ' ');
    if (!is_null)
        return add_value(cx, d, vector, row, out);
    lc_bytes_add_str(out, d->null_text);
    return LC_OK;
}

static lc_status add_items(lc_ctx *cx, const dialect *d, const lc_vector *vector, size_t row,
                           lc_bytes *out)
{
    if (vector->type->kind == LC_STRUCT) {
        for (size_t i = 0; i < vector->child_count; i++)
            TRY(add_item(cx, d, vector->children[i], row, i ? "," : "", out));
        return LC_OK;
    }
    lc_elements items = lc_elements_of(vector, row);
    for (size_t i = 0; i < items.count; i++) {
        TRY(add_item(cx, d, items.children[0], items.first + i, i ? "," : "", out));
        if (vector->type->kind == LC_MAP)
            TRY(add_item(cx, d, items.children[1], items.first + i, " ->", out));
    }
    return LC_OK;
}

static lc_status add_value(lc_ctx *cx, const dialect *d, const lc_vector *vector, size_t row,
                           lc_bytes *out)
{
    lc_kind kind = vector->type->kind;
    if (kind < LC_BINARY)
        return lc_record_write_value(cx, &d->common, vector, row, out);
    lc_bytes_add_char(out, kind <= LC_ARRAY ? '[' : '{');
    if (kind == LC_BINARY) {
        lc_str bytes = lc_vector_text(vector, row);
        for (size_t at = 0; at < bytes.size; at++)
            lc_bytes_printf(out, "%s%02X", at ? " " : "", (uint8_t)bytes.data[at]);
    } else {
        TRY(add_items(cx, d, vector, row, out));
    }
    lc_bytes_add_char(out, kind <= LC_ARRAY ? ']' : '}');
    return LC_OK;
}

static lc_status field_text(lc_ctx *cx, const dialect *d, const lc_vector *vector, size_t row,
                            lc_bytes *scratch, lc_str *out)
{
    scratch->size = 0;
    TRY(add_value(cx, d, vector, row, scratch));
    TRY(lc_bytes_view(cx, scratch, out));
    while (d->trims_start && out->size && (uint8_t)out->data[0] <= ' ')
        *out = lc_str_from(*out, 1);
    *out = d->trims_end ? before_blanks(*out) : *out;
    return LC_OK;
}

static lc_status to_csv(lc_ctx *cx, lc_call *call)
{
    const dialect *d = call->expr->prepared;
    size_t row = call->row;
    const lc_vector *record = lc_vector_locate(call->args[0], &row);
    SCOPED(lc_bytes) scratch = lc_bytes_make(cx);
    for (size_t i = 0; i < record->child_count; i++) {
        lc_str text = d->null_text;
        bool is_null = lc_vector_is_null(record->children[i], row);
        if (!is_null)
            TRY(field_text(cx, d, record->children[i], row, &scratch, &text));
        if (i)
            lc_bytes_add_str(&call->text, d->separator);
        add_field(&call->text, d, text,
                  d->quotes_all || (text.size ? needs_quotes(d, text, i == 0) : !is_null));
    }
    TRY(lc_bytes_check(cx, &call->text));
    return call->text.size ? lc_return_written(cx, call) : lc_return_null(cx, call);
}

const lc_function lc_csv_functions[] = {
    {"from_csv", .args = {LC_STRING, LC_STRING, LC_ANY}, .optional = 1, .bind = bind_from_csv,
     .row = from_csv,
     .example = {"from_csv('7;tea', 'id INT, name STRING', map('sep', ';'))", "{7, tea}"}},
    {"to_csv", .args = {LC_ANY, LC_ANY}, .optional = 1, .result = LC_STRING, .bind = bind_to_csv,
     .row = to_csv, .example = {"to_csv(struct(7, 'tea, green'))", "7,\"tea, green\""}},
    {0},
};
