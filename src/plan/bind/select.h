/* select.h: the state of binding one SELECT.
 *
 * Every clause is first bound over the columns of FROM, with a new column standing for each
 * aggregate call. If the query turns out to aggregate, the clauses are then rewritten over the
 * grouping keys, and a column of FROM that is left over is an error.
 */
#pragma once

#include "plan/bind/bind.h"
#include "plan/lookup.h"
#include "plan/reads.h"

typedef struct {
    const char *name;
    const lc_expr *value;
    lc_position at;
    bool is_aliased;
} lc_select_item;

typedef struct {
    const lc_syntax *node;
    const lc_expr *sought, *result;
} lc_selected_subquery;

/* Which clause is being bound, and so what it may hold. */
typedef enum {
    LC_IN_WHERE,
    LC_IN_ITEMS,
    LC_IN_GROUP_BY,
    LC_IN_HAVING,
    LC_IN_ORDER_BY,
} lc_clause;

typedef struct lc_select_binder {
    lc_binder binder;
    lc_planner *planner;
    lc_scope from;
    lc_clause clause;
    bool in_aggregate;
    LC_LIST(lc_select_item) items;

    lc_plan *aggregate; /* gathers keys and calls; it joins the plan if the query aggregates */
    lc_ids key_ids, call_ids;
    lc_lookup key_lookup, call_lookup, item_lookup;
    size_t searches; /* of `from` */
    bool aggregates;
    const lc_expr *having;
    lc_plan *sort; /* likewise */
    const lc_select *syntax;
    lc_subqueries subqueries;
    LC_LIST(lc_selected_subquery) selected_subqueries; /* which GROUP BY may repeat */
    struct lc_analytics *analytics; /* windows, generators and grouping sets; NULL until needed */
} lc_select_binder;

/* Takes over a subquery, and leaves *out NULL for any other node. */
LC_MUST_USE lc_status lc_bind_subquery(lc_ctx *cx, lc_select_binder *self, const lc_syntax *node,
                                       const lc_expr **out);
/* As a value, Spark's IN and NOT IN of a subquery are false where they would be NULL. */
LC_MUST_USE lc_status lc_settle_unknown(lc_ctx *cx, lc_select_binder *self, const lc_expr **value);
/* Does what lc_bind_aggregation does, with each waiting subquery joined below or above it. */
LC_MUST_USE lc_status lc_aggregate_with_subqueries(lc_ctx *cx, lc_select_binder *self);

/* Takes over a call of an aggregate function, and leaves *out NULL for any other node. */
LC_MUST_USE lc_status lc_bind_aggregate_call(lc_ctx *cx, lc_select_binder *self,
                                             const lc_syntax *node, const lc_expr **out);
LC_MUST_USE lc_status lc_bind_group_by(lc_ctx *cx, lc_select_binder *self, const lc_select *select);
/* Puts the aggregation and HAVING on the plan, and rewrites the items and sort keys over them. */
LC_MUST_USE lc_status lc_bind_aggregation(lc_ctx *cx, lc_select_binder *self,
                                          const lc_select *select);

/* Takes over a window function, grouping(), a time window or a misplaced generator. */
LC_MUST_USE lc_status lc_bind_analytic_call(lc_ctx *cx, lc_select_binder *self,
                                            const lc_syntax *node, const lc_expr **out);
/* Adds the items of a generator such as explode(x) AS y; *found is false for any other item. */
LC_MUST_USE lc_status lc_bind_generator_item(lc_ctx *cx, lc_select_binder *self,
                                             const lc_syntax *node, bool *found);
/* Where binding WHERE has put numberings between `plan` and `input`, moves the leading conjuncts
 * that do without them below. As in Spark, only the rows that pass those draw a random number. */
LC_MUST_USE lc_status lc_filter_before_numbering(lc_ctx *cx, lc_arena *arena, lc_plan *plan,
                                                 const lc_plan *input, const lc_expr **condition);
/* Makes a random item a column that later items can read. */
LC_MUST_USE lc_status lc_draw_item_early(lc_ctx *cx, lc_select_binder *self, lc_select_item *item);
/* If GROUP BY has a session window, gives its column a name. */
LC_MUST_USE lc_status lc_declare_session_window(lc_ctx *cx, lc_select_binder *self);
/* Puts the windows and generators on the plan, above any aggregation. */
LC_MUST_USE lc_status lc_bind_analytics(lc_ctx *cx, lc_select_binder *self);

/* For GROUP BY 2 and ORDER BY 2: whether the node is such a position. */
static inline bool lc_is_ordinal(const lc_syntax *node)
{
    lc_kind plain = node->at.dialect == LC_DIALECT_DELTALAKE ? LC_LONG : LC_INT;
    return node->kind == LC_SYNTAX_LITERAL && node->type->kind == plain;
}

/* The name of a select item that has bound, as its dialect has it. */
LC_MUST_USE lc_status lc_bind_item_name(lc_ctx *cx, lc_select_binder *self, const lc_syntax *node,
                                        const char **out);
