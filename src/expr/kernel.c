/* kernel.c: the small vector operations that the evaluator's loops share. */
#include "expr/eval.h"

lc_status lc_inherit_nulls(lc_ctx *cx, lc_vector *vector, const lc_vector *from)
{
    if (!from->validity || from->validity == vector->validity)
        return LC_OK;
    if (!vector->validity) {
        lc_vector_share_validity(vector, from);
        return LC_OK;
    }
    size_t size = lc_bitmap_size(vector->length);
    const uint8_t *first = vector->validity, *second = from->validity;
    uint8_t *both;
    TRY(LC_ALLOC(cx, size, &both));
    for (size_t i = 0; i < size; i++)
        both[i] = first[i] & second[i];
    lc_drop(vector->validity_owner);
    vector->validity_owner = vector->validity = both;
    return LC_OK;
}

/* Strings stay a dictionary, so that the next function can work on the values too. */
lc_status lc_spread_values(lc_ctx *cx, const lc_vector *input, const lc_vector *results,
                           lc_vector **out)
{
    if (input->form == LC_CONSTANT)
        return lc_vector_make_constant(cx, results, 0, input->length, out);
    SCOPED_BLOCK lc_vector *flat = NULL;
    SCOPED_BLOCK lc_vector *spread = NULL;
    TRY(lc_vector_flatten(cx, results, &flat));
    if (lc_type_layout(flat->type) == LC_AS_VIEW && lc_vector_null_count(flat) == 0) {
        TRY(lc_vector_make_dictionary(cx, flat, input->length, &spread));
        memcpy(spread->codes, input->codes, input->length * sizeof *input->codes);
    } else {
        TRY(lc_vector_gather(cx, flat, input->codes, input->length, &spread));
    }
    if (input->validity && (lc_is_nested(flat->type) || lc_block_is_shared(spread)))
        return lc_vector_mask(cx, spread, input->validity, out);
    TRY(lc_inherit_nulls(cx, spread, input));
    *out = LC_MOVE(&spread);
    return LC_OK;
}

void lc_mark_booleans(const lc_vector *vector, bool wanted, uint8_t *restrict marks)
{
    size_t length = vector->length;
    if (vector->form == LC_CONSTANT) {
        memset(marks, !lc_vector_is_null(vector, 0) && vector->values->bools[0] == wanted, length);
        return;
    }
    if (vector->validity)
        lc_bits_to_bytes(marks, vector->validity, 0, length);
    else
        memset(marks, 1, length);
    uint8_t flip = !wanted;
    const uint8_t *bools = vector->form == LC_FLAT ? vector->bools : vector->values->bools;
    if (vector->form == LC_FLAT)
        for (size_t row = 0; row < length; row++)
            marks[row] &= bools[row] ^ flip;
    else
        for (size_t row = 0; row < length; row++)
            marks[row] &= bools[vector->codes[row]] ^ flip;
}
