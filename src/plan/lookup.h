/* lookup.h: a hash index beside a list that only grows, so that wide queries plan in linear time.
 */
#pragma once

#include "expr/expr.h"

typedef struct {
    uint64_t hash;
    size_t earlier; /* in its chain; a position plus one */
} lc_lookup_entry;

/* In an arena. A zeroed one is empty. */
typedef struct {
    LC_LIST(lc_lookup_entry) entries;
    size_t *heads, slots;
} lc_lookup;

/* Notes the hash of the list's next item. */
LC_MUST_USE lc_status lc_lookup_add(lc_ctx *cx, lc_arena *arena, lc_lookup *lookup, uint64_t hash);
/* Steps *at through the positions with this hash, last first. Start it at SIZE_MAX. */
bool lc_lookup_next(const lc_lookup *lookup, uint64_t hash, size_t *at);

/* Alike for trees that are lc_expr_equal. */
uint64_t lc_expr_hash(const lc_expr *expr);
/* The position of a tree in an indexed list, or SIZE_MAX. */
size_t lc_lookup_expr(const lc_lookup *lookup, const lc_exprs *list, const lc_expr *expr);
