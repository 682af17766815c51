/* rival.h: a commit that got in first, and the checks of a transaction against it. */
#pragma once

#include <inttypes.h>

#include "log/commit_reader.h"
#include "log/txn_state.h"

enum {
    LC_RIVAL_PROTOCOLS,
    LC_RIVAL_METADATAS,
    LC_RIVAL_APPS,
    LC_RIVAL_DOMAINS,
    LC_RIVAL_INFOS,
    LC_RIVAL_ADDS,
    LC_RIVAL_REMOVES
};

/* A commit that won. */
typedef struct {
    int64_t version;
    lc_actions actions;
    const lc_definition *before; /* NULL if it created the table */
    lc_definition *after;
} lc_rival;

/* Fails with a conflict. The format says what the winner did. */
#define LC_LOSE_TO(cx, txn, winner, name, format, ...)                           \
    LC_FAIL(cx, name, "could not commit to \"%s\": version %" PRId64 " " format, \
            (txn)->log->table, (winner)->version, ##__VA_ARGS__)

void lc_rival_release(lc_rival *winner);
/* Sets its actions. One that is no longer in the log is a conflict. */
LC_MUST_USE lc_status lc_rival_read(lc_ctx *cx, const lc_txn *txn, bool with_files,
                                    lc_rival *winner);
/* A member of a commitInfo, as JSON; empty if there is none. */
lc_str lc_info_member(lc_ctx *cx, lc_str object, const char *name);
lc_str lc_rival_info(lc_ctx *cx, const lc_rival *winner, const char *name);

/* ---- definition.c ---- */

/* With `may_join`, a transaction that would have created the table may become an append to it. */
LC_MUST_USE lc_status lc_rival_check_definition(lc_ctx *cx, lc_txn *txn, const lc_rival *winner,
                                                bool may_join);

/* ---- files.c ---- */

LC_MUST_USE lc_status lc_rival_check_files(lc_ctx *cx, lc_txn *txn, const lc_rival *winner);
/* `*out`, a block, says for each add whether it may hold a row that was read. */
LC_MUST_USE lc_status lc_txn_mark_read(lc_ctx *cx, const lc_txn *txn, const lc_vector *adds,
                                       bool **out);
/* The maps hold the keys of paths. The last gives the row of an action in one, or -1. */
LC_MUST_USE lc_status lc_note_path(lc_ctx *cx, lc_str path, lc_map *paths);
LC_MUST_USE lc_status lc_note_reached(lc_ctx *cx, const lc_snapshot *table,
                                      const lc_expr *predicate, lc_map *paths);
LC_MUST_USE lc_status lc_find_path(lc_ctx *cx, const lc_map *paths, const lc_vector *actions,
                                   ptrdiff_t *out);
/* These fail with a conflict; the second always, for that row of the removes. */
LC_MUST_USE lc_status lc_rival_check_new_rows(lc_ctx *cx, const lc_txn *txn,
                                              const lc_rival *winner);
LC_MUST_USE lc_status lc_rival_removed_read_file(lc_ctx *cx, const lc_txn *txn,
                                                 const lc_rival *winner, ptrdiff_t row);
