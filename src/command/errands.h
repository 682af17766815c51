/* errands.h: which statements can send their work to an executor, and running what they send. */
#pragma once

#include "command/command.h"
#include "table/errand/dispatch.h"

/* Refuses the others. */
LC_MUST_USE lc_status lc_statement_check_sendable(lc_ctx *cx, const lc_statement *statement);
/* `statement` is the one that sent the errand, if it is DML; else NULL. */
LC_MUST_USE lc_status lc_command_run_errand(lc_ctx *cx, lc_command *command,
                                            const lc_statement *statement, lc_errand_run *run);

LC_MUST_USE lc_status lc_run_dml_errand(lc_ctx *cx, lc_command *command,
                                        const lc_statement *statement, lc_errand_run *run);
LC_MUST_USE lc_status lc_run_convert_errand(lc_ctx *cx, lc_errand_run *run);
