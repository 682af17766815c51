/* lists.h: what the functions on arrays and maps share. */
#pragma once

#include "expr/function.h"

/* Flat arrays or maps with the offsets and NULLs of `lists`, which are flat, over other children.
 */
LC_MUST_USE lc_status lc_relist(lc_ctx *cx, const lc_vector *lists, const lc_type *type,
                                lc_vector *const *children, lc_vector **out);
/* Sets repeats[row] to whether an earlier row of the same list has that value, NULL too. */
LC_MUST_USE lc_status lc_mark_repeats(lc_ctx *cx, const lc_vector *values, const int32_t *offsets,
                                      size_t lists, uint8_t *repeats);
/* Fails if a flat vector of maps has a NULL key, or one that comes twice in a map. */
LC_MUST_USE lc_status lc_check_map_keys(lc_ctx *cx, const lc_vector *maps);
/* Makes the call's type a map, unless `key` cannot be a key. */
LC_MUST_USE lc_status lc_bind_map_type(lc_ctx *cx, lc_binding *call, const lc_type *key,
                                       const lc_type *value);

/* Flat lists with only the elements whose byte in `keep` is 1. */
LC_MUST_USE lc_status lc_filter_lists(lc_ctx *cx, const lc_vector *lists, const uint8_t *keep,
                                      lc_vector **out);
/* A `bind` for a call that gives ARRAY<STRING>. */
LC_MUST_USE lc_status lc_bind_array_of_strings(lc_ctx *cx, lc_binding *call);
/* Fails if the call's result has no room for so many more elements. */
LC_MUST_USE lc_status lc_check_element_count(lc_ctx *cx, const lc_call *call, lc_i128 count);

/* Compares two rows of the elements' vector. */
typedef lc_status lc_order_fn(lc_ctx *cx, void *state, uint32_t a, uint32_t b, int *order);
/* The array that is the first argument, sorted. Equal elements keep their order. */
LC_MUST_USE lc_status lc_return_sorted(lc_ctx *cx, lc_call *call, lc_order_fn *order, void *state);
