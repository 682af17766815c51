/* chars.h: text by characters. As in Spark, a character's first byte alone says how long it is, so
 * text that is not UTF-8 is cut somewhere, but never read past its end. */
#pragma once

#include "expr/function.h"

static inline size_t lc_char_size(lc_str text, size_t at)
{
    uint8_t first = text.data[at];
    size_t size = first < 0xC2 ? 1 : first < 0xE0 ? 2 : first < 0xF0 ? 3 : first < 0xF5 ? 4 : 1;
    return LC_MIN(size, text.size - at);
}

static inline bool lc_is_ascii(lc_str text)
{
    uint64_t bits = 0;
    size_t at = 0;
    for (; at + 8 <= text.size; at += 8)
        bits |= lc_load64(text.data + at);
    for (; at < text.size; at++)
        bits |= (uint8_t)text.data[at];
    return !(bits & 0x8080808080808080u);
}

static inline bool lc_is_ascii_letter(char c)
{
    return lc_ascii_lower(c) >= 'a' && lc_ascii_lower(c) <= 'z';
}

static inline void lc_add_char(lc_bytes *out, uint32_t code)
{
    char bytes[4];
    lc_bytes_add(out, bytes, lc_utf8_encode(code, bytes));
}

static inline size_t lc_char_count(lc_str text)
{
    if (lc_is_ascii(text))
        return text.size;
    size_t count = 0;
    for (size_t at = 0; at < text.size; at += lc_char_size(text, at))
        count++;
    return count;
}

/* The bytes that the first `count` characters take; all of them if there are fewer. */
static inline size_t lc_char_offset(lc_str text, size_t count)
{
    size_t at = LC_MIN(count, text.size);
    if (lc_is_ascii((lc_str){text.data, at}))
        return at;
    for (at = 0; at < text.size && count; count--)
        at += lc_char_size(text, at);
    return at;
}

static inline lc_str lc_str_until(lc_str text, size_t at)
{
    return (lc_str){text.data, at};
}

/* The offset of the first occurrence, or -1. An empty needle is at 0. */
static inline ptrdiff_t lc_str_find(lc_str text, lc_str needle)
{
    /* memmem takes longer to set up than a short text takes to search. */
    if (needle.size && text.size <= 256) {
        for (size_t at = 0; at + needle.size <= text.size; at++) {
            const char *first =
                memchr(text.data + at, needle.data[0], text.size - needle.size - at + 1);
            if (!first)
                break;
            at = first - text.data;
            if (first[needle.size - 1] == needle.data[needle.size - 1] &&
                memcmp(first, needle.data, needle.size) == 0)
                return (ptrdiff_t)at;
        }
        return -1;
    }
    const char *found =
        needle.size ? memmem(text.data, text.size, needle.data, needle.size) : text.data;
    return found ? found - text.data : -1;
}

/* Appends the text in capitals or in small letters, by Unicode's full mappings. */
void lc_add_in_case(lc_bytes *out, lc_str text, bool capitals);

/* Fails if a result would be longer than a string can be. */
LC_MUST_USE static inline lc_status lc_check_text_size(lc_ctx *cx, const lc_call *call,
                                                       lc_i128 size)
{
    if (size <= INT32_MAX)
        return LC_OK;
    return LC_FAIL(cx, LIMIT_EXCEEDED, "the result of %s would be longer than 2 GB",
                   call->expr->function->name);
}
