/* frames.h: a walk through sorted rows that knows each one's partition, peers and frame. */
#pragma once

#include "plan/analytic.h"
#include "spill/tape.h"

/* How a row stands to the one before it. */
typedef enum { LC_PEER, LC_NEW_KEY, LC_NEW_PARTITION } lc_row_mark;

/* Whole partitions, sorted. */
typedef struct {
    const lc_tape *marks, *inputs; /* the inputs of one call */
    lc_order order;                /* of the first sort key */
} lc_window_rows;

typedef struct {
    size_t first, end;
} lc_span;

/* Neither end of the frame ever moves back. */
typedef struct {
    const lc_window_call *call;
    lc_order order;
    lc_tape_reader marks, own_row, edges[2];
    lc_span partition, peers, frame;
    size_t dense_rank;
} lc_window_place;

lc_window_place lc_window_place_make(const lc_window_call *call, lc_window_rows rows);
void lc_window_place_release(lc_window_place *place);
/* Moves on to `row`, which is 0 or follows the last one. */
LC_MUST_USE lc_status lc_window_advance(lc_ctx *cx, lc_window_place *place, size_t row);
