/* codec.c: bytes as base64 and hexadecimal, and integers in other bases. */
#include "base/base64.h"
#include "expr/functions/chars.h"
#include "expr/functions/families.h"

static const char digits[] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";

/* ---- Base64, in MIME's manner ---- */

enum { BYTES_PER_LINE = 57 };

static lc_status to_base64(lc_ctx *cx, lc_call *call)
{
    lc_str bytes = lc_arg_text(call, 0);
    for (size_t at = 0; at < bytes.size; at += BYTES_PER_LINE) {
        lc_bytes_add_text(&call->text, at ? "\r\n" : "");
        lc_base64_encode(&call->text,
                         (lc_str){bytes.data + at, LC_MIN(bytes.size - at, BYTES_PER_LINE)});
    }
    return lc_return_written(cx, call);
}

static int base64_digit(char c)
{
    if (c >= 'A' && c <= 'Z')
        return c - 'A';
    if (c >= 'a' && c <= 'z')
        return c - 'a' + 26;
    return lc_is_digit(c) ? c - '0' + 52 : c == '+' ? 62 : c == '/' ? 63 : -1;
}

/* Characters outside the alphabet are passed over; if `is_strict`, only white space is. */
static bool decode_base64(lc_str text, bool is_strict, lc_bytes *out)
{
    size_t letters = 0, padding = 0;
    uint32_t bits = 0;
    for (size_t at = 0; at < text.size; at++) {
        char c = text.data[at];
        int digit = base64_digit(c);
        padding += c == '=';
        if (digit < 0 ? is_strict && c != '=' && c != ' ' && (c < '\t' || c > '\r') : padding > 0)
            return false;
        if (digit < 0)
            continue;
        bits = bits << 6 | (uint32_t)digit;
        if (letters++ % 4)
            lc_bytes_add_char(out, (char)(bits >> (4 - letters % 4) % 4 * 2));
    }
    size_t missing = (4 - letters % 4) % 4;
    return missing < 3 &&
           (!padding || (missing && (is_strict ? padding == missing : padding >= missing)));
}

static lc_status refuse_text(lc_ctx *cx, const lc_call *call, const char *format)
{
    return LC_FAIL(cx, CONVERSION_INVALID_INPUT, "the value %s is not valid %s",
                   lc_arg_label(cx, call, 0).text, format);
}

static lc_status from_base64(lc_ctx *cx, lc_call *call)
{
    return decode_base64(lc_arg_text(call, 0), false, &call->text)
               ? lc_return_written(cx, call)
               : refuse_text(cx, call, "base64");
}

/* ---- Hexadecimal ---- */

static lc_status to_hex(lc_ctx *cx, lc_call *call)
{
    lc_str bytes = lc_arg_text(call, 0);
    for (size_t at = 0; at < bytes.size; at++) {
        uint8_t byte = bytes.data[at];
        lc_bytes_add(&call->text, (char[]){digits[byte >> 4], digits[byte & 15]}, 2);
    }
    return lc_return_written(cx, call);
}

/* With an odd number of digits, the first is a byte by itself. */
static lc_status from_hex(lc_ctx *cx, lc_call *call)
{
    lc_str text = lc_arg_text(call, 0);
    unsigned bits = 0;
    for (size_t at = 0; at < text.size; at++) {
        int digit = lc_hex_digit(text.data[at]);
        if (digit < 0)
            return refuse_text(cx, call, "hexadecimal");
        bits = bits << 4 | (unsigned)digit;
        if ((text.size - at) % 2)
            lc_bytes_add_char(&call->text, (char)bits);
    }
    return lc_return_written(cx, call);
}

static lc_status bind_hex(lc_ctx *cx, lc_binding *call)
{
    const lc_type *type = call->args[0]->type;
    if (lc_is_nested(type))
        return lc_binding_mismatch(cx, call, 0, "a number, a string or binary");
    return lc_binding_expand(cx, call,
                             lc_is_numeric(type) ? "hex(bigint(a))" : "hex(binary(string(a)))");
}

/* ---- By a format's name ---- */

static lc_status bind_to_binary(lc_ctx *cx, lc_binding *call)
{
    const lc_vector *format;
    if (call->count == 1)
        return LC_OK;
    TRY(lc_binding_constant(cx, call, 1, &format));
    if (lc_vector_is_null(format, 0) ||
        lc_is_among_words(lc_vector_text(format, 0), "hex base64 utf-8 utf8"))
        return LC_OK;
    if (call->function->failure == LC_NULL_ON_FAILURE)
        return lc_expr_null(cx, call->arena, call->type, &call->replacement);
    return LC_MISMATCH(cx, INVALID_ARG_VALUE, call, 1, "'hex', 'base64' or 'utf-8'");
}

static lc_status to_binary(lc_ctx *cx, lc_call *call)
{
    if (call->count == 1 || lc_str_is_word(lc_arg_text(call, 1), "hex"))
        return from_hex(cx, call);
    if (!lc_str_is_word(lc_arg_text(call, 1), "base64"))
        return lc_return_text(cx, call, lc_arg_text(call, 0));
    return decode_base64(lc_arg_text(call, 0), true, &call->text) ? lc_return_written(cx, call)
                                                                  : refuse_text(cx, call, "base64");
}

/* ---- Integers ---- */

static lc_status return_in_base(lc_ctx *cx, lc_call *call, uint64_t value, unsigned base,
                                bool is_negative)
{
    char text[65], *end = text + sizeof text, *at = end;
    do
        *--at = digits[value % base];
    while (value /= base);
    if (is_negative)
        *--at = '-';
    return lc_return_text(cx, call, (lc_str){at, (size_t)(end - at)});
}

/* The variant is the base. */
static lc_status in_base(lc_ctx *cx, lc_call *call)
{
    return return_in_base(cx, call, (uint64_t)lc_arg_integer(call, 0),
                          (unsigned)call->expr->function->variant, false);
}

/* Stops at the first character that is no digit. False, and all ones, if it does not fit. */
static bool parse_in_base(lc_str text, unsigned base, uint64_t *value)
{
    *value = 0;
    for (size_t at = 0; at < text.size; at++) {
        char c = lc_ascii_lower(text.data[at]);
        unsigned digit = lc_is_digit(c) ? c - '0' : c >= 'a' && c <= 'z' ? c - 'a' + 10 : 36;
        if (digit >= base)
            break;
        if (__builtin_mul_overflow(*value, base, value) ||
            __builtin_add_overflow(*value, digit, value)) {
            *value = UINT64_MAX;
            return false;
        }
    }
    return true;
}

/* The number has 64 bits, and is shown with a sign only if the target base is negative. */
static lc_status change_base(lc_ctx *cx, lc_call *call)
{
    lc_str text = lc_arg_text(call, 0);
    int64_t from = lc_arg_integer(call, 1), to = lc_arg_integer(call, 2), base = to < 0 ? -to : to;
    while (text.size && text.data[0] == ' ')
        text = lc_str_from(text, 1);
    if (!text.size || from < 2 || from > 36 || base < 2 || base > 36)
        return lc_return_null(cx, call);
    bool is_negative = text.data[0] == '-';
    uint64_t value;
    if (!parse_in_base(lc_str_from(text, is_negative), (unsigned)from, &value) &&
        !call->expr->settings.ansi_off)
        return LC_FAIL(cx, ARITHMETIC_OVERFLOW, "the value %s of conv does not fit 64 bits",
                       lc_arg_label(cx, call, 0).text);
    if (to > 0 && is_negative)
        value = value >> 63 ? UINT64_MAX : -value;
    if (to < 0 && value >> 63) {
        value = -value;
        is_negative = true;
    }
    return return_in_base(cx, call, value, (unsigned)base, is_negative && to < 0);
}

#define TO_BINARY(rule)                                                                    \
    .args = {LC_STRING, LC_STRING}, .optional = 1, .result = LC_BINARY, .failure = (rule), \
    .bind = bind_to_binary, .row = to_binary

const lc_function lc_codec_functions[] = {
    {"base64", .args = {LC_BINARY}, .result = LC_STRING, SAFE, .row = to_base64,
     .example = {"base64('abc')", "YWJj"}},
    {"unbase64", .args = {LC_STRING}, .result = LC_BINARY, .row = from_base64,
     .example = {"unbase64('YWJj')", "abc"}},
    {"hex", .args = {LC_LONG}, .result = LC_STRING, SAFE, .variant = 16, .row = in_base,
     .example = {"hex(255L)", "FF"}},
    {"hex", .args = {LC_BINARY}, .result = LC_STRING, SAFE, .row = to_hex,
     .example = {"hex(X'00FF')", "00FF"}},
    {"hex", .args = {LC_ANY}, .bind = bind_hex, .example = {"hex('abc')", "616263"}},
    {"unhex", .args = {LC_STRING}, .result = LC_BINARY, .failure = LC_NULL_ON_FAILURE,
     .row = from_hex, .example = {"unhex('616263')", "abc"}},
    {"to_binary", TO_BINARY(LC_RAISES), .example = {"to_binary('YWJj', 'base64')", "abc"}},
    {"try_to_binary", TO_BINARY(LC_NULL_ON_FAILURE), .example = {"try_to_binary('zz')", "null"}},
    {"bin", .args = {LC_LONG}, .result = LC_STRING, SAFE, .variant = 2, .row = in_base,
     .example = {"bin(13)", "1101"}},
    {"conv", .args = {LC_STRING, LC_INT, LC_INT}, .result = LC_STRING, .row = change_base,
     .example = {"conv('ff', 16, 10)", "255"}},
    {0},
};
