/* decimal.c: rescaling, text and wide arithmetic. Work is on magnitudes; signs come back last. */
#include "base/decimal.h"

#define E18 ((lc_i128)1000000000000000000)
#define TIMES_POWERS(x) \
    (x), (x)*10, (x)*100, (x)*1000, (x)*10000, (x)*100000, (x)*1000000, (x)*10000000, (x)*100000000
const lc_i128 lc_pow10[LC_DECIMAL_MAX_DIGITS + 1] = {
    TIMES_POWERS((lc_i128)1),
    TIMES_POWERS((lc_i128)1000000000),
    TIMES_POWERS(E18),
    TIMES_POWERS(E18 * 1000000000),
    E18 *E18,
    E18 *E18 * 10,
    E18 *E18 * 100,
};

static lc_u128 magnitude(lc_i128 value)
{
    return value < 0 ? -(lc_u128)value : (lc_u128)value;
}

int lc_decimal_digits(lc_i128 value)
{
    lc_u128 size = magnitude(value);
    int digits = 1;
    while (digits <= LC_DECIMAL_MAX_DIGITS && size >= (lc_u128)lc_pow10[digits])
        digits++;
    return digits;
}

static lc_fit settle(lc_u128 size, bool negative, bool rounded, int precision, lc_i128 *out)
{
    if (size >= (lc_u128)lc_pow10[precision])
        return LC_FIT_OVERFLOW;
    *out = negative ? -(lc_i128)size : (lc_i128)size;
    return rounded ? LC_FIT_ROUNDED : LC_FIT_EXACT;
}

lc_fit lc_decimal_rescale(lc_i128 value, int from_scale, int precision, int scale, lc_i128 *out)
{
    lc_u128 size = magnitude(value);
    int shift = scale - from_scale;
    if (shift >= 0) {
        if (size && (shift > precision || size >= (lc_u128)lc_pow10[precision - shift]))
            return LC_FIT_OVERFLOW;
        return settle(size ? size * (lc_u128)lc_pow10[shift] : 0, value < 0, false, precision, out);
    }
    if (-shift > LC_DECIMAL_MAX_DIGITS)
        return settle(0, false, size != 0, precision, out);
    lc_u128 unit = (lc_u128)lc_pow10[-shift], whole = size / unit, rest = size - whole * unit;
    return settle(whole + (rest >= unit / 2), value < 0, rest != 0, precision, out);
}

static bool parse_exponent(const char *at, const char *end, int64_t *exponent)
{
    bool negative = at < end && *at == '-';
    at += at < end && (*at == '-' || *at == '+');
    if (at == end)
        return false;
    for (*exponent = 0; at < end; at++) {
        if (!lc_is_digit(*at))
            return false;
        *exponent = LC_MIN(*exponent * 10 + (*at - '0'), INT64_C(1) << 40);
    }
    *exponent = negative ? -*exponent : *exponent;
    return true;
}

lc_fit lc_decimal_parse(lc_str text, int precision, int scale, lc_i128 *out)
{
    if (!text.size)
        return LC_FIT_MALFORMED;
    const char *at = text.data, *end = at + text.size, *point = NULL;
    bool negative = *at == '-';
    at += *at == '-' || *at == '+';
    const char *first = at;
    for (; at < end && (lc_is_digit(*at) || (*at == '.' && !point)); at++)
        point = *at == '.' ? at : point;
    int64_t exponent = 0;
    if (at - first == (point != NULL) ||
        (at < end && (lc_ascii_lower(*at) != 'e' || !parse_exponent(at + 1, end, &exponent))))
        return LC_FIT_MALFORMED;

    /* How many of the digits lie at or above the result's last place. */
    int64_t kept = ((point ? point : at) - first) + exponent + scale;
    lc_u128 size = 0;
    bool round_up = false, rounded = false;
    for (const char *digit = first; digit < at; digit++) {
        if (digit == point)
            continue;
        if (kept > 0) {
            if (size >= (lc_u128)lc_pow10[LC_DECIMAL_MAX_DIGITS - 1])
                return LC_FIT_OVERFLOW;
            size = size * 10 + (unsigned)(*digit - '0');
        } else {
            round_up |= kept == 0 && *digit >= '5';
            rounded |= *digit != '0';
        }
        kept--;
    }
    if (kept > 0 && size) {
        if (kept > precision || size >= (lc_u128)lc_pow10[precision - kept])
            return LC_FIT_OVERFLOW;
        size *= (lc_u128)lc_pow10[kept];
    }
    return settle(size + round_up, negative, rounded, precision, out);
}

size_t lc_decimal_format(lc_i128 value, int scale, char *out)
{
    char digits[LC_DECIMAL_TEXT_SIZE];
    int count = 0;
    lc_u128 size = magnitude(value);
    for (; size > UINT64_MAX; size /= 10)
        digits[count++] = (char)('0' + (int)(size % 10));
    for (uint64_t small = (uint64_t)size; small || count <= scale; small /= 10)
        digits[count++] = (char)('0' + small % 10);

    char *at = out;
    if (value < 0)
        *at++ = '-';
    while (count > 0) {
        if (count == scale)
            *at++ = '.';
        *at++ = digits[--count];
    }
    return (size_t)(at - out);
}

/* ---- Wide magnitudes: 384 bits hold 38 digits scaled up by 76 more. ---- */

enum { LIMBS = 6 };

typedef struct {
    uint64_t limbs[LIMBS]; /* least significant first */
} wide;

static wide widen(lc_u128 value)
{
    return (wide){{(uint64_t)value, (uint64_t)(value >> 64)}};
}

static bool is_narrow(wide a)
{
    return !(a.limbs[2] | a.limbs[3] | a.limbs[4] | a.limbs[5]);
}

static lc_u128 narrow(wide a)
{
    return (lc_u128)a.limbs[1] << 64 | a.limbs[0];
}

static int wide_compare(wide a, wide b)
{
    for (int i = LIMBS - 1; i >= 0; i--)
        if (a.limbs[i] != b.limbs[i])
            return a.limbs[i] < b.limbs[i] ? -1 : 1;
    return 0;
}

static wide wide_add(wide a, wide b)
{
    lc_u128 carry = 0;
    for (int i = 0; i < LIMBS; i++, carry >>= 64) {
        carry += (lc_u128)a.limbs[i] + b.limbs[i];
        a.limbs[i] = (uint64_t)carry;
    }
    return a;
}

static wide wide_subtract(wide a, wide b)
{
    for (int i = 0; i < LIMBS; i++)
        b.limbs[i] = ~b.limbs[i];
    return wide_add(wide_add(a, b), widen(1));
}

static wide wide_multiply(wide a, lc_u128 b)
{
    wide product = {{0}};
    for (int j = 0; j < 2; j++, b >>= 64) {
        lc_u128 carry = 0;
        for (int i = 0; i + j < LIMBS; i++, carry >>= 64) {
            carry += (lc_u128)a.limbs[i] * (uint64_t)b + product.limbs[i + j];
            product.limbs[i + j] = (uint64_t)carry;
        }
    }
    return product;
}

static wide scale_up(wide a, int digits)
{
    for (; digits > 0; digits -= LC_DECIMAL_MAX_DIGITS)
        a = wide_multiply(a, (lc_u128)lc_pow10[LC_MIN(digits, LC_DECIMAL_MAX_DIGITS)]);
    return a;
}

static wide wide_divide(wide a, wide divisor, wide *remainder)
{
    if (is_narrow(a) && is_narrow(divisor)) {
        *remainder = widen(narrow(a) % narrow(divisor));
        return widen(narrow(a) / narrow(divisor));
    }
    wide quotient = {{0}}, rest = {{0}};
    if (is_narrow(divisor) && !divisor.limbs[1]) {
        for (int i = LIMBS - 1; i >= 0; i--) {
            lc_u128 part = (lc_u128)rest.limbs[0] << 64 | a.limbs[i];
            quotient.limbs[i] = (uint64_t)(part / divisor.limbs[0]);
            rest.limbs[0] = (uint64_t)(part % divisor.limbs[0]);
        }
    } else {
        int top = LIMBS;
        while (top > 0 && !a.limbs[top - 1])
            top--;
        for (int bit = top * 64 - 1; bit >= 0; bit--) {
            rest = wide_add(rest, rest);
            rest.limbs[0] |= a.limbs[bit / 64] >> bit % 64 & 1;
            if (wide_compare(rest, divisor) >= 0) {
                rest = wide_subtract(rest, divisor);
                quotient.limbs[bit / 64] |= UINT64_C(1) << bit % 64;
            }
        }
    }
    *remainder = rest;
    return quotient;
}

/* a / divisor * 10^shift, rounded once. */
static lc_fit finish(wide a, wide divisor, int shift, bool negative, int precision, lc_i128 *out)
{
    wide rest;
    divisor = scale_up(divisor, -shift);
    wide result = wide_divide(scale_up(a, shift), divisor, &rest);
    if (wide_compare(wide_add(rest, rest), divisor) >= 0)
        result = wide_add(result, widen(1));
    if (!is_narrow(result))
        return LC_FIT_OVERFLOW;
    return settle(narrow(result), negative, wide_compare(rest, widen(0)) != 0, precision, out);
}

static wide at_scale(lc_decimal a, int scale)
{
    return scale_up(widen(magnitude(a.value)), scale - a.scale);
}

lc_fit lc_decimal_sum(lc_decimal a, lc_decimal b, int precision, int scale, lc_i128 *out)
{
    int common = LC_MAX(a.scale, b.scale);
    wide x = at_scale(a, common), y = at_scale(b, common);
    bool a_leads = wide_compare(x, y) >= 0;
    wide size = (a.value < 0) == (b.value < 0) ? wide_add(x, y)
                : a_leads                      ? wide_subtract(x, y)
                                               : wide_subtract(y, x);
    return finish(size, widen(1), scale - common, (a_leads ? a.value : b.value) < 0, precision,
                  out);
}

lc_fit lc_decimal_product(lc_decimal a, lc_decimal b, int precision, int scale, lc_i128 *out)
{
    lc_i128 product;
    if (a.value == (int64_t)a.value && b.value == (int64_t)b.value) {
        product = (lc_i128)(int64_t)a.value * (int64_t)b.value;
        return lc_decimal_rescale(product, a.scale + b.scale, precision, scale, out);
    }
    return finish(wide_multiply(widen(magnitude(a.value)), magnitude(b.value)), widen(1),
                  scale - a.scale - b.scale, (a.value < 0) != (b.value < 0), precision, out);
}

lc_fit lc_decimal_quotient(lc_decimal a, lc_decimal b, int precision, int scale, lc_i128 *out)
{
    enum { DIGITS_IN_64_BITS = 19 };
    lc_u128 top = magnitude(a.value), bottom = magnitude(b.value);
    int shift = scale - a.scale + b.scale;
    bool negative = (a.value < 0) != (b.value < 0);
    if ((top | bottom) >> 64 || shift < 0 || shift > DIGITS_IN_64_BITS)
        return finish(widen(top), widen(bottom), shift, negative, precision, out);
    top *= (lc_u128)lc_pow10[shift];
    lc_u128 result = top / bottom, rest = top - result * bottom;
    return settle(result + (2 * rest >= bottom), negative, rest != 0, precision, out);
}

lc_fit lc_decimal_remainder(lc_decimal a, lc_decimal b, int precision, int scale, lc_i128 *out)
{
    int common = LC_MAX(a.scale, b.scale);
    wide rest;
    wide_divide(at_scale(a, common), at_scale(b, common), &rest);
    return finish(rest, widen(1), scale - common, a.value < 0, precision, out);
}
