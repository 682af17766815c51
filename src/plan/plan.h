/* plan.h: logical plans.
 *
 * Every column in a statement has a number of its own, its id, and a column in an expression is
 * such an id, not a position. So expressions and nodes can be moved without renumbering; positions
 * are worked out only when the plan is run. Plans live in the statement's arena.
 */
#pragma once

#include "expr/aggregate/aggregate.h"
#include "table/scan/scan.h"
#include "vector/compare.h"
#include "vector/source.h"

typedef LC_LIST(size_t) lc_ids;
struct lc_plan;

/* Rows that can be read only once, such as a caller's Arrow stream. */
typedef struct lc_one_shot {
    lc_source *source;
    size_t readers; /* with more than one, the rows are kept in `kept` */
    enum { LC_UNREAD, LC_SPENT, LC_KEPT } state;
    lc_batches kept;
    /* Optional: gives each reader the rows anew, so that none are kept. */
    lc_status (*reopen)(lc_ctx *cx, struct lc_one_shot *rows, lc_source **out);
    bool has_metadata; /* the last column is _metadata, which * leaves out */
} lc_one_shot;

/* What a scan reads: one of `dataset`, `text` and `rows`. */
typedef struct {
    const char *label;
    const lc_type *schema;
    const lc_dataset *dataset;
    const lc_source *text;
    lc_one_shot *rows;
    size_t first_id; /* of its first column; the others follow, and then a dataset's _metadata */
} lc_scan_target;

/* Beside each kind: the members that it uses. */
typedef enum {
    LC_PLAN_SCAN,      /* `target`, `condition` */
    LC_PLAN_VALUES,    /* `exprs`, row after row; `count` rows */
    LC_PLAN_RANGE,     /* `count` numbers from `start`, `step` apart */
    LC_PLAN_FILTER,    /* `condition` */
    LC_PLAN_PROJECT,   /* `exprs`, one for each column */
    LC_PLAN_AGGREGATE, /* the keys `exprs`, then `aggregates`: one for each of `made` */
    LC_PLAN_SORT,      /* `exprs` with their `orders`; `count` rows are wanted */
    LC_PLAN_LIMIT,     /* `count` rows, after the first `start` */
    LC_PLAN_UNION,     /* `exprs`, input after input: its value for each column */
    LC_PLAN_EXPAND,    /* `count` rows for each of its input's: `exprs`, row after row */
    LC_PLAN_WINDOW,    /* its input's columns and `made`, from `exprs` as `detail` lays them out */
    LC_PLAN_GENERATE,  /* the same, with any number of rows for each of its input's */
    LC_PLAN_JOIN,      /* two inputs, `join`, `condition`, `parameters` */
    LC_PLAN_NUMBER,    /* its input's columns, and in `made` how many earlier rows share `exprs` */
    LC_PLAN_SHARED,    /* `shared`; `exprs` name one of its columns for each of this node's */
    /* `made`, from `exprs` as for a union: the rows of the first input, then those of the second
     * over `level`, the rows before, for at most `count` levels */
    LC_PLAN_RECURSION,
} lc_plan_kind;

typedef enum {
    LC_INNER_JOIN,
    LC_LEFT_JOIN,
    LC_FULL_JOIN,
    LC_SINGLE_JOIN, /* a left join in which a second match is an error */
    LC_SEMI_JOIN,
    LC_ANTI_JOIN,
    /* Each left row, and in `made` whether it has a match. With a test in `exprs`, `made` is the
     * three-valued OR of that test over the matches, as IN needs. */
    LC_MARK_JOIN,
} lc_join_type;

static inline bool lc_join_has_pairs(lc_join_type type)
{
    return type <= LC_SINGLE_JOIN;
}

/* A plan that is run once for several readers. Once optimized, it is the first one's input. */
typedef struct {
    struct lc_plan *plan;
    bool is_listed;    /* by the optimizer */
    bool is_level;     /* of a recursion, which sets `stock`; `plan` only names the columns */
    const void *stock; /* its rows, once it has run */
} lc_shared_rows;

/* The start of what a WINDOW or GENERATE node knows beyond its expressions. */
typedef struct lc_plan_detail {
    void (*describe)(lc_bytes *out, const struct lc_plan *plan);
    size_t partition_count; /* of a window: its first expressions are the partition keys */
} lc_plan_detail;

#define LC_ALL_ROWS UINT64_MAX

typedef struct lc_plan {
    lc_plan_kind kind;
    LC_LIST(struct lc_plan *) inputs;
    lc_ids columns; /* what it puts out, in order; an id may be there twice */
    lc_ids made;

    const lc_expr *condition; /* or NULL */
    lc_exprs exprs;
    LC_LIST(lc_aggregate) aggregates;
    LC_LIST(lc_order) orders;
    const lc_scan_target *target;
    const lc_plan_detail *detail;
    uint64_t count;
    int64_t start, step;
    lc_join_type join;
    /* Until the optimizer has removed them: columns that the right input reads, and for each left
     * row their values. */
    lc_ids parameters;
    lc_exprs arguments;
    lc_shared_rows *shared, *level;
    double rows; /* an estimate, in plans with joins */

    struct lc_profile *profile; /* for EXPLAIN ANALYZE */
} lc_plan;

/* The columns of one statement, by id. */
typedef struct {
    lc_arena *arena;
    lc_fields columns;
} lc_column_table;

LC_MUST_USE lc_status lc_column_new(lc_ctx *cx, lc_column_table *table, const char *name,
                                    const lc_type *type, size_t *id);
/* A new column for the values of `value`. If that is a CHAR column, so is this one. */
LC_MUST_USE lc_status lc_column_for(lc_ctx *cx, lc_column_table *table, const char *name,
                                    const lc_expr *value, size_t *id);
LC_MUST_USE lc_status lc_column_ref(lc_ctx *cx, lc_column_table *table, size_t id,
                                    const lc_expr **out);
/* A struct of these columns. */
LC_MUST_USE lc_status lc_columns_schema(lc_ctx *cx, lc_column_table *table, const lc_ids *ids,
                                        const lc_type **out);

/* A place of an id in a list, or -1. */
ptrdiff_t lc_ids_find(const lc_ids *ids, size_t id);
LC_MUST_USE lc_status lc_ids_append(lc_ctx *cx, lc_arena *arena, lc_ids *to, const lc_ids *from);

/* A node that puts out its input's columns; with a NULL input, none. */
LC_MUST_USE lc_status lc_plan_new(lc_ctx *cx, lc_arena *arena, lc_plan_kind kind, lc_plan *input,
                                  lc_plan **out);
/* Puts a filter on top, unless the condition is NULL or TRUE. */
LC_MUST_USE lc_status lc_plan_filter(lc_ctx *cx, lc_arena *arena, const lc_expr *condition,
                                     lc_plan **plan);
/* Puts a projection with no columns yet on top. */
LC_MUST_USE lc_status lc_plan_project(lc_ctx *cx, lc_arena *arena, lc_plan **plan);
/* Adds a column to a projection. A bare column keeps its id. `id` may be NULL. */
LC_MUST_USE lc_status lc_project_add(lc_ctx *cx, lc_column_table *table, lc_plan *project,
                                     const char *name, const lc_expr *value, size_t *id);

/* Adds these columns of its input to a projection. */
LC_MUST_USE lc_status lc_project_pass(lc_ctx *cx, lc_column_table *table, lc_plan *project,
                                      const lc_ids *ids);
/* Joins *plan, as the left input, to `right`. `condition` may be NULL. */
LC_MUST_USE lc_status lc_plan_join(lc_ctx *cx, lc_arena *arena, lc_join_type type, lc_plan *right,
                                   const lc_expr *condition, lc_plan **plan);
/* Puts a numbering by these columns on top. */
LC_MUST_USE lc_status lc_plan_number(lc_ctx *cx, lc_column_table *table, const lc_ids *keys,
                                     lc_plan **plan, const lc_expr **number);
/* Turns a node, in place, into a reader of what it was, and makes a second with the same ids. */
LC_MUST_USE lc_status lc_plan_share(lc_ctx *cx, lc_column_table *table, lc_plan *plan,
                                    lc_plan **second);
/* Fails for a plan that is too deep to be walked on a small stack. */
LC_MUST_USE lc_status lc_plan_check_depth(lc_ctx *cx, const lc_plan *plan);
/* ANDs one more conjunct to a condition, which may be NULL. */
LC_MUST_USE lc_status lc_condition_add(lc_ctx *cx, lc_arena *arena, const lc_expr *conjunct,
                                       const lc_expr **condition);

/* Calls `visit` on each of a node's expressions, which it may replace. */
typedef lc_status lc_slot_fn(lc_ctx *cx, void *state, const lc_expr **slot);
LC_MUST_USE lc_status lc_plan_each_expr(lc_ctx *cx, lc_plan *plan, lc_slot_fn *visit, void *state);

/* One line, without its inputs. */
void lc_plan_describe(lc_bytes *out, const lc_column_table *table, const lc_plan *plan);
