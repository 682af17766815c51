/* from_log.c: count(*), min and max of a table, where its log holds the exact answer. */
#include "log/summary.h"
#include "plan/optimize/optimize.h"

typedef struct {
    lc_arena *arena;
    size_t first_id;
} shift;

static lc_status shift_column(lc_ctx *cx, void *state, const lc_expr *node, const lc_expr **out)
{
    const shift *self = state;
    if (node->kind != LC_EXPR_COLUMN)
        return LC_OK;
    return lc_expr_column(cx, self->arena, node->index - self->first_id, node->name, node->type,
                          out);
}

lc_status lc_scan_positions(lc_ctx *cx, lc_arena *arena, const lc_scan_target *target,
                            const lc_expr *expr, const lc_expr **out)
{
    *out = NULL;
    return expr ? lc_expr_rewrite(cx, arena, expr, shift_column, &(shift){arena, target->first_id},
                                  out)
                : LC_OK;
}

static bool is_called(const lc_aggregate *call, const char *name)
{
    return strcmp(call->function->name, name) == 0;
}

/* Whether the call is count(*), or min or max of a column or a field. */
static bool has_answer(const lc_aggregate *call, const lc_scan_target *target)
{
    if (call->filter || call->distinct)
        return false;
    if (!is_called(call, "min") && !is_called(call, "max"))
        return is_called(call, "count") && !call->args.count;
    const lc_expr *value = lc_expr_base(call->args.items[0]);
    return value->kind == LC_EXPR_COLUMN &&
           value->index - target->first_id < target->schema->field_count &&
           !lc_is_nested(call->type);
}

static lc_status append_steps(lc_ctx *cx, lc_arena *arena, const lc_expr *value, size_t first_id,
                              lc_ids *steps)
{
    if (value->kind == LC_EXPR_COLUMN)
        return LC_ARENA_PUSH(cx, arena, steps, value->index - first_id);
    TRY(append_steps(cx, arena, value->args[0], first_id, steps));
    return LC_ARENA_PUSH(cx, arena, steps, value->index);
}

/* *out stays NULL if the log cannot tell. */
static lc_status answer(lc_ctx *cx, lc_arena *arena, const lc_scan_target *target,
                        const lc_expr *predicate, const lc_aggregate *call, const lc_expr **out)
{
    const lc_snapshot *snapshot = target->dataset->snapshot;
    if (!call->args.count) {
        int64_t count;
        bool known;
        TRY(lc_snapshot_count(cx, snapshot, predicate, &count, &known));
        return known ? lc_expr_integer(cx, arena, call->type, count, out) : LC_OK;
    }
    lc_ids steps = {0};
    SCOPED_BLOCK lc_vector *extremes = NULL;
    TRY(append_steps(cx, arena, call->args.items[0], target->first_id, &steps));
    TRY(lc_snapshot_extremes(cx, snapshot, predicate, (lc_field_path){steps.items, steps.count},
                             &extremes));
    return extremes ? lc_expr_literal(cx, arena, extremes, is_called(call, "max"), out) : LC_OK;
}

static bool reads_only_schema(void *state, const lc_expr *node)
{
    size_t *past_last = state;
    if (node->kind == LC_EXPR_COLUMN && node->index >= *past_last)
        *past_last = 0;
    return true;
}

lc_status lc_answer_from_log(lc_ctx *cx, lc_planner *planner, lc_plan **aggregate)
{
    lc_arena *arena = planner->table.arena;
    const lc_plan *plan = *aggregate, *scan = plan->inputs.items[0];
    if (plan->exprs.count || scan->kind != LC_PLAN_SCAN || !scan->target->dataset ||
        !scan->target->dataset->snapshot)
        return LC_OK;
    for (size_t i = 0; i < plan->aggregates.count; i++)
        if (!has_answer(&plan->aggregates.items[i], scan->target))
            return LC_OK;
    const lc_expr *predicate;
    size_t past_last = scan->target->schema->field_count;
    TRY(lc_scan_positions(cx, arena, scan->target, scan->condition, &predicate));
    if (predicate)
        lc_expr_walk(predicate, reads_only_schema, &past_last);
    if (!past_last) /* the log knows nothing of _metadata */
        return LC_OK;

    lc_plan *values;
    TRY(lc_plan_new(cx, arena, LC_PLAN_VALUES, NULL, &values));
    values->count = 1;
    values->columns = plan->made;
    for (size_t i = 0; i < plan->aggregates.count; i++) {
        const lc_expr *value = NULL;
        TRY(answer(cx, arena, scan->target, predicate, &plan->aggregates.items[i], &value));
        if (!value)
            return LC_OK;
        TRY(LC_ARENA_PUSH(cx, arena, &values->exprs, value));
    }
    *aggregate = values;
    return LC_OK;
}
