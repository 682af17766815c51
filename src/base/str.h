/* str.h: borrowed byte strings, names and UTF-8. Nothing here depends on the locale. */
#pragma once

#include <string.h>

#include "base/memory.h"

typedef struct {
    const char *data;
    size_t size;
} lc_str;

typedef LC_LIST(const char *) lc_names;

/* An option, a setting or a table property. */
typedef struct {
    const char *key, *value;
} lc_pair;
typedef LC_LIST(lc_pair) lc_pairs;

/* The value of the last pair with this key, in any letter case; or NULL. */
const char *lc_pairs_get(const lc_pairs *pairs, const char *key);

#define LC_STR(literal) ((lc_str){"" literal, sizeof(literal) - 1})
/* For "%.*s" in a message; at most 200 bytes are shown. */
#define LC_SHOW(text) lc_str_shown_size(text), (text).data
int lc_str_shown_size(lc_str text);

static inline lc_str lc_str_of(const char *text)
{
    return (lc_str){text, strlen(text)};
}

static inline bool lc_str_equal(lc_str a, lc_str b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

static inline bool lc_str_is(lc_str a, const char *b)
{
    return lc_str_equal(a, lc_str_of(b));
}

static inline lc_str lc_str_from(lc_str text, size_t at)
{
    return (lc_str){text.data + at, text.size - at};
}

static inline bool lc_str_has_prefix(lc_str text, lc_str prefix)
{
    return text.size >= prefix.size && memcmp(text.data, prefix.data, prefix.size) == 0;
}

static inline bool lc_is_digit(char c)
{
    return (unsigned char)(c - '0') < 10;
}

static inline char lc_ascii_lower(char c)
{
    return c >= 'A' && c <= 'Z' ? (char)(c + 32) : c;
}

/* By unsigned bytes, which for UTF-8 is by code point. */
int lc_str_compare(lc_str a, lc_str b);
/* The same for qsort: of C strings, and of pairs by their keys. */
int lc_compare_texts(const void *a, const void *b);
int lc_compare_keys(const void *a, const void *b);
bool lc_str_starts_with(lc_str text, const char *prefix);
bool lc_str_ends_with(lc_str text, const char *suffix);
/* Equal but for the case of ASCII letters: for keywords and option values. */
bool lc_str_is_word(lc_str text, const char *word);
/* Without the spaces and control characters at either end. */
lc_str lc_str_trim(lc_str text);
/* The value of a hexadecimal digit, or -1. */
int lc_hex_digit(char c);

/* Whether two column or table names are the same, ignoring case in any script. */
bool lc_name_equal(const char *a, const char *b);
/* Whether one of the names is that one, in the same sense. */
bool lc_names_have(const lc_names *names, const char *name);
/* A hash on which equal names agree. */
uint64_t lc_name_hash(const char *name);

/* Finds the candidate nearest to a misspelt name. Zero it, set `wanted`, offer each candidate. */
typedef struct {
    const char *wanted;
    const char *best; /* NULL while nothing is near enough */
    size_t distance;
} lc_suggestion;
void lc_suggest(lc_suggestion *suggestion, const char *candidate);

/* The size of the longest prefix that is well-formed UTF-8. */
size_t lc_utf8_valid_prefix(lc_str text);
/* The characters in well-formed UTF-8. */
size_t lc_utf8_length(lc_str text);
/* Writes 1 to 4 bytes and returns their number. */
size_t lc_utf8_encode(uint32_t code_point, char *out);
/* Reads one character of a non-empty text and returns its size. A broken byte is U+FFFD, size 1. */
size_t lc_utf8_decode(lc_str text, uint32_t *code_point);
