/* once.c: keeps a random operand to one draw for each row, in a form that names it several times.
 *
 * x BETWEEN a AND b becomes transform(array(x), v -> v >= a AND v <= b)[0].
 */
#include "expr/node.h"

typedef struct {
    const lc_expr *operand, *variable;
    size_t uses;
} sharing;

/* A lambda inside the body could not see the new variable, so it keeps its own draws. */
static bool count_uses(void *state, const lc_expr *node)
{
    sharing *self = state;
    self->uses += node == self->operand;
    return node != self->operand && node->kind != LC_EXPR_LAMBDA;
}

static lc_status use_variable(lc_ctx *cx, void *state, const lc_expr *node, const lc_expr **out)
{
    (void)cx;
    const sharing *self = state;
    *out = node == self->operand ? self->variable : node->kind == LC_EXPR_LAMBDA ? node : NULL;
    return LC_OK;
}

static bool note_variable(void *state, const lc_expr *node)
{
    size_t *count = state;
    if (node->kind == LC_EXPR_VARIABLE)
        *count = LC_MAX(*count, node->index + 1);
    return true;
}

size_t lc_node_variable_count(const lc_expr *expr)
{
    size_t count = 0;
    lc_expr_walk(expr, note_variable, &count);
    return count;
}

static lc_status apply_lambda(lc_ctx *cx, lc_arena *arena, const lc_expr *lambda,
                              const lc_expr *value, const lc_expr **out)
{
    const lc_expr *args[2] = {NULL, NULL};
    lc_binding call;
    TRY(lc_expr_call(cx, arena, NULL, "array", &value, 1, &args[0]));
    TRY(lc_binding_begin(cx, arena, NULL, "transform", args, 2, &call));
    TRY(lc_node_make(cx, arena, lambda, &call.args[1]));
    TRY(lc_binding_finish(cx, &call, &args[0]));
    TRY(lc_expr_integer(cx, arena, LC_TYPE(LC_INT), 0, &args[1]));
    return lc_expr_call(cx, arena, NULL, "get", args, 2, out);
}

lc_status lc_node_draw_once(lc_ctx *cx, lc_arena *arena, const lc_expr *operand,
                            const lc_expr **body)
{
    if (!operand->is_volatile)
        return LC_OK;
    while (operand->kind == LC_EXPR_CAST) /* which a comparison may have taken off */
        operand = operand->args[0];
    sharing self = {operand};
    lc_expr_walk(*body, count_uses, &self);
    if (self.uses < 2)
        return LC_OK;
    lc_expr variable = {LC_EXPR_VARIABLE, operand->type, .index = lc_node_variable_count(*body),
                        .name = "drawn"};
    TRY(lc_node_make(cx, arena, &variable, &self.variable));
    TRY(lc_expr_rewrite(cx, arena, *body, use_variable, &self, body));
    lc_expr lambda = {LC_EXPR_LAMBDA, (*body)->type,           1,
                      body,           .index = variable.index, .name = variable.name};
    return apply_lambda(cx, arena, &lambda, operand, body);
}
