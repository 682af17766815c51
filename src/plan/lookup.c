#include "plan/lookup.h"

#include "base/hash.h"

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
