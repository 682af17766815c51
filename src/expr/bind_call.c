/* bind_call.c: binds function calls, with their stars and lambdas. */
#include "expr/binder.h"
#include "expr/node.h"

static lc_status refuse_clauses(lc_ctx *cx, const lc_syntax *node)
{
    const lc_call_syntax *clauses = node->call;
    if (!lc_function_find(node->text))
        return lc_unknown_function(cx, node->text);
    return LC_FAIL(cx, INVALID_SQL_SYNTAX, "%s is not an aggregate, and does not take %s",
                   node->text,
                   clauses->window               ? "OVER"
                   : clauses->distinct           ? "DISTINCT"
                   : clauses->filter             ? "FILTER"
                   : clauses->within_group.count ? "WITHIN GROUP"
                                                 : "IGNORE NULLS or RESPECT NULLS");
}

static lc_status declare_variables(lc_ctx *cx, lc_binder *binder, const lc_names *names,
                                   const lc_type *const *types, const char **listing)
{
    SCOPED(lc_bytes) text = lc_bytes_make(cx);
    for (size_t i = 0; i < names->count; i++) {
        for (size_t j = 0; j < i; j++)
            if (lc_name_equal(names->items[i], names->items[j]))
                return LC_FAIL(cx, INVALID_LAMBDA_FUNCTION_CALL, "the lambda names `%s` twice",
                               names->items[i]);
        lc_expr node = {LC_EXPR_VARIABLE, types[i], .index = binder->variables.count,
                        .name = names->items[i]};
        const lc_expr *variable;
        TRY(lc_node_make(cx, binder->arena, &node, &variable));
        TRY(LC_ARENA_PUSH(cx, binder->arena, &binder->variables, variable));
        lc_bytes_add_text(&text, i ? ", " : "");
        lc_name_print(&text, names->items[i]);
    }
    return lc_bytes_keep(cx, &text, binder->arena, listing);
}

static lc_status bind_lambda(lc_ctx *cx, lc_binder *binder, lc_binding *call, size_t index,
                             const lc_syntax *syntax)
{
    const lc_type *types[LC_MAX_LAMBDA_VARIABLES];
    const lc_expr *body;
    lc_expr node = {LC_EXPR_LAMBDA, .arg_count = 1, &body, .index = binder->variables.count};
    TRY(call->function->variables(cx, call, index, syntax->names.count, types));
    lc_status status = declare_variables(cx, binder, &syntax->names, types, &node.name);
    if (!status)
        status = lc_bind(cx, binder, syntax->args.items[0], &body);
    binder->variables.count = node.index;
    TRY(status);
    node.type = body->type;
    return lc_node_make(cx, binder->arena, &node, &call->args[index]);
}

/* struct() names a field after its alias, its column or its place. */
static lc_status add_struct_field(lc_ctx *cx, lc_binder *binder, const char *name,
                                  const lc_expr *value, lc_exprs *args)
{
    const lc_expr *label;
    if (!name)
        TRY(lc_arena_printf(cx, binder->arena, &name, "col%zu", args->count / 2 + 1));
    TRY(lc_expr_string(cx, binder->arena, lc_str_of(name), &label));
    TRY(LC_ARENA_PUSH(cx, binder->arena, args, label));
    return LC_ARENA_PUSH(cx, binder->arena, args, value);
}

static const char *field_name_of(const lc_syntax *node)
{
    if (node->kind == LC_SYNTAX_NAME || node->kind == LC_SYNTAX_ALIAS)
        return node->names.items[node->names.count - 1];
    return node->kind == LC_SYNTAX_FIELD ? node->text : NULL;
}

static lc_status add_argument(lc_ctx *cx, lc_binder *binder, const lc_syntax *node, bool is_struct,
                              lc_exprs *args)
{
    const lc_expr *one = NULL;
    lc_exprs values = {0};
    bool is_star = node->kind == LC_SYNTAX_STAR && binder->expand_star;
    if (is_star)
        TRY(binder->expand_star(cx, binder, node, &values));
    else if (node->kind != LC_SYNTAX_LAMBDA || is_struct)
        TRY(lc_bind(cx, binder, node, &one));
    for (size_t i = 0; i < (is_star ? values.count : 1); i++) {
        const lc_expr *value = is_star ? values.items[i] : one;
        if (is_struct)
            TRY(add_struct_field(cx, binder, is_star ? value->name : field_name_of(node), value,
                                 args));
        else
            TRY(LC_ARENA_PUSH(cx, binder->arena, args, value));
    }
    return LC_OK;
}

static lc_status bind_lambdas(lc_ctx *cx, lc_binder *binder, const lc_syntax *node,
                              lc_binding *call)
{
    const lc_syntax *const *next = node->args.items;
    for (size_t i = 0; i < call->count; i++) {
        if (call->args[i])
            continue;
        while ((*next)->kind != LC_SYNTAX_LAMBDA)
            next++;
        TRY(bind_lambda(cx, binder, call, i, *next++));
    }
    return LC_OK;
}

/* A function that stands for a column is bound as that name is, where it is called. */
static lc_status bind_column(lc_ctx *cx, lc_binder *binder, const lc_function *function,
                             const lc_expr **out)
{
    const lc_syntax *name;
    TRY(lc_parse_expression(cx, binder->arena, lc_str_of(function->column), LC_DIALECT_SPARK,
                            &name));
    lc_status status = lc_bind(cx, binder, name, out);
    if (status != LC_BAD_QUERY)
        return status;
    return LC_FAIL(cx, UNSUPPORTED_FEATURE,
                   "%s needs one Delta table or Parquet source, named directly in FROM",
                   function->name);
}

lc_status lc_bind_call(lc_ctx *cx, lc_binder *binder, const lc_syntax *node, const lc_expr **out)
{
    if (node->call)
        return refuse_clauses(cx, node);
    if (strcmp(node->text, LC_CALENDAR_CAST) == 0)
        return lc_refuse_calendar_cast(cx);
    bool is_deltalake = node->at.dialect == LC_DIALECT_DELTALAKE;
    if (!is_deltalake && !lc_function_find(node->text))
        return lc_unknown_function(cx, node->text);
    bool is_struct = strcmp(node->text, "struct") == 0;
    lc_exprs args = {0};
    for (size_t i = 0; i < node->args.count; i++)
        TRY(add_argument(cx, binder, node->args.items[i], is_struct, &args));
    if (is_deltalake)
        return lc_deltalake_call(cx, binder, node->text, &args, out);
    lc_binding call;
    TRY(lc_binding_begin(cx, binder->arena, &binder->settings,
                         is_struct ? "named_struct" : node->text, args.items, args.count, &call));
    if (call.function->column)
        return bind_column(cx, binder, call.function, out);
    TRY(bind_lambdas(cx, binder, node, &call));
    return lc_binding_finish(cx, &call, out);
}

typedef struct {
    lc_binder binder;
    const lc_binding *call;
} expansion;

static lc_status resolve_argument(lc_ctx *cx, lc_binder *binder, const lc_names *names,
                                  size_t *used, const lc_expr **out)
{
    const lc_binding *call = ((expansion *)binder)->call;
    size_t index = names->items[0][0] - 'a';
    if (index >= call->count)
        return LC_FAIL(cx, INTERNAL_ERROR, "%s has no argument %s", call->name, names->items[0]);
    *used = 1;
    *out = call->args[index];
    return LC_OK;
}

lc_status lc_binding_expand(lc_ctx *cx, lc_binding *call, const char *sql)
{
    expansion state = {{call->arena, *call->settings, .resolve = resolve_argument}, call};
    size_t taken = 0;
    for (size_t i = 0; i < call->count && strstr(sql, "->"); i++)
        taken = LC_MAX(taken, lc_node_variable_count(call->args[i]));
    /* A lambda of the text must not take the number of a variable that an argument reads. */
    static const lc_expr nameless = {LC_EXPR_VARIABLE, .name = ""};
    for (size_t i = 0; i < taken; i++)
        TRY(LC_ARENA_PUSH(cx, call->arena, &state.binder.variables, &nameless));
    const lc_syntax *node;
    TRY(lc_parse_expression(cx, call->arena, lc_str_of(sql), LC_DIALECT_SPARK, &node));
    lc_status status = lc_bind(cx, &state.binder, node, &call->replacement);
    if (status == LC_BAD_QUERY) { /* the place to show is the user's call, not this text */
        cx->error.detail[0] = '\0';
        lc_add_context(cx, "in %s", call->name);
    }
    TRY(status);
    for (size_t i = 0; i < call->count; i++)
        TRY(lc_node_draw_once(cx, call->arena, call->args[i], &call->replacement));
    return LC_OK;
}
