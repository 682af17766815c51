/* estimate.c: values are taken to be spread evenly between their bounds, and keys to find a match.
 */
#include "plan/optimize/estimate.h"

#include "log/summary.h"
#include "plan/reads.h"
#include "table/analysis.h"

static const double unknown_rows = 100000, equal_share = 0.05, other_share = 0.3, most_rows = 1e30;

/* Looking up the bounds of a column is a pass over the log. */
enum { MOST_BOUNDS_OF_A_SCAN = 16 };

typedef struct lc_column_facts {
    const lc_snapshot *snapshot; /* until its bounds have been looked up */
    size_t position;
    double rows;     /* of its table */
    double distinct; /* by ANALYZE TABLE; or 0 */
    size_t *bounded; /* how many columns of its scan have been looked up */
    bool has_bounds;
    double least, greatest;
} facts;

lc_status lc_estimator_init(lc_ctx *cx, lc_planner *planner, lc_estimator *out)
{
    out->planner = planner;
    return LC_NEW(cx, planner->table.arena, planner->table.columns.count, &out->facts);
}

static bool is_whole(const lc_type *type)
{
    return lc_is_integer(type) || type->kind == LC_DATE;
}

/* *out is NULL unless the value is a table's column, perhaps cast. */
static lc_status facts_of(lc_ctx *cx, lc_estimator *self, const lc_expr *value, const facts **out)
{
    while (value->kind == LC_EXPR_CAST)
        value = value->args[0];
    facts *known = value->kind == LC_EXPR_COLUMN ? self->facts[value->index] : NULL;
    *out = known;
    if (!known || !known->snapshot || !is_whole(value->type) ||
        *known->bounded == MOST_BOUNDS_OF_A_SCAN)
        return LC_OK;
    ++*known->bounded;
    SCOPED_BLOCK lc_vector *bounds = NULL;
    TRY(lc_snapshot_extremes(cx, known->snapshot, NULL, (lc_field_path){&known->position, 1},
                             &bounds));
    known->snapshot = NULL;
    known->has_bounds = bounds && !lc_vector_null_count(bounds);
    if (known->has_bounds) {
        known->least = (double)lc_vector_integer(bounds, 0);
        known->greatest = (double)lc_vector_integer(bounds, 1);
    }
    return LC_OK;
}

/* As analyzed, or else at most so many. */
static double distinct_values(const facts *known)
{
    if (known->distinct > 0)
        return known->distinct;
    return known->has_bounds ? LC_MIN(known->rows, known->greatest - known->least + 1)
                             : known->rows;
}

static lc_status share_of_comparison(lc_ctx *cx, lc_estimator *self, const lc_expr *test,
                                     double *out)
{
    bool mirrored = test->args[0]->kind == LC_EXPR_LITERAL;
    const lc_expr *constant = test->args[!mirrored];
    const facts *known = NULL;
    if (constant->kind == LC_EXPR_LITERAL)
        TRY(facts_of(cx, self, test->args[mirrored], &known));
    bool is_equality = test->comparison == LC_EQ || test->comparison == LC_SAME;
    if (test->comparison == LC_NE || (is_equality && lc_expr_equal(test->args[0], test->args[1]))) {
        *out = 1 - equal_share;
    } else if (is_equality && known && known->distinct > 0) {
        *out = 1 / known->distinct;
    } else if (!known || !known->has_bounds || !is_whole(constant->type) ||
               lc_vector_is_null(constant->value, 0)) {
        *out = is_equality ? equal_share : other_share;
    } else if (is_equality) {
        *out = 1 / distinct_values(known);
    } else {
        double below = ((double)lc_vector_integer(constant->value, 0) - known->least + 0.5) /
                       (known->greatest - known->least + 1);
        below = LC_MAX(0.001, LC_MIN(below, 0.999));
        *out = (test->comparison == LC_LT || test->comparison == LC_LE) != mirrored ? below
                                                                                    : 1 - below;
    }
    return LC_OK;
}

/* Whether two conjuncts bound one value from its two ends. */
static bool are_range(const lc_expr *a, const lc_expr *b)
{
    return a->kind == LC_EXPR_COMPARE && b->kind == LC_EXPR_COMPARE && is_whole(a->args[0]->type) &&
           (a->comparison == LC_GE || a->comparison == LC_GT) &&
           (b->comparison == LC_LE || b->comparison == LC_LT) &&
           lc_expr_equal(a->args[0], b->args[0]);
}

/* The share of rows for which a predicate, which may be NULL, is true. */
static lc_status share_of(lc_ctx *cx, lc_estimator *self, const lc_expr *test, double *out)
{
    double share = 0, last = 1;
    const facts *known;
    *out = 1;
    if (!test)
        return LC_OK;
    switch (test->kind) {
    case LC_EXPR_COMPARE: return share_of_comparison(cx, self, test, out);
    case LC_EXPR_IN:
        TRY(facts_of(cx, self, test->args[0], &known));
        *out = known && known->distinct > 0
                   ? LC_MIN(1, (double)test->value->length / known->distinct)
                   : LC_MIN(0.5, equal_share * (double)test->value->length);
        break;
    case LC_EXPR_NOT:
        TRY(share_of(cx, self, test->args[0], &share));
        *out = LC_MAX(1 - share, equal_share);
        break;
    case LC_EXPR_AND:
        for (size_t i = 0; i < test->arg_count; i++) {
            TRY(share_of(cx, self, test->args[i], &share));
            bool closes = i && are_range(test->args[i - 1], test->args[i]) && last + share > 1;
            *out *= closes ? (last + share - 1) / last : share;
            last = share;
        }
        break;
    case LC_EXPR_OR:
        for (size_t i = 0; i < test->arg_count; i++) {
            TRY(share_of(cx, self, test->args[i], &share));
            last *= 1 - share;
        }
        *out = 1 - last;
        break;
    default: *out = 2 * equal_share;
    }
    return LC_OK;
}

lc_status lc_estimate_pairs(lc_ctx *cx, lc_estimator *self, const lc_plan *left,
                            const lc_plan *right, const lc_exprs *conjuncts, double *out)
{
    /* Keys that go together have no more combinations than the smaller of their tables has rows. */
    double combinations = 1, cap = 1, share = 1;
    for (size_t i = 0; i < conjuncts->count; i++) {
        const lc_expr *operands[2];
        const facts *a, *b;
        if (!lc_is_join_key(conjuncts->items[i], &left->columns, &right->columns, operands)) {
            share *= other_share;
            continue;
        }
        TRY(facts_of(cx, self, operands[0], &a));
        TRY(facts_of(cx, self, operands[1], &b));
        if (a && b && a->distinct > 0 && b->distinct > 0)
            combinations *= LC_MAX(a->distinct, b->distinct);
        else
            combinations *=
                LC_MIN(a ? distinct_values(a) : left->rows, b ? distinct_values(b) : right->rows);
        cap = LC_MAX(cap, LC_MIN(a ? a->rows : left->rows, b ? b->rows : right->rows));
    }
    *out =
        LC_MIN(left->rows * right->rows * share / LC_MAX(1, LC_MIN(combinations, cap)), most_rows);
    return LC_OK;
}

static lc_status estimate_join(lc_ctx *cx, lc_estimator *self, lc_plan *join)
{
    const lc_plan *left = join->inputs.items[0], *right = join->inputs.items[1];
    lc_exprs conjuncts = {0};
    double pairs;
    TRY(lc_expr_conjuncts(cx, self->planner->table.arena, join->condition, &conjuncts));
    TRY(lc_estimate_pairs(cx, self, left, right, &conjuncts, &pairs));
    switch (join->join) {
    case LC_INNER_JOIN: join->rows = pairs; break;
    case LC_LEFT_JOIN: join->rows = LC_MAX(pairs, left->rows); break;
    case LC_FULL_JOIN: join->rows = LC_MAX(pairs, left->rows + right->rows); break;
    case LC_SEMI_JOIN: join->rows = LC_MIN(pairs, left->rows); break;
    default: join->rows = left->rows;
    }
    return LC_OK;
}

/* A column that was nearly unique is taken to have grown with its table, and any other not to. */
static double distinct_now(lc_column_analysis then, double rows)
{
    if (!then.rows)
        return 0;
    double growth = then.distinct > then.rows / 2 ? rows / (double)then.rows : 1;
    return LC_MAX(1, LC_MIN((double)then.distinct * growth, rows));
}

static lc_status estimate_scan(lc_ctx *cx, lc_estimator *self, lc_plan *scan)
{
    const lc_scan_target *target = scan->target;
    const lc_snapshot *snapshot = target->dataset ? target->dataset->snapshot : NULL;
    int64_t count = 0;
    bool known = false;
    if (snapshot)
        TRY(lc_snapshot_count(cx, snapshot, NULL, &count, &known));
    scan->rows = known ? (double)LC_MAX(count, 1) : unknown_rows;
    lc_column_analysis *analysis = NULL;
    if (snapshot)
        TRY(lc_analysis_read(cx, snapshot, self->planner->table.arena, &analysis));
    /* The log knows nothing of the address that may follow a table's own columns. */
    size_t width = (snapshot ? snapshot->definition->schema : target->schema)->field_count;
    facts *columns;
    size_t *bounded;
    TRY(LC_NEW(cx, self->planner->table.arena, 1, &bounded));
    TRY(LC_NEW(cx, self->planner->table.arena, width, &columns));
    for (size_t i = 0; i < width; i++) {
        columns[i] = (facts){snapshot, i, scan->rows,
                             analysis ? distinct_now(analysis[i], scan->rows) : 0, bounded};
        self->facts[target->first_id + i] = &columns[i];
    }
    return LC_OK;
}

static lc_status estimate_groups(lc_ctx *cx, lc_estimator *self, lc_plan *plan)
{
    double groups = 1;
    for (size_t i = 0; i < plan->exprs.count; i++) {
        const facts *known;
        TRY(facts_of(cx, self, plan->exprs.items[i], &known));
        groups *= known && (known->has_bounds || known->distinct > 0) ? distinct_values(known)
                                                                      : plan->rows * other_share;
        groups = LC_MIN(groups, plan->rows);
    }
    plan->rows = groups;
    return LC_OK;
}

static void pass_facts_on(lc_estimator *self, const lc_exprs *values, const lc_ids *ids)
{
    for (size_t i = 0; i < values->count; i++)
        if (values->items[i]->kind == LC_EXPR_COLUMN)
            self->facts[ids->items[i]] = self->facts[values->items[i]->index];
}

lc_status lc_estimate(lc_ctx *cx, lc_estimator *self, lc_plan *plan)
{
    double share = 1;
    plan->rows = plan->shared ? plan->shared->plan->rows : 0;
    for (size_t i = 0; i < plan->inputs.count; i++)
        plan->rows += plan->inputs.items[i]->rows;
    switch (plan->kind) {
    case LC_PLAN_JOIN: TRY(estimate_join(cx, self, plan)); break;
    case LC_PLAN_SCAN: TRY(estimate_scan(cx, self, plan)); break;
    case LC_PLAN_VALUES:
    case LC_PLAN_RANGE: plan->rows = (double)plan->count; break;
    case LC_PLAN_LIMIT: plan->rows = LC_MIN(plan->rows, (double)plan->count); break;
    case LC_PLAN_SHARED:
    case LC_PLAN_PROJECT: pass_facts_on(self, &plan->exprs, &plan->columns); break;
    case LC_PLAN_AGGREGATE:
        pass_facts_on(self, &plan->exprs, &plan->made);
        TRY(estimate_groups(cx, self, plan));
        break;
    default: break;
    }
    if (plan->kind != LC_PLAN_JOIN)
        TRY(share_of(cx, self, plan->condition, &share));
    plan->rows = LC_MAX(plan->rows * share, 1);
    return LC_OK;
}
