/* pending.h: several statements in one transaction.
 *
 * Each statement has a transaction of its own, which begins on a preview of the joint one and is
 * absorbed into it instead of being committed.
 */
#pragma once

#include "log/changes.h"
#include "log/transaction.h"

/* The same version, frozen. */
LC_MUST_USE lc_status lc_snapshot_freeze(lc_ctx *cx, const lc_snapshot *snapshot,
                                         lc_snapshot **out);
/* The table as the commit would leave it, frozen. The transaction has a base. */
LC_MUST_USE lc_status lc_txn_preview(lc_ctx *cx, const lc_txn *txn, lc_snapshot **out);
/* A frozen table whose whole log is one commit. Takes the text. */
LC_MUST_USE lc_status lc_snapshot_of_text(lc_ctx *cx, lc_store *store, const char *location,
                                          int64_t version, lc_bytes *text, lc_snapshot **out);

/* Fails on a statement that needs a commit to itself. */
LC_MUST_USE lc_status lc_txn_check_absorbable(lc_ctx *cx, const lc_txn *part);
LC_MUST_USE lc_status lc_txn_absorb(lc_ctx *cx, lc_txn *joint, const lc_txn *part);
/* What the adds and removes of a statement change, given the preview that follows it. */
LC_MUST_USE lc_status lc_txn_changes(lc_ctx *cx, const lc_txn *part, const lc_snapshot *after,
                                     lc_changes **out);

/* Appends the locations of the files that were written for the transaction: all of them, or just
 * those that later statements have removed again. */
LC_MUST_USE lc_status lc_txn_new_files(lc_ctx *cx, const lc_txn *txn, bool only_unused,
                                       lc_arena *arena, lc_names *out);
