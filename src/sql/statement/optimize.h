/* optimize.h: the syntax of OPTIMIZE and REORG, behind a statement's `syntax`. */
#pragma once

#include "sql/ast.h"

typedef struct {
    bool purges, is_full;
    const lc_syntax *condition; /* or NULL */
    lc_names zorder_by;         /* dotted names, with backticks where SQL needs them */
} lc_optimize_syntax;
