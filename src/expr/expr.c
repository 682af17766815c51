/* expr.c: makes nodes, and folds the constant ones. */
#include "expr/node.h"
#include "expr/ranking.h"
#include "vector/reshape.h"

static bool fails_itself(const lc_expr *node)
{
    if (node->kind == LC_EXPR_CAST)
        return lc_cast_can_fail(node->args[0]->type, node->type, node->mode);
    if (node->kind != LC_EXPR_CALL)
        return false;
    const lc_function *function = node->function;
    return lc_compiles_late(node) || function->failure == LC_RAISES ||
           (function->failure == LC_NULL_WITHOUT_ANSI && !node->settings.ansi_off);
}

static lc_status summarize(lc_ctx *cx, lc_expr *node)
{
    size_t height = 0, size = 1;
    node->can_fail = fails_itself(node);
    node->is_volatile = node->kind == LC_EXPR_CALL && node->function->is_volatile;
    for (size_t i = 0; i < node->arg_count; i++) {
        const lc_expr *arg = node->args[i];
        node->can_fail |= arg->can_fail;
        node->is_volatile |= arg->is_volatile;
        height = LC_MAX(height, arg->height);
        size += arg->size;
    }
    if (height >= LC_EXPR_MAX_HEIGHT)
        return LC_FAIL(cx, LIMIT_EXCEEDED, "an expression is more than %d levels deep",
                       LC_EXPR_MAX_HEIGHT);
    if (size > LC_EXPR_MAX_SIZE)
        return LC_FAIL(cx, LIMIT_EXCEEDED, "an expression has more than %d parts",
                       LC_EXPR_MAX_SIZE);
    node->height = (uint16_t)(height + 1);
    node->size = (uint32_t)size;
    return LC_OK;
}

/* A pattern that fails as a value does is left for the first row that reaches it. */
static lc_status compile_pattern(lc_ctx *cx, lc_arena *arena, lc_expr *node)
{
    const lc_function *function = node->function;
    node->prepared = NULL;
    if (function->pattern >= node->arg_count || !lc_expr_is_value(node->args[function->pattern]))
        return LC_OK;
    SCOPED_BLOCK void *compiled = NULL;
    lc_str text = lc_vector_text(node->args[function->pattern]->value, 0);
    lc_status status = function->compile(cx, node, text, &compiled);
    if (status || !compiled)
        return status == LC_BAD_DATA ? LC_OK : status;
    node->prepared = compiled;
    return lc_arena_hold(cx, arena, compiled);
}

static bool is_constant(const lc_expr *node)
{
    if (node->is_volatile || node->kind == LC_EXPR_LAMBDA)
        return false;
    for (size_t i = 0; i < node->arg_count; i++)
        if (node->args[i]->kind != LC_EXPR_LITERAL)
            return false;
    return node->arg_count > 0 || node->kind == LC_EXPR_CALL;
}

static lc_status fold(lc_ctx *cx, lc_arena *arena, lc_expr *node)
{
    SCOPED_BLOCK lc_vector *value = NULL;
    lc_status status = lc_expr_eval_constant(cx, node, &value);
    if (status)
        return status == LC_BAD_DATA ? LC_OK : status;
    *node = (lc_expr){LC_EXPR_LITERAL,   node->type,  .value = value,
                      .is_folded = true, .height = 1, .size = 1};
    return lc_arena_hold(cx, arena, value);
}

lc_status lc_node_make(lc_ctx *cx, lc_arena *arena, const lc_expr *node, const lc_expr **out)
{
    lc_expr *made;
    TRY(LC_NEW(cx, arena, 1, &made));
    *made = *node;
    if (node->arg_count) {
        const lc_expr **args;
        TRY(LC_NEW(cx, arena, node->arg_count, &args));
        made->args = memcpy(args, node->args, node->arg_count * sizeof *args);
    }
    if (node->settings.zone)
        TRY(lc_arena_hold(cx, arena, node->settings.zone));
    if (node->kind == LC_EXPR_CALL && node->function->compile)
        TRY(compile_pattern(cx, arena, made));
    if (node->kind == LC_EXPR_AND || node->kind == LC_EXPR_OR)
        TRY(lc_ranking_prepare(cx, arena, made));
    TRY(summarize(cx, made));
    if (is_constant(made))
        TRY(fold(cx, arena, made));
    *out = made;
    return LC_OK;
}

lc_status lc_node_mark_folded(lc_ctx *cx, lc_arena *arena, const lc_expr **expr)
{
    if ((*expr)->kind != LC_EXPR_LITERAL || (*expr)->is_folded)
        return LC_OK;
    lc_expr folded = **expr;
    folded.is_folded = true;
    return lc_node_make(cx, arena, &folded, expr);
}

lc_status lc_expr_column(lc_ctx *cx, lc_arena *arena, size_t index, const char *name,
                         const lc_type *type, const lc_expr **out)
{
    return lc_node_make(cx, arena, &(lc_expr){LC_EXPR_COLUMN, type, .index = index, .name = name},
                        out);
}

static lc_status hold_literal(lc_ctx *cx, lc_arena *arena, const lc_vector *value,
                              const lc_expr **out)
{
    TRY(lc_arena_hold(cx, arena, value));
    return lc_node_make(cx, arena, &(lc_expr){LC_EXPR_LITERAL, value->type, .value = value}, out);
}

lc_status lc_expr_literal(lc_ctx *cx, lc_arena *arena, const lc_vector *vector, size_t row,
                          const lc_expr **out)
{
    SCOPED(lc_builder) builder = {0};
    SCOPED_BLOCK lc_vector *value = NULL;
    TRY(lc_builder_init(cx, &builder, vector->type));
    TRY(lc_builder_add_rows(cx, &builder, vector, row, 1));
    TRY(lc_builder_finish(cx, &builder, &value));
    return hold_literal(cx, arena, value, out);
}

lc_status lc_expr_null(lc_ctx *cx, lc_arena *arena, const lc_type *type, const lc_expr **out)
{
    SCOPED_BLOCK lc_vector *value = NULL;
    TRY(lc_vector_make_nulls(cx, type, 1, &value));
    return hold_literal(cx, arena, value, out);
}

lc_status lc_expr_integer(lc_ctx *cx, lc_arena *arena, const lc_type *type, lc_i128 value,
                          const lc_expr **out)
{
    SCOPED_BLOCK lc_vector *vector = NULL;
    TRY(lc_vector_make(cx, type, 1, &vector));
    lc_vector_set_integer(vector, 0, value);
    return hold_literal(cx, arena, vector, out);
}

lc_status lc_expr_string(lc_ctx *cx, lc_arena *arena, lc_str text, const lc_expr **out)
{
    SCOPED_BLOCK lc_vector *vector = NULL;
    SCOPED_BLOCK char *bytes = NULL;
    TRY(lc_vector_make(cx, LC_TYPE(LC_STRING), 1, &vector));
    if (text.size > LC_VIEW_INLINE) { /* a block of its exact size: there may be very many */
        TRY(LC_ALLOC(cx, text.size, &bytes));
        TRY(lc_vector_hold(cx, vector, bytes));
        text.data = memcpy(bytes, text.data, text.size);
    }
    vector->views[0] = lc_view_make(text.data, text.size);
    return hold_literal(cx, arena, vector, out);
}

lc_status lc_expr_field(lc_ctx *cx, lc_arena *arena, const lc_expr *parent, size_t index,
                        const lc_expr **out)
{
    const lc_field *field = &parent->type->fields[index];
    lc_expr node = {LC_EXPR_FIELD, field->type, 1, &parent, .index = index, .name = field->name};
    return lc_node_make(cx, arena, &node, out);
}

static lc_status refuse_cast(lc_ctx *cx, const lc_expr *value, const lc_type *type)
{
    lc_status status = LC_FAIL(cx, DATATYPE_MISMATCH_CAST_WITHOUT_SUGGESTION,
                               "cannot cast %s from %s to %s", lc_expr_label(cx, value).text,
                               lc_type_name(cx, value->type).text, lc_type_name(cx, type).text);
    if ((value->type->kind == LC_DATE && lc_is_numeric(type)) ||
        (type->kind == LC_DATE && lc_is_numeric(value->type)))
        cx->error.cause = &lc_class_DATATYPE_MISMATCH_CAST_WITH_FUNC_SUGGESTION;
    else if (lc_cast_allowed(value->type, type, LC_CAST_LEGACY) ||
             (value->type->kind == LC_DATE && type->kind == LC_BOOLEAN) ||
             (value->type->kind == LC_BOOLEAN && type->kind == LC_TIMESTAMP))
        cx->error.cause = &lc_class_DATATYPE_MISMATCH_CAST_WITH_CONF_SUGGESTION;
    if (value->type->kind == LC_DATE && lc_is_numeric(type))
        return lc_hint(cx, status, "unix_date() gives the days since 1970.");
    if (type->kind == LC_DATE && lc_is_numeric(value->type))
        return lc_hint(cx, status, "date_from_unix_date() takes days since 1970.");
    return status;
}

lc_status lc_expr_cast(lc_ctx *cx, lc_arena *arena, const lc_expr_settings *settings,
                       const lc_expr *value, const lc_type *type, lc_cast_mode mode,
                       const lc_expr **out)
{
    if (lc_type_identical(value->type, type)) {
        *out = value;
        return LC_OK;
    }
    if (!lc_cast_allowed(value->type, type, mode))
        return refuse_cast(cx, value, type);
    lc_expr node = {LC_EXPR_CAST, type,         1,
                    &value,       .mode = mode, .settings = *lc_settings_or_default(settings)};
    return lc_node_make(cx, arena, &node, out);
}

lc_status lc_node_coerce(lc_ctx *cx, lc_arena *arena, const lc_expr_settings *settings,
                         const lc_type *type, const lc_expr **expr)
{
    return lc_expr_cast(cx, arena, settings, *expr, type, lc_cast_mode_of(settings), expr);
}

lc_status lc_node_condition(lc_ctx *cx, lc_arena *arena, const char *user, const lc_expr **expr)
{
    lc_kind kind = (*expr)->type->kind;
    if (kind != LC_BOOLEAN && kind != LC_VOID)
        return LC_FAIL(cx, DATATYPE_MISMATCH_UNEXPECTED_INPUT_TYPE,
                       "%s needs a BOOLEAN, but %s is %s", user, lc_expr_label(cx, *expr).text,
                       lc_type_name(cx, (*expr)->type).text);
    return lc_node_coerce(cx, arena, NULL, LC_TYPE(LC_BOOLEAN), expr);
}
