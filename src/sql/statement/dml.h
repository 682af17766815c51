/* dml.h: the syntax of DELETE, UPDATE and MERGE, behind a statement's `syntax`.
 *
 * All three have one shape: a target, a condition, and clauses that say what becomes of a row.
 * DELETE and UPDATE have no source, and one MATCHED clause without a condition of its own.
 */
#pragma once

#include "sql/ast.h"

typedef struct {
    lc_position at;
    lc_names path;          /* [table.]column[.field…] */
    const lc_syntax *value; /* the NAME "default" is DEFAULT, unless a column is called that */
} lc_assignment_syntax;

typedef enum {
    LC_WHEN_MATCHED,
    LC_WHEN_NOT_MATCHED,
    LC_WHEN_NOT_MATCHED_BY_SOURCE,
    LC_WHEN_COUNT,
} lc_when;

typedef enum { LC_THEN_DELETE, LC_THEN_UPDATE, LC_THEN_INSERT } lc_then;

typedef struct {
    lc_position at;
    lc_when when;
    lc_then then;
    const lc_syntax *condition; /* or NULL */
    const char *condition_text; /* as written; NULL if it has parameters */
    bool is_star;               /* UPDATE SET * or INSERT *, in place of assignments */
    lc_names except;            /* the columns that * leaves out */
    /* INSERT VALUES (…) without a list of columns gives assignments without paths. */
    LC_LIST(lc_assignment_syntax) assignments;
} lc_when_syntax;

typedef struct {
    const lc_query *with; /* or NULL; only its `with` and `recursive` count */
    const char *alias;    /* of the target; or NULL */
    const lc_relation *source;
    const lc_syntax *condition; /* WHERE or ON; NULL for all rows */
    const char *condition_text;
    bool evolves; /* WITH SCHEMA EVOLUTION */
    LC_LIST(lc_when_syntax) clauses;
} lc_dml_syntax;
