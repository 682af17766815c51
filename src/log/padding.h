/* padding.h: a CHAR column holds strings that are filled up with spaces. Where it is compared with
 * constants or other CHAR columns, Spark fills the shorter ones up too, so that c = 'x' holds. */
#pragma once

#include "expr/bind.h"

/* The column that the first *used of `names` stand for, or NULL. */
typedef const lc_field *lc_column_finder(lc_ctx *cx, lc_binder *binder, const lc_names *names,
                                         size_t *used);

/* For a binder's `intercept`: takes over a comparison with a CHAR column whose operands differ in
 * length. */
LC_MUST_USE lc_status lc_bind_padded(lc_ctx *cx, lc_binder *binder, lc_column_finder *find,
                                     const lc_syntax *node, const lc_expr **out);

/* Makes names stand for the columns of a table, which then compare as they do in a query. */
void lc_binder_use_table(lc_binder *binder, const lc_type *schema);
