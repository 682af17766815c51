/* calls.c: the calls of TCLIService. The numbers of fields are those of its definition in Hive. */
#include "server/state.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SUCCESS_STATUS = 0, ERROR_STATUS = 3 };
enum { EXECUTE_STATEMENT = 0 }; /* a TOperationType */
enum { FETCH_NEXT = 0, FETCH_FIRST = 4 };
enum { FETCH_LOG = 1 }; /* rather than the rows */
/* The JDBC driver asks for the state without a pause, and cannot cancel until it has an answer. */
enum { LONG_POLL_MS = 500 };

typedef struct {
    srv_client *client;
    const char *name;
    const srv_value *request;
    srv_session *session;
    srv_operation *operation;
    srv_buffer *out; /* for the response's fields but the status. A failure leaves them whole. */
    srv_failure failure;
} call;

/* As Spark words it. */
static void put_error(srv_buffer *out, const srv_failure *failure)
{
    char text[sizeof failure->message + 256];
    (void)snprintf(text, sizeof text, "[%s] %s SQLSTATE: %s", failure->error_class,
                   failure->message, failure->sqlstate);
    srv_put_text(out, 3, failure->sqlstate);
    srv_put_number(out, 4, SRV_I32, 0);
    srv_put_text(out, 5, text);
}

static void put_identifier(srv_buffer *out, const srv_handle *handle)
{
    srv_put_field(out, 1, SRV_STRUCT);
    srv_put_field(out, 1, SRV_STRING);
    srv_put_string(out, handle->guid, SRV_ID_SIZE);
    srv_put_field(out, 2, SRV_STRING);
    srv_put_string(out, handle->secret, SRV_ID_SIZE);
    srv_put_stop(out);
}

static const srv_value *identifier_of(const call *self)
{
    return srv_field(srv_field(self->request, 1, SRV_STRUCT), 1, SRV_STRUCT);
}

static bool find_session(call *self)
{
    self->session = srv_session_find(self->client, identifier_of(self), &self->failure);
    return self->session != NULL;
}

static bool find_operation(call *self)
{
    self->operation = srv_operation_find(self->client, identifier_of(self), &self->failure);
    return self->operation != NULL;
}

static bool fail_as_operation(call *self)
{
    self->failure = self->operation->failure;
    return false;
}

static bool await_operation(call *self)
{
    return srv_operation_wait(self->operation, self->client, INT64_MAX) == SRV_FINISHED ||
           fail_as_operation(self);
}

/* ---- Sessions ---- */

static bool open_session(call *self)
{
    int64_t version = srv_field_number(self->request, 1, SRV_I32);
    srv_put_number(self->out, 2, SRV_I32,
                   version >= SRV_PROTOCOL_V6 && version < SRV_PROTOCOL_V10 ? version
                                                                            : SRV_PROTOCOL_V10);
    if (version < SRV_PROTOCOL_V6)
        return srv_fail(
            &self->failure, SRV_UNSUPPORTED,
            "the client speaks version %lld of the protocol, and 6 is the oldest served",
            (long long)version + 1);
    if (self->client->server->is_draining)
        return srv_fail(&self->failure, SRV_DRAINING, "the server is shutting down");
    self->session = srv_session_open(self->client, version, srv_field(self->request, 4, SRV_MAP),
                                     &self->failure);
    if (!self->session)
        return false;
    srv_put_field(self->out, 3, SRV_STRUCT);
    put_identifier(self->out, &self->session->handle);
    srv_put_stop(self->out);
    srv_put_map(self->out, 4, SRV_STRING, 0);
    return true;
}

static bool close_session(call *self)
{
    if (!find_session(self))
        return false;
    srv_session_close(self->session, SRV_BY_CLIENT);
    return true;
}

/* The keys are ODBC's. */
static const char *info_text(const call *self, int64_t key)
{
    switch (key) {
    case 13: return "lochan";
    case 14: return "\\";
    case 17: return "Spark SQL"; /* the product's name, by which tools choose their dialect */
    case 18: return "4.1.0";
    case 25: return self->client->server->options.allow_writes ? "N" : "Y";
    case 29: return "`";
    case 47: return self->client->user;
    case 10006: return ""; /* keywords beyond ODBC's */
    default: return NULL;
    }
}

static bool get_info(call *self)
{
    int64_t key = srv_field_number(self->request, 2, SRV_I32);
    const char *text = info_text(self, key);
    bool is_name_length = key == 30 || key == 32 || key == 35;
    srv_put_field(self->out, 2, SRV_STRUCT); /* which is required even after a failure */
    if (is_name_length)
        srv_put_number(self->out, 6, SRV_I64, 128);
    else
        srv_put_text(self->out, 1, text ?: "");
    srv_put_stop(self->out);
    return find_session(self) &&
           (text || is_name_length ||
            srv_fail(&self->failure, SRV_UNSUPPORTED, "GetInfo has no key %lld", (long long)key));
}

/* ---- Operations ---- */

static bool start(call *self, srv_job *job, int type, bool is_async)
{
    self->operation = srv_operation_start(self->session, job, &self->failure);
    if (!self->operation)
        return false;
    if (!is_async && !await_operation(self)) {
        srv_operations_close(self->session, self->operation, SRV_BY_CLIENT);
        return false;
    }
    srv_put_field(self->out, 2, SRV_STRUCT);
    put_identifier(self->out, &self->operation->handle);
    srv_put_number(self->out, 2, SRV_I32, type);
    srv_put_number(self->out, 3, SRV_BOOL, true);
    srv_put_stop(self->out);
    return true;
}

static bool execute_statement(call *self)
{
    const srv_value *sql = srv_field(self->request, 2, SRV_STRING);
    const srv_value *overlay = srv_field(self->request, 3, SRV_MAP);
    if (!find_session(self))
        return false;
    if (!sql || strlen(sql->text) != (size_t)sql->number)
        return srv_fail(&self->failure, SRV_BAD_OPTION, "the statement is missing, or has a NUL");
    if (overlay && overlay->first)
        return srv_fail(&self->failure, SRV_UNSUPPORTED,
                        "\"%s\" cannot be set for one statement; use SET", overlay->first->text);
    srv_job job = {strdup(sql->text), .timeout = srv_field_number(self->request, 5, SRV_I64)};
    return start(self, &job, EXECUTE_STATEMENT, srv_field_number(self->request, 4, SRV_BOOL));
}

static bool get_metadata(call *self)
{
    srv_job job = {0};
    if (!find_session(self))
        return false;
    int type = srv_metadata_job(self->name, self->request, &job);
    return start(self, &job, type, false);
}

static bool get_operation_status(call *self)
{
    if (!find_operation(self))
        return false;
    srv_state state = srv_operation_wait(self->operation, self->client, srv_now() + LONG_POLL_MS);
    srv_put_number(self->out, 2, SRV_I32, state);
    if (state != SRV_RUNNING && state != SRV_FINISHED)
        put_error(self->out, &self->operation->failure);
    srv_put_number(self->out, 9, SRV_BOOL, true);
    if (state == SRV_FINISHED && self->operation->changed_rows >= 0)
        srv_put_number(self->out, 11, SRV_I64, self->operation->changed_rows);
    return true;
}

static bool cancel_operation(call *self)
{
    if (!find_operation(self))
        return false;
    srv_operation_stop(self->operation, SRV_BY_CLIENT);
    return true;
}

static bool close_operation(call *self)
{
    if (!find_operation(self))
        return false;
    srv_operations_close(self->operation->session, self->operation, SRV_BY_CLIENT);
    return true;
}

static bool get_result_schema(call *self)
{
    if (!find_operation(self) || !await_operation(self))
        return false;
    srv_put_field(self->out, 2, SRV_STRUCT);
    srv_operation_describe(self->operation, self->out);
    return true;
}

static bool fetch_log(call *self)
{
    srv_put_number(self->out, 2, SRV_BOOL, false);
    srv_put_field(self->out, 3, SRV_STRUCT);
    pthread_mutex_lock(&self->client->server->lock);
    srv_rows_put_log(self->out, self->operation);
    pthread_mutex_unlock(&self->client->server->lock);
    return true;
}

static bool is_unread(srv_operation *operation)
{
    pthread_mutex_lock(&operation->work);
    bool unread = operation->rows_sent == 0;
    pthread_mutex_unlock(&operation->work);
    return unread;
}

static bool fetch_results(call *self)
{
    int64_t orientation = srv_field_number(self->request, 2, SRV_I32);
    int64_t most_rows = srv_field_number(self->request, 3, SRV_I64);
    if (!find_operation(self))
        return false;
    if (srv_field_number(self->request, 4, SRV_I16) == FETCH_LOG)
        return fetch_log(self);
    if (!await_operation(self))
        return false;
    if (orientation != FETCH_NEXT && (orientation != FETCH_FIRST || !is_unread(self->operation)))
        return srv_fail(&self->failure, SRV_UNSUPPORTED, "rows can be fetched only once, in order");
    if (most_rows < 1)
        return srv_fail(&self->failure, SRV_BAD_OPTION, "maxRows must be at least 1");
    size_t before = self->out->size;
    bool has_more;
    srv_put_field(self->out, 3, SRV_STRUCT);
    if (!srv_operation_fetch(self->operation, self->client, most_rows, self->out, &has_more)) {
        self->out->size = before;
        return fail_as_operation(self);
    }
    srv_put_number(self->out, 2, SRV_BOOL, has_more);
    return true;
}

static const struct {
    const char *name;
    bool (*answer)(call *self);
} calls[] = {
    {"FetchResults", fetch_results},
    {"GetOperationStatus", get_operation_status},
    {"ExecuteStatement", execute_statement},
    {"GetResultSetMetadata", get_result_schema},
    {"CloseOperation", close_operation},
    {"CancelOperation", cancel_operation},
    {"OpenSession", open_session},
    {"CloseSession", close_session},
    {"GetInfo", get_info},
    {"SetClientInfo", find_session}, /* the name of the client's application */
};

void srv_answer(srv_client *client, const srv_message *message, srv_buffer *out)
{
    call self = {client, message->name->text, srv_field(message->arguments, 1, SRV_STRUCT),
                 .out = out};
    bool (*answer)(call * self) = srv_is_metadata_call(self.name) ? get_metadata : NULL;
    for (size_t i = 0; i < sizeof calls / sizeof *calls && !answer; i++)
        if (strcmp(calls[i].name, self.name) == 0)
            answer = calls[i].answer;
    if (!answer) {
        srv_fail(&self.failure, SRV_UNSUPPORTED, "the call %s is not supported", self.name);
        srv_put_exception(out, message, SRV_UNKNOWN_CALL, self.failure.message);
        return;
    }
    srv_put_reply(out, message);
    bool is_done = answer(&self);
    srv_put_field(out, 1, SRV_STRUCT);
    srv_put_number(out, 1, SRV_I32, is_done ? SUCCESS_STATUS : ERROR_STATUS);
    if (!is_done)
        put_error(out, &self.failure);
    if (!is_done && self.operation)
        srv_pyhive_put_absence(out, self.operation);
    srv_put_stop(out);
    srv_put_stop(out);
    srv_put_stop(out);
    srv_operation_drop(self.operation);
    srv_session_drop(self.session);
}
