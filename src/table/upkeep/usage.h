/* usage.h: until when the log has a use for each file in a table's folder. */
#pragma once

#include "log/snapshot.h"
#include "table/upkeep/folder.h"

#define LC_STILL_USED INT64_MAX
#define LC_NEVER_USED INT64_MIN

typedef struct {
    lc_folder folder;
    lc_snapshot *snapshot; /* the log has been read up to here */
    int64_t *until;        /* for each entry, in milliseconds: when it was last removed */
    int64_t read_commits;  /* when it last caught up */

    /* The entries by their last step, for paths that spell a file otherwise than the listing. */
    lc_map last_steps;
    size_t *first_namesake, *next_namesake;
} lc_usage;

/* Lists the folder, and only then reads the log in full, from `known` on to the latest version. So
 * every commit that was made before the listing counts. Borrows `known`. */
LC_MUST_USE lc_status lc_usage_read(lc_ctx *cx, const lc_snapshot *known, lc_usage *out);
/* The same, for a folder that has been listed already. It takes the folder. */
LC_MUST_USE lc_status lc_usage_of_folder(lc_ctx *cx, const lc_snapshot *known, lc_folder *folder,
                                         lc_usage *out);
void lc_usage_release(lc_usage *usage);
/* Counts the files of another version as still used. */
LC_MUST_USE lc_status lc_usage_keep(lc_ctx *cx, lc_usage *usage, const lc_snapshot *snapshot);

/* What VACUUM deletes: the data that has been out of use since a time in milliseconds. With
 * `strays`, that includes old files which the log never names, and old empty folders. */
LC_MUST_USE lc_status lc_usage_garbage(lc_ctx *cx, lc_usage *usage, int64_t cutoff, bool strays,
                                       lc_picks *out);
/* Deletes entries. Time and again it reads the newest commits, and spares what they bring back.
 * `picks` is left with those that were deleted, also after a failure. */
LC_MUST_USE lc_status lc_usage_delete(lc_ctx *cx, lc_usage *usage, lc_picks *picks);
