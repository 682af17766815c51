/* s3.c: Amazon S3, and the stores that speak its protocol. */
#include <stdio.h>

#include "store/location.h"
#include "store/net/aws.h"
#include "store/net/crypto.h"

enum { MOST_KEYS_REMOVED = 1000 };

#define OPTION(name) (bucket->options->of[LC_OPT_AWS_##name])
#define FLAG(name) lc_option_flag(bucket->options, LC_OPT_AWS_##name, false)

/* ---- Addressing and signing ---- */

/* A name with a dot would not match the certificate as a part of the host. */
static bool is_in_host(const lc_bucket *bucket)
{
    lc_str style = lc_str_of(OPTION(ADDRESSING) ?: "auto");
    bool by_default = lc_str_is_word(style, "virtual") ||
                      (lc_str_is_word(style, "auto") && bucket->is_vendors &&
                       !strpbrk(bucket->name, "._ABCDEFGHIJKLMNOPQRSTUVWXYZ"));
    return lc_option_flag(bucket->options, LC_OPT_AWS_VIRTUAL_HOSTS, by_default);
}

static lc_status vendors_origin(lc_ctx *cx, const lc_bucket *bucket, const char *region,
                                lc_arena *arena, const char **out)
{
    bool in_host = is_in_host(bucket);
    return lc_arena_printf(cx, arena, out, "https://%s%ss3.%s.%s", in_host ? bucket->name : "",
                           in_host ? "." : "", region, lc_aws_domain(region));
}

/* An endpoint for virtual hosts may have the bucket in it already. */
static lc_status put_bucket_in_host(lc_ctx *cx, lc_bucket *bucket)
{
    const char *host = lc_url_host(bucket->url).data;
    size_t size = strlen(bucket->name);
    if (strncmp(host, bucket->name, size) == 0 && host[size] == '.')
        return LC_OK;
    return lc_arena_printf(cx, &bucket->arena, &bucket->url, "%.*s%s.%s", (int)(host - bucket->url),
                           bucket->url, bucket->name, host);
}

static lc_status configure(lc_ctx *cx, lc_bucket *bucket)
{
    SCOPED(lc_arena) arena = {0};
    lc_pairs profile = {0};
    TRY(lc_bucket_check_name(cx, bucket, "bucket", bucket->name));
    if (lc_str_ends_with(lc_str_of(bucket->name), "--x-s3"))
        return LC_FAIL(cx, UNSUPPORTED_STORE,
                       "\"%s\" is a directory bucket; those are not supported", bucket->root);
    TRY(lc_aws_read_profile(cx, bucket, NULL, &arena, &profile));
    const char *region = OPTION(REGION) ?: lc_pairs_get(&profile, "region");
    const char *endpoint = OPTION(ENDPOINT) ?: lc_pairs_get(&profile, "endpoint_url");
    bucket->is_region_chosen = region != NULL;
    snprintf(bucket->region, sizeof bucket->region, "%s", region ?: "us-east-1");
    TRY(lc_bucket_check_name(cx, bucket, "region", bucket->region));
    bucket->is_vendors = !endpoint;
    if (!endpoint)
        TRY(vendors_origin(cx, bucket, bucket->region, &arena, &endpoint));
    TRY(lc_bucket_set_url(cx, bucket, endpoint, is_in_host(bucket) ? "" : bucket->name));
    return is_in_host(bucket) ? put_bucket_in_host(cx, bucket) : LC_OK;
}

static lc_status sign(lc_ctx *cx, lc_bucket *bucket, const lc_credentials *credentials,
                      lc_request *request)
{
    char region[LC_REGION_SIZE];
    lc_aws_region(bucket, region);
    if (bucket->is_vendors)
        TRY(vendors_origin(cx, bucket, region, &request->arena, &request->origin));
    lc_request_header(cx, request, "x-amz-request-payer", FLAG(REQUEST_PAYER) ? "requester" : NULL);
    return credentials->id ? lc_aws_sign(cx, credentials, "s3", region,
                                         !request->body_file && !FLAG(UNSIGNED_PAYLOAD), request)
                           : LC_OK;
}

/* A region that nobody chose gives way to the one that the store names. */
static bool learn(lc_bucket *bucket, const lc_request *request)
{
    lc_str region = lc_reply_header(request, "x-amz-bucket-region");
    if (bucket->is_region_chosen || (request->status != 301 && request->status != 400) ||
        !region.size || region.size >= LC_REGION_SIZE ||
        strspn(region.data, "abcdefghijklmnopqrstuvwxyz0123456789-") < region.size)
        return false;
    pthread_mutex_lock(&bucket->lock);
    snprintf(bucket->region, sizeof bucket->region, "%.*s", (int)region.size, region.data);
    pthread_mutex_unlock(&bucket->lock);
    return true;
}

static bool is_transient(const lc_request *request)
{
    if (request->status == 200) /* completing an upload can fail after the status has been sent */
        return lc_pairs_get(&request->query, "uploadId") && lc_reply_mentions(request, "<Error>") &&
               (lc_reply_mentions(request, "InternalError") ||
                lc_reply_mentions(request, "SlowDown"));
    return (request->status == 409 && (lc_reply_mentions(request, "ConditionalRequestConflict") ||
                                       lc_reply_mentions(request, "OperationAborted"))) ||
           (request->status == 400 && lc_reply_mentions(request, "<Code>RequestTimeout<"));
}

/* ---- Listing ---- */

static lc_status add_key(lc_ctx *cx, lc_pages *pages, const lc_node *node, bool is_encoded)
{
    SCOPED(lc_bytes) decoded = lc_bytes_make(cx);
    const char *text = lc_node_text(node, "Key") ?: lc_node_text(node, "Prefix") ?: "";
    lc_str key = lc_str_of(text);
    int64_t size = 0;
    while (is_encoded && *text) { /* as in a form, a plus sign is a space */
        size_t run = strcspn(text, "+");
        lc_percent_decode(&decoded, (lc_str){text, run});
        lc_bytes_add(&decoded, " ", text[run] == '+');
        text += run + (text[run] == '+');
    }
    if (is_encoded)
        TRY(lc_bytes_view(cx, &decoded, &key));
    lc_node_number(node, "Size", &size);
    return lc_pages_add(cx, pages, key.data, (lc_entry){.size = (uint64_t)size},
                        lc_node_text(node, "LastModified"), lc_node_text(node, "ETag"));
}

static lc_status list_page(lc_ctx *cx, lc_bucket *bucket, lc_pages *pages)
{
    SCOPED_BLOCK lc_request *request = NULL;
    const lc_node *reply;
    TRY(lc_bucket_request(cx, bucket, "GET", "list", pages->folder, false, &request));
    lc_request_query(cx, request, "list-type", "2");
    lc_request_query(cx, request, "encoding-type", "url");
    lc_request_query(cx, request, "prefix", pages->prefix);
    lc_request_query(cx, request, "delimiter", pages->options.recursive ? NULL : "/");
    lc_request_query(cx, request, "start-after", pages->page ? NULL : pages->start);
    lc_request_query(cx, request, "continuation-token", pages->page);
    lc_request_query(cx, request, "max-keys", pages->wants_one ? "1" : NULL);
    TRY(lc_bucket_call(cx, bucket, request, &reply));
    const char *next = lc_node_text(reply, "NextContinuationToken");
    bool goes_on = lc_node_is(reply, "IsTruncated", "true");
    if (!lc_str_starts_with(lc_str_of(reply->name), "ListBucket") || (goes_on && !next))
        return lc_reply_fail(cx, request, "is not a whole listing");
    bool is_encoded = lc_node_is(reply, "EncodingType", "url");
    for (const lc_node *node = reply->first; node; node = node->next)
        if (strcmp(node->name, "Contents") == 0 || strcmp(node->name, "CommonPrefixes") == 0)
            TRY(add_key(cx, pages, node, is_encoded));
    return lc_arena_copy(cx, pages->arena, goes_on ? next : NULL, &pages->page);
}

/* ---- Writing ---- */

static lc_status ask_new_object(lc_ctx *cx, lc_bucket *bucket, const char *method,
                                const char *location, lc_request **out)
{
    TRY(lc_bucket_request(cx, bucket, method, "write", location, true, out));
    lc_request_header(cx, *out, "x-amz-server-side-encryption", OPTION(ENCRYPTION));
    lc_request_header(cx, *out, "x-amz-server-side-encryption-aws-kms-key-id", OPTION(KMS_KEY));
    if (OPTION(BUCKET_KEY))
        lc_request_header(cx, *out, "x-amz-server-side-encryption-bucket-key-enabled",
                          FLAG(BUCKET_KEY) ? "true" : "false");
    return LC_OK;
}

static lc_status ask_put(lc_ctx *cx, lc_bucket *bucket, const char *location, bool if_absent,
                         lc_request **out)
{
    TRY(ask_new_object(cx, bucket, "PUT", location, out));
    lc_request_header(cx, *out, "if-none-match", if_absent ? "*" : NULL);
    return LC_OK;
}

static lc_status begin_upload(lc_ctx *cx, lc_bucket *bucket, lc_upload *upload)
{
    SCOPED_BLOCK lc_request *request = NULL;
    const lc_node *reply;
    TRY(ask_new_object(cx, bucket, "POST", upload->location, &request));
    lc_request_query(cx, request, "uploads", "");
    TRY(lc_bucket_call(cx, bucket, request, &reply));
    TRY(lc_arena_copy(cx, &upload->arena, lc_node_text(reply, "UploadId"), &upload->id));
    return upload->id ? LC_OK : lc_reply_fail(cx, request, "names no upload");
}

static lc_status ask_upload(lc_ctx *cx, lc_bucket *bucket, const char *method,
                            const lc_upload *upload, lc_request **out)
{
    TRY(lc_bucket_request(cx, bucket, method, "write", upload->location, true, out));
    lc_request_query(cx, *out, "uploadId", upload->id);
    return LC_OK;
}

static lc_status ask_part(lc_ctx *cx, lc_bucket *bucket, const lc_upload *upload, size_t number,
                          size_t size, bool is_last, lc_request **out)
{
    (void)size, (void)is_last;
    TRY(ask_upload(cx, bucket, "PUT", upload, out));
    lc_request_query(cx, *out, "partNumber", lc_request_text(cx, *out, "%zu", number));
    return LC_OK;
}

static lc_status took_part(lc_ctx *cx, lc_bucket *bucket, lc_upload *upload, lc_request *part)
{
    (void)bucket;
    const char *etag;
    TRY(lc_arena_text(cx, &upload->arena, lc_reply_header(part, "etag"), &etag));
    return *etag ? LC_ARENA_PUSH(cx, &upload->arena, &upload->receipts, etag)
                 : lc_reply_fail(cx, part, "has no ETag");
}

static void add_element(lc_bytes *out, const char *name, const char *text)
{
    lc_bytes_printf(out, "<%s>", name);
    for (; *text; text++) {
        if (strchr("<>&", *text) || (uint8_t)*text < ' ')
            lc_bytes_printf(out, "&#%d;", *text);
        else
            lc_bytes_add_char(out, *text);
    }
    lc_bytes_printf(out, "</%s>", name);
}

static lc_status complete_upload(lc_ctx *cx, lc_bucket *bucket, lc_upload *upload, size_t parts)
{
    SCOPED_BLOCK lc_request *request = NULL;
    SCOPED(lc_bytes) body = lc_bytes_make(cx);
    const lc_node *reply;
    lc_entry entry;
    lc_bytes_add_text(&body, "<CompleteMultipartUpload>");
    for (size_t i = 0; i < parts; i++) {
        lc_bytes_printf(&body, "<Part><PartNumber>%zu</PartNumber>", i + 1);
        add_element(&body, "ETag", upload->receipts.items[i]);
        lc_bytes_add_text(&body, "</Part>");
    }
    lc_bytes_add_text(&body, "</CompleteMultipartUpload>");
    TRY(ask_upload(cx, bucket, "POST", upload, &request));
    lc_request_body(request, &body);
    lc_status status = lc_bucket_call(cx, bucket, request, &reply);
    if (!status && strcmp(reply->name, "CompleteMultipartUploadResult") != 0)
        return lc_bucket_fail(cx, bucket, request);
    /* The upload is unknown if a try whose reply was lost has completed it. */
    if (status == LC_NOT_FOUND && request->is_doubtful &&
        !lc_plain_stat(cx, bucket, upload->location, &entry) && entry.size == upload->size)
        return LC_OK;
    return status;
}

static lc_status abort_upload(lc_ctx *cx, lc_bucket *bucket, const lc_upload *upload)
{
    SCOPED_BLOCK lc_request *request = NULL;
    TRY(ask_upload(cx, bucket, "DELETE", upload, &request));
    return lc_bucket_call(cx, bucket, request, NULL);
}

static lc_status ask_remove(lc_ctx *cx, lc_bucket *bucket, const char *const *locations,
                            size_t *count, lc_request **out)
{
    SCOPED(lc_bytes) body = lc_bytes_make(cx);
    SCOPED(lc_bytes) digest = lc_bytes_make(cx);
    lc_str text;
    *count = FLAG(NO_BULK_DELETE) ? 1 : LC_MIN(*count, (size_t)MOST_KEYS_REMOVED);
    TRY(lc_bucket_request(cx, bucket, *count > 1 ? "POST" : "DELETE", "delete", *locations,
                          *count == 1, out));
    if (*count == 1)
        return LC_OK;
    lc_bytes_add_text(&body, "<Delete><Quiet>true</Quiet>");
    for (size_t i = 0; i < *count; i++) {
        lc_bytes_add_text(&body, "<Object>");
        add_element(&body, "Key", lc_bucket_key(bucket, locations[i]));
        lc_bytes_add_text(&body, "</Object>");
    }
    lc_bytes_add_text(&body, "</Delete>");
    TRY(lc_bytes_view(cx, &body, &text));
    TRY(lc_add_md5_base64(cx, &digest, text));
    TRY(lc_bytes_view(cx, &digest, &text));
    lc_request_query(cx, *out, "delete", "");
    lc_request_header(cx, *out, "content-md5", text.data);
    lc_request_body(*out, &body);
    return LC_OK;
}

static lc_status check_removal(lc_ctx *cx, lc_bucket *bucket, lc_request *request)
{
    const lc_node *reply;
    TRY(lc_document_parse(cx, &request->arena, lc_reply_body(request), &reply));
    if (reply && strcmp(reply->name, "Error") == 0)
        return lc_bucket_fail(cx, bucket, request);
    for (const lc_node *error = lc_node_find(reply, "Error"); error; error = lc_node_next(error))
        if (!lc_node_is(error, "Code", "NoSuchKey"))
            return LC_FAIL(cx, IO_ERROR, "could not delete \"%s/%s\": %s", bucket->root,
                           lc_node_text(error, "Key") ?: "", lc_node_text(error, "Code") ?: "");
    return LC_OK;
}

const lc_service lc_s3_service = {
    .kind = LC_S3,
    .noun = "bucket",
    .configure = configure,
    .find_credentials = lc_aws_find_credentials,
    .sign = sign,
    .is_transient = is_transient,
    .learn = learn,
    .ask_range = lc_plain_ask_range,
    .stat = lc_plain_stat,
    .list_page = list_page,
    .ask_put = ask_put,
    .begin_upload = begin_upload,
    .ask_part = ask_part,
    .took_part = took_part,
    .complete_upload = complete_upload,
    .abort_upload = abort_upload,
    .ask_remove = ask_remove,
    .check_removal = check_removal,
};
