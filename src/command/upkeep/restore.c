/* restore.c: RESTORE, which commits the difference between the latest version and an earlier. */
#include <inttypes.h>

#include "base/json.h"
#include "base/number.h"
#include "command/upkeep/upkeep.h"
#include "log/erased.h"
#include "log/features.h"
#include "log/properties.h"
#include "log/row_ids.h"
#include "log/timeline.h"
#include "table/row_ids.h"
#include "table/upkeep/folder.h"
#include "table/upkeep/walk.h"

enum { MOST_NAMED = 12 };
#define LONGEST_VACUUM_MICROS (INT64_C(24) * 3600 * 1000000)

typedef struct {
    lc_fresh_ids ids;
    bool stays;
} current_file;

typedef struct {
    const lc_upkeep_syntax *syntax;
    lc_edit *edit;
    bool ignores_missing, lowers_protocol, has_row_ids;
    lc_map current;              /* the keys of the latest version's files */
    LC_LIST(current_file) files; /* for each */
    lc_prober prober;
    lc_bytes scratch;
    lc_map missing; /* names */
    lc_tally after;
} restoration;

static void restoration_release(restoration *self)
{
    lc_map_release(&self->current);
    lc_map_release(&self->missing);
    lc_drop(self->files.items);
    lc_prober_release(&self->prober);
    lc_bytes_release(&self->scratch);
}

/* ---- Files ---- */

LC_MUST_USE static lc_status note_current(lc_ctx *cx, void *state, const lc_batch *files)
{
    restoration *self = state;
    for (size_t row = 0; row < files->rows; row++) {
        lc_file_key key = lc_action_key(files->columns[LC_FILE_ACTION], row, &self->scratch);
        TRY(lc_map_add(cx, &self->current, lc_file_key_bytes(&key), NULL, NULL));
        TRY(LC_PUSH(cx, &self->files, (current_file){lc_fresh_ids_at(files, row)}));
    }
    return lc_bytes_check(cx, &self->scratch);
}

/* NULL if the file is not in the latest version. */
static current_file *find_current(restoration *self, const lc_batch *files, size_t row)
{
    lc_file_key key = lc_action_key(files->columns[LC_FILE_ACTION], row, &self->scratch);
    size_t number;
    return lc_map_find(&self->current, lc_file_key_bytes(&key), &number)
               ? &self->files.items[number]
               : NULL;
}

LC_MUST_USE static lc_status check_present(lc_ctx *cx, restoration *self, const lc_batch *files,
                                           size_t row, bool *is_present)
{
    SCOPED(lc_arena) arena = {0};
    lc_action_files named;
    int64_t size, deletion_size = 0;
    TRY(lc_action_locate(cx, &arena, self->edit->location, files->columns[LC_FILE_ACTION], row,
                         &named));
    TRY(lc_prober_size(cx, &self->prober, named.data, &size));
    if (named.deletion)
        TRY(lc_prober_size(cx, &self->prober, named.deletion, &deletion_size));
    *is_present = size >= 0 && deletion_size >= 0;
    if (*is_present)
        return LC_OK;
    const char *location = size < 0 ? named.data : named.deletion;
    const char *name = lc_name_within(self->edit->location, location);
    return lc_map_add(cx, &self->missing, lc_str_of(name ? name : location), NULL, NULL);
}

LC_MUST_USE static lc_status keep(lc_ctx *cx, restoration *self, current_file *current,
                                  const lc_batch *files, size_t row)
{
    current->stays = true;
    if (!self->has_row_ids ||
        lc_fresh_ids_at(files, row).values[LC_ROW_ID] == current->ids.values[LC_ROW_ID])
        return LC_OK;
    return lc_txn_restore_row_ids(cx, self->edit->txn, files, row);
}

LC_MUST_USE static lc_status bring_back(lc_ctx *cx, void *state, const lc_batch *files)
{
    restoration *self = state;
    for (size_t row = 0; row < files->rows; row++)
        lc_progress_expect(cx, (uint64_t)LC_MAX(lc_file_at(files, row).size, 0));
    for (size_t row = 0; row < files->rows; row++) {
        int64_t size = LC_MAX(lc_file_at(files, row).size, 0);
        current_file *current = find_current(self, files, row);
        bool is_present = true;
        if (current)
            TRY(keep(cx, self, current, files, row));
        else
            TRY(check_present(cx, self, files, row, &is_present));
        if (!current && is_present)
            TRY(lc_txn_copy_file(cx, self->edit->txn, files, row, NULL));
        self->after.files += is_present;
        self->after.bytes += is_present ? size : 0;
        lc_progress_advance(cx, (uint64_t)size);
        TRY(lc_check_cancel(cx));
    }
    return lc_bytes_check(cx, &self->scratch);
}

LC_MUST_USE static lc_status take_away(lc_ctx *cx, void *state, const lc_batch *files)
{
    restoration *self = state;
    for (size_t row = 0; row < files->rows; row++) {
        const current_file *current = find_current(self, files, row);
        if (!current || !current->stays)
            TRY(lc_txn_remove_file(cx, self->edit->txn, files, row));
    }
    return lc_bytes_check(cx, &self->scratch);
}

LC_MUST_USE static lc_status report_missing(lc_ctx *cx, const restoration *self, int64_t version)
{
    const lc_str *names = self->missing.keys.items;
    size_t count = self->missing.keys.count;
    if (self->ignores_missing) {
        lc_warn(cx, "files that are gone were left out: %zu, such as \"%s\"", count, names[0].data);
        return LC_OK;
    }
    lc_status status =
        LC_FAIL(cx, DELTA_RESTORE_MISSING_FILES,
                "version %" PRId64 " of \"%s\" cannot be restored: %zu of its files %s gone",
                version, self->edit->location, count, count == 1 ? "is" : "are");
    for (size_t i = 0; i < LC_MIN(count, MOST_NAMED); i++)
        status = lc_detail(cx, status, "%s", names[i].data);
    if (count > MOST_NAMED)
        status = lc_detail(cx, status, "and %zu more", count - MOST_NAMED);
    return lc_hint(cx, status,
                   "VACUUM may have deleted them. OPTIONS (ignoreMissingFiles = true) restores the "
                   "rest.");
}

/* ---- A VACUUM that is under way ---- */

typedef struct {
    bool starts, ends;
    int64_t retention; /* milliseconds */
} vacuum_mark;

static void read_retention(lc_json *json, vacuum_mark *mark)
{
    bool is_specified = false;
    lc_str key, value;
    for (lc_json_enter_object(json); lc_json_next_key(json, &key);) {
        bool specifies = lc_str_is(key, "specifiedRetentionMillis");
        bool counts = specifies || (!is_specified && lc_str_is(key, "defaultRetentionMillis"));
        if (lc_json_peek(json) == LC_JSON_STRING ? lc_json_string(json, &value)
                                                 : lc_json_raw(json, &value))
            is_specified |= counts && lc_parse_int64(value, &mark->retention) && specifies;
    }
}

static vacuum_mark mark_of(lc_ctx *cx, const char *info)
{
    SCOPED(lc_json) json = lc_json_make(cx, lc_str_of(info ? info : "{}"));
    vacuum_mark mark = {0};
    lc_str key, operation = {0};
    for (lc_json_enter_object(&json); lc_json_next_key(&json, &key);) {
        if (lc_str_is(key, "operation") && lc_json_peek(&json) == LC_JSON_STRING)
            lc_json_string(&json, &operation);
        else if (lc_str_is(key, "operationParameters") && lc_json_peek(&json) == LC_JSON_OBJECT)
            read_retention(&json, &mark);
        else
            lc_json_skip(&json);
    }
    mark.starts = lc_str_is(operation, "VACUUM START");
    mark.ends = lc_str_is(operation, "VACUUM END");
    return mark;
}

/* Files that are there now may be about to go, if the version is older than that VACUUM's cut-off.
 */
LC_MUST_USE static lc_status check_no_vacuum(lc_ctx *cx, const lc_snapshot *latest,
                                             const lc_snapshot *old)
{
    SCOPED(lc_timeline) timeline = {0};
    int64_t made;
    TRY(lc_snapshot_timestamp(cx, old, &made));
    TRY(lc_timeline_open(cx, latest, &timeline));
    for (size_t at = timeline.count; at-- > 0;) {
        SCOPED(lc_arena) arena = {0};
        const lc_log_file *commit = lc_timeline_commit(&timeline, at);
        const char *info;
        if (commit->version <= old->version ||
            commit->modified < lc_now_micros(cx) - LONGEST_VACUUM_MICROS)
            break;
        TRY(lc_commit_read_info(cx, timeline.log, commit, &arena, &info));
        vacuum_mark mark = mark_of(cx, info);
        if (mark.ends)
            break;
        if (mark.starts && (commit->modified - made) / 1000 >= mark.retention)
            return lc_hint(cx,
                           LC_FAIL(cx, DELTA_CONCURRENT_WRITE,
                                   "the VACUUM that started at version %" PRId64
                                   " of \"%s\" may be deleting files of version %" PRId64,
                                   commit->version, latest->location, old->version),
                           "Wait for it to end. If it was interrupted, a VACUUM with a long RETAIN "
                           "records an end and deletes nothing.");
    }
    return LC_OK;
}

/* ---- The statement ---- */

LC_MUST_USE static lc_status check_version(lc_ctx *cx, const restoration *self,
                                           const lc_snapshot *old)
{
    const lc_snapshot *latest = self->edit->base;
    if (old->version <= lc_property_number(&latest->definition->metadata, LC_ERASED_PROPERTY, -1))
        return LC_FAIL(cx, DELTA_CANNOT_RESTORE_TABLE_VERSION,
                       "version %" PRId64 " of \"%s\" is from before an ERASE", old->version,
                       latest->location);
    if (old->version > latest->version ||
        (old->version == latest->version && self->syntax->version))
        return LC_FAIL(
            cx, DELTA_CANNOT_RESTORE_TABLE_VERSION,
            "only a version before the latest can be restored, and \"%s\" is at %" PRId64,
            latest->location, latest->version);
    return LC_OK;
}

LC_MUST_USE static lc_status describe(lc_ctx *cx, lc_command *command, const restoration *self,
                                      const lc_snapshot *old)
{
    lc_edit *edit = self->edit;
    lc_txn_counts counts = lc_txn_count(edit->txn);
    const char *version;
    int64_t made;
    TRY(lc_arena_printf(cx, &edit->arena, &version, "%" PRId64, old->version));
    TRY(lc_edit_parameter(cx, edit, "version", version));
    if (self->syntax->timestamp) {
        TRY(lc_snapshot_timestamp(cx, old, &made));
        TRY(lc_edit_parameter(cx, edit, "timestamp", lc_instant_label(made).text));
    }
    return lc_upkeep_figures(
        cx, command, edit,
        (const lc_figure[]){
            {"tableSizeAfterRestore", "table_size_after_restore", self->after.bytes},
            {"numOfFilesAfterRestore", "num_of_files_after_restore", self->after.files},
            {"numRemovedFiles", "num_removed_files", counts.files_removed},
            {"numRestoredFiles", "num_restored_files", counts.files_added},
            {"removedFilesSize", "removed_files_size", counts.bytes_removed},
            {"restoredFilesSize", "restored_files_size", counts.bytes_added},
            {0}});
}

LC_MUST_USE static lc_status attempt(lc_ctx *cx, lc_command *command, lc_edit *edit,
                                     restoration *self)
{
    const lc_snapshot *latest = edit->base, *old;
    self->edit = edit;
    self->prober.folder = (lc_folder){edit->store, edit->location};
    TRY(lc_upkeep_as_of(cx, command, self->syntax, latest, &old));
    TRY(check_version(cx, self, old));
    edit->is_needless = old->version == latest->version;
    edit->commit.no_rebase = true;
    TRY(lc_txn_read(cx, edit->txn, NULL));
    TRY(lc_upkeep_imitate(cx, edit, old, old->definition->metadata, self->lowers_protocol));
    self->has_row_ids = lc_protocol_has(&old->definition->protocol, "rowTracking");
    if (self->has_row_ids)
        TRY(lc_row_ids_restore(cx, edit->txn, old));
    TRY(lc_each_files(cx, latest, note_current, self));
    TRY(lc_each_files(cx, old, bring_back, self));
    if (self->missing.keys.count)
        TRY(report_missing(cx, self, old->version));
    if (lc_txn_count(edit->txn).files_added)
        TRY(check_no_vacuum(cx, latest, old));
    TRY(lc_each_files(cx, latest, take_away, self));
    return describe(cx, command, self, old);
}

lc_status lc_command_restore(lc_ctx *cx, lc_command *command, const lc_statement *statement)
{
    SCOPED(restoration) self = {statement->syntax, .scratch = lc_bytes_make(cx)};
    SCOPED(lc_edit) edit = {0};
    const lc_snapshot *latest;
    TRY(lc_upkeep_options(
        cx, &self.syntax->options,
        (const lc_upkeep_option[]){{"ignoreMissingFiles", &self.ignores_missing},
                                   {"protocolDowngradeAllowed", &self.lowers_protocol},
                                   {0}}));
    TRY(lc_upkeep_latest(cx, command, &statement->name, &latest));
    /* It is never run again after a conflict: that would undo a commit which the user has not seen.
     */
    TRY(lc_edit_begin(cx, latest->store, latest->location, latest, &command->defaults.settings,
                      &edit));
    edit.commit.operation = "RESTORE";
    if (!edit.is_needless)
        TRY(attempt(cx, command, &edit, &self));
    return lc_edit_commit(cx, &edit, &command->written);
}
