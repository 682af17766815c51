/* evaluator.h: one window function over whole partitions, a batch of results at a time. */
#pragma once

#include "exec/window/slider.h"

typedef struct {
    const lc_window_call *call;
    lc_window_place place;
    size_t row;

    /* The rows that count: not those that FILTER or IGNORE NULLS leave out, or an aggregate skips.
     * Unless all do, `kept` has their inputs and `before` how many of them precede each row. */
    lc_tape kept, before;
    lc_tape_reader before_first, before_end, before_own;
    lc_tape_reader picked, entering, rival; /* of the rows that count */
    lc_span counted_partition;

    /* For min and max: from `first_rival` on, each beats all later ones. */
    LC_LIST(uint32_t) rivals;
    size_t first_rival, entered;

    lc_slider slider;
    lc_span last_frame;
    lc_vector *last_results; /* the last of which is that frame's */
} lc_window_evaluator;

/* The evaluator is zeroed, and stays where it is. It borrows the rows. */
LC_MUST_USE lc_status lc_window_evaluator_init(lc_ctx *cx, lc_window_evaluator *self,
                                               const lc_window_call *call, lc_window_rows rows);
void lc_window_evaluator_release(lc_window_evaluator *self);
/* The results for the next `count` rows. */
LC_MUST_USE lc_status lc_window_evaluate(lc_ctx *cx, lc_window_evaluator *self, size_t count,
                                         lc_vector **out);
