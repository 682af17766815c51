/* purge.h: deletes all that a table holds of its versions before some one, whatever their age. */
#pragma once

#include "table/upkeep/usage.h"

/* Where a pipeline keeps the state of a table's aggregates, which holds the keys of its rows. */
#define LC_AGGREGATE_FOLDER "_lochan/aggregate"

/* Picks the entries that no live version uses, and that are the table's to delete; and in `left`
 * those that may hold its old rows but are not: links, and hidden files of others. */
LC_MUST_USE lc_status lc_purge_choose(lc_ctx *cx, lc_usage *usage, lc_picks *doomed,
                                      lc_picks *left);

typedef struct {
    lc_tally deleted;
    int64_t left; /* files that may still hold old rows; each kind has had a warning */
} lc_purged;

/* `first` becomes the table's first version. Its commit must have changed the metadata, and
 * `before` must have been listed before that commit: then no write that made a file in that listing
 * can still commit. Takes the listing. After a crash all that is left is older than the next call's
 * `first`.
 */
LC_MUST_USE lc_status lc_purge(lc_ctx *cx, const lc_snapshot *first, lc_folder *before,
                               lc_purged *out);
