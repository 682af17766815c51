/* upkeep.h: the syntax of the statements that look after a table, behind a statement's `syntax`.
 * The statement's `name` is the table. */
#pragma once

#include "sql/ast.h"

typedef enum {
    LC_UPKEEP_VACUUM,
    LC_UPKEEP_VACUUM_LOG,
    LC_UPKEEP_RESTORE,
    LC_UPKEEP_CLONE, /* also the statement's `or_replace`, `if_not_exists` and `table` */
    LC_UPKEEP_CONVERT,
    LC_UPKEEP_GENERATE,
    LC_UPKEEP_FSCK,
    LC_UPKEEP_ERASE,
    LC_UPKEEP_VERIFY,
} lc_upkeep_kind;

typedef struct {
    lc_upkeep_kind kind;
    bool is_dry_run;
    bool is_deep; /* of CLONE and VERIFY */
    lc_pairs options;

    bool is_lite;
    const char *retain_hours; /* a number, perhaps negative; or NULL */

    const lc_syntax *version, *timestamp; /* to restore or to clone; at most one */
    lc_names source;

    bool no_statistics;
    const lc_type *partition_schema; /* or NULL */

    const lc_syntax *condition;
} lc_upkeep_syntax;
