/* connection.c: engines and connections, which are lc_engine and lc_session by other names. */
#include "api/call.h"
#include "base/disk_budget.h"
#include "session/transaction.h"

const char *lochan_version(void)
{
    return LOCHAN_BUILD_VERSION;
}

bool lochan_parse_size(const char *text, uint64_t *bytes)
{
    return text && lc_parse_size(text, bytes);
}

static lc_status open_engine(lc_ctx *cx, const lochan_engine_options *given, lochan_engine **engine)
{
    lochan_engine_options options;
    TRY(LC_REQUIRE(cx, engine));
    TRY(LC_READ_OPTIONS(cx, given, &options));
    SCOPED_BLOCK lc_engine *opened = NULL;
    TRY(lc_engine_open(cx, options.threads, options.memory_limit, options.temp_dir, &opened));
    lc_disk_budget_of(opened->runtime.memory)->limit = options.temp_limit;
    TRY(lc_engine_open_cache(cx, opened, options.cache_dir, options.cache_limit));
    *engine = (lochan_engine *)LC_MOVE(&opened);
    return LC_OK;
}

lochan_status lochan_engine_open(const lochan_engine_options *options, lochan_engine **engine,
                                 lochan_error **error)
{
    lc_ctx cx;
    lc_ctx_init(&cx, NULL, NULL, true);
    return lc_api_report(&cx, open_engine(&cx, options, engine), error);
}

void lochan_engine_close(lochan_engine *engine)
{
    lc_drop(engine);
}

/* A session's `user` is a copy of the connection's options. */

static void pass_message(void *user, bool is_warning, const char *message)
{
    const lochan_connection_options *options = user;
    if (options->on_message)
        options->on_message(options->user, is_warning ? LOCHAN_WARNING : LOCHAN_NOTICE, message);
}

static bool pass_progress(void *user, uint64_t done, uint64_t total)
{
    const lochan_connection_options *options = user;
    return options->on_progress &&
           options->on_progress(options->user, total ? LC_MIN(done, total) : done, total);
}

static void release_user(void *block)
{
    const lochan_connection_options *options = block;
    if (options->release_user)
        options->release_user(options->user);
}

static lc_status open_storage(lc_ctx *cx, lc_session *session,
                              const lochan_connection_options *options)
{
    SCOPED(lc_arena) arena = {0};
    lc_pairs pairs = {0};
    for (size_t i = 0; i < options->storage_option_count; i++) {
        TRY(LC_REQUIRE(cx, options->storage_options));
        const lochan_pair *option = &options->storage_options[i];
        TRY(LC_REQUIRE(cx, option->key));
        TRY(LC_ARENA_PUSH(cx, &arena, &pairs, (lc_pair){option->key, option->value}));
    }
    return pairs.count ? lc_session_open_storage(cx, session, &pairs) : LC_OK;
}

static lc_status open_connection(lc_ctx *cx, lc_engine *engine,
                                 const lochan_connection_options *given,
                                 lochan_connection **connection)
{
    lochan_connection_options options, *kept;
    SCOPED_BLOCK lc_session *session = NULL;
    TRY(LC_REQUIRE(cx, engine));
    TRY(LC_REQUIRE(cx, connection));
    TRY(LC_READ_OPTIONS(cx, given, &options));
    TRY(lc_session_open(cx, engine, options.warehouse, &session));
    TRY(open_storage(cx, session, &options));
    TRY(LC_ALLOC_OBJECT(cx, release_user, &kept));
    *kept = options;
    session->user = kept;
    session->on_message = pass_message;
    session->on_progress = pass_progress;
    *connection = (lochan_connection *)LC_MOVE(&session);
    return LC_OK;
}

lochan_status lochan_connection_open(lochan_engine *engine,
                                     const lochan_connection_options *options,
                                     lochan_connection **connection, lochan_error **error)
{
    lc_engine *own = (lc_engine *)engine;
    lc_ctx cx;
    lc_ctx_init(&cx, own ? &own->runtime : NULL, NULL, true);
    return lc_api_report(&cx, open_connection(&cx, own, options, connection), error);
}

void lochan_connection_close(lochan_connection *connection)
{
    if (connection)
        lc_session_roll_back(lc_session_of(connection));
    lc_drop(connection);
}

bool lochan_connection_in_transaction(lochan_connection *connection)
{
    return connection && lc_session_of(connection)->transaction;
}

lochan_status lochan_connection_set(lochan_connection *connection, const char *key,
                                    const char *value, lochan_error **error)
{
    lc_api_call call;
    lc_status status = lc_api_begin_sql(&call, connection) ?: LC_REQUIRE(&call.cx, key) ?: LC_REQUIRE(&call.cx, value)
                           ?: lc_session_set(&call.cx, lc_session_of(connection), key, value);
    return lc_api_end(&call, status, NULL, error);
}

static lc_status add_restrictions(lc_ctx *cx, lc_session *session, unsigned restrictions)
{
    if (restrictions &
        ~(unsigned)(LOCHAN_READ_ONLY | LOCHAN_CATALOG_ONLY | LOCHAN_HARMLESS_SETTINGS))
        return LC_FAIL(cx, UNSUPPORTED_FEATURE,
                       "a restriction is asked for that lochan %s does not have", lochan_version());
    if (session->transaction)
        return LC_FAIL(cx, INVALID_ARGUMENT, "a connection cannot be restricted in a transaction");
    session->is_read_only |= (restrictions & LOCHAN_READ_ONLY) != 0;
    session->is_catalog_only |= (restrictions & LOCHAN_CATALOG_ONLY) != 0;
    session->has_harmless_settings |= (restrictions & LOCHAN_HARMLESS_SETTINGS) != 0;
    return LC_OK;
}

lochan_status lochan_connection_restrict(lochan_connection *connection, unsigned restrictions,
                                         lochan_error **error)
{
    lc_api_call call;
    lc_status status = lc_api_begin_sql(&call, connection)
                           ?: add_restrictions(&call.cx, lc_session_of(connection), restrictions);
    return lc_api_end(&call, status, NULL, error);
}

void lochan_connection_interrupt(lochan_connection *connection)
{
    if (connection)
        atomic_fetch_add(&lc_session_of(connection)->interrupts, 1);
}
