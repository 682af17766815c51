/* flow.c: one step: catch up with the sink, find or plan a batch, run it, and see what came of it.
 */
#include "stream/flow.h"

#include <inttypes.h>

#include "log/properties.h"
#include "store/location.h"
#include "stream/methods.h"
#include "stream/rollback.h"

enum { MOST_TRIES = 200, MOST_REPLANS = 8, LONGEST_NAME = 200, LONGEST_PAUSE_MICROS = 20000 };

struct lc_flow {
    lc_inlet *inlet;
    lc_snapshot *sink;
    const char *app_id, *app_prefix;
    lc_journal journal;
    int64_t committed;    /* the number in the sink's txn action, or LC_NO_BATCH */
    int64_t read_version; /* of the sink, when that was read; or -1 */
    int64_t checked;      /* no rollback up to this version is left to find; or -1 */
    int64_t given_up;     /* a recorded batch that cannot be read as it was planned */
    /* The position after batch `passed_after`, moved on over what has no rows. A block, or NULL. */
    char *passed;
    int64_t passed_after;
    lc_arena arena;
};

/* One try at a batch. */
typedef struct {
    lc_flow_batch batch;
    lc_record record;
    lc_app_version app;
    lc_arena arena;
} attempt;

static void attempt_release(attempt *self)
{
    lc_drop(self->batch.sink);
    lc_drop(self->batch.committed);
    lc_arena_release(&self->arena);
}

static void destroy_flow(void *block)
{
    lc_flow *flow = block;
    lc_journal_release(&flow->journal);
    lc_drop(flow->journal.store);
    lc_drop(flow->inlet);
    lc_drop(flow->sink);
    lc_drop(flow->passed);
    lc_arena_release(&flow->arena);
}

static lc_status encode(lc_ctx *cx, lc_arena *arena, const char *text, const char **out)
{
    SCOPED(lc_bytes) encoded = lc_bytes_make(cx);
    lc_percent_encode(&encoded, lc_str_of(text), *text == '.' ? "-_" : "-_.");
    return lc_bytes_keep(cx, &encoded, arena, out);
}

lc_status lc_flow_open(lc_ctx *cx, const lc_snapshot *sink, const char *name, lc_inlet *inlet,
                       lc_flow **out)
{
    SCOPED_BLOCK lc_flow *flow = NULL;
    const char *id, *folder;
    TRY(LC_ALLOC_OBJECT(cx, destroy_flow, &flow));
    *flow = (lc_flow){lc_retain(inlet),   lc_retain(sink), .committed = LC_NO_BATCH,
                      .read_version = -1, .checked = -1,   .given_up = LC_NO_BATCH};
    TRY(encode(cx, &flow->arena, name, &name));
    if (!*name || strlen(name) > LONGEST_NAME)
        return LC_FAIL(cx, INVALID_ARGUMENT, "the name of a stream is empty or too long");
    TRY(encode(cx, &flow->arena, sink->definition->metadata.id, &id));
    TRY(lc_arena_printf(cx, &flow->arena, &flow->app_prefix, "lochan/%s/", name));
    TRY(lc_arena_printf(cx, &flow->arena, &flow->app_id, "%s%s", flow->app_prefix, id));
    TRY(lc_arena_printf(cx, &flow->arena, &folder, "%s/_lochan/streams/%s/%s", sink->location, id,
                        name));
    flow->journal = lc_journal_make(lc_retain(sink->store), folder);
    *out = LC_MOVE(&flow);
    return LC_OK;
}

void lc_flow_skip_syncs(lc_flow *flow)
{
    flow->journal.is_dispensable = true;
}

/* ---- Catching up ---- */

static void set_sink(lc_flow *flow, const lc_snapshot *sink)
{
    lc_snapshot *old = flow->sink;
    flow->sink = lc_retain(sink);
    lc_drop(old);
}

/* Brings `sink` and `committed` up to date. */
static lc_status look_at_sink(lc_ctx *cx, lc_flow *flow)
{
    SCOPED(lc_arena) arena = {0};
    SCOPED_BLOCK lc_snapshot *latest = NULL;
    lc_app_versions apps = {0};
    TRY(lc_snapshot_advance(cx, flow->sink, &latest));
    if (!lc_snapshot_continues(latest, flow->sink))
        return lc_hint(cx,
                       LC_FAIL(cx, STREAM_SINK_ROLLED_BACK,
                               "the table at \"%s\" was deleted or replaced while a stream was "
                               "writing to it",
                               flow->sink->location),
                       "Run the stream again.");
    set_sink(flow, latest);
    if (latest->version == flow->read_version)
        return LC_OK;
    TRY(lc_snapshot_app_versions(cx, latest, &arena, &apps));
    flow->committed = LC_NO_BATCH;
    for (size_t i = 0; i < apps.count; i++)
        if (strcmp(apps.items[i].app_id, flow->app_id) == 0)
            flow->committed = apps.items[i].version;
    flow->read_version = latest->version;
    return LC_OK;
}

static lc_status catch_up(lc_ctx *cx, lc_flow *flow)
{
    TRY(look_at_sink(cx, flow));
    for (;;) {
        int64_t committed = flow->committed;
        lc_status status = lc_journal_settle(cx, &flow->journal, committed);
        if (!status || !LC_FAILED_WITH(cx, STREAM_PROGRESS_DAMAGED))
            return status;
        lc_error cause = cx->error;
        TRY(look_at_sink(cx, flow));
        cx->error = cause;
        if (flow->committed == committed)
            return lc_hint_refresh(cx, status, NULL);
    }
}

static lc_status check_sink(lc_ctx *cx, lc_flow *flow)
{
    SCOPED(lc_arena) arena = {0};
    lc_app_versions apps = {0};
    if (flow->committed != LC_NO_BATCH) {
        TRY(lc_rollback_check(cx, flow->sink, flow->app_id, &flow->journal.done, flow->checked));
    } else if (flow->checked < 0) {
        TRY(lc_snapshot_app_versions(cx, flow->sink, &arena, &apps));
        TRY(lc_rollback_check_origin(cx, flow->sink, &apps, flow->app_prefix));
    }
    flow->checked = flow->sink->version;
    return LC_OK;
}

/* A first batch that looks as if it were not done may only have lost its txn action. */
static lc_status check_expiry(lc_ctx *cx, const lc_flow *flow, const lc_record *pending)
{
    static const char key[] = "delta.setTransactionRetentionDuration";
    int64_t retention = lc_property_millis(&flow->sink->definition->metadata, key, -1);
    if (pending->number == LC_NO_BATCH || pending->after != LC_NO_BATCH || pending->is_refresh ||
        retention < 0 || pending->time > lc_now_micros(cx) / 1000 - retention)
        return LC_OK;
    return lc_hint_refresh(
        cx,
        LC_FAIL(cx, STREAM_PROGRESS_DAMAGED,
                "\"%s\" has forgotten how far the stream came, by its property %s",
                flow->sink->location, key),
        NULL);
}

static const char *current_position(const lc_flow *flow)
{
    const lc_record *done = &flow->journal.done;
    return flow->passed && flow->passed_after == done->number ? flow->passed : done->slice.position;
}

lc_status lc_flow_position(lc_ctx *cx, lc_flow *flow, const char **position, const char **state)
{
    TRY(catch_up(cx, flow));
    *position = current_position(flow);
    *state = flow->journal.done.state;
    return LC_OK;
}

/* ---- Finding a batch ---- */

static lc_status pass_over(lc_ctx *cx, lc_flow *flow, const char *position)
{
    lc_drop_variable(&flow->passed);
    TRY(LC_ALLOC(cx, strlen(position) + 1, &flow->passed));
    memcpy(flow->passed, position, strlen(position) + 1);
    flow->passed_after = flow->journal.done.number;
    return LC_OK;
}

/* Leaves the record without a number if there is nothing to do. */
static lc_status plan_record(lc_ctx *cx, lc_flow *flow, bool is_refresh, attempt *self)
{
    const lc_journal *journal = &flow->journal;
    lc_bookmark from = {0};
    lc_slice slice;
    char id[LC_UUID_SIZE];
    self->record.number = LC_NO_BATCH;
    for (;;) {
        if (!is_refresh)
            from = (lc_bookmark){current_position(flow), &journal->taken};
        TRY(lc_inlet_plan(cx, flow->inlet, from, &self->arena, &slice));
        if (slice.input || slice.must_keep || is_refresh)
            break;
        if (!slice.position)
            return LC_OK;
        TRY(pass_over(cx, flow, slice.position));
    }
    self->record = (lc_record){.number = journal->highest + 1,
                               .after = flow->committed,
                               .sink_version = flow->sink->version,
                               .time = lc_now_micros(cx) / 1000,
                               .is_refresh = is_refresh,
                               .is_whole = is_refresh || !journal->taken.count,
                               .slice = slice};
    lc_random_uuid(cx, id);
    TRY(lc_arena_copy(cx, &self->arena, id, &self->record.id));
    return lc_arena_copy(cx, &self->arena, is_refresh ? NULL : journal->done.id,
                         &self->record.after_id);
}

static lc_status find_refresh(lc_ctx *cx, lc_flow *flow, attempt *self)
{
    TRY(look_at_sink(cx, flow));
    flow->journal.is_listed = false;
    TRY(lc_journal_look_ahead(cx, &flow->journal, flow->committed, &self->arena, NULL));
    return plan_record(cx, flow, true, self);
}

static lc_status find_record(lc_ctx *cx, lc_flow *flow, lc_flow_mode mode, attempt *self)
{
    lc_record *record = &self->record;
    if (mode == LC_FLOW_REFRESH)
        return find_refresh(cx, flow, self);
    TRY(catch_up(cx, flow));
    TRY(lc_journal_look_ahead(cx, &flow->journal, flow->committed, &self->arena, record));
    bool is_pending = record->number != LC_NO_BATCH && mode != LC_FLOW_ANEW;
    bool is_refresh = is_pending && record->is_refresh;
    if (!is_refresh)
        TRY(check_sink(cx, flow));
    TRY(check_expiry(cx, flow, record));
    self->batch.is_recorded = is_pending && record->number != flow->given_up;
    return self->batch.is_recorded ? LC_OK : plan_record(cx, flow, is_refresh, self);
}

static lc_status find_batch(lc_ctx *cx, lc_flow *flow, lc_flow_mode mode, attempt *self)
{
    const lc_record *record = &self->record;
    TRY(find_record(cx, flow, mode, self));
    self->app = (lc_app_version){flow->app_id, record->number};
    self->batch = (lc_flow_batch){flow,
                                  flow->inlet,
                                  record->slice,
                                  lc_retain(flow->sink),
                                  record->number,
                                  record->is_refresh,
                                  .state = self->batch.is_recorded ? record->state : NULL,
                                  .is_recorded = self->batch.is_recorded};
    return lc_arena_copy(cx, &self->arena, record->is_refresh ? NULL : flow->journal.done.state,
                         &self->batch.state_before);
}

/* ---- Running it ---- */

static lc_status taken_by_rival(lc_ctx *cx, const lc_flow_batch *batch)
{
    return LC_FAIL(cx, STREAM_BATCH_TAKEN, "another runner has taken batch %" PRId64 " of \"%s\"",
                   batch->number, batch->sink->location);
}

lc_status lc_flow_record(lc_ctx *cx, lc_flow_batch *batch, const char *state)
{
    attempt *self = (attempt *)batch;
    lc_flow *flow = batch->flow;
    if (batch->is_recorded)
        return LC_OK;
    TRY(lc_arena_copy(cx, &self->arena, state, &self->record.state));
    lc_status status = lc_journal_put(cx, &flow->journal, &self->record);
    if (status)
        return status == LC_EXISTS ? taken_by_rival(cx, batch) : status;
    batch->state = self->record.state;
    batch->is_recorded = true;
    /* The number may have been free only because rivals are so far ahead that they deleted it. */
    TRY(look_at_sink(cx, flow));
    return flow->committed == self->record.after ? LC_OK : taken_by_rival(cx, batch);
}

void lc_flow_stamp(const lc_flow_batch *batch, bool is_sink, lc_write_settings *settings)
{
    attempt *self = (attempt *)batch;
    settings->apps = (lc_app_versions){&self->app, 1, 1};
    settings->app_follows = is_sink ? &self->record.after : NULL;
}

/* Saves reading the log for the batch's own commit. */
static void take_own_commit(lc_flow *flow, const attempt *self)
{
    const lc_snapshot *after = self->batch.committed;
    if (!lc_snapshot_continues(after, flow->sink))
        return;
    set_sink(flow, after);
    if (after->version == flow->read_version + 1) {
        flow->committed = self->record.number;
        flow->read_version = after->version;
    }
}

static lc_status commit_nothing(lc_ctx *cx, lc_flow *flow, attempt *self)
{
    SCOPED(lc_edit) edit = {0};
    SCOPED(lc_write_result) result = {0};
    lc_write_settings settings = {0};
    TRY(lc_flow_record(cx, &self->batch, self->batch.state_before));
    SCOPED_BLOCK lc_snapshot *base = lc_retain(flow->sink);
    lc_flow_stamp(&self->batch, true, &settings);
    TRY(lc_edit_begin(cx, base->store, base->location, base, &settings, &edit));
    edit.commit.operation = "STREAMING UPDATE";
    TRY(lc_edit_commit(cx, &edit, &result));
    set_sink(flow, result.snapshot);
    return look_at_sink(cx, flow);
}

static lc_status run_batch(lc_ctx *cx, lc_flow *flow, lc_flow_fn *run, void *user, attempt *self)
{
    const lc_record *record = &self->record;
    if (record->slice.input || record->is_refresh)
        TRY(lc_inlet_explain(cx, flow->inlet, run(cx, user, &self->batch)));
    if (self->batch.is_trial)
        return LC_OK;
    take_own_commit(flow, self);
    TRY(look_at_sink(cx, flow));
    if (flow->committed == record->after)
        TRY(commit_nothing(cx, flow, self));
    if (flow->committed != record->number || !self->batch.is_recorded)
        return LC_OK;
    TRY(lc_journal_accept(cx, &flow->journal, record));
    if (lc_journal_compact(cx, &flow->journal))
        lc_warn(cx, "the records of a stream could not be compacted: %s", cx->error.message);
    return LC_OK;
}

lc_status lc_flow_step(lc_ctx *cx, lc_flow *flow, lc_flow_mode mode, lc_flow_fn *run, void *user,
                       bool *ran)
{
    for (int conflicts = 0, replans = 0;;) {
        SCOPED(attempt) self = {0};
        *ran = false;
        TRY(lc_check_cancel(cx));
        TRY(find_batch(cx, flow, mode, &self));
        if (self.record.number == LC_NO_BATCH)
            return LC_OK;
        lc_status status = run_batch(cx, flow, run, user, &self);
        *ran = status == LC_OK;
        /* A rival's batch is as good as ours, unless ours was a special one. */
        bool is_done = self.batch.is_recorded && flow->journal.done.number == self.record.number;
        if (*ran &&
            (mode == LC_FLOW_GO_ON || is_done || self.batch.committed || self.batch.is_trial))
            return LC_OK;
        if (*ran || LC_FAILED_WITH(cx, STREAM_BATCH_TAKEN))
            continue;
        if (LC_FAILED_WITH(cx, STREAM_SLICE_OUTDATED) && ++replans < MOST_REPLANS)
            flow->given_up = self.batch.is_recorded ? self.record.number : flow->given_up;
        else if (status == LC_CONFLICT && ++conflicts < MOST_TRIES)
            lc_back_off(cx, LC_MIN(500 * conflicts, LONGEST_PAUSE_MICROS));
        else
            return status;
    }
}
