/* writer.c: gathers batches into row groups, and keeps a few of those encoding at a time. */
#include "parquet/write/writer.h"

#include "parquet/write/file.h"
#include "parquet/write/totals.h"
#include "vector/builder.h"
#include "vector/reshape.h"
#include "vector/text_check.h"

enum {
    ROW_GROUP_ROWS = 10 << 14, /* ten pages */
    ROW_GROUP_BYTES = 48 << 20,
    LEAST_CHUNK_BYTES = 16 << 10, /* very many columns make for larger row groups */
    MOST_ENCODING_BYTES = 128 << 20,
    PAGE_ROWS = 1 << 14,
    SMALL_BATCH_ROWS = 1024,
    SMALL_COLUMN_BYTES = 32 << 10,
};

struct lc_parquet_writer {
    lc_arena arena;
    const lc_type *schema;
    lc_parquet_write_options options; /* with the defaults filled in */
    lc_pq_layout layout;
    lc_pq_file_writer file;
    lc_pq_total *totals;
    lc_parquet_progress progress;

    lc_pq_open_group *filling;
    lc_builder *small;          /* the latest rows of `filling`, if they came a few at a time */
    lc_pq_open_group *encoding; /* a list, oldest first */
    lc_group tasks;
};

static void destroy_writer(void *object)
{
    lc_parquet_writer *writer = object;
    lc_group_release(&writer->tasks);
    lc_drop(writer->filling);
    while (writer->encoding) {
        lc_pq_open_group *group = writer->encoding;
        writer->encoding = group->next;
        lc_drop(group);
    }
    if (writer->small)
        lc_builder_release(writer->small);
    lc_pq_file_writer_release(&writer->file);
    lc_arena_release(&writer->arena);
}

static void choose_defaults(lc_ctx *cx, lc_parquet_write_options *options, size_t leaves)
{
    if (!options->row_group_rows)
        options->row_group_rows = ROW_GROUP_ROWS;
    if (!options->page_rows)
        options->page_rows = PAGE_ROWS;
    if (!options->row_group_bytes) {
        size_t wanted = LC_MAX((size_t)ROW_GROUP_BYTES, leaves * LEAST_CHUNK_BYTES);
        options->row_group_bytes = LC_MIN(wanted, lc_memory_limit(cx->runtime->memory) / 16);
    }
}

lc_status lc_parquet_writer_open(lc_ctx *cx, lc_output *output, const lc_type *schema,
                                 const lc_parquet_write_options *options, lc_parquet_writer **out)
{
    TRY(lc_pq_check_level(cx, options->codec, options->level));
    SCOPED_BLOCK lc_parquet_writer *writer = NULL;
    TRY(LC_ALLOC_OBJECT(cx, destroy_writer, &writer));
    writer->schema = schema;
    writer->options = *options;
    writer->file = (lc_pq_file_writer){lc_retain(output), &writer->layout, &writer->options};
    TRY(lc_pq_layout_make(cx, &writer->arena, schema, options, &writer->layout));
    TRY(LC_NEW(cx, &writer->arena, writer->layout.leaves.count, &writer->totals));
    choose_defaults(cx, &writer->options, writer->layout.leaves.count);
    *out = LC_MOVE(&writer);
    return LC_OK;
}

lc_parquet_progress lc_parquet_writer_progress(const lc_parquet_writer *writer)
{
    return writer->progress;
}

/* ---- Row groups that are encoding ---- */

static lc_status write_oldest(lc_ctx *cx, lc_parquet_writer *writer)
{
    TRY(lc_pq_group_wait(cx, writer->encoding, &writer->tasks));
    SCOPED_BLOCK lc_pq_open_group *group = writer->encoding;
    writer->encoding = group->next;
    TRY(lc_pq_totals_add(cx, &writer->arena, &writer->layout, group->chunks, writer->totals));
    writer->progress.waiting -= group->size;
    uint64_t before = writer->file.output->size;
    TRY(lc_pq_file_add_group(cx, &writer->file, group));
    if (group->splice.donor)
        writer->progress.spliced += writer->file.output->size - before;
    else
        writer->progress.written += group->size;
    return LC_OK;
}

/* The newest row group keeps the pool busy while the caller gathers rows. Older ones stay only if
 * it has too few tasks for that, and memory allows. */
static bool has_too_many_encoding(lc_ctx *cx, const lc_parquet_writer *writer)
{
    size_t newer_tasks = 0;
    for (const lc_pq_open_group *group = writer->encoding->next; group; group = group->next)
        newer_tasks += LC_MAX(group->submitted, 1);
    size_t allowed = LC_MIN((size_t)MOST_ENCODING_BYTES, lc_memory_limit(cx->runtime->memory) / 8);
    if (writer->options.takes_turns && !writer->encoding->splice.donor)
        return true;
    return newer_tasks > 0 &&
           (newer_tasks >= 2 * cx->runtime->threads || writer->progress.waiting > allowed);
}

static lc_status write_ended(lc_ctx *cx, lc_parquet_writer *writer)
{
    while (writer->encoding &&
           (lc_pq_group_has_ended(writer->encoding) || has_too_many_encoding(cx, writer)))
        TRY(write_oldest(cx, writer));
    return LC_OK;
}

/* ---- The row group that is filling ---- */

static lc_status take_small_rows(lc_ctx *cx, lc_parquet_writer *writer)
{
    if (!writer->small || writer->small->children[0].length == 0)
        return LC_OK;
    SCOPED(lc_batch) batch = {0};
    TRY(lc_builder_finish_batch(cx, writer->small, &batch));
    return lc_batches_take(cx, &writer->filling->batches, &batch);
}

/* A few rows may pin far more memory than they use, as after a filter, so they are copied. */
static lc_status copy_small_batch(lc_ctx *cx, lc_parquet_writer *writer, const lc_batch *batch)
{
    if (!writer->small) {
        TRY(LC_NEW(cx, &writer->arena, 1, &writer->small));
        TRY(lc_builder_init(cx, writer->small, writer->schema));
    }
    for (size_t i = 0; i < batch->width; i++)
        TRY(lc_builder_add_rows(cx, &writer->small->children[i], batch->columns[i], 0,
                                batch->rows));
    for (size_t row = 0; row < batch->rows; row++)
        TRY(lc_builder_end_row(cx, writer->small));
    return writer->small->length >= 4 * (size_t)SMALL_BATCH_ROWS ? take_small_rows(cx, writer)
                                                                 : LC_OK;
}

static lc_status flatten_nested(lc_ctx *cx, lc_batch *batch)
{
    for (size_t i = 0; i < batch->width; i++) {
        const lc_vector *column = batch->columns[i];
        if (column->form == LC_FLAT || !lc_is_nested(column->type) ||
            lc_pq_is_constant_null(column))
            continue;
        lc_vector *flat;
        TRY(lc_vector_flatten(cx, column, &flat));
        lc_drop(column);
        batch->columns[i] = flat;
    }
    return LC_OK;
}

static lc_pq_open_group **end_of_encoding(lc_parquet_writer *writer)
{
    lc_pq_open_group **last = &writer->encoding;
    while (*last)
        last = &(*last)->next;
    return last;
}

static lc_status start_encoding(lc_ctx *cx, lc_parquet_writer *writer)
{
    if (!writer->filling)
        return LC_OK;
    TRY(take_small_rows(cx, writer));
    lc_pq_open_group **last = end_of_encoding(writer);
    *last = LC_MOVE(&writer->filling);
    return lc_pq_group_start(cx, *last, &writer->tasks);
}

static lc_status add_to_group(lc_ctx *cx, lc_parquet_writer *writer, lc_batch *batch, size_t size)
{
    if (!writer->filling)
        TRY(lc_pq_group_make(cx, &writer->layout, &writer->options, &writer->filling));
    lc_pq_open_group *group = writer->filling;
    bool is_small = group->rows > 0 && batch->rows < SMALL_BATCH_ROWS &&
                    size < writer->layout.leaves.count * SMALL_COLUMN_BYTES;
    group->rows += batch->rows;
    group->size += size;
    writer->progress.waiting += size;
    if (is_small) {
        TRY(copy_small_batch(cx, writer, batch));
    } else {
        TRY(take_small_rows(cx, writer));
        TRY(flatten_nested(cx, batch));
        TRY(lc_batches_take(cx, &group->batches, batch));
    }
    if (group->rows >= writer->options.row_group_rows ||
        group->size >= writer->options.row_group_bytes)
        TRY(start_encoding(cx, writer));
    return write_ended(cx, writer);
}

/* How many rows of this size fill the row group. */
static size_t rows_that_fit(const lc_parquet_writer *writer, size_t row_size)
{
    size_t rows = writer->options.row_group_rows, bytes = writer->options.row_group_bytes;
    if (writer->filling) {
        rows -= writer->filling->rows;
        bytes -= writer->filling->size;
    }
    return LC_MIN(rows, bytes / row_size + 1);
}

lc_status lc_parquet_writer_add(lc_ctx *cx, lc_parquet_writer *writer, lc_batch *batch)
{
    SCOPED(lc_batch) taken = lc_batch_move(batch);
    if (taken.rows == 0)
        return LC_OK;
    for (size_t i = 0; i < taken.width; i++)
        TRY(lc_check_texts(cx, writer->schema->fields[i].name, taken.columns[i]));
    size_t size = lc_batch_size(&taken), row_size = size / taken.rows + 1;
    if (taken.rows <= rows_that_fit(writer, row_size))
        return add_to_group(cx, writer, &taken, size);
    for (size_t first = 0, count; first < taken.rows; first += count) {
        count = LC_MIN(rows_that_fit(writer, row_size), taken.rows - first);
        SCOPED(lc_batch) piece = {0};
        TRY(lc_batch_slice(cx, &taken, first, count, &piece));
        TRY(add_to_group(cx, writer, &piece, count * row_size));
    }
    return LC_OK;
}

lc_status lc_parquet_writer_splice(lc_ctx *cx, lc_parquet_writer *writer,
                                   const lc_parquet_splice *splice)
{
    TRY(start_encoding(cx, writer));
    lc_pq_open_group **last = end_of_encoding(writer);
    TRY(lc_pq_group_make(cx, &writer->layout, &writer->options, last));
    TRY(lc_pq_group_splice(cx, *last, splice, &writer->tasks));
    writer->progress.waiting += (*last)->size;
    return write_ended(cx, writer);
}

lc_status lc_parquet_writer_flush(lc_ctx *cx, lc_parquet_writer *writer)
{
    TRY(start_encoding(cx, writer));
    while (writer->encoding)
        TRY(write_oldest(cx, writer));
    return LC_OK;
}

lc_status lc_parquet_writer_finish(lc_ctx *cx, lc_parquet_writer *writer, lc_arena *arena,
                                   lc_parquet_summary *summary)
{
    TRY(lc_parquet_writer_flush(cx, writer));
    TRY(lc_pq_file_end(cx, &writer->file));
    if (!summary)
        return LC_OK;
    summary->rows = writer->file.footer.num_rows;
    return lc_pq_totals_summarize(cx, arena, &writer->layout, writer->totals, summary);
}

lc_status lc_parquet_write_source(lc_ctx *cx, lc_source *source, lc_output *output,
                                  const lc_parquet_write_options *options, int64_t *rows)
{
    SCOPED_BLOCK lc_parquet_writer *writer = NULL;
    TRY(lc_parquet_writer_open(cx, output, source->schema, options, &writer));
    SCOPED_BLOCK lc_stream *stream = NULL;
    TRY(lc_stream_open(cx, source, &stream));
    for (;;) {
        SCOPED(lc_batch) batch = {0};
        TRY(lc_stream_next(cx, stream, &batch));
        if (batch.rows == 0)
            break;
        TRY(lc_parquet_writer_add(cx, writer, &batch));
    }
    TRY(lc_parquet_writer_finish(cx, writer, NULL, NULL));
    if (rows)
        *rows = writer->file.footer.num_rows;
    return output->finish(cx, output);
}
