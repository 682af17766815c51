/* old_file.h: a data file of the table that is being changed, read under the new definition. */
#pragma once

#include "table/scan/split.h"
#include "table/write/format.h"

/* What the work on all files shares. */
typedef struct {
    const lc_snapshot *base;
    const lc_file_format *format; /* of LC_FILES_OF_OLD_ROWS, under the new definition */
} lc_rewrite_table;

/* The file as plain values: a split, whose constants are those of the new definition. */
LC_MUST_USE lc_status lc_old_file_describe(lc_ctx *cx, const lc_rewrite_table *table,
                                           lc_numbered_file file, lc_split **out);
/* Its partition values, in the order of partitioning. */
LC_MUST_USE lc_status lc_old_file_partition(lc_ctx *cx, const lc_definition *definition,
                                            const lc_split *split, lc_batch *out);

/* A block. Only its maker changes it, and not while it is read. */
typedef struct {
    const lc_rewrite_table *table;
    lc_split *split;
    lc_parquet_file *file;
    lc_row_marks gone; /* at first, the rows of its deletion vector */
} lc_old_file;

LC_MUST_USE lc_status lc_old_file_open(lc_ctx *cx, const lc_rewrite_table *table, lc_split *split,
                                       lc_old_file **out);

/* The marked rows, in order, in batches as wide as the table and then three more columns: row id,
 * row commit version and position. Of the table's, only those `wanted` are set, or all if that is
 * NULL; the next two only if `row_ids` is. The source has no schema. */
LC_MUST_USE lc_status lc_old_file_pick(lc_ctx *cx, lc_old_file *old, const uint8_t *marks,
                                       const bool *wanted, bool row_ids, lc_source **out);

/* A stream of a source that reads the file. It reads fewer places at once if memory is short. */
LC_MUST_USE lc_status lc_old_file_stream(lc_ctx *cx, const lc_old_file *old, lc_source *source,
                                         lc_stream **out);

/* Of a file's rows from `first` to before `end`, in a bitmap that may be NULL. */
size_t lc_marks_between(const uint8_t *marks, uint64_t first, uint64_t end);
