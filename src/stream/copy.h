/* copy.h: COPY INTO, which is one batch of a flow that every table has. */
#pragma once

#include "command/command.h"

LC_ERROR_CLASS(DELTA_MISSING_DELTA_TABLE_COPY_INTO, "42P01", LC_NOT_FOUND)

LC_MUST_USE lc_command_fn lc_command_copy;
