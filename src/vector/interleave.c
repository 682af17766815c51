/* interleave.c: one vector from the rows of many. */
#include "vector/reshape.h"
#include "vector/shell.h"

/* A source of any form, laid out so that the loops over picks take few loads. A constant, and a
 * missing source, have a mask of 0 and so give their first row for every other. */
typedef struct {
    const uint8_t *data, *validity;
    const uint32_t *codes; /* or NULL */
    uint32_t row_mask, validity_mask;
} tap;

static tap tap_of(const lc_vector *source)
{
    static const uint8_t zeros[sizeof(lc_view)] = {0}, valid = 1;
    if (!source)
        return (tap){zeros, zeros};
    const lc_vector *flat = source->form == LC_FLAT ? source : source->values;
    const uint8_t *validity = source->form == LC_CONSTANT ? flat->validity : source->validity;
    uint32_t mask = source->form == LC_CONSTANT ? 0 : UINT32_MAX;
    return (tap){flat->bools, validity ?: &valid,
                 source->form == LC_DICTIONARY ? source->codes : NULL, mask, validity ? mask : 0};
}

static lc_status pick_validity(lc_ctx *cx, lc_vector *result, const tap *taps, const lc_pick *picks)
{
    for (size_t first = 0; first < result->length; first += 8) {
        unsigned nulls = 0;
        for (size_t i = first; i < LC_MIN(first + 8, result->length); i++) {
            const tap *from = &taps[picks[i].source];
            nulls |= (unsigned)!lc_bit(from->validity, picks[i].row & from->validity_mask) << i % 8;
        }
        if (nulls && !result->validity)
            TRY(lc_vector_add_validity(cx, result));
        if (result->validity)
            result->validity[first / 8] = (uint8_t)~nulls;
    }
    return LC_OK;
}

LC_ALWAYS_INLINE void pick_width(lc_vector *result, const tap *taps, const lc_pick *picks,
                                 size_t width)
{
    uint8_t *restrict to = result->bools;
    for (size_t i = 0, count = result->length; i < count; i++) {
        const tap *from = &taps[picks[i].source];
        size_t row = from->codes ? from->codes[picks[i].row] : picks[i].row & from->row_mask;
        memcpy(to + i * width, from->data + row * width, width);
    }
}

static lc_status share_picked_heaps(lc_ctx *cx, lc_vector *result, lc_vector *const *sources,
                                    size_t source_count, const lc_pick *picks)
{
    SCOPED_BLOCK bool *shared = NULL;
    TRY(LC_ALLOC_ZEROED(cx, source_count, &shared));
    for (size_t i = 0; i < result->length; i++)
        if (result->views[i].size > LC_VIEW_INLINE)
            shared[picks[i].source] = true;
    for (size_t source = 0; source < source_count; source++)
        if (shared[source])
            TRY(lc_vector_share_heaps(cx, result, sources[source]));
    return LC_OK;
}

/* The picks that reach into the children. They use one more source, a NULL one. */
static lc_status pick_elements(lc_ctx *cx, lc_vector *result, lc_vector *const *sources,
                               size_t source_count, const lc_pick *picks, lc_pick **out,
                               size_t *out_count)
{
    bool list = lc_type_layout(result->type) == LC_AS_LIST;
    LC_LIST(lc_pick) elements = {0};
    lc_status status = LC_OK;
    for (size_t i = 0; i < result->length && !status; i++) {
        lc_pick pick = {(uint32_t)source_count, 0};
        size_t count = !list;
        if (!lc_vector_is_null(result, i)) {
            size_t row = picks[i].row;
            const lc_vector *flat = lc_vector_locate(sources[picks[i].source], &row);
            pick = (lc_pick){picks[i].source, list ? (uint32_t)flat->offsets[row] : (uint32_t)row};
            count = list ? (size_t)(flat->offsets[row + 1] - flat->offsets[row]) : 1;
        }
        status = LC_RESERVE(cx, &elements, count);
        for (; !status && count > 0; count--, pick.row++)
            elements.items[elements.count++] = pick;
        if (list)
            result->offsets[i + 1] = (int32_t)elements.count;
    }
    *out = elements.items;
    *out_count = elements.count;
    return status ? status : lc_check_elements(cx, elements.count);
}

static lc_status pick_children(lc_ctx *cx, lc_vector *result, lc_vector *const *sources,
                               size_t source_count, const lc_pick *picks)
{
    SCOPED_BLOCK lc_pick *elements = NULL;
    SCOPED_BLOCK lc_vector **children = NULL;
    size_t count;
    TRY(pick_elements(cx, result, sources, source_count, picks, &elements, &count));
    TRY(LC_ALLOC_ZEROED(cx, source_count + 1, &children));
    for (size_t child = 0; child < result->child_count; child++) {
        for (size_t i = 0; i < source_count; i++)
            if (sources[i])
                children[i] =
                    (sources[i]->values ? sources[i]->values : sources[i])->children[child];
        TRY(lc_vector_interleave(cx, result->type->fields[child].type, children, source_count + 1,
                                 elements, count, &result->children[child]));
    }
    return LC_OK;
}

lc_status lc_vector_interleave(lc_ctx *cx, const lc_type *type, lc_vector *const *sources,
                               size_t source_count, const lc_pick *picks, size_t count,
                               lc_vector **out)
{
    SCOPED_BLOCK lc_vector *result = NULL;
    SCOPED_BLOCK tap *taps = NULL;
    TRY(lc_vector_make(cx, type, count, &result));
    TRY(LC_ALLOC(cx, source_count + 1, &taps));
    bool any_null = false;
    for (size_t i = 0; i < source_count; i++) {
        taps[i] = tap_of(sources[i]);
        any_null |= taps[i].validity_mask || !lc_bit(taps[i].validity, 0);
    }
    if (any_null)
        TRY(pick_validity(cx, result, taps, picks));

    switch (lc_type_width(type)) {
    case 0: TRY(pick_children(cx, result, sources, source_count, picks)); break;
    case 1: pick_width(result, taps, picks, 1); break;
    case 2: pick_width(result, taps, picks, 2); break;
    case 4: pick_width(result, taps, picks, 4); break;
    case 8: pick_width(result, taps, picks, 8); break;
    default: pick_width(result, taps, picks, 16);
    }
    if (lc_type_layout(type) == LC_AS_VIEW)
        TRY(share_picked_heaps(cx, result, sources, source_count, picks));
    *out = LC_MOVE(&result);
    return LC_OK;
}
