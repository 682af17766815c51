/* clustering.h: the columns that a table is clustered by, in the domain delta.clustering.
 * Columns are dotted logical names, with backticks where SQL needs them. */
#pragma once

#include "log/transaction.h"

/* Appends them; none if the table is not clustered. */
LC_MUST_USE lc_status lc_clustering_columns(lc_ctx *cx, lc_arena *arena,
                                            const lc_snapshot *snapshot, lc_names *out);
/* Makes `properties` a new list that also asks for the features of a clustered table. */
LC_MUST_USE lc_status lc_clustering_request(lc_ctx *cx, lc_arena *arena, lc_pairs *properties);
/* Fails unless the table could be clustered by these columns. */
LC_MUST_USE lc_status lc_clustering_check(lc_ctx *cx, const lc_definition *table,
                                          const lc_names *columns);
/* Checks and records them, for a transaction whose table has those features. */
LC_MUST_USE lc_status lc_clustering_set(lc_ctx *cx, lc_txn *txn, const lc_names *columns);
