/* series.c: rolls files. How well rows compress is known only once they are written, so a file
 * that is expected to be full is flushed, and goes on if it turns out not to be. */
#include "table/write/series.h"

#include "vector/reshape.h"

void lc_series_forget_ended(lc_series *series)
{
    series->ended = (__typeof__(series->ended)){0};
    lc_arena_release(&series->arena);
}

void lc_series_stop(lc_series *series)
{
    lc_drop_variable(&series->writer);
    lc_drop_variable(&series->output);
    lc_series_forget_ended(series);
}

void lc_series_release(lc_series *series)
{
    lc_series_stop(series);
    for (size_t i = 0; i < series->locations.count; i++)
        lc_drop(series->locations.items[i]);
    lc_drop(series->locations.items);
    *series = (lc_series){0};
}

static const char *newest_location(const lc_series *series)
{
    return series->locations.items[series->locations.count - 1];
}

static lc_status record_location(lc_ctx *cx, lc_series *series)
{
    const lc_series_plan *plan = series->plan;
    SCOPED(lc_bytes) text = lc_bytes_make(cx);
    lc_bytes_printf(&text, "%s/%s%s-%05zu-%s.c%03zu%s.parquet", plan->location, series->folder,
                    plan->format.kind == LC_FILES_OF_CHANGES ? "cdc" : "part", series->number,
                    plan->id, series->locations.count, lc_codec_suffix(plan->format.parquet.codec));
    lc_str location;
    TRY(lc_bytes_view(cx, &text, &location));
    TRY(LC_RESERVE(cx, &series->locations, 1));
    series->locations.items[series->locations.count++] = lc_retain(text.data);
    return LC_OK;
}

static lc_status begin_file(lc_ctx *cx, lc_series *series)
{
    const lc_series_plan *plan = series->plan;
    series->spliced = 0;
    TRY(record_location(cx, series));
    TRY(plan->store->create(cx, plan->store, newest_location(series), LC_CREATE_NEW,
                            &series->output));
    return lc_parquet_writer_open(cx, series->output, plan->format.schema, &plan->format.parquet,
                                  &series->writer);
}

lc_status lc_series_flush(lc_ctx *cx, lc_series *series)
{
    return series->writer ? lc_parquet_writer_flush(cx, series->writer) : LC_OK;
}

lc_status lc_series_end_file(lc_ctx *cx, lc_series *series)
{
    if (!series->writer)
        return LC_OK;
    lc_ended_file file = {newest_location(series) + strlen(series->plan->location) + 1,
                          series->output};
    TRY(lc_parquet_writer_finish(cx, series->writer, &series->arena, &file.summary));
    TRY(lc_arena_hold(cx, &series->arena, series->output));
    lc_drop_variable(&series->writer);
    lc_drop_variable(&series->output);
    return LC_ARENA_PUSH(cx, &series->arena, &series->ended, file);
}

/* How many more bytes, as in memory, the open file is expected to take. */
static double room_left(lc_series *series)
{
    lc_parquet_progress progress = lc_parquet_writer_progress(series->writer);
    double size = (double)series->output->size;
    if (progress.written > 0)
        series->ratio = (size - (double)progress.spliced) / (double)progress.written;
    double ratio = series->ratio > 0 ? series->ratio : 1;
    return ((double)series->plan->format.target_size - size) / ratio - (double)progress.waiting;
}

static lc_status roll_if_full(lc_ctx *cx, lc_series *series)
{
    if (room_left(series) > 0)
        return LC_OK;
    TRY(lc_parquet_writer_flush(cx, series->writer));
    double target = (double)series->plan->format.target_size;
    bool is_full = room_left(series) <= 0 || (double)series->output->size >= 0.875 * target;
    return is_full ? lc_series_end_file(cx, series) : LC_OK;
}

/* Measuring a batch reads all its views, so this goes by the rows before it while there is room. */
static size_t rows_that_fit(lc_series *series, const lc_batch *batch, size_t first)
{
    double room = LC_MAX(room_left(series), 0), rows = (double)(batch->rows - first);
    if (series->row_size == 0 || 4 * rows * series->row_size > room)
        series->row_size = ((double)lc_batch_size(batch) + 1) / (double)batch->rows;
    return (size_t)LC_MIN(room / series->row_size + 1, rows);
}

lc_status lc_series_add(lc_ctx *cx, lc_series *series, lc_batch *batch)
{
    SCOPED(lc_batch) taken = lc_batch_move(batch);
    for (size_t first = 0, rows = taken.rows, count; first < rows; first += count) {
        if (!series->writer)
            TRY(begin_file(cx, series));
        count = rows_that_fit(series, &taken, first);
        SCOPED(lc_batch) piece = {0};
        if (count == rows)
            piece = lc_batch_move(&taken);
        else
            TRY(lc_batch_slice(cx, &taken, first, count, &piece));
        TRY(lc_parquet_writer_add(cx, series->writer, &piece));
        TRY(roll_if_full(cx, series));
    }
    return LC_OK;
}

/* Its size is near what it was in the donor, so the file ends before it if that is nearer the
 * target than ending after it. */
lc_status lc_series_splice(lc_ctx *cx, lc_series *series, const lc_parquet_splice *splice,
                           uint64_t size)
{
    uint64_t target = series->plan->format.target_size;
    if (series->writer && series->spliced + series->output->size + size > target) {
        TRY(lc_series_flush(cx, series));
        series->spliced = 0;
        if (series->output->size + size / 2 > target)
            TRY(lc_series_end_file(cx, series));
    }
    if (!series->writer)
        TRY(begin_file(cx, series));
    series->spliced += size;
    return lc_parquet_writer_splice(cx, series->writer, splice);
}

lc_status lc_series_close_ended(lc_ctx *cx, lc_series *series)
{
    for (size_t i = series->ended.count; i-- > 0 && !series->ended.items[i].is_durable;) {
        lc_ended_file *file = &series->ended.items[i];
        TRY(file->output->finish(cx, file->output));
        file->is_durable = true;
    }
    return LC_OK;
}
