/* rounds.c: every round reads the same batches, so verdicts are shelved a parcel for each. */
#include "exec/join/rounds.h"

enum { BYTES_PER_ROW = 32, FORCED_ROUNDS = 3 };

size_t lc_join_table_size(const lc_shelf *shelf)
{
    return 2 * shelf->size + BYTES_PER_ROW * shelf->rows;
}

int lc_join_smaller_side(const lc_join_shape *shape, lc_stock *const *stocks, size_t partition)
{
    return shape->builds_right || lc_join_table_size(&stocks[LC_RIGHT]->shelves[partition]) <=
                                      lc_join_table_size(&stocks[LC_LEFT]->shelves[partition]);
}

void lc_join_rounds_release(lc_join_rounds *self)
{
    lc_join_probe_release(&self->probe);
    lc_drop(LC_MOVE(&self->table));
    lc_shelf_release(&self->unread);
    lc_shelf_release(&self->verdicts);
    lc_shelf_release(&self->next_verdicts);
}

static size_t rows_of_piece(const lc_ctx *cx, const lc_stock *stock, const lc_shelf *shelf)
{
    size_t room = stock->count == 1 ? lc_spill_limit(cx) / 4 : lc_spill_share(cx);
    size_t rows = 0, size = 0;
    if (cx->runtime->forces_spill) /* pieces of a few rows would take for ever */
        room = lc_join_table_size(shelf) / FORCED_ROUNDS;
    for (size_t i = shelf->taken; i < shelf->parcels.count && size <= room; i++) {
        const lc_parcel *parcel = &shelf->parcels.items[i];
        size += lc_join_table_size(&(lc_shelf){.rows = parcel->rows, .size = parcel->size});
        rows += parcel->rows;
    }
    return rows;
}

static lc_status start_round(lc_ctx *cx, lc_join_rounds *self)
{
    int side = lc_join_smaller_side(self->shape, self->stocks, self->partition);
    lc_stock *built = self->stocks[side];
    lc_shelf *pieces = &built->shelves[self->partition];
    lc_shelf *probed = &self->stocks[!side]->shelves[self->partition];
    SCOPED(lc_batch) rows = {0};
    lc_drop(LC_MOVE(&self->table));
    TRY(lc_shelf_take(cx, built->depot, pieces, built->schema, rows_of_piece(cx, built, pieces),
                      &rows));
    TRY(lc_join_table_build(cx, self->shape, side, &rows, &self->table));
    memcpy(self->table->other_is_unknown, self->other_is_unknown,
           sizeof self->table->other_is_unknown);

    const lc_join_side *other = &self->shape->sides[!side];
    self->is_last = lc_shelf_is_empty(pieces);
    self->probe.leftovers_at = 0;
    self->probe.defers = !self->is_last && (other->keeps_matched || other->keeps_unmatched);
    lc_shelf_release(&self->verdicts);
    self->verdicts = self->next_verdicts;
    self->next_verdicts = (lc_shelf){0};
    lc_shelf_release(&self->unread);
    return self->is_last ? lc_shelf_move(cx, probed, &self->unread, SIZE_MAX)
                         : lc_shelf_copy(cx, probed, &self->unread);
}

static lc_status start_batch(lc_ctx *cx, lc_join_rounds *self, const lc_stock *probed)
{
    const lc_type schema = {LC_STRUCT, .field_count = 1,
                            .fields = &(lc_field){"", LC_TYPE(LC_BYTE)}};
    SCOPED(lc_batch) batch = {0};
    SCOPED(lc_batch) earlier = {0};
    TRY(lc_check_cancel(cx));
    TRY(lc_shelf_next(cx, probed->depot, &self->unread, probed->schema, &batch));
    TRY(lc_join_probe_start(cx, &self->probe, self->table, &batch));
    TRY(lc_shelf_take(cx, probed->depot, &self->verdicts, &schema, 1, &earlier));
    if (earlier.rows)
        lc_join_probe_resume(&self->probe, self->table, earlier.columns[0]->bools);
    return LC_OK;
}

static lc_status keep_verdicts(lc_ctx *cx, lc_join_rounds *self, lc_depot *depot)
{
    SCOPED_BLOCK lc_vector *verdicts = NULL;
    size_t rows = self->probe.batch.rows;
    lc_batch_release(&self->probe.batch);
    TRY(lc_vector_borrow(cx, LC_TYPE(LC_BYTE), rows, self->probe.verdicts, NULL, &verdicts));
    return lc_shelf_put(cx, depot, &self->next_verdicts, &(lc_batch){rows, 1, &verdicts}, rows);
}

lc_status lc_join_rounds_next(lc_ctx *cx, lc_join_rounds *self, lc_batch *out)
{
    if (!self->table)
        TRY(start_round(cx, self));
    for (;;) {
        const lc_stock *probed = self->stocks[!self->table->side];
        TRY(lc_join_probe_next(cx, &self->probe, self->table, out));
        if (out->rows)
            return LC_OK;
        if (self->probe.batch.rows)
            TRY(keep_verdicts(cx, self, probed->depot));
        if (!lc_shelf_is_empty(&self->unread)) {
            TRY(start_batch(cx, self, probed));
            continue;
        }
        TRY(lc_join_leftovers(cx, &self->probe, self->table, out));
        if (out->rows || self->is_last)
            return LC_OK;
        TRY(start_round(cx, self));
    }
}
