/* copy.h: the files of a clone. The edit's table has been defined like the source. */
#pragma once

#include "table/edit.h"
#include "table/upkeep/folder.h"

typedef struct {
    lc_tally source, copied; /* data files */
} lc_clone_counts;

/* Adds the source's files where they are, by absolute paths. The table has no files. */
LC_MUST_USE lc_status lc_clone_shallow(lc_ctx *cx, lc_edit *edit, const lc_snapshot *source,
                                       lc_clone_counts *out);
/* Makes the table's files copies of the source's. Those that an earlier clone copied stay, and all
 * others are removed. */
LC_MUST_USE lc_status lc_clone_deep(lc_ctx *cx, lc_edit *edit, const lc_snapshot *source,
                                    lc_clone_counts *out);
