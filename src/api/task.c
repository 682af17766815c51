/* task.c: the caller's executor, and running one of its tasks.
 *
 * A task's context is what its meaning depends on beside the table: the settings of expressions,
 * and any statement with its fragments and parameters. Storage options are no part of it. */
#include "api/call.h"
#include "command/errands.h"

/* ---- The driver ---- */

typedef struct {
    lc_executor base;
    lochan_executor given;
} executor;

struct lochan_executor_call {
    lc_ctx *cx;
    lc_dispatch *dispatch;
    lc_status status; /* the first failure, which the context describes */
};

lochan_status lochan_executor_report(lochan_executor_call *call, lochan_bytes outcome)
{
    if (!call->status)
        call->status =
            lc_dispatch_report(call->cx, call->dispatch, (lc_str){outcome.data, outcome.size});
    return (lochan_status)call->status;
}

lochan_status lochan_executor_fail(lochan_executor_call *call, const char *message)
{
    if (!call->status)
        call->status = LC_FAIL(call->cx, TASK_FAILED, "%s", message ?: "a task failed");
    return (lochan_status)call->status;
}

static lc_status run_wave(lc_ctx *cx, const lc_executor *base, lc_dispatch *dispatch,
                          const lc_str *errands, size_t count)
{
    const lochan_executor *given = &((const executor *)base)->given;
    lochan_executor_call call = {cx, dispatch};
    SCOPED_BLOCK lochan_bytes *tasks = NULL;
    TRY(LC_ALLOC(cx, count, &tasks));
    for (size_t i = 0; i < count; i++)
        tasks[i] = (lochan_bytes){errands[i].data, errands[i].size};
    lochan_status status = given->run(given->user, &call, tasks, count);
    if (status == LOCHAN_CANCELLED && !call.status) {
        atomic_store(&cx->job->cancelled, true);
        return lc_check_cancel(cx);
    }
    return status ? (lc_status)lochan_executor_fail(&call, NULL) : call.status;
}

static void pack_statement(lc_bytes *out, lc_str statement, const lochan_sql_options *options)
{
    lc_pack_str(out, statement);
    lc_pack_number(out, options->dialect);
    lc_pack_number(out, options->expression_count);
    for (size_t i = 0; i < options->expression_count; i++) {
        lc_pack_text(out, options->expressions[i].name);
        lc_pack_text(out, options->expressions[i].text);
        lc_pack_number(out, options->expressions[i].dialect);
    }
    lc_pack_number(out, options->parameter_count);
    for (size_t i = 0; i < options->parameter_count; i++) {
        const lochan_parameter *parameter = &options->parameters[i];
        lc_pack_text(out, parameter->name);
        lc_pack_text(out, parameter->type);
        lc_pack_number(out, parameter->value != NULL);
        if (parameter->value)
            lc_pack_str(out, (lc_str){parameter->value, parameter->size});
    }
}

lc_status lc_api_task_context(lc_ctx *cx, lochan_result *call, lc_str statement,
                              const lochan_sql_options *options, lc_str *out)
{
    const lc_expr_settings *settings = &call->environment.settings;
    SCOPED(lc_bytes) context = lc_bytes_make(cx);
    lc_pack_text(&context, settings->zone ? lc_zone_name(settings->zone) : NULL);
    lc_pack_number(&context, settings->ansi_off);
    lc_pack_number(&context, (uint64_t)settings->now);
    lc_pack_text(&context, settings->schema);
    lc_pack_number(&context, call->environment.no_skipping);
    if (statement.size)
        pack_statement(&context, statement, options);
    TRY(lc_bytes_view(cx, &context, out));
    return lc_arena_hold(cx, &call->arena, context.data);
}

lc_status lc_api_use_executor(lc_ctx *cx, lochan_result *call, const lochan_executor *given,
                              lc_str statement, const lochan_sql_options *options,
                              lc_write_settings *out)
{
    executor *self;
    TRY(lc_api_require_unrestricted(cx, call->session));
    TRY(LC_NEW(cx, &call->arena, 1, &self));
    TRY(LC_READ_OPTIONS(cx, given, &self->given));
    TRY(LC_REQUIRE(cx, self->given.run));
    self->base = (lc_executor){LC_MIN(self->given.slots ?: 1, UINT32_MAX), .run = run_wave};
    out->executor = &self->base;
    return lc_api_task_context(cx, call, statement, options, &self->base.context);
}

/* ---- The runner ---- */

static lc_status unpack_options(lc_ctx *cx, lc_arena *arena, lc_unpacker *in,
                                lochan_sql_options *out)
{
    lochan_expression *expression;
    lochan_parameter *parameter;
    out->dialect = (lochan_dialect)lc_unpack_below(in, LOCHAN_DIALECT_DELTALAKE + 1);
    out->expression_count = lc_unpack_count(in);
    TRY(LC_NEW(cx, arena, out->expression_count, &expression));
    out->expressions = expression;
    for (size_t i = 0; i < out->expression_count; i++, expression++) {
        expression->name = lc_unpack_name(in);
        expression->text = lc_unpack_name(in);
        expression->dialect = (lochan_dialect)lc_unpack_below(in, LOCHAN_DIALECT_DELTALAKE + 1);
    }
    out->parameter_count = lc_unpack_count(in);
    TRY(LC_NEW(cx, arena, out->parameter_count, &parameter));
    out->parameters = parameter;
    for (size_t i = 0; i < out->parameter_count; i++, parameter++) {
        parameter->name = lc_unpack_name(in);
        parameter->type = lc_unpack_text(in);
        lc_str value = lc_unpack_number(in) ? lc_unpack_str(in) : (lc_str){0};
        parameter->value = value.data;
        parameter->size = value.size;
    }
    return LC_OK;
}

/* The driver's settings take the place of the connection's, for this call. */
static lc_status enter_context(lc_ctx *cx, lochan_result *call, lc_str context,
                               const lc_statement **statement)
{
    lc_unpacker in = {context};
    SCOPED_BLOCK lc_zone *zone = NULL;
    lc_expr_settings *settings = &call->environment.settings;
    const char *zone_name = lc_unpack_text(&in);
    if (zone_name) {
        TRY(lc_zone_open(cx, lc_str_of(zone_name), &zone));
        TRY(lc_arena_hold(cx, &call->arena, zone));
    }
    *settings = (lc_expr_settings){zone, lc_unpack_number(&in)};
    settings->now = (int64_t)lc_unpack_number(&in);
    settings->schema = lc_unpack_text(&in);
    call->environment.no_skipping = lc_unpack_number(&in);
    call->environment.open_txn = NULL;
    if (!in.left.size)
        return lc_unpack_finish(cx, &in);
    lochan_sql_options options = {sizeof options};
    lc_str text = lc_unpack_str(&in);
    TRY(unpack_options(cx, &call->arena, &in, &options));
    TRY(lc_unpack_finish(cx, &in));
    return lc_api_parse(cx, call, text, &options, statement);
}

static lc_status finish(lc_ctx *cx, lochan_result *self, lc_errand_run *run, uint32_t attempt)
{
    lc_outcome outcome = {.attempt = attempt};
    SCOPED(lc_bytes) packed = lc_bytes_make(cx);
    for (size_t i = 0; i < self->messages.count; i++)
        if (self->messages.items[i].is_warning)
            TRY(LC_ARENA_PUSH(cx, &self->arena, &outcome.warnings, self->messages.items[i].text));
    TRY(lc_errand_finish(cx, run, outcome, &packed));
    while (self->messages.count > 0)
        lc_drop(self->messages.items[--self->messages.count].text);
    self->outcome = packed;
    packed = (lc_bytes){0};
    return LC_OK;
}

static lc_status run_task(lc_ctx *cx, lochan_result *self, lochan_bytes task,
                          const lochan_task_options *given)
{
    lochan_task_options options;
    const lc_statement *statement = NULL;
    lc_str bytes = {NULL, task.size};
    lc_errand errand;
    SCOPED(lc_errand_run) run = {0};
    TRY(LC_READ_OPTIONS(cx, given, &options));
    TRY(LC_REQUIRE(cx, task.data));
    /* The result may borrow from it. */
    TRY(lc_arena_text(cx, &self->arena, (lc_str){task.data, task.size}, &bytes.data));
    TRY(lc_errand_unpack(cx, &self->arena, bytes, &errand));
    TRY(enter_context(cx, self, errand.context, &statement));
    TRY(lc_errand_start(cx, self->environment.store, self->environment.settings.zone, &errand,
                        &run));
    TRY(lc_arena_hold(cx, &self->arena, run.excerpt));
    TRY(lc_command_run_errand(cx, &self->command, statement, &run));
    return finish(cx, self, &run, options.attempt);
}

lochan_status lochan_task_run(lochan_connection *connection, lochan_bytes task,
                              const lochan_task_options *options, lochan_result **result,
                              lochan_error **error)
{
    lc_api_call call;
    lc_status status = lc_api_begin(&call, connection)  ?: LC_REQUIRE(&call.cx, result)
                           ?: run_task(&call.cx, call.result, task, options);
    return lc_api_end(&call, status, result, error);
}

lochan_bytes lochan_result_outcome(const lochan_result *result)
{
    return result ? (lochan_bytes){result->outcome.data, result->outcome.size} : (lochan_bytes){0};
}
