/* server.c: all that one client sends, over a socket pair: bare Thrift, SASL frames or HTTP. */
#include "fuzz.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "server/state.h"

enum { LONGEST_INPUT = 4096 };

static atomic_int warnings;

static void say(const char *label, const char *message)
{
    (void)label, (void)message;
    warnings++;
}

static bool never(void)
{
    return false;
}

static bool run(trial *t, lc_str input)
{
    srv_host host = {t->engine, "/lake", .say = say, .must_stop = never};
    srv_server server = {&host,
                         {.max_connections = 2,
                          .idle_timeout = 60,
                          .stall_timeout = 60,
                          .query_timeout = 1,
                          .max_frame_size = 1 << 20},
                         .lock = PTHREAD_MUTEX_INITIALIZER,
                         .changed = PTHREAD_COND_INITIALIZER};
    int ends[2];
    size_t size = LC_MIN(input.size, LONGEST_INPUT);
    CHECK(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) == 0);
    CHECK(write(ends[0], input.data, size) == (ssize_t)size);
    close(ends[0]);
    srv_client client = {.server = &server, .link = {ends[1]}};
    warnings = 0;
    srv_converse(&client);
    bool is_accepted = !warnings && srv_link_peek(&client.link) < 0;
    srv_sessions_close(&server, NULL, INT64_MAX, SRV_BY_SHUTDOWN);
    pthread_mutex_lock(&server.lock);
    while (server.thread_count)
        srv_await(&server);
    pthread_mutex_unlock(&server.lock);
    CHECK(!server.sessions && !server.operations);
    close(ends[1]);
    return is_accepted;
}

/* ---- Seeds ---- */

typedef enum { BARE, SASL, HTTP } transport;

static void put_fields(srv_buffer *out, const char *call, const char *text)
{
    static const char handle[] = "hhhhhhhhhhhhhhhh";
    if (strcmp(call, "OpenSession") == 0) {
        srv_put_number(out, 1, SRV_I32, 9);
        srv_put_map(out, 4, SRV_STRING, 1);
        srv_put_string(out, "use:database", strlen("use:database"));
        srv_put_string(out, "default", strlen("default"));
        return;
    }
    srv_put_field(out, 1, SRV_STRUCT);
    srv_put_field(out, 1, SRV_STRUCT);
    srv_put_text(out, 1, handle);
    srv_put_text(out, 2, handle);
    srv_put_stop(out);
    srv_put_stop(out);
    if (strcmp(call, "FetchResults") == 0) {
        srv_put_number(out, 2, SRV_I32, 0);
        srv_put_number(out, 3, SRV_I64, 2);
        srv_put_number(out, 4, SRV_I16, 0);
    } else if (strcmp(call, "GetInfo") == 0) {
        srv_put_number(out, 2, SRV_I32, 17);
    } else if (strcmp(call, "ExecuteStatement") == 0) {
        srv_put_text(out, 2, text);
        srv_put_number(out, 4, SRV_BOOL, true);
        srv_put_number(out, 5, SRV_I64, 1);
    } else if (strcmp(call, "GetTables") == 0) {
        srv_put_text(out, 3, "de\\_%");
        srv_put_list(out, 5, SRV_STRING, 1);
        srv_put_string(out, "TABLE", strlen("TABLE"));
    }
}

static void put_call(srv_buffer *out, transport way, const char *call, const char *text)
{
    SCOPED(srv_buffer) message = {0};
    char head[160];
    srv_put_integer(&message, 0x80010001, 4);
    srv_put_string(&message, call, strlen(call));
    srv_put_integer(&message, 1, 4);
    srv_put_field(&message, 1, SRV_STRUCT);
    put_fields(&message, call, text);
    srv_put_stop(&message);
    srv_put_stop(&message);
    int size = snprintf(head, sizeof head,
                        "POST / HTTP/1.1\r\nContent-Type: application/x-thrift\r\n"
                        "Authorization: Basic dTpw\r\nContent-Length: %zu\r\n\r\n",
                        message.size);
    srv_put(out, head, way == HTTP ? (size_t)size : 0);
    srv_put_integer(out, (int64_t)message.size, way == SASL ? 4 : 0);
    srv_put(out, message.data, message.size);
}

static void seed(trial *t)
{
    static const char *const conversations[][2] = {
        {"GetInfo CloseSession"},
        {"ExecuteStatement GetOperationStatus GetResultSetMetadata FetchResults CloseOperation",
         "SELECT id, id > 0, 1Y, 1S, 1F, NULL, 'a', X'00', array(1.5) FROM range(3)"},
        {"ExecuteStatement CancelOperation FetchResults", "SELECT 1 / 0"},
        {"GetTables FetchResults"},
        {"GetCatalogs FetchResults"},
    };
    for (size_t i = 0; i < 3 * LC_COUNT(conversations); i++) {
        SCOPED(srv_buffer) out = {0};
        transport way = (transport)(i % 3);
        if (way == SASL) {
            srv_put_integer(&out, 1, 1);
            srv_put_string(&out, "PLAIN", 5);
            srv_put_integer(&out, 2, 1);
            srv_put_string(&out, "\0u\0p", 4);
        }
        put_call(&out, way, "OpenSession", NULL);
        for (lc_str calls = lc_str_of(conversations[i / 3][0]); calls.size;)
            put_call(&out, way, trial_text(t, take_until(&calls, " ")), conversations[i / 3][1]);
        add_seed(t, -1, (lc_str){out.data, out.size});
    }
}

const fuzz_target server_target = {"server", run, seed, SHAPE_PACKED, 0, LONGEST_INPUT};
