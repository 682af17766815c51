/* edit.h: one attempt to change a table: its transaction, the files made for it, and its commit.
 *
 * Every commit goes through here. An edit that is released uncommitted deletes the files and
 * folders that were made for it, unless the outcome of its commit is unknown.
 */
#pragma once

#include "base/zone.h"
#include "table/write/files.h"

typedef struct {
    int mode; /* 1 for on, -1 for off, and 0 for as the table's property says */
    int64_t fewest_files;
    uint64_t file_size;
} lc_auto_compaction;

/* As lochan_unseen_commits. */
typedef struct {
    const lc_snapshot *base;
    int64_t first, last;
} lc_unseen_commits;

/* What a caller may say about any change, whatever the statement. Zero asks for the default. */
typedef struct {
    lc_file_options files;
    const lc_zone *zone; /* for values that change between dates, timestamps and text */

    const char *user_metadata;
    lc_pairs commit_info; /* more entries; each value is JSON */
    /* Recorded with the commit. If the table has them all already, nothing is done. */
    lc_app_versions apps;
    /* Optional: nothing is done either unless this is the first application's version in the
     * table; -1 for none. */
    const int64_t *app_follows;
    int64_t max_attempts; /* at the commit; 0 for no limit */
    LC_LIST(lc_unseen_commits) unseen;
    bool no_checkpoint;
    /* After a checkpoint: 1 cleans the log, -1 does not; 0 asks delta.enableExpiredLogCleanup. */
    int cleans_log;
    lc_auto_compaction auto_compact;
    struct lc_open_txn *open_txn; /* to commit into, instead of the log; or NULL */
    /* That does the work, for the few changes that look for one; or NULL. */
    const struct lc_executor *executor;
} lc_write_settings;

typedef struct {
    lc_snapshot *snapshot; /* the table afterwards */
    int64_t version;
    bool committed; /* false if there was nothing to do, or a transaction is open */
    bool created;
    int64_t rows, files, bytes; /* added */
    int64_t removed_files, deletion_vectors;
    char operation[64];
    char *metrics; /* a block: the operation's, as a JSON object; or NULL */
} lc_write_result;

static inline void lc_write_result_release(lc_write_result *result)
{
    lc_drop_variable(&result->snapshot);
    lc_drop_variable(&result->metrics);
}

/* For the thread that began it. It must stay in place. */
typedef struct {
    lc_store *store;
    const char *location;
    const lc_snapshot *base; /* NULL if there is no table yet */
    lc_write_settings settings;
    lc_txn *txn;
    lc_commit_options commit; /* set `operation` */
    lc_arena arena;
    /* There is nothing to commit. Beginning sets this for a repeated idempotent write, and the
     * caller may, for a change that turns out to change nothing: an application's version is
     * then recorded all the same. */
    bool is_needless;

    lc_ctx *cx;
    LC_LIST(lc_files_writer *) writers;
    lc_names other_files;
    /* For a new table: a name in its log, and the outermost folder around that which is not there
     * yet. */
    const char *log_entry, *missing_folder;
    bool is_repeat, keeps_files;
} lc_edit;

/* Borrows its arguments. `location` is resolved. */
LC_MUST_USE lc_status lc_edit_begin(lc_ctx *cx, lc_store *store, const char *location,
                                    const lc_snapshot *base, const lc_write_settings *settings,
                                    lc_edit *out);
void lc_edit_release(lc_edit *edit);

/* For the table as the transaction now defines it. */
lc_files_spec lc_edit_files_spec(const lc_edit *edit);
/* A writer that the edit owns, and the caller finishes. Without `on_file`, each file is added to
 * the transaction. */
LC_MUST_USE lc_status lc_edit_open_writer(lc_ctx *cx, lc_edit *edit, const lc_files_spec *spec,
                                          lc_new_file_fn *on_file, void *state,
                                          lc_files_writer **out);
/* Call before making any other file for the commit. It is the caller who makes it durable. */
LC_MUST_USE lc_status lc_edit_own_file(lc_ctx *cx, lc_edit *edit, const char *location);

/* For the history. Names are borrowed, and values copied. */
LC_MUST_USE lc_status lc_edit_parameter(lc_ctx *cx, lc_edit *edit, const char *name,
                                        const char *value);
/* The value is a JSON array of the texts. */
LC_MUST_USE lc_status lc_edit_list_parameter(lc_ctx *cx, lc_edit *edit, const char *name,
                                             const lc_names *texts);
LC_MUST_USE lc_status lc_edit_metric(lc_ctx *cx, lc_edit *edit, const char *name, int64_t value);

/* Commits, unless that is needless, and runs the follow-ups, whose failures are warnings. An
 * idempotent write that a rival has made meanwhile is needless too. */
LC_MUST_USE lc_status lc_edit_commit(lc_ctx *cx, lc_edit *edit, lc_write_result *out);
