/* exec.c: opening a plan's nodes, and the operators that only compute and drop. */
#include "exec/operators.h"
#include "spill/sort.h"
#include "vector/reshape.h"

lc_status lc_exec_place(lc_ctx *cx, lc_executor *executor, const lc_ids *layout,
                        const lc_expr *const *exprs, size_t count, const lc_expr ***out)
{
    for (size_t i = 0; i < layout->count; i++)
        executor->positions[layout->items[i]] = i;
    TRY(LC_NEW(cx, executor->arena, count, out));
    for (size_t i = 0; i < count; i++)
        TRY(lc_expr_remap(cx, executor->arena, exprs[i], executor->positions, &(*out)[i]));
    return LC_OK;
}

lc_status lc_exec_refer(lc_ctx *cx, lc_executor *executor, const lc_ids *ids, lc_exprs *list)
{
    for (size_t i = 0; i < ids->count; i++) {
        const lc_expr *column;
        TRY(lc_column_ref(cx, executor->table, ids->items[i], &column));
        TRY(LC_ARENA_PUSH(cx, executor->arena, list, column));
    }
    return LC_OK;
}

/* An optional filter, then some expressions over the rows that pass. */
typedef struct {
    const lc_expr *condition;
    const lc_expr **exprs;
    size_t count;
} computation;

static lc_status compute(lc_ctx *cx, void *state, lc_batch *batch)
{
    const computation *self = state;
    SCOPED_BLOCK uint32_t *rows = NULL;
    size_t count = batch->rows;
    if (self->condition) {
        TRY(LC_ALLOC(cx, batch->rows, &rows));
        TRY(lc_expr_select(cx, self->condition, batch, rows, &count));
    }
    SCOPED(lc_batch) result = {0};
    TRY(lc_batch_make(cx, self->count, count, &result));
    for (size_t i = 0; count && i < self->count; i++)
        TRY(count == batch->rows
                ? lc_expr_eval(cx, self->exprs[i], batch, &result.columns[i])
                : lc_expr_eval_rows(cx, self->exprs[i], batch, rows, count, &result.columns[i]));
    lc_batch_release(batch);
    *batch = lc_batch_move(&result);
    return LC_OK;
}

static lc_status open_computation(lc_ctx *cx, lc_executor *executor, lc_source *source,
                                  const lc_ids *layout, const lc_expr *condition,
                                  const lc_exprs *exprs, lc_source **out)
{
    SCOPED_BLOCK computation *self = NULL;
    const lc_expr **placed;
    TRY(LC_ALLOC_ZEROED(cx, 1, &self));
    TRY(lc_exec_place(cx, executor, layout, &condition, condition != NULL, &placed));
    TRY(lc_exec_place(cx, executor, layout, exprs->items, exprs->count, &self->exprs));
    self->condition = condition ? *placed : NULL;
    self->count = exprs->count;

    lc_field *fields;
    const lc_type *schema;
    TRY(LC_NEW(cx, executor->arena, exprs->count, &fields));
    for (size_t i = 0; i < exprs->count; i++)
        fields[i] = (lc_field){"", exprs->items[i]->type};
    TRY(lc_nested_type(cx, executor->arena, LC_STRUCT, fields, exprs->count, &schema));
    return lc_source_map(cx, source, schema, compute, self, out);
}

lc_status lc_exec_compute(lc_ctx *cx, lc_executor *executor, lc_plan *input, const lc_exprs *exprs,
                          lc_source **out)
{
    SCOPED_BLOCK lc_source *source = NULL;
    TRY(lc_exec_open(cx, executor, input, &source));
    return open_computation(cx, executor, source, &input->columns, NULL, exprs, out);
}

lc_status lc_exec_choose(lc_ctx *cx, lc_executor *executor, lc_source *source, const lc_ids *layout,
                         const lc_ids *wanted, lc_source **out)
{
    lc_exprs columns = {0};
    TRY(lc_exec_refer(cx, executor, wanted, &columns));
    return open_computation(cx, executor, source, layout, NULL, &columns, out);
}

lc_status lc_exec_project(lc_ctx *cx, lc_executor *executor, lc_plan *plan, lc_source **out)
{
    return lc_exec_compute(cx, executor, plan->inputs.items[0], &plan->exprs, out);
}

lc_status lc_exec_filter(lc_ctx *cx, lc_executor *executor, lc_plan *plan, lc_source **out)
{
    SCOPED_BLOCK lc_source *source = NULL;
    lc_plan *input = plan->inputs.items[0];
    lc_exprs columns = {0};
    TRY(lc_exec_open(cx, executor, input, &source));
    TRY(lc_exec_refer(cx, executor, &plan->columns, &columns));
    return open_computation(cx, executor, source, &input->columns, plan->condition, &columns, out);
}

lc_status lc_exec_sort(lc_ctx *cx, lc_executor *executor, lc_plan *plan, lc_source **out)
{
    lc_exprs exprs = {0};
    lc_sort sort = {
        .orders = plan->orders.items, .key_count = plan->exprs.count, .limit = plan->count};
    TRY(lc_columns_schema(cx, executor->table, &plan->columns, &sort.output));
    TRY(lc_exec_refer(cx, executor, &plan->columns, &exprs));
    for (size_t i = 0; i < plan->exprs.count; i++)
        TRY(LC_ARENA_PUSH(cx, executor->arena, &exprs, plan->exprs.items[i]));
    SCOPED_BLOCK lc_source *input = NULL;
    TRY(lc_exec_compute(cx, executor, plan->inputs.items[0], &exprs, &input));
    return lc_sort_open(cx, input, &sort, out);
}

lc_status lc_exec_open(lc_ctx *cx, lc_executor *executor, lc_plan *plan, lc_source **out)
{
    static lc_operator *const operators[] = {
        [LC_PLAN_SCAN] = lc_exec_scan,       [LC_PLAN_VALUES] = lc_exec_values,
        [LC_PLAN_RANGE] = lc_exec_range,     [LC_PLAN_FILTER] = lc_exec_filter,
        [LC_PLAN_PROJECT] = lc_exec_project, [LC_PLAN_AGGREGATE] = lc_exec_aggregate,
        [LC_PLAN_SORT] = lc_exec_sort,       [LC_PLAN_LIMIT] = lc_exec_limit,
        [LC_PLAN_UNION] = lc_exec_union,     [LC_PLAN_EXPAND] = lc_exec_expand,
        [LC_PLAN_WINDOW] = lc_exec_window,   [LC_PLAN_GENERATE] = lc_exec_generate,
        [LC_PLAN_JOIN] = lc_exec_join,       [LC_PLAN_NUMBER] = lc_exec_number,
        [LC_PLAN_SHARED] = lc_exec_shared,   [LC_PLAN_RECURSION] = lc_exec_recursion,
    };
    if (!executor->profile)
        return operators[plan->kind](cx, executor, plan, out);
    SCOPED_BLOCK lc_source *source = NULL;
    if (!plan->profile)
        TRY(LC_NEW(cx, executor->arena, 1, &plan->profile));
    TRY(operators[plan->kind](cx, executor, plan, &source));
    return lc_exec_measure(cx, source, plan->profile, out);
}

static lc_status pass_on(lc_ctx *cx, void *state, lc_batch *batch)
{
    (void)cx, (void)state, (void)batch;
    return LC_OK;
}

/* The same rows under another schema of the same types. */
static lc_status rename_columns(lc_ctx *cx, lc_source *source, const lc_type *schema,
                                lc_source **out)
{
    return lc_source_map(cx, source, schema, pass_on, NULL, out);
}

lc_status lc_exec_query(lc_ctx *cx, lc_planner *planner, const lc_planned *query, bool profile,
                        lc_source **out)
{
    lc_executor executor = {&planner->table, planner->table.arena,
                            planner->environment->no_skipping, profile};
    SCOPED_BLOCK lc_source *source = NULL;
    TRY(LC_NEW(cx, executor.arena, planner->table.columns.count, &executor.positions));
    TRY(lc_exec_open(cx, &executor, query->root, &source));
    return rename_columns(cx, source, query->schema, out);
}

static lc_status discard(lc_ctx *cx, void *state, lc_origin origin, lc_batch *batch)
{
    (void)origin;
    return pass_on(cx, state, batch);
}

lc_status lc_exec_discard(lc_ctx *cx, lc_source *source)
{
    return lc_source_drain(cx, source, discard, NULL);
}

lc_status lc_exec_plan(lc_ctx *cx, lc_planner *planner, lc_plan *root, bool profiles,
                       lc_source **out)
{
    lc_planned query = {root};
    TRY(lc_columns_schema(cx, &planner->table, &root->columns, &query.schema));
    return lc_exec_query(cx, planner, &query, profiles, out);
}
