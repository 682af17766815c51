/* row_group.h: the batches of one row group, and the tasks that encode them. */
#pragma once

#include "base/pool.h"
#include "parquet/write/chunk.h"
#include "parquet/write/splice.h"

/* Encodes some consecutive leaves. */
typedef struct {
    lc_task task; /* without a function if it was not submitted */
    struct lc_pq_open_group *group;
    size_t first_leaf, end_leaf;
    lc_pq_pages pages;
    bool is_copied; /* from the donor instead: their chunks have only what a summary needs */
} lc_pq_encode_task;

/* A block. */
typedef struct lc_pq_open_group {
    const lc_pq_layout *layout;
    const lc_parquet_write_options *options;
    lc_batches batches;
    lc_parquet_splice splice; /* in place of batches, if it has a donor */
    size_t rows, size;

    lc_pq_encode_task *tasks; /* in the order of the leaves */
    size_t task_count, submitted;
    lc_pq_encoded_chunk *chunks; /* for each leaf */
    struct lc_pq_open_group *next;
} lc_pq_open_group;

LC_MUST_USE lc_status lc_pq_group_make(lc_ctx *cx, const lc_pq_layout *layout,
                                       const lc_parquet_write_options *options,
                                       lc_pq_open_group **out);
/* Submits its tasks, or runs the only one of a small group at once. Release `tasks` before
 * dropping the group. */
LC_MUST_USE lc_status lc_pq_group_start(lc_ctx *cx, lc_pq_open_group *group, lc_group *tasks);
/* The same for a new group that is spliced. */
LC_MUST_USE lc_status lc_pq_group_splice(lc_ctx *cx, lc_pq_open_group *group,
                                         const lc_parquet_splice *splice, lc_group *tasks);
bool lc_pq_group_has_ended(const lc_pq_open_group *group);
LC_MUST_USE lc_status lc_pq_group_wait(lc_ctx *cx, lc_pq_open_group *group, lc_group *tasks);
