/* crew.h: shares out work on whole files, each piece of which can use the pool by itself. */
#pragma once

#include "base/pool.h"

typedef lc_status lc_piece_fn(lc_ctx *cx, void *state, size_t index);

/* Runs the pieces, as many at once as memory allows. `sizes` has the bytes that each reads, of the
 * table at `location`. */
LC_MUST_USE lc_status lc_crew_run(lc_ctx *cx, const char *location, const uint64_t *sizes,
                                  size_t count, lc_piece_fn *run, void *state);
