/* convert.h: converts one simple value to another simple type. */
#pragma once

#include "expr/cast.h"

typedef struct {
    lc_ctx *cx;
    const lc_vector *from; /* flat */
    lc_vector *to;
    const lc_zone *zone;
    lc_cast_mode mode;
    lc_bytes text;    /* scratch */
    lc_status status; /* of a failure that is not the value's fault */
} lc_conversion;

/* Writes row `row` of `to`, from a row that is not NULL. LC_FIT_ROUNDED need only be told from
 * LC_FIT_EXACT in a lossless cast. LC_FIT_MALFORMED from anything but text means that Spark gives
 * NULL in every mode. */
typedef lc_fit lc_converter(lc_conversion *c, size_t row);

/* For a pair that lc_cast_allowed. */
lc_converter *lc_converter_for(const lc_type *from, const lc_type *to);
lc_converter *lc_text_converter_for(const lc_type *to);

/* These write one value, checking its range. */
lc_fit lc_convert_integer(lc_conversion *c, size_t row, lc_i128 value);
lc_fit lc_convert_interval(lc_conversion *c, size_t row, lc_i128 value);
/* Whether the FLOAT or DOUBLE just written, by its shortest digits or exactly, is this number. */
bool lc_conversion_kept(const lc_conversion *c, size_t row, lc_decimal number);
/* Java gives a decimal an exponent when its first digit is past the sixth place. Appends such a
 * one, or returns false. */
bool lc_add_tiny_decimal(lc_bytes *out, lc_decimal number);
