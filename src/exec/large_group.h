/* large_group.h: aggregating one group whose values do not fit in memory. */
#pragma once

#include "exec/group_table.h"
#include "spill/shelf.h"

/* Whether a call keeps all of a group's values, though a sort could stand in for that. */
bool lc_large_group_sorts(const lc_aggregate *call);

/* The group's keys and results, as one row. `rows` are input batches, as a group table takes. */
LC_MUST_USE lc_status lc_large_group_aggregate(lc_ctx *cx, const lc_grouping *grouping,
                                               lc_depot *depot, const lc_shelf *rows,
                                               const lc_type *schema, lc_batch *out);
