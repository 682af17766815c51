/* touched.h: tells the groups that a batch may change from those that it leaves as they are, which
 * then need not be aggregated again. */
#pragma once

#include "stream/pipeline/pass.h"

/* It knows keys by their hashes, so a few groups count as touched that are not. */
typedef struct lc_touched lc_touched;

/* Each relation has `keys` columns of keys first, and together they have `rows` rows. The result
 * lives in the pass's arena. */
LC_MUST_USE lc_status lc_touched_make(lc_ctx *cx, lc_pass *pass, size_t keys,
                                      lc_one_shot *const *changes, size_t count, int64_t rows,
                                      const lc_touched **out);
/* Leaves those groups of a state that are touched, or else the others. */
LC_MUST_USE lc_status lc_touched_filter(lc_ctx *cx, lc_pass *pass, const lc_touched *touched,
                                        bool wants_touched, lc_scope *state);
