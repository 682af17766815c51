/* variant_check.h: variants are read from files unchecked, and writing text cannot fail. So whoever
 * makes text of a value that may hold one checks it first. */
#pragma once

#include "vector/vector.h"

LC_ERROR_CLASS(MALFORMED_VARIANT, "22023", LC_CORRUPT)

/* Some rows of a vector of any type and form. */
LC_MUST_USE lc_status lc_check_variants(lc_ctx *cx, const lc_vector *vector, size_t first,
                                        size_t count);
