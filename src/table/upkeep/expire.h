/* expire.h: log clean-up, which deletes the log files that no version within the log's retention
 * needs. */
#pragma once

#include "log/listing.h"
#include "log/snapshot.h"
#include "table/upkeep/folder.h"

typedef struct {
    lc_folder folder; /* _delta_log */
    lc_picks picks;   /* in the order in which they must go */
} lc_expired;

void lc_expired_release(lc_expired *expired);
/* Everything before the newest checkpoint that is past delta.logRetentionDuration, once that has
 * been read through. With `whole_days` the cut-off goes back to midnight in UTC, as it does in
 * other engines: a writer that has only stalled must not find the version after its own free. */
LC_MUST_USE lc_status lc_expired_find(lc_ctx *cx, const lc_snapshot *snapshot, bool whole_days,
                                      lc_expired *out);
/* The same for another retention than the table's. */
LC_MUST_USE lc_status lc_expired_find_past(lc_ctx *cx, const lc_snapshot *snapshot,
                                           int64_t retention_millis, lc_expired *out);
LC_MUST_USE lc_status lc_expired_delete(lc_ctx *cx, const lc_snapshot *snapshot,
                                        const lc_expired *expired);

/* Adds the names of a checkpoint's sidecars. */
LC_MUST_USE lc_status lc_sidecars_of(lc_ctx *cx, const lc_log *log, const lc_log_file *file,
                                     lc_map *names);
