/* google.h: Google's service accounts and application default credentials. */
#pragma once

#include "store/net/bucket.h"

/* The JSON key or credentials file in force; NULL if there is none. */
LC_MUST_USE lc_status lc_google_read_key(lc_ctx *cx, const lc_bucket *bucket, lc_arena *arena,
                                         const lc_node **out);
LC_MUST_USE lc_status lc_google_find_credentials(lc_ctx *cx, lc_bucket *bucket,
                                                 lc_credentials *out);
