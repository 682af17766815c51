/* aws_sign.c: Signature Version 4. libcurl has one, but signs a path as it was typed. */
#include "store/net/aws.h"
#include "store/net/crypto.h"

enum { DATE_SIZE = 8 };

void lc_aws_region(lc_bucket *bucket, char out[LC_REGION_SIZE])
{
    pthread_mutex_lock(&bucket->lock);
    memcpy(out, bucket->region, LC_REGION_SIZE);
    pthread_mutex_unlock(&bucket->lock);
}

/* Gives the digest of the canonical request, and the names of the headers in it. */
static lc_status digest_request(lc_ctx *cx, lc_request *request, const char *payload,
                                lc_bytes *names, char out[2 * LC_SHA256_SIZE + 1])
{
    SCOPED(lc_bytes) text = lc_bytes_make(cx);
    lc_str whole;
    lc_request_sort(request);
    lc_bytes_printf(&text, "%s\n%s\n", request->method, *request->path ? request->path : "/");
    lc_add_form(&text, &request->query);
    lc_bytes_add_char(&text, '\n');
    for (size_t i = 0; i < request->headers.count; i++) {
        const lc_pair *header = &request->headers.items[i];
        if (strcmp(header->key, "authorization") == 0)
            continue;
        lc_bytes_printf(&text, "%s:%s\n", header->key, header->value);
        lc_bytes_printf(names, "%s%s", names->size ? ";" : "", header->key);
    }
    TRY(lc_bytes_check(cx, names));
    lc_bytes_printf(&text, "\n%s\n%s", names->data, payload);
    TRY(lc_bytes_view(cx, &text, &whole));
    return lc_sha256_hex(cx, whole, out);
}

lc_status lc_aws_sign(lc_ctx *cx, const lc_credentials *credentials, const char *service,
                      const char *region, bool signs_body, lc_request *request)
{
    char time[LC_WEB_TIME_SIZE], digest[2 * LC_SHA256_SIZE + 1];
    char payload[2 * LC_SHA256_SIZE + 1] = "UNSIGNED-PAYLOAD";
    const char *host = strstr(request->origin, "://");
    SCOPED(lc_bytes) names = lc_bytes_make(cx);
    lc_format_compact_time(lc_now_micros(cx), time);
    if (signs_body)
        TRY(lc_sha256_hex(cx, request->body, payload));
    lc_request_header(cx, request, "host", host ? host + strlen("://") : "");
    lc_request_header(cx, request, "x-amz-date", time);
    lc_request_header(cx, request, "x-amz-content-sha256", payload);
    lc_request_header(cx, request, "x-amz-security-token", credentials->token);
    TRY(digest_request(cx, request, payload, &names, digest));

    const char *scope =
        lc_request_text(cx, request, "%.*s/%s/%s/aws4_request", DATE_SIZE, time, region, service);
    const char *steps[] = {
        region, service, "aws4_request",
        lc_request_text(cx, request, "AWS4-HMAC-SHA256\n%s\n%s\n%s", time, scope, digest)};
    lc_sha256 key;
    TRY(lc_hmac(cx, lc_str_of(lc_request_text(cx, request, "AWS4%s", credentials->secret)),
                (lc_str){time, DATE_SIZE}, &key));
    for (size_t i = 0; i < LC_COUNT(steps); i++)
        TRY(lc_hmac(cx, LC_SHA256_STR(key), lc_str_of(steps[i]), &key));
    lc_sha256_to_hex(&key, digest);
    lc_request_header(
        cx, request, "authorization",
        lc_request_text(cx, request,
                        "AWS4-HMAC-SHA256 Credential=%s/%s, SignedHeaders=%s, Signature=%s",
                        credentials->id, scope, names.data, digest));
    return LC_OK;
}
