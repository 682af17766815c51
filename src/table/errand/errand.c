/* errand.c: both kinds of message start with a line that names the release, and end in a CRC-32. */
#include "table/errand/errand.h"

#include <libdeflate.h>

#include "log/pending.h"

/* Raise the last number with any change to what any errand packs. */
#define RELEASE LOCHAN_BUILD_VERSION "/1"

enum { CRC_SIZE = 4, LONGEST_HEADING = 64 };

static lc_status end_message(lc_ctx *cx, lc_bytes *out)
{
    char crc[CRC_SIZE];
    TRY(lc_bytes_check(cx, out));
    lc_store32(crc, libdeflate_crc32(0, out->data, out->size));
    lc_bytes_add(out, crc, sizeof crc);
    return lc_bytes_check(cx, out);
}

/* `heading` is the first line up to the release. */
static lc_status open_message(lc_ctx *cx, const char *heading, lc_str bytes, lc_unpacker *out)
{
    size_t start = strlen(heading);
    const char *end = bytes.size > CRC_SIZE
                          ? memchr(bytes.data, '\n', LC_MIN(bytes.size - CRC_SIZE, LONGEST_HEADING))
                          : NULL;
    if (!end || (size_t)(end - bytes.data) < start || memcmp(bytes.data, heading, start) != 0)
        return LC_FAIL(cx, MALFORMED_TASK, "these bytes are no %.*s", (int)start - 1, heading);
    lc_str release = {bytes.data + start, (size_t)(end - bytes.data) - start};
    release.size = lc_utf8_valid_prefix(release);
    if (!lc_str_is(release, RELEASE))
        return lc_hint(cx,
                       LC_FAIL(cx, TASK_VERSION_MISMATCH,
                               "this %sis from lochan %.*s, but this process has " RELEASE, heading,
                               LC_SHOW(release)),
                       "Install the same version on the driver and on every executor.");
    size_t size = bytes.size - CRC_SIZE;
    if (lc_load32(bytes.data + size) != libdeflate_crc32(0, bytes.data, size))
        return LC_FAIL(cx, MALFORMED_TASK, "this %sis damaged", heading);
    *out = (lc_unpacker){{end + 1, size - (size_t)(end + 1 - bytes.data)}};
    return LC_OK;
}

/* ---- How files are written ---- */

static void pack_tuning(lc_bytes *out, const lc_parquet_tuning *tuning)
{
    lc_pack_number(out, tuning->page_bytes);
    lc_pack_number(out, tuning->dictionary_bytes);
    lc_pack_number(out, tuning->bound_bytes);
    lc_pack_number(out, tuning->column_count);
    for (size_t i = 0; i < tuning->column_count; i++) {
        const lc_column_tuning *column = &tuning->columns[i];
        lc_pack_text(out, column->name);
        lc_pack_number(out, (uint32_t)column->dictionary);
        lc_pack_number(out, (uint32_t)column->bloom);
        lc_pack_number(out, column->bounds);
        lc_pack_number(out, lc_load64(&column->bloom_error));
        lc_pack_number(out, column->bloom_values);
        lc_pack_text(out, column->encoding);
    }
}

static lc_status unpack_tuning(lc_ctx *cx, lc_arena *arena, lc_unpacker *in, lc_parquet_tuning *out)
{
    lc_column_tuning *column;
    out->page_bytes = lc_unpack_number(in);
    out->dictionary_bytes = lc_unpack_number(in);
    out->bound_bytes = lc_unpack_number(in);
    out->column_count = lc_unpack_count(in);
    TRY(LC_NEW(cx, arena, out->column_count, &column));
    for (out->columns = column; column < out->columns + out->column_count; column++) {
        column->name = lc_unpack_text(in);
        column->dictionary = (int)lc_unpack_number(in);
        column->bloom = (int)lc_unpack_number(in);
        column->bounds = (lc_bounds_kept)lc_unpack_below(in, LC_NO_BOUNDS + 1);
        lc_store64(&column->bloom_error, lc_unpack_number(in));
        column->bloom_values = lc_unpack_number(in);
        column->encoding = lc_unpack_text(in);
    }
    return LC_OK;
}

static void pack_options(lc_bytes *out, const lc_file_options *options)
{
    lc_pack_number(out, options->mark);
    lc_pack_text(out, options->codec);
    lc_pack_number(out, (uint32_t)options->codec_level);
    lc_pack_number(out, options->target_file_size);
    lc_pack_number(out, options->row_group_rows);
    lc_pack_number(out, options->page_rows);
    lc_pack_names(out, &options->bloom_columns);
    pack_tuning(out, &options->tuning);
}

static lc_status unpack_options(lc_ctx *cx, lc_arena *arena, lc_unpacker *in, lc_file_options *out)
{
    out->mark = lc_unpack_number(in);
    out->codec = lc_unpack_text(in);
    out->codec_level = (int)lc_unpack_number(in);
    out->target_file_size = lc_unpack_number(in);
    out->row_group_rows = lc_unpack_number(in);
    out->page_rows = lc_unpack_number(in);
    TRY(lc_unpack_names(cx, arena, in, &out->bloom_columns));
    return unpack_tuning(cx, arena, in, &out->tuning);
}

/* ---- Messages ---- */

lc_status lc_errand_pack(lc_ctx *cx, const lc_errand *errand, lc_bytes *out)
{
    lc_bytes_add_text(out, "lochan task " RELEASE "\n");
    lc_pack_number(out, errand->kind);
    lc_pack_number(out, errand->number);
    pack_options(out, &errand->files);
    lc_pack_str(out, errand->context);
    lc_pack_text(out, errand->location);
    lc_pack_number(out, (uint64_t)errand->version);
    lc_pack_str(out, errand->details);
    lc_pack_str(out, errand->excerpt);
    return end_message(cx, out);
}

lc_status lc_errand_unpack(lc_ctx *cx, lc_arena *arena, lc_str bytes, lc_errand *out)
{
    lc_unpacker in;
    TRY(open_message(cx, "lochan task ", bytes, &in));
    *out = (lc_errand){(lc_errand_kind)lc_unpack_below(&in, LC_ERRAND_KIND_COUNT)};
    out->number = lc_unpack_number(&in);
    TRY(unpack_options(cx, arena, &in, &out->files));
    out->context = lc_unpack_str(&in);
    out->location = lc_unpack_name(&in);
    out->version = (int64_t)lc_unpack_below(&in, INT64_MAX);
    out->details = lc_unpack_str(&in);
    out->excerpt = lc_unpack_str(&in);
    return lc_unpack_finish(cx, &in);
}

lc_status lc_outcome_pack(lc_ctx *cx, const lc_outcome *outcome, lc_bytes *out)
{
    lc_bytes_add_text(out, "lochan outcome " RELEASE "\n");
    lc_pack_number(out, outcome->mark);
    lc_pack_number(out, outcome->number);
    lc_pack_number(out, outcome->attempt);
    lc_pack_names(out, &outcome->made);
    lc_pack_names(out, &outcome->warnings);
    lc_pack_str(out, outcome->actions);
    lc_pack_str(out, outcome->details);
    return end_message(cx, out);
}

lc_status lc_outcome_unpack(lc_ctx *cx, lc_arena *arena, lc_str bytes, lc_outcome *out)
{
    lc_unpacker in;
    TRY(open_message(cx, "lochan outcome ", bytes, &in));
    *out = (lc_outcome){lc_unpack_number(&in)};
    out->number = lc_unpack_number(&in);
    out->attempt = (uint32_t)lc_unpack_number(&in);
    TRY(lc_unpack_names(cx, arena, &in, &out->made));
    TRY(lc_unpack_names(cx, arena, &in, &out->warnings));
    out->actions = lc_unpack_str(&in);
    out->details = lc_unpack_str(&in);
    return lc_unpack_finish(cx, &in);
}

/* ---- Running ---- */

lc_status lc_errand_start(lc_ctx *cx, lc_store *store, const lc_zone *zone, const lc_errand *errand,
                          lc_errand_run *out)
{
    lc_snapshot *excerpt;
    TRY(lc_excerpt_open(cx, store, errand->location, errand->version, errand->excerpt, &excerpt));
    *out = (lc_errand_run){
        errand, excerpt, {errand->files, zone}, {errand->details}, .reply = lc_bytes_make(cx)};
    return LC_OK;
}

lc_status lc_errand_begin_edit(lc_ctx *cx, lc_errand_run *run)
{
    const lc_snapshot *table = run->excerpt;
    return lc_edit_begin(cx, table->store, table->location, table, &run->settings, &run->edit);
}

lc_status lc_errand_finish(lc_ctx *cx, lc_errand_run *run, lc_outcome outcome, lc_bytes *out)
{
    SCOPED(lc_bytes) actions = lc_bytes_make(cx);
    lc_edit *edit = &run->edit;
    outcome.mark = run->errand->files.mark;
    outcome.number = run->errand->number;
    if (edit->txn) {
        TRY(lc_txn_pack_files(cx, edit->txn, &actions));
        TRY(lc_txn_new_files(cx, edit->txn, false, &edit->arena, &outcome.made));
    }
    for (size_t i = 0; i < edit->other_files.count; i++)
        TRY(LC_ARENA_PUSH(cx, &edit->arena, &outcome.made, edit->other_files.items[i]));
    TRY(lc_bytes_view(cx, &actions, &outcome.actions));
    TRY(lc_bytes_view(cx, &run->reply, &outcome.details));
    TRY(lc_outcome_pack(cx, &outcome, out));
    edit->keeps_files = true;
    return LC_OK;
}
