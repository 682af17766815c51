/* donor.h: the chunks of another file, as a writer that copies them sees them. */
#pragma once

#include "parquet/read/projection.h"
#include "parquet/write/chunk.h"
#include "parquet/write/splice.h"

struct lc_parquet_donor {
    lc_pqr_file *file;
    lc_pq_layout layout;
    lc_pqr_projection projection;
    size_t *first_leaves;        /* of each column in the layout, and then their count */
    const lc_pqr_node **sources; /* for each leaf: the one to copy, or NULL */
    lc_pq_codec codec;
    bool same_codec;
    bool counts_outer_nulls; /* null counts take in the rows where a field around a leaf is NULL */
    lc_pqr_extent indexes;   /* the file's whole page index, or nothing */
    lc_arena arena;
};

/* `leaf` is one of the layout that can be copied. */
const lc_pq_chunk *lc_pq_donor_chunk(const lc_parquet_donor *donor, size_t group, size_t leaf);
/* Sets the extremes and the summary's null count, if the footer tells them for sure. */
bool lc_pq_donor_summary(const lc_parquet_donor *donor, size_t group, size_t leaf,
                         lc_pq_encoded_chunk *out);

/* The chunk's entry in a new file, where it starts at `start`. `known` has its summary. The
 * indexes are serialized, or empty. All of it lives in the arena. */
typedef struct {
    lc_pq_column_meta meta;
    lc_str column_index, offset_index;
    lc_pq_chunk_sums sums; /* of its page headers and its bloom filter */
} lc_pq_moved_chunk;
LC_MUST_USE lc_status lc_pq_donor_move(lc_ctx *cx, lc_arena *arena, const lc_parquet_donor *donor,
                                       size_t group, size_t leaf, const lc_pq_encoded_chunk *known,
                                       int64_t start, lc_pq_moved_chunk *out);
