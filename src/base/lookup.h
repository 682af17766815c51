/* lookup.h: a hash index beside a list that only grows, so that work on thousands of columns takes
 * linear time. It offers positions, in order, and the caller compares the items there. */
#pragma once

#include "base/arena.h"

typedef struct {
    uint64_t hash;
    size_t later; /* in its chain, which is a ring: after the last comes the first */
} lc_lookup_entry;

/* In an arena. A zeroed one is empty. */
typedef struct lc_lookup {
    LC_LIST(lc_lookup_entry) entries;
    size_t *lasts, slots; /* for each chain, a position plus one */
} lc_lookup;

/* Notes the hash of the list's next item. */
LC_MUST_USE lc_status lc_lookup_add(lc_ctx *cx, lc_arena *arena, lc_lookup *lookup, uint64_t hash);
/* Steps *at through the positions with this hash. Start it at SIZE_MAX. */
bool lc_lookup_next(const lc_lookup *lookup, uint64_t hash, size_t *at);

/* A list that is no longer than this is searched faster without a lookup. */
enum { LC_FEW_NAMES = 64 };

/* Notes the names `items[i].member` that are not noted yet, unless there are few. */
#define LC_LOOKUP_NAMES(cx, arena, lookup, items, member, count)                             \
    ((count) > LC_FEW_NAMES                                                                  \
         ? lc_lookup_add_names(cx, arena, lookup, &(items)->member, sizeof(*(items)), count) \
         : LC_OK)
LC_MUST_USE lc_status lc_lookup_add_names(lc_ctx *cx, lc_arena *arena, lc_lookup *lookup,
                                          const char *const *first, size_t stride, size_t count);

/* A loop over the positions below `count` that may have the name, in any letter case. Those that
 * are not noted are all among them, and `lookup` may be NULL. */
#define LC_FOR_NAMED(at, lookup, name, count)                      \
    for (size_t at = lc_lookup_name(lookup, name); (at) < (count); \
         (at) = lc_lookup_after(lookup, at))
size_t lc_lookup_name(const lc_lookup *lookup, const char *name);
size_t lc_lookup_after(const lc_lookup *lookup, size_t at);
