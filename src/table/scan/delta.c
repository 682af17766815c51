/* delta.c: a version of a table, and its change feed, as datasets. */
#include "table/scan/split.h"

enum { CHANGE_TYPE, COMMIT_VERSION, COMMIT_TIMESTAMP, CHANGE_COLUMNS };

static const lc_field change_fields[CHANGE_COLUMNS] = {
    {"_change_type", LC_TYPE(LC_STRING)},
    {"_commit_version", LC_TYPE(LC_LONG)},
    {"_commit_timestamp", LC_TYPE(LC_TIMESTAMP)},
};

typedef struct {
    lc_splits base;
    const lc_dataset_core *dataset;
    lc_scan_counters *counters;
    bool is_whole;
    lc_files *files; /* NULL for changes */
    lc_batch batch;
    size_t next; /* in the batch, or among the changes */
} lister;

static void lister_destroy(void *object)
{
    lister *self = object;
    lc_batch_release(&self->batch);
    lc_drop(self->files);
    lc_drop(self->dataset);
}

static lc_status split_of_file(lc_ctx *cx, const lc_dataset_core *dataset, const lc_batch *files,
                               size_t row, lc_split **out)
{
    return lc_split_of_file(cx, &dataset->base, dataset->table->location,
                            dataset->table->definition, files, row, out);
}

static void expect_file(lc_ctx *cx, const lc_batch *files, size_t row)
{
    int64_t size = lc_file_at(files, row).size;
    lc_progress_expect(cx, size > 0 ? (uint64_t)size : 0);
}

/* ---- A version ---- */

static lc_status next_batch(lc_ctx *cx, lister *self)
{
    lc_batch_release(&self->batch);
    self->next = 0;
    TRY(lc_files_next(cx, self->files, &self->batch));
    if (self->dataset->numbering && self->batch.rows > 0)
        TRY(lc_numbering_add(cx, self->dataset->numbering, self->files, &self->batch));
    for (size_t row = 0; row < self->batch.rows; row++)
        expect_file(cx, &self->batch, row);
    if (self->batch.rows == 0 && self->counters) {
        lc_file_counts counts = lc_files_counts(self->files);
        self->counters->files_skipped += counts.files_skipped;
        self->counters->parquet.bytes_skipped += counts.bytes_skipped;
        self->counters = NULL;
    }
    return LC_OK;
}

static lc_status next_file(lc_ctx *cx, lc_splits *base, lc_split **out)
{
    lister *self = (lister *)base;
    *out = NULL;
    if (self->next == self->batch.rows)
        TRY(next_batch(cx, self));
    if (self->batch.rows == 0)
        return LC_OK;
    size_t row = self->next++;
    TRY(split_of_file(cx, self->dataset, &self->batch, row, out));
    if (self->is_whole)
        (*out)->fresh_ids = lc_fresh_ids_at(&self->batch, row);
    if (self->dataset->numbering)
        (*out)->number =
            lc_numbering_find(self->dataset->numbering, lc_file_at(&self->batch, row).path);
    return LC_OK;
}

static lc_status list_files(lc_ctx *cx, const lc_dataset_core *dataset,
                            const lc_listing_request *listing, lc_splits **out)
{
    SCOPED_BLOCK lister *self = NULL;
    TRY(LC_ALLOC_OBJECT(cx, lister_destroy, &self));
    *self = (lister){{next_file},
                     lc_retain(dataset),
                     listing->counters,
                     .is_whole = listing->row_ids || dataset->numbering};
    lc_files_request request = {.predicate = listing->predicate,
                                .whole = self->is_whole,
                                .counts = listing->counters != NULL};
    TRY(lc_files_open(cx, dataset->table, &request, &self->files));
    *out = &LC_MOVE(&self)->base;
    return LC_OK;
}

static lc_status next_chosen(lc_ctx *cx, lc_splits *base, lc_split **out)
{
    lister *self = (lister *)base;
    *out = NULL;
    if (self->next == self->dataset->chosen_count)
        return LC_OK;
    lc_numbered_file file = self->dataset->chosen[self->next++];
    TRY(split_of_file(cx, self->dataset, file.files, file.row, out));
    (*out)->fresh_ids = lc_fresh_ids_at(file.files, file.row);
    return LC_OK;
}

static lc_status list_chosen(lc_ctx *cx, const lc_dataset_core *dataset,
                             const lc_listing_request *listing, lc_splits **out)
{
    lister *self;
    TRY(LC_ALLOC_OBJECT(cx, lister_destroy, &self));
    *self = (lister){{next_chosen}, lc_retain(dataset), listing->counters};
    for (size_t i = 0; i < dataset->chosen_count; i++)
        expect_file(cx, dataset->chosen[i].files, dataset->chosen[i].row);
    *out = &self->base;
    return LC_OK;
}

/* ---- Changes ---- */

static lc_status set_integer(lc_ctx *cx, const lc_type *type, int64_t value, lc_vector **out)
{
    TRY(lc_vector_make(cx, type, 1, out));
    (*out)->i64[0] = value;
    return LC_OK;
}

static lc_status next_change(lc_ctx *cx, lc_splits *base, lc_split **out)
{
    lister *self = (lister *)base;
    const lc_changes *changes = self->dataset->changes;
    *out = NULL;
    if (self->next == changes->list.count)
        return LC_OK;
    const lc_change *change = &changes->list.items[self->next++];
    SCOPED_BLOCK lc_split *split = NULL;
    TRY(split_of_file(cx, self->dataset, change->files, change->row, &split));
    split->change = change;
    lc_vector **added = split->constants.columns + split->constants.width - CHANGE_COLUMNS;
    TRY(set_integer(cx, LC_TYPE(LC_LONG), change->version, &added[COMMIT_VERSION]));
    TRY(set_integer(cx, LC_TYPE(LC_TIMESTAMP), change->timestamp, &added[COMMIT_TIMESTAMP]));
    if (change->kind != LC_CHANGE_RECORDED) {
        lc_str kind = change->kind == LC_CHANGE_INSERT ? LC_STR("insert") : LC_STR("delete");
        TRY(lc_vector_make(cx, LC_TYPE(LC_STRING), 1, &added[CHANGE_TYPE]));
        TRY(lc_vector_set_text(cx, added[CHANGE_TYPE], 0, kind));
    }
    *out = LC_MOVE(&split);
    return LC_OK;
}

static lc_status list_changes(lc_ctx *cx, const lc_dataset_core *dataset,
                              const lc_listing_request *listing, lc_splits **out)
{
    lister *self;
    TRY(LC_ALLOC_OBJECT(cx, lister_destroy, &self));
    *self = (lister){{next_change}, lc_retain(dataset), listing->counters};
    for (size_t i = 0; i < dataset->changes->list.count; i++)
        expect_file(cx, dataset->changes->list.items[i].files, dataset->changes->list.items[i].row);
    *out = &self->base;
    return LC_OK;
}

/* ---- Both ---- */

static lc_status add_columns(lc_ctx *cx, lc_dataset_core *dataset, const lc_field *added,
                             size_t added_count)
{
    const lc_type **schemas[] = {&dataset->base.schema, &dataset->physical};
    size_t count = dataset->physical->field_count, total = count + added_count;
    SCOPED_BLOCK lc_field *fields = NULL;
    TRY(LC_ALLOC(cx, total, &fields));
    for (size_t which = 0; which < LC_COUNT(schemas); which++) {
        for (size_t i = 0; i < total; i++)
            fields[i] = i < count ? (*schemas[which])->fields[i] : added[i - count];
        TRY(lc_nested_type(cx, &dataset->arena, LC_STRUCT, fields, total, schemas[which]));
    }
    return LC_OK;
}

static lc_status make_dataset(lc_ctx *cx, const lc_snapshot *table, lc_dataset_core **out)
{
    const lc_definition *definition = table->definition;
    TRY(LC_ALLOC_OBJECT(cx, lc_dataset_core_destroy, out));
    lc_dataset_core *dataset = *out;
    *dataset = (lc_dataset_core){
        .base.schema = definition->schema,
        .store = lc_retain(table->store),
        .physical = definition->physical,
        .by_id = definition->mapping == LC_MAPPING_ID,
        .table = lc_retain(table),
    };
    TRY(LC_NEW(cx, &dataset->arena, definition->schema->field_count + CHANGE_COLUMNS,
               &dataset->is_constant));
    for (size_t i = 0; i < definition->partition_count; i++)
        dataset->is_constant[definition->partition_columns[i]] = true;
    return LC_OK;
}

lc_status lc_dataset_of_snapshot(lc_ctx *cx, const lc_snapshot *snapshot, lc_dataset **out)
{
    SCOPED_BLOCK lc_dataset_core *dataset = NULL;
    TRY(make_dataset(cx, snapshot, &dataset));
    dataset->base.snapshot = snapshot;
    dataset->list = list_files;
    dataset->tracks_rows = lc_tracks_rows(snapshot->definition, &dataset->row_id_columns);
    *out = &LC_MOVE(&dataset)->base;
    return LC_OK;
}

lc_status lc_dataset_addressed(lc_ctx *cx, const lc_snapshot *snapshot, lc_dataset **out)
{
    static const lc_field address = {LC_ADDRESS_COLUMN, LC_TYPE(LC_LONG), .required = true};
    if (lc_type_find(snapshot->definition->schema, address.name) >= 0)
        return LC_FAIL(cx, UNSUPPORTED_FEATURE,
                       "rows cannot be changed in a table with a column called \"%s\"",
                       address.name);
    SCOPED_BLOCK lc_dataset *dataset = NULL;
    TRY(lc_dataset_of_snapshot(cx, snapshot, &dataset));
    lc_dataset_core *core = (lc_dataset_core *)dataset;
    TRY(lc_numbering_open(cx, &core->numbering));
    TRY(add_columns(cx, core, &address, 1));
    *out = LC_MOVE(&dataset);
    return LC_OK;
}

lc_status lc_dataset_of_chosen(lc_ctx *cx, const lc_snapshot *snapshot,
                               const lc_numbered_file *files, size_t count, lc_dataset **out)
{
    TRY(lc_dataset_of_snapshot(cx, snapshot, out));
    lc_dataset_core *core = (lc_dataset_core *)*out;
    core->base.snapshot = NULL;
    core->chosen = files;
    core->chosen_count = count;
    core->list = list_chosen;
    return LC_OK;
}

lc_status lc_dataset_of_changes(lc_ctx *cx, const lc_changes *changes, lc_dataset **out)
{
    SCOPED_BLOCK lc_dataset_core *dataset = NULL;
    TRY(make_dataset(cx, changes->snapshot, &dataset));
    bool *added = dataset->is_constant + dataset->base.schema->field_count;
    added[COMMIT_VERSION] = added[COMMIT_TIMESTAMP] = true;
    dataset->changes = lc_retain(changes);
    dataset->list = list_changes;
    TRY(add_columns(cx, dataset, change_fields, CHANGE_COLUMNS));
    *out = &LC_MOVE(&dataset)->base;
    return LC_OK;
}
