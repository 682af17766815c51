/* shape.h: what a join does, in terms of the positions in its two sides' batches.
 *
 * Either side can be the one that is built into a table. Besides pairs, a join puts out rows of one
 * side alone, by whether they found a match; the other side's columns are then NULL.
 */
#pragma once

#include "exec/operators.h"

enum { LC_LEFT, LC_RIGHT, LC_MARK_COLUMN };

typedef struct {
    lc_exprs values; /* over ids: one for each column of its batches */
    const lc_type *schema;
    lc_ids keys; /* positions among those */
    bool keeps_matched, keeps_unmatched;
} lc_join_side;

typedef struct {
    int side;
    size_t position;
    const lc_type *type;
} lc_join_column;
typedef LC_LIST(lc_join_column) lc_join_columns;

typedef struct {
    lc_join_side sides[2];
    LC_LIST(bool) null_safe; /* for each key */
    bool keeps_pairs, is_single;
    bool is_null_aware; /* the one key is IN's test, so a NULL on either side means "unknown" */
    bool builds_right;  /* it cannot be run the other way round */
    const lc_expr *residual, *test; /* over `tested`; or NULL */
    lc_join_columns tested, output;
} lc_join_shape;

LC_MUST_USE lc_status lc_join_shape_make(lc_ctx *cx, lc_executor *executor, const lc_plan *plan,
                                         lc_join_shape *out);
