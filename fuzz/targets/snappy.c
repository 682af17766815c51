/* snappy.c: our decompressor must agree with the library's, which must read our compressors. */
#include "fuzz.h"

#include <snappy-c.h>
#include <stdlib.h>

#include "parquet/read/snappy.h"
#include "parquet/write/snappy.h"

enum { LARGEST = 1 << 18 };

/* The buffers have no byte to spare, as blocks would. `out` is from malloc, or NULL. */
static bool unpack_both(lc_str packed, lc_str *out)
{
    size_t size = 0;
    *out = (lc_str){0};
    if (snappy_uncompressed_length(packed.data, packed.size, &size) != SNAPPY_OK || size > LARGEST)
        size = 64;
    char *ours = malloc(size + !size), *theirs = malloc(size + !size);
    size_t made = size;
    bool is_read = lc_pqr_unpack_snappy(packed, (uint8_t *)ours, size);
    bool is_valid = snappy_uncompress(packed.data, packed.size, theirs, &made) == SNAPPY_OK;
    CHECK(is_read || !is_valid);
    CHECK(!is_read || !is_valid || memcmp(ours, theirs, size) == 0);
    free(theirs);
    *out = (lc_str){ours, size};
    return is_valid;
}

static lc_str pack(trial *t, lc_str plain, size_t width)
{
    SCOPED_BLOCK uint8_t *padded = NULL;
    uint8_t *packed;
    MUST(LC_ALLOC(t->cx, plain.size, &padded));
    MUST(LC_NEW(t->cx, &t->arena, lc_snappy_bound(plain.size), &packed));
    memcpy(padded, plain.data, plain.size);
    lc_pq_raw_page page = {padded, plain.size, plain.size % width, width};
    size_t size = lc_snappy_compress(lc_snappy_choose(&page, packed), &page, packed);
    return (lc_str){(const char *)packed, size};
}

static bool run(trial *t, lc_str input)
{
    lc_str plain, again;
    bool is_valid = unpack_both(input, &plain);
    if (is_valid && plain.size && plain.size < 8192) {
        CHECK(unpack_both(pack(t, plain, 8), &again) && lc_str_equal(plain, again));
        free((char *)again.data);
    }
    free((char *)plain.data);
    return is_valid;
}

static void seed(trial *t)
{
    for (uint64_t count = 1; count <= 256; count *= 4) {
        SCOPED(lc_bytes) words = lc_bytes_make(t->cx);
        SCOPED(lc_bytes) text = lc_bytes_make(t->cx);
        for (uint64_t i = 0; i < count; i++) {
            lc_bytes_add(&words, &(uint64_t){1700000000000 + i * i}, 8);
            lc_bytes_printf(&text, "this is the text of row %d of %.*s", (int)i, (int)i % 16,
                            "aaaaaaaabababcabc");
        }
        add_seed(t, -1, pack(t, (lc_str){words.data, words.size}, 8));
        add_seed(t, -1, pack(t, (lc_str){text.data, text.size}, 1));
    }
}

const fuzz_target snappy_target = {"snappy", run, seed, SHAPE_BYTES, 0, 4096};
