/* node.h: what the constructors of this layer share. */
#pragma once

#include "expr/function.h"

/* Implicit casts and functions that others define make a tree taller than its text. */
enum { LC_EXPR_MAX_HEIGHT = 1000, LC_EXPR_MAX_SIZE = 1 << 23 };

/* The `variant` of int(x) and its like, whose column Spark names as it does that of a cast. */
enum { LC_SHORT_FOR_CAST = 1 };

static inline const lc_expr_settings *lc_settings_or_default(const lc_expr_settings *settings)
{
    static const lc_expr_settings defaults = {0};
    return settings ? settings : &defaults;
}

static inline bool lc_expr_is_null_literal(const lc_expr *expr)
{
    return expr->kind == LC_EXPR_LITERAL && lc_vector_is_null(expr->value, 0);
}

static inline bool lc_expr_is_value(const lc_expr *expr)
{
    return expr->kind == LC_EXPR_LITERAL && !lc_vector_is_null(expr->value, 0);
}

/* Copies a node and its array of arguments into the arena, works out the members that follow from
 * them, compiles a constant pattern, and folds it. The arguments have the right types already. */
LC_MUST_USE lc_status lc_node_make(lc_ctx *cx, lc_arena *arena, const lc_expr *node,
                                   const lc_expr **out);
/* The same literal, as the result of folding. Anything else stays as it is. */
LC_MUST_USE lc_status lc_node_mark_folded(lc_ctx *cx, lc_arena *arena, const lc_expr **expr);
/* A cast in the session's mode, in place. */
LC_MUST_USE lc_status lc_node_coerce(lc_ctx *cx, lc_arena *arena, const lc_expr_settings *settings,
                                     const lc_type *type, const lc_expr **expr);
/* Takes BOOLEAN and NULL. `user` is for the message: "AND". */
LC_MUST_USE lc_status lc_node_condition(lc_ctx *cx, lc_arena *arena, const char *user,
                                        const lc_expr **expr);
LC_MUST_USE lc_status lc_node_coalesce(lc_ctx *cx, lc_arena *arena,
                                       const lc_expr_settings *settings, const lc_expr *const *args,
                                       size_t count, const lc_expr **out);
/* args[0] IN (the others), of any types, constant or not. */
LC_MUST_USE lc_status lc_node_in_list(lc_ctx *cx, lc_arena *arena, const lc_expr_settings *settings,
                                      const lc_expr *const *args, size_t count,
                                      const lc_expr **out);

/* If *body has a volatile operand more than once, makes it evaluate that just once for each row. */
LC_MUST_USE lc_status lc_node_draw_once(lc_ctx *cx, lc_arena *arena, const lc_expr *operand,
                                        const lc_expr **body);
/* One more than the highest number of a lambda variable that the tree reads; 0 if it reads none. */
size_t lc_node_variable_count(const lc_expr *expr);

/* Spark's decimal for a type of number. It holds every value, unless that is FLOAT or DOUBLE. */
const lc_type *lc_decimal_type_for(const lc_type *type);
/* The same beside a decimal operand, where an integer literal counts only its own digits. */
const lc_type *lc_decimal_operand_type(const lc_expr *operand);
bool lc_cast_can_fail(const lc_type *from, const lc_type *to, lc_cast_mode mode);

/* Chooses the row for a call and casts the arguments. Lambdas are NULL in `args` until they are
 * bound, and the rest is then left to lc_binding_finish. */
LC_MUST_USE lc_status lc_binding_begin(lc_ctx *cx, lc_arena *arena,
                                       const lc_expr_settings *settings, const char *name,
                                       const lc_expr *const *args, size_t count, lc_binding *out);
LC_MUST_USE lc_status lc_binding_finish(lc_ctx *cx, lc_binding *call, const lc_expr **out);

/* One value as SQL. */
void lc_literal_print(lc_bytes *out, const lc_vector *vector, size_t row);
const char *lc_comparison_symbol(lc_comparison comparison);
/* With its operands swapped: < for >. */
lc_comparison lc_comparison_mirror(lc_comparison comparison);
