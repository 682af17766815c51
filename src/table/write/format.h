/* format.h: what a table's data files look like: their columns, settings and size. */
#pragma once

#include "table/write/files.h"

typedef struct {
    const lc_definition *definition;
    /* The physical schema without partition columns and VOID fields, which are not stored. */
    const lc_type *schema;
    const size_t *columns; /* where each of its columns is in the table, or after its columns */
    lc_files_kind kind;
    bool has_row_ids;    /* the last two columns are row ids and commit versions */
    bool codec_is_asked; /* by the caller or the table, rather than the default */
    lc_parquet_write_options parquet;
    uint64_t target_size;
} lc_file_format;

LC_MUST_USE lc_status lc_file_format_make(lc_ctx *cx, lc_arena *arena, const lc_files_spec *spec,
                                          lc_file_format *out);
/* Fails if the table's schema is one that no rows can be stored under. */
LC_MUST_USE lc_status lc_file_format_check_rows(lc_ctx *cx, const lc_file_format *format);
/* The part of a table's batch that goes in data files. */
LC_MUST_USE lc_status lc_file_format_project(lc_ctx *cx, const lc_file_format *format,
                                             const lc_batch *batch, lc_batch *out);
/* The same for the values of one of the format's columns. The caller drops `out` in any case. */
LC_MUST_USE lc_status lc_file_format_project_column(lc_ctx *cx, const lc_vector *vector,
                                                    const lc_type *stored, lc_vector **out);
