/* layout.h: how a schema is laid out in Parquet. */
#pragma once

#include "parquet/metadata.h"
#include "parquet/write/writer.h"

/* A field on the way from a column down to one of its leaves. */
typedef struct {
    const lc_field *field;
    size_t index; /* among the batch's columns, or the children of the step before */
    bool optional;
} lc_pq_step;

/* A column chunk in each row group. */
typedef struct {
    const lc_field *field;
    const lc_pq_step *steps;
    size_t depth;
    lc_pq_strings path;
    unsigned max_definition, max_repetition;
    lc_pq_physical physical;
    lc_pq_encoding encoding; /* of pages without a dictionary */
    lc_layout layout;        /* of its values as they are encoded: LC_AS_I8 only for booleans */
    size_t width;            /* of one value in that layout */
    size_t plain_size;       /* of one in the file; for text, of its length alone */
    bool has_bloom, is_tuned;
    lc_parquet_tuning limits;
    lc_column_tuning tuning;
    /* In the first leaf of each column of the summary: the steps that lead to that column. */
    size_t summary_depth;
} lc_pq_written_leaf;

typedef struct {
    LC_LIST(lc_pq_schema_element) elements;
    LC_LIST(lc_pq_written_leaf) leaves;
} lc_pq_layout;

LC_MUST_USE lc_status lc_pq_layout_make(lc_ctx *cx, lc_arena *arena, const lc_type *schema,
                                        const lc_parquet_write_options *options, lc_pq_layout *out);

/* The names of the first `depth` steps, with dots between, for messages. */
lc_label lc_pq_steps_label(lc_ctx *cx, const lc_pq_step *steps, size_t depth);
