/* exec.h: runs plans. Each node becomes a source (vector/source.h) over those of its inputs. */
#pragma once

#include "plan/planner.h"

/* What one node did, for EXPLAIN ANALYZE. Time is summed over threads, and includes its inputs'. */
typedef struct lc_profile {
    atomic_uint_fast64_t rows, nanos;
    lc_scan_counters scan;
} lc_profile;

/* The rows of a query, computed as they are read. The planner's arena must outlive the source.
 * With `profile`, each node of the plan gets one. */
LC_MUST_USE lc_status lc_exec_query(lc_ctx *cx, lc_planner *planner, const lc_planned *query,
                                    bool profile, lc_source **out);

/* As lc_exec_query, for a plan whose columns keep their own names. */
LC_MUST_USE lc_status lc_exec_plan(lc_ctx *cx, lc_planner *planner, lc_plan *root, bool profiles,
                                   lc_source **out);
/* Reads a source to its end and drops the rows. */
LC_MUST_USE lc_status lc_exec_discard(lc_ctx *cx, lc_source *source);
