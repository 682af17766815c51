/* violation.h: finding the row that breaks a rule, and showing it. Rows found are -1 for none. */
#pragma once

#include "expr/expr.h"

/* The first row where a predicate is false or NULL. */
LC_MUST_USE lc_status lc_find_failing_row(lc_ctx *cx, const lc_expr *predicate,
                                          const lc_batch *rows, ptrdiff_t *out);
/* A row with NULL where the column, or something inside it, is NOT NULL; `path` gets that place.
 * The fields of a struct that is NULL don't count. */
LC_MUST_USE lc_status lc_find_forbidden_null(lc_ctx *cx, const lc_field *column,
                                             const lc_vector *values, lc_bytes *path,
                                             ptrdiff_t *out);

/* "id = 7, name = 'x'", of the columns that are there and, unless `shown` is NULL, marked. */
lc_label lc_row_label(lc_ctx *cx, const lc_type *schema, const lc_batch *rows, size_t row,
                      const bool *shown);
/* Wraps a failure with the row, as its detail. */
lc_status lc_show_row(lc_ctx *cx, lc_status status, const lc_type *schema, const lc_batch *rows,
                      size_t row);

typedef lc_status lc_rows_trial(lc_ctx *cx, const void *state, size_t first, size_t count);
/* After work on `count` rows has failed with bad data: tries parts of them to find the first row
 * that fails, and leaves its error in `cx`. */
ptrdiff_t lc_find_bad_row(lc_ctx *cx, size_t count, lc_rows_trial *trial, const void *state);

typedef lc_status lc_values_trial(lc_ctx *cx, const void *state, const lc_vector *values);
/* The same for work on one column of `rows`. Wraps the failure with that row. */
lc_status lc_show_bad_value(lc_ctx *cx, lc_status status, const lc_type *schema,
                            const lc_batch *rows, size_t column, lc_values_trial *trial,
                            const void *state);
/* Wraps the failure of a lossless cast with what to write instead. */
lc_status lc_hint_cast(lc_ctx *cx, lc_status status, const lc_type *type);
