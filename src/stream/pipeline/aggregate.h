/* aggregate.h: an aggregation that is kept up from new rows alone.
 *
 * Its state is a row for each group: the keys, a count of its rows, and partial results that add
 * up. What the query does above the aggregation is computed from the state.
 */
#pragma once

#include "stream/pipeline/pass.h"

/* Sets the `obstacle` and `one_way` of a shape that has an aggregate. */
LC_MUST_USE lc_status lc_aggregate_judge(lc_ctx *cx, lc_arena *arena, lc_shape *shape);
/* Binds the query over one part of the batch, and finds its aggregation. */
LC_MUST_USE lc_status lc_aggregate_locate(lc_ctx *cx, lc_pass *pass, lc_batch_part part,
                                          lc_scope *whole, lc_plan **out);
/* The partial results of an aggregation's input. */
LC_MUST_USE lc_status lc_aggregate_split(lc_ctx *cx, lc_pass *pass, const lc_plan *whole,
                                         lc_scope *out);
/* The query for the next state. It reads __added; perhaps __removed; and with a state, __state for
 * the groups that those may touch and __untouched for the others. */
void lc_aggregate_print_merge(lc_bytes *sql, const lc_plan *partials, bool has_state,
                              bool has_removed);
/* A digest of what a state of these partial results means. */
LC_MUST_USE lc_status lc_aggregate_mark(lc_ctx *cx, lc_pass *pass, const lc_plan *partials,
                                        lc_mark *out);
/* Turns the aggregation, in place, into a projection of the state. */
LC_MUST_USE lc_status lc_aggregate_replace(lc_ctx *cx, lc_pass *pass, const lc_scope *state,
                                           lc_plan *plan);
/* Counts the rows behind the watermark, and moves it. */
LC_MUST_USE lc_status lc_aggregate_advance(lc_ctx *cx, lc_pass *pass, int64_t *watermark);
