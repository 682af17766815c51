/* prune.c: drops the columns that nothing reads, and the projections that do nothing.
 *
 * A column is read only above the node that makes it, so one pass from the root, marking what each
 * node reads before going on to its inputs, finds all that is needed.
 */
#include "plan/optimize/optimize.h"

static lc_status mark(lc_ctx *cx, void *needed, const lc_expr **slot)
{
    (void)cx;
    lc_expr_mark_columns(*slot, needed);
    return LC_OK;
}

/* Keeps the needed ones of `ids`, and the expressions that go with them, in each of some rows. */
static void keep_needed(lc_ids *ids, lc_exprs *table, const bool *needed)
{
    size_t kept = 0;
    for (size_t i = 0; table && i < table->count; i++)
        if (needed[ids->items[i % ids->count]])
            table->items[kept++] = table->items[i];
    if (table)
        table->count = kept;
    kept = 0;
    for (size_t i = 0; i < ids->count; i++)
        if (needed[ids->items[i]])
            ids->items[kept++] = ids->items[i];
    ids->count = kept;
}

static void drop_unused_aggregates(lc_plan *plan, const bool *needed)
{
    size_t keys = plan->exprs.count, kept = 0;
    for (size_t i = 0; i < plan->aggregates.count; i++) {
        if (needed[plan->made.items[keys + i]]) {
            plan->made.items[keys + kept] = plan->made.items[keys + i];
            plan->aggregates.items[kept++] = plan->aggregates.items[i];
        }
    }
    plan->aggregates.count = kept;
    plan->made.count = keys + kept;
}

static bool only_passes_on(const lc_plan *project)
{
    for (size_t i = 0; i < project->exprs.count; i++)
        if (project->exprs.items[i]->kind != LC_EXPR_COLUMN ||
            project->exprs.items[i]->index != project->columns.items[i])
            return false;
    return true;
}

/* Inlined into itself, it would take a large frame. */
__attribute__((noinline)) static lc_status prune(lc_ctx *cx, lc_arena *arena, lc_plan **slot,
                                                 bool *needed, bool is_root)
{
    lc_plan *plan = *slot;
    bool defines_columns = plan->kind == LC_PLAN_PROJECT || plan->kind == LC_PLAN_VALUES ||
                           plan->kind == LC_PLAN_UNION || plan->kind == LC_PLAN_EXPAND ||
                           plan->kind == LC_PLAN_SHARED;
    if (!is_root)
        keep_needed(&plan->columns, defines_columns ? &plan->exprs : NULL, needed);
    if (plan->kind == LC_PLAN_AGGREGATE)
        drop_unused_aggregates(plan, needed);
    if (plan->kind == LC_PLAN_WINDOW && !is_root) {
        TRY(lc_drop_unused_calls(cx, arena, plan, needed));
        if (!plan->made.count) {
            *slot = plan->inputs.items[0];
            return prune(cx, arena, slot, needed, false);
        }
    }
    if (plan->kind != LC_PLAN_SCAN) /* which reads what its condition needs by itself */
        TRY(lc_plan_each_expr(cx, plan, mark, needed));
    for (size_t i = 0; i < plan->inputs.count; i++)
        TRY(prune(cx, arena, &plan->inputs.items[i], needed, false));

    if (plan->kind == LC_PLAN_PROJECT && only_passes_on(plan)) {
        const lc_ids *below = &plan->inputs.items[0]->columns;
        if (!is_root || (below->count == plan->columns.count &&
                         (!below->count || memcmp(below->items, plan->columns.items,
                                                  below->count * sizeof(size_t)) == 0)))
            *slot = plan->inputs.items[0];
    }
    return LC_OK;
}

lc_status lc_prune_columns(lc_ctx *cx, lc_planner *planner, const lc_roots *roots)
{
    SCOPED_BLOCK bool *needed = NULL;
    TRY(LC_ALLOC_ZEROED(cx, planner->table.columns.count, &needed));
    for (size_t i = roots->count; i-- > 0;)
        TRY(prune(cx, planner->table.arena, roots->items[i], needed, i == roots->count - 1));
    return LC_OK;
}
