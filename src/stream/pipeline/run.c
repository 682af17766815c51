/* run.c: rounds over the tables, each after those that it reads, as the trigger says. */
#include <stdio.h>
#ifdef __GLIBC__
#include <malloc.h>
#endif

#include "base/slab.h"
#include "command/report.h"
#include "store/location.h"
#include "stream/pipeline/batch.h"
#include "stream/pipeline/events.h"
#include "stream/pipeline/materialize.h"
#include "stream/pipeline/table.h"

#define SECOND INT64_C(1000000000)
/* In nanoseconds. A view that nothing wakes is recomputed this seldom in a continuous run. */
#define LOOK_PERIOD SECOND
#define FLUSH_PERIOD (5 * SECOND)
#define OPEN_END_PERIOD (30 * SECOND)

enum { MOST_TRIES = 100, LONGEST_PAUSE_SECONDS = 60 };

static void set_state(lc_pipeline *pipeline, lc_stage *stage, lc_stage_state state)
{
    static const char *const names[] = {"queued",  "running", "current",
                                        "waiting", "failed",  "skipped"};
    const lc_pipeline_request *request = pipeline->request;
    stage->state = state;
    if (!stage->status)
        return;
    stage->status->state = names[state];
    stage->status->message = state == LC_FAILED                           ? stage->error.message
                             : state == LC_WAITING || state == LC_SKIPPED ? stage->reason
                                                                          : NULL;
    if (request->on_status)
        request->on_status(request->user, pipeline->statuses, pipeline->status_count);
}

/* ---- One table ---- */

/* A continuous run gives each tap one batch a round, so that rows reach the last table soon. */
static lc_status drain_tap(lc_ctx *cx, lc_pipeline *pipeline, lc_stage *stage, lc_route *route,
                           lc_tap *tap, bool *ran)
{
    SCOPED(lc_pass) pass = {0};
    bool is_continuous = pipeline->request->trigger == LC_CONTINUOUS && !route->once, more;
    lc_pass_begin(cx, pipeline, stage, route, &pass);
    TRY(lc_tap_open(cx, &pass, tap));
    if (!is_continuous)
        TRY(lc_inlet_fix_end(cx, tap->inlet));
    do {
        TRY(lc_tap_step(cx, pipeline, stage, route, tap, LC_FLOW_GO_ON, &more));
        *ran |= more;
        tap->has_read |= more;
        if (more)
            set_state(pipeline, stage, LC_RUNNING);
    } while (more && !is_continuous);
    return LC_OK;
}

/* The streams of a ONCE flow are read as far as they reach, and then it is marked as over. */
static lc_status run_route(lc_ctx *cx, lc_pipeline *pipeline, lc_stage *stage, lc_route *route,
                           bool *ran)
{
    if (route->once && !route->is_over)
        TRY(lc_route_check_once(cx, pipeline, stage, route));
    if (route->is_over || !route->schema)
        return LC_OK;
    bool has_left_files = false; /* that are still being written */
    for (size_t i = 0; i < route->taps.count; i++) {
        TRY(drain_tap(cx, pipeline, stage, route, route->taps.items[i], ran));
        has_left_files |= route->taps.items[i]->inlet->lag.files > 0;
    }
    if (!route->once || has_left_files)
        return LC_OK;
    TRY(drain_tap(cx, pipeline, stage, route, route->once, ran));
    route->is_over = true;
    return LC_OK;
}

static lc_status update(lc_ctx *cx, lc_pipeline *pipeline, lc_stage *stage, bool *ran)
{
    if (!stage->generation)
        TRY(lc_table_set_up(cx, pipeline, stage));
    if (stage->kind == LC_STAGE_MATERIALIZED)
        return lc_view_refresh(cx, pipeline, stage, ran);
    stage->must_refresh = false;
    for (size_t i = 0; i < stage->routes.count; i++)
        TRY(run_route(cx, pipeline, stage, stage->routes.items[i], ran));
    bool is_new = stage->kind == LC_STAGE_AGGREGATE && stage->state != LC_CURRENT && !*ran;
    return is_new ? lc_aggregate_begin(cx, pipeline, stage) : LC_OK;
}

/* The table's latest version, or -1. */
static int64_t version_of(lc_ctx *cx, lc_pipeline *pipeline, const lc_stage *stage)
{
    SCOPED(lc_arena) arena = {0};
    const lc_snapshot *table;
    lc_error before = cx->error;
    lc_status status = lc_pipeline_snapshot(cx, pipeline, stage->location, &arena, &table);
    cx->error = before;
    return status || !table ? -1 : table->version;
}

/* A rival that gets ahead deletes states and starts generations, so a failure counts only if the
 * table has stood still throughout a fresh try. */
static lc_status update_among_rivals(lc_ctx *cx, lc_pipeline *pipeline, lc_stage *stage, bool *ran)
{
    lc_status status = update(cx, pipeline, stage, ran);
    for (int tries = 0; tries < MOST_TRIES; tries++) {
        if (status != LC_CONFLICT && status != LC_NOT_FOUND &&
            !(status && LC_FAILED_WITH(cx, PIPELINE_NEEDS_FULL_REFRESH)))
            break;
        int64_t version = version_of(cx, pipeline, stage);
        lc_stage_close_taps(stage);
        stage->generation = NULL;
        stage->marked_version = -1;
        status = update(cx, pipeline, stage, ran);
        if (status != LC_CONFLICT && version == version_of(cx, pipeline, stage))
            break;
    }
    return status;
}

/* Whether a path that is missing is one of files that were there before, rather than a mistake. A
 * topic that comes back is another one, whose offsets could pass for the old ones. */
static bool has_had_files(const lc_stage *stage)
{
    size_t folders = 0, read = 0;
    for (size_t r = 0; r < stage->routes.count; r++) {
        const lc_route *route = stage->routes.items[r];
        for (size_t t = 0; !route->is_over && t < route->taps.count; t++) {
            const lc_tap *tap = route->taps.items[t];
            if (tap->spec.kind == LC_INLET_KAFKA || tap->spec.kind == LC_INLET_KINESIS)
                return false;
            folders += tap->spec.kind == LC_INLET_FILES;
            read += tap->spec.kind == LC_INLET_FILES && tap->has_read;
        }
    }
    return stage->has_found_sources || (folders && read == folders);
}

/* A store or a broker that is out of reach, or a folder that has gone, is tried again while the run
 * lasts. */
static lc_status note_failure(lc_ctx *cx, lc_pipeline *pipeline, lc_stage *stage)
{
    lc_status status = cx->error.cause->status;
    bool may_pass = status == LC_IO || status == LC_UNKNOWN_OUTCOME || status == LC_CONFLICT ||
                    (LC_FAILED_WITH(cx, PATH_NOT_FOUND) && has_had_files(stage));
    int pause = LC_MIN(1 << LC_MIN(stage->failures, 6), LONGEST_PAUSE_SECONDS);
    lc_add_context(cx, "%s", stage->name);
    stage->error = cx->error;
    lc_location_redact(stage->error.message);
    stage->failures++;
    stage->due = may_pass ? lc_monotonic_nanos() + pause * SECOND : -1;
    /* Such a run may never end, and then nothing else would give the cause. */
    if (pipeline->request->trigger != LC_AVAILABLE_NOW)
        lc_warn(cx, "a table has failed, and is %s: [%s] %s",
                may_pass ? "tried again" : "not tried again in this run", stage->error.cause->name,
                stage->error.message);
    lc_stage_close_taps(stage);
    set_state(pipeline, stage, LC_FAILED);
    return LC_LOG_EVENT(cx, pipeline, "failure", stage, {"error_class", stage->error.cause->name},
                        {"message", stage->error.message});
}

static bool is_held_up(lc_pipeline *pipeline, lc_stage *stage)
{
    for (size_t i = 0; i < stage->needs.count; i++) {
        const lc_stage *need = stage->needs.items[i];
        if (need->state == LC_CURRENT)
            continue;
        bool waits = need->state == LC_WAITING;
        (void)snprintf(stage->reason, sizeof stage->reason, "it reads %s, which %s", need->name,
                       waits                      ? "is waiting"
                       : need->state == LC_FAILED ? "failed"
                                                  : "was skipped");
        set_state(pipeline, stage, waits ? LC_WAITING : LC_SKIPPED);
        return true;
    }
    return false;
}

static lc_status take_turn(lc_ctx *cx, lc_pipeline *pipeline, lc_stage *stage, bool *ran)
{
    bool did_run = false;
    if (stage->due < 0 || lc_monotonic_nanos() < stage->due || is_held_up(pipeline, stage))
        return LC_OK;
    if (!lc_stage_runs(stage)) {
        stage->state = LC_CURRENT;
        return LC_OK;
    }
    if (stage->state != LC_CURRENT && stage->state != LC_WAITING)
        set_state(pipeline, stage, LC_RUNNING);
    lc_status status = lc_stage_check(cx, pipeline, stage);
    if (!status && stage->schema)
        status = update_among_rivals(cx, pipeline, stage, &did_run);
    *ran |= did_run;
    if (status)
        return status == LC_CANCELLED ? status : note_failure(cx, pipeline, stage);
    stage->failures = 0;
    stage->has_found_sources = true;
    if (stage->is_open_ended && pipeline->request->trigger == LC_CONTINUOUS)
        stage->due = lc_monotonic_nanos() + OPEN_END_PERIOD;
    if (did_run || stage->state != LC_CURRENT)
        set_state(pipeline, stage, stage->schema ? LC_CURRENT : LC_WAITING);
    return LC_OK;
}

/* ---- Rounds ---- */

static bool has_work_left(const lc_pipeline *pipeline)
{
    for (size_t i = 0; i < pipeline->stages.count; i++) {
        const lc_stage *stage = pipeline->stages.items[i];
        if (lc_stage_runs(stage) && stage->due >= 0 && stage->state != LC_SKIPPED)
            return true;
    }
    return false;
}

static lc_status wait_for_news(lc_ctx *cx, const lc_pipeline *pipeline)
{
    SCOPED(lc_arena) arena = {0};
    LC_LIST(lc_inlet *) inlets = {0};
    for (size_t s = 0; s < pipeline->stages.count; s++) {
        const lc_stage *stage = pipeline->stages.items[s];
        for (size_t r = 0; stage->state == LC_CURRENT && r < stage->routes.count; r++) {
            const lc_route *route = stage->routes.items[r];
            for (size_t t = 0; !route->once && t < route->taps.count; t++)
                if (route->taps.items[t]->flow)
                    TRY(LC_ARENA_PUSH(cx, &arena, &inlets, route->taps.items[t]->inlet));
        }
    }
    return lc_inlets_wait(cx, inlets.items, inlets.count, LOOK_PERIOD / 1000);
}

static lc_status sleep_until(lc_ctx *cx, int64_t end)
{
    for (int64_t left; (left = end - lc_monotonic_nanos()) > 0;)
        TRY(lc_inlets_wait(cx, NULL, 0, left / 1000 + 1));
    return LC_OK;
}

/* The heap is the host's too, and may be large, so this is done seldom. */
static void trim_heap(void)
{
#ifdef __GLIBC__
    malloc_trim(0);
#endif
}

static lc_status run_rounds(lc_ctx *cx, lc_pipeline *pipeline)
{
    const lc_pipeline_request *request = pipeline->request;
    for (int64_t flushed = lc_monotonic_nanos();;) {
        int64_t next = lc_monotonic_nanos() + request->interval_micros * 1000;
        bool ran = false;
        for (size_t i = 0; i < pipeline->stages.count; i++)
            TRY(lc_check_cancel(cx) ?: take_turn(cx, pipeline, pipeline->stages.items[i], &ran));
        if (request->trigger == LC_AVAILABLE_NOW || !has_work_left(pipeline))
            return LC_OK;
        if (LC_MAX(next, lc_monotonic_nanos()) - flushed >= FLUSH_PERIOD) {
            lc_events_flush(cx, pipeline);
            flushed = lc_monotonic_nanos();
            trim_heap();
        }
        /* What a checkpoint or a large batch needed is not kept while there is nothing to do. */
        if (request->trigger == LC_AT_INTERVALS || !ran)
            lc_slabs_trim(lc_memory_slabs(cx->runtime->memory));
        if (request->trigger == LC_AT_INTERVALS)
            TRY(sleep_until(cx, next));
        else if (!ran)
            TRY(wait_for_news(cx, pipeline));
    }
}

/* Readers go first: whatever a crash leaves, none of them reads its source twice. */
static lc_status empty_tables(lc_ctx *cx, lc_pipeline *pipeline)
{
    for (size_t i = 0; i < pipeline->stages.count; i++) {
        const lc_stage *stage = pipeline->stages.items[i];
        if (!stage->must_refresh || !lc_stage_runs(stage) || stage->state != LC_FAILED)
            continue;
        cx->error = stage->error;
        return lc_detail(cx, cx->error.cause->status, "Nothing was emptied.");
    }
    for (size_t i = pipeline->stages.count; i-- > 0;) {
        lc_stage *stage = pipeline->stages.items[i];
        if (stage->must_refresh && lc_stage_runs(stage) && stage->kind != LC_STAGE_MATERIALIZED)
            TRY_CTX(cx, lc_table_reset(cx, pipeline, stage), "%s", stage->name);
    }
    return LC_OK;
}

/* ---- The run ---- */

static lc_status list_statuses(lc_ctx *cx, lc_pipeline *pipeline)
{
    TRY(LC_NEW(cx, pipeline->arena, pipeline->stages.count, &pipeline->statuses));
    for (size_t i = 0; i < pipeline->stages.count; i++) {
        lc_stage *stage = pipeline->stages.items[i];
        if (!lc_stage_runs(stage))
            continue;
        stage->status = &pipeline->statuses[pipeline->status_count++];
        *stage->status = (lc_table_status){stage->name, "queued", .lag_micros = -1};
    }
    return LC_OK;
}

static lc_status first_failure(lc_ctx *cx, const lc_pipeline *pipeline)
{
    lc_status status = LC_OK;
    for (size_t i = 0; i < pipeline->stages.count; i++) {
        const lc_stage *stage = pipeline->stages.items[i];
        if (!stage->status)
            continue;
        if (stage->state == LC_FAILED && !status) {
            cx->error = stage->error;
            status = stage->error.cause->status;
        } else if (stage->state == LC_FAILED) {
            status = lc_detail(cx, status, "Also failed: %s", stage->error.message);
        } else if (stage->state == LC_SKIPPED) {
            status = lc_detail(cx, status, "%s was skipped: %s.", stage->name, stage->reason);
        } else if (stage->state == LC_WAITING) {
            lc_warn(cx, "%s was not made: %s", stage->name, stage->reason);
        }
    }
    return status;
}

static lc_status report_statuses(lc_ctx *cx, const lc_pipeline *pipeline)
{
    SCOPED(lc_builder) report = {0};
    TRY(lc_report_start(cx, pipeline->command,
                        "name STRING, state STRING, batches BIGINT, rows_written BIGINT, "
                        "rows_dropped BIGINT, rows_quarantined BIGINT, rows_late BIGINT",
                        &report));
    for (size_t i = 0; i < pipeline->status_count; i++) {
        const lc_table_status *table = &pipeline->statuses[i];
        const int64_t counts[] = {table->batches, table->rows_written, table->rows_dropped,
                                  table->rows_quarantined, table->rows_late};
        TRY(lc_builder_add_text(cx, &report.children[0], lc_str_of(table->name)));
        TRY(lc_builder_add_text(cx, &report.children[1], lc_str_of(table->state)));
        for (size_t j = 0; j < LC_COUNT(counts); j++)
            TRY(lc_builder_add_integer(cx, &report.children[2 + j], counts[j]));
        TRY(lc_builder_end_row(cx, &report));
    }
    return lc_source_of_builder(cx, &report, &pipeline->command->rows);
}

lc_status lc_pipeline_run(lc_ctx *cx, lc_command *command, const lc_pipeline_request *request)
{
    SCOPED(lc_pipeline) pipeline = {request, command};
    int64_t started = lc_monotonic_nanos();
    TRY(lc_pipeline_load(cx, &pipeline));
    TRY(lc_pipeline_check(cx, &pipeline));
    TRY(list_statuses(cx, &pipeline));
    lc_random_uuid(cx, pipeline.run_id);
    TRY(LC_LOG_EVENT(cx, &pipeline, "start", NULL,
                     {"message", request->refreshes ? "full refresh" : NULL}));
    lc_status status = empty_tables(cx, &pipeline) ?: run_rounds(cx, &pipeline);
    status = status ?: first_failure(cx, &pipeline);

    lc_error error = cx->error;
    int64_t millis = (lc_monotonic_nanos() - started) / 1000000;
    TRY(LC_LOG_EVENT(cx, &pipeline, "end", NULL, {"duration_ms", LC_NUMBER_FACT(millis)},
                     {"error_class", status ? error.cause->name : NULL}));
    lc_events_flush(cx, &pipeline);
    cx->error = error;
    return status ?: report_statuses(cx, &pipeline);
}
