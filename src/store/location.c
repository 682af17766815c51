/* location.c: paths, URLs and percent-encoding. */
#include "store/location.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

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

bool lc_location_is_web(const char *location)
{
    lc_str scheme = {location, strcspn(location, ":")};
    return location[scheme.size] &&
           (lc_str_is_word(scheme, "http") || lc_str_is_word(scheme, "https"));
}

/* Leaves one star in place of the text from `first` to `end`, and returns what followed. */
static char *blot_out(char *first, char *end)
{
    if (end <= first)
        return end;
    *first = '*';
    return memmove(first + 1, end, strlen(end) + 1);
}

void lc_location_redact(char *text)
{
    for (char *at = text; (at = strstr(at, "://"));) {
        bool is_web = (at - text >= 4 && lc_str_is_word((lc_str){at - 4, 4}, "http")) ||
                      (at - text >= 5 && lc_str_is_word((lc_str){at - 5, 5}, "https"));
        at += strlen("://");
        if (!is_web)
            continue;
        char *user_end = at + strcspn(at, "@/ \"`\n");
        if (*user_end == '@')
            at = blot_out(at, user_end);
        at += strcspn(at, "? \"`\n");
        if (*at == '?')
            at = blot_out(at + 1, at + strcspn(at, " \"`\n"));
    }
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
    while (text[whole.size - 1] == '/' && text[whole.size - 2] != ':')
        whole.size--;
    return lc_arena_text(cx, arena, whole, out);
}
