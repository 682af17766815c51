/* decoded.h: columns of a cached file, kept decoded.
 *
 * What is kept is one wanted column over one slice of a row group, in packed form. A slice is
 * decoded whole when a scan first looks at any of its rows, and its Parquet bytes are then not kept
 * as well. If that fails, as it may for a row that the scan would never have read, the column is
 * read the usual way.
 */
#pragma once

#include "parquet/read/column.h"
#include "parquet/read/group.h"
#include "vector/packed.h"

enum { LC_PQR_SLICE_ROWS = 1 << 16 };

typedef enum {
    LC_PQR_UNDECODED, /* read from its pages, which the cache may have */
    LC_PQR_TO_DECODE, /* some slices are missing */
    LC_PQR_DECODED,
} lc_pqr_keeping;

/* Gives the plan its recipes, if its file is cached and worth it. */
LC_MUST_USE lc_status lc_pqr_decoded_plan(lc_ctx *cx, lc_pqr_plan *plan);
/* Sets the group's `keeping` for its spans, or for all rows if it has not been pruned. */
void lc_pqr_decoded_survey(lc_ctx *cx, lc_pqr_group *group, bool is_pruned);

/* One column in one morsel. Zero it to start. */
typedef struct {
    lc_packed packed;
    lc_vector *vector; /* in its place, if the slice was decoded just now */
    bool has_given_up;
} lc_pqr_slice;

void lc_pqr_slice_release(lc_pqr_slice *slice);
/* Moves on to the slice of a row, and decodes the missing columns of it. */
LC_MUST_USE lc_status lc_pqr_slices_enter(lc_ctx *cx, lc_pqr_group *group, uint64_t row,
                                          lc_pqr_column *columns, lc_pqr_slice *slices);
/* Rows of the slice that was entered. `*out` stays NULL if they must be read from the pages. */
LC_MUST_USE lc_status lc_pqr_slice_read(lc_ctx *cx, lc_pqr_group *group, size_t index,
                                        lc_pqr_column *columns, lc_pqr_slice *slice,
                                        const lc_pqr_rows *rows, lc_vector **out);
