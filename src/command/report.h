/* report.h: the small results of SHOW, DESCRIBE and their like. */
#pragma once

#include "command/command.h"
#include "vector/rows.h"

/* Starts a result with these columns: "name STRING, …". */
LC_MUST_USE lc_status lc_report_start(lc_ctx *cx, lc_command *command, const char *columns,
                                      lc_builder *report);
#define LC_REPORT(cx, report, ...) \
    lc_builder_add_texts(cx, report, (const char *const[]){__VA_ARGS__})
/* Spark's patterns of SHOW: alternatives between bars, with * as the wildcard. NULL matches all. */
LC_MUST_USE lc_status lc_report_matches(lc_ctx *cx, lc_arena *arena, const char *patterns,
                                        const char *name, bool *out);

/* Sorts names by their bytes. */
void lc_names_sort(lc_names *names);
