#include "table/rewrite/carry.h"

#include "table/rewrite/patch.h"
#include "vector/reshape.h"

/* Under both of these a row group is small. */
enum { SMALL_GROUP_ROWS = 1 << 16, SMALL_GROUP_BYTES = 4 << 20 };
/* Splicing less than this is not worth keeping another writer's row group whole. */
enum { LEAST_COPIED_PERCENT = 20 };
static const size_t no_patch = 0;

/* Some consecutive row groups. */
typedef struct {
    size_t first, end;
    uint64_t first_row, end_row;
} group_run;

/* ---- Decoding some consecutive columns of the format ---- */

/* A block. */
typedef struct {
    lc_old_file *old;
    lc_type schema;
    size_t first_column;
    bool keeps_positions; /* as a last column */
    lc_batch patches;     /* those of all the rows, for a single column; or empty */
} decoding;

static void decoding_destroy(void *object)
{
    decoding *self = object;
    lc_batch_release(&self->patches);
    lc_drop(self->old);
}

/* Where the rows of some patches lie in a batch. Both ascend. */
static lc_status locate_patches(lc_ctx *cx, const lc_vector *positions, const int64_t *addresses,
                                size_t count, uint32_t **out)
{
    TRY(LC_ALLOC(cx, count, out));
    const int64_t *at = positions->i64;
    size_t last = positions->length - 1;
    for (size_t i = 0, row = 0; i < count; i++) {
        int64_t position = (int64_t)lc_address_position(addresses[i]);
        /* It is no further on than it would be without gaps, nor than the end. */
        row = (size_t)LC_MIN((int64_t)row + position - at[row], (int64_t)last);
        while (at[row] > position)
            row--;
        (*out)[i] = (uint32_t)row;
    }
    return LC_OK;
}

static size_t count_before(const lc_vector *addresses, int64_t position)
{
    size_t low = 0, high = addresses->length;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if ((int64_t)lc_address_position(addresses->i64[middle]) < position)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static lc_status patch_column(lc_ctx *cx, const lc_batch *patches, const lc_vector *positions,
                              lc_vector **column)
{
    const lc_vector *addresses = patches->columns[0];
    size_t first = count_before(addresses, positions->i64[0]);
    size_t count = count_before(addresses, positions->i64[positions->length - 1] + 1) - first;
    SCOPED_BLOCK uint32_t *rows = NULL;
    TRY(locate_patches(cx, positions, addresses->i64 + first, count, &rows));
    return lc_vector_patch(cx, column, patches->columns[1], first, rows, count);
}

static lc_status finish_batch(lc_ctx *cx, void *state, lc_batch *batch)
{
    const decoding *self = state;
    const lc_file_format *format = self->old->table->format;
    size_t width = self->schema.field_count;
    if (batch->width == width)
        return LC_OK;
    const lc_vector *positions = batch->columns[width];
    for (size_t i = 0; format->has_row_ids && i < width; i++) {
        size_t after = format->schema->field_count - (self->first_column + i);
        if (after > LC_ROW_ID_COLUMNS)
            continue;
        SCOPED_BLOCK lc_vector *stored = LC_MOVE(&batch->columns[i]);
        TRY(lc_row_ids_fill(cx, &self->old->split->fresh_ids, LC_ROW_ID_COLUMNS - after, stored,
                            positions, &batch->columns[i]));
    }
    if (self->patches.rows > 0)
        TRY(patch_column(cx, &self->patches, positions, &batch->columns[0]));
    if (!self->keeps_positions)
        lc_drop(batch->columns[--batch->width]);
    return LC_OK;
}

static lc_status decoding_make(lc_ctx *cx, lc_old_file *old, size_t first_column, size_t count,
                               decoding **out)
{
    const lc_field *fields = old->table->format->schema->fields + first_column;
    TRY(LC_ALLOC_OBJECT(cx, decoding_destroy, out));
    **out = (decoding){
        lc_retain(old), {LC_STRUCT, .field_count = count, .fields = fields}, first_column};
    return LC_OK;
}

static bool is_by_id(const lc_file_format *format)
{
    return format->definition->mapping == LC_MAPPING_ID;
}

static lc_status decode(lc_ctx *cx, decoding *self, group_run run, lc_source **out)
{
    const lc_file_format *format = self->old->table->format;
    lc_parquet_request request = {
        .schema = &self->schema,
        .by_id = is_by_id(format),
        .row_index = format->has_row_ids || self->keeps_positions || self->patches.rows > 0,
        .first_group = run.first,
        .end_group = run.end,
        .marks = self->old->gone,
        .filter.state = self,
    };
    SCOPED_BLOCK lc_source *read = NULL;
    TRY(lc_parquet_read(cx, self->old->file, &request, &read));
    return lc_source_map(cx, read, &self->schema, finish_batch, self, out);
}

/* ---- Streaming ---- */

static lc_status decode_all(lc_ctx *cx, lc_old_file *old, group_run run, bool keeps_positions,
                            lc_source **out)
{
    SCOPED_BLOCK decoding *self = NULL;
    TRY(decoding_make(cx, old, 0, old->table->format->schema->field_count, &self));
    self->keeps_positions = keeps_positions;
    return decode(cx, self, run, out);
}

lc_status lc_carry_decoded(lc_ctx *cx, lc_old_file *old, lc_source **out)
{
    return decode_all(cx, old, (group_run){0}, false, out);
}

/* Takes the batch's positions off it. */
static lc_status patch_batch(lc_ctx *cx, lc_patches *patches, lc_batch *batch)
{
    SCOPED_BLOCK lc_vector *positions = batch->columns[--batch->width];
    size_t count = lc_marks_between(patches->marks, (uint64_t)positions->i64[0],
                                    (uint64_t)positions->i64[batch->rows - 1] + 1);
    SCOPED(lc_batch) values = {0};
    SCOPED_BLOCK uint32_t *rows = NULL;
    if (count == 0)
        return LC_OK;
    TRY(lc_update_cursor_take(cx, &patches->rows, count, &values));
    TRY(locate_patches(cx, positions, values.columns[0]->i64, count, &rows));
    for (size_t i = 1; i < values.width; i++)
        TRY(lc_vector_patch(cx, &batch->columns[patches->columns[i - 1]], values.columns[i], 0,
                            rows, count));
    return LC_OK;
}

static lc_status add_patched(lc_ctx *cx, lc_patches *patches, lc_batch *batch, lc_series *series)
{
    if (patches)
        TRY(patch_batch(cx, patches, batch));
    TRY(lc_series_add(cx, series, batch));
    return lc_series_close_ended(cx, series);
}

/* The new values may be far wider than the old. */
static lc_status add_in_slices(lc_ctx *cx, lc_patches *patches, lc_batch *batch, lc_series *series)
{
    const lc_shelf *values = patches ? patches->rows.sorted : NULL;
    size_t most = values ? lc_fitting_rows(cx, values->rows, values->size) : SIZE_MAX;
    if (batch->rows <= most)
        return add_patched(cx, patches, batch, series);
    for (size_t first = 0; first < batch->rows; first += most) {
        SCOPED(lc_batch) some = {0};
        TRY(lc_batch_slice(cx, batch, first, LC_MIN(most, batch->rows - first), &some));
        TRY(add_patched(cx, patches, &some, series));
    }
    return LC_OK;
}

static lc_status pour(lc_ctx *cx, lc_stream *stream, lc_patches *patches, lc_series *series)
{
    for (;;) {
        SCOPED(lc_batch) batch = {0};
        TRY(lc_stream_next(cx, stream, &batch));
        if (batch.rows == 0)
            return LC_OK;
        TRY(add_in_slices(cx, patches, &batch, series));
    }
}

lc_status lc_carry_source(lc_ctx *cx, lc_source *source, lc_series *series)
{
    SCOPED_BLOCK lc_stream *stream = NULL;
    TRY(lc_stream_open(cx, source, &stream));
    return pour(cx, stream, NULL, series);
}

/* ---- Splicing ---- */

typedef struct {
    lc_old_file *old;
    lc_patches *patches;
    lc_series *series;
    lc_parquet_donor *donor;
    size_t *patch_of; /* for each column: its place in a batch of patches, or no_patch */
    bool *changed;    /* in the row group at hand */
} carrier;

static void carrier_release(carrier *c)
{
    lc_drop(c->donor);
    lc_drop(c->patch_of);
    lc_drop(c->changed);
}

/* A block, for the tasks of one row group. */
typedef struct {
    lc_old_file *old;
    group_run group;
    lc_batch patches;
    size_t *patch_of;
} splicing;

static void splicing_destroy(void *object)
{
    splicing *self = object;
    lc_batch_release(&self->patches);
    lc_drop(self->patch_of);
    lc_drop(self->old);
}

static lc_status read_column(lc_ctx *cx, void *state, size_t column, lc_source **out)
{
    const splicing *group = state;
    SCOPED_BLOCK decoding *self = NULL;
    TRY(decoding_make(cx, group->old, column, 1, &self));
    if (group->patches.rows > 0 && group->patch_of[column] != no_patch) {
        lc_vector *pair[] = {group->patches.columns[0],
                             group->patches.columns[group->patch_of[column]]};
        TRY(lc_batch_share(cx, &(lc_batch){group->patches.rows, 2, pair}, &self->patches));
    }
    return decode(cx, self, group->group, out);
}

static size_t count_patches(const carrier *c, group_run run)
{
    return c->patches ? lc_marks_between(c->patches->marks, run.first_row, run.end_row) : 0;
}

/* Sets which columns change. Gives the bytes of the row group if it is to be spliced, else 0. */
static uint64_t plan_splice(lc_ctx *cx, carrier *c, group_run group, lc_carry_options options)
{
    const lc_file_format *format = c->old->table->format;
    if (!c->donor || lc_marks_between(c->old->gone.bits, group.first_row, group.end_row) > 0)
        return 0;
    size_t width = format->schema->field_count, patched = count_patches(c, group);
    uint64_t total = 0, copied = 0, decoded = 0, patch_bytes = 0;
    for (size_t i = 0; i < width; i++) {
        lc_parquet_offer offer = lc_parquet_donor_offer(c->donor, group.first, i);
        c->changed[i] = (patched > 0 && c->patch_of[i] != no_patch) ||
                        (format->has_row_ids && i + LC_ROW_ID_COLUMNS >= width);
        total += offer.stored;
        if (offer.can_copy && !c->changed[i])
            copied += offer.stored;
        else
            decoded += offer.decoded;
    }
    if (patched > 0)
        patch_bytes = patched * (c->patches->rows.sorted->size / c->patches->rows.sorted->rows + 1);
    bool is_small = group.end_row - group.first_row < SMALL_GROUP_ROWS && total < SMALL_GROUP_BYTES;
    bool fits = decoded + 2 * patch_bytes <= lc_memory_limit(cx->runtime->memory) / 8;
    bool pays = copied > 0 && copied >= total / 100 * LEAST_COPIED_PERCENT;
    bool overshoots = total > format->target_size + format->target_size / 2;
    return fits && pays && !overshoots && !(is_small && options.joins_small_groups) ? total : 0;
}

static lc_status splice_group(lc_ctx *cx, carrier *c, group_run group, uint64_t size)
{
    SCOPED_BLOCK splicing *self = NULL;
    TRY(LC_ALLOC_OBJECT(cx, splicing_destroy, &self));
    *self = (splicing){lc_retain(c->old), group, .patch_of = lc_retain(c->patch_of)};
    if (c->patches)
        TRY(lc_update_cursor_take(cx, &c->patches->rows, count_patches(c, group), &self->patches));
    lc_parquet_splice splice = {c->donor, group.first, c->changed, self, read_column};
    TRY(lc_series_splice(cx, c->series, &splice, size));
    return lc_series_close_ended(cx, c->series);
}

static lc_status stream_groups(lc_ctx *cx, carrier *c, group_run run)
{
    if (run.end_row - run.first_row ==
        lc_marks_between(c->old->gone.bits, run.first_row, run.end_row))
        return LC_OK;
    bool is_patched = count_patches(c, run) > 0;
    SCOPED_BLOCK lc_source *source = NULL;
    TRY(decode_all(cx, c->old, run, is_patched, &source));
    SCOPED_BLOCK lc_stream *stream = NULL;
    TRY(lc_old_file_stream(cx, c->old, source, &stream));
    return pour(cx, stream, is_patched ? c->patches : NULL, c->series);
}

lc_status lc_carry_file(lc_ctx *cx, lc_old_file *old, lc_patches *patches, lc_carry_options options,
                        lc_series *series, int64_t *spliced)
{
    const lc_file_format *format = old->table->format;
    const lc_pq_footer *footer = &old->file->footer;
    SCOPED(carrier) c = {old, patches, series};
    TRY(LC_ALLOC_ZEROED(cx, format->schema->field_count, &c.patch_of));
    TRY(LC_ALLOC_ZEROED(cx, format->schema->field_count, &c.changed));
    for (size_t i = 1; patches && i < patches->rows.schema->field_count; i++)
        c.patch_of[patches->columns[i - 1]] = i;
    if (!options.decodes_all)
        TRY(lc_parquet_donor_open(cx, old->file, format->schema, &format->parquet, is_by_id(format),
                                  format->codec_is_asked, &c.donor));
    group_run waiting = {0};
    for (size_t i = 0; i < footer->row_groups.count; i++) {
        uint64_t rows = (uint64_t)footer->row_groups.items[i].num_rows;
        group_run group = {i, i + 1, waiting.end_row, waiting.end_row + rows};
        uint64_t size = rows > 0 ? plan_splice(cx, &c, group, options) : 0;
        if (size > 0) {
            TRY(stream_groups(cx, &c, waiting));
            TRY(splice_group(cx, &c, group, size));
            ++*spliced;
            waiting.first = group.end;
            waiting.first_row = group.end_row;
        }
        waiting.end = group.end;
        waiting.end_row = group.end_row;
    }
    return stream_groups(cx, &c, waiting);
}
