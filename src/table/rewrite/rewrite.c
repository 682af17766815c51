/* rewrite.c: gathers changes, then runs a task for each touched file, a wave of them at a time.
 *
 * Rows that need a new home (inserted, moved, or updated under a deletion vector) share files, and
 * so does change data. The query, the tasks and those two writers run one after another, so that
 * they never compete for memory.
 */
#include "table/rewrite/rewrite.h"

#include "log/features.h"
#include "table/rewrite/crew.h"
#include "table/rewrite/results.h"
#include "table/write/ledger.h"

struct lc_rewrite {
    const lc_dataset *dataset;
    lc_row_rules *rules;
    lc_rewrite_plan plan;
    lc_row_changes *changes;
    lc_shelf *inserted; /* for each lane */
    size_t lanes;
    atomic_bool has_deletes, has_updates;

    lc_results results;
    lc_files_writer *copies;        /* the edit's; its ledger has the tasks' own files */
    lc_shelf new_rows, change_rows; /* of all tasks so far */
    lc_arena arena;
};

static void rewrite_destroy(void *object)
{
    lc_rewrite *self = object;
    for (size_t i = 0; self->inserted && i < self->lanes; i++)
        lc_shelf_release(&self->inserted[i]);
    lc_shelf_release(&self->new_rows);
    lc_shelf_release(&self->change_rows);
    lc_results_release(&self->results);
    lc_drop(self->changes);
    lc_drop(self->plan.depot);
    lc_drop(self->rules);
    lc_arena_release(&self->arena);
    lc_drop(self->dataset);
}

/* ---- Planning ---- */

static const lc_definition *definition_of(const lc_rewrite *self)
{
    return self->plan.table.format->definition;
}

static lc_status keep_indexes(lc_ctx *cx, lc_arena *arena, const size_t **indexes, size_t count)
{
    size_t *copy;
    TRY(LC_NEW(cx, arena, count + 1, &copy));
    for (size_t i = 0; i < count; i++)
        copy[i] = (*indexes)[i];
    *indexes = copy;
    return LC_OK;
}

static lc_status plan_updates(lc_ctx *cx, lc_rewrite *self)
{
    lc_rewrite_plan *plan = &self->plan;
    const lc_type *schema = definition_of(self)->schema;
    lc_fields fields = {0};
    TRY(LC_NEW(cx, &self->arena, 3 * schema->field_count, &plan->assigned));
    plan->changed = plan->assigned + schema->field_count;
    plan->needed = plan->changed + schema->field_count;
    TRY(LC_ARENA_PUSH(cx, &self->arena, &fields, lc_addresses_type.fields[0]));
    for (size_t i = 0; i < plan->spec.updated_count; i++) {
        plan->assigned[plan->spec.updated[i]] = true;
        TRY(LC_ARENA_PUSH(cx, &self->arena, &fields, schema->fields[plan->spec.updated[i]]));
    }
    if (plan->spec.updated_count > 0)
        TRY(lc_row_rules_plan_update(cx, self->rules, plan->assigned, plan->changed, plan->needed));
    for (size_t i = 0; i < definition_of(self)->partition_count; i++)
        plan->may_move |= plan->changed[definition_of(self)->partition_columns[i]];
    return lc_nested_type(cx, &self->arena, LC_STRUCT, fields.items, fields.count, &plan->updates);
}

static lc_status plan_patches(lc_ctx *cx, lc_rewrite *self)
{
    lc_rewrite_plan *plan = &self->plan;
    const lc_file_format *format = plan->table.format;
    size_t width = definition_of(self)->schema->field_count;
    lc_fields fields = {0};
    TRY(LC_NEW(cx, &self->arena, format->schema->field_count + 1, &plan->patched));
    TRY(LC_ARENA_PUSH(cx, &self->arena, &fields, lc_addresses_type.fields[0]));
    for (size_t i = 0; i < format->schema->field_count; i++) {
        size_t column = format->columns[i];
        if (column < width ? !plan->changed[column] : column != width + LC_ROW_COMMIT_VERSION)
            continue;
        plan->patched[fields.count - 1] = i;
        TRY(LC_ARENA_PUSH(cx, &self->arena, &fields, format->schema->fields[i]));
    }
    return lc_nested_type(cx, &self->arena, LC_STRUCT, fields.items, fields.count, &plan->patches);
}

/* The table's columns, and `count` more of one kind. */
static lc_status widen_schema(lc_ctx *cx, lc_rewrite *self, lc_kind kind, size_t count,
                              const lc_type **out)
{
    const lc_type *schema = definition_of(self)->schema;
    SCOPED_BLOCK lc_field *fields = NULL;
    TRY(LC_ALLOC(cx, schema->field_count + count, &fields));
    for (size_t i = 0; i < schema->field_count + count; i++)
        fields[i] = i < schema->field_count ? schema->fields[i] : (lc_field){"", LC_TYPE(kind)};
    return lc_nested_type(cx, &self->arena, LC_STRUCT, fields, schema->field_count + count, out);
}

lc_status lc_rewrite_open(lc_ctx *cx, lc_edit *edit, const lc_dataset *dataset,
                          const lc_rewrite_spec *spec, lc_rewrite **out)
{
    if (spec->updated_count > 0)
        TRY(lc_txn_check_removes(cx, edit->txn));
    SCOPED_BLOCK lc_rewrite *self = NULL;
    TRY(LC_ALLOC_OBJECT(cx, rewrite_destroy, &self));
    *self = (lc_rewrite){lc_retain(dataset), .lanes = cx->runtime->threads, .results = {edit}};
    lc_rewrite_plan *plan = &self->plan;
    TRY(lc_results_open_writer(cx, &self->results, LC_FILES_OF_OLD_ROWS, true, &self->copies));
    const lc_file_format *format = &lc_files_writer_ledger(self->copies)->plan.format;
    *plan = (lc_rewrite_plan){{edit->base, format}, *spec};
    TRY(keep_indexes(cx, &self->arena, &plan->spec.updated, spec->updated_count));
    TRY(keep_indexes(cx, &self->arena, &plan->spec.shown, spec->shown_count));
    TRY(lc_row_rules_open(cx, edit, &self->rules));
    plan->rules = self->rules;
    TRY(plan_updates(cx, self));
    TRY(plan_patches(cx, self));
    TRY(widen_schema(cx, self, LC_LONG, format->has_row_ids ? LC_ROW_ID_COLUMNS : 0,
                     &plan->new_rows));
    TRY(widen_schema(cx, self, LC_STRING, 1, &plan->change_rows));
    TRY(lc_depot_open(cx, &plan->depot));
    TRY(lc_row_changes_open(cx, plan->depot, plan->updates, &self->changes));
    TRY(LC_NEW(cx, &self->arena, self->lanes, &self->inserted));
    *out = LC_MOVE(&self);
    return LC_OK;
}

/* ---- Gathering ---- */

static lc_status add_addresses(lc_ctx *cx, lc_rewrite *self, size_t lane, lc_row_fate fate,
                               const lc_vector *addresses)
{
    lc_vector *column = (lc_vector *)addresses;
    return lc_row_changes_add(cx, self->changes, lane, fate,
                              &(lc_batch){addresses->length, 1, &column});
}

const lc_row_rules *lc_rewrite_rules(const lc_rewrite *rewrite)
{
    return rewrite->rules;
}

lc_status lc_rewrite_delete(lc_ctx *cx, lc_rewrite *rewrite, size_t lane,
                            const lc_vector *addresses)
{
    if (addresses->length > 0)
        rewrite->has_deletes = true;
    return add_addresses(cx, rewrite, lane, LC_ROW_DELETED, addresses);
}

lc_status lc_rewrite_keep(lc_ctx *cx, lc_rewrite *rewrite, size_t lane, const lc_vector *addresses)
{
    return add_addresses(cx, rewrite, lane, LC_ROW_KEPT, addresses);
}

lc_status lc_rewrite_update(lc_ctx *cx, lc_rewrite *rewrite, size_t lane,
                            const lc_vector *addresses, const lc_batch *values)
{
    SCOPED(lc_batch) rows = {0};
    if (addresses->length == 0)
        return LC_OK;
    rewrite->has_updates = true;
    TRY(lc_batch_make(cx, 1 + values->width, addresses->length, &rows));
    for (size_t i = 0; i < rows.width; i++)
        rows.columns[i] = lc_retain(i ? values->columns[i - 1] : addresses);
    return lc_row_changes_add(cx, rewrite->changes, lane, LC_ROW_UPDATED, &rows);
}

lc_status lc_rewrite_insert(lc_ctx *cx, lc_rewrite *rewrite, size_t lane, const lc_batch *rows)
{
    SCOPED(lc_batch) complete = {0};
    if (rows->rows == 0)
        return LC_OK;
    TRY(lc_batch_share(cx, rows, &complete));
    if (!rewrite->plan.spec.inserts_are_complete)
        TRY(lc_row_rules_insert(cx, rewrite->rules, &complete));
    return lc_shelf_put(cx, rewrite->plan.depot, &rewrite->inserted[lane], &complete,
                        lc_parcel_rows(cx, &complete));
}

static lc_status delete_found(lc_ctx *cx, void *rewrite, lc_origin origin, lc_batch *batch)
{
    return lc_rewrite_delete(cx, rewrite, origin.lane, batch->columns[0]);
}

lc_status lc_rewrite_delete_where(lc_ctx *cx, lc_rewrite *rewrite, const lc_expr *predicate)
{
    SCOPED_BLOCK lc_source *found = NULL;
    TRY(lc_scan_open(cx, rewrite->dataset, &(lc_scan_request){&lc_addresses_type, predicate},
                     &found));
    return lc_source_drain(cx, found, delete_found, rewrite);
}

/* ---- Rows that share files ---- */

/* Gives an inserted row what an updated one has: its change data, and here no row ids yet. */
static lc_status complete_inserted(lc_ctx *cx, lc_rewrite *self, lc_batch *rows)
{
    SCOPED(lc_batch) given = lc_batch_move(rows);
    SCOPED(lc_batch) changes = {0};
    self->results.counts.rows_inserted += (int64_t)given.rows;
    if (self->plan.writes_changes) {
        TRY(lc_change_rows_make(cx, &self->plan, &given, "insert", &changes));
        TRY(lc_shelf_put(cx, self->plan.depot, &self->change_rows, &changes, changes.rows));
    }
    TRY(lc_batch_make(cx, self->plan.new_rows->field_count, given.rows, rows));
    for (size_t i = 0; i < rows->width; i++) {
        if (i < given.width)
            rows->columns[i] = lc_retain(given.columns[i]);
        else
            TRY(lc_vector_make_nulls(cx, LC_TYPE(LC_LONG), given.rows, &rows->columns[i]));
    }
    return LC_OK;
}

/* Without a schema the rows are inserted ones. Opens the writer if it is NULL and is needed. */
static lc_status write_shelf(lc_ctx *cx, lc_rewrite *self, lc_shelf *shelf, const lc_type *schema,
                             lc_files_kind kind, lc_files_writer **writer)
{
    size_t row_size = (size_t)(shelf->size / (shelf->rows + 1)) + 1;
    size_t most = LC_MIN(cx->runtime->batch_rows, lc_spill_limit(cx) / 64 / row_size);
    while (!lc_shelf_is_empty(shelf)) {
        SCOPED(lc_batch) rows = {0};
        TRY(lc_check_cancel(cx));
        TRY(lc_shelf_take(cx, self->plan.depot, shelf,
                          schema ? schema : definition_of(self)->schema, most, &rows));
        if (!schema)
            TRY(complete_inserted(cx, self, &rows));
        if (!*writer)
            TRY(lc_results_open_writer(cx, &self->results, kind, false, writer));
        TRY(lc_files_writer_add(cx, *writer, &rows));
    }
    return LC_OK;
}

static lc_status write_new_rows(lc_ctx *cx, lc_rewrite *self)
{
    lc_files_kind kind = self->new_rows.rows > 0 ? LC_FILES_OF_OLD_ROWS : LC_FILES_OF_ROWS;
    lc_files_writer *writer = NULL;
    TRY(write_shelf(cx, self, &self->new_rows, self->plan.new_rows, kind, &writer));
    for (size_t lane = 0; lane < self->lanes; lane++)
        TRY(write_shelf(cx, self, &self->inserted[lane], NULL, kind, &writer));
    return writer ? lc_files_writer_finish(cx, writer) : LC_OK;
}

static lc_status write_change_rows(lc_ctx *cx, lc_rewrite *self)
{
    lc_files_writer *writer = NULL;
    TRY(write_shelf(cx, self, &self->change_rows, self->plan.change_rows, LC_FILES_OF_CHANGES,
                    &writer));
    return writer ? lc_files_writer_finish(cx, writer) : LC_OK;
}

/* ---- Waves of tasks ---- */

typedef struct {
    const lc_rewrite_plan *plan;
    lc_file_task *tasks;
    uint64_t *sizes;
    size_t count;
} wave;

static void wave_release(wave *w)
{
    for (size_t i = 0; i < w->count; i++)
        lc_file_task_release(&w->tasks[i]);
    lc_drop(w->tasks);
    lc_drop(w->sizes);
}

static lc_numbered_file file_of(const lc_rewrite *self, const lc_stretch *stretch)
{
    return lc_addressed_file(self->dataset, lc_address_file(stretch->first));
}

/* Takes the stretches of one file off the front of the list. */
static lc_status add_task(lc_ctx *cx, lc_rewrite *self, lc_stretches *left, wave *w)
{
    lc_file_task *task = &w->tasks[w->count++];
    size_t number = lc_address_file(left->items->first);
    if (number >= lc_addressed_count(self->dataset))
        return LC_FAIL(cx, INTERNAL_ERROR, "a changed row is in no file of the scan");
    task->stretches = left->items;
    for (; left->count > 0 && lc_address_file(left->items->first) == number; left->count--) {
        left->items++;
        task->stretch_count++;
    }
    TRY(lc_old_file_describe(cx, &self->plan.table, file_of(self, task->stretches), &task->split));
    w->sizes[w->count - 1] = (uint64_t)task->split->size;
    SCOPED(lc_batch) partition = {0};
    TRY(lc_old_file_partition(cx, definition_of(self), task->split, &partition));
    return lc_ledger_add_series(cx, lc_files_writer_ledger(self->copies), &partition, 0);
}

static lc_status run_task(lc_ctx *cx, void *state, size_t index)
{
    const wave *w = state;
    return lc_file_task_run(cx, w->plan, &w->tasks[index]);
}

static lc_status take_result(lc_ctx *cx, lc_rewrite *self, lc_file_task *task)
{
    lc_results *results = &self->results;
    results->counts.rows_deleted += task->deleted;
    results->counts.rows_updated += task->updated;
    results->counts.rows_copied += task->copied;
    if (task->outcome == LC_FILE_MARKED)
        TRY(lc_results_mark(cx, results, file_of(self, task->stretches), task));
    if (task->outcome == LC_FILE_REPLACED) {
        SCOPED(lc_batch) partition = {0};
        TRY(lc_results_remove(cx, results, file_of(self, task->stretches)));
        TRY(lc_old_file_partition(cx, definition_of(self), task->split, &partition));
        TRY(lc_ledger_report(cx, lc_files_writer_ledger(self->copies), task->series->number,
                             &partition, 0));
    }
    TRY(lc_shelf_move(cx, &task->new_rows, &self->new_rows, SIZE_MAX));
    return lc_shelf_move(cx, &task->change_rows, &self->change_rows, SIZE_MAX);
}

static lc_status run_wave(lc_ctx *cx, lc_rewrite *self, lc_stretches *left)
{
    lc_ledger *ledger = lc_files_writer_ledger(self->copies);
    size_t most = LC_MIN(lc_most_open_files(), left->count), first_series = ledger->series.count;
    SCOPED(wave) w = {&self->plan};
    TRY(LC_ALLOC_ZEROED(cx, most, &w.tasks));
    TRY(LC_ALLOC(cx, most, &w.sizes));
    while (w.count < most && left->count > 0)
        TRY(add_task(cx, self, left, &w));
    for (size_t i = 0; i < w.count; i++)
        w.tasks[i].series = &ledger->series.items[first_series + i];
    ledger->plan.format.parquet.takes_turns = w.count >= cx->runtime->threads;
    lc_status status = lc_crew_run(cx, ledger->plan.location, w.sizes, w.count, run_task, &w);
    /* Their writers' tasks read what this block owns. */
    for (size_t i = 0; status && i < w.count; i++)
        lc_series_stop(w.tasks[i].series);
    TRY(status);
    for (size_t i = 0; i < w.count; i++)
        TRY(take_result(cx, self, &w.tasks[i]));
    return LC_OK;
}

/* ---- Finishing ---- */

/* Without change data, the feed takes new files for inserts, and new deletion vectors for deletes.
 * Anything else needs it. */
static void choose_means(lc_rewrite *self)
{
    lc_rewrite_plan *plan = &self->plan;
    bool may_trace = !plan->spec.leaves_no_trace;
    bool has_feed = may_trace && lc_feature_is_on(definition_of(self), "changeDataFeed");
    plan->may_use_vectors = may_trace && lc_feature_is_on(definition_of(self), "deletionVectors");
    plan->writes_changes =
        has_feed && (self->has_updates || (self->has_deletes && !plan->may_use_vectors));
    plan->must_use_vectors = has_feed && !plan->writes_changes;
}

static lc_status make_room(lc_ctx *cx, lc_rewrite *self)
{
    if (!lc_depot_tighten(cx, self->plan.depot))
        return LC_OK;
    for (size_t lane = 0; lane < self->lanes; lane++)
        TRY(lc_shelf_evict(cx, self->plan.depot, &self->inserted[lane]));
    return lc_row_changes_evict(cx, self->changes);
}

static void count_scanned(lc_rewrite *self)
{
    lc_rewrite_counts *counts = &self->results.counts;
    counts->files_scanned = (int64_t)lc_addressed_count(self->dataset);
    for (size_t i = 0; i < (size_t)counts->files_scanned; i++) {
        lc_numbered_file file = lc_addressed_file(self->dataset, i);
        counts->bytes_scanned += lc_file_at(file.files, file.row).size;
    }
}

lc_status lc_rewrite_finish(lc_ctx *cx, lc_rewrite *rewrite, lc_rewrite_counts *out)
{
    int64_t start = lc_monotonic_nanos();
    const lc_stretches *stretches;
    if (rewrite->has_deletes)
        TRY(lc_txn_check_removes(cx, rewrite->results.edit->txn));
    choose_means(rewrite);
    TRY(lc_row_changes_settle(cx, rewrite->changes, &stretches));
    TRY(make_room(cx, rewrite));
    for (lc_stretches left = *stretches; left.count > 0;)
        TRY(run_wave(cx, rewrite, &left));
    TRY(write_new_rows(cx, rewrite));
    TRY(write_change_rows(cx, rewrite));
    TRY(lc_ledger_sync(cx, lc_files_writer_ledger(rewrite->copies)));
    TRY(lc_row_rules_finish(cx, rewrite->rules));
    if (rewrite->plan.table.format->has_row_ids)
        lc_txn_preserve_row_ids(rewrite->results.edit->txn);
    count_scanned(rewrite);
    TRY(lc_results_finish(cx, &rewrite->results, out));
    out->millis = lc_millis_since(start);
    return LC_OK;
}
