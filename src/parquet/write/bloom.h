/* bloom.h: the split-block bloom filter of a column chunk. */
#pragma once

#include "parquet/write/layout.h"

typedef struct {
    uint32_t *words; /* a block */
    size_t size;     /* in bytes */
} lc_pq_bloom;

/* Sized to let through about one absent value in a hundred when it holds `count`, unless the leaf's
 * tuning says otherwise. */
LC_MUST_USE lc_status lc_pq_bloom_make(lc_ctx *cx, const lc_pq_written_leaf *leaf, size_t count,
                                       lc_pq_bloom *out);
/* The values are in the leaf's layout. */
void lc_pq_bloom_add(lc_pq_bloom *bloom, const lc_pq_written_leaf *leaf, const void *values,
                     size_t count);
/* Halves a filter that got fewer distinct values than it was made for, as often as that allows. */
void lc_pq_bloom_shrink(lc_pq_bloom *bloom);
