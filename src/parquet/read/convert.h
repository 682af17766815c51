/* convert.h: from a column's plain values to the type that is wanted.
 *
 * A raw value is the plain encoding, at any alignment, or an lc_view for strings. Every conversion
 * keeps the order of values, except for old dates under the Julian calendar.
 */
#pragma once

#include "base/zone.h"
#include "parquet/read/file.h"

/* The most values that one call takes. */
enum { LC_PQR_STEP = 2048 };

typedef enum {
    LC_PQR_RAW_SIGNED,
    LC_PQR_RAW_UNSIGNED,
    LC_PQR_RAW_BIG_ENDIAN,
    LC_PQR_RAW_INT96,
    LC_PQR_RAW_FLOATING,
} lc_pqr_raw;

typedef struct {
    const lc_type *type;
    bool is_copy;   /* raw values are laid out as wanted */
    bool has_views; /* raw values are views */
    size_t width;   /* of a plain value; 0 if it carries its size */
    lc_pqr_raw raw;
    /* Integers of every kind go through these, in this order. */
    bool julian_days, from_nanos;
    lc_i128 factor;
    bool julian_micros;
    const lc_zone *julian_zone;
    lc_i128 least, greatest;
} lc_pqr_conversion;

/* Fails if the leaf cannot be read as the type. A zone that it needs is held by the arena. */
LC_MUST_USE lc_status lc_pqr_conversion_plan(lc_ctx *cx, lc_arena *arena, const lc_pqr_file *file,
                                             const lc_pqr_node *leaf, const lc_type *type,
                                             lc_pqr_conversion *out);
/* Keeps an INT64 as it is stored, whatever it means. */
lc_pqr_conversion lc_pqr_conversion_of_int64(void);

/* For a conversion that is not a copy. False if a value does not fit the type. */
LC_MUST_USE bool lc_pqr_convert(const lc_pqr_conversion *conversion, const void *raw, size_t count,
                                void *out);
/* Whether converting these would drop a part of a microsecond. */
bool lc_pqr_drops_nanos(const lc_pqr_conversion *conversion, const void *raw, size_t count);
/* Whether a converted value is old enough for the Julian calendar to have moved it. */
bool lc_pqr_may_be_rebased(const lc_pqr_conversion *conversion, lc_i128 value);

LC_MUST_USE lc_status lc_pqr_fail_mismatch(lc_ctx *cx, const lc_pqr_node *node,
                                           const lc_type *type);
