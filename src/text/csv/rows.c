/* rows.c: the records of a CSV chunk as rows, and their fields as cells. */
#include "text/rescue.h"

enum { MOST_BATCH_CELLS = 1 << 20, MOST_RESCANS = 100 };

static const char *name_of_field(const lc_text_file *file, size_t field)
{
    return field < file->names.count ? file->names.items[field] : NULL;
}

static lc_status broken_field(lc_ctx *cx, const lc_text_records *records, size_t broken)
{
    const lc_csv_index *index = &records->index;
    size_t record = 0, field = 0;
    while (lc_csv_record_ends(index, record + 1)[0] < (int32_t)broken)
        record++;
    const int32_t *ends = lc_csv_record_ends(index, record);
    while (ends[field + 1] < (int32_t)broken)
        field++;
    return lc_text_records_broken(cx, records, broken, name_of_field(records->chunk.file, field),
                                  lc_csv_between(records->chunk.text, ends + field, 1));
}

/* Of a record that is not whole: whether a quote has made it swallow the lines after it. */
static bool runs_on(const lc_text_records *records, size_t record, lc_str *first_line)
{
    const lc_csv_index *index = &records->index;
    size_t fields = lc_csv_field_count(index, record);
    bool is_open = index->unclosed && record + 1 == lc_csv_record_count(index);
    if (!is_open && !index->inner_quotes && fields == records->chunk.file->usual_fields)
        return false;
    const int32_t *ends = lc_csv_record_ends(index, record);
    lc_str row = lc_csv_between(records->chunk.text, ends, fields);
    *first_line = (lc_str){row.data, strcspn(row.data, "\r\n")};
    if (first_line->size >= row.size || !first_line->size)
        return false;
    bool is_sound = !is_open && fields == records->chunk.file->usual_fields;
    for (size_t i = 0; is_sound && i < fields; i++) {
        lc_str field = lc_csv_between(records->chunk.text, ends + i, 1);
        is_sound = lc_csv_unquote(&records->chunk.file->dialect, &field, NULL, &(bool){0});
    }
    return !is_sound;
}

/* Sets the first line of each such record aside, so that the others are read as rows. */
static lc_status blank_open_quotes(lc_ctx *cx, lc_text_records *records)
{
    lc_text_chunk *chunk = &records->chunk;
    lc_str line;
    for (size_t record = 0;
         record < lc_csv_record_count(&records->index) && records->blanked.count < MOST_RESCANS;
         record++) {
        if (!runs_on(records, record, &line))
            continue;
        lc_text_note note = {(size_t)(line.data - chunk->text)};
        TRY(lc_arena_text(cx, &records->arena, line, &note.members));
        TRY(LC_ARENA_PUSH(cx, &records->arena, &records->blanked, note));
        memset(chunk->text + note.offset, ' ', line.size);
        TRY(lc_csv_scan(cx, &chunk->file->dialect, (lc_str){chunk->text, chunk->size},
                        &records->index));
    }
    return LC_OK;
}

lc_status lc_csv_rows_open(lc_ctx *cx, lc_text_records *records, size_t broken)
{
    const lc_text_chunk *chunk = &records->chunk;
    const lc_text_file *file = chunk->file;
    TRY(lc_csv_scan(cx, &file->dialect, (lc_str){chunk->text, chunk->size}, &records->index));
    if (broken < chunk->size)
        return broken_field(cx, records, broken);
    if (records->plan->rescues)
        TRY(blank_open_quotes(cx, records));
    size_t columns = records->root->fields.count;
    TRY(LC_NEW(cx, &records->arena, columns + 1, &records->field_of));
    for (size_t i = 0; i < columns; i++)
        records->field_of[i] = -1;
    for (size_t i = 0; i < file->names.count; i++)
        if (file->columns[i] >= 0)
            records->field_of[file->columns[i]] = (ptrdiff_t)i;
    return LC_OK;
}

/* What will be rescued needs no place, which takes long to find. */
static lc_status fail_at(lc_ctx *cx, const lc_text_records *records, const char *at,
                         lc_status status)
{
    return records->plan->rescues ? status
                                  : lc_fail_at(cx, lc_text_records_place(records, at), status);
}

static lc_status malformed_field(lc_ctx *cx, const lc_text_records *records, size_t field,
                                 lc_str text, const char *problem)
{
    const char *name = name_of_field(records->chunk.file, field);
    lc_status status = name ? LC_FAIL(cx, MALFORMED_CSV_RECORD, "the value %s in column \"%s\" %s",
                                      lc_text_label(text).text, name, problem)
                            : LC_FAIL(cx, MALFORMED_CSV_RECORD, "the value %s %s",
                                      lc_text_label(text).text, problem);
    lc_hint(cx, status,
            "Within quotes, a quote is written twice. If this file has a backslash before it, set "
            "the option escape=\\; if its quotes mean nothing, set the option quote to nothing.");
    return fail_at(cx, records, text.data, status);
}

/* Quotes that have gone wrong are the likelier cause, so look for those first. */
static lc_status ragged(lc_ctx *cx, const lc_text_records *records, const int32_t *ends,
                        size_t fields, size_t expected)
{
    const lc_text_file *file = records->chunk.file;
    const char *text = records->chunk.text;
    for (size_t i = 0; i < fields; i++) {
        lc_str field = lc_csv_between(text, ends + i, 1), inner = field;
        bool quoted;
        if (!lc_csv_unquote(&file->dialect, &inner, NULL, &quoted))
            return malformed_field(cx, records, i, field, "has a misplaced quote");
    }
    lc_str row = lc_csv_between(text, ends, fields);
    size_t width = file->names.count;
    lc_status status;
    if (fields > expected)
        status = LC_FAIL(cx, MALFORMED_CSV_RECORD,
                         "the row has %zu fields instead of %zu: \"%s\" follows the last column, "
                         "\"%s\"",
                         fields, expected,
                         lc_text_label(lc_csv_between(text, ends + width, fields - width)).text,
                         file->names.items[width - 1]);
    else
        status =
            LC_FAIL(cx, MALFORMED_CSV_RECORD,
                    "the row has %zu field%s instead of %zu: it ends before column \"%s\"", fields,
                    fields == 1 ? "" : "s", expected, file->names.items[LC_MIN(fields, width - 1)]);
    lc_detail(cx, status, "The row is: %s", lc_text_label(row).text);
    lc_hint(cx, status,
            "The separator is \"%s\", and a value that holds it must be in quotes. The option sep "
            "sets another, and skipRows passes over lines above the header.",
            lc_text_label((lc_str){(const char *)&file->dialect.separator, 1}).text);
    return fail_at(cx, records, row.data, status);
}

/* Whether there is nothing but space and separators; and with `quotes`, empty quoted fields. */
static bool is_blank(lc_str text, const lc_csv_dialect *dialect, bool quotes)
{
    for (size_t i = 0; i < text.size; i++) {
        unsigned char c = (unsigned char)text.data[i];
        if (c != ' ' && c != '\t' && c != dialect->separator && !(quotes && c == dialect->quote))
            return false;
    }
    return true;
}

/* Whether a blank record is a row of NULLs. If it only might be, the user is told. */
static bool keeps_blank(lc_ctx *cx, const lc_text_records *records, lc_str row, size_t fields)
{
    lc_text_file *file = records->chunk.file;
    lc_choice skip = records->plan->options.skip_empty_rows;
    if (fields < file->names.count || skip != LC_DETECT)
        return fields >= file->names.count && skip == LC_NO;
    if (lc_warning_due(file, LC_WARN_EMPTY_ROWS))
        lc_text_warn(cx, records->plan,
                     "empty rows are skipped, as on %s. Set the option skipEmptyRows=false to read "
                     "them as rows of NULLs.",
                     lc_place_name(cx, lc_text_records_place(records, row.data)).text);
    return false;
}

static lc_status check_unusual(lc_ctx *cx, const lc_text_records *records, const int32_t *ends,
                               size_t fields, bool *is_row)
{
    lc_text_file *file = records->chunk.file;
    const char *text = records->chunk.text;
    lc_str row = lc_csv_between(text, ends, fields);
    size_t width = file->names.count;
    *is_row = (unsigned char)*row.data != file->dialect.comment;
    if (*is_row && is_blank(row, &file->dialect, false))
        *is_row = keeps_blank(cx, records, row, fields);
    if (!*is_row)
        return LC_OK;
    if (fields < width ||
        (fields > width &&
         !is_blank(lc_csv_between(text, ends + width, fields - width), &file->dialect, true)))
        return ragged(cx, records, ends, fields, width);
    /* Where rows end in a separator, one that has lost a field still reaches the last column. */
    if (fields == width && width < file->usual_fields && ends[width] == ends[width - 1] + 1)
        return ragged(cx, records, ends, fields, file->usual_fields);
    if (fields != file->usual_fields && lc_warning_due(file, LC_WARN_SEPARATORS))
        lc_text_warn(cx, records->plan,
                     "%s differs from other rows in the separators at its end. Check that its "
                     "values are in their columns.",
                     lc_place_name(cx, lc_text_records_place(records, row.data)).text);
    return LC_OK;
}

static lc_status unclosed(lc_ctx *cx, const lc_text_records *records)
{
    size_t record = lc_csv_record_count(&records->index) - 1;
    size_t field = lc_csv_field_count(&records->index, record) - 1;
    const int32_t *ends = lc_csv_record_ends(&records->index, record) + field;
    return malformed_field(cx, records, field, lc_csv_between(records->chunk.text, ends, 1),
                           "has a quote that is never closed");
}

static lc_status rescue_extras(lc_ctx *cx, lc_text_records *records, const int32_t *ends)
{
    const lc_text_file *file = records->chunk.file;
    for (size_t i = 0; i < file->names.count; i++) {
        lc_str field = lc_csv_between(records->chunk.text, ends + i, 1), text = field;
        char *into;
        if (file->columns[i] >= 0 || !field.size)
            continue;
        TRY(LC_NEW(cx, &records->arena, field.size + 1, &into));
        if (!lc_csv_unquote(&file->dialect, &text, into, &(bool){0}))
            text = field;
        TRY(lc_rescue_value(cx, records, field.data, &records->plan->root,
                            lc_str_of(file->names.items[i]),
                            (lc_cell){text.data, (uint32_t)text.size, LC_CELL_FIELD}));
    }
    return LC_OK;
}

/* check_unusual, where the plan rescues. `rows` is how many the batch has so far. */
static lc_status check_or_rescue(lc_ctx *cx, lc_text_records *records, size_t record, size_t rows,
                                 bool *is_row)
{
    const int32_t *ends = lc_csv_record_ends(&records->index, record);
    size_t fields = lc_csv_field_count(&records->index, record),
           offset = (size_t)((int64_t)ends[0] + 1);
    lc_str row = lc_csv_between(records->chunk.text, ends, fields);
    bool is_broken = lc_rescue_passes_broken(records, offset + row.size);
    const char *problem = NULL;
    if (records->next_blanked < records->blanked.count &&
        records->blanked.items[records->next_blanked].offset == offset) {
        row = lc_str_of(records->blanked.items[records->next_blanked++].members);
        problem = "a quote is not closed";
    } else if (records->index.unclosed && record + 1 == lc_csv_record_count(&records->index)) {
        problem = "a quote is not closed";
    } else if (check_unusual(cx, records, ends, fields, is_row)) {
        problem = cx->error.message;
    } else if (is_broken && *is_row) {
        problem = "the text is not UTF-8";
    }
    *is_row &= !problem;
    return problem ? lc_rescue_record(cx, records, offset, rows, row, problem) : LC_OK;
}

static bool has_extras(const lc_text_file *file)
{
    for (size_t i = 0; i < file->names.count; i++)
        if (file->columns[i] < 0)
            return true;
    return false;
}

lc_status lc_csv_rows_next(lc_ctx *cx, lc_text_records *records)
{
    const lc_csv_index *index = &records->index;
    const lc_text_file *file = records->chunk.file;
    const char *text = records->chunk.text;
    bool rescues = records->plan->rescues;
    bool keeps_extras = records->plan->rescues_extras && !records->surveying && has_extras(file);
    size_t whole = lc_csv_record_count(index) - index->unclosed, record = records->next_record;
    size_t count = rescues ? lc_csv_record_count(index) : whole;
    size_t most = MOST_BATCH_CELLS / (records->root->fields.count + 1) + 1, rows = 0;
    most = LC_MIN(most, cx->runtime->batch_rows);
    TRY(LC_RESERVE(cx, &records->row_ends, LC_MIN(most, count + 1)));
    size_t width = file->names.count, plain = width == file->usual_fields ? width : 0;
    for (; record < count && rows < most; record++) {
        const int32_t *ends = lc_csv_record_ends(index, record);
        size_t fields = lc_csv_field_count(index, record);
        unsigned char first = (unsigned char)text[ends[0] + 1];
        bool is_row = fields == plain && first > ' ' && first != file->dialect.separator &&
                      first != file->dialect.comment;
        bool within_crlf = first == '\n' && ends[0] >= 0 && text[ends[0]] == '\r';
        if (rescues && !within_crlf &&
            (!is_row || record == whole || (size_t)ends[fields] > records->broken))
            TRY(check_or_rescue(cx, records, record, rows, &is_row));
        else if (!is_row && !within_crlf)
            TRY(check_unusual(cx, records, ends, fields, &is_row));
        if (is_row && keeps_extras)
            TRY(rescue_extras(cx, records, ends));
        if (is_row)
            records->row_ends.items[rows++] = index->lines.items[record];
    }
    records->next_record = record;
    records->rows = rows;
    return rows == 0 && index->unclosed && !rescues ? unclosed(cx, records) : LC_OK;
}

static lc_status unquote(lc_ctx *cx, lc_text_records *records, size_t field, lc_cell *cell)
{
    lc_str whole = lc_cell_text(cell), text = whole;
    char *into = (char *)cell->data;
    bool quoted;
    if (records->plan->rescues && !lc_csv_unquote(&records->chunk.file->dialect,
                                                  &(lc_str){into, whole.size}, NULL, &quoted)) {
        lc_cell misquoted = *cell;
        *cell = (lc_cell){whole.data};
        return records->surveying
                   ? LC_OK
                   : lc_rescue_value(cx, records, whole.data, &records->plan->root,
                                     lc_str_of(name_of_field(records->chunk.file, field)),
                                     misquoted);
    }
    if (!lc_csv_unquote(&records->chunk.file->dialect, &text, into, &quoted))
        return malformed_field(cx, records, field, whole, "has a misplaced quote");
    /* What is left over must not count as lines again. */
    if (quoted)
        memset(into + text.size, ' ', whole.size - text.size);
    *cell = (lc_cell){text.data, (uint32_t)text.size,
                      quoted || text.size ? LC_CELL_FIELD : LC_CELL_NULL};
    return LC_OK;
}

static bool has_inner_quotes(const lc_csv_dialect *dialect, lc_str field)
{
    return memchr(field.data + 1, dialect->quote, field.size - 2) ||
           (dialect->escape > 0 && memchr(field.data + 1, dialect->escape, field.size - 2));
}

static lc_status find_cells(lc_ctx *cx, lc_text_records *records, size_t field,
                            lc_cell *restrict cells)
{
    const lc_csv_dialect *dialect = &records->chunk.file->dialect;
    const int32_t *all_ends = records->index.ends.items + field;
    const uint32_t *row_ends = records->row_ends.items;
    const char *text = records->chunk.text;
    bool trims = dialect->trim_left || dialect->trim_right, inner = records->index.inner_quotes;
    int quote = dialect->quote;
    for (size_t row = 0, rows = records->rows; row < rows; row++) {
        lc_str found = lc_csv_between(text, all_ends + row_ends[row], 1);
        bool quoted = (unsigned char)*found.data == quote;
        uint32_t size = (uint32_t)found.size;
        cells[row] = (lc_cell){found.data, size, size ? LC_CELL_FIELD : LC_CELL_NULL};
        if (!(quoted | trims))
            continue;
        if (quoted && found.size >= 2 && (unsigned char)found.data[found.size - 1] == quote &&
            !(inner && has_inner_quotes(dialect, found)))
            cells[row] = (lc_cell){found.data + 1, (uint32_t)found.size - 2, LC_CELL_FIELD};
        else
            TRY(unquote(cx, records, field, &cells[row]));
    }
    return LC_OK;
}

static void mark_null_words(const lc_text_options *options, lc_cell *cells, size_t count)
{
    for (size_t i = 0; i < options->null_word_count; i++) {
        lc_str word = options->null_words[i];
        for (lc_cell *cell = cells; cell < cells + count; cell++) {
            lc_str text = lc_cell_text(cell);
            if (lc_str_equal(text, word) || (word.size && lc_str_equal(lc_str_trim(text), word)))
                cell->kind = LC_CELL_NULL;
        }
    }
}

lc_status lc_csv_rows_column(lc_ctx *cx, lc_text_records *records, size_t column,
                             lc_text_node *node)
{
    size_t rows = records->rows;
    ptrdiff_t field = records->field_of[column];
    TRY(LC_RESERVE(cx, &records->spare, rows));
    lc_cell *cells = records->spare.items;
    if (field >= 0)
        TRY(find_cells(cx, records, (size_t)field, cells));
    for (size_t row = 0; field < 0 && row < rows; row++) {
        const int32_t *ends = records->index.ends.items + records->row_ends.items[row];
        cells[row] = (lc_cell){lc_csv_between(records->chunk.text, ends, 1).data};
    }
    mark_null_words(&records->plan->options, cells, rows);
    if (node->shape >= LC_ARRAY) {
        for (size_t row = 0; row < rows; row++)
            TRY(lc_json_rows_embedded(cx, records, node, &cells[row]));
        return LC_OK;
    }
    node->cells.items = LC_MOVE(&records->spare.items);
    node->cells.capacity = records->spare.capacity;
    node->cells.count = rows;
    records->spare.capacity = 0;
    return LC_OK;
}
