/* batch.h: one batch of one tap, from its rows to its commits. */
#pragma once

#include "base/pool.h"
#include "stream/pipeline/gate.h"

/* The groups of a state that are below a bound, and in no earlier part (cold.h). */
typedef struct {
    const char *file;
    int64_t below, groups;
} lc_cold_part;
typedef LC_LIST(lc_cold_part) lc_cold_parts;

/* What a batch leaves in its record, as JSON:
 *
 *     {"formatVersion": 1, "mark": "…", "file": "…", "watermark": 0, "now": 0, "pins": {"…": 0}}
 *
 * One with cold parts has the version 2, and these too:
 *
 *     "axis": "…", "cold": [{"file": "…", "below": 0, "groups": 0}]
 */
typedef struct {
    const char *mark, *file; /* of an aggregate's state; or NULL */
    const char *axis;
    lc_cold_parts cold;
    int64_t watermark;
    /* With these a batch that is run again gives the same rows, as a table and its companion need.
     */
    int64_t now;
    lc_pins pins;
} lc_memo;

/* NULL gives an empty one. */
LC_MUST_USE lc_status lc_memo_read(lc_ctx *cx, lc_arena *arena, const char *text, lc_memo *out);
/* Records the batch, with the time and the versions that the pass has used. */
LC_MUST_USE lc_status lc_batch_record(lc_ctx *cx, lc_pass *pass, lc_flow_batch *batch,
                                      lc_memo memo);

/* Runs the tap's next batch, if there is one. */
LC_MUST_USE lc_status lc_tap_step(lc_ctx *cx, lc_pipeline *pipeline, lc_stage *stage,
                                  lc_route *route, lc_tap *tap, lc_flow_mode mode, bool *ran);

/* Rows on their way into the stage's table. */
typedef struct {
    lc_source *rows;
    const lc_snapshot *table;
    lc_flow_batch *batch; /* NULL for a recomputation */
    const char *mark;     /* of the table's rows, for the commit; or NULL */
    const char *strategy;
    lc_memo memo;
    lc_group *awaited; /* work that must be done before the batch is recorded; or NULL */
    /* Optional, and bound to the table. Only the rows that pass it are replaced; or else all are,
     * and those get files of their own. */
    const lc_expr *may_change;
    bool is_partial;
} lc_delivery;

/* Puts them through the gate, records the batch, and commits the quarantine and then the table. A
 * table that is not appended to is overwritten. */
LC_MUST_USE lc_status lc_deliver(lc_ctx *cx, lc_pass *pass, const lc_delivery *delivery);
/* The parts of that, for AUTO CDC. `batch` may be NULL. */
LC_MUST_USE lc_status lc_deliver_quarantine(lc_ctx *cx, lc_pass *pass, lc_gate *gate,
                                            const lc_flow_batch *batch);
LC_MUST_USE lc_status lc_delivery_report(lc_ctx *cx, lc_pass *pass, const lc_gate *gate,
                                         lc_flow_batch *batch, const char *strategy, int64_t rows);
