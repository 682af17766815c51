/* range.c: clears the zones where a predicate cannot have a wanted value.
 *
 * NOT asks its operand for FALSE in place of TRUE: a test that clears zones is never negated. A
 * zone is cleared only where a comparison of bounds is TRUE, so whatever is unknown keeps it.
 */
#include "expr/range.h"

#include <math.h>

#include "expr/functions/like.h"
#include "expr/set.h"
#include "expr/term.h"
#include "vector/compare.h"

/* Probing a bloom filter for more values than this would rarely clear anything. */
enum { MOST_PROBES = 10000 };

typedef struct {
    const lc_expr *term;
    lc_bounds bounds;
} known_term;

typedef struct {
    lc_ctx *cx;
    lc_zones *zones;
    bool probes, could_probe;
    LC_LIST(known_term) known;
    uint8_t *marks, *more_marks;
} analysis;

static void analysis_release(analysis *a)
{
    for (size_t i = 0; i < a->known.count; i++)
        lc_bounds_release(&a->known.items[i].bounds);
    lc_drop(a->known.items);
    lc_drop(a->marks);
    lc_drop(a->more_marks);
}

/* Writes the path of a column or field, and returns its depth; 0 for anything else. */
static size_t path_of(const lc_expr *expr, size_t steps[LC_MAX_TYPE_DEPTH + 1])
{
    size_t depth = expr->kind == LC_EXPR_FIELD ? path_of(expr->args[0], steps) : 0;
    if ((expr->kind != LC_EXPR_COLUMN && depth == 0) || depth > LC_MAX_TYPE_DEPTH)
        return 0;
    steps[depth] = expr->index;
    return depth + 1;
}

static lc_status bounds_of(analysis *a, const lc_expr *term, lc_bounds *out);

static lc_status map_bound(lc_ctx *cx, const lc_expr *term, int index, const lc_vector *bound,
                           int direction, lc_vector **out)
{
    if (!bound)
        return LC_OK;
    SCOPED_BLOCK lc_vector *widened = NULL;
    int64_t slack = lc_order_slack(term, bound->type);
    if (slack)
        TRY(lc_shift_times(cx, bound, direction * slack, &widened));
    return lc_apply_to(cx, term, index, slack ? widened : bound, out);
}

static lc_status map_bounds(analysis *a, const lc_expr *term, int index, lc_bounds *out)
{
    lc_bounds inner;
    const lc_type *from = term->args[index]->type;
    TRY(bounds_of(a, term->args[index], &inner));
    out->all_nulls = lc_retain(inner.all_nulls);
    if (term->kind == LC_EXPR_CAST && lc_cast_is_widening(from, term->type) &&
        from->kind != LC_DATE)
        out->no_nulls = lc_retain(inner.no_nulls);
    out->may_hide_nan = inner.may_hide_nan;
    TRY(map_bound(a->cx, term, index, inner.min, -1, &out->min));
    return map_bound(a->cx, term, index, inner.max, 1, &out->max);
}

__attribute__((noinline)) static lc_status ask(analysis *a, const lc_expr *term, lc_bounds *out)
{
    size_t steps[LC_MAX_TYPE_DEPTH + 1], depth = path_of(term, steps);
    if (depth)
        TRY(a->zones->bounds(a->cx, a->zones, (lc_field_path){steps, depth}, out));
    out->may_hide_nan &= lc_is_floating(term->type);
    return LC_OK;
}

/* The analysis keeps what `out` points to. */
static lc_status bounds_of(analysis *a, const lc_expr *term, lc_bounds *out)
{
    *out = (lc_bounds){0};
    int index = lc_ordered_argument(term);
    if (index < 0 && lc_expr_base(term)->kind != LC_EXPR_COLUMN)
        return LC_OK;
    for (size_t i = 0; i < a->known.count; i++)
        if (lc_expr_equal(a->known.items[i].term, term)) {
            *out = a->known.items[i].bounds;
            return LC_OK;
        }
    SCOPED(lc_bounds) found = {0};
    TRY(index < 0 ? ask(a, term, &found) : map_bounds(a, term, index, &found));
    TRY(LC_PUSH(a->cx, &a->known, (known_term){term, found}));
    *out = found;
    found = (lc_bounds){0};
    return LC_OK;
}

static void clear_marked(const analysis *a, const uint8_t *restrict marks, uint8_t *restrict keep)
{
    for (size_t zone = 0, count = a->zones->count; zone < count; zone++)
        keep[zone] &= marks[zone] ^ 1;
}

static void clear_where(analysis *a, const lc_vector *flags, bool value, uint8_t *keep)
{
    if (!flags)
        return;
    lc_mark_booleans(flags, value, a->marks);
    clear_marked(a, a->marks, keep);
}

/* Marks the zones where the comparison of two bounds is known to hold. */
static lc_status mark_if(analysis *a, const lc_vector *x, lc_comparison comparison,
                         const lc_vector *y, uint8_t *marks)
{
    SCOPED_BLOCK lc_vector *holds = NULL;
    if (!x || !y) {
        memset(marks, 0, a->zones->count);
        return LC_OK;
    }
    TRY(lc_compare_vectors(a->cx, comparison, x, y, &holds));
    lc_mark_booleans(holds, true, marks);
    return LC_OK;
}

static lc_status clear_if(analysis *a, const lc_vector *x, lc_comparison comparison,
                          const lc_vector *y, uint8_t *keep)
{
    TRY(mark_if(a, x, comparison, y, a->marks));
    clear_marked(a, a->marks, keep);
    return LC_OK;
}

static void intersect_marks(analysis *a)
{
    uint8_t *restrict marks = a->marks, *restrict more = a->more_marks;
    for (size_t zone = 0, count = a->zones->count; zone < count; zone++)
        marks[zone] &= more[zone];
}

/* A maximum that bounds every value, NaN too. */
static const lc_vector *ceiling_of(const lc_bounds *bounds)
{
    return bounds->may_hide_nan ? NULL : bounds->max;
}

static bool is_nan(const lc_vector *vector, size_t row)
{
    return lc_is_floating(vector->type) && isnan(lc_vector_double(vector, row));
}

static lc_status probe(analysis *a, const lc_expr *term, const lc_vector *values, uint8_t *keep)
{
    size_t steps[LC_MAX_TYPE_DEPTH + 1], depth = path_of(term, steps);
    if (!a->zones->probe || !depth || lc_is_nested(term->type) || values->length > MOST_PROBES)
        return LC_OK;
    a->could_probe = true;
    if (!a->probes)
        return LC_OK;
    return a->zones->probe(a->cx, a->zones, (lc_field_path){steps, depth}, values, keep);
}

/* Where both sides are one and the same value, wherever they are not NULL. */
static lc_status mark_always_equal(analysis *a, const lc_bounds *left, const lc_bounds *right)
{
    TRY(mark_if(a, left->min, LC_GE, ceiling_of(right), a->marks));
    TRY(mark_if(a, ceiling_of(left), LC_LE, right->min, a->more_marks));
    intersect_marks(a);
    return LC_OK;
}

static lc_status require(analysis *a, lc_bounds left, lc_comparison comparison, lc_bounds right,
                         uint8_t *keep)
{
    clear_where(a, left.all_nulls, true, keep);
    clear_where(a, right.all_nulls, true, keep);
    switch (comparison) {
    case LC_LT: return clear_if(a, left.min, LC_GE, ceiling_of(&right), keep);
    case LC_LE: return clear_if(a, left.min, LC_GT, ceiling_of(&right), keep);
    case LC_GT: return clear_if(a, ceiling_of(&left), LC_LE, right.min, keep);
    case LC_GE: return clear_if(a, ceiling_of(&left), LC_LT, right.min, keep);
    case LC_NE:
        TRY(mark_always_equal(a, &left, &right));
        clear_marked(a, a->marks, keep);
        return LC_OK;
    default:
        TRY(clear_if(a, left.min, LC_GT, ceiling_of(&right), keep));
        return clear_if(a, ceiling_of(&left), LC_LT, right.min, keep);
    }
}

/* `term` compared with a constant that is not NULL. */
static lc_status narrow_by_value(analysis *a, const lc_expr *term, lc_comparison comparison,
                                 const lc_vector *value, bool wanted, uint8_t *keep)
{
    lc_bounds bounds;
    SCOPED_BLOCK lc_vector *constant = NULL;
    TRY(bounds_of(a, term, &bounds));
    TRY(lc_vector_make_constant(a->cx, value, 0, a->zones->count, &constant));
    lc_bounds exact = {constant, constant};
    if (comparison == LC_SAME && !wanted) {
        if (!bounds.no_nulls)
            return LC_OK;
        TRY(mark_always_equal(a, &bounds, &exact));
        lc_mark_booleans(bounds.no_nulls, true, a->more_marks);
        intersect_marks(a);
        clear_marked(a, a->marks, keep);
        return LC_OK;
    }
    comparison = comparison == LC_SAME ? LC_EQ
                 : wanted              ? comparison
                                       : lc_comparison_opposite(comparison);
    bounds.may_hide_nan &= comparison != LC_EQ || is_nan(value, 0);
    TRY(require(a, bounds, comparison, exact, keep));
    return comparison == LC_EQ ? probe(a, term, value, keep) : LC_OK;
}

static lc_status narrow_comparison(analysis *a, const lc_expr *expr, bool wanted, uint8_t *keep)
{
    const lc_expr *left = expr->args[0], *right = expr->args[1];
    lc_comparison comparison = expr->comparison;
    if (lc_expr_is_value(right))
        return narrow_by_value(a, left, comparison, right->value, wanted, keep);
    if (lc_expr_is_value(left))
        return narrow_by_value(a, right, lc_comparison_mirror(comparison), left->value, wanted,
                               keep);
    if (comparison == LC_SAME)
        return LC_OK;
    lc_bounds x, y;
    TRY(bounds_of(a, left, &x));
    TRY(bounds_of(a, right, &y));
    return require(a, x, wanted ? comparison : lc_comparison_opposite(comparison), y, keep);
}

static bool is_known(const lc_vector *bound, size_t zone)
{
    return bound && !lc_vector_is_null(bound, zone);
}

/* The ends of the list clear most zones in a vector loop, and the rest are searched for. */
static lc_status narrow_to_members(analysis *a, const lc_set *set, lc_bounds bounds, uint8_t *keep)
{
    const lc_vector *values = set->present;
    size_t last = values->length - 1;
    SCOPED(lc_bounds) hull = {0};
    TRY(lc_vector_make_constant(a->cx, values, 0, a->zones->count, &hull.min));
    TRY(lc_vector_make_constant(a->cx, values, last, a->zones->count, &hull.max));
    bounds.may_hide_nan &= is_nan(values, last);
    TRY(require(a, bounds, LC_EQ, hull, keep));
    const lc_vector *max = ceiling_of(&bounds);
    for (size_t zone = 0; last > 0 && zone < a->zones->count; zone++)
        if (keep[zone] && is_known(bounds.min, zone) && is_known(max, zone)) {
            size_t next = lc_set_lower_bound(set, bounds.min, zone);
            keep[zone] = next <= last && lc_vector_compare(values, next, max, zone) <= 0;
        }
    return LC_OK;
}

static lc_status narrow_to_others(analysis *a, const lc_set *set, const lc_bounds *bounds,
                                  uint8_t *keep)
{
    clear_where(a, bounds->all_nulls, true, keep);
    TRY(mark_if(a, bounds->min, LC_EQ, ceiling_of(bounds), a->marks));
    if (!memchr(a->marks, 1, a->zones->count))
        return LC_OK;
    SCOPED_BLOCK lc_vector *listed = NULL;
    TRY(lc_set_test(a->cx, set, bounds->min, &listed));
    lc_mark_booleans(listed, true, a->more_marks);
    intersect_marks(a);
    clear_marked(a, a->marks, keep);
    return LC_OK;
}

static lc_status narrow_in(analysis *a, const lc_expr *expr, bool wanted, uint8_t *keep)
{
    const lc_set *set = expr->prepared;
    if (wanted ? set->present->length == 0 : set->has_null) {
        memset(keep, 0, a->zones->count);
        return LC_OK;
    }
    lc_bounds bounds;
    TRY(bounds_of(a, expr->args[0], &bounds));
    if (!wanted)
        return narrow_to_others(a, set, &bounds, keep);
    TRY(narrow_to_members(a, set, bounds, keep));
    return probe(a, expr->args[0], set->present, keep);
}

/* How the start of a bound compares with the prefix; `unknown` if there is no bound. */
static int compare_start(const lc_vector *bound, size_t zone, lc_str prefix, int unknown)
{
    if (!is_known(bound, zone))
        return unknown;
    lc_str text = lc_vector_text(bound, zone);
    return lc_str_compare((lc_str){text.data, LC_MIN(text.size, prefix.size)}, prefix);
}

static lc_status narrow_by_prefix(analysis *a, const lc_expr *expr, bool wanted, uint8_t *keep)
{
    lc_str prefix;
    bool is_whole_test;
    if (!lc_required_prefix(expr, &prefix, &is_whole_test))
        return LC_OK;
    lc_bounds bounds;
    TRY(bounds_of(a, expr->args[0], &bounds));
    clear_where(a, bounds.all_nulls, true, keep);
    for (size_t zone = 0; (wanted || is_whole_test) && zone < a->zones->count; zone++) {
        if (!keep[zone])
            continue;
        int low = compare_start(bounds.min, zone, prefix, -1);
        int high = compare_start(bounds.max, zone, prefix, 1);
        keep[zone] = wanted ? low <= 0 && high >= 0 : low != 0 || high != 0;
    }
    return LC_OK;
}

__attribute__((noinline)) static lc_status narrow_leaf(analysis *a, const lc_expr *expr,
                                                       bool wanted, uint8_t *keep)
{
    lc_bounds bounds;
    switch (expr->kind) {
    case LC_EXPR_COMPARE: return narrow_comparison(a, expr, wanted, keep);
    case LC_EXPR_IN: return narrow_in(a, expr, wanted, keep);
    case LC_EXPR_CALL: return narrow_by_prefix(a, expr, wanted, keep);
    case LC_EXPR_LITERAL:
        if (!lc_expr_is_value(expr) || expr->value->bools[0] != wanted)
            memset(keep, 0, a->zones->count);
        return LC_OK;
    case LC_EXPR_IS_NULL:
        TRY(bounds_of(a, expr->args[0], &bounds));
        clear_where(a, wanted ? bounds.no_nulls : bounds.all_nulls, true, keep);
        return LC_OK;
    default:
        TRY(bounds_of(a, expr, &bounds));
        clear_where(a, bounds.all_nulls, true, keep);
        clear_where(a, wanted ? bounds.max : bounds.min, !wanted, keep);
        return LC_OK;
    }
}

static lc_status narrow(analysis *a, const lc_expr *expr, bool wanted, uint8_t *keep);

/* Keeps the zones that any operand keeps. Each is asked only about those that none has kept yet. */
static lc_status narrow_to_any(analysis *a, const lc_expr *expr, bool wanted, uint8_t *keep)
{
    size_t count = a->zones->count;
    SCOPED_BLOCK uint8_t *unclaimed = NULL;
    TRY(LC_ALLOC(a->cx, 2 * count, &unclaimed));
    uint8_t *trial = unclaimed + count;
    memcpy(unclaimed, keep, count);
    for (size_t i = 0; i < expr->arg_count; i++) {
        TRY(narrow(a, expr->args[i], wanted, memcpy(trial, unclaimed, count)));
        clear_marked(a, trial, unclaimed);
    }
    clear_marked(a, unclaimed, keep);
    return LC_OK;
}

static lc_status narrow(analysis *a, const lc_expr *expr, bool wanted, uint8_t *keep)
{
    if (!memchr(keep, 1, a->zones->count))
        return LC_OK;
    if (expr->kind == LC_EXPR_NOT)
        return narrow(a, expr->args[0], !wanted, keep);
    if (expr->kind != LC_EXPR_AND && expr->kind != LC_EXPR_OR)
        return narrow_leaf(a, expr, wanted, keep);
    TRY(lc_check_cancel(a->cx));
    if ((expr->kind == LC_EXPR_OR) == wanted)
        return narrow_to_any(a, expr, wanted, keep);
    for (size_t i = 0; i < expr->arg_count; i++)
        TRY(narrow(a, expr->args[i], wanted, keep));
    return LC_OK;
}

lc_status lc_range_prune(lc_ctx *cx, const lc_expr *predicate, lc_zones *zones, uint8_t *keep)
{
    if (!predicate || zones->count == 0)
        return LC_OK;
    SCOPED(analysis) a = {cx, zones};
    TRY(LC_ALLOC(cx, zones->count, &a.marks));
    TRY(LC_ALLOC(cx, zones->count, &a.more_marks));
    TRY(narrow(&a, predicate, true, keep));
    a.probes = true;
    return a.could_probe ? narrow(&a, predicate, true, keep) : LC_OK;
}

__attribute__((noinline)) static lc_status add_path(lc_ctx *cx, lc_arena *arena,
                                                    const lc_expr *term, lc_field_paths *paths)
{
    for (int index; (index = lc_ordered_argument(term)) >= 0;)
        term = term->args[index];
    size_t steps[LC_MAX_TYPE_DEPTH + 1], depth = path_of(term, steps), *kept;
    if (depth == 0)
        return LC_OK;
    for (size_t i = 0; i < paths->count; i++)
        if (paths->items[i].depth == depth &&
            memcmp(paths->items[i].steps, steps, depth * sizeof *steps) == 0)
            return LC_OK;
    TRY(LC_NEW(cx, arena, depth, &kept));
    memcpy(kept, steps, depth * sizeof *steps);
    return LC_ARENA_PUSH(cx, arena, paths, (lc_field_path){kept, depth});
}

lc_status lc_range_paths(lc_ctx *cx, lc_arena *arena, const lc_expr *predicate,
                         lc_field_paths *paths)
{
    lc_str prefix;
    bool is_whole_test;
    if (!predicate)
        return LC_OK;
    switch (predicate->kind) {
    case LC_EXPR_AND:
    case LC_EXPR_OR:
    case LC_EXPR_NOT:
        for (size_t i = 0; i < predicate->arg_count; i++)
            TRY(lc_range_paths(cx, arena, predicate->args[i], paths));
        return LC_OK;
    case LC_EXPR_COMPARE:
        TRY(add_path(cx, arena, predicate->args[0], paths));
        return add_path(cx, arena, predicate->args[1], paths);
    case LC_EXPR_IN:
    case LC_EXPR_IS_NULL: return add_path(cx, arena, predicate->args[0], paths);
    default:
        if (lc_required_prefix(predicate, &prefix, &is_whole_test))
            predicate = predicate->args[0];
        return add_path(cx, arena, predicate, paths);
    }
}
