/* sessions.c: a session is a connection of the library, under the server's restrictions. */
#include "server/state.h"

#include <openssl/crypto.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool srv_handle_is(const srv_handle *handle, const srv_value *identifier)
{
    const srv_value *guid = srv_field(identifier, 1, SRV_STRING);
    const srv_value *secret = srv_field(identifier, 2, SRV_STRING);
    return guid && secret && guid->number == SRV_ID_SIZE && secret->number == SRV_ID_SIZE &&
           memcmp(guid->text, handle->guid, SRV_ID_SIZE) == 0 &&
           CRYPTO_memcmp(secret->text, handle->secret, SRV_ID_SIZE) == 0;
}

static bool connect_session(srv_session *session, srv_failure *failure)
{
    const srv_host *host = session->server->host;
    const srv_options *allowed = &session->server->options;
    lochan_connection_options options = {.size = sizeof options,
                                         .warehouse = host->warehouse,
                                         .on_message = srv_on_message,
                                         .on_progress = srv_on_progress,
                                         .storage_options = host->storage_options,
                                         .storage_option_count = host->storage_option_count};
    unsigned restrictions = (allowed->allow_writes ? 0 : LOCHAN_READ_ONLY) |
                            (allowed->allow_paths ? 0 : LOCHAN_CATALOG_ONLY) |
                            (allowed->allow_settings ? 0 : LOCHAN_HARMLESS_SETTINGS);
    lochan_error *error = NULL;
    if (lochan_connection_open(host->engine, &options, &session->connection, &error))
        return srv_fail_with(failure, error);
    for (size_t i = 0; i < host->setting_count; i++)
        if (lochan_connection_set(session->connection, host->settings[i].key,
                                  host->settings[i].value, &error))
            return srv_fail_with(failure, error);
    return !lochan_connection_restrict(session->connection, restrictions, &error) ||
           srv_fail_with(failure, error);
}

static const char *after(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

static bool configure(srv_session *session, const char *key, const char *value,
                      srv_failure *failure)
{
    lochan_error *error = NULL;
    key = after(key, "set:hiveconf:") ?: key;
    /* The JDBC driver tells of the page size that it will ask for. */
    if (strcmp(key, "hive.server2.thrift.resultset.default.fetch.size") == 0)
        return true;
    if (strcmp(key, "set:hivevar:wmapp") == 0) /* and of its application's name */
        return true;
    if (after(key, "set:hivevar:"))
        return srv_fail(failure, SRV_UNSUPPORTED, "variables such as \"%s\" are not supported",
                        key);
    if (strcmp(key, "use:database") != 0 && strcmp(key, "use:catalog") != 0)
        return !lochan_connection_set(session->connection, key, value, &error) ||
               srv_fail_with(failure, error);
    lochan_parameter name = {"name", value, strlen(value)};
    lochan_sql_options options = {
        .size = sizeof options, .parameters = &name, .parameter_count = 1};
    return !lochan_sql(session->connection, "USE IDENTIFIER(:name)", &options, NULL, &error) ||
           srv_fail_with(failure, error);
}

static bool enlist(srv_session *session, srv_failure *failure)
{
    srv_server *server = session->server;
    size_t count = 0;
    pthread_mutex_lock(&server->lock);
    for (const srv_session *other = server->sessions; other; other = other->next)
        count++;
    bool fits = count < server->options.max_connections;
    if (fits) {
        session->references++;
        session->next = server->sessions;
        server->sessions = session;
    }
    pthread_mutex_unlock(&server->lock);
    return fits || srv_fail(failure, SRV_LIMIT,
                            "the server has %zu sessions, which is its --max-connections", count);
}

srv_session *srv_session_open(srv_client *client, int64_t protocol, const srv_value *configuration,
                              srv_failure *failure)
{
    srv_session *session = calloc(1, sizeof *session);
    if (!session) {
        srv_fail_memory(failure);
        return NULL;
    }
    session->server = client->server;
    session->references = 1;
    session->protocol = protocol;
    session->owner = client->is_http ? NULL : client;
    session->used_at = srv_now();
    memcpy(session->user, client->user, sizeof session->user);
    pthread_mutex_init(&session->turn, NULL);
    bool is_open = getentropy(&session->handle, sizeof session->handle)
                       ? srv_fail_system(failure, "make", "a handle")
                       : connect_session(session, failure);
    for (const srv_value *key = configuration ? configuration->first : NULL; is_open && key;
         key = key->next->next)
        is_open = configure(session, key->text, key->next->text, failure);
    if (is_open && enlist(session, failure))
        return session;
    srv_session_drop(session);
    return NULL;
}

srv_session *srv_session_find(srv_client *client, const srv_value *identifier, srv_failure *failure)
{
    pthread_mutex_lock(&client->server->lock);
    srv_session *session = client->server->sessions;
    while (session && !(srv_handle_is(&session->handle, identifier) &&
                        strcmp(session->user, client->user) == 0))
        session = session->next;
    if (session) {
        session->references++;
        session->used_at = srv_now();
    }
    pthread_mutex_unlock(&client->server->lock);
    if (!session) /* clients look for the first words, and then connect again */
        srv_fail(failure, SRV_NO_HANDLE,
                 "Invalid SessionHandle: it was closed, or idle for too long");
    return session;
}

void srv_session_drop(srv_session *session)
{
    if (!session || --session->references > 0)
        return;
    lochan_connection_close(session->connection);
    pthread_mutex_destroy(&session->turn);
    free(session);
}

void srv_session_close(srv_session *session, srv_stop why)
{
    srv_server *server = session->server;
    pthread_mutex_lock(&server->lock);
    srv_session **place = &server->sessions;
    while (*place && *place != session)
        place = &(*place)->next;
    if (*place) {
        *place = session->next;
        session->references--; /* the caller has another */
    }
    session->is_closed = true;
    pthread_mutex_unlock(&server->lock);
    srv_operations_close(session, NULL, why);
}

void srv_sessions_close(srv_server *server, const srv_client *owner, int64_t cutoff, srv_stop why)
{
    for (;;) {
        pthread_mutex_lock(&server->lock);
        srv_session *session = server->sessions;
        while (session && !(owner && session->owner == owner) && session->used_at >= cutoff)
            session = session->next;
        if (session)
            session->references++;
        pthread_mutex_unlock(&server->lock);
        if (!session)
            return;
        srv_session_close(session, why);
        srv_session_drop(session);
    }
}
