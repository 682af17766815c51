/* request.c: putting a request together, and reading its reply's headers. */
#include "store/net/request.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static void destroy_request(void *block)
{
    lc_request *self = block;
    lc_bytes_release(&self->reply);
    lc_bytes_release(&self->reply_headers);
    lc_drop(self->transfer);
    lc_drop(self->credentials);
    lc_drop(self->body_block);
    lc_drop(self->body_file);
    lc_drop(self->policy);
    lc_arena_release(&self->arena);
}

lc_status lc_request_make(lc_ctx *cx, lc_policy *policy, const char *method, const char *url,
                          lc_request **out)
{
    SCOPED_BLOCK lc_request *self = NULL;
    TRY(LC_ALLOC_OBJECT(cx, destroy_request, &self));
    self->policy = lc_retain(policy);
    self->method = method;
    self->reply = self->reply_headers = lc_bytes_make(cx);
    lc_str origin = lc_location_root(url);
    origin.size = LC_MIN(origin.size, strcspn(url, "?"));
    lc_str path = {url + origin.size, strcspn(url + origin.size, "?")};
    TRY(lc_arena_text(cx, &self->arena, origin, &self->origin));
    TRY(lc_arena_text(cx, &self->arena, path, &self->path));
    if (path.data[path.size])
        TRY(lc_arena_copy(cx, &self->arena, path.data + path.size + 1, &self->raw_query));
    *out = LC_MOVE(&self);
    return LC_OK;
}

void lc_request_add_path(lc_ctx *cx, lc_request *request, const char *text, bool keeps_slashes)
{
    SCOPED(lc_bytes) path = lc_bytes_make(cx);
    lc_bytes_printf(&path, "%s/", request->path);
    lc_percent_encode(&path, lc_str_of(text), keeps_slashes ? "-._~/" : "-._~");
    request->ran_out |= lc_bytes_keep(cx, &path, &request->arena, &request->path) != LC_OK;
}

static lc_status set_pair(lc_ctx *cx, lc_arena *arena, lc_pairs *pairs, lc_pair pair)
{
    TRY(lc_arena_copy(cx, arena, pair.value, &pair.value));
    for (size_t i = 0; i < pairs->count; i++) {
        if (strcmp(pairs->items[i].key, pair.key) == 0) {
            pairs->items[i] = pair;
            return LC_OK;
        }
    }
    return LC_ARENA_PUSH(cx, arena, pairs, pair);
}

void lc_request_query(lc_ctx *cx, lc_request *request, const char *name, const char *value)
{
    if (value && set_pair(cx, &request->arena, &request->query, (lc_pair){name, value}))
        request->ran_out = true;
}

void lc_request_header(lc_ctx *cx, lc_request *request, const char *name, const char *value)
{
    if (value && set_pair(cx, &request->arena, &request->headers, (lc_pair){name, value}))
        request->ran_out = true;
}

const char *lc_request_text(lc_ctx *cx, lc_request *request, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text;
    if (LC_NEW(cx, &request->arena, size, &text)) {
        request->ran_out = true;
        return "";
    }
    va_start(arguments, format);
    vsnprintf(text, size, format, arguments);
    va_end(arguments);
    return text;
}

void lc_request_body(lc_request *request, lc_bytes *bytes)
{
    request->ran_out |= bytes->refused != 0;
    request->body_block = lc_retain(bytes->data);
    request->body = (lc_str){bytes->data, bytes->size};
}

void lc_request_sort(lc_request *request)
{
    if (request->query.count)
        qsort(request->query.items, request->query.count, sizeof(lc_pair), lc_compare_keys);
    if (request->headers.count)
        qsort(request->headers.items, request->headers.count, sizeof(lc_pair), lc_compare_keys);
}

void lc_add_form(lc_bytes *out, const lc_pairs *pairs)
{
    for (size_t i = 0, added = 0; i < pairs->count; i++) {
        if (!pairs->items[i].value)
            continue;
        lc_bytes_printf(out, "%s%s=", added++ ? "&" : "", pairs->items[i].key);
        lc_percent_encode(out, lc_str_of(pairs->items[i].value), "-._~");
    }
}

void lc_request_add_url(lc_bytes *out, const lc_request *request)
{
    lc_bytes_printf(out, "%s%s%s", request->origin, *request->path ? request->path : "/",
                    request->query.count ? "?" : "");
    lc_add_form(out, &request->query);
    if (request->raw_query)
        lc_bytes_printf(out, "%c%s", request->query.count ? '&' : '?', request->raw_query);
}

lc_str lc_reply_header(const lc_request *request, const char *name)
{
    size_t size = strlen(name);
    const char *at = request->reply_headers.data;
    for (size_t left = request->reply_headers.size; left;) {
        const char *end = memchr(at, '\n', left);
        lc_str line = {at, end ? (size_t)(end - at) + 1 : left};
        if (line.size > size && at[size] == ':' && lc_str_is_word((lc_str){at, size}, name))
            return lc_str_trim((lc_str){at + size + 1, line.size - size - 1});
        at += line.size;
        left -= line.size;
    }
    return LC_STR("");
}

bool lc_reply_mentions(const lc_request *request, const char *text)
{
    return request->reply.size &&
           memmem(request->reply.data, request->reply.size, text, strlen(text));
}
