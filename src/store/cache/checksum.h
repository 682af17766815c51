/* checksum.h: XXH3 with AVX2, since a read from the cache spends much of its time on it. */
#pragma once

#include "base/bits.h"

#ifdef LC_HAVE_AVX2
uint64_t lc_cache_checksum_avx2(const void *data, size_t size);
#endif
