/* rounds.h: joins one partition of two stocks, on one thread.
 *
 * If even its smaller side does not fit, that is built a piece at a time, and the other side is
 * read once for each piece. Whether its rows have matched is carried from round to round.
 */
#pragma once

#include "exec/join/probe.h"
#include "exec/stock.h"

/* Set the first four. The stocks are borrowed, and the partition's rows are taken out of them. */
typedef struct {
    const lc_join_shape *shape;
    lc_stock *const *stocks;
    size_t partition;
    const bool *other_is_unknown; /* as in a table */

    lc_join_table *table;
    lc_join_probe probe;
    lc_shelf unread, verdicts, next_verdicts;
    bool is_last;
} lc_join_rounds;

/* The memory that a table of a shelf's rows takes while it is built. */
size_t lc_join_table_size(const lc_shelf *shelf);
int lc_join_smaller_side(const lc_join_shape *shape, lc_stock *const *stocks, size_t partition);

void lc_join_rounds_release(lc_join_rounds *self);
/* The next rows; none at the end. */
LC_MUST_USE lc_status lc_join_rounds_next(lc_ctx *cx, lc_join_rounds *self, lc_batch *out);
