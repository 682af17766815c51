/* analysis.h: what ANALYZE TABLE found, kept beside the table in _lochan/statistics.json:
 *
 *     {"formatVersion": 1, "tableId": "…", "columns": {"id": {"rows": 1000, "distinct": 998}}}
 *
 * Columns go by their physical names. The figures only guide the optimizer, so they may be stale,
 * and a file that cannot be used is passed over with a warning. One of a later release is never
 * replaced.
 */
#pragma once

#include "log/snapshot.h"

typedef struct {
    int64_t rows; /* of the table at the time; 0 if the column has not been analyzed */
    int64_t distinct;
} lc_column_analysis;

/* One for each column of the schema, in the arena. */
LC_MUST_USE lc_status lc_analysis_read(lc_ctx *cx, const lc_snapshot *snapshot, lc_arena *arena,
                                       lc_column_analysis **out);
/* The same, for figures that will be written again. Fails if that would lose any. */
LC_MUST_USE lc_status lc_analysis_read_to_write(lc_ctx *cx, const lc_snapshot *snapshot,
                                                lc_arena *arena, lc_column_analysis **out);
LC_MUST_USE lc_status lc_analysis_write(lc_ctx *cx, const lc_snapshot *snapshot,
                                        const lc_column_analysis *columns);
