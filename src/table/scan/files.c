/* files.c: plain Parquet files as a dataset. */
#include "base/map.h"
#include "base/pool.h"
#include "expr/cast.h"
#include "table/scan/errors.h"
#include "table/scan/folders.h"
#include "table/scan/split.h"

enum { FOOTERS_AT_ONCE = 64 };

typedef struct {
    lc_dataset_core core;
    lc_entries files;
    lc_vector **values; /* for each column: a row for each file, or NULL if the files store it */
} file_dataset;

/* ---- The union of the schemas: nothing in it is NOT NULL or has an id ---- */

static lc_status merge(lc_ctx *cx, lc_arena *arena, const char *name, const lc_type *known,
                       const lc_type *found, const lc_type **out);

static lc_status check_names(lc_ctx *cx, const lc_type *type)
{
    for (size_t i = 0; i < type->field_count; i++)
        if (lc_type_namesake(type, i) >= 0)
            return LC_FAIL(cx, CANNOT_MERGE_SCHEMAS, "it has two columns called \"%s\"",
                           type->fields[i].name);
    return LC_OK;
}

static lc_status merge_fields(lc_ctx *cx, lc_arena *arena, const lc_type *known,
                              const lc_type *found, const lc_type **out)
{
    size_t count = known->field_count;
    SCOPED_BLOCK lc_field *fields = NULL;
    TRY(check_names(cx, found));
    TRY(LC_ALLOC(cx, count + found->field_count, &fields));
    for (size_t i = 0; i < count; i++)
        fields[i] = known->fields[i];
    for (size_t i = 0; i < found->field_count; i++) {
        const lc_field *field = &found->fields[i];
        ptrdiff_t at = lc_type_find(known, field->name);
        if (at < 0) {
            at = (ptrdiff_t)count++;
            fields[at] =
                (lc_field){.type = LC_TYPE(LC_VOID), .required = found->kind == LC_MAP && i == 0};
            TRY(lc_arena_copy(cx, arena, field->name, &fields[at].name));
        }
        TRY(merge(cx, arena, field->name, fields[at].type, field->type, &fields[at].type));
    }
    return lc_nested_type(cx, arena, found->kind, fields, count, out);
}

/* The types that a file has for leaves and variants are constants, so they need no copy. */
static lc_status merge(lc_ctx *cx, lc_arena *arena, const char *name, const lc_type *known,
                       const lc_type *found, const lc_type **out)
{
    bool is_tree = lc_is_nested(found) && found->kind != LC_VARIANT;
    if (found->kind == LC_VOID || lc_type_equal(known, found))
        *out = known;
    else if (known->kind == LC_VOID && !is_tree)
        *out = found;
    else if (is_tree && (known->kind == LC_VOID || known->kind == found->kind))
        return merge_fields(cx, arena, known, found, out);
    else
        return LC_FAIL(cx, CANNOT_MERGE_SCHEMAS, "\"%s\" is %s here, but %s in an earlier file",
                       name, lc_type_name(cx, found).text, lc_type_name(cx, known).text);
    return LC_OK;
}

static const char *find_respelled(const lc_type *merged, const lc_type *found)
{
    for (size_t i = 0; merged->kind == found->kind && i < found->field_count; i++) {
        const lc_field *field = &found->fields[i];
        ptrdiff_t at = found->kind == LC_STRUCT ? lc_type_find(merged, field->name) : (ptrdiff_t)i;
        if (at < 0)
            continue;
        const lc_field *known = &merged->fields[at];
        const char *name = found->kind == LC_STRUCT && strcmp(known->name, field->name) != 0
                               ? known->name
                               : find_respelled(known->type, field->type);
        if (name)
            return name;
    }
    return NULL;
}

typedef struct {
    lc_store *store;
    const lc_entry *entries;
    lc_input *started[FOOTERS_AT_ONCE];
    lc_parquet_file *files[FOOTERS_AT_ONCE];
} footers;

static void footers_release(footers *self)
{
    for (size_t i = 0; i < FOOTERS_AT_ONCE; i++) {
        lc_drop(self->started[i]);
        lc_drop(self->files[i]);
    }
}

static lc_status read_footer(lc_ctx *cx, void *state, size_t index)
{
    footers *self = state;
    SCOPED_BLOCK lc_input *input = NULL;
    TRY(lc_store_open_started(cx, self->store, self->entries[index].name, self->started[index],
                              &input));
    return lc_parquet_open(cx, input, &self->files[index]);
}

static lc_status merge_footers(lc_ctx *cx, file_dataset *dataset, const lc_type **schema)
{
    const lc_entries *files = &dataset->files;
    for (size_t first = 0; first < files->count; first += FOOTERS_AT_ONCE) {
        size_t count = LC_MIN(files->count - first, FOOTERS_AT_ONCE);
        SCOPED(footers) some = {dataset->core.store, files->items + first};
        TRY(lc_check_cancel(cx));
        for (size_t i = 0; i < count; i++)
            TRY(lc_store_open_ahead(cx, some.store, some.entries[i].name, &some.entries[i],
                                    &some.started[i]));
        TRY(lc_parallel_for(cx, count, read_footer, &some));
        for (size_t i = 0; i < count; i++) {
            const lc_type *found = some.files[i]->schema;
            if (i == 0 || !lc_type_equal(some.files[i - 1]->schema, found))
                TRY_CTX(cx, merge(cx, &dataset->core.arena, "", *schema, found, schema),
                        "reading \"%s\"", some.entries[i].name);
            dataset->core.respelled = dataset->core.respelled ?: find_respelled(*schema, found);
        }
    }
    return LC_OK;
}

/* ---- Partition columns ---- */

/* A column that the files store as well keeps its place and its type. */
static lc_status add_folder_columns(lc_ctx *cx, file_dataset *dataset, const lc_type *stored,
                                    const lc_folder_columns *folders)
{
    lc_arena *arena = &dataset->core.arena;
    size_t count = stored->field_count;
    lc_field *fields;
    TRY(LC_NEW(cx, arena, count + folders->count, &fields));
    TRY(LC_NEW(cx, arena, count + folders->count, &dataset->values));
    TRY(LC_NEW(cx, arena, count + folders->count, &dataset->core.is_constant));
    for (size_t i = 0; i < count; i++)
        fields[i] = stored->fields[i];
    for (size_t i = 0; i < folders->count; i++) {
        const lc_folder_column *folder = &folders->items[i];
        ptrdiff_t at = lc_type_find(&(lc_type){LC_STRUCT, .field_count = count, .fields = fields},
                                    folder->name);
        if (at < 0 || fields[at].type->kind == LC_VOID) {
            at = at < 0 ? (ptrdiff_t)count++ : at;
            fields[at] = (lc_field){folder->name, folder->type};
        }
        if (lc_is_nested(fields[at].type))
            continue;
        SCOPED_BLOCK lc_vector *values = NULL;
        TRY_CTX(cx, lc_cast(cx, folder->texts, fields[at].type, LC_CAST_ANSI, NULL, &values),
                "reading the folders of the column \"%s\"", folder->name);
        TRY(lc_arena_hold(cx, arena, values));
        dataset->values[at] = values;
        dataset->core.is_constant[at] = true;
    }
    return lc_nested_type(cx, arena, LC_STRUCT, fields, count, &dataset->core.base.schema);
}

/* ---- Splits ---- */

typedef struct {
    lc_splits base;
    const file_dataset *dataset;
    size_t next;
} lister;

static void lister_destroy(void *object)
{
    lc_drop(((lister *)object)->dataset);
}

static lc_status next_file(lc_ctx *cx, lc_splits *base, lc_split **out)
{
    lister *self = (lister *)base;
    const file_dataset *dataset = self->dataset;
    *out = NULL;
    if (self->next == dataset->files.count)
        return LC_OK;
    size_t file = self->next++;
    const lc_entry *entry = &dataset->files.items[file];
    SCOPED_BLOCK lc_split *split = NULL;
    TRY(lc_split_make(cx, &dataset->core.base, &split));
    split->location = entry->name;
    split->size = (int64_t)entry->size;
    split->modified = entry->modified;
    for (size_t i = 0; i < split->constants.width; i++)
        if (dataset->values[i])
            TRY(lc_vector_make_constant(cx, dataset->values[i], file, 1,
                                        &split->constants.columns[i]));
    *out = LC_MOVE(&split);
    return LC_OK;
}

static lc_status list_files(lc_ctx *cx, const lc_dataset_core *core,
                            const lc_listing_request *request, lc_splits **out)
{
    (void)request;
    lister *self;
    TRY(LC_ALLOC_OBJECT(cx, lister_destroy, &self));
    *self = (lister){{next_file}, lc_retain(core)};
    for (size_t i = 0; i < self->dataset->files.count; i++)
        lc_progress_expect(cx, self->dataset->files.items[i].size);
    *out = &self->base;
    return LC_OK;
}

lc_status lc_dataset_of_files(lc_ctx *cx, lc_store *store, const char *pattern,
                              const lc_entries *files, lc_dataset **out)
{
    return lc_dataset_of_files_as(cx, store, pattern, files, NULL, out);
}

lc_status lc_dataset_of_files_as(lc_ctx *cx, lc_store *store, const char *pattern,
                                 const lc_entries *files, const lc_type *schema, lc_dataset **out)
{
    SCOPED_BLOCK file_dataset *dataset = NULL;
    TRY(LC_ALLOC_OBJECT(cx, lc_dataset_core_destroy, &dataset));
    dataset->core = (lc_dataset_core){.store = lc_retain(store), .list = list_files};
    lc_arena *arena = &dataset->core.arena;
    for (size_t i = 0; i < files->count; i++) {
        lc_entry entry = files->items[i];
        TRY(lc_arena_copy(cx, arena, entry.name, &entry.name));
        TRY(LC_ARENA_PUSH(cx, arena, &dataset->files, entry));
    }
    const lc_type *stored = schema ?: LC_TYPE(LC_VOID);
    lc_folder_columns folders = {0};
    if (!schema)
        TRY(merge_footers(cx, dataset, &stored));
    if (pattern)
        TRY(lc_folder_columns_find(cx, arena, pattern, files, &folders));
    TRY(add_folder_columns(cx, dataset, stored, &folders));
    dataset->core.physical = dataset->core.base.schema;
    *out = &LC_MOVE(&dataset)->core.base;
    return LC_OK;
}
