/* state.h: the files that hold the state of an aggregate, one for each batch. */
#pragma once

#include "base/pool.h"
#include "stream/pipeline/batch.h"

/* A state on its way to its file, which is written while the table's rows are. Start with a zeroed
 * one, which must stay in place. */
typedef struct {
    lc_task task;
    lc_group group;
    lc_store *store;
    const char *table, *location;
    lc_source *rows;
    int64_t row_count;
    bool is_dispensable; /* that of a materialized view, which is computed anew without it */
} lc_saving;

/* Gives `count` scans of it. Fails with PIPELINE_NEEDS_FULL_REFRESH if the file is gone, or has
 * another mark. */
LC_MUST_USE lc_status lc_state_bind(lc_ctx *cx, lc_pass *pass, const lc_memo *memo,
                                    const lc_mark *mark, size_t count, lc_scope *out);
/* Computes the state, which then stands in `scope` for its query, and begins to write it. */
LC_MUST_USE lc_status lc_state_save(lc_ctx *cx, lc_pass *pass, int64_t batch, lc_scope *scope,
                                    lc_saving *saving, const char **file);
void lc_saving_release(lc_saving *saving);
/* Deletes the states of earlier batches and generations. A later one may be a rival's. */
LC_MUST_USE lc_status lc_states_sweep(lc_ctx *cx, lc_pass *pass, int64_t batch);
