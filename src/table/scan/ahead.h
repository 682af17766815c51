/* ahead.h: keeps a scan's requests in flight while earlier morsels are being read.
 *
 * Two queues run ahead of the readers. The far one has splits, whose footers are on their way. The
 * near one has morsels, whose column chunks are; it is bounded by their bytes, and starts short so
 * that a query with a LIMIT wastes little.
 */
#pragma once

#include "table/scan/split.h"

enum { LC_MOST_SPLITS_AHEAD = 96, LC_MOST_MORSELS_AHEAD = 128 };

/* A zeroed value is empty. For the driving thread. */
typedef struct {
    lc_split *splits[LC_MOST_SPLITS_AHEAD];
    size_t first_split, split_count;
    lc_input *last_deletions; /* neighbours often keep their deletion vectors in one file */

    struct {
        lc_morsel *morsel;
        size_t bytes;
    } morsels[LC_MOST_MORSELS_AHEAD];
    size_t first_morsel, morsel_count, bytes, bytes_taken;
    lc_listings listings;
    bool is_remote; /* some split has been; until then neither queue holds more than one */
} lc_ahead;

void lc_ahead_release(lc_ahead *ahead);

bool lc_ahead_wants_split(const lc_ctx *cx, const lc_ahead *ahead);
/* Retains the split, and starts to open its file; with a table, its deletion vector's too. */
LC_MUST_USE lc_status lc_ahead_add_split(lc_ctx *cx, lc_ahead *ahead, lc_store *store,
                                         const lc_snapshot *table, lc_split *split);
/* NULL if there is none. */
lc_split *lc_ahead_take_split(lc_ahead *ahead);

bool lc_ahead_wants_morsel(const lc_ctx *cx, const lc_ahead *ahead);
/* Takes the morsel, for which so many bytes are being fetched. */
void lc_ahead_add_morsel(lc_ahead *ahead, lc_morsel *morsel, size_t bytes);
lc_morsel *lc_ahead_take_morsel(lc_ahead *ahead);
