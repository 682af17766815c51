/* services.c: what several services do alike. */
#include "base/number.h"
#include "store/net/bucket.h"

lc_status lc_bucket_set_url(lc_ctx *cx, lc_bucket *bucket, const char *endpoint, const char *more)
{
    size_t size = strlen(endpoint);
    while (size && endpoint[size - 1] == '/')
        size--;
    return lc_arena_printf(cx, &bucket->arena, &bucket->url, "%s%.*s%s%s",
                           strstr(endpoint, "://") ? "" : "https://", (int)size, endpoint,
                           *more ? "/" : "", more);
}

lc_status lc_bucket_check_name(lc_ctx *cx, const lc_bucket *bucket, const char *what,
                               const char *name)
{
    size_t size = 0;
    for (char c; (c = lc_ascii_lower(name[size])); size++)
        if (!(c >= 'a' && c <= 'z') && !lc_is_digit(c) && !strchr("-._$", c))
            break;
    /* The name is not shown: what is wrong with it may be that it holds a password. */
    if (!size || name[size])
        return LC_FAIL(cx, INVALID_ARGUMENT,
                       "the %s of a %.*s:// location may have only letters, digits and \"-._\"",
                       what, (int)strcspn(bucket->root, ":"), bucket->root);
    return LC_OK;
}

void lc_request_range(lc_ctx *cx, lc_request *request, uint64_t offset, size_t size)
{
    lc_request_header(cx, request, "range",
                      lc_request_text(cx, request, "bytes=%llu-%llu", (unsigned long long)offset,
                                      (unsigned long long)(offset + size - 1)));
}

lc_status lc_plain_ask_range(lc_ctx *cx, lc_bucket *bucket, const char *location, uint64_t offset,
                             size_t size, lc_request **out)
{
    TRY(lc_bucket_request(cx, bucket, "GET", "read", location, true, out));
    lc_request_range(cx, *out, offset, size);
    return LC_OK;
}

bool lc_reply_describe(const lc_bucket *bucket, const lc_request *request, lc_entry *out)
{
    const char *header = bucket->service->tag_header;
    lc_str tag = lc_reply_header(request, header ? header : "etag");
    *out = (lc_entry){.tag = lc_tag_of(tag)};
    out->is_folder = lc_str_is_word(lc_reply_header(request, "x-ms-meta-hdi_isfolder"), "true");
    lc_parse_web_time(lc_reply_header(request, "last-modified"), &out->modified);
    int64_t size = (int64_t)request->reply.size;
    if (request->status == 206) {
        lc_str range = lc_reply_header(request, "content-range");
        const char *slash = memchr(range.data, '/', range.size);
        if (!slash ||
            !lc_parse_int64((lc_str){slash + 1, range.size - (size_t)(slash + 1 - range.data)},
                            &size))
            return false;
    } else if (strcmp(request->method, "HEAD") == 0 &&
               !lc_parse_int64(lc_reply_header(request, "content-length"), &size)) {
        return false;
    }
    out->size = (uint64_t)size;
    return size >= 0;
}

lc_status lc_plain_stat(lc_ctx *cx, lc_bucket *bucket, const char *location, lc_entry *out)
{
    SCOPED_BLOCK lc_request *request = NULL;
    TRY(lc_bucket_request(cx, bucket, "HEAD", "find", location, true, &request));
    lc_status status = lc_bucket_call(cx, bucket, request, NULL);
    if (status && status != LC_CANCELLED && request->status / 100 == 4 && request->status != 404) {
        /* Only a GET's refusal says why. */
        lc_drop_variable(&request);
        TRY(lc_plain_ask_range(cx, bucket, location, 0, 1, &request));
        status = lc_bucket_call(cx, bucket, request, NULL);
    }
    TRY(status);
    return lc_reply_describe(bucket, request, out) ? LC_OK
                                                   : lc_reply_fail(cx, request, "gives no size");
}

lc_status lc_pages_add(lc_ctx *cx, lc_pages *pages, const char *key, lc_entry entry,
                       const char *time, const char *tag)
{
    if (!key || !lc_str_starts_with(lc_str_of(key), pages->prefix))
        return LC_FAIL(cx, IO_ERROR, "the listing of \"%s\" has an entry from outside it",
                       pages->folder);
    pages->saw_any = true;
    lc_str name = lc_str_of(key + strlen(pages->prefix));
    if (lc_str_ends_with(name, "/")) { /* a common prefix, or an empty object that marks a folder */
        name.size--;
        entry.is_folder = true;
    }
    const char *after = pages->options.after;
    if (!name.size || (entry.is_folder && pages->options.recursive) ||
        (after && lc_str_compare(name, lc_str_of(after)) <= 0))
        return LC_OK;
    if (time && !lc_parse_web_time(lc_str_of(time), &entry.modified))
        return LC_FAIL(cx, IO_ERROR, "the listing of \"%s\" has the time \"%s\"", pages->folder,
                       time);
    entry.tag = tag ? lc_tag_of(lc_str_of(tag)) : entry.tag;
    TRY(lc_arena_text(cx, pages->arena, name, &entry.name));
    return LC_ARENA_PUSH(cx, pages->arena, pages->entries, entry);
}
