/* deletion_list.h: the deletion vectors of a snapshot, as rows. */
#pragma once

#include "log/snapshot.h"
#include "vector/source.h"

/* A row for each file that has one: filepath, and selection_vector with an element for each of its
 * rows. Borrows the snapshot. */
LC_MUST_USE lc_status lc_deletion_list_open(lc_ctx *cx, const lc_snapshot *snapshot,
                                            lc_source **out);
