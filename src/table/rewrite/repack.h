/* repack.h: moves rows to new files without changing the table's content, for OPTIMIZE, REORG and
 * ERASE. Deleted rows and dropped columns are left behind, and row ids are kept. Row groups that
 * are large and need no change are copied as bytes; the others are decoded and joined.
 */
#pragma once

#include "table/edit.h"
#include "table/scan/addresses.h"
#include "table/write/series.h"

/* Files of one partition, whose rows go to new files in this order. */
typedef struct {
    const lc_numbered_file *files; /* of edit->base */
    size_t count;
} lc_bin;

typedef struct {
    /* A new file is begun once one has this size; 0 makes one file of each bin. */
    uint64_t file_size;
    bool decodes_all; /* copy no bytes: for another codec, say */
    /* Optional: puts a bin's rows in its series, in an order of its own. It runs on many threads.
     */
    lc_status (*fill)(lc_ctx *cx, const void *state, const lc_bin *bin, lc_series *series);
    const void *state;
} lc_repack_options;

typedef struct {
    int64_t files_added, bytes_added, files_removed, bytes_removed;
    int64_t rows, rows_purged, vectors_removed;
    int64_t groups_copied;
    int64_t smallest_added, largest_added; /* in bytes */
} lc_repack_counts;

/* Works on all threads. Adds the new files to the edit and removes the old ones, all with
 * dataChange=false. The transaction may have removed column mapping from the same schema. */
LC_MUST_USE lc_status lc_repack(lc_ctx *cx, lc_edit *edit, const lc_bin *bins, size_t bin_count,
                                const lc_repack_options *options, lc_repack_counts *out);
/* The same, but adds to the counts. */
LC_MUST_USE lc_status lc_repack_more(lc_ctx *cx, lc_edit *edit, const lc_bin *bins,
                                     size_t bin_count, const lc_repack_options *options,
                                     lc_repack_counts *counts);
/* The part of that which removes a bin's files, and counts them. */
LC_MUST_USE lc_status lc_repack_remove(lc_ctx *cx, lc_txn *txn, const lc_bin *bin,
                                       lc_repack_counts *counts);
