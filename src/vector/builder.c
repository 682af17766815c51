/* builder.c: appending to vectors.
 *
 * Invariant: the vector under construction has `capacity` rows, and if it has a bitmap, the bits
 * past `length` are set. So appending a value never touches the bitmap.
 */
#include "vector/builder.h"

#include "vector/shell.h"

static bool is_list(const lc_builder *builder)
{
    return lc_type_layout(builder->type) == LC_AS_LIST;
}

lc_status lc_builder_init(lc_ctx *cx, lc_builder *builder, const lc_type *type)
{
    *builder = (lc_builder){.type = type, .width = lc_type_width(type)};
    if (!type->field_count)
        return LC_OK;
    TRY(LC_ALLOC_ZEROED(cx, type->field_count, &builder->children));
    builder->child_count = type->field_count;
    for (size_t i = 0; i < type->field_count; i++)
        TRY(lc_builder_init(cx, &builder->children[i], type->fields[i].type));
    return LC_OK;
}

void lc_builder_release(lc_builder *builder)
{
    for (size_t i = 0; i < builder->child_count; i++)
        lc_builder_release(&builder->children[i]);
    lc_drop(builder->children);
    lc_drop(builder->vector);
    *builder = (lc_builder){0};
}

static void swap_buffers(lc_vector *a, lc_vector *b)
{
    lc_vector old = *a;
    a->length = b->length;
    a->data = b->data;
    a->data_owner = b->data_owner;
    a->validity = b->validity;
    a->validity_owner = b->validity_owner;
    b->data_owner = old.data_owner;
    b->validity_owner = old.validity_owner;
}

lc_status lc_builder_reserve(lc_ctx *cx, lc_builder *builder, size_t extra)
{
    if (builder->vector && builder->capacity - builder->length >= extra)
        return LC_OK;
    if (extra > SIZE_MAX / 4)
        return lc_out_of_memory(cx, extra);
    size_t capacity = LC_MAX(builder->length + extra, LC_MAX(builder->capacity * 2, (size_t)8));
    SCOPED_BLOCK lc_vector *grown = NULL;
    TRY(lc_vector_make(cx, builder->type, capacity, &grown));
    lc_vector *old = builder->vector;
    if (!old) {
        builder->vector = LC_MOVE(&grown);
    } else {
        if (old->validity) {
            TRY(lc_vector_add_validity(cx, grown));
            memcpy(grown->validity, old->validity, lc_bitmap_size(builder->length));
        }
        if (old->data)
            memcpy(grown->data, old->data,
                   is_list(builder) ? (builder->length + 1) * 4 : builder->length * builder->width);
        swap_buffers(old, grown);
    }
    builder->capacity = capacity;
    return LC_OK;
}

lc_status lc_builder_finish(lc_ctx *cx, lc_builder *builder, lc_vector **out)
{
    TRY(lc_builder_reserve(cx, builder, 0));
    SCOPED_BLOCK lc_vector *vector = LC_MOVE(&builder->vector);
    vector->length = builder->length;
    builder->length = builder->capacity = 0;
    for (size_t i = 0; i < builder->child_count; i++)
        TRY(lc_builder_finish(cx, &builder->children[i], &vector->children[i]));
    *out = LC_MOVE(&vector);
    return LC_OK;
}

lc_status lc_builder_finish_batch(lc_ctx *cx, lc_builder *builder, lc_batch *out)
{
    SCOPED_BLOCK lc_vector *rows = NULL;
    TRY(lc_builder_finish(cx, builder, &rows));
    return lc_batch_share(cx, &(lc_batch){rows->length, rows->child_count, rows->children}, out);
}

lc_status lc_builder_add_integer(lc_ctx *cx, lc_builder *builder, lc_i128 value)
{
    if (builder->width == sizeof(int64_t))
        return lc_builder_add(cx, builder, &(int64_t){(int64_t)value}, sizeof(int64_t));
    if (builder->length == builder->capacity)
        TRY(lc_builder_reserve(cx, builder, 1));
    if (builder->width == sizeof value)
        builder->vector->i128[builder->length++] = value;
    else
        lc_vector_set_integer(builder->vector, builder->length++, value);
    return LC_OK;
}

lc_status lc_builder_add_double(lc_ctx *cx, lc_builder *builder, double value)
{
    if (builder->type->kind == LC_FLOAT)
        return lc_builder_add(cx, builder, &(float){(float)value}, sizeof(float));
    return lc_builder_add(cx, builder, &value, sizeof value);
}

lc_status lc_builder_add_text(lc_ctx *cx, lc_builder *builder, lc_str text)
{
    TRY(lc_builder_reserve(cx, builder, 1));
    TRY(lc_vector_set_text(cx, builder->vector, builder->length, text));
    builder->length++;
    return LC_OK;
}

lc_status lc_builder_add_nulls(lc_ctx *cx, lc_builder *builder, size_t count)
{
    if (!count)
        return LC_OK;
    TRY(lc_builder_reserve(cx, builder, count));
    lc_vector *vector = builder->vector;
    TRY(lc_vector_add_validity(cx, vector));
    if (is_list(builder)) {
        for (size_t i = 1; i <= count; i++)
            vector->offsets[builder->length + i] = vector->offsets[builder->length];
    } else if (builder->width) {
        memset(vector->bools + builder->length * builder->width, 0, count * builder->width);
    } else {
        for (size_t i = 0; i < builder->child_count; i++)
            TRY(lc_builder_add_nulls(cx, &builder->children[i], count));
    }
    lc_bits_fill(vector->validity, builder->length, count, false);
    builder->length += count;
    return LC_OK;
}

lc_status lc_builder_end_row(lc_ctx *cx, lc_builder *builder)
{
    TRY(lc_builder_reserve(cx, builder, 1));
    if (is_list(builder)) {
        TRY(lc_check_elements(cx, builder->children[0].length));
        builder->vector->offsets[builder->length + 1] = (int32_t)builder->children[0].length;
    }
    builder->length++;
    return LC_OK;
}

static lc_status add_views(lc_ctx *cx, lc_builder *builder, const lc_vector *from, size_t first,
                           size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const lc_view *view = &from->views[first + i];
        if (view->size <= LC_VIEW_INLINE)
            builder->vector->views[builder->length + i] = *view;
        else
            TRY(lc_vector_set_text(cx, builder->vector, builder->length + i,
                                   lc_vector_is_null(from, first + i) ? LC_STR("")
                                                                      : lc_view_str(view)));
    }
    return LC_OK;
}

static lc_status add_flat(lc_ctx *cx, lc_builder *builder, const lc_vector *from, size_t first,
                          size_t count)
{
    lc_vector *vector = builder->vector;
    size_t child_first = first, child_count = count;
    if (is_list(builder)) {
        child_first = (size_t)from->offsets[first];
        child_count = (size_t)from->offsets[first + count] - child_first;
        TRY(lc_check_elements(cx, builder->children[0].length + child_count));
        int32_t shift = vector->offsets[builder->length] - from->offsets[first];
        for (size_t i = 1; i <= count; i++)
            vector->offsets[builder->length + i] = from->offsets[first + i] + shift;
    } else if (lc_type_layout(builder->type) == LC_AS_VIEW) {
        TRY(add_views(cx, builder, from, first, count));
    } else if (builder->width) {
        memcpy(vector->bools + builder->length * builder->width,
               from->bools + first * builder->width, count * builder->width);
    }
    for (size_t i = 0; i < builder->child_count; i++)
        TRY(lc_builder_add_rows(cx, &builder->children[i], from->children[i], child_first,
                                child_count));

    if (from->validity && (count > 1 || !lc_bit(from->validity, first))) {
        TRY(lc_vector_add_validity(cx, vector));
        lc_bits_copy(vector->validity, builder->length, from->validity, first, count);
    }
    builder->length += count;
    return LC_OK;
}

lc_status lc_builder_add_rows(lc_ctx *cx, lc_builder *builder, const lc_vector *from, size_t first,
                              size_t count)
{
    if (!count)
        return LC_OK;
    TRY(lc_builder_reserve(cx, builder, count));
    if (from->form == LC_FLAT)
        return add_flat(cx, builder, from, first, count);
    for (size_t i = first; i < first + count; i++) {
        size_t row = i;
        const lc_vector *flat = lc_vector_locate(from, &row);
        TRY(lc_vector_is_null(from, i) ? lc_builder_add_nulls(cx, builder, 1)
                                       : add_flat(cx, builder, flat, row, 1));
    }
    return LC_OK;
}
