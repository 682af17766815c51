/* sort_run.h: sorts the rows that one thread has gathered. Their last column is their sort key. */
#pragma once

#include "vector/reshape.h"

/* Sets *order to a block with a pick for each row, in key order. */
LC_MUST_USE lc_status lc_sort_batches(lc_ctx *cx, const lc_batches *batches, size_t rows,
                                      lc_pick **order);
/* The picked rows of the first `width` columns, whose types are the first batch's. */
LC_MUST_USE lc_status lc_batches_pick(lc_ctx *cx, const lc_batches *batches, size_t width,
                                      const lc_pick *picks, size_t count, lc_batch *out);
/* The same for all columns, which empties the list. Each column is done whole while it is in the
 * cache, and then freed. */
LC_MUST_USE lc_status lc_batches_reorder(lc_ctx *cx, lc_batches *batches, const lc_pick *picks,
                                         size_t count, lc_batch *out);

/* Eight bytes of a key, as a number that orders as they do. */
static inline uint64_t lc_key_word(lc_str key, size_t depth)
{
    uint64_t word = 0;
    if (key.size >= depth + 8)
        word = lc_load64(key.data + depth);
    else if (key.size > depth && key.size >= 8)
        word = lc_load64(key.data + key.size - 8) >> 8 * (depth + 8 - key.size);
    else if (key.size > depth)
        memcpy(&word, key.data + depth, key.size - depth);
    return __builtin_bswap64(word);
}
