/* input.c: an input that reads through the cache, and the products that are kept with it.
 *
 * An object is kept in blocks that are counted from its end. The first is short, so that it is
 * exactly what opening ahead fetches, and what a Parquet reader asks for first.
 */
#include <stdlib.h>

#include "store/cache/disk.h"
#include "store/location.h"

enum {
    TAIL = 64 << 10,
    BLOCK = 128 << 10,
    COMES_WHOLE = 256 << 10, /* opening an object of up to this size has fetched it */
    MOST_AT_ONCE = 32 << 20,
    CHEAP_MEMORY = 32 << 20, /* for products that may never be used again */
    SEEN_WAYS = 4,
};

/* A block. */
struct lc_cached {
    lc_input base, origin;
    lc_cache *cache;
    lc_store *store;
    lc_access identity;
    lc_cache_path folder;
    lc_cache_key object, version; /* without and with the tag */
    bool earns_pass;
    lc_cache_counters own_counters, *counters;

    pthread_mutex_t lock; /* guards `inner`, which is opened late where a pass was enough */
    lc_input *inner;
    char location[];
};

typedef LC_LIST(uint64_t) block_list;
typedef LC_LIST(lc_range) range_list;

/* ---- Past the cache ---- */

static lc_status reach_origin(lc_ctx *cx, lc_cached *self)
{
    lc_entry known = {.size = self->base.size, .tag = self->base.tag, .wants_no_bytes = true};
    pthread_mutex_lock(&self->lock);
    lc_status status =
        self->inner ? LC_OK
                    : lc_store_open_ahead(cx, self->store, self->location, &known, &self->inner);
    pthread_mutex_unlock(&self->lock);
    return status;
}

static lc_cached *owner_of(lc_input *origin)
{
    return (lc_cached *)((char *)origin - offsetof(lc_cached, origin));
}

static lc_status read_origin(lc_ctx *cx, lc_input *origin, const lc_range *ranges, size_t count)
{
    lc_cached *self = owner_of(origin);
    TRY(reach_origin(cx, self));
    for (size_t i = 0; i < count; i++)
        self->counters->bytes_fetched += ranges[i].size;
    return self->inner->read(cx, self->inner, ranges, count);
}

static lc_status prefetch_origin(lc_ctx *cx, lc_input *origin, const lc_range *ranges, size_t count,
                                 void **hold)
{
    lc_cached *self = owner_of(origin);
    TRY(reach_origin(cx, self));
    return self->inner->prefetch(cx, self->inner, ranges, count, hold);
}

/* ---- Blocks ---- */

static uint64_t block_at(const lc_cached *self, uint64_t offset)
{
    return (self->base.size - 1 - offset + BLOCK - TAIL) / BLOCK;
}

static lc_range extent_of(const lc_cached *self, uint64_t block)
{
    uint64_t size = self->base.size, start = size - LC_MIN(size, TAIL + block * BLOCK);
    return (lc_range){start, (block ? size - TAIL - (block - 1) * BLOCK : size) - start};
}

/* The tail's name leaves out the tag, so that one can tell beforehand whether to fetch it. */
static lc_cache_entry entry_of(const lc_cached *self, uint64_t block)
{
    lc_cache_key key = lc_key_of(self->version, &block, sizeof block);
    return (lc_cache_entry){&self->folder, block ? key : self->object, key};
}

static int compare_blocks(const void *a, const void *b)
{
    uint64_t x = *(const uint64_t *)a, y = *(const uint64_t *)b;
    return (x < y) - (x > y);
}

/* The blocks that the ranges touch, each once, in the order of the object. */
static lc_status list_blocks(lc_ctx *cx, const lc_cached *self, const lc_range *ranges,
                             size_t count, lc_arena *arena, block_list *out)
{
    for (const lc_range *range = ranges; range < ranges + count; range++) {
        uint64_t end = LC_MIN(range->offset + range->size, self->base.size);
        if (range->offset < end)
            for (uint64_t at = block_at(self, end - 1); at <= block_at(self, range->offset); at++)
                TRY(LC_ARENA_PUSH(cx, arena, out, at));
    }
    if (out->count < 2)
        return LC_OK;
    qsort(out->items, out->count, sizeof *out->items, compare_blocks);
    size_t kept = 1;
    for (size_t i = 1; i < out->count; i++)
        if (out->items[i] != out->items[kept - 1])
            out->items[kept++] = out->items[i];
    out->count = kept;
    return LC_OK;
}

static lc_status add_run(lc_ctx *cx, lc_arena *arena, range_list *runs, lc_range added)
{
    lc_range *last = runs->count ? &runs->items[runs->count - 1] : NULL;
    if (!last || last->offset + last->size != added.offset)
        return LC_ARENA_PUSH(cx, arena, runs, added);
    last->size += added.size;
    return LC_OK;
}

static lc_status fetch_blocks(lc_ctx *cx, lc_cached *self, const uint64_t *blocks,
                              size_t block_count, const lc_range *ranges, size_t count)
{
    SCOPED(lc_arena) arena = {0};
    SCOPED_BLOCK char *buffer = NULL;
    range_list runs = {0};
    TRY(LC_ALLOC(cx, block_count * BLOCK, &buffer));
    char *at = buffer;
    for (size_t i = 0; i < block_count; i++) {
        lc_range extent = extent_of(self, blocks[i]);
        TRY(add_run(cx, &arena, &runs, (lc_range){extent.offset, extent.size, at}));
        at += extent.size;
    }
    TRY(read_origin(cx, &self->origin, runs.items, runs.count));
    for (size_t i = 0; i < runs.count * count; i++)
        lc_range_copy_overlap(&runs.items[i / count], &ranges[i % count]);
    at = buffer;
    for (size_t i = 0; i < block_count; i++) {
        size_t size = extent_of(self, blocks[i]).size;
        lc_disk_keep(cx, self->cache, entry_of(self, blocks[i]), (lc_str){at, size});
        at += size;
    }
    return LC_OK;
}

static lc_status read_ranges(lc_ctx *cx, lc_input *input, const lc_range *ranges, size_t count)
{
    lc_cached *self = (lc_cached *)input;
    SCOPED(lc_arena) arena = {0};
    block_list blocks = {0};
    size_t missing = 0;
    if (!input->cached)
        return read_origin(cx, &self->origin, ranges, count);
    for (size_t i = 0; i < count; i++)
        TRY(lc_input_check_range(cx, input, &ranges[i]));
    TRY(list_blocks(cx, self, ranges, count, &arena, &blocks));
    for (size_t i = 0; i < blocks.count; i++) {
        SCOPED_BLOCK void *bytes = lc_disk_load(cx, entry_of(self, blocks.items[i]));
        lc_range extent = extent_of(self, blocks.items[i]);
        extent.into = bytes;
        if (!bytes)
            blocks.items[missing++] = blocks.items[i];
        for (size_t j = 0; bytes && j < count; j++)
            self->counters->bytes_hit += lc_range_copy_overlap(&extent, &ranges[j]);
    }
    size_t room = LC_MIN(lc_memory_limit(cx->runtime->memory) / 64, (size_t)MOST_AT_ONCE);
    for (size_t first = 0, step = room / BLOCK + 1; first < missing; first += step)
        TRY(fetch_blocks(cx, self, blocks.items + first, LC_MIN(step, missing - first), ranges,
                         count));
    return LC_OK;
}

static lc_status prefetch(lc_ctx *cx, lc_input *input, const lc_range *ranges, size_t count,
                          void **hold)
{
    lc_cached *self = (lc_cached *)input;
    SCOPED(lc_arena) arena = {0};
    block_list blocks = {0};
    range_list runs = {0};
    *hold = NULL;
    if (!input->cached)
        return prefetch_origin(cx, &self->origin, ranges, count, hold);
    TRY(list_blocks(cx, self, ranges, count, &arena, &blocks));
    for (size_t i = 0; i < blocks.count; i++)
        if (!lc_disk_has(entry_of(self, blocks.items[i])))
            TRY(add_run(cx, &arena, &runs, extent_of(self, blocks.items[i])));
    return runs.count ? prefetch_origin(cx, &self->origin, runs.items, runs.count, hold) : LC_OK;
}

/* ---- Opening ---- */

static void destroy_cached(void *block)
{
    lc_cached *self = block;
    lc_drop(self->inner);
    lc_drop(self->store);
    lc_drop(self->cache);
    pthread_mutex_destroy(&self->lock);
}

/* NULL for an object that cannot be kept. A web server's ETag promises too little. */
static lc_status make_cached(lc_ctx *cx, lc_cache *cache, lc_store *store, const char *location,
                             const lc_entry *known, lc_cached **out)
{
    lc_cache_path folder;
    if (!known->size || lc_location_is_web(location) || !lc_cache_locate(cache, location, &folder))
        return LC_OK;
    size_t size = strlen(location) + 1;
    lc_cached *self = *out = lc_alloc_zeroed(cx, 1, sizeof *self + size, destroy_cached);
    if (!self)
        return LC_NO_MEMORY;
    pthread_mutex_init(&self->lock, NULL);
    self->cache = lc_retain(cache);
    self->store = lc_retain(store);
    self->folder = folder;
    self->counters = &self->own_counters;
    self->base = (lc_input){memcpy(self->location, location, size), known->size, known->modified,
                            read_ranges, .prefetch = store->open_ahead ? prefetch : NULL};
    self->origin = self->base;
    self->origin.read = read_origin;
    self->origin.prefetch = store->open_ahead ? prefetch_origin : NULL;
    TRY(lc_store_identify(cx, store, location, &self->identity));
    /* Where nothing tells one store from another, the time helps to. */
    uint64_t facts[] = {known->size, self->identity.place ?: (uint64_t)known->modified};
    self->object = lc_key_of(lc_key_of((lc_cache_key){0}, location, size), facts, sizeof facts);
    return LC_OK;
}

static void settle_version(lc_cached *self, uint64_t tag)
{
    self->base.tag = self->origin.tag = tag;
    self->version = lc_key_of(self->object, &tag, sizeof tag);
    self->base.cached = tag ? self : NULL;
}

/* Where replies name no version, a stat does. What came before it may be older, and is dropped. */
static lc_status ask_version(lc_ctx *cx, lc_cached *self)
{
    lc_entry entry;
    TRY(self->store->stat(cx, self->store, self->location, &entry));
    if (entry.tag && entry.size == self->base.size) {
        lc_drop_variable(&self->inner);
        settle_version(self, entry.tag);
    }
    return LC_OK;
}

static lc_status await(lc_ctx *cx, lc_input *input)
{
    lc_cached *self = (lc_cached *)input;
    if (input->cached)
        return LC_OK;
    TRY(self->inner->await(cx, self->inner));
    settle_version(self, self->inner->tag);
    if (!input->tag)
        return self->identity.has_bare_ranges ? ask_version(cx, self) : LC_OK;
    if (self->earns_pass)
        lc_pass_grant(cx, self->cache, &self->folder, &self->identity, self->location, input->tag);
    return LC_OK;
}

lc_status lc_cache_open_ahead(lc_ctx *cx, lc_cache *cache, lc_store *store, const char *location,
                              const lc_entry *known, lc_input **out)
{
    SCOPED_BLOCK lc_cached *self = NULL;
    if (known && store->open_ahead)
        TRY(make_cached(cx, cache, store, location, known, &self));
    if (!self)
        return lc_store_open_ahead(cx, store, location, known, out);
    bool has_tail = lc_disk_has(entry_of(self, 0)), is_aging;
    if (has_tail && known->tag &&
        lc_pass_find(cx, &self->folder, &self->identity, location, &is_aging) == known->tag) {
        settle_version(self, known->tag);
    } else {
        lc_entry asked = *known;
        asked.wants_no_bytes = has_tail && !known->tag;
        /* With a tag the store may answer from its memory, which proves nothing new. That is let
         * pass for the log, since opening a table always reads some of it afresh. */
        self->earns_pass = !known->tag || strstr(location, "/_delta_log/");
        self->base.await = await;
        TRY(lc_store_open_ahead(cx, store, location, &asked, &self->inner));
    }
    *out = self->inner || self->base.cached ? &LC_MOVE(&self)->base : NULL;
    return LC_OK;
}

lc_status lc_cache_open_input(lc_ctx *cx, lc_cache *cache, lc_store *store, const char *location,
                              lc_input **out)
{
    SCOPED_BLOCK lc_input *inner = NULL;
    SCOPED_BLOCK lc_cached *self = NULL;
    TRY(store->open(cx, store, location, &inner));
    lc_entry known = {.size = inner->size, .modified = inner->modified};
    if (inner->tag && (inner->size > COMES_WHOLE || !store->open_ahead))
        TRY(make_cached(cx, cache, store, location, &known, &self));
    if (!self) {
        *out = LC_MOVE(&inner);
        return LC_OK;
    }
    /* An object that was opened by a stat alone may still be closed to this reader. */
    if (!inner->await)
        TRY(lc_input_read(cx, inner, inner->size - 1, 1, &(char){0}));
    settle_version(self, inner->tag);
    self->inner = LC_MOVE(&inner);
    *out = &LC_MOVE(&self)->base;
    return LC_OK;
}

/* ---- For readers that know of the cache ---- */

void lc_cached_count(lc_cached *cached, lc_cache_counters *counters)
{
    counters->files++;
    counters->bytes_hit += cached->own_counters.bytes_hit;
    counters->bytes_fetched += cached->own_counters.bytes_fetched;
    cached->counters = counters;
}

lc_input *lc_cached_origin(lc_cached *cached)
{
    return &cached->origin;
}

void lc_input_pass_cache(lc_input *input)
{
    input->cached = NULL;
}

bool lc_cached_has_room(const lc_cached *cached)
{
    return !lc_disk_is_paused(cached->cache);
}

lc_cache_key lc_product_key(const lc_cached *cached, lc_str recipe, uint64_t number)
{
    return lc_key_of(lc_key_of(cached->version, recipe.data, recipe.size), &number, sizeof number);
}

bool lc_product_is_kept(lc_ctx *cx, lc_cached *cached, lc_cache_key key)
{
    SCOPED_BLOCK void *block = lc_spares_find(cx->runtime->memory, key);
    return block || lc_disk_has((lc_cache_entry){&cached->folder, key});
}

/* Notes a use, and tells whether there was one before. A key has several places to choose from:
 * two that had to share one would push each other out in every scan. */
static bool was_seen(lc_cache *cache, lc_cache_key key)
{
    atomic_uint *places = &cache->seen[key.low % (LC_RECENT_KEYS / SEEN_WAYS) * SEEN_WAYS];
    unsigned mark = (unsigned)key.high, newer = mark;
    for (size_t i = 0; i < SEEN_WAYS; i++)
        if ((newer = atomic_exchange(&places[i], newer)) == mark)
            return true;
    return false;
}

void *lc_product_load(lc_ctx *cx, lc_cached *cached, lc_cache_key key)
{
    void *block = lc_spares_find(cx->runtime->memory, key);
    if (block)
        cached->counters->memory_hits++;
    else if ((block = lc_disk_load(cx, (lc_cache_entry){&cached->folder, key, key})))
        cached->counters->disk_hits++;
    else
        return NULL;
    cached->counters->bytes_hit += lc_block_size(block);
    /* Fresh memory costs more than the disk did, so it waits for a second use. */
    if (was_seen(cached->cache, key))
        lc_spares_keep(cx->runtime->memory, key, block);
    return block;
}

void lc_product_keep(lc_ctx *cx, lc_cached *cached, lc_cache_key key, const void *block)
{
    cached->counters->misses++;
    bool is_on_disk = lc_disk_keep(cx, cached->cache, (lc_cache_entry){&cached->folder, key, key},
                                   (lc_str){block, lc_block_size(block)});
    /* Beyond that, a scan uses the same memory over and over, and is spared the page faults. */
    if (!is_on_disk || lc_spares_size(cx->runtime->memory) < CHEAP_MEMORY)
        lc_spares_keep(cx->runtime->memory, key, block);
}
