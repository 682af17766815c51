/* import_values.c: Arrow arrays without children, in place where the layouts agree. */
#include <math.h>

#include "base/calendar.h"
#include "vector/arrow/column.h"

static const uint8_t *buffer_at(lc_arrow_rows rows, size_t number, size_t width)
{
    return (const uint8_t *)rows.array->buffers[number] +
           ((size_t)rows.array->offset + rows.first) * width;
}

static lc_status read_in_place(lc_ctx *cx, const lc_arrow_column *column,
                               const lc_arrow_chunk *chunk, lc_arrow_rows rows, lc_vector **out)
{
    const uint8_t *data = buffer_at(rows, 1, column->width);
    if ((uintptr_t)data % column->width == 0)
        return lc_vector_borrow(cx, column->type, rows.count, data, chunk->owner, out);
    TRY(lc_vector_make(cx, column->type, rows.count, out));
    memcpy((*out)->data, data, rows.count * column->width);
    return LC_OK;
}

static float half_to_float(unsigned half)
{
    int exponent = (int)(half >> 10 & 31), fraction = (int)(half & 1023);
    float size = exponent == 31 ? (fraction ? NAN : INFINITY)
                 : exponent     ? ldexpf((float)(fraction + 1024), exponent - 25)
                                : ldexpf((float)fraction, -24);
    return half & 0x8000 ? -size : size;
}

static lc_status does_not_fit(lc_ctx *cx, const lc_arrow_column *column, lc_i128 value)
{
    char text[LC_DECIMAL_TEXT_SIZE];
    int size = (int)lc_decimal_format(value, column->type->scale, text);
    if (column->divide == 1000)
        return lc_hint(
            cx,
            LC_FAIL(cx, ARROW_VALUE_DOES_NOT_FIT,
                    "\"%s\" holds %.*s nanoseconds, but times are kept in whole microseconds",
                    column->path, size, text),
            "Round the column to microseconds first, or allow it: SET lochan.truncateNanoseconds = "
            "true, or lochan.options(truncate_nanoseconds=True) in Python.");
    return LC_FAIL(cx, ARROW_VALUE_DOES_NOT_FIT, "\"%s\" holds %.*s, which does not fit %s",
                   column->path, size, text, lc_type_name(cx, column->type).text);
}

/* False if it needs over 128 bits. */
static bool load_integer(const lc_arrow_column *column, const uint8_t *data, size_t row,
                         lc_i128 *value)
{
    if (column->width <= 8) {
        *value = column->encoding == LC_ARROW_UNSIGNED
                     ? (lc_i128)lc_arrow_unsigned(data, column->width, row)
                     : (lc_i128)lc_arrow_integer(data, column->width, row);
        return true;
    }
    data += row * column->width;
    memcpy(value, data, sizeof *value);
    uint64_t sign = *value < 0 ? UINT64_MAX : 0;
    return column->width == 16 || (lc_load64(data + 16) == sign && lc_load64(data + 24) == sign);
}

static lc_status convert_integers(lc_ctx *cx, const lc_arrow_column *column, lc_arrow_rows rows,
                                  lc_vector *to)
{
    const uint8_t *data = buffer_at(rows, 1, column->width);
    bool decimal = column->type->kind == LC_DECIMAL;
    lc_i128 most = decimal ? lc_pow10[column->type->precision] - 1
                           : ((lc_i128)1 << (8 * lc_type_width(column->type) - 1)) - 1;
    for (size_t row = 0; row < rows.count; row++) {
        lc_i128 stored = 0;
        bool fits = lc_arrow_is_null(rows, row) || load_integer(column, data, row, &stored);
        lc_i128 value = stored * column->multiply;
        if (column->divide > 1) {
            value = (int64_t)stored / column->divide;
            fits = column->rounds_down || value * column->divide == stored;
            value -= value * column->divide > stored;
        }
        if (!fits || value > most || value < -most - !decimal)
            return does_not_fit(cx, column, stored);
        lc_vector_set_integer(to, row, value);
    }
    return LC_OK;
}

/* The usual decimals. Returns false if any row, NULL or not, needs a closer look. */
static bool narrow_decimals(const lc_arrow_column *column, lc_arrow_rows rows, int64_t *restrict to)
{
    const uint8_t *data = buffer_at(rows, 1, 16);
    uint64_t most = (uint64_t)lc_pow10[column->type->precision] - 1, doubt = 0;
    for (size_t row = 0; row < rows.count; row++) {
        uint64_t low = lc_load64(data + 16 * row), high = lc_load64(data + 16 * row + 8);
        doubt |= (high + (low >> 63)) | (low + most > 2 * most);
        to[row] = (int64_t)low;
    }
    return !doubt;
}

static lc_status read_numbers(lc_ctx *cx, const lc_arrow_column *column,
                              const lc_arrow_chunk *chunk, lc_arrow_rows rows, lc_vector **out)
{
    if (column->encoding != LC_ARROW_UNSIGNED && column->type->kind != LC_DECIMAL &&
        column->width == lc_type_width(column->type) && column->multiply == column->divide)
        return read_in_place(cx, column, chunk, rows, out);

    TRY(lc_vector_make(cx, column->type, rows.count, out));
    if (column->encoding == LC_ARROW_FLOAT) {
        for (size_t row = 0; row < rows.count; row++)
            (*out)->f32[row] =
                half_to_float((unsigned)lc_arrow_unsigned(buffer_at(rows, 1, 2), 2, row));
        return LC_OK;
    }
    if (column->width == 16 && lc_type_width(column->type) == 8 &&
        narrow_decimals(column, rows, (*out)->i64))
        return LC_OK;
    return convert_integers(cx, column, rows, *out);
}

static lc_status check_each_text(lc_ctx *cx, const lc_arrow_column *column, lc_arrow_rows rows,
                                 lc_vector *to)
{
    for (size_t row = 0; row < rows.count; row++) {
        lc_str text = lc_view_str(&to->views[row]);
        if (lc_arrow_is_null(rows, row))
            to->views[row] = (lc_view){0};
        else if (lc_utf8_valid_prefix(text) < text.size)
            return LC_FAIL(cx, ARROW_INVALID_INPUT,
                           "\"%s\" holds a string that is not UTF-8: \"%.*s\"", column->path,
                           LC_SHOW(text));
    }
    return LC_OK;
}

LC_ALWAYS_INLINE lc_status read_bytes(lc_ctx *cx, const lc_arrow_column *column, lc_arrow_rows rows,
                                      size_t width, lc_vector *to)
{
    const uint8_t *offsets = buffer_at(rows, 1, width);
    const char *data = rows.array->buffers[2];
    int64_t first = lc_arrow_integer(offsets, width, 0),
            last = lc_arrow_integer(offsets, width, rows.count);
    int64_t total = lc_arrow_integer(offsets, width, (size_t)rows.array->length - rows.first);
    if (first < 0 || last > total || (!data && last > 0))
        return lc_arrow_invalid(cx, column, "offsets outside its data");
    data = data ? data : "";

    lc_view *restrict views = to->views;
    bool splits_character = false;
    int64_t start = first;
    for (size_t row = 0; row < rows.count; row++) {
        int64_t end = lc_arrow_integer(offsets, width, row + 1);
        if (LC_UNLIKELY(end < start || end > last || end - start > INT32_MAX))
            return lc_arrow_invalid(cx, column, "offsets out of order, or a value of over 2 GB");
        lc_view view = lc_view_make(data + start, (size_t)(end - start));
        splits_character |= (view.words[0] >> 32 & 0xc0) == 0x80;
        views[row] = view;
        start = end;
    }
    lc_str all = {data + first, (size_t)(last - first)};
    if (column->type->kind == LC_STRING &&
        (splits_character || lc_utf8_valid_prefix(all) < all.size))
        return check_each_text(cx, column, rows, to);
    return LC_OK;
}

static lc_status read_byte_views(lc_ctx *cx, const lc_arrow_column *column, lc_arrow_rows rows,
                                 lc_vector *to)
{
    const uint8_t *view = buffer_at(rows, 1, 16);
    size_t heaps = (size_t)rows.array->n_buffers - 3;
    for (size_t row = 0; row < rows.count; row++, view += 16) {
        size_t size = lc_arrow_is_null(rows, row) ? 0 : lc_load32(view);
        const char *data = (const char *)view + 4;
        if (size > LC_VIEW_INLINE) {
            size_t heap = lc_load32(view + 8), offset = lc_load32(view + 12);
            if (size > INT32_MAX || heap >= heaps ||
                (int64_t)(offset + size) >
                    lc_arrow_integer(rows.array->buffers[2 + heaps], 8, heap))
                return lc_arrow_invalid(cx, column, "a view outside its data");
            data = (const char *)rows.array->buffers[2 + heap] + offset;
        }
        to->views[row] = lc_view_make(data, size);
    }
    return column->type->kind == LC_STRING ? check_each_text(cx, column, rows, to) : LC_OK;
}

static lc_status read_views(lc_ctx *cx, const lc_arrow_column *column, lc_arrow_rows rows,
                            lc_vector *to)
{
    if (column->encoding == LC_ARROW_BYTE_VIEWS)
        return read_byte_views(cx, column, rows, to);
    if (column->encoding == LC_ARROW_BYTES)
        return column->width == 4 ? read_bytes(cx, column, rows, 4, to)
                                  : read_bytes(cx, column, rows, 8, to);
    const char *data = column->width ? (const char *)buffer_at(rows, 1, column->width) : "";
    for (size_t row = 0; row < rows.count; row++)
        to->views[row] = lc_view_make(data + row * column->width, column->width);
    return LC_OK;
}

lc_status lc_arrow_read_values(lc_ctx *cx, const lc_arrow_column *column,
                               const lc_arrow_chunk *chunk, lc_arrow_rows rows, lc_vector **out)
{
    if (!rows.array->buffers[1] && !(column->encoding == LC_ARROW_FIXED_BYTES && !column->width))
        return lc_arrow_invalid(cx, column, "no data");
    if (column->encoding == LC_ARROW_BITS) {
        TRY(lc_vector_make(cx, column->type, rows.count, out));
        lc_bits_to_bytes((*out)->bools, rows.array->buffers[1],
                         (size_t)rows.array->offset + rows.first, rows.count);
        return LC_OK;
    }
    if (lc_type_layout(column->type) != LC_AS_VIEW)
        return read_numbers(cx, column, chunk, rows, out);
    TRY(lc_vector_make(cx, column->type, rows.count, out));
    TRY(lc_vector_hold(cx, *out, chunk->owner));
    return read_views(cx, column, rows, *out);
}
