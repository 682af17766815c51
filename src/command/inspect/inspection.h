/* inspection.h: what the parts of INSPECT TABLE share. Each adds findings, which are its rows. */
#pragma once

#include "command/report.h"
#include "table/optimize/inventory.h"

typedef struct {
    lc_arena *arena;
    const lc_snapshot *table;
    const char *name; /* in SQL, for advice */
    lc_inventory inventory;
    lc_builder rows;
    lc_pairs advice; /* a statement, and the reason for it */
} lc_inspection;

/* `value` is for programs, and NaN for none; the formatted text is for people. */
LC_PRINTF(6, 7)
LC_MUST_USE lc_status lc_add_finding(lc_ctx *cx, lc_inspection *self, const char *section,
                                     const char *item, double value, const char *format, ...);
/* Advises the statement "before <table> after". */
LC_PRINTF(5, 6)
LC_MUST_USE lc_status lc_advise(lc_ctx *cx, lc_inspection *self, const char *before,
                                const char *after, const char *format, ...);
/* Such as "1.5 MB". */
lc_label lc_size_label(double bytes);

LC_MUST_USE lc_status lc_inspect_files(lc_ctx *cx, lc_inspection *self);
LC_MUST_USE lc_status lc_inspect_clustering(lc_ctx *cx, lc_inspection *self);
