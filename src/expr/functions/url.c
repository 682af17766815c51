/* url.c: the parts of a URL as java.net.URI finds them (RFC 2396), and form encoding. */
#include <arpa/inet.h>
#include <utf8proc.h>

#include "base/number.h"
#include "expr/functions/errors.h"
#include "expr/functions/families.h"
#include "expr/functions/regex.h"
#include "expr/functions/utf8.h"

/* A part that is missing has no data. */
typedef struct {
    lc_str protocol, authority, user, host, path, query, file, fragment;
} url;

#define IN_AUTHORITY "$,;:@&=+"
#define IN_PATH IN_AUTHORITY "/"
#define IN_QUERY IN_PATH "?[]"

static bool is_word_or(char c, const char *others)
{
    return lc_is_ascii_letter(c) || lc_is_digit(c) || (c && strchr(others, c));
}

static bool is_all_word_or(lc_str text, const char *others)
{
    for (size_t at = 0; at < text.size; at++)
        if (!is_word_or(text.data[at], others))
            return false;
    return true;
}

/* The byte that a %XX at the start stands for, or -1. */
static int escaped_byte(lc_str text)
{
    if (text.size < 3 || lc_hex_digit(text.data[1]) < 0 || lc_hex_digit(text.data[2]) < 0)
        return -1;
    return lc_hex_digit(text.data[1]) * 16 + lc_hex_digit(text.data[2]);
}

/* Unreserved characters, escapes, visible characters past ASCII, and `others`. */
static bool is_made_of(lc_str text, const char *others)
{
    while (text.size) {
        uint32_t point;
        size_t size = lc_utf8_decode(text, &point);
        if (point >= 0x80) {
            utf8proc_category_t kind = utf8proc_category((utf8proc_int32_t)point);
            if (kind >= UTF8PROC_CATEGORY_ZS && kind <= UTF8PROC_CATEGORY_CC)
                return false;
        } else if (point == '%' ? escaped_byte(text) < 0
                                : !is_word_or((char)point, "_-!.~'()*") &&
                                      !is_word_or((char)point, others)) {
            return false;
        }
        text = lc_str_from(text, size);
    }
    return true;
}

static lc_str take_until(lc_str *text, const char *stops)
{
    size_t size = 0;
    while (size < text->size && !(text->data[size] && strchr(stops, text->data[size])))
        size++;
    lc_str taken = lc_str_until(*text, size);
    *text = lc_str_from(*text, size);
    return taken;
}

static bool take(lc_str *text, const char *prefix)
{
    if (!lc_str_starts_with(*text, prefix))
        return false;
    *text = lc_str_from(*text, strlen(prefix));
    return true;
}

static bool is_address(int family, lc_str text)
{
    char copy[INET6_ADDRSTRLEN] = {0};
    struct in6_addr address;
    if (text.size >= sizeof copy)
        return false;
    memcpy(copy, text.data, text.size);
    return strlen(copy) == text.size && inet_pton(family, copy, &address) == 1;
}

static bool is_host_name(lc_str text)
{
    const char *first = text.data;
    lc_str label;
    do {
        label = take_until(&text, ".");
        if (!label.size || !is_all_word_or(label, "-") || label.data[0] == '-' ||
            label.data[label.size - 1] == '-')
            return false;
    } while (take(&text, ".") && text.size);
    return label.data == first || lc_is_ascii_letter(label.data[0]);
}

static bool take_host(lc_str *text)
{
    if (!take(text, "[")) {
        lc_str host = take_until(text, ":");
        return is_host_name(host) || is_address(AF_INET, host);
    }
    return is_address(AF_INET6, take_until(text, "%]")) &&
           (!take(text, "%") || is_all_word_or(take_until(text, "]"), "_.")) && take(text, "]");
}

/* [user@]host[:port]. An authority of any other shape has neither a user nor a host. */
static bool parse_server(lc_str text, url *out)
{
    lc_str user = {0};
    if (memchr(text.data, '@', text.size)) {
        user = take_until(&text, "@");
        text = lc_str_from(text, 1);
    }
    lc_str host = text;
    if (!is_made_of(user, IN_AUTHORITY) || !take_host(&text))
        return false;
    host.size -= text.size;
    int64_t port;
    if (take(&text, ":") && text.size
            ? !lc_is_digit(text.data[0]) || !lc_parse_int64(text, &port) || port > INT32_MAX
            : text.size > 0)
        return false;
    out->user = user;
    out->host = host;
    return true;
}

static bool parse_hierarchy(lc_str *text, url *out)
{
    if (take(text, "//")) {
        if (!text->size)
            return false;
        lc_str authority = take_until(text, "/?#");
        if (authority.size)
            out->authority = authority;
        if (!parse_server(authority, out) && !is_made_of(authority, IN_AUTHORITY))
            return false;
    }
    out->file = *text;
    out->path = take_until(text, "?#");
    if (take(text, "?"))
        out->query = take_until(text, "#");
    out->file.size -= text->size;
    return is_made_of(out->path, IN_PATH) && is_made_of(out->query, IN_QUERY);
}

static bool parse_url(lc_str text, url *out)
{
    lc_str rest = text, scheme = take_until(&rest, ":/?#");
    if (take(&rest, ":")) {
        if (!scheme.size || !lc_is_ascii_letter(scheme.data[0]) || !is_all_word_or(scheme, "+-."))
            return false;
        out->protocol = scheme;
        text = rest;
    }
    if (out->protocol.data && !lc_str_starts_with(text, "/")) {
        lc_str opaque = take_until(&text, "#");
        if (!opaque.size || !is_made_of(opaque, IN_QUERY))
            return false;
    } else if (!parse_hierarchy(&text, out)) {
        return false;
    }
    if (take(&text, "#"))
        out->fragment = text;
    return is_made_of(out->fragment, IN_QUERY);
}

static lc_str part_named(const url *parts, lc_str name)
{
    static const char *const names[] = {"PROTOCOL", "AUTHORITY", "USERINFO", "HOST",
                                        "PATH",     "QUERY",     "FILE",     "REF"};
    const lc_str values[] = {parts->protocol, parts->authority, parts->user, parts->host,
                             parts->path,     parts->query,     parts->file, parts->fragment};
    for (size_t i = 0; i < LC_COUNT(names); i++)
        if (lc_str_is(name, names[i]))
            return values[i];
    return (lc_str){0};
}

/* In Spark the key is part of a regular expression. */
static lc_status compile_key(lc_ctx *cx, const lc_expr *call, lc_str key, void **out)
{
    (void)call;
    SCOPED(lc_bytes) pattern = lc_bytes_make(cx);
    lc_bytes_add_text(&pattern, "(&|^)");
    lc_bytes_add_str(&pattern, key);
    lc_bytes_add_text(&pattern, "=([^&]*)");
    TRY(lc_bytes_view(cx, &pattern, &key));
    return lc_regex_compile(cx, key, (lc_regex **)out);
}

static lc_status url_part(lc_ctx *cx, lc_call *call)
{
    url parts = {0};
    if (call->count == 3 && !lc_str_is(lc_arg_text(call, 1), "QUERY"))
        return lc_return_null(cx, call);
    if (!parse_url(lc_arg_text(call, 0), &parts))
        return lc_hint(
            cx, LC_FAIL(cx, INVALID_URL, "%s is not a valid URL", lc_arg_label(cx, call, 0).text),
            "try_parse_url gives NULL for such values.");
    lc_str part = part_named(&parts, lc_arg_text(call, 1));
    bool found = part.data != NULL;
    if (found && call->count == 3) {
        TRY(lc_matcher_start(cx, call->compiled, part, (lc_matcher **)&call->scratch));
        TRY(lc_matcher_find(cx, call->scratch, &found));
        part = found ? lc_matcher_group(call->scratch, 2) : part;
    }
    return found ? lc_return_text(cx, call, part) : lc_return_null(cx, call);
}

static lc_status url_encode(lc_ctx *cx, lc_call *call)
{
    lc_str text = lc_arg_text(call, 0);
    for (size_t at = 0; at < text.size; at++) {
        char c = text.data[at];
        if (is_word_or(c, " *-_."))
            lc_bytes_add_char(&call->text, c == ' ' ? '+' : c);
        else
            lc_bytes_printf(&call->text, "%%%02X", (uint8_t)c);
    }
    return lc_return_written(cx, call);
}

static lc_status url_decode(lc_ctx *cx, lc_call *call)
{
    lc_str text = lc_arg_text(call, 0);
    while (text.size) {
        char c = text.data[0];
        int byte = c == '%' ? escaped_byte(text) : c == '+' ? ' ' : (uint8_t)c;
        if (byte < 0)
            return LC_FAIL(cx, CANNOT_DECODE_URL, "%s has a %% without two hexadecimal digits",
                           lc_arg_label(cx, call, 0).text);
        lc_bytes_add_char(&call->text, (char)byte);
        text = lc_str_from(text, c == '%' ? 3 : 1);
    }
    TRY(lc_bytes_view(cx, &call->text, &text));
    if (lc_utf8_valid_prefix(text) == text.size)
        return lc_return_text(cx, call, text);
    SCOPED(lc_bytes) mended = lc_bytes_make(cx);
    lc_add_as_utf8(&mended, text);
    TRY(lc_bytes_view(cx, &mended, &text));
    return lc_return_text(cx, call, text);
}

#define PART(rule)                                                                 \
    .args = {LC_STRING, LC_STRING, LC_STRING}, .optional = 1, .result = LC_STRING, \
    .failure = (rule), .compile = compile_key, .pattern = 2, .row = url_part
#define TEXT .args = {LC_STRING}, .result = LC_STRING

const lc_function lc_url_functions[] = {
    {"parse_url", PART(LC_NULL_WITHOUT_ANSI),
     .example = {"parse_url('https://example.com/?page=2', 'QUERY', 'page')", "2"}},
    {"try_parse_url", PART(LC_NULL_ON_FAILURE),
     .example = {"try_parse_url('not a url', 'HOST')", "null"}},
    {"url_encode", TEXT, SAFE, .row = url_encode,
     .example = {"url_encode('tea & cake')", "tea+%26+cake"}},
    {"url_decode", TEXT, .row = url_decode,
     .example = {"url_decode('tea+%26+cake')", "tea & cake"}},
    {"try_url_decode", TEXT, .failure = LC_NULL_ON_FAILURE, .row = url_decode,
     .example = {"try_url_decode('50%')", "null"}},
    {0},
};
