/* table.c: building a join's table, and looking keys up in it. */
#include "exec/join/table.h"

#include "spill/shelf.h"

enum { PREFETCH_DISTANCE = 16, SLOTS_PER_ROW = 64, FEW_SLOTS = 1 << 16 };

static const lc_vector *key_of(const lc_join_table *table, int side, const lc_batch *batch,
                               size_t key)
{
    return batch->columns[table->shape->sides[side].keys.items[key]];
}

static inline int64_t integer_at(const lc_vector *flat, size_t row, bool wide)
{
    return wide ? flat->i64[row] : flat->i32[row];
}

/* Makes the table exact if its one key is an integer whose values lie close together. */
static void try_direct(lc_ctx *cx, lc_join_table *table)
{
    const lc_vector *key = key_of(table, table->side, &table->rows, 0);
    lc_layout layout = lc_type_layout(key->type);
    if ((layout != LC_AS_I32 && layout != LC_AS_I64) ||
        (table->shape->null_safe.items[0] && key->validity))
        return;
    int64_t least = INT64_MAX, greatest = INT64_MIN;
    for (size_t row = 0; row < key->length; row++) {
        if (key->validity && !lc_bit(key->validity, row))
            continue;
        int64_t value = integer_at(key, row, layout == LC_AS_I64);
        least = LC_MIN(least, value);
        greatest = LC_MAX(greatest, value);
    }
    uint64_t span = (uint64_t)greatest - (uint64_t)least;
    uint64_t most =
        LC_MIN(SLOTS_PER_ROW * key->length + FEW_SLOTS, lc_memory_limit(cx->runtime->memory) / 256);
    if (least <= greatest && span < LC_MAX(most, 4 * key->length)) {
        table->is_exact = true;
        table->least = least;
        table->slots = span + 1;
    }
}

static lc_status chain_directly(lc_ctx *cx, lc_join_table *table)
{
    const lc_vector *key =
        table->shape->null_safe.count ? key_of(table, table->side, &table->rows, 0) : NULL;
    bool wide = key && lc_type_width(key->type) == 8;
    for (size_t row = table->rows.rows; row-- > 0;) {
        if (key && key->validity && !lc_bit(key->validity, row))
            continue;
        uint32_t *head = &table->heads[key ? integer_at(key, row, wide) - table->least : 0];
        if (*head && !table->links)
            TRY(LC_ALLOC_ZEROED(cx, table->rows.rows, &table->links));
        if (*head)
            table->links[row].next = *head;
        *head = (uint32_t)row + 1;
    }
    return LC_OK;
}

static bool can_match(const lc_join_table *table, size_t row)
{
    for (size_t i = 0; i < table->shape->null_safe.count; i++) {
        const uint8_t *validity = key_of(table, table->side, &table->rows, i)->validity;
        if (validity && !lc_bit(validity, row) && !table->shape->null_safe.items[i])
            return false;
    }
    return true;
}

/* The top bits of a hash choose the partition, so the tag is taken from below them. */
static inline uint32_t tag_of(uint64_t hash)
{
    return (uint32_t)(hash >> 24);
}

static lc_status chain_by_hash(lc_ctx *cx, lc_join_table *table)
{
    SCOPED_BLOCK uint64_t *hashes = NULL;
    uint64_t mask = table->slots - 1;
    const lc_ids *keys = &table->shape->sides[table->side].keys;
    TRY(lc_hash_keys(cx, &table->rows, keys->items, keys->count, &hashes));
    TRY(LC_ALLOC(cx, table->rows.rows, &table->links));
    for (size_t row = table->rows.rows; row-- > 0;) {
        if (row >= PREFETCH_DISTANCE)
            __builtin_prefetch(&table->heads[hashes[row - PREFETCH_DISTANCE] & mask]);
        if (!can_match(table, row))
            continue;
        uint32_t *head = &table->heads[hashes[row] & mask];
        table->links[row] = (lc_join_link){*head, tag_of(hashes[row])};
        *head = (uint32_t)row + 1;
    }
    return LC_OK;
}

static void destroy_table(void *block)
{
    lc_join_table *table = block;
    lc_batch_release(&table->rows);
    lc_drop(table->heads);
    lc_drop(table->links);
    lc_drop(table->matched);
}

lc_status lc_join_table_build(lc_ctx *cx, const lc_join_shape *shape, int side, lc_batch *rows,
                              lc_join_table **out)
{
    SCOPED_BLOCK lc_join_table *table = NULL;
    size_t count = rows->rows;
    if (count >= UINT32_MAX)
        return LC_FAIL(cx, LIMIT_EXCEEDED, "a join cannot hold %zu rows at once", count);
    TRY(LC_ALLOC_OBJECT(cx, destroy_table, &table));
    *table = (lc_join_table){shape, side, lc_batch_move(rows), .slots = 1,
                             .is_exact = !count || !shape->null_safe.count};
    if (count && shape->null_safe.count == 1)
        try_direct(cx, table);
    /* Sparse slots turn most misses away at once; a small table can afford more of them. */
    while (!table->is_exact && table->slots < LC_MAX(2 * count, LC_MIN(8 * count, FEW_SLOTS)))
        table->slots *= 2;
    TRY(LC_ALLOC_ZEROED(cx, table->slots + 1, &table->heads)); /* the last stays empty */
    if (shape->sides[side].keeps_matched || shape->sides[side].keeps_unmatched)
        TRY(LC_ALLOC_ZEROED(cx, count, &table->matched));
    if (count)
        TRY(table->is_exact ? chain_directly(cx, table) : chain_by_hash(cx, table));
    *out = LC_MOVE(&table);
    return LC_OK;
}

LC_ALWAYS_INLINE void find_directly(const lc_join_table *table, const lc_vector *key,
                                    uint32_t *restrict chains, bool wide)
{
    const uint32_t *heads = table->heads;
    uint64_t least = (uint64_t)table->least, slots = table->slots;
    for (size_t row = 0, count = key->length; row < count; row++) {
        uint64_t slot = (uint64_t)integer_at(key, row, wide) - least;
        chains[row] = heads[LC_MIN(slot, slots)];
    }
    for (size_t row = 0; key->validity && row < key->length; row++)
        chains[row] = lc_bit(key->validity, row) ? chains[row] : 0;
}

static lc_status find_by_hash(lc_ctx *cx, const lc_join_table *table, const lc_batch *batch,
                              uint32_t *restrict chains, uint32_t *restrict tags)
{
    SCOPED_BLOCK uint64_t *hashes = NULL;
    const lc_join_link *links = table->links;
    size_t count = batch->rows;
    const lc_ids *keys = &table->shape->sides[!table->side].keys;
    TRY(lc_hash_keys(cx, batch, keys->items, keys->count, &hashes));
    for (size_t row = 0; row < count; row++) {
        chains[row] = table->heads[hashes[row] & (table->slots - 1)];
        tags[row] = tag_of(hashes[row]);
    }
    for (size_t row = 0; row < count; row++) {
        uint32_t ahead = chains[LC_MIN(row + PREFETCH_DISTANCE, count - 1)], link = chains[row];
        __builtin_prefetch(&links[ahead - (ahead != 0)]);
        while (link && links[link - 1].tag != tags[row])
            link = links[link - 1].next;
        chains[row] = link;
    }
    return LC_OK;
}

lc_status lc_join_table_find(lc_ctx *cx, const lc_join_table *table, const lc_batch *batch,
                             uint32_t *chains, uint32_t *tags)
{
    if (!table->is_exact)
        return find_by_hash(cx, table, batch, chains, tags);
    if (!table->rows.rows || !table->shape->null_safe.count) {
        for (size_t row = 0; row < batch->rows; row++)
            chains[row] = table->heads[0];
        return LC_OK;
    }
    const lc_vector *key = key_of(table, !table->side, batch, 0);
    if (lc_type_width(key->type) == 8)
        find_directly(table, key, chains, true);
    else
        find_directly(table, key, chains, false);
    return LC_OK;
}

/* LC_AS_STRUCT stands for any layout, with NULLs. A NULL that may match nothing is in no chain. */
LC_ALWAYS_INLINE size_t keep_equal(const lc_vector *a, const lc_vector *b, uint32_t *theirs,
                                   uint32_t *ours, size_t count, lc_layout layout)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t x = theirs[i], y = ours[i];
        theirs[kept] = x;
        ours[kept] = y;
        kept += layout == LC_AS_I32    ? a->i32[x] == b->i32[y]
                : layout == LC_AS_I64  ? a->i64[x] == b->i64[y]
                : layout == LC_AS_VIEW ? lc_view_equal(&a->views[x], &b->views[y])
                                       : lc_vector_compare(a, x, b, y) == 0;
    }
    return kept;
}

size_t lc_join_table_verify(const lc_join_table *table, const lc_batch *batch, uint32_t *theirs,
                            uint32_t *ours, size_t count)
{
    for (size_t i = 0; !table->is_exact && i < table->shape->null_safe.count; i++) {
        const lc_vector *a = key_of(table, !table->side, batch, i);
        const lc_vector *b = key_of(table, table->side, &table->rows, i);
        switch (a->validity || b->validity ? LC_AS_STRUCT : lc_type_layout(a->type)) {
        case LC_AS_I32: count = keep_equal(a, b, theirs, ours, count, LC_AS_I32); break;
        case LC_AS_I64: count = keep_equal(a, b, theirs, ours, count, LC_AS_I64); break;
        case LC_AS_VIEW: count = keep_equal(a, b, theirs, ours, count, LC_AS_VIEW); break;
        default: count = keep_equal(a, b, theirs, ours, count, LC_AS_STRUCT);
        }
    }
    return count;
}
