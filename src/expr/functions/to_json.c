/* to_json.c: values as JSON text. Unlike our JSON files it follows Spark in every detail: NULL
 * fields are left out, and times are cut to milliseconds. */
#include "base/json.h"
#include "expr/functions/families.h"
#include "expr/functions/record.h"
#include "text/writer.h"
#include "vector/variant_check.h"

typedef struct {
    lc_record_options common;
    bool omits_nulls, is_pretty;
} settings;

typedef struct {
    lc_ctx *cx;
    const settings *settings;
    lc_bytes *out;
    lc_bytes scratch;
    int depth; /* of objects */
} writer;

static void writer_release(writer *w)
{
    lc_bytes_release(&w->scratch);
}

static lc_status write_value(writer *w, const lc_vector *vector, size_t row);

static void add_space(writer *w, bool is_line)
{
    if (w->settings->is_pretty)
        lc_bytes_printf(w->out, "%c%*s", is_line ? '\n' : ' ', is_line ? 2 * w->depth : 0, "");
}

static lc_status write_member(writer *w, size_t *count, lc_str key, const lc_vector *vector,
                              size_t row)
{
    lc_bytes_add(w->out, ",", (*count)++ > 0);
    w->depth++;
    add_space(w, true);
    lc_json_add_string(w->out, key);
    lc_bytes_add_text(w->out, w->settings->is_pretty ? " : " : ":");
    TRY(write_value(w, vector, row));
    w->depth--;
    return LC_OK;
}

/* Spark shows a key that is a time or an interval as the number that it keeps. */
static lc_status key_text(writer *w, const lc_vector *keys, size_t row, lc_str *out)
{
    w->scratch.size = 0;
    if (keys->type->kind >= LC_DATE && keys->type->kind <= LC_DAY_TIME)
        lc_json_add_int64(&w->scratch, (int64_t)lc_vector_integer(keys, row));
    else
        TRY(lc_record_write_value(w->cx, &w->settings->common, keys, row, &w->scratch));
    return lc_bytes_view(w->cx, &w->scratch, out);
}

static lc_status write_object(writer *w, const lc_vector *flat, size_t row)
{
    size_t count = 0;
    lc_bytes_add_char(w->out, '{');
    if (flat->type->kind == LC_STRUCT) {
        for (size_t i = 0; i < flat->child_count; i++)
            if (!w->settings->omits_nulls || !lc_vector_is_null(flat->children[i], row))
                TRY(write_member(w, &count, lc_str_of(flat->type->fields[i].name),
                                 flat->children[i], row));
    } else {
        for (size_t at = (size_t)flat->offsets[row]; at < (size_t)flat->offsets[row + 1]; at++) {
            lc_str key;
            TRY(key_text(w, flat->children[0], at, &key));
            TRY(write_member(w, &count, key, flat->children[1], at));
        }
    }
    add_space(w, count > 0);
    lc_bytes_add_char(w->out, '}');
    return LC_OK;
}

static lc_status write_array(writer *w, lc_elements elements)
{
    lc_bytes_add_char(w->out, '[');
    for (size_t i = 0; i < elements.count; i++) {
        lc_bytes_add(w->out, ",", i > 0);
        add_space(w, false);
        TRY(write_value(w, elements.children[0], elements.first + i));
    }
    add_space(w, false);
    lc_bytes_add_char(w->out, ']');
    return LC_OK;
}

static lc_status write_time(writer *w, const lc_vector *vector, size_t row)
{
    lc_str text;
    w->scratch.size = 0;
    TRY(lc_record_write_value(w->cx, &w->settings->common, vector, row, &w->scratch));
    TRY(lc_bytes_view(w->cx, &w->scratch, &text));
    lc_json_add_string(w->out, text);
    return LC_OK;
}

static lc_status write_value(writer *w, const lc_vector *vector, size_t row)
{
    switch (lc_vector_is_null(vector, row) ? LC_VOID : vector->type->kind) {
    case LC_ARRAY: return write_array(w, lc_elements_of(vector, row));
    case LC_MAP:
    case LC_STRUCT: vector = lc_vector_locate(vector, &row); return write_object(w, vector, row);
    case LC_DATE:
    case LC_TIMESTAMP:
    case LC_TIMESTAMP_NTZ: return write_time(w, vector, row);
    case LC_DECIMAL: return lc_record_write_value(w->cx, &w->settings->common, vector, row, w->out);
    case LC_VARIANT: TRY(lc_check_variants(w->cx, vector, row, 1)); __attribute__((fallthrough));
    default: lc_json_write_value(w->out, vector, row, w->settings->common.zone); return LC_OK;
    }
}

static lc_status to_json(lc_ctx *cx, lc_call *call)
{
    SCOPED(writer) w = {cx, call->expr->prepared, &call->text, lc_bytes_make(cx)};
    TRY(write_value(&w, call->args[0], call->row));
    return lc_return_written(cx, call);
}

static bool has_simple_keys(const lc_type *type)
{
    for (size_t i = 0; i < type->field_count; i++)
        if (!has_simple_keys(type->fields[i].type))
            return false;
    return type->kind != LC_MAP || type->fields[0].type->kind < LC_BINARY;
}

static lc_status bind_to_json(lc_ctx *cx, lc_binding *call)
{
    const lc_type *type = call->args[0]->type;
    settings *s;
    if (!lc_is_nested(type) && type->kind != LC_VOID)
        return LC_MISMATCH(cx, INVALID_JSON_SCHEMA, call, 0,
                           "a struct, an array, a map or a variant");
    if (!has_simple_keys(type))
        return lc_binding_mismatch(cx, call, 0, "free of maps whose keys are nested or binary");
    TRY(LC_NEW(cx, call->arena, 1, &s));
    call->prepared = s;
    s->omits_nulls = true;
    TRY(lc_record_options_bind(cx, call, 1, LC_TIME_OPTIONS "ignorenullfields pretty", false,
                               &s->common));
    TRY(lc_record_flag(cx, &s->common, "ignoreNullFields", &s->omits_nulls));
    return lc_record_flag(cx, &s->common, "pretty", &s->is_pretty);
}

const lc_function lc_to_json_functions[] = {
    {"to_json", .args = {LC_ANY, LC_ANY}, .optional = 1, .result = LC_STRING, .bind = bind_to_json,
     .row = to_json,
     .example = {"to_json(named_struct('id', 7, 'tags', array('x')))",
                 "{\"id\":7,\"tags\":[\"x\"]}"}},
    {0},
};
