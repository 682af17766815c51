/* large_group.c: each call reads the rows by itself. One that would keep them has its arguments
 * sorted first, which brings repeats together for DISTINCT and gives percentiles their ranks. */
#include "exec/large_group.h"

#include "exec/stock.h"
#include "spill/sort.h"
#include "vector/reshape.h"

bool lc_large_group_sorts(const lc_aggregate *call)
{
    return call->method->result_of_sorted || (call->distinct && !call->method->needs_order);
}

typedef struct {
    lc_sorted_rows sorted;
    const lc_aggregate *call;
    size_t first_column; /* of its arguments among the group's */
    lc_type schema;      /* of the arguments */
    lc_depot *depot;
    lc_shelf shelf, unread;
} arguments;

static void destroy_arguments(void *block)
{
    lc_shelf_release(&((arguments *)block)->shelf);
    lc_shelf_release(&((arguments *)block)->unread);
}

/* Leaves the call's arguments, in the rows that it sees. */
static lc_status choose_arguments(lc_ctx *cx, void *state, lc_batch *batch)
{
    const arguments *self = state;
    SCOPED(lc_batch) all = lc_batch_move(batch);
    SCOPED_BLOCK uint32_t *rows = NULL;
    lc_batch own = {all.rows, self->schema.field_count, all.columns + self->first_column};
    const lc_vector *filter = self->call->filter ? own.columns[own.width] : NULL;
    size_t count = 0;
    TRY(LC_ALLOC(cx, all.rows, &rows));
    for (size_t row = 0; row < all.rows; row++) {
        bool is_seen = !filter || (!lc_vector_is_null(filter, row) && filter->bools[row]);
        for (size_t i = 0; i < own.width && !self->call->method->sees_nulls; i++)
            is_seen &= !lc_vector_is_null(own.columns[i], row);
        rows[count] = (uint32_t)row;
        count += is_seen;
    }
    return count ? lc_batch_gather(cx, &own, rows, count, batch) : LC_OK;
}

static bool same_row(const lc_batch *a, size_t a_row, const lc_batch *b, size_t b_row)
{
    for (size_t i = 0; i < a->width; i++)
        if (lc_vector_compare(a->columns[i], a_row, b->columns[i], b_row))
            return false;
    return true;
}

static lc_status shelve_sorted(lc_ctx *cx, arguments *self, const lc_batch *before,
                               const lc_batch *batch)
{
    SCOPED_BLOCK uint32_t *rows = NULL;
    SCOPED(lc_batch) kept = {0};
    size_t count = 0;
    if (!self->call->distinct)
        return lc_shelf_put(cx, self->depot, &self->shelf, batch, batch->rows);
    TRY(LC_ALLOC(cx, batch->rows, &rows));
    for (size_t row = 0; row < batch->rows; row++) {
        rows[count] = (uint32_t)row;
        count += row ? !same_row(batch, row - 1, batch, row)
                     : !before->rows || !same_row(before, before->rows - 1, batch, 0);
    }
    if (!count)
        return LC_OK;
    TRY(lc_batch_gather(cx, batch, rows, count, &kept));
    return lc_shelf_put(cx, self->depot, &self->shelf, &kept, count);
}

static lc_status sort_arguments(lc_ctx *cx, arguments *self, const lc_shelf *rows,
                                const lc_type *schema)
{
    SCOPED_BLOCK lc_source *all = NULL;
    SCOPED_BLOCK lc_source *chosen = NULL;
    SCOPED_BLOCK lc_order *orders = NULL;
    SCOPED_BLOCK lc_source *sorted = NULL;
    SCOPED_BLOCK lc_stream *stream = NULL;
    SCOPED(lc_batch) batch = {0};
    size_t width = self->schema.field_count;
    TRY(LC_ALLOC_ZEROED(cx, width, &orders));
    TRY(lc_shelf_source(cx, self->depot, rows, schema, &all));
    TRY(lc_source_map(cx, all, &self->schema, choose_arguments, self, &chosen));
    TRY(lc_sort_open(cx, chosen, &(lc_sort){&self->schema, orders, width, UINT64_MAX, true},
                     &sorted));
    TRY(lc_stream_open(cx, sorted, &stream));
    for (;;) {
        SCOPED(lc_batch) before = lc_batch_move(&batch);
        TRY(lc_stream_next(cx, stream, &batch));
        if (!batch.rows)
            return LC_OK;
        TRY(shelve_sorted(cx, self, &before, &batch));
    }
}

static lc_status next_sorted(lc_ctx *cx, lc_sorted_rows *sorted, lc_batch *out)
{
    arguments *self = (arguments *)sorted;
    TRY(lc_check_cancel(cx));
    if (!self->unread.rows)
        TRY(lc_shelf_copy(cx, &self->shelf, &self->unread));
    TRY(lc_shelf_take(cx, self->depot, &self->unread, &self->schema, cx->runtime->batch_rows, out));
    if (!out->rows)
        lc_shelf_release(&self->unread);
    return LC_OK;
}

/* The call's columns start at `first`. */
static lc_status accumulate(lc_ctx *cx, const lc_aggregate *call, lc_depot *depot,
                            const lc_shelf *rows, const lc_type *schema, size_t first,
                            lc_vector **out)
{
    SCOPED(lc_accumulator) accumulator = {call};
    SCOPED(lc_shelf) unread = {0};
    TRY(lc_accumulator_grow(cx, &accumulator, 1));
    TRY(lc_shelf_copy(cx, rows, &unread));
    while (!lc_shelf_is_empty(&unread)) {
        SCOPED(lc_batch) batch = {0};
        SCOPED_BLOCK uint32_t *groups = NULL;
        TRY(lc_check_cancel(cx));
        TRY(lc_shelf_take(cx, depot, &unread, schema, cx->runtime->batch_rows, &batch));
        TRY(LC_ALLOC_ZEROED(cx, batch.rows, &groups));
        TRY(lc_accumulator_add(cx, &accumulator,
                               &(lc_batch){batch.rows, batch.width - first, batch.columns + first},
                               groups));
    }
    return lc_accumulator_results(cx, &accumulator, 0, 1, out);
}

static lc_status aggregate_sorted(lc_ctx *cx, const lc_aggregate *call, lc_depot *depot,
                                  const lc_shelf *rows, const lc_type *schema, size_t first,
                                  lc_vector **out)
{
    SCOPED_BLOCK arguments *self = NULL;
    SCOPED(lc_builder) result = {0};
    TRY(LC_ALLOC_OBJECT(cx, destroy_arguments, &self));
    *self = (arguments){{next_sorted}, call, first, .depot = depot};
    self->schema =
        (lc_type){LC_STRUCT, .field_count = call->args.count, .fields = schema->fields + first};
    TRY(sort_arguments(cx, self, rows, schema));
    if (!call->method->result_of_sorted) {
        lc_aggregate plain = *call;
        plain.distinct = false;
        plain.filter = NULL;
        return accumulate(cx, &plain, depot, &self->shelf, &self->schema, 0, out);
    }
    self->sorted.count = self->shelf.rows;
    TRY(lc_builder_init(cx, &result, call->type));
    TRY(call->method->result_of_sorted(cx, call, &self->sorted, &result));
    return lc_builder_finish(cx, &result, out);
}

lc_status lc_large_group_aggregate(lc_ctx *cx, const lc_grouping *grouping, lc_depot *depot,
                                   const lc_shelf *rows, const lc_type *schema, lc_batch *out)
{
    SCOPED(lc_batch) some = {0};
    SCOPED(lc_batch) result = {0};
    size_t keys = grouping->keys->field_count, column = keys;
    TRY(lc_shelf_peek(cx, depot, rows, 0, schema, &some));
    TRY(lc_batch_make(cx, keys + grouping->call_count, 1, &result));
    for (size_t i = 0; i < keys; i++)
        TRY(lc_vector_slice(cx, some.columns[i], 0, 1, &result.columns[i]));
    for (size_t i = 0; i < grouping->call_count; i++) {
        const lc_aggregate *call = &grouping->calls[i];
        TRY((lc_large_group_sorts(call) ? aggregate_sorted : accumulate)(
            cx, call, depot, rows, schema, column, &result.columns[keys + i]));
        column += call->args.count + (call->filter != NULL);
    }
    *out = lc_batch_move(&result);
    return LC_OK;
}
