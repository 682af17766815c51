/* dialect.h: more of the deltalake dialect than the binder itself calls. */
#pragma once

#include "expr/bind.h"

/* Brings a value that is assigned to a column of `type` to where storing it gives that package's
 * answer. A value that `is_computed` may lose the digits that only its arithmetic gave it. */
LC_MUST_USE lc_status lc_deltalake_before_store(lc_ctx *cx, lc_binder *binder, const lc_type *type,
                                                bool is_computed, const lc_expr **value);

/* ---- dialect_patterns.c: each returns false for what has no equal in Spark ---- */

/* A format such as "%Y-%m-%d" as a pattern such as "yyyy-MM-dd". */
bool lc_deltalake_time_pattern(lc_str format, bool is_for_parsing, lc_bytes *out);
/* What regexp_replace puts in, for a pattern that has `shift` more groups before its own. */
bool lc_deltalake_replacement(lc_str text, unsigned shift, lc_bytes *out);
