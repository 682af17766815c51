#include "store/cache/checksum.h"

#ifdef LC_HAVE_AVX2
#include <immintrin.h>

#define XXH_INLINE_ALL
#define XXH_VECTOR XXH_AVX2
#ifdef __clang__
#pragma clang attribute push(__attribute__((target("avx2,bmi,bmi2,popcnt,pclmul"))), \
                             apply_to = function)
#else
#pragma GCC target("avx2,bmi,bmi2,popcnt,pclmul")
#endif
#include <xxhash.h>

uint64_t lc_cache_checksum_avx2(const void *data, size_t size)
{
    return XXH3_64bits(data, size);
}

#ifdef __clang__
#pragma clang attribute pop
#endif
#endif
