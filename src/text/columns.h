/* columns.h: builds the plan's tree of columns, from the request's schema and from the files. */
#pragma once

#include "text/records.h"

/* Starts the tree from the schema and any findings, and matches each CSV header with it. */
LC_MUST_USE lc_status lc_columns_begin(lc_ctx *cx, lc_arena *arena, lc_str findings,
                                       lc_text_plan *plan);
void lc_columns_pack(lc_bytes *out, const lc_text_plan *plan);
LC_MUST_USE lc_status lc_columns_unpack(lc_ctx *cx, lc_arena *arena, lc_str findings,
                                        lc_text_plan *plan);
/* Adds what a survey of one chunk has found. Chunks come in order, so that columns do. */
LC_MUST_USE lc_status lc_columns_merge(lc_ctx *cx, lc_arena *arena, const lc_text_records *records);
/* Fails if the files have columns or fields that are not allowed. */
LC_MUST_USE lc_status lc_columns_check(lc_ctx *cx, const lc_text_plan *plan);
/* Fails if neither the files nor a declared schema name a column. */
LC_MUST_USE lc_status lc_columns_require_any(lc_ctx *cx, const lc_text_plan *plan);
/* Gives every column its type, and leaves `seen` set on those that the source has. */
LC_MUST_USE lc_status lc_columns_settle(lc_ctx *cx, lc_arena *arena, lc_text_plan *plan);

/* A new column in `parent`, which is yet to be linked there. */
LC_MUST_USE lc_status lc_column_make(lc_ctx *cx, lc_arena *arena, lc_text_column *parent,
                                     lc_field field, lc_text_column **out);
