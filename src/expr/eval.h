/* eval.h: the inside of the evaluator. */
#pragma once

#include "expr/node.h"
#include "vector/reshape.h"

/* The rows that an expression is evaluated for. A branch that only some rows take gets a narrower
 * frame, so it never sees, and cannot fail on, the others. */
typedef struct lc_frame {
    const lc_batch *batch;
    const uint32_t *rows; /* of the batch, with repeats inside a lambda; NULL for all */
    size_t count;
    lc_batch variables; /* of lambdas, with `count` rows */
    uint32_t *owned_rows;
} lc_frame;

void lc_frame_release(lc_frame *frame);

LC_MUST_USE lc_status lc_eval(lc_ctx *cx, const lc_expr *expr, const lc_frame *frame,
                              lc_vector **out);
/* For the ascending rows `picks` of the frame alone. */
LC_MUST_USE lc_status lc_eval_picked(lc_ctx *cx, const lc_expr *expr, const lc_frame *frame,
                                     const uint32_t *picks, size_t count, lc_vector **out);
/* The arguments of a node, but for lambdas. If it is `strict`, then as in Spark an argument does
 * not fail on a row where an earlier one is NULL. */
LC_MUST_USE lc_status lc_eval_arguments(lc_ctx *cx, const lc_expr *expr, const lc_frame *frame,
                                        bool strict, lc_batch *out);
/* A lambda for each row of `variables`, whose row i belongs to row owners[i] of the frame. */
LC_MUST_USE lc_status lc_eval_lambda(lc_ctx *cx, const lc_expr *lambda, const lc_frame *frame,
                                     const uint32_t *owners, const lc_batch *variables,
                                     lc_vector **out);

LC_MUST_USE lc_status lc_eval_junction(lc_ctx *cx, const lc_expr *expr, const lc_frame *frame,
                                       lc_vector **out);
/* CASE and COALESCE. */
LC_MUST_USE lc_status lc_eval_choice(lc_ctx *cx, const lc_expr *expr, const lc_frame *frame,
                                     lc_vector **out);
LC_MUST_USE lc_status lc_eval_call(lc_ctx *cx, const lc_expr *expr, const lc_frame *frame,
                                   lc_vector **out);

/* Vectors of one type and length, in any form. */
LC_MUST_USE lc_status lc_compare_vectors(lc_ctx *cx, lc_comparison comparison, const lc_vector *a,
                                         const lc_vector *b, lc_vector **out);

/* ---- Helpers for kernels ---- */

/* Whether to work on a dictionary's values rather than on its rows. */
static inline bool lc_prefer_dictionary(const lc_vector *vector)
{
    return vector->form == LC_DICTIONARY && vector->values->length < vector->length;
}

/* The rows of a dictionary or constant, given a result for each of its values. */
LC_MUST_USE lc_status lc_spread_values(lc_ctx *cx, const lc_vector *input, const lc_vector *results,
                                       lc_vector **out);
/* Makes a vector under construction NULL wherever `from`, which is not constant, is. */
LC_MUST_USE lc_status lc_inherit_nulls(lc_ctx *cx, lc_vector *vector, const lc_vector *from);
/* Writes 1 for each row of a BOOLEAN vector that is `wanted`, and 0 for the others and NULL. */
void lc_mark_booleans(const lc_vector *vector, bool wanted, uint8_t *marks);

/* Defines name(parameters), compiled twice from the always-inline name##_loop: for AVX2 as well. */
#ifdef LC_HAVE_AVX2
#define LC_VECTORIZED(result, name, parameters, arguments)                    \
    LC_AVX2 static result name##_avx2 parameters                              \
    {                                                                         \
        return name##_loop arguments;                                         \
    }                                                                         \
    static result name parameters                                             \
    {                                                                         \
        return lc_has_avx2() ? name##_avx2 arguments : name##_loop arguments; \
    }
#else
#define LC_VECTORIZED(result, name, parameters, arguments) \
    static result name parameters                          \
    {                                                      \
        return name##_loop arguments;                      \
    }
#endif
