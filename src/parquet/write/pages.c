/* pages.c: pages are compressed straight into slabs, from which they are written. */
#include "parquet/write/pages.h"

#include <libdeflate.h>

enum { LARGEST_SLAB = 1 << 20, SMALLEST_SLAB = 1 << 10 };

void lc_pq_pages_release(lc_pq_pages *pages)
{
    lc_arena_release(&pages->arena);
    *pages = (lc_pq_pages){0};
}

lc_status lc_pq_serialize(lc_ctx *cx, lc_arena *arena, const lc_thrift_type *type,
                          const void *value, lc_str *out)
{
    SCOPED(lc_bytes) bytes = lc_bytes_make(cx);
    lc_thrift_write(&bytes, type, value);
    out->size = bytes.size;
    return lc_bytes_keep(cx, &bytes, arena, &out->data);
}

static lc_status make_room(lc_ctx *cx, lc_pq_pages *pages, size_t size)
{
    if (pages->at && (size_t)(pages->end - pages->at) >= size)
        return LC_OK;
    size_t ample = SMALLEST_SLAB; /* in few sizes, so that one row group's serve the next */
    while (ample < LC_MIN(2 * size + (size_t)pages->size / 2, (size_t)LARGEST_SLAB))
        ample *= 4;
    size = LC_MAX(size, ample);
    SCOPED_BLOCK uint8_t *slab = NULL;
    TRY(LC_ALLOC(cx, size, &slab));
    TRY(lc_arena_hold(cx, &pages->arena, slab));
    pages->at = slab;
    pages->end = slab + size;
    return LC_OK;
}

lc_status lc_pq_pages_add(lc_ctx *cx, lc_pq_pages *pages, lc_pq_compressor *compressor,
                          lc_pq_page_header header, const lc_pq_raw_page *page)
{
    TRY(make_room(cx, pages, lc_pq_compress_bound(compressor->codec, page->size)));
    lc_str head, body = {(const char *)pages->at, 0};
    TRY(lc_pq_compress(cx, compressor, page, pages->at, &body.size));
    if (body.size > INT32_MAX)
        return LC_FAIL(cx, LIMIT_EXCEEDED, "a Parquet page cannot hold %zu bytes", body.size);
    pages->at += body.size;

    header.uncompressed_page_size = (int32_t)page->size;
    header.compressed_page_size = (int32_t)body.size;
    header.crc = (int32_t)libdeflate_crc32(0, body.data, body.size);
    header.has_crc = true;
    TRY(lc_pq_serialize(cx, &pages->arena, &lc_pq_page_header_thrift, &header, &head));
    pages->size += (int64_t)(head.size + body.size);
    pages->raw_size += (int64_t)(head.size + page->size);
    TRY(LC_ARENA_PUSH(cx, &pages->arena, &pages->parts, head));
    return LC_ARENA_PUSH(cx, &pages->arena, &pages->parts, body);
}
