/* events.c: a row for the log, and JSON for the caller. */
#include "stream/pipeline/events.h"

#include "base/json.h"
#include "stream/pipeline/pass.h"

#define EVENT_LOG "lochan_event_log"

enum { COMMITS_BETWEEN_LOOKS = 16 }; /* at whether the log needs compacting */

static const char columns[] =
    "time TIMESTAMP, pipeline STRING, run_id STRING, event STRING, table_name STRING, flow STRING, "
    "version BIGINT, strategy STRING, rows_written BIGINT, rows_dropped BIGINT, "
    "rows_quarantined BIGINT, rows_late BIGINT, duration_ms BIGINT, lag_ms BIGINT, "
    "expectation STRING, action STRING, rows_checked BIGINT, rows_failed BIGINT, "
    "threshold_percent DOUBLE, error_class STRING, message STRING";

static const lc_fact *find_fact(const lc_fact *facts, const char *column)
{
    for (; facts->column; facts++)
        if (strcmp(facts->column, column) == 0)
            return facts->text || facts->has_number ? facts : NULL;
    return NULL;
}

static lc_status add_value(lc_ctx *cx, lc_builder *column, const lc_fact *fact, lc_bytes *json)
{
    if (!fact)
        return lc_builder_add_nulls(cx, column, 1);
    lc_json_add_key(json, fact->column);
    if (fact->text) {
        lc_json_add_text(json, fact->text);
        lc_str text = lc_str_of(fact->text); /* a message may have been cut inside a character */
        return lc_builder_add_text(cx, column, (lc_str){text.data, lc_utf8_valid_prefix(text)});
    }
    if (column->type->kind == LC_DOUBLE) {
        lc_json_add_double(json, fact->real);
        return lc_builder_add_double(cx, column, fact->real);
    }
    TRY(lc_builder_add_integer(cx, column, fact->number));
    if (column->type->kind != LC_TIMESTAMP) {
        lc_json_add_int64(json, fact->number);
        return LC_OK;
    }
    SCOPED_BLOCK lc_vector *time = NULL;
    TRY(lc_vector_make(cx, column->type, 1, &time));
    time->i64[0] = fact->number;
    lc_bytes_add_char(json, '"');
    lc_format_value(json, time, 0, NULL);
    lc_bytes_add_text(json, "Z\"");
    return LC_OK;
}

lc_status lc_event_add(lc_ctx *cx, lc_pipeline *pipeline, const char *kind, const lc_stage *stage,
                       const lc_fact *facts)
{
    const lc_fact common[] = {{"time", .has_number = true, .number = lc_now_micros(cx)},
                              {"pipeline", pipeline->name},
                              {"run_id", pipeline->run_id},
                              {"event", kind},
                              {"table_name", stage ? stage->name : NULL},
                              {0}};
    SCOPED(lc_bytes) json = lc_bytes_make(cx);
    SCOPED(lc_builder) row = {0};
    SCOPED_BLOCK lc_vector *event = NULL;
    const lc_type *schema = pipeline->events.type;
    lc_str text;
    if (!schema) {
        TRY(lc_parse_columns(cx, pipeline->arena, lc_str_of(columns), &schema));
        TRY(lc_builder_init(cx, &pipeline->events, schema));
    }
    TRY(lc_builder_init(cx, &row, schema));
    lc_bytes_add_char(&json, '{');
    for (size_t i = 0; i < schema->field_count; i++) {
        const char *name = schema->fields[i].name;
        TRY(add_value(cx, &row.children[i], find_fact(common, name) ?: find_fact(facts, name),
                      &json));
    }
    lc_bytes_add_char(&json, '}');
    TRY(lc_builder_end_row(cx, &row));
    TRY(lc_builder_finish(cx, &row, &event));
    TRY(lc_builder_add_rows(cx, &pipeline->events, event, 0, 1));
    TRY(lc_bytes_view(cx, &json, &text));
    if (pipeline->request->on_event)
        pipeline->request->on_event(pipeline->request->user, kind, text.data);
    return LC_OK;
}

static lc_status append(lc_ctx *cx, lc_pipeline *pipeline)
{
    static const lc_pair compacts = {"delta.autoOptimize.autoCompact", "true"};
    const char *name[] = {LC_DEFAULT_SCHEMA, EVENT_LOG};
    SCOPED(lc_pass) pass = {0};
    SCOPED_BLOCK lc_source *rows = NULL;
    lc_table_place place;
    const lc_snapshot *log;
    lc_pass_begin(cx, pipeline, NULL, NULL, &pass);
    TRY(lc_source_of_builder(cx, &pipeline->events, &rows));
    TRY(lc_planner_locate(cx, &pass.command.planner, &(lc_names){name, 2}, &place));
    TRY(lc_pipeline_snapshot(cx, pipeline, place.location, &pass.arena, &log));
    lc_write write = pass.command.defaults;
    if (!log) {
        lc_write creation = write;
        creation.mode = LC_WRITE_IGNORE;
        creation.operation = "CREATE TABLE";
        creation.schema = rows->schema;
        TRY(LC_ARENA_PUSH(cx, &pass.arena, &creation.properties, compacts));
        TRY(lc_command_write(cx, &pass.command, &place, &creation));
        place.registered = true;
    }
    write.snapshot = (lc_snapshot *)log;
    write.source = rows;
    if (log && log->version % COMMITS_BETWEEN_LOOKS)
        write.settings.auto_compact.mode = -1;
    write.schema_mode = LC_SCHEMA_MERGE;
    TRY(lc_command_write(cx, &pass.command, &place, &write));
    return lc_pipeline_remember(cx, pipeline, pass.command.written.snapshot);
}

void lc_events_flush(lc_ctx *cx, lc_pipeline *pipeline)
{
    lc_job job = {.warn = cx->job->warn, .notice = cx->job->notice, .user = cx->job->user};
    lc_ctx own;
    lc_ctx_init(&own, cx->runtime, &job, true);
    if (pipeline->events.length && append(&own, pipeline))
        lc_warn(cx, "events could not be written to " EVENT_LOG ": %s", own.error.message);
}
