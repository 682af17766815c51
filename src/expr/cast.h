/* cast.h: converting vectors between types, and Spark's rules for which conversions may happen. */
#pragma once

#include "expr/expr.h"

/* The vector under exactly the type `to`, in any form; `zone` is the session's. Structs convert
 * field by field, by position. NOT NULL is not checked.
 *
 * LC_CAST_LOSSLESS fails, naming the value, also where digits or a time of day would be dropped:
 * 10.75 to INT or DECIMAL(4,1), 2^53 + 1 to DOUBLE, noon to DATE, 2 to BOOLEAN, and the same
 * values as text. Floating point counts as the shortest decimal that reads back the same, so the
 * DOUBLE 0.1 fits DECIMAL(2,1) and FLOAT. Text such as '10.0' fits an integer. */
LC_MUST_USE lc_status lc_cast(lc_ctx *cx, const lc_vector *vector, const lc_type *to,
                              lc_cast_mode mode, const lc_zone *zone, lc_vector **out);

/* Whether CAST takes these types. A mode that gives NULL may not risk the keys of a map. */
bool lc_cast_allowed(const lc_type *from, const lc_type *to, lc_cast_mode mode);
/* Whether INSERT and UPDATE convert by themselves, under Spark's ANSI store assignment: number to
 * number, anything simple to STRING, among dates and timestamps, and NULL to anything. */
bool lc_cast_assignable(const lc_type *from, const lc_type *to);
/* Whether every value of `from` has an exact equal in `to`: INT to BIGINT, DOUBLE or
 * DECIMAL(12,2), FLOAT to DOUBLE, DATE to TIMESTAMP_NTZ. */
bool lc_cast_is_widening(const lc_type *from, const lc_type *to);

/* The type that CASE, coalesce, UNION and VALUES give to a mix of the two; NULL if there is
 * none. Start a fold over many from LC_TYPE(LC_VOID). */
LC_MUST_USE lc_status lc_common_type(lc_ctx *cx, lc_arena *arena, const lc_expr_settings *settings,
                                     const lc_type *a, const lc_type *b, const lc_type **out);
/* As lc_common_type, but the names of fields need not agree, and without ANSI mode text yields to
 * the other type. */
LC_MUST_USE lc_status lc_comparison_type(lc_ctx *cx, lc_arena *arena,
                                         const lc_expr_settings *settings, const lc_type *a,
                                         const lc_type *b, const lc_type **out);
/* Whether values can be compared, sorted and grouped: no map or variant, at any depth. */
bool lc_type_is_ordered(const lc_type *type);

/* Whether an integer is in the range of a type that is stored as one. */
static inline bool lc_fits_type(lc_i128 value, const lc_type *type)
{
    lc_i128 high = value >> (8 * lc_type_width(type) - 1);
    return high == 0 || high == -1;
}

static inline lc_cast_mode lc_cast_mode_of(const lc_expr_settings *settings)
{
    return settings && settings->ansi_off ? LC_CAST_LEGACY : LC_CAST_ANSI;
}
