/* edit.c: an attempt from its transaction's start to its commit, or to cleaning up. */
#include "table/edit.h"

#include <inttypes.h>

#include "base/json.h"
#include "log/segment.h"
#include "store/location.h"
#include "table/follow_up.h"

static lc_status note_missing_folder(lc_ctx *cx, lc_edit *edit)
{
    TRY(lc_arena_printf(cx, &edit->arena, &edit->log_entry, "%s/_delta_log/.unwritten",
                        edit->location));
    if (edit->location[0] != '/') /* other stores have no folders to leave behind */
        return LC_OK;
    for (const char *folder = edit->log_entry; lc_location_name(folder) > folder + 1;) {
        lc_str parent = {folder, (size_t)(lc_location_name(folder) - folder) - 1};
        TRY(lc_arena_text(cx, &edit->arena, parent, &folder));
        lc_entry entry;
        if (edit->store->stat(cx, edit->store, folder, &entry) != LC_NOT_FOUND)
            break;
        edit->missing_folder = folder;
    }
    return LC_OK;
}

static bool is_recorded(const lc_app_versions *recorded, const lc_app_version *app)
{
    for (size_t i = 0; i < recorded->count; i++)
        if (strcmp(recorded->items[i].app_id, app->app_id) == 0)
            return recorded->items[i].version >= app->version;
    return false;
}

static lc_status record_apps(lc_ctx *cx, lc_edit *edit)
{
    const lc_app_versions *apps = &edit->settings.apps;
    lc_app_versions recorded = {0};
    if (apps->count && edit->base)
        TRY(lc_snapshot_app_versions(cx, edit->base, &edit->arena, &recorded));
    edit->is_needless = apps->count > 0;
    for (size_t i = 0; i < apps->count; i++) {
        if (is_recorded(&recorded, &apps->items[i]))
            continue;
        edit->is_needless = false;
        TRY(lc_txn_set_app_version(cx, edit->txn, apps->items[i].app_id, apps->items[i].version));
    }
    return LC_OK;
}

lc_status lc_edit_begin(lc_ctx *cx, lc_store *store, const char *location, const lc_snapshot *base,
                        const lc_write_settings *settings, lc_edit *out)
{
    *out = (lc_edit){store, location, base, *settings, .cx = cx};
    out->commit = (lc_commit_options){.user_metadata = settings->user_metadata,
                                      .extra = settings->commit_info,
                                      .max_attempts = settings->max_attempts,
                                      .no_checkpoint = settings->no_checkpoint};
    if (!base)
        TRY(note_missing_folder(cx, out));
    TRY(lc_txn_begin(cx, store, location, base, &out->txn));
    return record_apps(cx, out);
}

static void delete_files(lc_ctx *cx, lc_edit *edit)
{
    lc_store *store = edit->store;
    lc_error cause = cx->error;
    for (size_t i = 0; i < edit->writers.count; i++)
        lc_files_writer_abandon(cx, edit->writers.items[i]);
    if (edit->other_files.count &&
        store->remove(cx, store, edit->location, edit->other_files.items, edit->other_files.count))
        lc_warn(cx, "files of a failed write remain until VACUUM: %s", cx->error.message);
    if (edit->missing_folder)
        store->remove(cx, store, edit->missing_folder, &edit->log_entry, 1);
    cx->error = cause;
}

void lc_edit_release(lc_edit *edit)
{
    if (edit->cx && !edit->keeps_files)
        delete_files(edit->cx, edit);
    for (size_t i = 0; i < edit->writers.count; i++)
        lc_drop(edit->writers.items[i]);
    lc_drop(edit->txn);
    lc_arena_release(&edit->arena);
}

/* ---- Files ---- */

lc_files_spec lc_edit_files_spec(const lc_edit *edit)
{
    return (lc_files_spec){edit->location, lc_txn_definition(edit->txn), edit->settings.files};
}

static lc_status add_file(lc_ctx *cx, void *txn, const lc_new_file *file)
{
    return lc_txn_add_file(cx, txn, file);
}

lc_status lc_edit_open_writer(lc_ctx *cx, lc_edit *edit, const lc_files_spec *spec,
                              lc_new_file_fn *on_file, void *state, lc_files_writer **out)
{
    SCOPED_BLOCK lc_files_writer *writer = NULL;
    TRY(lc_files_writer_open(cx, edit->store, spec, on_file ? on_file : add_file,
                             on_file ? state : edit->txn, &writer));
    TRY(LC_ARENA_PUSH(cx, &edit->arena, &edit->writers, writer));
    *out = LC_MOVE(&writer);
    return LC_OK;
}

lc_status lc_edit_own_file(lc_ctx *cx, lc_edit *edit, const char *location)
{
    TRY(lc_arena_copy(cx, &edit->arena, location, &location));
    return LC_ARENA_PUSH(cx, &edit->arena, &edit->other_files, location);
}

/* ---- The history ---- */

lc_status lc_edit_parameter(lc_ctx *cx, lc_edit *edit, const char *name, const char *value)
{
    TRY(lc_arena_copy(cx, &edit->arena, value, &value));
    return LC_ARENA_PUSH(cx, &edit->arena, &edit->commit.parameters, (lc_pair){name, value});
}

lc_status lc_edit_list_parameter(lc_ctx *cx, lc_edit *edit, const char *name, const lc_names *texts)
{
    SCOPED(lc_bytes) json = lc_bytes_make(cx);
    lc_bytes_add_char(&json, '[');
    for (size_t i = 0; i < texts->count; i++) {
        lc_json_add_comma(&json);
        lc_json_add_text(&json, texts->items[i]);
    }
    lc_bytes_add_char(&json, ']');
    lc_pair parameter = {name};
    TRY(lc_bytes_keep(cx, &json, &edit->arena, &parameter.value));
    return LC_ARENA_PUSH(cx, &edit->arena, &edit->commit.parameters, parameter);
}

lc_status lc_edit_metric(lc_ctx *cx, lc_edit *edit, const char *name, int64_t value)
{
    lc_pair metric = {name};
    TRY(lc_arena_printf(cx, &edit->arena, &metric.value, "%" PRId64, value));
    return LC_ARENA_PUSH(cx, &edit->arena, &edit->commit.metrics, metric);
}

/* ---- The commit ---- */

static lc_status print_metrics(lc_ctx *cx, const lc_pairs *metrics, char **out)
{
    SCOPED(lc_bytes) json = lc_bytes_make(cx);
    lc_json_add_pairs(&json, metrics);
    lc_bytes_add_char(&json, '\0');
    TRY(lc_bytes_check(cx, &json));
    *out = LC_MOVE(&json.data);
    return LC_OK;
}

lc_status lc_edit_commit(lc_ctx *cx, lc_edit *edit, lc_write_result *out)
{
    SCOPED_BLOCK char *metrics = NULL;
    TRY(print_metrics(cx, &edit->commit.metrics, &metrics));
    if (edit->is_needless) {
        *out = (lc_write_result){lc_retain(edit->base), edit->base->version,
                                 .metrics = LC_MOVE(&metrics)};
        return LC_OK;
    }
    lc_txn_counts counts = lc_txn_count(edit->txn);
    lc_snapshot *after;
    TRY(lc_check_cancel(cx));
    lc_status status = lc_txn_commit(cx, edit->txn, &edit->commit, &after);
    edit->keeps_files = status == LC_OK || status == LC_UNKNOWN_OUTCOME;
    TRY(status);
    lc_follow_up(
        cx, &(lc_committed){edit, after, after->segment->checkpoint.version == after->version});
    *out = (lc_write_result){.snapshot = after,
                             .version = after->version,
                             .committed = true,
                             .created = after->version == 0,
                             .rows = counts.records_added,
                             .files = counts.files_added,
                             .bytes = counts.bytes_added,
                             .metrics = LC_MOVE(&metrics)};
    return LC_OK;
}
