/* fold.h: one batch of an aggregate.
 *
 * It writes the new state to Parquet under the table's _lochan/aggregate, and its record names the
 * files. So the one commit that has the batch's txn action publishes the rows and the state
 * together.
 */
#pragma once

#include "stream/pipeline/batch.h"

/* Fails with PIPELINE_NEEDS_FULL_REFRESH if the state is gone, or is another query's. */
LC_MUST_USE lc_status lc_fold_batch(lc_ctx *cx, lc_pass *pass, lc_flow_batch *batch,
                                    const lc_memo *recorded);
