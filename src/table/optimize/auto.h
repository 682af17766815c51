/* auto.h: auto compaction, the chore that follows a commit on a table that asks for it. */
#pragma once

#include "table/follow_up.h"

LC_MUST_USE lc_status lc_auto_compact(lc_ctx *cx, const lc_committed *commit);
/* What a session's settings say about it. */
lc_auto_compaction lc_auto_compaction_of(const lc_pairs *settings);
