/* bind.h: the parts of the query binder. Each gives a plan and the names of its columns. */
#pragma once

#include "plan/bind/scope.h"
#include "vector/format.h"

/* A query's scope has one entry for each column of its plan, in order. */
LC_MUST_USE lc_status lc_bind_query(lc_ctx *cx, lc_planner *planner, const lc_query *query,
                                    lc_scope *out);
/* The names and types of such a scope, and its optimized plan. */
LC_MUST_USE lc_status lc_scope_schema(lc_ctx *cx, lc_planner *planner, const lc_scope *scope,
                                      const lc_type **out);
LC_MUST_USE lc_status lc_plan_scope(lc_ctx *cx, lc_planner *planner, const lc_scope *scope,
                                    lc_planned *out);
/* A SELECT with its ORDER BY; LIMIT is left to the caller. */
LC_MUST_USE lc_status lc_bind_select(lc_ctx *cx, lc_planner *planner, const lc_select *select,
                                     const lc_sort_items *order_by, lc_scope *out);
/* ORDER BY over the result of anything else. */
LC_MUST_USE lc_status lc_bind_order(lc_ctx *cx, lc_planner *planner, const lc_sort_items *order_by,
                                    lc_scope *scope);
LC_MUST_USE lc_status lc_bind_values(lc_ctx *cx, lc_planner *planner, const lc_query *query,
                                     lc_scope *out);
LC_MUST_USE lc_status lc_bind_set_operation(lc_ctx *cx, lc_planner *planner, const lc_query *query,
                                            lc_scope *out);

LC_MUST_USE lc_status lc_bind_relation(lc_ctx *cx, lc_planner *planner, const lc_relation *relation,
                                       lc_scope *out);
LC_MUST_USE lc_status lc_bind_join(lc_ctx *cx, lc_planner *planner, const lc_relation *relation,
                                   lc_scope *out);
LC_MUST_USE lc_status lc_bind_table(lc_ctx *cx, lc_planner *planner, const lc_relation *relation,
                                    lc_scope *out);
/* A path, or a name in the catalog. */
LC_MUST_USE lc_status lc_bind_named_table(lc_ctx *cx, lc_planner *planner,
                                          const lc_relation *relation, lc_scope *out);
/* A constant argument of a table function, as text. */
LC_MUST_USE lc_status lc_bind_text_argument(lc_ctx *cx, lc_planner *planner, const lc_syntax *node,
                                            const char **out);
LC_MUST_USE lc_status lc_bind_table_function(lc_ctx *cx, lc_planner *planner, const lc_syntax *call,
                                             lc_scope *out);
/* Its alias and column names are those of the generated columns alone. */
LC_MUST_USE lc_status lc_bind_lateral_view(lc_ctx *cx, lc_planner *planner,
                                           const lc_relation *relation, lc_scope *out);
LC_MUST_USE lc_status lc_bind_sample(lc_ctx *cx, lc_planner *planner, const lc_relation *relation,
                                     lc_scope *out);
/* Either count may be NULL. */
LC_MUST_USE lc_status lc_bind_limit(lc_ctx *cx, lc_planner *planner, const lc_syntax *limit,
                                    const lc_syntax *offset, lc_scope *scope);
/* PIVOT or UNPIVOT. */
LC_MUST_USE lc_status lc_bind_pivot(lc_ctx *cx, lc_planner *planner, const lc_relation *relation,
                                    lc_scope *out);
/* *found is false if the name is no WITH query, input or temporary view. */
LC_MUST_USE lc_status lc_bind_named_query(lc_ctx *cx, lc_planner *planner, const char *name,
                                          lc_scope *out, bool *found);
LC_MUST_USE lc_status lc_bind_view(lc_ctx *cx, lc_planner *planner, const lc_temp_view *view,
                                   lc_scope *out);

LC_MUST_USE lc_status lc_bind_stored(lc_ctx *cx, lc_planner *planner, const lc_catalog_entry *entry,
                                     lc_scope *out);
/* *found is false unless the name is in information_schema. Rows that cannot pass `where`, which
 * may be NULL, may be left out. */
LC_MUST_USE lc_status lc_bind_information(lc_ctx *cx, lc_planner *planner, const lc_names *name,
                                          const lc_syntax *where, lc_scope *out, bool *found);

LC_MUST_USE lc_status lc_bind_input(lc_ctx *cx, lc_planner *planner, const lc_named_input *input,
                                    lc_scope *out);

/* A scan of every column. It fills in the target's schema and ids. */
LC_MUST_USE lc_status lc_bind_scan(lc_ctx *cx, lc_planner *planner, lc_scan_target target,
                                   lc_scope *out);
LC_MUST_USE lc_status lc_bind_files(lc_ctx *cx, lc_planner *planner, const char *path,
                                    lc_pairs options, const lc_type *schema, lc_scope *out);

/* The value of an expression without columns, flat and of one row. The arena holds it. */
LC_MUST_USE lc_status lc_bind_constant(lc_ctx *cx, lc_planner *planner, const lc_syntax *node,
                                       const lc_vector **out);
/* The same as a version or a time. With the kind LC_AT_LATEST, its type says which. */
LC_MUST_USE lc_status lc_bind_as_of(lc_ctx *cx, lc_planner *planner, const lc_syntax *node,
                                    lc_as_of_kind kind, lc_as_of *out);

/* A query of WITH RECURSIVE that is being bound. Set `cte`. */
typedef struct lc_recursion {
    const lc_cte *cte;
    lc_shared_rows *level; /* once its anchor is bound */
    bool is_used;
} lc_recursion;
/* Its body, which is a union; and its name, where it reads itself. */
LC_MUST_USE lc_status lc_bind_recursion(lc_ctx *cx, lc_planner *planner, lc_recursion *recursion,
                                        lc_scope *out);
LC_MUST_USE lc_status lc_bind_last_level(lc_ctx *cx, lc_planner *planner, lc_recursion *recursion,
                                         lc_scope *out);

/* The names around a subquery. Those that it uses become the parameters of its join. */
typedef struct lc_outer {
    const lc_scope *scope;
    lc_plan *join;
    /* For a subquery in HAVING, which can use the aggregates of that SELECT. */
    struct lc_select_binder *select;
    struct lc_outer *around;
} lc_outer;
/* As lc_scope_find, among those. */
LC_MUST_USE lc_status lc_outer_find(lc_ctx *cx, lc_planner *planner, const lc_names *names,
                                    size_t *used, const lc_expr **out);

/* Turns a value of the query around into a parameter. */
LC_MUST_USE lc_status lc_outer_pass(lc_ctx *cx, lc_planner *planner, const lc_expr *column,
                                    const lc_expr **out);

/* Joins that wait for their left input. */
typedef LC_LIST(lc_plan *) lc_subqueries;
LC_MUST_USE lc_status lc_subquery_attach(lc_ctx *cx, lc_arena *arena, lc_plan *join,
                                         lc_plan **plan);
/* Leaves the list empty. */
LC_MUST_USE lc_status lc_subqueries_attach(lc_ctx *cx, lc_planner *planner, lc_subqueries *list,
                                           lc_plan **plan);
/* The predicate of ON, which reads the results of `subqueries`. */
LC_MUST_USE lc_status lc_bind_join_condition(lc_ctx *cx, lc_planner *planner, const lc_scope *scope,
                                             const lc_syntax *node, lc_subqueries *subqueries,
                                             const lc_expr **out);

/* An expression over the rows of `scope`: a predicate if `keyword` names its place, else a value.
 * It reads the results of the subqueries that it appends. */
LC_MUST_USE lc_status lc_bind_over_rows(lc_ctx *cx, lc_planner *planner, const lc_scope *scope,
                                        const lc_syntax *node, const char *keyword,
                                        lc_subqueries *subqueries, const lc_expr **out);
/* Calls `bind` where the WITH queries of `with`, which may be NULL, can be named. */
LC_MUST_USE lc_status lc_bind_under(lc_ctx *cx, lc_planner *planner, const lc_query *with,
                                    lc_status (*bind)(lc_ctx *cx, void *state), void *state);

/* Removes the repeats among a plan's rows. Its columns get new ids, which `scope` follows. */
LC_MUST_USE lc_status lc_bind_distinct(lc_ctx *cx, lc_planner *planner, lc_scope *scope);

#define LC_FAIL_AT(cx, position, ...) \
    lc_failed(lc_sql_locate(cx, LC_FAIL(cx, __VA_ARGS__), position))
