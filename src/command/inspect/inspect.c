/* inspect.c: INSPECT TABLE, and its findings on the log and the folder. */
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/json.h"
#include "command/change.h"
#include "command/inspect/inspection.h"
#include "log/history.h"
#include "log/properties.h"
#include "log/segment.h"
#include "table/upkeep/usage.h"

enum { SHOWN_COMMITS = 200, LONG_TAIL = 200, WEEK_MILLIS = 7 * 24 * 3600 * 1000 };

lc_status lc_add_finding(lc_ctx *cx, lc_inspection *self, const char *section, const char *item,
                         double value, const char *format, ...)
{
    lc_builder *column = self->rows.children;
    char text[4096];
    va_list values;
    va_start(values, format);
    (void)vsnprintf(text, sizeof text, format, values);
    va_end(values);
    lc_str shown = lc_str_of(text);
    shown.size = lc_utf8_valid_prefix(shown);
    TRY(lc_builder_add_text(cx, &column[0], lc_str_of(section)));
    TRY(lc_builder_add_text(cx, &column[1], lc_str_of(item)));
    TRY(isnan(value) ? lc_builder_add_nulls(cx, &column[2], 1)
                     : lc_builder_add_double(cx, &column[2], value));
    TRY(lc_builder_add_text(cx, &column[3], shown));
    return lc_builder_end_row(cx, &self->rows);
}

lc_status lc_advise(lc_ctx *cx, lc_inspection *self, const char *before, const char *after,
                    const char *format, ...)
{
    lc_pair advice;
    char reason[512];
    va_list values;
    va_start(values, format);
    (void)vsnprintf(reason, sizeof reason, format, values);
    va_end(values);
    TRY(lc_arena_printf(cx, self->arena, &advice.key, "%s %s%s%s", before, self->name,
                        *after ? " " : "", after));
    TRY(lc_arena_copy(cx, self->arena, reason, &advice.value));
    return LC_ARENA_PUSH(cx, self->arena, &self->advice, advice);
}

lc_label lc_size_label(double bytes)
{
    static const char *const units[] = {"bytes", "KB", "MB", "GB", "TB", "PB"};
    lc_label label;
    size_t unit = 0;
    for (; bytes >= 1024 && unit + 1 < LC_COUNT(units); unit++)
        bytes /= 1024;
    int64_t tenths = (int64_t)(bytes * 10 + 0.5);
    if (tenths % 10)
        (void)snprintf(label.text, sizeof label.text, "%" PRId64 ".%d %s", tenths / 10,
                       (int)(tenths % 10), units[unit]);
    else
        (void)snprintf(label.text, sizeof label.text, "%" PRId64 " %s", tenths / 10, units[unit]);
    return label;
}

static lc_status add_tally(lc_ctx *cx, lc_inspection *self, const char *item, lc_tally tally)
{
    return lc_add_finding(cx, self, "storage", item, (double)tally.bytes,
                          "%s in %" PRId64 " file%s", lc_size_label((double)tally.bytes).text,
                          tally.files, tally.files == 1 ? "" : "s");
}

static lc_status inspect_folder(lc_ctx *cx, lc_inspection *self)
{
    SCOPED(lc_usage) usage = {0};
    lc_picks old = {0}, unused = {0}, log = {0};
    int64_t retention = lc_property_millis(&self->table->definition->metadata,
                                           "delta.deletedFileRetentionDuration", WEEK_MILLIS);
    TRY(lc_usage_read(cx, self->table, &usage));
    TRY(lc_usage_garbage(cx, &usage, lc_now_micros(cx) / 1000 - retention, true, &old));
    TRY(lc_usage_garbage(cx, &usage, INT64_MAX / 2000, true, &unused));
    for (size_t i = 0; i < usage.folder.entries.count; i++)
        if (usage.folder.roles[i] == LC_ROLE_LOG)
            TRY(lc_folder_pick(cx, &usage.folder, i, &log));
    lc_tally now = lc_folder_tally(&usage.folder, &old),
             all = lc_folder_tally(&usage.folder, &unused);
    TRY(add_tally(cx, self, "reclaimable", now));
    TRY(add_tally(cx, self, "kept for time travel",
                  (lc_tally){all.files - now.files, all.bytes - now.bytes}));
    TRY(add_tally(cx, self, "log", lc_folder_tally(&usage.folder, &log)));
    if (!now.files)
        return LC_OK;
    return lc_advise(cx, self, "VACUUM", "", "%s are no longer used, and past their retention.",
                     lc_size_label((double)now.bytes).text);
}

static lc_status add_commit(lc_ctx *cx, lc_inspection *self, const lc_commit *commit)
{
    SCOPED(lc_json) json = lc_json_make(cx, lc_str_of(commit->info ?: "{}"));
    lc_str key, operation = LC_STR("");
    char version[24];
    for (lc_json_enter_object(&json); lc_json_next_key(&json, &key);) {
        if (lc_str_is(key, "operation") && lc_json_peek(&json) == LC_JSON_STRING)
            lc_json_string(&json, &operation);
        else
            lc_json_skip(&json);
    }
    int64_t seconds = commit->timestamp / 1000000;
    (void)snprintf(version, sizeof version, "%" PRId64, commit->version);
    return lc_add_finding(cx, self, "history", version, (double)seconds, "%.*s",
                          LC_SHOW(operation));
}

static lc_status inspect_log(lc_ctx *cx, lc_inspection *self)
{
    int64_t tail = self->table->version - self->table->segment->checkpoint.version;
    lc_commits commits = {0};
    TRY(lc_add_finding(cx, self, "storage", "commits after the checkpoint", (double)tail,
                       "%" PRId64, tail));
    if (tail > LONG_TAIL)
        TRY(lc_advise(cx, self, "ALTER TABLE", "SET TBLPROPERTIES (delta.checkpointInterval = 100)",
                      "Each reader replays %" PRId64 " commits; checkpoints would spare that.",
                      tail));
    TRY(lc_history_list(cx, self->table, SHOWN_COMMITS, self->arena, &commits));
    for (size_t i = commits.count; i-- > 0;)
        TRY(add_commit(cx, self, &commits.items[i]));
    return LC_OK;
}

static void lc_inspection_release(lc_inspection *self)
{
    lc_builder_release(&self->rows);
    lc_inventory_release(&self->inventory);
}

lc_status lc_command_inspect(lc_ctx *cx, lc_command *command, const lc_statement *statement)
{
    SCOPED(lc_inspection) self = {command->planner.table.arena};
    SCOPED(lc_bytes) name = lc_bytes_make(cx);
    lc_target target;
    TRY(lc_command_target(cx, command, &statement->name, &target));
    self.table = target.snapshot;
    lc_name_print(&name, target.place.entry.schema ?: "delta");
    lc_bytes_add_char(&name, '.');
    lc_name_print(&name, target.place.entry.name ?: self.table->location);
    TRY(lc_bytes_keep(cx, &name, self.arena, &self.name));
    TRY(lc_report_start(cx, command, "section STRING, item STRING, value DOUBLE, text STRING",
                        &self.rows));
    TRY(lc_inventory_take(cx, self.table, NULL, &self.inventory));

    TRY(lc_add_finding(cx, &self, "table", "location", NAN, "%s", self.table->location));
    TRY(lc_add_finding(cx, &self, "table", "version", (double)self.table->version, "%" PRId64,
                       self.table->version));
    TRY(lc_inspect_files(cx, &self));
    TRY(lc_inspect_clustering(cx, &self));
    TRY(inspect_folder(cx, &self));
    TRY(inspect_log(cx, &self));
    for (size_t i = 0; i < self.advice.count; i++)
        TRY(lc_add_finding(cx, &self, "advice", self.advice.items[i].key, NAN, "%s",
                           self.advice.items[i].value));
    return lc_source_of_builder(cx, &self.rows, &command->rows);
}
