/* amend.h: the changes to a table's metadata that SQL has no words for. */
#pragma once

#include "command/command.h"

/* NULL changes nothing. */
typedef struct {
    const char *name, *description;
    const lc_type *more_columns; /* those that the table lacks are added, at any depth */
    const char *column;
    lc_pairs column_metadata; /* each value is JSON */
} lc_amendment;

LC_MUST_USE lc_status lc_command_amend(lc_ctx *cx, lc_command *command, const lc_names *table,
                                       const lc_amendment *amendment);
