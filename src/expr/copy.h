/* copy.h: a predicate that outlives the statement that bound it. */
#pragma once

#include "expr/expr.h"

/* Makes a predicate that borrows nothing and holds for every row for which the given one may. It
 * lacks the conjuncts that are volatile or cannot be copied; a NULL pointer if none is left. */
LC_MUST_USE lc_status lc_predicate_keep(lc_ctx *cx, lc_arena *arena, const lc_expr *predicate,
                                        const lc_expr **out);
