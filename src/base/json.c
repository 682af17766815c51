/* json.c: the JSON reader.
 *
 * A failure moves `at` to the end, where every reading function fails by itself; so none has to
 * test for an earlier failure on its fast path.
 */
#include "base/json.h"

#include "base/digits.h"
#include "base/number.h"

#if defined(__SSE2__) && !defined(LOCHAN_PORTABLE)
#include <emmintrin.h>
#define HAVE_SSE2 1
#endif

void lc_json_reset(lc_json *json, lc_str text)
{
    if (json->decoded &&
        (lc_block_size(json->decoded) < text.size || lc_block_is_shared(json->decoded)))
        lc_drop_variable(&json->decoded);
    json->start = json->at = text.data;
    json->end = text.size ? text.data + text.size : text.data;
    json->problem = NULL;
    json->depth = 0;
    json->opened = json->out_of_memory = false;
}

void lc_json_release(lc_json *json)
{
    lc_drop_variable(&json->decoded);
}

bool lc_json_reject(lc_json *json, const char *problem)
{
    if (!json->problem) {
        json->problem = problem;
        json->problem_offset = (size_t)(json->at - json->start);
        json->at = json->end;
    }
    return false;
}

static bool reject_at(lc_json *json, const char *at, const char *problem)
{
    if (!json->problem)
        json->at = at;
    return lc_json_reject(json, at == json->end ? "the text ends too early" : problem);
}

static bool expected(lc_json *json, const char *problem)
{
    return reject_at(json, json->at, problem);
}

lc_json_kind lc_json_peek(lc_json *json)
{
    char c = lc_json_next_byte(json);
    switch (c) {
    case '"': return LC_JSON_STRING;
    case '{': return LC_JSON_OBJECT;
    case '[': return LC_JSON_ARRAY;
    case 'n': return LC_JSON_NULL;
    case 't':
    case 'f': return LC_JSON_BOOLEAN;
    case 'N':
    case 'I': return json->nonfinite ? LC_JSON_NUMBER : LC_JSON_NONE;
    default: return c == '-' || lc_is_digit(c) ? LC_JSON_NUMBER : LC_JSON_NONE;
    }
}

bool lc_json_finish(lc_json *json)
{
    lc_json_next_byte(json);
    if (json->at != json->end)
        return lc_json_reject(json, "more text follows the value");
    return !json->problem;
}

/* ---- Strings ---- */

/* The first quote, backslash or control character; or the end. */
LC_ALWAYS_INLINE const char *find_special(const char *at, const char *end)
{
#ifdef HAVE_SSE2
    for (; end - at >= 16; at += 16) {
        __m128i bytes = _mm_loadu_si128((const __m128i *)at);
        __m128i control = _mm_cmpeq_epi8(_mm_min_epu8(bytes, _mm_set1_epi8(0x1f)), bytes);
        __m128i marks = _mm_or_si128(_mm_cmpeq_epi8(bytes, _mm_set1_epi8('"')),
                                     _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\\')));
        unsigned found = (unsigned)_mm_movemask_epi8(_mm_or_si128(control, marks));
        if (found)
            return at + __builtin_ctz(found);
    }
#endif
    while (at < end && *at != '"' && *at != '\\' && (unsigned char)*at >= ' ')
        at++;
    return at;
}

/* The code unit of a \uXXXX at `at`, or -1. */
static int32_t code_unit(const char *at, const char *end)
{
    if (end - at < 6 || at[0] != '\\' || at[1] != 'u')
        return -1;
    int32_t unit = 0;
    for (int i = 2; i < 6; i++) {
        int digit = lc_hex_digit(at[i]);
        if (digit < 0)
            return -1;
        unit = unit << 4 | digit;
    }
    return unit;
}

/* What a backslash and this letter stand for, or 0. */
static inline char short_escape(char letter)
{
    static const char meanings[256] = {['"'] = '"',  ['\\'] = '\\', ['/'] = '/',  ['b'] = '\b',
                                       ['f'] = '\f', ['n'] = '\n',  ['r'] = '\r', ['t'] = '\t'};
    return meanings[(unsigned char)letter];
}

static bool reject_in_string(lc_json *json, const char *at)
{
    bool escape = at < json->end && *at == '\\';
    return reject_at(json, at,
                     escape ? "a string has an invalid escape"
                            : "a string has a raw line break or control character");
}

static bool decode_code_point(lc_json *json, const char **at, char **to)
{
    int32_t point = code_unit(*at, json->end);
    if (point < 0)
        return reject_in_string(json, *at);
    if (point >= 0xd800 && point <= 0xdfff) {
        int32_t low = code_unit(*at + 6, json->end);
        if (point > 0xdbff || low < 0xdc00 || low > 0xdfff)
            return reject_at(json, *at, "a string has half of a surrogate pair");
        point = 0x10000 + ((point - 0xd800) << 10) + (low - 0xdc00);
        *at += 6;
    }
    *at += 6;
    *to += lc_utf8_encode((uint32_t)point, *to);
    return true;
}

/* A string never grows by being decoded, so it can go to the offset that it has in the text. */
static bool decode_string(lc_json *json, const char *at, lc_str *out)
{
    const char *end = json->end;
    *out = LC_STR("");
    if (!json->decoded)
        json->decoded = lc_memory_alloc(json->memory, (size_t)(end - json->start));
    if (!json->decoded) {
        json->out_of_memory = true;
        return lc_json_reject(json, "out of memory");
    }
    char *first = json->decoded + (at - json->start), *to = first;
    for (;;) {
        const char *stop = find_special(at, end);
        while (at < stop)
            *to++ = *at++;
        if (at < end && *at == '"')
            break;
        if (end - at < 2 || *at != '\\')
            return reject_in_string(json, at);
        if (short_escape(at[1])) {
            *to++ = short_escape(at[1]);
            at += 2;
        } else if (!decode_code_point(json, &at, &to)) {
            return false;
        }
    }
    json->at = at + 1;
    *out = (lc_str){first, (size_t)(to - first)};
    return true;
}

LC_ALWAYS_INLINE bool read_string(lc_json *json, const char *problem, lc_str *out)
{
    if (LC_UNLIKELY(lc_json_next_byte(json) != '"')) {
        *out = LC_STR("");
        return expected(json, problem);
    }
    const char *first = json->at + 1, *stop = find_special(first, json->end);
    if (LC_UNLIKELY(stop == json->end || *stop != '"'))
        return decode_string(json, first, out);
    json->at = stop + 1;
    *out = (lc_str){first, (size_t)(stop - first)};
    return true;
}

bool lc_json_string(lc_json *json, lc_str *out)
{
    return read_string(json, "expected a string", out);
}

LC_ALWAYS_INLINE bool skip_string(lc_json *json)
{
    const char *at = json->at + 1, *end = json->end;
    for (;;) {
        at = find_special(at, end);
        if (LC_LIKELY(at < end && *at == '"'))
            break;
        if (end - at >= 2 && *at == '\\' && short_escape(at[1]))
            at += 2;
        else if (code_unit(at, end) >= 0)
            at += 6;
        else
            return reject_in_string(json, at);
    }
    json->at = at + 1;
    return true;
}

/* ---- Words and numbers ---- */

LC_ALWAYS_INLINE bool take_word(lc_json *json, lc_str word)
{
    if ((size_t)(json->end - json->at) < word.size || memcmp(json->at, word.data, word.size) != 0)
        return false;
    json->at += word.size;
    return true;
}

bool lc_json_null(lc_json *json)
{
    return lc_json_next_byte(json) == 'n' && take_word(json, LC_STR("null"));
}

bool lc_json_boolean(lc_json *json, bool *out)
{
    lc_json_next_byte(json);
    *out = take_word(json, LC_STR("true"));
    return *out || take_word(json, LC_STR("false")) || expected(json, "expected true or false");
}

LC_ALWAYS_INLINE const char *pass_digits(const char *at, const char *end)
{

    for (; end - at >= 8; at += 8) {
        uint64_t others = lc_non_digits(lc_load64(at));
        if (others)
            return at + __builtin_ctzll(others) / 8;
    }
    while (at < end && lc_is_digit(*at))
        at++;
    return at;
}

/* The end of the number at `at`, or NULL. */
LC_ALWAYS_INLINE const char *pass_number(const char *at, const char *end)
{
    const char *digits = at < end && *at == '-' ? at + 1 : at;
    at = pass_digits(digits, end);
    if (at == digits || (*digits == '0' && at - digits > 1))
        return NULL;
    if (at < end && *at == '.') {
        digits = at + 1;
        at = pass_digits(digits, end);
    }
    if (at != digits && at < end && (*at | 32) == 'e') {
        digits = at + 1 + (end - at > 1 && (at[1] == '+' || at[1] == '-'));
        at = pass_digits(digits, end);
    }
    return at == digits ? NULL : at;
}

static bool take_nonfinite(lc_json *json)
{
    return json->nonfinite &&
           (take_word(json, LC_STR("NaN")) || take_word(json, LC_STR("Infinity")) ||
            take_word(json, LC_STR("-Infinity")));
}

bool lc_json_number(lc_json *json, lc_str *out)
{
    lc_json_next_byte(json);
    const char *first = json->at, *stop = pass_number(first, json->end);
    if (LC_LIKELY(stop)) {
        json->at = stop;
    } else if (!take_nonfinite(json)) {
        *out = LC_STR("");
        return expected(json, "expected a well-formed number");
    }
    *out = (lc_str){first, (size_t)(json->at - first)};
    return true;
}

bool lc_json_int64(lc_json *json, int64_t *out)
{
    lc_str text;
    if (lc_json_number(json, &text) && lc_parse_int64(text, out))
        return true;
    *out = 0;
    return reject_at(json, text.data, "expected a whole number of 64 bits");
}

/* ---- Objects and arrays ---- */

static inline bool enter(lc_json *json, char bracket, const char *problem)
{
    if (lc_json_next_byte(json) != bracket)
        return expected(json, problem);
    _Static_assert(LC_JSON_MAX_DEPTH == 512, "the message names it");
    if (json->depth == LC_JSON_MAX_DEPTH)
        return lc_json_reject(json, "values are nested more than 512 levels deep");
    json->at++;
    json->depth++;
    json->opened = true;
    return true;
}

bool lc_json_enter_object(lc_json *json)
{
    return enter(json, '{', "expected an object");
}

bool lc_json_enter_array(lc_json *json)
{
    return enter(json, '[', "expected an array");
}

LC_ALWAYS_INLINE bool next_member(lc_json *json, char bracket, const char *problem)
{
    char c = lc_json_next_byte(json);
    bool first = json->opened;
    json->opened = false;
    if (c == bracket) {
        json->at++;
        json->depth--;
        return false;
    }
    if (first)
        return !json->problem;
    if (c != ',')
        return expected(json, problem);
    json->at++;
    return true;
}

LC_ALWAYS_INLINE bool take_colon(lc_json *json)
{
    if (lc_json_next_byte(json) != ':')
        return expected(json, "expected a colon after the key");
    json->at++;
    return true;
}

bool lc_json_next_key(lc_json *json, lc_str *key)
{
    if (next_member(json, '}', "expected a comma or '}'"))
        return read_string(json, "expected a key in double quotes", key) && take_colon(json);
    *key = LC_STR("");
    return false;
}

bool lc_json_next_element(lc_json *json)
{
    return next_member(json, ']', "expected a comma or ']'");
}

static bool skip_object(lc_json *json)
{
    for (lc_json_enter_object(json); next_member(json, '}', "expected a comma or '}'");) {
        if (lc_json_next_byte(json) != '"')
            return expected(json, "expected a key in double quotes");
        if (!skip_string(json) || !take_colon(json) || !lc_json_skip(json))
            return false;
    }
    return !json->problem;
}

static bool skip_array(lc_json *json)
{
    for (lc_json_enter_array(json); lc_json_next_element(json);)
        lc_json_skip(json);
    return !json->problem;
}

bool lc_json_skip(lc_json *json)
{
    lc_str number;
    bool boolean;
    switch (lc_json_peek(json)) {
    case LC_JSON_STRING: return skip_string(json);
    case LC_JSON_NUMBER: return lc_json_number(json, &number);
    case LC_JSON_BOOLEAN: return lc_json_boolean(json, &boolean);
    case LC_JSON_OBJECT: return skip_object(json);
    case LC_JSON_ARRAY: return skip_array(json);
    default: return lc_json_null(json) || expected(json, "expected a value");
    }
}

bool lc_json_raw(lc_json *json, lc_str *out)
{
    lc_json_next_byte(json);
    const char *first = json->at;
    bool passed = lc_json_skip(json);
    *out = passed ? (lc_str){first, (size_t)(json->at - first)} : LC_STR("");
    return passed;
}
