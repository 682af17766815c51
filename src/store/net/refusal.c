/* refusal.c: from a failed request to an error that says what to change.
 *
 * Only the location, the host and the server's own code and message are shown: never a URL as it
 * was sent, a header or a whole body.
 */
#include <stdio.h>

#include "store/net/bucket.h"

enum { SHORTEST_SECRET = 6 };

static void hide(char *words, const char *secret)
{
    size_t size = secret ? strlen(secret) : 0;
    for (char *at = words; size >= SHORTEST_SECRET && (at = strstr(at, secret));) {
        memset(at, '*', 3);
        memmove(at + 3, at + size, strlen(at + size) + 1);
    }
}

static void hide_secrets(char *words, const lc_request *request)
{
    const lc_credentials *credentials = request->credentials;
    if (credentials) {
        hide(words, credentials->secret);
        hide(words, credentials->token);
        hide(words, credentials->signature);
    }
    for (lc_option i = 0; i < LC_OPTION_COUNT; i++)
        if (lc_option_is_secret(i))
            hide(words, request->policy->options.of[i]);
    hide(words, request->secret);
}

static const char *first_text(const lc_node *node, const char *const *paths)
{
    const char *text = NULL;
    while (!text && *paths)
        text = lc_node_text(node, *paths++);
    return text;
}

lc_status lc_reply_refusal(lc_ctx *cx, lc_request *request, lc_refusal *out)
{
    const lc_node *reply;
    char *message;
    TRY(lc_document_parse(cx, &request->arena, lc_reply_body(request), &reply));
    out->code = first_text(reply, (const char *[]){"Code", "Error/Code", "error/errors/reason",
                                                   "RemoteException/exception", "error", NULL});
    const char *text =
        first_text(reply, (const char *[]){"Message", "Error/Message", "error/message",
                                           "RemoteException/message", "error_description", NULL});
    lc_str header = lc_reply_header(request, "x-ms-error-code");
    if (!out->code && header.size)
        TRY(lc_arena_text(cx, &request->arena, header, &out->code));
    if (!request->status)
        text = request->problem;
    TRY(lc_arena_printf(cx, &request->arena, (const char **)&message, "%s%s%s",
                        out->code ? out->code : "", out->code && text ? ": " : "",
                        text ? text : ""));
    hide_secrets(message, request);
    int size = (int)LC_MIN(strcspn(message, "\r\n"), 300);
    if (request->status)
        snprintf(out->words, sizeof out->words, "HTTP %d%s%.*s", request->status, size ? " " : "",
                 size, message);
    else
        snprintf(out->words, sizeof out->words, "%.*s", size, message);
    return LC_OK;
}

static bool code_is(const lc_refusal *refusal, const char *const *codes)
{
    for (; refusal->code && *codes; codes++)
        if (strcmp(refusal->code, *codes) == 0)
            return true;
    return false;
}
#define CODE_IS(refusal, ...) code_is(refusal, (const char *[]){__VA_ARGS__, NULL})

#define FAIL(class_name, format, ...)                                                         \
    LC_FAIL(cx, class_name, "could not %s \"%s\": " format, request->verb, request->location, \
            __VA_ARGS__)

static lc_status fail_unanswered(lc_ctx *cx, const lc_request *request, const lc_refusal *refusal)
{
    if (request->is_forbidden)
        return FAIL(STORE_NOT_ALLOWED, "%s", refusal->words);
    lc_status status = FAIL(STORE_UNAVAILABLE, "%s", refusal->words);
    if (request->is_unverified)
        return lc_hint(cx, status,
                       "If you trust who signed the server's certificate, name their "
                       "own in the storage option ca_bundle.");
    return lc_detail(cx, status, "The host \"%.*s\" was tried %d time%s.",
                     LC_SHOW(lc_url_host(request->origin)), request->tries,
                     request->tries == 1 ? "" : "s");
}

static lc_status fail_region(lc_ctx *cx, lc_bucket *bucket, lc_request *request,
                             const lc_refusal *refusal)
{
    const lc_node *reply;
    lc_str right = lc_reply_header(request, "x-amz-bucket-region");
    TRY(lc_document_parse(cx, &request->arena, lc_reply_body(request), &reply));
    if (!right.size && lc_node_text(reply, "Region"))
        right = lc_str_of(lc_node_text(reply, "Region"));
    pthread_mutex_lock(&bucket->lock);
    lc_status status = FAIL(STORE_WRONG_REGION, "the bucket is not in the region %s (%s)",
                            bucket->region, refusal->words);
    pthread_mutex_unlock(&bucket->lock);
    return right.size ? lc_hint(cx, status, "Set AWS_REGION to %.*s.", LC_SHOW(right)) : status;
}

static lc_status fail_access(lc_ctx *cx, const lc_request *request, const lc_refusal *refusal)
{
    const char *source = ((const lc_credentials *)request->credentials)->source;
    bool are_wrong = request->status != 403 ||
                     CODE_IS(refusal, "InvalidAccessKeyId", "SignatureDoesNotMatch", "InvalidToken",
                             "InvalidTokenId", "AuthenticationFailed", "AuthorizationFailure");
    lc_status status =
        are_wrong && source
            ? FAIL(STORE_CREDENTIALS, "the credentials were refused (%s)", refusal->words)
            : FAIL(STORE_ACCESS_DENIED, "access is denied (%s)", refusal->words);
    return source ? lc_detail(cx, status, "The credentials came from %s.", source)
                  : lc_detail(cx, status, "The request carried no credentials.");
}

lc_status lc_bucket_fail(lc_ctx *cx, lc_bucket *bucket, lc_request *request)
{
    lc_refusal refusal;
    int code = request->status;
    TRY(lc_bytes_check(cx, &request->reply));
    TRY(lc_reply_refusal(cx, request, &refusal));
    if (!code)
        return fail_unanswered(cx, request, &refusal);
    if (CODE_IS(&refusal, "NoSuchBucket", "ContainerNotFound", "InvalidBucketName") ||
        (code == 404 && !bucket->service->has_folders &&
         (strcmp(request->verb, "list") == 0 || strstr(refusal.words, "bucket does not exist"))))
        return FAIL(STORE_BUCKET_NOT_FOUND, "there is no %s \"%s\" at %.*s", bucket->service->noun,
                    bucket->name, LC_SHOW(lc_url_host(request->origin)));
    if (code == 404)
        return FAIL(PATH_NOT_FOUND, "%s", "there is no such file");
    if (request->is_commit &&
        (code == 412 || code == 304 || CODE_IS(&refusal, "BlobAlreadyExists")))
        return LC_FAIL(cx, FILE_ALREADY_EXISTS, "\"%s\" already exists", request->location);
    if (bucket->service->kind == LC_S3 &&
        (code == 301 || CODE_IS(&refusal, "AuthorizationHeaderMalformed", "InvalidRegion",
                                "IllegalLocationConstraintException")))
        return fail_region(cx, bucket, request, &refusal);
    if (code == 401 || CODE_IS(&refusal, "ExpiredToken", "InvalidToken") ||
        (code == 403 && !CODE_IS(&refusal, "RequestTimeTooSkewed") &&
         (!bucket->service->has_folders || !refusal.code ||
          CODE_IS(&refusal, "AccessControlException", "SecurityException"))))
        return fail_access(cx, request, &refusal);
    if (request->tries > 1 || code == 429 || code == 503)
        return fail_unanswered(cx, request, &refusal);
    return FAIL(IO_ERROR, "%s", refusal.words);
}

lc_status lc_reply_fail(lc_ctx *cx, const lc_request *request, const char *lack)
{
    return FAIL(IO_ERROR, "the reply of %.*s %s", LC_SHOW(lc_url_host(request->origin)), lack);
}
