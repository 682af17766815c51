/* edit.c: an attempt from its transaction's start to its commit, or to cleaning up. */
#include "table/edit.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/json.h"
#include "log/segment.h"
#include "store/location.h"
#include "table/follow_up.h"
#include "table/open_txn.h"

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

static bool is_recorded(const lc_app_versions *recorded, const lc_app_version *app,
                        const int64_t *follows)
{
    for (size_t i = 0; i < recorded->count; i++) {
        int64_t version = recorded->items[i].version;
        if (strcmp(recorded->items[i].app_id, app->app_id) == 0)
            return version >= app->version || (follows && version != *follows);
    }
    return follows && *follows >= 0;
}

/* Whether the table, which may be NULL, has all of the edit's application versions. Otherwise, and
 * with `records`, the transaction gets those that it lacks. */
static lc_status check_apps(lc_ctx *cx, lc_edit *edit, const lc_snapshot *table, bool records)
{
    const lc_app_versions *apps = &edit->settings.apps;
    lc_app_versions recorded = {0};
    if (apps->count && table)
        TRY(lc_snapshot_app_versions(cx, table, &edit->arena, &recorded));
    edit->is_repeat = apps->count > 0;
    for (size_t i = 0; i < apps->count; i++) {
        const lc_app_version *app = &apps->items[i];
        if (is_recorded(&recorded, app, i ? NULL : edit->settings.app_follows))
            continue;
        edit->is_repeat = false;
        if (records)
            TRY(lc_txn_set_app_version(cx, edit->txn, app->app_id, app->version));
    }
    edit->is_needless = edit->is_repeat;
    return LC_OK;
}

lc_status lc_edit_begin(lc_ctx *cx, lc_store *store, const char *location, const lc_snapshot *base,
                        const lc_write_settings *settings, lc_edit *out)
{
    *out = (lc_edit){store, location, base, *settings, .cx = cx};
    out->commit = (lc_commit_options){.user_metadata = settings->user_metadata,
                                      .extra = settings->commit_info,
                                      .max_attempts = settings->max_attempts,
                                      .no_checkpoint = settings->no_checkpoint,
                                      .no_rebase = settings->max_attempts == 1};
    /* The statements of one transaction may share an application's version. */
    const lc_snapshot *committed = base;
    if (settings->open_txn)
        TRY(lc_open_txn_admit(cx, settings->open_txn, location, base, &committed));
    if (!base)
        TRY(note_missing_folder(cx, out));
    TRY(lc_txn_begin(cx, store, location, base, &out->txn));
    for (size_t i = 0; i < settings->unseen.count; i++) {
        lc_unseen_commits unseen = settings->unseen.items[i];
        if (unseen.base == base)
            TRY(lc_txn_overlook(cx, out->txn, unseen.first, unseen.last));
    }
    return check_apps(cx, out, committed, true);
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
    lc_json_add_names(&json, texts);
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

/* After a conflict: the latest version if a rival has made this very write, or else the failure. */
static lc_status yield_to_twin(lc_ctx *cx, lc_edit *edit, lc_snapshot **out)
{
    SCOPED_BLOCK lc_snapshot *latest = NULL;
    lc_error conflict = cx->error;
    if (lc_snapshot_find(cx, edit->store, edit->location, &latest) ||
        (edit->base && !lc_snapshot_continues(latest, edit->base)) ||
        check_apps(cx, edit, latest, false) || !edit->is_repeat) {
        cx->error = conflict;
        return LC_CONFLICT;
    }
    *out = LC_MOVE(&latest);
    return LC_OK;
}

static lc_status commit_to_log(lc_ctx *cx, lc_edit *edit, lc_snapshot **out)
{
    edit->commit.other_files = edit->other_files;
    edit->commit.checks_files = *edit->location == '/'; /* where that costs next to nothing */
    lc_status status = lc_txn_commit(cx, edit->txn, &edit->commit, out);
    edit->keeps_files = status == LC_OK || status == LC_UNKNOWN_OUTCOME;
    if (status == LC_CONFLICT && edit->settings.apps.count)
        return yield_to_twin(cx, edit, out);
    TRY(status);
    const lc_snapshot *after = *out;
    lc_follow_up(
        cx, &(lc_committed){edit, after, after->segment->checkpoint.version == after->version});
    return LC_OK;
}

lc_status lc_edit_commit(lc_ctx *cx, lc_edit *edit, lc_write_result *out)
{
    SCOPED_BLOCK char *metrics = NULL;
    lc_open_txn *open = edit->settings.open_txn;
    lc_txn_counts counts = lc_txn_count(edit->txn);
    lc_snapshot *after;
    TRY(print_metrics(cx, &edit->commit.metrics, &metrics));
    if (edit->is_repeat || (edit->is_needless && !edit->settings.apps.count)) {
        if (open) /* to have found nothing to change is to have read the table */
            lc_open_txn_note_query(open, edit->base);
        after = lc_retain(edit->base);
    } else {
        TRY(lc_check_cancel(cx));
        TRY(open ? lc_open_txn_take(cx, open, edit, &after) : commit_to_log(cx, edit, &after));
    }
    *out = (lc_write_result){after, after->version};
    if (edit->keeps_files) {
        out->committed = !open;
        out->created = after->version == 0 && !open;
        out->rows = counts.records_added;
        out->files = counts.files_added;
        out->bytes = counts.bytes_added;
        out->removed_files = counts.files_removed;
        out->deletion_vectors = counts.deletions_set;
        snprintf(out->operation, sizeof out->operation, "%s", edit->commit.operation);
    }
    /* What a twin made needless has not happened. */
    if (edit->is_repeat) {
        if (!edit->settings.app_follows)
            lc_notice(cx, "\"%s\" has this application's version already, so nothing was written",
                      edit->location);
        return print_metrics(cx, &(lc_pairs){0}, &out->metrics);
    }
    out->metrics = LC_MOVE(&metrics);
    return LC_OK;
}
