/* shelf.h: rows that an operator sets aside, to take back later in the same order.
 *
 * Rows are packed, so they keep no page of their input alive. They stay in memory until it
 * runs short, and from then on go to the depot's scratch file.
 */
#pragma once

#include "vector/source.h"

/* The memory limit by which operators size their runs, tables and partitions. */
size_t lc_spill_limit(const lc_ctx *cx);
/* What one morsel may hold, when every thread has some at work. */
size_t lc_spill_share(const lc_ctx *cx);

/* How many make a batch, of `rows` that take `size` bytes together: fewer if they are wide. */
size_t lc_fitting_rows(const lc_ctx *cx, uint64_t rows, uint64_t size);

static inline size_t lc_parcel_rows(const lc_ctx *cx, const lc_batch *batch)
{
    return lc_fitting_rows(cx, batch->rows, lc_batch_size(batch));
}

/* A block, shared by the shelves of one operator, on any threads. */
typedef struct lc_depot lc_depot;

LC_MUST_USE lc_status lc_depot_open(lc_ctx *cx, lc_depot **out);
/* From now on rows stay in memory only while an eighth of it is in use, for a caller that will need
 * the rest. Tells whether more is, so that shelves should be evicted. */
bool lc_depot_tighten(lc_ctx *cx, lc_depot *depot);

typedef struct {
    char *run; /* a block, or NULL if it is in the scratch file */
    uint64_t offset;
    size_t size, rows;
} lc_parcel;

/* For one thread at a time. A zeroed shelf is empty. */
typedef struct {
    LC_LIST(lc_parcel) parcels;
    size_t taken;
    uint64_t rows, size; /* of all that was put */
} lc_shelf;

void lc_shelf_release(lc_shelf *shelf);

static inline bool lc_shelf_is_empty(const lc_shelf *shelf)
{
    return shelf->taken == shelf->parcels.count;
}

/* Puts all the rows of a source, in order. */
LC_MUST_USE lc_status lc_shelf_fill(lc_ctx *cx, lc_depot *depot, lc_shelf *shelf, lc_source *rows);
/* Sends the parcels that are still in memory to the scratch file. */
LC_MUST_USE lc_status lc_shelf_evict(lc_ctx *cx, lc_depot *depot, lc_shelf *shelf);
/* Between shelves of one depot. The first moves parcels until `to` has at least `rows`. */
LC_MUST_USE lc_status lc_shelf_move(lc_ctx *cx, lc_shelf *from, lc_shelf *to, size_t rows);
LC_MUST_USE lc_status lc_shelf_copy(lc_ctx *cx, const lc_shelf *from, lc_shelf *to);
/* Vectors may be in any form. The rows are packed in parcels of at most `parcel_rows`. */
LC_MUST_USE lc_status lc_shelf_put(lc_ctx *cx, lc_depot *depot, lc_shelf *shelf,
                                   const lc_batch *batch, size_t parcel_rows);
/* Puts each row on shelves[numbers[row]]. */
LC_MUST_USE lc_status lc_shelves_scatter(lc_ctx *cx, lc_depot *depot, lc_shelf *shelves,
                                         size_t count, const lc_batch *batch,
                                         const uint32_t *numbers);
/* The same for 1 << bits shelves, by the top bits of each row's hash. `bits` is not 0. */
LC_MUST_USE lc_status lc_shelves_partition(lc_ctx *cx, lc_depot *depot, lc_shelf *shelves,
                                           unsigned bits, const lc_batch *batch,
                                           const uint64_t *hashes);
/* A new block with the hash of each row's keys: these `count` columns, or if NULL the first ones.
 */
LC_MUST_USE lc_status lc_hash_keys(lc_ctx *cx, const lc_batch *batch, const size_t *columns,
                                   size_t count, uint64_t **out);
/* The next rows, flat: one parcel, and more while they come to at most `rows`. None at the end. */
LC_MUST_USE lc_status lc_shelf_take(lc_ctx *cx, lc_depot *depot, lc_shelf *shelf,
                                    const lc_type *schema, size_t rows, lc_batch *out);
/* The same for a batch's worth of rows, which is fewer where they are wide. */
LC_MUST_USE lc_status lc_shelf_next(lc_ctx *cx, lc_depot *depot, lc_shelf *shelf,
                                    const lc_type *schema, lc_batch *out);
/* The rows of one parcel that has not been taken, which stays. */
LC_MUST_USE lc_status lc_shelf_peek(lc_ctx *cx, lc_depot *depot, const lc_shelf *shelf,
                                    size_t parcel, const lc_type *schema, lc_batch *out);
