/* join.c: the hash join, and the choice of how to run it.
 *
 * The side that is expected to be smaller is read first, onto a shelf. If it is small enough it
 * becomes one table, its keys prune the other side's scans, and that side streams past it. If it
 * turns out far larger than the other was expected to be, that is read too and the smaller is
 * built. If no side fits in memory, both are partitioned by hash, and each partition is a morsel;
 * without keys there is just one.
 */
#include "exec/join/prune.h"
#include "exec/join/rounds.h"

enum { MOST_PARTITION_BITS = 8, SURPRISE = 4, FEW_ROWS = 100000 };

typedef struct {
    lc_source source;
    lc_executor executor; /* the inputs are opened as they are needed */
    lc_plan *plan;
    lc_join_shape shape;
    bool has_begun, has_ended, other_is_unknown[2];
    atomic_bool saw_null;
    lc_stock *stocks[2];
    size_t partition;
    lc_join_table *table; /* unless it is partitioned */
    lc_source *streamed;
    atomic_size_t unfinished; /* morsels; the last to finish puts out the table's leftovers */
} join;

typedef struct {
    lc_morsel morsel;
    join *join;
    lc_join_rounds rounds; /* for a partition; the rest is for the one table */
    lc_morsel *input;
    lc_join_probe probe;
    bool has_probed, is_last;
} join_morsel;

/* ---- Reading ---- */

static lc_status read_partition(lc_ctx *cx, lc_morsel *morsel, lc_batch *out)
{
    return lc_join_rounds_next(cx, &((join_morsel *)morsel)->rounds, out);
}

static lc_status read_joined(lc_ctx *cx, lc_morsel *morsel, lc_batch *out)
{
    join_morsel *self = (join_morsel *)morsel;
    join *source = self->join;
    while (!self->has_probed) {
        SCOPED(lc_batch) batch = {0};
        TRY(lc_join_probe_next(cx, &self->probe, source->table, out));
        if (out->rows)
            return LC_OK;
        TRY(lc_check_cancel(cx));
        if (self->input)
            TRY(self->input->read(cx, self->input, &batch));
        self->has_probed = !batch.rows;
        if (batch.rows)
            TRY(lc_join_probe_start(cx, &self->probe, source->table, &batch));
        else
            self->is_last = atomic_fetch_sub(&source->unfinished, 1) == 1;
    }
    return self->is_last ? lc_join_leftovers(cx, &self->probe, source->table, out) : LC_OK;
}

/* ---- Beginning ---- */

static lc_status open_side(lc_ctx *cx, join *self, int side, lc_source **out)
{
    return lc_exec_compute(cx, &self->executor, self->plan->inputs.items[side],
                           &self->shape.sides[side].values, out);
}

static lc_status watch_for_null(lc_ctx *cx, void *state, lc_batch *batch)
{
    (void)cx;
    join *self = state;
    if (lc_vector_null_count(batch->columns[self->shape.sides[LC_RIGHT].keys.items[0]]))
        atomic_store(&self->saw_null, true);
    return LC_OK;
}

/* Shelves a side in 1 << bits partitions; if it has been shelved before, from there. */
static lc_status shelve(lc_ctx *cx, join *self, int side, unsigned bits)
{
    SCOPED_BLOCK lc_stock *earlier = LC_MOVE(&self->stocks[side]);
    SCOPED_BLOCK lc_source *input = NULL;
    TRY(earlier ? lc_stock_source(cx, earlier, &input) : open_side(cx, self, side, &input));
    if (side == LC_RIGHT && self->shape.is_null_aware) {
        SCOPED_BLOCK lc_source *plain = LC_MOVE(&input);
        TRY(lc_source_map(cx, plain, plain->schema, watch_for_null, self, &input));
    }
    return lc_stock_fill(cx, input, &self->shape.sides[side].keys, bits, &self->stocks[side]);
}

static bool fits(lc_ctx *cx, const join *self, int side)
{
    size_t limit = lc_spill_limit(cx), used = lc_memory_used(cx->runtime->memory);
    size_t size = lc_join_table_size(self->stocks[side]->shelves);
    return size <= limit / 64 || (size <= limit / 3 && used + size <= limit / 3 * 2);
}

/* Into partitions that fit with all threads at work on them, as far as the keys allow. */
static lc_status partition(lc_ctx *cx, join *self, int side)
{
    if (!self->shape.null_safe.count)
        return self->stocks[!side] ? LC_OK : shelve(cx, self, !side, 0);
    size_t size = lc_join_table_size(self->stocks[side]->shelves);
    unsigned bits = 1;
    while (bits < MOST_PARTITION_BITS && size >> bits > lc_spill_share(cx) / 3 * 2)
        bits++;
    TRY(shelve(cx, self, side, bits));
    return shelve(cx, self, !side, bits);
}

static lc_status build(lc_ctx *cx, join *self, int side)
{
    SCOPED(lc_batch) rows = {0};
    TRY(lc_stock_take_all(cx, self->stocks[side], 0, &rows));
    TRY(lc_join_table_build(cx, &self->shape, side, &rows, &self->table));
    memcpy(self->table->other_is_unknown, self->other_is_unknown, sizeof self->other_is_unknown);
    return LC_OK;
}

static lc_status begin(lc_ctx *cx, join *self)
{
    lc_plan *const *inputs = self->plan->inputs.items;
    bool can_swap = !self->shape.builds_right;
    int side = !can_swap || inputs[LC_RIGHT]->rows <= inputs[LC_LEFT]->rows;
    TRY(shelve(cx, self, side, 0));
    uint64_t rows = self->stocks[side]->shelves[0].rows;
    self->other_is_unknown[false] = atomic_load(&self->saw_null);
    self->other_is_unknown[true] = rows > 0;
    bool is_surprise = rows > FEW_ROWS && (double)rows > SURPRISE * inputs[!side]->rows;
    if (can_swap && (is_surprise || (!self->shape.null_safe.count && !fits(cx, self, side)))) {
        TRY(shelve(cx, self, !side, 0));
        side = lc_join_smaller_side(&self->shape, self->stocks, 0);
    }
    if (!fits(cx, self, side))
        return partition(cx, self, side);
    TRY(build(cx, self, side));
    atomic_store(&self->unfinished, 1);
    if (self->stocks[!side])
        return lc_stock_source(cx, self->stocks[!side], &self->streamed);
    if (!rows && !self->shape.sides[!side].keeps_unmatched)
        return LC_OK;
    TRY(lc_join_prune(cx, &self->executor, self->table, inputs[!side]));
    return open_side(cx, self, !side, &self->streamed);
}

static void destroy_morsel(void *block)
{
    join_morsel *self = block;
    lc_join_probe_release(&self->probe);
    lc_drop(self->input);
    lc_join_rounds_release(&self->rounds);
    lc_drop(self->join);
}

static lc_status next_joined(lc_ctx *cx, lc_source *source, lc_morsel **out)
{
    join *self = (join *)source;
    SCOPED_BLOCK join_morsel *morsel = NULL;
    *out = NULL;
    if (!self->has_begun) {
        self->has_begun = true;
        TRY(begin(cx, self));
    }
    if (self->has_ended) {
        lc_drop(LC_MOVE(&self->streamed));
        return LC_OK;
    }
    TRY(LC_ALLOC_OBJECT(cx, destroy_morsel, &morsel));
    *morsel =
        (join_morsel){{self->table ? read_joined : read_partition},
                      lc_retain(self),
                      {&self->shape, self->stocks, self->partition++, self->other_is_unknown}};
    if (self->streamed)
        TRY(self->streamed->next(cx, self->streamed, &morsel->input));
    if (morsel->input) /* one without input comes last, and has been counted from the start */
        atomic_fetch_add(&self->unfinished, 1);
    self->has_ended =
        self->table ? !morsel->input : self->partition == self->stocks[LC_LEFT]->count;
    *out = &LC_MOVE(&morsel)->morsel;
    return LC_OK;
}

static void destroy_join(void *block)
{
    join *self = block;
    lc_drop(self->streamed);
    lc_drop(self->table);
    lc_drop(self->stocks[LC_LEFT]);
    lc_drop(self->stocks[LC_RIGHT]);
}

lc_status lc_exec_join(lc_ctx *cx, lc_executor *executor, lc_plan *plan, lc_source **out)
{
    SCOPED_BLOCK join *self = NULL;
    TRY(LC_ALLOC_OBJECT(cx, destroy_join, &self));
    self->source.next = next_joined;
    self->executor = *executor;
    self->plan = plan;
    TRY(lc_columns_schema(cx, executor->table, &plan->columns, &self->source.schema));
    TRY(lc_join_shape_make(cx, executor, plan, &self->shape));
    *out = &LC_MOVE(&self)->source;
    return LC_OK;
}
