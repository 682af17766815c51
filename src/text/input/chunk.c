/* chunk.c: reading is the one step that goes through a file in order, so it does little else. */
#include "text/input/chunk.h"

#include "text/json/cut.h"

/* A chunk and its cells should fit a core's own cache, since each column goes over them again. But
 * it should also have a thousand rows or two, which takes more in wide files and with JSON's keys.
 */
enum { LEAST_CHUNK = 256 << 10, MOST_CHUNK = 4 << 20, SIZE_PER_COLUMN = 16 << 10 };

static size_t chunk_size(const lc_text_file *file)
{
    size_t wanted = file->plan->root.fields.count * SIZE_PER_COLUMN, size = LEAST_CHUNK;
    wanted *= file->coding.kind.format == LC_FILE_JSON ? 2 : 1;
    while (size < MOST_CHUNK && size < wanted)
        size *= 2;
    return size;
}

void lc_text_chunk_release(lc_text_chunk *chunk)
{
    lc_drop(chunk->text);
    *chunk = (lc_text_chunk){0};
}

void lc_text_cutter_release(lc_text_cutter *cutter)
{
    lc_drop_variable(&cutter->feed);
    lc_bytes_release(&cutter->rest);
}

lc_text_place lc_text_chunk_place(const lc_text_chunk *chunk, size_t offset)
{
    return (lc_text_place){chunk->file, chunk->offset,
                           lc_count_line_ends((lc_str){chunk->text, offset}, 0)};
}

/* Leaves in `text` what was read beyond the start of the first record. */
static lc_status open_records(lc_ctx *cx, const lc_text_file *file, bool counted, lc_bytes *text,
                              lc_feed **out)
{
    TRY(lc_text_file_feed(cx, file, counted, out));
    TRY(lc_feed_fill(cx, *out, (size_t)file->start + 64, text));
    size_t skipped = LC_MIN((size_t)file->start, text->size);
    text->size -= skipped;
    memmove(text->data, text->data + skipped, text->size);
    return LC_OK;
}

static void take_text(lc_text_chunk *chunk, lc_bytes *text, size_t size)
{
    lc_drop(chunk->text);
    chunk->text = text->data;
    chunk->size = size;
    *text = (lc_bytes){.memory = text->memory};
}

static lc_status read_whole(lc_ctx *cx, lc_text_chunk *chunk)
{
    SCOPED_BLOCK lc_feed *feed = NULL;
    SCOPED(lc_bytes) text = lc_bytes_make(cx);
    TRY(open_records(cx, chunk->file, chunk->counted, &text, &feed));
    TRY(lc_feed_fill(cx, feed, chunk->size + 64, &text));
    if (!feed->ended)
        return LC_FAIL(cx, IO_ERROR, "\"%s\" grew while it was being read", chunk->file->location);
    take_text(chunk, &text, text.size);
    return LC_OK;
}

lc_status lc_text_chunk_prepare(lc_ctx *cx, lc_text_chunk *chunk, size_t *broken)
{
    if (!chunk->text)
        TRY(read_whole(cx, chunk));
    lc_str text = {chunk->text, chunk->size};
    *broken = lc_utf8_valid_prefix(text);
    if (*broken < text.size) {
        SCOPED(lc_bytes) recoded = lc_bytes_make(cx);
        TRY(lc_text_file_recode(cx, chunk->file, text, &recoded, broken));
        if (*broken == text.size) {
            *broken = recoded.size;
            take_text(chunk, &recoded, recoded.size);
        }
    }
    chunk->text[chunk->size] = 0;
    return LC_OK;
}

static lc_status too_long(lc_ctx *cx, const lc_text_chunk *chunk)
{
    lc_status status =
        LC_FAIL(cx, LIMIT_EXCEEDED, "a record is longer than %d MB", LC_MAX_RECORD_SIZE >> 20);
    return lc_fail_at(cx, (lc_text_place){chunk->file, chunk->offset},
                      lc_hint(cx, status, "Look there for a quote or bracket that is not closed."));
}

static lc_status cut_chunk(lc_ctx *cx, lc_text_cutter *cutter, lc_text_chunk *out)
{
    lc_bytes *rest = &cutter->rest;
    size_t cut = 0;
    for (size_t size = chunk_size(out->file); !cut && !out->last; size *= 2) {
        if (size > LC_MAX_RECORD_SIZE)
            return too_long(cx, out);
        TRY(lc_feed_fill(cx, cutter->feed, size, rest));
        lc_str text = {rest->data, rest->size};
        out->last = cutter->feed->ended;
        if (out->last)
            cut = text.size;
        else if (out->file->coding.kind.format == LC_FILE_CSV)
            cut = lc_csv_cut(&out->file->dialect, text);
        else
            cut = lc_json_cut(text, &cutter->in_array);
    }
    size_t left = rest->size - cut;
    take_text(out, rest, cut);
    lc_bytes_add(rest, out->text + cut, left);
    cutter->offset += cut;
    if (cutter->plan->rescues && !out->last) {
        cutter->lines += lc_count_line_ends((lc_str){out->text, cut}, cutter->before);
        cutter->before = out->text[cut - 1];
    }
    if (out->last)
        lc_drop_variable(&cutter->feed);
    return lc_bytes_check(cx, rest);
}

lc_status lc_text_cutter_next(lc_ctx *cx, lc_text_cutter *cutter, lc_text_chunk *out)
{
    lc_text_file *files = cutter->plan->files;
    while (!cutter->feed) {
        if (lc_text_cutter_ended(cutter))
            return LC_OK;
        lc_text_file *file = &files[cutter->files_begun++];
        if (lc_text_file_is_blank(file))
            continue;
        /* A small file needs no cutting, so even its reading is left to another thread. */
        if (file->size <= chunk_size(file) && file->coding.kind.compression == LC_FILE_PLAIN &&
            !file->coding.encoding) {
            *out = (lc_text_chunk){file,        NULL,         (size_t)file->size,
                                   file->start, .last = true, .counted = cutter->counted};
            return LC_OK;
        }
        lc_bytes_release(&cutter->rest);
        cutter->rest = lc_bytes_make(cx);
        cutter->offset = file->start;
        cutter->in_array = false;
        cutter->lines = 0;
        cutter->before = 0;
        TRY(open_records(cx, file, cutter->counted, &cutter->rest, &cutter->feed));
    }
    *out = (lc_text_chunk){&files[cutter->files_begun - 1], .offset = cutter->offset,
                           .in_array = cutter->in_array, .lines = cutter->lines,
                           .before = cutter->before};
    return cut_chunk(cx, cutter, out);
}
