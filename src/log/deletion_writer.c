/* deletion_writer.c: each container takes the smallest of Roaring's three forms. */
#include "log/deletion_writer.h"

#include <libdeflate.h>

#include "log/deletion_format.h"

enum { CONTAINER_WORDS = CONTAINER_ROWS / 64, BUCKET_CONTAINERS = 1 << 16 };

typedef struct {
    uint64_t number; /* its first row, divided by CONTAINER_ROWS */
    uint32_t count, runs;
} container;

static uint64_t word_at(const lc_row_marks *marks, uint64_t index)
{
    if (64 * index >= marks->count)
        return 0;
    uint64_t word = lc_load64(marks->bits + 8 * index), left = marks->count - 64 * index;
    return left < 64 ? word & ((UINT64_C(1) << left) - 1) : word;
}

static container measure(const lc_row_marks *marks, uint64_t number)
{
    container found = {number};
    uint64_t before = 0;
    for (size_t i = 0; i < CONTAINER_WORDS; i++) {
        uint64_t word = word_at(marks, number * CONTAINER_WORDS + i);
        if (word) {
            found.count += (uint32_t)__builtin_popcountll(word);
            found.runs += (uint32_t)__builtin_popcountll(word & ~(word << 1 | before));
        }
        before = word >> 63;
    }
    return found;
}

static size_t size_without_runs(const container *c)
{
    return c->count > LARGEST_ARRAY ? CONTAINER_ROWS / 8 : 2 * c->count;
}

static size_t size_of(const container *c)
{
    return LC_MIN(size_without_runs(c), 2 + 4 * (size_t)c->runs);
}

static bool is_runs(const container *c)
{
    return size_of(c) < size_without_runs(c);
}

/* The low bytes of a number, least significant first. */
static void add_number(lc_bytes *out, uint64_t value, size_t size)
{
    lc_bytes_add(out, &value, size);
}

/* A bit that differs from the one before starts a run, or follows the end of one. */
static void add_runs(lc_bytes *out, const lc_row_marks *marks, const container *c)
{
    uint64_t before = 0, start = 0;
    add_number(out, c->runs, 2);
    for (size_t i = 0; i <= CONTAINER_WORDS; i++) {
        uint64_t word = i < CONTAINER_WORDS ? word_at(marks, c->number * CONTAINER_WORDS + i) : 0;
        for (uint64_t edges = word ^ (word << 1 | before); edges; edges &= edges - 1) {
            uint64_t bit = (uint64_t)__builtin_ctzll(edges), row = 64 * i + bit;
            if (word >> bit & 1)
                start = row;
            else
                add_number(out, start | (row - 1 - start) << 16, 4);
        }
        before = word >> 63;
    }
}

static void add_container(lc_bytes *out, const lc_row_marks *marks, const container *c)
{
    if (is_runs(c)) {
        add_runs(out, marks, c);
        return;
    }
    for (size_t i = 0; i < CONTAINER_WORDS; i++) {
        uint64_t word = word_at(marks, c->number * CONTAINER_WORDS + i);
        if (c->count > LARGEST_ARRAY)
            add_number(out, word, 8);
        for (; c->count <= LARGEST_ARRAY && word; word &= word - 1)
            add_number(out, 64 * i + (uint64_t)__builtin_ctzll(word), 2);
    }
}

static void add_roaring(lc_bytes *out, const lc_row_marks *marks, const container *containers,
                        size_t count)
{
    size_t start = out->size;
    bool has_runs = false;
    for (size_t i = 0; i < count; i++)
        has_runs |= is_runs(&containers[i]);
    if (has_runs)
        add_number(out, COOKIE_WITH_RUNS | (count - 1) << 16, 4);
    else
        add_number(out, COOKIE_WITHOUT_RUNS | (uint64_t)count << 32, 8);
    for (size_t first = 0; has_runs && first < count; first += 8) {
        uint64_t flags = 0;
        for (size_t i = first; i < LC_MIN(first + 8, count); i++)
            flags |= (uint64_t)is_runs(&containers[i]) << (i - first);
        add_number(out, flags, 1);
    }
    for (size_t i = 0; i < count; i++)
        add_number(out, containers[i].number % BUCKET_CONTAINERS | (containers[i].count - 1) << 16,
                   4);
    size_t offset = out->size - start + 4 * count;
    for (size_t i = 0; (!has_runs || count >= FEWEST_WITH_OFFSETS) && i < count; i++) {
        add_number(out, offset, 4);
        offset += size_of(&containers[i]);
    }
    for (size_t i = 0; i < count; i++)
        add_container(out, marks, &containers[i]);
}

static uint64_t bucket_of(const container *c)
{
    return c->number / BUCKET_CONTAINERS;
}

lc_status lc_deletion_pack(lc_ctx *cx, const lc_row_marks *marks, lc_bytes *out)
{
    size_t most = (size_t)(marks->count / CONTAINER_ROWS) + 1, count = 0, buckets = 0;
    SCOPED_BLOCK container *containers = NULL;
    TRY(LC_ALLOC(cx, most, &containers));
    for (size_t number = 0; number < most; number++) {
        container found = measure(marks, number);
        if (found.count == 0)
            continue;
        buckets += count == 0 || bucket_of(&containers[count - 1]) != bucket_of(&found);
        containers[count++] = found;
    }
    add_number(out, PORTABLE_MAGIC, 4);
    add_number(out, buckets, 8);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && bucket_of(&containers[end]) == bucket_of(&containers[first]))
            end++;
        add_number(out, bucket_of(&containers[first]), 4);
        add_roaring(out, marks, containers + first, end - first);
    }
    return lc_bytes_check(cx, out);
}

/* ---- Files ---- */

lc_deletion_file lc_deletion_file_make(lc_ctx *cx, uint64_t mark)
{
    lc_deletion_file file = {.contents = lc_bytes_make(cx)};
    uint8_t uuid[16];
    lc_random(cx, uuid, sizeof uuid);
    if (mark)
        lc_store64(uuid, __builtin_bswap64(mark));
    uuid[6] = (uint8_t)((uuid[6] & 0x0f) | 0x40);
    uuid[8] = (uint8_t)((uuid[8] & 0x3f) | 0x80);
    for (size_t i = 0; i < sizeof uuid / 4; i++) {
        uint32_t word = __builtin_bswap32(lc_load32(uuid + 4 * i));
        for (size_t digit = 5; digit-- > 0; word /= 85)
            file.name[5 * i + digit] = Z85_DIGITS[word % 85];
    }
    return file;
}

void lc_deletion_file_release(lc_deletion_file *file)
{
    lc_bytes_release(&file->contents);
}

lc_status lc_deletion_file_add(lc_ctx *cx, lc_deletion_file *file, lc_str packed,
                               int64_t cardinality, lc_deletion_vector *out)
{
    lc_bytes *contents = &file->contents;
    if (contents->size == 0)
        add_number(contents, FILE_VERSION, 1);
    if (contents->size + packed.size > INT32_MAX)
        return LC_FAIL(cx, LIMIT_EXCEEDED, "a file of deletion vectors would exceed 2 GB");
    *out = (lc_deletion_vector){'u',
                                {file->name, sizeof file->name},
                                (int64_t)contents->size,
                                (int64_t)packed.size,
                                cardinality};
    add_number(contents, __builtin_bswap32((uint32_t)packed.size), 4);
    lc_bytes_add_str(contents, packed);
    add_number(contents, __builtin_bswap32(libdeflate_crc32(0, packed.data, packed.size)), 4);
    return lc_bytes_check(cx, contents);
}
