/* top.c: a sieve remembers, for each partition, the best few sort keys that it has seen, and a row
 * that is worse than all of those cannot rank. Keys are cut short, which only lets more through.
 *
 * Each thread borrows a sieve for a batch. What passes is sifted again at the end, when the sieves
 * know more: rows often come from the worst to the best, as for the latest row of each key.
 *
 * A row can be turned away by one sieve while a worse one passes another. Enough better rows are
 * left that the worse one still ranks beyond the top, where the filter above drops it.
 */
#include "exec/window/top.h"

#include "exec/stock.h"
#include "vector/reshape.h"

typedef unsigned __int128 prefix;
#define NO_PREFIX (~(prefix)0)

typedef struct {
    atomic_bool is_taken;
    lc_groups groups;
    LC_LIST(prefix) best; /* `top` for each group, ascending */
    size_t size, rows, passed;
    bool gave_up;
} sieve;

typedef struct {
    const lc_window_detail *detail;
    lc_type partition_keys;
    bool counts_ties, learns;
    sieve *sieves;
    size_t count;
} sifting;

static void destroy_sifting(void *block)
{
    sifting *self = block;
    for (size_t i = 0; i < self->count; i++) {
        lc_groups_release(&self->sieves[i].groups);
        lc_drop(self->sieves[i].best.items);
    }
    lc_drop(self->sieves);
}

static prefix prefix_of(const lc_window_detail *detail, lc_vector *const *keys, size_t row,
                        lc_bytes *key)
{
    uint64_t halves[2] = {0};
    key->size = 0;
    for (size_t i = detail->detail.partition_count;
         i < detail->orders.count && key->size < sizeof halves; i++)
        lc_sort_key_add(key, keys[i], row, detail->orders.items[i]);
    if (key->size)
        memcpy(halves, key->data, LC_MIN(key->size, sizeof halves));
    return (prefix)__builtin_bswap64(halves[0]) << 64 | __builtin_bswap64(halves[1]);
}

static void learn(const sifting *self, prefix *best, prefix key)
{
    size_t last = self->detail->top - 1, at = last;
    while (at && best[at - 1] > key)
        at--;
    if (!self->counts_ties && at && best[at - 1] == key)
        return;
    memmove(best + at + 1, best + at, (last - at) * sizeof *best);
    best[at] = key;
}

static lc_status find_groups(lc_ctx *cx, const sifting *self, sieve *own, const lc_batch *keys,
                             uint32_t *groups)
{
    size_t top = self->detail->top, known = own->best.count / top;
    if (keys->width && !own->groups.keys)
        TRY(lc_groups_init(cx, &own->groups, &self->partition_keys));
    if (keys->width)
        TRY(lc_groups_add(cx, &own->groups, keys, groups));
    size_t added = (keys->width ? own->groups.count : 1) - known;
    if (added)
        own->size += added * (lc_batch_size(keys) / keys->rows + (top + 2) * sizeof(prefix));
    TRY(LC_RESERVE(cx, &own->best, added * top));
    while (own->best.count < (known + added) * top)
        own->best.items[own->best.count++] = NO_PREFIX;
    return LC_OK;
}

/* A full sieve starts afresh, if it has been of use. */
static void empty_if_full(const lc_ctx *cx, const sifting *self, sieve *own)
{
    if (own->size <= lc_spill_share(cx) / 2)
        return;
    own->gave_up = !self->learns || own->passed > own->rows / 2;
    lc_groups_release(&own->groups);
    own->groups = (lc_groups){0};
    own->best.count = own->size = own->rows = own->passed = 0;
}

static lc_status sift_with(lc_ctx *cx, const sifting *self, sieve *own, lc_batch *batch)
{
    SCOPED(lc_bytes) bytes = lc_bytes_make(cx);
    SCOPED_BLOCK uint32_t *rows = NULL; /* at first, their groups */
    lc_vector **keys = batch->columns + batch->width - self->detail->orders.count;
    size_t top = self->detail->top, count = 0;
    TRY(LC_ALLOC_ZEROED(cx, batch->rows, &rows));
    TRY(find_groups(cx, self, own, &(lc_batch){batch->rows, self->partition_keys.field_count, keys},
                    rows));
    for (size_t row = 0; row < batch->rows; row++) {
        prefix key = prefix_of(self->detail, keys, row, &bytes);
        prefix *best = own->best.items + rows[row] * top;
        rows[count] = (uint32_t)row;
        count += key <= best[top - 1];
        if (self->learns && key < best[top - 1])
            learn(self, best, key);
    }
    TRY(lc_bytes_check(cx, &bytes));
    own->rows += batch->rows;
    own->passed += count;
    empty_if_full(cx, self, own);
    if (count == batch->rows)
        return LC_OK;
    SCOPED(lc_batch) all = lc_batch_move(batch);
    return count ? lc_batch_gather(cx, &all, rows, count, batch) : LC_OK;
}

static lc_status sift(lc_ctx *cx, void *state, lc_batch *batch)
{
    sifting *self = state;
    for (sieve *own = self->sieves; own < self->sieves + self->count; own++) {
        if (atomic_exchange(&own->is_taken, true))
            continue;
        lc_status status = own->gave_up ? LC_OK : sift_with(cx, self, own, batch);
        atomic_store(&own->is_taken, false);
        return status;
    }
    return LC_OK;
}

lc_status lc_window_keep_top(lc_ctx *cx, const lc_window_detail *detail, lc_depot *depot,
                             lc_source *input, lc_source **out)
{
    SCOPED_BLOCK sifting *self = NULL;
    SCOPED_BLOCK lc_source *once = NULL;
    SCOPED_BLOCK lc_source *again = NULL;
    SCOPED(lc_shelf) passed = {0};
    const lc_type *schema = input->schema;
    TRY(LC_ALLOC_OBJECT(cx, destroy_sifting, &self));
    *self = (sifting){detail, .counts_ties = !detail->top_is_dense, .learns = true};
    self->partition_keys =
        (lc_type){LC_STRUCT, .field_count = detail->detail.partition_count,
                  .fields = schema->fields + schema->field_count - detail->orders.count};
    TRY(LC_ALLOC_ZEROED(cx, cx->runtime->threads, &self->sieves));
    self->count = cx->runtime->threads;
    TRY(lc_source_map(cx, input, schema, sift, self, &once));
    TRY(lc_shelf_fill(cx, depot, &passed, once));
    self->learns = false;
    TRY(lc_shelf_source(cx, depot, &passed, schema, &again));
    return lc_source_map(cx, again, schema, sift, self, out);
}
