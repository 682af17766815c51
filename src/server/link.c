#include "server/link.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <time.h>

enum { LONGEST_POLL_MS = 60000, LARGEST_TRANSFER = 1 << 18 };

int64_t srv_now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000LL + time.tv_nsec / 1000000;
}

void srv_link_allow(srv_link *link, size_t seconds)
{
    link->deadline = srv_now() + (int64_t)seconds * 1000;
}

/* Moves at least one byte, or returns 0. */
static size_t transfer(srv_link *link, bool writes, void *data, size_t size)
{
    size = size < LARGEST_TRANSFER ? size : LARGEST_TRANSFER;
    for (int64_t left; (left = link->deadline - srv_now()) > 0;) {
        struct pollfd wait = {.fd = link->fd};
        ssize_t moved;
        if (link->tls) {
            moved = srv_tls_transfer(link->tls, writes, data, (int)size, &wait.events);
        } else {
            moved =
                writes ? send(link->fd, data, size, MSG_NOSIGNAL) : recv(link->fd, data, size, 0);
            if (moved < 0 && (errno == EAGAIN || errno == EINTR))
                wait.events = writes ? POLLOUT : POLLIN;
        }
        if (moved > 0)
            return (size_t)moved;
        if (!wait.events)
            break;
        poll(&wait, 1, left < LONGEST_POLL_MS ? (int)left : LONGEST_POLL_MS);
    }
    return 0;
}

int srv_link_peek(srv_link *link)
{
    if (link->at == link->end) {
        link->at = 0;
        link->end = transfer(link, false, link->buffer, sizeof link->buffer);
    }
    return link->at < link->end ? (uint8_t)link->buffer[link->at] : -1;
}

bool srv_link_read(srv_link *link, void *into, size_t size)
{
    for (size_t done = 0, part; done < size; done += part) {
        if (srv_link_peek(link) < 0)
            return false;
        part = link->end - link->at < size - done ? link->end - link->at : size - done;
        memcpy((char *)into + done, link->buffer + link->at, part);
        link->at += part;
    }
    return true;
}

bool srv_link_write(srv_link *link, const void *data, size_t size, size_t patience)
{
    for (size_t done = 0, part; done < size; done += part) {
        srv_link_allow(link, patience);
        part = transfer(link, true, (char *)data + done, size - done);
        if (!part)
            return false;
    }
    return true;
}

bool srv_link_is_gone(const srv_link *link)
{
    struct pollfd wait = {.fd = link->fd, .events = POLLRDHUP};
    return poll(&wait, 1, 0) > 0;
}
