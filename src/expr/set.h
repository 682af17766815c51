/* set.h: the constant list of an IN, sorted for range analysis and hashed for rows. */
#pragma once

#include "expr/expr.h"

typedef struct {
    const lc_vector *listed;  /* flat: the distinct values in order, then NULL if it was there */
    const lc_vector *present; /* the same without NULL */
    bool has_null;
    const uint64_t *slots;
    size_t mask;
    /* In place of `slots`: a bit for each of `span` integers from `least`, and a clear one. */
    const uint64_t *words;
    int64_t least;
    uint64_t span;
} lc_set;

LC_MUST_USE lc_status lc_set_make(lc_ctx *cx, lc_arena *arena, const lc_vector *values,
                                  const lc_set **out);
/* SQL's IN for each row: NULL for a NULL, and for a miss if the set has one. */
LC_MUST_USE lc_status lc_set_test(lc_ctx *cx, const lc_set *set, const lc_vector *vector,
                                  lc_vector **out);
/* The first row of `present` that is not below the value; its length if there is none. */
size_t lc_set_lower_bound(const lc_set *set, const lc_vector *vector, size_t row);
