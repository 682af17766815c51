/* top.h: turns rows away before a window's sort, when only the first ranks are wanted. */
#pragma once

#include "plan/analytic.h"
#include "spill/shelf.h"

/* Reads all of `input`, whose last columns are the window's keys. Gives at least the rows that rank
 * within detail->top, in the order that they came. */
LC_MUST_USE lc_status lc_window_keep_top(lc_ctx *cx, const lc_window_detail *detail,
                                         lc_depot *depot, lc_source *input, lc_source **out);
