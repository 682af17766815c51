/* copy_rules.h: how COPY INTO reads files, where that differs from a stream. It takes all that are
 * new at once, remembers no columns, and rescues only if asked to. */
#pragma once

#include "vector/type.h"

/* The inlet borrows it. */
typedef struct lc_copy_rules {
    /* The table's columns, which the files' are parsed as; or NULL to infer them all. The caller
     * may change this between batches. */
    const lc_type *table;
    bool merges;         /* the files may have other columns too */
    bool forces;         /* files that were taken are taken again */
    lc_names files;      /* only these, relative to the folder */
    const char *pattern; /* only those that match this glob, likewise; or NULL */
} lc_copy_rules;
