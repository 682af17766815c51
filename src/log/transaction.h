/* transaction.h: gathers the changes of one commit, and commits them.
 *
 * A transaction is a block, for one thread at a time. It writes no data file and deletes none.
 * After a failure it is fit only for release.
 */
#pragma once

#include "log/files.h"
#include "parquet/write/writer.h"

typedef struct lc_txn lc_txn;

/* `base` is the version to build on, or NULL if there is no table yet. Refuses, by name, a table
 * with a writer feature that is not honoured. */
LC_MUST_USE lc_status lc_txn_begin(lc_ctx *cx, lc_store *store, const char *location,
                                   const lc_snapshot *base, lc_txn **out);
/* The table that the commit will leave; NULL while a new one is not defined. Every definition that
 * this has returned lives as long as the transaction. */
const lc_definition *lc_txn_definition(const lc_txn *txn);
/* Creates the table or changes it, by lc_definition_evolve, before any file is added. That the
 * files which stay still fit the schema is the caller's business. No change is no action. */
LC_MUST_USE lc_status lc_txn_define(lc_ctx *cx, lc_txn *txn, const lc_table_spec *spec);
/* As lc_txn_define, for a definition that the caller made with lc_definition_make (RESTORE, CLONE,
 * DROP FEATURE): the protocol may go down. Retains it. Both give a table that starts to track rows
 * its hidden column names, and its files their row ids. */
LC_MUST_USE lc_status lc_txn_set_definition(lc_ctx *cx, lc_txn *txn,
                                            const lc_definition *definition);
/* Sets a domain's configuration, or removes the domain if that is NULL. The protocol must have
 * domainMetadata. "delta.rowTracking" is the transaction's own. */
LC_MUST_USE lc_status lc_txn_set_domain(lc_ctx *cx, lc_txn *txn, const char *domain,
                                        const char *configuration);
/* Records an application's progress. A rival commit for the same application is a conflict. */
LC_MUST_USE lc_status lc_txn_set_app_version(lc_ctx *cx, lc_txn *txn, const char *app_id,
                                             int64_t version);

/* ---- Files. Batches of files come from a request that keeps them whole. ---- */

/* Call before any file is added or removed: the commit only moves rows between files, so all of its
 * actions say dataChange = false. Rivals' new files are then no conflict. */
void lc_txn_rearrange(lc_txn *txn);
/* The tags, and the clusteringProvider or NULL, of the new files that are added from now on. */
LC_MUST_USE lc_status lc_txn_label_files(lc_ctx *cx, lc_txn *txn, const lc_pairs *tags,
                                         const char *clustering_provider);

typedef struct {
    const char *name; /* relative to the table: lc_partition_folder, then the file's own name */
    int64_t size;
    const lc_batch *partition; /* the values are at `partition_row`; NULL without partitions */
    size_t partition_row;
    const lc_type *schema; /* the file's own: physical names, and any of the table's columns */
    /* The statistics that the table wants are taken from it; NULL for none. */
    const lc_parquet_summary *summary;
    int64_t modified_millis; /* 0 for now */
} lc_new_file;

/* The file must be durable, its name too, before the commit. Keeps nothing of `file`. Where rows
 * are tracked, the commit gives it fresh row ids. */
LC_MUST_USE lc_status lc_txn_add_file(lc_ctx *cx, lc_txn *txn, const lc_new_file *file);
/* A cdc action, for a name that starts with "_change_data/". If a commit has any, they must hold
 * all of its changes. */
LC_MUST_USE lc_status lc_txn_add_change_file(lc_ctx *cx, lc_txn *txn, const lc_new_file *file);

/* How an add differs from the one that it is copied from. Zero keeps everything. */
typedef struct {
    const char *path;                   /* a URI, as the log has it */
    const lc_deletion_vector *deletion; /* the same rows, named otherwise */
    bool drops_row_ids;                 /* it is from another table */
} lc_file_changes;

/* Adds a file of any snapshot, of this table or another with the same physical names. */
LC_MUST_USE lc_status lc_txn_copy_file(lc_ctx *cx, lc_txn *txn, const lc_batch *files, size_t row,
                                       const lc_file_changes *changes);

/* Fails on an append-only table, for a caller that would learn so only after its work. */
LC_MUST_USE lc_status lc_txn_check_removes(lc_ctx *cx, const lc_txn *txn);
/* These three take files of the base, and fail on an append-only table. */
LC_MUST_USE lc_status lc_txn_remove_file(lc_ctx *cx, lc_txn *txn, const lc_batch *files,
                                         size_t row);
LC_MUST_USE lc_status lc_txn_remove_files(lc_ctx *cx, lc_txn *txn, const lc_batch *files);
/* Removes a file and adds it again with a deletion vector that holds the old one's rows too. It
 * keeps its row ids and tags, and its bounds become wide. `records` counts all rows in the file. */
LC_MUST_USE lc_status lc_txn_set_deletion(lc_ctx *cx, lc_txn *txn, const lc_batch *files,
                                          size_t row, const lc_deletion_vector *deletion,
                                          int64_t records);
/* For an overwrite: reads and removes every file of the base. Fails on an append-only table, so
 * call it before writing data. */
LC_MUST_USE lc_status lc_txn_remove_all(lc_ctx *cx, lc_txn *txn);
/* Says that every row which was copied or updated has its row id materialized in its new file. A
 * commit that both adds and removes files is tagged delta.rowTracking.preserved only after this. */
void lc_txn_preserve_row_ids(lc_txn *txn);

/* ---- What was read. Without any of this, and without removes, a commit is a blind append. ---- */

/* The changes depend on the rows of this table that a predicate, as in lc_files_request, may match;
 * NULL means all. It is copied. A rival conflicts if it adds or removes a file whose partition
 * values and statistics allow such a row, so the narrower the better, and the files that were
 * scanned need not be named. Several calls add up. */
LC_MUST_USE lc_status lc_txn_read(lc_ctx *cx, lc_txn *txn, const struct lc_expr *predicate);

/* Commits up to the base that the changes were computed without. Call it in their order. One that
 * changed rows which were read is a conflict, as if it had come after the base. */
LC_MUST_USE lc_status lc_txn_overlook(lc_ctx *cx, lc_txn *txn, int64_t first, int64_t last);

typedef struct {
    /* A file with a new deletion vector is in none of these. */
    int64_t files_added, bytes_added, records_added, files_removed, bytes_removed;
    int64_t deletions_set, change_files;
} lc_txn_counts;
lc_txn_counts lc_txn_count(const lc_txn *txn);

typedef struct {
    const char *operation;     /* as Delta-Spark names it: "WRITE", "CREATE TABLE AS SELECT" */
    lc_pairs parameters;       /* such as mode=Append and partitionBy=["day"] */
    lc_pairs metrics;          /* such as numFiles, numOutputRows and numOutputBytes */
    const char *user_metadata; /* or NULL */
    lc_pairs extra;            /* more entries of commitInfo; each value is JSON */
    /* The transaction creates the table only because there was none. If a rival creates one with
     * the same columns, partitions and properties first, the files are appended to that. */
    bool may_join;
    int64_t max_attempts; /* 0 for no limit: every lost race is another writer's progress */
    bool no_checkpoint;
    /* Any rival commit is a conflict, DELTA_CONCURRENT_WRITE: for RESTORE, CLONE and the like. */
    bool no_rebase;
    /* The locations of files that were made for the commit, beside the new data and change files.
     */
    lc_names other_files;
    /* Makes sure that all new files are still there, even with no sign of a VACUUM. */
    bool checks_files;
} lc_commit_options;

/* In the commitInfo of a VACUUM START that will delete files which no commit names: the time of the
 * newest, in milliseconds. A transaction that may have written one of them cannot commit. */
#define LC_NEWEST_STRAY_KEY "lochanNewestUncommittedFile"

/* Commits, going on to the next version for as long as the commits that won do not conflict; then
 * writes a checkpoint if one is due, whose failure is a warning. `out` gets the new version.
 *
 * After LC_UNKNOWN_OUTCOME the data files must stay. After any other failure nothing has been
 * committed, and they may be deleted. */
LC_MUST_USE lc_status lc_txn_commit(lc_ctx *cx, lc_txn *txn, const lc_commit_options *options,
                                    lc_snapshot **out);
