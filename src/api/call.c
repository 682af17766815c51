/* call.c: the frame of every public call: its job, its messages and its error. */
#include "api/call.h"

#include <stdlib.h>

#include "store/location.h"

_Static_assert((int)LOCHAN_INTERNAL == (int)LC_INTERNAL && (int)LOCHAN_CONFLICT == (int)LC_CONFLICT,
               "the statuses agree");

enum { MOST_WAITING_MESSAGES = 1000 };

/* Errors come from malloc, since they must be reported when the budget has run out. */
static const lochan_error no_memory = {
    LOCHAN_NO_MEMORY, "OUT_OF_MEMORY", "53200", "out of memory", "", ""};

lochan_error *lc_error_copy(const lochan_error *error)
{
    lochan_error *copy = malloc(sizeof *copy + strlen(error->message) + strlen(error->detail) +
                                strlen(error->hint) + 3);
    if (!copy)
        return (lochan_error *)&no_memory;
    char *message = (char *)(copy + 1), *detail = stpcpy(message, error->message) + 1,
         *hint = stpcpy(detail, error->detail) + 1;
    stpcpy(hint, error->hint);
    lc_location_redact(message);
    lc_location_redact(detail);
    lc_location_redact(hint);
    *copy =
        (lochan_error){error->status, error->error_class, error->sqlstate, message, detail, hint};
    return copy;
}

void lochan_error_free(lochan_error *error)
{
    if (error != &no_memory)
        free(error);
}

lochan_status lc_api_report(const lc_ctx *cx, lc_status status, lochan_error **error)
{
    if (status && error) {
        const lc_error_class *cause = cx->error.cause ? cx->error.cause : &lc_class_INTERNAL_ERROR;
        *error =
            lc_error_copy(&(lochan_error){(lochan_status)status, cause->name, cause->sqlstate,
                                          cx->error.message, cx->error.detail, cx->error.hint});
    }
    return (lochan_status)status;
}

lc_status lc_read_options(lc_ctx *cx, const void *given, void *out, size_t size)
{
    memset(out, 0, size);
    if (!given)
        return LC_OK;
    size_t given_size = *(const size_t *)given;
    if (given_size < sizeof given_size)
        return LC_FAIL(cx, INVALID_ARGUMENT, "an options struct must begin with its size");
    for (size_t i = size; i < given_size; i++)
        if (((const char *)given)[i])
            return LC_FAIL(cx, UNSUPPORTED_FEATURE, "an option is set that lochan %s does not have",
                           lochan_version());
    memcpy(out, given, LC_MIN(size, given_size));
    return LC_OK;
}

static void queue_message(lochan_result *self, bool is_warning, const char *text)
{
    lc_ctx cx;
    lc_message message = {.is_warning = is_warning};
    lc_ctx_init(&cx, &self->runtime, &self->job, false);
    pthread_mutex_lock(&self->lock);
    if (self->messages.count < MOST_WAITING_MESSAGES && !lc_text_block(&cx, text, &message.text) &&
        LC_PUSH(&cx, &self->messages, message))
        lc_drop(message.text);
    pthread_mutex_unlock(&self->lock);
}

static void queue_warning(void *result, const char *text)
{
    queue_message(result, true, text);
}

static void queue_notice(void *result, const char *text)
{
    queue_message(result, false, text);
}

void lc_api_pass_messages(lochan_result *result)
{
    pthread_mutex_lock(&result->lock);
    size_t count = result->messages.count;
    SCOPED_BLOCK lc_message *messages = LC_MOVE(&result->messages.items);
    result->messages.count = result->messages.capacity = 0;
    pthread_mutex_unlock(&result->lock);
    for (size_t i = 0; i < count; i++) {
        lc_location_redact(messages[i].text);
        result->session->on_message(result->session->user, messages[i].is_warning,
                                    messages[i].text);
        lc_drop(messages[i].text);
    }
}

static bool poll(void *state, uint64_t done, uint64_t total)
{
    lochan_result *self = state;
    lc_api_pass_messages(self);
    return self->session->on_progress(self->session->user, done, total);
}

static void destroy_result(void *block)
{
    lochan_result *self = block;
    lc_drop(self->stream);
    lc_command_release(&self->command);
    lc_arena_release(&self->arena);
    for (size_t i = 0; i < self->messages.count; i++)
        lc_drop(self->messages.items[i].text);
    lc_drop(self->messages.items);
    lc_drop(self->text);
    lc_drop(self->first_text);
    lc_bytes_release(&self->outcome);
    lochan_error_free(self->failure);
    pthread_mutex_destroy(&self->lock);
    lc_drop(self->session);
}

void lc_api_resume(lc_ctx *cx, lochan_result *result)
{
    lc_ctx_init(cx, &result->runtime, &result->job, true);
}

lc_status lc_api_begin_sql(lc_api_call *call, lochan_connection *connection)
{
    lc_session *session = lc_session_of(connection);
    lc_ctx *cx = &call->cx;
    call->result = NULL;
    lc_ctx_init(cx, session ? &session->engine->runtime : NULL, NULL, true);
    TRY(LC_REQUIRE(cx, connection));
    TRY(LC_ALLOC_OBJECT(cx, destroy_result, &call->result));

    lochan_result *self = call->result;
    pthread_mutex_init(&self->lock, NULL);
    self->session = lc_retain(session);
    self->runtime = session->engine->runtime;
    self->job.interrupts = &session->interrupts;
    self->job.interrupts_before = atomic_load(&session->interrupts);
    self->job.poll = poll;
    self->job.warn = queue_warning;
    self->job.notice = queue_notice;
    self->job.user = self;
    self->command.planner.table.arena = &self->arena;
    lc_api_resume(cx, self);
    return lc_session_prepare(cx, session, &self->environment, &self->command);
}

lc_status lc_api_require_unrestricted(lc_ctx *cx, const lc_session *session)
{
    if (session->is_read_only || session->is_catalog_only || session->has_harmless_settings)
        return LC_FAIL(cx, INSUFFICIENT_PERMISSIONS, "a restricted connection only runs SQL");
    return LC_OK;
}

lc_status lc_api_begin(lc_api_call *call, lochan_connection *connection)
{
    TRY(lc_api_begin_sql(call, connection));
    return lc_api_require_unrestricted(&call->cx, call->result->session);
}

static lc_status describe_columns(lc_ctx *cx, lochan_result *self)
{
    self->schema = LC_TYPE(LC_STRUCT);
    if (!self->command.rows)
        return LC_OK;
    TRY(lc_type_copy(cx, &self->arena, self->command.rows->schema, &self->schema));
    TRY(LC_NEW(cx, &self->arena, self->schema->field_count, &self->type_names));
    SCOPED(lc_bytes) text = lc_bytes_make(cx);
    for (size_t i = 0; i < self->schema->field_count; i++, text.size = 0) {
        lc_type_print(&text, self->schema->fields[i].type);
        TRY(lc_bytes_keep(cx, &text, &self->arena, &self->type_names[i]));
    }
    return LC_OK;
}

lochan_status lc_api_end(lc_api_call *call, lc_status status, lochan_result **result,
                         lochan_error **error)
{
    SCOPED_BLOCK lochan_result *self = call->result;
    if (!status && result) {
        status = describe_columns(&call->cx, self);
        if (status && self->command.written.committed) { /* an error would say that nothing was */
            lc_warn(&call->cx, "the change is committed, but its report is lost: %s",
                    call->cx.error.message);
            lc_drop_variable(&self->command.rows);
            status = describe_columns(&call->cx, self);
        }
    }
    if (self)
        lc_api_pass_messages(self);
    if (status || !result)
        return lc_api_report(&call->cx, status, error);
    self->escapes_formulas =
        strcmp(lc_session_setting(self->session, LC_SETTING_ESCAPE_FORMULAS), "true") == 0;
    const lc_write_result *written = &self->command.written;
    if (written->committed)
        self->commit = (lochan_commit){
            self->command.location, written->version,       written->created,
            written->rows,          written->files,         written->bytes,
            written->operation,     written->removed_files, written->deletion_vectors};
    *result = LC_MOVE(&self);
    return LOCHAN_OK;
}
