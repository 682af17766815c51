/* errors.h: the error classes of the rewrite path. */
#pragma once

#include "base/status.h"

LC_ERROR_CLASS(DELTA_MULTIPLE_SOURCE_ROW_MATCHING_TARGET_ROW_IN_MERGE, "21506", LC_BAD_DATA)
