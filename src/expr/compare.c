/* compare.c: the comparison operators over vectors.
 *
 * Every operator is one of three tests (below, below or equal, equal) or the negation of one. That
 * keeps the loops few, and gives NaN its place above every number without a further check.
 */
#include "vector/compare.h"

#include <math.h>

#include "expr/eval.h"

typedef enum { BELOW, AT_MOST, EQUAL } relation;

typedef struct {
    relation relation;
    uint8_t flip;
} test;

static test test_of(lc_comparison comparison)
{
    static const test tests[] = {
        [LC_EQ] = {EQUAL, 0},   [LC_NE] = {EQUAL, 1},   [LC_LT] = {BELOW, 0},
        [LC_LE] = {AT_MOST, 0}, [LC_GT] = {AT_MOST, 1}, [LC_GE] = {BELOW, 1},
        [LC_SAME] = {EQUAL, 0},
    };
    return tests[comparison];
}

static inline uint8_t passes(test t, int order)
{
    return (t.relation == BELOW     ? order < 0
            : t.relation == AT_MOST ? order <= 0
                                    : order == 0) ^
           t.flip;
}

#define FILL(condition)                           \
    do {                                          \
        for (size_t i = 0; i < length; i++)       \
            out[i] = (uint8_t)(condition) ^ flip; \
    } while (0)

/* `right` is the value at row i of the other side, or the constant. */
#define COMPARE(member, right)                                               \
    do {                                                                     \
        const __typeof__(*a->member) *x = a->member, *y = b->member, c = *y; \
        (void)c;                                                             \
        if (t.relation == BELOW)                                             \
            FILL(x[i] < (right));                                            \
        else if (t.relation == AT_MOST)                                      \
            FILL(x[i] <= (right));                                           \
        else                                                                 \
            FILL(x[i] == (right));                                           \
    } while (0)

/* The constant is row 0 of `b`. Returns false for what it has no loop for. */
LC_ALWAYS_INLINE bool against_constant_loop(test t, const lc_vector *a, const lc_vector *b,
                                            uint8_t *restrict out)
{
    size_t length = a->length;
    uint8_t flip = t.flip;
    switch (lc_type_layout(a->type)) {
    case LC_AS_I8: COMPARE(i8, c); return true;
    case LC_AS_I16: COMPARE(i16, c); return true;
    case LC_AS_I32: COMPARE(i32, c); return true;
    case LC_AS_I64: COMPARE(i64, c); return true;
    case LC_AS_I128: COMPARE(i128, c); return true;
    case LC_AS_F32: COMPARE(f32, c); return !isnan(b->f32[0]);
    case LC_AS_F64: COMPARE(f64, c); return !isnan(b->f64[0]);
    default: return false;
    }
}
LC_VECTORIZED(bool, against_constant,
              (test t, const lc_vector *a, const lc_vector *b, uint8_t *restrict out),
              (t, a, b, out))

LC_ALWAYS_INLINE bool side_by_side_loop(test t, const lc_vector *a, const lc_vector *b,
                                        uint8_t *restrict out)
{
    size_t length = a->length;
    uint8_t flip = t.flip;
    int64_t nans = 0;
    switch (lc_type_layout(a->type)) {
    case LC_AS_I32: COMPARE(i32, y[i]); return true;
    case LC_AS_I64: COMPARE(i64, y[i]); return true;
    case LC_AS_I128: COMPARE(i128, y[i]); return true;
    case LC_AS_F64:
        COMPARE(f64, y[i]);
        for (size_t i = 0; i < length; i++)
            nans |= isnan(b->f64[i]);
        return !nans;
    default: return false;
    }
}
LC_VECTORIZED(bool, side_by_side,
              (test t, const lc_vector *a, const lc_vector *b, uint8_t *restrict out),
              (t, a, b, out))

/* `step` is 0 if `b` is a constant, and else 1. */
static void compare_views(test t, const lc_vector *a, const lc_vector *b, size_t step,
                          uint8_t *restrict out)
{
    size_t length = a->length;
    uint8_t flip = t.flip;
    const lc_view *x = a->views, *y = b->views, c = *y;
    if (t.relation != EQUAL)
        for (size_t i = 0; i < length; i++)
            out[i] = passes(t, lc_view_compare(&x[i], &y[i * step]));
    else if (step == 0 && c.size <= LC_VIEW_INLINE)
        FILL(((x[i].words[0] ^ c.words[0]) | (x[i].words[1] ^ c.words[1])) == 0);
    else
        FILL(lc_view_equal(&x[i], &y[i * step]));
}

static void compare_flat(test t, const lc_vector *a, const lc_vector *b, size_t step, uint8_t *out)
{
    if (a->length == 0)
        return;
    if (lc_type_layout(a->type) == LC_AS_VIEW)
        compare_views(t, a, b, step, out);
    else if (!(step ? side_by_side : against_constant)(t, a, b, out))
        for (size_t i = 0; i < a->length; i++)
            out[i] = passes(t, lc_vector_compare(a, i, b, i * step));
}

static void settle_nulls(const lc_vector *a, const lc_vector *b, uint8_t *out)
{
    if (!a->validity && !b->validity && b->form != LC_CONSTANT)
        return;
    for (size_t i = 0; i < a->length; i++) {
        bool a_null = lc_vector_is_null(a, i), b_null = lc_vector_is_null(b, i);
        out[i] = (out[i] & !a_null & !b_null) | (a_null & b_null);
    }
}

static lc_status compare_values(lc_ctx *cx, lc_comparison comparison, const lc_vector *a,
                                const lc_vector *constant, lc_vector **out)
{
    SCOPED_BLOCK lc_vector *same = NULL;
    SCOPED_BLOCK lc_vector *results = NULL;
    TRY(lc_vector_make_constant(cx, constant, 0, a->values->length, &same));
    TRY(lc_compare_vectors(cx, comparison, a->values, same, &results));
    return lc_spread_values(cx, a, results, out);
}

lc_status lc_compare_vectors(lc_ctx *cx, lc_comparison comparison, const lc_vector *a,
                             const lc_vector *b, lc_vector **out)
{
    bool is_constant = b->form == LC_CONSTANT, sees_nulls = comparison == LC_SAME;
    if (a->form == LC_CONSTANT && !is_constant)
        return lc_compare_vectors(cx, lc_comparison_mirror(comparison), b, a, out);
    if (is_constant && !sees_nulls && lc_vector_is_null(b, 0))
        return lc_vector_make_null_constant(cx, LC_TYPE(LC_BOOLEAN), a->length, out);
    if (is_constant && (a->form == LC_CONSTANT || (lc_prefer_dictionary(a) && !sees_nulls)))
        return compare_values(cx, comparison, a, b, out);

    SCOPED_BLOCK lc_vector *left = NULL;
    SCOPED_BLOCK lc_vector *right = NULL;
    SCOPED_BLOCK lc_vector *result = NULL;
    TRY(lc_vector_flatten(cx, a, &left));
    TRY(lc_vector_flatten(cx, is_constant ? b->values : b, &right));
    TRY(lc_vector_make(cx, LC_TYPE(LC_BOOLEAN), a->length, &result));
    compare_flat(test_of(comparison), left, right, !is_constant, result->bools);
    if (sees_nulls) {
        settle_nulls(left, b, result->bools);
    } else {
        TRY(lc_inherit_nulls(cx, result, left));
        TRY(lc_inherit_nulls(cx, result, b));
    }
    *out = LC_MOVE(&result);
    return LC_OK;
}
