/* transfer.h: one request in libcurl's hands. The client's thread calls these, but the first. */
#pragma once

#include "store/net/libraries.h"
#include "store/net/request.h"

/* A block that its request owns. */
typedef struct lc_transfer {
    lc_request *request, *next;
    const lc_curl *curl;
    CURL *handle;
    struct curl_slist *headers;
    lc_bytes url;
    uint64_t sent; /* of the body, in this try */
    int sends;     /* in this try: libcurl itself sends again on a connection that proved dead */
    int redirects;
    int64_t first_try, not_before; /* milliseconds */
    size_t weight;                 /* what the client counts as waiting to go out */
    int process;
} lc_transfer;

/* Readies a request to be sent. */
LC_MUST_USE lc_status lc_transfer_make(lc_ctx *cx, const lc_curl *curl, lc_request *request);
/* Makes the handle for one try; false, with the request's problem set, if it cannot. */
bool lc_transfer_start(lc_transfer *self, int64_t now);
/* Takes in how the try went. True if there is to be another, at `not_before`. */
bool lc_transfer_judge(lc_transfer *self, CURLcode result, int64_t now);
/* Frees the handle. */
void lc_transfer_stop(lc_transfer *self);
