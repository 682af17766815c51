/* disk.h: the cache's files, for this folder's own use.
 *
 *     lochan-UID/ledger          "lochan cache VERSION BYTES"; also the lock
 *     lochan-UID/A/B/…/NAME      an entry: a checksum of eight bytes, then the contents
 *
 * A, B, … are digests of the bucket and of each step of an object's path, so that a table is one
 * tree and no name is on disk. An entry is renamed into place whole and never changes. Its checksum
 * covers its key, and its time is that of its last use. Nothing is synced: what a power cut damages
 * fails the checksum. Files are made and trees deleted only under the lock; readers take none.
 */
#pragma once

#include "store/cache/cache.h"

enum { LC_CACHE_VERSION = 1, LC_CACHE_PATH = 1024, LC_RECENT_KEYS = 1 << 14 };

struct lc_cache {
    uint64_t limit;
    atomic_int_fast64_t paused_until; /* nothing is written before then; monotonic */
    atomic_uint seen[LC_RECENT_KEYS]; /* a part of the keys of products that were loaded */
    char root[];
};

/* The folder of an object's entries, with room for a name after it. */
typedef struct {
    char text[LC_CACHE_PATH];
} lc_cache_path;

/* An entry is found by its name, and holds what is wanted only if its key agrees too. */
typedef struct {
    const lc_cache_path *folder;
    lc_cache_key name, key;
} lc_cache_entry;

lc_cache_key lc_key_of(lc_cache_key start, const void *data, size_t size);
/* False if it would be too long. */
bool lc_cache_locate(const lc_cache *cache, const char *location, lc_cache_path *out);

bool lc_disk_has(lc_cache_entry entry);
/* A block; or NULL. An entry that fails its check is deleted. */
void *lc_disk_load(lc_ctx *cx, lc_cache_entry entry);
/* Returns whether it did. */
bool lc_disk_keep(lc_ctx *cx, lc_cache *cache, lc_cache_entry entry, lc_str contents);
bool lc_disk_is_paused(const lc_cache *cache);

/* ---- ledger.c ---- */

/* The locked ledger. A zeroed value holds nothing. */
typedef struct {
    bool is_open;
    int file;
    uint64_t bytes; /* no less than the entries and their folders take */
} lc_cache_ledger;

void lc_cache_ledger_release(lc_cache_ledger *ledger);
/* Makes the cache's folder if need be. */
LC_MUST_USE lc_status lc_cache_ledger_lock(lc_ctx *cx, const lc_cache *cache,
                                           int64_t patience_millis, lc_cache_ledger *out);
/* Books the bytes, after evicting what it takes to stay within the limit. */
LC_MUST_USE lc_status lc_cache_ledger_reserve(lc_ctx *cx, const lc_cache *cache,
                                              lc_cache_ledger *ledger, uint64_t bytes);
/* Makes a folder and those above it, for the user alone. Returns 0 or errno. */
int lc_cache_make_folders(const char *folder);
uint64_t lc_disk_footprint(uint64_t size);

/* ---- passes.c ---- */

/* The tag of the version that the identity opened within its trust, or 0. `is_aging` tells whether
 * the pass is worth renewing. */
uint64_t lc_pass_find(lc_ctx *cx, const lc_cache_path *folder, const lc_access *identity,
                      const char *location, bool *is_aging);
void lc_pass_grant(lc_ctx *cx, lc_cache *cache, const lc_cache_path *folder,
                   const lc_access *identity, const char *location, uint64_t tag);
