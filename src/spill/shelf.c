/* shelf.c: packing rows, and choosing where they wait. */
#include "spill/shelf.h"

#include <pthread.h>

#include "spill/partition_run.h"
#include "store/store.h"
#include "vector/compare.h"
#include "vector/reshape.h"

/* So small that two or three rows make a sorted run, or a partition of a join. */
enum { FORCED_LIMIT = 1024 };

struct lc_depot {
    atomic_bool is_tight;
    pthread_mutex_t lock; /* guards the two below */
    lc_output *output;
    lc_input *input;
};

static void destroy_depot(void *block)
{
    lc_depot *depot = block;
    pthread_mutex_destroy(&depot->lock);
    lc_drop(depot->output);
    lc_drop(depot->input);
}

lc_status lc_depot_open(lc_ctx *cx, lc_depot **out)
{
    TRY(LC_ALLOC_OBJECT(cx, destroy_depot, out));
    pthread_mutex_init(&(*out)->lock, NULL);
    return LC_OK;
}

size_t lc_spill_limit(const lc_ctx *cx)
{
    return cx->runtime->forces_spill ? FORCED_LIMIT : lc_memory_limit(cx->runtime->memory);
}

size_t lc_spill_share(const lc_ctx *cx)
{
    return lc_spill_limit(cx) / 8 / cx->runtime->threads;
}

/* A batch is held several times over on its way through operators. */
static size_t most_batch_bytes(const lc_ctx *cx)
{
    return lc_memory_limit(cx->runtime->memory) / 32 / cx->runtime->threads;
}

size_t lc_fitting_rows(const lc_ctx *cx, uint64_t rows, uint64_t size)
{
    size_t row_size = (size_t)(size / LC_MAX(rows, 1)) + 1;
    return LC_MIN(cx->runtime->batch_rows, most_batch_bytes(cx) / row_size + 1);
}

/* The rest of the memory is for the hash tables, pages and batches that cannot wait on disk. */
static bool memory_is_short(lc_ctx *cx, const lc_depot *depot)
{
    size_t limit = lc_spill_limit(cx);
    return lc_memory_used(cx->runtime->memory) > (depot->is_tight ? limit / 8 : limit / 5 * 2);
}

bool lc_depot_tighten(lc_ctx *cx, lc_depot *depot)
{
    depot->is_tight = true;
    return memory_is_short(cx, depot);
}

static lc_status spill(lc_ctx *cx, lc_depot *depot, lc_parcel *parcel)
{
    SCOPED_BLOCK char *run = LC_MOVE(&parcel->run);
    pthread_mutex_lock(&depot->lock);
    lc_status status = depot->output ? LC_OK : lc_scratch_open(cx, &depot->output, &depot->input);
    if (!status) {
        parcel->offset = depot->output->size;
        status = lc_output_write(cx, depot->output, (lc_str){run, parcel->size});
    }
    pthread_mutex_unlock(&depot->lock);
    return status;
}

lc_status lc_shelf_evict(lc_ctx *cx, lc_depot *depot, lc_shelf *shelf)
{
    for (size_t i = shelf->taken; i < shelf->parcels.count; i++)
        if (shelf->parcels.items[i].run)
            TRY(spill(cx, depot, &shelf->parcels.items[i]));
    return LC_OK;
}

static lc_status put_flat(lc_ctx *cx, lc_depot *depot, lc_shelf *shelf, const lc_batch *flat,
                          size_t first, size_t count)
{
    lc_parcel parcel = {.rows = count};
    TRY(LC_RESERVE(cx, &shelf->parcels, 1));
    TRY(lc_run_pack(cx, flat, first, count, &parcel.run));
    parcel.size = lc_run_header_at(parcel.run).size;
    if (memory_is_short(cx, depot))
        TRY(spill(cx, depot, &parcel));
    shelf->parcels.items[shelf->parcels.count++] = parcel;
    shelf->rows += count;
    shelf->size += parcel.size;
    return LC_OK;
}

lc_status lc_shelf_put(lc_ctx *cx, lc_depot *depot, lc_shelf *shelf, const lc_batch *batch,
                       size_t parcel_rows)
{
    SCOPED(lc_batch) flat = {0};
    TRY(lc_batch_share(cx, batch, &flat));
    TRY(lc_batch_flatten(cx, &flat));
    for (size_t first = 0; first < flat.rows; first += parcel_rows)
        TRY(put_flat(cx, depot, shelf, &flat, first, LC_MIN(parcel_rows, flat.rows - first)));
    return LC_OK;
}

lc_status lc_shelf_fill(lc_ctx *cx, lc_depot *depot, lc_shelf *shelf, lc_source *rows)
{
    SCOPED_BLOCK lc_stream *stream = NULL;
    TRY(lc_stream_open(cx, rows, &stream));
    for (;;) {
        SCOPED(lc_batch) batch = {0};
        TRY(lc_stream_next(cx, stream, &batch));
        if (!batch.rows)
            return LC_OK;
        TRY(lc_shelf_put(cx, depot, shelf, &batch, lc_parcel_rows(cx, &batch)));
    }
}

static lc_status add_parcel(lc_ctx *cx, lc_shelf *shelf, lc_parcel parcel)
{
    TRY(LC_PUSH(cx, &shelf->parcels, parcel));
    shelf->rows += parcel.rows;
    shelf->size += parcel.size;
    return LC_OK;
}

lc_status lc_shelf_move(lc_ctx *cx, lc_shelf *from, lc_shelf *to, size_t rows)
{
    for (; !lc_shelf_is_empty(from) && to->rows < rows; from->taken++)
        TRY(add_parcel(cx, to, from->parcels.items[from->taken]));
    return LC_OK;
}

lc_status lc_shelf_copy(lc_ctx *cx, const lc_shelf *from, lc_shelf *to)
{
    for (size_t i = from->taken; i < from->parcels.count; i++) {
        TRY(add_parcel(cx, to, from->parcels.items[i]));
        lc_retain(from->parcels.items[i].run);
    }
    return LC_OK;
}

lc_status lc_shelves_scatter(lc_ctx *cx, lc_depot *depot, lc_shelf *shelves, size_t count,
                             const lc_batch *batch, const uint32_t *numbers)
{
    SCOPED_BLOCK uint32_t *ends = NULL;
    SCOPED_BLOCK uint32_t *order = NULL;
    TRY(LC_ALLOC_ZEROED(cx, count + 1, &ends));
    TRY(LC_ALLOC(cx, batch->rows, &order));
    for (size_t row = 0; row < batch->rows; row++)
        ends[numbers[row] + 1]++;
    for (size_t i = 1; i < count; i++)
        ends[i] += ends[i - 1];
    for (size_t row = 0; row < batch->rows; row++)
        order[ends[numbers[row]]++] = (uint32_t)row;

    SCOPED(lc_batch) sorted = {0};
    TRY(lc_batch_gather(cx, batch, order, batch->rows, &sorted));
    TRY(lc_batch_flatten(cx, &sorted));
    for (size_t i = 0, first = 0; i < count; first = ends[i++])
        if (ends[i] > first)
            TRY(put_flat(cx, depot, &shelves[i], &sorted, first, ends[i] - first));
    return LC_OK;
}

lc_status lc_shelves_partition(lc_ctx *cx, lc_depot *depot, lc_shelf *shelves, unsigned bits,
                               const lc_batch *batch, const uint64_t *hashes)
{
    SCOPED_BLOCK uint32_t *numbers = NULL;
    TRY(LC_ALLOC(cx, batch->rows, &numbers));
    for (size_t row = 0; row < batch->rows; row++)
        numbers[row] = (uint32_t)(hashes[row] >> (64 - bits));
    return lc_shelves_scatter(cx, depot, shelves, (size_t)1 << bits, batch, numbers);
}

lc_status lc_hash_keys(lc_ctx *cx, const lc_batch *batch, const size_t *columns, size_t count,
                       uint64_t **out)
{
    TRY(LC_ALLOC_ZEROED(cx, batch->rows, out));
    for (size_t i = 0; i < count; i++)
        TRY(lc_vector_hash(cx, batch->columns[columns ? columns[i] : i], *out));
    return LC_OK;
}

typedef LC_LIST(lc_run) run_list;

static void run_list_release(run_list *runs)
{
    for (size_t i = 0; i < runs->count; i++)
        lc_drop(runs->items[i].owner);
    lc_drop(runs->items);
}

lc_status lc_shelf_take(lc_ctx *cx, lc_depot *depot, lc_shelf *shelf, const lc_type *schema,
                        size_t rows, lc_batch *out)
{
    SCOPED(run_list) runs = {0};
    for (size_t total = 0; shelf->taken < shelf->parcels.count; shelf->taken++) {
        lc_parcel *parcel = &shelf->parcels.items[shelf->taken];
        total += parcel->rows;
        if (runs.count && total > rows)
            break;
        TRY(LC_RESERVE(cx, &runs, 1));
        if (!parcel->run) {
            TRY(LC_ALLOC(cx, parcel->size, &parcel->run));
            TRY(lc_input_read(cx, depot->input, parcel->offset, parcel->size, parcel->run));
        }
        runs.items[runs.count++] = (lc_run){parcel->run, parcel->run};
        parcel->run = NULL;
    }
    return runs.count ? lc_runs_unpack(cx, schema, runs.items, runs.count, out) : LC_OK;
}

lc_status lc_shelf_next(lc_ctx *cx, lc_depot *depot, lc_shelf *shelf, const lc_type *schema,
                        lc_batch *out)
{
    size_t rows = 0, bytes = 0, most = most_batch_bytes(cx);
    for (size_t i = shelf->taken; i < shelf->parcels.count && rows < cx->runtime->batch_rows; i++) {
        bytes += shelf->parcels.items[i].size;
        if (bytes > most)
            break;
        rows += shelf->parcels.items[i].rows;
    }
    return lc_shelf_take(cx, depot, shelf, schema, LC_MIN(rows, cx->runtime->batch_rows), out);
}

lc_status lc_shelf_peek(lc_ctx *cx, lc_depot *depot, const lc_shelf *shelf, size_t parcel,
                        const lc_type *schema, lc_batch *out)
{
    SCOPED(lc_shelf) one = {0};
    TRY(add_parcel(cx, &one, shelf->parcels.items[parcel]));
    lc_retain(one.parcels.items->run);
    return lc_shelf_take(cx, depot, &one, schema, 1, out);
}

void lc_shelf_release(lc_shelf *shelf)
{
    for (size_t i = shelf->taken; i < shelf->parcels.count; i++)
        lc_drop(shelf->parcels.items[i].run);
    lc_drop(shelf->parcels.items);
    *shelf = (lc_shelf){0};
}
