/* compaction.h: log compaction files, each of which stands for a run of commits. */
#pragma once

#include "log/snapshot.h"

/* Writes first.last.compacted.json. Those commits must all be in the log, and no newer than the
 * snapshot. */
LC_MUST_USE lc_status lc_compaction_write(lc_ctx *cx, const lc_snapshot *snapshot, int64_t first,
                                          int64_t last);
