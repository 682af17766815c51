/* sql.c: running SQL, with the caller's tables and expressions. */
#include "api/call.h"
#include "command/errands.h"
#include "session/transaction.h"
#include "sql/statement/upkeep.h"
#include "vector/arrow/arrow.h"

lc_status lc_api_import(lc_ctx *cx, const lochan_result *call, struct ArrowArrayStream *stream,
                        bool unsigned_keeps_width, lc_source **out)
{
    const char *cuts = lc_pairs_get(&call->command.settings, "lochan.truncateNanoseconds");
    lc_arrow_rules rules = {unsigned_keeps_width, cuts && strcmp(cuts, "true") == 0};
    return lc_arrow_import(cx, stream, rules, out);
}

/* What the statements of one call share. A block. */
typedef struct {
    lc_arena arena;
    const lc_parameter *parameters;
    lc_named_input *inputs;
    size_t parameter_count, input_count;
} bindings;

static void destroy_bindings(void *block)
{
    bindings *self = block;
    for (size_t i = 0; i < self->input_count; i++) {
        if (self->inputs[i].rows) {
            lc_batches_release(&self->inputs[i].rows->kept);
            lc_drop(self->inputs[i].rows->source);
        }
    }
    lc_arena_release(&self->arena);
}

static lc_status read_again(lc_ctx *cx, lc_one_shot *rows, lc_source **out)
{
    return lc_arrow_read_kept(cx, rows->source, out);
}

static lc_status read_input(lc_ctx *cx, const lochan_result *call, lc_arena *arena,
                            const lochan_input *given, bool is_in_memory, lc_named_input *out)
{
    if (!given->name || !given->stream == !given->snapshot)
        return LC_FAIL(cx, INVALID_ARGUMENT,
                       "an input needs a name, and either a stream or a snapshot");
    TRY(lc_arena_copy(cx, arena, given->name, &out->name));
    if (given->snapshot) {
        out->snapshot = given->snapshot->snapshot;
        return lc_arena_hold(cx, arena, given->snapshot);
    }
    TRY(LC_NEW(cx, arena, 1, &out->rows));
    TRY_CTX(cx, lc_api_import(cx, call, given->stream, false, &out->rows->source),
            "the table \"%s\"", given->name);
    if (!is_in_memory)
        return LC_OK;
    out->rows->reopen = read_again;
    return lc_arrow_keep(cx, out->rows->source);
}

static lc_status read_bindings(lc_ctx *cx, const lochan_result *call,
                               const lochan_sql_options *options, bindings **out)
{
    TRY(LC_ALLOC_OBJECT(cx, destroy_bindings, out));
    bindings *self = *out;
    TRY(lc_api_parameters(cx, &self->arena, call->environment.settings.zone, options->parameters,
                          options->parameter_count, &self->parameters));
    if (options->input_count)
        TRY(LC_REQUIRE(cx, options->inputs));
    TRY(LC_NEW(cx, &self->arena, options->input_count, &self->inputs));
    self->parameter_count = options->parameter_count;
    self->input_count = options->input_count;
    for (size_t i = 0; i < options->input_count; i++)
        TRY(read_input(cx, call, &self->arena, &options->inputs[i],
                       options->inputs_in_memory && options->inputs_in_memory[i],
                       &self->inputs[i]));
    return LC_OK;
}

static lc_status read_expressions(lc_ctx *cx, lc_arena *arena, const lochan_sql_options *options,
                                  lc_script *script)
{
    lc_fragment *fragments;
    TRY(lc_api_dialect(cx, options->dialect, &script->dialect));
    TRY(LC_NEW(cx, arena, options->expression_count, &fragments));
    for (size_t i = 0; i < options->expression_count; i++) {
        TRY(LC_REQUIRE(cx, options->expressions));
        const lochan_expression *given = &options->expressions[i];
        if (!given->name || !given->text)
            return LC_FAIL(cx, INVALID_ARGUMENT, "an expression needs a name and a text");
        TRY(lc_arena_copy(cx, arena, given->name, &fragments[i].name));
        TRY(lc_arena_copy(cx, arena, given->text, &fragments[i].text));
        TRY(lc_api_dialect(cx, given->dialect, &fragments[i].dialect));
    }
    script->fragments = fragments;
    script->fragment_count = options->expression_count;
    return LC_OK;
}

static lc_status read_write_options(lc_ctx *cx, lochan_result *call,
                                    const lochan_sql_options *given, lc_str text,
                                    const lc_statement *statement, bool is_last)
{
    lochan_write_options options;
    TRY(LC_READ_OPTIONS(cx, given->write, &options));
    const lochan_executor *executor = LC_MOVE(&options.executor);
    if (executor) {
        TRY(lc_statement_check_sendable(cx, statement));
        bool is_dml =
            statement->kind == LC_STATEMENT_DELETE || statement->kind == LC_STATEMENT_UPDATE;
        TRY(lc_api_use_executor(cx, call, executor, is_dml ? text : (lc_str){0}, given,
                                &call->command.defaults.settings));
    }
    if (options.base)
        return LC_FAIL(cx, INVALID_ARGUMENT, "a statement takes its base as an input");
    if (options.app_version_count && !is_last) /* the others would pass for repeats of the first */
        return LC_FAIL(cx, INVALID_ARGUMENT, "app versions are for a single statement");
    const lc_upkeep_syntax *upkeep =
        statement->kind == LC_STATEMENT_UPKEEP ? statement->syntax : NULL;
    return lc_api_change_options(cx, call, &options, upkeep && upkeep->kind == LC_UPKEEP_CONVERT);
}

/* Those that a failure has left untaken. */
static void release_streams(const lochan_sql_options *options)
{
    if (!options || options->size < offsetof(lochan_sql_options, input_count) + sizeof(size_t))
        return;
    for (size_t i = 0; options->inputs && i < options->input_count; i++) {
        struct ArrowArrayStream *stream = options->inputs[i].stream;
        if (stream && stream->release)
            stream->release(stream);
    }
}

static lc_status prepare_script(lc_ctx *cx, lochan_result *call, const lochan_sql_options *options,
                                lc_script *script, bindings **shared)
{
    TRY(read_expressions(cx, &call->arena, options, script));
    if (!*shared && !lc_script_at_end(script))
        TRY(read_bindings(cx, call, options, shared));
    return *shared ? lc_api_list_texts(cx, &call->arena, (*shared)->parameters,
                                       (*shared)->parameter_count, &script->texts)
                   : LC_OK;
}

static lc_status use_bindings(lc_ctx *cx, lochan_result *call, const bindings *shared)
{
    call->environment.parameters = shared->parameters;
    call->environment.parameter_count = shared->parameter_count;
    call->environment.inputs = shared->inputs;
    call->environment.input_count = shared->input_count;
    return lc_arena_hold(cx, &call->arena, shared);
}

lc_status lc_api_parse(lc_ctx *cx, lochan_result *call, lc_str text,
                       const lochan_sql_options *options, const lc_statement **out)
{
    SCOPED_BLOCK bindings *shared = NULL;
    lc_script script = {text};
    TRY(prepare_script(cx, call, options, &script, &shared));
    TRY(lc_script_next(cx, &call->arena, &script, out));
    return shared ? use_bindings(cx, call, shared) : LC_OK;
}

/* *found is false if the script has no more statements. */
static lc_status run_next(lc_api_call *call, lc_script *script, const lochan_sql_options *given,
                          bindings **shared, bool alone, bool *found)
{
    lc_ctx *cx = &call->cx;
    lochan_result *self = call->result;
    const lc_statement *statement = NULL;
    lochan_sql_options options;
    size_t start = script->offset;
    lc_status status =
        LC_READ_OPTIONS(cx, given, &options) ?: prepare_script(cx, self, &options, script, shared);
    if (status) /* no statement could run under these options */
        script->offset = script->text.size;
    else
        status = lc_script_next(cx, &self->arena, script, &statement);
    if (lc_script_at_end(script))
        script->offset = script->text.size;
    TRY(status);
    *found = statement != NULL;
    if (!statement)
        return LC_OK;

    if (options.write)
        TRY(read_write_options(cx, self, &options,
                               (lc_str){script->text.data + start, script->offset - start},
                               statement, alone || script->offset == script->text.size));
    TRY(use_bindings(cx, self, *shared));
    for (size_t i = 0; i < (*shared)->input_count; i++)
        if ((*shared)->inputs[i].rows) /* a later statement may be one more reader */
            (*shared)->inputs[i].rows->readers = !alone && script->offset < script->text.size;
    return lc_session_run(cx, self->session, &self->command, statement);
}

lochan_status lochan_sql_step(lochan_connection *connection, lochan_script *script,
                              const lochan_sql_options *options, lochan_result **result,
                              lochan_error **error)
{
    lc_api_call call;
    SCOPED_BLOCK bindings *shared = NULL;
    bool found = false;
    lc_status status = lc_api_begin_sql(&call, connection) ?: LC_REQUIRE(&call.cx, result) ?: LC_REQUIRE(&call.cx, script)
                           ?: LC_REQUIRE(&call.cx, script->text);
    if (!status) {
        lc_script own = {
            {script->text, script->length}, LC_MIN(script->offset, script->length), script->line};
        status = run_next(&call, &own, options, &shared, true, &found);
        script->offset = own.offset;
        script->line = own.line;
    }
    release_streams(options);
    if (!status && !found)
        *result = NULL;
    return lc_api_end(&call, status, found ? result : NULL, error);
}

lochan_status lochan_sql(lochan_connection *connection, const char *statements,
                         const lochan_sql_options *options, lochan_result **result,
                         lochan_error **error)
{
    SCOPED_BLOCK bindings *shared = NULL;
    lc_script script = {lc_str_of(statements ? statements : "")};
    unsigned interrupts = connection ? atomic_load(&lc_session_of(connection)->interrupts) : 0;
    bool is_callers = lochan_connection_in_transaction(connection);
    for (;;) {
        lc_api_call call;
        bool found = false;
        lc_status status = lc_api_begin_sql(&call, connection) ?: LC_REQUIRE(&call.cx, statements);
        if (!status) {
            call.result->job.interrupts_before = interrupts;
            status = lc_check_cancel(&call.cx)
                         ?: run_next(&call, &script, options, &shared, false, &found);
        }
        release_streams(options);
        if (!status && !found)
            status = LC_FAIL(&call.cx, PARSE_EMPTY_STATEMENT, "the SQL has no statement");
        bool last = script.offset == script.text.size;
        if (!status && call.result->command.rows && !call.result->command.written.committed &&
            !(last && result))
            status = lc_exec_discard(&call.cx, call.result->command.rows);
        lochan_status outcome = lc_api_end(&call, status, last ? result : NULL, error);
        /* The COMMIT of a transaction that this script began will never be reached. */
        is_callers &= lochan_connection_in_transaction(connection);
        if (outcome && connection && !is_callers)
            lc_session_roll_back(lc_session_of(connection));
        if (outcome || last)
            return outcome;
    }
}

bool lochan_sql_is_complete(const char *text)
{
    return text && lc_sql_is_complete(lc_str_of(text));
}
