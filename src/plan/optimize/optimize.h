/* optimize.h: rewrites a plan into one that gives the same columns with less work. */
#pragma once

#include "plan/planner.h"

LC_MUST_USE lc_status lc_optimize(lc_ctx *cx, lc_planner *planner, lc_plan **plan);

/* The shared plans of a statement, each before those that read it, and last the query's own. */
typedef LC_LIST(lc_plan **) lc_roots;

/* The passes, in the order that they run. */
LC_MUST_USE lc_status lc_push_filters(lc_ctx *cx, lc_planner *planner, lc_plan **plan);
LC_MUST_USE lc_status lc_prune_columns(lc_ctx *cx, lc_planner *planner, const lc_roots *roots);
LC_MUST_USE lc_status lc_order_joins(lc_ctx *cx, lc_planner *planner, const lc_roots *roots);
LC_MUST_USE lc_status lc_split_distinct(lc_ctx *cx, lc_column_table *table, lc_plan **aggregate);
/* Replaces an aggregation by its answer, if the log has that. */
LC_MUST_USE lc_status lc_answer_from_log(lc_ctx *cx, lc_planner *planner, lc_plan **aggregate);

/* Tells a window below a filter how many ranks of each partition are kept. */
LC_MUST_USE lc_status lc_limit_ranks(lc_ctx *cx, lc_arena *arena, const lc_plan *filter);
/* `needed` is by id. */
LC_MUST_USE lc_status lc_drop_unused_calls(lc_ctx *cx, lc_arena *arena, lc_plan *window,
                                           const bool *needed);

LC_MUST_USE lc_status lc_prune_fields(lc_ctx *cx, lc_planner *planner, const lc_roots *roots);

/* A column, or the fields of the same names in it, when the column has another type. */
LC_MUST_USE lc_status lc_retype_path(lc_ctx *cx, lc_arena *arena, const lc_expr *path,
                                     const lc_type *type, const lc_expr **out);
/* Replaces a join with parameters by a plan that runs its right input just once. */
LC_MUST_USE lc_status lc_decorrelate(lc_ctx *cx, lc_planner *planner, lc_plan **join);

/* Whether a predicate cannot be true when all of these columns are NULL. */
bool lc_rejects_nulls(const lc_expr *predicate, const lc_ids *columns);
/* As lc_expr_conjuncts, and (a AND b) OR (a AND c) gives a, and b OR c. */
LC_MUST_USE lc_status lc_factor_conjuncts(lc_ctx *cx, lc_arena *arena, const lc_expr *predicate,
                                          lc_exprs *list);
/* Appends what an OR implies about these columns alone, if anything. */
LC_MUST_USE lc_status lc_add_implied(lc_ctx *cx, lc_arena *arena, const lc_expr *predicate,
                                     const lc_ids *columns, lc_exprs *list);

/* An expression over a scan's ids, as one over the positions in its whole schema. NULL stays. */
LC_MUST_USE lc_status lc_scan_positions(lc_ctx *cx, lc_arena *arena, const lc_scan_target *target,
                                        const lc_expr *expr, const lc_expr **out);
