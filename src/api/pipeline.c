/* pipeline.c: planning and running pipelines. */
#include "stream/pipeline/pipeline.h"

#include "api/call.h"

typedef struct {
    lochan_result *call;
    lochan_pipeline_options options;
    lochan_pipeline_table *tables;
    const lochan_pipeline_table **pointers;
} listener;

static void on_event(void *user, const char *kind, const char *json)
{
    const listener *self = user;
    lc_api_pass_messages(self->call);
    if (self->options.on_event)
        self->options.on_event(self->options.user, kind, json);
}

static void on_status(void *user, const lc_table_status *tables, size_t count)
{
    listener *self = user;
    lc_ctx cx;
    lc_api_resume(&cx, self->call);
    if (!self->pointers && (LC_NEW(&cx, &self->call->arena, count, &self->tables) ||
                            LC_NEW(&cx, &self->call->arena, count, &self->pointers)))
        return;
    for (size_t i = 0; i < count; i++) {
        const lc_table_status *table = &tables[i];
        self->tables[i] = (lochan_pipeline_table){
            table->name,         table->state,        table->message,          table->batches,
            table->rows_written, table->rows_dropped, table->rows_quarantined, table->rows_late,
            table->lag_micros};
        self->pointers[i] = &self->tables[i];
    }
    self->options.on_status(self->options.user, self->pointers, count);
}

static lc_status read_trigger(lc_ctx *cx, const lochan_pipeline_options *options,
                              lc_pipeline_request *request)
{
    enum { LONGEST_INTERVAL_DAYS = 366 };
    if (options->interval_micros < 0 ||
        options->interval_micros > LONGEST_INTERVAL_DAYS * INT64_C(86400000000))
        return LC_FAIL(cx, INVALID_ARGUMENT, "an interval is above zero, and at most a year");
    if (options->continuous && options->interval_micros)
        return LC_FAIL(cx, INVALID_ARGUMENT, "a run is continuous or has an interval, not both");
    request->interval_micros = options->interval_micros;
    request->trigger = options->continuous        ? LC_CONTINUOUS
                       : options->interval_micros ? LC_AT_INTERVALS
                                                  : LC_AVAILABLE_NOW;
    return LC_OK;
}

static lc_status read_parameters(lc_ctx *cx, lochan_result *call,
                                 const lochan_pipeline_options *options, lc_pairs *texts)
{
    lc_environment *environment = &call->environment;
    TRY(lc_api_parameters(cx, &call->arena, environment->settings.zone, options->parameters,
                          options->parameter_count, &environment->parameters));
    environment->parameter_count = options->parameter_count;
    return lc_api_list_texts(cx, &call->arena, environment->parameters,
                             environment->parameter_count, texts);
}

static lc_status start(lc_ctx *cx, lochan_result *call, const char *path,
                       const lochan_pipeline_options *given, bool runs)
{
    listener self = {call};
    const lochan_pipeline_options *options = &self.options;
    TRY(LC_REQUIRE(cx, path));
    TRY(LC_READ_OPTIONS(cx, given, &self.options));
    if (call->session->transaction)
        return LC_FAIL(cx, TRANSACTION_NOT_SUPPORTED, "a pipeline cannot be part of a transaction");
    lc_pipeline_request request = {
        .path = path,
        .name = options->name,
        .only_tunes_spark = lc_setting_only_tunes_spark,
        .refreshes = options->full_refresh || options->refresh_count,
        .on_event = on_event,
        .on_status = options->on_status ? on_status : NULL,
        .user = &self,
    };
    TRY(read_trigger(cx, options, &request));
    TRY(read_parameters(cx, call, options, &request.texts));
    TRY(lc_api_names(cx, options->refresh, options->refresh_count, &request.refreshed));
    return (runs ? lc_pipeline_run : lc_pipeline_plan)(cx, &call->command, &request);
}

lochan_status lochan_pipeline_plan(lochan_connection *connection, const char *path,
                                   const lochan_pipeline_options *options, lochan_result **result,
                                   lochan_error **error)
{
    lc_api_call call;
    lc_status status =
        lc_api_begin(&call, connection) ?: start(&call.cx, call.result, path, options, false);
    return lc_api_end(&call, status, result, error);
}

lochan_status lochan_pipeline_run(lochan_connection *connection, const char *path,
                                  const lochan_pipeline_options *options, lochan_result **result,
                                  lochan_error **error)
{
    lc_api_call call;
    lc_status status =
        lc_api_begin(&call, connection) ?: start(&call.cx, call.result, path, options, true);
    return lc_api_end(&call, status, result, error);
}
