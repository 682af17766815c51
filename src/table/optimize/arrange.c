/* arrange.c: one pass over the curve's columns to fit it, then a sort of whole rows by its keys. */
#include "table/optimize/arrange.h"

#include "base/memory.h"
#include "spill/sort.h"
#include "table/optimize/inventory.h"
#include "table/row_ids.h"
#include "vector/reshape.h"

/* Bins up to this size, and this share of the memory, are sorted side by side. */
enum { SMALL_BIN = 4 << 20, SMALL_BIN_SHARE = 128 };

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

lc_status lc_arrangement_sample(lc_ctx *cx, const lc_dataset *dataset, const lc_leaves *columns,
                                size_t wanted, lc_sample *out)
{
    SCOPED(lc_arena) scratch = {0};
    lc_arena *arena = &scratch;
    SCOPED_BLOCK keying *state = NULL;
    SCOPED_BLOCK lc_source *rows = NULL;
    lc_fields read = {0}, made = {0};
    TRY(LC_ALLOC_OBJECT(cx, destroy_keying, &state));
    state->leaves = columns;
    for (size_t i = 0; i < columns->count; i++) {
        const lc_field *column = &dataset->schema->fields[columns->items[i].path.steps[0]];
        size_t at = 0;
        while (at < read.count && read.items[at].name != column->name)
            at++;
        if (at == read.count)
            TRY(LC_ARENA_PUSH(cx, arena, &read, *column));
        state->positions[i] = at;
        TRY(LC_ARENA_PUSH(cx, arena, &made, (lc_field){"", columns->items[i].type}));
    }
    TRY(scan_and_map(cx, arena, dataset, &read, &made, keep_leaves, state, &rows));
    return lc_sample_take(cx, rows, wanted, out);
}

static lc_status fit_curve(lc_ctx *cx, const lc_dataset *dataset, const lc_arrangement *how,
                           size_t cells, lc_curve **out)
{
    SCOPED(lc_sample) sample = {0};
    TRY(lc_arrangement_sample(cx, dataset, &how->columns,
                              lc_curve_sample_size(cx, how->columns.count, cells), &sample));
    return lc_curve_fit(cx, &sample, &how->columns, how->curve, cells, out);
}

/* The table's columns, the row ids if it tracks them, and the key. */
static lc_status open_sorted(lc_ctx *cx, lc_arena *arena, const lc_dataset *dataset, keying *state,
                             bool is_one_of_many, lc_source **out)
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
    return lc_sort_open(cx, keyed,
                        &(lc_sort){keyed->schema, &ascending, 1, UINT64_MAX, is_one_of_many}, out);
}

/* The rows of one file have the same number. */
static inline size_t file_of(const lc_arrangement *how, size_t cells, int64_t key)
{
    size_t cell = (size_t)(key >> LC_CELL_SHIFT);
    return how->runs ? cell * how->runs / cells : cell;
}

/* `file` is the number of the open one. */
static lc_status file_rows(lc_ctx *cx, const lc_arrangement *how, const lc_batch *sorted,
                           size_t *file, lc_series *series)
{
    SCOPED_BLOCK lc_vector *keys = NULL;
    SCOPED(lc_batch) rows = {0};
    size_t cells = how->runs ? lc_curve_cells(how->fitted) : 0;
    TRY(lc_file_format_project(cx, &series->plan->format, sorted, &rows));
    TRY(lc_vector_flatten(cx, sorted->columns[sorted->width - 1], &keys));
    for (size_t first = 0, end; first < rows.rows; first = end) {
        if (file_of(how, cells, keys->i64[first]) != *file)
            TRY(lc_series_end_file(cx, series));
        *file = file_of(how, cells, keys->i64[first]);
        if (how->runs)
            how->filled[*file] = true;
        end = file_of(how, cells, keys->i64[rows.rows - 1]) == *file ? rows.rows : first + 1;
        while (end < rows.rows && file_of(how, cells, keys->i64[end]) == *file)
            end++;
        SCOPED(lc_batch) piece = {0};
        TRY(end - first == rows.rows ? lc_batch_share(cx, &rows, &piece)
                                     : lc_batch_slice(cx, &rows, first, end - first, &piece));
        TRY(lc_series_add(cx, series, &piece));
        TRY(lc_series_close_ended(cx, series));
    }
    return LC_OK;
}

static lc_status file_stream(lc_ctx *cx, const lc_arrangement *how, lc_stream *stream,
                             lc_series *series)
{
    for (size_t file = 0;;) {
        SCOPED(lc_batch) batch = {0};
        TRY(lc_stream_next(cx, stream, &batch));
        if (!batch.rows)
            return lc_series_end_file(cx, series);
        TRY(file_rows(cx, how, &batch, &file, series));
    }
}

size_t lc_arrangement_cells(const lc_arrangement *arrangement, uint64_t size)
{
    return (size - !!size) / arrangement->file_size + 1;
}

uint64_t lc_bin_size(const lc_bin *bin)
{
    uint64_t size = 0;
    for (size_t i = 0; i < bin->count; i++)
        size += lc_live_size(bin->files[i]);
    return size;
}

typedef struct {
    const lc_snapshot *table;
    const lc_arrangement *how;
    bool is_one_of_many;
} arranging;

static lc_status arrange_bin(lc_ctx *cx, const void *shared, const lc_bin *bin, lc_series *series)
{
    const arranging *self = shared;
    SCOPED(lc_arena) arena = {0};
    SCOPED_BLOCK lc_dataset *dataset = NULL;
    SCOPED_BLOCK keying *state = NULL;
    SCOPED_BLOCK lc_source *sorted = NULL;
    SCOPED_BLOCK lc_stream *stream = NULL;
    const lc_arrangement *how = self->how;
    TRY(lc_dataset_of_chosen(cx, self->table, bin->files, bin->count, &dataset));
    TRY(LC_ALLOC_OBJECT(cx, destroy_keying, &state));
    state->leaves = &how->columns;
    state->has_row_ids = lc_tracks_rows(self->table->definition, &(lc_row_id_columns){0});
    state->curve = lc_retain(how->fitted);
    if (!state->curve)
        TRY(fit_curve(cx, dataset, how, lc_arrangement_cells(how, lc_bin_size(bin)),
                      &state->curve));
    TRY(open_sorted(cx, &arena, dataset, state, self->is_one_of_many, &sorted));
    TRY(lc_stream_open(cx, sorted, &stream));
    lc_status status = file_stream(cx, how, stream, series);
    if (status) /* its writer holds rows, which borrow their types from the above */
        lc_series_stop(series);
    return status;
}

lc_status lc_arrange(lc_ctx *cx, lc_edit *edit, lc_bin *bins, size_t count,
                     const lc_arrangement *arrangement, lc_repack_counts *counts)
{
    uint64_t most =
        LC_MIN((uint64_t)SMALL_BIN, lc_memory_limit(cx->runtime->memory) / SMALL_BIN_SHARE);
    arranging shared = {edit->base, arrangement};
    /* A cell is only expected to have the size. It is divided if it turns out far larger. */
    lc_repack_options options = {arrangement->file_size + arrangement->file_size / 4 * 3,
                                 .fill = arrange_bin, .state = &shared};
    size_t small = 0;
    if (arrangement->runs)
        options.file_size = 0;
    for (size_t i = 0; i < count; i++) {
        lc_bin bin = bins[i];
        if (lc_bin_size(&bin) > most) {
            TRY(lc_repack_more(cx, edit, &bin, 1, &options, counts));
        } else {
            bins[i] = bins[small];
            bins[small++] = bin;
        }
    }
    shared.is_one_of_many = small > 1;
    return small ? lc_repack_more(cx, edit, bins, small, &options, counts) : LC_OK;
}
