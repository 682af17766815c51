/* copy.h: the syntax of COPY INTO. */
#pragma once

#include "sql/ast.h"

/* The name under which `query` reads the files. */
#define LC_COPIED_FILES "files"

typedef struct {
    const char *path, *format, *pattern;
    const lc_query *query; /* or NULL */
    lc_names files;
    lc_names columns; /* that the fields go to, by position */
    bool is_by_position;
    int64_t validated; /* how many rows to check instead of loading any; or 0 */
    lc_pairs format_options, copy_options;
} lc_copy_syntax;
