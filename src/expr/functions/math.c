/* math.c: functions of doubles, and bit operations. */
#include <math.h>

#include "expr/functions/arithmetic.h"
#include "expr/functions/families.h"

static double cotangent(double x)
{
    return 1 / tan(x);
}

static double degrees(double x)
{
    return x * (180 / M_PI);
}

static double radians(double x)
{
    return x * (M_PI / 180);
}

static double signum(double x)
{
    return x > 0 ? 1 : x < 0 ? -1 : x;
}

static double java_log2(double x)
{
    return log(x) / M_LN2;
}

static lc_status math_row(lc_ctx *cx, lc_call *call)
{
    return lc_return_double(cx, call, call->expr->function->math(lc_arg_double(call, 0)));
}

static bool math_kernel(const lc_call *call, lc_vector *result)
{
    double (*math)(double) = call->expr->function->math;
    for (size_t row = 0; row < call->rows; row++)
        result->f64[row] = math(call->args[0]->f64[row]);
    return true;
}

/* NULL at and below the asymptote, which is the variant. */
static lc_status logarithm(lc_ctx *cx, lc_call *call)
{
    return lc_arg_double(call, 0) <= call->expr->function->variant ? lc_return_null(cx, call)
                                                                   : math_row(cx, call);
}

static lc_status logarithm_in_base(lc_ctx *cx, lc_call *call)
{
    double base = lc_arg_double(call, 0), x = lc_arg_double(call, 1);
    return base <= 0 || x <= 0 ? lc_return_null(cx, call)
                               : lc_return_double(cx, call, log(x) / log(base));
}

/* Unlike C, Java has no answer for 1 to the power of NaN or of an infinity. */
static lc_status power(lc_ctx *cx, lc_call *call)
{
    double x = lc_arg_double(call, 0), y = lc_arg_double(call, 1);
    return lc_return_double(cx, call, fabs(x) == 1 && !isfinite(y) ? NAN : pow(x, y));
}

/* Adding 0.0 turns -0.0 into 0.0. */
static lc_status arctangent(lc_ctx *cx, lc_call *call)
{
    return lc_return_double(cx, call,
                            atan2(lc_arg_double(call, 0) + 0.0, lc_arg_double(call, 1) + 0.0));
}

static lc_status hypotenuse(lc_ctx *cx, lc_call *call)
{
    return lc_return_double(cx, call, hypot(lc_arg_double(call, 0), lc_arg_double(call, 1)));
}

static lc_status factorial(lc_ctx *cx, lc_call *call)
{
    int64_t n = lc_arg_integer(call, 0), product = 1;
    if (n < 0 || n > 20)
        return lc_return_null(cx, call);
    for (; n > 1; n--)
        product *= n;
    return lc_return_integer(cx, call, product);
}

static lc_status width_bucket(lc_ctx *cx, lc_call *call)
{
    double x = lc_arg_double(call, 0), from = lc_arg_double(call, 1), to = lc_arg_double(call, 2);
    int64_t count = lc_arg_integer(call, 3);
    if (count <= 0 || count == INT64_MAX || isnan(x) || from == to || !isfinite(from) ||
        !isfinite(to))
        return lc_return_null(cx, call);
    if (from < to ? x < from : x > from)
        return lc_return_integer(cx, call, 0);
    if (from < to ? x >= to : x <= to)
        return lc_return_integer(cx, call, count + 1);
    double bucket = (double)count * fabs(x - from) / fabs(to - from);
    return lc_return_integer(cx, call,
                             (isnan(bucket)     ? 0
                              : bucket < 0x1p63 ? (lc_i128)bucket
                                                : INT64_MAX) +
                                 1);
}

/* ---- Bits ---- */

static lc_status bind_bitwise(lc_ctx *cx, lc_binding *call)
{
    TRY(lc_binding_unify(cx, call, 0, 1, &call->type));
    if (call->type->kind == LC_VOID)
        return lc_binding_expand(cx, call, "CAST(NULL AS INT)");
    return lc_is_integer(call->type) ? LC_OK : lc_refuse_operands(cx, call);
}

static lc_status bitwise(lc_ctx *cx, lc_call *call)
{
    int64_t a = lc_arg_integer(call, 0), b = lc_arg_integer_or(call, 1, -1);
    char symbol = call->expr->function->name[0];
    return lc_return_integer(cx, call, symbol == '&' ? a & b : symbol == '|' ? a | b : a ^ b);
}

enum { LEFT, RIGHT, UNSIGNED };

static lc_status shift(lc_ctx *cx, lc_call *call)
{
    bool is_long = call->expr->type->kind == LC_LONG;
    int64_t value = lc_arg_integer(call, 0), by = lc_arg_integer(call, 1) & (is_long ? 63 : 31);
    uint64_t bits = is_long ? (uint64_t)value : (uint32_t)value;
    int direction = call->expr->function->variant;
    return lc_return_integer(
        cx, call,
        direction == RIGHT ? value >> by : (int64_t)(direction == LEFT ? bits << by : bits >> by));
}

/* A negative number has its sign bit repeated up to 64 bits, whatever its type. */
static lc_status bit_count(lc_ctx *cx, lc_call *call)
{
    return lc_return_integer(cx, call, __builtin_popcountll(lc_arg_integer(call, 0)));
}

static lc_status bit_get(lc_ctx *cx, lc_call *call)
{
    int64_t position = lc_arg_integer(call, 1);
    if (position < 0 || position >= 8 * (int64_t)lc_type_width(lc_arg_type(call, 0)))
        return LC_FAIL_ON_VALUES(cx, call, INVALID_PARAMETER_VALUE_BIT_POSITION_RANGE,
                                 "no such bit");
    return lc_return_integer(cx, call, lc_arg_integer(call, 0) >> position & 1);
}

#define MATH(function)                                                                   \
    .args = {LC_DOUBLE}, .result = LC_DOUBLE, SAFE, .math = (function), .row = math_row, \
    .kernel = math_kernel
#define LOGARITHM(function, asymptote)                                                          \
    .args = {LC_DOUBLE}, .result = LC_DOUBLE, SAFE, .math = (function), .variant = (asymptote), \
    .row = logarithm
#define OF_TWO(function) \
    .args = {LC_DOUBLE, LC_DOUBLE}, .result = LC_DOUBLE, SAFE, .row = (function)
#define BITWISE .args = {LC_ANY, LC_ANY}, SAFE, .bind = bind_bitwise, .row = bitwise
#define SHIFT(kind, direction) \
    .args = {kind, LC_INT}, .result = (kind), SAFE, .variant = (direction), .row = shift

const lc_function lc_math_functions[] = {
    {"pi", .means = "3.141592653589793D", .example = {"pi()", "3.141592653589793"}},
    {"e", .means = "2.718281828459045D", .example = {"e()", "2.718281828459045"}},
    {"sqrt", MATH(sqrt), .example = {"sqrt(16)", "4.0"}},
    {"cbrt", MATH(cbrt), .example = {"cbrt(8)", "2.0"}},
    {"exp", MATH(exp), .example = {"exp(0)", "1.0"}},
    {"expm1", MATH(expm1), .example = {"expm1(0)", "0.0"}},
    {"sin", MATH(sin), .example = {"sin(pi() / 2)", "1.0"}},
    {"cos", MATH(cos), .example = {"cos(pi())", "-1.0"}},
    {"tan", MATH(tan), .example = {"tan(0)", "0.0"}},
    {"cot", MATH(cotangent), .example = {"cot(0)", "Infinity"}},
    {"sec", .args = {LC_DOUBLE}, .means = "pow(cos(a), -1)", .example = {"sec(0)", "1.0"}},
    {"csc", .args = {LC_DOUBLE}, .means = "pow(sin(a), -1)", .example = {"csc(0)", "Infinity"}},
    {"asin", MATH(asin), .example = {"asin(2)", "NaN"}},
    {"acos", MATH(acos), .example = {"acos(1)", "0.0"}},
    {"atan", MATH(atan), .example = {"atan(0)", "0.0"}},
    {"sinh", MATH(sinh), .example = {"sinh(0)", "0.0"}},
    {"cosh", MATH(cosh), .example = {"cosh(0)", "1.0"}},
    {"tanh", MATH(tanh), .example = {"tanh(100)", "1.0"}},
    {"asinh", MATH(asinh), .example = {"asinh(0)", "0.0"}},
    {"acosh", MATH(acosh), .example = {"acosh(1)", "0.0"}},
    {"atanh", MATH(atanh), .example = {"atanh(1)", "Infinity"}},
    {"degrees", MATH(degrees), .example = {"degrees(pi())", "180.0"}},
    {"radians", MATH(radians), .example = {"radians(180)", "3.141592653589793"}},
    {"rint", MATH(rint), .example = {"rint(2.5)", "2.0"}},
    {"signum", "sign", MATH(signum), .example = {"sign(-7)", "-1.0"}},
    {"ln", "log", LOGARITHM(log, 0), .example = {"ln(0)", "null"}},
    {"log10", LOGARITHM(log10, 0), .example = {"log10(1000)", "3.0"}},
    {"log2", LOGARITHM(java_log2, 0), .example = {"log2(8)", "3.0"}},
    {"log1p", LOGARITHM(log1p, -1), .example = {"log1p(0)", "0.0"}},
    {"log", OF_TWO(logarithm_in_base), .example = {"log(2, 16)", "4.0"}},
    {"power", "pow", OF_TWO(power), .example = {"power(2, 10)", "1024.0"}},
    {"atan2", OF_TWO(arctangent), .example = {"atan2(0, -1)", "3.141592653589793"}},
    {"hypot", OF_TWO(hypotenuse), .example = {"hypot(3, 4)", "5.0"}},
    {"factorial", .args = {LC_INT}, .result = LC_LONG, SAFE, .row = factorial,
     .example = {"factorial(5)", "120"}},
    {"width_bucket", .args = {LC_DOUBLE, LC_DOUBLE, LC_DOUBLE, LC_LONG}, .result = LC_LONG, SAFE,
     .row = width_bucket, .example = {"width_bucket(35, 0, 100, 10)", "4"}},
    {"&", BITWISE, .example = {"6 & 3", "2"}},
    {"|", BITWISE, .example = {"6 | 3", "7"}},
    {"^", BITWISE, .example = {"6 ^ 3", "5"}},
    {"~", .args = {LC_INTEGRAL}, .result = LC_TYPE_OF_FIRST, SAFE, .row = bitwise,
     .example = {"~0", "-1"}},
    {"shiftleft", "<<", SHIFT(LC_INT, LEFT), .example = {"shiftleft(1, 31)", "-2147483648"}},
    {"shiftleft", "<<", SHIFT(LC_LONG, LEFT), .example = {"1L << 31", "2147483648"}},
    {"shiftright", ">>", SHIFT(LC_INT, RIGHT), .example = {"shiftright(-8, 1)", "-4"}},
    {"shiftright", ">>", SHIFT(LC_LONG, RIGHT), .example = {"8L >> 1", "4"}},
    {"shiftrightunsigned", ">>>", SHIFT(LC_INT, UNSIGNED),
     .example = {"shiftrightunsigned(-1, 28)", "15"}},
    {"shiftrightunsigned", ">>>", SHIFT(LC_LONG, UNSIGNED), .example = {"-1L >>> 60", "15"}},
    {"bit_count", .args = {LC_INTEGRAL}, .result = LC_INT, SAFE, .row = bit_count,
     .example = {"bit_count(7)", "3"}},
    {"bit_count", .args = {LC_BOOLEAN}, .means = "int(a)", .example = {"bit_count(true)", "1"}},
    {"bit_get", "getbit", .args = {LC_INTEGRAL, LC_INT}, .result = LC_BYTE, .row = bit_get,
     .example = {"bit_get(4, 2)", "1"}},
    {0},
};
