#include "table/rewrite/patch.h"

#include "vector/reshape.h"

typedef struct {
    const lc_vector *old, *values;
    size_t first;
    const uint32_t *rows;
    size_t count, width;
} patch;

/* To the bit, so that -0.0 does replace 0.0. A MERGE often sets a key to itself. */
static bool changes_nothing(const patch *p)
{
    bool is_text = lc_type_layout(p->old->type) == LC_AS_VIEW;
    for (size_t i = 0; i < p->count; i++) {
        size_t row = p->rows[i], from = p->first + i;
        bool is_null = lc_vector_is_null(p->old, row);
        if (is_null != lc_vector_is_null(p->values, from))
            return false;
        const lc_vector *flat = lc_vector_locate(p->old, &row);
        if (!is_null && (is_text ? !lc_view_equal(&flat->views[row], &p->values->views[from])
                                 : memcmp(flat->bools + row * p->width,
                                          p->values->bools + from * p->width, p->width) != 0))
            return false;
    }
    return true;
}

static lc_status patch_validity(lc_ctx *cx, const patch *p, const uint8_t *old, lc_vector *out)
{
    if (!old && !p->values->validity)
        return LC_OK;
    TRY(lc_vector_add_validity(cx, out));
    if (old && old != out->validity)
        memcpy(out->validity, old, lc_bitmap_size(out->length));
    for (size_t i = 0; i < p->count; i++)
        (lc_vector_is_null(p->values, p->first + i) ? lc_bit_clear : lc_bit_set)(out->validity,
                                                                                 p->rows[i]);
    return LC_OK;
}

/* A copy of a flat vector's data with room after it, for the new values to go in. */
static lc_status copy_data(lc_ctx *cx, const patch *p, const lc_vector *flat, size_t extra,
                           lc_vector **out)
{
    TRY(lc_vector_make(cx, flat->type, flat->length + extra, out));
    memcpy((*out)->data, flat->data, flat->length * p->width);
    if (lc_type_layout(flat->type) != LC_AS_VIEW)
        return LC_OK;
    TRY(lc_vector_share_heaps(cx, *out, flat));
    return lc_vector_share_heaps(cx, *out, p->values);
}

static lc_status patch_dictionary(lc_ctx *cx, const patch *p, lc_vector **out)
{
    size_t known = p->old->values->length;
    SCOPED_BLOCK lc_vector *values = NULL;
    TRY(copy_data(cx, p, p->old->values, p->count, &values));
    memcpy(values->bools + known * p->width, p->values->bools + p->first * p->width,
           p->count * p->width);
    TRY(lc_vector_make_dictionary(cx, values, p->old->length, out));
    memcpy((*out)->codes, p->old->codes, p->old->length * sizeof *p->old->codes);
    for (size_t i = 0; i < p->count; i++)
        (*out)->codes[p->rows[i]] = (uint32_t)(known + i);
    return patch_validity(cx, p, p->old->validity, *out);
}

static bool is_own_block(const void *bytes, const void *owner)
{
    return !bytes || (bytes == owner && !lc_block_is_shared(owner));
}

/* Whether nobody else can see a flat vector's values, which may then be written over. */
static bool is_private(const lc_vector *flat)
{
    return !lc_block_is_shared(flat) && is_own_block(flat->data, flat->data_owner) &&
           is_own_block(flat->validity, flat->validity_owner);
}

static lc_status patch_flat(lc_ctx *cx, const patch *p, lc_vector **out)
{
    SCOPED_BLOCK lc_vector *made = NULL;
    if (p->old->form != LC_FLAT)
        TRY(lc_vector_flatten(cx, p->old, &made));
    const lc_vector *flat = made ?: p->old;
    if (is_private(flat)) {
        *out = lc_retain(flat);
        TRY(lc_vector_share_heaps(cx, *out, p->values));
    } else {
        TRY(copy_data(cx, p, flat, 0, out));
    }
    for (size_t i = 0; i < p->count; i++)
        memcpy((*out)->bools + p->rows[i] * p->width, p->values->bools + (p->first + i) * p->width,
               p->width);
    return patch_validity(cx, p, flat->validity, *out);
}

static lc_status patch_nested(lc_ctx *cx, const patch *p, lc_vector **out)
{
    SCOPED_BLOCK lc_pick *picks = NULL;
    TRY(LC_ALLOC(cx, p->old->length, &picks));
    for (uint32_t row = 0; row < p->old->length; row++)
        picks[row] = (lc_pick){0, row};
    for (size_t i = 0; i < p->count; i++)
        picks[p->rows[i]] = (lc_pick){1, (uint32_t)(p->first + i)};
    lc_vector *sources[] = {(lc_vector *)p->old, (lc_vector *)p->values};
    return lc_vector_interleave(cx, p->old->type, sources, 2, picks, p->old->length, out);
}

lc_status lc_vector_patch(lc_ctx *cx, lc_vector **vector, const lc_vector *values, size_t first,
                          const uint32_t *rows, size_t count)
{
    const lc_vector *old = *vector;
    patch p = {old, values, first, rows, count, lc_type_width(old->type)};
    SCOPED_BLOCK lc_vector *patched = NULL;
    if (count == 0 || (p.width && changes_nothing(&p)))
        return LC_OK;
    if (count == old->length)
        TRY(lc_vector_slice(cx, values, first, count, &patched));
    else if (!p.width)
        TRY(patch_nested(cx, &p, &patched));
    else if (old->form == LC_DICTIONARY && 4 * (old->values->length + count) <= old->length)
        TRY(patch_dictionary(cx, &p, &patched));
    else
        TRY(patch_flat(cx, &p, &patched));
    lc_drop(old);
    *vector = LC_MOVE(&patched);
    return LC_OK;
}
