/* convert.c: a tight loop for each type takes the usual spelling, and leaves the rest to value.c.
 *
 * A loop accepts only what could not have changed an inferred column's verdict, so speculation
 * costs nothing here. */
#include "text/convert.h"

#include <float.h>

#include "base/powers.h"
#include "text/values/quick_avx2.h"

/* What a loop needs, apart from the job so that it can stay in registers. */
typedef struct {
    bool avx2;
    size_t width;
    char mark;
    int precision, scale;
    const lc_zone *zone;
    lc_last_date last;
} loop_state;

typedef bool quick_fn(const lc_cell *cell, loop_state *state, void *out);

LC_ALWAYS_INLINE bool quick_long(const lc_cell *cell, loop_state *state, void *out)
{
    return state->avx2 ? lc_quick_integer_avx2(cell, out) : lc_quick_integer(cell, out);
}

LC_ALWAYS_INLINE bool quick_number(const lc_cell *cell, loop_state *state, lc_quick_number *out)
{
    return state->avx2 ? lc_quick_decimal_avx2(cell, state->mark, out)
                       : lc_quick_decimal(cell, state->mark, out);
}

/* INT, SMALLINT or TINYINT. */
LC_ALWAYS_INLINE bool quick_narrow(const lc_cell *cell, loop_state *state, void *out)
{
    int64_t value = 0, limit = INT64_C(1) << (8 * state->width - 1);
    bool found = quick_long(cell, state, &value);
    memcpy(out, &value, state->width);
    return found && value >= -limit && value < limit;
}

LC_ALWAYS_INLINE bool quick_float(const lc_cell *cell, loop_state *state, void *out)
{
    lc_quick_number number;
    uint64_t bits = 0;
    if (!quick_number(cell, state, &number) ||
        (number.digits &&
         !lc_nearest_binary(number.digits, -(int)number.scale, FLT_MANT_DIG, 127, &bits)))
        return false;
    lc_store32(out, (uint32_t)bits | (uint32_t)number.negative << 31);
    return true;
}

LC_ALWAYS_INLINE bool quick_double(const lc_cell *cell, loop_state *state, void *out)
{
    lc_quick_number number;
    uint64_t bits = 0;
    if (!quick_number(cell, state, &number))
        return false;
    if (cell->size <= LC_SURE_DOUBLE_DIGITS) {
        /* Both are exact, so the quotient is rounded once. */
        double value = (double)(int64_t)number.digits / (double)(int64_t)lc_pow10[number.scale];
        bits = lc_load64(&value);
    } else if (!number.digits || !lc_quick_fits_double(&number) ||
               !lc_nearest_binary(number.digits, -(int)number.scale, DBL_MANT_DIG, 1023, &bits)) {
        return false;
    }
    lc_store64(out, bits | (uint64_t)number.negative << 63);
    return true;
}

LC_ALWAYS_INLINE bool quick_wide_decimal(const lc_cell *cell, loop_state *state, void *out)
{
    lc_quick_number number;
    if (!quick_number(cell, state, &number) || (int)number.scale > state->scale ||
        (int)number.whole > state->precision - state->scale)
        return false;
    lc_i128 value = number.digits * lc_pow10[state->scale - (int)number.scale];
    *(lc_i128 *)out = number.negative ? -value : value;
    return true;
}

LC_ALWAYS_INLINE bool quick_decimal(const lc_cell *cell, loop_state *state, void *out)
{
    lc_i128 value = 0;
    bool found = quick_wide_decimal(cell, state, &value);
    *(int64_t *)out = (int64_t)value;
    return found;
}

LC_ALWAYS_INLINE bool quick_boolean(const lc_cell *cell, loop_state *state, void *out)
{
    (void)state;
    return lc_quick_boolean(cell, out);
}

LC_ALWAYS_INLINE bool quick_date(const lc_cell *cell, loop_state *state, void *out)
{
    (void)state;
    return cell->size == 10 && lc_quick_date(cell->data, out);
}

LC_ALWAYS_INLINE bool quick_instant(const lc_cell *cell, loop_state *state, void *out)
{
    int64_t micros;
    bool has_offset;
    if (!lc_quick_time(cell, &state->last, &micros, &has_offset))
        return false;
    *(int64_t *)out = has_offset || !state->zone ? micros : lc_zone_to_instant(state->zone, micros);
    return true;
}

LC_ALWAYS_INLINE bool quick_local_time(const lc_cell *cell, loop_state *state, void *out)
{
    bool has_offset;
    return lc_quick_time(cell, &state->last, out, &has_offset) && !has_offset;
}

/* Makes NULL those of 64 rows whose cells are, and gives a bit for each of the others. Looping over
 * these bits spares a branch that NULLs would make unpredictable. */
LC_ALWAYS_INLINE lc_status find_present(lc_ctx *cx, lc_text_conversion *job, size_t first,
                                        size_t width, uint64_t *out)
{
    lc_vector *vector = job->vector;
    size_t count = LC_MIN(vector->length - first, 64);
    uint64_t present = 0;
    for (size_t i = count; i--;)
        present = 2 * present + (job->cells[first + i].kind != LC_CELL_NULL);
    *out = present;
    if (present == UINT64_MAX >> (64 - count))
        return LC_OK;
    TRY(lc_vector_add_validity(cx, vector));
    memcpy(vector->validity + first / 8, &present, lc_bitmap_size(count));
    memset(vector->bools + first * width, 0, count * width);
    return LC_OK;
}

/* `json_kind` is the kind of JSON value that the loop takes, besides CSV fields. */
LC_ALWAYS_INLINE lc_status convert_by(lc_ctx *cx, lc_text_conversion *job, bool avx2,
                                      quick_fn *quick, size_t width, lc_cell_kind json_kind)
{
    const lc_type *type = job->vector->type;
    loop_state state = {avx2,
                        width,
                        job->records->chunk.file->style.numerals.mark,
                        type->precision,
                        type->scale,
                        job->records->plan->zone};
    const lc_cell *cells = job->cells;
    char *out = job->vector->data;
    for (size_t first = 0; first < job->vector->length; first += 64) {
        uint64_t present;
        TRY(find_present(cx, job, first, width, &present));
        for (; present; present &= present - 1) {
            size_t row = first + (size_t)__builtin_ctzll(present);
            const lc_cell cell = cells[row];
            if (LC_LIKELY((cell.kind == LC_CELL_FIELD || cell.kind == json_kind) &&
                          quick(&cell, &state, out + row * width)))
                continue;
            memset(out + row * width, 0, width);
            TRY(lc_text_convert_cell(cx, job, row));
        }
    }
    return LC_OK;
}

static lc_status convert_slowly(lc_ctx *cx, lc_text_conversion *job)
{
    lc_vector *vector = job->vector;
    memset(vector->data, 0, vector->length * lc_type_width(vector->type));
    for (size_t row = 0; row < vector->length; row++)
        TRY(job->cells[row].kind == LC_CELL_NULL ? lc_text_set_null(cx, vector, row)
                                                 : lc_text_convert_cell(cx, job, row));
    return LC_OK;
}

/* As lc_view_make for a short text, but it reads past the text and so needs no branch. */
LC_ALWAYS_INLINE lc_view short_view(const char *data, uint32_t size)
{
    static const uint8_t masks[2 * LC_VIEW_INLINE] = {255, 255, 255, 255, 255, 255,
                                                      255, 255, 255, 255, 255, 255};
    const uint8_t *mask = masks + LC_VIEW_INLINE - size;
    uint64_t head = lc_load32(data) & lc_load32(mask);
    return (lc_view){.words = {size | head << 32, lc_load64(data + 4) & lc_load64(mask + 4)}};
}

/* Copies in whole strides, for which the padding of both blocks leaves room. */
LC_ALWAYS_INLINE lc_view long_view(const char *data, uint32_t size, char *copy)
{
    for (uint32_t at = 0; at < size; at += LC_PADDING)
        memcpy(copy + at, data + at, LC_PADDING);
    return (lc_view){.words = {size | (uint64_t)lc_load32(data) << 32, (uintptr_t)copy}};
}

/* Long strings are copied. Pointing into the chunk would keep all of it alive while a writer
 * gathers a row group, and the next chunk would have to be read into cold memory. */
static lc_status convert_strings(lc_ctx *cx, lc_text_conversion *job)
{
    lc_vector *vector = job->vector;
    const lc_cell *cells = job->cells;
    size_t count = vector->length, long_size = 0;
    TRY(lc_text_check_verdict(cx, job, 0, count));
    for (size_t row = 0; row < count; row++)
        long_size += cells[row].size > LC_VIEW_INLINE ? cells[row].size : 0;
    SCOPED_BLOCK char *heap = NULL;
    if (long_size)
        TRY(LC_ALLOC(cx, long_size, &heap));
    lc_view *views = vector->views;
    for (size_t row = 0, used = 0; row < count; row++) {
        const lc_cell cell = cells[row];
        if (cell.kind == LC_CELL_NULL) {
            views[row] = (lc_view){.words = {0, 0}};
            TRY(lc_text_set_null(cx, vector, row));
        } else if (cell.size <= LC_VIEW_INLINE) {
            views[row] = short_view(cell.data, cell.size);
        } else {
            views[row] = long_view(cell.data, cell.size, heap + used);
            used += cell.size;
        }
    }
    return lc_vector_hold(cx, vector, heap);
}

LC_ALWAYS_INLINE lc_status convert_flat(lc_ctx *cx, lc_text_conversion *job, bool avx2)
{
    const lc_type *type = job->vector->type;
    bool by_pattern = lc_is_datetime(type) && lc_has_patterns(&job->records->plan->options);
    switch (by_pattern ? LC_VOID : type->kind) {
    case LC_BOOLEAN: return convert_by(cx, job, avx2, quick_boolean, 1, LC_CELL_BOOLEAN);
    case LC_BYTE: return convert_by(cx, job, avx2, quick_narrow, 1, LC_CELL_NUMBER);
    case LC_SHORT: return convert_by(cx, job, avx2, quick_narrow, 2, LC_CELL_NUMBER);
    case LC_INT: return convert_by(cx, job, avx2, quick_narrow, 4, LC_CELL_NUMBER);
    case LC_FLOAT: return convert_by(cx, job, avx2, quick_float, 4, LC_CELL_NUMBER);
    case LC_LONG: return convert_by(cx, job, avx2, quick_long, 8, LC_CELL_NUMBER);
    case LC_DOUBLE: return convert_by(cx, job, avx2, quick_double, 8, LC_CELL_NUMBER);
    case LC_DECIMAL:
        return type->precision <= LC_DECIMAL64_MAX_DIGITS
                   ? convert_by(cx, job, avx2, quick_decimal, 8, LC_CELL_NUMBER)
                   : convert_by(cx, job, avx2, quick_wide_decimal, 16, LC_CELL_NUMBER);
    case LC_DATE: return convert_by(cx, job, avx2, quick_date, 4, LC_CELL_STRING);
    case LC_TIMESTAMP: return convert_by(cx, job, avx2, quick_instant, 8, LC_CELL_STRING);
    case LC_TIMESTAMP_NTZ: return convert_by(cx, job, avx2, quick_local_time, 8, LC_CELL_STRING);
    case LC_STRING: return convert_strings(cx, job);
    default: return convert_slowly(cx, job);
    }
}

#ifdef LC_HAVE_AVX2
LC_AVX2 __attribute__((flatten)) static lc_status convert_flat_avx2(lc_ctx *cx,
                                                                    lc_text_conversion *job)
{
    return convert_flat(cx, job, true);
}
#endif

static lc_status convert_leaf(lc_ctx *cx, lc_text_conversion *job)
{
#ifdef LC_HAVE_AVX2
    if (lc_has_avx2())
        return convert_flat_avx2(cx, job);
#endif
    return convert_flat(cx, job, false);
}

/* ---- Nested types ---- */

static lc_status convert_node(lc_ctx *cx, lc_text_records *records, lc_text_node *node,
                              const lc_text_node *owner, lc_vector **out);

static lc_status convert_shell(lc_ctx *cx, lc_text_conversion *job)
{
    lc_vector *vector = job->vector;
    lc_kind kind = vector->type->kind;
    for (size_t row = 0; row < vector->length; row++) {
        const lc_cell *cell = &job->cells[row];
        if (cell->kind == LC_CELL_NULL)
            TRY(lc_text_set_null(cx, vector, row));
        else if (cell->kind != (kind == LC_ARRAY ? LC_CELL_ARRAY : LC_CELL_OBJECT))
            TRY(lc_text_mismatch(cx, job, row, ""));
        if (kind != LC_STRUCT)
            vector->offsets[row + 1] =
                vector->offsets[row] + (cell->kind >= LC_CELL_OBJECT ? (int32_t)cell->size : 0);
    }
    return LC_OK;
}

static lc_status convert_parts(lc_ctx *cx, lc_text_records *records, lc_text_node *node,
                               lc_vector *vector)
{
    const lc_text_column *column = node->column;
    if (vector->type->kind == LC_STRUCT) {
        for (size_t i = 0; i < vector->child_count; i++) {
            lc_text_node *field;
            TRY(lc_text_node_field(cx, records, node, i, &field));
            TRY(lc_text_node_pad(cx, field, vector->length));
            TRY(convert_node(cx, records, field, node, &vector->children[i]));
        }
        return LC_OK;
    }
    if (column->key && !node->key)
        TRY(lc_text_node_make(cx, records, node, column->key, &node->key));
    if (!node->element)
        TRY(lc_text_node_make(cx, records, node, column->element, &node->element));
    if (node->key)
        TRY(convert_node(cx, records, node->key, NULL, &vector->children[0]));
    return convert_node(cx, records, node->element, NULL, &vector->children[node->key != NULL]);
}

/* `owner` is the struct that the node is a field of. Where that is NULL, its fields may be. */
static lc_status check_required(lc_ctx *cx, const lc_text_conversion *job,
                                const lc_text_node *owner)
{
    const lc_vector *vector = job->vector;
    for (size_t row = 0; vector->validity && row < vector->length; row++) {
        const lc_cell *around = owner && owner->cells.count ? &owner->cells.items[row] : NULL;
        if (lc_bit(vector->validity, row) || (around && around->kind == LC_CELL_NULL))
            continue;
        const char *at = job->cells[row].data || !around ? job->cells[row].data : around->data;
        return lc_fail_at(cx, lc_text_records_place(job->records, at),
                          LC_FAIL(cx, FILE_NULL_IN_REQUIRED_COLUMN,
                                  "column \"%s\" is NOT NULL, but its value is %s",
                                  lc_column_path(job->column).text,
                                  job->cells[row].data ? "NULL" : "missing"));
    }
    return LC_OK;
}

static lc_status convert_node(lc_ctx *cx, lc_text_records *records, lc_text_node *node,
                              const lc_text_node *owner, lc_vector **out)
{
    const lc_text_column *column = node->column;
    const lc_type *type = column->field.type;
    TRY(lc_vector_make(cx, type, node->cells.count, out));
    lc_text_conversion job = {records, column, node->cells.items, *out, column->evidence};
    if (type->kind == LC_VARIANT) {
        TRY(lc_text_convert_variants(cx, &job));
    } else if (lc_is_nested(type)) {
        TRY(convert_shell(cx, &job));
        TRY(convert_parts(cx, records, node, *out));
    } else {
        TRY(convert_leaf(cx, &job));
    }
    return column->field.required ? check_required(cx, &job, owner) : LC_OK;
}

lc_status lc_text_convert(lc_ctx *cx, lc_text_records *records, size_t column, lc_vector **out)
{
    lc_text_node *node;
    TRY(lc_text_records_column(cx, records, column, &node));
    TRY(convert_node(cx, records, node, records->root, out));
    lc_text_records_done(records, node);
    return LC_OK;
}
