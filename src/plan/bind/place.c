/* place.c: what depends on a row's place: rand(seed), monotonically_increasing_id, TABLESAMPLE. */
#include "expr/functions/random.h"
#include "plan/bind/analytic.h"

/* Numbers the rows of FROM, or for what comes after any aggregation, the rows there. */
static lc_status find_place(lc_ctx *cx, lc_select_binder *self, const lc_expr **out)
{
    lc_column_table *table = &self->planner->table;
    bool is_early =
        self->in_aggregate || self->clause == LC_IN_WHERE || self->clause == LC_IN_GROUP_BY;
    if (is_early)
        return lc_plan_number(cx, table, &(lc_ids){0}, &self->from.plan, out);
    TRY(lc_analytics_start(cx, self));
    if (!self->analytics->place) {
        lc_plan *node = NULL;
        TRY(lc_plan_number(cx, table, &(lc_ids){0}, &node, &self->analytics->place));
        node->columns.count = 0;
        TRY(LC_ARENA_PUSH(cx, table->arena, &self->analytics->nodes, node));
        TRY(lc_ids_append(cx, table->arena, &self->analytics->made, &node->made));
    }
    *out = self->analytics->place;
    return LC_OK;
}

lc_status lc_bind_call_at_place(lc_ctx *cx, lc_select_binder *self, const lc_syntax *node,
                                const lc_expr **out)
{
    lc_exprs args = {0};
    const lc_expr *place;
    if (!self->syntax || !self->syntax->items.count || self->clause == LC_IN_HAVING ||
        self->binder.variables.count)
        return lc_hint(cx,
                       LC_FAIL(cx, UNSUPPORTED_FEATURE, "%s%s is not supported here", node->text,
                               node->args.count ? " with a seed" : ""),
                       "Select it in a subquery.");
    TRY(lc_bind_call_arguments(cx, &self->binder, node, &args));
    TRY(find_place(cx, self, &place));
    return lc_expr_call_at_place(cx, self->binder.arena, node->text, &args, place, out);
}

lc_status lc_filter_before_numbering(lc_ctx *cx, lc_arena *arena, lc_plan *plan,
                                     const lc_plan *input, const lc_expr **condition)
{
    lc_exprs conjuncts = {0}, early = {0}, late = {0};
    const lc_expr *filter;
    if (plan == input)
        return LC_OK;
    while (plan->inputs.items[0] != input)
        plan = plan->inputs.items[0];
    TRY(lc_expr_conjuncts(cx, arena, *condition, &conjuncts));
    for (size_t i = 0; i < conjuncts.count; i++) {
        bool is_early = !late.count && lc_reads_only(conjuncts.items[i], &input->columns);
        TRY(LC_ARENA_PUSH(cx, arena, is_early ? &early : &late, conjuncts.items[i]));
    }
    TRY(lc_expr_conjoin(cx, arena, &early, &filter));
    TRY(lc_plan_filter(cx, arena, filter, &plan->inputs.items[0]));
    return lc_expr_conjoin(cx, arena, &late, condition);
}

static lc_status bind_draw(lc_ctx *cx, lc_planner *planner, const lc_syntax *seed, lc_plan **plan,
                           const lc_expr **out)
{
    lc_binder binder = lc_planner_binder(planner);
    const lc_expr *value, *place;
    if (!seed)
        return lc_expr_call(cx, binder.arena, NULL, "rand", NULL, 0, out);
    TRY(lc_bind(cx, &binder, seed, &value));
    TRY(lc_plan_number(cx, &planner->table, &(lc_ids){0}, plan, &place));
    return lc_expr_call_at_place(cx, binder.arena, "rand", &(lc_exprs){&value, 1}, place, out);
}

lc_status lc_bind_sample(lc_ctx *cx, lc_planner *planner, const lc_relation *relation,
                         lc_scope *out)
{
    const lc_sample_syntax *sample = relation->sample;
    lc_binder binder = lc_planner_binder(planner);
    const lc_expr *share, *draw, *condition;
    TRY(lc_bind_relation(cx, planner, relation->left, out));
    if (sample->rows)
        return lc_bind_limit(cx, planner, sample->rows, NULL, out);
    TRY(lc_bind(cx, &binder, sample->share, &share));
    if (share->kind != LC_EXPR_LITERAL || lc_vector_is_null(share->value, 0) ||
        !(share->value->f64[0] >= 0 && share->value->f64[0] <= 1))
        return LC_FAIL(cx, DATATYPE_MISMATCH,
                       "TABLESAMPLE takes from 0 to 100 percent of the rows");
    TRY(bind_draw(cx, planner, sample->seed, &out->plan, &draw));
    TRY(lc_expr_compare(cx, binder.arena, NULL, LC_LT, draw, share, &condition));
    return lc_plan_filter(cx, binder.arena, condition, &out->plan);
}
