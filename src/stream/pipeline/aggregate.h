/* aggregate.h: an aggregation that is kept up from new rows alone.
 *
 * Its state is a row for each group: the keys, a count of its rows, and partial results that add
 * up. A batch writes the whole new state to a Parquet file under the table's _lochan/aggregate, and
 * its record names that file. So the one commit that has the batch's txn action publishes the rows
 * and the state together. What the query does above the aggregation is computed from the state.
 */
#pragma once

#include "stream/pipeline/batch.h"

/* Sets the `obstacle` and `one_way` of a shape that has an aggregate. */
LC_MUST_USE lc_status lc_aggregate_judge(lc_ctx *cx, lc_arena *arena, lc_shape *shape);
/* Fails with PIPELINE_NEEDS_FULL_REFRESH if the state is gone, or is another query's. */
LC_MUST_USE lc_status lc_aggregate_batch(lc_ctx *cx, lc_pass *pass, lc_flow_batch *batch,
                                         const lc_memo *recorded);
