/* file_path.h: parquet.`path`, csv.`path` and json.`path`. */
#pragma once

#include "plan/bind/bind.h"

bool lc_is_file_path(const lc_names *name);
LC_MUST_USE lc_status lc_bind_file_path(lc_ctx *cx, lc_planner *planner, const lc_names *name,
                                        lc_scope *out);
