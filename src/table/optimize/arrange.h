/* arrange.h: writes the rows of some files again, in the order of a curve. */
#pragma once

#include "table/optimize/curve.h"
#include "table/rewrite/repack.h"

typedef struct {
    lc_curve_kind curve;
    lc_leaves columns;
    uint64_t file_size;
} lc_arrangement;

/* As lc_repack_more. It may change the order of the bins. */
LC_MUST_USE lc_status lc_arrange(lc_ctx *cx, lc_edit *edit, lc_bin *bins, size_t count,
                                 const lc_arrangement *arrangement, lc_repack_counts *counts);
