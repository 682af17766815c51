/* Deletion vectors: read back whole, and refused when damaged. */
#include <libdeflate.h>

#include "log/deletion_writer.h"
#include "support.h"

enum { CONTAINER = 65536, KEYS = 4, RUN_KEY = 2, ROWS = 3 * CONTAINER + 100 };

/* An array, a bitset, one run, and an array of the last row. */
static bool is_deleted(uint32_t row)
{
    switch (row / CONTAINER) {
    case 0: return row % 1001 == 3;
    case 1: return row % 3 == 0;
    case RUN_KEY: return row % CONTAINER >= 10;
    default: return row == ROWS - 1;
    }
}

static uint32_t count_deleted(uint32_t first, uint32_t count)
{
    uint32_t deleted = 0;
    for (uint32_t row = first; row < first + count; row++)
        deleted += is_deleted(row);
    return deleted;
}

static void add_container(lc_bytes *out, uint32_t key, bool as_run)
{
    uint32_t count = count_deleted(key * CONTAINER, CONTAINER);
    uint8_t bits[CONTAINER / 8] = {0};
    if (as_run) {
        lc_bytes_add(out, (uint16_t[]){1, 10, (uint16_t)(count - 1)}, 6);
        return;
    }
    for (uint32_t low = 0; low < CONTAINER; low++) {
        if (!is_deleted(key * CONTAINER + low))
            continue;
        lc_bit_set(bits, low);
        if (count <= 4096)
            lc_bytes_add(out, &(uint16_t){(uint16_t)low}, 2);
    }
    if (count > 4096)
        lc_bytes_add(out, bits, sizeof bits);
}

/* Delta's magic number and one bucket, in Roaring's portable format. */
static lc_bytes serialize(fixture *f, bool with_runs)
{
    enum { PREFIX = 16 };
    lc_bytes data = lc_bytes_make(f->cx);
    lc_bytes_add(&data, (uint32_t[]){1681511377, 1, 0, 0}, PREFIX);
    if (with_runs)
        lc_bytes_add(&data, (uint16_t[]){12347, KEYS - 1, 1 << RUN_KEY}, 5);
    else
        lc_bytes_add(&data, (uint32_t[]){12346, KEYS}, 8);
    for (uint32_t key = 0; key < KEYS; key++)
        lc_bytes_add(&data,
                     &(uint32_t){key | (count_deleted(key * CONTAINER, CONTAINER) - 1) << 16}, 4);
    size_t offsets = data.size;
    lc_bytes_add(&data, (uint32_t[KEYS]){0}, 4 * KEYS);
    for (uint32_t key = 0; key < KEYS; key++) {
        lc_store32(data.data + offsets + 4 * key, (uint32_t)data.size - PREFIX);
        add_container(&data, key, with_runs && key == RUN_KEY);
    }
    return data;
}

static void add_big_endian(lc_bytes *out, uint32_t value)
{
    lc_bytes_add(out, &(uint32_t){__builtin_bswap32(value)}, 4);
}

static lc_deletion_vector store_vector(fixture *f, lc_str data, int64_t cardinality)
{
    SCOPED(lc_bytes) file = lc_bytes_make(f->cx);
    lc_bytes_add_char(&file, 1);
    add_big_endian(&file, (uint32_t)data.size);
    lc_bytes_add_str(&file, data);
    add_big_endian(&file, libdeflate_crc32(0, data.data, data.size));
    const char *path = write_file(f, "vector.bin", (lc_str){file.data, file.size});
    return (lc_deletion_vector){'p', lc_str_of(path), 1, (int64_t)data.size, cardinality};
}

static lc_status load(fixture *f, lc_deletion_vector vector, uint64_t rows)
{
    lc_row_marks marks;
    TRY(lc_deletion_load(f->cx, f->store, f->folder, &vector, rows, &marks));
    lc_drop(marks.bits);
    return LC_OK;
}

static void every_container_is_unpacked(void **state)
{
    fixture *f = *state;
    for (int with_runs = 0; with_runs <= 1; with_runs++) {
        SCOPED(lc_bytes) data = serialize(f, with_runs);
        lc_deletion_vector vector =
            store_vector(f, (lc_str){data.data, data.size}, count_deleted(0, ROWS));
        lc_row_marks marks;
        OK(lc_deletion_load(f->cx, f->store, f->folder, &vector, ROWS, &marks));
        for (uint32_t row = 0; row < ROWS; row++)
            assert_int_equal(lc_bit(marks.bits, row), is_deleted(row));
        lc_drop(marks.bits);
    }
}

static void a_vector_must_agree_with_the_log_and_the_file(void **state)
{
    fixture *f = *state;
    SCOPED(lc_bytes) data = serialize(f, true);
    int64_t count = count_deleted(0, ROWS);
    lc_deletion_vector good = store_vector(f, (lc_str){data.data, data.size}, count), bad = good;
    FAILS(load(f, good, ROWS - 1), DELTA_DELETION_VECTOR_INVALID_ROW_INDEX, "row 196707");
    bad.cardinality++;
    FAILS(load(f, bad, ROWS), DELTA_DELETION_VECTOR_CARDINALITY_MISMATCH, "vector.bin");
    bad.size--;
    FAILS(load(f, bad, ROWS), DELTA_DELETION_VECTOR_SIZE_MISMATCH, "vector.bin");
    bad.storage = 'x';
    FAILS(load(f, bad, ROWS), DELTA_MALFORMED_DELETION_VECTOR, "storageType \"x\"");

    /* With a checksum that matches, only the unpacking stands between it and a stray write. */
    for (size_t size = 0; size < data.size; size += 1 + size / 4)
        assert_int_equal(load(f, store_vector(f, (lc_str){data.data, size}, count), ROWS),
                         LC_CORRUPT);
    for (size_t at = 0; at < 90; at++) {
        data.data[at] ^= (char)0xa5;
        lc_status status = load(f, store_vector(f, (lc_str){data.data, data.size}, count), ROWS);
        assert_true(status == LC_CORRUPT || (status == LC_OK && at >= 20));
        data.data[at] ^= (char)0xa5;
    }
}

static void packing_takes_the_smallest_containers(void **state)
{
    fixture *f = *state;
    SCOPED_BLOCK uint8_t *bits = NULL;
    SCOPED(lc_bytes) packed = lc_bytes_make(f->cx);
    SCOPED(lc_bytes) expected = serialize(f, true);
    OK(LC_ALLOC(f->cx, lc_bitmap_size(ROWS), &bits));
    memset(bits, 0xff, lc_bitmap_size(ROWS) + LC_PADDING);
    for (uint32_t row = 0; row < ROWS; row++)
        if (!is_deleted(row))
            lc_bit_clear(bits, row);
    OK(lc_deletion_pack(f->cx, &(lc_row_marks){bits, ROWS}, &packed));
    assert_int_equal(packed.size, expected.size);

    SCOPED(lc_deletion_file) file = lc_deletion_file_make(f->cx, 0);
    lc_deletion_vector vector;
    const char *location;
    for (int i = 0; i < 2; i++)
        OK(lc_deletion_file_add(f->cx, &file, (lc_str){packed.data, packed.size},
                                count_deleted(0, ROWS), &vector));
    OK(lc_deletion_location(f->cx, &f->arena, f->folder, &vector, &location));
    OK(lc_store_put(f->cx, f->store, location, (lc_str){file.contents.data, file.contents.size}));
    lc_row_marks marks;
    OK(lc_deletion_load(f->cx, f->store, f->folder, &vector, ROWS, &marks));
    assert_memory_equal(marks.bits, bits, ROWS / 8);
    lc_drop(marks.bits);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(every_container_is_unpacked),
        TEST(a_vector_must_agree_with_the_log_and_the_file),
        TEST(packing_takes_the_smallest_containers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
