#include "parquet/read/values.h"

#include "parquet/gather.h"
#include "parquet/read/encodings.h"
#include "parquet/read/moves.h"

/* Room for a segment's values of any width, and for the loops that run past them. */
typedef lc_view scratch[LC_PQR_STEP + LC_PADDING / sizeof(lc_view)];
typedef uint32_t code_scratch[LC_PQR_STEP + LC_PADDING / sizeof(uint32_t)];

static lc_status too_few(lc_ctx *cx)
{
    return LC_PQR_DAMAGED(cx, "a page is damaged: it holds too few values");
}

/* ---- The output ---- */

void lc_pqr_output_release(lc_pqr_output *output)
{
    lc_drop(LC_MOVE(&output->vector));
}

lc_status lc_pqr_output_finish(lc_ctx *cx, lc_pqr_output *output, lc_vector **out)
{
    if (!output->vector)
        return lc_vector_make(cx, output->type, 0, out);
    output->vector->length = output->length;
    *out = LC_MOVE(&output->vector);
    return LC_OK;
}

/* Moves the rows so far to a flat vector. */
static lc_status remake(lc_ctx *cx, lc_pqr_output *output, size_t capacity)
{
    SCOPED_BLOCK lc_vector *old = LC_MOVE(&output->vector);
    TRY(lc_vector_make(cx, output->type, capacity, &output->vector));
    size_t width = lc_type_width(output->type);
    if (old->form == LC_DICTIONARY)
        lc_pq_gather(old->values->data, old->codes, output->length, width, output->vector->data);
    else
        memcpy(output->vector->data, old->data, output->length * width);
    if (old->validity) {
        TRY(lc_vector_add_validity(cx, output->vector));
        lc_bits_copy(output->vector->validity, 0, old->validity, 0, output->length);
    }
    return lc_vector_share_heaps(cx, output->vector, old);
}

static lc_status make_room(lc_ctx *cx, lc_pqr_output *output, const lc_pqr_values *values,
                           const lc_pqr_segment *segment)
{
    size_t needed = output->length + segment->rows;
    const lc_vector *vector = output->vector, *dictionary = values->dictionary;
    if (!vector) {
        size_t capacity = LC_MAX(output->expected, needed);
        if (output->takes_codes && dictionary && dictionary->length > 0)
            return lc_vector_make_dictionary(cx, dictionary, capacity, &output->vector);
        return lc_vector_make(cx, output->type, capacity, &output->vector);
    }
    if (needed > vector->length)
        return remake(cx, output, LC_MAX(needed, vector->length * 2));
    if (vector->form == LC_DICTIONARY && !dictionary && segment->count > 0)
        return remake(cx, output, vector->length);
    return LC_OK;
}

/* ---- Codes ---- */

static lc_status read_codes(lc_ctx *cx, lc_pqr_values *values, const lc_pqr_segment *segment,
                            lc_vector *vector, void *out)
{
    code_scratch dense, spread;
    bool keeps_codes = vector->form == LC_DICTIONARY, has_nulls = segment->count < segment->rows;
    uint32_t *codes = keeps_codes && !has_nulls ? out : dense;
    if (!(segment->picks ? lc_pqr_runs_pick(&values->codes, segment->span, segment->picks,
                                            segment->count, codes)
                         : lc_pqr_runs_read(&values->codes, segment->count, codes)))
        return too_few(cx);
    if (!lc_pqr_all_below(codes, segment->count, values->dictionary->length))
        return LC_PQR_DAMAGED(cx, "a page is damaged: a code lies outside its dictionary");
    if (has_nulls) {
        codes = keeps_codes ? out : spread;
        lc_pqr_spread(dense, segment->valid, segment->rows, sizeof *codes, codes);
    }
    if (keeps_codes)
        return LC_OK;
    lc_pq_gather(values->dictionary->data, codes, segment->rows, lc_type_width(vector->type), out);
    return lc_vector_share_heaps(cx, vector, values->dictionary);
}

/* ---- Plain strings ---- */

/* A plain string starts just as its view does: with its size and its first bytes. */
static inline lc_view view_at(const uint8_t *at, size_t size)
{
    static const uint8_t ones_then_zeros[32] = {255, 255, 255, 255, 255, 255, 255, 255,
                                                255, 255, 255, 255, 255, 255, 255, 255};
    const uint8_t *mask = ones_then_zeros + LC_VIEW_INLINE - LC_MIN(size, LC_VIEW_INLINE);
    uint64_t tail = lc_load64(at + 8) & lc_load64(mask + 8);
    return (lc_view){.words = {lc_load64(at) & lc_load64(mask),
                               size > LC_VIEW_INLINE ? (uintptr_t)(at + 4) : tail}};
}

static bool skip_strings(lc_pqr_values *values, size_t count)
{
    const uint8_t *data = values->bytes.data;
    size_t at = values->at, end = values->bytes.size;
    /* Where they have one size, as keys often do, no load has to wait for the one before. */
    size_t size = lc_load32(data + at);
    for (; count > 0 && at <= end && lc_load32(data + at) == size; count--)
        at += 4 + size;
    for (; count > 0 && at <= end; count--)
        at += 4 + (size_t)lc_load32(data + at);
    values->at = at;
    return at <= end;
}

/* `sizes` gets the OR of theirs. */
static bool take_strings(lc_pqr_values *values, size_t count, lc_view *restrict out, size_t *sizes)
{
    const uint8_t *data = values->bytes.data;
    size_t at = values->at, end = values->bytes.size, all = 0;
    for (size_t i = 0; i < count && at <= end; i++) {
        size_t size = lc_load32(data + at);
        out[i] = view_at(data + at, size);
        all |= size;
        at += 4 + size;
    }
    *sizes = all;
    values->at = at;
    return at <= end;
}

static bool pick_strings(lc_pqr_values *values, const lc_pqr_segment *segment, lc_view *out)
{
    size_t passed = 0, sizes;
    for (size_t i = 0; i < segment->count; passed = segment->picks[i++] + 1)
        if (!skip_strings(values, segment->picks[i] - passed) ||
            !take_strings(values, 1, &out[i], &sizes))
            return false;
    return skip_strings(values, segment->span - passed);
}

static bool is_utf8(lc_str text)
{
    return lc_utf8_valid_prefix(text) == text.size;
}

static lc_status check_utf8(lc_ctx *cx, const lc_view *views, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        lc_str text = lc_view_str(&views[i]);
        size_t valid = lc_utf8_valid_prefix(text);
        if (valid < text.size)
            return LC_FAIL(cx, PARQUET_CONVERSION_FAILURE,
                           "a string is not valid UTF-8: it has the byte 0x%02X after \"%.*s\"",
                           (uint8_t)text.data[valid], LC_SHOW(((lc_str){text.data, valid})));
    }
    return LC_OK;
}

static lc_status read_views(lc_ctx *cx, lc_pqr_values *values, const lc_pqr_segment *segment,
                            lc_view *out)
{
    const char *start = (const char *)values->bytes.data + values->at;
    size_t width = values->conversion->width, first = values->at, sizes = SIZE_MAX;
    if (width > 0) {
        TRY(lc_pqr_values_skip(cx, values, segment->span));
        for (size_t i = 0; i < segment->count; i++)
            out[i] = lc_view_make(start + (segment->picks ? segment->picks[i] : i) * width, width);
    } else if (!(segment->picks ? pick_strings(values, segment, out)
                                : take_strings(values, segment->count, out, &sizes))) {
        return too_few(cx);
    }
    if (values->conversion->type->kind != LC_STRING)
        return LC_OK;
    /* Sizes below 128 are ASCII, so they cannot complete a string's broken character. */
    if (sizes < 128 && is_utf8((lc_str){start, values->at - first}))
        return LC_OK;
    return check_utf8(cx, out, segment->count);
}

static lc_status keep_strings(lc_ctx *cx, const lc_pqr_values *values, lc_pqr_output *output,
                              size_t rows)
{
    lc_vector *vector = output->vector;
    if (!output->copies_strings)
        return lc_vector_hold(cx, vector, values->bytes.block);
    for (size_t row = output->length; row < output->length + rows; row++)
        if (vector->views[row].size > LC_VIEW_INLINE)
            TRY(lc_vector_set_text(cx, vector, row, lc_view_str(&vector->views[row])));
    return LC_OK;
}

/* ---- Plain values ---- */

/* Each step that is needed writes to scratch space, but the last to `out`. */
static lc_status read_plain(lc_ctx *cx, lc_pqr_values *values, const lc_pqr_segment *segment,
                            void *out)
{
    scratch taken, converted;
    const lc_pqr_conversion *conversion = values->conversion;
    bool has_nulls = segment->count < segment->rows;
    const void *dense = values->bytes.data + values->at;
    void *into = conversion->is_copy && !has_nulls ? out : taken;
    if (conversion->has_views) {
        TRY(read_views(cx, values, segment, into));
        dense = into;
    } else {
        TRY(lc_pqr_values_skip(cx, values, segment->span));
        if (segment->picks) {
            lc_pq_gather(dense, segment->picks, segment->count, conversion->width, into);
            dense = into;
        }
    }
    if (!conversion->is_copy) {
        into = has_nulls ? converted : out;
        if (lc_pqr_drops_nanos(conversion, dense, segment->count))
            lc_warn_once(
                cx, "a Parquet file has times with nanoseconds, which are cut to microseconds");
        if (!lc_pqr_convert(conversion, dense, segment->count, into))
            return LC_FAIL(cx, PARQUET_CONVERSION_FAILURE, "a value does not fit the type %s",
                           lc_type_name(cx, conversion->type).text);
        dense = into;
    }
    size_t width = lc_type_width(conversion->type);
    if (has_nulls)
        lc_pqr_spread(dense, segment->valid, segment->rows, width, out);
    else if (dense != out)
        memcpy(out, dense, segment->rows * width);
    return LC_OK;
}

lc_status lc_pqr_values_skip(lc_ctx *cx, lc_pqr_values *values, size_t count)
{
    if (count == 0 || !values->conversion->type)
        return LC_OK;
    if (values->dictionary)
        return lc_pqr_runs_skip(&values->codes, count) ? LC_OK : too_few(cx);
    if (values->conversion->width == 0)
        return skip_strings(values, count) ? LC_OK : too_few(cx);
    values->at += count * values->conversion->width;
    return values->at <= values->bytes.size ? LC_OK : too_few(cx);
}

lc_status lc_pqr_values_read(lc_ctx *cx, lc_pqr_values *values, const lc_pqr_segment *segment,
                             lc_pqr_output *output)
{
    if (!output->type || segment->rows == 0)
        return LC_OK;
    TRY(make_room(cx, output, values, segment));
    lc_vector *vector = output->vector;
    size_t width = vector->form == LC_DICTIONARY ? sizeof(uint32_t) : lc_type_width(output->type);
    uint8_t *out = vector->bools + output->length * width;
    if (segment->count < segment->rows)
        TRY(lc_vector_add_validity(cx, vector));
    if (segment->count == 0) {
        TRY(lc_pqr_values_skip(cx, values, segment->span));
        lc_bits_fill(vector->validity, output->length, segment->rows, false);
        memset(out, 0, segment->rows * width);
    } else if (values->dictionary) {
        TRY(read_codes(cx, values, segment, vector, out));
    } else {
        TRY(read_plain(cx, values, segment, out));
        if (lc_type_layout(output->type) == LC_AS_VIEW)
            TRY(keep_strings(cx, values, output, segment->rows));
    }
    if (segment->count > 0 && segment->count < segment->rows)
        lc_bits_copy(vector->validity, output->length, segment->valid, 0, segment->rows);
    output->length += segment->rows;
    return LC_OK;
}

/* ---- Pages ---- */

void lc_pqr_values_release(lc_pqr_values *values)
{
    lc_pqr_extent_release(&values->bytes);
}

static lc_status decode_dictionary(lc_ctx *cx, const lc_pqr_pages *pages, lc_vector **out)
{
    SCOPED(lc_pqr_page) page = {0};
    SCOPED(lc_pqr_values) values = {0};
    TRY(lc_pqr_pages_load_dictionary(cx, pages, &page));
    TRY(lc_pqr_values_open(cx, pages, &page, &values));
    if (page.count > values.bytes.size)
        return too_few(cx);
    SCOPED(lc_pqr_output) output = {values.conversion->type, .expected = page.count};
    for (size_t done = 0; done < page.count; done += LC_PQR_STEP) {
        size_t step = LC_MIN(page.count - done, LC_PQR_STEP);
        TRY(lc_pqr_values_read(cx, &values, &(lc_pqr_segment){step, NULL, step, step}, &output));
    }
    return lc_pqr_output_finish(cx, &output, out);
}

/* Two threads that race both decode it, which takes no longer than waiting would. */
lc_status lc_pqr_dictionary(lc_ctx *cx, const lc_pqr_pages *pages, const lc_vector **out)
{
    lc_vector *known = atomic_load(&pages->chunk->dictionary);
    if (!known) {
        SCOPED_BLOCK lc_vector *made = NULL;
        TRY(decode_dictionary(cx, pages, &made));
        if (atomic_compare_exchange_strong(&pages->chunk->dictionary, &known, made))
            known = LC_MOVE(&made);
    }
    *out = known;
    return LC_OK;
}

lc_status lc_pqr_values_open(lc_ctx *cx, const lc_pqr_pages *pages, lc_pqr_page *page,
                             lc_pqr_values *out)
{
    const lc_pqr_leaf *leaf = pages->chunk->leaf;
    *out = (lc_pqr_values){&leaf->conversion, page->values};
    page->values = (lc_pqr_extent){0};
    if (!leaf->conversion.type || out->bytes.size == 0)
        return LC_OK;
    if (!lc_pq_is_coded(page->encoding))
        return lc_pqr_make_plain(cx, leaf->node->element, page->encoding, page->count, &out->bytes);
    if (out->bytes.data[0] > 32)
        return LC_PQR_DAMAGED(cx, "a page is damaged: its codes are wider than 32 bits");
    out->codes = lc_pqr_runs_make(out->bytes.data + 1, out->bytes.size - 1, out->bytes.data[0]);
    return lc_pqr_dictionary(cx, pages, &out->dictionary);
}
