/* cast.c: casts whole vectors: forms, nesting, the hot numeric loops, and what a failure becomes.
 */
#include <math.h>

#include "base/raw_text.h"
#include "expr/convert.h"
#include "expr/eval.h"
#include "expr/variant_cast.h"

enum { CHUNK = 512 };

/* Evaluates `expression` of x, the value at each row of a chunk, into an array. */
#define MAP_CHUNK(to, from, expression)      \
    for (size_t i = 0; i < count; i++) {     \
        __typeof__((from)[0]) x = (from)[i]; \
        (to)[i] = expression;                \
    }

static void load_chunk(const lc_vector *from, size_t first, size_t count, int64_t *restrict values)
{
    switch (lc_type_layout(from->type)) {
    case LC_AS_I8: MAP_CHUNK(values, from->i8 + first, (int64_t)x) break;
    case LC_AS_I16: MAP_CHUNK(values, from->i16 + first, x) break;
    case LC_AS_I32: MAP_CHUNK(values, from->i32 + first, x) break;
    default: memcpy(values, from->i64 + first, count * sizeof *values);
    }
}

/* The values are in range, so that nothing overflows. */
static void store_chunk(const int64_t *restrict values, size_t count, int shift, lc_vector *to,
                        size_t first)
{
    lc_i128 factor = lc_pow10[shift < 0 ? -shift : shift];
    int64_t small = (int64_t)factor;
    double divisor = (double)factor;
    switch (lc_type_layout(to->type)) {
    case LC_AS_I8: MAP_CHUNK(to->i8 + first, values, (int8_t)x) break;
    case LC_AS_I16: MAP_CHUNK(to->i16 + first, values, (int16_t)x) break;
    case LC_AS_I32: MAP_CHUNK(to->i32 + first, values, (int32_t)x) break;
    case LC_AS_I64: MAP_CHUNK(to->i64 + first, values, x * small) break;
    case LC_AS_I128: MAP_CHUNK(to->i128 + first, values, x * factor) break;
    default: MAP_CHUNK(to->f64 + first, values, (double)x / divisor)
    }
}

/* Values in [-limit, limit) convert without a check; 0 if this pair has no such loop. A double
 * holds 2^53 and the powers of ten exactly, so their quotient is rounded just once. */
static int64_t unchecked_limit(const lc_type *from, const lc_type *to, lc_cast_mode mode)
{
    if (!lc_is_integer(from) && !(from->kind == LC_DECIMAL && lc_type_width(from) == 8))
        return 0;
    if (to->kind == LC_DOUBLE)
        return mode == LC_CAST_LOSSLESS && from->scale ? INT64_C(100000000000000)
                                                       : INT64_C(1) << 53;
    if (to->scale < from->scale)
        return 0;
    if (lc_is_integer(to))
        return INT64_C(1) << LC_MIN(8 * lc_type_width(to) - 1, 62);
    int digits = to->precision - (to->scale - from->scale);
    return to->kind == LC_DECIMAL && digits > 0 ? (int64_t)lc_pow10[LC_MIN(digits, 18)] - 1 : 0;
}

static bool convert_unchecked(const lc_vector *from, lc_vector *to, lc_cast_mode mode)
{
    size_t length = from->length;
    if (from->type->kind == LC_FLOAT && to->type->kind == LC_DOUBLE) {
        size_t count = length;
        MAP_CHUNK(to->f64, from->f32, x)
        return true;
    }
    int64_t limit = unchecked_limit(from->type, to->type, mode), values[CHUNK];
    for (size_t first = 0; limit && first < length; first += CHUNK) {
        size_t count = LC_MIN(CHUNK, length - first);
        load_chunk(from, first, count, values);
        uint64_t outside = 0; /* in its sign bit */
        for (size_t i = 0; i < count; i++)
            outside |= ((uint64_t)values[i] + limit) | ((uint64_t)limit - 1 - values[i]);
        if (outside >> 63)
            return false;
        store_chunk(values, count, to->type->scale - from->type->scale, to, first);
    }
    return limit != 0;
}

static bool convert_to_dates(const lc_conversion *c)
{
    const lc_vector *from = c->from;
    lc_kind kind = from->type->kind;
    if (c->to->type->kind != LC_DATE || c->mode == LC_CAST_LOSSLESS ||
        (kind != LC_TIMESTAMP_NTZ && (kind != LC_TIMESTAMP || c->zone)))
        return false;
    size_t count = from->length;
    MAP_CHUNK(c->to->i32, from->i64, (int32_t)lc_floor_div(x, LC_MICROS_PER_DAY))
    return true;
}

__attribute__((cold)) static lc_status refuse_value(const lc_conversion *c, size_t row, lc_fit fit)
{
    lc_ctx *cx = c->cx;
    const lc_type *from = c->from->type, *to = c->to->type;
    lc_label value = lc_value_label(cx, c->from, row), type = lc_type_name(cx, to);
    lc_status status;
    if (fit == LC_FIT_ROUNDED)
        return LC_FAIL(cx, CAST_LOSES_VALUE, "the value %s does not fit %s without changing",
                       value.text, type.text);
    if (fit == LC_FIT_MALFORMED)
        status = LC_FAIL(cx, CAST_INVALID_INPUT, "the value %s is not a valid %s", value.text,
                         type.text);
    else
        status = LC_FAIL(cx, CAST_OVERFLOW, "the value %s is out of range for %s", value.text,
                         type.text);
    if (fit == LC_FIT_OVERFLOW && to->kind == LC_DECIMAL)
        cx->error.cause = &lc_class_NUMERIC_VALUE_OUT_OF_RANGE_WITH_SUGGESTION;
    else if (from->kind == LC_STRING || (lc_is_floating(from) && to->kind == LC_TIMESTAMP &&
                                         !isfinite(lc_vector_double(c->from, row))))
        cx->error.cause = &lc_class_CAST_INVALID_INPUT;
    return c->mode == LC_CAST_ANSI ? lc_hint(cx, status, "try_cast gives NULL for such values.")
                                   : status;
}

static lc_status settle_misfit(lc_conversion *c, size_t row, lc_fit fit)
{
    bool is_always_null = fit == LC_FIT_MALFORMED && c->from->type->kind != LC_STRING;
    if (c->mode == LC_CAST_LOSSLESS || (c->mode == LC_CAST_ANSI && !is_always_null))
        return refuse_value(c, row, fit);
    TRY(lc_vector_add_validity(c->cx, c->to));
    lc_bit_clear(c->to->validity, row);
    return LC_OK;
}

static void lc_conversion_release(lc_conversion *c)
{
    lc_bytes_release(&c->text);
    lc_drop(c->to);
}

static lc_status convert_rows(lc_conversion *c)
{
    lc_converter *convert = lc_converter_for(c->from->type, c->to->type);
    lc_fit tolerated = c->mode == LC_CAST_LOSSLESS ? LC_FIT_EXACT : LC_FIT_ROUNDED;
    const uint8_t *validity = c->from->validity;
    memset(c->to->data, 0, c->to->length * lc_type_width(c->to->type));
    for (size_t row = 0; row < c->from->length; row++) {
        if (validity && !lc_bit(validity, row))
            continue;
        lc_fit fit = convert(c, row);
        TRY(c->status);
        if (LC_UNLIKELY(fit > tolerated))
            TRY(settle_misfit(c, row, fit));
    }
    return LC_OK;
}

/* Not inlined: its buffers must not sit in each level of a nested cast. */
__attribute__((noinline)) static lc_status cast_simple(lc_ctx *cx, const lc_vector *flat,
                                                       const lc_type *to, lc_cast_mode mode,
                                                       const lc_zone *zone, lc_vector **out)
{
    SCOPED(lc_conversion) c = {cx, flat, .zone = zone, mode, lc_bytes_make(cx)};
    TRY(lc_vector_make(cx, to, flat->length, &c.to));
    if (!convert_unchecked(flat, c.to, mode) && !convert_to_dates(&c))
        TRY(convert_rows(&c));
    TRY(lc_inherit_nulls(cx, c.to, flat));
    *out = LC_MOVE(&c.to);
    return LC_OK;
}

static lc_status cast_nested(lc_ctx *cx, const lc_vector *flat, const lc_type *to,
                             lc_cast_mode mode, const lc_zone *zone, lc_vector **out)
{
    SCOPED_BLOCK lc_vector *result = NULL;
    TRY(lc_vector_make(cx, to, flat->length, &result));
    if (lc_type_layout(to) == LC_AS_LIST)
        memcpy(result->offsets, flat->offsets, (flat->length + 1) * sizeof *flat->offsets);
    lc_vector_share_validity(result, flat);
    for (size_t i = 0; i < to->field_count; i++)
        TRY(lc_cast(cx, flat->children[i], to->fields[i].type, mode, zone, &result->children[i]));
    if (to->kind == LC_MAP && lc_vector_null_count(result->children[0]))
        return LC_FAIL(cx, NULL_MAP_KEY, "the cast to %s turns a map's key into NULL",
                       lc_type_name(cx, to).text);
    *out = LC_MOVE(&result);
    return LC_OK;
}

static bool keeps_bytes(const lc_type *from, const lc_type *to, lc_cast_mode mode)
{
    if (lc_type_layout(from) != lc_type_layout(to) || lc_is_nested(from))
        return from->kind == LC_VARIANT && to->kind == LC_VARIANT;
    if (lc_type_layout(from) == LC_AS_VIEW)
        return to->kind == from->kind || to->kind == LC_BINARY || mode != LC_CAST_LOSSLESS;
    return from->kind == to->kind && from->scale == to->scale && lc_cast_is_widening(from, to);
}

static lc_status share_bytes(lc_ctx *cx, const lc_vector *vector, const lc_type *to,
                             lc_vector **out)
{
    if (vector->type->kind == LC_BINARY && to->kind == LC_STRING)
        lc_note_raw_text(cx);
    return lc_vector_retype(cx, vector, to, out);
}

static lc_status cast_flat(lc_ctx *cx, const lc_vector *flat, const lc_type *to, lc_cast_mode mode,
                           const lc_zone *zone, lc_vector **out)
{
    if (flat->type->kind == LC_VOID)
        return lc_vector_make_nulls(cx, to, flat->length, out);
    if (keeps_bytes(flat->type, to, mode))
        return share_bytes(cx, flat, to, out);
    if (flat->type->kind == LC_VARIANT || to->kind == LC_VARIANT)
        return lc_variant_cast(cx, flat, to, mode, zone, out);
    if (lc_is_nested(to))
        return cast_nested(cx, flat, to, mode, zone, out);
    return cast_simple(cx, flat, to, mode, zone, out);
}

lc_status lc_cast(lc_ctx *cx, const lc_vector *vector, const lc_type *to, lc_cast_mode mode,
                  const lc_zone *zone, lc_vector **out)
{
    if (vector->type == to) {
        *out = lc_retain(vector);
        return LC_OK;
    }
    if (!lc_cast_allowed(vector->type, to, mode))
        return LC_FAIL(cx, DATATYPE_MISMATCH_CAST_WITHOUT_SUGGESTION, "cannot cast %s to %s",
                       lc_type_name(cx, vector->type).text, lc_type_name(cx, to).text);
    if (vector->type->kind != LC_VOID && keeps_bytes(vector->type, to, mode))
        return share_bytes(cx, vector, to, out);
    SCOPED_BLOCK lc_vector *values = NULL;
    if ((vector->form == LC_CONSTANT && vector->length) || lc_prefer_dictionary(vector)) {
        lc_status status = cast_flat(cx, vector->values, to, mode, zone, &values);
        if (status == LC_OK)
            return lc_spread_values(cx, vector, values, out);
        if (status != LC_BAD_DATA || vector->form == LC_CONSTANT)
            return status; /* or else the value that failed may be one that no row has */
    }
    TRY(lc_vector_flatten(cx, vector, &values));
    return cast_flat(cx, values, to, mode, zone, out);
}
