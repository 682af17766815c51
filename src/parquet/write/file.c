/* file.c: a file is its row groups, each followed by its bloom filters; then the column indexes,
 * the offset indexes, the seal and the footer. */
#include "parquet/write/file.h"

#include "parquet/seal.h"
#include "parquet/write/donor.h"

enum { BOUND_SIZE = 256, COPY_STEP = 1 << 20, COPY_WINDOW = 16 << 20 };

/* What goes to the output next: parts in memory, or else a stretch of another file. */
typedef struct {
    lc_output *output;
    lc_arena arena;
    LC_LIST(lc_str) parts;
    lc_input *input;
    uint64_t copy_from, copy_size;
    int64_t end; /* the offset in the file after them */
} pending;

static void pending_release(pending *p)
{
    lc_arena_release(&p->arena);
}

/* The two newest windows that a remote store has been asked for. */
typedef struct {
    void *holds[2];
    uint64_t end;
} fetched;

static void fetched_release(fetched *ahead)
{
    lc_drop(ahead->holds[0]);
    lc_drop(ahead->holds[1]);
}

/* Keeps between one and two windows on their way. */
static lc_status fetch_ahead(lc_ctx *cx, const pending *p, fetched *ahead)
{
    uint64_t window = LC_MIN((size_t)COPY_WINDOW, lc_memory_limit(cx->runtime->memory) / 32);
    uint64_t end = p->copy_from + p->copy_size;
    while (p->input->prefetch && ahead->end < end && ahead->end <= p->copy_from + window) {
        lc_range range = {ahead->end, (size_t)LC_MIN(window, end - ahead->end)};
        lc_drop(ahead->holds[0]);
        ahead->holds[0] = LC_MOVE(&ahead->holds[1]);
        ahead->end += range.size;
        TRY(p->input->prefetch(cx, p->input, &range, 1, &ahead->holds[1]));
    }
    return LC_OK;
}

static lc_status write_copy(lc_ctx *cx, pending *p)
{
    size_t step = LC_MIN((size_t)COPY_STEP, lc_memory_limit(cx->runtime->memory) / 32);
    step = (size_t)LC_MIN(p->copy_size, step);
    SCOPED_BLOCK char *buffer = NULL;
    SCOPED(fetched) ahead = {.end = p->copy_from};
    TRY(LC_ALLOC(cx, step, &buffer));
    while (p->copy_size > 0) {
        size_t size = (size_t)LC_MIN(p->copy_size, step);
        TRY(lc_check_cancel(cx));
        TRY(fetch_ahead(cx, p, &ahead));
        TRY(lc_input_read(cx, p->input, p->copy_from, size, buffer));
        TRY(lc_output_write(cx, p->output, (lc_str){buffer, size}));
        p->copy_from += size;
        p->copy_size -= size;
    }
    return LC_OK;
}

static lc_status pending_write(lc_ctx *cx, pending *p)
{
    size_t count = p->parts.count;
    p->parts.count = 0;
    if (count > 0)
        return p->output->write(cx, p->output, p->parts.items, count);
    return p->copy_size > 0 ? write_copy(cx, p) : LC_OK;
}

static lc_status pending_add(lc_ctx *cx, pending *p, lc_str part)
{
    if (p->copy_size > 0)
        TRY(pending_write(cx, p));
    p->end += (int64_t)part.size;
    return LC_ARENA_PUSH(cx, &p->arena, &p->parts, part);
}

static lc_status pending_copy(lc_ctx *cx, pending *p, int64_t offset, int64_t size)
{
    if (p->copy_size == 0 || p->copy_from + p->copy_size != (uint64_t)offset) {
        TRY(pending_write(cx, p));
        p->copy_from = (uint64_t)offset;
    }
    p->copy_size += (uint64_t)size;
    p->end += size;
    return LC_OK;
}

static lc_status pending_start(lc_ctx *cx, pending *p, lc_output *output,
                               const lc_parquet_donor *donor)
{
    *p = (pending){output, .input = donor ? donor->file->base.input : NULL,
                   .end = (int64_t)output->size};
    return p->end == 0 ? pending_add(cx, p, LC_STR(LC_PQ_MAGIC)) : LC_OK;
}

void lc_pq_file_writer_release(lc_pq_file_writer *file)
{
    lc_drop_variable(&file->output);
    lc_arena_release(&file->arena);
}

/* ---- Row groups ---- */

/* Spark and DuckDB order NaN above all, and would skip it on the word of a maximum without it. */
static lc_status describe_values(lc_ctx *cx, lc_arena *arena, const lc_pq_written_leaf *leaf,
                                 const lc_pq_encoded_chunk *encoded, lc_pq_statistics *out)
{
    *out = (lc_pq_statistics){.null_count = encoded->null_count, .has_null_count = true};
    if (!encoded->extremes.has_values || encoded->extremes.has_nan ||
        leaf->tuning.bounds == LC_NO_BOUNDS)
        return LC_OK;
    out->has_nan_count = lc_is_floating(leaf->field->type);
    lc_pq_stored_bounds bounds;
    TRY(lc_pq_extremes_store(cx, arena, leaf, &encoded->extremes,
                             leaf->limits.bound_bytes ?: BOUND_SIZE, &bounds));
    if (!bounds.max.data)
        return LC_OK;
    out->min_value = bounds.min;
    out->max_value = bounds.max;
    out->is_min_value_exact = bounds.min_is_exact;
    out->is_max_value_exact = bounds.max_is_exact;
    out->has_is_min_value_exact = out->has_is_max_value_exact = true;
    return LC_OK;
}

static lc_status describe_encodings(lc_ctx *cx, lc_arena *arena, const lc_pq_written_leaf *leaf,
                                    const lc_pq_encoded_chunk *encoded, lc_pq_column_meta *meta)
{
    bool is_coded = encoded->dictionary_size > 0;
    lc_pq_encoding *encodings;
    lc_pq_encoding_stats *pages;
    TRY(LC_NEW(cx, arena, 3, &encodings));
    TRY(LC_NEW(cx, arena, 2, &pages));
    encodings[0] = is_coded ? LC_PQ_PLAIN : leaf->encoding;
    encodings[1] = LC_PQ_RLE;
    encodings[2] = LC_PQ_RLE_DICTIONARY;
    pages[0] = (lc_pq_encoding_stats){LC_PQ_DICTIONARY_PAGE, LC_PQ_PLAIN, 1};
    pages[1] =
        (lc_pq_encoding_stats){LC_PQ_DATA_PAGE, is_coded ? LC_PQ_RLE_DICTIONARY : leaf->encoding,
                               (int32_t)encoded->offsets.page_locations.count};
    meta->encodings.items = encodings;
    meta->encodings.count = is_coded ? 3 : leaf->encoding == LC_PQ_RLE ? 1 : 2;
    meta->encoding_stats.items = is_coded ? pages : pages + 1;
    meta->encoding_stats.count = is_coded ? 2 : 1;
    return LC_OK;
}

static lc_status describe_chunk(lc_ctx *cx, lc_pq_file_writer *file, const lc_pq_written_leaf *leaf,
                                const lc_pq_encoded_chunk *encoded, int64_t start, lc_pq_chunk *out)
{
    out->has_meta = true;
    out->meta = (lc_pq_column_meta){
        .type = leaf->physical,
        .codec = lc_pq_codec_of(file->options->codec),
        .path_in_schema = leaf->path,
        .num_values = encoded->entry_count,
        .total_uncompressed_size = encoded->raw_size,
        .total_compressed_size = encoded->size,
        .dictionary_page_offset = encoded->dictionary_size ? start : 0,
        .data_page_offset = start + encoded->dictionary_size,
        .has_statistics = true,
    };
    TRY(describe_encodings(cx, &file->arena, leaf, encoded, &out->meta));
    return describe_values(cx, &file->arena, leaf, encoded, &out->meta.statistics);
}

static lc_status keep_indexes(lc_ctx *cx, lc_pq_file_writer *file, lc_pq_encoded_chunk *encoded,
                              int64_t start)
{
    lc_pq_chunk_indexes kept = {encoded->column_index};
    if (kept.column_index.size > 0)
        TRY(lc_arena_text(cx, &file->arena, encoded->column_index, &kept.column_index.data));
    for (size_t i = 0; i < encoded->offsets.page_locations.count; i++)
        encoded->offsets.page_locations.items[i].offset += start;
    TRY(lc_pq_serialize(cx, &file->arena, &lc_pq_offset_index_thrift, &encoded->offsets,
                        &kept.offset_index));
    return LC_ARENA_PUSH(cx, &file->arena, &file->indexes, kept);
}

static lc_status add_bloom(lc_ctx *cx, lc_pq_file_writer *file, pending *p,
                           const lc_pq_bloom *bloom, lc_pq_chunk *chunk)
{
    lc_pq_column_meta *meta = &chunk->meta;
    lc_str bits = {(const char *)bloom->words, bloom->size};
    lc_pq_bloom_header header = {(int32_t)bloom->size, LC_PQ_BLOOM_STANDARD, LC_PQ_BLOOM_STANDARD,
                                 LC_PQ_BLOOM_STANDARD};
    lc_str head;
    TRY(lc_pq_serialize(cx, &p->arena, &lc_pq_bloom_header_thrift, &header, &head));
    meta->bloom_filter_offset = p->end;
    meta->bloom_filter_length = (int32_t)(head.size + bloom->size);
    TRY(pending_add(cx, p, head));
    TRY(lc_pq_sum_bloom(cx, &file->arena, bits, &chunk->sums.bloom));
    return pending_add(cx, p, bits);
}

static lc_status copy_chunk(lc_ctx *cx, lc_pq_file_writer *file, pending *p,
                            const lc_pq_open_group *group, size_t leaf, lc_pq_chunk *out)
{
    const lc_parquet_splice *splice = &group->splice;
    const lc_pq_column_meta *old = &lc_pq_donor_chunk(splice->donor, splice->group, leaf)->meta;
    lc_pq_moved_chunk moved;
    TRY(lc_pq_donor_move(cx, &file->arena, splice->donor, splice->group, leaf, &group->chunks[leaf],
                         p->end, &moved));
    *out = (lc_pq_chunk){.has_meta = true, .meta = moved.meta, .sums = moved.sums};
    out->meta.path_in_schema = file->layout->leaves.items[leaf].path;
    file->lacks_an_index |= moved.offset_index.size == 0;
    TRY(LC_ARENA_PUSH(cx, &file->arena, &file->indexes,
                      (lc_pq_chunk_indexes){moved.column_index, moved.offset_index}));
    return pending_copy(cx, p, lc_pq_chunk_start(old), old->total_compressed_size);
}

static lc_status add_chunks(lc_ctx *cx, lc_pq_file_writer *file, pending *p,
                            const lc_pq_encode_task *task, lc_pq_chunk *chunks)
{
    int64_t start = p->end;
    const lc_str *parts = task->pages.parts.items;
    for (size_t i = task->first_leaf; i < task->end_leaf; i++) {
        lc_pq_encoded_chunk *encoded = &task->group->chunks[i];
        if (task->is_copied) {
            TRY(copy_chunk(cx, file, p, task->group, i, &chunks[i]));
            continue;
        }
        TRY(describe_chunk(cx, file, &file->layout->leaves.items[i], encoded, start, &chunks[i]));
        TRY(keep_indexes(cx, file, encoded, start));
        size_t pages = encoded->offsets.page_locations.count + (encoded->dictionary_size > 0);
        TRY(lc_pq_sum_headers(cx, &file->arena, parts, pages, &chunks[i].sums.headers));
        parts += 2 * pages;
        start += encoded->size;
    }
    for (size_t i = 0; i < task->pages.parts.count; i++)
        TRY(pending_add(cx, p, task->pages.parts.items[i]));
    return LC_OK;
}

static lc_status copy_bloom(lc_ctx *cx, pending *p, const lc_parquet_splice *splice, size_t leaf,
                            lc_pq_column_meta *meta)
{
    const lc_pq_column_meta *old = &lc_pq_donor_chunk(splice->donor, splice->group, leaf)->meta;
    meta->bloom_filter_offset = p->end;
    return pending_copy(cx, p, old->bloom_filter_offset, old->bloom_filter_length);
}

lc_status lc_pq_file_add_group(lc_ctx *cx, lc_pq_file_writer *file, lc_pq_open_group *group)
{
    SCOPED(pending) p = {0};
    TRY(pending_start(cx, &p, file->output, group->splice.donor));
    lc_pq_row_group record = {.num_rows = (int64_t)group->rows, .file_offset = p.end};
    record.columns.count = file->layout->leaves.count;
    TRY(LC_NEW(cx, &file->arena, record.columns.count, &record.columns.items));
    for (size_t i = 0; i < group->task_count; i++)
        TRY(add_chunks(cx, file, &p, &group->tasks[i], record.columns.items));

    for (size_t i = 0; i < record.columns.count; i++) {
        lc_pq_column_meta *meta = &record.columns.items[i].meta;
        if (group->chunks[i].bloom.words)
            TRY(add_bloom(cx, file, &p, &group->chunks[i].bloom, &record.columns.items[i]));
        else if (meta->bloom_filter_length > 0)
            TRY(copy_bloom(cx, &p, &group->splice, i, meta));
        record.total_compressed_size += meta->total_compressed_size;
        record.total_byte_size += meta->total_uncompressed_size;
    }
    file->footer.num_rows += record.num_rows;
    TRY(LC_ARENA_PUSH(cx, &file->arena, &file->footer.row_groups, record));
    return pending_write(cx, &p);
}

/* ---- The end ---- */

static void add_indexes(lc_pq_file_writer *file, int64_t start, lc_bytes *tail)
{
    size_t leaves = file->layout->leaves.count;
    lc_pq_row_group *groups = file->footer.row_groups.items;
    for (size_t i = 0; i < file->indexes.count; i++) {
        lc_pq_chunk *chunk = &groups[i / leaves].columns.items[i % leaves];
        lc_str index = file->indexes.items[i].column_index;
        chunk->column_index_offset = index.size ? start + (int64_t)tail->size : 0;
        chunk->column_index_length = (int32_t)index.size;
        chunk->sums.column_index = lc_pq_sum(index);
        lc_bytes_add_str(tail, index);
    }
    for (size_t i = 0; i < file->indexes.count; i++) {
        lc_pq_chunk *chunk = &groups[i / leaves].columns.items[i % leaves];
        lc_str index = file->indexes.items[i].offset_index;
        chunk->offset_index_offset = start + (int64_t)tail->size;
        chunk->offset_index_length = (int32_t)index.size;
        chunk->sums.offset_index = lc_pq_sum(index);
        lc_bytes_add_str(tail, index);
    }
}

static lc_status describe_file(lc_ctx *cx, lc_pq_file_writer *file)
{
    lc_pq_footer *footer = &file->footer;
    footer->version = 1;
    footer->created_by = LC_STR("lochan version " LOCHAN_BUILD_VERSION);
    footer->schema.items = file->layout->elements.items;
    footer->schema.count = file->layout->elements.count;
    for (size_t i = 0; i < file->layout->leaves.count; i++)
        TRY(LC_ARENA_PUSH(cx, &file->arena, &footer->column_orders, LC_PQ_TYPE_ORDER));
    for (size_t i = 0; i < file->options->metadata.count; i++) {
        lc_pair pair = file->options->metadata.items[i];
        lc_pq_key_value entry = {lc_str_of(pair.key), lc_str_of(pair.value)};
        TRY(LC_ARENA_PUSH(cx, &file->arena, &footer->key_value_metadata, entry));
    }
    return LC_OK;
}

lc_status lc_pq_file_end(lc_ctx *cx, lc_pq_file_writer *file)
{
    SCOPED(lc_bytes) tail = lc_bytes_make(cx);
    if (file->output->size == 0)
        lc_bytes_add(&tail, LC_PQ_MAGIC, LC_PQ_MAGIC_SIZE);
    if (!file->lacks_an_index)
        add_indexes(file, (int64_t)file->output->size, &tail);
    TRY(describe_file(cx, file));
    size_t size = lc_pq_write_sealed_footer(&tail, &file->footer);
    if (size > INT32_MAX)
        return LC_FAIL(cx, LIMIT_EXCEEDED, "the footer of \"%s\" would exceed 2 GB",
                       file->output->location);
    uint32_t footer_size = (uint32_t)size;
    lc_bytes_add(&tail, &footer_size, sizeof footer_size);
    lc_bytes_add(&tail, LC_PQ_MAGIC, LC_PQ_MAGIC_SIZE);
    lc_str bytes;
    TRY(lc_bytes_view(cx, &tail, &bytes));
    TRY(lc_output_write(cx, file->output, bytes));
    return file->output->end ? file->output->end(cx, file->output) : LC_OK;
}
