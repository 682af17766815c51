/* rows.h: building the small tables of reports from text. */
#pragma once

#include "vector/builder.h"

/* One text for each column. NULL is NULL, a BOOLEAN is "true" or "false", and an integer is its
 * digits. */
LC_MUST_USE lc_status lc_builder_add_texts(lc_ctx *cx, lc_builder *rows, const char *const *texts);
