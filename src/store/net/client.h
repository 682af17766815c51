/* client.h: sends requests, many at once, and tries again after passing faults.
 *
 * One thread of its own drives libcurl, so requests go on while the pool computes. It starts with
 * the first request, and again in the child of a fork.
 */
#pragma once

#include "store/net/request.h"

/* A block, for any number of threads. It must outlive the waits, not the requests. */
typedef struct lc_client lc_client;

LC_MUST_USE lc_status lc_client_open(lc_ctx *cx, lc_client **out);
/* Returns at once, unless too many bytes are waiting to go out. A request that is done may be sent
 * again. Dropping a request cancels it. */
LC_MUST_USE lc_status lc_client_send(lc_ctx *cx, lc_client *client, lc_request *request);
/* Fails only if the job is cancelled; the request then says how it went. One thread waits. */
LC_MUST_USE lc_status lc_client_wait(lc_ctx *cx, lc_client *client, lc_request *request);
/* For the other threads that need the request: waits a little while, or until it is done. */
LC_MUST_USE lc_status lc_client_pause(lc_ctx *cx, lc_client *client, const lc_request *request);
