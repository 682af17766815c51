/* ledger.h: the series of one write. It reports their files, makes them durable, or deletes them.
 */
#pragma once

#include "table/write/series.h"

/* Set `plan`, `on_file` and `state`, and zero the rest. It must stay in place. */
typedef struct {
    lc_series_plan plan;
    lc_new_file_fn *on_file;
    void *state;

    LC_LIST(lc_series) series; /* by partition */
    lc_arena arena;
    LC_LIST(lc_output *) unsynced; /* ended files, on their way to the disk */
} lc_ledger;

void lc_ledger_release(lc_ledger *ledger);

/* The most files that a write keeps open for more rows. It keeps as many again open to sync. */
size_t lc_most_open_files(void);

/* Adds the series of the partition whose values are in a row of `keys`; NULL without partitions. */
LC_MUST_USE lc_status lc_ledger_add_series(lc_ctx *cx, lc_ledger *ledger, const lc_batch *keys,
                                           size_t row);
/* Reports the files that a series has ended. Its values are in a row of `keys`. */
LC_MUST_USE lc_status lc_ledger_report(lc_ctx *cx, lc_ledger *ledger, size_t number,
                                       const lc_batch *keys, size_t row);
/* Makes all reported files durable. */
LC_MUST_USE lc_status lc_ledger_sync(lc_ctx *cx, lc_ledger *ledger);
/* Deletes every file, and the partition folders that this empties. Needs no memory. */
void lc_ledger_abandon(lc_ctx *cx, lc_ledger *ledger);

/* For a caller that adds series, and fills and reports them itself, in place of adding rows. */
lc_ledger *lc_files_writer_ledger(lc_files_writer *writer);
