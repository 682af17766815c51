/* spares.h: blocks that are kept only because they may be wanted again.
 *
 * They are charged to the budget, take up to a quarter of it, and go, the least recently used
 * first, as soon as an allocation needs their room. So lc_memory_used leaves them out, and nothing
 * spills on their account.
 */
#pragma once

#include <pthread.h>

#include "base/memory.h"

/* A digest that is wide enough never to collide. */
typedef struct {
    uint64_t low, high;
} lc_cache_key;

/* Retains a block that has no destructor and never changes, if there is room. */
void lc_spares_keep(lc_memory *memory, lc_cache_key key, const void *block);
/* A new reference; or NULL. */
void *lc_spares_find(lc_memory *memory, lc_cache_key key);
void lc_spares_clear(lc_memory *memory);
/* The bytes of all of them. */
size_t lc_spares_size(lc_memory *memory);

/* ---- For memory.c ---- */

typedef struct lc_spare lc_spare;

typedef struct {
    pthread_mutex_t lock;
    lc_spare **buckets; /* made at first need */
    lc_spare *newest, *oldest;
    atomic_size_t size;
} lc_spares;

lc_spares *lc_memory_spares(lc_memory *memory);
/* Lets the oldest go. False if there is none. */
bool lc_spares_give_up(lc_spares *spares);
