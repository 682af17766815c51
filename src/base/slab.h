/* slab.h: where large blocks come from.
 *
 * Touching a fresh page costs ten times as much as reusing one, and malloc gives large buffers
 * back to the system at once. So blocks are cut, by size class, from mappings that are kept for
 * reuse and backed by huge pages once a class is in heavy use.
 */
#pragma once

#include <pthread.h>

#include "base/status.h"

enum {
    LC_SLAB_MIN_SIZE = 2048, /* smaller blocks are malloc's */
    LC_SLAB_OVERHEAD = 128,  /* a block's room beyond its size, so that powers of two fit a class */
    LC_SLAB_CLASSES = 64 * 4,
};

typedef struct lc_slab lc_slab;

typedef struct {
    pthread_mutex_t lock;
    struct {
        lc_slab *with_room;
        size_t slabs;
    } classes[LC_SLAB_CLASSES];
    lc_slab *idle; /* empty slabs, the most recently used first */
    size_t idle_size, idle_limit;
    size_t taken_size; /* of the blocks that are out */
} lc_slabs;

void lc_slabs_init(lc_slabs *slabs, size_t idle_limit);
/* Gives the idle slabs back, and keeps none from now on. */
void lc_slabs_stop_keeping(lc_slabs *slabs);
/* Gives back the idle slabs and the unused pages of the others, for a process that is to wait. */
void lc_slabs_trim(lc_slabs *slabs);
struct lc_memory;
lc_slabs *lc_memory_slabs(struct lc_memory *memory);
void lc_slabs_release(lc_slabs *slabs);

/* size + LC_SLAB_OVERHEAD bytes, aligned to 64, and their slab; or NULL. */
void *lc_slabs_take(lc_slabs *slabs, size_t size, lc_slab **out);
void lc_slabs_give(lc_slabs *slabs, lc_slab *slab, void *bytes);
