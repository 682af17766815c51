#include "parquet/read/moves.h"

#ifdef LC_HAVE_AVX2
#include <immintrin.h>
#endif

LC_ALWAYS_INLINE void spread(const uint8_t *restrict dense, const uint8_t *restrict valid,
                             size_t rows, size_t width, uint8_t *restrict out)
{
    for (size_t i = 0; i < rows; i++) {
        uint64_t keep = 0 - (uint64_t)lc_bit(valid, i);
        uint64_t words[2] = {lc_load64(dense) & keep, lc_load64(dense + 8) & keep};
        memcpy(out + i * width, words, width);
        dense += width & keep;
    }
}

#ifdef LC_HAVE_AVX2
/* A register at a time: each 32-bit lane that is set takes the lane numbered by how many set ones
 * lie before it. A multiplication adds those up. */
LC_AVX2 LC_ALWAYS_INLINE size_t spread_lanes(const uint8_t *dense, uint64_t lanes, uint8_t *out)
{
    uint64_t sums = lanes * 0x0101010101010101u, before = sums << 8, masks = lanes * 0xff;
    __m256i sources = _mm256_cvtepu8_epi32(_mm_cvtsi64_si128((long long)before));
    __m256i keep = _mm256_cvtepi8_epi32(_mm_cvtsi64_si128((long long)masks));
    __m256i values = _mm256_permutevar8x32_epi32(_mm256_loadu_si256((const void *)dense), sources);
    _mm256_storeu_si256((void *)out, _mm256_and_si256(values, keep));
    return (sums >> 56) * 4;
}

LC_AVX2 static void spread_avx2(const uint8_t *dense, const uint8_t *valid, size_t rows,
                                size_t width, uint8_t *out)
{
    if (width == 4) {
        for (size_t i = 0; i < rows; i += 8)
            dense += spread_lanes(dense, _pdep_u64(valid[i / 8], 0x0101010101010101u), out + i * 4);
        return;
    }
    for (size_t i = 0; i < rows; i += 4) {
        uint64_t lanes = _pdep_u64(valid[i / 8] >> i % 8, 0x0001000100010001u) * 0x0101;
        dense += spread_lanes(dense, lanes, out + i * 8);
    }
}

LC_AVX2 static size_t levels_to_bits_avx2(const uint8_t *levels, size_t count, uint8_t least,
                                          uint8_t *bitmap)
{
    size_t set = 0;
    for (size_t i = 0; i < count; i += 32) {
        __m256i some = _mm256_loadu_si256((const void *)(levels + i));
        __m256i raised = _mm256_max_epu8(some, _mm256_set1_epi8((char)least));
        uint32_t bits = (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(raised, some));
        bits = _bzhi_u32(bits, (unsigned)LC_MIN(count - i, 32));
        lc_store32(bitmap + i / 8, bits);
        set += (size_t)__builtin_popcount(bits);
    }
    return set;
}
#endif

void lc_pqr_spread(const void *dense, const uint8_t *valid, size_t rows, size_t width, void *out)
{
#ifdef LC_HAVE_AVX2
    if ((width == 4 || width == 8) && lc_has_avx2()) {
        spread_avx2(dense, valid, rows, width, out);
        return;
    }
#endif
    switch (width) {
    case 1: spread(dense, valid, rows, 1, out); break;
    case 2: spread(dense, valid, rows, 2, out); break;
    case 4: spread(dense, valid, rows, 4, out); break;
    case 8: spread(dense, valid, rows, 8, out); break;
    default: spread(dense, valid, rows, 16, out);
    }
}

bool lc_pqr_all_below(const uint32_t *codes, size_t count, size_t limit)
{
    /* The limit is below 2^31, so the sign bit shows a code that is not below it. */
    uint32_t last = (uint32_t)limit - 1, signs = 0;
    for (size_t i = 0; i < count; i++)
        signs |= codes[i] | (last - codes[i]);
    return signs >> 31 == 0;
}

size_t lc_pqr_levels_to_bits(const uint8_t *levels, size_t count, uint8_t least, uint8_t *bitmap)
{
#ifdef LC_HAVE_AVX2
    if (lc_has_avx2())
        return levels_to_bits_avx2(levels, count, least, bitmap);
#endif
    size_t set = 0;
    memset(bitmap, 0, lc_bitmap_size(count));
    for (size_t i = 0; i < count; i++) {
        bitmap[i / 8] |= (uint8_t)((levels[i] >= least) << i % 8);
        set += levels[i] >= least;
    }
    return set;
}

size_t lc_pqr_count_at_least(const uint8_t *levels, size_t count, uint8_t least)
{
    enum { STEP = 224 }; /* few enough to be counted in a byte, which vectorizes well */
    size_t total = 0;
    for (size_t first = 0; first < count; first += STEP) {
        uint8_t some = 0;
        for (size_t i = first, end = LC_MIN(first + STEP, count); i < end; i++)
            some += levels[i] >= least;
        total += some;
    }
    return total;
}
