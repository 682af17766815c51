/* marks.h: finds the files of one job by their names. A mark is the first half of their UUIDs. */
#pragma once

#include "base/map.h"
#include "store/store.h"

/* Never 0. */
uint64_t lc_mark_make(lc_ctx *cx);
bool lc_has_mark(const char *location, uint64_t mark);
/* Deletes the files in a table's folder that have the mark, but for the locations in `kept`, which
 * may be NULL. It lists the whole folder. It works in a cancelled job, keeps the context's error,
 * and only warns of a failure. */
void lc_sweep_marked(lc_ctx *cx, lc_store *store, const char *table, uint64_t mark,
                     const lc_map *kept);
