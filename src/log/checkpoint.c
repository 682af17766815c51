/* checkpoint.c: streams a version's state into a checkpoint, which appears whole or not at all.
 *
 * That is one Parquet file, which under the feature v2Checkpoint follows the V2 specification. With
 * delta.checkpointPolicy = v2 the file actions go to sidecars, and a JSON file, written last, names
 * them.
 */
#include "log/checkpoint.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/seal.h"
#include "log/checkpoint_rows.h"
#include "log/features.h"
#include "log/presence.h"
#include "log/properties.h"
#include "log/schema.h"
#include "log/snapshot_maker.h"
#include "parquet/write/writer.h"
#include "store/location.h"

enum {
    GROUP_ROWS = 1 << 16,
    SIDECAR_ROWS = 1 << 20,
    /* From this size of log on, protocol and metadata get a row group to themselves. */
    LARGE_LOG = 1 << 20,
};

typedef enum { ONLY_COUNT, SINGLE_FILE, SIDECARS } destination;

typedef struct {
    const lc_definition *definition;
    const lc_segment *segment;
    destination to;
    bool drops_tombstones;
    lc_checkpoint_layout *layout;

    /* The Parquet file being written, if any. */
    lc_output *output;
    lc_parquet_writer *writer;
    size_t rows;

    lc_names sidecars; /* their locations; they are deleted unless a checkpoint may name them */
    lc_bytes lines;    /* of the JSON file */

    lc_log_file file;
    uint64_t size; /* of all the files */
    int64_t actions;
    lc_totals totals;
    lc_ctx *cx;
    lc_arena arena;
} checkpointer;

static void checkpointer_release(checkpointer *self)
{
    lc_store *store = self->segment->log->store;
    lc_drop(self->writer);
    lc_drop(self->output);
    if (self->sidecars.count) {
        lc_error cause = self->cx->error;
        store->remove(self->cx, store, NULL, self->sidecars.items, self->sidecars.count);
        self->cx->error = cause;
    }
    lc_drop(self->layout);
    lc_bytes_release(&self->lines);
    lc_arena_release(&self->arena);
}

/* ---- Parquet files ---- */

LC_MUST_USE static lc_status open_file(lc_ctx *cx, checkpointer *self, const char *location,
                                       lc_create_mode mode)
{
    const char *codec =
        lc_pairs_get(&self->definition->metadata.properties, "delta.parquet.compression.codec");
    lc_parquet_write_options options = {.row_group_rows = GROUP_ROWS};
    lc_store *store = self->segment->log->store;
    if (codec && lc_codec_parse(cx, codec, &options.codec))
        options.codec = LC_CODEC_SNAPPY;
    self->rows = 0;
    TRY(store->create(cx, store, location, mode, &self->output));
    return lc_parquet_writer_open(cx, self->output, lc_checkpoint_schema(self->layout), &options,
                                  &self->writer);
}

LC_MUST_USE static lc_status open_sidecar(lc_ctx *cx, checkpointer *self)
{
    char id[LC_UUID_SIZE];
    const char *location;
    lc_random_uuid(cx, id);
    TRY(lc_arena_printf(cx, &self->arena, &location, "%s/_sidecars/%s.parquet",
                        self->segment->log->folder, id));
    TRY(LC_ARENA_PUSH(cx, &self->arena, &self->sidecars, location));
    return open_file(cx, self, location, LC_CREATE_NEW);
}

LC_MUST_USE static lc_status finish_sidecar(lc_ctx *cx, checkpointer *self)
{
    TRY(lc_parquet_writer_finish(cx, self->writer, NULL, NULL));
    TRY(self->output->finish(cx, self->output));
    lc_bytes_printf(&self->lines,
                    "{\"sidecar\":{\"path\":\"%s\",\"sizeInBytes\":%" PRIu64
                    ",\"modificationTime\":%" PRId64 "}}\n",
                    lc_location_name(self->sidecars.items[self->sidecars.count - 1]),
                    self->output->size, lc_now_micros(cx) / 1000);
    self->size += self->output->size;
    lc_drop_variable(&self->writer);
    lc_drop_variable(&self->output);
    return LC_OK;
}

LC_MUST_USE static lc_status add_rows(lc_ctx *cx, checkpointer *self, lc_batch *batch)
{
    self->actions += (int64_t)batch->rows;
    if (self->to == SIDECARS && self->rows >= SIDECAR_ROWS) {
        TRY(finish_sidecar(cx, self));
        TRY(open_sidecar(cx, self));
    }
    self->rows += batch->rows;
    return self->writer ? lc_parquet_writer_add(cx, self->writer, batch) : LC_OK;
}

/* ---- The state ---- */

static bool is_large(const lc_segment *segment)
{
    uint64_t size = 0;
    for (size_t i = 0; i < segment->parts.count; i++)
        size += segment->parts.items[i].size;
    for (size_t i = 0; i < segment->texts.count; i++)
        size += segment->texts.items[i].size;
    return size >= LARGE_LOG;
}

static void count_files(lc_totals *totals, const lc_vector *adds)
{
    const lc_vector *sizes = lc_member(adds, "size");
    totals->files += adds->length;
    for (size_t row = 0; row < adds->length; row++)
        totals->bytes += (uint64_t)lc_long_or(sizes, row, 0);
}

LC_MUST_USE static lc_status copy_side(lc_ctx *cx, checkpointer *self, const lc_tail *tail,
                                       lc_side side)
{
    SCOPED_BLOCK lc_source *source = NULL;
    SCOPED_BLOCK lc_stream *stream = NULL;
    TRY(lc_checkpoint_files(cx, self->layout, tail, side, &source));
    TRY(lc_stream_open(cx, source, &stream));
    for (;;) {
        SCOPED(lc_batch) batch = {0};
        TRY(lc_stream_next(cx, stream, &batch));
        if (!batch.rows)
            return LC_OK;
        if (side == LC_ADDS)
            count_files(&self->totals, batch.columns[LC_ADDS]);
        TRY(add_rows(cx, self, &batch));
    }
}

LC_MUST_USE static lc_status copy_files(lc_ctx *cx, checkpointer *self)
{
    SCOPED_BLOCK lc_tail *tail = NULL;
    TRY(lc_tail_open(cx, self->segment, &lc_add_type, &lc_remove_type, &tail));
    TRY(copy_side(cx, self, tail, LC_ADDS));
    self->totals.are_known = true;
    return self->drops_tombstones ? LC_OK : copy_side(cx, self, tail, LC_REMOVES);
}

LC_MUST_USE static lc_status copy_state(lc_ctx *cx, checkpointer *self)
{
    SCOPED(lc_batches) head = {0};
    TRY(lc_checkpoint_head(cx, self->layout, self->segment, &head));
    for (size_t i = 0; i < head.count; i++)
        TRY(add_rows(cx, self, &head.items[i]));
    if (self->writer && is_large(self->segment))
        TRY(lc_parquet_writer_flush(cx, self->writer));
    return copy_files(cx, self);
}

/* ---- The checkpoint ---- */

/* On a local disk Hadoop keeps a hidden checksum beside each file that it writes, and Spark would
 * take a file that replaces that one for corrupt. */
LC_MUST_USE static lc_status drop_hadoop_checksum(lc_ctx *cx, const lc_log *log, const char *name)
{
    SCOPED(lc_arena) arena = {0};
    const char *location;
    if (lc_location_is_url(lc_str_of(log->folder)))
        return LC_OK;
    TRY(lc_arena_printf(cx, &arena, &location, "%s/.%s.crc", log->folder, name));
    return log->store->remove(cx, log->store, NULL, &location, 1);
}

LC_MUST_USE static lc_status write_single_file(lc_ctx *cx, checkpointer *self)
{
    SCOPED_BLOCK char *location = NULL;
    self->file = lc_checkpoint_file(self->segment->version);
    TRY(lc_log_locate(cx, self->segment->log, self->file.name, &location));
    TRY(open_file(cx, self, location, LC_CREATE_REPLACE));
    TRY(copy_state(cx, self));
    TRY(lc_parquet_writer_finish(cx, self->writer, NULL, NULL));
    self->size = self->file.size = self->output->size;
    self->file.modified = lc_now_micros(cx);
    TRY(drop_hadoop_checksum(cx, self->segment->log, self->file.name));
    return self->output->finish(cx, self->output);
}

LC_MUST_USE static lc_status write_with_sidecars(lc_ctx *cx, checkpointer *self)
{
    const lc_log *log = self->segment->log;
    SCOPED_BLOCK char *location = NULL;
    char id[LC_UUID_SIZE], suffix[LC_UUID_SIZE + sizeof ".checkpoint..json"];
    lc_str text;
    TRY(lc_checkpoint_head_lines(cx, self->definition, self->segment, &self->lines));
    TRY(open_sidecar(cx, self));
    TRY(copy_files(cx, self));
    TRY(finish_sidecar(cx, self));
    TRY(log->store->sync(cx, log->store, log->folder, self->sidecars.items, self->sidecars.count));
    lc_seal_add(&self->lines, LC_CHECKPOINT_OPENING);
    TRY(lc_bytes_view(cx, &self->lines, &text));
    for (size_t i = 0; i < text.size; i++)
        self->actions += text.data[i] == '\n';
    lc_random_uuid(cx, id);
    snprintf(suffix, sizeof suffix, ".checkpoint.%s.json", id);
    self->file = lc_log_file_named(LC_LOG_CHECKPOINT, self->segment->version, suffix);
    self->file.size = text.size;
    self->file.modified = lc_now_micros(cx);
    self->size += text.size;
    TRY(lc_log_locate(cx, log, self->file.name, &location));
    self->sidecars.count = 0;
    return lc_store_put(cx, log->store, location, text);
}

LC_MUST_USE static lc_status describe(lc_ctx *cx, checkpointer *self, lc_bytes *out)
{
    const char *schema;
    lc_bytes_printf(out,
                    "{\"version\":%" PRId64 ",\"size\":%" PRId64 ",\"sizeInBytes\":%" PRIu64
                    ",\"numOfAddFiles\":%" PRIu64,
                    self->file.version, self->actions, self->size, self->totals.files);
    if (self->to == SIDECARS)
        lc_bytes_printf(out,
                        ",\"v2Checkpoint\":{\"path\":\"%s\",\"sizeInBytes\":%" PRIu64
                        ",\"modificationTime\":%" PRId64 "}",
                        self->file.name, self->file.size, self->file.modified / 1000);
    if (self->to == SINGLE_FILE) { /* this saves Spark reading the footer */
        TRY(lc_schema_to_json(cx, &self->arena, lc_checkpoint_schema(self->layout), &schema));
        lc_bytes_printf(out, ",\"checkpointSchema\":%s", schema);
    }
    lc_bytes_add_text(out, "}\n");
    return LC_OK;
}

/* Leaves a hint alone that names a later version of the table, or may say more about this one. */
LC_MUST_USE static lc_status write_hint(lc_ctx *cx, checkpointer *self)
{
    const lc_log *log = self->segment->log;
    SCOPED(lc_bytes) text = lc_bytes_make(cx);
    SCOPED_BLOCK char *location = NULL;
    int64_t hinted;
    bool is_newer = false;
    lc_str contents;
    TRY(lc_log_read_hint(cx, log, &hinted));
    if (hinted == self->file.version && self->to == ONLY_COUNT)
        return LC_OK;
    if (hinted > self->file.version) {
        lc_log_file commit = lc_commit_file(hinted);
        TRY(lc_log_probe(cx, log, &commit, &is_newer));
    }
    if (is_newer)
        return LC_OK;
    TRY(describe(cx, self, &text));
    TRY(lc_bytes_view(cx, &text, &contents));
    TRY(lc_log_locate(cx, log, "_last_checkpoint", &location));
    TRY(drop_hadoop_checksum(cx, log, "_last_checkpoint"));
    return lc_store_put(cx, log->store, location, contents);
}

static destination choose_destination(const lc_definition *definition, const lc_segment *segment,
                                      bool is_bare)
{
    if (is_bare)
        return SINGLE_FILE;
    if (segment->checkpoint.version == segment->version)
        return ONLY_COUNT;
    return lc_protocol_has(&definition->protocol, "v2Checkpoint") &&
                   lc_property_is(&definition->metadata, "delta.checkpointPolicy", "v2")
               ? SIDECARS
               : SINGLE_FILE;
}

/* A checkpoint that is there already is read through, and replaced only if it is damaged. */
LC_MUST_USE static lc_status write_or_check(lc_ctx *cx, const lc_definition *definition,
                                            const lc_segment *segment, bool is_bare,
                                            lc_snapshot **out)
{
    SCOPED(checkpointer) self = {definition,
                                 segment,
                                 choose_destination(definition, segment, is_bare),
                                 is_bare,
                                 .lines = lc_bytes_make(cx),
                                 .file = segment->checkpoint,
                                 .cx = cx};
    SCOPED_BLOCK lc_segment *shorter = NULL;
    TRY(lc_checkpoint_layout_make(cx, definition, self.to == SIDECARS, &self.layout));
    if (self.to == ONLY_COUNT) {
        TRY(copy_state(cx, &self));
        self.size = self.file.size;
        if (strcmp(self.file.name, lc_checkpoint_file(segment->version).name) == 0)
            TRY(write_hint(cx, &self));
    } else {
        TRY(self.to == SIDECARS ? write_with_sidecars(cx, &self) : write_single_file(cx, &self));
        TRY(write_hint(cx, &self));
        TRY(lc_segment_of_checkpoint(cx, segment->log, &self.file, &shorter));
    }
    if (!out)
        return LC_OK;
    TRY(lc_snapshot_make(cx, shorter ? shorter : segment, definition, out));
    (*out)->totals = self.totals;
    lc_snapshot_seal(cx, *out);
    return LC_OK;
}

LC_MUST_USE static lc_status check_allowed(lc_ctx *cx, const lc_snapshot *snapshot)
{
    SCOPED_BLOCK lc_snapshot *latest = NULL;
    TRY_CTX(cx, lc_protocol_check_known(cx, &snapshot->definition->protocol),
            "cannot checkpoint \"%s\"", snapshot->location);
    if (snapshot->is_frozen)
        return LC_FAIL(cx, TRANSACTION_NOT_SUPPORTED, "cannot checkpoint inside a transaction");
    TRY(lc_snapshot_advance(cx, snapshot, &latest));
    if (!lc_snapshot_continues(latest, snapshot))
        return LC_FAIL(cx, DELTA_METADATA_CHANGED, "cannot checkpoint \"%s\": the table was %s",
                       snapshot->location, latest ? "replaced by another" : "deleted");
    int64_t first_allowed = lc_property_number(&latest->definition->metadata,
                                               "delta.requireCheckpointProtectionBeforeVersion", 0);
    if (snapshot->version < first_allowed)
        return LC_FAIL(cx, DELTA_UNSUPPORTED_FEATURES_FOR_WRITE,
                       "cannot checkpoint \"%s\": checkpointProtection covers the versions before "
                       "%" PRId64,
                       snapshot->location, first_allowed);
    return LC_OK;
}

LC_MUST_USE static lc_status checkpoint(lc_ctx *cx, const lc_snapshot *snapshot, bool is_bare,
                                        lc_snapshot **out)
{
    SCOPED_BLOCK const lc_segment *segment = lc_retain(snapshot->segment);
    TRY(check_allowed(cx, snapshot));
    for (lc_status status;
         (status = write_or_check(cx, snapshot->definition, segment, is_bare, out));)
        TRY(lc_segment_repair(cx, status, &segment));
    return LC_OK;
}

lc_status lc_checkpoint_write(lc_ctx *cx, const lc_snapshot *snapshot, lc_snapshot **out)
{
    return checkpoint(cx, snapshot, false, out);
}

lc_status lc_checkpoint_add(lc_ctx *cx, const lc_snapshot *snapshot)
{
    SCOPED(lc_presence) presence = {0};
    TRY(lc_presence_enter(cx, snapshot, &presence));
    return lc_checkpoint_write(cx, snapshot, NULL);
}

lc_status lc_checkpoint_write_bare(lc_ctx *cx, const lc_snapshot *snapshot)
{
    return checkpoint(cx, snapshot, true, NULL);
}
