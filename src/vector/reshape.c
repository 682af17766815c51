/* reshape.c: gathering, slicing, masking and interleaving. */
#include "vector/reshape.h"

#include "vector/shell.h"

LC_ALWAYS_INLINE void gather_width(char *restrict to, const char *restrict from,
                                   const uint32_t *restrict rows, size_t count, size_t width)
{
    for (size_t i = 0; i < count; i++)
        memcpy(to + i * width, from + (size_t)rows[i] * width, width);
}

static void gather_values(void *to, const void *from, const uint32_t *rows, size_t count,
                          size_t width)
{
    switch (width) {
    case 1: gather_width(to, from, rows, count, 1); break;
    case 2: gather_width(to, from, rows, count, 2); break;
    case 4: gather_width(to, from, rows, count, 4); break;
    case 8: gather_width(to, from, rows, count, 8); break;
    default: gather_width(to, from, rows, count, 16);
    }
}

static lc_status gather_validity(lc_ctx *cx, lc_vector *to, const uint8_t *from,
                                 const uint32_t *rows)
{
    if (!from)
        return LC_OK;
    TRY(lc_vector_add_validity(cx, to));
    uint8_t *validity = to->validity;
    for (size_t i = 0, count = to->length; i < count; i += 8) {
        unsigned byte = 0;
        for (size_t bit = 0; bit < LC_MIN(count - i, (size_t)8); bit++)
            byte |= (unsigned)lc_bit(from, rows[i + bit]) << bit;
        validity[i / 8] = (uint8_t)byte;
    }
    return LC_OK;
}

/* Fills a list's offsets and children from the given rows of another, leaving its NULLs empty. */
static lc_status gather_lists(lc_ctx *cx, lc_vector *to, const lc_vector *from,
                              const uint32_t *rows)
{
    size_t total = 0;
    for (size_t i = 0; i < to->length; i++) {
        size_t row = rows ? rows[i] : i;
        if (!lc_vector_is_null(to, i))
            total += (size_t)(from->offsets[row + 1] - from->offsets[row]);
        to->offsets[i + 1] = (int32_t)total;
    }
    TRY(lc_check_elements(cx, total));
    SCOPED_BLOCK uint32_t *elements = NULL;
    TRY(LC_ALLOC(cx, total, &elements));
    for (size_t i = 0; i < to->length; i++) {
        uint32_t element = (uint32_t)from->offsets[rows ? rows[i] : i];
        for (int32_t at = to->offsets[i]; at < to->offsets[i + 1]; at++)
            elements[at] = element++;
    }
    for (size_t i = 0; i < to->child_count; i++)
        TRY(lc_vector_gather(cx, from->children[i], elements, total, &to->children[i]));
    return LC_OK;
}

static lc_status gather_flat(lc_ctx *cx, const lc_vector *vector, const uint32_t *rows,
                             size_t count, lc_vector **out)
{
    SCOPED_BLOCK lc_vector *result = NULL;
    TRY(lc_vector_make(cx, vector->type, count, &result));
    TRY(gather_validity(cx, result, vector->validity, rows));
    if (lc_type_layout(vector->type) == LC_AS_LIST) {
        TRY(gather_lists(cx, result, vector, rows));
    } else if (lc_type_layout(vector->type) == LC_AS_STRUCT) {
        for (size_t i = 0; i < vector->child_count; i++)
            TRY(gather_flat(cx, vector->children[i], rows, count, &result->children[i]));
    } else {
        gather_values(result->data, vector->data, rows, count, lc_type_width(vector->type));
        TRY(lc_vector_share_heaps(cx, result, vector));
    }
    *out = LC_MOVE(&result);
    return LC_OK;
}

lc_status lc_vector_make_constant(lc_ctx *cx, const lc_vector *source, size_t row, size_t length,
                                  lc_vector **out)
{
    SCOPED_BLOCK lc_vector *vector = NULL;
    TRY(lc_vector_shell(cx, source->type, LC_CONSTANT, length, &vector));
    if (source->form == LC_DICTIONARY && lc_vector_is_null(source, row)) {
        TRY(lc_vector_make_nulls(cx, source->type, 1, &vector->values));
    } else {
        source = lc_vector_locate(source, &row);
        if (source->length == 1)
            vector->values = lc_retain(source);
        else
            TRY(gather_flat(cx, source, &(uint32_t){(uint32_t)row}, 1, &vector->values));
    }
    *out = LC_MOVE(&vector);
    return LC_OK;
}

lc_status lc_vector_gather(lc_ctx *cx, const lc_vector *vector, const uint32_t *rows, size_t count,
                           lc_vector **out)
{
    if (vector->form == LC_FLAT)
        return gather_flat(cx, vector, rows, count, out);
    if (vector->form == LC_CONSTANT)
        return lc_vector_make_constant(cx, vector, 0, count, out);
    SCOPED_BLOCK lc_vector *result = NULL;
    TRY(lc_vector_make_dictionary(cx, vector->values, count, &result));
    gather_values(result->codes, vector->codes, rows, count, sizeof(uint32_t));
    TRY(gather_validity(cx, result, vector->validity, rows));
    *out = LC_MOVE(&result);
    return LC_OK;
}

lc_status lc_vector_flatten(lc_ctx *cx, const lc_vector *vector, lc_vector **out)
{
    if (vector->form == LC_FLAT) {
        *out = lc_retain(vector);
        return LC_OK;
    }
    if (vector->form == LC_CONSTANT) {
        if (lc_vector_is_null(vector, 0))
            return lc_vector_make_nulls(cx, vector->type, vector->length, out);
        SCOPED_BLOCK uint32_t *zeros = NULL;
        TRY(LC_ALLOC_ZEROED(cx, vector->length, &zeros));
        return gather_flat(cx, vector->values, zeros, vector->length, out);
    }
    SCOPED_BLOCK lc_vector *flat = NULL;
    TRY(gather_flat(cx, vector->values, vector->codes, vector->length, &flat));
    if (vector->validity && lc_is_nested(vector->type))
        return lc_vector_mask(cx, flat, vector->validity, out);
    lc_vector_share_validity(flat, vector);
    *out = LC_MOVE(&flat);
    return LC_OK;
}

/* A vector that shares the rows' data, but has no validity, values or children yet. */
static lc_status share_data(lc_ctx *cx, const lc_vector *vector, const lc_type *type, size_t first,
                            size_t count, lc_vector **out)
{
    TRY(lc_vector_shell(cx, type, vector->form, count, out));
    size_t width = vector->form == LC_DICTIONARY ? sizeof(uint32_t) : lc_type_width(type);
    if (vector->data) {
        (*out)->data = vector->bools + first * width;
        (*out)->data_owner = lc_retain(vector->data_owner);
    }
    return vector->form == LC_FLAT ? lc_vector_share_heaps(cx, *out, vector) : LC_OK;
}

static lc_status slice_validity(lc_ctx *cx, lc_vector *to, const lc_vector *from, size_t first)
{
    if (!from->validity)
        return LC_OK;
    if (first % 8 == 0) {
        lc_vector_share_validity(to, from);
        to->validity += first / 8;
        return LC_OK;
    }
    TRY(lc_vector_add_validity(cx, to));
    lc_bits_copy(to->validity, 0, from->validity, first, to->length);
    return LC_OK;
}

lc_status lc_vector_slice(lc_ctx *cx, const lc_vector *vector, size_t first, size_t count,
                          lc_vector **out)
{
    if (first == 0 && count == vector->length) {
        *out = lc_retain(vector);
        return LC_OK;
    }
    SCOPED_BLOCK lc_vector *result = NULL;
    size_t child_first = first, child_count = count;
    if (vector->form == LC_FLAT && lc_type_layout(vector->type) == LC_AS_LIST) {
        TRY(lc_vector_make(cx, vector->type, count, &result));
        for (size_t i = 0; i <= count; i++)
            result->offsets[i] = vector->offsets[first + i] - vector->offsets[first];
        child_first = (size_t)vector->offsets[first];
        child_count = (size_t)result->offsets[count];
    } else {
        TRY(share_data(cx, vector, vector->type, first, count, &result));
    }
    result->values = lc_retain(vector->values);
    TRY(slice_validity(cx, result, vector, first));
    for (size_t i = 0; i < vector->child_count; i++)
        TRY(lc_vector_slice(cx, vector->children[i], child_first, child_count,
                            &result->children[i]));
    *out = LC_MOVE(&result);
    return LC_OK;
}

lc_status lc_vector_retype(lc_ctx *cx, const lc_vector *vector, const lc_type *type,
                           lc_vector **out)
{
    if (vector->type == type) {
        *out = lc_retain(vector);
        return LC_OK;
    }
    SCOPED_BLOCK lc_vector *result = NULL;
    TRY(share_data(cx, vector, type, 0, vector->length, &result));
    lc_vector_share_validity(result, vector);
    if (vector->values)
        TRY(lc_vector_retype(cx, vector->values, type, &result->values));
    for (size_t i = 0; i < vector->child_count; i++)
        TRY(lc_vector_retype(cx, vector->children[i], type->fields[i].type, &result->children[i]));
    *out = LC_MOVE(&result);
    return LC_OK;
}

static bool hides_elements(const lc_vector *list, const uint8_t *keep)
{
    for (size_t i = 0; i < list->length; i++)
        if (!lc_bit(keep, i) && list->offsets[i] != list->offsets[i + 1])
            return true;
    return false;
}

lc_status lc_vector_mask(lc_ctx *cx, const lc_vector *vector, const uint8_t *keep, lc_vector **out)
{
    SCOPED_BLOCK lc_vector *flat = NULL;
    SCOPED_BLOCK lc_vector *result = NULL;
    TRY(lc_vector_flatten(cx, vector, &flat));
    bool list = lc_type_layout(flat->type) == LC_AS_LIST;
    bool regather = list && hides_elements(flat, keep);
    TRY(regather ? lc_vector_make(cx, flat->type, flat->length, &result)
                 : share_data(cx, flat, flat->type, 0, flat->length, &result));
    TRY(lc_vector_add_validity(cx, result));
    for (size_t i = 0; i < lc_bitmap_size(flat->length); i++)
        result->validity[i] = flat->validity ? flat->validity[i] & keep[i] : keep[i];

    if (regather)
        TRY(gather_lists(cx, result, flat, NULL));
    for (size_t i = 0; !regather && i < flat->child_count; i++) {
        if (list)
            result->children[i] = lc_retain(flat->children[i]);
        else
            TRY(lc_vector_mask(cx, flat->children[i], keep, &result->children[i]));
    }
    *out = LC_MOVE(&result);
    return LC_OK;
}

size_t lc_vector_true_rows(const lc_vector *condition, uint32_t *rows)
{
    size_t count = 0, length = condition->length;
    if (condition->form == LC_FLAT && !condition->validity) {
        const uint8_t *bools = condition->bools;
        for (size_t i = 0; i < length; i++) {
            rows[count] = (uint32_t)i;
            count += bools[i];
        }
        return count;
    }
    for (size_t i = 0; i < length; i++) {
        size_t row = i;
        const lc_vector *flat = lc_vector_locate(condition, &row);
        rows[count] = (uint32_t)i;
        count += flat->bools[row] & !lc_vector_is_null(condition, i);
    }
    return count;
}

lc_status lc_batch_gather(lc_ctx *cx, const lc_batch *batch, const uint32_t *rows, size_t count,
                          lc_batch *out)
{
    SCOPED(lc_batch) result = {0};
    TRY(lc_batch_make(cx, batch->width, count, &result));
    for (size_t i = 0; i < batch->width; i++)
        if (batch->columns[i])
            TRY(lc_vector_gather(cx, batch->columns[i], rows, count, &result.columns[i]));
    *out = lc_batch_move(&result);
    return LC_OK;
}

lc_status lc_batch_slice(lc_ctx *cx, const lc_batch *batch, size_t first, size_t count,
                         lc_batch *out)
{
    SCOPED(lc_batch) result = {0};
    TRY(lc_batch_make(cx, batch->width, count, &result));
    for (size_t i = 0; i < batch->width; i++)
        if (batch->columns[i])
            TRY(lc_vector_slice(cx, batch->columns[i], first, count, &result.columns[i]));
    *out = lc_batch_move(&result);
    return LC_OK;
}

lc_status lc_batch_filter(lc_ctx *cx, lc_batch *batch, const lc_vector *condition)
{
    SCOPED_BLOCK uint32_t *rows = NULL;
    TRY(LC_ALLOC(cx, batch->rows, &rows));
    size_t count = lc_vector_true_rows(condition, rows);
    if (count == batch->rows)
        return LC_OK;
    lc_batch kept = {0};
    TRY(lc_batch_gather(cx, batch, rows, count, &kept));
    lc_batch_release(batch);
    *batch = kept;
    return LC_OK;
}

lc_status lc_batch_flatten(lc_ctx *cx, lc_batch *batch)
{
    for (size_t i = 0; i < batch->width; i++) {
        SCOPED_BLOCK lc_vector *any_form = LC_MOVE(&batch->columns[i]);
        TRY(lc_vector_flatten(cx, any_form, &batch->columns[i]));
    }
    return LC_OK;
}

lc_status lc_vector_make_null_constant(lc_ctx *cx, const lc_type *type, size_t length,
                                       lc_vector **out)
{
    SCOPED_BLOCK lc_vector *null = NULL;
    TRY(lc_vector_make_nulls(cx, type, 1, &null));
    return lc_vector_make_constant(cx, null, 0, length, out);
}
