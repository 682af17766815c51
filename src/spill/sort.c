/* sort.c: each thread sorts runs onto shelves, and the driving thread merges them.
 *
 * The keys of a row become one BINARY column that orders by memcmp. It ends with the row's place in
 * the input, so the result is stable whichever thread read what. With a small limit a thread keeps
 * only its best rows, and turns away those that are worse than all of them.
 */
#include "spill/sort.h"

#include "base/pool.h"
#include "spill/shelf.h"
#include "spill/sort_run.h"

enum { LARGEST_RUN = 32 << 20, PARCEL_SIZE = 64 << 10, ROW_OVERHEAD = 32, SMALL_LIMIT = 100000 };
enum { FEWEST_MERGED = 16 };

typedef LC_LIST(lc_shelf) shelves;

typedef struct {
    lc_batches waiting;
    size_t rows, size;
    size_t morsel;
    uint64_t place; /* of the next row in its morsel */
    lc_batch worst; /* one row, with its key: all that follow it are beyond the limit */
    shelves runs;
} lane;

typedef struct {
    lc_shelf shelf;
    lc_batch batch;
    uint32_t row, source; /* `source` numbers the batch among those that the next morsel uses */
} cursor;

/* A cursor that has rows left, in the heap. */
typedef struct {
    unsigned __int128 start; /* of its row's key */
    cursor *run;
} contender;

typedef struct {
    lc_source source;
    lc_source *input; /* NULL once it has been read */
    lc_sort sort;
    lc_arena arena;
    const lc_type *keyed; /* the output's columns, then the key */
    lc_depot *depot;
    lane *lanes;
    size_t lane_count, run_size;
    LC_LIST(cursor) cursors;
    LC_LIST(contender) heap;
    uint64_t emitted;
} sort_source;

static const lc_view *key_at(const lc_batch *batch, size_t row)
{
    return &batch->columns[batch->width - 1]->views[row];
}

/* ---- Making runs ---- */

static void add_place(lc_bytes *key, uint64_t number)
{
    size_t size = number ? 8 - (size_t)__builtin_clzll(number) / 8 : 0;
    uint64_t big_endian = __builtin_bswap64(number);
    char *room = lc_bytes_room(key, 1 + sizeof big_endian);
    if (!room)
        return;
    room[0] = (char)size;
    lc_store64(room + 1, size ? big_endian >> 8 * (8 - size) : 0);
    key->size += 1 + size;
}

/* Whether a key that starts like this must come after the lane's worst row. */
static bool is_beyond_limit(const lane *own, lc_str start)
{
    lc_str worst = lc_view_str(key_at(&own->worst, 0));
    return memcmp(start.data, worst.data, LC_MIN(start.size, worst.size)) > 0;
}

static lc_status make_keys(lc_ctx *cx, const sort_source *self, lane *own, const lc_batch *batch,
                           lc_vector *keys, uint32_t *kept)
{
    SCOPED(lc_bytes) key = lc_bytes_make(cx);
    lc_vector *const *columns = batch->columns + batch->width - self->sort.key_count;
    size_t count = 0;
    for (size_t row = 0; row < batch->rows; row++, own->place++) {
        bool wanted = true;
        key.size = 0;
        for (size_t i = 0; wanted && i < self->sort.key_count; i++) {
            lc_sort_key_add(&key, columns[i], row, self->sort.orders[i]);
            wanted = !own->worst.rows || !key.size ||
                     !is_beyond_limit(own, (lc_str){key.data, key.size});
        }
        if (!wanted)
            continue;
        add_place(&key, own->morsel);
        add_place(&key, own->place);
        TRY(lc_bytes_check(cx, &key));
        TRY(lc_vector_set_text(cx, keys, count, (lc_str){key.data, key.size}));
        kept[count++] = (uint32_t)row;
    }
    keys->length = count;
    return lc_bytes_check(cx, &key);
}

static lc_status add_keyed(lc_ctx *cx, const sort_source *self, lane *own, const lc_batch *batch)
{
    SCOPED_BLOCK lc_vector *keys = NULL;
    SCOPED_BLOCK uint32_t *kept = NULL;
    TRY(lc_vector_make(cx, LC_TYPE(LC_BINARY), batch->rows, &keys));
    TRY(LC_ALLOC(cx, batch->rows, &kept));
    TRY(make_keys(cx, self, own, batch, keys, kept));
    if (!keys->length)
        return LC_OK;

    SCOPED(lc_batch) keyed = {0};
    size_t width = self->sort.output->field_count;
    TRY(lc_batch_make(cx, width + 1, keys->length, &keyed));
    for (size_t i = 0; i < width; i++)
        TRY(keyed.rows == batch->rows
                ? lc_vector_slice(cx, batch->columns[i], 0, keyed.rows, &keyed.columns[i])
                : lc_vector_gather(cx, batch->columns[i], kept, keyed.rows, &keyed.columns[i]));
    keyed.columns[width] = LC_MOVE(&keys);
    own->rows += keyed.rows;
    own->size += lc_batch_size(&keyed) + keyed.rows * ROW_OVERHEAD;
    return lc_batches_take(cx, &own->waiting, &keyed);
}

static lc_status end_run(lc_ctx *cx, sort_source *self, lane *own)
{
    if (!own->rows)
        return LC_OK;
    SCOPED_BLOCK lc_pick *order = NULL;
    TRY(lc_sort_batches(cx, &own->waiting, own->rows, &order));
    TRY(LC_PUSH(cx, &own->runs, (lc_shelf){0}));
    size_t wanted = LC_MIN(own->rows, self->sort.limit), step = cx->runtime->batch_rows;
    /* The merge holds a parcel of every run. */
    size_t parcel_rows = LC_MIN(step, PARCEL_SIZE / (own->size / own->rows) + 1);
    SCOPED(lc_batch) sorted = {0};
    TRY(lc_batches_reorder(cx, &own->waiting, order, wanted, &sorted));
    TRY(lc_shelf_put(cx, self->depot, &own->runs.items[own->runs.count - 1], &sorted, parcel_rows));
    own->rows = own->size = 0;
    return LC_OK;
}

/* Cuts the waiting rows down to the limit, by way of a run, which copies their strings. */
static lc_status keep_best(lc_ctx *cx, sort_source *self, lane *own)
{
    SCOPED(lc_batch) best = {0};
    TRY(end_run(cx, self, own));
    SCOPED(lc_shelf) run = own->runs.items[--own->runs.count];
    TRY(lc_shelf_take(cx, self->depot, &run, self->keyed, SIZE_MAX, &best));
    lc_batch_release(&own->worst);
    TRY(lc_batch_slice(cx, &best, best.rows - 1, 1, &own->worst));
    own->rows = best.rows;
    own->size = lc_batch_size(&best) + best.rows * ROW_OVERHEAD;
    return lc_batches_take(cx, &own->waiting, &best);
}

static lc_status take_batch(lc_ctx *cx, void *state, lc_origin origin, lc_batch *batch)
{
    sort_source *self = state;
    lane *own = &self->lanes[origin.lane];
    if (origin.morsel != own->morsel)
        own->place = 0;
    own->morsel = origin.morsel;
    TRY(add_keyed(cx, self, own, batch));
    if (self->sort.limit <= SMALL_LIMIT && own->rows > 2 * self->sort.limit)
        TRY(keep_best(cx, self, own));
    return own->size >= self->run_size ? end_run(cx, self, own) : LC_OK;
}

static lc_status end_lane(lc_ctx *cx, void *state, size_t index)
{
    sort_source *self = state;
    return end_run(cx, self, &self->lanes[index]);
}

/* ---- Merging ---- */

typedef struct {
    lc_morsel morsel;
    lc_batches sources;
    lc_pick *picks;
    size_t count, width;
} merged_morsel;

static inline bool comes_before(const contender *a, const contender *b)
{
    if (LC_LIKELY(a->start != b->start))
        return a->start < b->start;
    return lc_view_compare(key_at(&a->run->batch, a->run->row),
                           key_at(&b->run->batch, b->run->row)) < 0;
}

static void sift_down(contender *heap, size_t count, size_t at)
{
    contender moved = heap[at];
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && comes_before(&heap[child + 1], &heap[child]);
        if (!comes_before(&heap[child], &moved))
            break;
        heap[at] = heap[child];
    }
    heap[at] = moved;
}

static contender contender_of(cursor *run)
{
    lc_str key = lc_view_str(key_at(&run->batch, run->row));
    return (contender){(unsigned __int128)lc_key_word(key, 0) << 64 | lc_key_word(key, 8), run};
}

static lc_status load_parcel(lc_ctx *cx, sort_source *self, cursor *run)
{
    lc_batch_release(&run->batch);
    run->row = 0;
    run->source = UINT32_MAX;
    return lc_shelf_take(cx, self->depot, &run->shelf, self->keyed, 1, &run->batch);
}

static lc_status merge_row(lc_ctx *cx, sort_source *self, merged_morsel *morsel)
{
    cursor *least = self->heap.items->run;
    if (least->source == UINT32_MAX) {
        SCOPED(lc_batch) shared = {0};
        least->source = (uint32_t)morsel->sources.count;
        TRY(lc_batch_share(cx, &least->batch, &shared));
        TRY(lc_batches_take(cx, &morsel->sources, &shared));
    }
    morsel->picks[morsel->count++] = (lc_pick){least->source, least->row++};
    if (least->row == least->batch.rows)
        TRY(load_parcel(cx, self, least));
    if (least->batch.rows) {
        *self->heap.items = contender_of(least);
    } else {
        lc_shelf_release(&least->shelf);
        *self->heap.items = self->heap.items[--self->heap.count];
    }
    sift_down(self->heap.items, self->heap.count, 0);
    return LC_OK;
}

static lc_status read_merged(lc_ctx *cx, lc_morsel *morsel, lc_batch *out)
{
    merged_morsel *self = (merged_morsel *)morsel;
    size_t count = self->count;
    self->count = 0;
    return count ? lc_batches_pick(cx, &self->sources, self->width, self->picks, count, out)
                 : LC_OK;
}

static void destroy_morsel(void *block)
{
    lc_batches_release(&((merged_morsel *)block)->sources);
    lc_drop(((merged_morsel *)block)->picks);
}

/* Up to `wanted` rows from the runs in the heap, which has some. */
static lc_status merge_some(lc_ctx *cx, sort_source *self, size_t wanted, size_t width,
                            lc_morsel **out)
{
    SCOPED_BLOCK merged_morsel *morsel = NULL;
    TRY(LC_ALLOC_OBJECT(cx, destroy_morsel, &morsel));
    TRY(LC_ALLOC(cx, wanted, &morsel->picks));
    morsel->morsel.read = read_merged;
    morsel->width = width;
    for (size_t i = 0; i < self->heap.count; i++)
        self->heap.items[i].run->source = UINT32_MAX;
    /* Long rows come in short parcels, which bounds the morsel's bytes too. */
    size_t most_sources = self->heap.count + self->run_size / 8 / PARCEL_SIZE + 1;
    while (self->heap.count && morsel->count < wanted && morsel->sources.count < most_sources)
        TRY(merge_row(cx, self, morsel));
    *out = &LC_MOVE(&morsel)->morsel;
    return LC_OK;
}

static void release_cursors(sort_source *self)
{
    for (; self->cursors.count > 0; self->cursors.count--) {
        lc_shelf_release(&self->cursors.items[self->cursors.count - 1].shelf);
        lc_batch_release(&self->cursors.items[self->cursors.count - 1].batch);
    }
}

/* Moves the first runs of the list to the heap, which is empty. */
static lc_status load_runs(lc_ctx *cx, sort_source *self, shelves *runs, size_t count)
{
    release_cursors(self);
    TRY(LC_RESERVE(cx, &self->heap, count));
    TRY(LC_RESERVE(cx, &self->cursors, count));
    for (size_t i = 0; i < count; i++)
        self->cursors.items[self->cursors.count++] = (cursor){runs->items[i]};
    runs->count -= count;
    if (runs->count)
        memmove(runs->items, runs->items + count, runs->count * sizeof *runs->items);
    for (size_t i = 0; i < count; i++) {
        TRY(load_parcel(cx, self, &self->cursors.items[i]));
        self->heap.items[self->heap.count++] = contender_of(&self->cursors.items[i]);
    }
    for (size_t i = count; i-- > 0;)
        sift_down(self->heap.items, count, i);
    return LC_OK;
}

/* Replaces the first runs of the list by one at its end. */
static lc_status join_runs(lc_ctx *cx, sort_source *self, shelves *runs, size_t count)
{
    TRY(load_runs(cx, self, runs, count));
    TRY(LC_PUSH(cx, runs, (lc_shelf){0}));
    while (self->heap.count) {
        SCOPED_BLOCK lc_morsel *morsel = NULL;
        SCOPED(lc_batch) rows = {0};
        TRY(lc_check_cancel(cx));
        TRY(merge_some(cx, self, cx->runtime->batch_rows, self->keyed->field_count, &morsel));
        TRY(read_merged(cx, morsel, &rows));
        TRY(lc_shelf_put(cx, self->depot, &runs->items[runs->count - 1], &rows,
                         PARCEL_SIZE / (lc_batch_size(&rows) / rows.rows + ROW_OVERHEAD) + 1));
    }
    return LC_OK;
}

/* The merge holds a parcel of every run, and so does each morsel on its way. Where that would take
 * too much, some runs are first merged among themselves. */
static lc_status start_merge(lc_ctx *cx, sort_source *self)
{
    SCOPED_BLOCK lc_source *input = LC_MOVE(&self->input);
    shelves *runs = &self->lanes[0].runs;
    size_t most = LC_MAX(lc_spill_limit(cx) / 8 / PARCEL_SIZE, (size_t)FEWEST_MERGED);
    TRY(lc_source_drain(cx, input, take_batch, self));
    TRY(lc_parallel_for(cx, self->lane_count, end_lane, self));
    for (size_t i = 1; i < self->lane_count; i++)
        for (shelves *own = &self->lanes[i].runs; own->count; own->count--)
            TRY(LC_PUSH(cx, runs, own->items[own->count - 1]));
    while (runs->count > most)
        TRY(join_runs(cx, self, runs, LC_MIN(most, runs->count - most + 1)));
    return load_runs(cx, self, runs, runs->count);
}

static lc_status next_sorted(lc_ctx *cx, lc_source *source, lc_morsel **out)
{
    sort_source *self = (sort_source *)source;
    *out = NULL;
    if (self->input && self->sort.limit)
        TRY(start_merge(cx, self));
    size_t wanted = LC_MIN(cx->runtime->batch_rows, self->sort.limit - self->emitted);
    if (!self->heap.count || !wanted)
        return LC_OK;
    TRY(merge_some(cx, self, wanted, source->schema->field_count, out));
    self->emitted += ((merged_morsel *)*out)->count;
    return LC_OK;
}

static void destroy_source(void *block)
{
    sort_source *self = block;
    for (lane *own = self->lanes; self->lanes && own < self->lanes + self->lane_count; own++) {
        lc_batches_release(&own->waiting);
        lc_batch_release(&own->worst);
        for (size_t i = 0; i < own->runs.count; i++)
            lc_shelf_release(&own->runs.items[i]);
        lc_drop(own->runs.items);
    }
    release_cursors(self);
    lc_drop(self->cursors.items);
    lc_drop(self->heap.items);
    lc_drop(self->input);
    lc_drop(self->depot);
    lc_arena_release(&self->arena);
}

lc_status lc_sort_open(lc_ctx *cx, lc_source *input, const lc_sort *sort, lc_source **out)
{
    SCOPED_BLOCK sort_source *self = NULL;
    TRY(LC_ALLOC_OBJECT(cx, destroy_source, &self));
    self->source = (lc_source){sort->output, next_sorted};
    self->input = lc_retain(input);
    self->sort = *sort;
    self->lane_count = cx->runtime->threads;
    self->run_size = LC_MIN((size_t)LARGEST_RUN,
                            lc_spill_share(cx) / (sort->is_one_of_many ? self->lane_count : 1));
    TRY(LC_NEW(cx, &self->arena, self->lane_count, &self->lanes));
    TRY(lc_depot_open(cx, &self->depot));

    lc_fields fields = {0};
    for (size_t i = 0; i < sort->output->field_count; i++)
        TRY(LC_ARENA_PUSH(cx, &self->arena, &fields, sort->output->fields[i]));
    TRY(LC_ARENA_PUSH(cx, &self->arena, &fields, (lc_field){"key", LC_TYPE(LC_BINARY)}));
    TRY(lc_nested_type(cx, &self->arena, LC_STRUCT, fields.items, fields.count, &self->keyed));
    *out = &LC_MOVE(&self)->source;
    return LC_OK;
}
