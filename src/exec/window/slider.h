/* slider.h: an aggregate over a frame whose ends move only forward. */
#pragma once

#include "exec/window/frames.h"

typedef struct {
    lc_tape_reader newer, older; /* the arguments come first, in the rows that the call is to see */
    lc_accumulator tail;         /* one state, of the rows `held` */
    lc_span held;
    /* The older rows, from `first_block` to `held`, are cut into blocks. There is a state from the
     * start of each block to `held`, and one from each row of the block at `headed`. */
    lc_accumulator blocks, heads;
    size_t first_block;
    lc_span headed;
    lc_batch part; /* scratch: some rows of the arguments */
    lc_vector *views;
    void *sum; /* scratch: one state */
} lc_slider;

/* Borrows the arguments. */
LC_MUST_USE lc_status lc_slider_init(lc_ctx *cx, lc_slider *self, const lc_aggregate *call,
                                     const lc_tape *args);
void lc_slider_release(lc_slider *self);
/* Appends the result for these rows of the arguments. */
LC_MUST_USE lc_status lc_slider_result(lc_ctx *cx, lc_slider *self, lc_span frame, lc_builder *out);
