/* convert.c: CONVERT TO DELTA, which gives a folder of Parquet files a log and changes no file. */
#include <inttypes.h>

#include "base/pool.h"
#include "command/errands.h"
#include "command/upkeep/upkeep.h"
#include "expr/cast.h"
#include "store/location.h"
#include "store/waiters.h"
#include "table/scan/folders.h"
#include "table/scan/scan.h"
#include "table/scan/split.h"
#include "table/upkeep/folder.h"
#include "table/upkeep/survey.h"
#include "table/upkeep/walk.h"

enum { FILES_AT_ONCE = 64 };

typedef struct {
    const lc_upkeep_syntax *syntax;
    lc_edit *edit;
    const lc_type *declared; /* the columns that the catalog has for the files; or NULL */
    lc_entries files;        /* with their locations as names */
    lc_batch partitions;     /* a row for each file */
    const lc_type *surveyed;
} conversion;

static void conversion_release(conversion *self)
{
    lc_batch_release(&self->partitions);
}

/* ---- Files and columns ---- */

LC_MUST_USE static lc_status find_files(lc_ctx *cx, conversion *self)
{
    lc_edit *edit = self->edit;
    lc_entries all = {0};
    TRY(edit->store->list(cx, edit->store, edit->location, (lc_list_options){.recursive = true},
                          &edit->arena, &all));
    for (size_t i = 0; i < all.count; i++) {
        lc_entry entry = all.items[i];
        const char *log = strstr(entry.name, "/" LC_LOG_FOLDER "/");
        if (log)
            return LC_FAIL(cx, DELTA_CONVERT_NON_PARQUET_TABLE,
                           "\"%s\" cannot be converted, since \"%.*s\" in it is a Delta table",
                           edit->location, (int)(log - entry.name), entry.name);
        /* Spark leaves files there that failed or were replaced, and only its log tells which. */
        if (lc_name_within("_spark_metadata", entry.name))
            return lc_hint(cx,
                           LC_FAIL(cx, DELTA_CONVERT_NON_PARQUET_TABLE,
                                   "\"%s\" is the sink of a Spark stream, and may hold files that "
                                   "were never committed",
                                   edit->location),
                           "Convert it with Spark, or delete _spark_metadata to take every file.");
        if (lc_name_is_hidden(entry.name) || !entry.size)
            continue;
        TRY(lc_location_join(cx, &edit->arena, edit->location, entry.name, &entry.name));
        TRY(LC_ARENA_PUSH(cx, &edit->arena, &self->files, entry));
    }
    if (!self->files.count)
        return LC_FAIL(cx, PATH_NOT_FOUND, "there are no Parquet files in \"%s\"", edit->location);
    return LC_OK;
}

LC_MUST_USE static lc_status check_given(lc_ctx *cx, const conversion *self,
                                         const lc_folder_columns *found)
{
    const lc_type *given = self->syntax->partition_schema;
    const char *example = self->files.items[0].name;
    if (given->field_count != found->count)
        return LC_FAIL(cx, DELTA_UNEXPECTED_NUM_PARTITION_COLUMNS_FROM_FILE_NAME,
                       "PARTITIONED BY names %zu, but \"%s\" lies in %zu partition folders",
                       given->field_count, example, found->count);
    for (size_t i = 0; i < found->count; i++)
        if (lc_type_find(given, found->items[i].name) < 0)
            return LC_FAIL(cx, DELTA_UNEXPECTED_PARTITION_COLUMN_FROM_FILE_NAME,
                           "\"%s\" lies in a folder for \"%s\", which PARTITIONED BY does not name",
                           example, found->items[i].name);
    return LC_OK;
}

/* A postcode such as 01234 looks like a number, but would not come back as it was. */
LC_MUST_USE static lc_status infer_type(lc_ctx *cx, const lc_folder_column *column,
                                        const lc_type **out)
{
    SCOPED_BLOCK lc_vector *numbers = NULL;
    SCOPED_BLOCK lc_vector *texts = NULL;
    *out = column->type;
    if (!lc_is_numeric(column->type))
        return LC_OK;
    TRY(lc_cast(cx, column->texts, column->type, LC_CAST_TRY, NULL, &numbers));
    TRY(lc_cast(cx, numbers, LC_TYPE(LC_STRING), LC_CAST_TRY, NULL, &texts));
    for (size_t row = 0; row < texts->length; row++)
        if (!lc_vector_is_null(column->texts, row) &&
            (lc_vector_is_null(texts, row) ||
             !lc_str_equal(lc_vector_text(texts, row), lc_vector_text(column->texts, row))))
            *out = LC_TYPE(LC_STRING);
    return LC_OK;
}

/* A partition column that the files store as well keeps its place, and by default its type. */
LC_MUST_USE static lc_status add_partition(lc_ctx *cx, conversion *self,
                                           const lc_folder_column *column, lc_fields *fields,
                                           lc_vector **values)
{
    const lc_type *given = self->syntax->partition_schema;
    lc_type known = {LC_STRUCT, .field_count = fields->count, .fields = fields->items};
    ptrdiff_t at = lc_type_find(&known, column->name);
    lc_field field = {column->name};
    if (given)
        field = given->fields[lc_type_find(given, column->name)];
    else if (self->declared && lc_type_find(self->declared, column->name) >= 0)
        field = self->declared->fields[lc_type_find(self->declared, column->name)];
    else if (at >= 0 && known.fields[at].type->kind != LC_VOID)
        field = known.fields[at];
    else
        TRY(infer_type(cx, column, &field.type));
    if (lc_is_nested(field.type))
        return LC_FAIL(cx, DELTA_INVALID_PARTITION_COLUMN_TYPE,
                       "a table cannot be partitioned by \"%s\", which is of type %s", field.name,
                       lc_type_name(cx, field.type).text);
    TRY_CTX(
        cx,
        lc_cast(cx, column->texts, field.type, LC_CAST_LOSSLESS, self->edit->settings.zone, values),
        "reading the folders of the column \"%s\"", field.name);
    if (field.required && lc_vector_null_count(*values))
        return LC_FAIL(cx, DELTA_NOT_NULL_CONSTRAINT_VIOLATED,
                       "the column \"%s\" is NOT NULL, but has a folder for NULL", field.name);
    if (at < 0)
        return LC_ARENA_PUSH(cx, &self->edit->arena, fields, field);
    fields->items[at] = field;
    return LC_OK;
}

LC_MUST_USE static lc_status define(lc_ctx *cx, conversion *self, const lc_write *defaults)
{
    lc_edit *edit = self->edit;
    SCOPED_BLOCK lc_dataset *dataset = NULL;
    lc_folder_columns folders = {0};
    lc_fields fields = {0};
    lc_table_spec spec = {.properties = defaults->properties,
                          .name = defaults->name,
                          .description = defaults->description};
    const char *mapping = lc_pairs_get(&spec.properties, "delta.columnMapping.mode");
    if (mapping && !lc_str_is_word(lc_str_of(mapping), "none"))
        return lc_hint(cx,
                       LC_FAIL(cx, DELTA_CONVERSION_UNSUPPORTED_COLUMN_MAPPING,
                               "a converted table cannot start with column mapping"),
                       "Switch it on afterwards.");
    TRY(lc_upkeep_refuse_constraints(cx, &spec.properties));
    TRY(lc_folder_columns_find(cx, &edit->arena, edit->location, &self->files, &folders));
    if (self->syntax->partition_schema)
        TRY(check_given(cx, self, &folders));
    TRY(lc_dataset_of_files(cx, edit->store, NULL, &self->files, &dataset));
    TRY(lc_arena_hold(cx, &edit->arena, dataset));
    const char *respelled = ((const lc_dataset_core *)dataset)->respelled;
    if (respelled)
        lc_warn(cx,
                "some files have \"%s\" in another letter case, and deltalake reads NULL from "
                "those until they are rewritten",
                respelled);
    for (size_t i = 0; i < dataset->schema->field_count; i++)
        TRY(LC_ARENA_PUSH(cx, &edit->arena, &fields, dataset->schema->fields[i]));
    TRY(lc_batch_make(cx, folders.count, self->files.count, &self->partitions));
    for (size_t i = 0; i < folders.count; i++) {
        TRY(add_partition(cx, self, &folders.items[i], &fields, &self->partitions.columns[i]));
        TRY(LC_ARENA_PUSH(cx, &edit->arena, &spec.partition_columns, folders.items[i].name));
    }
    TRY(lc_nested_type(cx, &edit->arena, LC_STRUCT, fields.items, fields.count, &spec.schema));
    return lc_txn_define(cx, edit->txn, &spec);
}

/* ---- Statistics ---- */

typedef struct {
    const conversion *conversion;
    size_t first;
    lc_parquet_summary summaries[FILES_AT_ONCE];
    lc_arena arenas[FILES_AT_ONCE];
} file_run;

static void file_run_release(file_run *run)
{
    for (size_t i = 0; i < FILES_AT_ONCE; i++)
        lc_arena_release(&run->arenas[i]);
}

LC_MUST_USE static lc_status survey(lc_ctx *cx, void *state, size_t index)
{
    file_run *run = state;
    const conversion *self = run->conversion;
    lc_store *store = self->edit->store;
    SCOPED_BLOCK lc_input *input = NULL;
    SCOPED_BLOCK lc_parquet_file *file = NULL;
    const lc_entry *entry = &self->files.items[run->first + index];
    TRY(lc_store_open_known(cx, store, entry->name, entry, &input));
    TRY(lc_parquet_open(cx, input, &file));
    return lc_survey_file(cx, file, &(lc_survey){self->surveyed}, &run->arenas[index],
                          &run->summaries[index]);
}

/* Only the columns that get statistics are read. */
LC_MUST_USE static lc_status choose_surveyed(lc_ctx *cx, conversion *self)
{
    const lc_definition *table = lc_txn_definition(self->edit->txn);
    const lc_leaf *leaves = table->stats_columns.items;
    lc_fields fields = {0};
    for (size_t i = 0; i < table->stats_columns.count; i++)
        if (!i || leaves[i].path.steps[0] != leaves[i - 1].path.steps[0])
            TRY(LC_ARENA_PUSH(cx, &self->edit->arena, &fields,
                              table->physical->fields[leaves[i].path.steps[0]]));
    return lc_nested_type(cx, &self->edit->arena, LC_STRUCT, fields.items, fields.count,
                          &self->surveyed);
}

static lc_new_file describe_file(const conversion *self, size_t number)
{
    const lc_entry *entry = &self->files.items[number];
    return (lc_new_file){.name = lc_name_within(self->edit->location, entry->name),
                         .size = (int64_t)entry->size,
                         .partition = self->partitions.width ? &self->partitions : NULL,
                         .partition_row = number,
                         .schema = self->surveyed,
                         .modified_millis = entry->modified / 1000};
}

LC_MUST_USE static lc_status add_files(lc_ctx *cx, conversion *self, bool has_statistics)
{
    TRY(choose_surveyed(cx, self));
    for (size_t i = 0; has_statistics && i < self->files.count; i++)
        lc_progress_expect(cx, self->files.items[i].size);
    for (size_t first = 0; first < self->files.count; first += FILES_AT_ONCE) {
        SCOPED(file_run) run = {self, first};
        size_t count = LC_MIN(self->files.count - first, FILES_AT_ONCE);
        if (has_statistics)
            TRY(lc_for_each_file(cx, self->edit->location, LC_MOST_WAITERS, count, survey, &run));
        for (size_t i = 0; i < count; i++) {
            lc_new_file file = describe_file(self, first + i);
            file.summary = has_statistics ? &run.summaries[i] : NULL;
            TRY(lc_txn_add_file(cx, self->edit->txn, &file));
        }
    }
    return LC_OK;
}

/* ---- On an executor: an errand's excerpt has its files, without statistics ---- */

LC_MUST_USE static lc_status send_files(lc_ctx *cx, const conversion *self)
{
    SCOPED(lc_dispatch) dispatch = {0};
    uint64_t total = 0;
    TRY(lc_dispatch_begin(cx, self->edit, &dispatch));
    for (size_t i = 0; i < self->files.count; i++)
        total += lc_file_weight((int64_t)self->files.items[i].size);
    for (size_t i = 0; i < self->files.count; i++) {
        lc_new_file file = describe_file(self, i);
        TRY(lc_excerpt_add_new(cx, lc_txn_definition(self->edit->txn), &file, &dispatch.excerpt));
        dispatch.weight += lc_file_weight(file.size);
        if (dispatch.weight >= lc_dispatch_share(&dispatch, total) || i + 1 == self->files.count)
            TRY(lc_dispatch_send(cx, &dispatch, LC_ERRAND_CONVERT, (lc_receipt){0}));
    }
    return lc_dispatch_finish(cx, &dispatch);
}

LC_MUST_USE static lc_status add_sent_files(lc_ctx *cx, void *state, const lc_batch *files)
{
    lc_edit *edit = state;
    conversion self = {.edit = edit, .partitions = lc_file_partitions(files)};
    for (size_t row = 0; row < files->rows; row++) {
        lc_data_file file = lc_file_at(files, row);
        lc_entry entry = {.size = (uint64_t)file.size, .modified = file.modified_millis * 1000};
        TRY(lc_file_location(cx, &edit->arena, edit->location, file.path, &entry.name));
        if (!lc_name_within(edit->location, entry.name))
            return LC_FAIL(cx, MALFORMED_TASK, "\"%s\" is outside the table", entry.name);
        TRY(LC_ARENA_PUSH(cx, &edit->arena, &self.files, entry));
    }
    return add_files(cx, &self, true);
}

lc_status lc_run_convert_errand(lc_ctx *cx, lc_errand_run *run)
{
    TRY(lc_errand_begin_edit(cx, run));
    return lc_each_files(cx, run->excerpt, add_sent_files, &run->edit);
}

/* ---- The statement ---- */

LC_MUST_USE static lc_status describe(lc_ctx *cx, const conversion *self)
{
    lc_edit *edit = self->edit;
    const char *count;
    edit->commit.operation = "CONVERT";
    TRY(lc_arena_printf(cx, &edit->arena, &count, "%zu", self->files.count));
    TRY(lc_edit_parameter(cx, edit, "numFiles", count));
    TRY(lc_edit_list_parameter(cx, edit, "partitionedBy",
                               &lc_txn_definition(edit->txn)->metadata.partition_columns));
    TRY(lc_edit_parameter(cx, edit, "collectStats",
                          self->syntax->no_statistics ? "false" : "true"));
    TRY(lc_edit_parameter(cx, edit, "sourceFormat", "parquet"));
    return lc_edit_metric(cx, edit, "numConvertedFiles", (int64_t)self->files.count);
}

LC_MUST_USE static lc_status locate(lc_ctx *cx, lc_command *command, const lc_names *name,
                                    lc_table_place *out)
{
    *out = (lc_table_place){0};
    if (name->count == 2 && lc_name_equal(name->items[0], "parquet"))
        return lc_planner_path(cx, &command->planner, name->items[1], &out->location);
    if (name->count == 2 && strchr(name->items[1], '/') && !lc_name_equal(name->items[0], "delta"))
        return LC_FAIL(cx, DELTA_CONVERT_NON_PARQUET_TABLE,
                       "only Parquet files can be converted, not %s.`%s`", name->items[0],
                       name->items[1]);
    TRY(lc_planner_find(cx, &command->planner, name, out));
    if (!out->catalog || (out->registered && out->entry.kind == LC_ENTRY_TABLE))
        return LC_OK;
    if (!out->registered)
        return lc_catalog_not_found(cx, out->catalog, &out->entry);
    const char *format = lc_catalog_entry_format(&out->entry);
    if (!format || strcmp(format, "parquet") != 0)
        return LC_FAIL(cx, DELTA_CONVERT_NON_PARQUET_TABLE,
                       "only Parquet files can be converted, and \"%s\" is no table of those",
                       out->entry.name);
    return LC_OK;
}

LC_MUST_USE static lc_status plan_entry(lc_ctx *cx, lc_catalog *catalog, void *state,
                                        lc_catalog_change *change)
{
    const lc_catalog_entry *old = state, *now = lc_catalog_find(catalog, old->schema, old->name);
    if (!now || now->kind != LC_ENTRY_FILES || strcmp(now->location, old->location) != 0)
        return LC_OK; /* the name no longer stands for these files */
    lc_catalog_entry table = {LC_ENTRY_TABLE, old->schema, old->name, old->location};
    return LC_ARENA_PUSH(cx, &catalog->arena, &change->put, table);
}

LC_MUST_USE static lc_status convert(lc_ctx *cx, lc_command *command,
                                     const lc_upkeep_syntax *syntax, const lc_table_place *place)
{
    SCOPED(lc_edit) edit = {0};
    SCOPED(conversion) self = {syntax, &edit};
    lc_write defaults = command->defaults;
    TRY(lc_edit_begin(cx, command->planner.environment->store, place->location, NULL,
                      &defaults.settings, &edit));
    if (place->catalog && place->entry.kind == LC_ENTRY_FILES) {
        defaults.description = place->entry.comment;
        defaults.properties = place->entry.properties;
        if (place->entry.columns.count)
            TRY(lc_stored_columns(cx, &edit.arena, &place->entry, &self.declared));
    }
    edit.commit.no_rebase = true;
    TRY(find_files(cx, &self));
    TRY(define(cx, &self, &defaults));
    TRY(edit.settings.executor && !syntax->no_statistics
            ? send_files(cx, &self)
            : add_files(cx, &self, !syntax->no_statistics));
    TRY(describe(cx, &self));
    TRY(lc_edit_commit(cx, &edit, &command->written));
    lc_notice(cx, "created the table %s", place->location);
    return LC_OK;
}

/* The log comes first, so after a crash running this again only mends the catalog. */
lc_status lc_command_convert(lc_ctx *cx, lc_command *command, const lc_statement *statement)
{
    SCOPED_BLOCK lc_snapshot *existing = NULL;
    lc_table_place place;
    TRY(locate(cx, command, &statement->name, &place));
    command->location = place.location;
    TRY(lc_snapshot_find(cx, command->planner.environment->store, place.location, &existing));
    if (existing)
        lc_notice(cx, "%s is a Delta table already", place.location);
    else
        TRY(convert(cx, command, statement->syntax, &place));
    if (!place.catalog || place.entry.kind != LC_ENTRY_FILES)
        return LC_OK;
    return lc_catalog_commit(cx, place.catalog, plan_entry, &place.entry);
}
