/* deletion.c: a deletion vector, in a file or inline. Packing what was read must change nothing. */
#include "fuzz.h"

#include "log/deletion_format.h"
#include "log/deletion_writer.h"

enum { PACKED, WHOLE_FILE, INLINE, FORM_COUNT, MOST_ROWS = 6 * CONTAINER_ROWS };

/* What the log would say. */
typedef struct {
    uint32_t form, rows, cardinality;
} lead;

static lc_status load(trial *t, lead said, lc_str bytes, lc_row_marks *out)
{
    SCOPED(lc_deletion_file) file = lc_deletion_file_make(t->cx, 0);
    lc_deletion_vector vector = {'i', bytes, -1, (int64_t)(bytes.size / 5 * 4), said.cardinality};
    const char *location;
    if (said.form % FORM_COUNT != INLINE) {
        TRY(lc_deletion_file_add(t->cx, &file, bytes, said.cardinality, &vector));
        MUST(lc_deletion_location(t->cx, &t->arena, "/t", &vector, &location));
        files_put(location, (lc_str){file.contents.data, file.contents.size});
    }
    if (said.form % FORM_COUNT == WHOLE_FILE) {
        files_put(location, bytes);
        vector.offset = (int8_t)(said.form >> 8) + 1;
        vector.size += (int8_t)(said.form >> 16) - 9;
    }
    return lc_deletion_load(t->cx, t->store, "/t", &vector, said.rows % MOST_ROWS, out);
}

static bool run(trial *t, lc_str input)
{
    SCOPED(lc_bytes) packed = lc_bytes_make(t->cx);
    lc_row_marks marks, again;
    lead said;
    memcpy(&said, input.data, sizeof said);
    if (!WORKS(load(t, said, after(input, sizeof said), &marks)))
        return false;
    said.form = PACKED;
    MUST(lc_deletion_pack(t->cx, &marks, &packed));
    MUST(load(t, said, (lc_str){packed.data, packed.size}, &again));
    CHECK(memcmp(marks.bits, again.bits, (marks.count + 7) / 8) == 0);
    lc_drop(marks.bits);
    lc_drop(again.bits);
    return true;
}

static void add_form(trial *t, lead said, lc_str bytes)
{
    SCOPED(lc_bytes) seed = lc_bytes_make(t->cx);
    lc_bytes_add(&seed, &said, sizeof said);
    for (size_t at = 0; said.form == INLINE && at < bytes.size; at += 4) {
        uint32_t word = __builtin_bswap32(lc_load32(bytes.data + at));
        for (uint32_t unit = 85 * 85 * 85 * 85; unit; unit /= 85)
            lc_bytes_add_char(&seed, Z85_DIGITS[word / unit % 85]);
    }
    lc_bytes_add(&seed, bytes.data, said.form == INLINE ? 0 : bytes.size);
    add_seed(t, -1, (lc_str){seed.data, seed.size});
}

static void seed(trial *t)
{
    static const struct {
        uint32_t rows, period, run;
    } patterns[] = {
        {10, 3, 1}, {1000, 400, 100}, {9000, 2, 1}, {300000, 30000, 1}, {300000, 70000, 500}};
    for (size_t i = 0; i < LC_COUNT(patterns); i++) {
        SCOPED(lc_bytes) packed = lc_bytes_make(t->cx);
        SCOPED(lc_deletion_file) file = lc_deletion_file_make(t->cx, 0);
        SCOPED_BLOCK uint8_t *bits = NULL;
        lc_deletion_vector vector;
        uint32_t rows = patterns[i].rows;
        MUST(LC_ALLOC_ZEROED(t->cx, lc_bitmap_size(rows), &bits));
        for (uint32_t row = 0; row < rows; row += patterns[i].period)
            lc_bits_fill(bits, row, patterns[i].run, true);
        uint32_t count = (uint32_t)lc_bits_count(bits, rows);
        MUST(lc_deletion_pack(t->cx, &(lc_row_marks){bits, rows}, &packed));
        lc_str bytes = {packed.data, packed.size};
        MUST(lc_deletion_file_add(t->cx, &file, bytes, count, &vector));
        add_form(t, (lead){PACKED, rows, count}, bytes);
        add_form(t, (lead){INLINE, rows, count}, bytes);
        add_form(t, (lead){WHOLE_FILE, rows, count},
                 (lc_str){file.contents.data, file.contents.size});
    }
}

const fuzz_target deletion_target = {"deletion", run, seed, SHAPE_BYTES, sizeof(lead), 12000};
