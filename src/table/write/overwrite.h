/* overwrite.h: where the rows of a write go, and which rows they take the place of: none, all,
 * those that match a predicate, or those of the partitions that are written. */
#pragma once

#include "table/write/write.h"

/* A block, for the edit's thread. Drop it before the edit is released. */
typedef struct lc_overwrite lc_overwrite;

/* For the table as the edit now defines it. Removes what is known beforehand to be replaced. */
LC_MUST_USE lc_status lc_overwrite_open(lc_ctx *cx, lc_edit *edit, const lc_write *write,
                                        lc_overwrite **out);
/* On any thread: fails on a row that lies outside what is replaced. */
LC_MUST_USE lc_status lc_overwrite_check(lc_ctx *cx, const lc_overwrite *overwrite,
                                         const lc_batch *rows);
/* Takes rows that have passed the table's rules. */
LC_MUST_USE lc_status lc_overwrite_add(lc_ctx *cx, lc_overwrite *overwrite, lc_batch *rows);
/* Completes the files, the removals and the metrics. */
LC_MUST_USE lc_status lc_overwrite_finish(lc_ctx *cx, lc_overwrite *overwrite);

/* Whether the table's column at `index` has the partition value in a row of `values`. */
LC_MUST_USE lc_status lc_partition_test(lc_ctx *cx, lc_arena *arena, const lc_type *schema,
                                        size_t index, const lc_vector *values, size_t row,
                                        const lc_expr **out);
