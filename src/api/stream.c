/* stream.c: the new rows of a table, batch by batch. */
#include "api/call.h"
#include "stream/flow.h"

/* A block. */
struct lochan_stream {
    lc_engine *engine;
    lc_inlet *inlet;
    lc_flow *flow;  /* if it has a sink */
    char *position; /* if it has none: a block, or NULL */
    char *passed;   /* the last batch that was passed: a block, or NULL */
};

typedef struct {
    lochan_connection *connection;
    lochan_batch_function *function;
    void *user;
} handler;

static void destroy_stream(void *block)
{
    lochan_stream *self = block;
    lc_drop(self->flow);
    lc_drop(self->inlet);
    lc_drop(self->position);
    lc_drop(self->passed);
    lc_drop(self->engine);
}

static lc_status open_flow(lc_ctx *cx, lochan_stream *self, const lochan_stream_options *options)
{
    SCOPED_BLOCK lc_snapshot *sink = NULL;
    TRY(LC_REQUIRE(cx, options->name));
    if (options->position)
        return LC_FAIL(cx, INVALID_ARGUMENT, "a stream with a sink keeps its position there");
    TRY(lc_table_refresh(cx, options->sink, &sink));
    if (!sink)
        return lc_hint(cx,
                       LC_FAIL(cx, DELTA_MISSING_DELTA_TABLE, "there is no table at \"%s\"",
                               options->sink->place.location),
                       "Create the sink first: it keeps the stream's progress.");
    return lc_flow_open(cx, sink, options->name, self->inlet, &self->flow);
}

static lc_status open_stream(lc_ctx *cx, lochan_result *call, lochan_table *table,
                             const lochan_stream_options *given, lochan_stream **stream)
{
    SCOPED_BLOCK lochan_stream *self = NULL;
    lochan_stream_options options;
    TRY(LC_REQUIRE(cx, table));
    TRY(LC_REQUIRE(cx, stream));
    TRY(LC_READ_OPTIONS(cx, given, &options));
    lc_inlet_spec spec = {LC_INLET_DELTA, table->store, table->place.location,
                          .zone = call->environment.settings.zone};
    TRY(lc_api_pairs(cx, &call->arena, options.options, options.option_count, &spec.options));
    TRY(LC_ALLOC_OBJECT(cx, destroy_stream, &self));
    self->engine = lc_retain(call->session->engine);
    TRY(lc_inlet_open(cx, &spec, &self->inlet));
    TRY(lc_text_block(cx, options.position, &self->position));
    if (options.sink)
        TRY(open_flow(cx, self, &options));
    *stream = LC_MOVE(&self);
    return LC_OK;
}

lochan_status lochan_stream_open(lochan_connection *connection, lochan_table *table,
                                 const lochan_stream_options *options, lochan_stream **stream,
                                 lochan_error **error)
{
    lc_api_call call;
    if (stream)
        *stream = NULL;
    lc_status status = lc_api_begin(&call, connection)
                           ?: open_stream(&call.cx, call.result, table, options, stream);
    return lc_api_end(&call, status, NULL, error);
}

void lochan_stream_close(lochan_stream *stream)
{
    lc_drop(stream);
}

const char *lochan_stream_position(const lochan_stream *stream)
{
    return stream ? stream->position : NULL;
}

static lc_status read_rows(lc_ctx *cx, lochan_result *result, lc_inlet *inlet,
                           const lc_slice *slice)
{
    lc_named_input input = {0};
    TRY(lc_inlet_read(cx, inlet, slice, &result->arena, &input));
    return lc_input_rows(cx, &input, &result->arena, &result->command.rows);
}

/* The batch's rows become the call's if it `reads`, and otherwise its text is kept. */
static lc_status next_rows(lc_ctx *cx, lochan_result *call, lochan_stream *stream, bool reads,
                           bool *has_rows)
{
    TRY(LC_REQUIRE(cx, stream));
    if (stream->flow)
        return LC_FAIL(cx, INVALID_ARGUMENT, "a stream with a sink is run by lochan_stream_step");
    while (!*has_rows) {
        lc_slice slice;
        char *position;
        TRY(lc_inlet_plan(cx, stream->inlet, (lc_bookmark){stream->position}, &call->arena,
                          &slice));
        if (!slice.position)
            return LC_OK;
        lc_drop_variable(&stream->passed);
        if (slice.input)
            TRY(reads ? read_rows(cx, call, stream->inlet, &slice)
                      : lc_text_block(cx, slice.input, &stream->passed));
        TRY(lc_text_block(cx, slice.position, &position));
        lc_drop(stream->position);
        stream->position = position;
        *has_rows = slice.input != NULL;
    }
    return LC_OK;
}

lochan_status lochan_stream_next(lochan_connection *connection, lochan_stream *stream,
                                 lochan_result **result, lochan_error **error)
{
    lc_api_call call;
    bool has_rows = false;
    if (result)
        *result = NULL;
    lc_status status = lc_api_begin(&call, connection) ?: LC_REQUIRE(&call.cx, result)
                           ?: next_rows(&call.cx, call.result, stream, true, &has_rows);
    return lc_api_end(&call, status, has_rows ? result : NULL, error);
}

lochan_status lochan_stream_pass(lochan_connection *connection, lochan_stream *stream,
                                 const char **batch, lochan_error **error)
{
    lc_api_call call;
    bool has_rows = false;
    lc_status status = lc_api_begin(&call, connection) ?: LC_REQUIRE(&call.cx, batch)
                           ?: next_rows(&call.cx, call.result, stream, false, &has_rows);
    if (batch)
        *batch = has_rows ? stream->passed : NULL;
    return lc_api_end(&call, status, NULL, error);
}

static lc_status split_batch(lc_ctx *cx, lochan_result *call, lochan_stream *stream,
                             const char *batch, const lochan_split_options *options)
{
    lc_named_input input = {0};
    TRY(LC_REQUIRE(cx, stream));
    TRY(LC_REQUIRE(cx, batch));
    TRY(lc_inlet_read(cx, stream->inlet, &(lc_slice){batch}, &call->arena, &input));
    return lc_api_split(cx, call, input.dataset, NULL, options);
}

lochan_status lochan_stream_split(lochan_connection *connection, lochan_stream *stream,
                                  const char *batch, const lochan_split_options *options,
                                  lochan_result **result, lochan_error **error)
{
    lc_api_call call;
    lc_status status = lc_api_begin(&call, connection)
                           ?: split_batch(&call.cx, call.result, stream, batch, options);
    return lc_api_end(&call, status, result, error);
}

static lc_status hand_over(lc_ctx *cx, void *state, lc_flow_batch *batch)
{
    const handler *self = state;
    lc_write_settings stamp = {0};
    lochan_batch given = {0};
    lc_api_call call;
    TRY(lc_flow_record(cx, batch, NULL));
    lc_status status = lc_api_begin(&call, self->connection)
                           ?: read_rows(&call.cx, call.result, batch->inlet, &batch->slice);
    status = (lc_status)lc_api_end(&call, status, &given.rows, NULL);
    if (status) {
        cx->error = call.cx.error;
        return status;
    }
    lc_flow_stamp(batch, false, &stamp);
    given.app_version = (lochan_app_version){stamp.apps.items->app_id, batch->number};
    return self->function(self->user, &given)
               ? LC_OK
               : LC_FAIL(cx, CANCELLED, "the function has given up its batch");
}

static lc_status step(lc_ctx *cx, lochan_stream *stream, handler *how, bool *ran)
{
    TRY(LC_REQUIRE(cx, stream));
    TRY(LC_REQUIRE(cx, how->function));
    TRY(LC_REQUIRE(cx, ran));
    if (!stream->flow || lochan_connection_in_transaction(how->connection))
        return LC_FAIL(cx, INVALID_ARGUMENT,
                       "a stream is stepped only if it has a sink, and outside a transaction");
    return lc_flow_step(cx, stream->flow, LC_FLOW_GO_ON, hand_over, how, ran);
}

lochan_status lochan_stream_step(lochan_connection *connection, lochan_stream *stream,
                                 lochan_batch_function *function, void *user, bool *ran,
                                 lochan_error **error)
{
    lc_api_call call;
    handler how = {connection, function, user};
    lc_status status = lc_api_begin(&call, connection) ?: step(&call.cx, stream, &how, ran);
    return lc_api_end(&call, status, NULL, error);
}

lochan_status lochan_stream_wait(lochan_connection *connection, lochan_stream *stream,
                                 int64_t millis, lochan_error **error)
{
    lc_api_call call;
    lc_status status =
        lc_api_begin(&call, connection) ?: LC_REQUIRE(&call.cx, stream)
            ?: lc_inlets_wait(&call.cx, &stream->inlet, 1, LC_MIN(LC_MAX(millis, 0), INT32_MAX) * 1000);
    return lc_api_end(&call, status, NULL, error);
}
