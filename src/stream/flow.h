/* flow.h: moves the slices of an inlet into a table, each exactly once.
 *
 * A batch is first recorded under the sink's _lochan folder (journal.h), and is done when the sink
 * has a commit with its number in a txn action. That commit is made only if the sink's last batch
 * is still the one that it follows. A batch that is recorded and not done is run again from its
 * record, by whichever runner finds it, so any number of runners may share a flow, and die.
 */
#pragma once

#include "stream/inlet.h"
#include "table/edit.h"

/* A block, for one thread at a time. It may be used with one job after another. */
typedef struct lc_flow lc_flow;

/* The sink must exist, if only empty: its id is part of the flow's. `name` tells the flows into one
 * table apart. Retains the sink and the inlet, and reads nothing yet. */
LC_MUST_USE lc_status lc_flow_open(lc_ctx *cx, const lc_snapshot *sink, const char *name,
                                   lc_inlet *inlet, lc_flow **out);
/* For a sink that loses nothing by being refreshed: its records are not synced, so after a power
 * cut a step may fail with STREAM_PROGRESS_DAMAGED. */
void lc_flow_skip_syncs(lc_flow *flow);

typedef struct {
    lc_flow *flow;
    lc_inlet *inlet;
    lc_slice slice;          /* for lc_inlet_read */
    const lc_snapshot *sink; /* its latest version */
    int64_t number;          /* rises, with gaps, and is the same when the batch is run again */
    /* The source is read from its start: every sink must be overwritten, even with no rows. */
    bool is_refresh;
    /* The caller's own texts, or NULL: what the last batch left, and what this one's record has if
     * it `is_recorded` already. They must hold nothing that ERASE would have to find. */
    const char *state_before, *state;
    bool is_recorded;
    /* Optional: if the write to the sink has `committed`, move its snapshot here. That saves
     * reading the commit. */
    lc_snapshot *committed;
    bool is_trial; /* set it to end the step with nothing recorded or committed */
} lc_flow_batch;

/* Runs a batch that has input or is a refresh: reads it, calls lc_flow_record, and then commits
 * with settings from lc_flow_stamp: first to any other tables, which may be left out if they get no
 * rows, and last to the sink. Commit nothing before all rows have been read. If the sink is left
 * out, it gets an empty commit. */
typedef lc_status lc_flow_fn(lc_ctx *cx, void *user, lc_flow_batch *batch);

/* Stores the batch with the state that it leaves, unless it `is_recorded`. Pass failures up. */
LC_MUST_USE lc_status lc_flow_record(lc_ctx *cx, lc_flow_batch *batch, const char *state);
/* Makes one commit to a table happen at most once for this batch. It may be called before the
 * batch is recorded. The settings borrow from the batch. */
void lc_flow_stamp(const lc_flow_batch *batch, bool is_sink, lc_write_settings *settings);

typedef enum {
    LC_FLOW_GO_ON,
    LC_FLOW_REFRESH, /* start again from nothing: there is always a batch, which `is_refresh` */
    LC_FLOW_ANEW,    /* give up a batch that is recorded and not done; for flows with one sink */
} lc_flow_mode;

/* Runs the next batch, if there is one. `run` is called again, maybe with another batch, after a
 * conflict or when a rival has recorded first. If a rival commits first, the write's result is not
 * `committed`, and the batch has `ran` all the same.
 *
 * A sink that was restored, replaced or cloned fails with STREAM_SINK_ROLLED_BACK until it is
 * refreshed. After a failure the flow may be stepped again. */
LC_MUST_USE lc_status lc_flow_step(lc_ctx *cx, lc_flow *flow, lc_flow_mode mode, lc_flow_fn *run,
                                   void *user, bool *ran);

/* What the last batch that is done has left: each is NULL if there is none. They are valid until
 * the next call on the flow. Writes nothing. */
LC_MUST_USE lc_status lc_flow_position(lc_ctx *cx, lc_flow *flow, const char **position,
                                       const char **state);
