/* state.h: the server, its clients, their sessions, and the sessions' operations.
 *
 * Each client has a thread, and so has each operation until its first rows are ready; later rows
 * are computed by the thread of the client that fetches them. A session outlives its client only
 * over HTTP.
 *
 * The server's lock guards the lists, and the members marked (locked). No call into the library is
 * made under it. Sessions and operations are counted: being listed is one reference.
 */
#pragma once

#include "server/failure.h"
#include "server/link.h"
#include "server/thrift.h"
#include "server/users.h"

#include <pthread.h>
#include <stdatomic.h>

enum { SRV_ID_SIZE = 16, SRV_TICK_MS = 100 };

typedef struct {
    uint8_t guid[SRV_ID_SIZE], secret[SRV_ID_SIZE];
} srv_handle;

typedef struct {
    const srv_host *host;
    srv_options options; /* with the defaults filled in */
    srv_tls *tls;
    srv_logins logins;
    atomic_bool is_draining;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct srv_client *clients;
    struct srv_session *sessions;
    struct srv_operation *operations;
    size_t client_count, thread_count;
} srv_server;

typedef struct srv_client {
    struct srv_client *next;
    srv_server *server;
    bool is_http;
    char user[SRV_NAME_SIZE]; /* empty if the server has no users */
    srv_link link;
} srv_client;

typedef struct srv_session {
    struct srv_session *next;
    srv_server *server;
    atomic_int references;
    srv_handle handle;
    char user[SRV_NAME_SIZE];
    const srv_client *owner; /* with which it ends; or NULL */
    int64_t protocol;        /* the version that its client asked for */
    _Atomic int64_t used_at;
    bool is_closed;       /* (locked) */
    pthread_mutex_t turn; /* for the use of `connection` */
    lochan_connection *connection;
} srv_session;

/* The protocol's numbers. */
typedef enum {
    SRV_RUNNING = 1,
    SRV_FINISHED = 2,
    SRV_WAS_CANCELLED = 3,
    SRV_FAILED = 5,
    SRV_TIMED_OUT = 8
} srv_state;

typedef enum { SRV_GO_ON, SRV_BY_CLIENT, SRV_BY_TIME, SRV_BY_STALL, SRV_BY_SHUTDOWN } srv_stop;

enum { SRV_PROTOCOL_V6 = 5, SRV_PROTOCOL_V10 = 9 }; /* from V6 on, rows go by columns */

enum { SRV_MOST_PARAMETERS = 4 };

/* The texts are from malloc, and go to the operation. */
typedef struct {
    char *sql;
    char *parameters[SRV_MOST_PARAMETERS]; /* :p0 and so on, up to the first NULL */
    const char *listing;                   /* a statement whose rows are the table `listing` */
    int64_t timeout;                       /* the client's, in seconds; or 0 */
} srv_job;

/* How a column of one SQL type is described and sent. */
typedef struct srv_column_type srv_column_type;

typedef struct srv_operation {
    struct srv_operation *next;
    srv_session *session;
    atomic_int references;
    srv_handle handle;
    srv_job job;
    _Atomic srv_stop stop;
    _Atomic int64_t used_at;
    atomic_bool is_delivered; /* the client has all that there is to get */

    _Atomic srv_state state; /* changes under `work` */
    srv_failure failure;     /* set once, before the state says so */
    int64_t changed_rows;    /* likewise; -1 unless the statement counts them */
    srv_buffer log;          /* (locked) Thrift strings */
    size_t log_count;        /* (locked) */

    pthread_mutex_t work; /* guards the rest */
    lochan_result *result;
    struct ArrowArray batch;
    int64_t batch_at, rows_sent;
    int64_t time_left, deadline; /* the limit on its time: between its turns, and during one */
    bool has_committed;          /* so that nothing may report it as cancelled */
    bool is_shaped;              /* the client has seen its columns, by name or in a page */
    const size_t *order;         /* the result's column for each that is sent; NULL if the same */
    size_t width;
    const srv_column_type **column_types;
    srv_buffer schema; /* a TTableSchema */
} srv_operation;

/* ---- listen.c ---- */

/* The thread is counted until `run` returns. */
bool srv_spawn(srv_server *server, void (*run)(void *), void *argument);
/* With the lock held: waits for a change, or for one tick. */
void srv_await(srv_server *server);

/* ---- transport.c ---- */

/* Answers the client's requests until it leaves, or sends something that is not one. */
void srv_converse(srv_client *client);

/* ---- calls.c ---- */

void srv_answer(srv_client *client, const srv_message *message, srv_buffer *out);

/* ---- sessions.c. What is opened or found is a reference to drop, or NULL after a failure. ---- */

/* Whether a THandleIdentifier is this handle. */
bool srv_handle_is(const srv_handle *handle, const srv_value *identifier);
/* `configuration` is the client's map, or NULL. */
srv_session *srv_session_open(srv_client *client, int64_t protocol, const srv_value *configuration,
                              srv_failure *failure);
srv_session *srv_session_find(srv_client *client, const srv_value *identifier,
                              srv_failure *failure);
void srv_session_drop(srv_session *session);
void srv_session_close(srv_session *session, srv_stop why);
/* Closes the sessions of `owner`, and those last used before `cutoff`. */
void srv_sessions_close(srv_server *server, const srv_client *owner, int64_t cutoff, srv_stop why);

/* ---- operations.c. Likewise. ---- */

/* The callbacks of every connection. */
bool srv_on_progress(void *user, uint64_t done, uint64_t total);
void srv_on_message(void *user, lochan_severity severity, const char *message);

void srv_job_release(srv_job *job);
/* Takes the job, also on failure. */
srv_operation *srv_operation_start(srv_session *session, srv_job *job, srv_failure *failure);
srv_operation *srv_operation_find(srv_client *client, const srv_value *identifier,
                                  srv_failure *failure);
void srv_operation_drop(srv_operation *operation);
/* Waits while it runs, up to a time. If the client leaves, the operation is stopped. */
srv_state srv_operation_wait(srv_operation *operation, const srv_client *client, int64_t until);
/* Appends a TTableSchema. The operation must have finished. */
void srv_operation_describe(srv_operation *operation, srv_buffer *out);
/* Appends a TRowSet. After a failure, the operation has it. */
bool srv_operation_fetch(srv_operation *operation, const srv_client *client, int64_t most_rows,
                         srv_buffer *out, bool *has_more);
void srv_operation_stop(srv_operation *operation, srv_stop why);
/* Closes one operation of the session, or all if `only` is NULL. */
void srv_operations_close(srv_session *session, const srv_operation *only, srv_stop why);
/* Frees the queries of clients that have stalled, and says whether any still awaits its client. */
bool srv_operations_sweep(srv_server *server);

/* ---- rows.c ---- */

/* Sets `width`, `column_types` and `schema` from the result. */
bool srv_rows_describe(srv_operation *operation);
/* Starts a TTableSchema, and adds a column of an SQL type to it. A stop ends it. */
void srv_rows_begin_schema(srv_buffer *out, size_t width);
void srv_rows_put_description(srv_buffer *out, const char *name, const char *type, size_t index);
/* How many of the batch's next rows go in one page: at least one, if there is one. */
int64_t srv_rows_fitting(const srv_operation *operation, int64_t most_rows);
/* Appends a TRowSet of the next `count` rows of the batch. */
void srv_rows_put(srv_buffer *out, const srv_operation *operation, size_t count);
/* Appends a TRowSet of the log, and empties that. The lock must be held. */
void srv_rows_put_log(srv_buffer *out, srv_operation *operation);

/* ---- pyhive.c: what PyHive's SQLAlchemy dialect needs. Other clients see none of it. ---- */

/* If this is the dialect's listing of tables, gives it the columns that the dialect reads. */
void srv_pyhive_reshape(srv_operation *operation);
/* If the dialect has asked for a table that is missing, adds to a TStatus what it looks for. */
void srv_pyhive_put_absence(srv_buffer *out, const srv_operation *operation);

/* ---- metadata.c ---- */

bool srv_is_metadata_call(const char *call);
/* The job that answers such a call, and its TOperationType. If memory runs out, it has no SQL. */
int srv_metadata_job(const char *call, const srv_value *request, srv_job *job);
