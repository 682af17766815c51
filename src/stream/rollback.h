/* rollback.h: notices that a sink no longer has the rows that a flow's progress stands for. RESTORE
 * and REPLACE take rows back but keep txn actions, and CLONE copies rows without them. */
#pragma once

#include "stream/journal.h"

/* Each fails with STREAM_SINK_ROLLED_BACK. */

/* For a flow whose last batch is `done`. No commit up to `checked` is looked at again. */
LC_MUST_USE lc_status lc_rollback_check(lc_ctx *cx, const lc_snapshot *sink, const char *app_id,
                                        const lc_record *done, int64_t checked);
/* For one that has none. `apps` are the sink's, and `prefix` is what the flow's app id starts with
 * in any table. */
LC_MUST_USE lc_status lc_rollback_check_origin(lc_ctx *cx, const lc_snapshot *sink,
                                               const lc_app_versions *apps, const char *prefix);
