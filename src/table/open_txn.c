/* open_txn.c: keeps the views of a transaction, and gathers its statements in one edit. */
#include "table/open_txn.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/number.h"
#include "log/features.h"
#include "log/pending.h"
#include "table/scan/scan.h"

typedef struct {
    const lc_snapshot *origin; /* the arena holds it */
    lc_snapshot *view;
    bool is_queried;
} seen_table;

struct lc_open_txn {
    LC_LIST(seen_table *) tables;
    seen_table *changed; /* NULL until a statement changes one */
    lc_edit joint;       /* has a context only during a call */
    lc_names operations;
    /* Where the table has a change feed: the statements that wrote no change data. */
    LC_LIST(const lc_changes *) unrecorded;
    bool has_unversioned; /* a statement without an application's version */
    bool is_broken;       /* it has taken part of a statement */
    pid_t process;        /* a child of fork has a copy, but the files are not its own */
    lc_arena arena;
};

static void destroy_open_txn(void *block)
{
    lc_open_txn *txn = block;
    lc_edit_release(&txn->joint);
    for (size_t i = 0; i < txn->tables.count; i++)
        lc_drop(txn->tables.items[i]->view);
    lc_arena_release(&txn->arena);
}

lc_status lc_open_txn_begin(lc_ctx *cx, lc_open_txn **out)
{
    TRY(LC_ALLOC_OBJECT(cx, destroy_open_txn, out));
    (*out)->process = getpid();
    return LC_OK;
}

LC_MUST_USE static lc_status check_usable(lc_ctx *cx, const lc_open_txn *txn)
{
    if (!txn->is_broken && txn->process == getpid())
        return LC_OK;
    return lc_hint(cx,
                   LC_FAIL(cx, TRANSACTION_FAILED, "the transaction %s",
                           txn->is_broken ? "has failed, and cannot be committed"
                                          : "was begun by another process"),
                   "End it with ROLLBACK.");
}

/* ---- Views ---- */

static seen_table *find_table(const lc_open_txn *txn, const char *location)
{
    for (size_t i = 0; i < txn->tables.count; i++)
        if (strcmp(txn->tables.items[i]->origin->location, location) == 0)
            return txn->tables.items[i];
    return NULL;
}

/* Under a second path, such as a link, a table would be seen without the transaction's changes. */
LC_MUST_USE static lc_status check_new(lc_ctx *cx, const lc_open_txn *txn, const lc_snapshot *table)
{
    for (size_t i = 0; i < txn->tables.count; i++) {
        const lc_snapshot *known = txn->tables.items[i]->origin;
        if (strcmp(known->definition->metadata.id, table->definition->metadata.id) == 0)
            return LC_FAIL(cx, TRANSACTION_NOT_SUPPORTED,
                           "\"%s\" and \"%s\" have the same table id, and a transaction must call "
                           "a table by one path",
                           table->location, known->location);
    }
    return LC_OK;
}

lc_status lc_open_txn_view_of(lc_ctx *cx, lc_open_txn *txn, const lc_snapshot *origin,
                              lc_snapshot **out)
{
    SCOPED_BLOCK lc_snapshot *view = NULL;
    seen_table *table;
    TRY(check_new(cx, txn, origin));
    TRY(lc_snapshot_freeze(cx, origin, &view));
    TRY(lc_arena_hold(cx, &txn->arena, origin));
    TRY(LC_NEW(cx, &txn->arena, 1, &table));
    TRY(LC_ARENA_PUSH(cx, &txn->arena, &txn->tables, table));
    *table = (seen_table){origin, LC_MOVE(&view)};
    *out = lc_retain(table->view);
    return LC_OK;
}

lc_status lc_open_txn_view(lc_ctx *cx, lc_open_txn *txn, lc_store *store, const char *location,
                           lc_snapshot **out)
{
    SCOPED_BLOCK lc_snapshot *latest = NULL;
    seen_table *table = find_table(txn, location);
    TRY(check_usable(cx, txn));
    if (table) {
        *out = lc_retain(table->view);
        return LC_OK;
    }
    TRY(lc_snapshot_open(cx, store, location, (lc_as_of){0}, &latest));
    return lc_open_txn_view_of(cx, txn, latest, out);
}

void lc_open_txn_note_query(lc_open_txn *txn, const lc_snapshot *view)
{
    seen_table *table = find_table(txn, view->location);
    if (table)
        table->is_queried = true;
}

/* ---- Statements ---- */

lc_status lc_open_txn_admit(lc_ctx *cx, lc_open_txn *txn, const char *location,
                            const lc_snapshot *base, const lc_snapshot **origin)
{
    seen_table *table = find_table(txn, location);
    TRY(check_usable(cx, txn));
    if (txn->changed && txn->changed != table)
        return lc_hint(cx,
                       LC_FAIL(cx, TRANSACTION_NOT_SUPPORTED,
                               "a transaction changes only one table, and this one has changed "
                               "\"%s\", so it cannot change \"%s\"",
                               txn->changed->origin->location, location),
                       "COMMIT or ROLLBACK first.");
    if (!table || base != table->view)
        return lc_hint(cx,
                       LC_FAIL(cx, TRANSACTION_NOT_SUPPORTED,
                               "while a transaction is open, only SQL that names the table can "
                               "change \"%s\"",
                               location),
                       "COMMIT or ROLLBACK first, or use another connection.");
    *origin = table->origin;
    return LC_OK;
}

/* The commit has the sum of each metric over its statements. */
LC_MUST_USE static lc_status add_metric(lc_ctx *cx, lc_edit *joint, lc_pair metric)
{
    lc_pairs *metrics = &joint->commit.metrics;
    int64_t value = 0, total = 0;
    if (!lc_parse_int64(lc_str_of(metric.value), &value))
        return LC_OK;
    for (size_t i = 0; i < metrics->count; i++)
        if (strcmp(metrics->items[i].key, metric.key) == 0 &&
            lc_parse_int64(lc_str_of(metrics->items[i].value), &total))
            return lc_arena_printf(cx, &joint->arena, &metrics->items[i].value, "%" PRId64,
                                   total + value);
    TRY(lc_arena_copy(cx, &joint->arena, metric.key, &metric.key));
    return lc_edit_metric(cx, joint, metric.key, value);
}

LC_MUST_USE static lc_status take_history(lc_ctx *cx, lc_open_txn *txn, const lc_edit *edit)
{
    lc_edit *joint = &txn->joint;
    lc_arena *arena = &joint->arena;
    TRY(lc_arena_copy(cx, arena, edit->commit.operation, &joint->commit.operation));
    TRY(LC_ARENA_PUSH(cx, arena, &txn->operations, joint->commit.operation));
    joint->commit.parameters = edit->commit.parameters;
    TRY(lc_arena_copy_pairs(cx, arena, &joint->commit.parameters));
    if (edit->commit.extra.count) {
        joint->commit.extra = edit->commit.extra;
        TRY(lc_arena_copy_pairs(cx, arena, &joint->commit.extra));
    }
    if (edit->commit.user_metadata)
        TRY(lc_arena_copy(cx, arena, edit->commit.user_metadata, &joint->commit.user_metadata));
    for (size_t i = 0; i < edit->commit.metrics.count; i++)
        TRY(add_metric(cx, joint, edit->commit.metrics.items[i]));
    txn->has_unversioned |= !edit->settings.apps.count;
    for (size_t i = 0; i < edit->settings.apps.count; i++) {
        lc_app_version app = edit->settings.apps.items[i];
        TRY(lc_arena_copy(cx, arena, app.app_id, &app.app_id));
        TRY(LC_ARENA_PUSH(cx, arena, &joint->settings.apps, app));
    }
    return LC_OK;
}

LC_MUST_USE static lc_status take_changes(lc_ctx *cx, lc_open_txn *txn, lc_edit *edit,
                                          lc_snapshot **out)
{
    lc_edit *joint = &txn->joint;
    SCOPED_BLOCK lc_changes *changes = NULL;
    TRY(lc_txn_absorb(cx, joint->txn, edit->txn));
    TRY(take_history(cx, txn, edit));
    joint->settings.auto_compact = edit->settings.auto_compact;
    for (size_t i = 0; i < edit->other_files.count; i++)
        TRY(lc_edit_own_file(cx, joint, edit->other_files.items[i]));
    TRY(lc_txn_new_files(cx, edit->txn, false, &joint->arena, &joint->other_files));
    TRY(lc_txn_preview(cx, joint->txn, out));
    if (lc_txn_count(edit->txn).change_files ||
        !lc_feature_is_on((*out)->definition, "changeDataFeed"))
        return LC_OK;
    TRY(lc_txn_changes(cx, edit->txn, *out, &changes));
    TRY(lc_arena_hold(cx, &txn->arena, changes));
    return LC_ARENA_PUSH(cx, &txn->arena, &txn->unrecorded, changes);
}

lc_status lc_open_txn_take(lc_ctx *cx, lc_open_txn *txn, lc_edit *edit, lc_snapshot **out)
{
    seen_table *table = find_table(txn, edit->location);
    const lc_snapshot *origin = table->origin;
    SCOPED_BLOCK lc_snapshot *view = NULL;
    TRY(lc_txn_check_absorbable(cx, edit->txn));
    txn->is_broken = true;
    if (!txn->changed) {
        txn->changed = table;
        lc_status status = lc_edit_begin(cx, origin->store, origin->location, origin,
                                         &(lc_write_settings){0}, &txn->joint);
        txn->joint.cx = NULL;
        TRY(status);
    }
    TRY(take_changes(cx, txn, edit, &view));
    txn->is_broken = false;
    edit->keeps_files = true;
    lc_drop(table->view);
    table->view = LC_MOVE(&view);
    *out = lc_retain(table->view);
    return LC_OK;
}

/* ---- The end ---- */

LC_MUST_USE static lc_status add_change_file(lc_ctx *cx, void *txn, const lc_new_file *file)
{
    return lc_txn_add_change_file(cx, txn, file);
}

LC_MUST_USE static lc_status record_changes(lc_ctx *cx, lc_edit *joint, const lc_changes *changes)
{
    lc_files_spec spec = {joint->location, changes->snapshot->definition,
                          .kind = LC_FILES_OF_CHANGES};
    SCOPED_BLOCK lc_dataset *dataset = NULL;
    SCOPED_BLOCK lc_source *rows = NULL;
    SCOPED_BLOCK lc_stream *stream = NULL;
    lc_scan_request *request;
    lc_files_writer *writer;
    TRY(lc_dataset_of_changes(cx, changes, &dataset));
    TRY(lc_arena_hold(cx, &joint->arena, dataset));
    TRY(LC_NEW(cx, &joint->arena, 1, &request));
    /* The table's columns, and _change_type. */
    TRY(lc_nested_type(cx, &joint->arena, LC_STRUCT, dataset->schema->fields,
                       spec.definition->schema->field_count + 1, &request->schema));
    TRY(lc_scan_open(cx, dataset, request, &rows));
    TRY(lc_stream_open(cx, rows, &stream));
    TRY(lc_edit_open_writer(cx, joint, &spec, add_change_file, joint->txn, &writer));
    for (;;) {
        SCOPED(lc_batch) batch = {0};
        TRY(lc_stream_next(cx, stream, &batch));
        if (!batch.rows)
            return lc_files_writer_finish(cx, writer);
        TRY(lc_files_writer_add(cx, writer, &batch));
    }
}

LC_MUST_USE static lc_status commit_joint(lc_ctx *cx, lc_open_txn *txn, lc_write_result *out)
{
    lc_edit *joint = &txn->joint;
    lc_store *store = joint->store;
    lc_names unused = {0};
    /* If a commit has any change data, readers take that for all of its changes. */
    for (size_t i = 0; i < txn->unrecorded.count && lc_txn_count(joint->txn).change_files; i++)
        TRY(record_changes(cx, joint, txn->unrecorded.items[i]));
    if (txn->changed->is_queried)
        TRY(lc_txn_read(cx, joint->txn, NULL));
    if (txn->has_unversioned) /* a rival with the same versions has not done all of this */
        joint->settings.apps.count = 0;
    if (txn->operations.count > 1) {
        joint->commit.operation = "TRANSACTION";
        joint->commit.parameters.count = 0;
        TRY(lc_edit_list_parameter(cx, joint, "operations", &txn->operations));
    }
    TRY(lc_txn_new_files(cx, joint->txn, true, &txn->arena, &unused));
    TRY(lc_edit_commit(cx, joint, out));
    if (unused.count && store->remove(cx, store, joint->location, unused.items, unused.count))
        lc_warn(cx, "files that the transaction replaced remain until VACUUM: %s",
                cx->error.message);
    return LC_OK;
}

lc_status lc_open_txn_commit(lc_ctx *cx, lc_open_txn *txn, lc_write_result *out)
{
    lc_status status = check_usable(cx, txn);
    if (!status && txn->changed)
        status = commit_joint(cx, txn, out);
    lc_open_txn_roll_back(cx, txn);
    return status;
}

/* An edit that has committed keeps its files. */
void lc_open_txn_roll_back(lc_ctx *cx, lc_open_txn *txn)
{
    txn->joint.cx = txn->changed && txn->process == getpid() ? cx : NULL;
    lc_edit_release(&txn->joint);
    txn->joint = (lc_edit){0};
    txn->is_broken = true;
}
