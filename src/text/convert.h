/* convert.h: cells into vectors. */
#pragma once

#include "text/records.h"

/* The vector of a column of the batch that `records` has reached. */
LC_MUST_USE lc_status lc_text_convert(lc_ctx *cx, lc_text_records *records, size_t column,
                                      lc_vector **out);

/* ---- value.c: one cell at a time, in any spelling ---- */

/* One node on its way into a flat vector of its column's type. */
typedef struct {
    lc_text_records *records;
    const lc_text_column *column;
    const lc_cell *cells;
    lc_vector *vector;
    lc_evidence evidence; /* the column's, and that of the cells which have been checked */
} lc_text_conversion;

/* Sets a row from a cell that is not NULL. It may turn out to be NULL all the same. */
LC_MUST_USE lc_status lc_text_convert_cell(lc_ctx *cx, lc_text_conversion *job, size_t row);
/* Fills a whole vector of variants, whose cells hold JSON as it was written. */
LC_MUST_USE lc_status lc_text_convert_variants(lc_ctx *cx, lc_text_conversion *job);
/* Fails the speculation if these cells would have changed the column's verdict. */
LC_MUST_USE lc_status lc_text_check_verdict(lc_ctx *cx, lc_text_conversion *job, size_t first,
                                            size_t count);
/* Fails because the cell is not of the column's type, or rescues it. `reason` may be empty. */
lc_status lc_text_mismatch(lc_ctx *cx, const lc_text_conversion *job, size_t row,
                           const char *reason);

LC_MUST_USE static inline lc_status lc_text_set_null(lc_ctx *cx, lc_vector *vector, size_t row)
{
    if (LC_UNLIKELY(!vector->validity))
        TRY(lc_vector_add_validity(cx, vector));
    lc_bit_clear(vector->validity, row);
    return LC_OK;
}
