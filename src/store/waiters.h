/* waiters.h: work on many remote files, which mostly waits. The pool has a thread for each core,
 * and so would have that few requests in flight; this adds short-lived threads of its own. */
#pragma once

#include "base/pool.h"

enum { LC_MOST_WAITERS = 16 };

/* As lc_parallel_for, and just that if `location` is local. Otherwise up to `width` run at once,
 * and fewer under a small memory limit. */
LC_MUST_USE lc_status lc_for_each_file(lc_ctx *cx, const char *location, size_t width, size_t count,
                                       lc_status (*run)(lc_ctx *cx, void *state, size_t index),
                                       void *state);
/* The same for syncing files or folders. Local ones go wide too if they are many, since a disk
 * serves all the syncs that are waiting with one flush. */
enum { LC_MANY_SYNCS = 64 };
LC_MUST_USE lc_status lc_for_each_sync(lc_ctx *cx, const char *location, size_t count,
                                       lc_status (*run)(lc_ctx *cx, void *state, size_t index),
                                       void *state);
