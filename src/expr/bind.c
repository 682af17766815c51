/* bind.c: turns each kind of syntax node into bound nodes.
 *
 * The recursion passes through lc_bind and bind_args alone. Everything else works on arguments that
 * are bound already and is kept out of line, so that a level of the tree costs little stack.
 */
#include "expr/bind.h"

#include "expr/binder.h"
#include "expr/node.h"

#define OUT_OF_LINE __attribute__((noinline))

static lc_label dotted(lc_ctx *cx, const lc_names *names)
{
    SCOPED(lc_bytes) text = lc_bytes_make(cx);
    for (size_t i = 0; i < names->count; i++)
        lc_bytes_printf(&text, "%s`%s`", i ? "." : "", names->items[i]);
    return lc_label_of(&text);
}

lc_status lc_unresolved_column(lc_ctx *cx, const lc_names *names, const char *nearest)
{
    lc_status status = LC_FAIL(cx, UNRESOLVED_COLUMN_WITH_SUGGESTION, "there is no column %s",
                               dotted(cx, names).text);
    return nearest ? lc_hint(cx, status, "Did you mean `%s`?", nearest) : status;
}

static const char *nearest_field(const lc_type *type, const char *name)
{
    lc_suggestion suggestion = {.wanted = name};
    for (size_t i = 0; i < type->field_count; i++)
        lc_suggest(&suggestion, type->fields[i].name);
    return suggestion.best;
}

static size_t count_fields_named(const lc_type *type, const char *name)
{
    size_t count = 0;
    LC_FOR_NAMED (i, lc_type_lookup(type), name, type->field_count)
        count += lc_name_equal(type->fields[i].name, name);
    return count;
}

lc_status lc_find_field(lc_ctx *cx, const lc_type *type, const char *name, size_t *index)
{
    size_t matches = count_fields_named(type, name);
    if (matches > 1)
        return LC_FAIL(cx, AMBIGUOUS_REFERENCE_TO_FIELDS, "%s has more than one field `%s`",
                       lc_type_name(cx, type).text, name);
    *index = lc_type_find(type, name);
    if (matches == 1)
        return LC_OK;
    const char *nearest = nearest_field(type, name);
    lc_status status = LC_FAIL(cx, FIELD_NOT_FOUND, "there is no field `%s` in %s", name,
                               lc_type_name(cx, type).text);
    return nearest ? lc_hint(cx, status, "Did you mean `%s`?", nearest) : status;
}

lc_status lc_binder_resolve(lc_ctx *cx, lc_binder *binder, const lc_names *names, size_t *used,
                            const lc_expr **out)
{
    *used = 1;
    if (binder->resolve)
        return binder->resolve(cx, binder, names, used, out);
    const lc_type *schema = binder->schema;
    const char *name = names->items[0];
    size_t matches = schema ? count_fields_named(schema, name) : 0;
    if (matches == 0)
        return lc_unresolved_column(cx, names, schema ? nearest_field(schema, name) : NULL);
    if (matches > 1)
        return LC_FAIL(cx, AMBIGUOUS_REFERENCE, "more than one column is called `%s`", name);
    size_t index = lc_type_find(schema, name);
    const lc_field *field = &schema->fields[index];
    return lc_expr_column(cx, binder->arena, index, field->name, field->type, out);
}

static lc_status call(lc_ctx *cx, lc_binder *binder, const char *name, const lc_expr *const *args,
                      size_t count, const lc_expr **out)
{
    return lc_expr_call(cx, binder->arena, &binder->settings, name, args, count, out);
}

/* value.name is value['name'], for a struct, a map or an array of structs. */
static lc_status bind_member(lc_ctx *cx, lc_binder *binder, const char *name, const lc_expr **value)
{
    const lc_expr *args[2] = {*value};
    TRY(lc_expr_string(cx, binder->arena, lc_str_of(name), &args[1]));
    return call(cx, binder, "[]", args, 2, value);
}

static const lc_expr *find_variable(const lc_binder *binder, const lc_syntax *node)
{
    for (size_t i = binder->variables.count; node->kind == LC_SYNTAX_NAME && i-- > 0;)
        if (lc_name_equal(binder->variables.items[i]->name, node->names.items[0]))
            return binder->variables.items[i];
    return NULL;
}

bool lc_is_bare_function(const lc_names *names)
{
    return names->count == 1 && (lc_name_equal(names->items[0], "current_date") ||
                                 lc_name_equal(names->items[0], "current_timestamp"));
}

static lc_status bind_name(lc_ctx *cx, lc_binder *binder, const lc_syntax *node,
                           const lc_expr **out)
{
    size_t used = 1;
    if (!(*out = find_variable(binder, node))) {
        lc_status status = lc_binder_resolve(cx, binder, &node->names, &used, out);
        if (status && LC_FAILED_WITH(cx, UNRESOLVED_COLUMN) && lc_is_bare_function(&node->names))
            return call(cx, binder, node->names.items[0], NULL, 0, out);
        TRY(status);
    }
    for (; used < node->names.count; used++)
        TRY(bind_member(cx, binder, node->names.items[used], out));
    return LC_OK;
}

static lc_status bind_parameter(lc_ctx *cx, lc_binder *binder, const char *name,
                                const lc_expr **out)
{
    for (size_t i = binder->parameter_count; i-- > 0;)
        if (strcmp(binder->parameters[i].name, name) == 0)
            return lc_expr_literal(cx, binder->arena, binder->parameters[i].value, 0, out);
    return LC_FAIL(cx, UNBOUND_SQL_PARAMETER, "no value was given for the parameter :%s", name);
}

/* The words that a constant string may be, when it is cast to a date or a timestamp. */
static const char *special_time(lc_str text)
{
    static const lc_pair words[] = {
        {"epoch", "'1970-01-01'"},           {"now", "current_timestamp()"},
        {"today", "current_date()"},         {"tomorrow", "current_date() + 1"},
        {"yesterday", "current_date() - 1"},
    };
    for (size_t i = 0; i < LC_COUNT(words); i++)
        if (lc_str_is_word(lc_str_trim(text), words[i].key))
            return words[i].value;
    return NULL;
}

static lc_status bind_cast(lc_ctx *cx, lc_binder *binder, const lc_expr *value, const lc_type *type,
                           lc_cast_mode mode, const lc_expr **out)
{
    if (lc_is_datetime(type) && value->type->kind == LC_STRING && lc_expr_is_value(value)) {
        const char *meaning = special_time(lc_vector_text(value->value, 0));
        lc_expr_settings settings = binder->settings;
        if (meaning && meaning[0] == '\'' && type->kind == LC_TIMESTAMP)
            meaning = "timestamp_seconds(0)";
        if (meaning)
            TRY(lc_bind_text(cx, binder->arena, &settings, NULL, meaning, &value));
    }
    TRY(lc_expr_cast(cx, binder->arena, &binder->settings, value, type, mode, out));
    return lc_node_mark_folded(cx, binder->arena, out);
}

static lc_status bind_literal(lc_ctx *cx, lc_binder *binder, const lc_syntax *node,
                              const lc_expr **out)
{
    const lc_type *type = node->type;
    lc_str text = {node->text, node->size};
    if (type->kind == LC_VOID)
        return lc_expr_null(cx, binder->arena, type, out);
    if (type->kind <= LC_LONG || lc_is_interval(type))
        return lc_expr_integer(cx, binder->arena, type, node->integer, out);
    TRY(lc_expr_string(cx, binder->arena, text, out));
    if (type->kind == LC_STRING)
        return LC_OK;
    TRY(bind_cast(cx, binder, *out, type, LC_CAST_TRY, out));
    if (lc_expr_is_value(*out))
        return LC_OK;
    return LC_FAIL(cx, INVALID_TYPED_LITERAL, "'%.*s' is not a valid %s", LC_SHOW(text),
                   lc_type_name(cx, type).text);
}

static lc_status compare(lc_ctx *cx, lc_binder *binder, lc_comparison comparison,
                         const lc_expr *left, const lc_expr *right, const lc_expr **out)
{
    return lc_expr_compare(cx, binder->arena, &binder->settings, comparison, left, right, out);
}

static bool is_deltalake(const lc_syntax *node)
{
    return node->at.dialect == LC_DIALECT_DELTALAKE;
}

/* Whether the node is a comparison operator, and if so, which. */
static bool is_comparison(const lc_syntax *node, lc_comparison *out)
{
    for (*out = LC_EQ; node->kind == LC_SYNTAX_OPERATOR && *out <= LC_SAME; ++*out)
        if (strcmp(node->text, lc_comparison_symbol(*out)) == 0)
            return true;
    return false;
}

static lc_status bind_operator(lc_ctx *cx, lc_binder *binder, const lc_syntax *node,
                               const lc_exprs *args, const lc_expr **out)
{
    const char *name = node->kind == LC_SYNTAX_INDEX ? "[]" : node->text;
    lc_comparison comparison;
    if (is_comparison(node, &comparison))
        return compare(cx, binder, comparison, args->items[0], args->items[1], out);
    if (is_deltalake(node))
        return lc_deltalake_call(cx, binder, name, args, out);
    return call(cx, binder, name, args->items, args->count, out);
}

static lc_status bind_between(lc_ctx *cx, lc_binder *binder, const lc_expr *const *args,
                              const lc_expr **out)
{
    const lc_expr *sides[2];
    TRY(compare(cx, binder, LC_GE, args[0], args[1], &sides[0]));
    TRY(compare(cx, binder, LC_LE, args[0], args[2], &sides[1]));
    TRY(lc_expr_junction(cx, binder->arena, LC_EXPR_AND, sides, 2, out));
    return lc_node_draw_once(cx, binder->arena, args[0], out);
}

static lc_status bind_case(lc_ctx *cx, lc_binder *binder, bool has_subject, lc_exprs *args,
                           const lc_expr **out)
{
    for (size_t i = 1; has_subject && i + 1 < args->count; i += 2)
        TRY(compare(cx, binder, LC_EQ, args->items[0], args->items[i], &args->items[i]));
    return lc_expr_case(cx, binder->arena, &binder->settings, args->items + has_subject,
                        args->count - has_subject, out);
}

static lc_status bind_path(lc_ctx *cx, lc_binder *binder, const lc_expr *value, const char *path,
                           const lc_expr **out)
{
    const lc_expr *args[2] = {value};
    TRY(lc_expr_string(cx, binder->arena, lc_str_of(path), &args[1]));
    lc_status status = call(cx, binder, "variant_get", args, 2, out);
    return status && value->type->kind == LC_STRING
               ? lc_hint(cx, status, "For JSON in a string, write parse_json(text):field.")
               : status;
}

static lc_status refuse(lc_ctx *cx, const lc_syntax *node)
{
    switch (node->kind) {
    case LC_SYNTAX_STAR: return LC_FAIL(cx, INVALID_USAGE_OF_STAR_OR_REGEX, "* cannot stand here");
    case LC_SYNTAX_LAMBDA:
        return LC_FAIL(cx, INVALID_LAMBDA_FUNCTION_CALL,
                       "a lambda can only be an argument of a function such as transform");
    case LC_SYNTAX_ARGUMENT:
        return LC_FAIL(cx, NAMED_PARAMETERS_NOT_SUPPORTED,
                       "this function takes no argument by name, such as `%s`", node->text);
    default: return LC_FAIL(cx, UNSUPPORTED_FEATURE, "a subquery is not supported here");
    }
}

static lc_status adapt_to_spark(lc_ctx *cx, lc_binder *binder, const lc_syntax *node,
                                lc_exprs *args)
{
    if (node->kind == LC_SYNTAX_CAST)
        return lc_deltalake_before_cast(cx, binder, node->type, &args->items[0]);
    lc_comparison comparison;
    if (node->kind == LC_SYNTAX_IN || node->kind == LC_SYNTAX_BETWEEN ||
        is_comparison(node, &comparison))
        return lc_deltalake_before_compare(cx, binder, args);
    return LC_OK;
}

OUT_OF_LINE static lc_status combine(lc_ctx *cx, lc_binder *binder, const lc_syntax *node,
                                     lc_exprs *args, const lc_expr **out)
{
    lc_arena *arena = binder->arena;
    if (is_deltalake(node))
        TRY(adapt_to_spark(cx, binder, node, args));
    const lc_expr *first = args->count ? args->items[0] : NULL;
    switch (node->kind) {
    case LC_SYNTAX_LITERAL: return bind_literal(cx, binder, node, out);
    case LC_SYNTAX_NAME: return bind_name(cx, binder, node, out);
    case LC_SYNTAX_PARAMETER: return bind_parameter(cx, binder, node->text, out);
    case LC_SYNTAX_INDEX:
    case LC_SYNTAX_OPERATOR: return bind_operator(cx, binder, node, args, out);
    case LC_SYNTAX_AND:
        return lc_expr_junction(cx, arena, LC_EXPR_AND, args->items, args->count, out);
    case LC_SYNTAX_OR:
        return lc_expr_junction(cx, arena, LC_EXPR_OR, args->items, args->count, out);
    case LC_SYNTAX_NOT: return lc_expr_not(cx, arena, first, out);
    case LC_SYNTAX_IS_NULL: return lc_expr_is_null(cx, arena, first, out);
    case LC_SYNTAX_BETWEEN: return bind_between(cx, binder, args->items, out);
    case LC_SYNTAX_IN:
        return lc_node_in_list(cx, arena, &binder->settings, args->items, args->count, out);
    case LC_SYNTAX_CASE: return bind_case(cx, binder, node->has_subject, args, out);
    case LC_SYNTAX_CAST:
        return bind_cast(cx, binder, first, node->type,
                         node->is_try ? LC_CAST_TRY : lc_cast_mode_of(&binder->settings), out);
    case LC_SYNTAX_PATH: return bind_path(cx, binder, first, node->text, out);
    case LC_SYNTAX_FIELD: *out = first; return bind_member(cx, binder, node->text, out);
    case LC_SYNTAX_ALIAS: *out = first; return LC_OK;
    default: return refuse(cx, node);
    }
}

static lc_status bind_args(lc_ctx *cx, lc_binder *binder, const lc_syntax *node,
                           const lc_expr **out)
{
    lc_exprs args = {.count = node->args.count};
    if (node->kind == LC_SYNTAX_STAR || node->kind == LC_SYNTAX_LAMBDA)
        args.count = 0;
    if (args.count > 1) /* LIKE ANY shares a subtree, so a short text can be long work */
        TRY(lc_check_cancel(cx));
    if (args.count)
        TRY(LC_NEW(cx, binder->arena, args.count, &args.items));
    for (size_t i = 0; i < args.count; i++)
        TRY(lc_bind(cx, binder, node->args.items[i], &args.items[i]));
    return combine(cx, binder, node, &args, out);
}

lc_status lc_bind(lc_ctx *cx, lc_binder *binder, const lc_syntax *node, const lc_expr **out)
{
    const lc_expr *bound = NULL;
    lc_status status = LC_OK;
    if (node->kind == LC_SYNTAX_CALL && is_deltalake(node))
        status = lc_deltalake_check_call(cx, node);
    if (!status && binder->intercept && !find_variable(binder, node))
        status = binder->intercept(cx, binder, node, &bound);
    if (!status && !bound)
        status = node->kind == LC_SYNTAX_CALL  ? lc_bind_call(cx, binder, node, &bound)
                 : lc_shifts_by_calendar(node) ? lc_bind_calendar_shift(cx, binder, node, &bound)
                                               : bind_args(cx, binder, node, &bound);
    if (status)
        return lc_failed(lc_sql_locate(cx, status, node->at));
    *out = bound;
    return LC_OK;
}

lc_status lc_bind_predicate(lc_ctx *cx, lc_binder *binder, const lc_syntax *node,
                            const char *clause, const lc_expr **out)
{
    TRY(lc_bind(cx, binder, node, out));
    return lc_sql_locate(cx, lc_node_condition(cx, binder->arena, clause, out), node->at);
}

lc_status lc_bind_text(lc_ctx *cx, lc_arena *arena, const lc_expr_settings *settings,
                       const lc_type *schema, const char *text, const lc_expr **out)
{
    lc_binder binder = {arena, *lc_settings_or_default(settings), .schema = schema};
    const lc_syntax *node;
    TRY(lc_parse_expression(cx, arena, lc_str_of(text), LC_DIALECT_SPARK, &node));
    return lc_bind(cx, &binder, node, out);
}
