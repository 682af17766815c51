/* convert.c: conversions among numbers, booleans, times and intervals, and to text. */
#include "expr/convert.h"

#include <math.h>

#include "base/number.h"
#include "base/raw_text.h"
#include "sql/interval.h"
#include "vector/format.h"
#include "vector/variant_check.h"

static lc_fit exact_if(bool is_exact)
{
    return is_exact ? LC_FIT_EXACT : LC_FIT_ROUNDED;
}

static lc_fit worse(lc_fit a, lc_fit b)
{
    return LC_MAX(a, b);
}

lc_fit lc_convert_integer(lc_conversion *c, size_t row, lc_i128 value)
{
    lc_vector_set_integer(c->to, row, value);
    return lc_fits_type(value, c->to->type) ? LC_FIT_EXACT : LC_FIT_OVERFLOW;
}

lc_fit lc_convert_interval(lc_conversion *c, size_t row, lc_i128 value)
{
    lc_interval_unit unit = c->to->type->last_unit;
    lc_i128 cut = unit == LC_SECOND ? 0 : value % lc_interval_unit_size(unit);
    return worse(lc_convert_integer(c, row, value - cut), exact_if(cut == 0));
}

static void write_double(lc_conversion *c, size_t row, double value)
{
    if (c->to->type->kind == LC_FLOAT)
        c->to->f32[row] = (float)value;
    else
        c->to->f64[row] = value;
}

static lc_str shortest_digits(const lc_vector *vector, size_t row, char *text)
{
    return (lc_str){text, vector->type->kind == LC_FLOAT
                              ? lc_format_float(vector->f32[row], text)
                              : lc_format_double(vector->f64[row], text)};
}

bool lc_conversion_kept(const lc_conversion *c, size_t row, lc_decimal number)
{
    double written = lc_vector_double(c->to, row);
    lc_i128 back, unit = lc_pow10[number.scale];
    if (number.value % unit == 0)
        return fabs(written) < 0x1p127 && (lc_i128)written == number.value / unit;
    char text[LC_NUMBER_TEXT_SIZE];
    return lc_decimal_parse(shortest_digits(c->to, row, text), LC_DECIMAL_MAX_DIGITS, number.scale,
                            &back) == LC_FIT_EXACT &&
           back == number.value;
}

/* Integers, decimals and booleans as they are, and timestamps as seconds. */
static lc_decimal exact_value(const lc_conversion *c, size_t row)
{
    const lc_type *type = c->from->type;
    return (lc_decimal){lc_vector_integer(c->from, row),
                        type->kind == LC_TIMESTAMP ? 6 : type->scale};
}

static lc_fit write_decimal(lc_conversion *c, size_t row, lc_decimal number)
{
    lc_i128 value = 0;
    lc_fit fit = lc_decimal_rescale(number.value, number.scale, c->to->type->precision,
                                    c->to->type->scale, &value);
    lc_vector_set_integer(c->to, row, value);
    return fit;
}

static lc_fit exact_to_decimal(lc_conversion *c, size_t row)
{
    return write_decimal(c, row, exact_value(c, row));
}

static lc_fit exact_to_integer(lc_conversion *c, size_t row)
{
    lc_decimal number = exact_value(c, row);
    lc_i128 whole = number.value, rest = 0;
    if (number.scale) {
        whole = number.value / lc_pow10[number.scale];
        rest = number.value - whole * lc_pow10[number.scale];
    }
    bool is_time = c->from->type->kind == LC_TIMESTAMP;
    lc_fit fit = lc_convert_integer(c, row, whole - (is_time && rest < 0));
    return c->mode == LC_CAST_LEGACY && !is_time ? LC_FIT_EXACT : worse(fit, exact_if(rest == 0));
}

static lc_fit exact_to_floating(lc_conversion *c, size_t row)
{
    lc_decimal number = exact_value(c, row);
    char text[LC_DECIMAL_TEXT_SIZE];
    if (c->to->type->kind == LC_DOUBLE || c->from->type->kind == LC_TIMESTAMP)
        write_double(c, row, lc_decimal_to_double(number.value, number.scale));
    else if (number.scale == 0)
        c->to->f32[row] = (float)number.value;
    else /* by way of a double it would be rounded twice */
        lc_parse_float((lc_str){text, lc_decimal_format(number.value, number.scale, text)},
                       &c->to->f32[row]);
    return exact_if(c->mode != LC_CAST_LOSSLESS || lc_conversion_kept(c, row, number));
}

static lc_fit exact_to_boolean(lc_conversion *c, size_t row)
{
    lc_decimal number = exact_value(c, row);
    c->to->bools[row] = number.value != 0;
    return exact_if(number.value == 0 || number.value == lc_pow10[number.scale]);
}

static lc_fit exact_to_timestamp(lc_conversion *c, size_t row)
{
    lc_decimal number = exact_value(c, row);
    lc_i128 micros, rest = 0;
    if (number.scale > 6) {
        micros = number.value / lc_pow10[number.scale - 6];
        rest = number.value % lc_pow10[number.scale - 6];
    } else if (__builtin_mul_overflow(number.value, lc_pow10[6 - number.scale], &micros)) {
        return LC_FIT_OVERFLOW;
    }
    bool saturates = lc_is_integer(c->from->type) && c->mode != LC_CAST_LOSSLESS;
    if (saturates)
        micros = LC_MAX(INT64_MIN, LC_MIN(INT64_MAX, micros));
    return worse(lc_convert_integer(c, row, micros), exact_if(rest == 0));
}

/* A number counts the interval's last unit. */
static lc_fit exact_to_interval(lc_conversion *c, size_t row)
{
    lc_decimal number = exact_value(c, row), unit = {lc_interval_unit_size(c->to->type->last_unit)};
    lc_i128 value = 0;
    lc_fit fit = lc_decimal_product(number, unit, LC_DECIMAL_MAX_DIGITS, 0, &value);
    return worse(fit, lc_convert_integer(c, row, value));
}

static lc_fit interval_to_exact(lc_conversion *c, size_t row)
{
    lc_interval_unit unit = c->from->type->last_unit;
    int64_t value = (int64_t)lc_vector_integer(c->from, row), size = lc_interval_unit_size(unit);
    if (c->to->type->kind != LC_DECIMAL)
        return worse(lc_convert_integer(c, row, value / size), exact_if(value % size == 0));
    return write_decimal(
        c, row, unit == LC_SECOND ? (lc_decimal){value, 6} : (lc_decimal){value / size, 0});
}

static lc_fit interval_to_interval(lc_conversion *c, size_t row)
{
    return lc_convert_interval(c, row, lc_vector_integer(c->from, row));
}

/* Java's conversion: it saturates at INT for the narrow types, which then wrap. */
static int64_t saturate(double value, bool is_long)
{
    if (isnan(value))
        return 0;
    if (!is_long)
        return (int64_t)fmax(INT32_MIN, fmin(INT32_MAX, value));
    return value >= 0x1p63 ? INT64_MAX : value <= -0x1p63 ? INT64_MIN : (int64_t)value;
}

static lc_fit floating_to_integer(lc_conversion *c, size_t row)
{
    double value = lc_vector_double(c->from, row);
    if (c->mode == LC_CAST_LEGACY) {
        lc_convert_integer(c, row, saturate(value, c->to->type->kind == LC_LONG));
        return LC_FIT_EXACT;
    }
    if (!(fabs(value) <= 0x1p63)) /* Spark takes 2^63 itself for the greatest BIGINT */
        return LC_FIT_OVERFLOW;
    return worse(lc_convert_integer(c, row, saturate(value, true)),
                 exact_if(value == trunc(value) && value < 0x1p63));
}

static lc_fit floating_to_floating(lc_conversion *c, size_t row)
{
    double value = lc_vector_double(c->from, row), back;
    write_double(c, row, value);
    if (c->mode != LC_CAST_LOSSLESS || isnan(value) || lc_vector_double(c->to, row) == value)
        return LC_FIT_EXACT;
    char text[LC_NUMBER_TEXT_SIZE];
    return exact_if(lc_parse_double(shortest_digits(c->to, row, text), &back) && back == value);
}

static lc_fit floating_to_decimal(lc_conversion *c, size_t row)
{
    double value = lc_vector_double(c->from, row);
    if (!isfinite(value))
        return LC_FIT_MALFORMED;
    char text[LC_NUMBER_TEXT_SIZE];
    lc_str digits = c->mode == LC_CAST_LOSSLESS ? shortest_digits(c->from, row, text)
                                                : (lc_str){text, lc_format_double(value, text)};
    lc_i128 number = 0;
    lc_fit fit = lc_decimal_parse(digits, c->to->type->precision, c->to->type->scale, &number);
    lc_vector_set_integer(c->to, row, number);
    return fit;
}

static lc_fit floating_to_boolean(lc_conversion *c, size_t row)
{
    double value = lc_vector_double(c->from, row);
    c->to->bools[row] = value != 0;
    return exact_if(value == 0 || value == 1);
}

static lc_fit floating_to_timestamp(lc_conversion *c, size_t row)
{
    double seconds = lc_vector_double(c->from, row), micros = seconds * 1e6;
    if (!isfinite(seconds) || (fabs(micros) > 0x1p63 && c->mode != LC_CAST_LEGACY))
        return LC_FIT_OVERFLOW;
    c->to->i64[row] = saturate(micros, true);
    return exact_if((double)c->to->i64[row] / 1e6 == seconds);
}

static lc_fit time_to_time(lc_conversion *c, size_t row)
{
    lc_kind from = c->from->type->kind, to = c->to->type->kind;
    int64_t local;
    if (from != LC_DATE)
        local =
            from == LC_TIMESTAMP ? lc_zone_to_local(c->zone, c->from->i64[row]) : c->from->i64[row];
    else if (__builtin_mul_overflow(c->from->i32[row], LC_MICROS_PER_DAY, &local))
        return LC_FIT_OVERFLOW;
    if (to == LC_DATE) {
        c->to->i32[row] = (int32_t)lc_floor_div(local, LC_MICROS_PER_DAY);
        return exact_if(local % LC_MICROS_PER_DAY == 0);
    }
    c->to->i64[row] = to == LC_TIMESTAMP ? lc_zone_to_instant(c->zone, local) : local;
    bool may_be_skipped = c->mode == LC_CAST_LOSSLESS && from == LC_TIMESTAMP_NTZ;
    return exact_if(!may_be_skipped || lc_zone_to_local(c->zone, c->to->i64[row]) == local);
}

static lc_fit write_text(lc_conversion *c, size_t row)
{
    lc_str text;
    c->status = lc_bytes_view(c->cx, &c->text, &text);
    if (!c->status)
        c->status = lc_vector_set_text(c->cx, c->to, row, text);
    c->text.size = 0;
    return LC_FIT_EXACT;
}

bool lc_add_tiny_decimal(lc_bytes *out, lc_decimal number)
{
    int places = lc_decimal_digits(number.value) - 1, exponent = places - number.scale;
    if (exponent >= -6)
        return false;
    char text[LC_DECIMAL_TEXT_SIZE];
    lc_bytes_add(out, text, lc_decimal_format(number.value, places, text));
    lc_bytes_printf(out, "E%d", exponent);
    return true;
}

static lc_fit anything_to_text(lc_conversion *c, size_t row)
{
    if (lc_is_nested(c->from->type) && (c->status = lc_check_variants(c->cx, c->from, row, 1)))
        return LC_FIT_EXACT;
    if (c->mode != LC_CAST_LEGACY || c->from->type->kind != LC_DECIMAL ||
        !lc_add_tiny_decimal(&c->text,
                             (lc_decimal){lc_vector_integer(c->from, row), c->from->type->scale}))
        lc_format_value(&c->text, c->from, row, c->zone);
    if (c->mode == LC_CAST_LOSSLESS && c->from->type->kind == LC_BINARY &&
        lc_utf8_valid_prefix((lc_str){c->text.data, c->text.size}) < c->text.size)
        return LC_FIT_ROUNDED;
    if (lc_type_contains(c->from->type, LC_BINARY))
        lc_note_raw_text(c->cx);
    return write_text(c, row);
}

static lc_fit integer_to_binary(lc_conversion *c, size_t row)
{
    int64_t value = (int64_t)lc_vector_integer(c->from, row);
    for (size_t i = lc_type_width(c->from->type); i-- > 0;)
        lc_bytes_add_char(&c->text, (char)(value >> (8 * i)));
    return write_text(c, row);
}

static lc_converter *from_floating(const lc_type *to)
{
    switch (to->kind) {
    case LC_BOOLEAN: return floating_to_boolean;
    case LC_DECIMAL: return floating_to_decimal;
    case LC_TIMESTAMP: return floating_to_timestamp;
    default: return lc_is_floating(to) ? floating_to_floating : floating_to_integer;
    }
}

static lc_converter *from_exact(const lc_type *to)
{
    switch (to->kind) {
    case LC_BOOLEAN: return exact_to_boolean;
    case LC_DECIMAL: return exact_to_decimal;
    case LC_TIMESTAMP: return exact_to_timestamp;
    case LC_YEAR_MONTH:
    case LC_DAY_TIME: return exact_to_interval;
    case LC_BINARY: return integer_to_binary;
    default: return lc_is_floating(to) ? exact_to_floating : exact_to_integer;
    }
}

lc_converter *lc_converter_for(const lc_type *from, const lc_type *to)
{
    if (to->kind == LC_STRING)
        return anything_to_text;
    switch (from->kind) {
    case LC_STRING: return lc_text_converter_for(to);
    case LC_FLOAT:
    case LC_DOUBLE: return from_floating(to);
    case LC_DATE:
    case LC_TIMESTAMP:
    case LC_TIMESTAMP_NTZ: return lc_is_numeric(to) ? from_exact(to) : time_to_time;
    case LC_YEAR_MONTH:
    case LC_DAY_TIME: return lc_is_numeric(to) ? interval_to_exact : interval_to_interval;
    default: return from_exact(to);
    }
}
