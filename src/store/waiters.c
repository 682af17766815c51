/* waiters.c: a wide pool for the loop, whose steps still compute on the engine's own. */
#include "store/waiters.h"

#include "base/memory.h"

enum { MEMORY_OF_A_WAITER = 64 << 20 };

typedef struct {
    lc_runtime *runtime;
    lc_status (*run)(lc_ctx *cx, void *state, size_t index);
    void *state;
} loop;

static lc_status run_step(lc_ctx *cx, void *state, size_t index)
{
    const loop *self = state;
    lc_ctx inner;
    lc_ctx_init(&inner, self->runtime, cx->job, cx->drives_job);
    lc_status status = self->run(&inner, self->state, index);
    if (status)
        cx->error = inner.error;
    return status;
}

static lc_status run_wide(lc_ctx *cx, size_t width, size_t count,
                          lc_status (*run)(lc_ctx *cx, void *state, size_t index), void *state)
{
    lc_runtime wide = *cx->runtime;
    wide.threads = LC_MIN(LC_MIN(width, count), lc_memory_limit(wide.memory) / MEMORY_OF_A_WAITER);
    if (wide.threads <= cx->runtime->threads || !(wide.pool = lc_pool_open(wide.threads - 1)))
        return lc_parallel_for(cx, count, run, state);
    loop self = {cx->runtime, run, state};
    cx->runtime = &wide;
    lc_status status = lc_parallel_for(cx, count, run_step, &self);
    cx->runtime = self.runtime;
    lc_pool_close(wide.pool);
    return status;
}

lc_status lc_for_each_file(lc_ctx *cx, const char *location, size_t width, size_t count,
                           lc_status (*run)(lc_ctx *cx, void *state, size_t index), void *state)
{
    return run_wide(cx, *location == '/' ? 0 : width, count, run, state);
}

lc_status lc_for_each_sync(lc_ctx *cx, const char *location, size_t count,
                           lc_status (*run)(lc_ctx *cx, void *state, size_t index), void *state)
{
    bool is_narrow = *location == '/' && (count < LC_MANY_SYNCS || cx->runtime->threads == 1);
    return run_wide(cx, is_narrow ? 0 : LC_MOST_WAITERS, count, run, state);
}
