/* aggregate.c: hash aggregation in two phases.
 *
 * Each thread first aggregates into a table of its own. If all tables stay small they are merged
 * and that is all. A table that outgrows the cache is emptied onto shelves, partitioned by the
 * keys' hash; if it did little to reduce the rows, the thread sends further rows there as they are.
 * Each partition is then a morsel, which divides it further if it is too large. Calls that cannot
 * be split take the second way from the start, and those that depend on order are fed in order by
 * one thread.
 */
#include "base/pool.h"
#include "exec/large_group.h"
#include "exec/operators.h"
#include "spill/parts.h"

enum {
    PARTITION_BITS = 6,
    PARTITIONS = 1 << PARTITION_BITS,
    MOST_GROUPS = 1 << 17,
    WIDE_ROW = 48,
    GROUP_OVERHEAD = 32
};
enum { PARTIAL, INPUT }; /* in the order that a lane shelves them */

typedef struct {
    lc_group_table table;
    size_t rows, size; /* that went into the table; that it takes */
    bool bypass, has_shelved;
    lc_shelf shelves[2][PARTITIONS];
} lane;

typedef struct {
    lc_source source;
    lc_source *input; /* NULL once it has been read */
    lc_grouping grouping;
    const lc_type *schemas[2];
    bool splits, sorts, needs_order, is_partitioned;
    lc_depot *depot;
    lane *lanes;
    size_t lane_count, partition;
} aggregation;

typedef struct {
    lc_morsel morsel;
    aggregation *source;
    lc_parts parts;
    size_t at;
    lc_group_table table;
} result_morsel;

static lc_status shelve(lc_ctx *cx, aggregation *self, lane *own, const lc_batch *batch, int shape)
{
    SCOPED_BLOCK uint64_t *hashes = NULL;
    own->has_shelved = true;
    if (!self->grouping.keys->field_count)
        return lc_shelf_put(cx, self->depot, own->shelves[shape], batch, batch->rows);
    TRY(lc_hash_keys(cx, batch, NULL, self->grouping.keys->field_count, &hashes));
    return lc_shelves_partition(cx, self->depot, own->shelves[shape], PARTITION_BITS, batch,
                                hashes);
}

static lc_status shelve_table(lc_ctx *cx, void *state, size_t index)
{
    aggregation *self = state;
    lane *own = &self->lanes[index];
    SCOPED(lc_batch) partials = {0};
    if (!own->rows)
        return LC_OK;
    own->bypass = own->rows < 2 * own->table.count;
    own->rows = own->size = 0;
    TRY(lc_group_table_partials(cx, &own->table, &partials));
    lc_group_table_release(&own->table);
    TRY(shelve(cx, self, own, &partials, PARTIAL));
    return lc_group_table_init(cx, &own->table, &self->grouping);
}

static lc_status take_batch(lc_ctx *cx, void *state, lc_origin origin, lc_batch *batch)
{
    aggregation *self = state;
    lane *own = &self->lanes[origin.lane];
    if (own->bypass)
        return shelve(cx, self, own, batch, INPUT);
    size_t before = own->table.count;
    TRY(lc_group_table_add(cx, &own->table, batch, false));
    own->rows += batch->rows;
    if (own->table.count == before)
        return LC_OK;
    size_t row_size = lc_batch_size(batch) / batch->rows;
    own->size += (own->table.count - before) * (row_size + GROUP_OVERHEAD * batch->width);
    /* Wide rows would take much memory on shelves, so a table that they repeat in may grow on. */
    bool may_grow = row_size >= WIDE_ROW && own->rows > own->table.count + own->table.count / 8;
    if (own->table.count > (may_grow ? 4 * MOST_GROUPS : MOST_GROUPS) ||
        own->size > lc_spill_limit(cx) / 16 / self->lane_count)
        return shelve_table(cx, self, origin.lane);
    return LC_OK;
}

static lc_status read_in_order(lc_ctx *cx, aggregation *self, lc_source *input)
{
    SCOPED_BLOCK lc_stream *stream = NULL;
    TRY(lc_stream_open(cx, input, &stream));
    for (;;) {
        SCOPED(lc_batch) batch = {0};
        TRY(lc_stream_next(cx, stream, &batch));
        if (!batch.rows)
            return LC_OK;
        TRY(take_batch(cx, self, (lc_origin){0}, &batch));
    }
}

static lc_status read_input(lc_ctx *cx, aggregation *self)
{
    SCOPED_BLOCK lc_source *input = LC_MOVE(&self->input);
    bool global = !self->grouping.keys->field_count;
    size_t count = self->needs_order || (global && !self->splits) ? 1 : cx->runtime->threads;
    TRY(LC_ALLOC_ZEROED(cx, count, &self->lanes));
    self->lane_count = count;
    for (size_t i = 0; i < count; i++) {
        self->lanes[i].bypass = global ? self->sorts : !self->splits;
        TRY(lc_group_table_init(cx, &self->lanes[i].table, &self->grouping));
    }
    TRY(count == 1 ? read_in_order(cx, self, input) : lc_source_drain(cx, input, take_batch, self));

    size_t groups = 0;
    for (size_t i = 0; i < count; i++) {
        groups += self->lanes[i].table.count;
        self->is_partitioned |= self->lanes[i].has_shelved || (i && groups > MOST_GROUPS);
    }
    return self->is_partitioned ? lc_parallel_for(cx, count, shelve_table, self) : LC_OK;
}

static lc_status merge_lanes(lc_ctx *cx, aggregation *self, lc_group_table *table)
{
    lane *largest = self->lanes;
    for (size_t i = 1; i < self->lane_count; i++)
        largest = self->lanes[i].table.count > largest->table.count ? &self->lanes[i] : largest;
    *table = largest->table;
    largest->table = (lc_group_table){0};
    for (size_t i = 0; i < self->lane_count; i++) {
        SCOPED(lc_batch) partials = {0};
        if (!self->lanes[i].table.count)
            continue;
        TRY(lc_group_table_partials(cx, &self->lanes[i].table, &partials));
        TRY(lc_group_table_add(cx, table, &partials, true));
    }
    return LC_OK;
}

static lc_status merge_shelf(lc_ctx *cx, aggregation *self, lc_shelf *shelf, int shape,
                             lc_group_table *table)
{
    for (;;) {
        SCOPED(lc_batch) batch = {0};
        TRY(lc_check_cancel(cx));
        TRY(lc_shelf_take(cx, self->depot, shelf, self->schemas[shape], cx->runtime->batch_rows,
                          &batch));
        if (!batch.rows)
            return LC_OK;
        TRY(lc_group_table_add(cx, table, &batch, shape == PARTIAL));
    }
}

/* Replaces a flat vector by one with 0.0 for -0.0, at any depth. The two are one key, and Spark
 * shows it without the sign, whichever came first. */
static lc_status unsign_zeros(lc_ctx *cx, lc_vector **key)
{
    const lc_type *type = (*key)->type;
    if (!lc_type_contains(type, LC_FLOAT) && !lc_type_contains(type, LC_DOUBLE))
        return LC_OK;
    SCOPED_BLOCK lc_vector *old = LC_MOVE(key);
    TRY(lc_vector_make(cx, type, old->length, key));
    lc_vector *new = *key;
    lc_vector_share_validity(new, old);
    for (size_t row = 0; type->kind == LC_FLOAT && row < old->length; row++)
        new->f32[row] = old->f32[row] + 0.0F;
    for (size_t row = 0; type->kind == LC_DOUBLE && row < old->length; row++)
        new->f64[row] = old->f64[row] + 0.0;
    if (lc_type_layout(type) == LC_AS_LIST)
        memcpy(new->offsets, old->offsets, (old->length + 1) * sizeof *old->offsets);
    for (size_t i = 0; i < old->child_count; i++) {
        new->children[i] = lc_retain(old->children[i]);
        TRY(unsign_zeros(cx, &new->children[i]));
    }
    return LC_OK;
}

static lc_status read_table(lc_ctx *cx, result_morsel *self, lc_batch *out)
{
    size_t first = self->at, count = LC_MIN(self->table.count - first, cx->runtime->batch_rows);
    self->at += count;
    return count ? lc_group_table_results(cx, &self->table, first, count, out) : LC_OK;
}

static lc_status read_merged(lc_ctx *cx, result_morsel *self, lc_batch *out)
{
    if (!self->table.grouping)
        TRY(merge_lanes(cx, self->source, &self->table));
    return read_table(cx, self, out);
}

static lc_status read_partition(lc_ctx *cx, result_morsel *self, lc_batch *out)
{
    aggregation *source = self->source;
    while (self->at == self->table.count && self->parts.waiting.count) {
        SCOPED(lc_part) part = {0};
        lc_group_table_release(&self->table);
        self->at = 0;
        TRY(lc_parts_next(cx, &self->parts, &part));
        if (source->sorts && !lc_part_fits(cx, &part))
            return lc_large_group_aggregate(cx, &source->grouping, source->depot,
                                            &part.shelves[INPUT], source->schemas[INPUT], out);
        TRY(lc_group_table_init(cx, &self->table, &source->grouping));
        for (int shape = PARTIAL; shape <= INPUT; shape++)
            TRY(merge_shelf(cx, source, &part.shelves[shape], shape, &self->table));
    }
    return read_table(cx, self, out);
}

static lc_status read_results(lc_ctx *cx, lc_morsel *morsel, lc_batch *out)
{
    result_morsel *self = (result_morsel *)morsel;
    SCOPED(lc_batch) results = {0};
    TRY((self->source->is_partitioned ? read_partition : read_merged)(cx, self, &results));
    for (size_t i = 0; results.rows && i < self->source->grouping.keys->field_count; i++)
        TRY(unsign_zeros(cx, &results.columns[i]));
    *out = lc_batch_move(&results);
    return LC_OK;
}

static void destroy_morsel(void *block)
{
    result_morsel *self = block;
    lc_group_table_release(&self->table);
    lc_parts_release(&self->parts);
    lc_drop(self->source);
}

static lc_status take_partition(lc_ctx *cx, aggregation *self, lc_parts *parts)
{
    *parts = (lc_parts){self->depot, self->schemas, self->grouping.keys->field_count};
    TRY(LC_PUSH(cx, &parts->waiting, (lc_part){0}));
    for (size_t i = 0; i < self->lane_count; i++) {
        for (int shape = PARTIAL; shape <= INPUT; shape++) {
            lc_shelf *shelf = &self->lanes[i].shelves[shape][self->partition];
            TRY(lc_shelf_move(cx, shelf, &parts->waiting.items->shelves[shape], SIZE_MAX));
            lc_shelf_release(shelf);
        }
    }
    return LC_OK;
}

static lc_status next_partition(lc_ctx *cx, lc_source *source, lc_morsel **out)
{
    aggregation *self = (aggregation *)source;
    *out = NULL;
    if (self->input)
        TRY(read_input(cx, self));
    bool has_many = self->is_partitioned && self->grouping.keys->field_count;
    if (self->partition == (has_many ? PARTITIONS : 1))
        return LC_OK;
    SCOPED_BLOCK result_morsel *morsel = NULL;
    TRY(LC_ALLOC_OBJECT(cx, destroy_morsel, &morsel));
    *morsel = (result_morsel){{read_results}, lc_retain(self)};
    if (self->is_partitioned)
        TRY(take_partition(cx, self, &morsel->parts));
    self->partition++;
    *out = &LC_MOVE(&morsel)->morsel;
    return LC_OK;
}

static void destroy_source(void *block)
{
    aggregation *self = block;
    for (size_t i = 0; i < self->lane_count; i++) {
        lc_group_table_release(&self->lanes[i].table);
        for (size_t partition = 0; partition < PARTITIONS; partition++) {
            lc_shelf_release(&self->lanes[i].shelves[INPUT][partition]);
            lc_shelf_release(&self->lanes[i].shelves[PARTIAL][partition]);
        }
    }
    lc_drop(self->lanes);
    lc_drop(self->depot);
    lc_drop(self->input);
}

static lc_status lay_out(lc_ctx *cx, lc_executor *executor, const lc_plan *plan, aggregation *self,
                         lc_exprs *inputs)
{
    lc_arena *arena = executor->arena;
    lc_fields partial = {0};
    for (size_t i = 0; i < plan->exprs.count; i++) {
        TRY(LC_ARENA_PUSH(cx, arena, inputs, plan->exprs.items[i]));
        TRY(LC_ARENA_PUSH(cx, arena, &partial, (lc_field){"", plan->exprs.items[i]->type}));
    }
    self->grouping =
        (lc_grouping){.calls = plan->aggregates.items, .call_count = plan->aggregates.count};
    TRY(lc_nested_type(cx, arena, LC_STRUCT, partial.items, partial.count, &self->grouping.keys));
    self->splits = true;
    for (size_t i = 0; i < plan->aggregates.count; i++) {
        const lc_aggregate *call = &plan->aggregates.items[i];
        for (size_t arg = 0; arg < call->args.count; arg++)
            TRY(LC_ARENA_PUSH(cx, arena, inputs, call->args.items[arg]));
        if (call->filter)
            TRY(LC_ARENA_PUSH(cx, arena, inputs, call->filter));
        TRY(LC_ARENA_PUSH(cx, arena, &partial, (lc_field){"", lc_aggregate_partial_type(call)}));
        self->splits &= lc_aggregate_partial_type(call) != NULL;
        self->sorts |= lc_large_group_sorts(call);
        self->needs_order |= call->method->needs_order;
    }
    return lc_nested_type(cx, arena, LC_STRUCT, partial.items, partial.count,
                          &self->schemas[PARTIAL]);
}

lc_status lc_exec_aggregate(lc_ctx *cx, lc_executor *executor, lc_plan *plan, lc_source **out)
{
    SCOPED_BLOCK aggregation *self = NULL;
    lc_exprs inputs = {0};
    TRY(LC_ALLOC_OBJECT(cx, destroy_source, &self));
    TRY(lay_out(cx, executor, plan, self, &inputs));
    TRY(lc_depot_open(cx, &self->depot));
    TRY(lc_exec_compute(cx, executor, plan->inputs.items[0], &inputs, &self->input));
    self->schemas[INPUT] = self->input->schema;
    self->source.next = next_partition;
    TRY(lc_columns_schema(cx, executor->table, &plan->made, &self->source.schema));
    return lc_exec_choose(cx, executor, &self->source, &plan->made, &plan->columns, out);
}
