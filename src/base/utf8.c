/* utf8.c: checking, reading and writing UTF-8. */
#include "base/bits.h"
#include "base/str.h"
#include "base/utf8_avx2.h"

/* The size of the well-formed sequence at the start of a non-empty text, or 0. */
static inline size_t sequence_size(const uint8_t *at, size_t left)
{
    uint8_t lead = at[0];
    if (lead < 0x80)
        return 1;
    if (lead < 0xc2 || lead > 0xf4)
        return 0;
    size_t size = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
    /* The second byte's range rules out overlong forms, surrogates and what is past U+10FFFF. */
    uint8_t low = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
    uint8_t high = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
    if (left < size || at[1] < low || at[1] > high)
        return 0;
    for (size_t i = 2; i < size; i++)
        if ((at[i] & 0xc0) != 0x80)
            return 0;
    return size;
}

size_t lc_utf8_valid_prefix(lc_str text)
{
    const uint64_t high_bits = 0x8080808080808080u;
    const uint8_t *bytes = (const uint8_t *)text.data;
    size_t at = 0;
#ifdef LC_HAVE_AVX2
    if (text.size >= 64 && lc_has_avx2())
        at = lc_utf8_sound_blocks(text);
#endif
    while (at < text.size) {
        for (; text.size - at >= 64; at += 64) {
            uint64_t any = 0;
            for (size_t i = 0; i < 64; i += 8)
                any |= lc_load64(bytes + at + i);
            if (any & high_bits)
                break;
        }
        for (size_t stop = LC_MIN(at + 64, text.size); at < stop;) {
            bool ascii = text.size - at >= 8 && !(lc_load64(bytes + at) & high_bits);
            size_t size = ascii ? 8 : sequence_size(bytes + at, text.size - at);
            if (!size)
                return at;
            at += size;
        }
    }
    return at;
}

size_t lc_utf8_length(lc_str text)
{
    size_t count = 0;
    for (size_t i = 0; i < text.size; i++)
        count += (text.data[i] & 0xc0) != 0x80;
    return count;
}

size_t lc_utf8_encode(uint32_t code_point, char *out)
{
    if (code_point < 0x80) {
        *out = (char)code_point;
        return 1;
    }
    size_t size = code_point < 0x800 ? 2 : code_point < 0x10000 ? 3 : 4;
    for (size_t i = size - 1; i > 0; i--, code_point >>= 6)
        out[i] = (char)(0x80 | (code_point & 0x3f));
    out[0] = (char)(0xf00 >> size | code_point);
    return size;
}

size_t lc_utf8_decode(lc_str text, uint32_t *code_point)
{
    const uint8_t *bytes = (const uint8_t *)text.data;
    size_t size = sequence_size(bytes, text.size);
    if (size <= 1) {
        *code_point = size ? bytes[0] : 0xfffd;
        return 1;
    }
    *code_point = bytes[0] & (0x7fu >> size);
    for (size_t i = 1; i < size; i++)
        *code_point = *code_point << 6 | (bytes[i] & 0x3f);
    return size;
}
