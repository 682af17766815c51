/* number.c: numbers the rows that have the same keys, in the order that they come. */
#include "exec/operators.h"
#include "spill/parts.h"

/* For the keys of one part. */
typedef struct {
    lc_groups groups;
    LC_LIST(int64_t) counts;
} tally;

typedef struct {
    lc_source source;
    lc_source *input;  /* NULL once it has been read */
    lc_stream *stream; /* without keys, rows only pass through */
    int64_t passed;
    const lc_type *keys, *schema; /* the latter has the keys, and then the other columns */
    lc_depot *depot;
    lc_parts parts;
    lc_part part;
    tally tally;
} numbering;

static void tally_release(tally *self)
{
    lc_groups_release(&self->groups);
    lc_drop(self->counts.items);
    *self = (tally){0};
}

static lc_status number_rows(lc_ctx *cx, tally *self, const lc_batch *batch, lc_vector **out)
{
    SCOPED_BLOCK uint32_t *groups = NULL;
    lc_batch keys = {batch->rows, self->groups.width, batch->columns};
    TRY(LC_ALLOC(cx, batch->rows, &groups));
    TRY(lc_groups_add(cx, &self->groups, &keys, groups));
    while (self->counts.count < self->groups.count)
        TRY(LC_PUSH(cx, &self->counts, 0));
    TRY(lc_vector_make(cx, LC_TYPE(LC_LONG), batch->rows, out));
    for (size_t row = 0; row < batch->rows; row++)
        (*out)->i64[row] = self->counts.items[groups[row]]++;
    return LC_OK;
}

static lc_status read_input(lc_ctx *cx, numbering *self)
{
    SCOPED_BLOCK lc_source *input = LC_MOVE(&self->input);
    self->parts = (lc_parts){self->depot, &self->schema, self->keys->field_count};
    TRY(LC_PUSH(cx, &self->parts.waiting, (lc_part){0}));
    return lc_shelf_fill(cx, self->depot, self->parts.waiting.items->shelves, input);
}

static lc_status take_keyed(lc_ctx *cx, numbering *self, lc_batch *batch, lc_vector **numbers)
{
    if (self->input)
        TRY(read_input(cx, self));
    while (lc_shelf_is_empty(self->part.shelves)) {
        lc_part_release(&self->part);
        tally_release(&self->tally);
        if (!self->parts.waiting.count)
            return LC_OK;
        TRY(lc_parts_next(cx, &self->parts, &self->part));
        TRY(lc_groups_init(cx, &self->tally.groups, self->keys));
    }
    TRY(lc_shelf_take(cx, self->depot, self->part.shelves, self->schema, cx->runtime->batch_rows,
                      batch));
    return number_rows(cx, &self->tally, batch, numbers);
}

static lc_status take_unkeyed(lc_ctx *cx, numbering *self, lc_batch *batch, lc_vector **numbers)
{
    if (!self->stream)
        TRY(lc_stream_open(cx, self->input, &self->stream));
    TRY(lc_stream_next(cx, self->stream, batch));
    TRY(lc_vector_make(cx, LC_TYPE(LC_LONG), batch->rows, numbers));
    for (size_t row = 0; row < batch->rows; row++)
        (*numbers)->i64[row] = self->passed++;
    return LC_OK;
}

static lc_status next_numbered(lc_ctx *cx, lc_source *source, lc_morsel **out)
{
    numbering *self = (numbering *)source;
    SCOPED(lc_batch) batch = {0};
    SCOPED(lc_batch) result = {0};
    SCOPED_BLOCK lc_vector *numbers = NULL;
    size_t keys = self->keys->field_count;
    *out = NULL;
    TRY((keys ? take_keyed : take_unkeyed)(cx, self, &batch, &numbers));
    if (!batch.rows)
        return LC_OK;
    size_t others = batch.width - keys;
    TRY(lc_batch_make(cx, others + 1, batch.rows, &result));
    for (size_t i = 0; i < others; i++)
        result.columns[i] = lc_retain(batch.columns[keys + i]);
    result.columns[others] = LC_MOVE(&numbers);
    return lc_morsel_of_batch(cx, &result, out);
}

static void destroy_numbering(void *block)
{
    numbering *self = block;
    lc_drop(self->stream);
    lc_drop(self->input);
    lc_parts_release(&self->parts);
    lc_part_release(&self->part);
    tally_release(&self->tally);
    lc_drop(self->depot);
}

lc_status lc_exec_number(lc_ctx *cx, lc_executor *executor, lc_plan *plan, lc_source **out)
{
    SCOPED_BLOCK numbering *self = NULL;
    lc_plan *below = plan->inputs.items[0];
    lc_exprs values = {0};
    lc_ids layout = {0};
    TRY(LC_ALLOC_OBJECT(cx, destroy_numbering, &self));
    for (size_t i = 0; i < plan->exprs.count; i++)
        TRY(LC_ARENA_PUSH(cx, executor->arena, &values, plan->exprs.items[i]));
    TRY(lc_exec_refer(cx, executor, &below->columns, &values));
    TRY(lc_exec_compute(cx, executor, below, &values, &self->input));
    self->schema = self->input->schema;
    TRY(lc_nested_type(cx, executor->arena, LC_STRUCT, self->schema->fields, plan->exprs.count,
                       &self->keys));
    TRY(lc_ids_append(cx, executor->arena, &layout, &below->columns));
    TRY(lc_ids_append(cx, executor->arena, &layout, &plan->made));

    self->source.next = next_numbered;
    TRY(lc_columns_schema(cx, executor->table, &layout, &self->source.schema));
    TRY(lc_depot_open(cx, &self->depot));
    return lc_exec_choose(cx, executor, &self->source, &layout, &plan->columns, out);
}
