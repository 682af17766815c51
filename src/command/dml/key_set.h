/* key_set.h: the values that one key of a MERGE's source takes, in bounded memory.
 *
 * While they are few the set is exact. Past that it only covers them: integers, dates and times by
 * some ranges, so that a stray key does not draw in all that lies between, and others by one.
 */
#pragma once

#include "expr/expr.h"
#include "vector/groups.h"

typedef struct {
    int64_t low, high;
} lc_key_range;

/* For one thread at a time. It must stay in place. */
typedef struct {
    lc_field column;
    lc_type schema;
    size_t most; /* values that are kept exactly */
    bool has_null, is_exact;
    lc_groups values; /* if it is exact; else the least and the greatest so far */
    LC_LIST(lc_key_range) ranges;
    size_t ordered; /* the first so many ranges ascend, and lie apart */
    uint64_t slack; /* the widest gap that has been closed */
} lc_key_set;

/* The type is not nested or floating. */
LC_MUST_USE lc_status lc_key_set_init(lc_ctx *cx, lc_key_set *set, const lc_type *type,
                                      size_t most);
void lc_key_set_release(lc_key_set *set);
LC_MUST_USE lc_status lc_key_set_add(lc_ctx *cx, lc_key_set *set, const lc_vector *values);

/* A predicate that is true wherever `operand` `comparison` some value of the set; not for LC_NE.
 * The set is then fit only for release. */
LC_MUST_USE lc_status lc_key_set_test(lc_ctx *cx, lc_arena *arena, lc_key_set *set,
                                      lc_comparison comparison, const lc_expr *operand,
                                      const lc_expr **out);
