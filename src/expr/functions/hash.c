/* hash.c: Spark's hash and xxhash64. Each value's hash seeds the next, and NULL changes nothing.
 *
 * Spark's Murmur3 is not the standard one: it mixes each byte of the tail in as a signed word.
 */
#include <math.h>
#include <xxhash.h>

#include "expr/functions/families.h"

enum { SEED = 42 };

typedef uint64_t mixer(const void *bytes, size_t size, uint64_t seed);

static uint32_t rotated(uint32_t word, int by)
{
    return word << by | word >> (32 - by);
}

static uint32_t murmur_step(uint32_t hash, uint32_t word)
{
    return rotated(hash ^ rotated(word * 0xcc9e2d51, 15) * 0x1b873593, 13) * 5 + 0xe6546b64;
}

uint64_t lc_murmur3(const void *data, size_t size, uint64_t seed)
{
    const char *bytes = data;
    uint32_t hash = (uint32_t)seed;
    size_t at = 0;
    for (; at + 4 <= size; at += 4)
        hash = murmur_step(hash, lc_load32(bytes + at));
    for (; at < size; at++)
        hash = murmur_step(hash, (uint32_t)(int8_t)bytes[at]);
    hash ^= (uint32_t)size;
    hash = (hash ^ hash >> 16) * 0x85ebca6b;
    hash = (hash ^ hash >> 13) * 0xc2b2ae35;
    return hash ^ hash >> 16;
}

static uint64_t mix_xxhash(const void *bytes, size_t size, uint64_t seed)
{
    return XXH64(bytes, size, seed);
}

/* As the fewest big-endian bytes that keep the sign. */
static uint64_t hash_wide(mixer *mix, lc_i128 value, uint64_t seed)
{
    uint8_t bytes[sizeof value];
    size_t first = sizeof bytes;
    do {
        bytes[--first] = (uint8_t)value;
        value >>= 8;
    } while (value != (bytes[first] & 0x80 ? -1 : 0));
    return mix(bytes + first, sizeof bytes - first, seed);
}

static uint64_t hash_value(mixer *mix, const lc_vector *vector, size_t row, uint64_t hash)
{
    if (lc_vector_is_null(vector, row))
        return hash;
    vector = lc_vector_locate(vector, &row);
    switch (lc_type_layout(vector->type)) {
    case LC_AS_I8: return mix(&(int32_t){vector->i8[row]}, 4, hash);
    case LC_AS_I16: return mix(&(int32_t){vector->i16[row]}, 4, hash);
    case LC_AS_I32: return mix(&vector->i32[row], 4, hash);
    case LC_AS_I64: return mix(&vector->i64[row], 8, hash);
    case LC_AS_I128: return hash_wide(mix, vector->i128[row], hash);
    /* Adding zero turns -0.0 into 0.0. */
    case LC_AS_F32:
        return mix(&(float){isnan(vector->f32[row]) ? NAN : vector->f32[row] + 0.0F}, 4, hash);
    case LC_AS_F64:
        return mix(&(double){isnan(vector->f64[row]) ? NAN : vector->f64[row] + 0.0}, 8, hash);
    case LC_AS_VIEW: {
        lc_str text = lc_view_str(&vector->views[row]);
        return mix(text.data, text.size, hash);
    }
    case LC_AS_LIST:
        for (int32_t at = vector->offsets[row]; at < vector->offsets[row + 1]; at++)
            hash = hash_value(mix, vector->children[0], (size_t)at, hash);
        return hash;
    default:
        for (size_t i = 0; i < vector->child_count; i++)
            hash = hash_value(mix, vector->children[i], row, hash);
        return hash;
    }
}

static lc_status bind_hash(lc_ctx *cx, lc_binding *call)
{
    for (size_t i = 0; i < call->count; i++)
        if (!lc_type_is_ordered(call->args[i]->type))
            return lc_type_contains(call->args[i]->type, LC_MAP)
                       ? LC_MISMATCH(cx, HASH_MAP_TYPE, call, i, "free of maps")
                       : LC_MISMATCH(cx, HASH_VARIANT_TYPE, call, i, "free of variants");
    return LC_OK;
}

static lc_status hash_row(lc_ctx *cx, lc_call *call)
{
    mixer *mix = call->expr->type->kind == LC_INT ? lc_murmur3 : mix_xxhash;
    uint64_t hash = SEED;
    for (size_t i = 0; i < call->count; i++)
        hash = hash_value(mix, call->args[i], call->row, hash);
    return lc_return_integer(cx, call, (int64_t)hash);
}

#define HASH(kind)                                                                  \
    .args = {LC_ANY}, .variadic = true, .result = (kind), .sees_nulls = true, SAFE, \
    .bind = bind_hash, .row = hash_row

const lc_function lc_hash_functions[] = {
    {"hash", HASH(LC_INT), .example = {"hash(1)", "-559580957"}},
    {"xxhash64", HASH(LC_LONG), .example = {"xxhash64(1)", "-6698625589789238999"}},
    {0},
};
