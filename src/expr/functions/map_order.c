/* map_order.c: copies a nested value, and sorts its maps on the way. */
#include "expr/functions/map_order.h"

#include <stdlib.h>

#include "expr/node.h"
#include "vector/compare.h"

static int by_key(const void *a, const void *b, void *keys)
{
    return lc_vector_compare(keys, *(const size_t *)a, keys, *(const size_t *)b);
}

static lc_status add_sorted(lc_ctx *cx, lc_builder *out, const lc_vector *from, size_t row)
{
    if (lc_vector_is_null(from, row) || !lc_type_contains(from->type, LC_MAP))
        return lc_builder_add_rows(cx, out, from, row, 1);
    from = lc_vector_locate(from, &row);
    lc_elements elements = from->type->kind == LC_STRUCT ? (lc_elements){from->children, row, 1}
                                                         : lc_elements_of(from, row);
    SCOPED_BLOCK size_t *order = NULL;
    TRY(LC_ALLOC(cx, elements.count, &order));
    for (size_t i = 0; i < elements.count; i++)
        order[i] = elements.first + i;
    if (from->type->kind == LC_MAP)
        qsort_r(order, elements.count, sizeof *order, by_key, elements.children[0]);
    for (size_t child = 0; child < from->child_count; child++)
        for (size_t i = 0; i < elements.count; i++)
            TRY(add_sorted(cx, &out->children[child], elements.children[child], order[i]));
    return lc_builder_end_row(cx, out);
}

static lc_status sort_maps(lc_ctx *cx, lc_call *call)
{
    return add_sorted(cx, &call->out, call->args[0], call->row);
}

lc_status lc_expr_sort_maps(lc_ctx *cx, lc_arena *arena, const lc_expr *value, const lc_expr **out)
{
    static const lc_function function = {"map_sort", .failure = LC_NEVER_FAILS, .row = sort_maps};
    *out = value;
    if (!lc_type_contains(value->type, LC_MAP))
        return LC_OK;
    return lc_node_make(
        cx, arena, &(lc_expr){LC_EXPR_CALL, value->type, 1, &value, .function = &function}, out);
}
