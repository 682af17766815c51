/* open_txn.h: a transaction that stays open over several statements, from BEGIN to COMMIT.
 *
 * Statements see each table as it was when the transaction first looked, and the one table that it
 * changes with those changes on top. An edit whose settings name the transaction commits into it.
 */
#pragma once

#include "table/edit.h"

/* A block, for one thread at a time. Dropping it leaves its files behind: end it first. */
typedef struct lc_open_txn lc_open_txn;

LC_MUST_USE lc_status lc_open_txn_begin(lc_ctx *cx, lc_open_txn **out);
/* The table as the transaction sees it. `location` is resolved. The caller drops the snapshot. */
LC_MUST_USE lc_status lc_open_txn_view(lc_ctx *cx, lc_open_txn *txn, lc_store *store,
                                       const char *location, lc_snapshot **out);
/* The same for a table that it has not seen yet, from a version at hand. */
LC_MUST_USE lc_status lc_open_txn_view_of(lc_ctx *cx, lc_open_txn *txn, const lc_snapshot *origin,
                                          lc_snapshot **out);
/* A query reads the table. What later statements write may follow from any of its rows. */
void lc_open_txn_note_query(lc_open_txn *txn, const lc_snapshot *view);

/* Both end the transaction, whatever the outcome. `out` stays empty if it changed no table. */
LC_MUST_USE lc_status lc_open_txn_commit(lc_ctx *cx, lc_open_txn *txn, lc_write_result *out);
void lc_open_txn_roll_back(lc_ctx *cx, lc_open_txn *txn);

/* The rest is for edits. */

/* Fails unless a statement may change the table from `base`. `origin` gets the table without the
 * transaction's changes. */
LC_MUST_USE lc_status lc_open_txn_admit(lc_ctx *cx, lc_open_txn *txn, const char *location,
                                        const lc_snapshot *base, const lc_snapshot **origin);
/* Takes over the changes of an edit, and its files. `out` gets the new view. */
LC_MUST_USE lc_status lc_open_txn_take(lc_ctx *cx, lc_open_txn *txn, lc_edit *edit,
                                       lc_snapshot **out);
