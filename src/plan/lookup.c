/* lookup.c: chains by hash, and the hash of an expression. */
#include "plan/lookup.h"

#include "base/hash.h"

enum { FEWEST_SLOTS = 16 };

static void link_entry(lc_lookup *lookup, size_t at)
{
    size_t *head = &lookup->heads[lookup->entries.items[at].hash & (lookup->slots - 1)];
    lookup->entries.items[at].earlier = *head;
    *head = at + 1;
}

lc_status lc_lookup_add(lc_ctx *cx, lc_arena *arena, lc_lookup *lookup, uint64_t hash)
{
    if (lookup->entries.count == lookup->slots) {
        size_t slots = LC_MAX(4 * lookup->slots, (size_t)FEWEST_SLOTS);
        TRY(LC_NEW(cx, arena, slots, &lookup->heads));
        lookup->slots = slots;
        for (size_t at = 0; at < lookup->entries.count; at++)
            link_entry(lookup, at);
    }
    TRY(LC_ARENA_PUSH(cx, arena, &lookup->entries, (lc_lookup_entry){hash}));
    link_entry(lookup, lookup->entries.count - 1);
    return LC_OK;
}

bool lc_lookup_next(const lc_lookup *lookup, uint64_t hash, size_t *at)
{
    if (!lookup->slots)
        return false;
    size_t link = *at == SIZE_MAX ? lookup->heads[hash & (lookup->slots - 1)]
                                  : lookup->entries.items[*at].earlier;
    while (link && lookup->entries.items[link - 1].hash != hash)
        link = lookup->entries.items[link - 1].earlier;
    *at = link - 1;
    return link != 0;
}

static bool add_leaf(void *sum, const lc_expr *node)
{
    uint64_t value = 0;
    if (node->kind == LC_EXPR_COLUMN) {
        value = node->index + 1;
    } else if (node->kind == LC_EXPR_LITERAL && !lc_vector_is_null(node->value, 0)) {
        lc_str text = node->type->kind == LC_STRING ? lc_vector_text(node->value, 0) : LC_STR("");
        value = lc_is_integer(node->type) ? (uint64_t)lc_vector_integer(node->value, 0) : 0;
        for (size_t i = 0; i < text.size; i++)
            value = value * 131 + (uint8_t)text.data[i];
    }
    *(uint64_t *)sum += value ? lc_hash_pair(node->kind, value) : 0;
    return true;
}

uint64_t lc_expr_hash(const lc_expr *expr)
{
    uint64_t sum = 0; /* since operands may change places */
    lc_expr_walk(expr, add_leaf, &sum);
    return sum;
}

size_t lc_lookup_expr(const lc_lookup *lookup, const lc_exprs *list, const lc_expr *expr)
{
    size_t at = SIZE_MAX;
    uint64_t hash = lookup->slots ? lc_expr_hash(expr) : 0;
    while (lc_lookup_next(lookup, hash, &at) && !lc_expr_equal(expr, list->items[at]))
        continue;
    return at;
}
