/* stock.h: all the rows of a source, set aside on shelves in no particular order. */
#pragma once

#include "plan/plan.h"
#include "spill/shelf.h"

/* A block. */
typedef struct {
    const lc_type *schema;
    lc_depot *depot;
    lc_shelf *shelves; /* one for each partition */
    size_t count;
} lc_stock;

/* Reads on all threads. The top `bits` of the hash of the columns `keys` are a row's partition. */
LC_MUST_USE lc_status lc_stock_fill(lc_ctx *cx, lc_source *input, const lc_ids *keys, unsigned bits,
                                    lc_stock **out);

/* These take rows out of a partition, which is for one thread at a time. */
LC_MUST_USE lc_status lc_stock_take_all(lc_ctx *cx, lc_stock *stock, size_t partition,
                                        lc_batch *out);
/* All of the first partition. */
LC_MUST_USE lc_status lc_stock_source(lc_ctx *cx, lc_stock *stock, lc_source **out);
/* The same, but the rows also stay. */
LC_MUST_USE lc_status lc_stock_reread(lc_ctx *cx, const lc_stock *stock, lc_source **out);
/* The rows of any shelf, in order, which also stay. */
LC_MUST_USE lc_status lc_shelf_source(lc_ctx *cx, lc_depot *depot, const lc_shelf *shelf,
                                      const lc_type *schema, lc_source **out);
