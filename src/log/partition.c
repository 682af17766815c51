/* partition.c: partition values to and from the log, and folder names. */
#include "log/partition.h"

#include "base/json.h"
#include "log/errors.h"
#include "log/short_chars.h"
#include "log/values.h"
#include "vector/format.h"

#define NULL_FOLDER "__HIVE_DEFAULT_PARTITION__"

static const char *physical_name(const lc_definition *definition, size_t position)
{
    return definition->physical->fields[definition->partition_columns[position]].name;
}

/* NULL is empty. */
LC_MUST_USE static lc_status print_value(lc_ctx *cx, const lc_definition *definition,
                                         size_t position, const lc_vector *vector, size_t row,
                                         lc_bytes *buffer, lc_str *out)
{
    buffer->size = 0;
    if (!lc_vector_is_null(vector, row))
        lc_value_print(buffer, vector, row);
    TRY(lc_bytes_view(cx, buffer, out));
    if (lc_utf8_valid_prefix(*out) != out->size)
        return LC_FAIL(cx, DELTA_INVALID_PARTITION_VALUE,
                       "the partition column \"%s\" cannot hold %s: the log keeps such values as "
                       "UTF-8 text",
                       definition->partition_schema->fields[position].name,
                       lc_value_label(cx, vector, row).text);
    return LC_OK;
}

/* More is escaped than Spark would. delta-rs removes a file under a path that it decodes and
 * encodes again, and then matches paths as text; a space or a comma would not come back as we wrote
 * it, and the removed rows would live on. Escaped here, they reach the log as %25XX, which does. */
static void add_escaped(lc_bytes *out, lc_str text)
{
    for (size_t i = 0; i < text.size; i++) {
        unsigned char c = (unsigned char)text.data[i];
        if (c <= ' ' || c == 0x7f || strchr("!\"#$%&'()*+,/:;<=>?@[\\]^`{|}", c))
            lc_bytes_printf(out, "%%%02X", c);
        else
            lc_bytes_add_char(out, (char)c);
    }
}

/* Values come from the log, never from folders, so a name may be cut to what file systems take. */
static void cut_name(lc_bytes *out, size_t start)
{
    enum { LONGEST_NAME = 255 };
    if (out->size - start > LONGEST_NAME)
        out->size = start + lc_utf8_valid_prefix((lc_str){out->data + start, LONGEST_NAME});
}

lc_status lc_partition_folder(lc_ctx *cx, const lc_definition *definition, const lc_batch *values,
                              size_t row, lc_bytes *out)
{
    SCOPED(lc_bytes) buffer = lc_bytes_make(cx);
    for (size_t i = 0; i < definition->partition_count; i++) {
        lc_str text;
        size_t start = out->size;
        TRY(print_value(cx, definition, i, values->columns[i], row, &buffer, &text));
        add_escaped(out, lc_str_of(physical_name(definition, i)));
        lc_bytes_add_char(out, '=');
        add_escaped(out, text.size ? text : LC_STR(NULL_FOLDER));
        cut_name(out, start);
        lc_bytes_add_char(out, '/');
    }
    return lc_bytes_check(cx, out);
}

lc_status lc_partition_to_json(lc_ctx *cx, const lc_definition *definition, const lc_batch *values,
                               size_t row, lc_bytes *out)
{
    SCOPED(lc_bytes) buffer = lc_bytes_make(cx);
    lc_bytes_add_char(out, '{');
    for (size_t i = 0; i < definition->partition_count; i++) {
        lc_str text;
        TRY(print_value(cx, definition, i, values->columns[i], row, &buffer, &text));
        lc_json_add_key(out, physical_name(definition, i));
        if (text.size)
            lc_json_add_string(out, text);
        else
            lc_json_add_text(out, NULL);
    }
    lc_bytes_add_char(out, '}');
    return lc_bytes_check(cx, out);
}

/* The entry of one row's map that has the key, in any letter case; or -1. */
static ptrdiff_t find_entry(const lc_vector *maps, size_t row, const lc_view *key, const char *name)
{
    const lc_view *keys = maps->children[0]->views;
    int32_t first = maps->offsets[row], end = maps->offsets[row + 1];
    for (int32_t at = first; at < end; at++)
        if (lc_view_equal(&keys[at], key))
            return at;
    for (int32_t at = first; at < end; at++)
        if (lc_str_is_word(lc_view_str(&keys[at]), name))
            return at;
    return -1;
}

LC_MUST_USE static lc_status parse_value(lc_ctx *cx, const lc_field *column, lc_str text,
                                         lc_vector *values, size_t row)
{
    TRY(lc_value_parse(cx, text, values, row));
    if (LC_LIKELY(lc_bit(values->validity, row)) || lc_str_is(text, NULL_FOLDER))
        return LC_OK;
    TRY(lc_value_parse(cx, lc_str_trim(text), values, row));
    if (lc_bit(values->validity, row))
        return LC_OK;
    return LC_FAIL(cx, DELTA_PARTITION_COLUMN_CAST_FAILED,
                   "the log gives a file the value \"%.*s\" for the partition column \"%s\", which "
                   "is of type %s",
                   LC_SHOW(text), column->name, lc_type_name(cx, column->type).text);
}

lc_status lc_partition_parse_stored(lc_ctx *cx, const lc_definition *definition, size_t position,
                                    const lc_vector *maps, lc_vector **out)
{
    const lc_field *column = &definition->partition_schema->fields[position];
    const lc_vector *texts = maps->children[1];
    const char *name = physical_name(definition, position);
    lc_view key = lc_view_make(name, strlen(name));
    bool is_text = lc_type_layout(column->type) == LC_AS_VIEW;
    SCOPED_BLOCK lc_vector *values = NULL;
    TRY(lc_values_make(cx, column->type, maps->length, &values));
    if (is_text)
        TRY(lc_vector_share_heaps(cx, values, texts));
    for (size_t row = 0; row < maps->length; row++) {
        ptrdiff_t at = find_entry(maps, row, &key, name);
        if (at < 0 || lc_vector_is_null(texts, (size_t)at) || !texts->views[at].size)
            continue;
        if (is_text) {
            values->views[row] = texts->views[at];
            lc_bit_set(values->validity, row);
        } else {
            TRY(parse_value(cx, column, lc_view_str(&texts->views[at]), values, row));
        }
    }
    *out = LC_MOVE(&values);
    return LC_OK;
}

lc_status lc_partition_parse(lc_ctx *cx, const lc_definition *definition, size_t position,
                             const lc_vector *maps, lc_vector **out)
{
    const lc_field *column = &definition->schema->fields[definition->partition_columns[position]];
    const lc_length_limits *chars = NULL;
    SCOPED(lc_arena) arena = {0};
    SCOPED_BLOCK lc_vector *values = NULL;
    TRY(lc_partition_parse_stored(cx, definition, position, maps, &values));
    if (column->type->kind == LC_STRING)
        TRY(lc_chars_of(cx, &arena, column, column->type, &chars));
    TRY(lc_chars_fill(cx, chars, &values));
    *out = LC_MOVE(&values);
    return LC_OK;
}
