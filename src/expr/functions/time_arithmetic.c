/* time_arithmetic.c: the operators on dates, timestamps and intervals. */
#include <math.h>

#include "expr/functions/arithmetic.h"
#include "expr/functions/clock.h"
#include "sql/interval.h"

static void swap_operands(lc_binding *call)
{
    const lc_expr *first = call->args[0];
    call->args[0] = call->args[1];
    call->args[1] = first;
}

/* interval * number, interval / number */
static lc_status bind_scaling(lc_ctx *cx, lc_binding *call)
{
    if (call->function->variant == LC_MULTIPLY && lc_is_interval(call->args[1]->type))
        swap_operands(call);
    lc_kind factor = call->args[1]->type->kind;
    if (factor == LC_STRING || factor == LC_VOID)
        TRY(lc_binding_cast(cx, call, 1, LC_TYPE(LC_DOUBLE)));
    if (!lc_is_interval(call->args[0]->type) || !lc_is_numeric(call->args[1]->type))
        return lc_refuse_operands(cx, call);
    call->type = call->args[0]->type->kind == LC_YEAR_MONTH ? lc_interval_type(LC_YEAR, LC_MONTH)
                                                            : lc_interval_type(LC_DAY, LC_SECOND);
    return LC_OK;
}

static lc_status bind_alike(lc_ctx *cx, lc_binding *call)
{
    TRY(lc_common_type(cx, call->arena, NULL, call->args[0]->type, call->args[1]->type,
                       &call->type));
    if (!call->type)
        return lc_refuse_operands(cx, call);
    TRY(lc_binding_cast(cx, call, 0, call->type));
    return lc_binding_cast(cx, call, 1, call->type);
}

/* time + interval, time - interval. Text that goes in comes out as text. */
static lc_status bind_shift(lc_ctx *cx, lc_binding *call)
{
    const lc_type *time = call->args[0]->type, *interval = call->args[1]->type;
    if (time->kind == LC_STRING && interval->kind == LC_DAY_TIME) {
        TRY(lc_binding_cast(cx, call, 0, LC_TYPE(LC_TIMESTAMP)));
        const lc_expr *sum;
        TRY(lc_expr_call(cx, call->arena, call->settings, call->name, call->args, 2, &sum));
        return lc_expr_cast(cx, call->arena, call->settings, sum, time, LC_CAST_ANSI,
                            &call->replacement);
    }
    if (!lc_is_temporal(time))
        return lc_refuse_operands(cx, call);
    call->type =
        time->kind == LC_DATE && interval->last_unit > LC_DAY ? LC_TYPE(LC_TIMESTAMP) : time;
    return lc_binding_cast(cx, call, 0, call->type);
}

lc_status lc_bind_time_arithmetic(lc_ctx *cx, lc_binding *call)
{
    lc_operator op = call->function->variant;
    if (op == LC_MULTIPLY || op == LC_DIVIDE)
        return bind_scaling(cx, call);
    if (op == LC_ADD &&
        (!lc_is_temporal(call->args[0]->type) || lc_is_interval(call->args[0]->type)))
        swap_operands(call);
    const lc_type *left = call->args[0]->type, *right = call->args[1]->type;
    bool are_intervals = (lc_is_interval(left) || left->kind == LC_VOID) &&
                         (lc_is_interval(right) || right->kind == LC_VOID);
    if (are_intervals && op <= LC_DIV) {
        TRY(bind_alike(cx, call));
        call->type = op == LC_DIV ? LC_TYPE(LC_LONG) : call->type;
        return LC_OK;
    }
    if (op == LC_ADD && lc_is_interval(left) && !lc_is_interval(right)) { /* text + interval */
        swap_operands(call);
        return bind_shift(cx, call);
    }
    if (op > LC_SUBTRACT || lc_is_interval(left))
        return lc_refuse_operands(cx, call);
    if (lc_is_interval(right))
        return bind_shift(cx, call);
    if (op == LC_ADD && right->kind == LC_VOID) {
        TRY(lc_binding_cast(cx, call, 1, lc_interval_type(LC_DAY, LC_SECOND)));
        return bind_shift(cx, call);
    }
    if (left->kind == LC_DATE && lc_is_integer(right))
        return lc_binding_expand(cx, call, op == LC_ADD ? "date_add(a, b)" : "date_sub(a, b)");
    if (op == LC_ADD)
        return lc_refuse_operands(cx, call);
    TRY(bind_alike(cx, call));
    call->type = lc_interval_type(LC_DAY, call->type->kind == LC_DATE ? LC_DAY : LC_SECOND);
    return LC_OK;
}

/* Rounds half away from zero. */
static lc_status scale_interval(lc_ctx *cx, lc_call *call, bool divides)
{
    lc_decimal interval = lc_arg_decimal(call, 0);
    bool is_floating = lc_is_floating(lc_arg_type(call, 1));
    if (divides && (is_floating ? lc_arg_double(call, 1) == 0 : lc_arg_decimal(call, 1).value == 0))
        return LC_FAIL_ON_VALUES(cx, call, INTERVAL_DIVIDED_BY_ZERO, "division by zero");
    lc_i128 value = 0;
    bool fits;
    if (is_floating) {
        double factor = lc_arg_double(call, 1), amount = (double)interval.value;
        double rounded = round(divides ? amount / factor : amount * factor);
        fits = fabs(rounded) <= 0x1p63;
        value = fits ? (lc_i128)rounded : 0;
    } else {
        fits = (divides ? lc_decimal_quotient
                        : lc_decimal_product)(interval, lc_arg_decimal(call, 1),
                                              LC_DECIMAL_MAX_DIGITS, 0, &value) < LC_FIT_OVERFLOW;
    }
    return fits ? lc_return_time(cx, call, value)
                : LC_FAIL_ON_VALUES(cx, call, INTERVAL_ARITHMETIC_OVERFLOW, "overflow");
}

/* Whole days of an interval move the wall clock, and so may be 23 or 25 hours long. */
static lc_status shift_time(lc_ctx *cx, lc_call *call, lc_i128 amount)
{
    bool is_months = lc_arg_type(call, 1)->kind == LC_YEAR_MONTH;
    int64_t time = lc_arg_integer(call, 0), months = is_months ? (int64_t)amount : 0;
    int64_t days = is_months ? 0 : (int64_t)(amount / LC_MICROS_PER_DAY);
    if (call->expr->type->kind == LC_DATE)
        return lc_return_time(cx, call, is_months ? lc_add_months(time, months) : time + days);
    lc_i128 micros = is_months ? 0 : amount - (lc_i128)days * LC_MICROS_PER_DAY;
    if (!lc_add_to_time(lc_arg_zone(call, 0), time, months, days, micros, &time))
        return LC_FAIL_ON_VALUES(cx, call, DATETIME_OVERFLOW, "overflow");
    return lc_return_integer(cx, call, time);
}

lc_status lc_time_arithmetic(lc_ctx *cx, lc_call *call)
{
    lc_operator op = call->expr->function->variant;
    if (op == LC_MULTIPLY || op == LC_DIVIDE)
        return scale_interval(cx, call, op == LC_DIVIDE);
    lc_i128 a = lc_arg_integer(call, 0), b = lc_arg_integer(call, 1);
    if (op == LC_DIV)
        return b ? lc_return_checked(cx, call, a / b)
                 : LC_FAIL_ON_VALUES(cx, call, DIVIDE_BY_ZERO, "division by zero");
    b = op == LC_SUBTRACT ? -b : b;
    if (lc_is_interval(lc_arg_type(call, 0)))
        return lc_return_time(cx, call, a + b);
    if (lc_is_interval(lc_arg_type(call, 1)))
        return shift_time(cx, call, b);
    if (lc_arg_type(call, 0)->kind == LC_DATE)
        return lc_return_time(cx, call, (a + b) * LC_MICROS_PER_DAY);
    return lc_return_time(cx, call,
                          (lc_i128)lc_arg_local_time(call, 0) - lc_arg_local_time(call, 1));
}
