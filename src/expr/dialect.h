/* dialect.h: more of the deltalake dialect than the binder itself calls. */
#pragma once

#include "expr/bind.h"

/* Brings a value that is assigned to a column of `type` to where storing it gives that package's
 * answer. A value that `is_computed` may lose the digits that only its arithmetic gave it. */
LC_MUST_USE lc_status lc_deltalake_before_store(lc_ctx *cx, lc_binder *binder, const lc_type *type,
                                                bool is_computed, const lc_expr **value);

/* ---- dialect_rules.c: each table ends with zeros, and the first row that fits counts ---- */

typedef struct {
    const char *names; /* with spaces between */
    /* A letter for each argument: see is_of_class in dialect.c. A final "+" repeats the one before
     * it. */
    const char *classes;
    const char *spark; /* over the arguments a, b, c; NULL if the call means the same in Spark */
    const char *word;  /* if not NULL, the last argument must be this very text */
} lc_dialect_rule;

extern const lc_dialect_rule lc_deltalake_rules[];
/* Calls whose b is a format, which Spark's get as a pattern. */
extern const lc_dialect_rule lc_deltalake_formatted_rules[];
/* What extract and date_part take from b. */
extern const lc_pair lc_deltalake_date_parts[];

/* ---- dialect_patterns.c: each returns false for what has no equal in Spark ---- */

/* A format such as "%Y-%m-%d" as a pattern such as "yyyy-MM-dd". */
bool lc_deltalake_time_pattern(lc_str format, bool is_for_parsing, lc_bytes *out);
/* What regexp_replace puts in, for a pattern that has `shift` more groups before its own. */
bool lc_deltalake_replacement(lc_str text, unsigned shift, lc_bytes *out);
