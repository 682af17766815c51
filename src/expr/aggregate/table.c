/* table.c: finding, binding and printing aggregate calls. */
#include "expr/aggregate/aggregate.h"
#include "expr/aggregate/errors.h"
#include "expr/cast.h"

static const lc_aggregate_function *const families[] = {
    lc_sum_aggregates,        lc_pick_aggregates,       lc_moment_aggregates,
    lc_percentile_aggregates, lc_collection_aggregates, lc_bit_aggregates};

const lc_aggregate_function *lc_aggregate_next(const lc_aggregate_function *previous)
{
    bool wanted = !previous;
    for (size_t i = 0; i < LC_COUNT(families); i++) {
        for (const lc_aggregate_function *function = families[i]; function->name; function++) {
            if (wanted)
                return function;
            wanted = function == previous;
        }
    }
    return NULL;
}

const lc_aggregate_function *lc_aggregate_find(const char *name)
{
    for (size_t i = 0; i < LC_COUNT(families); i++)
        for (const lc_aggregate_function *function = families[i]; function->name; function++)
            if (strcmp(function->name, name) == 0)
                return function;
    return NULL;
}

lc_status lc_aggregate_refuse(lc_ctx *cx, const lc_aggregate *call, size_t arg, const char *wanted)
{
    return lc_refuse_argument(cx, call->function->name, arg, call->args.items[arg], wanted);
}

lc_status lc_aggregate_cast(lc_ctx *cx, lc_arena *arena, lc_aggregate *call, size_t arg,
                            const lc_type *type)
{
    return lc_expr_cast(cx, arena, &call->settings, call->args.items[arg], type,
                        lc_cast_mode_of(&call->settings), &call->args.items[arg]);
}

lc_status lc_aggregate_as_double(lc_ctx *cx, lc_arena *arena, lc_aggregate *call, size_t arg)
{
    const lc_type *type = call->args.items[arg]->type;
    if (!lc_is_numeric(type) && type->kind != LC_STRING && type->kind != LC_VOID)
        return lc_aggregate_refuse(cx, call, arg, "a number");
    return lc_aggregate_cast(cx, arena, call, arg, LC_TYPE(LC_DOUBLE));
}

lc_status lc_aggregate_constant(lc_ctx *cx, lc_arena *arena, lc_aggregate *call, size_t arg,
                                const lc_type *type)
{
    TRY(lc_aggregate_cast(cx, arena, call, arg, type));
    const lc_expr *value = call->args.items[arg];
    if (value->kind != LC_EXPR_LITERAL || lc_vector_is_null(value->value, 0))
        return LC_FAIL(cx, DATATYPE_MISMATCH_NON_FOLDABLE_INPUT,
                       "%s needs a constant other than NULL, not %s", call->function->name,
                       lc_expr_label(cx, value).text);
    return LC_OK;
}

lc_status lc_aggregate_bind(lc_ctx *cx, lc_arena *arena, lc_aggregate *call)
{
    const lc_aggregate_function *function = call->function;
    size_t count = call->args.count - call->orders.count;
    if (call->orders.count && function->within_group == LC_ORDER_REFUSED)
        return LC_FAIL(cx, INVALID_SQL_SYNTAX_FUNCTION_WITH_UNSUPPORTED_SYNTAX,
                       "%s does not take WITHIN GROUP", function->name);
    if (!call->orders.count && function->within_group == LC_ORDER_REQUIRED)
        return LC_FAIL(cx, INVALID_WITHIN_GROUP_EXPRESSION_WITHIN_GROUP_MISSING,
                       "%s needs WITHIN GROUP (ORDER BY …)", function->name);
    for (size_t i = count; i < call->args.count; i++)
        if (!lc_type_is_ordered(call->args.items[i]->type))
            return lc_aggregate_refuse(cx, call, i, "of a type with an order");
    if (count < function->min_args || count > function->max_args)
        return lc_refuse_argument_count(cx, function->name, count, function->usage);
    for (size_t i = 0; call->distinct && i < count; i++)
        if (!lc_type_is_ordered(call->args.items[i]->type))
            return lc_aggregate_refuse(cx, call, i, "of a type that DISTINCT can compare");
    return function->bind(cx, arena, call);
}

bool lc_aggregate_equal(const lc_aggregate *a, const lc_aggregate *b)
{
    if (a->function != b->function || a->distinct != b->distinct ||
        a->ignore_nulls != b->ignore_nulls || a->args.count != b->args.count ||
        !a->filter != !b->filter || (a->filter && !lc_expr_equal(a->filter, b->filter)))
        return false;
    if (a->orders.count != b->orders.count ||
        (a->orders.count &&
         memcmp(a->orders.items, b->orders.items, a->orders.count * sizeof(lc_order)) != 0))
        return false;
    for (size_t i = 0; i < a->args.count; i++)
        if (!lc_expr_equal(a->args.items[i], b->args.items[i]))
            return false;
    return true;
}

void lc_aggregate_print(lc_bytes *out, const lc_aggregate *call)
{
    lc_bytes_printf(out, "%s(%s%s", call->function->name, call->distinct ? "DISTINCT " : "",
                    call->args.count ? "" : "*");
    for (size_t i = 0; i < call->args.count; i++) {
        lc_bytes_add_text(out, i ? ", " : "");
        lc_expr_print(out, call->args.items[i]);
    }
    lc_bytes_add_char(out, ')');
    if (call->filter) {
        lc_bytes_add_text(out, " FILTER (WHERE ");
        lc_expr_print(out, call->filter);
        lc_bytes_add_char(out, ')');
    }
}
