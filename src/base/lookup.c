#include "base/lookup.h"

enum { FEWEST_SLOTS = 16 };

static void link_entry(lc_lookup *lookup, size_t at)
{
    lc_lookup_entry *entries = lookup->entries.items;
    size_t *last = &lookup->lasts[entries[at].hash & (lookup->slots - 1)];
    entries[at].later = *last ? entries[*last - 1].later : at;
    if (*last)
        entries[*last - 1].later = at;
    *last = at + 1;
}

static lc_status make_room(lc_ctx *cx, lc_arena *arena, lc_lookup *lookup, size_t count)
{
    if (count <= lookup->slots)
        return LC_OK;
    size_t slots = FEWEST_SLOTS, *lasts;
    while (slots < count)
        slots *= 2;
    lc_lookup_entry *entries;
    TRY(LC_NEW(cx, arena, slots, &entries));
    TRY(LC_NEW(cx, arena, slots, &lasts));
    lc_lookup old = *lookup;
    *lookup = (lc_lookup){{entries, old.entries.count, slots}, lasts, slots};
    for (size_t at = 0; at < old.entries.count; at++) {
        entries[at].hash = old.entries.items[at].hash;
        link_entry(lookup, at);
    }
    return LC_OK;
}

lc_status lc_lookup_add(lc_ctx *cx, lc_arena *arena, lc_lookup *lookup, uint64_t hash)
{
    TRY(make_room(cx, arena, lookup, lookup->entries.count + 1));
    lookup->entries.items[lookup->entries.count].hash = hash;
    link_entry(lookup, lookup->entries.count++);
    return LC_OK;
}

bool lc_lookup_next(const lc_lookup *lookup, uint64_t hash, size_t *at)
{
    size_t end = lookup->slots ? lookup->lasts[hash & (lookup->slots - 1)] : 0;
    while (*at + 1 != end) {
        *at = lookup->entries.items[*at == SIZE_MAX ? end - 1 : *at].later;
        if (lookup->entries.items[*at].hash == hash)
            return true;
    }
    *at = SIZE_MAX;
    return false;
}

lc_status lc_lookup_add_names(lc_ctx *cx, lc_arena *arena, lc_lookup *lookup,
                              const char *const *first, size_t stride, size_t count)
{
    TRY(make_room(cx, arena, lookup, count));
    for (size_t at = lookup->entries.count; at < count; at++) {
        const char *name = *(const char *const *)((const char *)first + at * stride);
        TRY(lc_lookup_add(cx, arena, lookup, lc_name_hash(name ?: "")));
    }
    return LC_OK;
}

size_t lc_lookup_name(const lc_lookup *lookup, const char *name)
{
    size_t at = SIZE_MAX;
    if (!lookup || !lookup->slots)
        return 0;
    return lc_lookup_next(lookup, lc_name_hash(name), &at) ? at : lookup->entries.count;
}

size_t lc_lookup_after(const lc_lookup *lookup, size_t at)
{
    if (!lookup || at >= lookup->entries.count)
        return at + 1;
    return lc_lookup_next(lookup, lookup->entries.items[at].hash, &at) ? at : lookup->entries.count;
}
