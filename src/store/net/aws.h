/* aws.h: what S3 takes from the rest of AWS: profiles, credentials and signatures. */
#pragma once

#include "store/net/bucket.h"

/* The settings of a profile in the shared files; the one in force if `name` is NULL. */
LC_MUST_USE lc_status lc_aws_read_profile(lc_ctx *cx, const lc_bucket *bucket, const char *name,
                                          lc_arena *arena, lc_pairs *out);
LC_MUST_USE lc_status lc_aws_find_credentials(lc_ctx *cx, lc_bucket *bucket, lc_credentials *out);

/* Signature Version 4. Every header that the request has is signed. */
LC_MUST_USE lc_status lc_aws_sign(lc_ctx *cx, const lc_credentials *credentials,
                                  const char *service, const char *region, bool signs_body,
                                  lc_request *request);
/* The region in force, which may change once: when S3 tells where a bucket is. */
void lc_aws_region(lc_bucket *bucket, char out[LC_REGION_SIZE]);
static inline const char *lc_aws_domain(const char *region)
{
    return lc_str_starts_with(lc_str_of(region), "cn-") ? "amazonaws.com.cn" : "amazonaws.com";
}
