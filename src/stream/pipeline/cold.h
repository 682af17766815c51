/* cold.h: keeps the groups of an aggregate that no longer change out of a batch's way.
 *
 * New rows mostly belong to the latest days, or the highest ids. So one key that reaches the table
 * unchanged is the axis, and the groups below a bound on it are cold: their state is in files of
 * its own, and a batch replaces only the table's rows from the bound on. NULL is above every bound.
 * A batch that reaches further back takes the cold parts that it needs in again.
 */
#pragma once

#include "stream/pipeline/batch.h"

#define LC_NO_BOUND INT64_MIN

/* A column, or one field of it. */
typedef struct {
    size_t column;
    ptrdiff_t field; /* or -1 */
} lc_axis_place;

typedef struct {
    const char *name; /* for a memo; NULL if there is no axis */
    lc_axis_place in_state, in_table;
    bool is_time;
} lc_axis;

/* Given the query as it was just bound. There is none unless each of the table's rows follows from
 * one group alone. */
LC_MUST_USE lc_status lc_axis_find(lc_ctx *cx, lc_pass *pass, const lc_scope *query,
                                   const lc_plan *aggregation, const lc_snapshot *table,
                                   lc_axis *out);
/* Lowers *least to the least value that these partial results have. */
LC_MUST_USE lc_status lc_axis_lower(lc_ctx *cx, const lc_axis *axis, lc_one_shot *partials,
                                    int64_t *least);
/* Whether a row of this schema is not below the bound. */
LC_MUST_USE lc_status lc_axis_test(lc_ctx *cx, lc_arena *arena, const lc_type *schema,
                                   lc_axis_place place, int64_t bound, const lc_expr **out);

/* Decides whether some groups of a state are worth a part after `cold`, and sets out->groups to 0
 * if not. `unchanged` is the value below which the batch has changed nothing; with LC_NO_BOUND, as
 * when all groups are new, all but the latest times are expected to stay as they are. */
LC_MUST_USE lc_status lc_cold_choose(lc_ctx *cx, const lc_axis *axis, const lc_cold_parts *cold,
                                     lc_one_shot *state, int64_t groups, int64_t unchanged,
                                     lc_cold_part *out);
/* A scan of the groups of a state that are below a bound, or else of the others. */
LC_MUST_USE lc_status lc_cold_bind(lc_ctx *cx, lc_pass *pass, const lc_axis *axis,
                                   lc_one_shot *state, int64_t bound, bool wants_cold,
                                   lc_scope *out);
