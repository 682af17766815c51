/* passes.c: how a cached file is opened without a request of its own.
 *
 * That takes two proofs. A listing that this reader has just made shows that the file is the same,
 * and a pass shows that the same credentials opened that version a short while ago: leave to list
 * is not leave to read.
 */
#include <stdlib.h>

#include "store/cache/disk.h"
#include "store/location.h"

enum {
    ALWAYS_ASKED = 8, /* the first files of a folder */
    PAGE = 1000,
    FILES_WORTH_A_PAGE = 128, /* asking for these takes about as long as listing one */
};

typedef struct {
    uint64_t tag;
    int64_t granted;
} pass;

static lc_cache_entry entry_of(const lc_cache_path *folder, const lc_access *identity,
                               const char *location)
{
    lc_cache_key key = lc_key_of((lc_cache_key){0}, identity->reader, sizeof identity->reader);
    key = lc_key_of(key, location, strlen(location));
    return (lc_cache_entry){folder, key, key};
}

uint64_t lc_pass_find(lc_ctx *cx, const lc_cache_path *folder, const lc_access *identity,
                      const char *location, bool *is_aging)
{
    SCOPED_BLOCK pass *found =
        identity->trust_micros ? lc_disk_load(cx, entry_of(folder, identity, location)) : NULL;
    int64_t age = found ? lc_now_micros(cx) - found->granted : -1;
    *is_aging = age > identity->trust_micros / 2;
    return age >= 0 && age < identity->trust_micros ? found->tag : 0;
}

void lc_pass_grant(lc_ctx *cx, lc_cache *cache, const lc_cache_path *folder,
                   const lc_access *identity, const char *location, uint64_t tag)
{
    bool is_aging;
    pass fresh = {tag, lc_now_micros(cx)};
    if (identity->trust_micros &&
        (lc_pass_find(cx, folder, identity, location, &is_aging) != tag || is_aging))
        lc_disk_keep(cx, cache, entry_of(folder, identity, location),
                     (lc_str){(const char *)&fresh, sizeof fresh});
}

/* ---- Listings ---- */

typedef struct lc_listed_folder {
    size_t seen;   /* files of the scan */
    size_t credit; /* how many more must be asked for before the next page is listed */
    bool has_ended;
    lc_entries entries;
} listed_folder;

void lc_listings_release(lc_listings *listings)
{
    lc_map_release(&listings->folders);
    lc_arena_release(&listings->arena);
}

static lc_status find_folder(lc_ctx *cx, lc_listings *self, lc_str name, listed_folder **out)
{
    size_t number;
    if (lc_map_find(&self->folders, name, &number)) {
        *out = self->listed.items[number];
        return LC_OK;
    }
    TRY(LC_NEW(cx, &self->arena, 1, out));
    TRY(LC_ARENA_PUSH(cx, &self->arena, &self->listed, *out));
    return lc_map_add(cx, &self->folders, name, NULL, NULL);
}

/* A reader that may not list asks for every file instead. */
static lc_status list_page(lc_ctx *cx, lc_listings *self, lc_store *store, lc_str name,
                           listed_folder *folder)
{
    lc_entries *entries = &folder->entries;
    size_t before = entries->count;
    lc_list_options options = {before ? entries->items[before - 1].name : NULL, .enough = PAGE};
    const char *location;
    TRY(lc_arena_text(cx, &self->arena, name, &location));
    lc_status status = store->list(cx, store, location, options, &self->arena, entries);
    if (status)
        entries->count = before;
    folder->has_ended = entries->count - before < PAGE;
    folder->credit = FILES_WORTH_A_PAGE;
    return status == LC_CANCELLED ? status : LC_OK;
}

static int compare_name(const void *name, const void *entry)
{
    return strcmp(name, ((const lc_entry *)entry)->name);
}

static const lc_entry *look_up(const listed_folder *folder, const char *name)
{
    const lc_entries *entries = &folder->entries;
    return entries->count
               ? bsearch(name, entries->items, entries->count, sizeof(lc_entry), compare_name)
               : NULL;
}

lc_status lc_listings_vouch(lc_ctx *cx, lc_listings *listings, lc_store *store,
                            const char *location, lc_entry *known)
{
    if (!store->cache || *location == '/' || lc_location_is_web(location))
        return LC_OK;
    const char *name = lc_location_name(location);
    lc_str above = {location, (size_t)(name - location) - 1};
    listed_folder *folder;
    TRY(find_folder(cx, listings, above, &folder));
    lc_cache_path path;
    if (++folder->seen <= ALWAYS_ASKED || !lc_cache_locate(store->cache, location, &path))
        return LC_OK;
    lc_access identity;
    bool is_aging;
    TRY(lc_store_identify(cx, store, location, &identity));
    uint64_t tag = lc_pass_find(cx, &path, &identity, location, &is_aging);
    if (!tag)
        return LC_OK;
    if (!look_up(folder, name) && !folder->has_ended && folder->credit-- == 0)
        TRY(list_page(cx, listings, store, above, folder));
    const lc_entry *listed = look_up(folder, name);
    if (listed && listed->tag == tag && listed->size == known->size)
        known->tag = tag;
    return LC_OK;
}
