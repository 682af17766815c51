/* packed.h: a column as one block without pointers, from which any rows can be taken at once.
 *
 * Integers are narrowed to the span of their values, and small dictionaries stay. The form follows
 * the machine and the release, and is trusted: whoever stores one checks it, and keys it by both.
 */
#pragma once

#include "vector/vector.h"

/* Fails, as if memory had run out, for more than about `most` bytes. */
LC_MUST_USE lc_status lc_vector_pack(lc_ctx *cx, const lc_vector *vector, size_t most, void **out);

/* For one thread. It starts as {block, type}, and owns that reference. */
typedef struct {
    void *block;
    const lc_type *type;
    lc_vector *dictionary; /* once it is needed */
} lc_packed;

/* Leaves it zeroed. */
void lc_packed_release(lc_packed *packed);
/* `count` rows from `first` on, or else first + picks[i]. Long strings stay in the block. */
LC_MUST_USE lc_status lc_packed_take(lc_ctx *cx, lc_packed *packed, size_t first,
                                     const uint32_t *picks, size_t count, lc_vector **out);
