/* crew.c: a thread that waits for a group helps only with that group's tasks. So the driving thread
 * takes the last piece itself: the others can help it, but it could not help them. */
#include "table/rewrite/crew.h"

#include <stdlib.h>

#include "base/memory.h"
#include "store/waiters.h"

/* What a piece holds in its stream and its writer: some times its size, up to their bounds. */
enum { GROWTH = 16, LEAST_HELD = 8 << 20, MOST_HELD = 384 << 20 };
/* A smaller piece of a remote table spends more time on round trips than on computing. */
enum { MOSTLY_WAITS = 16 << 20 };

typedef struct {
    uint64_t size;
    size_t index;
} piece;

typedef struct {
    const piece *pieces;
    size_t count;
    lc_piece_fn *run;
    void *state;
    atomic_size_t next;
} crew;

typedef struct {
    lc_task task;
    crew *crew;
} hand;

static int largest_first(const void *a, const void *b)
{
    const piece *x = a, *y = b;
    if (x->size != y->size)
        return x->size > y->size ? -1 : 1;
    return x->index < y->index ? -1 : 1;
}

static lc_status run_piece(lc_ctx *cx, crew *self, size_t place)
{
    lc_status status = lc_check_cancel(cx) ?: self->run(cx, self->state, self->pieces[place].index);
    if (status)
        atomic_store(&self->next, self->count);
    return status;
}

static lc_status lend_a_hand(lc_ctx *cx, lc_task *task)
{
    crew *self = ((hand *)task)->crew;
    size_t place = atomic_load(&self->next);
    for (size_t spared = 0; place + spared < self->count;) {
        if (!atomic_compare_exchange_weak(&self->next, &place, place + 1))
            continue;
        TRY(run_piece(cx, self, place));
        place = atomic_load(&self->next);
        spared = 1;
    }
    return LC_OK;
}

lc_status lc_crew_run(lc_ctx *cx, const char *location, const uint64_t *sizes, size_t count,
                      lc_piece_fn *run, void *state)
{
    SCOPED_BLOCK piece *pieces = NULL;
    SCOPED_BLOCK hand *hands = NULL;
    if (count == 0)
        return LC_OK;
    TRY(LC_ALLOC(cx, count, &pieces));
    for (size_t i = 0; i < count; i++)
        pieces[i] = (piece){sizes[i], i};
    qsort(pieces, count, sizeof *pieces, largest_first);
    uint64_t held = LEAST_HELD + GROWTH * LC_MIN(pieces[0].size, (uint64_t)MOST_HELD / GROWTH);
    size_t width = (size_t)(lc_memory_limit(cx->runtime->memory) / 2 / held);
    if (*location != '/' && pieces[0].size < MOSTLY_WAITS && width > cx->runtime->threads)
        return lc_for_each_file(cx, location, LC_MIN(width, LC_MOST_WAITERS), count, run, state);
    width = LC_MAX(LC_MIN(LC_MIN(width, count), cx->runtime->threads), 1);

    crew self = {pieces, count, run, state, 1};
    TRY(LC_ALLOC_ZEROED(cx, width, &hands));
    SCOPED(lc_group) group = {0};
    for (size_t i = 0; i + 1 < width; i++) {
        hands[i].task.run = lend_a_hand;
        hands[i].crew = &self;
        lc_group_submit(cx, &group, &hands[i].task);
    }
    for (size_t place = 0; place < count; place = atomic_fetch_add(&self.next, 1))
        TRY(run_piece(cx, &self, place));
    return lc_group_wait(cx, &group, 0);
}
