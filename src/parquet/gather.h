/* gather.h: picks values of one width by their places, for the reader and the writer. */
#pragma once

#include "base/bits.h"

/* out[i] = from[places[i]]. `from` may have any alignment, and `out` overlaps neither input. */
void lc_pq_gather(const void *from, const uint32_t *places, size_t count, size_t width, void *out);
