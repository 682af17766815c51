/* digests.c: XXH3's 128 bits, whose values are fixed since xxHash 0.8, in an open table. */
#include "stream/digests.h"

#include "base/base64.h"
#include "base/bits.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { FIRST_CAPACITY = 64 };

lc_digest lc_digest_of(lc_str text)
{
    XXH128_canonical_t canonical;
    lc_digest digest;
    XXH128_canonicalFromHash(&canonical, XXH3_128bits(text.data, text.size));
    memcpy(digest.bytes, canonical.digest, sizeof digest.bytes);
    digest.bytes[0] |= 1;
    return digest;
}

void lc_digest_set_release(lc_digest_set *set)
{
    lc_drop(set->slots);
    *set = (lc_digest_set){0};
}

static lc_digest *slot_of(const lc_digest_set *set, const lc_digest *digest)
{
    for (size_t at = lc_load64(digest->bytes + 8);; at++) {
        lc_digest *slot = &set->slots[at & (set->capacity - 1)];
        if (!slot->bytes[0] || memcmp(slot, digest, sizeof *digest) == 0)
            return slot;
    }
}

bool lc_digest_set_has(const lc_digest_set *set, lc_digest digest)
{
    return set && set->count && slot_of(set, &digest)->bytes[0];
}

static void insert(lc_digest_set *set, const lc_digest *digests, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (!digests[i].bytes[0])
            continue;
        lc_digest *slot = slot_of(set, &digests[i]);
        set->count += !slot->bytes[0];
        *slot = digests[i];
    }
}

lc_status lc_digest_set_add(lc_ctx *cx, lc_digest_set *set, const lc_digests *digests)
{
    size_t wanted = set->count + digests->count;
    if (wanted * 4 > set->capacity * 3) {
        lc_digest_set larger = {.capacity = FIRST_CAPACITY};
        while (wanted * 4 > larger.capacity * 3)
            larger.capacity *= 2;
        TRY(LC_ALLOC_ZEROED(cx, larger.capacity, &larger.slots));
        insert(&larger, set->slots, set->capacity);
        lc_drop(set->slots);
        *set = larger;
    }
    insert(set, digests->items, digests->count);
    return LC_OK;
}

lc_status lc_digest_set_list(lc_ctx *cx, const lc_digest_set *set, lc_arena *arena, lc_digests *out)
{
    for (size_t i = 0; i < set->capacity; i++)
        if (set->slots[i].bytes[0])
            TRY(LC_ARENA_PUSH(cx, arena, out, set->slots[i]));
    return LC_OK;
}

void lc_digests_write(lc_bytes *out, const lc_digests *digests)
{
    lc_bytes_add_char(out, '"');
    lc_base64_encode(out,
                     (lc_str){(const char *)digests->items, digests->count * sizeof(lc_digest)});
    lc_bytes_add_char(out, '"');
}
