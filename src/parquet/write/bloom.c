/* bloom.c: sizes are powers of two, which some readers require. */
#include "parquet/write/bloom.h"

#include <math.h>
#include <xxhash.h>

#include "parquet/write/values.h"

enum { WORDS_PER_BLOCK = 8, BITS_PER_VALUE = 11, LARGEST = 8 << 20 };

lc_status lc_pq_bloom_make(lc_ctx *cx, const lc_pq_written_leaf *leaf, size_t count,
                           lc_pq_bloom *out)
{
    double error = leaf->tuning.bloom_error;
    double bits =
        error > 0 ? -WORDS_PER_BLOCK / log1p(-pow(error, 1.0 / WORDS_PER_BLOCK)) : BITS_PER_VALUE;
    bits *= (double)(leaf->tuning.bloom_values ?: count);
    out->size = LC_PQ_BLOOM_BLOCK_SIZE;
    while (out->size < LARGEST && 8 * (double)out->size < bits)
        out->size *= 2;
    return LC_ALLOC_ZEROED(cx, out->size / sizeof *out->words, &out->words);
}

static uint64_t hash_value(const lc_pq_written_leaf *leaf, const void *value)
{
    if (leaf->layout == LC_AS_VIEW) {
        lc_str text = lc_view_str(value);
        return XXH64(text.data, text.size, 0);
    }
    uint8_t plain[sizeof(lc_i128) + LC_PADDING];
    return XXH64(plain, (size_t)(lc_pq_plain_write(leaf, value, 1, plain) - plain), 0);
}

void lc_pq_bloom_add(lc_pq_bloom *bloom, const lc_pq_written_leaf *leaf, const void *values,
                     size_t count)
{
    size_t blocks = bloom->size / LC_PQ_BLOOM_BLOCK_SIZE;
    for (size_t i = 0; i < count; i++) {
        uint64_t hash = hash_value(leaf, (const char *)values + i * leaf->width);
        uint32_t *block = bloom->words + WORDS_PER_BLOCK * lc_pq_bloom_block(hash, blocks);
        for (size_t word = 0; word < WORDS_PER_BLOCK; word++)
            block[word] |= lc_pq_bloom_bit(hash, word);
    }
}

/* A block is chosen by the hash's top bits, so with half as many, neighbours become one. A filter
 * that holds what it was sized for has about half of its bits set. */
void lc_pq_bloom_shrink(lc_pq_bloom *bloom)
{
    while (bloom->size > LC_PQ_BLOOM_BLOCK_SIZE &&
           lc_bits_count((const uint8_t *)bloom->words, 8 * bloom->size) <
               8 * bloom->size * 3 / 10) {
        bloom->size /= 2;
        for (size_t i = 0; i < bloom->size / sizeof *bloom->words; i++) {
            const uint32_t *pair = bloom->words + 2 * i - i % WORDS_PER_BLOCK;
            bloom->words[i] = pair[0] | pair[WORDS_PER_BLOCK];
        }
    }
}
