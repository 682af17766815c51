/* rewriting.c: the alterations that write data files anew. No row changes, or loses its id. */
#include "command/alter/alteration.h"

#include "table/rewrite/repack.h"
#include "table/row_ids.h"
#include "vector/reshape.h"

static const lc_field id_fields[] = {{"row_id", LC_TYPE(LC_LONG)},
                                     {"row_commit_version", LC_TYPE(LC_LONG)}};
static const lc_type ids_type = {LC_STRUCT, .field_count = LC_COUNT(id_fields),
                                 .fields = id_fields};

static lc_status add_id_column(lc_ctx *cx, lc_arena *arena, const lc_type **schema)
{
    size_t count = (*schema)->field_count;
    lc_field *fields;
    if (lc_type_find(*schema, "_metadata") >= 0)
        return LC_FAIL(
            cx, UNSUPPORTED_FEATURE,
            "a table with a column named _metadata cannot be rewritten with its row ids");
    TRY(LC_NEW(cx, arena, count + 1, &fields));
    memcpy(fields, (*schema)->fields, count * sizeof *fields);
    fields[count] = (lc_field){"_metadata", &ids_type};
    return lc_nested_type(cx, arena, LC_STRUCT, fields, count + 1, schema);
}

/* The fields of the last column become columns. */
static lc_status unpack_ids(lc_ctx *cx, lc_batch *batch)
{
    size_t last = batch->width - 1;
    SCOPED_BLOCK lc_vector *ids = NULL;
    SCOPED(lc_batch) wider = {0};
    TRY(lc_vector_flatten(cx, batch->columns[last], &ids));
    TRY(lc_batch_make(cx, last + ids->child_count, batch->rows, &wider));
    for (size_t i = 0; i < wider.width; i++)
        wider.columns[i] = lc_retain(i < last ? batch->columns[i] : ids->children[i - last]);
    lc_batch_release(batch);
    *batch = lc_batch_move(&wider);
    return LC_OK;
}

lc_status lc_alter_rewrite_files(lc_ctx *cx, lc_alteration *self)
{
    lc_edit *edit = self->edit;
    lc_files_spec spec = lc_edit_files_spec(edit);
    lc_scan_request request = {self->table->schema};
    lc_row_id_columns hidden;
    bool keeps_ids =
        lc_tracks_rows(self->table, &hidden) && lc_tracks_rows(spec.definition, &hidden);
    if (keeps_ids) {
        spec.kind = LC_FILES_OF_OLD_ROWS;
        lc_txn_preserve_row_ids(edit->txn);
        TRY(add_id_column(cx, self->arena, &request.schema));
    }
    /* A rival's new file would be one of the old kind. */
    edit->commit.no_rebase = true;
    lc_txn_rearrange(edit->txn);
    TRY(lc_txn_remove_all(cx, edit->txn));
    lc_files_writer *files;
    SCOPED_BLOCK lc_stream *stream = NULL;
    TRY(lc_edit_open_writer(cx, edit, &spec, NULL, NULL, &files));
    TRY(lc_alter_open_rows(cx, self, &request, &stream));
    for (bool more = true; more;) {
        SCOPED(lc_batch) batch = {0};
        TRY(lc_stream_next(cx, stream, &batch));
        more = batch.rows > 0;
        if (more && keeps_ids)
            TRY(unpack_ids(cx, &batch));
        TRY(more ? lc_files_writer_add(cx, files, &batch) : lc_files_writer_finish(cx, files));
    }
    lc_txn_counts counts = lc_txn_count(edit->txn);
    TRY(lc_edit_metric(cx, edit, "numRewrittenFiles", counts.files_removed));
    TRY(lc_edit_metric(cx, edit, "numCopiedRows", counts.records_added));
    TRY(lc_edit_metric(cx, edit, "numRemovedBytes", counts.bytes_removed));
    return lc_edit_metric(cx, edit, "numOutputBytes", counts.bytes_added);
}

/* Spark takes these in a name only under column mapping. */
static lc_status check_plain_names(lc_ctx *cx, const lc_type *type)
{
    for (size_t i = 0; i < type->field_count; i++) {
        if (strpbrk(type->fields[i].name, " ,;{}()\n\t="))
            return lc_hint(
                cx,
                LC_FAIL(cx, DELTA_INVALID_COLUMN_NAMES_WHEN_REMOVING_COLUMN_MAPPING,
                        "the column \"%s\" needs column mapping, for a character in its name",
                        type->fields[i].name),
                "Rename it first.");
        TRY(check_plain_names(cx, type->fields[i].type));
    }
    return LC_OK;
}

lc_status lc_alter_remove_mapping(lc_ctx *cx, lc_alteration *self)
{
    TRY(check_plain_names(cx, self->table->schema));
    self->spec.unmaps = true;
    self->edit->commit.operation = "REMOVE COLUMN MAPPING";
    TRY(lc_alter_define(cx, self));
    return lc_alter_rewrite_files(cx, self);
}

/* Keeps only the batches that have a file with a deletion vector. */
static lc_status collect_batches(lc_ctx *cx, lc_files *files, lc_batches *out)
{
    for (;;) {
        SCOPED(lc_batch) batch = {0};
        TRY(lc_files_next(cx, files, &batch));
        if (!batch.rows)
            return LC_OK;
        if (lc_files_have_deletions(&batch))
            TRY(lc_batches_take(cx, out, &batch));
    }
}

bool lc_files_have_deletions(const lc_batch *files)
{
    for (size_t row = 0; row < files->rows; row++)
        if (lc_file_at(files, row).deletion.storage)
            return true;
    return false;
}

lc_status lc_alter_purge_deletions(lc_ctx *cx, lc_alteration *self)
{
    SCOPED_BLOCK lc_files *files = NULL;
    SCOPED(lc_batches) batches = {0};
    LC_LIST(lc_bin) bins = {0};
    TRY(lc_files_open(cx, self->edit->base, &(lc_files_request){.records = true, .whole = true},
                      &files));
    TRY(collect_batches(cx, files, &batches));
    for (size_t i = 0; i < batches.count; i++) {
        for (size_t row = 0; row < batches.items[i].rows; row++) {
            lc_numbered_file *file;
            if (!lc_file_at(&batches.items[i], row).deletion.storage)
                continue;
            TRY(LC_NEW(cx, self->arena, 1, &file));
            *file = (lc_numbered_file){&batches.items[i], row};
            TRY(LC_ARENA_PUSH(cx, self->arena, &bins, (lc_bin){file, 1}));
        }
    }
    self->edit->is_needless = !bins.count;
    if (!bins.count)
        return LC_OK;
    lc_repack_counts counts;
    TRY(lc_repack(cx, self->edit, bins.items, bins.count, &(lc_repack_options){0}, &counts));
    TRY(lc_edit_parameter(cx, self->edit, "applyPurge", "true"));
    TRY(lc_edit_metric(cx, self->edit, "numAddedFiles", counts.files_added));
    TRY(lc_edit_metric(cx, self->edit, "numRemovedFiles", counts.files_removed));
    return lc_edit_metric(cx, self->edit, "numDeletionVectorsRemoved", counts.vectors_removed);
}
