#include "parquet/seal.h"

#include <libdeflate.h>
#include <stdlib.h>

#include "base/bits.h"

#define MAGIC "LOCHSEAL"

enum { FORMAT_VERSION = 1, SUM_SIZE = sizeof(uint32_t) };

typedef struct {
    uint32_t offset_index, column_index, headers_size, bloom_size;
} chunk_entry;

typedef struct {
    uint32_t entries_size, sum, footer_size, version;
    char magic[sizeof MAGIC - 1];
} seal_end;
_Static_assert(sizeof(seal_end) == LC_PQ_SEAL_END_SIZE, "it is stored as it is");

uint32_t lc_pq_sum(lc_str bytes)
{
    return libdeflate_crc32(0, bytes.data, bytes.size);
}

static int compare_sums(const void *a, const void *b)
{
    return (lc_load32(a) > lc_load32(b)) - (lc_load32(a) < lc_load32(b));
}

static uint32_t sum_of_all(const char *seal, size_t entries_size, size_t footer_size)
{
    return libdeflate_crc32(lc_pq_sum((lc_str){seal, entries_size}),
                            seal + entries_size + sizeof(seal_end), footer_size);
}

static uint32_t sum_of_piece(lc_str bits, size_t at)
{
    return lc_pq_sum((lc_str){bits.data + at, LC_MIN(bits.size - at, (size_t)LC_PQ_BLOOM_PIECE)});
}

/* ---- Writing ---- */

lc_status lc_pq_sum_headers(lc_ctx *cx, lc_arena *arena, const lc_str *parts, size_t pages,
                            lc_str *out)
{
    uint32_t *sums;
    TRY(LC_NEW(cx, arena, pages, &sums));
    for (size_t i = 0; i < pages; i++)
        sums[i] = lc_pq_sum(parts[2 * i]);
    qsort(sums, pages, SUM_SIZE, compare_sums);
    *out = (lc_str){(const char *)sums, pages * SUM_SIZE};
    return LC_OK;
}

lc_status lc_pq_sum_bloom(lc_ctx *cx, lc_arena *arena, lc_str bits, lc_str *out)
{
    size_t pieces = (bits.size + LC_PQ_BLOOM_PIECE - 1) / LC_PQ_BLOOM_PIECE;
    uint32_t *sums;
    TRY(LC_NEW(cx, arena, pieces, &sums));
    for (size_t i = 0; i < pieces; i++)
        sums[i] = sum_of_piece(bits, i * LC_PQ_BLOOM_PIECE);
    *out = (lc_str){(const char *)sums, pieces * SUM_SIZE};
    return LC_OK;
}

size_t lc_pq_write_sealed_footer(lc_bytes *out, const lc_pq_footer *footer)
{
    size_t start = out->size;
    for (size_t group = 0; group < footer->row_groups.count; group++) {
        for (size_t i = 0; i < footer->row_groups.items[group].columns.count; i++) {
            const lc_pq_chunk_sums *sums = &footer->row_groups.items[group].columns.items[i].sums;
            chunk_entry entry = {sums->offset_index, sums->column_index,
                                 (uint32_t)sums->headers.size, (uint32_t)sums->bloom.size};
            lc_bytes_add(out, &entry, sizeof entry);
            lc_bytes_add_str(out, sums->headers);
            lc_bytes_add_str(out, sums->bloom);
        }
    }
    seal_end end = {(uint32_t)(out->size - start), .version = FORMAT_VERSION};
    lc_bytes_add(out, &end, sizeof end);
    size_t footer_at = out->size;
    lc_thrift_write(out, &lc_pq_footer_thrift, footer);
    if (out->refused)
        return 0;
    end.footer_size = (uint32_t)(out->size - footer_at);
    end.sum = sum_of_all(out->data + start, end.entries_size, end.footer_size);
    memcpy(end.magic, MAGIC, sizeof end.magic);
    memcpy(out->data + footer_at - sizeof end, &end, sizeof end);
    return out->size - footer_at;
}

/* ---- Reading ---- */

lc_status lc_pq_seal_find(lc_ctx *cx, const uint8_t *end, size_t footer_size, uint64_t *size)
{
    seal_end found;
    memcpy(&found, end, sizeof found);
    *size = 0;
    if (memcmp(found.magic, MAGIC, sizeof found.magic) != 0 || found.footer_size != footer_size)
        return LC_OK;
    if (found.version > FORMAT_VERSION)
        return lc_hint(cx,
                       LC_FAIL(cx, UNSUPPORTED_FEATURE,
                               "it has checksum format %u, and this release reads up to %d",
                               found.version, FORMAT_VERSION),
                       "Upgrade lochan.");
    *size = found.entries_size + sizeof found;
    return LC_OK;
}

bool lc_pq_seal_matches(lc_str seal, size_t footer_size)
{
    size_t entries_size = seal.size - sizeof(seal_end);
    return sum_of_all(seal.data, entries_size, footer_size) ==
           lc_load32(seal.data + entries_size + offsetof(seal_end, sum));
}

bool lc_pq_seal_apply(lc_str seal, lc_pq_footer *footer)
{
    const char *at = seal.data, *end = seal.data + seal.size - sizeof(seal_end);
    for (size_t group = 0; group < footer->row_groups.count; group++) {
        for (size_t i = 0; i < footer->row_groups.items[group].columns.count; i++) {
            chunk_entry entry;
            memcpy(&entry, at, sizeof entry); /* at worst, from the seal's end */
            uint64_t size = sizeof entry + (uint64_t)entry.headers_size + entry.bloom_size;
            if (size > (uint64_t)(end - at))
                return false;
            const char *lists = at + sizeof entry;
            footer->row_groups.items[group].columns.items[i].sums =
                (lc_pq_chunk_sums){{lists, entry.headers_size},
                                   {lists + entry.headers_size, entry.bloom_size},
                                   entry.offset_index,
                                   entry.column_index};
            at += size;
        }
    }
    return at == end;
}

bool lc_pq_header_is_sound(const lc_pq_chunk *chunk, lc_str header)
{
    lc_str sums = chunk->sums.headers;
    return !sums.size || bsearch(&(uint32_t){lc_pq_sum(header)}, sums.data, sums.size / SUM_SIZE,
                                 SUM_SIZE, compare_sums);
}

bool lc_pq_index_is_sound(const lc_pq_chunk *chunk, lc_pq_index_kind kind, lc_str index)
{
    uint32_t sum = kind == LC_PQ_COLUMN_INDEX ? chunk->sums.column_index : chunk->sums.offset_index;
    return !sum || sum == lc_pq_sum(index);
}

bool lc_pq_bloom_is_sound(const lc_pq_chunk *chunk, size_t offset, lc_str bits)
{
    lc_str sums = chunk->sums.bloom;
    for (size_t at = 0; sums.size && at < bits.size; at += LC_PQ_BLOOM_PIECE) {
        size_t place = (offset + at) / LC_PQ_BLOOM_PIECE * SUM_SIZE;
        if (place + SUM_SIZE > sums.size || lc_load32(sums.data + place) != sum_of_piece(bits, at))
            return false;
    }
    return true;
}
