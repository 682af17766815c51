/* azure.h: how Azure's storage knows who is asking. */
#pragma once

#include "store/net/bucket.h"

/* One field of the connection string, such as "AccountKey"; or NULL. */
LC_MUST_USE lc_status lc_azure_connection_field(lc_ctx *cx, const lc_bucket *bucket,
                                                lc_arena *arena, const char *name,
                                                const char **out);
bool lc_azure_is_emulated(const lc_bucket *bucket);

LC_MUST_USE lc_status lc_azure_find_credentials(lc_ctx *cx, lc_bucket *bucket, lc_credentials *out);
LC_MUST_USE lc_status lc_azure_sign(lc_ctx *cx, lc_bucket *bucket,
                                    const lc_credentials *credentials, lc_request *request);
