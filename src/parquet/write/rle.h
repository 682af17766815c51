/* rle.h: Parquet's hybrid of runs and bit packing, for levels and dictionary codes.
 * The writers return the end of what they wrote, and may overwrite LC_PADDING bytes after that. */
#pragma once

#include "base/bits.h"
#include "parquet/metadata.h"

/* Runs are used only where they save more than their headers take. */
static inline size_t lc_pq_rle_bound(size_t count, unsigned width)
{
    return (count / 8 + 1) * (width + 1) + 32;
}

/* The width is from 1 to 32. */
uint8_t *lc_pq_rle_write(const uint32_t *values, size_t count, unsigned width, uint8_t *out);
/* The same for values of one bit that are packed already. */
uint8_t *lc_pq_rle_write_bitmap(const uint8_t *bitmap, size_t count, uint8_t *out);
/* The same for one value many times. */
uint8_t *lc_pq_rle_write_run(uint32_t value, size_t count, unsigned width, uint8_t *out);
