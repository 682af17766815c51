/* moves.h: the loops that put decoded values in their rows. Inputs may have any alignment, and are
 * read up to LC_PADDING bytes past their end. */
#pragma once

#include "base/bits.h"

/* Deals dense values out to the rows whose bit is set, and zeros to the others. It writes up to
 * LC_PADDING bytes past the last row. */
void lc_pqr_spread(const void *dense, const uint8_t *valid, size_t rows, size_t width, void *out);
bool lc_pqr_all_below(const uint32_t *codes, size_t count, size_t limit);
/* Sets a bit for each level that is at least `least`, and returns how many are. */
size_t lc_pqr_levels_to_bits(const uint8_t *levels, size_t count, uint8_t least, uint8_t *bitmap);
size_t lc_pqr_count_at_least(const uint8_t *levels, size_t count, uint8_t least);
