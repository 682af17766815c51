/* call.h: what the public functions share.
 *
 * Every call on a connection makes a result, which is the home of its job, arena and command. Most
 * hand it to the caller; the others drop it before they return. So a public function is:
 *
 *     lc_api_call call;
 *     return lc_api_end(&call, lc_api_begin(&call, connection) ?: work(&call.cx, call.result), …);
 */
#pragma once

#include <pthread.h>

#include "lochan.h"
#include "session/session.h"

typedef struct {
    char *text; /* a block */
    bool is_warning;
} lc_message;

typedef enum { LC_AS_UNREAD, LC_AS_ARROW, LC_AS_CSV, LC_AS_JSONL, LC_AS_SAVED } lc_result_form;

/* A block. */
struct lochan_result {
    lc_session *session;
    lc_runtime runtime;
    lc_job job;
    lc_arena arena;
    lc_environment environment;
    lc_command command;

    /* Messages wait here, from any thread, until the caller's thread can pass them on. */
    pthread_mutex_t lock;
    LC_LIST(lc_message) messages;

    const lc_type *schema;
    const char **type_names;
    lochan_commit commit;
    lc_result_form form;
    bool escapes_formulas;
    lc_stream *stream;
    void *text;       /* the block that was last handed out as text */
    void *first_text; /* the rows that follow the header, until they are asked for */
    lc_bytes outcome; /* of a task */
    lochan_error *failure;
};

typedef struct {
    lc_ctx cx;
    lochan_result *result;
} lc_api_call;

static inline lc_session *lc_session_of(lochan_connection *connection)
{
    return (lc_session *)connection;
}

LC_MUST_USE lc_status lc_api_begin(lc_api_call *call, lochan_connection *connection);
/* The same for the few calls that a restricted connection may make. */
LC_MUST_USE lc_status lc_api_begin_sql(lc_api_call *call, lochan_connection *connection);
LC_MUST_USE lc_status lc_api_require_unrestricted(lc_ctx *cx, const lc_session *session);
/* As lc_api_begin, for a call that reads a snapshot, which the result then keeps. */
LC_MUST_USE lc_status lc_api_begin_on(lc_api_call *call, lochan_connection *connection,
                                      const lochan_snapshot *snapshot);
/* Passes on the messages and the error. After a success the result goes to `result`, if that is
 * not NULL; otherwise it is dropped. */
lochan_status lc_api_end(lc_api_call *call, lc_status status, lochan_result **result,
                         lochan_error **error);

/* The same around a later call on a result. */
void lc_api_resume(lc_ctx *cx, lochan_result *result);
void lc_api_pass_messages(lochan_result *result);
lochan_status lc_api_report(const lc_ctx *cx, lc_status status, lochan_error **error);
lochan_error *lc_error_copy(const lochan_error *error);

/* Copies an options struct of any release into ours. One from a later release may have no member
 * set that we lack. NULL gives zeros. */
#define LC_READ_OPTIONS(cx, given, out) lc_read_options(cx, given, out, sizeof *(out))
LC_MUST_USE lc_status lc_read_options(lc_ctx *cx, const void *given, void *out, size_t size);
/* Fails for a NULL argument. */
#define LC_REQUIRE(cx, argument) \
    ((argument) ? LC_OK : LC_FAIL(cx, INVALID_ARGUMENT, "the argument \"%s\" is NULL", #argument))

/* Typed values of the caller's parameters, in the arena. */
LC_MUST_USE lc_status lc_api_parameters(lc_ctx *cx, lc_arena *arena, const lc_zone *zone,
                                        const lochan_parameter *given, size_t count,
                                        const lc_parameter **out);

/* Those of them that are strings, for IDENTIFIER(:name). */
LC_MUST_USE lc_status lc_api_list_texts(lc_ctx *cx, lc_arena *arena, const lc_parameter *parameters,
                                        size_t count, lc_pairs *out);

LC_MUST_USE lc_status lc_api_dialect(lc_ctx *cx, lochan_dialect given, lc_dialect *out);
/* Parses a predicate, and gives a binder with its parameters. */
LC_MUST_USE lc_status lc_api_predicate(lc_ctx *cx, lochan_result *call, const char *text,
                                       lochan_dialect dialect, const lochan_parameter *parameters,
                                       size_t parameter_count, const lc_syntax **out,
                                       lc_binder *binder);
/* Takes the stream, and reads it as the connection's settings say. */
LC_MUST_USE lc_status lc_api_import(lc_ctx *cx, const lochan_result *call,
                                    struct ArrowArrayStream *stream, bool unsigned_keeps_width,
                                    lc_source **out);

/* ---- The caller's lists and write options, which the results borrow from ---- */

LC_MUST_USE lc_status lc_api_names(lc_ctx *cx, const char *const *names, size_t count,
                                   lc_names *out);
LC_MUST_USE lc_status lc_api_pairs(lc_ctx *cx, lc_arena *arena, const lochan_pair *pairs,
                                   size_t count, lc_pairs *out);
/* Sets on top of the command's defaults all that the options say, but for the base. */
LC_MUST_USE lc_status lc_api_write_options(lc_ctx *cx, lochan_result *call,
                                           const lochan_write_options *options, lc_write *out);
/* Makes them the defaults of a command that is no plain write, and refuses those that only such a
 * write takes. `defines` lets the name, description and properties pass. */
LC_MUST_USE lc_status lc_api_change_options(lc_ctx *cx, lochan_result *call,
                                            const lochan_write_options *options, bool defines);

/* Puts the caller's executor in the settings. The statement, if there is one, goes with each task.
 */
LC_MUST_USE lc_status lc_api_use_executor(lc_ctx *cx, lochan_result *call,
                                          const lochan_executor *given, lc_str statement,
                                          const lochan_sql_options *options,
                                          lc_write_settings *out);
/* The context of the call's tasks, which the call holds. */
LC_MUST_USE lc_status lc_api_task_context(lc_ctx *cx, lochan_result *call, lc_str statement,
                                          const lochan_sql_options *options, lc_str *out);
/* Parses one statement, and gives the call its parameters. */
LC_MUST_USE lc_status lc_api_parse(lc_ctx *cx, lochan_result *call, lc_str text,
                                   const lochan_sql_options *options, const lc_statement **out);

/* From Delta's JSON, in the call's arena. */
LC_MUST_USE lc_status lc_api_schema(lc_ctx *cx, lochan_result *self, const char *schema,
                                    const lc_type **out);
/* Makes the dataset's splits the call's rows. The predicate may be NULL. */
LC_MUST_USE lc_status lc_api_split(lc_ctx *cx, lochan_result *self, const lc_dataset *dataset,
                                   const lc_expr *predicate, const lochan_split_options *given);

LC_MUST_USE lc_status lc_api_as_of(lc_ctx *cx, const lochan_as_of *given, lc_as_of *out);

/* Both are blocks. */
struct lochan_snapshot {
    lc_engine *engine;
    lc_snapshot *snapshot;
    char *json;
};

struct lochan_table {
    lc_engine *engine;
    lc_store *store; /* that of the connection that opened it */
    lc_arena arena;
    lc_table_place place;  /* its catalog is NULL: each call has its own */
    const char *warehouse; /* if it goes by a name */
    pthread_mutex_t lock;  /* guards `latest` */
    lc_snapshot *latest;
};

/* The newest version that the table has seen, retained; or NULL. */
lc_snapshot *lc_table_latest(lochan_table *table);
void lc_table_remember(lochan_table *table, lc_snapshot *snapshot);
/* The newest version that there is, or NULL if there is no table. */
LC_MUST_USE lc_status lc_table_refresh(lc_ctx *cx, lochan_table *table, lc_snapshot **out);
