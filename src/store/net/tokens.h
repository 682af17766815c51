/* tokens.h: what the services share in finding credentials. Texts go to the credentials' arena. */
#pragma once

#include "store/net/bucket.h"

/* A local file, without the white space around it. If it may be missing and is, `*out` is NULL. */
LC_MUST_USE lc_status lc_read_local(lc_ctx *cx, lc_arena *arena, const char *path,
                                    bool may_be_missing, const char **out);
/* A path under the user's home folder; NULL if there is none. */
LC_MUST_USE lc_status lc_home_path(lc_ctx *cx, lc_arena *arena, const char *name, const char **out);

/* Whether a metadata service may be asked. Some vendors have a switch of their own too. */
bool lc_may_ask_metadata(const lc_bucket *bucket);

/* A request to an endpoint, less its last slash, and a path that starts with one or is "". */
LC_MUST_USE lc_status lc_token_request(lc_ctx *cx, lc_bucket *bucket, const char *method,
                                       const char *endpoint, const char *path, lc_request **out);
/* Sends these pairs as a form, leaving out NULL values. No error will show the secret one. */
void lc_token_form(lc_ctx *cx, lc_request *request, const lc_pair *pairs, size_t count,
                   const char *secret);
/* Sends it as it is, and waits. Errors name `source`. `reply` may be NULL, as in lc_bucket_call. */
LC_MUST_USE lc_status lc_token_call(lc_ctx *cx, lc_bucket *bucket, lc_request *request,
                                    const char *source, const lc_node **reply);
/* The same for a request that OAuth answers with an access token. */
LC_MUST_USE lc_status lc_token_fetch(lc_ctx *cx, lc_bucket *bucket, lc_request *request,
                                     const char *source, lc_credentials *out);
/* Runs a shell command that prints JSON. `reply` is NULL if it prints something else. */
LC_MUST_USE lc_status lc_token_run(lc_ctx *cx, const char *command, const char *source,
                                   lc_arena *arena, const lc_node **reply);
/* Takes the access token out of a reply. */
LC_MUST_USE lc_status lc_token_take(lc_ctx *cx, const lc_node *reply, const char *source,
                                    lc_credentials *out);
/* The error when a whole chain has found nothing. `status` is that of the metadata service. */
LC_MUST_USE lc_status lc_fail_no_credentials(lc_ctx *cx, lc_status status, const char *vendor,
                                             const char *hint);
/* Sets the header for a token, if the credentials have one. */
void lc_sign_as_bearer(lc_ctx *cx, const lc_credentials *credentials, lc_request *request);
