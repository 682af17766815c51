/* chunk.h: encodes one leaf of one row group. */
#pragma once

#include "parquet/write/bloom.h"
#include "parquet/write/extremes.h"
#include "parquet/write/levels.h"
#include "parquet/write/pages.h"

/* What one thread needs from chunk to chunk. Set the first two members, and zero the rest. */
typedef struct {
    lc_pq_compressor compressor;
    size_t page_rows;
    lc_pq_levels levels;
    LC_LIST(uint8_t) page;
} lc_pq_encoder;

void lc_pq_encoder_release(lc_pq_encoder *encoder);

/* What this points to lives in the pages' arena, but for the text of `extremes`, which is the
 * batches'. Offsets count from the start of the chunk. */
typedef struct {
    int64_t size, raw_size;
    int64_t dictionary_size; /* 0 without one */
    int64_t entry_count, null_count;
    int64_t summary_null_count; /* if the leaf has a summary_depth */
    lc_pq_extremes extremes;
    lc_pq_offset_index offsets;
    lc_str column_index; /* serialized, or empty */
    lc_pq_bloom bloom;
} lc_pq_encoded_chunk;

/* Appends the chunk to `pages`. There is at least one batch, and each has rows. */
LC_MUST_USE lc_status lc_pq_chunk_encode(lc_ctx *cx, lc_pq_encoder *encoder,
                                         const lc_pq_written_leaf *leaf, const lc_batches *batches,
                                         lc_pq_pages *pages, lc_pq_encoded_chunk *out);
/* Only the extremes and the summary's null count, of rows that need no encoding. */
lc_pq_encoded_chunk lc_pq_chunk_survey(const lc_pq_written_leaf *leaf, const lc_batch *batch);
