/* explain.h: what the forms of EXPLAIN share. */
#pragma once

#include "command/command.h"

/* Makes the plan the command's rows, under a first line if there is one. */
LC_MUST_USE lc_status lc_command_show_plan(lc_ctx *cx, lc_command *command, const char *heading,
                                           const lc_plan *plan);
/* EXPLAIN of a DELETE, UPDATE or MERGE. ANALYZE finds the rows, and changes none. */
LC_MUST_USE lc_command_fn lc_command_explain_dml;
