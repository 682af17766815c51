#include "parquet/read/probe.h"

#include <xxhash.h>

#include "base/map.h"
#include "parquet/read/values.h"
#include "parquet/seal.h"

enum { BLOOM_HEADER_ROOM = 64, COST_OF_A_READ = 16 << 10 /* in bytes copied */ };

/* ---- Bloom filters ---- */

/* Whether each wanted value has one plain form, which hash_of can work out. */
static bool is_invertible(const lc_pqr_conversion *c)
{
    if (lc_type_layout(c->type) == LC_AS_VIEW)
        return true;
    return !c->has_views && c->raw != LC_PQR_RAW_INT96 && !c->julian_days && !c->julian_micros &&
           !c->from_nanos;
}

/* A value that the column cannot hold gets some other value's hash, which errs toward keeping. */
static uint64_t hash_of(const lc_pqr_conversion *conversion, const lc_vector *values, size_t row)
{
    if (lc_type_layout(values->type) == LC_AS_VIEW) {
        lc_str text = lc_vector_text(values, row);
        return XXH64(text.data, text.size, 0);
    }
    lc_u128 value = (lc_u128)(lc_vector_integer(values, row) / conversion->factor);
    uint8_t plain[sizeof value];
    size_t width = conversion->width;
    for (size_t i = 0; i < width; i++, value >>= 8)
        plain[conversion->raw == LC_PQR_RAW_BIG_ENDIAN ? width - 1 - i : i] = (uint8_t)value;
    return XXH64(plain, width, 0);
}

/* Leaves `out` without a size if there is no filter of a known kind. */
static lc_status find_bloom(lc_ctx *cx, const lc_pqr_chunk_state *chunk, lc_range *out)
{
    const lc_pqr_file *file = chunk->file;
    int64_t offset = chunk->entry->meta.bloom_filter_offset;
    if (!lc_pqr_file_holds(file, offset, LC_PQ_BLOOM_BLOCK_SIZE))
        return LC_OK;
    SCOPED(lc_pqr_extent) front = {0};
    size_t room = LC_MIN(BLOOM_HEADER_ROOM, file->data_end - (uint64_t)offset);
    TRY(lc_pqr_fetch(cx, file, (uint64_t)offset, room, &front));
    lc_str bytes = {(const char *)front.data, front.size};
    lc_pq_bloom_header header;
    if (lc_thrift_read(cx, NULL, &lc_pq_bloom_header_thrift, &bytes, &header) ||
        header.algorithm != LC_PQ_BLOOM_STANDARD || header.hash != LC_PQ_BLOOM_STANDARD ||
        header.compression != LC_PQ_BLOOM_STANDARD || header.num_bytes % LC_PQ_BLOOM_BLOCK_SIZE)
        return LC_OK;
    int64_t header_size = (int64_t)(front.size - bytes.size);
    int32_t length = chunk->entry->meta.bloom_filter_length;
    if (length && length != header_size + header.num_bytes)
        return LC_OK;
    offset += header_size;
    if (lc_pqr_file_holds(file, offset, header.num_bytes))
        *out = (lc_range){(uint64_t)offset, (size_t)header.num_bytes};
    return LC_OK;
}

static bool block_has(const uint8_t *block, uint64_t hash)
{
    for (size_t word = 0; word < 8; word++)
        if (!(lc_load32(block + 4 * word) & lc_pq_bloom_bit(hash, word)))
            return false;
    return true;
}

static lc_status probe_bloom(lc_ctx *cx, const lc_pqr_chunk_state *chunk, const lc_vector *values,
                             bool *may_hold)
{
    lc_range bits = {0};
    TRY(find_bloom(cx, chunk, &bits));
    if (bits.size == 0)
        return LC_OK;
    /* Few values fetch a piece each. More of them fetch all, and check each piece as they come to
     * it, unless they outnumber the pieces. */
    SCOPED(lc_pqr_extent) held = {0};
    size_t piece = chunk->entry->sums.bloom.size ? LC_PQ_BLOOM_PIECE : LC_PQ_BLOOM_BLOCK_SIZE;
    bool checks_all = values->length * LC_PQ_BLOOM_PIECE >= bits.size;
    if (values->length * COST_OF_A_READ >= bits.size)
        TRY(lc_pqr_fetch(cx, chunk->file, bits.offset, bits.size, &held));
    if (checks_all &&
        !lc_pq_bloom_is_sound(chunk->entry, 0, (lc_str){(const char *)held.data, held.size}))
        return LC_OK;
    *may_hold = false;
    for (size_t i = 0; i < values->length && !*may_hold; i++) {
        uint64_t hash = hash_of(&chunk->leaf->conversion, values, i);
        size_t at =
            lc_pq_bloom_block(hash, bits.size / LC_PQ_BLOOM_BLOCK_SIZE) * LC_PQ_BLOOM_BLOCK_SIZE;
        size_t start = at & ~(piece - 1), size = LC_MIN(piece, bits.size - start);
        if (!lc_pqr_extent_holds(&held, bits.offset + start, size)) {
            lc_pqr_extent_release(&held);
            TRY(lc_pqr_fetch(cx, chunk->file, bits.offset + start, size, &held));
        }
        const uint8_t *data = held.data + (bits.offset + start - held.offset);
        *may_hold = block_has(data + (at - start), hash) ||
                    (!checks_all && !lc_pq_bloom_is_sound(chunk->entry, start,
                                                          (lc_str){(const char *)data, size}));
    }
    return LC_OK;
}

/* ---- Dictionaries ---- */

/* Without counts of pages, only the older name for codes rules out a fall back to plain pages. */
static bool has_only_codes(const lc_pq_column_meta *meta)
{
    bool any = false;
    for (size_t i = 0; i < meta->encoding_stats.count; i++) {
        const lc_pq_encoding_stats *pages = &meta->encoding_stats.items[i];
        if (pages->page_type == LC_PQ_DICTIONARY_PAGE || pages->count == 0)
            continue;
        if (!lc_pq_is_coded(pages->encoding))
            return false;
        any = true;
    }
    for (size_t i = 0; meta->encoding_stats.count == 0 && i < meta->encodings.count; i++) {
        lc_pq_encoding encoding = meta->encodings.items[i];
        if (encoding < LC_PQ_PLAIN_DICTIONARY || encoding > LC_PQ_BIT_PACKED)
            return false;
        any |= encoding == LC_PQ_PLAIN_DICTIONARY;
    }
    return any;
}

static lc_str bytes_of(const lc_vector *vector, size_t row)
{
    size_t width = lc_type_width(vector->type);
    return lc_type_layout(vector->type) == LC_AS_VIEW
               ? lc_view_str(&vector->views[row])
               : (lc_str){(const char *)vector->data + row * width, width};
}

static lc_status probe_dictionary(lc_ctx *cx, lc_pqr_chunk_state *chunk, const lc_vector *values,
                                  bool *may_hold)
{
    SCOPED(lc_pqr_pages) pages = lc_pqr_pages_make(chunk, 0);
    SCOPED(lc_map) wanted = {0};
    const lc_vector *dictionary;
    TRY(lc_pqr_dictionary(cx, &pages, &dictionary));
    for (size_t i = 0; i < values->length; i++)
        TRY(lc_map_add(cx, &wanted, bytes_of(values, i), NULL, NULL));
    *may_hold = false;
    for (size_t i = 0; i < dictionary->length && !*may_hold; i++)
        *may_hold = lc_map_find(&wanted, bytes_of(dictionary, i), NULL);
    return LC_OK;
}

lc_status lc_pqr_probe(lc_ctx *cx, lc_pqr_chunk_state *chunk, const lc_vector *values,
                       bool *may_hold)
{
    const lc_pqr_conversion *conversion = &chunk->leaf->conversion;
    const lc_pq_column_meta *meta = &chunk->entry->meta;
    *may_hold = true;
    /* Zeros and NaNs are equal in more ways than their bytes are. */
    if (lc_is_floating(conversion->type) || conversion->type->kind == LC_BOOLEAN)
        return LC_OK;
    if (is_invertible(conversion))
        TRY(probe_bloom(cx, chunk, values, may_hold));
    /* A chunk of nothing but NULLs may name an encoding of codes and have no dictionary. */
    if (*may_hold && lc_pq_names_dictionary(meta) && has_only_codes(meta))
        TRY(probe_dictionary(cx, chunk, values, may_hold));
    return LC_OK;
}
