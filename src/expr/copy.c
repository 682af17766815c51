/* copy.c: copies trees with their names, types and constants. */
#include "expr/copy.h"

#include "expr/node.h"

static bool has_value(const lc_expr *node)
{
    return node->kind == LC_EXPR_LITERAL || node->kind == LC_EXPR_IN;
}

/* A nested vector borrows its type. What binding prepared for a call lies in the statement's arena,
 * and only a pattern is compiled again for the copy. */
static bool find_borrower(void *found, const lc_expr *node)
{
    *(bool *)found |=
        has_value(node) ? lc_is_nested(node->value->type)
                        : node->kind == LC_EXPR_CALL && node->prepared && !node->function->compile;
    return !*(bool *)found;
}

LC_MUST_USE static lc_status copy_tree(lc_ctx *cx, lc_arena *arena, const lc_expr *expr,
                                       const lc_expr **out)
{
    lc_expr node = *expr;
    const lc_expr **args;
    TRY(LC_NEW(cx, arena, expr->arg_count + 1, &args));
    for (size_t i = 0; i < expr->arg_count; i++)
        TRY(copy_tree(cx, arena, expr->args[i], &args[i]));
    if (has_value(expr))
        TRY(lc_arena_hold(cx, arena, expr->value));
    if (expr->kind == LC_EXPR_IN)
        return lc_expr_in(cx, arena, args[0], expr->value, out);
    node.args = args;
    TRY(lc_type_copy(cx, arena, expr->type, &node.type));
    TRY(lc_arena_copy(cx, arena, expr->name, &node.name));
    return lc_node_make(cx, arena, &node, out);
}

lc_status lc_predicate_keep(lc_ctx *cx, lc_arena *arena, const lc_expr *predicate,
                            const lc_expr **out)
{
    lc_exprs conjuncts = {0}, kept = {0};
    TRY(lc_expr_conjuncts(cx, arena, predicate, &conjuncts));
    for (size_t i = 0; i < conjuncts.count; i++) {
        const lc_expr *conjunct = conjuncts.items[i];
        bool is_unfit = conjunct->is_volatile;
        lc_expr_walk(conjunct, find_borrower, &is_unfit);
        if (is_unfit)
            continue;
        TRY(copy_tree(cx, arena, conjunct, &conjunct));
        TRY(LC_ARENA_PUSH(cx, arena, &kept, conjunct));
    }
    return lc_expr_conjoin(cx, arena, &kept, out);
}
