#include "parquet/read/pages.h"

#include <libdeflate.h>

#include "parquet/read/codec.h"
#include "parquet/seal.h"

enum { HEADER_GUESS = 128 };

/* ---- Chunks ---- */

lc_status lc_pqr_chunk_init(lc_ctx *cx, const lc_pqr_file *file, const lc_pqr_leaf *leaf,
                            const lc_pq_row_group *group, lc_pqr_chunk_state *out)
{
    const lc_pq_chunk *entry = &group->columns.items[leaf->node->column];
    const lc_pq_column_meta *meta = &entry->meta;
    if (entry->is_encrypted)
        return LC_FAIL(cx, UNSUPPORTED_FEATURE, "encrypted columns are not supported");
    if (entry->file_path.size > 0)
        return LC_FAIL(cx, UNSUPPORTED_FEATURE, "columns kept in another file are not supported");
    int64_t start = lc_pq_chunk_start(meta);
    if (!entry->has_meta || meta->type != leaf->node->element->type ||
        !lc_pqr_file_holds(file, start, meta->total_compressed_size) ||
        meta->num_values < group->num_rows ||
        (leaf->node->repetition == 0 && meta->num_values != group->num_rows))
        return LC_PQR_DAMAGED(cx, "the footer's entry for the column is damaged");
    *out = (lc_pqr_chunk_state){file,
                                leaf,
                                entry,
                                (uint64_t)group->num_rows,
                                (uint64_t)start,
                                (uint64_t)(start + meta->total_compressed_size)};
    /* The first versions of parquet-mr left the dictionary's header out of the size. */
    if (lc_str_is(file->base.footer.created_by, "parquet-mr") ||
        lc_str_starts_with(file->base.footer.created_by, "parquet-mr version 1.2."))
        out->end = LC_MIN(out->end + HEADER_GUESS, file->data_end);
    return LC_OK;
}

static bool locations_fit(const lc_pqr_chunk_state *chunk, const lc_pq_page_location *locations,
                          size_t count)
{
    int64_t offset = (int64_t)chunk->start, row = 0;
    for (size_t i = 0; i < count; i++) {
        if (locations[i].offset < offset || locations[i].offset >= (int64_t)chunk->end ||
            locations[i].first_row_index < row ||
            locations[i].first_row_index >= (int64_t)chunk->rows)
            return false;
        offset = locations[i].offset + 1;
        row = locations[i].first_row_index + 1;
    }
    return count > 0 && locations[0].first_row_index == 0;
}

static lc_status walk_headers(lc_ctx *cx, lc_arena *arena, lc_pqr_chunk_state *chunk)
{
    SCOPED(lc_pqr_pages) pages = lc_pqr_pages_make(chunk, 0);
    LC_LIST(lc_pq_page_location) found = {0};
    for (uint64_t row = 0; row < chunk->rows;) {
        lc_pq_page_location location = {(int64_t)pages.at, (int64_t)row};
        size_t count;
        TRY(lc_pqr_pages_next(cx, &pages, &count));
        TRY(LC_ARENA_PUSH(cx, arena, &found, location));
        row += count;
    }
    chunk->locations = found.items;
    chunk->location_count = found.count;
    return LC_OK;
}

lc_status lc_pqr_chunk_locate(lc_ctx *cx, lc_arena *arena, lc_pqr_chunk_state *chunk,
                              bool by_headers)
{
    lc_pq_offset_index index;
    bool found;
    if (chunk->locations)
        return LC_OK;
    TRY(lc_pqr_fetch_index(cx, chunk->file, arena, chunk->entry, LC_PQ_OFFSET_INDEX, &index,
                           &found));
    if (!found || !locations_fit(chunk, index.page_locations.items, index.page_locations.count))
        return by_headers && chunk->leaf->node->repetition == 0 ? walk_headers(cx, arena, chunk)
                                                                : LC_OK;
    chunk->locations = index.page_locations.items;
    chunk->location_count = index.page_locations.count;
    return LC_OK;
}

size_t lc_pqr_chunk_page_of(const lc_pqr_chunk_state *chunk, uint64_t row)
{
    size_t low = 0, high = chunk->location_count;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        if ((uint64_t)chunk->locations[middle].first_row_index <= row)
            low = middle;
        else
            high = middle;
    }
    return low;
}

uint64_t lc_pqr_chunk_page_end(const lc_pqr_chunk_state *chunk, size_t page)
{
    return page + 1 < chunk->location_count ? (uint64_t)chunk->locations[page + 1].first_row_index
                                            : chunk->rows;
}

/* ---- The window ---- */

lc_pqr_pages lc_pqr_pages_make(lc_pqr_chunk_state *chunk, size_t window_size)
{
    const lc_pqr_extent *tail = &chunk->file->tail;
    lc_pqr_pages pages = {chunk, chunk->start, .window_size = window_size, .horizon = chunk->end};
    if (chunk->start >= tail->offset) {
        pages.window = *tail;
        lc_retain(tail->block);
    }
    return pages;
}

void lc_pqr_pages_release(lc_pqr_pages *pages)
{
    lc_pqr_extent_release(&pages->window);
}

void lc_pqr_pages_expect(lc_pqr_pages *pages, uint64_t end_row)
{
    const lc_pqr_chunk_state *chunk = pages->chunk;
    size_t after = chunk->locations ? lc_pqr_chunk_page_of(chunk, end_row - 1) + 1 : 0;
    pages->horizon =
        after < chunk->location_count ? (uint64_t)chunk->locations[after].offset : chunk->end;
}

/* Moves the window to `offset`, keeping what it has from there on; `range` is the rest. After a
 * large page only the next header is read ahead, so that little has to be kept. */
static lc_status move_window(lc_ctx *cx, lc_pqr_pages *pages, uint64_t offset, size_t size,
                             lc_range *range)
{
    size_t ahead = size > pages->window_size / 8 ? size + HEADER_GUESS : pages->window_size;
    size = LC_MAX(offset + size, LC_MIN(offset + ahead, pages->horizon)) - offset;
    uint8_t *block;
    TRY(LC_ALLOC(cx, size, &block));
    lc_pqr_extent *window = &pages->window;
    size_t kept =
        lc_pqr_extent_holds(window, offset, 1) ? window->offset + window->size - offset : 0;
    if (kept)
        memcpy(block, window->data + (offset - window->offset), kept);
    lc_pqr_extent_release(window);
    *window = (lc_pqr_extent){block, block, offset, size};
    *range = (lc_range){offset + kept, size - kept, block + kept};
    atomic_fetch_add_explicit(&pages->chunk->bytes_read, range->size, memory_order_relaxed);
    return LC_OK;
}

lc_status lc_pqr_pages_open_window(lc_ctx *cx, lc_pqr_pages *pages, uint64_t row, lc_range *range)
{
    const lc_pqr_chunk_state *chunk = pages->chunk;
    size_t page = chunk->locations ? lc_pqr_chunk_page_of(chunk, row) : 0;
    *range = (lc_range){0};
    if (pages->window.block)
        return LC_OK;
    uint64_t offset = page ? (uint64_t)chunk->locations[page].offset : chunk->start;
    return move_window(cx, pages, offset, 0, range);
}

/* The bytes lie within the chunk. `out` borrows from the window, and may have more of them. */
static lc_status look(lc_ctx *cx, lc_pqr_pages *pages, uint64_t offset, size_t size, lc_str *out)
{
    const lc_pqr_extent *window = &pages->window;
    if (!window->block || !lc_pqr_extent_holds(window, offset, size)) {
        lc_range range;
        lc_input *input = pages->chunk->file->base.input;
        TRY(move_window(cx, pages, offset, size, &range));
        TRY(lc_input_read(cx, input, range.offset, range.size, range.into));
    }
    uint64_t end = LC_MIN(window->offset + window->size, pages->chunk->end);
    *out = (lc_str){(const char *)window->data + (offset - window->offset), end - offset};
    return LC_OK;
}

/* ---- Headers ---- */

static lc_status read_header(lc_ctx *cx, lc_pqr_pages *pages)
{
    size_t left = pages->chunk->end - pages->at;
    lc_pq_page_header *header = &pages->header;
    if (left == 0)
        return LC_PQR_DAMAGED(cx, "the pages hold fewer rows than the footer says");
    size_t size = lc_pqr_extent_holds(&pages->window, pages->at, 1) ? 1 : HEADER_GUESS;
    for (lc_str bytes;; size = LC_MAX(bytes.size * 4, HEADER_GUESS)) {
        TRY(look(cx, pages, pages->at, LC_MIN(size, left), &bytes));
        const char *first = bytes.data;
        size_t seen = bytes.size;
        lc_thrift_outcome outcome =
            lc_thrift_read(cx, NULL, &lc_pq_page_header_thrift, &bytes, header);
        if (outcome == LC_THRIFT_SHORT && seen < left)
            continue;
        pages->body = pages->at + (seen - bytes.size);
        if (outcome || header->uncompressed_page_size < 0 || header->compressed_page_size < 0 ||
            (uint64_t)header->compressed_page_size > pages->chunk->end - pages->body ||
            !lc_pq_header_is_sound(pages->chunk->entry, (lc_str){first, seen - bytes.size}))
            return LC_PQR_DAMAGED(cx, "the page header at byte %llu is damaged",
                                  (unsigned long long)pages->at);
        pages->at = pages->body + (uint64_t)header->compressed_page_size;
        return LC_OK;
    }
}

static int32_t level_count(const lc_pq_page_header *header)
{
    switch (header->type) {
    case LC_PQ_DATA_PAGE: return header->has_data ? header->data.num_values : -1;
    case LC_PQ_DATA_PAGE_V2: return header->has_data_v2 ? header->data_v2.num_values : -1;
    default: return 0;
    }
}

lc_status lc_pqr_pages_next(lc_ctx *cx, lc_pqr_pages *pages, size_t *count)
{
    int32_t levels = 0;
    while (levels == 0) {
        TRY(read_header(cx, pages));
        levels = level_count(&pages->header);
    }
    if (levels < 0 || levels > pages->chunk->entry->meta.num_values)
        return LC_PQR_DAMAGED(cx, "a page header has an impossible number of values");
    *count = (size_t)levels;
    return LC_OK;
}

/* ---- Bodies ---- */

void lc_pqr_page_release(lc_pqr_page *page)
{
    lc_pqr_extent_release(&page->repetitions);
    lc_pqr_extent_release(&page->definitions);
    lc_pqr_extent_release(&page->values);
}

static lc_pqr_extent take_front(lc_pqr_extent *from, size_t size)
{
    lc_pqr_extent front = {lc_retain(from->block), from->data, .size = size};
    from->data += size;
    from->size -= size;
    return front;
}

static lc_status read_body(lc_ctx *cx, lc_pqr_pages *pages, lc_pqr_extent *out)
{
    const lc_pq_page_header *header = &pages->header;
    size_t size = (size_t)header->compressed_page_size;
    lc_str bytes;
    TRY(look(cx, pages, pages->body, size, &bytes));
    if (header->has_crc && libdeflate_crc32(0, bytes.data, size) != (uint32_t)header->crc)
        return LC_PQR_DAMAGED(cx, "the page at byte %llu is damaged: its checksum does not match",
                              (unsigned long long)pages->body);
    *out =
        (lc_pqr_extent){lc_retain(pages->window.block), (const uint8_t *)bytes.data, .size = size};
    return LC_OK;
}

static lc_status decompress(lc_ctx *cx, const lc_pqr_pages *pages, lc_pqr_seam *seam, size_t size,
                            lc_pqr_extent *bytes)
{
    lc_pq_codec codec = pages->chunk->entry->meta.codec;
    if (codec == LC_PQ_UNCOMPRESSED)
        return size == bytes->size ? LC_OK : LC_PQR_DAMAGED(cx, "the two sizes of a page differ");
    SCOPED_BLOCK uint8_t *block = seam ? atomic_exchange(seam, NULL) : NULL;
    if (!block || lc_block_size(block) != size) {
        lc_drop(LC_MOVE(&block));
        TRY(lc_pqr_check_growth(cx, codec, bytes->size, size));
        TRY(LC_ALLOC(cx, size, &block));
        TRY(lc_pqr_decompress(cx, codec, (lc_str){(const char *)bytes->data, bytes->size}, block,
                              size));
        if (seam)
            lc_drop(atomic_exchange(seam, lc_retain(block)));
    }
    lc_pqr_extent_release(bytes);
    *bytes = (lc_pqr_extent){lc_retain(block), block, .size = size};
    return LC_OK;
}

/* The oldest writers packed levels from the high bit down. They become one run of the hybrid. */
static lc_status repack_levels(lc_ctx *cx, const uint8_t *old, size_t count, unsigned width,
                               lc_pqr_extent *out)
{
    size_t groups = (count + 7) / 8;
    TRY(LC_ALLOC_ZEROED(cx, LC_VARINT_MAX_SIZE + groups * width, &out->block));
    uint8_t *bits = lc_varint_write(out->block, groups * 2 + 1);
    for (size_t bit = 0; bit < count * width; bit++)
        if (lc_bit(old, bit ^ 7))
            lc_bit_set(bits, bit / width * width + width - 1 - bit % width);
    out->data = out->block;
    out->size = (size_t)(bits - out->block) + groups * width;
    return LC_OK;
}

static lc_status take_levels(lc_ctx *cx, lc_pqr_page *page, lc_pq_encoding encoding,
                             unsigned greatest, lc_pqr_extent *out)
{
    lc_pqr_extent *body = &page->values;
    unsigned width = lc_pq_bits_for(greatest);
    if (greatest == 0)
        return LC_OK;
    if (encoding == LC_PQ_BIT_PACKED && lc_bitmap_size(page->count * width) <= body->size) {
        SCOPED(lc_pqr_extent) old = take_front(body, lc_bitmap_size(page->count * width));
        return repack_levels(cx, old.data, page->count, width, out);
    }
    if (encoding != LC_PQ_RLE || body->size < 4 || lc_load32(body->data) > body->size - 4)
        return LC_PQR_DAMAGED(cx, "a page is damaged: its levels do not fit in it");
    *out = take_front(body, 4 + (size_t)lc_load32(body->data));
    out->data += 4;
    out->size -= 4;
    return LC_OK;
}

static lc_status unpack_v1(lc_ctx *cx, lc_pqr_pages *pages, lc_pqr_seam *seam, lc_pqr_page *page)
{
    const lc_pq_data_page *header = &pages->header.data;
    const lc_pqr_node *leaf = pages->chunk->leaf->node;
    page->encoding = header->encoding;
    TRY(decompress(cx, pages, seam, (size_t)pages->header.uncompressed_page_size, &page->values));
    TRY(take_levels(cx, page, header->repetition_level_encoding, leaf->repetition,
                    &page->repetitions));
    return take_levels(cx, page, header->definition_level_encoding, leaf->defined,
                       &page->definitions);
}

static lc_status unpack_v2(lc_ctx *cx, lc_pqr_pages *pages, lc_pqr_seam *seam, lc_pqr_page *page)
{
    const lc_pq_data_page_v2 *header = &pages->header.data_v2;
    size_t repetitions = (uint32_t)header->repetition_levels_byte_length;
    size_t definitions = (uint32_t)header->definition_levels_byte_length;
    size_t size = (size_t)pages->header.uncompressed_page_size;
    if (repetitions + definitions > LC_MIN(size, page->values.size))
        return LC_PQR_DAMAGED(cx, "a page is damaged: its levels do not fit in it");
    page->encoding = header->encoding;
    page->repetitions = take_front(&page->values, repetitions);
    page->definitions = take_front(&page->values, definitions);
    if (header->has_is_compressed && !header->is_compressed)
        return LC_OK;
    return decompress(cx, pages, seam, size - repetitions - definitions, &page->values);
}

lc_status lc_pqr_pages_load(lc_ctx *cx, lc_pqr_pages *pages, lc_pqr_seam *seam, lc_pqr_page *out)
{
    atomic_fetch_add_explicit(&pages->chunk->pages_read, 1, memory_order_relaxed);
    out->count = (size_t)level_count(&pages->header);
    TRY(read_body(cx, pages, &out->values));
    return (pages->header.type == LC_PQ_DATA_PAGE ? unpack_v1 : unpack_v2)(cx, pages, seam, out);
}

lc_status lc_pqr_pages_load_dictionary(lc_ctx *cx, const lc_pqr_pages *pages, lc_pqr_page *out)
{
    SCOPED(lc_pqr_pages) front = {pages->chunk, pages->chunk->start, pages->window};
    lc_retain(front.window.block);
    TRY(read_header(cx, &front));
    const lc_pq_dictionary_page *header = &front.header.dictionary;
    if (front.header.type != LC_PQ_DICTIONARY_PAGE || !front.header.has_dictionary ||
        header->num_values < 0 ||
        (header->encoding != LC_PQ_PLAIN && header->encoding != LC_PQ_PLAIN_DICTIONARY))
        return LC_PQR_DAMAGED(cx, "the dictionary page is missing or damaged");
    out->count = (size_t)header->num_values;
    out->encoding = LC_PQ_PLAIN;
    TRY(read_body(cx, &front, &out->values));
    return decompress(cx, &front, NULL, (size_t)front.header.uncompressed_page_size, &out->values);
}
