/* location.c: paths, URLs and percent-encoding. */
#include "store/location.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/json.h"

bool lc_location_is_url(lc_str text)
{
    size_t at = 0;
    for (; at < text.size; at++) {
        char c = lc_ascii_lower(text.data[at]);
        if (!(c >= 'a' && c <= 'z') &&
            !(at && (lc_is_digit(c) || c == '+' || c == '-' || c == '.')))
            break;
    }
    return at > 1 && text.size - at >= 2 && text.data[at] == ':' && text.data[at + 1] == '/';
}

lc_str lc_location_root(const char *location)
{
    if (*location == '/' || !lc_location_is_url(lc_str_of(location)))
        return (lc_str){location, 0};
    size_t size = strcspn(location, ":") + 2;
    size += location[size] == '/';
    return (lc_str){location, size + strcspn(location + size, "/")};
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

bool lc_location_is_web(const char *location)
{
    lc_str scheme = {location, strcspn(location, ":")};
    return location[scheme.size] &&
           (lc_str_is_word(scheme, "http") || lc_str_is_word(scheme, "https"));
}

/* The size of the http or https that stands right before `at`, or 0. */
static size_t web_scheme_before(const char *text, const char *at)
{
    if (at - text >= 5 && lc_str_is_word((lc_str){at - 5, 5}, "https"))
        return 5;
    return at - text >= 4 && lc_str_is_word((lc_str){at - 4, 4}, "http") ? 4 : 0;
}

/* A quote may be a part of a URL, so of one in quotes only the last is taken for its end. */
static const char *end_of_url(const char *text, const char *url)
{
    const char *end = url + strcspn(url, " \"`\n");
    if (url > text && url[-1] == '\'')
        for (const char *at = end; at > url; at--)
            if (at[-1] == '\'' && (at == end || strchr("),;", *at)))
                return at - 1;
    return end;
}

/* Of the name and password before a host, or 0. A secret key may have slashes. Off the web, a name
 * without a password is an Azure container. */
static size_t user_size(const char *host, bool is_web)
{
    size_t name = strcspn(host, ":@/? \"`\n"), size = strcspn(host, "@ \"`\n");
    if (host[size] != '@' || host[name] != ':' || *host == '[')
        return is_web && host[name] == '@' ? name : 0;
    size_t digits = strspn(host + name + 1, "0123456789");
    bool is_port = digits && host[name + 1 + digits] == '/';
    return is_port ? 0 : size;
}

lc_str lc_location_next_secret(const char *text, const char *from)
{
    const char *at = from;
    while (at > text && !strchr(" \"`\n", at[-1]))
        at--;
    for (; (at = strstr(at, "://")); at++) {
        size_t scheme = web_scheme_before(text, at);
        const char *host = at + strlen("://"), *end = end_of_url(text, at - scheme);
        if (end <= from || end <= host)
            continue;
        size_t user = user_size(host, scheme > 0);
        if (user && host + user > from)
            return (lc_str){host, user};
        const char *mark = scheme ? memchr(host, '?', (size_t)(end - host)) : NULL;
        if (mark && mark + 1 < end)
            return (lc_str){mark + 1, (size_t)(end - mark - 1)};
    }
    return (lc_str){0};
}

void lc_location_redact(char *text)
{
    lc_str secret;
    for (char *at = text; (secret = lc_location_next_secret(text, at)).size;) {
        char *first = text + (secret.data - text), *end = first + secret.size;
        at = end;
        if (strspn(first, "*") < secret.size) { /* or a caret under the text would be out of line */
            *first = '*';
            at = memmove(first + 1, end, strlen(end) + 1);
        }
    }
}

lc_status lc_location_shown(lc_ctx *cx, lc_arena *arena, const char *location, lc_str *path,
                            lc_str *name)
{
    if (*location != '/' && lc_location_next_secret(location, location).size) {
        TRY(lc_arena_copy(cx, arena, location, &location));
        lc_location_redact((char *)location);
    }
    *path = lc_str_of(location);
    const char *end =
        location + (lc_location_is_web(location) ? strcspn(location, "?") : path->size);
    const char *start = end;
    while (start > location && start[-1] != '/')
        start--;
    *name = (lc_str){start, (size_t)(end - start)};
    return LC_OK;
}

void lc_json_add_redacted(lc_bytes *json, const char *key, const char *text)
{
    SCOPED(lc_bytes) copy = {.memory = json->memory};
    lc_bytes_add(&copy, text, strlen(text) + 1);
    if (copy.refused) {
        json->refused = copy.refused;
        return;
    }
    lc_location_redact(copy.data);
    lc_json_add_member(json, key, copy.data);
}

const char *lc_location_name(const char *location)
{
    const char *slash = strrchr(location, '/');
    return slash ? slash + 1 : location;
}

lc_status lc_location_join(lc_ctx *cx, lc_arena *arena, const char *folder, const char *name,
                           const char **out)
{
    size_t folder_size = strcmp(folder, "/") == 0 ? 0 : strlen(folder), name_size = strlen(name);
    char *joined;
    TRY(LC_NEW(cx, arena, folder_size + name_size + 2, &joined));
    memcpy(joined, folder, folder_size);
    joined[folder_size] = '/';
    memcpy(joined + folder_size + 1, name, name_size + 1);
    *out = joined;
    return LC_OK;
}

void lc_percent_decode(lc_bytes *out, lc_str text)
{
    for (const char *percent; text.size && (percent = memchr(text.data, '%', text.size));) {
        size_t taken = (size_t)(percent - text.data);
        lc_bytes_add(out, text.data, taken);
        bool escape =
            text.size - taken > 2 && lc_hex_digit(percent[1]) >= 0 && lc_hex_digit(percent[2]) >= 0;
        lc_bytes_add_char(
            out, escape ? (char)(lc_hex_digit(percent[1]) * 16 + lc_hex_digit(percent[2])) : '%');
        taken += escape ? 3 : 1;
        text = (lc_str){text.data + taken, text.size - taken};
    }
    lc_bytes_add_str(out, text);
}

void lc_percent_encode(lc_bytes *out, lc_str text, const char *keep)
{
    for (size_t i = 0; i < text.size; i++) {
        char c = text.data[i], lower = lc_ascii_lower(c);
        if ((lower >= 'a' && lower <= 'z') || lc_is_digit(c) || (c && strchr(keep, c)))
            lc_bytes_add_char(out, c);
        else
            lc_bytes_printf(out, "%%%02X", (uint8_t)c);
    }
}

/* ".." leaves the folder that a link leads to, as it does for every other program. */
static lc_status go_up(lc_ctx *cx, lc_bytes *path)
{
    lc_str text;
    char real[PATH_MAX];
    TRY(lc_bytes_view(cx, path, &text));
    if (text.size && realpath(text.data, real)) {
        path->size = 0;
        lc_bytes_add_text(path, real);
    }
    while (path->size && path->data[--path->size] != '/') {
    }
    return LC_OK;
}

static lc_status add_steps(lc_ctx *cx, lc_bytes *path, const char *steps)
{
    while (*steps) {
        lc_str step = {steps, strcspn(steps, "/")};
        steps += step.size + (steps[step.size] == '/');
        if (lc_str_is(step, "..")) {
            TRY(go_up(cx, path));
        } else if (step.size && !lc_str_is(step, ".")) {
            lc_bytes_add_char(path, '/');
            lc_bytes_add_str(path, step);
        }
    }
    return LC_OK;
}

static lc_status resolve_path(lc_ctx *cx, lc_arena *arena, const char *text, const char **out)
{
    SCOPED(lc_bytes) path = lc_bytes_make(cx);
    const char *home = text[0] == '~' && text[1] == '/' ? getenv("HOME") : NULL;
    char here[PATH_MAX];
    if (home && *home == '/') {
        TRY(add_steps(cx, &path, home));
        text++;
    } else if (*text != '/') {
        if (!getcwd(here, sizeof here))
            return lc_fail_errno(cx, errno, "could not find the current folder");
        TRY(add_steps(cx, &path, here));
    }
    TRY(add_steps(cx, &path, text));
    if (!path.size)
        lc_bytes_add_char(&path, '/');
    return lc_bytes_keep(cx, &path, arena, out);
}

static lc_status resolve_file_url(lc_ctx *cx, lc_arena *arena, const char *url, const char **out)
{
    const char *path = url + strlen("file:");
    if (strncmp(path, "//localhost/", strlen("//localhost/")) == 0)
        path += strlen("//localhost");
    else if (path[1] == '/' && path[2] != '/')
        return lc_hint(cx,
                       LC_FAIL(cx, INVALID_ARGUMENT, "\"%s\" names a file on another host", url),
                       "A local file's URL has three slashes: file:///data/table.");
    SCOPED(lc_bytes) decoded = lc_bytes_make(cx);
    lc_str text;
    lc_percent_decode(&decoded, lc_str_of(path));
    TRY(lc_bytes_view(cx, &decoded, &text));
    if (strlen(text.data) != text.size)
        return LC_FAIL(cx, INVALID_ARGUMENT, "\"%s\" holds a NUL character", url);
    return resolve_path(cx, arena, text.data, out);
}

lc_status lc_location_resolve(lc_ctx *cx, lc_arena *arena, const char *text, const char **out)
{
    lc_str whole = lc_str_of(text);
    if (!whole.size)
        return LC_FAIL(cx, INVALID_ARGUMENT, "a path is empty");
    if (!lc_location_is_url(whole))
        return resolve_path(cx, arena, text, out);
    if (whole.size > 5 && lc_str_is_word((lc_str){text, 5}, "file:"))
        return resolve_file_url(cx, arena, text, out);
    bool has_query = lc_location_is_web(text) && strchr(text, '?');
    while (!has_query && text[whole.size - 1] == '/' && text[whole.size - 2] != ':')
        whole.size--;
    return lc_arena_text(cx, arena, whole, out);
}
