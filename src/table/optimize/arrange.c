/* arrange.c: one pass over the curve's columns to fit it, then a sort of whole rows by its keys. */
#include "table/optimize/arrange.h"

#include "spill/sort.h"
#include "table/optimize/inventory.h"
#include "table/row_ids.h"
#include "vector/reshape.h"

/* A block, since the sources share it. */
typedef struct {
    const lc_leaves *leaves;
    /* Where each leaf's column is in the batches; and with row ids, _metadata is last. */
    size_t positions[LC_MOST_CURVE_COLUMNS];
    bool has_row_ids;
    lc_curve *curve;
} keying;

static void destroy_keying(void *block)
{
    lc_drop(((keying *)block)->curve);
}

static lc_status leaves_of(lc_ctx *cx, const keying *self, const lc_batch *batch, lc_batch *out)
{
    TRY(lc_batch_make(cx, self->leaves->count, batch->rows, out));
    for (size_t i = 0; i < self->leaves->count; i++) {
        lc_field_path path = self->leaves->items[i].path;
        const lc_vector *vector = batch->columns[self->positions[i]];
        SCOPED_BLOCK lc_vector *flat = NULL;
        if (path.depth > 1) {
            TRY(lc_vector_flatten(cx, vector, &flat));
            vector = flat;
        }
        for (size_t step = 1; step < path.depth; step++)
            vector = vector->children[path.steps[step]];
        out->columns[i] = lc_retain(vector);
    }
    return LC_OK;
}

static lc_status keep_leaves(lc_ctx *cx, void *state, lc_batch *batch)
{
    SCOPED(lc_batch) whole = lc_batch_move(batch);
    return leaves_of(cx, state, &whole, batch);
}

static lc_status add_keys(lc_ctx *cx, void *state, lc_batch *batch)
{
    const keying *self = state;
    SCOPED(lc_batch) rows = lc_batch_move(batch);
    SCOPED(lc_batch) leaves = {0};
    SCOPED_BLOCK lc_vector *metadata = NULL;
    size_t own = rows.width - self->has_row_ids, ids = self->has_row_ids ? LC_ROW_ID_COLUMNS : 0;
    TRY(leaves_of(cx, self, &rows, &leaves));
    if (ids)
        TRY(lc_vector_flatten(cx, rows.columns[own], &metadata));
    TRY(lc_batch_make(cx, own + ids + 1, rows.rows, batch));
    for (size_t i = 0; i < own + ids; i++)
        batch->columns[i] = lc_retain(i < own ? rows.columns[i] : metadata->children[i - own]);
    return lc_curve_keys(cx, self->curve, &leaves, &batch->columns[own + ids]);
}

static lc_status scan_and_map(lc_ctx *cx, lc_arena *arena, const lc_dataset *dataset,
                              const lc_fields *read, const lc_fields *made, lc_map_fn *map,
                              keying *state, lc_source **out)
{
    SCOPED_BLOCK lc_source *scan = NULL;
    lc_scan_request *request;
    const lc_type *schema;
    TRY(LC_NEW(cx, arena, 1, &request));
    TRY(lc_nested_type(cx, arena, LC_STRUCT, read->items, read->count, &request->schema));
    TRY(lc_nested_type(cx, arena, LC_STRUCT, made->items, made->count, &schema));
    TRY(lc_scan_open(cx, dataset, request, &scan));
    return lc_source_map(cx, scan, schema, map, state, out);
}

static lc_status fit_curve(lc_ctx *cx, lc_arena *arena, const lc_dataset *dataset,
                           const lc_arrangement *how, size_t cells, lc_curve **out)
{
    SCOPED_BLOCK keying *state = NULL;
    SCOPED_BLOCK lc_source *rows = NULL;
    lc_fields read = {0}, made = {0};
    TRY(LC_ALLOC_OBJECT(cx, destroy_keying, &state));
    state->leaves = &how->columns;
    for (size_t i = 0; i < how->columns.count; i++) {
        const lc_field *column = &dataset->schema->fields[how->columns.items[i].path.steps[0]];
        size_t at = 0;
        while (at < read.count && read.items[at].name != column->name)
            at++;
        if (at == read.count)
            TRY(LC_ARENA_PUSH(cx, arena, &read, *column));
        state->positions[i] = at;
        TRY(LC_ARENA_PUSH(cx, arena, &made, (lc_field){"", how->columns.items[i].type}));
    }
    TRY(scan_and_map(cx, arena, dataset, &read, &made, keep_leaves, state, &rows));
    return lc_curve_fit(cx, rows, how->curve, cells, out);
}

/* The table's columns, the row ids if it tracks them, and the key. */
static lc_status open_sorted(lc_ctx *cx, lc_arena *arena, const lc_dataset *dataset, keying *state,
                             lc_source **out)
{
    static const lc_field ids[] = {{"row_id", LC_TYPE(LC_LONG)},
                                   {"row_commit_version", LC_TYPE(LC_LONG)}};
    static const lc_type metadata = {.kind = LC_STRUCT, .field_count = 2, .fields = ids};
    static const lc_order ascending = {0};
    SCOPED_BLOCK lc_source *keyed = NULL;
    lc_fields read = {0}, made = {0};
    for (size_t i = 0; i < dataset->schema->field_count; i++) {
        TRY(LC_ARENA_PUSH(cx, arena, &read, dataset->schema->fields[i]));
        TRY(LC_ARENA_PUSH(cx, arena, &made, dataset->schema->fields[i]));
    }
    if (state->has_row_ids) {
        if (lc_type_find(dataset->schema, "_metadata") >= 0)
            return LC_FAIL(cx, UNSUPPORTED_FEATURE,
                           "a table that tracks rows and has a column called _metadata cannot be "
                           "Z-ordered or clustered");
        TRY(LC_ARENA_PUSH(cx, arena, &read, (lc_field){"_metadata", &metadata}));
        TRY(LC_ARENA_PUSH(cx, arena, &made, ids[0]));
        TRY(LC_ARENA_PUSH(cx, arena, &made, ids[1]));
    }
    TRY(LC_ARENA_PUSH(cx, arena, &made, (lc_field){"key", LC_TYPE(LC_LONG)}));
    for (size_t i = 0; i < state->leaves->count; i++)
        state->positions[i] = state->leaves->items[i].path.steps[0];
    TRY(scan_and_map(cx, arena, dataset, &read, &made, add_keys, state, &keyed));
    return lc_sort_open(cx, keyed, &(lc_sort){keyed->schema, &ascending, 1, UINT64_MAX}, out);
}

typedef struct {
    lc_edit *edit;
    lc_files_spec spec;
    lc_repack_record record;
    lc_files_writer *writer; /* of the current cell; the edit owns it */
    int64_t cell;
} filing;

static lc_status end_cell(lc_ctx *cx, filing *self)
{
    return self->writer ? lc_files_writer_finish(cx, LC_MOVE(&self->writer)) : LC_OK;
}

static lc_status file_rows(lc_ctx *cx, filing *self, const lc_batch *sorted)
{
    SCOPED_BLOCK lc_vector *keys = NULL;
    lc_batch rows = {sorted->rows, sorted->width - 1, sorted->columns};
    TRY(lc_vector_flatten(cx, sorted->columns[rows.width], &keys));
    for (size_t first = 0, end; first < rows.rows; first = end) {
        int64_t cell = keys->i64[first] >> LC_CELL_SHIFT;
        for (end = first + 1; end < rows.rows && keys->i64[end] >> LC_CELL_SHIFT == cell;)
            end++;
        if (cell != self->cell)
            TRY(end_cell(cx, self));
        if (!self->writer)
            TRY(lc_edit_open_writer(cx, self->edit, &self->spec, lc_repack_add_file, &self->record,
                                    &self->writer));
        self->cell = cell;
        SCOPED(lc_batch) piece = {0};
        TRY(end - first == rows.rows ? lc_batch_share(cx, &rows, &piece)
                                     : lc_batch_slice(cx, &rows, first, end - first, &piece));
        TRY(lc_files_writer_add(cx, self->writer, &piece));
    }
    return LC_OK;
}

lc_status lc_arrange(lc_ctx *cx, lc_edit *edit, const lc_bin *bin,
                     const lc_arrangement *arrangement, lc_repack_counts *counts)
{
    /* The edit's writers may hold rows, which borrow their types, until the edit ends. */
    lc_arena *arena = &edit->arena;
    SCOPED_BLOCK lc_dataset *dataset = NULL;
    SCOPED_BLOCK keying *state = NULL;
    SCOPED_BLOCK lc_source *sorted = NULL;
    SCOPED_BLOCK lc_stream *stream = NULL;
    uint64_t size = 0;
    for (size_t i = 0; i < bin->count; i++)
        size += lc_live_size(bin->files[i]);
    TRY(lc_dataset_of_chosen(cx, edit->base, bin->files, bin->count, &dataset));
    TRY(LC_ALLOC_OBJECT(cx, destroy_keying, &state));
    state->leaves = &arrangement->columns;
    state->has_row_ids = lc_tracks_rows(edit->base->definition, &(lc_row_id_columns){0});
    TRY(fit_curve(cx, arena, dataset, arrangement, (size - !!size) / arrangement->file_size + 1,
                  &state->curve));
    TRY(open_sorted(cx, arena, dataset, state, &sorted));
    TRY(lc_stream_open(cx, sorted, &stream));

    /* A cell is only expected to have the size. It is divided if it turns out far larger. */
    filing output = {edit, lc_edit_files_spec(edit), {edit->txn, counts}};
    output.spec.kind = LC_FILES_OF_OLD_ROWS;
    output.spec.options.target_file_size = arrangement->file_size + arrangement->file_size / 4 * 3;
    for (;;) {
        SCOPED(lc_batch) batch = {0};
        TRY(lc_stream_next(cx, stream, &batch));
        if (!batch.rows)
            break;
        TRY(file_rows(cx, &output, &batch));
    }
    TRY(end_cell(cx, &output));
    lc_txn_preserve_row_ids(edit->txn);
    return lc_repack_remove_bin(cx, &output.record, bin);
}
