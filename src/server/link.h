/* link.h: the bytes of one client, with or without TLS. No wait goes past the deadline. */
#pragma once

#include "server/tls.h"

typedef struct {
    int fd; /* which does not block */
    srv_tls_stream *tls;
    int64_t deadline; /* as by srv_now */
    size_t at, end;
    char buffer[16384];
} srv_link;

/* Milliseconds on a clock that never goes back. */
int64_t srv_now(void);
/* Moves the deadline to that many seconds from now. */
void srv_link_allow(srv_link *link, size_t seconds);

/* The next byte, which is not consumed; -1 if none comes. */
int srv_link_peek(srv_link *link);
bool srv_link_read(srv_link *link, void *into, size_t size);
/* Fails once the client has taken nothing for `patience` seconds. */
bool srv_link_write(srv_link *link, const void *data, size_t size, size_t patience);
/* Whether the client has hung up. It does not wait. */
bool srv_link_is_gone(const srv_link *link);
