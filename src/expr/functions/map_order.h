/* map_order.h: makes maps comparable, for GROUP BY. */
#pragma once

#include "expr/expr.h"

/* The same value, with the entries of each map in it sorted by their keys. */
LC_MUST_USE lc_status lc_expr_sort_maps(lc_ctx *cx, lc_arena *arena, const lc_expr *value,
                                        const lc_expr **out);
