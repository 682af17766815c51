/* values.c: from vectors in any form to dense values, and from those to the plain encoding. */
#include "parquet/write/values.h"

#include "parquet/gather.h"
#include "vector/view_copy.h"

lc_pq_span lc_pq_span_child(lc_pq_span span, size_t child)
{
    const lc_vector *parent = span.vector;
    if (lc_type_layout(parent->type) != LC_AS_LIST)
        return (lc_pq_span){parent->children[child], span.first, span.count};
    size_t first = (size_t)parent->offsets[span.first];
    return (lc_pq_span){parent->children[child], first,
                        (size_t)parent->offsets[span.first + span.count] - first};
}

lc_pq_span lc_pq_span_descend(const lc_pq_written_leaf *leaf, lc_pq_span rows, size_t depth)
{
    for (size_t i = 1; i < depth && rows.vector->form == LC_FLAT; i++)
        rows = lc_pq_span_child(rows, leaf->steps[i].index);
    return rows;
}

size_t lc_pq_span_null_count(lc_pq_span span)
{
    if (lc_pq_is_constant_null(span.vector) || span.vector->type->kind == LC_VOID)
        return span.count;
    if (!span.vector->validity || span.count == 0)
        return 0;
    const uint8_t *bits = span.vector->validity + span.first / 8;
    size_t skipped = span.first % 8;
    return span.count - (lc_bits_count(bits, skipped + span.count) - lc_bits_count(bits, skipped));
}

size_t lc_pq_span_text_size(lc_pq_span span)
{
    const lc_vector *vector = span.vector;
    size_t size = 0;
    if (vector->form == LC_FLAT && !vector->validity) {
        for (size_t i = 0; i < span.count; i++)
            size += vector->views[span.first + i].size;
        return size;
    }
    const lc_vector *flat = vector->form == LC_FLAT ? vector : vector->values;
    uint32_t rows[LC_PQ_BLOCK];
    while (span.count > 0) {
        size_t count = lc_pq_span_next_rows(&span, rows);
        for (size_t i = 0; i < count; i++)
            size += flat->views[rows[i]].size;
    }
    return size;
}

static size_t list_set_bits(const uint8_t *bitmap, size_t at, size_t end, uint32_t *rows)
{
    size_t count = 0;
    for (; at < end && at % 8; at++)
        if (lc_bit(bitmap, at))
            rows[count++] = (uint32_t)at;
    for (; at + 64 <= end; at += 64)
        for (uint64_t word = lc_load64(bitmap + at / 8); word; word &= word - 1)
            rows[count++] = (uint32_t)at + (uint32_t)__builtin_ctzll(word);
    for (; at < end; at++)
        if (lc_bit(bitmap, at))
            rows[count++] = (uint32_t)at;
    return count;
}

static size_t take_block(lc_pq_span *span)
{
    size_t count = LC_MIN(span->count, (size_t)LC_PQ_BLOCK);
    span->first += count;
    span->count -= count;
    return count;
}

size_t lc_pq_span_next_rows(lc_pq_span *span, uint32_t *rows)
{
    const lc_vector *vector = span->vector;
    size_t first = span->first, count = take_block(span);
    if (lc_pq_is_constant_null(vector) || vector->type->kind == LC_VOID)
        return 0;
    if (vector->form == LC_CONSTANT) {
        memset(rows, 0, count * sizeof *rows);
    } else if (vector->validity) {
        count = list_set_bits(vector->validity, first, first + count, rows);
        const uint32_t *codes = vector->form == LC_DICTIONARY ? vector->codes : NULL;
        for (size_t i = 0; codes && i < count; i++)
            rows[i] = codes[rows[i]];
    } else if (vector->form == LC_DICTIONARY) {
        memcpy(rows, vector->codes + first, count * sizeof *rows);
    } else {
        for (size_t i = 0; i < count; i++)
            rows[i] = (uint32_t)(first + i);
    }
    return count;
}

void lc_pq_values_gather(const lc_pq_written_leaf *leaf, const lc_vector *flat,
                         const uint32_t *rows, size_t count, lc_pq_block *out)
{
    size_t width = lc_type_width(flat->type);
    if (width == leaf->width) {
        lc_pq_gather(flat->data, rows, count, width, out);
        return;
    }
    /* Bytes, shorts and decimals of up to nine digits are all INT32. */
    for (size_t i = 0; i < count; i++)
        out->i32[i] = width == 8   ? (int32_t)flat->i64[rows[i]]
                      : width == 2 ? flat->i16[rows[i]]
                                   : (int32_t)flat->i8[rows[i]];
}

size_t lc_pq_span_next_values(const lc_pq_written_leaf *leaf, lc_pq_span *span, lc_pq_block *room,
                              const void **values)
{
    const lc_vector *vector = span->vector;
    if (vector->form == LC_FLAT && !vector->validity &&
        lc_type_width(vector->type) == leaf->width) {
        *values = vector->bools + span->first * leaf->width;
        return take_block(span);
    }
    uint32_t rows[LC_PQ_BLOCK];
    size_t count = lc_pq_span_next_rows(span, rows);
    if (count > 0)
        lc_pq_values_gather(leaf, vector->form == LC_FLAT ? vector : vector->values, rows, count,
                            room);
    *values = room;
    return count;
}

static uint8_t *write_texts(const lc_view *views, size_t count, uint8_t *out)
{
    for (size_t i = 0; i < count; i++) {
        size_t size = views[i].size;
        /* A short view is its own plain encoding, and a long one starts as that does. */
        memcpy(out, &views[i], sizeof *views);
        if (size > LC_VIEW_INLINE)
            lc_view_copy_long(out + 4, &views[i]);
        out += 4 + size;
    }
    return out;
}

static uint8_t *write_wide_decimals(const lc_i128 *values, size_t count, size_t size, uint8_t *out)
{
    for (size_t i = 0; i < count; i++, out += size) {
        lc_u128 leading = (lc_u128)values[i] << (8 * (16 - size));
        lc_store64(out, __builtin_bswap64((uint64_t)(leading >> 64)));
        lc_store64(out + 8, __builtin_bswap64((uint64_t)leading));
    }
    return out;
}

uint8_t *lc_pq_plain_write(const lc_pq_written_leaf *leaf, const void *values, size_t count,
                           uint8_t *out)
{
    if (leaf->layout == LC_AS_VIEW)
        return write_texts(values, count, out);
    if (leaf->layout == LC_AS_I128)
        return write_wide_decimals(values, count, leaf->plain_size, out);
    memcpy(out, values, count * leaf->width);
    return out + count * leaf->width;
}
