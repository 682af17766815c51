/* web.c: single files on a web server. Their locations are URLs as a browser takes them: encoded
 * already, and perhaps with a query. */
#include "store/location.h"
#include "store/net/bucket.h"

static lc_status configure(lc_ctx *cx, lc_bucket *bucket)
{
    (void)cx;
    bucket->url = bucket->root;
    return LC_OK;
}

static lc_status ask_range(lc_ctx *cx, lc_bucket *bucket, const char *location, uint64_t offset,
                           size_t size, lc_request **out)
{
    SCOPED(lc_bytes) url = lc_bytes_make(cx);
    lc_str text;
    lc_percent_encode(&url, (lc_str){location, strcspn(location, "#")}, "-._~:/?[]@!$&'()*+,;=%");
    TRY(lc_bytes_view(cx, &url, &text));
    TRY(lc_bucket_request_url(cx, bucket, "GET", "read", location, text.data, out));
    lc_request_range(cx, *out, offset, size);
    (*out)->follows = true;
    return LC_OK;
}

/* A signed URL is good for GET alone, and a HEAD need not tell a size. */
static lc_status stat_file(lc_ctx *cx, lc_bucket *bucket, const char *location, lc_entry *out)
{
    SCOPED_BLOCK lc_request *request = NULL;
    TRY(ask_range(cx, bucket, location, 0, 1, &request));
    request->also_fine = 416;
    TRY(lc_bucket_call(cx, bucket, request, NULL));
    if (!lc_reply_describe(bucket, request, out))
        return lc_reply_fail(cx, request, "gives no size");
    out->size = request->status == 416 ? 0 : out->size;
    return LC_OK;
}

const lc_service lc_web_service = {
    .kind = LC_WEB,
    .noun = "host",
    .configure = configure,
    .ask_range = ask_range,
    .stat = stat_file,
};
