/* writer.c: CSV and JSON Lines. */
#include "text/writer.h"

#include <stdlib.h>

#include "base/base64.h"
#include "base/json.h"
#include "base/number.h"
#include "vector/format.h"
#include "vector/variant.h"

static void add_offset(lc_bytes *out, int32_t seconds)
{
    int size = abs(seconds);
    if (seconds == 0)
        lc_bytes_add_char(out, 'Z');
    else
        lc_bytes_printf(out, "%c%02d:%02d", seconds < 0 ? '-' : '+', size / 3600, size / 60 % 60);
    if (size % 60)
        lc_bytes_printf(out, ":%02d", size % 60);
}

/* ISO 8601, with as many digits as are needed: none, 3 or 6. */
static void add_local_time(lc_bytes *out, int64_t micros)
{
    int digits = micros % 1000 ? 6 : micros % LC_MICROS_PER_SECOND ? 3 : 0;
    char *room = lc_bytes_room(out, LC_DATETIME_TEXT_SIZE);
    if (room)
        out->size += lc_format_local_time(micros, 'T', digits, room);
}

/* A value of a flat vector whose text has no quote or control character, without quotes. */
static void add_plain(lc_bytes *out, const lc_vector *vector, size_t row, const lc_zone *zone)
{
    char *room = lc_bytes_room(out, LC_DECIMAL_TEXT_SIZE);
    if (!room)
        return;
    switch (vector->type->kind) {
    case LC_INT: out->size += lc_format_int64(vector->i32[row], room); break;
    case LC_LONG: out->size += lc_format_int64(vector->i64[row], room); break;
    case LC_DECIMAL:
        out->size += lc_decimal_format(lc_vector_integer(vector, row), vector->type->scale, room);
        break;
    case LC_TIMESTAMP:
        add_local_time(out, lc_zone_to_local(zone, vector->i64[row]));
        add_offset(out, lc_zone_offset(zone, vector->i64[row]));
        break;
    case LC_TIMESTAMP_NTZ: add_local_time(out, vector->i64[row]); break;
    case LC_BINARY: lc_base64_encode(out, lc_view_str(&vector->views[row])); break;
    default: lc_format_value(out, vector, row, zone);
    }
}

/* Hands on what was written in a scratch string, or the lack of memory for it. */
static lc_str contents(const lc_bytes *scratch, lc_bytes *out)
{
    if (scratch->refused)
        out->refused = scratch->refused;
    return (lc_str){scratch->data, scratch->size};
}

/* ---- JSON ---- */

static void add_json_key(lc_bytes *out, const lc_vector *keys, size_t row, const lc_zone *zone)
{
    lc_kind kind = keys->type->kind;
    if (kind == LC_STRING) {
        lc_json_add_string(out, lc_vector_text(keys, row));
        return;
    }
    SCOPED(lc_bytes) text = {.memory = out->memory};
    if (lc_is_nested(keys->type))
        lc_json_write_value(&text, keys, row, zone);
    else
        add_plain(&text, keys, row, zone);
    lc_json_add_string(out, contents(&text, out));
}

static void add_json_list(lc_bytes *out, const lc_vector *vector, size_t row, const lc_zone *zone)
{
    bool is_map = vector->type->kind == LC_MAP;
    lc_bytes_add_char(out, is_map ? '{' : '[');
    for (int32_t i = vector->offsets[row]; i < vector->offsets[row + 1]; i++) {
        lc_json_add_comma(out);
        if (is_map) {
            add_json_key(out, vector->children[0], (size_t)i, zone);
            lc_bytes_add_char(out, ':');
        }
        lc_json_write_value(out, vector->children[is_map], (size_t)i, zone);
    }
    lc_bytes_add_char(out, is_map ? '}' : ']');
}

static void add_json_object(lc_bytes *out, const lc_type *type, lc_vector *const *fields,
                            size_t row, const lc_zone *zone)
{
    lc_bytes_add_char(out, '{');
    for (size_t i = 0; i < type->field_count; i++) {
        lc_json_add_key(out, type->fields[i].name);
        lc_json_write_value(out, fields[i], row, zone);
    }
    lc_bytes_add_char(out, '}');
}

void lc_json_write_value(lc_bytes *out, const lc_vector *vector, size_t row, const lc_zone *zone)
{
    if (lc_vector_is_null(vector, row)) {
        lc_bytes_add_text(out, "null");
        return;
    }
    vector = lc_vector_locate(vector, &row);
    switch (vector->type->kind) {
    case LC_STRING: lc_json_add_string(out, lc_view_str(&vector->views[row])); break;
    case LC_FLOAT: lc_json_add_float(out, vector->f32[row]); break;
    case LC_DOUBLE: lc_json_add_double(out, vector->f64[row]); break;
    case LC_ARRAY:
    case LC_MAP: add_json_list(out, vector, row, zone); break;
    case LC_VARIANT:
        lc_variant_to_json(out, lc_vector_text(vector->children[0], row),
                           lc_vector_text(vector->children[1], row), zone);
        break;
    case LC_STRUCT: add_json_object(out, vector->type, vector->children, row, zone); break;
    default: {
        bool bare = vector->type->kind <= LC_DECIMAL;
        lc_bytes_add(out, "\"", !bare);
        add_plain(out, vector, row, zone);
        lc_bytes_add(out, "\"", !bare);
    }
    }
}

void lc_jsonl_write_rows(lc_bytes *out, const lc_type *schema, const lc_batch *batch,
                         const lc_zone *zone)
{
    for (size_t row = 0; row < batch->rows; row++) {
        add_json_object(out, schema, batch->columns, row, zone);
        lc_bytes_add_char(out, '\n');
    }
}

/* ---- CSV ---- */

/* Besides what RFC 4180 asks for: space at either end, which readers may trim; and in a header or
 * a file of one column, where they are `guessing`, whatever they could take for the separator. */
static bool needs_quotes(lc_str text, bool guessing)
{
    if (text.size == 0 || text.data[0] == ' ' || text.data[text.size - 1] == ' ')
        return true;
    bool found = false;
    for (size_t i = 0; i < text.size; i++) {
        char c = text.data[i];
        found |= c == ',' || c == '"' || c == '\n' || c == '\r' || c == '\t' ||
                 (guessing && (c == ';' || c == '|'));
    }
    return found;
}

/* A spreadsheet may pass over white space first, and takes the full-width signs too. */
static bool is_formula(lc_str text)
{
    static const char *const signs[] = {"=", "+", "-", "@", "＝", "＋", "－", "＠"};
    bool found = text.size && (text.data[0] == '\t' || text.data[0] == '\r');
    text = lc_str_trim(text);
    for (size_t i = 0; i < LC_COUNT(signs); i++)
        found |= lc_str_starts_with(text, signs[i]);
    return found;
}

static void add_csv_text(lc_bytes *out, lc_str text, bool guessing, bool escapes_formulas)
{
    bool is_escaped = escapes_formulas && is_formula(text);
    if (!is_escaped && !needs_quotes(text, guessing || escapes_formulas)) {
        lc_bytes_add_str(out, text);
        return;
    }
    char *room = lc_bytes_room(out, 2 * text.size + 3), *to = room;
    if (!room)
        return;
    *to++ = '"';
    if (is_escaped)
        *to++ = '\'';
    for (size_t i = 0; i < text.size; i++) {
        *to++ = text.data[i];
        if (text.data[i] == '"')
            *to++ = '"';
    }
    *to++ = '"';
    out->size += (size_t)(to - room);
}

static void add_csv_value(lc_bytes *out, const lc_vector *vector, size_t row, bool alone,
                          bool escapes_formulas, const lc_zone *zone)
{
    if (lc_vector_is_null(vector, row))
        return;
    vector = lc_vector_locate(vector, &row);
    lc_kind kind = vector->type->kind;
    if (kind == LC_STRING || (kind == LC_BINARY && vector->views[row].size == 0)) {
        add_csv_text(out, lc_view_str(&vector->views[row]), alone, escapes_formulas);
    } else if (lc_is_nested(vector->type)) {
        SCOPED(lc_bytes) json = {.memory = out->memory};
        lc_json_write_value(&json, vector, row, zone);
        add_csv_text(out, contents(&json, out), alone, false);
    } else if (kind == LC_BINARY && escapes_formulas) { /* Base64 can start with + */
        SCOPED(lc_bytes) coded = {.memory = out->memory};
        add_plain(&coded, vector, row, zone);
        add_csv_text(out, contents(&coded, out), alone, true);
    } else {
        add_plain(out, vector, row, zone);
    }
}

void lc_csv_write_header(lc_bytes *out, const lc_type *schema, bool escapes_formulas)
{
    for (size_t i = 0; i < schema->field_count; i++) {
        lc_bytes_add(out, ",", i > 0);
        add_csv_text(out, lc_str_of(schema->fields[i].name), true, escapes_formulas);
    }
    lc_bytes_add_char(out, '\n');
}

void lc_csv_write_rows(lc_bytes *out, const lc_batch *batch, const lc_zone *zone,
                       bool escapes_formulas)
{
    for (size_t row = 0; row < batch->rows; row++) {
        for (size_t i = 0; i < batch->width; i++) {
            lc_bytes_add(out, ",", i > 0);
            add_csv_value(out, batch->columns[i], row, batch->width == 1, escapes_formulas, zone);
        }
        lc_bytes_add_char(out, '\n');
    }
}
