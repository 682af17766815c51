/* tls.h: libssl. Only a server that uses it loads it, so that no other run pays for it. */
#pragma once

#include "server/server.h"

#include <sys/types.h>

typedef struct ssl_ctx_st srv_tls;
typedef struct ssl_st srv_tls_stream;

/* Call it before there are other threads. NULL is a failure. */
srv_tls *srv_tls_open(const char *certificate, const char *key, srv_failure *failure);
void srv_tls_close(srv_tls *tls);

/* The handshake is part of the first transfer. */
srv_tls_stream *srv_tls_accept(srv_tls *tls, int fd);
void srv_tls_end(srv_tls_stream *stream);
/* Returns the bytes moved. If none were, *wanted is the event to wait for, or 0 at the end. */
ssize_t srv_tls_transfer(srv_tls_stream *stream, bool writes, void *data, int size, short *wanted);
