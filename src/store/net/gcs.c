/* gcs.c: Google Cloud Storage, by its JSON interface. A large object is a resumable upload. */
#include "base/json.h"
#include "base/number.h"
#include "store/net/google.h"
#include "store/net/tokens.h"

enum { RESUME_INCOMPLETE = 308, MOST_RESUMPTIONS = 5 };

#define OPTION(name) (bucket->options->of[LC_OPT_GCS_##name])

static lc_status configure(lc_ctx *cx, lc_bucket *bucket)
{
    SCOPED(lc_arena) arena = {0};
    const lc_node *key = NULL;
    const char *endpoint = OPTION(ENDPOINT) ?: OPTION(EMULATOR);
    TRY(lc_bucket_check_name(cx, bucket, "bucket", bucket->name));
    if (!OPTION(EMULATOR) && !OPTION(TOKEN) &&
        !lc_option_flag(bucket->options, LC_OPT_SKIP_SIGNATURE, false))
        TRY(lc_google_read_key(cx, bucket, &arena, &key));
    if (endpoint && endpoint == OPTION(EMULATOR) && !strstr(endpoint, "://"))
        TRY(lc_arena_printf(cx, &arena, &endpoint, "http://%s", endpoint));
    endpoint = endpoint ?: lc_node_text(key, "gcs_base_url");
    bucket->is_vendors = !endpoint;
    bucket->policy->allows_http |= OPTION(EMULATOR) || lc_node_is(key, "disable_oauth", "true");
    return lc_bucket_set_url(cx, bucket, endpoint ?: "https://storage.googleapis.com", "");
}

static lc_status sign(lc_ctx *cx, lc_bucket *bucket, const lc_credentials *credentials,
                      lc_request *request)
{
    (void)bucket;
    lc_sign_as_bearer(cx, credentials, request);
    return LC_OK;
}

/* A request on the bucket's objects, or on one of them. */
static lc_status ask(lc_ctx *cx, lc_bucket *bucket, const char *method, const char *verb,
                     const char *location, bool names_key, lc_request **out)
{
    TRY(lc_bucket_request(cx, bucket, method, verb, location, false, out));
    (*out)->path = lc_request_text(cx, *out, "%s%s/storage/v1/b/%s/o", (*out)->path,
                                   *method == 'P' ? "/upload" : "", bucket->name);
    if (names_key)
        lc_request_add_path(cx, *out, lc_bucket_key(bucket, location), false);
    return LC_OK;
}

/* ---- Reading ---- */

static lc_status ask_range(lc_ctx *cx, lc_bucket *bucket, const char *location, uint64_t offset,
                           size_t size, lc_request **out)
{
    TRY(ask(cx, bucket, "GET", "read", location, true, out));
    lc_request_query(cx, *out, "alt", "media");
    lc_request_range(cx, *out, offset, size);
    return LC_OK;
}

static lc_status stat_object(lc_ctx *cx, lc_bucket *bucket, const char *location, lc_entry *out)
{
    SCOPED_BLOCK lc_request *request = NULL;
    const lc_node *reply;
    int64_t size = 0;
    TRY(ask(cx, bucket, "GET", "find", location, true, &request));
    TRY(lc_bucket_call(cx, bucket, request, &reply));
    lc_node_number(reply, "size", &size);
    *out = (lc_entry){.size = (uint64_t)size,
                      .tag = lc_tag_of(lc_str_of(lc_node_text(reply, "generation") ?: ""))};
    return lc_parse_web_time(lc_str_of(lc_node_text(reply, "updated") ?: ""), &out->modified)
               ? LC_OK
               : lc_reply_fail(cx, request, "does not describe an object");
}

static lc_status list_page(lc_ctx *cx, lc_bucket *bucket, lc_pages *pages)
{
    SCOPED_BLOCK lc_request *request = NULL;
    const lc_node *reply;
    TRY(ask(cx, bucket, "GET", "list", pages->folder, false, &request));
    lc_request_query(cx, request, "prefix", pages->prefix);
    lc_request_query(cx, request, "delimiter", pages->options.recursive ? NULL : "/");
    lc_request_query(cx, request, "startOffset", pages->start);
    lc_request_query(cx, request, "pageToken", pages->page);
    lc_request_query(cx, request, "maxResults", pages->wants_one ? "1" : NULL);
    lc_request_query(cx, request, "fields",
                     "kind,items(name,size,updated,generation),prefixes,nextPageToken");
    TRY(lc_bucket_call(cx, bucket, request, &reply));
    if (!lc_node_is(reply, "kind", "storage#objects"))
        return lc_reply_fail(cx, request, "is not a listing");
    for (const lc_node *node = reply->first; node; node = node->next) {
        int64_t size = 0;
        lc_node_number(node, "size", &size);
        if (strcmp(node->name, "items") == 0)
            TRY(lc_pages_add(cx, pages, lc_node_text(node, "name"),
                             (lc_entry){.size = (uint64_t)size}, lc_node_text(node, "updated"),
                             lc_node_text(node, "generation")));
        else if (strcmp(node->name, "prefixes") == 0)
            TRY(lc_pages_add(cx, pages, node->text, (lc_entry){0}, NULL, NULL));
    }
    return lc_arena_copy(cx, pages->arena, lc_node_text(reply, "nextPageToken"), &pages->page);
}

/* ---- Writing ---- */

static lc_status ask_put(lc_ctx *cx, lc_bucket *bucket, const char *location, bool if_absent,
                         lc_request **out)
{
    TRY(ask(cx, bucket, "POST", "write", location, false, out));
    lc_request_query(cx, *out, "uploadType", "media");
    lc_request_query(cx, *out, "name", lc_bucket_key(bucket, location));
    lc_request_query(cx, *out, "ifGenerationMatch", if_absent ? "0" : NULL);
    lc_request_header(cx, *out, "content-type", "application/octet-stream");
    return LC_OK;
}

/* The service honours a condition on any kind of upload, but its emulator only on this one. */
static void wrap_commit(lc_ctx *cx, lc_bucket *bucket, lc_request *request, lc_str contents,
                        lc_bytes *body)
{
    char boundary[LC_UUID_SIZE];
    lc_random_uuid(cx, boundary);
    lc_request_query(cx, request, "uploadType", "multipart");
    lc_request_header(cx, request, "content-type",
                      lc_request_text(cx, request, "multipart/related; boundary=%s", boundary));
    lc_bytes_printf(body, "--%s\r\nContent-Type: application/json\r\n\r\n{\"name\":", boundary);
    lc_json_add_text(body, lc_bucket_key(bucket, request->location));
    lc_bytes_printf(body, "}\r\n--%s\r\nContent-Type: application/octet-stream\r\n\r\n", boundary);
    lc_bytes_add_str(body, contents);
    lc_bytes_printf(body, "\r\n--%s--\r\n", boundary);
}

static lc_status begin_upload(lc_ctx *cx, lc_bucket *bucket, lc_upload *upload)
{
    SCOPED_BLOCK lc_request *request = NULL;
    TRY(ask_put(cx, bucket, upload->location, false, &request));
    lc_request_query(cx, request, "uploadType", "resumable");
    TRY(lc_bucket_call(cx, bucket, request, NULL));
    lc_str session = lc_reply_header(request, "location");
    return session.size ? lc_arena_text(cx, &upload->arena, session, &upload->id)
                        : lc_reply_fail(cx, request, "names no upload");
}

static lc_status ask_part(lc_ctx *cx, lc_bucket *bucket, const lc_upload *upload, size_t number,
                          size_t size, bool is_last, lc_request **out)
{
    (void)number;
    unsigned long long end = upload->size + size;
    TRY(lc_bucket_request_url(cx, bucket, "PUT", "write", upload->location, upload->id, out));
    lc_request_header(cx, *out, "content-range",
                      lc_request_text(cx, *out, "bytes %llu-%llu/%s", end - size, end - 1,
                                      is_last ? lc_request_text(cx, *out, "%llu", end) : "*"));
    (*out)->also_fine = RESUME_INCOMPLETE;
    return LC_OK;
}

/* How many bytes of the object the service says that it has; -1 if it does not say. */
static lc_status count_stored(lc_ctx *cx, lc_request *part, int64_t *out)
{
    lc_str range = lc_reply_header(part, "range");
    size_t skipped = strlen("bytes=0-");
    const lc_node *reply;
    *out = -1;
    if (part->status != RESUME_INCOMPLETE) {
        TRY(lc_document_parse(cx, &part->arena, lc_reply_body(part), &reply));
        lc_node_number(reply, "size", out);
    } else if (range.size > skipped &&
               lc_parse_int64((lc_str){range.data + skipped, range.size - skipped}, out)) {
        *out += *out < INT64_MAX;
    }
    return LC_OK;
}

/* The service may keep only the start of a part, and passes over what it has if sent it again. */
static lc_status took_part(lc_ctx *cx, lc_bucket *bucket, lc_upload *upload, lc_request *part)
{
    bool is_last = !strchr(lc_pairs_get(&part->headers, "content-range"), '*');
    for (int tries = 0;; tries++) {
        int64_t stored;
        bool goes_on = part->status == RESUME_INCOMPLETE;
        TRY(count_stored(cx, part, &stored));
        if (stored == (int64_t)upload->size && goes_on != is_last)
            return LC_OK;
        if (!goes_on || stored > (int64_t)upload->size || tries == MOST_RESUMPTIONS)
            return lc_reply_fail(cx, part, "counts other bytes than were sent");
        TRY(lc_bucket_call(cx, bucket, part, NULL));
    }
}

static lc_status abort_upload(lc_ctx *cx, lc_bucket *bucket, const lc_upload *upload)
{
    SCOPED_BLOCK lc_request *request = NULL;
    TRY(lc_bucket_request_url(cx, bucket, "DELETE", "write", upload->location, upload->id,
                              &request));
    request->also_fine = 499;
    return lc_bucket_call(cx, bucket, request, NULL);
}

static lc_status ask_remove(lc_ctx *cx, lc_bucket *bucket, const char *const *locations,
                            size_t *count, lc_request **out)
{
    *count = 1;
    return ask(cx, bucket, "DELETE", "delete", *locations, true, out);
}

const lc_service lc_gcs_service = {
    .kind = LC_GCS,
    .noun = "bucket",
    .configure = configure,
    .find_credentials = lc_google_find_credentials,
    .sign = sign,
    .ask_range = ask_range,
    .tag_header = "x-goog-generation",
    .stat = stat_object,
    .list_page = list_page,
    .ask_put = ask_put,
    .wrap_commit = wrap_commit,
    .begin_upload = begin_upload,
    .ask_part = ask_part,
    .took_part = took_part,
    .abort_upload = abort_upload,
    .has_serial_parts = true,
    .ask_remove = ask_remove,
};
