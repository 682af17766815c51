/* insert_values.h: what the query of an INSERT means only for the columns that it fills. */
#pragma once

#include "command/command.h"

typedef struct {
    lc_arena *arena;
    const lc_type *schema; /* the table's */
    lc_names names;        /* for each of the query's columns */
    bool *is_left_out; /* for each of those: it says DEFAULT for a column that the table computes */
} lc_insert_targets;

/* Whether the query says DEFAULT where that may be the name of a column, which then comes first. */
bool lc_insert_default_may_be_column(const lc_query *query);
/* Replaces the query by one that can be bound like any other: DEFAULT, in VALUES or a select list,
 * becomes a value. Sets `is_left_out`. */
LC_MUST_USE lc_status lc_insert_prepare_values(lc_ctx *cx, const lc_insert_targets *targets,
                                               const lc_query **query);
