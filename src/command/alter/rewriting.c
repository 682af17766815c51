/* rewriting.c: the alterations that write data files anew. No row changes, or loses its id. */
#include "command/alter/alteration.h"

#include "table/rewrite/repack.h"

bool lc_files_have_deletions(const lc_batch *files)
{
    for (size_t row = 0; row < files->rows; row++)
        if (lc_file_at(files, row).deletion.storage)
            return true;
    return false;
}

static lc_status collect_batches(lc_ctx *cx, lc_files *files, bool takes_all, lc_batches *out)
{
    for (;;) {
        SCOPED(lc_batch) batch = {0};
        TRY(lc_files_next(cx, files, &batch));
        if (!batch.rows)
            return LC_OK;
        if (takes_all || lc_files_have_deletions(&batch))
            TRY(lc_batches_take(cx, out, &batch));
    }
}

/* Each file becomes one new file: all of them, or those with a deletion vector. */
static lc_status repack(lc_ctx *cx, lc_alteration *self, bool takes_all, lc_repack_counts *out)
{
    SCOPED_BLOCK lc_files *files = NULL;
    SCOPED(lc_batches) batches = {0};
    LC_LIST(lc_bin) bins = {0};
    TRY(lc_files_open(cx, self->edit->base, &(lc_files_request){.records = true, .whole = true},
                      &files));
    TRY(collect_batches(cx, files, takes_all, &batches));
    for (size_t i = 0; i < batches.count; i++) {
        for (size_t row = 0; row < batches.items[i].rows; row++) {
            lc_numbered_file *file;
            if (!takes_all && !lc_file_at(&batches.items[i], row).deletion.storage)
                continue;
            TRY(LC_NEW(cx, self->arena, 1, &file));
            *file = (lc_numbered_file){&batches.items[i], row};
            TRY(LC_ARENA_PUSH(cx, self->arena, &bins, (lc_bin){file, 1}));
        }
    }
    lc_repack_options options = {.decodes_all = takes_all};
    *out = (lc_repack_counts){0};
    if (bins.count)
        TRY(lc_repack(cx, self->edit, bins.items, bins.count, &options, out));
    TRY(lc_edit_metric(cx, self->edit, "numRewrittenFiles", out->files_removed));
    TRY(lc_edit_metric(cx, self->edit, "numCopiedRows", out->rows));
    TRY(lc_edit_metric(cx, self->edit, "numRemovedBytes", out->bytes_removed));
    TRY(lc_edit_metric(cx, self->edit, "numOutputBytes", out->bytes_added));
    return lc_edit_metric(cx, self->edit, "numDeletionVectorsRemoved", out->vectors_removed);
}

lc_status lc_alter_rewrite_files(lc_ctx *cx, lc_alteration *self)
{
    self->edit->commit.no_rebase = true; /* a rival's new file would be one of the old kind */
    return repack(cx, self, true, &(lc_repack_counts){0});
}

lc_status lc_alter_purge_deletions(lc_ctx *cx, lc_alteration *self)
{
    lc_repack_counts counts;
    TRY(repack(cx, self, false, &counts));
    self->edit->is_needless = !counts.files_removed;
    return lc_edit_parameter(cx, self->edit, "applyPurge", "true");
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
