/* bind.h: syntax trees to bound expressions. Failures point at their place in the text. */
#pragma once

#include "expr/expr.h"
#include "sql/parser.h"

typedef struct {
    const char *name;
    const lc_vector *value; /* its first row */
} lc_parameter;

/* Embed this to give the callbacks more. Only `arena` and one of `schema` and `resolve` are
 * needed, and an expression without columns needs neither of those. */
typedef struct lc_binder {
    lc_arena *arena;
    lc_expr_settings settings;
    const lc_parameter *parameters;
    size_t parameter_count;

    /* Without `resolve`, names are the fields of this struct, by their index. */
    const lc_type *schema;
    /* Finds the column that the first *used of `names` stand for; the binder takes the rest as
     * fields. Fails with UNRESOLVED_COLUMN's class, as lc_unresolved_column does. */
    lc_status (*resolve)(lc_ctx *cx, struct lc_binder *binder, const lc_names *names, size_t *used,
                         const lc_expr **out);
    /* Optional. Appends what a STAR node stands for, to a list in the arena: for struct(*) and the
     * like. Each is a column or a field, whose name is kept. */
    lc_status (*expand_star)(lc_ctx *cx, struct lc_binder *binder, const lc_syntax *star,
                             lc_exprs *list);
    /* Optional. Offered each node before the binder looks at it, parents first, but for the names
     * of lambda variables. Sets *out to take the node over, and may call lc_bind for its parts.
     * The binder itself refuses aggregates, windows and subqueries. */
    lc_status (*intercept)(lc_ctx *cx, struct lc_binder *binder, const lc_syntax *node,
                           const lc_expr **out);

    lc_exprs variables;  /* the binder's own: those of the enclosing lambdas */
    bool has_translated; /* something of the deltalake dialect meant what its words do not in Spark
                          */
} lc_binder;

LC_MUST_USE lc_status lc_bind(lc_ctx *cx, lc_binder *binder, const lc_syntax *node,
                              const lc_expr **out);
/* The same, and it must be BOOLEAN. `clause` is for the message: "WHERE". */
LC_MUST_USE lc_status lc_bind_predicate(lc_ctx *cx, lc_binder *binder, const lc_syntax *node,
                                        const char *clause, const lc_expr **out);
/* Parses Spark SQL and binds it to the fields of `schema`, which may be NULL: for constraints,
 * generated columns and tests. */
LC_MUST_USE lc_status lc_bind_text(lc_ctx *cx, lc_arena *arena, const lc_expr_settings *settings,
                                   const lc_type *schema, const char *text, const lc_expr **out);

/* Spark SQL to store for a predicate over the fields of `schema`, given its syntax and its text in
 * any dialect. It keeps the user's words where they mean the same. */
LC_MUST_USE lc_status lc_bind_portable_text(lc_ctx *cx, lc_arena *arena, const lc_type *schema,
                                            const lc_syntax *node, const char *text,
                                            const char **out);

/* Spark's name for a select item that has bound: its alias, a column's own name, or text such as
 * (a + 1) and count(DISTINCT x). It works from the syntax, so aggregates and windows need nothing
 * more. It calls `resolve` to tell qualifiers from fields, and never `intercept`. */
LC_MUST_USE lc_status lc_bind_name(lc_ctx *cx, lc_binder *binder, const lc_syntax *node,
                                   const char **out);

/* Fails for a name that matches nothing. `nearest` is a suggestion, or NULL. */
LC_MUST_USE lc_status lc_unresolved_column(lc_ctx *cx, const lc_names *names, const char *nearest);
