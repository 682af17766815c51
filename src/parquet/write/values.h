/* values.h: the values of a leaf, without the NULLs, as arrays in the leaf's layout.
 *
 * A vector's invariants make this simple: whatever lies above a leaf, the values of some rows are
 * the ones that are not NULL in one stretch of the leaf's own vector.
 */
#pragma once

#include "parquet/write/layout.h"

/* Values are handled a block at a time, which stays in the first-level cache. */
enum { LC_PQ_BLOCK = 1024 };

typedef union {
    int32_t i32[LC_PQ_BLOCK];
    int64_t i64[LC_PQ_BLOCK];
    lc_view views[LC_PQ_BLOCK];
} lc_pq_block;

typedef struct {
    const lc_vector *vector;
    size_t first, count;
} lc_pq_span;

/* Some rows of the leaf's column in a batch. A nested column is flat, or a constant NULL. */
static inline lc_pq_span lc_pq_rows_of(const lc_pq_written_leaf *leaf, const lc_batch *batch)
{
    return (lc_pq_span){batch->columns[leaf->steps[0].index], 0, batch->rows};
}

static inline bool lc_pq_is_constant_null(const lc_vector *vector)
{
    return vector->form == LC_CONSTANT && lc_vector_is_null(vector, 0);
}

/* What a span of a nested vector covers of one of its children. */
lc_pq_span lc_pq_span_child(lc_pq_span span, size_t child);
/* The same from rows of the column down `depth` steps. It stops early at a constant NULL. */
lc_pq_span lc_pq_span_descend(const lc_pq_written_leaf *leaf, lc_pq_span rows, size_t depth);
size_t lc_pq_span_null_count(lc_pq_span span);
/* The bytes of the values of a span of text, without their lengths. */
size_t lc_pq_span_text_size(lc_pq_span span);

/* Takes a block's worth off the front of a span. For each value there, `rows` gets its row in the
 * flat vector that holds it: the span's own, or its `values`. Returns how many. */
size_t lc_pq_span_next_rows(lc_pq_span *span, uint32_t *rows);
/* The values at such rows. */
void lc_pq_values_gather(const lc_pq_written_leaf *leaf, const lc_vector *flat,
                         const uint32_t *rows, size_t count, lc_pq_block *out);
/* Both at once. `values` is then in `room`, or in the vector if they lie there as needed. */
size_t lc_pq_span_next_values(const lc_pq_written_leaf *leaf, lc_pq_span *span, lc_pq_block *room,
                              const void **values);

/* The plain encoding, but with a byte for each boolean. Returns the end of what it wrote, and may
 * overwrite LC_PADDING bytes after that. */
uint8_t *lc_pq_plain_write(const lc_pq_written_leaf *leaf, const void *values, size_t count,
                           uint8_t *out);
