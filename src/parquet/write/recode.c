/* recode.c: a page is made plain first, so that the usual path pays nothing for these. */
#include "parquet/write/recode.h"

#include "base/thrift.h"
#include "parquet/write/rle.h"

enum {
    INTEGERS = 1 << LC_PQ_INT32 | 1 << LC_PQ_INT64,
    FRACTIONS = 1 << LC_PQ_FLOAT | 1 << LC_PQ_DOUBLE,
    FIXED = 1 << LC_PQ_FIXED_LEN_BYTE_ARRAY,
    TEXTS = 1 << LC_PQ_BYTE_ARRAY,
};

static const struct {
    const char *name;
    lc_pq_encoding number;
    int types;
} encodings[] = {
    {"PLAIN", LC_PQ_PLAIN, ~0},
    {"RLE", LC_PQ_RLE, 1 << LC_PQ_BOOLEAN},
    {"DELTA_BINARY_PACKED", LC_PQ_DELTA_BINARY_PACKED, INTEGERS},
    {"DELTA_LENGTH_BYTE_ARRAY", LC_PQ_DELTA_LENGTH_BYTE_ARRAY, TEXTS},
    {"DELTA_BYTE_ARRAY", LC_PQ_DELTA_BYTE_ARRAY, TEXTS | FIXED},
    {"BYTE_STREAM_SPLIT", LC_PQ_BYTE_STREAM_SPLIT, INTEGERS | FRACTIONS | FIXED},
};

lc_status lc_pq_choose_encoding(lc_ctx *cx, lc_pq_written_leaf *leaf)
{
    const char *name = leaf->tuning.encoding ?: "PLAIN";
    for (size_t i = 0; i < LC_COUNT(encodings); i++) {
        if (!lc_name_equal(name, encodings[i].name))
            continue;
        leaf->encoding = encodings[i].number;
        if (encodings[i].types >> leaf->physical & 1)
            return LC_OK;
        return LC_FAIL(cx, INVALID_OPTION, "the encoding %s is not for column \"%s\", which is %s",
                       name, lc_pq_steps_label(cx, leaf->steps, leaf->depth).text,
                       lc_type_name(cx, leaf->field->type).text);
    }
    return LC_FAIL(cx, INVALID_OPTION, "there is no encoding \"%s\"", name);
}

static void add_raw(lc_bytes *out, const uint8_t *data, size_t size)
{
    lc_bytes_add_str(out, (lc_str){(const char *)data, size});
}

static void add_varint(lc_bytes *out, uint64_t value)
{
    uint8_t bytes[10];
    add_raw(out, bytes, (size_t)(lc_varint_write(bytes, value) - bytes));
}

/* ---- DELTA_BINARY_PACKED, of integers of 4 or 8 bytes. Differences wrap at that width. ---- */

enum { MINIBLOCK = 32, MINIBLOCKS = 4, BLOCK = MINIBLOCK * MINIBLOCKS };

static int64_t integer_at(const uint8_t *values, size_t width, size_t index)
{
    return width == 4 ? (int32_t)lc_load32(values + 4 * index)
                      : (int64_t)lc_load64(values + 8 * index);
}

static void add_miniblock(lc_bytes *out, const uint64_t *values, unsigned bits)
{
    unsigned __int128 waiting = 0;
    unsigned held = 0;
    for (size_t i = 0; i < MINIBLOCK; i++) {
        waiting |= (unsigned __int128)values[i] << held;
        for (held += bits; held >= 8; held -= 8, waiting >>= 8)
            lc_bytes_add_char(out, (char)waiting);
    }
}

/* Of the `count` values that follow the first. */
static void add_block(lc_bytes *out, const uint8_t *values, size_t width, size_t count)
{
    uint64_t steps[BLOCK] = {0}, used[MINIBLOCKS] = {0};
    int64_t least = INT64_MAX;
    for (size_t i = 0; i < count; i++) {
        uint64_t step =
            (uint64_t)integer_at(values, width, i + 1) - (uint64_t)integer_at(values, width, i);
        steps[i] = width == 4 ? (uint64_t)(int32_t)step : step;
        least = LC_MIN(least, (int64_t)steps[i]);
    }
    for (size_t i = 0; i < count; i++)
        used[i / MINIBLOCK] |= steps[i] -= (uint64_t)least;
    uint8_t bits[MINIBLOCKS];
    for (size_t i = 0; i < MINIBLOCKS; i++)
        bits[i] = used[i] ? (uint8_t)(64 - __builtin_clzll(used[i])) : 0;
    add_varint(out, lc_zigzag_encode(least));
    add_raw(out, bits, MINIBLOCKS);
    for (size_t i = 0; i < MINIBLOCKS; i++)
        add_miniblock(out, steps + i * MINIBLOCK, bits[i]);
}

static void add_differences(lc_bytes *out, const uint8_t *values, size_t width, size_t count)
{
    add_varint(out, BLOCK);
    add_varint(out, MINIBLOCKS);
    add_varint(out, count);
    add_varint(out, lc_zigzag_encode(count ? integer_at(values, width, 0) : 0));
    for (size_t first = 0; first + 1 < count; first += BLOCK)
        add_block(out, values + first * width, width, LC_MIN(count - first - 1, (size_t)BLOCK));
}

/* ---- The others ---- */

static lc_status add_texts(lc_ctx *cx, const lc_pq_written_leaf *leaf, const uint8_t *plain,
                           size_t count, lc_bytes *out)
{
    bool shares = leaf->encoding == LC_PQ_DELTA_BYTE_ARRAY;
    bool has_lengths = leaf->physical == LC_PQ_BYTE_ARRAY;
    SCOPED(lc_bytes) endings = lc_bytes_make(cx);
    SCOPED_BLOCK uint32_t *prefixes = NULL;
    TRY(LC_ALLOC(cx, 2 * count + 1, &prefixes));
    uint32_t *lengths = prefixes + count, last_size = 0;
    const uint8_t *last = plain;
    for (size_t i = 0; i < count; i++) {
        uint32_t size = has_lengths ? lc_load32(plain) : (uint32_t)leaf->plain_size, same = 0;
        const uint8_t *text = plain + (has_lengths ? 4 : 0);
        while (shares && same < size && same < last_size && text[same] == last[same])
            same++;
        prefixes[i] = same;
        lengths[i] = size - same;
        add_raw(&endings, text + same, size - same);
        last = text;
        last_size = size;
        plain = text + size;
    }
    if (shares)
        add_differences(out, (const uint8_t *)prefixes, 4, count);
    add_differences(out, (const uint8_t *)lengths, 4, count);
    lc_str rest;
    TRY(lc_bytes_view(cx, &endings, &rest));
    lc_bytes_add_str(out, rest);
    return LC_OK;
}

static lc_status add_booleans(lc_ctx *cx, const uint8_t *bitmap, size_t count, lc_bytes *out)
{
    SCOPED_BLOCK uint8_t *runs = NULL;
    TRY(LC_ALLOC(cx, lc_pq_rle_bound(count, 1), &runs));
    uint32_t size = count ? (uint32_t)(lc_pq_rle_write_bitmap(bitmap, count, runs) - runs) : 0;
    add_raw(out, (const uint8_t *)&size, sizeof size);
    add_raw(out, runs, size);
    return LC_OK;
}

lc_status lc_pq_recode(lc_ctx *cx, const lc_pq_written_leaf *leaf, const uint8_t *plain,
                       size_t count, lc_bytes *out)
{
    size_t width = leaf->plain_size;
    switch (leaf->encoding) {
    case LC_PQ_RLE: return add_booleans(cx, plain, count, out);
    case LC_PQ_DELTA_BINARY_PACKED: add_differences(out, plain, width, count); return LC_OK;
    case LC_PQ_BYTE_STREAM_SPLIT:
        for (size_t byte = 0; byte < width; byte++)
            for (size_t i = 0; i < count; i++)
                lc_bytes_add_char(out, (char)plain[i * width + byte]);
        return LC_OK;
    default: return add_texts(cx, leaf, plain, count, out);
    }
}
