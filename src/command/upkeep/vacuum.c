/* vacuum.c: VACUUM, of data files and of the log.
 *
 * VACUUM START is committed before the first file goes, and the commits before it are read after
 * that. So a RESTORE, or a write whose new files are not old enough to be safe, either comes
 * earlier and has its files spared, or sees that a VACUUM runs.
 */
#include <inttypes.h>

#include "base/number.h"
#include "command/report.h"
#include "command/upkeep/upkeep.h"
#include "log/features.h"
#include "log/properties.h"
#include "store/location.h"
#include "table/upkeep/expire.h"
#include "table/upkeep/usage.h"

#define CHECK_SETTING "spark.databricks.delta.retentionDurationCheck.enabled"
#define LOGGING_SETTING "spark.databricks.delta.vacuum.logging.enabled"

enum { MILLIS_PER_HOUR = 3600 * 1000, DEFAULT_HOURS = 7 * 24, MOST_HOURS = 1000000000 };

typedef struct {
    lc_command *command;
    const lc_upkeep_syntax *syntax;
    bool checks_retention, lists_files, records, records_empty;
    const char *kept_versions;
    int64_t retention, table_retention; /* milliseconds */
    lc_usage usage;
    lc_picks garbage;
} vacuum;

static void vacuum_release(vacuum *self)
{
    lc_usage_release(&self->usage);
}

LC_MUST_USE static lc_status choose_retention(lc_ctx *cx, vacuum *self, const lc_snapshot *snapshot)
{
    static const char key[] = "delta.deletedFileRetentionDuration";
    const lc_metadata *metadata = &snapshot->definition->metadata;
    const char *given = self->syntax->retain_hours,
               *stored = lc_pairs_get(&metadata->properties, key);
    double hours;
    self->retention = self->table_retention =
        stored ? lc_property_millis(metadata, key, -1) : (int64_t)DEFAULT_HOURS * MILLIS_PER_HOUR;
    if (self->retention < 0)
        return LC_FAIL(cx, INVALID_ARGUMENT, "the table's %s is \"%s\", which is no duration", key,
                       stored);
    if (!given)
        return LC_OK;
    if (given[0] == '-')
        return LC_FAIL(cx, DELTA_VACUUM_RETENTION_PERIOD_NEGATIVE,
                       "files cannot be retained for %s hours", given);
    if (!lc_parse_double(lc_str_of(given), &hours))
        return LC_FAIL(cx, INVALID_ARGUMENT, "%s is not a number of hours", given);
    self->retention = (int64_t)(LC_MIN(hours, MOST_HOURS) * MILLIS_PER_HOUR);
    if (self->retention >= self->table_retention || !self->checks_retention)
        return LC_OK;
    lc_status status = LC_FAIL(
        cx, DELTA_VACUUM_RETENTION_PERIOD_TOO_SHORT,
        "a retention of %s hours is shorter than the table's %" PRId64 " hours, which is not safe",
        given, (self->table_retention + MILLIS_PER_HOUR - 1) / MILLIS_PER_HOUR);
    status = lc_detail(cx, status,
                       "It can delete the files of a write under way, or of a running query.");
    return lc_hint(cx, status,
                   "If nothing else uses the table now, SET " CHECK_SETTING " = false.");
}

LC_MUST_USE static lc_status keep_versions(lc_ctx *cx, vacuum *self)
{
    const lc_folder *folder = &self->usage.folder;
    for (const char *at = self->kept_versions; at && *at; at += *at == ',') {
        SCOPED_BLOCK lc_snapshot *kept = NULL;
        lc_str text = {at, strcspn(at, ",")};
        lc_as_of as_of = {LC_AT_VERSION};
        if (!lc_parse_int64(lc_str_trim(text), &as_of.value))
            return LC_FAIL(cx, INVALID_OPTION, "keepVersions has \"%.*s\", which is no version",
                           LC_SHOW(text));
        TRY(lc_snapshot_open(cx, folder->store, folder->location, as_of, &kept));
        TRY(lc_usage_keep(cx, &self->usage, kept));
        at += text.size;
    }
    return LC_OK;
}

LC_MUST_USE static lc_status find_garbage(lc_ctx *cx, vacuum *self, const lc_snapshot *snapshot)
{
    int64_t now = lc_now_micros(cx) / 1000;
    TRY(choose_retention(cx, self, snapshot));
    TRY_CTX(cx, lc_usage_read(cx, snapshot, &self->usage), "nothing was deleted");
    snapshot = self->usage.snapshot;
    TRY_CTX(cx, lc_definition_check_write(cx, snapshot->definition), "cannot vacuum \"%s\"",
            snapshot->location);
    TRY(choose_retention(cx, self, snapshot));
    TRY(keep_versions(cx, self));
    return lc_usage_garbage(cx, &self->usage, now - self->retention, !self->syntax->is_lite,
                            &self->garbage);
}

/* ---- The history ---- */

LC_MUST_USE static lc_status number_parameter(lc_ctx *cx, lc_edit *edit, const char *name,
                                              int64_t value)
{
    const char *text;
    TRY(lc_arena_printf(cx, &edit->arena, &text, "%" PRId64, value));
    return lc_edit_parameter(cx, edit, name, text);
}

LC_MUST_USE static lc_status warn_writers(lc_ctx *cx, const vacuum *self, lc_edit *edit)
{
    lc_pairs given = edit->commit.extra;
    lc_pair note = {LC_NEWEST_STRAY_KEY};
    int64_t newest = INT64_MIN;
    for (size_t i = 0; i < self->garbage.count; i++) {
        const lc_entry *entry = &self->usage.folder.entries.items[self->garbage.items[i]];
        if (self->usage.until[self->garbage.items[i]] == LC_NEVER_USED && !entry->is_folder)
            newest = LC_MAX(newest, entry->modified / 1000);
    }
    if (newest == INT64_MIN)
        return LC_OK;
    edit->commit.extra = (lc_pairs){0};
    for (size_t i = 0; i < given.count; i++)
        TRY(LC_ARENA_PUSH(cx, &edit->arena, &edit->commit.extra, given.items[i]));
    TRY(lc_arena_printf(cx, &edit->arena, &note.value, "%" PRId64, newest));
    return LC_ARENA_PUSH(cx, &edit->arena, &edit->commit.extra, note);
}

LC_MUST_USE static lc_status describe_start(lc_ctx *cx, const vacuum *self, lc_edit *edit)
{
    lc_tally tally = lc_folder_tally(&self->usage.folder, &self->garbage);
    edit->commit.operation = "VACUUM START";
    TRY(warn_writers(cx, self, edit));
    TRY(lc_edit_parameter(cx, edit, "retentionCheckEnabled",
                          self->checks_retention ? "true" : "false"));
    TRY(number_parameter(cx, edit, "defaultRetentionMillis", self->table_retention));
    if (self->syntax->retain_hours)
        TRY(number_parameter(cx, edit, "specifiedRetentionMillis", self->retention));
    TRY(lc_edit_metric(cx, edit, "numFilesToDelete", tally.files));
    return lc_edit_metric(cx, edit, "sizeOfDataToDelete", tally.bytes);
}

LC_MUST_USE static lc_status describe_end(lc_ctx *cx, const vacuum *self, const char *outcome,
                                          lc_edit *edit)
{
    const lc_folder *folder = &self->usage.folder;
    int64_t folders = 1;
    for (size_t i = 0; i < folder->entries.count; i++)
        folders += folder->entries.items[i].is_folder && folder->roles[i] == LC_ROLE_DATA;
    edit->commit.operation = "VACUUM END";
    TRY(lc_edit_parameter(cx, edit, "status", outcome));
    TRY(lc_edit_metric(cx, edit, "numDeletedFiles", lc_folder_tally(folder, &self->garbage).files));
    return lc_edit_metric(cx, edit, "numVacuumedDirectories", folders);
}

/* Records the start, or with an `outcome` the end. Neither changes anything, so after a conflict it
 * is simply tried again. */
LC_MUST_USE static lc_status record(lc_ctx *cx, vacuum *self, const char *outcome)
{
    lc_command *command = self->command;
    const lc_snapshot *known = self->usage.snapshot;
    lc_write_settings settings = command->defaults.settings;
    if (!outcome)
        settings.apps = (lc_app_versions){0};
    for (;;) {
        SCOPED_BLOCK lc_snapshot *base = NULL;
        SCOPED(lc_edit) edit = {0};
        TRY(lc_snapshot_advance(cx, known, &base));
        if (!lc_snapshot_continues(base, known))
            return LC_FAIL(cx, DELTA_METADATA_CHANGED, "the table at \"%s\" is no longer there",
                           known->location);
        TRY(lc_edit_begin(cx, base->store, base->location, base, &settings, &edit));
        TRY(outcome ? describe_end(cx, self, outcome, &edit) : describe_start(cx, self, &edit));
        lc_write_result_release(&command->written);
        lc_status status = lc_edit_commit(cx, &edit, &command->written);
        if (status != LC_CONFLICT || settings.max_attempts)
            return status;
    }
}

LC_MUST_USE static lc_status delete_garbage(lc_ctx *cx, vacuum *self)
{
    if (!self->records ||
        (!self->records_empty && !lc_folder_tally(&self->usage.folder, &self->garbage).files))
        return lc_usage_delete(cx, &self->usage, &self->garbage);
    TRY(record(cx, self, NULL));
    lc_status status = lc_usage_delete(cx, &self->usage, &self->garbage);
    if (!status)
        return record(cx, self, "COMPLETED");
    lc_error cause = cx->error;
    if (record(cx, self, "FAILED"))
        lc_warn(cx, "the end of the VACUUM is not in the history: %s", cx->error.message);
    cx->error = cause;
    return lc_hint(cx, status, "Some files may have been deleted. Run VACUUM again for the rest.");
}

/* ---- Results ---- */

LC_MUST_USE static lc_status list_paths(lc_ctx *cx, lc_command *command, const lc_folder *folder,
                                        const lc_picks *picks, bool in_full)
{
    SCOPED(lc_builder) report = {0};
    SCOPED(lc_arena) arena = {0};
    TRY(lc_report_start(cx, command, "path STRING", &report));
    for (size_t i = 0; i < picks->count; i++) {
        const lc_entry *entry = &folder->entries.items[picks->items[i]];
        const char *path = entry->name;
        if (in_full)
            TRY(lc_location_join(cx, &arena, folder->location, path, &path));
        if (!entry->is_folder)
            TRY(LC_REPORT(cx, &report, path));
        lc_arena_reset(&arena);
    }
    return lc_source_of_builder(cx, &report, &command->rows);
}

static void tell(lc_ctx *cx, const lc_upkeep_syntax *syntax, lc_tally tally, const char *location)
{
    lc_notice(cx, "%s %" PRId64 " file%s of %" PRId64 " bytes in %s",
              syntax->is_dry_run ? "would delete" : "deleted", tally.files,
              tally.files == 1 ? "" : "s", tally.bytes, location);
}

lc_status lc_command_vacuum(lc_ctx *cx, lc_command *command, const lc_statement *statement)
{
    const lc_upkeep_syntax *syntax = statement->syntax;
    SCOPED(vacuum) self = {command, syntax,
                           .checks_retention =
                               !lc_command_setting_is(command, CHECK_SETTING, "false"),
                           .records = !lc_command_setting_is(command, LOGGING_SETTING, "false"),
                           .records_empty = true};
    SCOPED(lc_builder) report = {0};
    const lc_snapshot *snapshot;
    TRY(lc_upkeep_options(cx, &syntax->options,
                          (const lc_upkeep_option[]){{"keepVersions", .text = &self.kept_versions},
                                                     {"listFiles", &self.lists_files},
                                                     {"recordEmpty", &self.records_empty},
                                                     {"retentionCheck", &self.checks_retention},
                                                     {0}}));
    TRY(lc_upkeep_latest(cx, command, &statement->name, &snapshot));
    TRY(find_garbage(cx, &self, snapshot));
    if (!syntax->is_dry_run)
        TRY(delete_garbage(cx, &self));
    tell(cx, syntax, lc_folder_tally(&self.usage.folder, &self.garbage), snapshot->location);
    if (syntax->is_dry_run || self.lists_files)
        return list_paths(cx, command, &self.usage.folder, &self.garbage, !self.lists_files);
    TRY(lc_report_start(cx, command, "path STRING", &report));
    TRY(LC_REPORT(cx, &report, snapshot->location));
    return lc_source_of_builder(cx, &report, &command->rows);
}

lc_status lc_command_vacuum_log(lc_ctx *cx, lc_command *command, const lc_statement *statement)
{
    const lc_upkeep_syntax *syntax = statement->syntax;
    SCOPED(lc_expired) expired = {0};
    const lc_snapshot *snapshot;
    TRY(lc_upkeep_latest(cx, command, &statement->name, &snapshot));
    TRY(lc_expired_find(cx, snapshot, false, &expired));
    lc_tally tally = lc_folder_tally(&expired.folder, &expired.picks);
    lc_progress_expect(cx, (uint64_t)tally.bytes);
    if (!syntax->is_dry_run)
        TRY(lc_expired_delete(cx, snapshot, &expired));
    tell(cx, syntax, tally, snapshot->location);
    return list_paths(cx, command, &expired.folder, &expired.picks, true);
}
