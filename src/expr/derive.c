/* derive.c: from a predicate on a column, one on a column that is generated from it.
 *
 * Every step may only weaken: a NULL pointer stands for "nothing follows", which is TRUE.
 */
#include "expr/functions/time_pattern.h"
#include "expr/range.h"
#include "expr/set.h"
#include "expr/term.h"

/* A stretch of time is tried hour by hour, or day by day, up to this many steps. */
enum { MOST_STEPS = 24 * 366 };

typedef struct {
    lc_ctx *cx;
    lc_arena *arena;
    const lc_expr *column, *generation;
    const lc_expr *base; /* the one column or field that the generation reads */
    bool has_several;
} derivation;

static bool find_base(void *state, const lc_expr *node)
{
    derivation *d = state;
    if (lc_expr_base(node)->kind != LC_EXPR_COLUMN)
        return true;
    d->has_several |= d->base && !lc_expr_equal(d->base, node);
    d->base = node;
    return false;
}

static lc_status read_first_column(lc_ctx *cx, void *state, const lc_expr *node,
                                   const lc_expr **out)
{
    derivation *d = state;
    return lc_expr_equal(node, d->base) ? lc_expr_column(cx, d->arena, 0, NULL, node->type, out)
                                        : LC_OK;
}

/* The generated column is among what these values of the base generate. */
static lc_status from_values(derivation *d, const lc_vector *values, const lc_expr **out)
{
    const lc_expr *generate, *tests[2];
    SCOPED_BLOCK lc_vector *generated = NULL;
    TRY(lc_expr_rewrite(d->cx, d->arena, d->generation, read_first_column, d, &generate));
    lc_batch batch = {values->length, 1, (lc_vector *[]){(lc_vector *)values}};
    lc_status status = lc_expr_eval(d->cx, generate, &batch, &generated);
    if (status)
        return status == LC_BAD_DATA ? LC_OK : status;
    TRY(lc_expr_in(d->cx, d->arena, d->column, generated, &tests[0]));
    TRY(lc_expr_is_null(d->cx, d->arena, d->column, &tests[1]));
    bool has_null = lc_vector_null_count(generated) > 0;
    return lc_expr_junction(d->cx, d->arena, LC_EXPR_OR, tests, 1 + has_null, out);
}

static bool is_call(const lc_expr *expr, const char *name)
{
    return expr->kind == LC_EXPR_CALL && strcmp(expr->function->name, name) == 0;
}

static bool is_sorting_format(const lc_expr *expr)
{
    return is_call(expr, "date_format") && expr->prepared && lc_time_pattern_sorts(expr->prepared);
}

/* Carries a bound on the base up through `node`; leaves *out NULL if that does not keep order. */
static lc_status carry_bound(derivation *d, const lc_expr *node, const lc_vector *bound,
                             int direction, lc_vector **out)
{
    if (lc_expr_equal(node, d->base)) {
        *out = lc_retain(bound);
        return LC_OK;
    }
    int index = node == d->generation && is_sorting_format(node) ? 0 : lc_ordered_argument(node);
    SCOPED_BLOCK lc_vector *inner = NULL;
    SCOPED_BLOCK lc_vector *widened = NULL;
    if (index >= 0)
        TRY(carry_bound(d, node->args[index], bound, direction, &inner));
    if (!inner)
        return LC_OK;
    int64_t slack = lc_order_slack(node, inner->type);
    if (slack)
        TRY(lc_shift_times(d->cx, inner, direction * slack, &widened));
    return lc_apply_to(d->cx, node, index, slack ? widened : inner, out);
}

static lc_status compare_column(derivation *d, lc_comparison comparison, const lc_expr *value,
                                const lc_expr **out)
{
    return lc_expr_compare(d->cx, d->arena, NULL, comparison, d->column, value, out);
}

/* The base is at least (direction -1) or at most (1) the value. The generated column may be NULL
 * all the same; and a formatted year past 9999 begins with a sign, which sorts before the digits.
 */
static lc_status from_bound(derivation *d, const lc_vector *bound, int direction,
                            const lc_expr **out)
{
    SCOPED_BLOCK lc_vector *carried = NULL;
    TRY(carry_bound(d, d->generation, bound, direction, &carried));
    bool is_format = is_sorting_format(d->generation);
    if (!carried || lc_vector_is_null(carried, 0) ||
        (is_format && !lc_is_digit(lc_vector_text(carried, 0).data[0])))
        return LC_OK;
    const lc_expr *value, *tests[3];
    TRY(lc_expr_literal(d->cx, d->arena, carried, 0, &value));
    TRY(compare_column(d, direction < 0 ? LC_GE : LC_LE, value, &tests[0]));
    TRY(lc_expr_is_null(d->cx, d->arena, d->column, &tests[1]));
    if (is_format) {
        TRY(lc_expr_string(d->cx, d->arena, LC_STR("0"), &value));
        TRY(compare_column(d, LC_LT, value, &tests[2]));
    }
    return lc_expr_junction(d->cx, d->arena, LC_EXPR_OR, tests, 2 + is_format, out);
}

/* The constant in `base <comparison> constant`, whichever way round it is written; or NULL. */
static const lc_vector *compared_value(const derivation *d, const lc_expr *expr,
                                       lc_comparison *comparison)
{
    for (size_t side = 0; expr->kind == LC_EXPR_COMPARE && side < 2; side++)
        if (lc_expr_equal(expr->args[side], d->base) && lc_expr_is_value(expr->args[!side])) {
            *comparison = side ? lc_comparison_mirror(expr->comparison) : expr->comparison;
            return expr->args[!side]->value;
        }
    return NULL;
}

static lc_status from_comparison(derivation *d, const lc_expr *expr, bool wanted,
                                 const lc_expr **out)
{
    lc_comparison comparison;
    const lc_vector *value = compared_value(d, expr, &comparison);
    if (!value || (comparison == LC_SAME && !wanted))
        return LC_OK;
    switch (wanted ? comparison : lc_comparison_opposite(comparison)) {
    case LC_NE: return LC_OK;
    case LC_LT:
    case LC_LE: return from_bound(d, value, 1, out);
    case LC_GT:
    case LC_GE: return from_bound(d, value, -1, out);
    default: return from_values(d, value, out);
    }
}

/* month, day and hour start over, so one bound says nothing about them; but between two bounds
 * every value that they take can be listed. */
static lc_status from_stretch(derivation *d, const lc_expr *conjunction, const lc_expr **out)
{
    const lc_expr *part = d->generation, *input = part->arg_count ? part->args[0] : NULL;
    if (!is_call(part, "month") && !is_call(part, "day") && !is_call(part, "hour"))
        return LC_OK;
    const lc_type *type = d->base->type;
    if (!lc_is_datetime(type) ||
        (input != d->base && (input->kind != LC_EXPR_CAST || input->args[0] != d->base)))
        return LC_OK;
    lc_i128 low = INT64_MIN, high = INT64_MAX;
    for (size_t i = 0; i < conjunction->arg_count; i++) {
        lc_comparison comparison;
        const lc_vector *value = compared_value(d, conjunction->args[i], &comparison);
        if (value && (comparison == LC_GT || comparison == LC_GE))
            low = LC_MAX(low, lc_vector_integer(value, 0) + (comparison == LC_GT));
        if (value && (comparison == LC_LT || comparison == LC_LE))
            high = LC_MIN(high, lc_vector_integer(value, 0) - (comparison == LC_LT));
    }
    int64_t step = type->kind == LC_DATE ? 1 : 3600 * LC_MICROS_PER_SECOND;
    low -= lc_order_slack(part, type);
    high += lc_order_slack(part, type);
    if (high < low || (high - low) / step > MOST_STEPS || low < INT64_MIN || high > INT64_MAX)
        return LC_OK;
    SCOPED_BLOCK lc_vector *times = NULL;
    TRY(lc_vector_make(d->cx, type, (size_t)((high - low) / step) + 2, &times));
    for (size_t i = 0; i < times->length; i++)
        lc_vector_set_integer(times, i, LC_MIN(low + (lc_i128)i * step, high));
    return from_values(d, times, out);
}

static lc_status derive(derivation *d, const lc_expr *expr, bool wanted, const lc_expr **out);

static lc_status from_junction(derivation *d, const lc_expr *expr, bool wanted, const lc_expr **out)
{
    bool needs_all = (expr->kind == LC_EXPR_OR) == wanted;
    lc_exprs parts = {0};
    for (size_t i = 0; i <= expr->arg_count; i++) {
        const lc_expr *part = NULL;
        if (i < expr->arg_count)
            TRY(derive(d, expr->args[i], wanted, &part));
        else if (wanted && !needs_all)
            TRY(from_stretch(d, expr, &part));
        if (part)
            TRY(LC_ARENA_PUSH(d->cx, d->arena, &parts, part));
    }
    if (parts.count == 0 || (needs_all && parts.count < expr->arg_count))
        return LC_OK;
    return lc_expr_junction(d->cx, d->arena, needs_all ? LC_EXPR_OR : LC_EXPR_AND, parts.items,
                            parts.count, out);
}

typedef struct {
    const derivation *d;
    bool reads_others;
} restatement;

static lc_status use_generated(lc_ctx *cx, void *state, const lc_expr *node, const lc_expr **out)
{
    (void)cx;
    restatement *r = state;
    if (lc_expr_equal(node, r->d->generation))
        *out = r->d->column;
    r->reads_others |= !*out && node->kind == LC_EXPR_COLUMN;
    return LC_OK;
}

/* A test on the generation expression itself, as in CAST(ts AS DATE) = …, is one on the column. */
static lc_status restate(derivation *d, const lc_expr *expr, bool wanted, const lc_expr **out)
{
    restatement r = {d};
    const lc_expr *restated;
    TRY(lc_expr_rewrite(d->cx, d->arena, expr, use_generated, &r, &restated));
    if (r.reads_others || expr->can_fail || expr->is_volatile)
        return LC_OK;
    *out = restated;
    return wanted ? LC_OK : lc_expr_not(d->cx, d->arena, restated, out);
}

static lc_status derive(derivation *d, const lc_expr *expr, bool wanted, const lc_expr **out)
{
    *out = NULL;
    if (expr->kind == LC_EXPR_NOT)
        return derive(d, expr->args[0], !wanted, out);
    if (expr->kind == LC_EXPR_AND || expr->kind == LC_EXPR_OR)
        return from_junction(d, expr, wanted, out);
    TRY(restate(d, expr, wanted, out));
    /* -0.0 equals 0.0, but may generate something else. */
    if (*out || d->has_several || lc_type_contains(d->base->type, LC_FLOAT) ||
        lc_type_contains(d->base->type, LC_DOUBLE))
        return LC_OK;
    if (expr->kind == LC_EXPR_COMPARE)
        return from_comparison(d, expr, wanted, out);
    if (!wanted || expr->arg_count != 1 || !lc_expr_equal(expr->args[0], d->base))
        return LC_OK;
    if (expr->kind == LC_EXPR_IN)
        return from_values(d, ((const lc_set *)expr->prepared)->present, out);
    if (expr->kind != LC_EXPR_IS_NULL)
        return LC_OK;
    SCOPED_BLOCK lc_vector *null = NULL;
    TRY(lc_vector_make_nulls(d->cx, d->base->type, 1, &null));
    return from_values(d, null, out);
}

lc_status lc_range_derive(lc_ctx *cx, lc_arena *arena, const lc_expr *predicate,
                          const lc_expr *column, const lc_expr *generation, const lc_expr **out)
{
    derivation d = {cx, arena, column, generation};
    *out = NULL;
    lc_expr_walk(generation, find_base, &d);
    if (!predicate || !d.base || generation->is_volatile || !lc_type_is_ordered(column->type) ||
        !lc_type_equal(column->type, generation->type))
        return LC_OK;
    TRY(derive(&d, predicate, true, out));
    if (!*out || (column->type->kind != LC_STRING && column->type->kind != LC_BINARY))
        return LC_OK;
    /* An empty string comes back from a partition value as NULL. */
    const lc_expr *tests[] = {*out, NULL};
    TRY(lc_expr_is_null(cx, arena, column, &tests[1]));
    return lc_expr_junction(cx, arena, LC_EXPR_OR, tests, 2, out);
}
