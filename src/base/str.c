/* str.c: comparing and trimming byte strings, and matching names. */
#include "base/str.h"

#include <utf8proc.h>

#include "base/hash.h"

enum { MOST_SHOWN = 200, LONGEST_SUGGESTION = 64 };

const char *lc_pairs_get(const lc_pairs *pairs, const char *key)
{
    for (size_t i = pairs ? pairs->count : 0; i-- > 0;)
        if (lc_name_equal(pairs->items[i].key, key))
            return pairs->items[i].value;
    return NULL;
}

int lc_str_shown_size(lc_str text)
{
    size_t size = LC_MIN(text.size, (size_t)MOST_SHOWN);
    while (size > 0 && size < text.size && ((uint8_t)text.data[size] & 0xc0) == 0x80)
        size--;
    return (int)size;
}

int lc_str_compare(lc_str a, lc_str b)
{
    size_t shared = LC_MIN(a.size, b.size);
    int order = shared ? memcmp(a.data, b.data, shared) : 0;
    return order ? (order > 0) - (order < 0) : (a.size > b.size) - (a.size < b.size);
}

bool lc_str_starts_with(lc_str text, const char *prefix)
{
    size_t size = strlen(prefix);
    return size == 0 || (text.size >= size && memcmp(text.data, prefix, size) == 0);
}

bool lc_str_ends_with(lc_str text, const char *suffix)
{
    size_t size = strlen(suffix);
    return size == 0 ||
           (text.size >= size && memcmp(text.data + text.size - size, suffix, size) == 0);
}

bool lc_str_is_word(lc_str text, const char *word)
{
    for (size_t i = 0; i < text.size; i++)
        if (!word[i] || lc_ascii_lower(text.data[i]) != lc_ascii_lower(word[i]))
            return false;
    return !word[text.size];
}

lc_str lc_str_trim(lc_str text)
{
    while (text.size && (uint8_t)text.data[0] <= ' ')
        text = (lc_str){text.data + 1, text.size - 1};
    while (text.size && (uint8_t)text.data[text.size - 1] <= ' ')
        text.size--;
    return text;
}

int lc_hex_digit(char c)
{
    c = lc_ascii_lower(c);
    return lc_is_digit(c) ? c - '0' : c >= 'a' && c <= 'f' ? c - 'a' + 10 : -1;
}

/* The next character of a name with its case removed; 0 at the end. */
static uint32_t next_folded(const char **name)
{
    uint32_t c = (uint8_t) * *name;
    if (c < 0x80) {
        *name += c != 0;
        return (uint8_t)lc_ascii_lower((char)c);
    }
    uint32_t first = c;
    size_t size = lc_utf8_decode((lc_str){*name, strnlen(*name, 4)}, &c);
    *name += size;
    if (size == 1)
        return 0x110000 + first; /* a broken byte equals only itself */
    return (uint32_t)utf8proc_tolower((int32_t)c);
}

bool lc_name_equal(const char *a, const char *b)
{
    for (;;) {
        uint32_t c = next_folded(&a);
        if (c != next_folded(&b))
            return false;
        if (!c)
            return true;
    }
}

uint64_t lc_name_hash(const char *name)
{
    uint64_t hash = 0;
    for (uint32_t c; (c = next_folded(&name));)
        hash = (hash ^ c) * 0x100000001b3u;
    return lc_hash_word(hash);
}

/* Insertions, deletions, substitutions and swaps of neighbours, ignoring ASCII case. */
static size_t edit_distance(lc_str a, lc_str b)
{
    uint8_t d[LONGEST_SUGGESTION + 1][LONGEST_SUGGESTION + 1];
    for (size_t i = 0; i <= a.size; i++) {
        for (size_t j = 0; j <= b.size; j++) {
            if (!i || !j) {
                d[i][j] = (uint8_t)(i + j);
                continue;
            }
            char x = lc_ascii_lower(a.data[i - 1]), y = lc_ascii_lower(b.data[j - 1]);
            int best = LC_MIN(LC_MIN(d[i - 1][j], d[i][j - 1]) + 1, d[i - 1][j - 1] + (x != y));
            if (i > 1 && j > 1 && x == lc_ascii_lower(b.data[j - 2]) &&
                y == lc_ascii_lower(a.data[i - 2]))
                best = LC_MIN(best, d[i - 2][j - 2] + 1);
            d[i][j] = (uint8_t)best;
        }
    }
    return d[a.size][b.size];
}

void lc_suggest(lc_suggestion *suggestion, const char *candidate)
{
    lc_str wanted = lc_str_of(suggestion->wanted), offered = lc_str_of(candidate);
    if (wanted.size > LONGEST_SUGGESTION || offered.size > LONGEST_SUGGESTION)
        return;
    size_t distance = edit_distance(wanted, offered);
    bool near = distance <= 1 + wanted.size / 4 && distance < LC_MAX(wanted.size, offered.size);
    if (near && (!suggestion->best || distance < suggestion->distance)) {
        suggestion->best = candidate;
        suggestion->distance = distance;
    }
}

bool lc_names_have(const lc_names *names, const char *name)
{
    for (size_t i = 0; i < names->count; i++)
        if (lc_name_equal(names->items[i], name))
            return true;
    return false;
}

int lc_compare_texts(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

int lc_compare_keys(const void *a, const void *b)
{
    return strcmp(((const lc_pair *)a)->key, ((const lc_pair *)b)->key);
}
