/* request.c: putting a request together, and reading its reply's headers. */
#include "store/net/request.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/calendar.h"
#include "store/location.h"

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

lc_str lc_url_host(const char *url)
{
    const char *start = strstr(url, "://");
    start = start ? start + strlen("://") : url;
    size_t size = strcspn(start, "/?#");
    const char *user_end = memrchr(start, '@', size);
    start = user_end ? user_end + 1 : start;
    size =
        *start == '[' ? strcspn(start, "]") + (strchr(start, ']') != NULL) : strcspn(start, ":/?#");
    return (lc_str){start, size};
}

/* Hosts have commas between them, and one that starts with a dot stands for all under it. */
static bool is_listed(lc_str host, const char *list)
{
    while (*list) {
        size_t size = strcspn(list, ",");
        lc_str entry = lc_str_trim((lc_str){list, size});
        list += size + (list[size] == ',');
        bool fits = host.size == entry.size || (host.size > entry.size && *entry.data == '.');
        if (entry.size && fits &&
            strncasecmp(host.data + host.size - entry.size, entry.data, entry.size) == 0)
            return true;
    }
    return false;
}

const char *lc_policy_objection(const lc_policy *policy, const char *url, bool is_local)
{
    const char *hosts = policy->options.of[LC_OPT_ALLOWED_HOSTS];
    bool is_plain = strncasecmp(url, "http://", strlen("http://")) == 0;
    if (!is_plain && strncasecmp(url, "https://", strlen("https://")) != 0)
        return "is reached by neither https:// nor http://";
    if (is_plain && !policy->allows_http && !is_local)
        return "is reached by plain HTTP, which needs the storage option allow_http = true";
    if (hosts && !is_listed(lc_url_host(url), hosts))
        return "is not among the allowed_hosts";
    return NULL;
}

/* ---- Times ---- */

static const char months[] = "JanFebMarAprMayJunJulAugSepOctNovDec";

bool lc_parse_web_time(lc_str text, int64_t *micros)
{
    char iso[LC_WEB_TIME_SIZE];
    if (text.size == strlen("Fri, 25 Dec 2026 11:15:38 GMT") && text.data[3] == ',') {
        const char *month = memmem(months, strlen(months), text.data + 8, 3);
        snprintf(iso, sizeof iso, "%.4s-%d-%.2s %.8s", text.data + 12,
                 month ? (int)(month - months) / 3 + 1 : 0, text.data + 5, text.data + 17);
        text = lc_str_of(iso);
    }
    lc_parsed_time time;
    if (!lc_parse_time(text, &time) || !time.has_date)
        return false;
    const char *zone = time.zone.data;
    int64_t minutes = 0;
    if (time.zone.size == strlen("+01:00") && (*zone == '+' || *zone == '-'))
        minutes = ((zone[1] - '0') * 600 + (zone[2] - '0') * 60 + (zone[4] - '0') * 10 +
                   (zone[5] - '0')) *
                  (int64_t)(*zone == '-' ? -1 : 1);
    *micros = time.local - minutes * 60 * LC_MICROS_PER_SECOND;
    return true;
}

void lc_format_web_time(int64_t micros, char out[LC_WEB_TIME_SIZE])
{
    int64_t days = micros / LC_MICROS_PER_DAY;
    int second = (int)(micros % LC_MICROS_PER_DAY / LC_MICROS_PER_SECOND);
    lc_civil date = lc_civil_from_days(days);
    snprintf(out, LC_WEB_TIME_SIZE, "%.3s, %02d %.3s %04d %02d:%02d:%02d GMT",
             &"MonTueWedThuFriSatSun"[3 * (size_t)lc_weekday(days)], (uint8_t)date.day,
             &months[3 * (size_t)(date.month - 1)], (int16_t)date.year, second / 3600 % 24,
             second / 60 % 60, second % 60);
}

void lc_format_compact_time(int64_t micros, char out[LC_WEB_TIME_SIZE])
{
    int second = (int)(micros % LC_MICROS_PER_DAY / LC_MICROS_PER_SECOND);
    lc_civil date = lc_civil_from_days(micros / LC_MICROS_PER_DAY);
    snprintf(out, LC_WEB_TIME_SIZE, "%04d%02d%02dT%02d%02d%02dZ", (int16_t)date.year,
             (uint8_t)date.month, (uint8_t)date.day, second / 3600 % 24, second / 60 % 60,
             second % 60);
}
