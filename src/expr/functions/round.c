/* round.c: round, bround, ceil and floor. */
#include <math.h>
#include <stdio.h>

#include "base/number.h"
#include "expr/functions/arithmetic.h"
#include "expr/functions/families.h"
#include "expr/node.h"

typedef enum { HALF_UP, HALF_EVEN, CEILING, FLOOR } rounding;

/* The value divided by 10^digits, rounded. */
static lc_i128 drop_digits(lc_i128 value, int64_t digits, rounding mode)
{
    if (digits > LC_DECIMAL_MAX_DIGITS)
        return mode == CEILING ? value > 0 : mode == FLOOR ? -(value < 0) : 0;
    lc_i128 unit = lc_pow10[digits], half = unit / 2;
    lc_i128 kept =
        value == (int64_t)value && digits <= 18 ? (int64_t)value / (int64_t)unit : value / unit;
    lc_i128 rest = value - kept * unit, size = rest < 0 ? -rest : rest;
    if (rest == 0)
        return kept;
    if (mode >= CEILING)
        return kept + (mode == CEILING ? rest > 0 : -(rest < 0));
    bool away = size > half || (size == half && (mode == HALF_UP || kept % 2));
    return kept + (away ? (rest < 0 ? -1 : 1) : 0);
}

static lc_status round_exact(lc_ctx *cx, lc_call *call, int64_t places, rounding mode)
{
    lc_decimal number = lc_arg_decimal(call, 0);
    const lc_type *type = call->expr->type;
    lc_i128 value = drop_digits(number.value, LC_MAX(number.scale - places, 0), mode);
    bool overflows = value && places < 0 &&
                     (-places > LC_DECIMAL_MAX_DIGITS ||
                      __builtin_mul_overflow(value, lc_pow10[-places], &value));
    if (overflows || (type->kind == LC_DECIMAL && !lc_decimal_fits(value, type->precision)))
        return LC_FAIL_ON_VALUES(cx, call, NUMERIC_VALUE_OUT_OF_RANGE_WITH_SUGGESTION, "overflow");
    return lc_return_checked(cx, call, value);
}

/* The shortest digits of a finite double; the scale may be negative. */
static lc_decimal shortest_digits(double value)
{
    char text[LC_NUMBER_TEXT_SIZE];
    size_t size = lc_format_double(fabs(value), text), at = 0;
    lc_decimal number = {0};
    for (bool in_fraction = false; at < size && text[at] != 'E'; at++) {
        number.scale += in_fraction;
        in_fraction |= text[at] == '.';
        number.value = text[at] == '.' ? number.value : number.value * 10 + (text[at] - '0');
    }
    int64_t exponent = 0;
    if (at < size)
        lc_parse_int64((lc_str){text + at + 1, size - at - 1}, &exponent);
    return (lc_decimal){value < 0 ? -number.value : number.value, number.scale - (int)exponent};
}

/* Spark rounds the digits that it would print, so 2.675 goes up though it is stored as 2.67499…
 * That matters only near a tie, and elsewhere plain arithmetic gives the same. */
static double round_double(double value, int64_t places, rounding mode)
{
    if (places >= 0 && places <= 18) {
        double unit = (double)(int64_t)lc_pow10[places], scaled = value * unit,
               whole = rint(scaled);
        if (fabs(scaled) < 1e12 && fabs(scaled - whole) < 0.499)
            return whole / unit + 0.0;
    }
    if (!isfinite(value))
        return value;
    lc_decimal number = shortest_digits(value);
    if (places >= number.scale)
        return value + 0.0;
    char text[64];
    int size = snprintf(text, sizeof text, "%llde%lld",
                        (long long)drop_digits(number.value, number.scale - places, mode),
                        (long long)-places);
    lc_parse_double((lc_str){text, size}, &value);
    return value;
}

static lc_status round_row(lc_ctx *cx, lc_call *call)
{
    int64_t places = lc_arg_integer_or(call, 1, 0);
    rounding mode = call->expr->function->variant;
    if (lc_is_floating(call->expr->type))
        return lc_return_double(cx, call, round_double(lc_arg_double(call, 0), places, mode));
    return round_exact(cx, call, places, mode);
}

/* Rounding may carry into one more digit. */
static lc_status bind_round(lc_ctx *cx, lc_binding *call)
{
    int64_t places = 0;
    const lc_type *type = call->type = call->args[0]->type;
    if (call->count > 1) {
        const lc_vector *value;
        TRY(lc_binding_constant(cx, call, 1, &value));
        places = lc_vector_is_null(value, 0) ? 0 : value->i32[0];
    }
    if (type->kind != LC_DECIMAL)
        return LC_OK;
    int64_t whole = LC_MAX(type->precision - type->scale, -places) + 1;
    int64_t scale = LC_MAX(0, LC_MIN(type->scale, places));
    call->type = lc_decimal_type((int)LC_MIN(whole + scale, LC_DECIMAL_MAX_DIGITS), (int)scale);
    return LC_OK;
}

/* ceil and floor to a number of places work on decimals alone. */
static lc_status bind_to_places(lc_ctx *cx, lc_binding *call)
{
    TRY(lc_binding_cast(cx, call, 0, lc_decimal_type_for(call->args[0]->type)));
    return bind_round(cx, call);
}

static lc_status bind_to_whole(lc_ctx *cx, lc_binding *call)
{
    const lc_type *type = call->args[0]->type;
    if (type->kind != LC_DECIMAL)
        return lc_is_integer(type) ? lc_binding_expand(cx, call, "bigint(a)") : LC_OK;
    call->replacement = type->scale == 0 ? call->args[0] : NULL;
    return bind_round(cx, call);
}

static lc_status whole_row(lc_ctx *cx, lc_call *call)
{
    if (call->expr->type->kind == LC_DECIMAL)
        return round_row(cx, call);
    double value =
        (call->expr->function->variant == CEILING ? ceil : floor)(lc_arg_double(call, 0));
    return lc_return_integer(cx, call,
                             isnan(value)       ? 0
                             : value >= 0x1p63  ? INT64_MAX
                             : value <= -0x1p63 ? INT64_MIN
                                                : (int64_t)value);
}

#define ROUND(mode)                                                                    \
    .args = {LC_NUMBER, LC_INT}, .optional = 1, .variant = (mode), .bind = bind_round, \
    .row = round_row
#define TO_WHOLE(mode)                                                                      \
    .args = {LC_NUMBER}, .result = LC_LONG, SAFE, .variant = (mode), .bind = bind_to_whole, \
    .row = whole_row
#define TO_PLACES(mode) \
    .args = {LC_NUMBER, LC_INT}, .variant = (mode), .bind = bind_to_places, .row = round_row

const lc_function lc_round_functions[] = {
    {"round", ROUND(HALF_UP), .example = {"round(2.345, 2)", "2.35"}},
    {"bround", ROUND(HALF_EVEN), .example = {"bround(2.345, 2)", "2.34"}},
    {"ceil", "ceiling", TO_WHOLE(CEILING), .example = {"ceil(2.1)", "3"}},
    {"ceil", "ceiling", TO_PLACES(CEILING), .example = {"ceil(1201, -2)", "1300"}},
    {"floor", TO_WHOLE(FLOOR), .example = {"floor(-2.1)", "-3"}},
    {"floor", TO_PLACES(FLOOR), .example = {"floor(2.789, 1)", "2.7"}},
    {0},
};
