/* listen.c: the server's life: its checks, its socket, its threads, and draining. */
#include "server/state.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { STACK_SIZE = 8 << 20, GRACE_MS = 1000, LONGEST_SECONDS = 1000000000 };

/* ---- Threads ---- */

typedef struct {
    srv_server *server;
    void (*run)(void *);
    void *argument;
} task;

static void count_thread(srv_server *server, bool begins)
{
    pthread_mutex_lock(&server->lock);
    server->thread_count = begins ? server->thread_count + 1 : server->thread_count - 1;
    pthread_cond_broadcast(&server->changed);
    pthread_mutex_unlock(&server->lock);
}

static void *run_task(void *block)
{
    task self = *(task *)block;
    free(block);
    self.run(self.argument);
    count_thread(self.server, false);
    return NULL;
}

bool srv_spawn(srv_server *server, void (*run)(void *), void *argument)
{
    task *self = malloc(sizeof *self);
    if (!self)
        return false;
    *self = (task){server, run, argument};
    pthread_attr_t attributes;
    pthread_t thread;
    sigset_t all, before;
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    count_thread(server, true);
    sigfillset(&all); /* signals are for the thread that listens */
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int failed = pthread_create(&thread, &attributes, run_task, self);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    if (failed) {
        free(self);
        count_thread(server, false);
    }
    return !failed;
}

void srv_await(srv_server *server)
{
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_nsec += SRV_TICK_MS * 1000000L;
    until.tv_sec += until.tv_nsec / 1000000000;
    until.tv_nsec %= 1000000000;
    pthread_cond_timedwait(&server->changed, &server->lock, &until);
}

/* ---- Clients ---- */

static void dismiss(srv_client *client)
{
    srv_server *server = client->server;
    srv_sessions_close(server, client, INT64_MIN, SRV_BY_CLIENT);
    pthread_mutex_lock(&server->lock);
    srv_client **place = &server->clients;
    while (*place != client)
        place = &(*place)->next;
    *place = client->next;
    server->client_count--;
    pthread_mutex_unlock(&server->lock);
    srv_tls_end(client->link.tls);
    close(client->link.fd);
    free(client);
}

static void attend(void *block)
{
    srv_client *client = block;
    if (client->server->tls)
        client->link.tls = srv_tls_accept(client->server->tls, client->link.fd);
    if (client->link.tls || !client->server->tls)
        srv_converse(client);
    dismiss(client);
}

static void welcome(srv_server *server, int fd)
{
    const int on = 1;
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on);
    pthread_mutex_lock(&server->lock);
    srv_client *client =
        server->client_count < server->options.max_connections ? calloc(1, sizeof *client) : NULL;
    if (client) {
        client->next = server->clients;
        client->server = server;
        client->link.fd = fd;
        server->clients = client;
        server->client_count++;
    }
    pthread_mutex_unlock(&server->lock);
    if (!client) {
        server->host->say("warning", "turned a client away: --max-connections is reached");
        close(fd);
    } else if (!srv_spawn(server, attend, client)) {
        dismiss(client);
    }
}

/* ---- The socket ---- */

static bool is_loopback(const struct sockaddr *address)
{
    if (address->sa_family == AF_INET)
        return ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr) >> 24 == 127;
    return address->sa_family == AF_INET6 &&
           IN6_IS_ADDR_LOOPBACK(&((const struct sockaddr_in6 *)address)->sin6_addr);
}

static bool bind_to(const srv_options *options, const struct addrinfo *address, int *fd,
                    srv_failure *failure)
{
    const int on = 1;
    if (!is_loopback(address->ai_addr) && !options->allow_insecure &&
        !(options->users && options->tls_key))
        return srv_fail(failure, SRV_BAD_OPTION,
                        "\"%s\" is not a loopback address, so it needs both --users and "
                        "--tls-certificate, or else --allow-insecure",
                        options->host);
    *fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (*fd < 0 || setsockopt(*fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) ||
        bind(*fd, address->ai_addr, address->ai_addrlen) || listen(*fd, SOMAXCONN))
        return srv_fail(failure, SRV_IO, "could not listen on port %s of %s: %s", options->port,
                        options->host, strerror(errno));
    return true;
}

static bool open_socket(const srv_options *options, int *fd, srv_failure *failure)
{
    struct addrinfo hints = {.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM}, *found;
    int cause = getaddrinfo(options->host, options->port, &hints, &found);
    if (cause)
        return srv_fail(failure, SRV_BAD_OPTION, "could not find the host \"%s\": %s",
                        options->host, gai_strerror(cause));
    const struct addrinfo *address = found;
    while (address && address->ai_family != AF_INET) /* which more clients try */
        address = address->ai_next;
    bool is_open = bind_to(options, address ?: found, fd, failure);
    freeaddrinfo(found);
    return is_open;
}

static void announce(const srv_server *server, int fd)
{
    const srv_options *options = &server->options;
    struct sockaddr_storage address = {0};
    socklen_t size = sizeof address;
    char host[NI_MAXHOST] = "", port[NI_MAXSERV] = "", text[NI_MAXHOST + 256];
    if (getsockname(fd, (struct sockaddr *)&address, &size) == 0)
        getnameinfo((struct sockaddr *)&address, size, host, sizeof host, port, sizeof port,
                    NI_NUMERICHOST | NI_NUMERICSERV);
    bool is_v6 = address.ss_family == AF_INET6;
    (void)snprintf(text, sizeof text, "listening on jdbc:hive2://%s%s%s:%s/%s (%s, %s, %s)",
                   is_v6 ? "[" : "", host, is_v6 ? "]" : "", port, server->tls ? ";ssl=true" : "",
                   options->allow_writes ? "writes allowed" : "read-only",
                   options->allow_paths ? "paths allowed" : "catalog tables only",
                   options->users ? "with passwords" : "no passwords");
    server->host->say(NULL, text);
}

/* ---- The server ---- */

static size_t seconds_or(size_t given, size_t fallback)
{
    return !given ? fallback : given < LONGEST_SECONDS ? given : LONGEST_SECONDS;
}

static bool prepare(srv_server *server, srv_failure *failure)
{
    srv_options *options = &server->options;
    options->host = options->host ?: "127.0.0.1";
    options->port = options->port ?: "10000";
    options->max_connections = options->max_connections ?: 200;
    options->max_frame_size = options->max_frame_size ?: 16 << 20;
    options->idle_timeout = seconds_or(options->idle_timeout, 3600);
    options->stall_timeout = seconds_or(options->stall_timeout, 300);
    options->query_timeout = seconds_or(options->query_timeout, 3600);
    options->drain_timeout = seconds_or(options->drain_timeout, 25);
    if (options->port[strspn(options->port, "0123456789")] ||
        strtol(options->port, NULL, 10) > 65535)
        return srv_fail(failure, SRV_BAD_OPTION,
                        "--port takes a number from 0 to 65535, not \"%s\"", options->port);
    if (!options->tls_certificate != !options->tls_key)
        return srv_fail(failure, SRV_BAD_OPTION, "--tls-certificate and --tls-key need each other");
    if (options->users && !srv_users_check(options->users, failure))
        return false;
    if (options->tls_key)
        server->tls = srv_tls_open(options->tls_certificate, options->tls_key, failure);
    return server->tls || !options->tls_key;
}

/* Says whether any statement still runs, or has rows to fetch. */
static bool sweep(srv_server *server)
{
    srv_sessions_close(server, NULL, srv_now() - 1000 * (int64_t)server->options.idle_timeout,
                       SRV_BY_STALL);
    return srv_operations_sweep(server);
}

/* Waits for a tick at most. The listener may be -1. */
static void accept_client(srv_server *server, int listener)
{
    if (poll(&(struct pollfd){.fd = listener, .events = POLLIN}, 1, SRV_TICK_MS) <= 0)
        return;
    int fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd >= 0)
        welcome(server, fd);
    else if (errno != EAGAIN) /* out of descriptors, say: give others time to leave */
        poll(NULL, 0, SRV_TICK_MS);
}

static bool has_http_sessions(srv_server *server)
{
    pthread_mutex_lock(&server->lock);
    const srv_session *session = server->sessions;
    while (session && session->owner)
        session = session->next;
    pthread_mutex_unlock(&server->lock);
    return session != NULL;
}

/* The client of an HTTP session may connect anew for each request, so it must still be let in. */
static void accept_returning(srv_server *server, int *listener)
{
    if (*listener >= 0 && !has_http_sessions(server)) {
        close(*listener);
        *listener = -1;
    }
    accept_client(server, *listener);
}

static void await_threads(srv_server *server, int64_t until)
{
    pthread_mutex_lock(&server->lock);
    while (server->thread_count && srv_now() < until)
        srv_await(server);
    pthread_mutex_unlock(&server->lock);
}

static void drain(srv_server *server, int *listener)
{
    int64_t until = srv_now() + 1000 * (int64_t)server->options.drain_timeout;
    server->is_draining = true;
    server->host->say(NULL, "draining: statements that have begun may finish");
    while (sweep(server) && srv_now() < until)
        accept_returning(server, listener);
    /* First for clients to say goodbye, and then for the last errors to reach them. */
    for (until = srv_now() + GRACE_MS; has_http_sessions(server) && srv_now() < until;)
        accept_returning(server, listener);
    await_threads(server, srv_now() + GRACE_MS);
    srv_sessions_close(server, NULL, INT64_MAX, SRV_BY_SHUTDOWN);
    await_threads(server, srv_now() + GRACE_MS);
    pthread_mutex_lock(&server->lock);
    for (const srv_client *client = server->clients; client; client = client->next)
        shutdown(client->link.fd, SHUT_RDWR);
    pthread_mutex_unlock(&server->lock);
    await_threads(server, INT64_MAX);
    srv_sessions_close(server, NULL, INT64_MAX, SRV_BY_SHUTDOWN);
}

bool srv_serve(const srv_host *host, const srv_options *options, srv_failure *failure)
{
    srv_server server = {host, *options, .lock = PTHREAD_MUTEX_INITIALIZER,
                         .changed = PTHREAD_COND_INITIALIZER,
                         .logins.lock = PTHREAD_MUTEX_INITIALIZER};
    int listener = -1;
    bool is_ready = prepare(&server, failure) && open_socket(&server.options, &listener, failure);
    if (is_ready) {
        announce(&server, listener);
        for (; !host->must_stop(); sweep(&server))
            accept_client(&server, listener);
        drain(&server, &listener);
    }
    if (listener >= 0)
        close(listener);
    srv_tls_close(server.tls);
    return is_ready;
}
