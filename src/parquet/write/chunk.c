/* chunk.c: cuts a chunk into pages, at row boundaries as the page index requires. */
#include "parquet/write/chunk.h"

#include "parquet/write/dictionary.h"
#include "parquet/write/page_index.h"
#include "parquet/write/recode.h"
#include "parquet/write/rle.h"

enum {
    /* Small enough to stay in the second-level cache from encoding to checksum. */
    PAGE_SIZE = 256 << 10,
    /* For the codecs that look further back than 64 KB. */
    LARGE_PAGE_SIZE = 1 << 20,
    /* Sizes are 32-bit in the format, and LZ4 takes a little less than that. */
    MOST_PAGE_SIZE = 2000 << 20,
};

typedef struct {
    size_t batch, row;
} position;

typedef struct {
    lc_pq_encoder *encoder;
    const lc_pq_written_leaf *leaf;
    const lc_batches *batches;
    lc_pq_pages *pages;
    lc_pq_encoded_chunk *chunk;
    int64_t start; /* of the chunk among the pages */
    lc_pq_dictionary dictionary;
    lc_pq_page_index index;
    position next;
    size_t rows_done, values_done;
} chunk_writer;

static void chunk_writer_release(chunk_writer *w)
{
    lc_pq_dictionary_release(&w->dictionary);
}

void lc_pq_encoder_release(lc_pq_encoder *encoder)
{
    lc_pq_compressor_release(&encoder->compressor);
    lc_pq_levels_release(&encoder->levels);
    lc_drop_variable(&encoder->page.items);
}

/* ---- Choosing a page's rows ---- */

/* At most `most` rows from a position on, all in one batch. */
static lc_pq_span rows_at(const chunk_writer *w, position at, size_t most)
{
    lc_pq_span rows = lc_pq_rows_of(w->leaf, &w->batches->items[at.batch]);
    return (lc_pq_span){rows.vector, at.row, LC_MIN(rows.count - at.row, most)};
}

static void advance(const chunk_writer *w, position *at, size_t rows)
{
    at->row += rows;
    if (at->row == w->batches->items[at->batch].rows)
        *at = (position){at->batch + 1, 0};
}

/* No less than the rows' values take in a page. */
static size_t size_of_rows(const chunk_writer *w, lc_pq_span rows)
{
    lc_pq_span span = lc_pq_span_descend(w->leaf, rows, w->leaf->depth);
    if (lc_pq_is_constant_null(span.vector))
        return 0;
    if (w->dictionary.values)
        return span.count * sizeof *w->dictionary.codes;
    size_t size = span.count * w->leaf->plain_size;
    return w->leaf->layout == LC_AS_VIEW ? size + lc_pq_span_text_size(span) : size;
}

typedef struct {
    position first;
    size_t rows, size;
} page_plan;

/* Takes the next page's rows, and works out their levels. */
static lc_status plan_page(lc_ctx *cx, chunk_writer *w, page_plan *plan)
{
    lc_pq_encoder *encoder = w->encoder;
    size_t limit = encoder->compressor.codec == LC_CODEC_ZSTD ? LARGE_PAGE_SIZE : PAGE_SIZE;
    size_t most = w->leaf->limits.page_bytes ?: limit + limit / 2;
    limit = LC_MIN(limit, most);
    *plan = (page_plan){w->next};
    lc_pq_levels_clear(&encoder->levels);
    while (w->next.batch < w->batches->count && plan->rows < encoder->page_rows) {
        lc_pq_span rows = rows_at(w, w->next, encoder->page_rows - plan->rows);
        size_t size = size_of_rows(w, rows);
        while (size > limit && rows.count > 1) {
            rows.count = LC_MAX(rows.count / (size / limit + 1), 1);
            size = size_of_rows(w, rows);
        }
        if (plan->rows > 0 && plan->size + size > most)
            break;
        TRY(lc_pq_levels_add(cx, &encoder->levels, w->leaf, rows));
        advance(w, &w->next, rows.count);
        plan->rows += rows.count;
        plan->size += size;
    }
    return LC_OK;
}

/* ---- Writing pages ---- */

static lc_status page_room(lc_ctx *cx, chunk_writer *w, size_t size, uint8_t **out)
{
    if (size > MOST_PAGE_SIZE)
        return LC_FAIL(cx, LIMIT_EXCEEDED,
                       "a value in column \"%s\" takes %zu bytes, and a Parquet page holds %d MB",
                       lc_pq_steps_label(cx, w->leaf->steps, w->leaf->depth).text, size,
                       MOST_PAGE_SIZE >> 20);
    TRY(LC_RESERVE(cx, &w->encoder->page, size + 1));
    *out = w->encoder->page.items;
    return LC_OK;
}

static size_t plain_width(const lc_pq_written_leaf *leaf)
{
    return leaf->layout == LC_AS_VIEW ? 0 : leaf->plain_size;
}

static lc_status write_dictionary_page(lc_ctx *cx, chunk_writer *w)
{
    const lc_pq_dictionary *dictionary = &w->dictionary;
    uint8_t *data;
    TRY(page_room(cx, w, dictionary->plain_size, &data));
    lc_pq_plain_write(w->leaf, dictionary->values, dictionary->count, data);
    lc_pq_page_header header = {.type = LC_PQ_DICTIONARY_PAGE,
                                .has_dictionary = true,
                                .dictionary = {(int32_t)dictionary->count, LC_PQ_PLAIN}};
    lc_pq_raw_page page = {data, dictionary->plain_size, 0, plain_width(w->leaf)};
    lc_pq_compressor_restart(&w->encoder->compressor);
    TRY(lc_pq_pages_add(cx, w->pages, &w->encoder->compressor, header, &page));
    w->chunk->dictionary_size = w->pages->size - w->start;
    if (w->leaf->has_bloom)
        lc_pq_bloom_add(&w->chunk->bloom, w->leaf, dictionary->values, dictionary->count);
    return LC_OK;
}

static uint8_t *write_codes(const chunk_writer *w, lc_pq_extremes *extremes, uint8_t *out)
{
    const uint32_t *codes = w->dictionary.codes + w->values_done;
    size_t count = w->encoder->levels.value_count;
    /* Some readers fail on a width of 0. */
    unsigned width = LC_MAX(lc_pq_bits_for((uint32_t)w->dictionary.count - 1), 1);
    *extremes = lc_pq_dictionary_extremes(&w->dictionary, w->leaf, codes, count);
    *out++ = (uint8_t)width;
    return lc_pq_rle_write(codes, count, width, out);
}

static uint8_t *pack_booleans(uint8_t *bytes, size_t count)
{
    memset(bytes + count, 0, 8);
    for (size_t i = 0; i < lc_bitmap_size(count); i++)
        bytes[i] = (uint8_t)(lc_load64(bytes + 8 * i) * 0x0102040810204080u >> 56);
    return bytes + lc_bitmap_size(count);
}

static uint8_t *write_plain(chunk_writer *w, page_plan plan, lc_pq_extremes *extremes,
                            uint8_t *start)
{
    const lc_pq_written_leaf *leaf = w->leaf;
    lc_pq_block room;
    uint8_t *out = start;
    while (plan.rows > 0 && w->encoder->levels.value_count > 0) {
        lc_pq_span rows = rows_at(w, plan.first, plan.rows);
        for (lc_pq_span span = lc_pq_span_descend(leaf, rows, leaf->depth); span.count > 0;) {
            const void *values;
            size_t count = lc_pq_span_next_values(leaf, &span, &room, &values);
            out = lc_pq_plain_write(leaf, values, count, out);
            lc_pq_extremes_add(extremes, leaf->layout, values, count);
            if (leaf->has_bloom)
                lc_pq_bloom_add(&w->chunk->bloom, leaf, values, count);
        }
        advance(w, &plan.first, rows.count);
        plan.rows -= rows.count;
    }
    return leaf->physical == LC_PQ_BOOLEAN ? pack_booleans(start, (size_t)(out - start)) : out;
}

static lc_status record_page(lc_ctx *cx, chunk_writer *w, int64_t start, size_t rows,
                             const lc_pq_extremes *extremes)
{
    const lc_pq_levels *levels = &w->encoder->levels;
    size_t nulls = levels->count - levels->value_count;
    lc_pq_page_location location = {.offset = start - w->start,
                                    .first_row_index = (int64_t)w->rows_done,
                                    .compressed_page_size = (int32_t)(w->pages->size - start)};
    w->rows_done += rows;
    w->values_done += levels->value_count;
    w->chunk->entry_count += (int64_t)levels->count;
    w->chunk->null_count += (int64_t)nulls;
    lc_pq_extremes_merge(&w->chunk->extremes, w->leaf->layout, extremes);
    return lc_pq_page_index_add(cx, &w->pages->arena, &w->index, w->leaf, location, extremes,
                                nulls);
}

/* Moves a plain page, whose values start at `values`, to `room` in the leaf's own encoding. */
static lc_status recode_page(lc_ctx *cx, const chunk_writer *w, const uint8_t *values,
                             lc_bytes *room, lc_pq_raw_page *page)
{
    lc_str bytes = {(const char *)page->data, (size_t)(values - page->data)};
    lc_bytes_add_str(room, bytes);
    TRY(lc_pq_recode(cx, w->leaf, values, w->encoder->levels.value_count, room));
    TRY(lc_bytes_view(cx, room, &bytes));
    *page = (lc_pq_raw_page){(const uint8_t *)bytes.data, bytes.size, bytes.size};
    return LC_OK;
}

static lc_status write_data_page(lc_ctx *cx, chunk_writer *w)
{
    const lc_pq_levels *levels = &w->encoder->levels;
    bool is_coded = w->dictionary.values != NULL;
    page_plan plan;
    TRY(plan_page(cx, w, &plan));
    uint8_t *data;
    TRY(page_room(cx, w, lc_pq_levels_bound(levels, w->leaf) + plan.size + LC_PADDING, &data));

    lc_pq_extremes extremes = {0};
    uint8_t *values = lc_pq_levels_write(levels, w->leaf, data);
    uint8_t *end =
        is_coded ? write_codes(w, &extremes, values) : write_plain(w, plan, &extremes, values);
    bool is_packed = is_coded || w->leaf->physical == LC_PQ_BOOLEAN;
    lc_pq_raw_page page = {data, (size_t)(end - data), (size_t)((is_packed ? end : values) - data),
                           plain_width(w->leaf)};
    lc_pq_encoding encoding = is_coded ? LC_PQ_RLE_DICTIONARY : w->leaf->encoding;
    SCOPED(lc_bytes) recoded = lc_bytes_make(cx);
    if (!is_coded && encoding != LC_PQ_PLAIN)
        TRY(recode_page(cx, w, values, &recoded, &page));
    lc_pq_page_header header = {.type = LC_PQ_DATA_PAGE,
                                .has_data = true,
                                .data = {(int32_t)levels->count, encoding, LC_PQ_RLE, LC_PQ_RLE}};
    int64_t start = w->pages->size;
    TRY(lc_pq_pages_add(cx, w->pages, &w->encoder->compressor, header, &page));
    return record_page(cx, w, start, plan.rows, &extremes);
}

/* ---- The chunk ---- */

typedef struct {
    size_t present, nulls;
} tally;

static tally tally_at(const chunk_writer *w, size_t depth)
{
    tally total = {0};
    for (size_t i = 0; i < w->batches->count; i++) {
        lc_pq_span rows = lc_pq_rows_of(w->leaf, &w->batches->items[i]);
        lc_pq_span span = lc_pq_span_descend(w->leaf, rows, depth);
        size_t nulls = lc_pq_span_null_count(span);
        total.present += span.count - nulls;
        total.nulls += nulls;
    }
    return total;
}

static lc_status make_bloom(lc_ctx *cx, chunk_writer *w, size_t value_count)
{
    TRY(lc_pq_bloom_make(cx, w->leaf, w->dictionary.values ? w->dictionary.count : value_count,
                         &w->chunk->bloom));
    SCOPED_BLOCK uint32_t *words = w->chunk->bloom.words;
    return lc_arena_hold(cx, &w->pages->arena, words);
}

lc_status lc_pq_chunk_encode(lc_ctx *cx, lc_pq_encoder *encoder, const lc_pq_written_leaf *leaf,
                             const lc_batches *batches, lc_pq_pages *pages,
                             lc_pq_encoded_chunk *out)
{
    *out = (lc_pq_encoded_chunk){0};
    SCOPED(chunk_writer) w = {encoder, leaf, batches, pages, out, .start = pages->size};
    int64_t raw_start = pages->raw_size;
    tally values = tally_at(&w, leaf->depth);
    bool is_nested = leaf->summary_depth && leaf->summary_depth < leaf->depth;
    out->summary_null_count =
        (int64_t)(is_nested ? tally_at(&w, leaf->summary_depth) : values).nulls;

    TRY(lc_pq_dictionary_build(cx, leaf, batches, values.present, &w.dictionary));
    if (leaf->has_bloom)
        TRY(make_bloom(cx, &w, values.present));
    if (w.dictionary.values)
        TRY(write_dictionary_page(cx, &w));
    lc_pq_compressor_restart(&encoder->compressor);
    while (w.next.batch < batches->count)
        TRY(write_data_page(cx, &w));
    if (leaf->has_bloom && leaf->tuning.bloom_error <= 0 && !leaf->tuning.bloom_values)
        lc_pq_bloom_shrink(&out->bloom);

    out->size = pages->size - w.start;
    out->raw_size = pages->raw_size - raw_start;
    out->offsets = w.index.offsets;
    return lc_pq_page_index_bounds(cx, &pages->arena, &w.index, &out->column_index);
}

lc_pq_encoded_chunk lc_pq_chunk_survey(const lc_pq_written_leaf *leaf, const lc_batch *batch)
{
    lc_pq_encoded_chunk found = {0};
    if (!leaf->summary_depth)
        return found;
    lc_pq_span span = lc_pq_span_descend(leaf, lc_pq_rows_of(leaf, batch), leaf->summary_depth);
    found.summary_null_count = (int64_t)lc_pq_span_null_count(span);
    if (leaf->summary_depth < leaf->depth || lc_pq_is_constant_null(span.vector))
        return found;
    while (span.count > 0) {
        lc_pq_block room;
        const void *values;
        size_t count = lc_pq_span_next_values(leaf, &span, &room, &values);
        lc_pq_extremes_add(&found.extremes, leaf->layout, values, count);
    }
    return found;
}
