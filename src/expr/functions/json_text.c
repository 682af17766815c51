/* json_text.c: what Spark's JSON parser takes beyond the standard, and how its writer spells. */
#include "expr/functions/json_text.h"

#include "base/number.h"
#include "expr/variant_cast.h"

/* Returns whether that changed anything. */
static bool make_standard(lc_str text, bool with_controls, lc_bytes *out)
{
    bool changed = false;
    char quote = 0;
    for (size_t at = 0; at < text.size; at++) {
        char c = text.data[at];
        if (quote ? c == quote : c == '"' || c == '\'') {
            quote = quote ? 0 : c;
            changed |= c == '\'';
            c = '"';
        } else if (quote && c == '\\' && at + 1 < text.size) {
            c = text.data[++at];
            changed |= c == '\'';
            lc_bytes_add(out, "\\", c != '\'');
        } else if (quote && (c == '"' || (with_controls && (uint8_t)c < ' '))) {
            lc_bytes_printf(out, "\\u%04X", (unsigned)c);
            changed = true;
            continue;
        }
        lc_bytes_add_char(out, c);
    }
    return changed;
}

/* Rejects a number or word at the top that runs on into something else, such as 2024-03-10. */
static void end_value(lc_json *json)
{
    if (json->at > json->start && json->at < json->end && !strchr("\"]}", json->at[-1]) &&
        !strchr(" \t\r\n", json->at[0]))
        lc_json_reject(json, "expected a value");
}

static lc_status visit_standard(lc_ctx *cx, lc_str text, lc_json_visitor *visit, void *state,
                                const char **problem)
{
    SCOPED(lc_json) json = lc_json_make(cx, text);
    TRY(visit(cx, &json, state));
    end_value(&json);
    *problem = json.problem;
    return json.out_of_memory ? lc_out_of_memory(cx, text.size) : LC_OK;
}

lc_status lc_json_visit(lc_ctx *cx, lc_str text, bool with_controls, lc_json_visitor *visit,
                        void *state, const char **problem)
{
    TRY(visit_standard(cx, text, visit, state, problem));
    SCOPED(lc_bytes) standard = lc_bytes_make(cx);
    if (!*problem || !make_standard(text, with_controls, &standard))
        return LC_OK;
    TRY(lc_bytes_view(cx, &standard, &text));
    return visit_standard(cx, text, visit, state, problem);
}

bool lc_json_is_whole(lc_str number)
{
    for (size_t at = number.size && number.data[0] == '-'; at < number.size; at++)
        if (!lc_is_digit(number.data[at]))
            return false;
    return true;
}

/* A character past U+FFFF is escaped, as a surrogate pair. */
static void copy_string(lc_str text, lc_bytes *out)
{
    size_t at = out->size;
    lc_json_add_string(out, text);
    while (at < out->size && (uint8_t)out->data[at] < 0xf0)
        at++;
    if (at == out->size)
        return;
    SCOPED(lc_bytes) rest = {.memory = out->memory};
    lc_bytes_add(&rest, out->data + at, out->size - at);
    out->size = at;
    out->refused = LC_MAX(out->refused, rest.refused);
    for (size_t size, from = 0; from < rest.size; from += size) {
        uint32_t point;
        size = lc_utf8_decode((lc_str){rest.data + from, rest.size - from}, &point);
        if (point > 0xffff)
            lc_bytes_printf(out, "\\u%04X\\u%04X", 0xd7c0 + (point >> 10),
                            0xdc00 + (point & 0x3ff));
        else
            lc_bytes_add(out, rest.data + from, size);
    }
}

static void copy_number(lc_str text, lc_bytes *out)
{
    double real;
    if (!lc_json_is_whole(text) && lc_parse_double(text, &real))
        lc_json_add_double(out, real);
    else
        lc_bytes_add_str(out, lc_str_is(text, "-0") ? LC_STR("0") : text);
}

static void copy_container(lc_json *json, bool is_object, lc_bytes *out)
{
    lc_str key;
    lc_bytes_add_char(out, is_object ? '{' : '[');
    (is_object ? lc_json_enter_object : lc_json_enter_array)(json);
    while (is_object ? lc_json_next_key(json, &key) : lc_json_next_element(json)) {
        lc_json_add_comma(out);
        if (is_object) {
            copy_string(key, out);
            lc_bytes_add_char(out, ':');
        }
        lc_json_copy(json, out);
    }
    lc_bytes_add_char(out, is_object ? '}' : ']');
}

void lc_json_copy(lc_json *json, lc_bytes *out)
{
    lc_str text;
    lc_json_kind kind = lc_json_peek(json);
    if (kind == LC_JSON_OBJECT || kind == LC_JSON_ARRAY)
        copy_container(json, kind == LC_JSON_OBJECT, out);
    else if (kind == LC_JSON_STRING && lc_json_string(json, &text))
        copy_string(text, out);
    else if (kind == LC_JSON_NUMBER && lc_json_number(json, &text))
        copy_number(text, out);
    else if (lc_json_raw(json, &text))
        lc_bytes_add_str(out, text);
}

lc_status lc_json_to_variant(lc_ctx *cx, lc_json *json, lc_builder *out)
{
    SCOPED(lc_bytes) metadata = lc_bytes_make(cx);
    SCOPED(lc_bytes) value = lc_bytes_make(cx);
    TRY(lc_variant_from_json(cx, json, &metadata, &value));
    if (!json->depth)
        end_value(json);
    if (json->problem)
        return LC_OK;
    return lc_variant_append(cx, (lc_str){metadata.data, metadata.size},
                             (lc_str){value.data, value.size}, out);
}
