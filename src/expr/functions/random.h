/* random.h: random numbers that follow from a seed and a row's place. */
#pragma once

#include "expr/expr.h"

/* Whether a call of this function with so many arguments depends on the row's place. */
bool lc_function_reads_place(const char *name, size_t count);
/* Binds such a call. `place` is a BIGINT that counts the rows from 0. */
LC_MUST_USE lc_status lc_expr_call_at_place(lc_ctx *cx, lc_arena *arena, const char *name,
                                            const lc_exprs *args, const lc_expr *place,
                                            const lc_expr **out);
