/* routing.h: the store that hands each location to the back end for its URL. */
#pragma once

#include "store/store.h"

/* What an engine's routers share: the local store, registered ones, and the network's connections
 * and credentials. A block. */
typedef struct lc_stores lc_stores;

LC_MUST_USE lc_status lc_stores_open(lc_ctx *cx, lc_stores **out);
/* Before any router is opened. Retains the cache. */
void lc_stores_use_cache(lc_stores *stores, struct lc_cache *cache);
/* Retains the store, which from then on gets every URL of the scheme, even a built-in one. */
LC_MUST_USE lc_status lc_stores_register(lc_ctx *cx, lc_stores *stores, const char *scheme,
                                         lc_store *store);

/* Checks and copies the storage options. The environment is read when a bucket is first used. */
LC_MUST_USE lc_status lc_routing_open(lc_ctx *cx, lc_stores *stores, const lc_pairs *options,
                                      lc_store **out);
/* A router like another but for one option, which a NULL value takes away. */
LC_MUST_USE lc_status lc_routing_vary(lc_ctx *cx, const lc_store *store, const char *key,
                                      const char *value, lc_store **out);
const lc_pairs *lc_routing_options(const lc_store *store);
