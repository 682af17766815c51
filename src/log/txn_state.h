/* txn_state.h: what a transaction holds, for the files that implement it. */
#pragma once

#include "base/map.h"
#include "expr/expr.h"
#include "log/actions.h"
#include "log/listing.h"
#include "log/transaction.h"

typedef enum { LC_ADD_ACTION, LC_REMOVE_ACTION, LC_CDC_ACTION } lc_file_action_kind;

/* One line of the transaction's text. */
typedef struct {
    size_t size;
    lc_file_key key, path_key;
    lc_file_action_kind kind;
    bool needs_row_ids; /* an add that has none: the commit puts them in, where rows are tracked */
    bool is_undone;     /* a later statement removed the file, so the commit leaves this out */
    bool only_hides;    /* a remove that an add with a new deletion vector follows */
    int64_t file_size;
    int64_t records;      /* of an add; -1 if not known */
    const char *new_name; /* of a file that was written for this transaction; or NULL */
} lc_file_action;

typedef enum { LC_SERIALIZABLE, LC_WRITE_SERIALIZABLE, LC_SNAPSHOT_ISOLATION } lc_isolation;

typedef struct {
    int64_t first, last;
} lc_version_range;

struct lc_txn {
    const lc_log *log;
    const lc_snapshot *origin; /* where it began; or NULL */
    const lc_snapshot *base;   /* moves on past each rival that does not conflict; or NULL */
    const lc_definition *definition;
    bool sets_protocol, sets_metadata;
    lc_app_versions apps;
    lc_pairs domains; /* a NULL value removes one */

    lc_bytes text; /* of the file actions */
    LC_LIST(lc_file_action) actions;
    lc_txn_counts counts;
    const char *labels; /* members of each new add, as JSON; or NULL */
    bool rearranges;
    bool preserves_row_ids;
    bool restores_row_ids;
    int64_t restored_mark; /* the highest id that the restored version had given out */
    bool copies_files;     /* which may be live already, so the counts do not tell the totals */

    /* What the changes depend on. The maps hold the keys of paths. */
    bool reads_all, removes_all;
    lc_exprs predicates;
    lc_map read;
    size_t predicates_resolved; /* so many have their files in `read` */
    lc_map removed;             /* unless it removes all */
    bool no_rebase;
    LC_LIST(lc_version_range) unseen;

    int64_t began_millis;
    bool has_own_files; /* which no commit names yet; known at the commit */
    bool doubts_files;  /* a VACUUM may have deleted them */

    lc_arena arena; /* also holds every definition */
};

/* Makes this the transaction's definition. */
LC_MUST_USE lc_status lc_txn_adopt(lc_ctx *cx, lc_txn *txn, const lc_definition *definition);
/* The same, and notes how it differs from the base's. */
LC_MUST_USE lc_status lc_txn_redefine(lc_ctx *cx, lc_txn *txn, const lc_definition *definition);
/* Sets one of the definition's properties, or removes it. */
LC_MUST_USE lc_status lc_txn_put_property(lc_ctx *cx, lc_txn *txn, lc_pair property);
/* Adds a file of the base again as it is, with dataChange = false, for it to get row ids. */
LC_MUST_USE lc_status lc_txn_renumber_file(lc_ctx *cx, lc_txn *txn, const lc_batch *files,
                                           size_t row);
/* Appends every action but commitInfo, for the version after the base. */
LC_MUST_USE lc_status lc_txn_write_actions(lc_ctx *cx, const lc_txn *txn, lc_bytes *out);

lc_isolation lc_txn_isolation(const lc_txn *txn);
/* Fails with the first conflict among the commits that were overlooked. */
LC_MUST_USE lc_status lc_txn_check_unseen(lc_ctx *cx, lc_txn *txn);
/* Moves the base to the latest version, or fails with the first conflict on the way. */
LC_MUST_USE lc_status lc_txn_catch_up(lc_ctx *cx, lc_txn *txn, bool may_join);

static inline bool lc_txn_removes(const lc_txn *txn)
{
    return txn->counts.files_removed || txn->counts.deletions_set;
}

/* Whether it depends on no file of the table. */
static inline bool lc_txn_is_blind(const lc_txn *txn)
{
    return !txn->reads_all && !txn->predicates.count && !txn->read.keys.count &&
           !lc_txn_removes(txn) && !txn->copies_files && !txn->no_rebase;
}
