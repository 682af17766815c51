/* timeline.h: when each commit was made.
 *
 * That is its inCommitTimestamp where the table has those. Otherwise it is the time of its file in
 * whole milliseconds, moved on if need be so that each commit is later than the one before.
 */
#pragma once

#include "log/listing.h"
#include "log/snapshot.h"

typedef struct {
    const lc_log *log; /* borrowed from the snapshot */
    lc_listing listing;
    size_t count;         /* of the listing's commits: those up to the snapshot's */
    int64_t stamped_from; /* the first version with an inCommitTimestamp, or INT64_MAX */
} lc_timeline;

LC_MUST_USE lc_status lc_timeline_open(lc_ctx *cx, const lc_snapshot *snapshot, lc_timeline *out);
/* Of these versions and the one before, without listing the log. It ends where a commit is gone. */
LC_MUST_USE lc_status lc_timeline_open_part(lc_ctx *cx, const lc_snapshot *snapshot, int64_t first,
                                            int64_t last, lc_timeline *out);
void lc_timeline_release(lc_timeline *timeline);

static inline const lc_log_file *lc_timeline_commit(const lc_timeline *timeline, size_t at)
{
    return &timeline->listing.of[LC_LOG_COMMIT].items[at];
}

/* In microseconds. `info` is the commit's commitInfo if that has been read already, or NULL. */
LC_MUST_USE lc_status lc_timeline_time(lc_ctx *cx, const lc_timeline *timeline, size_t at,
                                       const char *info, int64_t *out);
/* The position of the first commit that is later than an instant; `count` if none is. */
LC_MUST_USE lc_status lc_timeline_seek(lc_ctx *cx, const lc_timeline *timeline, int64_t instant,
                                       size_t *out);
/* The version that time travel gives. */
LC_MUST_USE lc_status lc_timeline_version_at(lc_ctx *cx, const lc_timeline *timeline,
                                             lc_as_of as_of, int64_t *out);

/* The inCommitTimestamp of a commit that must have one, in milliseconds. `info` is as above. */
LC_MUST_USE lc_status lc_commit_stamp(lc_ctx *cx, const lc_log *log, const lc_log_file *commit,
                                      const char *info, int64_t *out);

/* For messages: "2024-03-10 06:59:59.123 UTC". */
lc_label lc_instant_label(int64_t instant);
