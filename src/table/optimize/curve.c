/* curve.c: the cells are the leaves of a k-d tree over the sample's ranks. */
#include "table/optimize/curve.h"

#include <stdlib.h>

enum { FEWEST_SAMPLED = 16384, SAMPLED_PER_CELL = 200, SAMPLE_BYTES = 128 };

/* A point goes left if its ranks, read from `column` on and around, are below the threshold. So a
 * value that fills several cells is divided by the other columns. */
typedef struct {
    uint64_t threshold;
    uint32_t column;
    int32_t sides[2]; /* a node, or the complement of a cell's number */
} node;

struct lc_curve {
    lc_curve_kind kind;
    size_t width;
    unsigned bits;
    lc_ranks ranks[LC_MOST_CURVE_COLUMNS];
    LC_LIST(node) nodes;
    int32_t root, cell_count;
    lc_arena arena;
};

/* Skilling's method (AIP Conference Proceedings 707, 2004): reflects and swaps the coordinates so
 * that interleaving them gives the place on the Hilbert curve. */
static void turn_for_hilbert(uint32_t *point, size_t count, unsigned bits)
{
    for (unsigned level = bits - 1; level > 0; level--) {
        uint32_t below = (UINT32_C(1) << level) - 1;
        for (size_t i = 0; i < count; i++) {
            uint32_t is_set = -(point[i] >> level & 1);
            uint32_t swapped = (point[0] ^ point[i]) & below & ~is_set;
            point[0] ^= swapped | (below & is_set);
            point[i] ^= swapped;
        }
    }
    for (size_t i = 1; i < count; i++)
        point[i] ^= point[i - 1];
    uint32_t flips = point[count - 1] >> 1;
    for (unsigned shift = 1; shift < bits; shift *= 2)
        flips ^= flips >> shift;
    for (size_t i = 0; i < count; i++)
        point[i] ^= flips;
}

static inline uint64_t spread(uint64_t bits)
{
    bits = (bits | bits << 8) & 0x00ff00ff;
    bits = (bits | bits << 4) & 0x0f0f0f0f;
    bits = (bits | bits << 2) & 0x33333333;
    return (bits | bits << 1) & 0x55555555;
}

uint64_t lc_curve_position(lc_curve_kind kind, uint32_t *point, size_t count, unsigned bits)
{
    if (count == 1)
        return point[0];
    if (kind == LC_CURVE_HILBERT)
        turn_for_hilbert(point, count, bits);
    if (count == 2)
        return spread(point[0]) << 1 | spread(point[1]);
    uint64_t position = 0;
    for (unsigned level = bits; level-- > 0;)
        for (size_t i = 0; i < count; i++)
            position = position << 1 | (point[i] >> level & 1);
    return position;
}

/* ---- The tree. A point is its ranks side by side in one word, the first column highest. ---- */

static inline uint64_t read_from(const lc_curve *curve, uint64_t point, size_t column)
{
    size_t all = curve->width * curve->bits, before = column * curve->bits;
    return (point << before | point >> (all - before)) & ((UINT64_C(1) << all) - 1);
}

static int compare_points(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

/* The place nearest to `aim` where the points differ above their lowest `shift` bits; or 0. */
static size_t nearest_edge(const uint64_t *points, size_t count, size_t aim, unsigned shift)
{
    size_t low = aim, high = aim;
    while (low > 0 && points[low - 1] >> shift == points[aim] >> shift)
        low--;
    while (high < count && points[high] >> shift == points[aim] >> shift)
        high++;
    return high < count && (!low || high - aim < aim - low) ? high : low;
}

static size_t cells_before(size_t cut, size_t count, size_t cells)
{
    return LC_MIN(LC_MAX((cut * cells + count / 2) / count, 1), cells - 1);
}

/* Between two values of the column if that leaves the cells about even; 0 if all points are one. */
static size_t choose_cut(const lc_curve *curve, const uint64_t *points, size_t count, size_t cells)
{
    size_t aim = count * (cells / 2) / cells;
    size_t cut = nearest_edge(points, count, aim, (unsigned)(curve->width - 1) * curve->bits);
    size_t left = cells_before(cut, count, cells);
    double error = (double)cut * (double)cells / (double)count - (double)left;
    bool is_even = error * error <= 0.02 * (double)LC_MIN(left, cells - left);
    return cut && is_even ? cut : nearest_edge(points, count, aim, 0);
}

/* The points are read from `column` on. */
static lc_status divide(lc_ctx *cx, lc_curve *curve, uint64_t *points, size_t count, size_t cells,
                        size_t column, int32_t *out)
{
    size_t cut = 0;
    if (cells > 1 && count > 1) {
        qsort(points, count, sizeof *points, compare_points);
        cut = choose_cut(curve, points, count, cells);
    }
    if (!cut) {
        *out = ~curve->cell_count++;
        return LC_OK;
    }
    node fork = {points[cut], (uint32_t)column};
    unsigned others = (unsigned)(curve->width - 1) * curve->bits;
    if (points[cut - 1] >> others != points[cut] >> others)
        fork.threshold = fork.threshold >> others << others;
    size_t left = cells_before(cut, count, cells), next = (column + 1) % curve->width;
    for (size_t i = 0; i < count; i++)
        points[i] = read_from(curve, points[i], 1);
    TRY(divide(cx, curve, points, cut, left, next, &fork.sides[0]));
    TRY(divide(cx, curve, points + cut, count - cut, cells - left, next, &fork.sides[1]));
    *out = (int32_t)curve->nodes.count;
    return LC_ARENA_PUSH(cx, &curve->arena, &curve->nodes, fork);
}

static void destroy_curve(void *block)
{
    lc_arena_release(&((lc_curve *)block)->arena);
}

static lc_status make_curve(lc_ctx *cx, lc_curve_kind kind, size_t width, lc_curve **out)
{
    TRY(LC_ALLOC_OBJECT(cx, destroy_curve, out));
    (*out)->kind = kind;
    (*out)->width = width;
    (*out)->bits = width == 1 ? 16 : (unsigned)LC_MIN(LC_CELL_SHIFT / width, 12);
    return LC_OK;
}

size_t lc_curve_sample_size(const lc_ctx *cx, size_t width, size_t cells)
{
    size_t affordable = lc_memory_limit(cx->runtime->memory) / 4 / (SAMPLE_BYTES * width) + 1;
    cells = LC_MIN(cells, (size_t)LC_MOST_CELLS);
    return LC_MIN(LC_MAX(cells * SAMPLED_PER_CELL, (size_t)FEWEST_SAMPLED), affordable);
}

lc_status lc_curve_fit(lc_ctx *cx, const lc_sample *sample, const lc_leaves *columns,
                       lc_curve_kind kind, size_t cells, lc_curve **out)
{
    SCOPED_BLOCK lc_curve *curve = NULL;
    SCOPED_BLOCK uint64_t *points = NULL;
    size_t width = columns->count;
    TRY(make_curve(cx, kind, width, &curve));
    for (size_t i = 0; i < width; i++)
        TRY(lc_ranks_make(cx, &curve->arena, sample, i, columns->items[i].type, curve->bits,
                          &curve->ranks[i]));
    TRY(LC_ALLOC(cx, sample->rows + 1, &points));
    for (size_t row = 0; row < sample->rows; row++) {
        points[row] = 0;
        for (size_t i = 0; i < width; i++)
            points[row] = points[row] << curve->bits |
                          lc_rank_of(&curve->ranks[i], sample->values[row * width + i]);
    }
    TRY(divide(cx, curve, points, sample->rows, LC_MIN(cells, (size_t)LC_MOST_CELLS), 0,
               &curve->root));
    *out = LC_MOVE(&curve);
    return LC_OK;
}

size_t lc_curve_cells(const lc_curve *curve)
{
    return (size_t)curve->cell_count;
}

/* A side is packed as its distance from the lowest. A node's sides come before it. */
void lc_curve_pack(lc_bytes *out, const lc_curve *curve)
{
    for (size_t i = 0; i < curve->width; i++)
        lc_ranks_pack(out, &curve->ranks[i]);
    lc_pack_number(out, curve->nodes.count);
    for (size_t i = 0; i < curve->nodes.count; i++) {
        const node *fork = &curve->nodes.items[i];
        lc_pack_number(out, fork->threshold);
        lc_pack_number(out, fork->column);
        for (size_t side = 0; side < LC_COUNT(fork->sides); side++)
            lc_pack_number(out, (uint32_t)(fork->sides[side] + curve->cell_count));
    }
}

lc_status lc_curve_unpack(lc_ctx *cx, lc_unpacker *in, lc_curve_kind kind, size_t width,
                          lc_curve **out)
{
    SCOPED_BLOCK lc_curve *curve = NULL;
    TRY(make_curve(cx, kind, width, &curve));
    for (size_t i = 0; i < width; i++)
        TRY(lc_ranks_unpack(cx, &curve->arena, in, &curve->ranks[i]));
    int32_t count = (int32_t)lc_unpack_below(in, LC_MOST_CELLS);
    curve->cell_count = count + 1;
    curve->root = count - 1;
    for (int32_t i = 0; i < count; i++) {
        node fork = {lc_unpack_number(in)};
        fork.column = (uint32_t)lc_unpack_below(in, width);
        for (size_t side = 0; side < LC_COUNT(fork.sides); side++)
            fork.sides[side] =
                (int32_t)lc_unpack_below(in, (uint32_t)(curve->cell_count + i)) - curve->cell_count;
        TRY(LC_ARENA_PUSH(cx, &curve->arena, &curve->nodes, fork));
    }
    *out = LC_MOVE(&curve);
    return LC_OK;
}

static inline uint64_t cell_of(const lc_curve *curve, const uint32_t *ranks)
{
    uint64_t point = 0;
    for (size_t i = 0; i < curve->width; i++)
        point = point << curve->bits | ranks[i];
    int32_t at = curve->root;
    while (at >= 0) {
        const node *fork = &curve->nodes.items[at];
        at = fork->sides[read_from(curve, point, fork->column) >= fork->threshold];
    }
    return ~(uint32_t)at;
}

lc_status lc_curve_keys(lc_ctx *cx, const lc_curve *curve, const lc_batch *columns, lc_vector **out)
{
    SCOPED_BLOCK uint32_t *ranks = NULL;
    size_t width = curve->width;
    TRY(LC_ALLOC(cx, columns->rows * width, &ranks));
    for (size_t i = 0; i < width; i++)
        TRY(lc_ranks_of(cx, &curve->ranks[i], columns->columns[i], ranks + i, width));
    TRY(lc_vector_make(cx, LC_TYPE(LC_LONG), columns->rows, out));
    for (size_t row = 0; row < columns->rows; row++) {
        uint32_t *point = ranks + row * width;
        uint64_t cell = cell_of(curve, point);
        (*out)->i64[row] = (int64_t)(cell << LC_CELL_SHIFT |
                                     lc_curve_position(curve->kind, point, width, curve->bits));
    }
    return LC_OK;
}
