/* The decoders under the Parquet reader, each against bytes made another way. */
#include <libdeflate.h>
#include <lz4.h>
#include <lz4frame.h>
#include <snappy-c.h>

#include "parquet/read/codec.h"
#include "parquet/read/encodings.h"
#include "parquet/read/moves.h"
#include "parquet/read/runs.h"
#include "parquet/read/snappy.h"
#include "support.h"

static uint32_t next_random(uint64_t *seed)
{
    *seed = *seed * 6364136223846793005u + 1442695040888963407u;
    return (uint32_t)(*seed >> 32);
}

static void *room(fixture *f, size_t size)
{
    uint8_t *bytes;
    OK(LC_NEW(f->cx, &f->arena, size + LC_PADDING, &bytes));
    return bytes;
}

static void thrift_reads_what_the_specification_spells(void **state)
{
    fixture *f = *state;
    /* A dictionary page of 3 values, with a checksum, then an unknown map field with a far id. */
    lc_str bytes = LC_STR("\x15\x04\x15\xc8\x01\x15\x64\x15\x01\x3c\x15\x06\x15\x00\x11\x00"
                          "\x0b\xc8\x01\x01\x85\x01k\x02\x00rest");
    lc_pq_page_header header;
    for (size_t size = 0; size < bytes.size - 4; size++)
        assert_int_equal(lc_thrift_read(f->cx, NULL, &lc_pq_page_header_thrift,
                                        &(lc_str){bytes.data, size}, &header),
                         LC_THRIFT_SHORT);
    const char *start = bytes.data;
    assert_int_equal(lc_thrift_read(f->cx, NULL, &lc_pq_page_header_thrift, &bytes, &header), 0);
    assert_true(lc_str_is(bytes, "rest"));
    assert_int_equal(header.type, LC_PQ_DICTIONARY_PAGE);
    assert_int_equal(header.uncompressed_page_size, 100);
    assert_true(header.has_crc && header.crc == -1 && header.dictionary.is_sorted);
    assert_int_equal(header.dictionary.num_values, 3);

    SCOPED(lc_bytes) written = lc_bytes_make(f->cx);
    lc_thrift_write(&written, &lc_pq_page_header_thrift, &header);
    assert_int_equal(written.size, 17);
    assert_memory_equal(written.data, start, 16);
}

static void thrift_refuses_deep_nesting_and_missing_fields(void **state)
{
    fixture *f = *state;
    char nested[1000];
    lc_pq_page_header header;
    memset(nested, 0xfc, sizeof nested);
    assert_int_equal(lc_thrift_read(f->cx, NULL, &lc_pq_page_header_thrift,
                                    &(lc_str){nested, sizeof nested}, &header),
                     LC_THRIFT_TOO_DEEP);
    assert_int_equal(
        lc_thrift_read(f->cx, NULL, &lc_pq_page_header_thrift, &LC_STR("\x15\x04\x00"), &header),
        LC_THRIFT_MALFORMED);
}

static void numbers_unpack_at_every_width_and_start(void **state)
{
    fixture *f = *state;
    enum { COUNT = 75 };
    uint64_t seed = 1, wide[COUNT];
    uint8_t *packed = room(f, COUNT * 8);
    uint32_t *narrow = room(f, COUNT * 4);
    for (size_t i = 0; i < COUNT * 8; i++)
        packed[i] = (uint8_t)next_random(&seed);
    for (unsigned width = 0; width <= 64; width++) {
        size_t first = width % 11;
        lc_pqr_unpack64(packed, COUNT, width, wide);
        if (width <= 32)
            lc_pqr_unpack32(packed, first, COUNT - first, width, narrow);
        for (size_t i = 0; i < COUNT; i++) {
            uint64_t expected = 0;
            for (size_t bit = 0; bit < width; bit++)
                expected |= (uint64_t)lc_bit(packed, i * width + bit) << bit;
            assert_int_equal(wide[i], expected);
            if (width <= 32 && i >= first)
                assert_int_equal(narrow[i - first], expected);
        }
    }
}

static void values_spread_over_their_rows(void **state)
{
    fixture *f = *state;
    enum { ROWS = 101 };
    uint64_t seed = 2;
    uint8_t *valid = room(f, ROWS), *dense = room(f, ROWS * 16), *out = room(f, ROWS * 16);
    const uint8_t zeros[16] = {0};
    for (size_t i = 0; i < ROWS * 16; i++)
        dense[i] = valid[i % ROWS] = (uint8_t)next_random(&seed);
    for (size_t width = 1; width <= 16; width *= 2) {
        lc_pqr_spread(dense, valid, ROWS, width, out);
        for (size_t row = 0, taken = 0; row < ROWS; taken += lc_bit(valid, row++))
            assert_memory_equal(out + row * width,
                                lc_bit(valid, row) ? dense + taken * width : zeros, width);
    }
}

/* Literals, and repeats from every distance, near ones above all. */
static void make_compressible(uint64_t *seed, char *text, size_t size)
{
    for (size_t at = 0; at < size;) {
        size_t length = next_random(seed) % (next_random(seed) % 8 ? 12 : 300) + 1;
        size_t distance = next_random(seed) % (next_random(seed) % 2 ? 24 : 5000);
        for (; length > 0 && at < size; length--, at++)
            text[at] =
                distance % 3 && distance <= at ? text[at - distance] : (char)next_random(seed);
    }
}

static void snappy_agrees_with_the_library_on_sound_and_damaged_blocks(void **state)
{
    fixture *f = *state;
    uint64_t seed = 3;
    for (int round = 0; round < 300; round++) {
        size_t size = next_random(&seed) % 9000 + 1,
               packed_size = snappy_max_compressed_length(size);
        char *text = room(f, size), *packed = room(f, packed_size);
        make_compressible(&seed, text, size);
        for (uint64_t at = 0, number = seed; round % 3 == 0 && at + 8 <= size; at += 8)
            lc_store64(text + at, number += next_random(&seed) >> round % 32);
        for (size_t at = 64; round % 3 == 1 && at + 32 <= size; at += 32) /* long copies */
            memcpy(text + at, text + next_random(&seed) % (at - 32), 20 + at / 32 % 9);
        assert_int_equal(snappy_compress(text, size, packed, &packed_size), SNAPPY_OK);
        for (int flips = 0; flips < 6; flips++) {
            /* Both end where their blocks' padding does, so that a sanitizer sees any excess. */
            SCOPED_BLOCK char *in = lc_alloc(f->cx, packed_size, 1);
            SCOPED_BLOCK uint8_t *out = lc_alloc(f->cx, size, 1);
            size_t written = size;
            bool sound = !snappy_uncompress(packed, packed_size, text, &written) && written == size;
            lc_str block = {memcpy(in + LC_PADDING, packed, packed_size), packed_size};
            assert_true(sound || flips > 0);
            assert_int_equal(lc_pqr_unpack_snappy(block, out + LC_PADDING, size), sound);
            if (sound)
                assert_memory_equal(out + LC_PADDING, text, size);
            packed[next_random(&seed) % packed_size] ^= (char)(1 << next_random(&seed) % 8);
        }
    }
}

static void alp_scales_integers_and_patches_exceptions(void **state)
{
    fixture *f = *state;
    /* 3 doubles; exponent 2, factor 0, one exception; frame 150, 4 bits: 0, 0, 10; -0.0 at 1. */
    lc_str page = LC_STR("\0\0\x03\x03\0\0\0"
                         "\x04\0\0\0"
                         "\x02\0\x01\0"
                         "\x96\0\0\0\0\0\0\0\x04"
                         "\x00\x0a"
                         "\x01\0"
                         "\0\0\0\0\0\0\0\x80");
    lc_pq_schema_element element = {.type = LC_PQ_DOUBLE};
    uint8_t *bytes = memcpy(room(f, page.size), page.data, page.size);
    SCOPED(lc_pqr_extent) values = {.data = bytes, .size = page.size};
    OK(lc_pqr_make_plain(f->cx, &element, LC_PQ_ALP, 3, &values));
    assert_int_equal(values.size, 24);
    assert_memory_equal(values.data, ((double[]){1.5, -0.0, 1.6}), 24);
    SCOPED(lc_pqr_extent) cut = {.data = bytes, .size = page.size - 1};
    FAILS(lc_pqr_make_plain(f->cx, &element, LC_PQ_ALP, 3, &cut), MALFORMED_PARQUET_FILE, "decode");
}

static void check_page(fixture *f, lc_pq_codec codec, lc_str packed, lc_str text)
{
    uint8_t *out = room(f, text.size + 1);
    OK(lc_pqr_decompress(f->cx, codec, packed, out, text.size));
    assert_memory_equal(out, text.data, text.size);
    FAILS(lc_pqr_decompress(f->cx, codec, packed, out, text.size + 1), MALFORMED_PARQUET_FILE,
          "decompress");
}

static void lz4_comes_in_three_framings_and_gzip_in_members(void **state)
{
    fixture *f = *state;
    enum { SIZE = 3000, HALF = SIZE / 2, ROOM = 100000 };
    uint64_t seed = 4;
    char *plain = room(f, SIZE), *packed = room(f, ROOM);
    make_compressible(&seed, plain, SIZE);
    lc_str text = {plain, SIZE};
    size_t size = (size_t)LZ4_compress_default(plain, packed, SIZE, ROOM);
    check_page(f, LC_PQ_LZ4, (lc_str){packed, size}, text);
    size = LZ4F_compressFrame(packed, ROOM, plain, SIZE, NULL);
    check_page(f, LC_PQ_LZ4, (lc_str){packed, size}, text);

    lc_store32(packed, __builtin_bswap32(SIZE));
    size = 4;
    for (size_t at = 0; at < SIZE; at += HALF) {
        uint32_t block = (uint32_t)LZ4_compress_default(plain + at, packed + size + 4, HALF, SIZE);
        lc_store32(packed + size, __builtin_bswap32(block));
        size += 4 + block;
    }
    check_page(f, LC_PQ_LZ4, (lc_str){packed, size}, text);

    struct libdeflate_compressor *gzip = libdeflate_alloc_compressor(1);
    size = libdeflate_gzip_compress(gzip, plain, HALF, packed, SIZE);
    size += libdeflate_gzip_compress(gzip, plain + HALF, HALF, packed + size, SIZE);
    libdeflate_free_compressor(gzip);
    check_page(f, LC_PQ_GZIP, (lc_str){packed, size}, text);
}

#define GROUP(text, how, children, ...)                                                  \
    {                                                                                    \
        LC_STR(text), .repetition = LC_PQ_##how, .num_children = (children), __VA_ARGS__ \
    }
#define MARKED(as) .has_converted_type = true, .converted_type = LC_PQ_CONVERTED_##as
#define LIST GROUP("a", OPTIONAL, 1, MARKED(LIST))
#define INT(text, how) GROUP(text, how, 0, .has_type = true, .type = LC_PQ_INT32)

static void legacy_lists_and_maps_mean_what_the_specification_says(void **state)
{
    fixture *f = *state;
    struct {
        const char *type;
        lc_pq_schema_element elements[6]; /* after the root, which is filled in below */
    } cases[] = {
        {"array<int>", {[1] = INT("a", REPEATED)}},
        {"array<int>", {[1] = LIST, INT("x", REPEATED)}},
        {"array<int>", {[1] = LIST, GROUP("bag", REPEATED, 1), INT("x", OPTIONAL)}},
        {"array<struct<x:int>>", {[1] = LIST, GROUP("array", REPEATED, 1), INT("x", REQUIRED)}},
        {"array<struct<x:int>>", {[1] = LIST, GROUP("a_tuple", REPEATED, 1), INT("x", REQUIRED)}},
        {"array<struct<x:int,y:int>>",
         {[1] = LIST, GROUP("e", REPEATED, 2), INT("x", REQUIRED), INT("y", REQUIRED)}},
        {"array<array<int>>",
         {[1] = LIST, GROUP("array", REPEATED, 1, MARKED(LIST)), INT("array", REPEATED)}},
        {"map<int,int>",
         {[1] = GROUP("a", OPTIONAL, 1, MARKED(MAP_KEY_VALUE)),
          GROUP("map", REPEATED, 2),
          INT("k", REQUIRED),
          INT("v", OPTIONAL)}},
    };
    for (size_t i = 0; i < LC_COUNT(cases); i++) {
        lc_pq_footer footer = {.schema = {cases[i].elements, 1}};
        lc_pqr_node root;
        size_t columns;
        cases[i].elements[0].num_children = 1;
        while (cases[i].elements[footer.schema.count].name.data)
            footer.schema.count++;
        OK(lc_pqr_tree_build(f->cx, &f->arena, &footer, &root, &columns));
        SCOPED(lc_bytes) type = lc_bytes_make(f->cx);
        lc_type_print_simple(&type, root.children->field.type);
        assert_string_equal(lc_label_of(&type).text, cases[i].type);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(thrift_reads_what_the_specification_spells),
        TEST(thrift_refuses_deep_nesting_and_missing_fields),
        TEST(numbers_unpack_at_every_width_and_start),
        TEST(values_spread_over_their_rows),
        TEST(snappy_agrees_with_the_library_on_sound_and_damaged_blocks),
        TEST(alp_scales_integers_and_patches_exceptions),
        TEST(lz4_comes_in_three_framings_and_gzip_in_members),
        TEST(legacy_lists_and_maps_mean_what_the_specification_says),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
