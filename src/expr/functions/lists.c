/* lists.c: building, checking and sorting the lists that arrays and maps are. */
#include "expr/functions/lists.h"

#include "vector/compare.h"
#include "vector/reshape.h"

enum { MOST_ELEMENTS = INT32_MAX - 15 };

lc_status lc_bind_array_of_strings(lc_ctx *cx, lc_binding *call)
{
    return lc_array_type(cx, call->arena, LC_TYPE(LC_STRING), &call->type);
}

lc_status lc_bind_map_type(lc_ctx *cx, lc_binding *call, const lc_type *key, const lc_type *value)
{
    if (!lc_type_is_ordered(key))
        return LC_FAIL(cx, DATATYPE_MISMATCH_INVALID_MAP_KEY_TYPE, "the key of a map cannot be %s",
                       lc_type_name(cx, key).text);
    return lc_map_type(cx, call->arena, key, value, &call->type);
}

lc_status lc_relist(lc_ctx *cx, const lc_vector *lists, const lc_type *type,
                    lc_vector *const *children, lc_vector **out)
{
    SCOPED_BLOCK lc_vector *result = NULL;
    TRY(lc_vector_make(cx, type, lists->length, &result));
    memcpy(result->offsets, lists->offsets, (lists->length + 1) * sizeof *lists->offsets);
    lc_vector_share_validity(result, lists);
    for (size_t i = 0; i < type->field_count; i++)
        TRY(lc_vector_flatten(cx, children[i], &result->children[i]));
    *out = LC_MOVE(&result);
    return LC_OK;
}

lc_status lc_mark_repeats(lc_ctx *cx, const lc_vector *values, const int32_t *offsets, size_t lists,
                          uint8_t *repeats)
{
    size_t capacity = 4;
    for (size_t list = 0; list < lists; list++)
        while (capacity < 2 * (size_t)(offsets[list + 1] - offsets[list]))
            capacity *= 2;
    SCOPED_BLOCK uint64_t *hashes = NULL;
    SCOPED_BLOCK int32_t *slots = NULL; /* a row + 1; those of earlier lists count as empty */
    TRY(LC_ALLOC_ZEROED(cx, values->length, &hashes));
    TRY(LC_ALLOC_ZEROED(cx, capacity, &slots));
    TRY(lc_vector_hash(cx, values, hashes));
    for (size_t list = 0; list < lists; list++)
        for (int32_t row = offsets[list]; row < offsets[list + 1]; row++) {
            size_t at = hashes[row] & (capacity - 1);
            while (slots[at] > offsets[list] &&
                   (hashes[slots[at] - 1] != hashes[row] ||
                    lc_vector_compare(values, slots[at] - 1, values, row) != 0))
                at = (at + 1) & (capacity - 1);
            repeats[row] = slots[at] > offsets[list];
            slots[at] = row + 1;
        }
    return LC_OK;
}

lc_status lc_check_map_keys(lc_ctx *cx, const lc_vector *maps)
{
    const lc_vector *keys = maps->children[0];
    if (lc_vector_null_count(keys))
        return LC_FAIL(cx, NULL_MAP_KEY, "the key of a map cannot be NULL");
    SCOPED_BLOCK uint8_t *repeats = NULL;
    TRY(LC_ALLOC(cx, keys->length, &repeats));
    TRY(lc_mark_repeats(cx, keys, maps->offsets, maps->length, repeats));
    const uint8_t *repeat = memchr(repeats, 1, keys->length);
    if (!repeat)
        return LC_OK;
    return LC_FAIL(cx, DUPLICATED_MAP_KEY, "the key %s comes twice in one map",
                   lc_value_label(cx, keys, repeat - repeats).text);
}

lc_status lc_filter_lists(lc_ctx *cx, const lc_vector *lists, const uint8_t *keep, lc_vector **out)
{
    SCOPED_BLOCK lc_vector *result = NULL;
    SCOPED_BLOCK uint32_t *rows = NULL;
    TRY(lc_vector_make(cx, lists->type, lists->length, &result));
    TRY(LC_ALLOC(cx, lists->offsets[lists->length] + 1, &rows));
    int32_t count = result->offsets[0] = 0;
    for (size_t list = 0; list < lists->length; list++) {
        for (int32_t row = lists->offsets[list]; row < lists->offsets[list + 1]; row++) {
            rows[count] = row;
            count += keep[row];
        }
        result->offsets[list + 1] = count;
    }
    lc_vector_share_validity(result, lists);
    for (size_t i = 0; i < lists->child_count; i++)
        TRY(lc_vector_gather(cx, lists->children[i], rows, count, &result->children[i]));
    *out = LC_MOVE(&result);
    return LC_OK;
}

lc_status lc_check_element_count(lc_ctx *cx, const lc_call *call, lc_i128 count)
{
    if (count + call->out.children->length <= MOST_ELEMENTS)
        return LC_OK;
    return LC_FAIL(cx, COLLECTION_SIZE_LIMIT_EXCEEDED, "%s would make more than %d elements",
                   call->expr->function->name, MOST_ELEMENTS);
}

/* `spare` has room for as many rows. */
static lc_status sort_rows(lc_ctx *cx, uint32_t *rows, uint32_t *spare, size_t count,
                           lc_order_fn *order, void *state)
{
    size_t half = count / 2, left = 0, right = half;
    if (count < 2)
        return LC_OK;
    TRY(sort_rows(cx, rows, spare, half, order, state));
    TRY(sort_rows(cx, rows + half, spare, count - half, order, state));
    memcpy(spare, rows, half * sizeof *rows);
    for (uint32_t *to = rows; left < half;) {
        int sign = 0;
        if (right < count)
            TRY(order(cx, state, rows[right], spare[left], &sign));
        *to++ = sign < 0 ? rows[right++] : spare[left++];
    }
    return LC_OK;
}

lc_status lc_return_sorted(lc_ctx *cx, lc_call *call, lc_order_fn *order, void *state)
{
    lc_elements array = lc_arg_elements(call, 0);
    SCOPED_BLOCK uint32_t *rows = NULL;
    TRY(LC_ALLOC(cx, 2 * array.count, &rows));
    for (size_t at = 0; at < array.count; at++)
        rows[at] = (uint32_t)(array.first + at);
    TRY(sort_rows(cx, rows, rows + array.count, array.count, order, state));
    for (size_t at = 0; at < array.count; at++)
        TRY(lc_builder_add_rows(cx, call->out.children, array.children[0], rows[at], 1));
    return lc_builder_end_row(cx, &call->out);
}
