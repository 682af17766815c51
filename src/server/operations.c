/* operations.c: running a statement, and reading its rows as the client asks for them.
 *
 * An operation is stopped through the progress callback, since interrupting its connection would
 * also end the session's other results.
 */
#include "server/state.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_OPEN = 256, MOST_RUNNING = 16, MOST_LOG_LINES = 100 };

/* What this thread is calling the library for. */
static _Thread_local srv_operation *current;
static _Thread_local const srv_client *current_client;

static void ask_to_stop(srv_operation *self, srv_stop why)
{
    srv_stop none = SRV_GO_ON;
    atomic_compare_exchange_strong(&self->stop, &none, why);
}

static void touch(srv_operation *self)
{
    self->used_at = self->session->used_at = srv_now();
}

bool srv_on_progress(void *user, uint64_t done, uint64_t total)
{
    (void)user, (void)done, (void)total;
    if (!current || current->has_committed)
        return false;
    if (srv_now() > current->deadline)
        ask_to_stop(current, SRV_BY_TIME);
    if (current_client) {
        touch(current);
        if (srv_link_is_gone(&current_client->link))
            ask_to_stop(current, SRV_BY_CLIENT);
    }
    return current->stop != SRV_GO_ON;
}

void srv_on_message(void *user, lochan_severity severity, const char *message)
{
    (void)user, (void)severity;
    if (!current)
        return;
    pthread_mutex_lock(&current->session->server->lock);
    if (current->log_count < MOST_LOG_LINES) {
        srv_put_utf8(&current->log, message, strlen(message));
        current->log_count++;
    }
    pthread_mutex_unlock(&current->session->server->lock);
}

/* ---- With `work` held ---- */

static void discard_rows(srv_operation *self)
{
    if (self->batch.release)
        self->batch.release(&self->batch);
    self->batch = (struct ArrowArray){0};
    self->batch_at = 0;
    lochan_result_close(self->result);
    self->result = NULL;
}

static bool end_stopped(srv_operation *self)
{
    const srv_options *options = &self->session->server->options;
    srv_state state = SRV_FAILED;
    if (self->stop == SRV_BY_TIME) {
        srv_fail(&self->failure, SRV_TIMEOUT, "the statement ran past its limit of %lld s",
                 self->job.timeout ? (long long)self->job.timeout
                                   : (long long)options->query_timeout);
        state = self->job.timeout ? SRV_TIMED_OUT : SRV_FAILED;
    } else if (self->stop == SRV_BY_STALL) {
        srv_fail(&self->failure, SRV_TIMEOUT,
                 "the query was ended because its client stalled; see --stall-timeout");
    } else if (self->stop == SRV_BY_SHUTDOWN) {
        srv_fail(&self->failure, SRV_DRAINING, "the server is shutting down");
    } else {
        srv_fail(&self->failure, SRV_CANCELLED, "the statement was cancelled");
        state = SRV_WAS_CANCELLED;
    }
    discard_rows(self);
    self->state = state;
    return false;
}

/* Takes the error; NULL stands for a lack of memory. */
static bool end_failed(srv_operation *self, lochan_error *error)
{
    if (error && error->status == LOCHAN_CANCELLED) {
        lochan_error_free(error);
        return end_stopped(self);
    }
    (void)(error ? srv_fail_with(&self->failure, error) : srv_fail_memory(&self->failure));
    discard_rows(self);
    self->state = SRV_FAILED;
    return false;
}

static void begin_turn(srv_operation *self, const srv_client *client)
{
    pthread_mutex_lock(&self->work);
    current = self;
    current_client = client;
    self->deadline = srv_now() + self->time_left;
}

static void end_turn(srv_operation *self)
{
    self->time_left = self->deadline - srv_now();
    self->used_at = srv_now();
    current = NULL;
    current_client = NULL;
    pthread_mutex_unlock(&self->work);
}

/* Afterwards the batch has a row that is not sent, or else there is no result. */
static bool advance(srv_operation *self)
{
    while (self->result && self->batch_at == self->batch.length) {
        lochan_error *error = NULL;
        if (self->batch.release)
            self->batch.release(&self->batch);
        self->batch = (struct ArrowArray){0};
        self->batch_at = 0;
        if (lochan_result_next(self->result, &self->batch, &error))
            return end_failed(self, error);
        if (!self->batch.release)
            discard_rows(self);
    }
    return true;
}

static lochan_status submit(srv_operation *self, lochan_error **error)
{
    static const char *const names[SRV_MOST_PARAMETERS] = {"p0", "p1", "p2", "p3"};
    lochan_connection *connection = self->session->connection;
    lochan_parameter parameters[SRV_MOST_PARAMETERS];
    lochan_sql_options options = {.size = sizeof options, .parameters = parameters};
    for (size_t i = 0; i < SRV_MOST_PARAMETERS && self->job.parameters[i]; i++)
        parameters[options.parameter_count++] =
            (lochan_parameter){names[i], self->job.parameters[i], strlen(self->job.parameters[i])};
    struct ArrowArrayStream stream;
    lochan_input input = {"listing", &stream};
    if (self->job.listing) {
        lochan_result *listing = NULL;
        lochan_status status = lochan_sql(connection, self->job.listing, NULL, &listing, error);
        if (status)
            return status;
        lochan_result_stream(listing, &stream);
        lochan_result_close(listing);
        options.inputs = &input;
        options.input_count = 1;
    }
    return lochan_sql(connection, self->job.sql, &options, &self->result, error);
}

static int64_t metric(const char *metrics, const char *name, int64_t fallback)
{
    const char *found = metrics ? strstr(metrics, name) : NULL;
    return found ? strtoll(found + strlen(name) + strlen("\":\""), NULL, 10) : fallback;
}

/* Makes the first rows ready, and finds how many rows the statement changed. */
static bool open_rows(srv_operation *self)
{
    const char *metrics = lochan_result_metrics(self->result);
    const char *first = lochan_result_column_name(self->result, 0);
    bool leads_with_count = self->has_committed && first && strcmp(first, "num_affected_rows") == 0;
    /* A partial overwrite counts the rows that it copied among its output. */
    self->changed_rows =
        first || metric(metrics, "numCopiedRows", 0) ? -1 : metric(metrics, "numOutputRows", -1);
    if (!advance(self))
        return false;
    if (leads_with_count && self->batch.length) {
        const struct ArrowArray *counts = self->batch.children[0];
        self->changed_rows =
            ((const int64_t *)counts->buffers[1])[counts->offset + self->batch.offset];
    }
    return true;
}

static bool execute(srv_operation *self)
{
    lochan_error *error = NULL;
    pthread_mutex_lock(&self->session->turn);
    bool is_stopped = srv_on_progress(NULL, 0, 0);
    lochan_status status = is_stopped ? LOCHAN_OK : submit(self, &error);
    pthread_mutex_unlock(&self->session->turn);
    if (is_stopped)
        return end_stopped(self);
    if (status)
        return end_failed(self, error);
    self->has_committed = lochan_result_commit(self->result) ||
                          lochan_result_metrics(self->result) ||
                          !lochan_result_column_count(self->result);
    if (!srv_rows_describe(self) || lochan_result_simplify(self->result, &error))
        return end_failed(self, error);
    return open_rows(self);
}

static void run(void *operation)
{
    srv_operation *self = operation;
    srv_server *server = self->session->server;
    begin_turn(self, NULL);
    if (execute(self))
        self->state = SRV_FINISHED;
    end_turn(self);
    pthread_mutex_lock(&server->lock);
    pthread_cond_broadcast(&server->changed);
    pthread_mutex_unlock(&server->lock);
    srv_operation_drop(self);
}

/* ---- For clients ---- */

void srv_job_release(srv_job *job)
{
    free(job->sql);
    for (size_t i = 0; i < SRV_MOST_PARAMETERS; i++)
        free(job->parameters[i]);
    *job = (srv_job){0};
}

static bool enlist(srv_operation *self, srv_failure *failure)
{
    srv_server *server = self->session->server;
    size_t open = 0, running = 0;
    bool fits = false;
    pthread_mutex_lock(&server->lock);
    for (const srv_operation *other = server->operations; other; other = other->next) {
        open += other->session == self->session;
        running += other->session == self->session && other->state == SRV_RUNNING;
    }
    if (server->is_draining) {
        srv_fail(failure, SRV_DRAINING, "the server is shutting down");
    } else if (self->session->is_closed) {
        srv_fail(failure, SRV_NO_HANDLE, "the session is closed");
    } else if (open >= MOST_OPEN || running >= MOST_RUNNING) {
        srv_fail(failure, SRV_LIMIT,
                 "a session may have %d statements open, and %d of them running", MOST_OPEN,
                 MOST_RUNNING);
    } else {
        self->references += 2; /* the list's and the thread's */
        self->next = server->operations;
        server->operations = self;
        fits = true;
    }
    pthread_mutex_unlock(&server->lock);
    return fits;
}

srv_operation *srv_operation_start(srv_session *session, srv_job *job, srv_failure *failure)
{
    srv_operation *self = job->sql ? calloc(1, sizeof *self) : NULL;
    if (!self) {
        srv_job_release(job);
        srv_fail_memory(failure);
        return NULL;
    }
    int64_t limit = (int64_t)session->server->options.query_timeout;
    session->references++;
    self->session = session;
    self->references = 1;
    self->job = *job;
    *job = (srv_job){0};
    if (self->job.timeout < 0 || self->job.timeout > limit)
        self->job.timeout = 0;
    self->time_left = 1000 * (self->job.timeout ?: limit);
    self->state = SRV_RUNNING;
    pthread_mutex_init(&self->work, NULL);
    touch(self);
    if (getentropy(&self->handle, sizeof self->handle)) {
        srv_fail_system(failure, "make", "a handle");
    } else if (enlist(self, failure)) {
        if (srv_spawn(session->server, run, self))
            return self;
        self->references--;
        srv_operations_close(session, self, SRV_BY_CLIENT);
        srv_fail_memory(failure);
    }
    srv_operation_drop(self);
    return NULL;
}

srv_operation *srv_operation_find(srv_client *client, const srv_value *identifier,
                                  srv_failure *failure)
{
    pthread_mutex_lock(&client->server->lock);
    srv_operation *self = client->server->operations;
    while (self && !(srv_handle_is(&self->handle, identifier) &&
                     strcmp(self->session->user, client->user) == 0))
        self = self->next;
    if (self) {
        self->references++;
        touch(self);
    }
    pthread_mutex_unlock(&client->server->lock);
    if (!self)
        srv_fail(failure, SRV_NO_HANDLE, "Invalid OperationHandle: it or its session was closed");
    return self;
}

void srv_operation_drop(srv_operation *operation)
{
    if (!operation || --operation->references > 0)
        return;
    discard_rows(operation);
    srv_job_release(&operation->job);
    srv_buffer_release(&operation->log);
    srv_buffer_release(&operation->schema);
    free((void *)operation->column_types);
    pthread_mutex_destroy(&operation->work);
    srv_session_drop(operation->session);
    free(operation);
}

srv_state srv_operation_wait(srv_operation *operation, const srv_client *client, int64_t until)
{
    pthread_mutex_lock(&client->server->lock);
    while (operation->state == SRV_RUNNING && srv_now() < until) {
        srv_await(client->server);
        touch(operation);
        if (srv_link_is_gone(&client->link))
            ask_to_stop(operation, SRV_BY_CLIENT);
    }
    pthread_mutex_unlock(&client->server->lock);
    srv_state state = operation->state;
    if (state != SRV_RUNNING && (state != SRV_FINISHED || operation->has_committed))
        operation->is_delivered = true;
    return state;
}

void srv_operation_describe(srv_operation *operation, srv_buffer *out)
{
    pthread_mutex_lock(&operation->work);
    if (!operation->is_shaped)
        srv_pyhive_reshape(operation);
    operation->is_shaped = true;
    srv_put(out, operation->schema.data, operation->schema.size);
    out->failed |= operation->schema.failed;
    pthread_mutex_unlock(&operation->work);
}

bool srv_operation_fetch(srv_operation *operation, const srv_client *client, int64_t most_rows,
                         srv_buffer *out, bool *has_more)
{
    begin_turn(operation, client);
    bool is_done = operation->state == SRV_FINISHED &&
                   (operation->result && srv_on_progress(NULL, 0, 0) ? end_stopped(operation)
                                                                     : advance(operation));
    int64_t count = srv_rows_fitting(operation, most_rows);
    operation->is_shaped = true;
    if (is_done)
        srv_rows_put(out, operation, (size_t)count);
    operation->batch_at += count;
    operation->rows_sent += count;
    *has_more = count > 0;
    if (!count)
        operation->is_delivered = true;
    end_turn(operation);
    return is_done;
}

void srv_operation_stop(srv_operation *operation, srv_stop why)
{
    ask_to_stop(operation, why);
    if (pthread_mutex_trylock(&operation->work))
        return; /* whoever is working on it will notice, or else the next sweep */
    if (operation->state == SRV_FINISHED && operation->result && !operation->has_committed)
        end_stopped(operation);
    pthread_mutex_unlock(&operation->work);
}

void srv_operations_close(srv_session *session, const srv_operation *only, srv_stop why)
{
    srv_operation *closed = NULL;
    pthread_mutex_lock(&session->server->lock);
    for (srv_operation **place = &session->server->operations, *self; (self = *place);) {
        if (self->session != session || (only && self != only)) {
            place = &self->next;
            continue;
        }
        ask_to_stop(self, why);
        *place = self->next;
        self->next = closed;
        closed = self;
    }
    pthread_mutex_unlock(&session->server->lock);
    for (srv_operation *next; closed; closed = next) {
        next = closed->next;
        srv_operation_drop(closed);
    }
}

bool srv_operations_sweep(srv_server *server)
{
    enum { MOST_AT_ONCE = 64 };
    srv_operation *stalled[MOST_AT_ONCE];
    size_t count = 0;
    bool is_awaited = false;
    int64_t cutoff = srv_now() - 1000 * (int64_t)server->options.stall_timeout;
    pthread_mutex_lock(&server->lock);
    for (srv_operation *self = server->operations; self; self = self->next) {
        srv_state state = self->state;
        is_awaited |= state == SRV_RUNNING || (state == SRV_FINISHED && !self->is_delivered);
        if (state != SRV_FINISHED || count == MOST_AT_ONCE || pthread_mutex_trylock(&self->work))
            continue;
        if (self->result && !self->has_committed && (self->stop || self->used_at < cutoff)) {
            self->references++;
            stalled[count++] = self;
        }
        pthread_mutex_unlock(&self->work);
    }
    pthread_mutex_unlock(&server->lock);
    for (size_t i = 0; i < count; i++) {
        srv_operation_stop(stalled[i], SRV_BY_STALL);
        srv_operation_drop(stalled[i]);
    }
    return is_awaited;
}
