#include "expr/term.h"

static bool cast_keeps_order(const lc_expr *cast)
{
    const lc_type *from = cast->args[0]->type, *to = cast->type;
    if (lc_is_numeric(from) && lc_is_numeric(to))
        return cast->mode != LC_CAST_LEGACY || !lc_is_integer(to) || lc_cast_is_widening(from, to);
    return lc_is_datetime(from) && lc_is_datetime(to);
}

int lc_ordered_argument(const lc_expr *expr)
{
    if (expr->kind == LC_EXPR_CAST)
        return cast_keeps_order(expr) ? 0 : -1;
    if (expr->kind != LC_EXPR_CALL || !expr->function->keeps_order ||
        expr->arg_count > LC_MAX_PARAMETERS)
        return -1;
    size_t varying = 0;
    for (size_t i = 0; i < expr->arg_count; i++)
        varying += !lc_expr_is_value(expr->args[i]);
    int index = varying == 1 ? expr->function->keeps_order(expr) : -1;
    return index >= 0 && !lc_expr_is_value(expr->args[index]) ? index : -1;
}

/* Clocks have jumped by as much as a day, where a country crossed the date line. */
int64_t lc_order_slack(const lc_expr *expr, const lc_type *argument)
{
    int32_t seconds;
    const lc_zone *zone = expr->settings.zone;
    if (!zone || lc_zone_parse_offset(lc_str_of(lc_zone_name(zone)), &seconds))
        return 0;
    bool uses_zone = argument->kind == LC_TIMESTAMP ||
                     (argument->kind == LC_TIMESTAMP_NTZ && expr->type->kind == LC_TIMESTAMP);
    return uses_zone ? LC_MICROS_PER_DAY + 3600 * LC_MICROS_PER_SECOND : 0;
}

lc_status lc_shift_times(lc_ctx *cx, const lc_vector *times, int64_t micros, lc_vector **out)
{
    SCOPED_BLOCK lc_vector *flat = NULL;
    SCOPED_BLOCK lc_vector *moved = NULL;
    TRY(lc_vector_flatten(cx, times, &flat));
    TRY(lc_vector_make(cx, times->type, times->length, &moved));
    TRY(lc_vector_add_validity(cx, moved));
    for (size_t row = 0; row < flat->length; row++)
        if (__builtin_add_overflow(flat->i64[row], micros, &moved->i64[row]))
            lc_bit_clear(moved->validity, row);
    TRY(lc_inherit_nulls(cx, moved, flat));
    *out = LC_MOVE(&moved);
    return LC_OK;
}

lc_status lc_apply_to(lc_ctx *cx, const lc_expr *expr, int index, const lc_vector *input,
                      lc_vector **out)
{
    const lc_expr column = {LC_EXPR_COLUMN, input->type}, *args[LC_MAX_PARAMETERS];
    memcpy(args, expr->args, expr->arg_count * sizeof *args);
    args[index] = &column;
    lc_expr node = *expr;
    node.args = args;
    lc_batch batch = {input->length, 1, (lc_vector *[]){(lc_vector *)input}};
    lc_status status = lc_expr_eval(cx, &node, &batch, out);
    return status == LC_BAD_DATA ? LC_OK : status;
}

lc_comparison lc_comparison_opposite(lc_comparison comparison)
{
    static const lc_comparison opposites[] = {LC_NE, LC_EQ, LC_GE, LC_GT, LC_LE, LC_LT};
    return opposites[comparison];
}
