/* rescue.c: from notes to one JSON object for each row that has any. */
#include "text/rescue.h"

#include <stdlib.h>

#include "store/location.h"
#include "vector/reshape.h"

static lc_status add_note(lc_ctx *cx, lc_text_records *records, size_t offset, lc_bytes *members)
{
    lc_text_note note = {offset};
    TRY(lc_bytes_keep(cx, members, &records->arena, &note.members));
    return LC_PUSH(cx, &records->notes, note);
}

lc_status lc_rescue_value(lc_ctx *cx, lc_text_records *records, const char *at,
                          const lc_text_column *column, lc_str key, lc_cell value)
{
    SCOPED(lc_bytes) name = lc_bytes_make(cx);
    SCOPED(lc_bytes) member = lc_bytes_make(cx);
    lc_str path, text = lc_cell_text(&value);
    lc_bytes_add_text(&name, lc_column_path(column).text);
    lc_bytes_add_text(&name, name.size && key.size ? "." : "");
    lc_bytes_add_str(&name, key);
    TRY(lc_bytes_view(cx, &name, &path));
    lc_json_add_string(&member, path);
    lc_bytes_add_char(&member, ':');
    SCOPED(lc_json) json = lc_json_make(cx, text); /* which takes no NaN */
    if (value.kind != LC_CELL_FIELD && value.kind != LC_CELL_STRING && lc_json_skip(&json))
        lc_bytes_add_str(&member, text);
    else
        lc_json_add_string(&member, text);
    return add_note(cx, records, lc_text_records_offset(records, at), &member);
}

lc_status lc_rescue_record(lc_ctx *cx, lc_text_records *records, size_t offset, size_t rows,
                           lc_str text, const char *problem)
{
    if (records->surveying)
        return LC_OK;
    SCOPED(lc_bytes) members = lc_bytes_make(cx);
    lc_json_add_key(&members, "_corrupt_record");
    lc_json_add_string(&members, text);
    lc_json_add_key(&members, "_error");
    lc_json_add_text(&members, problem);
    TRY(LC_PUSH(cx, &records->strays, (lc_text_stray){offset, rows}));
    return add_note(cx, records, offset, &members);
}

bool lc_rescue_passes_broken(lc_text_records *records, size_t end)
{
    const lc_text_chunk *chunk = &records->chunk;
    if (records->broken >= end)
        return false;
    records->broken = end + lc_utf8_valid_prefix((lc_str){chunk->text + end, chunk->size - end});
    return true;
}

/* ---- The column ---- */

static size_t start_of_row(const lc_text_records *records, size_t row)
{
    if (records->chunk.file->coding.kind.format == LC_FILE_JSON)
        return lc_text_records_offset(records, records->root->cells.items[row].data);
    return (size_t)records->index.ends.items[records->row_ends.items[row]] + 1;
}

static int compare_notes(const void *left, const void *right)
{
    const lc_text_note *a = left, *b = right;
    return (a->offset > b->offset) - (a->offset < b->offset);
}

/* Offsets only rise, so each byte of the chunk is counted once. */
static lc_status find_line(lc_ctx *cx, lc_text_records *records, size_t offset)
{
    const lc_text_chunk *chunk = &records->chunk;
    if (!records->line) {
        records->line = chunk->lines + 1;
        TRY(lc_count_lines_before(cx, (lc_text_place){chunk->file, chunk->file->start},
                                  &records->line));
    }
    size_t from = records->line_offset;
    records->line += lc_count_line_ends((lc_str){chunk->text + from, offset - from},
                                        from ? chunk->text[from - 1] : chunk->before);
    records->line_offset = offset;
    return LC_OK;
}

/* `starts` has the offset of each row, strays too. */
static lc_status make_column(lc_ctx *cx, lc_text_records *records, const size_t *starts,
                             lc_vector *column)
{
    const lc_text_note *note = records->notes.items, *end = note + records->notes.count;
    SCOPED(lc_bytes) json = lc_bytes_make(cx);
    qsort(records->notes.items, records->notes.count, sizeof *note, compare_notes);
    for (size_t row = 0; row < column->length && note < end; row++) {
        size_t next = row + 1 < column->length ? starts[row + 1] : SIZE_MAX;
        lc_str text;
        if (note->offset >= next)
            continue;
        json.size = 0;
        lc_bytes_add_char(&json, '{');
        for (; note < end && note->offset < next; note++) {
            lc_json_add_comma(&json);
            lc_bytes_add_text(&json, note->members);
        }
        TRY(find_line(cx, records, starts[row]));
        lc_json_add_redacted(&json, "_file_path", records->chunk.file->location);
        lc_bytes_printf(&json, ",\"_line\":%zu}", records->line);
        TRY(lc_bytes_view(cx, &json, &text));
        lc_bit_set(column->validity, row);
        TRY(lc_vector_set_text(cx, column, row, text));
    }
    return LC_OK;
}

static lc_status add_strays(lc_ctx *cx, const lc_type *schema, const lc_pick *picks, size_t rows,
                            lc_batch *batch)
{
    for (size_t i = 0; i + 1 < batch->width; i++) {
        SCOPED_BLOCK lc_vector *old = LC_MOVE(&batch->columns[i]);
        TRY(lc_vector_interleave(cx, schema->fields[i].type, (lc_vector *[]){old, NULL}, 2, picks,
                                 rows, &batch->columns[i]));
    }
    batch->rows = rows;
    return LC_OK;
}

lc_status lc_rescue_finish(lc_ctx *cx, lc_text_records *records, const lc_type *schema,
                           lc_batch *batch)
{
    size_t rows = records->rows + records->strays.count;
    lc_vector **column = &batch->columns[batch->width - 1];
    if (!records->notes.count) {
        SCOPED_BLOCK lc_vector *null = NULL;
        TRY(lc_vector_make_nulls(cx, LC_TYPE(LC_STRING), 1, &null));
        return lc_vector_make_constant(cx, null, 0, rows, column);
    }
    SCOPED_BLOCK lc_pick *picks = NULL;
    SCOPED_BLOCK size_t *starts = NULL;
    TRY(LC_ALLOC(cx, rows, &picks));
    TRY(LC_ALLOC(cx, rows, &starts));
    for (size_t row = 0, passed = 0; row < rows; row++) {
        bool is_stray =
            passed < records->strays.count && records->strays.items[passed].rows == row - passed;
        picks[row] = is_stray ? (lc_pick){1, 0} : (lc_pick){0, (uint32_t)(row - passed)};
        starts[row] =
            is_stray ? records->strays.items[passed++].offset : start_of_row(records, row - passed);
    }
    if (records->strays.count)
        TRY(add_strays(cx, schema, picks, rows, batch));
    TRY(lc_vector_make_nulls(cx, LC_TYPE(LC_STRING), rows, column));
    return make_column(cx, records, starts, *column);
}
