/* from_json.c: JSON text to values of a given type.
 *
 * Each reading function passes one JSON value, and appends one value or, if it does not fit the
 * type, nothing. A field that does not fit is NULL, but an element spoils its array or map.
 */
#include <math.h>

#include "base/base64.h"
#include "base/number.h"
#include "expr/functions/families.h"
#include "expr/functions/json_text.h"
#include "expr/functions/record.h"
#include "vector/rewind.h"

typedef struct {
    lc_record_options common;
    bool with_controls, with_nonfinite;
} settings;

typedef struct {
    lc_ctx *cx;
    lc_call *call;
    const settings *settings;
    lc_json *json;
    bool has_misfit;
} reader;

static lc_status read_value(reader *r, lc_builder *out);

static lc_status read_whole(lc_ctx *cx, lc_str text, lc_builder *out)
{
    /* Spark's parser takes a byte to be signed or not. */
    static const int64_t bounds[][2] = {
        [LC_BYTE] = {INT8_MIN, UINT8_MAX},
        [LC_SHORT] = {INT16_MIN, INT16_MAX},
        [LC_INT] = {INT32_MIN, INT32_MAX},
        [LC_LONG] = {INT64_MIN, INT64_MAX},
        [LC_TIMESTAMP] = {INT64_MIN / LC_MICROS_PER_SECOND, INT64_MAX / LC_MICROS_PER_SECOND}};
    lc_kind kind = out->type->kind;
    int64_t value;
    if (!lc_parse_int64(text, &value) || value < bounds[kind][0] || value > bounds[kind][1])
        return LC_OK;
    return lc_builder_add_integer(cx, out,
                                  kind == LC_TIMESTAMP ? value * LC_MICROS_PER_SECOND : value);
}

static lc_status read_number(reader *r, lc_str text, lc_builder *out)
{
    float narrow;
    double wide;
    lc_kind kind = out->type->kind;
    if (lc_is_integer(out->type) || kind == LC_TIMESTAMP)
        return read_whole(r->cx, text, out);
    if (kind == LC_FLOAT && lc_parse_float(text, &narrow))
        return lc_builder_add_double(r->cx, out, narrow);
    if (kind == LC_DOUBLE && lc_parse_double(text, &wide))
        return lc_builder_add_double(r->cx, out, wide);
    return kind == LC_DECIMAL ? lc_record_read_value(r->cx, &r->settings->common, text, out)
                              : LC_OK;
}

static lc_status read_nonfinite(lc_ctx *cx, lc_str text, lc_builder *out)
{
    static const char *const words[] = {"NaN",  "-INF",      "-Infinity",
                                        "+INF", "+Infinity", "Infinity"};
    for (size_t i = 0; i < LC_COUNT(words); i++)
        if (lc_str_is(text, words[i]))
            return lc_builder_add_double(cx, out, i == 0 ? NAN : i < 3 ? -INFINITY : INFINITY);
    return LC_OK;
}

static lc_status read_string(reader *r, lc_str text, lc_builder *out)
{
    if (out->type->kind == LC_STRING)
        return lc_builder_add_text(r->cx, out, text);
    if (lc_is_floating(out->type))
        return r->settings->with_nonfinite ? read_nonfinite(r->cx, text, out) : LC_OK;
    if (out->type->kind != LC_BINARY)
        return lc_record_read_value(r->cx, &r->settings->common, text, out);
    char *room = lc_bytes_room(&r->call->text, text.size);
    size_t size;
    TRY(lc_bytes_check(r->cx, &r->call->text));
    if (text.size % 4 || !lc_base64_decode(text, room, &size))
        return LC_OK;
    return lc_builder_add_text(r->cx, out, (lc_str){room, size});
}

static lc_status read_as_text(reader *r, lc_builder *out)
{
    lc_str text;
    r->call->text.size = 0;
    lc_json_copy(r->json, &r->call->text);
    TRY(lc_bytes_view(r->cx, &r->call->text, &text));
    return lc_builder_add_text(r->cx, out, text);
}

/* By a reader of its own, so that a key that comes twice spoils this value alone. */
static lc_status read_variant(reader *r, lc_builder *out)
{
    lc_str text;
    if (!lc_json_raw(r->json, &text))
        return LC_OK;
    SCOPED(lc_json) json = lc_json_make(r->cx, text);
    TRY(lc_json_to_variant(r->cx, &json, out));
    return json.out_of_memory ? lc_out_of_memory(r->cx, text.size) : LC_OK;
}

static lc_status read_list(reader *r, lc_builder *out)
{
    bool is_map = out->type->kind == LC_MAP, fits = true;
    lc_builder *values = &out->children[is_map];
    lc_str key;
    (is_map ? lc_json_enter_object : lc_json_enter_array)(r->json);
    while (is_map ? lc_json_next_key(r->json, &key) : lc_json_next_element(r->json)) {
        size_t before = values->length;
        if (is_map)
            TRY(lc_builder_add_text(r->cx, &out->children[0], key));
        TRY(read_value(r, values));
        fits &= values->length > before;
    }
    if (fits)
        return lc_builder_end_row(r->cx, out);
    lc_builder_rewind(out, out->length);
    return LC_OK;
}

/* Of a key that comes again, the last value that fits counts. */
static lc_status read_field(reader *r, lc_builder *field, size_t row)
{
    const char *start = r->json->at;
    size_t before = field->length;
    TRY(read_value(r, field));
    r->has_misfit |= field->length == before;
    if (field->length < row + 2)
        return LC_OK;
    lc_builder_rewind(field, row);
    if (r->json->problem)
        return LC_OK;
    r->json->at = start;
    return read_value(r, field);
}

/* Keys tend to come in the order of the fields, so the search starts after the last one found. */
static lc_status read_fields(reader *r, ptrdiff_t left_out, lc_builder *out)
{
    size_t count = out->child_count, next = 0;
    lc_str key;
    for (lc_json_enter_object(r->json); lc_json_next_key(r->json, &key);) {
        size_t tries = 0;
        while (tries < count && !lc_str_is(key, out->type->fields[next % count].name))
            tries++, next++;
        if (tries == count || (ptrdiff_t)(next % count) == left_out)
            lc_json_skip(r->json);
        else
            TRY(read_field(r, &out->children[next++ % count], out->length));
    }
    return LC_OK;
}

static lc_status read_value(reader *r, lc_builder *out)
{
    lc_json *json = r->json;
    lc_json_kind found = lc_json_peek(json);
    lc_kind kind = out->type->kind;
    lc_str text;
    bool truth;
    if (kind == LC_VARIANT)
        return read_variant(r, out);
    if (lc_json_null(json))
        return lc_builder_add_nulls(r->cx, out, 1);
    if (found == LC_JSON_STRING)
        return lc_json_string(json, &text) ? read_string(r, text, out) : LC_OK;
    if (kind == LC_STRING)
        return read_as_text(r, out);
    if (found == LC_JSON_NUMBER)
        return lc_json_number(json, &text) ? read_number(r, text, out) : LC_OK;
    if (found == LC_JSON_BOOLEAN && kind == LC_BOOLEAN)
        return lc_json_boolean(json, &truth) ? lc_builder_add_integer(r->cx, out, truth) : LC_OK;
    if ((found == LC_JSON_ARRAY && kind == LC_ARRAY) || (found == LC_JSON_OBJECT && kind == LC_MAP))
        return read_list(r, out);
    if (found == LC_JSON_OBJECT && kind == LC_STRUCT) {
        TRY(read_fields(r, -1, out));
        return lc_record_end(r->cx, &r->settings->common, (lc_str){0}, out);
    }
    lc_json_skip(json);
    return LC_OK;
}

/* Leaves the row of a struct open. One object will do for an array of structs. */
static lc_status read_record(lc_ctx *cx, lc_json *json, void *state)
{
    reader *r = state;
    lc_builder *out = &r->call->out;
    lc_kind kind = out->type->kind;
    lc_builder_rewind(out, r->call->row);
    r->json = json;
    json->nonfinite = r->settings->with_nonfinite && kind != LC_VARIANT;
    bool is_object = lc_json_peek(json) == LC_JSON_OBJECT;
    r->has_misfit = kind == LC_STRUCT && !is_object;
    if (kind == LC_STRUCT)
        return read_fields(r, r->settings->common.corrupt_field, out);
    if (kind == LC_ARRAY && is_object && out->children->type->kind == LC_STRUCT) {
        TRY(read_value(r, out->children));
        return lc_builder_end_row(cx, out);
    }
    bool is_null = kind != LC_VARIANT && lc_json_peek(json) == LC_JSON_NULL;
    TRY(read_value(r, out));
    r->has_misfit |= is_null || out->length == r->call->row;
    return LC_OK;
}

static lc_status from_json(lc_ctx *cx, lc_call *call)
{
    reader r = {cx, call, call->expr->prepared};
    lc_str text = lc_arg_text(call, 0);
    const char *problem;
    if (!lc_str_trim(text).size)
        return lc_return_null(cx, call);
    TRY(lc_json_visit(cx, text, r.settings->with_controls, read_record, &r, &problem));
    if (problem)
        lc_builder_rewind(&call->out, call->row);
    else if (r.has_misfit)
        problem = "a value does not fit the schema";
    if (problem && r.settings->common.fails_fast)
        return lc_record_refuse(cx, call, problem);
    if (call->expr->type->kind == LC_STRUCT)
        return lc_record_end(cx, &r.settings->common, problem ? text : (lc_str){0}, &call->out);
    return call->out.length > call->row ? LC_OK : lc_return_null(cx, call);
}

static bool has_text_keys(const lc_type *type)
{
    for (size_t i = 0; i < type->field_count; i++)
        if (!has_text_keys(type->fields[i].type))
            return false;
    return type->kind != LC_MAP || type->fields[0].type->kind == LC_STRING;
}

static lc_status bind_from_json(lc_ctx *cx, lc_binding *call)
{
    settings *s;
    TRY(lc_record_schema_bind(cx, call));
    if (!lc_is_nested(call->type))
        return LC_MISMATCH(cx, INVALID_JSON_SCHEMA, call, 1,
                           "the name of a struct, array, variant or map");
    if (!has_text_keys(call->type))
        return LC_MISMATCH(cx, INVALID_JSON_MAP_KEY_TYPE, call, 1,
                           "a type whose maps have strings as keys");
    TRY(LC_NEW(cx, call->arena, 1, &s));
    call->prepared = s;
    s->with_nonfinite = true;
    TRY(lc_record_options_bind(
        cx, call, 2, LC_READING_OPTIONS "allowunquotedcontrolchars allownonnumericnumbers", true,
        &s->common));
    TRY(lc_record_flag(cx, &s->common, "allowUnquotedControlChars", &s->with_controls));
    return lc_record_flag(cx, &s->common, "allowNonNumericNumbers", &s->with_nonfinite);
}

const lc_function lc_from_json_functions[] = {
    {"from_json", .args = {LC_STRING, LC_STRING, LC_ANY}, .optional = 1, .bind = bind_from_json,
     .row = from_json,
     .example = {"from_json('{\"id\": 7, \"tags\": [\"x\"]}', 'id INT, tags ARRAY<STRING>')",
                 "{7, [x]}"}},
    {0},
};
