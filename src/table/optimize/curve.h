/* curve.h: an order of rows that keeps close those that are close in several columns.
 *
 * A value stands for its rank in a sample, so skewed columns and strings spread evenly. The space
 * of ranks is cut into cells of equally many rows, by halving it along each column in turn; each
 * cell becomes a file. Within a cell, rows follow a Z-order or Hilbert curve. Cutting one curve
 * into equal stretches would be simpler, but a stretch is no box, and its bounds take in its
 * neighbours.
 */
#pragma once

#include "log/definition.h"
#include "table/optimize/ranks.h"

enum { LC_MOST_CURVE_COLUMNS = 32, LC_CELL_SHIFT = 44, LC_MOST_CELLS = 1 << 18 };

typedef enum { LC_CURVE_Z, LC_CURVE_HILBERT } lc_curve_kind;

/* An immutable block, for any number of threads. */
typedef struct lc_curve lc_curve;

/* How many rows to sample, of `width` columns, for so many cells. */
size_t lc_curve_sample_size(const lc_ctx *cx, size_t width, size_t cells);
/* To a sample of the columns, none of which is nested. */
LC_MUST_USE lc_status lc_curve_fit(lc_ctx *cx, const lc_sample *sample, const lc_leaves *columns,
                                   lc_curve_kind kind, size_t cells, lc_curve **out);
/* It may have fewer than were asked for. */
size_t lc_curve_cells(const lc_curve *curve);
void lc_curve_pack(lc_bytes *out, const lc_curve *curve);
/* It borrows from the packed bytes. */
LC_MUST_USE lc_status lc_curve_unpack(lc_ctx *cx, lc_unpacker *in, lc_curve_kind kind, size_t width,
                                      lc_curve **out);
/* A flat BIGINT that orders the rows. Shifted by LC_CELL_SHIFT, it is the row's cell. */
LC_MUST_USE lc_status lc_curve_keys(lc_ctx *cx, const lc_curve *curve, const lc_batch *columns,
                                    lc_vector **out);

/* A point's place on a curve, from `count` coordinates of `bits` bits, which it may change. */
uint64_t lc_curve_position(lc_curve_kind kind, uint32_t *point, size_t count, unsigned bits);
