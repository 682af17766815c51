#include "parquet/gather.h"

LC_ALWAYS_INLINE void gather(const uint8_t *restrict from, const uint32_t *restrict places,
                             size_t count, size_t width, uint8_t *restrict out)
{
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        memcpy(out + i * width, from + places[i] * width, width);
}

void lc_pq_gather(const void *from, const uint32_t *places, size_t count, size_t width, void *out)
{
    switch (width) {
    case 1: gather(from, places, count, 1, out); break;
    case 2: gather(from, places, count, 2, out); break;
    case 4: gather(from, places, count, 4, out); break;
    case 8: gather(from, places, count, 8, out); break;
    case 16: gather(from, places, count, 16, out); break;
    default: gather(from, places, count, width, out);
    }
}
