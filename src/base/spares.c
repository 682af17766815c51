/* spares.c: a hash table with chains, and a list in the order of use. Its own parts come from
 * malloc, since an allocation from the budget may call back into it. */
#include "base/spares.h"

#include <stdlib.h>

enum { BUCKETS = 1 << 14 };

struct lc_spare {
    lc_cache_key key;
    void *block;
    lc_spare *next, *newer, *older;
};

static lc_spare **place_of(lc_spares *self, lc_cache_key key)
{
    lc_spare **at = &self->buckets[key.low % BUCKETS];
    while (*at && ((*at)->key.low != key.low || (*at)->key.high != key.high))
        at = &(*at)->next;
    return at;
}

static void leave_order(lc_spares *self, const lc_spare *spare)
{
    *(spare->newer ? &spare->newer->older : &self->newest) = spare->older;
    *(spare->older ? &spare->older->newer : &self->oldest) = spare->newer;
}

static void make_newest(lc_spares *self, lc_spare *spare)
{
    spare->newer = NULL;
    spare->older = self->newest;
    *(self->newest ? &self->newest->newer : &self->oldest) = spare;
    self->newest = spare;
}

bool lc_spares_give_up(lc_spares *spares)
{
    void *block = NULL;
    pthread_mutex_lock(&spares->lock);
    lc_spare *spare = spares->oldest;
    if (spare) {
        block = spare->block;
        *place_of(spares, spare->key) = spare->next;
        leave_order(spares, spare);
        spares->size -= lc_block_size(block);
    }
    if (!spares->oldest)
        free(LC_MOVE(&spares->buckets));
    lc_drop(block); /* before another thread can find that nothing is left to give up */
    pthread_mutex_unlock(&spares->lock);
    free(spare);
    return block != NULL;
}

void lc_spares_keep(lc_memory *memory, lc_cache_key key, const void *block)
{
    lc_spares *self = lc_memory_spares(memory);
    size_t size = lc_block_size(block), most = lc_memory_limit(memory) / 4;
    if (size > most)
        return;
    while (self->size + size > most && lc_spares_give_up(self)) {
    }
    pthread_mutex_lock(&self->lock);
    if (!self->buckets)
        self->buckets = calloc(BUCKETS, sizeof(lc_spare *));
    lc_spare **place = self->buckets ? place_of(self, key) : NULL;
    lc_spare *spare = place && !*place ? malloc(sizeof *spare) : NULL;
    if (spare) {
        *spare = (lc_spare){key, lc_retain(block)};
        *place = spare;
        make_newest(self, spare);
        self->size += size;
    }
    pthread_mutex_unlock(&self->lock);
}

void *lc_spares_find(lc_memory *memory, lc_cache_key key)
{
    lc_spares *self = lc_memory_spares(memory);
    void *block = NULL;
    pthread_mutex_lock(&self->lock);
    lc_spare *spare = self->oldest ? *place_of(self, key) : NULL;
    if (spare) {
        leave_order(self, spare);
        make_newest(self, spare);
        block = lc_retain(spare->block);
    }
    pthread_mutex_unlock(&self->lock);
    return block;
}

size_t lc_spares_size(lc_memory *memory)
{
    return lc_memory_spares(memory)->size;
}

void lc_spares_clear(lc_memory *memory)
{
    while (lc_spares_give_up(lc_memory_spares(memory))) {
    }
}
