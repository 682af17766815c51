/* leaves.c: the operators without inputs: scans, VALUES and range. */
#include "exec/operators.h"
#include "plan/optimize/optimize.h"
#include "text/reader.h"

static lc_status scan_dataset(lc_ctx *cx, lc_executor *executor, const lc_plan *plan,
                              lc_source **out)
{
    lc_scan_request *request;
    TRY(LC_NEW(cx, executor->arena, 1, &request));
    request->no_skipping = executor->no_skipping;
    request->counters = plan->profile ? &plan->profile->scan : NULL;
    TRY(lc_columns_schema(cx, executor->table, &plan->columns, &request->schema));
    TRY(lc_scan_positions(cx, executor->arena, plan->target, plan->condition, &request->predicate));
    return lc_scan_open(cx, plan->target->dataset, request, out);
}

static lc_status scan_text(lc_ctx *cx, lc_executor *executor, const lc_plan *plan, lc_source **out)
{
    size_t *columns;
    TRY(LC_NEW(cx, executor->arena, plan->columns.count, &columns));
    for (size_t i = 0; i < plan->columns.count; i++)
        columns[i] = plan->columns.items[i] - plan->target->first_id;
    return lc_text_project(cx, executor->arena, plan->target->text, columns, plan->columns.count,
                           out);
}

static lc_status open_one_shot(lc_ctx *cx, lc_one_shot *rows, const char *name, lc_source **out)
{
    if (rows->reopen)
        return rows->reopen(cx, rows, out);
    bool first = rows->state == LC_UNREAD;
    if (first)
        rows->state = LC_SPENT;
    if (first && rows->readers == 1) {
        *out = lc_retain(rows->source);
        return LC_OK;
    }
    if (first) {
        TRY(lc_source_collect(cx, rows->source, &rows->kept));
        rows->state = LC_KEPT;
    }
    if (rows->state != LC_KEPT)
        return LC_FAIL(cx, INVALID_ARGUMENT, "the stream \"%s\" has been read already", name);
    SCOPED(lc_batches) copies = {0};
    for (size_t i = 0; i < rows->kept.count; i++) {
        SCOPED(lc_batch) copy = {0};
        TRY(lc_batch_share(cx, &rows->kept.items[i], &copy));
        TRY(lc_batches_take(cx, &copies, &copy));
    }
    return lc_source_of_batches(cx, rows->source->schema, &copies, out);
}

lc_status lc_exec_scan(lc_ctx *cx, lc_executor *executor, lc_plan *plan, lc_source **out)
{
    const lc_scan_target *target = plan->target;
    if (!target->rows)
        return (target->dataset ? scan_dataset : scan_text)(cx, executor, plan, out);
    SCOPED_BLOCK lc_source *source = NULL;
    lc_ids all = {0};
    for (size_t i = 0; i < target->schema->field_count; i++)
        TRY(LC_ARENA_PUSH(cx, executor->arena, &all, target->first_id + i));
    TRY(open_one_shot(cx, target->rows, target->label, &source));
    return lc_exec_choose(cx, executor, source, &all, &plan->columns, out);
}

lc_status lc_exec_values(lc_ctx *cx, lc_executor *executor, lc_plan *plan, lc_source **out)
{
    const lc_type *schema;
    SCOPED(lc_builder) rows = {0};
    TRY(lc_columns_schema(cx, executor->table, &plan->columns, &schema));
    TRY(lc_builder_init(cx, &rows, schema));
    for (size_t row = 0, at = 0; row < plan->count; row++) {
        for (size_t i = 0; i < schema->field_count; i++) {
            SCOPED_BLOCK lc_vector *value = NULL;
            TRY(lc_expr_eval_constant(cx, plan->exprs.items[at++], &value));
            TRY(lc_builder_add_rows(cx, &rows.children[i], value, 0, 1));
        }
        TRY(lc_builder_end_row(cx, &rows));
    }
    return lc_source_of_builder(cx, &rows, out);
}

enum { BATCHES_PER_MORSEL = 16 };

/* As a source it hands out its numbers in morsels, and as a morsel in batches. */
typedef struct {
    union {
        lc_source source;
        lc_morsel morsel;
    };
    uint64_t next, step, left;
    bool has_column;
} range;

static uint64_t take_numbers(range *self, uint64_t most, uint64_t *first)
{
    uint64_t count = LC_MIN(self->left, most);
    *first = self->next;
    self->next += count * self->step;
    self->left -= count;
    return count;
}

static lc_status read_range(lc_ctx *cx, lc_morsel *morsel, lc_batch *out)
{
    range *self = (range *)morsel;
    uint64_t first, count = take_numbers(self, cx->runtime->batch_rows, &first), step = self->step;
    SCOPED(lc_batch) batch = {0};
    if (!count)
        return LC_OK;
    TRY(lc_batch_make(cx, self->has_column, count, &batch));
    if (self->has_column) {
        TRY(lc_vector_make(cx, LC_TYPE(LC_LONG), count, batch.columns));
        int64_t *numbers = batch.columns[0]->i64;
        for (size_t i = 0; i < count; i++)
            numbers[i] = (int64_t)(first + i * step);
    }
    *out = lc_batch_move(&batch);
    return LC_OK;
}

static lc_status next_range(lc_ctx *cx, lc_source *source, lc_morsel **out)
{
    range *self = (range *)source, *part;
    *out = NULL;
    if (!self->left)
        return LC_OK;
    TRY(LC_ALLOC(cx, 1, &part));
    *part = (range){.morsel = {read_range}, .step = self->step, .has_column = self->has_column};
    part->left = take_numbers(self, BATCHES_PER_MORSEL * cx->runtime->batch_rows, &part->next);
    *out = &part->morsel;
    return LC_OK;
}

lc_status lc_exec_range(lc_ctx *cx, lc_executor *executor, lc_plan *plan, lc_source **out)
{
    const lc_type *schema;
    range *self;
    TRY(lc_columns_schema(cx, executor->table, &plan->columns, &schema));
    TRY(LC_ALLOC(cx, 1, &self));
    *self = (range){.source = {schema, next_range},
                    (uint64_t)plan->start,
                    (uint64_t)plan->step,
                    plan->count,
                    plan->columns.count > 0};
    *out = &self->source;
    return LC_OK;
}
