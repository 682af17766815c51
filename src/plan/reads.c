/* reads.c: searching for columns, and replacing them. */
#include "plan/reads.h"

typedef struct {
    const lc_ids *ids;
    bool among, found; /* whether the column sought is among the ids, or outside them */
} search;

static bool look_at_node(void *state, const lc_expr *node)
{
    search *self = state;
    self->found |=
        node->kind == LC_EXPR_COLUMN && (lc_ids_find(self->ids, node->index) >= 0) == self->among;
    return !self->found;
}

bool lc_reads_any(const lc_expr *expr, const lc_ids *ids)
{
    search self = {ids, true};
    lc_expr_walk(expr, look_at_node, &self);
    return self.found;
}

bool lc_reads_only(const lc_expr *expr, const lc_ids *ids)
{
    search self = {ids, false};
    lc_expr_walk(expr, look_at_node, &self);
    return !self.found;
}

static lc_status look_at_slot(lc_ctx *cx, void *state, const lc_expr **slot)
{
    (void)cx;
    lc_expr_walk(*slot, look_at_node, state);
    return LC_OK;
}

bool lc_node_reads_any(lc_plan *plan, const lc_ids *ids)
{
    search self = {ids, true};
    return !lc_plan_each_expr(NULL, plan, look_at_slot, &self) && self.found;
}

bool lc_plan_reads_any(lc_plan *plan, const lc_ids *ids)
{
    for (size_t i = 0; i < plan->inputs.count; i++)
        if (lc_plan_reads_any(plan->inputs.items[i], ids))
            return true;
    return lc_node_reads_any(plan, ids);
}

static lc_status note_volatile(lc_ctx *cx, void *found, const lc_expr **slot)
{
    (void)cx;
    *(bool *)found |= (*slot)->is_volatile;
    return LC_OK;
}

bool lc_plan_may_vary(lc_plan *plan)
{
    bool found = plan->kind == LC_PLAN_LIMIT || plan->kind == LC_PLAN_RECURSION ||
                 (plan->kind == LC_PLAN_NUMBER && !plan->exprs.count);
    for (size_t i = 0; i < plan->aggregates.count; i++)
        found |= lc_is_floating(plan->aggregates.items[i].type) ||
                 plan->aggregates.items[i].method->needs_order;
    for (size_t i = 0; !found && i < plan->inputs.count; i++)
        found = lc_plan_may_vary(plan->inputs.items[i]);
    return !lc_plan_each_expr(NULL, plan, note_volatile, &found) && found;
}

bool lc_plan_is_total(const lc_plan *plan)
{
    while (plan->kind == LC_PLAN_PROJECT)
        plan = plan->inputs.items[0];
    return plan->kind == LC_PLAN_AGGREGATE && !plan->exprs.count;
}

bool lc_is_join_key(const lc_expr *conjunct, const lc_ids *left, const lc_ids *right,
                    const lc_expr *operands[2])
{
    if (conjunct->kind != LC_EXPR_COMPARE || conjunct->is_volatile ||
        (conjunct->comparison != LC_EQ && conjunct->comparison != LC_SAME))
        return false;
    bool swapped = !lc_reads_any(conjunct->args[0], left);
    operands[0] = conjunct->args[swapped];
    operands[1] = conjunct->args[!swapped];
    return lc_reads_any(operands[0], left) && lc_reads_only(operands[0], left) &&
           lc_reads_any(operands[1], right) && lc_reads_only(operands[1], right);
}

typedef struct {
    lc_arena *arena;
    const lc_ids *ids;
    const lc_expr *const *values;
} replacement;

static lc_status replace_node(lc_ctx *cx, void *state, const lc_expr *node, const lc_expr **out)
{
    (void)cx;
    const replacement *self = state;
    ptrdiff_t at = node->kind == LC_EXPR_COLUMN ? lc_ids_find(self->ids, node->index) : -1;
    if (at >= 0)
        *out = self->values[at];
    return LC_OK;
}

static lc_status replace_in_slot(lc_ctx *cx, void *state, const lc_expr **slot)
{
    return lc_expr_rewrite(cx, ((replacement *)state)->arena, *slot, replace_node, state, slot);
}

lc_status lc_replace_columns(lc_ctx *cx, lc_arena *arena, const lc_ids *ids,
                             const lc_expr *const *values, const lc_expr **expr)
{
    return replace_in_slot(cx, &(replacement){arena, ids, values}, expr);
}

lc_status lc_node_replace_columns(lc_ctx *cx, lc_arena *arena, const lc_ids *ids,
                                  const lc_expr *const *values, lc_plan *plan)
{
    return lc_plan_each_expr(cx, plan, replace_in_slot, &(replacement){arena, ids, values});
}
