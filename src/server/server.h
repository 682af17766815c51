/* server.h: HiveServer2's protocol over one engine. This is all that the command sees of it. */
#pragma once

#include "lochan.h"

typedef struct {
    const char *error_class, *sqlstate;
    char message[4096];
} srv_failure;

/* Zero asks for the default. Times are in seconds. */
typedef struct {
    const char *host, *port;
    const char *users, *tls_certificate, *tls_key; /* paths */
    bool allow_writes, allow_paths, allow_settings, allow_insecure;
    size_t max_connections, idle_timeout, stall_timeout, query_timeout, drain_timeout;
    uint64_t max_frame_size;
} srv_options;

/* What the program around the server provides. The functions are called on any thread. */
typedef struct {
    lochan_engine *engine;
    const char *warehouse;
    const lochan_pair *settings, *storage_options;
    size_t setting_count, storage_option_count;
    void (*say)(const char *label, const char *message);
    bool (*must_stop)(void);
} srv_host;

/* Serves until `must_stop`, then drains. Returns false if it could not start. */
bool srv_serve(const srv_host *host, const srv_options *options, srv_failure *failure);

/* Adds a user to a file of users, or changes the password. The file is created if need be. */
bool srv_set_password(const char *path, const char *user, const char *password,
                      srv_failure *failure);
