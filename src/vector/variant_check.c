#include "vector/variant_check.h"

#include "vector/variant.h"

static lc_status check_row(lc_ctx *cx, const lc_vector *flat, size_t row)
{
    if (flat->type->kind == LC_VARIANT)
        return lc_variant_is_valid(lc_vector_text(flat->children[0], row),
                                   lc_vector_text(flat->children[1], row))
                   ? LC_OK
                   : LC_FAIL(cx, MALFORMED_VARIANT, "a variant's bytes are malformed");
    bool is_list = flat->type->kind != LC_STRUCT;
    size_t first = is_list ? (size_t)flat->offsets[row] : row;
    size_t end = is_list ? (size_t)flat->offsets[row + 1] : row + 1;
    for (size_t i = 0; i < flat->child_count; i++)
        TRY(lc_check_variants(cx, flat->children[i], first, end - first));
    return LC_OK;
}

lc_status lc_check_variants(lc_ctx *cx, const lc_vector *vector, size_t first, size_t count)
{
    if (!lc_type_contains(vector->type, LC_VARIANT))
        return LC_OK;
    for (size_t i = first; i < first + count; i++) {
        size_t row = i;
        if (lc_vector_is_null(vector, row))
            continue;
        const lc_vector *flat = lc_vector_locate(vector, &row);
        TRY(check_row(cx, flat, row));
    }
    return LC_OK;
}
