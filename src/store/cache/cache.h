/* cache.h: keeps what was read from remote stores on a local disk. Any thread may use a cache, and
 * any number of one user's processes its folder.
 *
 * Invariants:
 * - Every key holds the endpoint, the location, the size and the tag, and the tag is one that the
 *   store has just given. So nothing is ever stale, and nothing needs invalidating.
 * - An input is served from the cache only after the store has let this reader open the object:
 *   just now, or else within the identity's trust, which a pass on disk records.
 * - No failure of the cache fails a read.
 */
#pragma once

#include "base/map.h"
#include "base/spares.h"
#include "store/store.h"

/* A block. */
typedef struct lc_cache lc_cache;

/* `folder` is absolute. Nothing is made until there is something to keep. */
LC_MUST_USE lc_status lc_cache_open(lc_ctx *cx, const char *folder, uint64_t limit, lc_cache **out);
/* Deletes what is kept of a file, or of everything under a folder; with NULL, all. */
LC_MUST_USE lc_status lc_cache_purge(lc_ctx *cx, lc_cache *cache, const char *location);
/* The same for what was deleted from a store, which may have no cache. A failure is a warning. */
void lc_cache_forget(lc_ctx *cx, lc_store *store, const char *location);

/* As a back end's `open`, and as lc_store_open_ahead. */
LC_MUST_USE lc_status lc_cache_open_input(lc_ctx *cx, lc_cache *cache, lc_store *store,
                                          const char *location, lc_input **out);
LC_MUST_USE lc_status lc_cache_open_ahead(lc_ctx *cx, lc_cache *cache, lc_store *store,
                                          const char *location, const lc_entry *known,
                                          lc_input **out);

/* ---- One listing in place of a request for each file ---- */

/* For one scan, on one thread. A zeroed value is ready. */
typedef struct {
    lc_map folders;
    LC_LIST(struct lc_listed_folder *) listed;
    lc_arena arena;
} lc_listings;

void lc_listings_release(lc_listings *listings);
/* Sets the tag of a file that is about to be opened ahead, if a listing shows that it is as it was
 * cached. The first files of each folder get none, so that the store is asked whether the reader
 * may still read there. */
LC_MUST_USE lc_status lc_listings_vouch(lc_ctx *cx, lc_listings *listings, lc_store *store,
                                        const char *location, lc_entry *known);

/* ---- What an input with a `cached` member can do besides ---- */

typedef struct lc_cached lc_cached;

typedef struct {
    atomic_uint_fast64_t files, memory_hits, disk_hits, misses; /* the last three: of products */
    atomic_uint_fast64_t bytes_hit, bytes_fetched;
} lc_cache_counters;

/* Adds what the input has done so far, and counts there from now on. Before threads share it. */
void lc_cached_count(lc_cached *cached, lc_cache_counters *counters);
/* The same object, read past the cache. It is no block, and lives as long as the input. */
lc_input *lc_cached_origin(lc_cached *cached);
/* Makes the input itself read past the cache, for a reader that checks what the store has. */
void lc_input_pass_cache(lc_input *input);
/* False for a while after the disk has refused something. */
bool lc_cached_has_room(const lc_cached *cached);

/* A product is a block that was computed from the object, such as a decoded column. Its key comes
 * from a recipe, which must tell all else that it depends on. */
lc_cache_key lc_product_key(const lc_cached *cached, lc_str recipe, uint64_t number);
bool lc_product_is_kept(lc_ctx *cx, lc_cached *cached, lc_cache_key key);
/* NULL if it is not there. */
void *lc_product_load(lc_ctx *cx, lc_cached *cached, lc_cache_key key);
/* Counts a miss. */
void lc_product_keep(lc_ctx *cx, lc_cached *cached, lc_cache_key key, const void *block);
