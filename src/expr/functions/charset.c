/* charset.c: strings to and from the character sets that Spark takes, by iconv. */
#include <iconv.h>

#include "expr/functions/errors.h"
#include "expr/functions/families.h"
#include "expr/functions/utf8.h"

typedef struct {
    const char *name, *written_as;
    /* Where a byte order mark decides: the mark of `written_as`, and the other order. */
    lc_str mark, other_mark;
    const char *other;
    bool writes_mark;
} charset;

static const charset charsets[] = {
    {"utf-8", "UTF-8"},
    {"us-ascii", "US-ASCII"},
    {"iso-8859-1", "ISO-8859-1"},
    {"utf-16be", "UTF-16BE"},
    {"utf-16le", "UTF-16LE"},
    {"utf-16", "UTF-16BE", {"\xfe\xff", 2}, {"\xff\xfe", 2}, "UTF-16LE", true},
    {"utf-32", "UTF-32BE", {"\0\0\xfe\xff", 4}, {"\xff\xfe\0\0", 4}, "UTF-32LE"},
};

static lc_status find_charset(lc_ctx *cx, const lc_call *call, const charset **out)
{
    for (*out = charsets; *out < charsets + LC_COUNT(charsets); ++*out)
        if (lc_str_is_word(lc_arg_text(call, 1), (*out)->name))
            return LC_OK;
    return lc_hint(cx,
                   LC_FAIL(cx, INVALID_PARAMETER_VALUE_CHARSET, "%s is not a character set",
                           lc_arg_label(cx, call, 1).text),
                   "Use UTF-8, US-ASCII, ISO-8859-1, UTF-16, UTF-16BE, UTF-16LE or UTF-32.");
}

typedef struct {
    iconv_t handle;
    const char *from, *to; /* NULL until the handle is open */
} recoder;

static void destroy_recoder(void *block)
{
    recoder *self = block;
    if (self->from)
        iconv_close(self->handle);
}

static lc_status keep_recoder(lc_ctx *cx, lc_call *call, const char *from, const char *to)
{
    recoder *self = call->scratch;
    if (self && self->from == from && self->to == to)
        return LC_OK;
    lc_drop_variable(&call->scratch);
    TRY(LC_ALLOC_OBJECT(cx, destroy_recoder, &self));
    call->scratch = self;
    iconv_t handle = iconv_open(to, from);
    if ((intptr_t)handle == -1)
        return LC_FAIL(cx, UNSUPPORTED_FEATURE, "this system cannot convert %s to %s", from, to);
    *self = (recoder){handle, from, to};
    return LC_OK;
}

static lc_status return_recoded(lc_ctx *cx, lc_call *call, lc_str text, const char *from,
                                const char *to)
{
    TRY(keep_recoder(cx, call, from, to));
    size_t capacity = 4 * text.size, left = capacity;
    char *room = lc_bytes_room(&call->text, capacity), *input = (char *)text.data;
    TRY(lc_bytes_check(cx, &call->text));
    if (text.size && iconv(((recoder *)call->scratch)->handle, &input, &text.size, &room, &left))
        return LC_FAIL(cx, MALFORMED_CHARACTER_CODING, "cannot convert %s from %s to %s",
                       lc_arg_label(cx, call, 0).text, from, to);
    call->text.size += capacity - left;
    return lc_return_written(cx, call);
}

static lc_status encode(lc_ctx *cx, lc_call *call)
{
    const charset *set;
    lc_str text = lc_arg_text(call, 0);
    SCOPED(lc_bytes) mended = lc_bytes_make(cx);
    TRY(find_charset(cx, call, &set));
    if (lc_utf8_valid_prefix(text) < text.size) {
        lc_add_as_utf8(&mended, text);
        TRY(lc_bytes_view(cx, &mended, &text));
    }
    if (set->writes_mark && text.size)
        lc_bytes_add_str(&call->text, set->mark);
    return return_recoded(cx, call, text, "UTF-8", set->written_as);
}

static bool take_mark(lc_str *bytes, lc_str mark)
{
    if (!mark.size || bytes->size < mark.size || memcmp(bytes->data, mark.data, mark.size) != 0)
        return false;
    *bytes = lc_str_from(*bytes, mark.size);
    return true;
}

static lc_status decode(lc_ctx *cx, lc_call *call)
{
    const charset *set;
    lc_str bytes = lc_arg_text(call, 0);
    TRY(find_charset(cx, call, &set));
    bool is_other = !take_mark(&bytes, set->mark) && take_mark(&bytes, set->other_mark);
    return return_recoded(cx, call, bytes, is_other ? set->other : set->written_as, "UTF-8");
}

/* ---- Strings that may hold any bytes ---- */

static lc_status is_valid_utf8(lc_ctx *cx, lc_call *call)
{
    lc_str text = lc_arg_text(call, 0);
    return lc_return_integer(cx, call, lc_utf8_valid_prefix(text) == text.size);
}

static lc_status validate_utf8(lc_ctx *cx, lc_call *call)
{
    lc_str text = lc_arg_text(call, 0);
    size_t valid = lc_utf8_valid_prefix(text);
    if (valid < text.size)
        return LC_FAIL(cx, INVALID_UTF8_STRING, "a string is not UTF-8: its byte %zu is 0x%02X",
                       valid + 1, (unsigned)(uint8_t)text.data[valid]);
    return lc_return_text(cx, call, text);
}

/* How many bytes of a broken character could have begun a whole one; at least 1. */
static size_t broken_size(lc_str text)
{
    size_t size = 1;
    for (; size < LC_MIN(text.size, (size_t)3); size++) {
        char completed[] = "\x80\x80\x80\x80";
        memcpy(completed, text.data, size + 1);
        if (!lc_utf8_valid_prefix((lc_str){completed, 4}))
            break;
    }
    return size;
}

static lc_status make_valid_utf8(lc_ctx *cx, lc_call *call)
{
    lc_str text = lc_arg_text(call, 0);
    for (size_t valid; (valid = lc_utf8_valid_prefix(text)) < text.size;) {
        lc_bytes_add(&call->text, text.data, valid);
        lc_bytes_add_text(&call->text, "\xef\xbf\xbd");
        text = lc_str_from(text, valid + broken_size(lc_str_from(text, valid)));
    }
    lc_bytes_add_str(&call->text, text);
    return lc_return_written(cx, call);
}

const lc_function lc_charset_functions[] = {
    {"is_valid_utf8", .args = {LC_STRING}, .result = LC_BOOLEAN, SAFE, .row = is_valid_utf8,
     .example = {"is_valid_utf8(X'FF')", "false"}},
    {"make_valid_utf8", .args = {LC_STRING}, .result = LC_STRING, SAFE, .row = make_valid_utf8,
     .example = {"hex(make_valid_utf8(X'61FF'))", "61EFBFBD"}},
    {"validate_utf8", .args = {LC_STRING}, .result = LC_STRING, .row = validate_utf8,
     .example = {"validate_utf8(X'C3A9')", "é"}},
    {"try_validate_utf8", .args = {LC_STRING}, .result = LC_STRING, .failure = LC_NULL_ON_FAILURE,
     .row = validate_utf8, .example = {"try_validate_utf8(X'FF')", "null"}},
    {"encode", .args = {LC_STRING, LC_STRING}, .result = LC_BINARY, .row = encode,
     .example = {"hex(encode('é', 'ISO-8859-1'))", "E9"}},
    {"decode", .args = {LC_BINARY, LC_STRING}, .result = LC_STRING, .row = decode,
     .example = {"decode(X'00E9', 'UTF-16')", "é"}},
    {0},
};
