/* arrange.h: writes the rows of some files again, in the order of a curve. */
#pragma once

#include "table/optimize/curve.h"
#include "table/rewrite/repack.h"

typedef struct {
    lc_curve_kind curve;
    lc_leaves columns;
    uint64_t file_size;
} lc_arrangement;

/* As lc_repack, for one bin. Adds to the counts. */
LC_MUST_USE lc_status lc_arrange(lc_ctx *cx, lc_edit *edit, const lc_bin *bin,
                                 const lc_arrangement *arrangement, lc_repack_counts *counts);
