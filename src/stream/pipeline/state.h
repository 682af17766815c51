/* state.h: the files that hold the state of an aggregate: one for each batch, and the cold parts.
 */
#pragma once

#include "base/pool.h"
#include "stream/pipeline/batch.h"

typedef struct {
    lc_task task;
    lc_store *store;
    const char *table, *location;
    lc_source *rows;
    int64_t row_count;
    bool is_dispensable; /* that of a materialized view, which is computed anew without it */
} lc_state_file;

/* A batch's files, which are written while the table's rows are. Start with a zeroed one, which
 * must stay in place. */
typedef struct {
    lc_group group;
    lc_state_file files[2];
    size_t count;
} lc_saving;

/* Gives `count` scans of the memo's state, less its first `skipped` cold parts. Fails with
 * PIPELINE_NEEDS_FULL_REFRESH if a file is gone, or the memo has another mark. */
LC_MUST_USE lc_status lc_state_bind(lc_ctx *cx, lc_pass *pass, const lc_memo *memo, size_t skipped,
                                    const lc_mark *mark, size_t count, lc_scope *out);
/* Begins to write these groups, and names their file. */
LC_MUST_USE lc_status lc_state_save(lc_ctx *cx, lc_pass *pass, int64_t batch, lc_source *rows,
                                    int64_t row_count, lc_saving *saving, const char **file);
void lc_saving_release(lc_saving *saving);
/* Deletes the states of earlier batches and generations, but for these parts. A later one may be a
 * rival's. */
LC_MUST_USE lc_status lc_states_sweep(lc_ctx *cx, lc_pass *pass, int64_t batch,
                                      const lc_cold_parts *kept);
