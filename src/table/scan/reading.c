#include "table/scan/reading.h"

#include "expr/range.h"
#include "table/scan/errors.h"

/* A block. */
typedef struct {
    const lc_scan_plan *plan;
    const lc_split *split;
} reading;

static void reading_destroy(void *object)
{
    reading *self = object;
    lc_drop(self->split);
    lc_drop(self->plan);
}

/* ---- The file's zones, as the row test sees them ---- */

typedef struct {
    lc_zones base;
    const reading *reading;
    lc_zones *of_file;
    size_t steps[2 * LC_MAX_TYPE_DEPTH + 1];
} input_zones;

/* The same place in the wanted schema; no steps if the file does not decide the values. */
static lc_field_path locate(input_zones *zones, lc_field_path path)
{
    const lc_slot *slot = &zones->reading->plan->slots.inputs.items[path.steps[0]];
    size_t depth = slot->depth + path.depth;
    if (slot->kind != LC_SLOT_COLUMN || zones->reading->split->constants.columns[slot->index] ||
        depth > LC_COUNT(zones->steps))
        return (lc_field_path){0};
    zones->steps[0] = slot->read;
    for (size_t i = 1; i < depth; i++)
        zones->steps[i] = i <= slot->depth ? 0 : path.steps[i - slot->depth];
    return (lc_field_path){zones->steps, depth};
}

/* `stored` is where `path` was located. */
static bool is_char(const input_zones *zones, lc_field_path path, lc_field_path stored)
{
    return lc_chars_at(zones->reading->plan->slots.inputs.items[path.steps[0]].chars, stored);
}

static lc_status constant_bounds(lc_ctx *cx, const lc_vector *value, size_t count, lc_bounds *out)
{
    SCOPED_BLOCK lc_vector *yes = NULL;
    SCOPED(lc_bounds) bounds = {0};
    TRY(lc_vector_make(cx, LC_TYPE(LC_BOOLEAN), 1, &yes));
    yes->bools[0] = 1;
    TRY(lc_vector_make_constant(
        cx, yes, 0, count, lc_vector_is_null(value, 0) ? &bounds.all_nulls : &bounds.no_nulls));
    TRY(lc_vector_make_constant(cx, value, 0, count, &bounds.min));
    bounds.max = lc_retain(bounds.min);
    *out = bounds;
    bounds = (lc_bounds){0};
    return LC_OK;
}

static lc_status input_bounds(lc_ctx *cx, lc_zones *base, lc_field_path path, lc_bounds *out)
{
    input_zones *zones = (input_zones *)base;
    lc_field_path stored = locate(zones, path);
    if (stored.depth > 0) {
        TRY(zones->of_file->bounds(cx, zones->of_file, stored, out));
        return is_char(zones, path, stored) ? lc_chars_widen(cx, out) : LC_OK;
    }
    SCOPED_BLOCK lc_vector *value = NULL;
    TRY(lc_slot_constant(cx, &zones->reading->plan->slots.inputs.items[path.steps[0]],
                         zones->reading->split, &value));
    return value ? constant_bounds(cx, value, base->count, out) : LC_OK;
}

static lc_status input_probe(lc_ctx *cx, lc_zones *base, lc_field_path path,
                             const lc_vector *values, uint8_t *keep)
{
    input_zones *zones = (input_zones *)base;
    lc_field_path stored = locate(zones, path);
    if (!stored.depth || is_char(zones, path, stored))
        return LC_OK;
    return zones->of_file->probe(cx, zones->of_file, stored, values, keep);
}

/* ---- What the Parquet reader calls ---- */

static lc_status prune(lc_ctx *cx, void *state, lc_zones *of_file, uint8_t *keep)
{
    const reading *self = state;
    input_zones zones = {
        {of_file->count, input_bounds, of_file->probe ? input_probe : NULL}, self, of_file};
    return lc_range_prune(cx, self->plan->slots.row_test, &zones.base, keep);
}

static lc_status test(lc_ctx *cx, void *state, const lc_batch *read, lc_vector **out)
{
    const reading *self = state;
    SCOPED(lc_batch) inputs = {0};
    TRY(lc_slots_fill(cx, &self->plan->slots.inputs, self->split, read, &inputs));
    return lc_expr_eval(cx, self->plan->slots.row_test, &inputs, out);
}

static lc_status put_out(lc_ctx *cx, void *state, lc_batch *batch)
{
    const reading *self = state;
    SCOPED(lc_batch) read = lc_batch_move(batch);
    return lc_slots_fill(cx, &self->plan->slots.outputs, self->split, &read, batch);
}

/* ---- Opening ---- */

static lc_status fail_missing(lc_ctx *cx, const lc_snapshot *table, const lc_split *split)
{
    return lc_hint(
        cx,
        LC_FAIL(cx, DELTA_FILE_NOT_FOUND,
                "the data file \"%s\" is missing, and version %lld of the table needs it",
                split->location,
                (long long)(split->change ? split->change->version : table->version)),
        "VACUUM may have removed it, or it was deleted or left out of a copy.");
}

lc_status lc_split_start(lc_ctx *cx, lc_store *store, const lc_split *split, lc_input **out)
{
    lc_entry known = {
        .size = (uint64_t)split->size, .modified = split->modified, .tag = split->tag};
    return lc_store_open_ahead(cx, store, split->location, split->size < 0 ? NULL : &known, out);
}

lc_status lc_split_open(lc_ctx *cx, lc_store *store, const lc_snapshot *table, lc_split *split,
                        lc_parquet_file **out)
{
    SCOPED_BLOCK lc_input *input = NULL;
    SCOPED_BLOCK lc_input *started = split->started ? LC_MOVE(&split->started) : NULL;
    if (!started)
        TRY(lc_split_start(cx, store, split, &started));
    lc_status status = lc_store_open_started(cx, store, split->location, started, &input);
    if (status)
        return status == LC_NOT_FOUND && table ? fail_missing(cx, table, split) : status;
    if (split->size < 0) {
        split->size = (int64_t)input->size;
        lc_progress_expect(cx, input->size);
    }
    if (input->size != (uint64_t)split->size)
        return LC_FAIL(cx, FAILED_READ_FILE, "the file \"%s\" has %llu bytes, but %s %lld",
                       split->location, (unsigned long long)input->size,
                       table ? "the table's log says" : "a moment ago it had",
                       (long long)split->size);
    return lc_parquet_open(cx, input, out);
}

static lc_status load_marks(lc_ctx *cx, const lc_dataset_core *dataset, const lc_split *split,
                            uint64_t rows, lc_row_marks *out)
{
    if (split->change)
        return lc_change_marks(cx, dataset->changes, split->change, rows, out);
    if (!split->deletion.storage)
        return LC_OK;
    return lc_deletion_load_started(cx, dataset->store, dataset->table->location, &split->deletion,
                                    split->started_deletions, rows, out);
}

static lc_parquet_request make_request(reading *self)
{
    const lc_scan_plan *plan = self->plan;
    const lc_slots *slots = &plan->slots;
    lc_parquet_request request = {
        .schema = slots->wanted,
        .by_id = plan->dataset->by_id,
        .row_index = slots->row_index,
        .counters = plan->request.counters ? &plan->request.counters->parquet : NULL,
        .reports_progress = true,
        /* Files that are read to be changed will soon be of no use. */
        .keeps_decoded = !plan->dataset->numbering && !plan->dataset->chosen,
    };
    if (slots->row_test)
        request.filter = (lc_parquet_filter){self, plan->request.no_skipping ? NULL : prune, test,
                                             slots->tested.items, slots->tested.count};
    return request;
}

lc_status lc_split_read(lc_ctx *cx, const lc_scan_plan *plan, lc_split *split, lc_source **out)
{
    SCOPED_BLOCK lc_parquet_file *file = NULL;
    SCOPED_BLOCK reading *self = NULL;
    SCOPED_BLOCK lc_source *stored = NULL;
    TRY(lc_split_open(cx, plan->dataset->store, plan->dataset->table, split, &file));
    if (file->input->cached && plan->request.counters)
        lc_cached_count(file->input->cached, &plan->request.counters->cache);
    TRY(LC_ALLOC_OBJECT(cx, reading_destroy, &self));
    *self = (reading){lc_retain(plan), lc_retain(split)};
    lc_parquet_request request = make_request(self);
    request.bytes_ahead = &split->bytes_ahead;
    TRY_CTX(cx, load_marks(cx, plan->dataset, split, file->rows, &request.marks),
            "reading the deletion vector of \"%s\"", split->location);
    lc_status status = lc_parquet_read(cx, file, &request, &stored);
    lc_drop(request.marks.bits);
    if (split->started_deletions)
        lc_drop_variable(&split->started_deletions);
    TRY(status);
    if (plan->request.counters)
        plan->request.counters->files_read++;
    return lc_source_map(cx, stored, plan->slots.schema, put_out, self, out);
}
