/* scan.h: the one scan. It reads a dataset: a version of a table, its changes, or Parquet files.
 */
#pragma once

#include "expr/expr.h"
#include "log/changes.h"

/* An immutable block. Whatever borrows its types, a scan's batches too, needs it to stay. */
typedef struct lc_dataset {
    const lc_type *schema;
    const lc_snapshot *snapshot; /* if it is a version of a table; else NULL */
} lc_dataset;

/* Each of these retains what it is given. */
LC_MUST_USE lc_status lc_dataset_of_snapshot(lc_ctx *cx, const lc_snapshot *snapshot,
                                             lc_dataset **out);
/* The table's columns, then _change_type, _commit_version and _commit_timestamp. */
LC_MUST_USE lc_status lc_dataset_of_changes(lc_ctx *cx, const lc_changes *changes,
                                            lc_dataset **out);
/* The files that lc_store_expand found for `pattern`, a resolved location; they are copied. The
 * columns are those of all files, by name, then one for each level of name=value folders below what
 * the pattern names. Without a pattern (NULL) folders mean nothing. Reads every footer. */
LC_MUST_USE lc_status lc_dataset_of_files(lc_ctx *cx, lc_store *store, const char *pattern,
                                          const lc_entries *files, lc_dataset **out);
/* The same for some of the files of such a dataset, which has this schema; NULL if it is not known.
 * Borrows the schema. */
LC_MUST_USE lc_status lc_dataset_of_files_as(lc_ctx *cx, lc_store *store, const char *pattern,
                                             const lc_entries *files, const lc_type *schema,
                                             lc_dataset **out);

/* Every dataset has one more column, after those of its schema: _metadata, of this type. Its
 * fields are file_path, file_name, file_size, file_modification_time and row_index. A version of a
 * table that tracks rows also has row_id, row_commit_version, base_row_id and
 * default_row_commit_version. */
const lc_type *lc_dataset_metadata_type(const lc_dataset *dataset);

/* For EXPLAIN ANALYZE; complete once every morsel has been read. A skipped file's size is in
 * parquet.bytes_skipped, but its row groups and pages are not known. */
typedef struct {
    atomic_uint_fast64_t files_read, files_skipped;
    lc_parquet_counters parquet;
    lc_cache_counters cache;
} lc_scan_counters;

/* All that it points to is borrowed, and outlives the source. A zeroed request reads everything. */
typedef struct {
    /* The schema of the source, or NULL for the dataset's. Each field is the dataset's column of
     * that name, or else _metadata. Structs, also inside arrays and maps, may leave out fields and
     * order them freely. There may be no field at all. */
    const lc_type *schema;
    /* Applied exactly; or NULL. It is bound to the dataset's whole schema, with _metadata after
     * it, and may use columns and fields that `schema` leaves out. */
    const lc_expr *predicate;
    bool no_skipping;           /* test every row of every file */
    lc_scan_counters *counters; /* or NULL */
} lc_scan_request;

/* Rows come in the order of the files. Retains the dataset; the job must outlive the source. */
LC_MUST_USE lc_status lc_scan_open(lc_ctx *cx, const lc_dataset *dataset,
                                   const lc_scan_request *request, lc_source **out);
