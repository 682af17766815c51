/* materialize.h: materialized views, whose rows are always those of their query.
 *
 * Each commit has a mark: a digest of the query and of the versions that it read. A view whose last
 * change has today's mark is current. One that aggregates follows one table as a stream, which the
 * mark then leaves out; whatever that stream cannot deliver is answered by starting again.
 */
#pragma once

#include "stream/pipeline/pass.h"

typedef struct {
    const lc_seen *source; /* the table to follow; NULL to recompute */
    bool uses_feed;
} lc_refresh;

/* Given the bound query. It sets the stage's strategy and reason too. */
LC_MUST_USE lc_status lc_view_choose(lc_ctx *cx, lc_pass *pass, const lc_scope *scope,
                                     lc_refresh *out);
/* Brings the view up to date. */
LC_MUST_USE lc_status lc_view_refresh(lc_ctx *cx, lc_pipeline *pipeline, lc_stage *stage,
                                      bool *ran);
/* Gives a streaming aggregate that has had no batch its result over no rows, such as a count of 0.
 */
LC_MUST_USE lc_status lc_aggregate_begin(lc_ctx *cx, lc_pipeline *pipeline, lc_stage *stage);
