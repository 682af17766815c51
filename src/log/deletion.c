/* deletion.c: finds a deletion vector, and unpacks its Roaring bitmaps into a plain one.
 *
 * The containers are unpacked here, not by CRoaring: the versions that systems ship trust their
 * input, and checking a container is all the work of unpacking it.
 */
#include "log/deletion.h"

#include <inttypes.h>
#include <libdeflate.h>

#include "log/deletion_format.h"
#include "log/files.h"
#include "store/location.h"

/* Five characters to four bytes. */
static bool decode_z85(lc_str text, uint8_t *out)
{
    static const char digits[] = Z85_DIGITS;
    for (size_t at = 0; at + 5 <= text.size; at += 5, out += 4) {
        uint64_t word = 0;
        for (size_t i = at; i < at + 5; i++) {
            const char *digit = memchr(digits, text.data[i], sizeof digits - 1);
            if (!digit)
                return false;
            word = word * 85 + (uint64_t)(digit - digits);
        }
        if (word > UINT32_MAX)
            return false;
        lc_store32(out, __builtin_bswap32((uint32_t)word));
    }
    return text.size % 5 == 0;
}

/* ---- Unpacking ---- */

typedef struct {
    const uint8_t *at, *end;
    uint8_t *bits;
    uint64_t rows;
    uint64_t stray; /* a row that the file does not have, if that is what was wrong */
} unpacker;

/* The next bytes, or NULL. */
static const uint8_t *take(unpacker *state, uint64_t size)
{
    if (size > (uint64_t)(state->end - state->at))
        return NULL;
    state->at += size;
    return state->at - size;
}

static uint32_t load16(const uint8_t *bytes, size_t index)
{
    return bytes[2 * index] | (uint32_t)bytes[2 * index + 1] << 8;
}

static bool has_row(unpacker *state, uint64_t row)
{
    if (row >= state->rows)
        state->stray = row + 1;
    return row < state->rows;
}

static bool unpack_array(unpacker *state, uint64_t base, size_t count)
{
    const uint8_t *values = take(state, 2 * count);
    for (size_t i = 0; values && i < count; i++) {
        if (!has_row(state, base + load16(values, i)))
            return false;
        lc_bit_set(state->bits, base + load16(values, i));
    }
    return values;
}

static bool unpack_runs(unpacker *state, uint64_t base)
{
    const uint8_t *count = take(state, 2), *runs = count ? take(state, 4 * load16(count, 0)) : NULL;
    for (size_t i = 0; runs && i < load16(count, 0); i++) {
        uint32_t first = load16(runs, 2 * i), last = first + load16(runs, 2 * i + 1);
        if (last >= CONTAINER_ROWS || !has_row(state, base + last))
            return false;
        lc_bits_fill(state->bits, base + first, last - first + 1, true);
    }
    return runs;
}

static bool unpack_bitset(unpacker *state, uint64_t base)
{
    size_t size = CONTAINER_ROWS / 8;
    const uint8_t *bytes = take(state, size);
    while (bytes && size && !bytes[size - 1])
        size--;
    if (!bytes || !size ||
        !has_row(state, base + 8 * (size - 1) + (uint64_t)(31 - __builtin_clz(bytes[size - 1]))))
        return false;
    memcpy(state->bits + base / 8, bytes, size);
    return true;
}

static bool unpack_roaring(unpacker *state, uint64_t base)
{
    const uint8_t *cookie = take(state, 4), *is_run = NULL;
    uint64_t count;
    if (cookie && load16(cookie, 0) == COOKIE_WITH_RUNS) {
        count = load16(cookie, 1) + 1;
        is_run = take(state, lc_bitmap_size(count));
        if (!is_run)
            return false;
    } else if (cookie && lc_load32(cookie) == COOKIE_WITHOUT_RUNS && take(state, 4)) {
        count = lc_load32(cookie + 4);
    } else {
        return false;
    }
    const uint8_t *headers = take(state, 4 * count);
    if (!headers || ((!is_run || count >= FEWEST_WITH_OFFSETS) && !take(state, 4 * count)))
        return false;
    for (size_t i = 0; i < count; i++) {
        uint64_t first = base + (uint64_t)load16(headers, 2 * i) * CONTAINER_ROWS;
        size_t size = load16(headers, 2 * i + 1) + 1;
        bool unpacked = is_run && lc_bit(is_run, i) ? unpack_runs(state, first)
                        : size > LARGEST_ARRAY      ? unpack_bitset(state, first)
                                                    : unpack_array(state, first, size);
        if (!unpacked)
            return false;
    }
    return true;
}

static bool unpack_buckets(unpacker *state)
{
    const uint8_t *header = take(state, 12);
    if (!header || lc_load32(header) != PORTABLE_MAGIC)
        return false;
    for (uint64_t left = lc_load64(header + 4); left > 0; left--) {
        const uint8_t *key = take(state, 4);
        if (!key || lc_load32(key) > INT32_MAX ||
            !unpack_roaring(state, (uint64_t)lc_load32(key) << 32))
            return false;
    }
    return true;
}

/* `name` is for messages. */
LC_MUST_USE static lc_status unpack(lc_ctx *cx, const uint8_t *data,
                                    const lc_deletion_vector *vector, const char *name,
                                    uint64_t rows, lc_row_marks *out)
{
    SCOPED_BLOCK uint8_t *bits = NULL;
    TRY(LC_ALLOC_ZEROED(cx, lc_bitmap_size(rows), &bits));
    unpacker state = {data, data + vector->size, bits, rows};
    if (!unpack_buckets(&state)) {
        if (state.stray)
            return LC_FAIL(cx, DELTA_DELETION_VECTOR_INVALID_ROW_INDEX,
                           "the deletion vector in \"%s\" deletes row %" PRIu64
                           " of a file of %" PRIu64 " rows",
                           name, state.stray - 1, rows);
        return LC_FAIL(cx, DELTA_MALFORMED_DELETION_VECTOR,
                       "the deletion vector in \"%s\" is no portable Roaring bitmap", name);
    }
    size_t count = lc_bits_count(bits, rows);
    if ((int64_t)count != vector->cardinality)
        return LC_FAIL(cx, DELTA_DELETION_VECTOR_CARDINALITY_MISMATCH,
                       "the deletion vector in \"%s\" deletes %zu rows, but the log says %" PRId64,
                       name, count, vector->cardinality);
    *out = (lc_row_marks){LC_MOVE(&bits), rows};
    return LC_OK;
}

/* ---- The three storage forms ---- */

LC_MUST_USE static lc_status refuse_descriptor(lc_ctx *cx, const char *table_location,
                                               const lc_deletion_vector *vector)
{
    return LC_FAIL(cx, DELTA_MALFORMED_DELETION_VECTOR,
                   "the log of \"%s\" has a damaged deletion vector: storageType \"%c\", "
                   "pathOrInlineDv \"%.*s\", sizeInBytes %" PRId64,
                   table_location, vector->storage, LC_SHOW(vector->text), vector->size);
}

lc_status lc_deletion_location(lc_ctx *cx, lc_arena *arena, const char *table_location,
                               const lc_deletion_vector *vector, const char **out)
{
    if (vector->storage == 'p')
        return lc_file_location(cx, arena, table_location, vector->text, out);
    uint8_t uuid[16];
    char name[LC_UUID_SIZE];
    size_t prefix = vector->text.size - UUID_TEXT_SIZE;
    if (vector->storage != 'u' || vector->text.size < UUID_TEXT_SIZE ||
        !decode_z85((lc_str){vector->text.data + prefix, UUID_TEXT_SIZE}, uuid))
        return refuse_descriptor(cx, table_location, vector);
    lc_format_uuid(uuid, name);
    return lc_arena_printf(cx, arena, out, "%s/%.*s%sdeletion_vector_%s.bin", table_location,
                           (int)prefix, vector->text.data, prefix ? "/" : "", name);
}

/* The data lies between its size and its checksum, which take four bytes each. */
LC_MUST_USE static lc_status read_record(lc_ctx *cx, lc_input *input,
                                         const lc_deletion_vector *vector, uint8_t **out)
{
    uint64_t offset = vector->offset < 0 ? 1 : (uint64_t)vector->offset;
    size_t size = (size_t)vector->size;
    uint8_t version;
    if (offset + size + 8 > input->size)
        return LC_FAIL(cx, DELTA_DELETION_VECTOR_SIZE_MISMATCH,
                       "\"%s\" is too short for a deletion vector of %zu bytes at offset %" PRIu64,
                       input->location, size, offset);
    TRY(LC_ALLOC(cx, size + 8, out));
    TRY(input->read(cx, input, (lc_range[]){{0, 1, &version}, {offset, size + 8, *out}}, 2));
    if (version != FILE_VERSION)
        return LC_FAIL(cx, DELTA_MALFORMED_DELETION_VECTOR,
                       "\"%s\" is a deletion vector file of the unknown version %d",
                       input->location, version);
    if (__builtin_bswap32(lc_load32(*out)) != size)
        return LC_FAIL(cx, DELTA_DELETION_VECTOR_SIZE_MISMATCH,
                       "the deletion vector in \"%s\" is not of the %zu bytes that the log says",
                       input->location, size);
    if (__builtin_bswap32(lc_load32(*out + 4 + size)) != libdeflate_crc32(0, *out + 4, size))
        return LC_FAIL(cx, DELTA_DELETION_VECTOR_CHECKSUM_MISMATCH,
                       "the deletion vector in \"%s\" does not match its checksum",
                       input->location);
    return LC_OK;
}

lc_status lc_deletion_load(lc_ctx *cx, lc_store *store, const char *table_location,
                           const lc_deletion_vector *vector, uint64_t rows, lc_row_marks *out)
{
    return lc_deletion_load_started(cx, store, table_location, vector, NULL, rows, out);
}

lc_status lc_deletion_load_started(lc_ctx *cx, lc_store *store, const char *table_location,
                                   const lc_deletion_vector *vector, lc_input *started,
                                   uint64_t rows, lc_row_marks *out)
{
    SCOPED(lc_arena) arena = {0};
    SCOPED_BLOCK uint8_t *data = NULL;
    SCOPED_BLOCK lc_input *input = NULL;
    const char *location;
    *out = (lc_row_marks){0};
    if (!vector->storage)
        return LC_OK;
    if (vector->size < 0)
        return refuse_descriptor(cx, table_location, vector);
    if (vector->storage == 'i') {
        size_t size = vector->text.size / 5 * 4;
        TRY(LC_ALLOC(cx, size, &data));
        if ((uint64_t)vector->size > size || !decode_z85(vector->text, data))
            return refuse_descriptor(cx, table_location, vector);
        TRY(lc_location_join(cx, &arena, table_location, "_delta_log", &location));
        return unpack(cx, data, vector, location, rows, out);
    }
    TRY(lc_deletion_location(cx, &arena, table_location, vector, &location));
    TRY_CTX(cx, lc_store_open_started(cx, store, location, started, &input),
            "reading a deletion vector");
    TRY(read_record(cx, input, vector, &data));
    return unpack(cx, data + 4, vector, location, rows, out);
}
