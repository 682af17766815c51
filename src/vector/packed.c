/* packed.c: a vector is a header, its validity, a number for each row, and then by its layout:
 *
 *     fixed width   nothing: the numbers are the values
 *     dictionary    the values; the numbers are codes
 *     views         the bytes; the numbers are where each starts, and there is one more
 *     lists         the children; the numbers are offsets, and there is one more
 *     structs       the children; there are no numbers
 *
 * Number i is stored less `base + i * step`, in `width` bytes, which may be none.
 */
#include "vector/packed.h"

#include "vector/reshape.h"

enum { ALIGNMENT = 16, ROWS_FOR_EACH_VALUE = 4 };

typedef struct {
    _Alignas(ALIGNMENT) uint64_t size; /* with all that belongs to it */
    uint64_t length, base, step;
    uint64_t numbers_at, rest_at;
    uint8_t width;
    bool has_validity, is_dictionary;
} header;

static size_t aligned(size_t size)
{
    return (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
}

LC_ALWAYS_INLINE uint64_t load_unsigned(const void *numbers, size_t at, size_t width)
{
    switch (width) {
    case 0: return 0;
    case 1: return ((const uint8_t *)numbers)[at];
    case 2: return ((const uint16_t *)numbers)[at];
    case 4: return ((const uint32_t *)numbers)[at];
    default: return ((const uint64_t *)numbers)[at];
    }
}

LC_ALWAYS_INLINE int64_t load_signed(const void *numbers, size_t at, size_t width)
{
    return (int64_t)(load_unsigned(numbers, at, width) << (64 - 8 * width)) >> (64 - 8 * width);
}

LC_ALWAYS_INLINE void store(void *numbers, size_t at, size_t width, uint64_t value)
{
    switch (width) {
    case 0: break;
    case 1: ((uint8_t *)numbers)[at] = (uint8_t)value; break;
    case 2: ((uint16_t *)numbers)[at] = (uint16_t)value; break;
    case 4: ((uint32_t *)numbers)[at] = (uint32_t)value; break;
    default: ((uint64_t *)numbers)[at] = value;
    }
}

/* Runs a statement with a width as the constant `name`, so that its loops can be vectorized. */
#define WITH_WIDTH(name, width, ...) \
    do {                             \
        if ((width) == 1) {          \
            enum { name = 1 };       \
            __VA_ARGS__;             \
        } else if ((width) == 2) {   \
            enum { name = 2 };       \
            __VA_ARGS__;             \
        } else if ((width) == 4) {   \
            enum { name = 4 };       \
            __VA_ARGS__;             \
        } else {                     \
            enum { name = 8 };       \
            __VA_ARGS__;             \
        }                            \
    } while (0)

/* ---- Packing. It goes over the vector twice: to measure, with nowhere to write, and to write.
 * ---- */

static uint8_t width_for(uint64_t span)
{
    return span <= UINT8_MAX ? 1 : span <= UINT16_MAX ? 2 : span <= UINT32_MAX ? 4 : 8;
}

LC_ALWAYS_INLINE void find_span(const void *numbers, const uint8_t *validity, size_t count,
                                size_t width, header *head)
{
    int64_t least = INT64_MAX, greatest = INT64_MIN;
    for (size_t i = 0; i < count; i++) {
        int64_t value = load_signed(numbers, i, width);
        bool is_valid = !validity || lc_bit(validity, i);
        least = LC_MIN(least, is_valid ? value : INT64_MAX);
        greatest = LC_MAX(greatest, is_valid ? value : INT64_MIN);
    }
    head->base = least > greatest ? 0 : (uint64_t)least;
    head->width = least >= greatest ? 0 : width_for((uint64_t)greatest - head->base);
}

LC_ALWAYS_INLINE void narrow(void *restrict to, size_t to_width, const void *restrict from,
                             size_t from_width, size_t count, uint64_t base)
{
    for (size_t i = 0; i < count; i++)
        store(to, i, to_width, load_unsigned(from, i, from_width) - base);
}

typedef struct {
    lc_arena arena;
    LC_LIST(header) headers; /* depth first */
    size_t next;
} packing;

static void packing_release(packing *self)
{
    lc_arena_release(&self->arena);
}

static size_t text_size(const lc_vector *vector, size_t row)
{
    return lc_vector_is_null(vector, row) ? 0 : vector->views[row].size;
}

/* Returns the size of all the texts. Those of one size need no numbers. */
static size_t measure_texts(const lc_vector *vector, header *head)
{
    size_t total = 0, differs = 0, first = vector->length ? text_size(vector, 0) : 0;
    for (size_t i = 0; i < vector->length; i++) {
        size_t size = text_size(vector, i);
        total += size;
        differs |= size ^ first;
    }
    head->step = differs ? 0 : first;
    head->width = differs ? width_for(total) : 0;
    return total;
}

static size_t numbers_of(const lc_vector *vector, size_t *width)
{
    lc_layout layout = vector->form == LC_FLAT ? lc_type_layout(vector->type) : LC_AS_I32;
    *width = layout == LC_AS_LIST || vector->form != LC_FLAT ? sizeof(int32_t)
                                                             : lc_type_width(vector->type);
    return vector->length + (layout == LC_AS_LIST || layout == LC_AS_VIEW);
}

static bool has_texts(const lc_vector *vector)
{
    return vector->form == LC_FLAT && lc_type_layout(vector->type) == LC_AS_VIEW;
}

static const lc_vector *part_of(const lc_vector *vector, size_t index)
{
    if (vector->form != LC_FLAT)
        return index ? NULL : vector->values;
    return index < vector->child_count ? vector->children[index] : NULL;
}

static lc_status measure(lc_ctx *cx, packing *self, const lc_vector *vector)
{
    header head;
    memset(&head, 0, sizeof head);
    head.length = vector->length;
    head.has_validity = vector->validity != NULL;
    head.is_dictionary = vector->form != LC_FLAT;
    size_t width, count = numbers_of(vector, &width), texts = 0;
    /* Codes, offsets and booleans must be right at NULL rows too. */
    bool all_matter = head.is_dictionary || lc_is_nested(vector->type) || width == 1;
    const uint8_t *validity = all_matter ? NULL : vector->validity;
    if (has_texts(vector))
        texts = measure_texts(vector, &head);
    else if (width == 0 || width > sizeof(uint64_t))
        head.width = (uint8_t)width;
    else if (validity)
        WITH_WIDTH(FROM, width, find_span(vector->data, validity, count, FROM, &head));
    else
        WITH_WIDTH(FROM, width, find_span(vector->data, NULL, count, FROM, &head));
    head.numbers_at = sizeof head + (head.has_validity ? aligned(lc_bitmap_size(head.length)) : 0);
    head.rest_at = head.numbers_at + aligned(count * head.width);
    head.size = head.rest_at + aligned(texts);
    size_t own = self->headers.count;
    TRY(LC_ARENA_PUSH(cx, &self->arena, &self->headers, head));
    for (size_t i = 0; part_of(vector, i); i++) {
        size_t part = self->headers.count;
        TRY(measure(cx, self, part_of(vector, i)));
        self->headers.items[own].size += self->headers.items[part].size;
    }
    return LC_OK;
}

static void write_texts(const lc_vector *vector, const header *head, char *start)
{
    size_t at = 0;
    for (size_t i = 0; i < vector->length; i++) {
        size_t size = text_size(vector, i);
        store(start + head->numbers_at, i, head->width, at);
        memcpy(start + head->rest_at + at, lc_view_str(&vector->views[i]).data, size);
        at += size;
    }
    store(start + head->numbers_at, vector->length, head->width, at);
}

/* Returns its end. */
static char *write_vector(packing *self, const lc_vector *vector, char *start)
{
    const header *head = &self->headers.items[self->next++];
    size_t width, count = numbers_of(vector, &width);
    /* No gap may carry what memory held before to a disk. */
    const size_t ends[] = {head->numbers_at, head->rest_at, head->size};
    for (size_t i = 0; i < LC_COUNT(ends); i++)
        memset(start + ends[i] - ALIGNMENT, 0, ALIGNMENT);
    memcpy(start, head, sizeof *head);
    if (vector->validity)
        memcpy(start + sizeof *head, vector->validity, lc_bitmap_size(vector->length));
    char *numbers = start + head->numbers_at, *rest = start + head->rest_at;
    if (has_texts(vector))
        write_texts(vector, head, start);
    else if (head->width > sizeof(uint64_t) && count)
        memcpy(numbers, vector->data, count * width);
    else if (head->width)
        WITH_WIDTH(FROM, width,
                   WITH_WIDTH(TO, head->width,
                              narrow(numbers, TO, vector->data, FROM, count, head->base)));
    for (size_t i = 0; part_of(vector, i); i++)
        rest = write_vector(self, part_of(vector, i), rest);
    return start + head->size;
}

static bool keeps_dictionary(const lc_vector *vector)
{
    return vector->form == LC_DICTIONARY && lc_type_width(vector->type) >= sizeof(uint64_t) &&
           vector->values->length <= vector->length / ROWS_FOR_EACH_VALUE;
}

lc_status lc_vector_pack(lc_ctx *cx, const lc_vector *vector, size_t most, void **out)
{
    SCOPED(packing) self = {0};
    SCOPED_BLOCK lc_vector *flat = NULL;
    if (!keeps_dictionary(vector)) {
        TRY(lc_vector_flatten(cx, vector, &flat));
        vector = flat;
    }
    TRY(measure(cx, &self, vector));
    size_t size = self.headers.items->size;
    if (size > most)
        return lc_out_of_memory(cx, size);
    if (!(*out = lc_alloc(cx, size, 1)))
        return LC_NO_MEMORY;
    write_vector(&self, vector, *out);
    return LC_OK;
}

/* ---- Taking rows ---- */

typedef struct {
    size_t first;
    const uint32_t *picks;
    size_t count;
} rows;

static size_t row_at(rows r, size_t i)
{
    return r.first + (r.picks ? r.picks[i] : i);
}

static const char *inside(const header *head, uint64_t offset)
{
    return (const char *)head + offset;
}

static uint64_t number_at(const header *head, size_t row)
{
    return head->base + row * head->step +
           load_unsigned(inside(head, head->numbers_at), row, head->width);
}

LC_ALWAYS_INLINE void widen(void *restrict to, size_t to_width, const char *restrict from,
                            size_t from_width, rows r, uint64_t base)
{
    from += r.first * from_width;
    if (r.picks)
        for (size_t i = 0; i < r.count; i++)
            store(to, i, to_width, base + load_unsigned(from, r.picks[i], from_width));
    else
        for (size_t i = 0; i < r.count; i++)
            store(to, i, to_width, base + load_unsigned(from, i, from_width));
}

static void take_numbers(const header *head, rows r, size_t width, char *to)
{
    const char *from = inside(head, head->numbers_at);
    if (width > sizeof(uint64_t))
        for (size_t i = 0; i < r.count; i++)
            memcpy(to + i * sizeof(lc_i128), from + row_at(r, i) * width, sizeof(lc_i128));
    else if (head->width == 0)
        WITH_WIDTH(TO, width, widen(to, TO, from, 0, r, head->base));
    else
        WITH_WIDTH(TO, width,
                   WITH_WIDTH(FROM, head->width, widen(to, TO, from, FROM, r, head->base)));
}

static void take_texts(const header *head, rows r, lc_view *views)
{
    const char *texts = inside(head, head->rest_at);
    for (size_t i = 0; i < r.count; i++) {
        uint64_t start = number_at(head, row_at(r, i));
        views[i] = lc_view_make(texts + start, number_at(head, row_at(r, i) + 1) - start);
    }
}

static lc_status take_validity(lc_ctx *cx, const header *head, rows r, lc_vector *vector)
{
    const uint8_t *bits = (const uint8_t *)(head + 1);
    if (!head->has_validity)
        return LC_OK;
    TRY(lc_vector_add_validity(cx, vector));
    if (!r.picks)
        lc_bits_copy(vector->validity, 0, bits, r.first, r.count);
    for (size_t i = 0; r.picks && i < r.count; i++)
        vector->validity[i / 8] ^= (uint8_t)(!lc_bit(bits, r.first + r.picks[i]) << i % 8);
    return LC_OK;
}

/* Fills the offsets, and turns the rows into those of the elements, whose picks are a block. */
static lc_status take_offsets(lc_ctx *cx, const header *head, rows *r, int32_t *offsets,
                              uint32_t **picks)
{
    for (size_t i = 0; i < r->count; i++)
        offsets[i + 1] = offsets[i] + (int32_t)(number_at(head, row_at(*r, i) + 1) -
                                                number_at(head, row_at(*r, i)));
    size_t total = (size_t)offsets[r->count];
    if (r->picks)
        TRY(LC_ALLOC(cx, total, picks));
    for (size_t i = 0; r->picks && i < r->count; i++) {
        uint32_t element = (uint32_t)number_at(head, row_at(*r, i));
        for (int32_t at = offsets[i]; at < offsets[i + 1]; at++)
            (*picks)[at] = element++;
    }
    *r = (rows){r->picks ? 0 : number_at(head, r->first), *picks, total};
    return LC_OK;
}

static lc_status take_flat(lc_ctx *cx, const void *block, const header *head, const lc_type *type,
                           rows r, lc_vector **out)
{
    SCOPED_BLOCK lc_vector *vector = NULL;
    SCOPED_BLOCK uint32_t *elements = NULL;
    TRY(lc_vector_make(cx, type, r.count, &vector));
    TRY(take_validity(cx, head, r, vector));
    lc_layout layout = lc_type_layout(type);
    if (layout == LC_AS_VIEW) {
        take_texts(head, r, vector->views);
        TRY(lc_vector_hold(cx, vector, block));
    } else if (layout == LC_AS_LIST) {
        TRY(take_offsets(cx, head, &r, vector->offsets, &elements));
    } else if (layout != LC_AS_STRUCT) {
        take_numbers(head, r, lc_type_width(type), vector->data);
    }
    const header *child = (const header *)inside(head, head->rest_at);
    for (size_t i = 0; i < vector->child_count; i++) {
        TRY(take_flat(cx, block, child, type->fields[i].type, r, &vector->children[i]));
        child = (const header *)inside(child, child->size);
    }
    *out = LC_MOVE(&vector);
    return LC_OK;
}

lc_status lc_packed_take(lc_ctx *cx, lc_packed *packed, size_t first, const uint32_t *picks,
                         size_t count, lc_vector **out)
{
    const header *head = packed->block, *values = (const header *)inside(head, head->rest_at);
    rows r = {first, picks, count};
    if (!head->is_dictionary)
        return take_flat(cx, packed->block, head, packed->type, r, out);
    SCOPED_BLOCK lc_vector *vector = NULL;
    if (!packed->dictionary)
        TRY(take_flat(cx, packed->block, values, packed->type, (rows){0, NULL, values->length},
                      &packed->dictionary));
    TRY(lc_vector_make_dictionary(cx, packed->dictionary, count, &vector));
    take_numbers(head, r, sizeof(uint32_t), vector->data);
    TRY(take_validity(cx, head, r, vector));
    *out = LC_MOVE(&vector);
    return LC_OK;
}

void lc_packed_release(lc_packed *packed)
{
    lc_drop(packed->dictionary);
    lc_drop(packed->block);
    *packed = (lc_packed){0};
}
