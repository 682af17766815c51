/* changes.c: rows that come in the order of the table go straight to their stretches. Scattered
 * ones would make a parcel each, so a lane first gathers many, and sorts them. */
#include "table/rewrite/changes.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/map.h"
#include "base/pool.h"
#include "vector/reshape.h"

enum { LEAST_RUN = 32, MOST_GATHERED = 16 << 20, RADIX_BITS = 8, PART_BITS = 4 };

static const lc_field address_field = {LC_ADDRESS_COLUMN, LC_TYPE(LC_LONG)};
const lc_type lc_addresses_type = {LC_STRUCT, .field_count = 1, .fields = &address_field};

struct lc_row_changes {
    lc_depot *depot;
    const lc_type *updates;
    lc_shelf *gathered; /* for each lane, one for each fate */
    size_t gathered_count;

    pthread_mutex_t lock; /* guards the two below */
    lc_map numbers;       /* of the stretches, by first address */
    lc_stretches stretches;
};

static void stretch_release(lc_stretch *stretch)
{
    for (size_t fate = 0; fate < LC_ROW_FATES; fate++)
        lc_shelf_release(&stretch->addresses[fate]);
    lc_shelf_release(&stretch->updates);
}

static void changes_destroy(void *object)
{
    lc_row_changes *changes = object;
    for (size_t i = 0; changes->gathered && i < changes->gathered_count; i++)
        lc_shelf_release(&changes->gathered[i]);
    for (size_t i = 0; i < changes->stretches.count; i++)
        stretch_release(&changes->stretches.items[i]);
    lc_drop(changes->gathered);
    lc_drop(changes->stretches.items);
    lc_map_release(&changes->numbers);
    pthread_mutex_destroy(&changes->lock);
}

lc_status lc_row_changes_open(lc_ctx *cx, lc_depot *depot, const lc_type *updates,
                              lc_row_changes **out)
{
    SCOPED_BLOCK lc_row_changes *changes = NULL;
    TRY(LC_ALLOC_OBJECT(cx, changes_destroy, &changes));
    *changes =
        (lc_row_changes){depot, updates, .gathered_count = cx->runtime->threads * LC_ROW_FATES};
    pthread_mutex_init(&changes->lock, NULL);
    TRY(LC_ALLOC_ZEROED(cx, changes->gathered_count, &changes->gathered));
    *out = LC_MOVE(&changes);
    return LC_OK;
}

/* ---- Sorting ---- */

static void sort_by_digit(const int64_t *keys, unsigned shift, const uint32_t *from, uint32_t *to,
                          size_t count)
{
    enum { DIGITS = 1 << RADIX_BITS };
    uint32_t starts[DIGITS + 1] = {0};
    for (size_t i = 0; i < count; i++)
        starts[(keys[i] >> shift) % DIGITS + 1]++;
    for (size_t digit = 1; digit < DIGITS; digit++)
        starts[digit] += starts[digit - 1];
    for (size_t i = 0; i < count; i++)
        to[starts[(keys[from[i]] >> shift) % DIGITS]++] = from[i];
}

/* Sorts a flat batch by the bits of its addresses from `lowest_bit` up. */
static lc_status sort_rows(lc_ctx *cx, unsigned lowest_bit, lc_batch *batch)
{
    const int64_t *addresses = batch->columns[0]->i64;
    size_t count = batch->rows;
    int64_t varying = 0;
    bool is_sorted = true;
    for (size_t i = 1; i < count; i++) {
        varying |= addresses[i] ^ addresses[0];
        is_sorted &= addresses[i - 1] >> lowest_bit <= addresses[i] >> lowest_bit;
    }
    if (is_sorted)
        return LC_OK;
    SCOPED_BLOCK uint32_t *room = NULL;
    TRY(LC_ALLOC(cx, 2 * count, &room));
    uint32_t *order = room, *other = room + count;
    for (size_t i = 0; i < count; i++)
        order[i] = (uint32_t)i;
    for (unsigned shift = lowest_bit; shift < 63 && varying >> shift; shift += RADIX_BITS) {
        shift += (unsigned)__builtin_ctzll((uint64_t)(varying >> shift));
        sort_by_digit(addresses, shift, order, other, count);
        uint32_t *sorted = other;
        other = order;
        order = sorted;
    }
    SCOPED(lc_batch) unsorted = lc_batch_move(batch);
    return lc_batch_gather(cx, &unsorted, order, count, batch);
}

/* ---- Adding ---- */

static lc_status join_stretch(lc_ctx *cx, lc_row_changes *changes, lc_row_fate fate,
                              lc_stretch *part)
{
    size_t number;
    bool is_new;
    TRY(LC_RESERVE(cx, &changes->stretches, 1));
    TRY(lc_map_add(cx, &changes->numbers, (lc_str){(const char *)&part->first, sizeof part->first},
                   &number, &is_new));
    if (is_new)
        changes->stretches.items[changes->stretches.count++] = (lc_stretch){part->first};
    lc_stretch *stretch = &changes->stretches.items[number];
    TRY(lc_shelf_move(cx, &part->addresses[fate], &stretch->addresses[fate], SIZE_MAX));
    return lc_shelf_move(cx, &part->updates, &stretch->updates, SIZE_MAX);
}

/* The rows are all of one stretch. */
static lc_status add_run(lc_ctx *cx, lc_row_changes *changes, lc_row_fate fate, const lc_batch *run)
{
    __attribute__((cleanup(stretch_release)))
    lc_stretch part = {run->columns[0]->i64[0] >> LC_STRETCH_BITS << LC_STRETCH_BITS};
    lc_batch addresses = {run->rows, 1, run->columns};
    TRY(lc_shelf_put(cx, changes->depot, &part.addresses[fate], &addresses, run->rows));
    if (fate == LC_ROW_UPDATED)
        TRY(lc_shelf_put(cx, changes->depot, &part.updates, run, lc_parcel_rows(cx, run)));
    pthread_mutex_lock(&changes->lock);
    lc_status status = join_stretch(cx, changes, fate, &part);
    pthread_mutex_unlock(&changes->lock);
    return status;
}

static size_t end_of_run(const lc_batch *batch, size_t first)
{
    const int64_t *addresses = batch->columns[0]->i64;
    size_t end = first + 1;
    while (end < batch->rows && (addresses[end] ^ addresses[first]) >> LC_STRETCH_BITS == 0)
        end++;
    return end;
}

static lc_status add_runs(lc_ctx *cx, lc_row_changes *changes, lc_row_fate fate,
                          const lc_batch *batch)
{
    for (size_t first = 0, end; first < batch->rows; first = end) {
        SCOPED(lc_batch) run = {0};
        end = end_of_run(batch, first);
        TRY(lc_batch_slice(cx, batch, first, end - first, &run));
        TRY(add_run(cx, changes, fate, &run));
    }
    return LC_OK;
}

static lc_status add_gathered(lc_ctx *cx, void *state, size_t index)
{
    lc_row_changes *changes = state;
    lc_row_fate fate = (lc_row_fate)(index % LC_ROW_FATES);
    const lc_type *schema = fate == LC_ROW_UPDATED ? changes->updates : &lc_addresses_type;
    SCOPED(lc_batch) rows = {0};
    TRY(lc_shelf_take(cx, changes->depot, &changes->gathered[index], schema, SIZE_MAX, &rows));
    lc_shelf_release(&changes->gathered[index]);
    if (rows.rows == 0)
        return LC_OK;
    TRY(sort_rows(cx, LC_STRETCH_BITS, &rows));
    return add_runs(cx, changes, fate, &rows);
}

lc_status lc_row_changes_add(lc_ctx *cx, lc_row_changes *changes, size_t lane, lc_row_fate fate,
                             const lc_batch *batch)
{
    SCOPED(lc_batch) flat = {0};
    size_t runs = 0, index = lane * LC_ROW_FATES + fate;
    if (batch->rows == 0)
        return LC_OK;
    TRY(lc_batch_share(cx, batch, &flat));
    TRY(lc_batch_flatten(cx, &flat));
    for (size_t first = 0; first < flat.rows; first = end_of_run(&flat, first))
        runs++;
    if (runs * LEAST_RUN <= flat.rows)
        return add_runs(cx, changes, fate, &flat);
    lc_shelf *gathered = &changes->gathered[index];
    TRY(lc_shelf_put(cx, changes->depot, gathered, &flat, flat.rows));
    size_t most = LC_MIN((size_t)MOST_GATHERED, lc_spill_limit(cx) / 32 / cx->runtime->threads);
    return gathered->size > most ? add_gathered(cx, changes, index) : LC_OK;
}

static int by_address(const void *a, const void *b)
{
    int64_t x = ((const lc_stretch *)a)->first, y = ((const lc_stretch *)b)->first;
    return (x > y) - (x < y);
}

lc_status lc_row_changes_settle(lc_ctx *cx, lc_row_changes *changes, const lc_stretches **out)
{
    TRY(lc_parallel_for(cx, changes->gathered_count, add_gathered, changes));
    lc_map_release(&changes->numbers);
    changes->numbers = (lc_map){0};
    if (changes->stretches.count > 0)
        qsort(changes->stretches.items, changes->stretches.count, sizeof(lc_stretch), by_address);
    *out = &changes->stretches;
    return LC_OK;
}

lc_status lc_row_changes_evict(lc_ctx *cx, lc_row_changes *changes)
{
    for (size_t i = 0; i < changes->stretches.count; i++) {
        lc_stretch *stretch = &changes->stretches.items[i];
        for (size_t fate = 0; fate < LC_ROW_FATES; fate++)
            TRY(lc_shelf_evict(cx, changes->depot, &stretch->addresses[fate]));
        TRY(lc_shelf_evict(cx, changes->depot, &stretch->updates));
    }
    return LC_OK;
}

/* ---- Taking back ---- */

void lc_update_cursor_release(lc_update_cursor *cursor)
{
    while (cursor->parts.count)
        lc_shelf_release(&cursor->parts.items[--cursor->parts.count].updates);
    lc_drop(LC_MOVE(&cursor->parts.items));
    lc_batch_release(&cursor->rows);
}

static lc_status scatter_parcel(lc_ctx *cx, lc_update_cursor *cursor, lc_shelf *from,
                                unsigned shift, size_t count, lc_shelf *to)
{
    SCOPED(lc_batch) rows = {0};
    SCOPED_BLOCK uint32_t *numbers = NULL;
    TRY(lc_shelf_take(cx, cursor->depot, from, cursor->schema, 0, &rows));
    TRY(LC_ALLOC(cx, rows.rows, &numbers));
    for (size_t row = 0; row < rows.rows; row++)
        numbers[row] = (uint32_t)((size_t)(rows.columns[0]->i64[row] >> shift) % count);
    return lc_shelves_scatter(cx, cursor->depot, to, count, &rows, numbers);
}

/* Loads updates that are few enough to be sorted, or else divides them by their addresses. */
static lc_status load_part(lc_ctx *cx, lc_update_cursor *cursor, lc_shelf *updates, unsigned bits)
{
    if (!bits || updates->size <= lc_spill_share(cx))
        return lc_shelf_take(cx, cursor->depot, updates, cursor->schema, SIZE_MAX, &cursor->rows);
    unsigned left = bits - LC_MIN(bits, (unsigned)PART_BITS);
    size_t count = (size_t)1 << (bits - left);
    lc_shelf shelves[1 << PART_BITS] = {0};
    lc_status status = LC_RESERVE(cx, &cursor->parts, count);
    while (!status && !lc_shelf_is_empty(updates))
        status = scatter_parcel(cx, cursor, updates, left, count, shelves);
    while (count-- > 0) {
        if (status)
            lc_shelf_release(&shelves[count]);
        else
            cursor->parts.items[cursor->parts.count++] = (lc_stretch_part){shelves[count], left};
    }
    return status;
}

static lc_status load_more(lc_ctx *cx, lc_update_cursor *cursor)
{
    lc_batch_release(&cursor->rows);
    cursor->taken = 0;
    if (cursor->sorted)
        TRY(lc_shelf_take(cx, cursor->depot, cursor->sorted, cursor->schema, 0, &cursor->rows));
    while (cursor->rows.rows == 0 && (cursor->parts.count || cursor->stretch_count)) {
        if (cursor->parts.count) {
            lc_stretch_part part = cursor->parts.items[--cursor->parts.count];
            SCOPED(lc_shelf) updates = part.updates;
            TRY(load_part(cx, cursor, &updates, part.bits));
        } else {
            cursor->stretch_count--;
            TRY(load_part(cx, cursor, &cursor->stretches++->updates, LC_STRETCH_BITS));
        }
    }
    if (cursor->rows.rows == 0)
        return LC_FAIL(cx, INTERNAL_ERROR, "an updated row has no new values");
    return sort_rows(cx, 0, &cursor->rows);
}

static lc_status concatenate(lc_ctx *cx, const lc_type *schema, const lc_batches *parts,
                             size_t count, lc_batch *out)
{
    SCOPED_BLOCK lc_pick *picks = NULL;
    SCOPED_BLOCK lc_vector **sources = NULL;
    TRY(LC_ALLOC(cx, count, &picks));
    TRY(LC_ALLOC(cx, parts->count, &sources));
    lc_pick *pick = picks;
    for (uint32_t part = 0; part < parts->count; part++)
        for (uint32_t row = 0; row < parts->items[part].rows; row++)
            *pick++ = (lc_pick){part, row};
    TRY(lc_batch_make(cx, schema->field_count, count, out));
    for (size_t column = 0; column < out->width; column++) {
        for (size_t part = 0; part < parts->count; part++)
            sources[part] = parts->items[part].columns[column];
        TRY(lc_vector_interleave(cx, schema->fields[column].type, sources, parts->count, picks,
                                 count, &out->columns[column]));
    }
    return LC_OK;
}

lc_status lc_update_cursor_take(lc_ctx *cx, lc_update_cursor *cursor, size_t count, lc_batch *out)
{
    SCOPED(lc_batches) parts = {0};
    for (size_t left = count; left > 0;) {
        if (cursor->taken == cursor->rows.rows)
            TRY(load_more(cx, cursor));
        SCOPED(lc_batch) part = {0};
        size_t size = LC_MIN(left, cursor->rows.rows - cursor->taken);
        TRY(lc_batch_slice(cx, &cursor->rows, cursor->taken, size, &part));
        TRY(lc_batches_take(cx, &parts, &part));
        cursor->taken += size;
        left -= size;
    }
    if (parts.count > 1)
        return concatenate(cx, cursor->schema, &parts, count, out);
    if (parts.count == 1)
        *out = lc_batch_move(parts.items);
    return LC_OK;
}
