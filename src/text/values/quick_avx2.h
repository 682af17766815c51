/* quick_avx2.h: twins of the number readers in quick.h, which never branch on a length.
 *
 * Their work is one long chain, so they are fast only while the chains of several cells overlap.
 * Hence flags are bits of masks here: setting a byte register would wait for its last use. */
#pragma once

#include "text/values/quick.h"

#ifdef LC_HAVE_AVX2
#include <immintrin.h>

/* The shuffle that moves `count` bytes, up to 16, to the end of a vector and zeroes the rest. */
LC_AVX2 static inline __m128i lc_align_right(size_t count)
{
    static const int8_t indexes[32] = {-16, -15, -14, -13, -12, -11, -10, -9, -8, -7, -6,
                                       -5,  -4,  -3,  -2,  -1,  0,   1,   2,  3,  4,  5,
                                       6,   7,   8,   9,   10,  11,  12,  13, 14, 15};
    return _mm_loadu_si128((const __m128i *)(indexes + count));
}

/* A bit for each of the first `size` bytes that is not a digit. */
LC_AVX2 static inline uint32_t lc_non_digits_avx2(__m256i text, uint32_t size)
{
    __m256i values = _mm256_sub_epi8(text, _mm256_set1_epi8('0'));
    return _bzhi_u32(
        (uint32_t)_mm256_movemask_epi8(_mm256_adds_epu8(values, _mm256_set1_epi8(118))), size);
}

/* 1 if the byte is this one, else 0. */
static inline uint32_t lc_is_byte(char byte, char wanted)
{
    return ((uint32_t)(uint8_t)(byte ^ wanted) - 1) >> 31;
}

/* A minus sign counts as 0. Each half holds 16 digits; its first two 32-bit numbers become what the
 * first and last 8 spell. */
LC_AVX2 static inline __m256i lc_sum_digits(__m256i text)
{
    __m256i digits = _mm256_subs_epu8(text, _mm256_set1_epi8('0'));
    __m256i pairs = _mm256_maddubs_epi16(digits, _mm256_set1_epi16(1 << 8 | 10));
    __m256i quads = _mm256_madd_epi16(pairs, _mm256_set1_epi32(1 << 16 | 100));
    return _mm256_madd_epi16(_mm256_packus_epi32(quads, quads), _mm256_set1_epi32(1 << 16 | 10000));
}

LC_AVX2 static inline uint64_t lc_join_digits(__m128i sums)
{
    uint64_t both = (uint64_t)_mm_cvtsi128_si64(sums);
    return (uint64_t)(uint32_t)both * 100000000 + (both >> 32);
}

LC_AVX2 static inline bool lc_quick_integer_avx2(const lc_cell *cell, int64_t *out)
{
    const char *at = cell->data;
    uint32_t size = cell->size, minus = lc_is_byte(at[0], '-');
    if (LC_UNLIKELY(size <= minus || size > 16))
        return lc_quick_integer(cell, out);
    __m256i text = _mm256_loadu_si256((const __m256i *)at);
    __m128i digits = _mm_shuffle_epi8(_mm256_castsi256_si128(text), lc_align_right(size));
    uint64_t magnitude =
        lc_join_digits(_mm256_castsi256_si128(lc_sum_digits(_mm256_zextsi128_si256(digits))));
    *out = (int64_t)((magnitude ^ (0 - (uint64_t)minus)) + minus);
    return lc_non_digits_avx2(text, size) == minus &&
           size - minus - 1 <= lc_is_byte(at[minus], '0') - 1;
}

/* One half takes the last 16 digits of the fraction, and the other all that come before them. */
LC_AVX2 static inline bool lc_quick_decimal_avx2(const lc_cell *cell, char mark,
                                                 lc_quick_number *out)
{
    const char *at = cell->data;
    uint32_t size = cell->size, minus = lc_is_byte(at[0], '-');
    if (LC_UNLIKELY(size <= minus || size > 24))
        return false;
    uint32_t others = lc_non_digits_avx2(_mm256_loadu_si256((const __m256i *)at), size) - minus;
    uint32_t point = _tzcnt_u32(others | 1u << size), scale = size - LC_MIN(point + 1, size);
    uint32_t zero = lc_is_byte(at[minus], '0');
    *out = (lc_quick_number){0, point - minus - zero, scale, minus};
    /* The one byte that is not a digit must be the mark, with digits on both sides. */
    uint32_t allowed = _bzhi_u32(lc_is_byte(at[point], mark) << point, size - 1);
    if (LC_UNLIKELY(others != allowed || point > 16 || point - minus - 1 > 15 - 15 * zero ||
                    out->whole + scale > 19))
        return false;
    uint32_t last = LC_MIN(scale, 16);
    __m128i order = lc_align_right(point + scale - last);
    order = _mm_sub_epi8(order, _mm_cmpgt_epi8(order, _mm_set1_epi8((char)(point - 1))));
    __m256i text = _mm256_loadu2_m128i((const __m128i *)(at + size - last), (const __m128i *)at);
    __m256i sums =
        lc_sum_digits(_mm256_shuffle_epi8(text, _mm256_set_m128i(lc_align_right(last), order)));
    out->digits = lc_join_digits(_mm256_castsi256_si128(sums)) * (uint64_t)lc_pow10[last] +
                  lc_join_digits(_mm256_extracti128_si256(sums, 1));
    return true;
}
#else
#define lc_quick_integer_avx2 lc_quick_integer
#define lc_quick_decimal_avx2 lc_quick_decimal
#endif
