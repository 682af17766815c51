/* shape.c: whether a bound query can be run batch by batch.
 *
 * It can if it is linear in its streams: its rows over two batches are its rows over each. One
 * aggregation may stand on top of that, if partial results of its calls add up; and then anything
 * on top of the aggregation, because that part is computed anew each time.
 */
#include "plan/reads.h"
#include "stream/pipeline/aggregate.h"

static const lc_seen *seen_as(const lc_pass *pass, const lc_plan *scan)
{
    for (size_t i = 0; i < pass->seen.count; i++)
        if (pass->seen.items[i].target == scan->target)
            return &pass->seen.items[i];
    return NULL;
}

static bool has_stream(const lc_pass *pass, const lc_plan *plan)
{
    if (plan->kind == LC_PLAN_SCAN)
        return seen_as(pass, plan) && seen_as(pass, plan)->is_stream;
    for (size_t i = 0; i < plan->inputs.count; i++)
        if (has_stream(pass, plan->inputs.items[i]))
            return true;
    return plan->shared && !plan->shared->is_level && has_stream(pass, plan->shared->plan);
}

static const char *obstacle_in(const lc_pass *pass, const lc_plan *plan);

static const char *obstacle_in_join(const lc_pass *pass, const lc_plan *plan)
{
    bool left = has_stream(pass, plan->inputs.items[0]);
    bool right = has_stream(pass, plan->inputs.items[1]);
    if (left && right)
        return "it joins new rows with each other";
    if (plan->join == LC_FULL_JOIN)
        return "it has a FULL JOIN";
    if (right && (plan->join != LC_INNER_JOIN || plan->parameters.count))
        return "new rows are read in a subquery, or on the inner side of an outer, semi or anti "
               "join";
    return obstacle_in(pass, plan->inputs.items[right]);
}

static const char *obstacle_in(const lc_pass *pass, const lc_plan *plan)
{
    const char *found = NULL;
    switch (plan->kind) {
    case LC_PLAN_SCAN: return NULL;
    case LC_PLAN_FILTER:
    case LC_PLAN_PROJECT:
    case LC_PLAN_SORT:
    case LC_PLAN_EXPAND:
    case LC_PLAN_GENERATE: return obstacle_in(pass, plan->inputs.items[0]);
    case LC_PLAN_SHARED: return obstacle_in(pass, plan->shared->plan);
    case LC_PLAN_JOIN: return obstacle_in_join(pass, plan);
    case LC_PLAN_UNION:
        for (size_t i = 0; !found && i < plan->inputs.count; i++)
            found = has_stream(pass, plan->inputs.items[i])
                        ? obstacle_in(pass, plan->inputs.items[i])
                        : "its UNION also has rows from elsewhere";
        return found;
    case LC_PLAN_AGGREGATE: return "it aggregates new rows in more than one place";
    case LC_PLAN_LIMIT: return "it has a LIMIT";
    case LC_PLAN_WINDOW: return "it has a window function or a session window";
    case LC_PLAN_RECURSION: return "it is recursive";
    default: return "it compares new rows with each other";
    }
}

/* The one input that leads to the streams, if the node would run it just once. */
static lc_plan *way_down(const lc_pass *pass, const lc_plan *plan)
{
    lc_plan *way = NULL;
    for (size_t i = 0; plan->kind != LC_PLAN_RECURSION && i < plan->inputs.count; i++) {
        if (!has_stream(pass, plan->inputs.items[i]))
            continue;
        if (way || (i > 0 && plan->parameters.count))
            return NULL;
        way = plan->inputs.items[i];
    }
    return way;
}

lc_status lc_shape_of(lc_ctx *cx, lc_pass *pass, lc_plan *root, lc_shape *out)
{
    *out = (lc_shape){0};
    TRY(lc_plan_check_depth(cx, root));
    if (!has_stream(pass, root)) {
        out->obstacle = "its result does not depend on new rows";
        return LC_OK;
    }
    for (lc_plan *plan = root; plan; plan = way_down(pass, plan))
        if (plan->kind == LC_PLAN_AGGREGATE)
            out->aggregate = plan;
    out->obstacle = obstacle_in(pass, out->aggregate ? out->aggregate->inputs.items[0] : root);
    return out->aggregate && !out->obstacle ? lc_aggregate_judge(cx, &pass->arena, out) : LC_OK;
}

static lc_status note_volatile(lc_ctx *cx, void *found, const lc_expr **slot)
{
    (void)cx;
    *(bool *)found |= (*slot)->is_volatile;
    return LC_OK;
}

const char *lc_open_end_of(const lc_pass *pass, lc_plan *root)
{
    bool is_volatile = false;
    const char *found = NULL;
    if (pass->reads_clock)
        return "it uses the current time";
    if (root->kind == LC_PLAN_SCAN && !seen_as(pass, root))
        return "it reads something other than a Delta table";
    if (!lc_plan_each_expr(NULL, root, note_volatile, &is_volatile) && is_volatile)
        return "it uses random values";
    for (size_t i = 0; !found && i < root->inputs.count; i++)
        found = lc_open_end_of(pass, root->inputs.items[i]);
    if (!found && root->shared && !root->shared->is_level)
        found = lc_open_end_of(pass, root->shared->plan);
    return found;
}
