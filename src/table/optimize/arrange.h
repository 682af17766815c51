/* arrange.h: writes the rows of some files again, in the order of a curve. */
#pragma once

#include "table/optimize/curve.h"
#include "table/rewrite/repack.h"

typedef struct {
    lc_curve_kind curve;
    lc_leaves columns;
    uint64_t file_size;
    /* For one bin that is part of a larger one: that one's curve. Otherwise NULL. */
    const lc_curve *fitted;
    /* Optional, with that: the cells are dealt into so many runs, and each run that has rows gets
     * one file. `filled` has an entry for each run, which is then set. */
    size_t runs;
    bool *filled;
} lc_arrangement;

/* The bytes of its files, without their deleted rows. */
uint64_t lc_bin_size(const lc_bin *bin);
/* How many files rows of that size should make. */
size_t lc_arrangement_cells(const lc_arrangement *arrangement, uint64_t size);
/* As lc_sample_take, of the columns that order a dataset. */
LC_MUST_USE lc_status lc_arrangement_sample(lc_ctx *cx, const lc_dataset *dataset,
                                            const lc_leaves *columns, size_t wanted,
                                            lc_sample *out);

/* As lc_repack_more. It may change the order of the bins. */
LC_MUST_USE lc_status lc_arrange(lc_ctx *cx, lc_edit *edit, lc_bin *bins, size_t count,
                                 const lc_arrangement *arrangement, lc_repack_counts *counts);
