/* follow_up.h: the chores after a commit. The commit stands, so their failure is only a warning. */
#pragma once

#include "table/edit.h"

typedef struct {
    const lc_edit *edit;         /* which made the commit */
    const lc_snapshot *snapshot; /* the version that it made */
    bool has_checkpoint;         /* one was written for this version */
} lc_committed;

void lc_follow_up(lc_ctx *cx, const lc_committed *commit);
