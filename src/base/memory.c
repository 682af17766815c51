/* memory.c: blocks and the budget. */
#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

#include "base/disk_budget.h"
#include "base/raw_text.h"
#include "base/sabotage.h"
#include "base/slab.h"
#include "base/spares.h"

struct lc_memory {
    /* The bytes of all blocks, plus one while the engine is open. At zero this is freed. */
    atomic_size_t held;
    atomic_size_t uncharged;
    size_t limit;
    struct {
        bool is_set, lasts;
        int64_t spared; /* negative once it has struck */
    } fault;
    lc_slabs slabs;
    lc_spares spares;
    lc_disk_budget disk;
    atomic_bool has_raw_text;
};

typedef struct {
    _Alignas(16) lc_memory *memory;
    lc_slab *slab; /* NULL if from malloc */
    void (*destroy)(void *);
    size_t size;
    atomic_size_t references;
    atomic_bool uncharged;
} header;

enum { OVERHEAD = sizeof(header) + LC_PADDING, SLAB_LEAD = 64 - sizeof(header) };
_Static_assert(SLAB_LEAD + OVERHEAD <= LC_SLAB_OVERHEAD, "a slab block holds header and padding");

#ifdef LOCHAN_SANITIZED
#define USE_SLABS false /* sanitizers see only malloc */
#else
#define USE_SLABS true
#endif

static header *header_of(const void *block)
{
    return (header *)block - 1;
}

lc_memory *lc_memory_open(size_t limit)
{
    lc_memory *memory = calloc(1, sizeof *memory);
    if (!memory)
        return NULL;
    atomic_init(&memory->held, 1);
    memory->limit = limit;
    pthread_mutex_init(&memory->spares.lock, NULL);
    lc_slabs_init(&memory->slabs, LC_MIN(limit / 8, (size_t)96 << 20));
    return memory;
}

static void let_go(lc_memory *memory, size_t size)
{
    if (atomic_fetch_sub_explicit(&memory->held, size, memory_order_acq_rel) == size) {
        lc_slabs_release(&memory->slabs);
        pthread_mutex_destroy(&memory->spares.lock);
        free(memory);
    }
}

void lc_memory_close(lc_memory *memory)
{
    if (!memory)
        return;
    lc_spares_clear(memory);
    lc_slabs_stop_keeping(&memory->slabs);
    let_go(memory, 1);
}

lc_disk_budget *lc_disk_budget_of(lc_memory *memory)
{
    return &memory->disk;
}

void lc_note_raw_text(lc_ctx *cx)
{
    if (!lc_has_raw_text(cx)) /* a store would take the cache line from every other thread */
        atomic_store(&cx->runtime->memory->has_raw_text, true);
}

bool lc_has_raw_text(const lc_ctx *cx)
{
    return atomic_load(&cx->runtime->memory->has_raw_text);
}

size_t lc_memory_limit(const lc_memory *memory)
{
    return memory->limit;
}

static size_t charged(const lc_memory *memory, size_t held)
{
    size_t free_of_charge = atomic_load_explicit(&memory->uncharged, memory_order_relaxed) + 1;
    return held > free_of_charge ? held - free_of_charge : 0;
}

size_t lc_memory_used(const lc_memory *memory)
{
    size_t all = charged(memory, atomic_load_explicit(&memory->held, memory_order_relaxed));
    size_t spare = atomic_load_explicit(&memory->spares.size, memory_order_relaxed);
    return all - LC_MIN(all, spare);
}

lc_slabs *lc_memory_slabs(lc_memory *memory)
{
    return &memory->slabs;
}

lc_spares *lc_memory_spares(lc_memory *memory)
{
    return &memory->spares;
}

static header *obtain(lc_memory *memory, size_t size, lc_slab **slab)
{
    if (!USE_SLABS || size < LC_SLAB_MIN_SIZE)
        return malloc(size + OVERHEAD);
    char *bytes = lc_slabs_take(&memory->slabs, size, slab);
    return bytes ? (header *)(bytes + SLAB_LEAD) : NULL;
}

bool lc_memory_sabotage(lc_memory *memory, int64_t spared, bool lasts)
{
    bool has_struck = memory->fault.is_set && memory->fault.spared < 0;
    memory->fault = (__typeof__(memory->fault)){spared >= 0, lasts, spared};
    return has_struck;
}

void *lc_memory_alloc(lc_memory *memory, size_t size)
{
    if (memory->fault.is_set && memory->fault.spared-- <= 0 &&
        (memory->fault.lasts || memory->fault.spared == -1))
        return NULL;
    if (size > memory->limit || size > SIZE_MAX / 4)
        return NULL;
    size_t cost = size + OVERHEAD;
    size_t held = atomic_fetch_add_explicit(&memory->held, cost, memory_order_relaxed) + cost;
    for (bool has_spares = true; has_spares && charged(memory, held) > memory->limit;) {
        has_spares = lc_spares_give_up(&memory->spares);
        held = atomic_load_explicit(&memory->held, memory_order_relaxed);
    }
    lc_slab *slab = NULL;
    header *block = charged(memory, held) <= memory->limit ? obtain(memory, size, &slab) : NULL;
    if (!block) {
        atomic_fetch_sub_explicit(&memory->held, cost, memory_order_relaxed);
        return NULL;
    }
    *block = (header){.memory = memory, .slab = slab, .size = size, .references = 1};
    return block + 1;
}

lc_status lc_out_of_memory(lc_ctx *cx, size_t size)
{
    const lc_memory *memory = cx->runtime->memory;
    return lc_hint(cx,
                   LC_FAIL(cx, OUT_OF_MEMORY,
                           "could not get %zu more bytes of memory, with %zu MB in use and a limit "
                           "of %zu MB",
                           size, lc_memory_used(memory) >> 20, memory->limit >> 20),
                   "Raise the memory limit, or use fewer threads.");
}

void *lc_alloc(lc_ctx *cx, size_t count, size_t size)
{
    size_t total;
    if (__builtin_mul_overflow(count, size, &total))
        total = SIZE_MAX;
    void *block = lc_memory_alloc(cx->runtime->memory, total);
    if (!block && lc_out_of_memory(cx, total))
        return NULL;
    return block;
}

void *lc_alloc_zeroed(lc_ctx *cx, size_t count, size_t size, void (*destroy)(void *))
{
    void *block = lc_alloc(cx, count, size);
    if (block) {
        memset(block, 0, count * size);
        header_of(block)->destroy = destroy;
    }
    return block;
}

void *lc_retain(const void *block)
{
    if (block)
        atomic_fetch_add_explicit(&header_of(block)->references, 1, memory_order_relaxed);
    return (void *)block;
}

void lc_drop(const void *block)
{
    if (!block)
        return;
    header *head = header_of(block);
    if (atomic_fetch_sub_explicit(&head->references, 1, memory_order_acq_rel) != 1)
        return;
    if (head->destroy)
        head->destroy((void *)block);

    lc_memory *memory = head->memory;
    size_t cost = head->size + OVERHEAD;
    if (atomic_load_explicit(&head->uncharged, memory_order_relaxed))
        atomic_fetch_sub_explicit(&memory->uncharged, cost, memory_order_relaxed);
    if (head->slab)
        lc_slabs_give(&memory->slabs, head->slab, (char *)head - SLAB_LEAD);
    else
        free(head);
    let_go(memory, cost);
}

size_t lc_block_size(const void *block)
{
    return header_of(block)->size;
}

bool lc_block_is_shared(const void *block)
{
    return atomic_load_explicit(&header_of(block)->references, memory_order_acquire) > 1;
}

void lc_block_uncharge(const void *block)
{
    if (!block)
        return;
    header *head = header_of(block);
    if (!atomic_exchange_explicit(&head->uncharged, true, memory_order_relaxed))
        atomic_fetch_add_explicit(&head->memory->uncharged, head->size + OVERHEAD,
                                  memory_order_relaxed);
}

lc_status lc_list_grow(lc_ctx *cx, void *items_variable, size_t *capacity, size_t count,
                       size_t extra, size_t item_size)
{
    size_t wanted;
    if (__builtin_add_overflow(count, extra, &wanted))
        return lc_out_of_memory(cx, SIZE_MAX);
    wanted = LC_MAX(wanted, LC_MAX(*capacity * 2, 4));
    void *items = lc_alloc(cx, wanted, item_size);
    if (!items)
        return LC_NO_MEMORY;
    void *old = lc_move_variable(items_variable);
    if (count)
        memcpy(items, old, count * item_size);
    lc_drop(old);
    memcpy(items_variable, &items, sizeof items);
    *capacity = wanted;
    return LC_OK;
}
