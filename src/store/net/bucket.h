/* bucket.h: one bucket, container or host, and what a service must supply to reach it. */
#pragma once

#include <pthread.h>

#include "store/errors.h"
#include "store/net/client.h"
#include "store/net/document.h"
#include "store/net/web_time.h"

typedef struct lc_bucket lc_bucket;

/* An immutable block. With no member set, requests go unsigned. */
typedef struct {
    const char *source; /* for errors: "the profile dev" */
    const char *id, *secret, *token, *signature;
    int64_t expires; /* microseconds; 0 for never */
    bool may_change; /* looking again could give others */
    lc_arena arena;
} lc_credentials;

/* One folder's listing, page by page. */
typedef struct {
    const char *folder, *prefix; /* the latter is a key that ends in a slash, or "" */
    const char *start;           /* the key after which entries are wanted; or NULL */
    const char *page;            /* what names the next page; NULL at the start and at the end */
    lc_list_options options;
    bool wants_one; /* to learn only whether anything is there */
    bool saw_any;
    lc_arena *arena;
    lc_entries *entries;
} lc_pages;

/* An object that goes up in parts. */
typedef struct {
    const char *location;
    const char *id; /* NULL until it has begun */
    lc_names receipts;
    uint64_t size; /* of the parts asked for so far */
    lc_arena arena;
} lc_upload;

typedef struct {
    lc_service_kind kind;
    const char *noun; /* "bucket" */
    /* Sets the bucket's name, url and whatever else is the service's. */
    lc_status (*configure)(lc_ctx *cx, lc_bucket *bucket);
    lc_status (*find_credentials)(lc_ctx *cx, lc_bucket *bucket, lc_credentials *out);
    /* It may be called again on the same request. */
    lc_status (*sign)(lc_ctx *cx, lc_bucket *bucket, const lc_credentials *credentials,
                      lc_request *request);
    bool (*is_transient)(const lc_request *request);
    /* Optional: learns from a refusal, and returns whether the request is worth sending again. */
    bool (*learn)(lc_bucket *bucket, const lc_request *request);

    /* Functions that ask make a request, and leave sending it to the caller. */
    lc_status (*ask_range)(lc_ctx *cx, lc_bucket *bucket, const char *location, uint64_t offset,
                           size_t size, lc_request **out);
    bool has_bare_ranges; /* their replies do not describe the object */
    const char *tag_header;
    /* Of one object, or of a folder where the service has those. */
    lc_status (*stat)(lc_ctx *cx, lc_bucket *bucket, const char *location, lc_entry *out);
    lc_status (*list_page)(lc_ctx *cx, lc_bucket *bucket, lc_pages *pages);
    bool has_folders;

    /* The rest is NULL in a service that cannot write, and the uploads where a put has no limit. */
    lc_status (*ask_put)(lc_ctx *cx, lc_bucket *bucket, const char *location, bool if_absent,
                         lc_request **out);
    /* Optional: the body of a conditional put, where that is more than the contents. */
    void (*wrap_commit)(lc_ctx *cx, lc_bucket *bucket, lc_request *request, lc_str contents,
                        lc_bytes *body);
    lc_status (*begin_upload)(lc_ctx *cx, lc_bucket *bucket, lc_upload *upload);
    lc_status (*ask_part)(lc_ctx *cx, lc_bucket *bucket, const lc_upload *upload, size_t number,
                          size_t size, bool is_last, lc_request **out);
    /* Optional: called in order on each part that was accepted. */
    lc_status (*took_part)(lc_ctx *cx, lc_bucket *bucket, lc_upload *upload, lc_request *part);
    lc_status (*complete_upload)(lc_ctx *cx, lc_bucket *bucket, lc_upload *upload, size_t parts);
    lc_status (*abort_upload)(lc_ctx *cx, lc_bucket *bucket, const lc_upload *upload);
    bool has_serial_parts;
    /* Lowers `count` to as many as the request deletes. */
    lc_status (*ask_remove)(lc_ctx *cx, lc_bucket *bucket, const char *const *locations,
                            size_t *count, lc_request **out);
    /* Optional: finds failures in a reply that says all is well. */
    lc_status (*check_removal)(lc_ctx *cx, lc_bucket *bucket, lc_request *request);
    /* Where there is this, a file that must appear whole is written under another name first. */
    lc_status (*rename)(lc_ctx *cx, lc_bucket *bucket, const char *from, const char *to,
                        bool replaces, bool *is_doubtful);
} lc_service;

extern const lc_service lc_s3_service, lc_azure_service, lc_gcs_service, lc_hdfs_service,
    lc_web_service;

enum { LC_REGION_SIZE = 40 };

/* A block, for any number of threads. */
struct lc_bucket {
    const lc_service *service;
    lc_client *client;
    lc_policy *policy;
    const lc_options *options;
    const char *root, *host; /* "s3://lake", and "lake" */
    const char *name;
    const char *url;     /* under which its objects lie, without a last slash */
    const char *account; /* Azure's */
    bool is_vendors;     /* the endpoint is the vendor's own, so conditions are known to hold */
    atomic_bool keeps_conditions;
    lc_runtime spare; /* with memory of its own, for cleaning up */

    bool is_region_chosen; /* by the user */
    pthread_mutex_t lock;  /* guards the region */
    char region[LC_REGION_SIZE];
    pthread_mutex_t renewal; /* guards the next two, and is held while credentials are fetched */
    const lc_credentials *credentials;
    int64_t renew_at;
    lc_arena arena;
};

/* Sends nothing. */
LC_MUST_USE lc_status lc_bucket_open(lc_ctx *cx, lc_client *client, const lc_service *service,
                                     lc_str root, const lc_pairs *options, lc_bucket **out);
LC_MUST_USE lc_status lc_bucket_identify(lc_ctx *cx, lc_bucket *bucket, lc_access *out);
/* What follows the root and its slash. */
const char *lc_bucket_key(const lc_bucket *bucket, const char *location);

/* A request for the bucket's URL, and under it the location's key if `names_key`. */
LC_MUST_USE lc_status lc_bucket_request(lc_ctx *cx, lc_bucket *bucket, const char *method,
                                        const char *verb, const char *location, bool names_key,
                                        lc_request **out);
/* The same for any URL. */
LC_MUST_USE lc_status lc_bucket_request_url(lc_ctx *cx, lc_bucket *bucket, const char *method,
                                            const char *verb, const char *location, const char *url,
                                            lc_request **out);
LC_MUST_USE lc_status lc_bucket_send(lc_ctx *cx, lc_bucket *bucket, lc_request *request);
/* Waits, renews refused credentials once, and turns a reply that is not fine into an error. */
LC_MUST_USE lc_status lc_bucket_await(lc_ctx *cx, lc_bucket *bucket, lc_request *request);
/* Sends and awaits. With a `reply`, the body must be a document, which the request keeps. */
LC_MUST_USE lc_status lc_bucket_call(lc_ctx *cx, lc_bucket *bucket, lc_request *request,
                                     const lc_node **reply);

/* A context for cleaning up, which is never cancelled and has memory whatever the engine lacks. */
typedef struct {
    lc_ctx cx;
    lc_job job;
} lc_chore;
lc_ctx *lc_chore_begin(lc_chore *chore, lc_bucket *bucket);

/* ---- For services: refusal.c and services.c ---- */

/* The error for a request that is done, and not fine. */
LC_MUST_USE lc_status lc_bucket_fail(lc_ctx *cx, lc_bucket *bucket, lc_request *request);
/* The error for a reply that lacks something. */
LC_MUST_USE lc_status lc_reply_fail(lc_ctx *cx, const lc_request *request, const char *lack);
/* What the server said, in one line without secrets. `code` is NULL if it gave none. */
typedef struct {
    const char *code;
    char words[400];
} lc_refusal;
LC_MUST_USE lc_status lc_reply_refusal(lc_ctx *cx, lc_request *request, lc_refusal *out);

/* An ask_range and a stat for objects that answer to plain GET and HEAD. */
LC_MUST_USE lc_status lc_plain_ask_range(lc_ctx *cx, lc_bucket *bucket, const char *location,
                                         uint64_t offset, size_t size, lc_request **out);
LC_MUST_USE lc_status lc_plain_stat(lc_ctx *cx, lc_bucket *bucket, const char *location,
                                    lc_entry *out);
void lc_request_range(lc_ctx *cx, lc_request *request, uint64_t offset, size_t size);
/* The size, time and tag of the whole object, from a reply's headers. False without a size. */
bool lc_reply_describe(const lc_bucket *bucket, const lc_request *request, lc_entry *out);

/* Takes one key of a page, of an object or of a folder. `time` and `tag` may be NULL. */
LC_MUST_USE lc_status lc_pages_add(lc_ctx *cx, lc_pages *pages, const char *key, lc_entry entry,
                                   const char *time, const char *tag);
/* Sets the bucket's url to an endpoint, less its last slashes, and `more`. */
LC_MUST_USE lc_status lc_bucket_set_url(lc_ctx *cx, lc_bucket *bucket, const char *endpoint,
                                        const char *more);
/* Refuses a name that could change the meaning of a host or a path. */
LC_MUST_USE lc_status lc_bucket_check_name(lc_ctx *cx, const lc_bucket *bucket, const char *what,
                                           const char *name);
