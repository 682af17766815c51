#include "table/rewrite/old_file.h"

#include "log/short_chars.h"
#include "table/scan/deferred.h"
#include "vector/reshape.h"

/* What a morsel may hold of each leaf: a page as it is stored and unpacked, in a foreign file. */
enum { LEAF_BYTES = 2 << 20 };

lc_status lc_old_file_describe(lc_ctx *cx, const lc_rewrite_table *table, lc_numbered_file file,
                               lc_split **out)
{
    const lc_definition *definition = table->format->definition;
    SCOPED_BLOCK lc_vector *action = NULL;
    SCOPED(lc_batch) parsed = {0};
    TRY(lc_vector_slice(cx, file.files->columns[LC_FILE_ACTION], file.row, 1, &action));
    TRY(lc_files_of_actions(cx, definition, action, NULL, &parsed));
    TRY(lc_split_of_file(cx, &(lc_dataset){definition->schema}, table->base->location, definition,
                         &parsed, 0, out));
    (*out)->fresh_ids = lc_fresh_ids_at(file.files, file.row);
    return LC_OK;
}

lc_status lc_old_file_partition(lc_ctx *cx, const lc_definition *definition, const lc_split *split,
                                lc_batch *out)
{
    TRY(lc_batch_make(cx, definition->partition_count, 1, out));
    for (size_t i = 0; i < out->width; i++)
        TRY(lc_vector_flatten(cx, split->constants.columns[definition->partition_columns[i]],
                              &out->columns[i]));
    return LC_OK;
}

static void old_file_destroy(void *object)
{
    lc_old_file *old = object;
    lc_drop(old->gone.bits);
    lc_drop(old->file);
    lc_drop(old->split);
}

lc_status lc_old_file_open(lc_ctx *cx, const lc_rewrite_table *table, lc_split *split,
                           lc_old_file **out)
{
    const lc_snapshot *base = table->base;
    SCOPED_BLOCK lc_old_file *old = NULL;
    TRY(LC_ALLOC_OBJECT(cx, old_file_destroy, &old));
    *old = (lc_old_file){table, lc_retain(split)};
    TRY(lc_split_open(cx, base->store, base, split, &old->file));
    TRY_CTX(cx,
            lc_deletion_load(cx, base->store, base->location, &split->deletion, old->file->rows,
                             &old->gone),
            "reading the deletion vector of \"%s\"", split->location);
    *out = LC_MOVE(&old);
    return LC_OK;
}

size_t lc_marks_between(const uint8_t *marks, uint64_t first, uint64_t end)
{
    if (!marks || first >= end)
        return 0;
    const uint8_t *start = marks + first / 8;
    return lc_bits_count(start, (size_t)(end - first / 8 * 8)) - lc_bits_count(start, first % 8);
}

/* ---- Streams ---- */

typedef struct {
    lc_source base;
    lc_source *input; /* NULL once it has been handed out */
} one_morsel;

static void one_morsel_destroy(void *object)
{
    lc_drop(((one_morsel *)object)->input);
}

static lc_status take_input(lc_ctx *cx, const void *shared, void *input, lc_source **out)
{
    (void)cx;
    (void)shared;
    *out = lc_retain(input);
    return LC_OK;
}

static lc_status next_and_only(lc_ctx *cx, lc_source *base, lc_morsel **out)
{
    SCOPED_BLOCK lc_source *input = LC_MOVE(&((one_morsel *)base)->input);
    *out = NULL;
    return input ? lc_morsel_deferred(cx, take_input, NULL, input, out) : LC_OK;
}

lc_status lc_old_file_stream(lc_ctx *cx, const lc_old_file *old, lc_source *source, lc_stream **out)
{
    uint64_t open_morsels = 2 * cx->runtime->threads * old->file->footer.schema.count * LEAF_BYTES;
    if (LC_MIN(open_morsels, 4 * old->file->input->size) <=
        lc_memory_limit(cx->runtime->memory) / 4)
        return lc_stream_open(cx, source, out);
    SCOPED_BLOCK one_morsel *whole = NULL;
    TRY(LC_ALLOC_OBJECT(cx, one_morsel_destroy, &whole));
    *whole = (one_morsel){{source->schema, next_and_only}, lc_retain(source)};
    return lc_stream_open(cx, &whole->base, out);
}

/* ---- Picking rows ---- */

/* A block. */
typedef struct {
    lc_old_file *old;
    bool *is_wanted;                /* for each column of the table */
    const lc_length_limits **chars; /* likewise */
    bool row_ids;
    lc_type stored;
    lc_arena arena;
} picking;

static void picking_destroy(void *object)
{
    picking *self = object;
    lc_arena_release(&self->arena);
    lc_drop(self->old);
}

static lc_status spread_columns(lc_ctx *cx, void *state, lc_batch *batch)
{
    const picking *self = state;
    const lc_split *split = self->old->split;
    const lc_type *schema = self->old->table->format->definition->schema;
    SCOPED(lc_batch) read = lc_batch_move(batch);
    lc_vector *const *next = read.columns, *positions = read.columns[read.width - 1];
    TRY(lc_batch_make(cx, schema->field_count + LC_ROW_ID_COLUMNS + 1, read.rows, batch));
    for (size_t i = 0; i < schema->field_count; i++) {
        const lc_vector *constant = split->constants.columns[i];
        if (self->is_wanted[i] && constant)
            TRY(lc_vector_make_constant(cx, constant, 0, read.rows, &batch->columns[i]));
        else if (self->is_wanted[i])
            TRY(lc_vector_retype(cx, *next++, schema->fields[i].type, &batch->columns[i]));
        if (self->is_wanted[i])
            TRY(lc_chars_fill(cx, self->chars[i], &batch->columns[i]));
    }
    for (size_t i = 0; self->row_ids && i < LC_ROW_ID_COLUMNS; i++)
        TRY(lc_row_ids_fill(cx, &split->fresh_ids, i, *next++, positions,
                            &batch->columns[schema->field_count + i]));
    batch->columns[batch->width - 1] = lc_retain(positions);
    return LC_OK;
}

lc_status lc_old_file_pick(lc_ctx *cx, lc_old_file *old, const uint8_t *marks, const bool *wanted,
                           bool row_ids, lc_source **out)
{
    const lc_file_format *format = old->table->format;
    const lc_type *physical = format->definition->physical;
    SCOPED_BLOCK picking *self = NULL;
    lc_fields fields = {0};
    TRY(LC_ALLOC_OBJECT(cx, picking_destroy, &self));
    *self = (picking){lc_retain(old), .row_ids = row_ids};
    TRY(LC_NEW(cx, &self->arena, physical->field_count, &self->is_wanted));
    TRY(lc_chars_of_columns(cx, &self->arena, format->definition, &self->chars));
    for (size_t i = 0; i < physical->field_count; i++) {
        self->is_wanted[i] = !wanted || wanted[i];
        if (self->is_wanted[i] && !old->split->constants.columns[i])
            TRY(LC_ARENA_PUSH(cx, &self->arena, &fields, physical->fields[i]));
    }
    for (size_t i = LC_ROW_ID_COLUMNS; row_ids && i > 0; i--)
        TRY(LC_ARENA_PUSH(cx, &self->arena, &fields,
                          format->schema->fields[format->schema->field_count - i]));
    self->stored = (lc_type){LC_STRUCT, .field_count = fields.count, .fields = fields.items};
    lc_parquet_request request = {.schema = &self->stored,
                                  .by_id = format->definition->mapping == LC_MAPPING_ID,
                                  .row_index = true,
                                  .marks = {marks, old->file->rows, .keep = true},
                                  .filter.state = self};
    SCOPED_BLOCK lc_source *read = NULL;
    TRY(lc_parquet_read(cx, old->file, &request, &read));
    return lc_source_map(cx, read, NULL, spread_columns, self, out);
}
