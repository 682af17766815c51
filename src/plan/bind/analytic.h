/* analytic.h: the windows, generators and grouping sets of one SELECT.
 *
 * As with aggregates, a new column stands for each call while the clauses are bound. The nodes
 * that make those columns are put on the plan afterwards.
 */
#pragma once

#include "plan/analytic.h"
#include "plan/bind/analytic_errors.h"
#include "plan/bind/select.h"

/* A call of grouping or grouping_id. */
typedef struct {
    lc_exprs args;
    size_t id;
    bool is_id;
} lc_grouping_call;

typedef struct lc_analytics {
    LC_LIST(lc_plan *) nodes; /* WINDOW, GENERATE and PROJECT, without inputs, as written */
    lc_ids made;              /* by any of them */
    const lc_plan *time_window;
    const struct lc_session_window *session_window;
    const lc_expr *place; /* numbers the rows that are selected */
    LC_LIST(lc_ids) sets; /* each by the places of its keys; none for a plain GROUP BY */
    LC_LIST(lc_grouping_call) groupings;
} lc_analytics;

/* Makes self->analytics, unless it is there. */
LC_MUST_USE lc_status lc_analytics_start(lc_ctx *cx, lc_select_binder *self);
/* Fails if an expression reads the result of a window function or generator. */
LC_MUST_USE lc_status lc_refuse_analytics(lc_ctx *cx, const lc_select_binder *self,
                                          const lc_expr *expr, const char *place);
/* Binds each argument of a call, and appends it to a list in the arena. */
LC_MUST_USE lc_status lc_bind_call_arguments(lc_ctx *cx, lc_binder *binder, const lc_syntax *node,
                                             lc_exprs *list);
/* Binds a call of the aggregate call->function, without adding it to any node. */
LC_MUST_USE lc_status lc_bind_aggregate(lc_ctx *cx, lc_select_binder *self, const lc_syntax *node,
                                        lc_aggregate *call);
/* A binder whose names are just those of `from`, and which takes over no node. */
void lc_plain_binder(lc_planner *planner, const lc_scope *from, lc_select_binder *out);

const lc_analytic_function *lc_window_function_find(const char *name);
LC_MUST_USE lc_status lc_bind_window_call(lc_ctx *cx, lc_select_binder *self, const lc_syntax *node,
                                          const lc_expr **out);
/* Sets the call's frame, and appends what its edges read to its inputs. */
LC_MUST_USE lc_status lc_bind_frame(lc_ctx *cx, lc_binder *binder, const lc_window_syntax *window,
                                    const lc_exprs *sort_keys, lc_window_call *call,
                                    lc_exprs *inputs);

/* window(time, …): puts its node under the rest of the SELECT, and names its column "window". */
LC_MUST_USE lc_status lc_bind_time_window(lc_ctx *cx, lc_select_binder *self, const lc_syntax *node,
                                          const lc_expr **out);

/* A call of session_window; and before the aggregation, the nodes that compute it. */
LC_MUST_USE lc_status lc_bind_session_window(lc_ctx *cx, lc_select_binder *self,
                                             const lc_syntax *node, const lc_expr **out);
LC_MUST_USE lc_status lc_place_session_window(lc_ctx *cx, lc_select_binder *self);
/* Puts max(value) OVER (PARTITION BY keys [ORDER BY order] ROWS BETWEEN UNBOUNDED PRECEDING AND
 * end) on top of a plan. */
LC_MUST_USE lc_status lc_plan_window_max(lc_ctx *cx, lc_column_table *table, const lc_exprs *keys,
                                         const lc_expr *order, lc_window_edge end,
                                         const lc_expr *value, lc_plan **plan, const lc_expr **out);
/* A call for which lc_function_reads_place. */
LC_MUST_USE lc_status lc_bind_call_at_place(lc_ctx *cx, lc_select_binder *self,
                                            const lc_syntax *node, const lc_expr **out);

/* One key of GROUP BY, and its place among the keys. */
LC_MUST_USE lc_status lc_bind_group_key(lc_ctx *cx, lc_select_binder *self, const lc_syntax *node,
                                        size_t *place);
/* A GROUP BY that has ROLLUP, CUBE or GROUPING SETS. */
LC_MUST_USE lc_status lc_bind_grouping_sets(lc_ctx *cx, lc_select_binder *self,
                                            const lc_select *select);
LC_MUST_USE lc_status lc_bind_grouping_call(lc_ctx *cx, lc_select_binder *self,
                                            const lc_syntax *node, const lc_expr **out);
/* Puts a copy of each row for each set on the plan, and has the aggregation group those. */
LC_MUST_USE lc_status lc_expand_grouping_sets(lc_ctx *cx, lc_select_binder *self);
