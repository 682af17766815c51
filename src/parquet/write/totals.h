/* totals.h: adds the statistics of row groups up to the summary of a file. */
#pragma once

#include "parquet/write/chunk.h"

/* For each leaf. Zero to start. */
typedef struct {
    lc_pq_extremes extremes;
    int64_t null_count;
} lc_pq_total;

/* The arena keeps the text of the extremes. */
LC_MUST_USE lc_status lc_pq_total_add(lc_ctx *cx, lc_arena *arena, const lc_pq_written_leaf *leaf,
                                      const lc_pq_encoded_chunk *chunk, lc_pq_total *total);
/* The same for each leaf. */
LC_MUST_USE lc_status lc_pq_totals_add(lc_ctx *cx, lc_arena *arena, const lc_pq_layout *layout,
                                       const lc_pq_encoded_chunk *chunks, lc_pq_total *totals);
/* Cuts the text of extremes to what a summary needs, and copies it. */
LC_MUST_USE lc_status lc_pq_extremes_keep(lc_ctx *cx, lc_arena *arena, lc_layout layout,
                                          lc_pq_extremes *extremes);
/* Fills in the summary's columns. */
LC_MUST_USE lc_status lc_pq_totals_summarize(lc_ctx *cx, lc_arena *arena,
                                             const lc_pq_layout *layout, const lc_pq_total *totals,
                                             lc_parquet_summary *out);
