/* optimize.c: the order of the passes, and the rules that look at one node. */
#include "plan/optimize/optimize.h"

enum { DEEPEST_SHARING = 32 };

/* A sort below a limit need keep only so many rows. */
static void limit_sort(const lc_plan *limit)
{
    lc_plan *below = limit->inputs.items[0];
    while (below->kind == LC_PLAN_PROJECT)
        below = below->inputs.items[0];
    uint64_t wanted;
    if (below->kind == LC_PLAN_SORT &&
        !__builtin_add_overflow(limit->count, (uint64_t)limit->start, &wanted))
        below->count = LC_MIN(below->count, wanted);
}

static lc_status apply_rules(lc_ctx *cx, lc_planner *planner, lc_plan **slot)
{
    lc_plan *plan = *slot;
    for (size_t i = 0; i < plan->inputs.count; i++)
        TRY(apply_rules(cx, planner, &plan->inputs.items[i]));
    if (plan->kind == LC_PLAN_LIMIT)
        limit_sort(plan);
    if (plan->kind == LC_PLAN_FILTER)
        TRY(lc_limit_ranks(cx, planner->table.arena, plan));
    if (plan->kind != LC_PLAN_AGGREGATE)
        return LC_OK;
    if (!planner->environment->no_skipping)
        TRY(lc_answer_from_log(cx, planner, slot));
    return *slot == plan ? lc_split_distinct(cx, &planner->table, slot) : LC_OK;
}

typedef struct {
    lc_planner *planner;
    lc_roots roots;
    LC_LIST(lc_plan *) first_readers;
    size_t nesting;
    bool has_join;
} survey;

static lc_status add_root(lc_ctx *cx, survey *self, lc_plan **root);

static lc_status find_shared(lc_ctx *cx, survey *self, lc_plan *plan)
{
    self->has_join |= plan->kind == LC_PLAN_JOIN;
    for (size_t i = 0; i < plan->inputs.count; i++)
        TRY(find_shared(cx, self, plan->inputs.items[i]));
    if (!plan->shared || plan->shared->is_listed)
        return LC_OK;
    plan->shared->is_listed = true;
    TRY(LC_ARENA_PUSH(cx, self->planner->table.arena, &self->first_readers, plan));
    return add_root(cx, self, &plan->shared->plan);
}

/* Pushing filters removes correlation, which can make more shared plans. */
static lc_status add_root(lc_ctx *cx, survey *self, lc_plan **root)
{
    if (++self->nesting > DEEPEST_SHARING)
        return LC_FAIL(cx, LIMIT_EXCEEDED, "results that are used twice are nested over %d deep",
                       DEEPEST_SHARING);
    TRY(lc_plan_check_depth(cx, *root));
    TRY(lc_push_filters(cx, self->planner, root));
    TRY(lc_plan_check_depth(cx, *root));
    TRY(find_shared(cx, self, *root));
    self->nesting--;
    return LC_ARENA_PUSH(cx, self->planner->table.arena, &self->roots, root);
}

lc_status lc_optimize(lc_ctx *cx, lc_planner *planner, lc_plan **plan)
{
    /* The passes may reorder any node's columns, but keep those of a projection at the root. */
    lc_ids columns = (*plan)->columns;
    TRY(lc_plan_project(cx, planner->table.arena, plan));
    TRY(lc_project_pass(cx, &planner->table, *plan, &columns));
    survey self = {planner};
    TRY(add_root(cx, &self, plan));
    TRY(lc_prune_columns(cx, planner, &self.roots));
    if (self.has_join) {
        columns = (*plan)->columns;
        TRY(lc_plan_project(cx, planner->table.arena, plan));
        TRY(lc_project_pass(cx, &planner->table, *plan, &columns));
        TRY(lc_order_joins(cx, planner, &self.roots));
        TRY(lc_prune_columns(cx, planner, &self.roots));
    }
    for (size_t i = 0; i < self.roots.count; i++)
        TRY(apply_rules(cx, planner, self.roots.items[i]));
    TRY(lc_prune_fields(cx, planner, &self.roots));
    for (size_t i = 0; i < self.first_readers.count; i++) { /* where EXPLAIN shows it */
        lc_plan *reader = self.first_readers.items[i];
        TRY(LC_ARENA_PUSH(cx, planner->table.arena, &reader->inputs, reader->shared->plan));
    }
    return lc_plan_check_depth(cx, *plan);
}
