/* row_ids.h: row tracking. A row's id is the one materialized in its file, or else the file's
 * baseRowId plus its position. Base ids are given out as a commit's text is made, so a commit that
 * has lost a race gets new ones. */
#pragma once

#include "log/transaction.h"

#define LC_ROW_TRACKING_DOMAIN "delta.rowTracking"
#define LC_ROW_ID_COLUMN_KEY "delta.rowTracking.materializedRowIdColumnName"
#define LC_ROW_VERSION_COLUMN_KEY "delta.rowTracking.materializedRowCommitVersionColumnName"

/* Whether new files get row ids, which they do before tracking is switched on too. */
bool lc_assigns_row_ids(const lc_definition *definition);

/* For a transaction that has taken an earlier version's definition: brings back that version's
 * hidden columns, and never gives out its ids again. Tracking may have started afresh since. */
LC_MUST_USE lc_status lc_row_ids_restore(lc_ctx *cx, lc_txn *txn, const lc_snapshot *old);
/* Gives a live file the ids of this earlier action of it, with dataChange = false. */
LC_MUST_USE lc_status lc_txn_restore_row_ids(lc_ctx *cx, lc_txn *txn, const lc_batch *files,
                                             size_t row);

/* The rest is for the transaction's own use. */

/* Gives a table that tracks rows its hidden columns: those it had `before`, which may be NULL, or
 * else new ones. */
LC_MUST_USE lc_status lc_row_ids_name_columns(lc_ctx *cx, lc_txn *txn, const lc_definition *before);
/* If the transaction switches tracking on, adds again each file that stays and has no row ids. */
LC_MUST_USE lc_status lc_row_ids_backfill(lc_ctx *cx, lc_txn *txn);
/* Appends the file actions, and the high-water mark if that moves. */
LC_MUST_USE lc_status lc_row_ids_write_files(lc_ctx *cx, const lc_txn *txn, lc_bytes *out);
/* Whether every row that the transaction copies or updates keeps its id. */
bool lc_row_ids_are_preserved(const lc_txn *txn);
