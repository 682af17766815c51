/* parts.c: each division sets the rows of one key apart and spreads the rest by hash. So it always
 * gains something, and a key with most of the rows is soon by itself. */
#include "spill/parts.h"

#include "vector/compare.h"
#include "vector/reshape.h"

enum { BITS = 4, PIVOT = 1 << BITS, WAYS, BYTES_PER_ROW = 32 };

void lc_part_release(lc_part *part)
{
    for (int shape = 0; shape < LC_PART_SHAPES; shape++)
        lc_shelf_release(&part->shelves[shape]);
    *part = (lc_part){0};
}

static uint64_t rows_of(const lc_part *part)
{
    return part->shelves[0].rows + part->shelves[1].rows;
}

bool lc_part_fits(const lc_ctx *cx, const lc_part *part)
{
    uint64_t size = part->shelves[0].size + part->shelves[1].size;
    return rows_of(part) <= lc_fitting_rows(cx, rows_of(part), size) ||
           2 * size + BYTES_PER_ROW * rows_of(part) <= lc_spill_share(cx);
}

void lc_parts_release(lc_parts *parts)
{
    for (size_t i = 0; i < parts->waiting.count; i++)
        lc_part_release(&parts->waiting.items[i]);
    lc_drop(parts->waiting.items);
    *parts = (lc_parts){0};
}

typedef struct {
    lc_shelf shelves[LC_PART_SHAPES][WAYS];
    lc_batch pivot; /* the first row */
    uint64_t pivot_hash, multiplier;
} division;

static void destroy_division(void *block)
{
    division *self = block;
    for (int shape = 0; shape < LC_PART_SHAPES; shape++)
        for (size_t way = 0; way < WAYS; way++)
            lc_shelf_release(&self->shelves[shape][way]);
    lc_batch_release(&self->pivot);
}

static bool is_pivot(const division *self, size_t keys, const lc_batch *batch, size_t row)
{
    for (size_t i = 0; i < keys; i++)
        if (lc_vector_compare(self->pivot.columns[i], 0, batch->columns[i], row))
            return false;
    return true;
}

static lc_status spread(lc_ctx *cx, const lc_parts *parts, division *self, int shape,
                        const lc_batch *batch)
{
    SCOPED_BLOCK uint64_t *hashes = NULL;
    SCOPED_BLOCK uint32_t *ways = NULL;
    TRY(lc_hash_keys(cx, batch, NULL, parts->key_count, &hashes));
    TRY(LC_ALLOC(cx, batch->rows, &ways));
    if (!self->pivot.rows) {
        TRY(lc_batch_slice(cx, batch, 0, 1, &self->pivot));
        self->pivot_hash = hashes[0];
    }
    for (size_t row = 0; row < batch->rows; row++)
        ways[row] = hashes[row] == self->pivot_hash && is_pivot(self, parts->key_count, batch, row)
                        ? PIVOT
                        : (uint32_t)(hashes[row] * self->multiplier >> (64 - BITS));
    return lc_shelves_scatter(cx, parts->depot, self->shelves[shape], WAYS, batch, ways);
}

static lc_status divide(lc_ctx *cx, lc_parts *parts, lc_part *part)
{
    SCOPED_BLOCK division *self = NULL;
    TRY(LC_ALLOC_OBJECT(cx, destroy_division, &self));
    self->multiplier = 0x9E3779B97F4A7C15u * (2 * part->divisions + 1);
    for (int shape = 0; shape < LC_PART_SHAPES; shape++) {
        while (!lc_shelf_is_empty(&part->shelves[shape])) {
            SCOPED(lc_batch) batch = {0};
            TRY(lc_check_cancel(cx));
            TRY(lc_shelf_next(cx, parts->depot, &part->shelves[shape], parts->schemas[shape],
                              &batch));
            TRY(spread(cx, parts, self, shape, &batch));
        }
    }
    TRY(LC_RESERVE(cx, &parts->waiting, WAYS));
    for (size_t way = 0; way < WAYS; way++) {
        lc_part made = {
            {self->shelves[0][way], self->shelves[1][way]}, part->divisions + 1, way == PIVOT};
        self->shelves[0][way] = self->shelves[1][way] = (lc_shelf){0};
        if (rows_of(&made))
            parts->waiting.items[parts->waiting.count++] = made;
    }
    return LC_OK;
}

lc_status lc_parts_next(lc_ctx *cx, lc_parts *parts, lc_part *out)
{
    for (;;) {
        *out = parts->waiting.items[--parts->waiting.count];
        out->has_one_key |= !parts->key_count;
        if (out->has_one_key || lc_part_fits(cx, out))
            return LC_OK;
        TRY(divide(cx, parts, out));
        lc_part_release(out);
    }
}
