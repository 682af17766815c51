/* reading.c: finds the columns of some files. Known ones keep their place and their type. */
#include "stream/files/reading.h"

#include <strings.h>

#include "base/pool.h"
#include "exec/exec.h"
#include "expr/cast.h"
#include "store/location.h"
#include "table/scan/folders.h"
#include "text/reader.h"
#include "vector/reshape.h"

static const lc_field metadata_fields[] = {
    {"file_path", LC_TYPE(LC_STRING)},
    {"file_name", LC_TYPE(LC_STRING)},
    {"file_size", LC_TYPE(LC_LONG)},
    {"file_modification_time", LC_TYPE(LC_TIMESTAMP)},
};
static const lc_type metadata_type = {LC_STRUCT, .field_count = LC_COUNT(metadata_fields),
                                      .fields = metadata_fields};
static const lc_type no_columns = {LC_STRUCT};

/* A reading in the making. */
typedef struct {
    lc_reading *reading;
    const lc_type *known; /* or NULL */
    lc_new_columns new_columns;
    lc_folder_columns *folders; /* of each file */
} opening;

static void destroy_reading(void *block)
{
    lc_arena_release(&((lc_reading *)block)->arena);
}

lc_care lc_care_for(lc_ctx *cx, const lc_read_rules *rules, lc_status status)
{
    if (LC_FAILED_WITH(cx, TEXT_SPECULATION_FAILED))
        return LC_CARE_SURVEY;
    bool blames_file = status == LC_BAD_DATA || status == LC_CORRUPT || status == LC_UNSUPPORTED ||
                       (status == LC_SCHEMA_MISMATCH && rules->new_columns != LC_NEW_REFUSED) ||
                       LC_FAILED_WITH(cx, INVALID_ARGUMENT);
    return blames_file && rules->rescue ? LC_CARE_VET : LC_CARE_SAMPLE;
}

lc_status lc_columns_unite(lc_ctx *cx, lc_arena *arena, const lc_type *known, const lc_type *found,
                           const lc_type **out)
{
    bool is_new = !known || known->kind == LC_VOID;
    *out = is_new ? found : known;
    if (!lc_is_nested(found) || found->kind == LC_VARIANT || (*out)->kind != found->kind)
        return LC_OK;
    known = is_new ? &no_columns : known;
    size_t count = known->field_count;
    SCOPED_BLOCK lc_field *fields = NULL;
    TRY(LC_ALLOC(cx, count + found->field_count + 1, &fields));
    for (size_t i = 0; i < count; i++)
        fields[i] = known->fields[i];
    for (size_t i = 0; i < found->field_count; i++) {
        ptrdiff_t at = lc_type_find(known, found->fields[i].name);
        if (at < 0) {
            at = (ptrdiff_t)count++;
            fields[at] =
                (lc_field){found->fields[i].name, .required = found->kind == LC_MAP && i == 0};
        }
        TRY(lc_columns_unite(cx, arena, fields[at].type, found->fields[i].type, &fields[at].type));
    }
    return lc_nested_type(cx, arena, found->kind, fields, count, out);
}

/* ---- Folders ---- */

static bool is_listed(const char *list, const char *name)
{
    for (size_t size; *(list += strspn(list, ", ")); list += size)
        if ((size = strcspn(list, ", ")) == strlen(name) && strncasecmp(list, name, size) == 0)
            return true;
    return false;
}

static void keep_listed(const char *list, lc_folder_columns *columns)
{
    size_t kept = 0;
    for (size_t i = 0; i < columns->count; i++)
        if (!list || is_listed(list, columns->items[i].name))
            columns->items[kept++] = columns->items[i];
    columns->count = kept;
}

static lc_status find_folders(lc_ctx *cx, opening *self)
{
    lc_reading *reading = self->reading;
    TRY(LC_NEW(cx, &reading->arena, reading->file_count + 1, &self->folders));
    for (size_t i = 0; i < reading->file_count; i++)
        if (!reading->files[i].damage &&
            strcmp(reading->files[i].entry.name, reading->rules->root) != 0)
            TRY(lc_folder_columns_find(cx, &reading->arena, reading->rules->root,
                                       &(lc_entries){&reading->files[i].entry, 1, 1},
                                       &self->folders[i]));
    for (size_t i = 0; i < reading->file_count; i++)
        keep_listed(reading->rules->folder_columns, &self->folders[i]);
    return LC_OK;
}

static const lc_folder_column *find_folder(const lc_folder_columns *folders, const char *name)
{
    for (size_t i = 0; i < folders->count; i++)
        if (lc_name_equal(folders->items[i].name, name))
            return &folders->items[i];
    return NULL;
}

static const lc_type *folder_type(const opening *self, const lc_folder_column *column)
{
    ptrdiff_t at = self->known ? lc_type_find(self->known, column->name) : -1;
    if (at >= 0)
        return self->known->fields[at].type;
    const lc_type *type = NULL;
    for (size_t i = 0; i < self->reading->file_count; i++) {
        const lc_folder_column *other = find_folder(&self->folders[i], column->name);
        if (other && !lc_vector_is_null(other->texts, 0))
            type = !type || lc_type_equal(type, other->type) ? other->type : LC_TYPE(LC_STRING);
    }
    return type ?: LC_TYPE(LC_STRING);
}

static lc_status add_folder_columns(lc_ctx *cx, opening *self)
{
    lc_reading *reading = self->reading;
    for (size_t i = 0; i < reading->file_count; i++) {
        for (size_t j = 0; j < self->folders[i].count; j++) {
            const lc_folder_column *column = &self->folders[i].items[j];
            bool is_known = self->known && lc_type_find(self->known, column->name) >= 0;
            if (lc_type_find(reading->columns, column->name) >= 0 ||
                (!is_known && self->new_columns != LC_NEW_ADDED))
                continue;
            lc_field field = {column->name, folder_type(self, column)};
            TRY(lc_columns_unite(cx, &reading->arena, reading->columns,
                                 &(lc_type){LC_STRUCT, .field_count = 1, .fields = &field},
                                 &reading->columns));
        }
    }
    return LC_OK;
}

/* ---- CSV and JSON ---- */

/* A column of the files that has the rescue column's name goes by this one. So one odd record, or
 * an export of the table itself, does not stop a stream. */
static lc_status alias_of(lc_ctx *cx, lc_reading *reading, const char **out)
{
    return lc_arena_printf(cx, &reading->arena, out, "%s_in_file", reading->rules->rescue);
}

static lc_status name_text_columns(lc_ctx *cx, lc_reading *reading)
{
    const lc_type *schema = reading->text->schema;
    const char *rescue = reading->rules->rescue;
    lc_fields fields = {0};
    for (size_t i = 0; i < schema->field_count; i++) {
        lc_field field = schema->fields[i];
        const char *alias;
        if (rescue && !reading->rules->copy && i + 1 < schema->field_count &&
            lc_name_equal(field.name, rescue)) {
            TRY(alias_of(cx, reading, &alias));
            field.name = lc_type_find(schema, alias) < 0 ? alias : field.name;
        }
        TRY(LC_ARENA_PUSH(cx, &reading->arena, &fields, field));
    }
    return lc_nested_type(cx, &reading->arena, LC_STRUCT, fields.items, fields.count,
                          &reading->text_schema);
}

/* What the files themselves may have: a file without a header has exactly those. */
static lc_status stored_columns(lc_ctx *cx, const opening *self, size_t file, const lc_type **out)
{
    lc_reading *reading = self->reading;
    const char *rescue = reading->rules->rescue, *alias = NULL;
    lc_fields fields = {0};
    if (rescue && !reading->rules->copy && !reading->rules->declared)
        TRY(alias_of(cx, reading, &alias));
    for (size_t i = 0; i < self->known->field_count; i++) {
        lc_field field = self->known->fields[i];
        if ((rescue && lc_name_equal(field.name, rescue)) ||
            find_folder(&self->folders[file], field.name))
            continue;
        if (alias && strcmp(field.name, alias) == 0)
            field.name = rescue;
        TRY(LC_ARENA_PUSH(cx, &reading->arena, &fields, field));
    }
    return lc_nested_type(cx, &reading->arena, LC_STRUCT, fields.items, fields.count, out);
}

static lc_status open_records(lc_ctx *cx, opening *self, const lc_type **found)
{
    lc_reading *reading = self->reading;
    const lc_read_rules *rules = reading->rules;
    lc_text_request request = {
        rules->store,
        .options = rules->text_options,
        .zone = rules->zone,
        .schema_is_table = self->new_columns == LC_NEW_ADDED || (rules->copy && !rules->declared),
        .allow_extra = self->new_columns != LC_NEW_REFUSED,
        .extra_hint = rules->copy
                          ? "Add COPY_OPTIONS ('mergeSchema' = 'true') to add them."
                          : "Set the option schemaEvolutionMode to addNewColumns or rescue.",
        .speculate = reading->care == LC_CARE_SAMPLE,
        .rescues = rules->rescue,
        .rescues_extras = self->new_columns == LC_NEW_RESCUED};
    request.schema_is_table &= self->new_columns != LC_NEW_RESCUED;
    TRY(LC_NEW(cx, &reading->arena, reading->file_count + 1, &reading->text_files));
    for (size_t i = 0; i < reading->file_count; i++) {
        if (reading->files[i].damage)
            continue;
        reading->text_files[request.files.count] = i;
        TRY(LC_ARENA_PUSH(cx, &reading->arena, &request.files, reading->files[i].entry));
    }
    if (!request.files.count)
        return LC_OK;
    if (self->known)
        TRY(stored_columns(cx, self, reading->text_files[0], &request.schema));
    SCOPED_BLOCK lc_source *text = NULL;
    TRY(lc_text_open(cx, &reading->arena, &request, &text));
    TRY(lc_arena_hold(cx, &reading->arena, text));
    reading->text = text;
    TRY(name_text_columns(cx, reading));
    return lc_nested_type(cx, &reading->arena, LC_STRUCT, reading->text_schema->fields,
                          text->schema->field_count - (rules->rescue != NULL), found);
}

/* ---- Parquet ---- */

static lc_status read_footer(lc_ctx *cx, void *state, size_t index)
{
    lc_reading *reading = state;
    lc_read_file *file = &reading->files[index];
    return file->damage ? LC_OK
                        : lc_dataset_of_files(cx, reading->rules->store, NULL,
                                              &(lc_entries){&file->entry, 1, 1},
                                              (lc_dataset **)&file->parquet);
}

static lc_status open_parquet(lc_ctx *cx, opening *self, const lc_type **found)
{
    lc_reading *reading = self->reading;
    lc_status status = lc_parallel_for(cx, reading->file_count, read_footer, reading);
    for (size_t i = 0; i < reading->file_count; i++) {
        const lc_dataset *dataset = reading->files[i].parquet;
        status = status ?: lc_arena_hold(cx, &reading->arena, dataset);
        if (!status && dataset && !lc_type_equal(*found, dataset->schema))
            status = lc_columns_unite(cx, &reading->arena, *found, dataset->schema, found);
        lc_drop(dataset);
    }
    return status;
}

/* ---- The columns ---- */

static lc_status settle_columns(lc_ctx *cx, opening *self, const lc_type *found)
{
    lc_reading *reading = self->reading;
    const lc_read_rules *rules = reading->rules;
    /* What is copied has only the files' columns, so that the table fills the others. */
    bool is_free =
        !self->known || (rules->copy && !rules->declared && self->new_columns != LC_NEW_RESCUED);
    reading->columns = is_free ? found : self->known;
    if (is_free)
        return LC_OK;
    const lc_type *all;
    TRY(lc_columns_unite(cx, &reading->arena, self->known, found, &all));
    if (self->new_columns == LC_NEW_ADDED)
        reading->columns = all;
    if (self->new_columns != LC_NEW_REFUSED || lc_type_equal(all, self->known))
        return LC_OK;
    return lc_hint(cx,
                   LC_FAIL(cx, FILE_COLUMNS_MISMATCH, "the files in \"%s\" have new columns: %s",
                           rules->root, lc_type_name(cx, found).text),
                   "Set the option schemaEvolutionMode to addNewColumns or rescue.");
}

static lc_status make_schema(lc_ctx *cx, lc_reading *reading)
{
    const char *rescue = reading->rules->rescue;
    lc_fields fields = {0};
    for (size_t i = 0; i < reading->columns->field_count; i++) {
        lc_field field = reading->columns->fields[i];
        if (!rescue || !lc_name_equal(field.name, rescue))
            TRY(LC_ARENA_PUSH(cx, &reading->arena, &fields, field));
        else if (!reading->rules->declared && !reading->rules->copy)
            return lc_hint(
                cx,
                LC_FAIL(cx, INVALID_OPTION, "the files have a column \"%s\" of their own", rescue),
                "Give the option rescuedDataColumn another name.");
    }
    TRY(lc_nested_type(cx, &reading->arena, LC_STRUCT, fields.items, fields.count,
                       &reading->columns));
    if (rescue)
        TRY(LC_ARENA_PUSH(cx, &reading->arena, &fields, (lc_field){rescue, LC_TYPE(LC_STRING)}));
    /* As in Spark, it gives way to a column of that name. */
    bool is_shadowed = lc_type_find(reading->columns, "_metadata") >= 0;
    TRY(LC_ARENA_PUSH(cx, &reading->arena, &fields,
                      (lc_field){is_shadowed ? "__metadata" : "_metadata", &metadata_type}));
    return lc_nested_type(cx, &reading->arena, LC_STRUCT, fields.items, fields.count,
                          &reading->schema);
}

static lc_status make_metadata(lc_ctx *cx, const lc_entry *file, lc_vector **out)
{
    SCOPED(lc_builder) row = {0};
    SCOPED(lc_arena) arena = {0};
    lc_str path, name;
    TRY(lc_location_shown(cx, &arena, file->name, &path, &name));
    TRY(lc_builder_init(cx, &row, &metadata_type));
    TRY(lc_builder_add_valid_text(cx, &row.children[0], path));
    TRY(lc_builder_add_valid_text(cx, &row.children[1], name));
    TRY(lc_builder_add_integer(cx, &row.children[2], file->size));
    TRY(lc_builder_add_integer(cx, &row.children[3], file->modified));
    TRY(lc_builder_end_row(cx, &row));
    return lc_builder_finish(cx, &row, out);
}

static lc_status make_constants(lc_ctx *cx, const opening *self, size_t index)
{
    lc_reading *reading = self->reading;
    lc_read_file *file = &reading->files[index];
    size_t width = reading->schema->field_count;
    TRY(LC_NEW(cx, &reading->arena, width, &file->constants));
    for (size_t i = 0; i < width; i++) {
        const lc_field *field = &reading->schema->fields[i];
        const lc_folder_column *folder = find_folder(&self->folders[index], field->name);
        SCOPED_BLOCK lc_vector *value = NULL;
        if (i + 1 == width)
            TRY(make_metadata(cx, &file->entry, &value));
        else if (folder && i < reading->columns->field_count && !lc_is_nested(field->type))
            TRY_CTX(cx,
                    lc_cast(cx, folder->texts, field->type, LC_CAST_LOSSLESS, reading->rules->zone,
                            &value),
                    "the folder of \"%s\" that gives the column \"%s\"", file->entry.name,
                    field->name);
        if (value)
            TRY(lc_arena_hold(cx, &reading->arena, value));
        file->constants[i] = value;
    }
    return LC_OK;
}

/* ---- Opening ---- */

static lc_status vet(lc_ctx *cx, opening *self, const lc_type *known, size_t index)
{
    lc_reading *reading = self->reading;
    lc_arrival file = {reading->files[index].entry};
    SCOPED_BLOCK lc_reading *alone = NULL;
    SCOPED_BLOCK lc_source *rows = NULL;
    lc_status status = lc_reading_open(cx, reading->rules, reading->format, known,
                                       &(lc_arrival_list){&file, 1, 1}, LC_CARE_SURVEY, &alone)
                           ?: lc_reading_rows(cx, alone, &rows)
                                  ?: lc_exec_discard(cx, rows);
    reading->rules->wanted_care = LC_CARE_SAMPLE;
    if (!status || lc_care_for(cx, reading->rules, status) != LC_CARE_VET)
        return status;
    return lc_arena_copy(cx, &reading->arena, cx->error.message, &reading->files[index].damage);
}

static lc_status start_columns(lc_ctx *cx, opening *self, const lc_type *known)
{
    lc_reading *reading = self->reading;
    const lc_read_rules *rules = reading->rules;
    const lc_type *given = rules->declared ?: rules->hints;
    bool is_plain = reading->format >= LC_READ_LINES;
    if (rules->copy && !rules->declared && !is_plain)
        known = rules->copy->table;
    /* A schema that may not grow is the one declared today. */
    if (rules->declared && rules->new_columns != LC_NEW_ADDED)
        known = NULL;
    self->new_columns = (known || rules->declared) && !is_plain ? rules->new_columns : LC_NEW_ADDED;
    if (known)
        TRY(lc_type_copy(cx, &reading->arena, known, &known));
    if (known && rules->copy && rules->rescue) /* which leaves nothing NOT NULL */
        TRY(lc_columns_unite(cx, &reading->arena, NULL, known, &known));
    self->known = known;
    return given ? lc_columns_unite(cx, &reading->arena, known, given, &self->known) : LC_OK;
}

static lc_status find_columns(lc_ctx *cx, opening *self)
{
    lc_reading *reading = self->reading;
    const lc_type *found = &no_columns;
    TRY(find_folders(cx, self));
    if (reading->format == LC_READ_RECORDS)
        TRY(open_records(cx, self, &found));
    else if (reading->format == LC_READ_PARQUET)
        TRY(open_parquet(cx, self, &found));
    else
        found = lc_plain_columns(reading->format);
    TRY(settle_columns(cx, self, found));
    TRY(add_folder_columns(cx, self));
    if (reading->columns->field_count)
        return make_schema(cx, reading);
    if (reading->file_count && reading->files[0].damage)
        return LC_FAIL(cx, UNABLE_TO_INFER_SCHEMA, "%s", reading->files[0].damage);
    return lc_hint(cx,
                   LC_FAIL(cx, UNABLE_TO_INFER_SCHEMA, "no file in \"%s\" shows any column yet",
                           reading->rules->root),
                   "Add a file, or give the option schema.");
}

lc_status lc_reading_open(lc_ctx *cx, lc_read_rules *rules, lc_read_format format,
                          const lc_type *known, const lc_arrival_list *files, lc_care care,
                          lc_reading **out)
{
    SCOPED_BLOCK lc_reading *reading = NULL;
    TRY(LC_ALLOC_OBJECT(cx, destroy_reading, &reading));
    *reading = (lc_reading){rules, format, care, .file_count = files->count};
    opening self = {reading};
    TRY(LC_NEW(cx, &reading->arena, files->count + 1, &reading->files));
    for (size_t i = 0; i < files->count; i++) {
        lc_entry *entry = &reading->files[i].entry;
        *entry = files->items[i].entry;
        TRY(lc_arena_copy(cx, &reading->arena, entry->name, &entry->name));
        if (care == LC_CARE_VET)
            TRY(vet(cx, &self, known, i));
    }
    TRY(start_columns(cx, &self, known));
    TRY(find_columns(cx, &self));
    for (size_t i = 0; i < files->count; i++)
        TRY(make_constants(cx, &self, i));
    *out = LC_MOVE(&reading);
    return LC_OK;
}
