/* fsck.c: FSCK REPAIR TABLE, which takes files that are gone out of the table. A file whose
 * deletion vector is gone goes too, since without it deleted rows would come back. */
#include "command/report.h"
#include "command/upkeep/upkeep.h"
#include "table/upkeep/folder.h"
#include "table/upkeep/walk.h"

typedef struct {
    lc_edit *edit;
    bool is_dry_run;
    lc_prober prober;
    lc_builder report;
} repair;

static void repair_release(repair *self)
{
    lc_prober_release(&self->prober);
    lc_builder_release(&self->report);
}

static const char *shown(const repair *self, const char *location)
{
    const char *name = location ? lc_name_within(self->edit->location, location) : NULL;
    return name ? name : location;
}

LC_MUST_USE static lc_status check_files(lc_ctx *cx, void *state, const lc_batch *files)
{
    repair *self = state;
    for (size_t row = 0; row < files->rows; row++)
        lc_progress_expect(cx, (uint64_t)LC_MAX(lc_file_at(files, row).size, 0));
    for (size_t row = 0; row < files->rows; row++) {
        SCOPED(lc_arena) arena = {0};
        lc_action_files named;
        int64_t size, deletion_size = 0;
        TRY(lc_check_cancel(cx));
        TRY(lc_action_locate(cx, &arena, self->edit->location, files->columns[LC_FILE_ACTION], row,
                             &named));
        TRY(lc_prober_size(cx, &self->prober, named.data, &size));
        if (named.deletion)
            TRY(lc_prober_size(cx, &self->prober, named.deletion, &deletion_size));
        lc_progress_advance(cx, (uint64_t)LC_MAX(lc_file_at(files, row).size, 0));
        if (size >= 0 && deletion_size >= 0)
            continue;
        TRY(LC_REPORT(cx, &self->report, shown(self, named.data), size < 0 ? "true" : "false",
                      shown(self, named.deletion), deletion_size < 0 ? "true" : "false"));
        if (!self->is_dry_run)
            TRY(lc_txn_remove_file(cx, self->edit->txn, files, row));
    }
    return LC_OK;
}

LC_MUST_USE static lc_status attempt(lc_ctx *cx, lc_command *command, const lc_target *target,
                                     lc_edit *edit, void *is_dry_run)
{
    SCOPED(repair) self = {edit, *(bool *)is_dry_run, {{edit->store, edit->location}}};
    TRY(lc_report_start(cx, command,
                        "dataFilePath STRING, dataFileMissing BOOLEAN, deletionVectorPath STRING, "
                        "deletionVectorFileMissing BOOLEAN",
                        &self.report));
    TRY(lc_each_files(cx, target->snapshot, check_files, &self));
    lc_txn_counts counts = lc_txn_count(edit->txn);
    edit->is_needless = !counts.files_removed;
    TRY(lc_edit_metric(cx, edit, "numRemovedFiles", counts.files_removed));
    TRY(lc_edit_metric(cx, edit, "numRemovedBytes", counts.bytes_removed));
    return lc_source_of_builder(cx, &self.report, &command->rows);
}

lc_status lc_command_fsck(lc_ctx *cx, lc_command *command, const lc_statement *statement)
{
    bool is_dry_run = ((const lc_upkeep_syntax *)statement->syntax)->is_dry_run;
    return lc_command_change(cx, command,
                             &(lc_table_change){&statement->name, "FSCK", attempt, &is_dry_run});
}
