/* survey.h: what one Parquet file really holds. A task for any thread. */
#pragma once

#include "log/definition.h"
#include "parquet/read/reader.h"
#include "parquet/write/writer.h"

typedef struct {
    const lc_type *schema; /* as in lc_parquet_request */
    bool by_id;
    lc_row_marks marks;
    /* Optional: sees each batch. */
    lc_status (*inspect)(lc_ctx *cx, void *state, const lc_batch *batch);
    void *state;
} lc_survey;

/* Decodes the columns, which checks their pages, and sums them up in the arena. Bounds are whole,
 * and a maximum is NaN if the column has one. Advances the job by the file's size. */
LC_MUST_USE lc_status lc_survey_file(lc_ctx *cx, lc_parquet_file *file, const lc_survey *survey,
                                     lc_arena *arena, lc_parquet_summary *out);

/* The columns that a table's data files store, under their physical names. */
LC_MUST_USE lc_status lc_data_columns(lc_ctx *cx, lc_arena *arena, const lc_definition *definition,
                                      const lc_type **out);
