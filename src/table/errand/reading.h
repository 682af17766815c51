/* reading.h: a scan in pieces, for another engine's processes. A piece is an errand that names some
 * whole files, and reading it is the one scan over those. */
#pragma once

#include "table/scan/scan.h"

typedef struct {
    /* Of a version of a table: files in which no row can meet it are left out. May be NULL. */
    const lc_expr *predicate;
    size_t slots;       /* there are about this many pieces, if there are the files for it */
    uint64_t most_size; /* a piece ends with the file that takes it to this */
} lc_cutting;

/* Gives a row for each piece, with its bytes. The dataset is a table's rows or changes. */
LC_MUST_USE lc_status lc_dataset_cut(lc_ctx *cx, const lc_dataset *dataset, const lc_cutting *how,
                                     lc_source **out);
/* The arena holds the dataset. */
LC_MUST_USE lc_status lc_dataset_of_piece(lc_ctx *cx, lc_store *store, lc_str piece,
                                          lc_arena *arena, const lc_dataset **out);
