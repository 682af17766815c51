/* expr.h: bound scalar expressions, and their evaluation.
 *
 * A tree lives in an arena and never changes, so subtrees may be shared and many threads may
 * evaluate one at once. It carries the settings that it was bound under. Every node has its final
 * type, and implicit casts are nodes like any other. Constructors coerce their arguments as Spark
 * does and fold constants, so the node that comes back may be of another kind than was asked for.
 * A constant that fails (1 / 0) stays unfolded, and fails on the first row that reaches it.
 */
#pragma once

#include "base/zone.h"
#include "vector/vector.h"

/* Zeroed settings are Spark 4's defaults: UTC, and ANSI mode on. So is a NULL pointer to them. */
typedef struct {
    const lc_zone *zone; /* the session's; a tree retains it */
    bool ansi_off;       /* overflow wraps, and bad casts and division by zero give NULL */
    int64_t now;         /* the instant at which the statement began */
    const char *schema;  /* the current one; NULL for "default" */
    bool *reads_clock;   /* optional: binding sets it when it uses `now` */
} lc_expr_settings;

typedef enum {
    LC_EXPR_COLUMN,  /* batch column `index` */
    LC_EXPR_LITERAL, /* `value` */
    LC_EXPR_FIELD,   /* field `index` of the struct args[0] */
    LC_EXPR_CAST,    /* args[0] to `type`, by `mode` */
    LC_EXPR_AND,     /* two or more args, as if from left to right */
    LC_EXPR_OR,      /* the same */
    LC_EXPR_NOT,     /* IS NOT NULL is NOT over IS_NULL */
    LC_EXPR_IS_NULL,
    LC_EXPR_COMPARE, /* args[0] `comparison` args[1], which are of one type */
    LC_EXPR_IN,      /* args[0] among the rows of `value`, which may hold NULL */
    LC_EXPR_CASE,    /* condition, result, condition, result, …, else */
    LC_EXPR_COALESCE,
    LC_EXPR_CALL,     /* `function` */
    LC_EXPR_LAMBDA,   /* an argument of a call: args[0], over the variables from `index` on */
    LC_EXPR_VARIABLE, /* lambda variable `index`, counted from the outermost */
} lc_expr_kind;

/* LC_SAME is <=>. */
typedef enum { LC_EQ, LC_NE, LC_LT, LC_LE, LC_GT, LC_GE, LC_SAME } lc_comparison;

typedef enum {
    LC_CAST_ANSI,     /* fails on malformed text and on overflow; rounds and truncates */
    LC_CAST_TRY,      /* gives NULL where that fails */
    LC_CAST_LEGACY,   /* as with ANSI mode off: integers wrap, other failures give NULL */
    LC_CAST_LOSSLESS, /* fails also where the value would change: see cast.h */
} lc_cast_mode;

typedef struct lc_expr {
    lc_expr_kind kind;
    const lc_type *type;
    size_t arg_count;
    const struct lc_expr *const *args;
    union {
        size_t index;
        const lc_vector *value; /* flat; a literal has one row */
        lc_comparison comparison;
        lc_cast_mode mode;
        const struct lc_function *function;
    };
    const char *name; /* of a column or variable, for printing */
    bool can_fail;    /* on some value, here or below: don't move it ahead of a filter */
    bool is_volatile; /* rand() and its like, here or below: don't copy or move it */
    /* The rest is this layer's. */
    bool is_folded; /* a literal that was not written as one */
    uint16_t height;
    uint32_t size;
    lc_expr_settings settings;
    const void *prepared; /* a hash set, a compiled pattern */
} lc_expr;

typedef LC_LIST(const lc_expr *) lc_exprs;

/* ---- Making. Names and types are borrowed; arrays of arguments are copied. ---- */

LC_MUST_USE lc_status lc_expr_column(lc_ctx *cx, lc_arena *arena, size_t index, const char *name,
                                     const lc_type *type, const lc_expr **out);
/* One row of a vector in any form. */
LC_MUST_USE lc_status lc_expr_literal(lc_ctx *cx, lc_arena *arena, const lc_vector *vector,
                                      size_t row, const lc_expr **out);
LC_MUST_USE lc_status lc_expr_null(lc_ctx *cx, lc_arena *arena, const lc_type *type,
                                   const lc_expr **out);
/* Of any type that lc_vector_set_integer takes, BOOLEAN among them. */
LC_MUST_USE lc_status lc_expr_integer(lc_ctx *cx, lc_arena *arena, const lc_type *type,
                                      lc_i128 value, const lc_expr **out);
LC_MUST_USE lc_status lc_expr_string(lc_ctx *cx, lc_arena *arena, lc_str text, const lc_expr **out);
LC_MUST_USE lc_status lc_expr_field(lc_ctx *cx, lc_arena *arena, const lc_expr *parent,
                                    size_t index, const lc_expr **out);
/* Fails unless lc_cast_allowed. Returns `value` itself if it has the type already. */
LC_MUST_USE lc_status lc_expr_cast(lc_ctx *cx, lc_arena *arena, const lc_expr_settings *settings,
                                   const lc_expr *value, const lc_type *type, lc_cast_mode mode,
                                   const lc_expr **out);
/* `kind` is LC_EXPR_AND or LC_EXPR_OR, of any number of operands: AND of none is TRUE. */
LC_MUST_USE lc_status lc_expr_junction(lc_ctx *cx, lc_arena *arena, lc_expr_kind kind,
                                       const lc_expr *const *operands, size_t count,
                                       const lc_expr **out);
LC_MUST_USE lc_status lc_expr_not(lc_ctx *cx, lc_arena *arena, const lc_expr *operand,
                                  const lc_expr **out);
LC_MUST_USE lc_status lc_expr_is_null(lc_ctx *cx, lc_arena *arena, const lc_expr *operand,
                                      const lc_expr **out);
LC_MUST_USE lc_status lc_expr_compare(lc_ctx *cx, lc_arena *arena, const lc_expr_settings *settings,
                                      lc_comparison comparison, const lc_expr *left,
                                      const lc_expr *right, const lc_expr **out);
/* `operand` IN (the rows of `values`), which are of its type. */
LC_MUST_USE lc_status lc_expr_in(lc_ctx *cx, lc_arena *arena, const lc_expr *operand,
                                 const lc_vector *values, const lc_expr **out);
/* `args` as for LC_EXPR_CASE; with an even count, the last result is NULL. */
LC_MUST_USE lc_status lc_expr_case(lc_ctx *cx, lc_arena *arena, const lc_expr_settings *settings,
                                   const lc_expr *const *args, size_t count, const lc_expr **out);
/* Any function of the function table, operators such as "+" and "like" among them. */
LC_MUST_USE lc_status lc_expr_call(lc_ctx *cx, lc_arena *arena, const lc_expr_settings *settings,
                                   const char *name, const lc_expr *const *args, size_t count,
                                   const lc_expr **out);

/* ---- Inspecting and rewriting ---- */

/* The same tree, whatever its columns are called; a + b equals b + a, and a < b equals b > a.
 * A volatile tree equals only itself. */
bool lc_expr_equal(const lc_expr *a, const lc_expr *b);
/* Whether it is the literal TRUE. */
bool lc_expr_is_true(const lc_expr *expr);

/* What a path such as a.b.c starts from; anything but a field is its own. */
static inline const lc_expr *lc_expr_base(const lc_expr *path)
{
    while (path->kind == LC_EXPR_FIELD)
        path = path->args[0];
    return path;
}

/* Calls `visit` on each node, parents first. It returns false to skip the node's arguments. */
void lc_expr_walk(const lc_expr *expr, bool (*visit)(void *state, const lc_expr *node),
                  void *state);
/* Sets used[index] for each column that the tree reads. */
void lc_expr_mark_columns(const lc_expr *expr, bool *used);

/* Offered each node, parents first. Leaves *out NULL to keep the node and go on into its
 * arguments, or sets it to a replacement of the same type, which is not visited. */
typedef lc_status lc_rewrite_fn(lc_ctx *cx, void *state, const lc_expr *node, const lc_expr **out);
/* Shares the subtrees that did not change, and folds those that became constant. */
LC_MUST_USE lc_status lc_expr_rewrite(lc_ctx *cx, lc_arena *arena, const lc_expr *expr,
                                      lc_rewrite_fn *rewrite, void *state, const lc_expr **out);
/* Column `index` becomes column map[index]. */
LC_MUST_USE lc_status lc_expr_remap(lc_ctx *cx, lc_arena *arena, const lc_expr *expr,
                                    const size_t *map, const lc_expr **out);
/* Column `index` becomes columns[index], unless that is NULL. */
LC_MUST_USE lc_status lc_expr_substitute(lc_ctx *cx, lc_arena *arena, const lc_expr *expr,
                                         const lc_expr *const *columns, const lc_expr **out);

/* Appends the operands of an AND, or else the predicate itself, to a list in the arena. TRUE and
 * a NULL pointer add nothing. */
LC_MUST_USE lc_status lc_expr_conjuncts(lc_ctx *cx, lc_arena *arena, const lc_expr *predicate,
                                        lc_exprs *list);
/* Their AND; a NULL pointer if the list is empty. */
LC_MUST_USE lc_status lc_expr_conjoin(lc_ctx *cx, lc_arena *arena, const lc_exprs *list,
                                      const lc_expr **out);

/* As Spark SQL that binds to the same tree. */
void lc_expr_print(lc_bytes *out, const lc_expr *expr);
/* The same, cut for a message. */
lc_label lc_expr_label(lc_ctx *cx, const lc_expr *expr);
/* The failures of any kind of function. `index` counts from 0, and `wanted` follows "must be". */
LC_MUST_USE lc_status lc_refuse_argument(lc_ctx *cx, const char *function, size_t index,
                                         const lc_expr *argument, const char *wanted);
LC_MUST_USE lc_status lc_refuse_argument_count(lc_ctx *cx, const char *function, size_t count,
                                               const char *usage);

/* ---- Evaluating. Columns of the batch that the tree does not read may be NULL pointers. ---- */

/* A vector of batch->rows rows, in any form. */
LC_MUST_USE lc_status lc_expr_eval(lc_ctx *cx, const lc_expr *expr, const lc_batch *batch,
                                   lc_vector **out);
/* The same for the given rows alone: a vector of `count` rows. */
LC_MUST_USE lc_status lc_expr_eval_rows(lc_ctx *cx, const lc_expr *expr, const lc_batch *batch,
                                        const uint32_t *rows, size_t count, lc_vector **out);
/* The one row of a tree that reads no column; flat. */
LC_MUST_USE lc_status lc_expr_eval_constant(lc_ctx *cx, const lc_expr *expr, lc_vector **out);

/* Writes the numbers of the rows where a BOOLEAN predicate is true, in order. `rows` has room for
 * batch->rows of them. */
LC_MUST_USE lc_status lc_expr_select(lc_ctx *cx, const lc_expr *predicate, const lc_batch *batch,
                                     uint32_t *rows, size_t *count);
/* The same among the *count ascending rows that `rows` holds already. */
LC_MUST_USE lc_status lc_expr_refine(lc_ctx *cx, const lc_expr *predicate, const lc_batch *batch,
                                     uint32_t *rows, size_t *count);
