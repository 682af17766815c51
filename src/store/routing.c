/* routing.c: finds a location's back end, and passes the call on. */
#include "store/routing.h"

#include <pthread.h>

#include "store/cache/cache.h"
#include "store/errors.h"
#include "store/location.h"
#include "store/net/network.h"
#include "store/options.h"

/* A store under a scheme, or under the scheme and host that start its URLs. */
typedef struct {
    const char *name;
    lc_store *store;
} route;

/* Routes are only added, so a store that was found stays valid. */
typedef struct {
    pthread_mutex_t lock;
    LC_LIST(route) list;
    lc_arena arena;
} routes;

struct lc_stores {
    lc_store *local;
    lc_network *network;
    lc_cache *cache;
    routes registered;
};

typedef struct {
    lc_store store;
    lc_stores *stores;
    lc_pairs options;
    lc_arena arena;
    routes buckets;
} router;

static void routes_release(routes *self)
{
    lc_arena_release(&self->arena);
    pthread_mutex_destroy(&self->lock);
}

static lc_store *routes_find(routes *self, lc_str name, bool any_case)
{
    lc_store *found = NULL;
    pthread_mutex_lock(&self->lock);
    for (size_t i = 0; !found && i < self->list.count; i++)
        if ((any_case ? lc_str_is_word : lc_str_is)(name, self->list.items[i].name))
            found = self->list.items[i].store;
    pthread_mutex_unlock(&self->lock);
    return found;
}

static lc_status routes_add(lc_ctx *cx, routes *self, lc_str name, lc_store *store)
{
    route added = {.store = store};
    pthread_mutex_lock(&self->lock);
    lc_status status = lc_arena_text(cx, &self->arena, name, &added.name)
                           ?: lc_arena_hold(cx, &self->arena, store)
                           ?: LC_ARENA_PUSH(cx, &self->arena, &self->list, added);
    pthread_mutex_unlock(&self->lock);
    return status;
}

static void destroy_stores(void *block)
{
    lc_stores *self = block;
    routes_release(&self->registered);
    lc_drop(self->cache);
    lc_drop(self->network);
    lc_drop(self->local);
}

lc_status lc_stores_open(lc_ctx *cx, lc_stores **out)
{
    SCOPED_BLOCK lc_stores *self = NULL;
    TRY(LC_ALLOC_OBJECT(cx, destroy_stores, &self));
    pthread_mutex_init(&self->registered.lock, NULL);
    TRY(lc_posix_store_open(cx, &self->local));
    TRY(lc_network_open(cx, &self->network));
    *out = LC_MOVE(&self);
    return LC_OK;
}

void lc_stores_use_cache(lc_stores *stores, lc_cache *cache)
{
    stores->cache = lc_retain(cache);
}

lc_status lc_stores_register(lc_ctx *cx, lc_stores *stores, const char *scheme, lc_store *store)
{
    SCOPED(lc_arena) arena = {0};
    const char *url;
    TRY(lc_arena_printf(cx, &arena, &url, "%s://", scheme));
    if (strchr(scheme, ':') || !lc_location_is_url(lc_str_of(url)) ||
        lc_str_is_word(lc_str_of(scheme), "file"))
        return LC_FAIL(cx, INVALID_ARGUMENT, "\"%s\" cannot be the scheme of a store", scheme);
    if (routes_find(&stores->registered, lc_str_of(scheme), true))
        return LC_FAIL(cx, INVALID_ARGUMENT, "a store is already registered for %s", url);
    return routes_add(cx, &stores->registered, lc_str_of(scheme), store);
}

static lc_status find(lc_ctx *cx, lc_store *store, const char *location, lc_store **out)
{
    router *self = (router *)store;
    *out = self->stores->local;
    if (!lc_location_is_url(lc_str_of(location)))
        return LC_OK;
    lc_str root = lc_location_root(location), scheme = {location, strcspn(location, ":")};
    if ((*out = routes_find(&self->stores->registered, scheme, true)) ||
        (*out = routes_find(&self->buckets, root, false)))
        return LC_OK;
    SCOPED_BLOCK lc_store *bucket = NULL;
    TRY(lc_network_store(cx, self->stores->network, root, &self->options, &bucket));
    *out = bucket;
    return routes_add(cx, &self->buckets, root, bucket);
}

static lc_status route_stat(lc_ctx *cx, lc_store *store, const char *location, lc_entry *out)
{
    TRY(find(cx, store, location, &store));
    return store->stat(cx, store, location, out);
}

static lc_status route_list(lc_ctx *cx, lc_store *store, const char *folder,
                            lc_list_options options, lc_arena *arena, lc_entries *out)
{
    TRY(find(cx, store, folder, &store));
    return store->list(cx, store, folder, options, arena, out);
}

static lc_cache *cache_for(const lc_store *store, const char *location)
{
    return lc_location_is_url(lc_str_of(location)) ? store->cache : NULL;
}

static lc_status route_open(lc_ctx *cx, lc_store *store, const char *location, lc_input **out)
{
    lc_cache *cache = cache_for(store, location);
    TRY(find(cx, store, location, &store));
    return cache ? lc_cache_open_input(cx, cache, store, location, out)
                 : store->open(cx, store, location, out);
}

static lc_status route_open_ahead(lc_ctx *cx, lc_store *store, const char *location,
                                  const lc_entry *known, lc_input **out)
{
    lc_cache *cache = cache_for(store, location);
    TRY(find(cx, store, location, &store));
    return cache ? lc_cache_open_ahead(cx, cache, store, location, known, out)
                 : lc_store_open_ahead(cx, store, location, known, out);
}

static lc_status route_identify(lc_ctx *cx, lc_store *store, const char *location, lc_access *out)
{
    TRY(find(cx, store, location, &store));
    return lc_store_identify(cx, store, location, out);
}

static lc_status route_create(lc_ctx *cx, lc_store *store, const char *location,
                              lc_create_mode mode, lc_output **out)
{
    TRY(find(cx, store, location, &store));
    return store->create(cx, store, location, mode, out);
}

static lc_status route_sync(lc_ctx *cx, lc_store *store, const char *root,
                            const char *const *locations, size_t count)
{
    TRY(find(cx, store, root, &store));
    return store->sync ? store->sync(cx, store, root, locations, count) : LC_OK;
}

static lc_status route_put(lc_ctx *cx, lc_store *store, const char *location, lc_str contents)
{
    TRY(find(cx, store, location, &store));
    return store->put_if_absent(cx, store, location, contents);
}

static lc_status route_hint(lc_ctx *cx, lc_store *store, const char *location, lc_str contents)
{
    TRY(find(cx, store, location, &store));
    return lc_store_put_hint(cx, store, location, contents);
}

/* Each run of locations in one bucket is one call. */
static lc_status route_remove(lc_ctx *cx, lc_store *store, const char *root,
                              const char *const *locations, size_t count)
{
    for (size_t first = 0, end = 1; first < count; first = end++) {
        lc_store *target;
        lc_str bucket = lc_location_root(locations[first]);
        while (end < count && lc_str_equal(lc_location_root(locations[end]), bucket))
            end++;
        TRY(find(cx, store, locations[first], &target));
        TRY(target->remove(cx, target, root, locations + first, end - first));
    }
    return LC_OK;
}

static void destroy_router(void *block)
{
    router *self = block;
    routes_release(&self->buckets);
    lc_arena_release(&self->arena);
    lc_drop(self->stores);
}

lc_status lc_routing_open(lc_ctx *cx, lc_stores *stores, const lc_pairs *options, lc_store **out)
{
    SCOPED_BLOCK router *self = NULL;
    TRY(LC_ALLOC_OBJECT(cx, destroy_router, &self));
    pthread_mutex_init(&self->buckets.lock, NULL);
    self->stores = lc_retain(stores);
    self->store = (lc_store){
        .stat = route_stat,
        .list = route_list,
        .open = route_open,
        .create = route_create,
        .sync = route_sync,
        .put_if_absent = route_put,
        .remove = route_remove,
        .put_hint = route_hint,
        .open_ahead = route_open_ahead,
        .identify = route_identify,
        .cache = stores->cache,
    };
    for (size_t i = 0; i < options->count; i++) {
        lc_pair pair = options->items[i];
        TRY(lc_option_check(cx, pair.key, pair.value));
        TRY(lc_arena_copy(cx, &self->arena, pair.key, &pair.key));
        TRY(lc_arena_copy(cx, &self->arena, pair.value, &pair.value));
        if (pair.value)
            TRY(LC_ARENA_PUSH(cx, &self->arena, &self->options, pair));
    }
    *out = &LC_MOVE(&self)->store;
    return LC_OK;
}

lc_status lc_routing_vary(lc_ctx *cx, const lc_store *store, const char *key, const char *value,
                          lc_store **out)
{
    const router *self = (const router *)store;
    SCOPED(lc_arena) arena = {0};
    lc_pairs options = {0};
    for (size_t i = 0; i < self->options.count; i++)
        if (!lc_name_equal(self->options.items[i].key, key))
            TRY(LC_ARENA_PUSH(cx, &arena, &options, self->options.items[i]));
    TRY(LC_ARENA_PUSH(cx, &arena, &options, (lc_pair){key, value}));
    return lc_routing_open(cx, self->stores, &options, out);
}

const lc_pairs *lc_routing_options(const lc_store *store)
{
    return &((const router *)store)->options;
}
