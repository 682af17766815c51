/* task.c: first the addresses become bitmaps, which tell what is to happen to the file. Then the
 * updated rows are completed and checked, for which only what is needed of them is read. Only then
 * is the file rewritten, or its deletion vector packed. */
#include "table/rewrite/task.h"

#include <inttypes.h>

#include "log/deletion_writer.h"
#include "table/rewrite/errors.h"
#include "table/write/violation.h"
#include "vector/compare.h"
#include "vector/format.h"
#include "vector/reshape.h"

/* A file of so many rows is rewritten rather than left mostly deleted. */
enum { FEWEST_TO_PURGE = 1 << 16, MOST_COLUMNS_SHOWN = 20 };

typedef struct {
    const lc_rewrite_plan *plan;
    lc_file_task *task;
    lc_old_file *old;
    /* Blocks, with a bit for each row of the file. */
    uint8_t *deleted, *updated;
    uint8_t *patched; /* the updated rows that stay in place */
    bool uses_vector;
    lc_update_cursor updates;
    size_t most_updates; /* at a time */
    lc_shelf patches;
    const lc_error *violation; /* while its row is read */
} work;

static void work_release(work *w)
{
    lc_shelf_release(&w->patches);
    lc_update_cursor_release(&w->updates);
    lc_drop(w->deleted);
    lc_drop(w->updated);
    lc_drop(w->patched);
    lc_drop(w->old);
}

void lc_file_task_release(lc_file_task *task)
{
    lc_drop(task->split);
    lc_bytes_release(&task->vector);
    lc_shelf_release(&task->new_rows);
    lc_shelf_release(&task->change_rows);
    *task = (lc_file_task){0};
}

static const lc_type *table_schema(const lc_rewrite_plan *plan)
{
    return plan->table.format->definition->schema;
}

static lc_status make_marks(lc_ctx *cx, const work *w, uint8_t **out)
{
    return LC_ALLOC_ZEROED(cx, lc_bitmap_size(w->old->file->rows), out);
}

static lc_status open_file(lc_ctx *cx, work *w)
{
    if (w->old)
        return LC_OK;
    TRY(lc_old_file_open(cx, &w->plan->table, w->task->split, &w->old));
    w->task->records = (int64_t)w->old->file->rows;
    TRY(make_marks(cx, w, &w->deleted));
    return make_marks(cx, w, &w->updated);
}

typedef lc_status rows_fn(lc_ctx *cx, work *w, lc_batch *rows);

static lc_status for_old_rows(lc_ctx *cx, work *w, const uint8_t *marks, const bool *wanted,
                              bool row_ids, rows_fn *take)
{
    SCOPED_BLOCK lc_source *source = NULL;
    SCOPED_BLOCK lc_stream *stream = NULL;
    TRY(lc_old_file_pick(cx, w->old, marks, wanted, row_ids, &source));
    TRY(lc_old_file_stream(cx, w->old, source, &stream));
    for (;;) {
        SCOPED(lc_batch) rows = {0};
        TRY(lc_stream_next(cx, stream, &rows));
        if (rows.rows == 0)
            return LC_OK;
        TRY(take(cx, w, &rows));
    }
}

/* ---- Addresses ---- */

static lc_status show_repeat(lc_ctx *cx, work *w, lc_batch *row)
{
    const lc_rewrite_spec *spec = &w->plan->spec;
    const lc_type *schema = table_schema(w->plan);
    size_t count = spec->shown_count ? spec->shown_count : schema->field_count;
    SCOPED(lc_bytes) text = lc_bytes_make(cx);
    for (size_t i = 0; i < LC_MIN(count, (size_t)MOST_COLUMNS_SHOWN); i++) {
        size_t column = spec->shown_count ? spec->shown[i] : i;
        lc_bytes_add_text(&text, i ? ", " : "");
        lc_name_print(&text, schema->fields[column].name);
        lc_bytes_printf(&text, " = %s", lc_value_label(cx, row->columns[column], 0).text);
    }
    lc_bytes_add_text(&text, count > MOST_COLUMNS_SHOWN ? ", …" : "");
    lc_str shown;
    TRY(lc_bytes_view(cx, &text, &shown));
    return lc_hint(cx,
                   LC_FAIL(cx, DELTA_MULTIPLE_SOURCE_ROW_MATCHING_TARGET_ROW_IN_MERGE,
                           "multiple source rows match the same target row: %s", shown.data),
                   "Nothing was committed. Leave one source row for each key, for example with "
                   "GROUP BY or row_number().");
}

static lc_status fail_stray(lc_ctx *cx, const work *w, uint64_t position)
{
    return LC_FAIL(cx, INTERNAL_ERROR, "\"%s\" has no row %" PRIu64 " to change",
                   w->task->split->location, position);
}

static lc_status show_old_row(lc_ctx *cx, work *w, uint64_t position, rows_fn *show)
{
    SCOPED_BLOCK uint8_t *marks = NULL;
    TRY(open_file(cx, w));
    TRY(make_marks(cx, w, &marks));
    if (position < w->old->file->rows)
        lc_bit_set(marks, position);
    TRY(for_old_rows(cx, w, marks, NULL, false, show));
    return fail_stray(cx, w, position);
}

/* `seen` is of the stretch. */
static lc_status mark_rows(lc_ctx *cx, work *w, lc_row_fate fate, const lc_vector *addresses,
                           uint8_t *seen)
{
    bool may_repeat = fate == LC_ROW_DELETED && w->plan->spec.repeats_deletes;
    uint8_t *marks = fate == LC_ROW_DELETED ? w->deleted : w->updated;
    for (size_t i = 0; i < addresses->length; i++) {
        uint64_t position = lc_address_position(addresses->i64[i]);
        if (lc_bit(seen, position % LC_STRETCH_ROWS) && !may_repeat)
            return show_old_row(cx, w, position, show_repeat);
        lc_bit_set(seen, position % LC_STRETCH_ROWS);
        if (fate == LC_ROW_KEPT)
            continue;
        const uint8_t *gone = w->old->gone.bits;
        if (position >= w->old->file->rows || (gone && lc_bit(gone, position)))
            return fail_stray(cx, w, position);
        lc_bit_set(marks, position);
    }
    return LC_OK;
}

static lc_status mark_stretch(lc_ctx *cx, work *w, lc_stretch *stretch)
{
    uint8_t seen[LC_STRETCH_ROWS / 8] = {0};
    if (stretch->addresses[LC_ROW_DELETED].rows || stretch->addresses[LC_ROW_UPDATED].rows)
        TRY(open_file(cx, w));
    for (size_t fate = 0; fate < LC_ROW_FATES; fate++) {
        lc_shelf *shelf = &stretch->addresses[fate];
        while (!lc_shelf_is_empty(shelf)) {
            SCOPED(lc_batch) rows = {0};
            TRY(lc_shelf_take(cx, w->plan->depot, shelf, &lc_addresses_type, LC_STRETCH_ROWS,
                              &rows));
            TRY(mark_rows(cx, w, (lc_row_fate)fate, rows.columns[0], seen));
        }
        lc_shelf_release(shelf);
    }
    return lc_check_cancel(cx);
}

/* ---- Change data ---- */

lc_status lc_change_rows_make(lc_ctx *cx, const lc_rewrite_plan *plan, const lc_batch *rows,
                              const char *type, lc_batch *out)
{
    size_t width = table_schema(plan)->field_count;
    SCOPED_BLOCK lc_vector *text = NULL;
    TRY(lc_vector_make(cx, LC_TYPE(LC_STRING), 1, &text));
    TRY(lc_vector_set_text(cx, text, 0, lc_str_of(type)));
    TRY(lc_batch_make(cx, width + 1, rows->rows, out));
    for (size_t i = 0; i < width; i++)
        out->columns[i] = lc_retain(rows->columns[i]);
    return lc_vector_make_constant(cx, text, 0, rows->rows, &out->columns[width]);
}

static lc_status record_change(lc_ctx *cx, work *w, const lc_batch *rows, const char *type)
{
    SCOPED(lc_batch) changes = {0};
    if (!w->plan->writes_changes)
        return LC_OK;
    TRY(lc_change_rows_make(cx, w->plan, rows, type, &changes));
    return lc_shelf_put(cx, w->plan->depot, &w->task->change_rows, &changes, changes.rows);
}

static lc_status record_deleted(lc_ctx *cx, work *w, lc_batch *rows)
{
    return record_change(cx, w, rows, "delete");
}

/* ---- Updated rows ---- */

static void put_column(lc_batch *batch, size_t column, lc_vector *values)
{
    lc_drop(batch->columns[column]);
    batch->columns[column] = values;
}

typedef struct {
    const lc_rewrite_plan *plan;
    lc_batch rows; /* borrowed */
} rule_trial;

static lc_status try_rules(lc_ctx *cx, const void *state, size_t first, size_t count)
{
    const rule_trial *self = state;
    SCOPED(lc_batch) some = {0};
    TRY(lc_batch_slice(cx, &self->rows, first, count, &some));
    return lc_row_rules_update(cx, self->plan->rules, self->plan->assigned, &some);
}

static lc_status show_violator(lc_ctx *cx, work *w, lc_batch *row)
{
    lc_label label = lc_row_label(cx, table_schema(w->plan), row, 0, NULL);
    cx->error = *w->violation;
    return lc_detail(cx, LC_BAD_DATA, "Before the update it had %s.", label.text);
}

/* The rules saw only the columns that they need, and those seldom say which row it is. */
static lc_status fail_violation(lc_ctx *cx, work *w, const lc_batch *rows,
                                const lc_vector *addresses)
{
    rule_trial trial = {w->plan, {rows->rows, table_schema(w->plan)->field_count, rows->columns}};
    ptrdiff_t row = lc_find_bad_row(cx, rows->rows, try_rules, &trial);
    if (row < 0)
        return LC_BAD_DATA;
    lc_error violation = cx->error;
    w->violation = &violation;
    lc_status status = show_old_row(cx, w, lc_address_position(addresses->i64[row]), show_violator);
    w->violation = NULL;
    return status;
}

/* Turns old rows into new ones, and gives their addresses. */
static lc_status assign(lc_ctx *cx, work *w, lc_batch *rows, lc_vector **addresses)
{
    const lc_rewrite_plan *plan = w->plan;
    size_t width = table_schema(plan)->field_count;
    SCOPED(lc_batch) values = {0};
    SCOPED(lc_batch) checked = {0};
    TRY(lc_update_cursor_take(cx, &w->updates, rows->rows, &values));
    for (size_t i = 0; i < plan->spec.updated_count; i++)
        put_column(rows, plan->spec.updated[i], lc_retain(values.columns[1 + i]));
    TRY(lc_batch_share(cx, &(lc_batch){rows->rows, width, rows->columns}, &checked));
    lc_status status = lc_row_rules_update(cx, plan->rules, plan->assigned, &checked);
    TRY(status == LC_BAD_DATA ? fail_violation(cx, w, rows, values.columns[0]) : status);
    for (size_t i = 0; i < width; i++)
        if (plan->changed[i])
            put_column(rows, i, lc_retain(checked.columns[i]));
    *addresses = lc_retain(values.columns[0]);
    if (!plan->table.format->has_row_ids)
        return LC_OK;
    lc_vector *fresh;
    TRY(lc_vector_make_nulls(cx, LC_TYPE(LC_LONG), rows->rows, &fresh));
    put_column(rows, width + LC_ROW_COMMIT_VERSION, fresh);
    return LC_OK;
}

static bool moves(const work *w, const lc_batch *rows, size_t row)
{
    const lc_definition *definition = w->plan->table.format->definition;
    for (size_t i = 0; i < definition->partition_count; i++) {
        size_t column = definition->partition_columns[i];
        if (w->plan->changed[column] &&
            lc_vector_compare(rows->columns[column], row, w->task->split->constants.columns[column],
                              0) != 0)
            return true;
    }
    return false;
}

/* Some rows of a batch, in order. */
static lc_status shelve_rows(lc_ctx *cx, const work *w, const lc_batch *batch, const uint32_t *rows,
                             size_t count, lc_shelf *shelf)
{
    SCOPED(lc_batch) some = {0};
    if (count == 0)
        return LC_OK;
    if (count < batch->rows)
        TRY(lc_batch_gather(cx, batch, rows, count, &some));
    return lc_shelf_put(cx, w->plan->depot, shelf, some.rows ? &some : batch, count);
}

static lc_status shelve_patches(lc_ctx *cx, work *w, const lc_batch *rows, lc_vector *addresses,
                                const uint32_t *staying, size_t count)
{
    const lc_rewrite_plan *plan = w->plan;
    SCOPED(lc_batch) patches = {0};
    TRY(lc_batch_make(cx, plan->patches->field_count, rows->rows, &patches));
    patches.columns[0] = lc_retain(addresses);
    for (size_t i = 1; i < patches.width; i++)
        TRY(lc_file_format_project_column(
            cx, rows->columns[plan->table.format->columns[plan->patched[i - 1]]],
            plan->patches->fields[i].type, &patches.columns[i]));
    return shelve_rows(cx, w, &patches, staying, count, &w->patches);
}

static lc_status update_rows(lc_ctx *cx, work *w, lc_batch *rows)
{
    SCOPED_BLOCK lc_vector *addresses = NULL;
    SCOPED_BLOCK uint32_t *staying = NULL;
    TRY(record_change(cx, w, rows, "update_preimage"));
    TRY(assign(cx, w, rows, &addresses));
    TRY(record_change(cx, w, rows, "update_postimage"));

    TRY(LC_ALLOC(cx, 2 * rows->rows, &staying));
    uint32_t *leaving = staying + rows->rows;
    size_t stay_count = 0, leave_count = 0;
    for (uint32_t row = 0; row < rows->rows; row++) {
        if (w->uses_vector || (w->plan->may_move && moves(w, rows, row))) {
            leaving[leave_count++] = row;
        } else {
            staying[stay_count++] = row;
            lc_bit_set(w->patched, lc_address_position(addresses->i64[row]));
        }
    }
    lc_batch whole = {rows->rows, w->plan->new_rows->field_count, rows->columns};
    TRY(shelve_rows(cx, w, &whole, leaving, leave_count, &w->task->new_rows));
    return stay_count ? shelve_patches(cx, w, rows, addresses, staying, stay_count) : LC_OK;
}

/* The new values may be far wider than what was read of the old rows. */
static lc_status update_in_slices(lc_ctx *cx, work *w, lc_batch *rows)
{
    if (rows->rows <= w->most_updates)
        return update_rows(cx, w, rows);
    for (size_t first = 0; first < rows->rows; first += w->most_updates) {
        SCOPED(lc_batch) some = {0};
        TRY(lc_batch_slice(cx, rows, first, LC_MIN(w->most_updates, rows->rows - first), &some));
        TRY(update_rows(cx, w, &some));
    }
    return LC_OK;
}

static lc_status resolve_updates(lc_ctx *cx, work *w)
{
    const lc_rewrite_plan *plan = w->plan;
    size_t width = table_schema(plan)->field_count;
    bool may_leave = w->uses_vector || plan->may_move;
    SCOPED_BLOCK bool *wanted = NULL;
    TRY(LC_ALLOC(cx, width, &wanted));
    for (size_t i = 0; i < width; i++)
        wanted[i] = plan->writes_changes || (!plan->assigned[i] && (may_leave || plan->needed[i]));
    w->most_updates = SIZE_MAX;
    for (size_t i = 0; i < w->task->stretch_count; i++) {
        const lc_shelf *updates = &w->task->stretches[i].updates;
        w->most_updates =
            LC_MIN(w->most_updates, lc_fitting_rows(cx, updates->rows, updates->size));
    }
    w->updates =
        (lc_update_cursor){plan->depot, plan->updates, w->task->stretches, w->task->stretch_count};
    return for_old_rows(cx, w, w->updated, wanted, may_leave && plan->table.format->has_row_ids,
                        update_in_slices);
}

/* ---- The file ---- */

static bool prefers_vector(const work *w)
{
    const lc_file_task *task = w->task;
    int64_t dead = task->deleted + task->updated +
                   (task->split->deletion.storage ? task->split->deletion.cardinality : 0);
    return w->plan->may_use_vectors &&
           (w->plan->must_use_vectors || task->records < FEWEST_TO_PURGE ||
            2 * dead <= task->records);
}

static lc_status mark_gone(lc_ctx *cx, work *w)
{
    lc_row_marks *old = &w->old->gone;
    uint8_t *gone;
    TRY(make_marks(cx, w, &gone));
    for (size_t i = 0, size = lc_bitmap_size(w->old->file->rows); i < size; i++)
        gone[i] = (uint8_t)((old->bits ? old->bits[i] : 0) | w->deleted[i] |
                            (w->updated[i] & ~w->patched[i]));
    lc_drop(old->bits);
    *old = (lc_row_marks){gone, w->old->file->rows};
    w->task->cardinality = (int64_t)lc_bits_count(gone, old->count);
    if (w->task->cardinality == 0)
        lc_drop(LC_MOVE(&old->bits));
    return LC_OK;
}

static lc_status copy_on_write(lc_ctx *cx, work *w)
{
    const lc_rewrite_plan *plan = w->plan;
    lc_file_task *task = w->task;
    lc_patches patches = {
        w->patched, {plan->depot, plan->patches, .sorted = &w->patches}, plan->patched};
    int64_t spliced = 0;
    task->copied = task->records - task->cardinality - (int64_t)w->patches.rows;
    lc_progress_expect(cx, (uint64_t)task->split->size);
    lc_status status =
        lc_carry_file(cx, w->old, w->patches.rows ? &patches : NULL,
                      (lc_carry_options){plan->spec.leaves_no_trace}, task->series, &spliced);
    lc_update_cursor_release(&patches.rows);
    TRY(status);
    lc_progress_advance(cx, (uint64_t)task->split->size);
    return lc_series_end_file(cx, task->series);
}

lc_status lc_file_task_run(lc_ctx *cx, const lc_rewrite_plan *plan, lc_file_task *task)
{
    SCOPED(work) w = {plan, task};
    for (size_t i = 0; i < task->stretch_count; i++)
        TRY(mark_stretch(cx, &w, &task->stretches[i]));
    if (!w.old)
        return LC_OK;
    task->deleted = (int64_t)lc_bits_count(w.deleted, w.old->file->rows);
    task->updated = (int64_t)lc_bits_count(w.updated, w.old->file->rows);
    w.uses_vector = prefers_vector(&w);
    TRY(make_marks(cx, &w, &w.patched));
    if (task->deleted > 0 && plan->writes_changes)
        TRY(for_old_rows(cx, &w, w.deleted, NULL, false, record_deleted));
    if (task->updated > 0)
        TRY(resolve_updates(cx, &w));
    TRY(mark_gone(cx, &w));

    task->outcome = LC_FILE_REPLACED;
    if (task->cardinality == task->records)
        return LC_OK;
    if (!w.uses_vector)
        return copy_on_write(cx, &w);
    task->outcome = LC_FILE_MARKED;
    task->vector = lc_bytes_make(cx);
    return lc_deletion_pack(cx, &w.old->gone, &task->vector);
}
