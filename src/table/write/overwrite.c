/* overwrite.c: whole files are removed through the log alone. Only when a predicate takes some of a
 * file's rows does the rewrite path come in. It then gets the new rows too, since the change data
 * of a commit must hold either all of its changes or none. */
#include "table/write/overwrite.h"

#include "base/map.h"
#include "expr/cast.h"
#include "log/definition_errors.h"
#include "log/excerpt.h"
#include "log/padding.h"
#include "log/partition.h"
#include "table/rewrite/rewrite.h"
#include "table/write/violation.h"
#include "vector/reshape.h"

/* Past this many, a write that replaces partitions counts as having read the whole table. */
enum { MOST_PARTITIONS_NAMED = 256 };

struct lc_overwrite {
    lc_arena arena;
    lc_edit *edit;
    const lc_write *write;
    const lc_definition *table;
    lc_files_writer *files, *apart; /* the edit's */

    const lc_expr *test; /* of new rows; or NULL */
    lc_rewrite *rewrite;
    lc_rewrite_counts counts;

    lc_map partitions; /* that were written, as the log's JSON */
    lc_exprs partition_tests;
};

static void destroy_overwrite(void *block)
{
    lc_overwrite *self = block;
    lc_drop(self->rewrite);
    lc_map_release(&self->partitions);
    lc_arena_release(&self->arena);
}

/* ---- By a predicate ---- */

static lc_status bind_predicate(lc_ctx *cx, lc_overwrite *self, const lc_type *schema,
                                const lc_expr **out)
{
    lc_binder binder = self->write->binder;
    binder.arena = &self->arena;
    lc_binder_use_table(&binder, schema);
    TRY(lc_bind_predicate(cx, &binder, self->write->replace_where, "REPLACE WHERE", out));
    if ((*out)->is_volatile)
        return LC_FAIL(cx, INVALID_ARGUMENT, "REPLACE WHERE %s is not deterministic",
                       lc_expr_label(cx, *out).text);
    return LC_OK;
}

static lc_status delete_matching(lc_ctx *cx, lc_overwrite *self, const lc_expr *predicate)
{
    lc_edit *edit = self->edit;
    bool is_done;
    TRY(lc_txn_read(cx, edit->txn, predicate));
    TRY(lc_rewrite_delete_files(cx, edit, predicate, &is_done, &self->counts));
    if (is_done)
        return LC_OK;
    SCOPED_BLOCK lc_dataset *dataset = NULL;
    TRY(lc_dataset_addressed(cx, edit->base, &dataset));
    TRY(lc_rewrite_open(cx, edit, dataset, &(lc_rewrite_spec){.inserts_are_complete = true},
                        &self->rewrite));
    return lc_rewrite_delete_where(cx, self->rewrite, predicate);
}

static lc_status replace_matching(lc_ctx *cx, lc_overwrite *self)
{
    const lc_snapshot *base = self->edit->base;
    const lc_expr *predicate = self->write->replace_bound;
    if (self->write->replace_where) {
        TRY(bind_predicate(cx, self, self->table->schema, &self->test));
        const lc_expr *both[] = {self->test, predicate};
        if (base && base->definition != self->table)
            TRY(bind_predicate(cx, self, base->definition->schema, &both[0]));
        TRY(lc_expr_conjoin(cx, &self->arena, &(lc_exprs){both, predicate ? 2 : 1}, &predicate));
    }
    SCOPED(lc_bytes) printed = lc_bytes_make(cx);
    lc_str text;
    lc_expr_print(&printed, predicate);
    TRY(lc_bytes_view(cx, &printed, &text));
    TRY(lc_edit_parameter(cx, self->edit, "predicate", text.data));
    /* One part of a write only tests its rows, and leaves the deleting to the commit. */
    return base && self->write->mode == LC_WRITE_OVERWRITE ? delete_matching(cx, self, predicate)
                                                           : LC_OK;
}

lc_status lc_overwrite_check(lc_ctx *cx, const lc_overwrite *overwrite, const lc_batch *rows)
{
    ptrdiff_t row = -1;
    if (overwrite->test && rows->rows)
        TRY(lc_find_failing_row(cx, overwrite->test, rows, &row));
    if (row < 0)
        return LC_OK;
    lc_status status = LC_FAIL(cx, DELTA_REPLACE_WHERE_MISMATCH,
                               "the write replaces the rows where %s, but has one outside of that",
                               lc_expr_label(cx, overwrite->test).text);
    return lc_show_row(cx, status, overwrite->table->schema, rows, (size_t)row);
}

/* ---- By partition ---- */

lc_status lc_partition_test(lc_ctx *cx, lc_arena *arena, const lc_type *schema, size_t index,
                            const lc_vector *values, size_t row, const lc_expr **out)
{
    const lc_field *field = &schema->fields[index];
    const lc_expr *column, *value;
    TRY(lc_expr_column(cx, arena, index, field->name, field->type, &column));
    /* The log turns an empty string into NULL. */
    if (lc_vector_is_null(values, row) ||
        (lc_type_layout(values->type) == LC_AS_VIEW && !lc_vector_text(values, row).size))
        return lc_expr_is_null(cx, arena, column, out);
    TRY(lc_expr_literal(cx, arena, values, row, &value));
    return lc_expr_compare(cx, arena, NULL, LC_EQ, column, value, out);
}

static lc_status name_partition(lc_ctx *cx, lc_overwrite *self, const lc_new_file *file)
{
    const lc_definition *base = self->edit->base->definition;
    const lc_expr **tests, *all;
    TRY(LC_NEW(cx, &self->arena, base->partition_count, &tests));
    for (size_t i = 0; i < base->partition_count; i++)
        TRY(lc_partition_test(cx, &self->arena, base->schema, base->partition_columns[i],
                              file->partition->columns[i], file->partition_row, &tests[i]));
    TRY(lc_expr_junction(cx, &self->arena, LC_EXPR_AND, tests, base->partition_count, &all));
    return LC_ARENA_PUSH(cx, &self->arena, &self->partition_tests, all);
}

static lc_status note_partition(lc_ctx *cx, lc_overwrite *self, const lc_new_file *file)
{
    SCOPED(lc_bytes) json = lc_bytes_make(cx);
    lc_str key;
    bool is_new;
    TRY(lc_partition_to_json(cx, self->table, file->partition, file->partition_row, &json));
    TRY(lc_bytes_view(cx, &json, &key));
    TRY(lc_map_add(cx, &self->partitions, key, NULL, &is_new));
    if (is_new && self->partition_tests.count <= MOST_PARTITIONS_NAMED)
        TRY(name_partition(cx, self, file));
    return LC_OK;
}

static lc_status add_noted(lc_ctx *cx, void *state, const lc_new_file *file)
{
    lc_overwrite *self = state;
    return note_partition(cx, self, file) ?: lc_txn_add_file(cx, self->edit->txn, file);
}

static lc_status note_sent(lc_ctx *cx, lc_overwrite *self, const lc_batch *files)
{
    lc_batch partition = lc_file_partitions(files);
    for (size_t row = 0; row < files->rows; row++)
        TRY(note_partition(cx, self,
                           &(lc_new_file){.partition = &partition, .partition_row = row}));
    return LC_OK;
}

static lc_status remove_if_written(lc_ctx *cx, lc_overwrite *self, const lc_batch *files)
{
    SCOPED(lc_batch) values = {0};
    SCOPED(lc_bytes) json = lc_bytes_make(cx);
    TRY(lc_batch_make(cx, self->table->partition_count, files->rows, &values));
    for (size_t i = 0; i < values.width; i++) /* merging the schema may have widened them */
        TRY(lc_cast(cx, files->columns[LC_FILE_PARTITIONS + i],
                    self->table->partition_schema->fields[i].type, LC_CAST_ANSI, NULL,
                    &values.columns[i]));
    for (size_t row = 0; row < files->rows; row++) {
        lc_str key;
        json.size = 0;
        TRY(lc_partition_to_json(cx, self->table, &values, row, &json));
        TRY(lc_bytes_view(cx, &json, &key));
        if (lc_map_find(&self->partitions, key, NULL))
            TRY(lc_txn_remove_file(cx, self->edit->txn, files, row));
    }
    return LC_OK;
}

static lc_status remove_partitions(lc_ctx *cx, lc_overwrite *self)
{
    const lc_exprs *tests = &self->partition_tests;
    lc_files_request request = {.whole = true};
    SCOPED_BLOCK lc_files *files = NULL;
    if (tests->count <= MOST_PARTITIONS_NAMED)
        TRY(lc_expr_junction(cx, &self->arena, LC_EXPR_OR, tests->items, tests->count,
                             &request.predicate));
    TRY(lc_txn_read(cx, self->edit->txn, request.predicate));
    TRY(lc_files_open(cx, self->edit->base, &request, &files));
    for (;;) {
        SCOPED(lc_batch) batch = {0};
        TRY(lc_files_next(cx, files, &batch));
        if (!batch.rows)
            return LC_OK;
        TRY(remove_if_written(cx, self, &batch));
    }
}

/* ---- The write ---- */

static bool has_predicate(const lc_write *write)
{
    return write->replace_where || write->replace_bound;
}

lc_status lc_overwrite_open(lc_ctx *cx, lc_edit *edit, const lc_write *write, lc_overwrite **out)
{
    SCOPED_BLOCK lc_overwrite *self = NULL;
    TRY(LC_ALLOC_OBJECT(cx, destroy_overwrite, &self));
    self->edit = edit;
    self->write = write;
    self->table = lc_txn_definition(edit->txn);
    bool by_partition = write->replace_partitions && edit->base && self->table->partition_count;
    if (has_predicate(write))
        TRY(replace_matching(cx, self));
    else if (by_partition)
        TRY(lc_edit_parameter(cx, edit, "isDynamicPartitionOverwrite", "true"));
    else if (edit->base && write->mode == LC_WRITE_OVERWRITE)
        TRY(lc_txn_remove_all(cx, edit->txn));
    if (by_partition && write->sent_files)
        TRY(note_sent(cx, self, write->sent_files));
    lc_files_spec spec = lc_edit_files_spec(edit);
    if (write->source && !self->rewrite)
        TRY(lc_edit_open_writer(cx, edit, &spec, by_partition ? add_noted : NULL, self,
                                &self->files));
    if (write->set_apart && !has_predicate(write) && !by_partition)
        TRY(lc_edit_open_writer(cx, edit, &spec, NULL, NULL, &self->apart));
    *out = LC_MOVE(&self);
    return LC_OK;
}

/* Takes the rows that are set apart out of the batch. */
static lc_status add_apart(lc_ctx *cx, const lc_overwrite *self, lc_batch *rows)
{
    SCOPED(lc_batch) apart = {0};
    SCOPED_BLOCK lc_vector *matches = NULL;
    SCOPED_BLOCK lc_vector *others = NULL;
    TRY(lc_expr_eval(cx, self->write->set_apart, rows, &matches));
    TRY(lc_vector_make(cx, LC_TYPE(LC_BOOLEAN), rows->rows, &others));
    for (size_t row = 0; row < rows->rows; row++)
        others->bools[row] = lc_vector_is_null(matches, row) || !lc_vector_integer(matches, row);
    TRY(lc_batch_share(cx, rows, &apart));
    TRY(lc_batch_filter(cx, &apart, matches));
    TRY(lc_batch_filter(cx, rows, others));
    return lc_files_writer_add(cx, self->apart, &apart);
}

lc_status lc_overwrite_add(lc_ctx *cx, lc_overwrite *overwrite, lc_batch *rows)
{
    if (overwrite->apart)
        TRY(add_apart(cx, overwrite, rows));
    return overwrite->rewrite ? lc_rewrite_insert(cx, overwrite->rewrite, 0, rows)
                              : lc_files_writer_add(cx, overwrite->files, rows);
}

static lc_status describe_metrics(lc_ctx *cx, const lc_overwrite *self)
{
    lc_txn_counts files = lc_txn_count(self->edit->txn);
    const lc_rewrite_counts *rows = &self->counts;
    const struct {
        const char *name;
        int64_t value;
    } metrics[] = {{"numFiles", files.files_added},
                   {"numOutputRows", files.records_added},
                   {"numOutputBytes", files.bytes_added},
                   {"numRemovedFiles", files.files_removed},
                   {"numRemovedBytes", files.bytes_removed},
                   {"numDeletedRows", rows->rows_deleted},
                   {"numCopiedRows", rows->rows_copied},
                   {"numAddedChangeFiles", rows->change_files},
                   {"numDeletionVectorsAdded", rows->vectors_added},
                   {"numDeletionVectorsRemoved", rows->vectors_removed},
                   {"numDeletionVectorsUpdated", rows->vectors_updated}};
    enum { OF_APPEND = 3, OF_OVERWRITE = 5 };
    size_t count = has_predicate(self->write)                ? LC_COUNT(metrics)
                   : self->write->mode == LC_WRITE_OVERWRITE ? OF_OVERWRITE
                                                             : OF_APPEND;
    for (size_t i = 0; i < count; i++)
        TRY(lc_edit_metric(cx, self->edit, metrics[i].name, metrics[i].value));
    return LC_OK;
}

lc_status lc_overwrite_finish(lc_ctx *cx, lc_overwrite *overwrite)
{
    TRY(overwrite->rewrite ? lc_rewrite_finish(cx, overwrite->rewrite, &overwrite->counts)
                           : lc_files_writer_finish(cx, overwrite->files));
    if (overwrite->apart)
        TRY(lc_files_writer_finish(cx, overwrite->apart));
    if (overwrite->partition_tests.count)
        TRY(remove_partitions(cx, overwrite));
    return describe_metrics(cx, overwrite);
}
