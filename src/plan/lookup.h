/* lookup.h: finds an expression in a list by its hash. */
#pragma once

#include "base/lookup.h"
#include "expr/expr.h"

/* Alike for trees that are lc_expr_equal. */
uint64_t lc_expr_hash(const lc_expr *expr);
/* The position of a tree in an indexed list, or SIZE_MAX. */
size_t lc_lookup_expr(const lc_lookup *lookup, const lc_exprs *list, const lc_expr *expr);
