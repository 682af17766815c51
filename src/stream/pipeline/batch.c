/* batch.c: what every kind of table does with a batch. */
#include "stream/pipeline/batch.h"

#include <inttypes.h>

#include "base/json.h"
#include "stream/pipeline/cdc.h"
#include "stream/pipeline/events.h"
#include "stream/pipeline/fold.h"
#include "stream/pipeline/mark.h"
#include "stream/pipeline/table.h"

enum { MEMO_VERSION = 1, COLD_MEMO_VERSION = 2 };
#define MOST_GROUPS (INT64_C(1) << 48)

/* ---- Memos ---- */

static lc_status read_text(lc_ctx *cx, lc_arena *arena, lc_json *json, const char **out)
{
    lc_str text;
    return lc_json_string(json, &text) ? lc_arena_text(cx, arena, text, out) : LC_OK;
}

static lc_status read_pins(lc_ctx *cx, lc_arena *arena, lc_json *json, lc_pins *out)
{
    lc_str key;
    for (lc_json_enter_object(json); lc_json_next_key(json, &key);) {
        lc_pin pin;
        TRY(lc_arena_text(cx, arena, key, &pin.location));
        lc_json_int64(json, &pin.version);
        TRY(LC_ARENA_PUSH(cx, arena, out, pin));
    }
    return LC_OK;
}

static lc_status read_cold_parts(lc_ctx *cx, lc_arena *arena, lc_json *json, lc_cold_parts *out)
{
    lc_str key;
    for (lc_json_enter_array(json); lc_json_next_element(json);) {
        lc_cold_part part = {0};
        for (lc_json_enter_object(json); lc_json_next_key(json, &key);) {
            if (lc_str_is(key, "file"))
                TRY(read_text(cx, arena, json, &part.file));
            else if (lc_str_is(key, "below"))
                lc_json_int64(json, &part.below);
            else if (lc_str_is(key, "groups"))
                lc_json_int64(json, &part.groups);
            else
                lc_json_skip(json);
        }
        if (!part.file || strchr(part.file, '/') || part.groups < 1 || part.groups > MOST_GROUPS ||
            (out->count && part.below <= out->items[out->count - 1].below))
            lc_json_reject(json, "a part of the state is not described in full");
        TRY(LC_ARENA_PUSH(cx, arena, out, part));
    }
    return LC_OK;
}

lc_status lc_memo_read(lc_ctx *cx, lc_arena *arena, const char *text, lc_memo *out)
{
    SCOPED(lc_json) json = lc_json_make(cx, lc_str_of(text ?: "{}"));
    int64_t version = MEMO_VERSION;
    lc_str key;
    *out = (lc_memo){.watermark = LC_NO_WATERMARK};
    for (lc_json_enter_object(&json); lc_json_next_key(&json, &key);) {
        if (lc_json_null(&json))
            continue;
        if (lc_str_is(key, "formatVersion"))
            lc_json_int64(&json, &version);
        else if (lc_str_is(key, "mark"))
            TRY(read_text(cx, arena, &json, &out->mark));
        else if (lc_str_is(key, "file"))
            TRY(read_text(cx, arena, &json, &out->file));
        else if (lc_str_is(key, "axis"))
            TRY(read_text(cx, arena, &json, &out->axis));
        else if (lc_str_is(key, "cold"))
            TRY(read_cold_parts(cx, arena, &json, &out->cold));
        else if (lc_str_is(key, "watermark"))
            lc_json_int64(&json, &out->watermark);
        else if (lc_str_is(key, "now"))
            lc_json_int64(&json, &out->now);
        else if (lc_str_is(key, "pins"))
            TRY(read_pins(cx, arena, &json, &out->pins));
        else
            lc_json_skip(&json);
    }
    if (version > COLD_MEMO_VERSION)
        return LC_FAIL(cx, STREAM_UNKNOWN_FORMAT_VERSION,
                       "the table's progress has the format %" PRId64 ", from a newer lochan",
                       version);
    if (out->file && strchr(out->file, '/'))
        lc_json_reject(&json, "the state is in another folder");
    if (!lc_json_finish(&json))
        return LC_JSON_FAIL(cx, &json, STREAM_PROGRESS_DAMAGED,
                            "the table's progress is damaged: %s", json.problem);
    return LC_OK;
}

static void add_cold_parts(lc_bytes *json, const lc_memo *memo)
{
    lc_bytes_printf(json, ",\"axis\":\"%s\",\"cold\":[", memo->axis);
    for (size_t i = 0; i < memo->cold.count; i++) {
        const lc_cold_part *part = &memo->cold.items[i];
        lc_bytes_add_text(json, i ? ",{" : "{");
        lc_json_add_member(json, "file", part->file);
        lc_bytes_printf(json, ",\"below\":%" PRId64 ",\"groups\":%" PRId64 "}", part->below,
                        part->groups);
    }
    lc_bytes_add_char(json, ']');
}

lc_status lc_batch_record(lc_ctx *cx, lc_pass *pass, lc_flow_batch *batch, lc_memo memo)
{
    const lc_stage *stage = pass->stage;
    const lc_planner *planner = &pass->command.planner;
    SCOPED(lc_bytes) json = lc_bytes_make(cx);
    const char *text;
    lc_bytes_printf(&json, "{\"formatVersion\":%d,\"now\":%" PRId64,
                    memo.cold.count ? COLD_MEMO_VERSION : MEMO_VERSION,
                    pass->environment.settings.now);
    if (memo.file)
        lc_bytes_printf(&json, ",\"mark\":\"%s\",\"file\":\"%s\"", memo.mark, memo.file);
    if (memo.cold.count && !batch->is_recorded)
        add_cold_parts(&json, &memo);
    if (memo.file && memo.watermark != LC_NO_WATERMARK)
        lc_bytes_printf(&json, ",\"watermark\":%" PRId64, memo.watermark);
    lc_bytes_add_text(&json, ",\"pins\":{");
    bool pins = !memo.file && (stage->quarantine || stage->cdc_state);
    for (size_t i = 0; pins && i < planner->snapshots.count; i++) {
        lc_json_add_key(&json, planner->snapshots.items[i]->location);
        lc_json_add_int64(&json, planner->snapshots.items[i]->version);
    }
    lc_bytes_add_text(&json, "}}");
    TRY(lc_bytes_keep(cx, &json, &pass->arena, &text));
    return lc_flow_record(cx, batch, text);
}

/* ---- Commits ---- */

static bool overwrites(const lc_stage *stage)
{
    return stage->kind == LC_STAGE_AGGREGATE || stage->kind == LC_STAGE_MATERIALIZED;
}

static lc_status plan_write(lc_ctx *cx, lc_pass *pass, const lc_stage *stage,
                            const lc_snapshot *table, lc_source *rows, const lc_flow_batch *batch,
                            lc_write *out)
{
    bool replaces = overwrites(pass->stage);
    *out = pass->command.defaults;
    out->source = rows;
    out->snapshot = (lc_snapshot *)table;
    out->read_snapshot = replaces;
    out->mode = replaces ? LC_WRITE_OVERWRITE : LC_WRITE_APPEND;
    TRY(lc_table_columns(cx, &pass->arena, stage, rows->schema, &out->schema));
    if (!lc_type_equal(out->schema, table->definition->schema))
        out->schema_mode = replaces ? LC_SCHEMA_OVERWRITE : LC_SCHEMA_MERGE;
    if (!batch)
        return LC_OK;
    lc_flow_stamp(batch, stage == pass->stage, &out->settings);
    lc_pair epoch = {"epochId"};
    out->operation = "STREAMING UPDATE";
    TRY(lc_arena_printf(cx, &pass->arena, &epoch.value, "%" PRId64, batch->number));
    TRY(LC_ARENA_PUSH(cx, &pass->arena, &out->parameters,
                      (lc_pair){"outputMode", replaces ? "Complete" : "Append"}));
    TRY(LC_ARENA_PUSH(cx, &pass->arena, &out->parameters, (lc_pair){"queryId", pass->route->name}));
    return LC_ARENA_PUSH(cx, &pass->arena, &out->parameters, epoch);
}

lc_status lc_deliver_quarantine(lc_ctx *cx, lc_pass *pass, lc_gate *gate,
                                const lc_flow_batch *batch)
{
    const lc_stage *stage = pass->stage->quarantine;
    SCOPED_BLOCK lc_source *rows = NULL;
    SCOPED(lc_write_result) result = {0};
    const lc_snapshot *table;
    lc_write write;
    if (!stage || (!lc_gate_count(gate).quarantined && !overwrites(pass->stage)))
        return LC_OK;
    TRY(lc_table_latest_of(cx, pass, stage, &table));
    TRY(lc_gate_quarantined(cx, gate, &rows));
    TRY(plan_write(cx, pass, stage, table, rows, batch, &write));
    TRY(lc_table_write(cx, table->store, &write, &result));
    return lc_pipeline_remember(cx, pass->pipeline, result.snapshot);
}

lc_status lc_delivery_report(lc_ctx *cx, lc_pass *pass, const lc_gate *gate, lc_flow_batch *batch,
                             const char *strategy, int64_t rows)
{
    const lc_write_result *written = &pass->command.written;
    lc_table_status *status = pass->stage->status;
    lc_gate_counts counts = lc_gate_count(gate);
    TRY(lc_pipeline_remember(cx, pass->pipeline, written->snapshot));
    if (!written->committed)
        return LC_OK;
    int64_t since = batch ? batch->inlet->lag.since : -1;
    if (batch)
        batch->committed = lc_retain(written->snapshot);
    status->lag_micros = since < 0 ? 0 : LC_MAX(lc_now_micros(cx) - since, 0);
    status->batches++;
    status->rows_written += rows;
    status->rows_dropped += counts.dropped;
    status->rows_quarantined += counts.quarantined;
    status->rows_late += pass->late_rows;
    int64_t millis = (lc_monotonic_nanos() - pass->started) / 1000000;
    TRY(LC_LOG_EVENT(
        cx, pass->pipeline, "batch", pass->stage, {"flow", pass->route->name},
        {"version", LC_NUMBER_FACT(written->version)}, {"strategy", strategy},
        {"rows_written", LC_NUMBER_FACT(rows)}, {"rows_dropped", LC_NUMBER_FACT(counts.dropped)},
        {"rows_quarantined", LC_NUMBER_FACT(counts.quarantined)},
        {"rows_late", LC_NUMBER_FACT(pass->late_rows)}, {"duration_ms", LC_NUMBER_FACT(millis)},
        {"lag_ms", LC_NUMBER_FACT(status->lag_micros / 1000)}));
    return lc_gate_report(cx, gate);
}

/* The commit has the counts that the event log could lose in a crash. */
static lc_status add_metrics(lc_ctx *cx, const lc_pass *pass, const lc_gate *gate, lc_edit *edit)
{
    if (pass->stage->passage.says->expectations.count) {
        TRY(lc_edit_metric(cx, edit, "numDroppedRows", lc_gate_count(gate).dropped));
        TRY(lc_edit_metric(cx, edit, "numQuarantinedRows", lc_gate_count(gate).quarantined));
    }
    return pass->route->watermarked ? lc_edit_metric(cx, edit, "numLateRows", pass->late_rows)
                                    : LC_OK;
}

lc_status lc_deliver(lc_ctx *cx, lc_pass *pass, const lc_delivery *delivery)
{
    const lc_snapshot *table = delivery->table;
    lc_write_result *written = &pass->command.written;
    SCOPED_BLOCK lc_gate *gate = NULL;
    SCOPED_BLOCK lc_source *rows = NULL;
    lc_write write;
    SCOPED(lc_edit) edit = {0};
    TRY(lc_gate_open(cx, pass, delivery->rows->schema, &gate));
    TRY(lc_gate_apply(cx, gate, delivery->rows, &rows));
    TRY(plan_write(cx, pass, pass->stage, table, rows, delivery->batch, &write));
    *(delivery->is_partial ? &write.replace_bound : &write.set_apart) = delivery->may_change;
    TRY(lc_write_check(cx, &write));
    if (delivery->mark) {
        lc_pair mark = {LC_MARK_KEY};
        write.settings.commit_info = (lc_pairs){0};
        TRY(lc_arena_printf(cx, &pass->arena, &mark.value, "\"%s\"", delivery->mark));
        TRY(LC_ARENA_PUSH(cx, &pass->arena, &write.settings.commit_info, mark));
    }
    TRY(lc_edit_begin(cx, table->store, table->location, table, &write.settings, &edit));
    if (!edit.is_needless) {
        TRY(lc_gate_close(cx, gate, lc_edit_write(cx, &edit, &write)));
        TRY(add_metrics(cx, pass, gate, &edit));
        if (delivery->awaited)
            TRY(lc_group_wait(cx, delivery->awaited, 0));
        if (delivery->batch)
            TRY(lc_batch_record(cx, pass, delivery->batch, delivery->memo));
        TRY(lc_deliver_quarantine(cx, pass, gate, delivery->batch));
    }
    TRY(lc_edit_commit(cx, &edit, written));
    return lc_delivery_report(cx, pass, gate, delivery->batch, delivery->strategy, written->rows);
}

/* ---- Steps ---- */

typedef struct {
    lc_pipeline *pipeline;
    lc_stage *stage;
    lc_route *route;
    lc_tap *tap;
} step;

static lc_status run_batch(lc_ctx *cx, void *user, lc_flow_batch *batch)
{
    const step *self = user;
    SCOPED(lc_pass) pass = {0};
    SCOPED_BLOCK lc_source *rows = NULL;
    lc_scope scope;
    lc_memo recorded;
    if (self->tap == self->route->once && self->route->taps.count)
        return LC_OK; /* its streams have brought the rows */
    lc_pass_begin(cx, self->pipeline, self->stage, self->route, &pass);
    TRY(lc_table_check_generation(cx, self->stage, batch->sink));
    TRY(lc_memo_read(cx, &pass.arena, batch->is_recorded ? batch->state : NULL, &recorded));
    pass.environment.settings.now = recorded.now ?: pass.environment.settings.now;
    pass.pins = recorded.pins;
    pass.tap = self->tap;
    batch->inlet->loses_rescued = self->tap->loses_rescued;
    TRY(lc_inlet_read(cx, batch->inlet, &batch->slice, &pass.arena, &pass.input));
    if (overwrites(self->stage))
        return lc_fold_batch(cx, &pass, batch, &recorded);
    TRY(lc_pass_bind(cx, &pass, &scope));
    TRY(lc_pass_open(cx, &pass, &scope, &rows));
    if (self->stage->kind == LC_STAGE_CDC)
        return lc_cdc_batch(cx, &pass, batch, rows);
    return lc_deliver(cx, &pass, &(lc_delivery){rows, batch->sink, batch, .strategy = "append"});
}

lc_status lc_tap_step(lc_ctx *cx, lc_pipeline *pipeline, lc_stage *stage, lc_route *route,
                      lc_tap *tap, lc_flow_mode mode, bool *ran)
{
    return lc_flow_step(cx, tap->flow, mode, run_batch, &(step){pipeline, stage, route, tap}, ran);
}
