/* ranks.c: sampling, and ranking by binary search. */
#include "table/optimize/ranks.h"

#include <stdlib.h>

#include "base/hash.h"

/* Statistics keep less of a string than this, so more could not help to skip. */
enum { LONGEST_TEXT = 96 };

static uint64_t order_of_double(double value)
{
    uint64_t bits;
    if (value != value)
        return UINT64_MAX;
    memcpy(&bits, &value, sizeof bits);
    return bits >> 63 ? ~bits : bits | UINT64_C(1) << 63;
}

/* Of a flat vector's row that is not NULL. */
static inline lc_ordinal ordinal_of(const lc_vector *flat, size_t row)
{
    lc_kind kind = flat->type->kind;
    if (kind == LC_STRING || kind == LC_BINARY) {
        lc_str text = lc_view_str(&flat->views[row]);
        return (lc_ordinal){1, {text.data, LC_MIN(text.size, (size_t)LONGEST_TEXT)}};
    }
    if (lc_is_floating(flat->type))
        return (lc_ordinal){order_of_double(lc_vector_double(flat, row))};
    size_t width = lc_type_width(flat->type);
    if (width > sizeof(int64_t))
        return (lc_ordinal){order_of_double((double)flat->i128[row])};
    int64_t value = width == sizeof(int64_t)   ? flat->i64[row]
                    : width == sizeof(int32_t) ? flat->i32[row]
                                               : (int64_t)lc_vector_integer(flat, row);
    return (lc_ordinal){LC_MAX((uint64_t)value ^ UINT64_C(1) << 63, 1)};
}

static inline lc_ordinal ordinal_at(const lc_vector *vector, size_t row)
{
    if (lc_vector_is_null(vector, row))
        return (lc_ordinal){0, LC_STR("")};
    const lc_vector *flat = lc_vector_locate(vector, &row);
    return ordinal_of(flat, row);
}

/* ---- The sample ---- */

void lc_sample_release(lc_sample *sample)
{
    lc_drop(sample->values);
    lc_arena_release(&sample->arena);
    *sample = (lc_sample){0};
}

static lc_status keep_row(lc_ctx *cx, lc_arena *arena, lc_ordinal *values, size_t width)
{
    for (size_t i = 0; i < width; i++) {
        values[i].text.data = values[i].text.size ? values[i].text.data : "";
        if (values[i].text.size)
            TRY(lc_arena_text(cx, arena, values[i].text, &values[i].text.data));
    }
    return LC_OK;
}

/* Keeps the rows whose lots are at most `most`, and only their texts. */
static lc_status thin(lc_ctx *cx, lc_sample *sample, uint64_t *lots, uint64_t most)
{
    __attribute__((unused)) SCOPED(lc_arena) old = sample->arena; /* kept until all is copied */
    size_t count = sample->rows, width = sample->width;
    sample->arena = (lc_arena){0};
    sample->rows = 0;
    for (size_t row = 0; row < count; row++) {
        lc_ordinal *values = &sample->values[sample->rows * width];
        if (lots[row] > most)
            continue;
        memmove(values, &sample->values[row * width], width * sizeof *values);
        TRY(keep_row(cx, &sample->arena, values, width));
        lots[sample->rows++] = lots[row];
    }
    return LC_OK;
}

/* Each row draws a lot by its number, so the sample is the same on every run. */
lc_status lc_sample_take(lc_ctx *cx, lc_source *source, size_t wanted, lc_sample *out)
{
    SCOPED_BLOCK lc_stream *stream = NULL;
    SCOPED_BLOCK uint64_t *lots = NULL;
    size_t width = out->width = source->schema->field_count;
    TRY(LC_ALLOC(cx, 2 * wanted, &lots));
    TRY(LC_ALLOC(cx, 2 * wanted * width, &out->values));
    TRY(lc_stream_open(cx, source, &stream));
    for (uint64_t most = UINT64_MAX, seen = 0;;) {
        SCOPED(lc_batch) batch = {0};
        TRY(lc_stream_next(cx, stream, &batch));
        if (!batch.rows)
            return LC_OK;
        for (size_t row = 0; row < batch.rows; row++) {
            uint64_t lot = lc_hash_word(++seen);
            if (lot > most)
                continue;
            lc_ordinal *values = &out->values[out->rows * width];
            for (size_t i = 0; i < width; i++)
                values[i] = ordinal_at(batch.columns[i], row);
            TRY(keep_row(cx, &out->arena, values, width));
            lots[out->rows++] = lot;
            while (out->rows == 2 * wanted)
                TRY(thin(cx, out, lots, most /= 2));
        }
    }
}

void lc_sample_pack(lc_bytes *out, const lc_sample *sample, size_t most)
{
    size_t rows = LC_MIN(sample->rows, most);
    lc_pack_number(out, rows);
    for (size_t i = 0; i < rows * sample->width; i++) {
        size_t row = i / sample->width * sample->rows / rows;
        lc_ordinal value = sample->values[row * sample->width + i % sample->width];
        lc_pack_number(out, value.number);
        lc_pack_str(out, value.text);
    }
}

lc_status lc_sample_unpack(lc_ctx *cx, lc_unpacker *in, size_t most, lc_sample *sample)
{
    for (uint64_t left = lc_unpack_below(in, most - sample->rows + 1); left > 0; left--) {
        lc_ordinal *values = &sample->values[sample->rows++ * sample->width];
        for (size_t i = 0; i < sample->width; i++) {
            values[i].number = lc_unpack_number(in);
            values[i].text = lc_unpack_str(in);
        }
        TRY(keep_row(cx, &sample->arena, values, sample->width));
    }
    return LC_OK;
}

/* ---- Ranks ---- */

static inline int compare_texts(lc_str a, lc_str b)
{
    int order = memcmp(a.data, b.data, LC_MIN(a.size, b.size));
    return order ? order : (a.size > b.size) - (a.size < b.size);
}

static int compare_ordinals(const void *left, const void *right)
{
    const lc_ordinal *a = left, *b = right;
    if (a->number != b->number)
        return a->number < b->number ? -1 : 1;
    return compare_texts(a->text, b->text);
}

static lc_status make_room(lc_ctx *cx, lc_arena *arena, size_t count, lc_ranks *ranks)
{
    TRY(LC_NEW(cx, arena, count, &ranks->numbers));
    TRY(LC_NEW(cx, arena, count, &ranks->texts));
    return LC_NEW(cx, arena, count, &ranks->ranks);
}

lc_status lc_ranks_make(lc_ctx *cx, lc_arena *arena, const lc_sample *sample, size_t column,
                        const lc_type *type, unsigned bits, lc_ranks *out)
{
    SCOPED_BLOCK lc_ordinal *sorted = NULL;
    size_t rows = sample->rows, step = (rows >> bits) + 1, room = 2 * (rows / step) + 2;
    TRY(LC_ALLOC(cx, rows + 1, &sorted));
    for (size_t row = 0; row < rows; row++)
        sorted[row] = sample->values[row * sample->width + column];
    qsort(sorted, rows, sizeof *sorted, compare_ordinals);
    *out = (lc_ranks){.is_text = type->kind == LC_STRING || type->kind == LC_BINARY};
    TRY(make_room(cx, arena, room, out));
    for (size_t first = 0, end; first < rows; first = end) {
        /* A range ends between two values, and a frequent value has a range to itself. */
        size_t last = LC_MIN(first + step, rows) - 1, start = last;
        for (end = last + 1; end < rows && !compare_ordinals(&sorted[end], &sorted[last]);)
            end++;
        while (start > first && !compare_ordinals(&sorted[start - 1], &sorted[last]))
            start--;
        if (start > first && end - start > step)
            end = start;
        out->numbers[out->count] = sorted[first].number;
        out->texts[out->count].size = sorted[first].text.size;
        TRY(lc_arena_text(cx, arena, sorted[first].text, &out->texts[out->count].data));
        out->ranks[out->count++] = (uint32_t)(((uint64_t)(first + end - 1) << bits) / (2 * rows));
    }
    return LC_OK;
}

void lc_ranks_pack(lc_bytes *out, const lc_ranks *ranks)
{
    lc_pack_number(out, ranks->is_text);
    lc_pack_number(out, ranks->count);
    for (size_t i = 0; i < ranks->count; i++) {
        lc_pack_number(out, ranks->numbers[i]);
        lc_pack_str(out, ranks->texts[i]);
        lc_pack_number(out, ranks->ranks[i]);
    }
}

lc_status lc_ranks_unpack(lc_ctx *cx, lc_arena *arena, lc_unpacker *in, lc_ranks *out)
{
    out->is_text = lc_unpack_number(in);
    out->count = lc_unpack_count(in);
    TRY(make_room(cx, arena, out->count + 1, out));
    for (size_t i = 0; i < out->count; i++) {
        out->numbers[i] = lc_unpack_number(in);
        out->texts[i] = lc_unpack_str(in);
        out->ranks[i] = (uint32_t)lc_unpack_number(in);
    }
    return LC_OK;
}

static inline uint32_t rank_of(const lc_ranks *ranks, lc_ordinal value)
{
    size_t low = 0;
    if (ranks->is_text && value.number) {
        for (size_t count = ranks->count, half; (half = count / 2); count -= half)
            low += compare_texts(ranks->texts[low + half], value.text) <= 0 ? half : 0;
    } else {
        for (size_t count = ranks->count, half; (half = count / 2); count -= half)
            low += ranks->numbers[low + half] <= value.number ? half : 0;
    }
    return ranks->ranks[low];
}

uint32_t lc_rank_of(const lc_ranks *ranks, lc_ordinal value)
{
    return rank_of(ranks, value);
}

lc_status lc_ranks_of(lc_ctx *cx, const lc_ranks *ranks, const lc_vector *vector, uint32_t *out,
                      size_t stride)
{
    SCOPED_BLOCK uint32_t *known = NULL;
    if (vector->form == LC_DICTIONARY && vector->values->length < vector->length) {
        TRY(LC_ALLOC(cx, vector->values->length, &known));
        for (size_t i = 0; i < vector->values->length; i++)
            known[i] = rank_of(ranks, ordinal_of(vector->values, i));
    }
    for (size_t row = 0; row < vector->length; row++)
        out[row * stride] = known && !lc_vector_is_null(vector, row)
                                ? known[vector->codes[row]]
                                : rank_of(ranks, ordinal_at(vector, row));
    return LC_OK;
}
