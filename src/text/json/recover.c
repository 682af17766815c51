/* recover.c: where a record that does not parse ends is a guess, by lines and their indentation.
 * A wrong guess only moves text between the records that are rescued. */
#include "text/json/recover.h"

#include "text/rescue.h"

static void keep_cells(lc_text_node *node, size_t count)
{
    if (!node)
        return;
    node->cells.count = LC_MIN(node->cells.count, count);
    for (size_t i = 0; i < node->fields.count; i++)
        keep_cells(node->fields.items[i], node->cells.count);
    size_t elements = 0;
    for (size_t i = 0; node->element && i < node->cells.count; i++)
        elements += node->cells.items[i].kind >= LC_CELL_OBJECT ? node->cells.items[i].size : 0;
    keep_cells(node->key, elements);
    keep_cells(node->element, elements);
}

/* The size of the value that the text starts with, or 0. */
static size_t size_of_value(lc_ctx *cx, lc_str text)
{
    SCOPED(lc_json) json = lc_json_make(cx, text);
    json.nonfinite = true;
    return lc_json_skip(&json) ? (size_t)(json.at - text.data) : 0;
}

bool lc_json_is_value(lc_ctx *cx, lc_str text)
{
    text = lc_str_trim(text);
    return size_of_value(cx, text) == text.size;
}

/* The end of its line, and of those after it that are indented further or only close it. */
static const char *guess_end(const char *line, const char *record, const char *end)
{
    size_t indent = strspn(line, " \t");
    for (const char *at = record; (at = memchr(at, '\n', (size_t)(end - at))); at++) {
        size_t next = strspn(at + 1, " \t");
        if (next < indent || (next == indent && at[1 + next] != '}'))
            return at;
    }
    return end;
}

lc_status lc_json_recover(lc_ctx *cx, lc_text_records *records, size_t offset, const char *problem)
{
    lc_json *json = &records->json;
    const lc_text_chunk *chunk = &records->chunk;
    const char *record = chunk->text + offset, *end = chunk->text + chunk->size;
    if (json->out_of_memory)
        return lc_out_of_memory(cx, chunk->size);
    if (!records->surveying)
        keep_cells(records->root, records->rows);

    const char *line = memrchr(chunk->text, '\n', offset);
    line = line ? line + 1 : chunk->text;
    size_t size = records->in_array || *record == '{'
                      ? size_of_value(cx, (lc_str){record, (size_t)(end - record)})
                      : 0;
    const char *after = size ? record + size : guess_end(line, record, end);
    if (record == end || (!size && line[strspn(line, " \t")] == '['))
        records->in_array = false;
    json->problem = NULL;
    json->at = after;
    json->end = end;
    json->depth = records->in_array;
    json->opened = records->in_array && !size; /* the comma went with the line */
    lc_rescue_passes_broken(records, (size_t)(after - chunk->text));
    if (record == end) /* an array that is not closed has lost no text */
        return LC_OK;
    return lc_rescue_record(cx, records, offset, records->rows,
                            lc_str_trim((lc_str){record, (size_t)(after - record)}), problem);
}
