/* stock.c: filling shelves from many threads, and reading them back as morsels. */
#include "exec/stock.h"

enum { BATCHES_PER_MORSEL = 16 };

static void destroy_stock(void *block)
{
    lc_stock *stock = block;
    for (size_t i = 0; i < stock->count; i++)
        lc_shelf_release(&stock->shelves[i]);
    lc_drop(stock->shelves);
    lc_drop(stock->depot);
}

static lc_status make_stock(lc_ctx *cx, const lc_type *schema, lc_depot *depot, size_t count,
                            lc_stock **out)
{
    TRY(LC_ALLOC_OBJECT(cx, destroy_stock, out));
    **out = (lc_stock){schema, lc_retain(depot)};
    TRY(LC_ALLOC_ZEROED(cx, count, &(*out)->shelves));
    (*out)->count = count;
    return LC_OK;
}

typedef struct {
    lc_stock *lanes; /* the partitions of each lane in turn */
    const lc_ids *keys;
    unsigned bits;
} filling;

static lc_status put_batch(lc_ctx *cx, void *state, lc_origin origin, lc_batch *batch)
{
    const filling *self = state;
    lc_shelf *shelves = &self->lanes->shelves[origin.lane << self->bits];
    if (!self->bits)
        return lc_shelf_put(cx, self->lanes->depot, shelves, batch, lc_parcel_rows(cx, batch));
    SCOPED_BLOCK uint64_t *hashes = NULL;
    TRY(lc_hash_keys(cx, batch, self->keys->items, self->keys->count, &hashes));
    return lc_shelves_partition(cx, self->lanes->depot, shelves, self->bits, batch, hashes);
}

lc_status lc_stock_fill(lc_ctx *cx, lc_source *input, const lc_ids *keys, unsigned bits,
                        lc_stock **out)
{
    SCOPED_BLOCK lc_depot *depot = NULL;
    SCOPED_BLOCK lc_stock *lanes = NULL;
    SCOPED_BLOCK lc_stock *stock = NULL;
    TRY(lc_depot_open(cx, &depot));
    TRY(make_stock(cx, input->schema, depot, (size_t)cx->runtime->threads << bits, &lanes));
    TRY(make_stock(cx, input->schema, depot, (size_t)1 << bits, &stock));
    TRY(lc_source_drain(cx, input, put_batch, &(filling){lanes, keys, bits}));
    for (size_t i = 0; i < lanes->count; i++)
        TRY(lc_shelf_move(cx, &lanes->shelves[i], &stock->shelves[i % stock->count], SIZE_MAX));
    *out = LC_MOVE(&stock);
    return LC_OK;
}

lc_status lc_stock_take_all(lc_ctx *cx, lc_stock *stock, size_t partition, lc_batch *out)
{
    return lc_shelf_take(cx, stock->depot, &stock->shelves[partition], stock->schema, SIZE_MAX,
                         out);
}

typedef struct {
    union {
        lc_source source;
        lc_morsel morsel;
    };
    lc_stock *stock;
} reader;

static void destroy_reader(void *block)
{
    lc_drop(((reader *)block)->stock);
}

static lc_status read_stock(lc_ctx *cx, lc_morsel *morsel, lc_batch *out)
{
    lc_stock *stock = ((reader *)morsel)->stock;
    return lc_shelf_next(cx, stock->depot, stock->shelves, stock->schema, out);
}

/* About `rows` of them, or none. */
static lc_status make_morsel(lc_ctx *cx, lc_stock *stock, size_t partition, size_t rows,
                             lc_morsel **out)
{
    SCOPED_BLOCK reader *self = NULL;
    TRY(LC_ALLOC_OBJECT(cx, destroy_reader, &self));
    self->morsel.read = read_stock;
    TRY(make_stock(cx, stock->schema, stock->depot, 1, &self->stock));
    TRY(lc_shelf_move(cx, &stock->shelves[partition], self->stock->shelves, rows));
    *out = self->stock->shelves->rows ? &LC_MOVE(&self)->morsel : NULL;
    return LC_OK;
}

static lc_status next_of_stock(lc_ctx *cx, lc_source *source, lc_morsel **out)
{
    return make_morsel(cx, ((reader *)source)->stock, 0,
                       BATCHES_PER_MORSEL * cx->runtime->batch_rows, out);
}

lc_status lc_stock_source(lc_ctx *cx, lc_stock *stock, lc_source **out)
{
    reader *self;
    TRY(LC_ALLOC_OBJECT(cx, destroy_reader, &self));
    *self = (reader){.source = {stock->schema, next_of_stock}, lc_retain(stock)};
    *out = &self->source;
    return LC_OK;
}

lc_status lc_shelf_source(lc_ctx *cx, lc_depot *depot, const lc_shelf *shelf, const lc_type *schema,
                          lc_source **out)
{
    SCOPED_BLOCK lc_stock *copy = NULL;
    TRY(make_stock(cx, schema, depot, 1, &copy));
    TRY(lc_shelf_copy(cx, shelf, copy->shelves));
    return lc_stock_source(cx, copy, out);
}

lc_status lc_stock_reread(lc_ctx *cx, const lc_stock *stock, lc_source **out)
{
    return lc_shelf_source(cx, stock->depot, stock->shelves, stock->schema, out);
}
