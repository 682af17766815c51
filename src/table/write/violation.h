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
