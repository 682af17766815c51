/* files.h: the live files of a snapshot, as a stream of batches.
 *
 * The order is the same on every run: the checkpoint's files, then each commit's, oldest first.
 * The pool reads ahead, and memory does not grow with the size of the checkpoint.
 */
#pragma once

#include "log/deletion.h"
#include "log/snapshot.h"

struct lc_expr;

/* The columns of a batch of files. Read them through lc_file_at and lc_file_location. */
enum {
    LC_FILE_ACTION,     /* the add action, as the log has it */
    LC_FILE_RECORDS,    /* BIGINT: the rows in the file, deleted ones too; NULL if not known */
    LC_FILE_PARTITIONS, /* the first partition column; they follow in the order of partitioning,
                           with the table's types */
};

/* Borrows from its batch. */
typedef struct {
    lc_str path;             /* as in the log: a URI, mostly relative */
    int64_t size;            /* -1 if not recorded, which only a removed file may be */
    int64_t modified_millis; /* 0 if not recorded */
    int64_t records;         /* -1 if not known */
    lc_deletion_vector deletion;
} lc_data_file;

lc_data_file lc_file_at(const lc_batch *files, size_t row);

/* The partition columns of a batch of files, borrowed. */
static inline lc_batch lc_file_partitions(const lc_batch *files)
{
    return (lc_batch){files->rows, files->width - LC_FILE_PARTITIONS,
                      files->columns + LC_FILE_PARTITIONS};
}

/* Where the store has a file that the log calls `path`. */
LC_MUST_USE lc_status lc_file_location(lc_ctx *cx, lc_arena *arena, const char *table_location,
                                       lc_str path, const char **out);

typedef struct {
    /* A bound BOOLEAN expression whose columns are indexes into the table's whole schema; or NULL.
     * Borrowed. Files are left out only if no row of theirs can pass, so the caller still applies
     * it. Conjuncts on partition columns alone are applied exactly, unless they can fail. */
    const struct lc_expr *predicate;
    bool no_skipping; /* ignore the predicate */
    bool records;     /* fill LC_FILE_RECORDS, which takes reading the statistics */
    bool whole;       /* keep all of each action, for lc_txn_remove_files */
    bool counts;      /* make lc_files_counts exact, which slows partition pruning */
} lc_files_request;

typedef struct {
    uint64_t files_kept, bytes_kept;
    uint64_t files_skipped, bytes_skipped; /* only if the request counts */
} lc_file_counts;

/* A block, for one thread at a time. It retains the snapshot; its job must outlive it, and it must
 * outlive its batches, which borrow their types. */
typedef struct lc_files lc_files;

LC_MUST_USE lc_status lc_files_open(lc_ctx *cx, const lc_snapshot *snapshot,
                                    const lc_files_request *request, lc_files **out);
const lc_type *lc_files_schema(const lc_files *files);
/* The next batch, or none at the end. */
LC_MUST_USE lc_status lc_files_next(lc_ctx *cx, lc_files *files, lc_batch *out);
/* Of what has been read so far. */
lc_file_counts lc_files_counts(const lc_files *files);
/* Lists every file of the version, only to count. */
LC_MUST_USE lc_status lc_count_files(lc_ctx *cx, const lc_snapshot *snapshot, lc_file_counts *out);
/* Whether every row of every file read so far passes the predicate. */
bool lc_files_are_exact(const lc_files *files);

/* A batch of files from a flat vector of file actions. `records` may be NULL. */
LC_MUST_USE lc_status lc_files_of_actions(lc_ctx *cx, const lc_definition *definition,
                                          const lc_vector *actions, const lc_vector *records,
                                          lc_batch *out);
