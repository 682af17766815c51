/* overload.c: chooses a row of the function table for a call, and casts the arguments to fit it. */
#include "expr/node.h"
#include "sql/interval.h"

static size_t parameter_count(const lc_function *function)
{
    return strnlen((const char *)function->args, LC_MAX_PARAMETERS);
}

static bool takes_count(const lc_function *function, size_t count)
{
    size_t declared = parameter_count(function);
    return count + function->optional >= declared && (count <= declared || function->variadic);
}

static int parameter_at(const lc_function *function, size_t index)
{
    size_t declared = parameter_count(function);
    return function->args[LC_MIN(index, declared - 1)];
}

static bool accepts(int parameter, const lc_type *type)
{
    switch (parameter) {
    case LC_ANY: return true;
    case LC_NUMBER: return lc_is_numeric(type);
    case LC_INTEGRAL: return lc_is_integer(type);
    case LC_ANY_TIME: return type->kind == LC_TIMESTAMP || type->kind == LC_TIMESTAMP_NTZ;
    default: return (int)type->kind == parameter;
    }
}

static const lc_type *default_type(int parameter)
{
    static const lc_field nothing[] = {{"element", LC_TYPE(LC_VOID)},
                                       {"key", LC_TYPE(LC_VOID), true},
                                       {"value", LC_TYPE(LC_VOID)}};
    static const lc_type array = {LC_ARRAY, .field_count = 1, nothing},
                         map = {LC_MAP, .field_count = 2, nothing + 1}, no_fields = {LC_STRUCT};
    switch (parameter) {
    case LC_NUMBER: return LC_TYPE(LC_DOUBLE);
    case LC_INTEGRAL: return LC_TYPE(LC_INT);
    case LC_ANY_TIME: return LC_TYPE(LC_TIMESTAMP);
    case LC_DECIMAL: return lc_decimal_type(38, 18);
    case LC_YEAR_MONTH: return lc_interval_type(LC_YEAR, LC_MONTH);
    case LC_DAY_TIME: return lc_interval_type(LC_DAY, LC_SECOND);
    case LC_ARRAY: return &array;
    case LC_MAP: return &map;
    case LC_STRUCT: return &no_fields;
    default: return LC_TYPE(parameter);
    }
}

/* The type that an argument must be cast to, or NULL if it cannot be. A lambda has no `arg` yet. */
static const lc_type *implicit_type(int parameter, const lc_expr *arg)
{
    if (!arg || parameter == LC_LAMBDA)
        return !arg && parameter == LC_LAMBDA ? LC_TYPE(LC_VOID) : NULL;
    const lc_type *type = arg->type;
    if (accepts(parameter, type))
        return type;
    const lc_type *target = default_type(parameter);
    if (type->kind == LC_VOID || (type->kind == LC_VARIANT && parameter == LC_STRING))
        return target;
    if (parameter == LC_INTEGRAL || lc_is_nested(target) || lc_is_interval(target))
        return NULL;
    if (parameter == LC_DECIMAL && lc_is_integer(type))
        return lc_decimal_type_for(type);
    return type->kind == LC_STRING || lc_cast_assignable(type, target) ? target : NULL;
}

/* How many casts the row needs; SIZE_MAX if it does not fit. */
static size_t cast_count(const lc_function *function, const lc_expr *const *args, size_t count)
{
    size_t casts = 0;
    for (size_t i = 0; i < count; i++) {
        const lc_type *type = implicit_type(parameter_at(function, i), args[i]);
        if (!type)
            return SIZE_MAX;
        casts += args[i] && type != args[i]->type;
    }
    return casts;
}

static const char *parameter_name(int parameter)
{
    static const char *const names[] = {
        [LC_BOOLEAN] = "BOOLEAN",
        "TINYINT",
        "SMALLINT",
        "INT",
        "BIGINT",
        "FLOAT",
        "DOUBLE",
        "DECIMAL",
        "DATE",
        "TIMESTAMP",
        "TIMESTAMP_NTZ",
        "INTERVAL YEAR TO MONTH",
        "INTERVAL DAY TO SECOND",
        "STRING",
        "BINARY",
        "ARRAY",
        "MAP",
        "STRUCT",
        "VARIANT",
        [LC_ANY] = "any",
        "number",
        "integer",
        "timestamp",
        "lambda",
    };
    return names[parameter];
}

void lc_function_print(lc_bytes *out, const lc_function *function, const char *name)
{
    size_t count = parameter_count(function);
    lc_bytes_printf(out, "%s(", name);
    for (size_t i = 0; i < count; i++)
        lc_bytes_printf(out, "%s%s%s", i + function->optional >= count ? "[" : "", i ? ", " : "",
                        parameter_name(function->args[i]));
    lc_bytes_printf(out, "%s%.*s)", function->variadic ? ", ..." : "", function->optional,
                    "]]]]]]]");
}

static lc_status hint_forms(lc_ctx *cx, lc_status status, const char *name)
{
    SCOPED(lc_bytes) forms = lc_bytes_make(cx);
    lc_function_cursor cursor = {0};
    for (const lc_function *function; (function = lc_function_next(&cursor));)
        if (lc_function_is_named(function, name)) {
            lc_bytes_add_text(&forms, forms.size ? " or " : "");
            lc_function_print(&forms, function, name);
        }
    return lc_hint(cx, status, "It is called as %.*s.", (int)forms.size, forms.data);
}

__attribute__((cold, noinline)) static lc_status refuse_call(lc_ctx *cx, const lc_binding *call,
                                                             bool count_fits)
{
    if (!lc_function_find(call->name))
        return lc_unknown_function(cx, call->name);
    if (!count_fits)
        return hint_forms(cx,
                          LC_FAIL(cx, WRONG_NUM_ARGS_WITHOUT_SUGGESTION,
                                  "%s does not take %zu argument%s", call->name, call->count,
                                  call->count == 1 ? "" : "s"),
                          call->name);
    SCOPED(lc_bytes) types = lc_bytes_make(cx);
    for (size_t i = 0; i < call->count; i++) {
        lc_bytes_add_text(&types, i ? ", " : "");
        if (call->args[i])
            lc_type_print(&types, call->args[i]->type);
        else
            lc_bytes_add_text(&types, "lambda");
    }
    lc_status status = LC_FAIL(cx, DATATYPE_MISMATCH_UNEXPECTED_INPUT_TYPE,
                               "%s does not take arguments of the types (%s)", call->name,
                               lc_label_of(&types).text);
    return hint_forms(cx, status, call->name);
}

static lc_status choose_row(lc_ctx *cx, lc_binding *call)
{
    size_t fewest = SIZE_MAX;
    bool count_fits = false;
    lc_function_cursor cursor = {0};
    for (const lc_function *function; fewest && (function = lc_function_next(&cursor));) {
        if (!lc_function_is_named(function, call->name) || !takes_count(function, call->count))
            continue;
        count_fits = true;
        size_t casts = cast_count(function, call->args, call->count);
        if (casts < fewest) {
            fewest = casts;
            call->function = function;
        }
    }
    return call->function ? LC_OK : refuse_call(cx, call, count_fits);
}

lc_status lc_binding_begin(lc_ctx *cx, lc_arena *arena, const lc_expr_settings *settings,
                           const char *name, const lc_expr *const *args, size_t count,
                           lc_binding *out)
{
    *out = (lc_binding){arena, lc_settings_or_default(settings), .name = name, .count = count};
    TRY(LC_NEW(cx, arena, count + 1, &out->args));
    for (size_t i = 0; i < count; i++)
        out->args[i] = args[i];
    TRY(choose_row(cx, out));
    for (size_t i = 0; i < count; i++)
        if (args[i])
            TRY(lc_binding_cast(cx, out, i,
                                implicit_type(parameter_at(out->function, i), args[i])));
    int result = out->function->result;
    out->type = result == LC_TYPE_OF_FIRST ? out->args[0]->type : default_type(result);
    return LC_OK;
}

lc_status lc_binding_finish(lc_ctx *cx, lc_binding *call, const lc_expr **out)
{
    const lc_function *function = call->function;
    if (function->means)
        TRY(lc_binding_expand(cx, call, function->means));
    else if (function->bind)
        TRY(function->bind(cx, call));
    if (call->replacement) {
        *out = call->replacement;
        return lc_node_mark_folded(cx, call->arena, out);
    }
    lc_expr node = {LC_EXPR_CALL,
                    call->type,
                    call->count,
                    call->args,
                    .function = call->function,
                    .settings = *call->settings,
                    .prepared = call->prepared};
    return lc_node_make(cx, call->arena, &node, out);
}

lc_status lc_expr_call(lc_ctx *cx, lc_arena *arena, const lc_expr_settings *settings,
                       const char *name, const lc_expr *const *args, size_t count,
                       const lc_expr **out)
{
    lc_binding call;
    TRY(lc_binding_begin(cx, arena, settings, name, args, count, &call));
    return lc_binding_finish(cx, &call, out);
}

lc_status lc_binding_cast(lc_ctx *cx, lc_binding *call, size_t index, const lc_type *type)
{
    return lc_node_coerce(cx, call->arena, call->settings, type, &call->args[index]);
}

lc_status lc_binding_unify(lc_ctx *cx, lc_binding *call, size_t first, size_t step,
                           const lc_type **type)
{
    const lc_type *common = LC_TYPE(LC_VOID);
    for (size_t i = first; i < call->count; i += step) {
        const lc_type *before = common;
        TRY(lc_common_type(cx, call->arena, call->settings, before, call->args[i]->type, &common));
        if (!common)
            return LC_FAIL(cx, DATATYPE_MISMATCH_DATA_DIFF_TYPES,
                           "%s mixes %s with %s, which is %s", call->name,
                           lc_type_name(cx, before).text, lc_expr_label(cx, call->args[i]).text,
                           lc_type_name(cx, call->args[i]->type).text);
    }
    for (size_t i = first; i < call->count; i += step)
        TRY(lc_binding_cast(cx, call, i, common));
    *type = common;
    return LC_OK;
}

static bool find_input(void *found, const lc_expr *node)
{
    *(bool *)found |= node->kind == LC_EXPR_COLUMN || node->kind == LC_EXPR_VARIABLE;
    return true;
}

lc_status lc_binding_constant(lc_ctx *cx, lc_binding *call, size_t index, const lc_vector **value)
{
    const lc_expr *arg = call->args[index];
    bool varies = arg->is_volatile;
    lc_expr_walk(arg, find_input, &varies);
    if (varies)
        return LC_FAIL(cx, DATATYPE_MISMATCH_NON_FOLDABLE_INPUT,
                       "argument %zu of %s must be a constant, but is %s", index + 1, call->name,
                       lc_expr_label(cx, arg).text);
    SCOPED_BLOCK lc_vector *constant = NULL;
    TRY(lc_expr_eval_constant(cx, arg, &constant));
    *value = constant;
    return lc_arena_hold(cx, call->arena, constant);
}

lc_status lc_binding_mismatch(lc_ctx *cx, const lc_binding *call, size_t index, const char *wanted)
{
    return lc_refuse_argument(cx, call->name, index, call->args[index], wanted);
}
