/* truncate.c: TRUNCATE TABLE, which touches only the log. */
#include "command/change.h"

static lc_status attempt_truncate(lc_ctx *cx, lc_command *command, const lc_target *target,
                                  lc_edit *edit, void *state)
{
    (void)command, (void)target, (void)state;
    int64_t start = lc_monotonic_nanos();
    TRY(lc_txn_remove_all(cx, edit->txn));
    int64_t removed = lc_txn_count(edit->txn).files_removed;
    edit->is_needless = !removed && !edit->settings.apps.count;
    TRY(lc_edit_metric(cx, edit, "numRemovedFiles", removed));
    return lc_edit_metric(cx, edit, "executionTimeMs", lc_millis_since(start));
}

lc_status lc_command_truncate(lc_ctx *cx, lc_command *command, const lc_statement *statement)
{
    lc_table_change change = {&statement->name, "TRUNCATE", attempt_truncate, .keeps_input = true};
    return lc_command_change(cx, command, &change);
}
