/* excerpt.h: a table with only some of its files, for another process to work on without reading
 * the log; and the file actions that come back from there.
 *
 * An excerpt is the text of one commit: the definition, then an add for each file.
 */
#pragma once

#include "base/pack.h"
#include "log/transaction.h"

void lc_excerpt_begin(lc_bytes *out, const lc_definition *definition);
/* A row of a batch of files that is whole, or lacks only its statistics. */
void lc_excerpt_add(lc_bytes *out, const lc_batch *files, size_t row);
/* A file that no log has yet. Its statistics are left out. */
LC_MUST_USE lc_status lc_excerpt_add_new(lc_ctx *cx, const lc_definition *definition,
                                         const lc_new_file *file, lc_bytes *out);
/* A row of any batch of files, with no more than a scan needs. */
LC_MUST_USE lc_status lc_excerpt_add_bare(lc_ctx *cx, const lc_definition *definition,
                                          const lc_batch *files, size_t row, lc_bytes *out);
/* A batch of files, which the arena holds, with a row for each add among some lines. */
LC_MUST_USE lc_status lc_excerpt_files(lc_ctx *cx, const lc_snapshot *table, lc_str lines,
                                       lc_arena *arena, const lc_batch **out);
/* A frozen snapshot, which lists the files in the order of the text. */
LC_MUST_USE lc_status lc_excerpt_open(lc_ctx *cx, lc_store *store, const char *location,
                                      int64_t version, lc_str text, lc_snapshot **out);

/* Packs the file actions of a transaction, which has changed nothing else. One that rearranges
 * leaves out its removes: whoever chose the files makes those. */
LC_MUST_USE lc_status lc_txn_pack_files(lc_ctx *cx, const lc_txn *txn, lc_bytes *out);
LC_MUST_USE lc_status lc_txn_unpack_files(lc_ctx *cx, lc_txn *txn, lc_str packed);
/* The files that it unpacks are from this time on, so a VACUUM since then may have taken them. */
void lc_txn_backdate(lc_txn *txn, int64_t millis);
/* Just the text of those actions. */
lc_str lc_packed_files_text(lc_str packed);
