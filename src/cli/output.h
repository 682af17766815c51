/* output.h: a result's rows, to standard output or a file. */
#pragma once

#include "cli/run.h"

/* Whether the flags ask for aligned tables. */
bool cli_prints_tables(const cli_run *run);
/* In the format that the flags ask for. */
cli_status cli_print(cli_run *run, lochan_result *result);
/* To the file of --output if there is one, and otherwise as cli_print. */
cli_status cli_deliver(cli_run *run, lochan_result *result);
