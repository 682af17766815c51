/* export.c: vectors as Arrow arrays, sharing their buffers where the layouts agree. */
#include "vector/arrow/column.h"
#include "vector/reshape.h"
#include "vector/view_copy.h"

/* Each node owns its buffers, so a child can be moved out. The children's pointers follow them. */
typedef struct {
    const void *buffers[3], *owners[3];
    size_t child_count;
    struct ArrowArray children[];
} node;

static void destroy_node(void *block)
{
    node *self = block;
    for (size_t i = 0; i < self->child_count; i++)
        lc_arrow_array_destroy(&self->children[i]);
    for (size_t i = 0; i < LC_COUNT(self->owners); i++)
        lc_drop(self->owners[i]);
}

static void release_array(struct ArrowArray *array)
{
    lc_drop(array->private_data);
    array->release = NULL;
}

/* From here on `array` is to be released, even if filling it fails. */
static lc_status start_array(lc_ctx *cx, size_t length, size_t buffers, size_t children,
                             struct ArrowArray *array)
{
    size_t size = sizeof(node) + children * (sizeof *array + sizeof(struct ArrowArray *));
    node *self = lc_alloc_zeroed(cx, 1, size, destroy_node);
    if (!self)
        return LC_NO_MEMORY;
    lc_block_uncharge(self);
    self->child_count = children;
    *array = (struct ArrowArray){.length = (int64_t)length,
                                 .n_buffers = (int64_t)buffers,
                                 .n_children = (int64_t)children,
                                 .buffers = self->buffers,
                                 .children = (struct ArrowArray **)(self->children + children),
                                 .release = release_array,
                                 .private_data = self};
    for (size_t i = 0; i < children; i++)
        array->children[i] = &self->children[i];
    return LC_OK;
}

static void share_buffer(struct ArrowArray *array, size_t number, const void *data,
                         const void *owner)
{
    node *self = array->private_data;
    self->buffers[number] = data;
    self->owners[number] = lc_retain(owner);
    lc_block_uncharge(owner);
}

static void *add_buffer(lc_ctx *cx, struct ArrowArray *array, size_t number, size_t size)
{
    SCOPED_BLOCK void *block = lc_alloc(cx, size, 1);
    share_buffer(array, number, block, block);
    return block;
}

static void share_validity(struct ArrowArray *array, const lc_vector *vector)
{
    array->null_count = (int64_t)lc_vector_null_count(vector);
    if (array->null_count)
        share_buffer(array, 0, vector->validity, vector->validity_owner);
}

LC_ALWAYS_INLINE lc_status copy_texts(lc_ctx *cx, const lc_view *views, const uint32_t *codes,
                                      const uint8_t *validity, struct ArrowArray *array)
{
    size_t count = (size_t)array->length, total = 0;
    int32_t *restrict offsets = add_buffer(cx, array, 1, (count + 1) * sizeof(int32_t));
    if (!offsets)
        return LC_NO_MEMORY;
    offsets[0] = 0;
    for (size_t i = 0; i < count; i++) {
        size_t size = views[codes ? codes[i] : i].size;
        total += validity && !lc_bit(validity, i) ? 0 : size;
        offsets[i + 1] = (int32_t)total;
    }
    if (total > INT32_MAX)
        return LC_FAIL(cx, LIMIT_EXCEEDED, "the strings of one column in %zu rows take over 2 GB",
                       count);
    char *restrict data = add_buffer(cx, array, 2, total);
    if (!data)
        return LC_NO_MEMORY;
    for (size_t i = 0; i < count; i++) {
        const lc_view *view = &views[codes ? codes[i] : i];
        if (offsets[i + 1] - offsets[i] <= LC_VIEW_INLINE)
            memcpy(data + offsets[i], view->bytes, LC_VIEW_INLINE); /* may run into the padding */
        else
            lc_view_copy_long(data + offsets[i], view);
    }
    return LC_OK;
}

static lc_status export_texts(lc_ctx *cx, const lc_vector *vector, struct ArrowArray *array)
{
    TRY(start_array(cx, vector->length, 3, 0, array));
    share_validity(array, vector);
    const uint8_t *validity = array->buffers[0];
    if (vector->form == LC_DICTIONARY)
        return copy_texts(cx, vector->values->views, vector->codes, validity, array);
    return copy_texts(cx, vector->views, NULL, validity, array);
}

static lc_status export_values(lc_ctx *cx, const lc_vector *flat, struct ArrowArray *array)
{
    if (flat->type->kind == LC_BOOLEAN) {
        uint8_t *bits = add_buffer(cx, array, 1, lc_bitmap_size(flat->length));
        if (!bits)
            return LC_NO_MEMORY;
        lc_bits_from_bytes(bits, flat->bools, flat->length);
    } else if (flat->type->kind == LC_DECIMAL && lc_type_layout(flat->type) == LC_AS_I64) {
        lc_i128 *restrict wide = add_buffer(cx, array, 1, flat->length * sizeof *wide);
        if (!wide)
            return LC_NO_MEMORY;
        for (size_t i = 0, count = flat->length; i < count; i++)
            wide[i] = flat->i64[i];
    } else if (flat->data) {
        share_buffer(array, 1, flat->data, flat->data_owner);
    }
    return LC_OK;
}

static bool has_own_nulls(const struct ArrowArray *field, const lc_vector *parent)
{
    for (size_t row = 0; row < parent->length; row++)
        if (!lc_bit(field->buffers[0], row) && lc_bit(parent->validity, row))
            return true;
    return false;
}

/* A NOT NULL field is NULL where its struct is. pyarrow cannot cast that, so it gets zeros there;
 * strings and lists are empty already. */
static lc_status fill_required(lc_ctx *cx, const lc_vector *parent, const lc_type *type,
                               struct ArrowArray *field)
{
    if (!field->null_count || type->kind == LC_VOID || !parent->validity ||
        has_own_nulls(field, parent))
        return LC_OK;
    node *self = field->private_data;
    if (!lc_is_nested(type) && lc_type_layout(type) != LC_AS_VIEW) {
        bool is_bits = type->kind == LC_BOOLEAN;
        size_t count = is_bits ? lc_bitmap_size(parent->length) : parent->length;
        size_t width = type->kind == LC_DECIMAL ? sizeof(lc_i128) : lc_type_width(type);
        const uint8_t *validity = self->buffers[0], *from = self->buffers[1];
        SCOPED_BLOCK uint8_t *to = NULL;
        TRY(LC_ALLOC_ZEROED(cx, count * width, &to));
        for (size_t i = 0; i < count; i++)
            if (is_bits)
                to[i] = from[i] & validity[i];
            else if (lc_bit(validity, i))
                memcpy(to + i * width, from + i * width, width);
        lc_drop(self->owners[1]);
        share_buffer(field, 1, to, to);
    }
    self->buffers[0] = NULL;
    field->null_count = 0;
    return LC_OK;
}

static lc_status export_vector(lc_ctx *cx, const lc_vector *vector, struct ArrowArray *array)
{
    lc_layout layout = lc_type_layout(vector->type);
    if (vector->type->kind == LC_VOID) {
        TRY(start_array(cx, vector->length, 0, 0, array));
        array->null_count = array->length;
        return LC_OK;
    }
    if (layout == LC_AS_VIEW && vector->form == LC_DICTIONARY)
        return export_texts(cx, vector, array);
    SCOPED_BLOCK lc_vector *flat = NULL;
    TRY(lc_vector_flatten(cx, vector, &flat));
    if (layout == LC_AS_VIEW)
        return export_texts(cx, flat, array);

    bool map = flat->type->kind == LC_MAP;
    TRY(start_array(cx, flat->length, layout == LC_AS_STRUCT ? 1 : 2, map ? 1 : flat->child_count,
                    array));
    share_validity(array, flat);
    TRY(export_values(cx, flat, array));
    if (map) {
        array = array->children[0];
        TRY(start_array(cx, flat->children[0]->length, 1, 2, array));
    }
    for (size_t i = 0; i < flat->child_count; i++) {
        TRY(export_vector(cx, flat->children[i], array->children[i]));
        if (layout == LC_AS_STRUCT && flat->type->fields[i].required)
            TRY(fill_required(cx, flat, flat->children[i]->type, array->children[i]));
    }
    return LC_OK;
}

lc_status lc_arrow_export_batch(lc_ctx *cx, const lc_batch *batch, struct ArrowArray **out)
{
    SCOPED_BLOCK struct ArrowArray *array = NULL;
    TRY(LC_ALLOC_OBJECT(cx, lc_arrow_array_destroy, &array));
    TRY(start_array(cx, batch->rows, 1, batch->width, array));
    for (size_t i = 0; i < batch->width; i++)
        TRY(export_vector(cx, batch->columns[i], array->children[i]));
    *out = LC_MOVE(&array);
    return LC_OK;
}
