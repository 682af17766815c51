/* remote.h: a bucket as a store. */
#pragma once

#include "store/net/bucket.h"

typedef struct lc_recent lc_recent;

/* A block. */
typedef struct {
    lc_store store;
    lc_bucket *bucket;
    lc_recent *recent;
} lc_remote;

static inline lc_bucket *lc_bucket_of(lc_store *store)
{
    return ((lc_remote *)store)->bucket;
}

LC_MUST_USE lc_status lc_remote_open(lc_ctx *cx, lc_bucket *bucket, lc_store **out);

/* ---- Its parts ---- */

LC_MUST_USE lc_status lc_download_open(lc_ctx *cx, lc_store *store, const char *location,
                                       lc_input **out);
/* An input whose first request is on its way. `kept` is how many bytes that is for. */
LC_MUST_USE lc_status lc_download_start(lc_ctx *cx, lc_bucket *bucket, const char *location,
                                        const lc_entry *known, lc_input **out, size_t *kept);
/* Another input that shares only the first request; NULL if that has failed. */
LC_MUST_USE lc_status lc_download_share(lc_ctx *cx, lc_input *input, lc_input **out);

/* The objects that were last opened ahead with a tag. A block. */
LC_MUST_USE lc_status lc_recent_open(lc_ctx *cx, lc_recent **out);
LC_MUST_USE lc_status lc_recent_open_ahead(lc_ctx *cx, lc_store *store, const char *location,
                                           const lc_entry *known, lc_input **out);

LC_MUST_USE lc_status lc_upload_create(lc_ctx *cx, lc_store *store, const char *location,
                                       lc_create_mode mode, lc_output **out);

LC_MUST_USE lc_status lc_remote_put_if_absent(lc_ctx *cx, lc_store *store, const char *location,
                                              lc_str contents);
LC_MUST_USE lc_status lc_remote_put_hint(lc_ctx *cx, lc_store *store, const char *location,
                                         lc_str contents);

/* A hidden name beside a location. */
LC_MUST_USE lc_status lc_remote_temporary(lc_ctx *cx, lc_arena *arena, const char *location,
                                          const char **out);
/* Deletes one object, where there is no use for an error. */
void lc_remote_discard(lc_bucket *bucket, const char *location);
