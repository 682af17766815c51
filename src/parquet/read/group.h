/* group.h: one request on one file, and the state that the morsels of a row group share. */
#pragma once

#include <pthread.h>

#include "parquet/read/pages.h"

/* An immutable block. */
typedef struct {
    lc_pqr_file *file;
    lc_parquet_request request;
    const lc_type *schema; /* with the row index */
    lc_pqr_projection projection;
    bool *is_tested;    /* for each column of the schema: whether the filter's test needs it */
    bool *is_consulted; /* for each leaf: whether pruning has asked for its bounds */
    /* These two are set if columns are kept decoded: see decoded.h. */
    const char **recipes;      /* for each column: what its slices are keyed by, or NULL */
    lc_pqr_file uncached_file; /* a copy that reads past the cache, and is no block */
    lc_arena arena;
} lc_pqr_plan;

typedef struct {
    uint64_t first, end;
} lc_pqr_span;

/* A block. Whichever morsel runs first prepares it, and after that only atomics change. */
typedef struct {
    lc_pqr_plan *plan;
    const lc_pq_row_group *entry;
    uint64_t first_row; /* in the file */
    uint64_t rows;
    bool is_split; /* among several morsels */
    atomic_size_t unfinished;

    pthread_mutex_t lock;
    bool is_prepared;
    lc_pqr_chunk_state *chunks;        /* for each leaf */
    LC_LIST(lc_pqr_span) spans;        /* the rows that pruning has left */
    uint8_t *keeping;                  /* for each leaf: an lc_pqr_keeping */
    void *fetched, *fetched_to_decode; /* hold its bytes, on a remote store */
    lc_arena arena;
} lc_pqr_group;

LC_MUST_USE lc_status lc_pqr_group_make(lc_ctx *cx, lc_pqr_plan *plan, const lc_pq_row_group *entry,
                                        uint64_t first_row, size_t morsels, lc_pqr_group **out);
LC_MUST_USE lc_status lc_pqr_group_prepare(lc_ctx *cx, lc_pqr_group *group);
/* On a remote store, starts to fetch what the group's morsels will read. */
LC_MUST_USE lc_status lc_pqr_group_prefetch(lc_ctx *cx, lc_pqr_group *group);
/* Each morsel calls this at its end. The last one brings the counters up to date. */
void lc_pqr_group_finish(lc_pqr_group *group);
void lc_pqr_count_skipped(const lc_pqr_plan *plan, const lc_pq_row_group *entry);
/* Advances the job by the share of the file that these of its rows take. */
void lc_pqr_report_rows(lc_ctx *cx, const lc_pqr_plan *plan, uint64_t first, uint64_t end);

/* A morsel of a row group. The seams are blocks that it retains, or NULL: each has an lc_pqr_seam
 * for every leaf. */
typedef struct {
    lc_pqr_span rows;
    lc_pqr_seam *seams_before, *seams_after;
    bool spreads_columns; /* over the pool, because its rows could not be split */
} lc_pqr_piece;

LC_MUST_USE lc_status lc_pqr_morsel_make(lc_ctx *cx, lc_pqr_group *group, const lc_pqr_piece *piece,
                                         lc_morsel **out);
