/* whole_files.c: a DELETE that the log alone decides. The change feed needs no file for it. */
#include "base/pool.h"
#include "store/waiters.h"
#include "table/rewrite/results.h"

typedef struct {
    const lc_snapshot *base;
    const lc_batch *files;
    atomic_int_fast64_t rows;
} counting;

static lc_status count_rows(lc_ctx *cx, void *state, size_t row)
{
    counting *self = state;
    const lc_snapshot *base = self->base;
    lc_data_file entry = lc_file_at(self->files, row);
    if (entry.records < 0) {
        SCOPED_BLOCK lc_split *split = NULL;
        SCOPED_BLOCK lc_parquet_file *file = NULL;
        TRY(lc_split_of_file(cx, &(lc_dataset){base->definition->schema}, base->location,
                             base->definition, self->files, row, &split));
        /* A file that is lost or damaged can still be deleted. */
        lc_status status = lc_split_open(cx, base->store, base, split, &file);
        if (status)
            return status == LC_NOT_FOUND || status == LC_CORRUPT ? LC_OK : status;
        entry.records = (int64_t)file->rows;
    }
    self->rows += entry.records - (entry.deletion.storage ? entry.deletion.cardinality : 0);
    return LC_OK;
}

static lc_status remove_files(lc_ctx *cx, lc_results *results, const lc_batch *files)
{
    counting counted = {results->edit->base, files};
    for (size_t row = 0; row < files->rows; row++)
        TRY(lc_results_remove(cx, results, (lc_numbered_file){files, row}));
    TRY(lc_for_each_file(cx, counted.base->location, LC_MOST_WAITERS, files->rows, count_rows,
                         &counted));
    results->counts.rows_deleted += counted.rows;
    return LC_OK;
}

lc_status lc_rewrite_delete_files(lc_ctx *cx, lc_edit *edit, const lc_expr *predicate, bool *done,
                                  lc_rewrite_counts *out)
{
    int64_t start = lc_monotonic_nanos();
    SCOPED_BLOCK lc_files *files = NULL;
    SCOPED(lc_batches) found = {0};
    SCOPED(lc_results) results = {edit};
    lc_files_request request = {predicate, .records = true, .whole = true};
    *out = (lc_rewrite_counts){0};
    TRY(lc_txn_check_removes(cx, edit->txn));
    TRY(lc_files_open(cx, edit->base, &request, &files));
    for (bool has_ended = false; (*done = lc_files_are_exact(files)) && !has_ended;) {
        SCOPED(lc_batch) batch = {0};
        TRY(lc_files_next(cx, files, &batch));
        has_ended = batch.rows == 0;
        if (!has_ended)
            TRY(lc_batches_take(cx, &found, &batch));
    }
    for (size_t i = 0; *done && i < found.count; i++)
        TRY(remove_files(cx, &results, &found.items[i]));
    TRY(lc_results_finish(cx, &results, out));
    out->files_scanned = out->files_removed;
    out->bytes_scanned = out->bytes_removed;
    out->millis = lc_millis_since(start);
    return LC_OK;
}
