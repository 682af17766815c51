/* errands.h: OPTIMIZE on an executor.
 *
 * Most bins go to one errand whole. One that is to be ordered, and is too large for one errand,
 * takes three rounds, which pass rows through interim files in the table's folder:
 *
 * 1. Each part of its files is sampled, and the driver fits one curve to all the samples.
 * 2. Each part is sorted by that curve, into a file for each run of cells.
 * 3. The files of each run are sorted together, into a file for each cell.
 */
#pragma once

#include "table/errand/errand.h"
#include "table/optimize/optimize.h"

/* As lc_regroup. */
LC_MUST_USE lc_status lc_send_regrouping(lc_ctx *cx, lc_edit *edit, const lc_regrouping *regrouping,
                                         const lc_bins *bins, lc_repack_counts *counts);

LC_MUST_USE lc_status lc_run_regroup_errand(lc_ctx *cx, lc_errand_run *run);
LC_MUST_USE lc_status lc_run_sample_errand(lc_ctx *cx, lc_errand_run *run);
