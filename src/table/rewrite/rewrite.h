/* rewrite.h: the one rewrite path. It applies the changed rows of DELETE, UPDATE and MERGE.
 *
 * A query over lc_dataset_addressed finds the rows, and hands over their addresses in any order.
 * Finishing turns them into deletion vectors or new files, change data, and the edit's actions.
 * It is the caller who records what was read (lc_txn_read), and who commits.
 */
#pragma once

#include "table/edit.h"
#include "table/scan/addresses.h"
#include "table/write/row_rules.h"

typedef struct {
    /* The columns that updates set: indexes into the schema as the edit's transaction defines it,
     * ascending. Other columns keep their values, but generated ones are computed again. */
    const size_t *updated;
    size_t updated_count;
    /* A row may be deleted more than once, and counts once. Otherwise a second change of a row is
     * DELTA_MULTIPLE_SOURCE_ROW_MATCHING_TARGET_ROW_IN_MERGE, which shows the row. */
    bool repeats_deletes;
    /* The columns of the dataset to show of that row, such as a MERGE's keys; none for all. */
    const size_t *shown;
    size_t shown_count;
    bool inserts_are_complete; /* they have passed the row rules already */
    /* For ERASE: no deletion vector and no change data, whatever the table's properties; and no
     * row group copied as bytes, since its dictionary may hold values of rows elsewhere. */
    bool leaves_no_trace;
} lc_rewrite_spec;

/* What Delta's operation metrics are made of. Files and bytes are those of data files. */
typedef struct {
    int64_t rows_deleted, rows_updated, rows_inserted;
    int64_t rows_copied; /* unchanged, from a removed file to a new one */
    int64_t files_added, bytes_added;
    int64_t files_removed, bytes_removed; /* not those that only got a new deletion vector */
    int64_t change_files, change_bytes;
    /* A vector that replaces another counts in all three. */
    int64_t vectors_added, vectors_removed, vectors_updated;
    int64_t partitions_added_to, partitions_removed_from; /* 0 without partitioning */
    int64_t files_scanned, bytes_scanned;                 /* of the dataset, after skipping */
    int64_t millis;                                       /* that finishing took */
} lc_rewrite_counts;

/* A block. Drop it before the edit is released. After a failure it is fit only for that, and the
 * edit deletes whatever was written. */
typedef struct lc_rewrite lc_rewrite;

/* `dataset` is lc_dataset_addressed of edit->base, and is retained. Define the transaction's new
 * schema first, if there is one. Copies the specification. */
LC_MUST_USE lc_status lc_rewrite_open(lc_ctx *cx, lc_edit *edit, const lc_dataset *dataset,
                                      const lc_rewrite_spec *spec, lc_rewrite **out);

/* The rules that it applies. Borrowed. */
const lc_row_rules *lc_rewrite_rules(const lc_rewrite *rewrite);

/* These four run on many threads at once, each in a lane of its own (lc_origin). Vectors may be in
 * any form, and are borrowed. Addresses are never NULL. Values have their columns' types; the
 * table's rules for rows (NOT NULL, lengths, constraints, generated columns) are applied here. */
LC_MUST_USE lc_status lc_rewrite_delete(lc_ctx *cx, lc_rewrite *rewrite, size_t lane,
                                        const lc_vector *addresses);
/* `values` has a column for each of spec->updated. */
LC_MUST_USE lc_status lc_rewrite_update(lc_ctx *cx, lc_rewrite *rewrite, size_t lane,
                                        const lc_vector *addresses, const lc_batch *values);
/* Rows that a MERGE matched and leaves as they are. They count only as repeats. */
LC_MUST_USE lc_status lc_rewrite_keep(lc_ctx *cx, lc_rewrite *rewrite, size_t lane,
                                      const lc_vector *addresses);
/* `rows` is as wide as the table. A NULL pointer in place of a column means that it was not given:
 * it gets its default, generated or identity value, or else NULL. */
LC_MUST_USE lc_status lc_rewrite_insert(lc_ctx *cx, lc_rewrite *rewrite, size_t lane,
                                        const lc_batch *rows);

/* On the edit's thread: scans the dataset, and deletes the rows that pass a predicate on it. */
LC_MUST_USE lc_status lc_rewrite_delete_where(lc_ctx *cx, lc_rewrite *rewrite,
                                              const lc_expr *predicate);

/* On the edit's thread. If no row changed, nothing is added to the transaction. */
LC_MUST_USE lc_status lc_rewrite_finish(lc_ctx *cx, lc_rewrite *rewrite, lc_rewrite_counts *out);

/* A DELETE that touches only the log. If the log alone shows that each file has only rows that
 * match or none (no predicate, or one on partition columns), this removes the former and sets
 * `done`. Otherwise it does nothing. The predicate is as in lc_files_request. A file without
 * statistics has its footer read, to count its rows. */
LC_MUST_USE lc_status lc_rewrite_delete_files(lc_ctx *cx, lc_edit *edit, const lc_expr *predicate,
                                              bool *done, lc_rewrite_counts *out);
