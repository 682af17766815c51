/* slab.c: size classes over recycled mappings. One lock guards all lists; mapping happens
 * outside it. */
#include "base/slab.h"

#include <sys/mman.h>
#include <unistd.h>

enum { HUGE_PAGE = 2 << 20, HEADER_SIZE = 128, SIZE_STEP = 64 << 10 };
enum { LARGE_JOB = 4 << 20, AMPLE_IDLE_LIMIT = 64 << 20 };

/* Lies at the start of its mapping. */
struct lc_slab {
    lc_slab *next, *previous; /* in its class's list while it has room, or in the idle list */
    size_t size, stride, class_index, blocks_out;
    char *untouched;
    void *returned; /* a list threaded through the blocks */
};

/* Two classes for each doubling, so that a freed block is soon used again; four of the largest. */
static size_t class_of(size_t size, size_t *class_size)
{
    int shift = 63 - __builtin_clzll(size - 1) - 2;
    size_t steps = ((size - 1) >> shift) + 1;
    steps += size < HUGE_PAGE ? steps % 2 : 0;
    *class_size = steps << shift;
    return (size_t)shift * 4 + steps - 5;
}

static size_t slab_size_for(size_t stride)
{
    if (stride < HUGE_PAGE / 7)
        return HUGE_PAGE;
    if (stride < HUGE_PAGE)
        return 4 * (size_t)HUGE_PAGE;
    return (stride + HEADER_SIZE + SIZE_STEP - 1) / SIZE_STEP * SIZE_STEP;
}

static lc_slab *map_slab(size_t size, bool huge)
{
    char *start =
        mmap(NULL, size + HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED)
        return NULL;
    size_t lead = -(uintptr_t)start % HUGE_PAGE;
    if (lead)
        munmap(start, lead);
    munmap(start + lead + size, HUGE_PAGE - lead);
#ifdef MADV_HUGEPAGE
    if (huge)
        madvise(start + lead, size, MADV_HUGEPAGE);
#endif
    lc_slab *slab = (lc_slab *)(start + lead);
    slab->size = size;
    return slab;
}

static void unmap_all(lc_slab *slab)
{
    while (slab) {
        lc_slab *next = slab->next;
        munmap(slab, slab->size);
        slab = next;
    }
}

static void link_first(lc_slab **list, lc_slab *slab)
{
    slab->previous = NULL;
    slab->next = *list;
    if (*list)
        (*list)->previous = slab;
    *list = slab;
}

static void unlink_from(lc_slab **list, lc_slab *slab)
{
    *(slab->previous ? &slab->previous->next : list) = slab->next;
    if (slab->next)
        slab->next->previous = slab->previous;
}

static bool has_room(const lc_slab *slab)
{
    return slab->returned || (size_t)(slab->untouched - (char *)slab) + slab->stride <= slab->size;
}

static lc_slab *take_idle(lc_slabs *slabs, size_t size)
{
    for (lc_slab *slab = slabs->idle; slab; slab = slab->next) {
        if (slab->size == size) {
            unlink_from(&slabs->idle, slab);
            slabs->idle_size -= size;
            return slab;
        }
    }
    return NULL;
}

/* Cuts off the end of the idle list that is over the limit, and returns it. */
static lc_slab *cut_excess(lc_slabs *slabs)
{
    if (slabs->idle_size <= slabs->idle_limit)
        return NULL;
    lc_slab **link = &slabs->idle;
    slabs->idle_size = 0;
    while (slabs->idle_size + (*link)->size <= slabs->idle_limit) {
        slabs->idle_size += (*link)->size;
        link = &(*link)->next;
    }
    lc_slab *excess = *link;
    *link = NULL;
    return excess;
}

/* A class's first slab keeps small pages while the job is small, or the memory limit is. */
static bool wants_huge_pages(const lc_slabs *slabs, size_t class_index, size_t stride)
{
    bool is_large_job = slabs->taken_size > LARGE_JOB && slabs->idle_limit > AMPLE_IDLE_LIMIT;
    return slabs->classes[class_index].slabs > 0 || stride >= HUGE_PAGE ||
           (is_large_job && stride >= SIZE_STEP);
}

/* Called with the lock held, which it lets go of while mapping. */
static lc_slab *add_slab(lc_slabs *slabs, size_t class_index, size_t stride)
{
    size_t size = slab_size_for(stride);
    lc_slab *slab = take_idle(slabs, size);
    if (!slab) {
        bool huge = wants_huge_pages(slabs, class_index, stride);
        pthread_mutex_unlock(&slabs->lock);
        slab = map_slab(size, huge);
        pthread_mutex_lock(&slabs->lock);
        if (!slab)
            return NULL;
    }
    *slab = (lc_slab){.size = size,
                      .stride = stride,
                      .class_index = class_index,
                      .untouched = (char *)slab + HEADER_SIZE};
    link_first(&slabs->classes[class_index].with_room, slab);
    slabs->classes[class_index].slabs++;
    return slab;
}

void *lc_slabs_take(lc_slabs *slabs, size_t size, lc_slab **out)
{
    size_t class_size, class_index = class_of(size, &class_size);
    void *bytes = NULL;
    pthread_mutex_lock(&slabs->lock);
    lc_slab *slab = slabs->classes[class_index].with_room;
    if (!slab)
        slab = add_slab(slabs, class_index, class_size + LC_SLAB_OVERHEAD);
    if (slab) {
        if (slab->returned) {
            bytes = slab->returned;
            slab->returned = *(void **)bytes;
        } else {
            bytes = slab->untouched;
            slab->untouched += slab->stride;
        }
        slab->blocks_out++;
        slabs->taken_size += slab->stride;
        if (!has_room(slab))
            unlink_from(&slabs->classes[class_index].with_room, slab);
    }
    pthread_mutex_unlock(&slabs->lock);
    *out = slab;
    return bytes;
}

void lc_slabs_give(lc_slabs *slabs, lc_slab *slab, void *bytes)
{
    lc_slab *excess = NULL;
    pthread_mutex_lock(&slabs->lock);
    lc_slab **with_room = &slabs->classes[slab->class_index].with_room;
    if (!has_room(slab))
        link_first(with_room, slab);
    *(void **)bytes = slab->returned;
    slab->returned = bytes;
    slabs->taken_size -= slab->stride;
    if (--slab->blocks_out == 0) {
        unlink_from(with_room, slab);
        slabs->classes[slab->class_index].slabs--;
        if (slab->size > slabs->idle_limit) {
            slab->next = NULL;
            excess = slab;
        } else {
            link_first(&slabs->idle, slab);
            slabs->idle_size += slab->size;
            excess = cut_excess(slabs);
        }
    }
    pthread_mutex_unlock(&slabs->lock);
    unmap_all(excess);
}

void lc_slabs_init(lc_slabs *slabs, size_t idle_limit)
{
    *slabs = (lc_slabs){.lock = PTHREAD_MUTEX_INITIALIZER, .idle_limit = idle_limit};
}

void lc_slabs_stop_keeping(lc_slabs *slabs)
{
    pthread_mutex_lock(&slabs->lock);
    slabs->idle_limit = 0;
    lc_slab *excess = cut_excess(slabs);
    pthread_mutex_unlock(&slabs->lock);
    unmap_all(excess);
}

/* Gives back the whole pages between two addresses. */
static void forget_pages(char *start, const char *end, size_t page)
{
    start += -(uintptr_t)start % page;
    if (start + page <= end)
        madvise(start, (size_t)(end - start) / page * page, MADV_DONTNEED);
}

/* Lists the free blocks by address, so that those in use gather at the start, and forgets the ones
 * after the last in use. A block in the list keeps the page with its link. */
static void trim_slab(lc_slab *slab, size_t page)
{
    bool is_free[HUGE_PAGE / LC_SLAB_MIN_SIZE] = {0};
    char *first = (char *)slab + HEADER_SIZE;
    size_t count = (size_t)(slab->untouched - first) / slab->stride;
    for (char *block = slab->returned; block; block = *(void **)block)
        is_free[(size_t)(block - first) / slab->stride] = true;
    while (count && is_free[count - 1])
        count--;
    slab->untouched = first + count * slab->stride;
    forget_pages(slab->untouched, (char *)slab + slab->size, page);
    slab->returned = NULL;
    while (count--) {
        char *block = first + count * slab->stride;
        if (!is_free[count])
            continue;
        *(void **)block = slab->returned;
        slab->returned = block;
        forget_pages(block + sizeof(void *), block + slab->stride, page);
    }
}

void lc_slabs_trim(lc_slabs *slabs)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    pthread_mutex_lock(&slabs->lock);
    lc_slab *idle = slabs->idle;
    slabs->idle = NULL;
    slabs->idle_size = 0;
    /* Under the lock, or another thread could take a block there meanwhile. */
    for (size_t i = 0; i < LC_SLAB_CLASSES; i++)
        for (lc_slab *slab = slabs->classes[i].with_room; slab; slab = slab->next)
            trim_slab(slab, page);
    pthread_mutex_unlock(&slabs->lock);
    unmap_all(idle);
}

void lc_slabs_release(lc_slabs *slabs)
{
    unmap_all(slabs->idle);
    pthread_mutex_destroy(&slabs->lock);
}
