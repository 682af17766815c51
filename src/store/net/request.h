/* request.h: one HTTP request with its reply. */
#pragma once

#include "base/bytes.h"
#include "store/location.h"
#include "store/net/policy.h"

/* A block. From being sent until it is done it belongs to the client's thread, which gives it up
 * once nobody else holds it. */
struct lc_request {
    lc_policy *policy;
    const char *verb, *location; /* for errors: could not <verb> "<location>" */
    const char *method;
    const char *origin, *path; /* "https://host:port", and the encoded path */
    lc_pairs query, headers;   /* not encoded; header names are in lower case */
    const char *raw_query;     /* encoded already; or NULL */
    lc_str body;
    void *body_block;        /* retained; let go once the request has succeeded */
    lc_input *body_file;     /* a local file to send instead; retained */
    int also_fine;           /* a status besides 2xx that the caller will handle */
    bool is_background;      /* it may wait behind others */
    bool is_commit;          /* an interrupt lets it finish, if that is soon */
    bool follows;            /* redirects, without its credentials */
    bool is_local;           /* to a metadata service: plain HTTP, no proxy, and little patience */
    const char *secret;      /* one that it carries, and no error may show; or NULL */
    const void *credentials; /* those that signed it; retained */

    int status; /* 0 if there was no whole reply, and then `problem` says why */
    char problem[256];
    bool is_unverified, is_forbidden; /* the problem is the certificate; is the policy */
    int tries;
    bool is_doubtful; /* a try whose reply is not this one may have taken effect */
    lc_bytes reply, reply_headers;

    struct lc_transfer *transfer; /* the client's */
    atomic_bool is_done;
    bool ran_out; /* of memory, while it was being put together */
    lc_arena arena;
};

/* `url` may have a path and a query, both encoded. */
LC_MUST_USE lc_status lc_request_make(lc_ctx *cx, lc_policy *policy, const char *method,
                                      const char *url, lc_request **out);

/* Running out of memory in these is reported when the request is sent. */
void lc_request_add_path(lc_ctx *cx, lc_request *request, const char *text, bool keeps_slashes);
/* These replace a value of the same name, and do nothing for a NULL one. */
void lc_request_query(lc_ctx *cx, lc_request *request, const char *name, const char *value);
void lc_request_header(lc_ctx *cx, lc_request *request, const char *name, const char *value);
/* A text that lives as long as the request. */
LC_PRINTF(3, 4)
const char *lc_request_text(lc_ctx *cx, lc_request *request, const char *format, ...);
/* Shares the bytes' block. */
void lc_request_body(lc_request *request, lc_bytes *bytes);

static inline uint64_t lc_request_body_size(const lc_request *request)
{
    return request->body_file ? request->body_file->size : request->body.size;
}

/* Sorted by name, as signatures want them. */
void lc_request_sort(lc_request *request);
/* "a=1&b=2", encoded. */
void lc_add_form(lc_bytes *out, const lc_pairs *pairs);
void lc_request_add_url(lc_bytes *out, const lc_request *request);

/* Empty if the reply has none. */
lc_str lc_reply_header(const lc_request *request, const char *name);
static inline lc_str lc_reply_body(const lc_request *request)
{
    return (lc_str){request->reply.data, request->reply.size};
}
bool lc_reply_mentions(const lc_request *request, const char *text);
