/* names.c: from the names that users write to entries, and to the folders of new tables. */
#include <stdlib.h>

#include "base/words.h"
#include "catalog/catalog.h"
#include "log/errors.h"
#include "log/snapshot.h"
#include "store/location.h"

/* Names become folders, so they are held to Spark's alphabet and cannot lead elsewhere. */
lc_status lc_catalog_name(lc_ctx *cx, lc_arena *arena, const char *name, const char **out)
{
    char *lower;
    size_t size = strlen(name);
    TRY(LC_NEW(cx, arena, size + 1, &lower));
    for (size_t i = 0; i < size; i++)
        lower[i] = lc_ascii_lower(name[i]);
    *out = lower;
    if (lc_catalog_is_valid_name(lower) && strcmp(lower, "_lochan") != 0 &&
        strcmp(lower, "_delta_log") != 0)
        return LC_OK;
    return lc_hint(
        cx,
        LC_FAIL(cx, INVALID_SCHEMA_OR_RELATION_NAME, "\"%s\" cannot name a table or a schema",
                name),
        "A name has up to 128 ASCII letters, digits and underscores. A path has a slash in "
        "it, and in SQL is written delta.`./path`.");
}

lc_status lc_catalog_schema_name(lc_ctx *cx, lc_arena *arena, const char *current,
                                 const lc_names *name, const char **out)
{
    size_t count = name->count;
    if (count > 2 || (count == 2 && !lc_name_equal(name->items[0], LC_CATALOG_NAME)))
        return LC_FAIL(cx, INVALID_SCHEMA_OR_RELATION_NAME,
                       "there is no catalog \"%s\": a table's name is table or schema.table",
                       name->items[0]);
    return lc_catalog_name(cx, arena, count ? name->items[count - 1] : current ?: LC_DEFAULT_SCHEMA,
                           out);
}

static lc_status copy_texts(lc_ctx *cx, lc_arena *arena, const char **const *texts)
{
    for (; *texts; texts++)
        TRY(lc_arena_copy(cx, arena, **texts, *texts));
    return LC_OK;
}
#define COPY_TEXTS(...) copy_texts(cx, arena, (const char **const[]){__VA_ARGS__, NULL})

/* A result may be read after the catalog that it was planned from is gone. */
static lc_status copy_entry(lc_ctx *cx, lc_arena *arena, const lc_catalog_entry *from,
                            lc_catalog_entry *out)
{
    *out = *from;
    out->columns = (lc_catalog_columns){0};
    TRY(COPY_TEXTS(&out->schema, &out->name, &out->location, &out->comment, &out->query));
    for (size_t i = 0; i < from->columns.count; i++) {
        lc_catalog_column column = from->columns.items[i];
        TRY(COPY_TEXTS(&column.name, &column.type, &column.comment, &column.source));
        TRY(LC_ARENA_PUSH(cx, arena, &out->columns, column));
    }
    TRY(lc_arena_copy_pairs(cx, arena, &out->properties));
    return lc_arena_copy_pairs(cx, arena, &out->options);
}

lc_status lc_catalog_schema(lc_ctx *cx, lc_catalog *catalog, const char *name, lc_arena *arena,
                            lc_catalog_entry *out)
{
    TRY(lc_catalog_refresh(cx, catalog));
    const lc_catalog_entry *known = lc_catalog_find(catalog, NULL, name);
    if (known)
        return copy_entry(cx, arena, known, out);
    return lc_failed(
        lc_hint(cx,
                LC_FAIL(cx, SCHEMA_NOT_FOUND, "there is no schema \"%s\" in the warehouse \"%s\"",
                        name, catalog->warehouse),
                "CREATE SCHEMA %s makes it. A path has a slash in it, and in SQL is written "
                "delta.`./path`.",
                name));
}

lc_status lc_catalog_schema_folder(lc_ctx *cx, const lc_catalog *catalog, const char *schema,
                                   lc_arena *arena, const char **out)
{
    if (strcmp(schema, LC_DEFAULT_SCHEMA) == 0)
        return lc_arena_copy(cx, arena, catalog->warehouse, out);
    return lc_arena_printf(cx, arena, out, "%s/%s.db", catalog->warehouse, schema);
}

static bool is_taken(const lc_catalog *catalog, const char *folder)
{
    for (size_t i = 0; i < catalog->held.count; i++)
        if (strcmp(catalog->held.items[i], folder) == 0)
            return true;
    for (size_t i = 0; i < catalog->entries.count; i++) {
        const char *location = catalog->entries.items[i].location;
        if (location && strcmp(location, folder) == 0)
            return true;
    }
    return false;
}

/* A writer that was at work while its table was dropped may have left a commit behind. */
static bool has_remains(lc_ctx *cx, const lc_catalog *catalog, const char *folder)
{
    SCOPED_BLOCK lc_snapshot *snapshot = NULL;
    return lc_snapshot_find(cx, catalog->store, folder, &snapshot) &&
           LC_FAILED_WITH(cx, DELTA_TRUNCATED_TRANSACTION_LOG);
}

/* orders, else orders-2, …: writers that race to make one table must choose alike. */
static lc_status choose_folder(lc_ctx *cx, const lc_catalog *catalog, lc_arena *arena,
                               lc_catalog_entry *table)
{
    const char *first;
    TRY(lc_catalog_schema_folder(cx, catalog, table->schema, arena, &first));
    TRY(lc_location_join(cx, arena, first, table->name, &first));
    table->location = first;
    for (size_t number = 2;
         is_taken(catalog, table->location) || has_remains(cx, catalog, table->location); number++)
        TRY(lc_arena_printf(cx, arena, &table->location, "%s-%zu", first, number));
    return LC_OK;
}

lc_status lc_catalog_locate(lc_ctx *cx, lc_catalog *catalog, const char *current,
                            const lc_names *name, lc_arena *arena, lc_catalog_entry *out,
                            bool *found)
{
    *out = (lc_catalog_entry){LC_ENTRY_TABLE, .managed = true};
    TRY(lc_catalog_schema_name(cx, arena, current, &(lc_names){name->items, name->count - 1},
                               &out->schema));
    const char *last = name->items[name->count - 1];
    lc_status status = lc_catalog_schema(cx, catalog, out->schema, arena, &(lc_catalog_entry){0});
    if (status && LC_FAILED_WITH(cx, SCHEMA_NOT_FOUND) && name->count == 2 &&
        lc_is_among_words(lc_str_of(last), "csv tsv json jsonl parquet"))
        return lc_failed(
            lc_hint(cx, status, "A file is read by read_files('%s.%s').", name->items[0], last));
    TRY(status);
    TRY(lc_catalog_name(cx, arena, last, &out->name));
    const lc_catalog_entry *known = lc_catalog_find(catalog, out->schema, out->name);
    *found = known != NULL;
    return known ? copy_entry(cx, arena, known, out) : choose_folder(cx, catalog, arena, out);
}

static bool is_in(const lc_catalog_entry *entry, const char *schema)
{
    return entry->name &&
           (schema ? entry->schema && strcmp(entry->schema, schema) == 0 : !entry->schema);
}

lc_status lc_catalog_not_found(lc_ctx *cx, const lc_catalog *catalog,
                               const lc_catalog_entry *wanted)
{
    lc_suggestion near = {wanted->name};
    bool is_empty = true;
    for (size_t i = 0; i < catalog->entries.count; i++) {
        is_empty &= !catalog->entries.items[i].schema;
        if (is_in(&catalog->entries.items[i], wanted->schema))
            lc_suggest(&near, catalog->entries.items[i].name);
    }
    lc_status status = LC_FAIL(cx, TABLE_OR_VIEW_NOT_FOUND,
                               "there is no table or view \"%s.%s\" in the warehouse \"%s\"",
                               wanted->schema, wanted->name, catalog->warehouse);
    if (near.best)
        return lc_hint(cx, status, "Did you mean \"%s\"?", near.best);
    return lc_hint(cx, status, "%sA table in a folder is ./%s, or in SQL delta.`./%s`.",
                   is_empty ? "This warehouse is empty; $LOCHAN_WAREHOUSE can name another. " : "",
                   wanted->name, wanted->name);
}

lc_status lc_catalog_already_exists(lc_ctx *cx, const lc_catalog_entry *entry)
{
    if (entry->kind == LC_ENTRY_VIEW)
        return LC_FAIL(cx, TABLE_OR_VIEW_ALREADY_EXISTS, "the view \"%s.%s\" already exists",
                       entry->schema, entry->name);
    return LC_FAIL(cx, TABLE_OR_VIEW_ALREADY_EXISTS,
                   "the table \"%s.%s\" already exists, at \"%s\"", entry->schema, entry->name,
                   entry->location);
}

static int compare_entries(const void *a, const void *b)
{
    return strcmp(((const lc_catalog_entry *)a)->name, ((const lc_catalog_entry *)b)->name);
}

lc_status lc_catalog_list(lc_ctx *cx, lc_catalog *catalog, const char *schema, lc_arena *arena,
                          lc_catalog_entries *out)
{
    size_t first = out->count;
    if (schema)
        TRY(lc_catalog_schema(cx, catalog, schema, arena, &(lc_catalog_entry){0}));
    else
        TRY(lc_catalog_refresh(cx, catalog));
    for (size_t i = 0; i < catalog->entries.count; i++) {
        lc_catalog_entry copy;
        if (!is_in(&catalog->entries.items[i], schema))
            continue;
        TRY(copy_entry(cx, arena, &catalog->entries.items[i], &copy));
        TRY(LC_ARENA_PUSH(cx, arena, out, copy));
    }
    if (out->count > first)
        qsort(out->items + first, out->count - first, sizeof *out->items, compare_entries);
    return LC_OK;
}

const char *lc_catalog_entry_type(const lc_catalog_entry *entry)
{
    return entry->kind == LC_ENTRY_VIEW ? "VIEW" : entry->managed ? "MANAGED" : "EXTERNAL";
}

const char *lc_catalog_entry_format(const lc_catalog_entry *entry)
{
    return entry->kind == LC_ENTRY_TABLE ? "delta" : lc_pairs_get(&entry->options, "format");
}

static lc_status plan_table(lc_ctx *cx, lc_catalog *catalog, void *state, lc_catalog_change *change)
{
    SCOPED(lc_arena) arena = {0};
    lc_catalog_entry *table = state;
    TRY(lc_catalog_schema(cx, catalog, table->schema, &arena, &(lc_catalog_entry){0}));
    const lc_catalog_entry *known = lc_catalog_find(catalog, table->schema, table->name);
    if (known && (known->kind != LC_ENTRY_TABLE || strcmp(known->location, table->location) != 0))
        return lc_catalog_already_exists(cx, known);
    if (known)
        return LC_OK;
    if (table->managed && is_taken(catalog, table->location))
        return LC_FAIL(cx, TABLE_OR_VIEW_ALREADY_EXISTS,
                       "the folder \"%s\" now belongs to another table, or to a dropped one",
                       table->location);
    /* A rival may have given it this name, and another have dropped it, since it was made. */
    SCOPED_BLOCK lc_snapshot *snapshot = NULL;
    if (table->managed)
        TRY(lc_snapshot_find(cx, catalog->store, table->location, &snapshot));
    change->put = (lc_catalog_entries){table, snapshot || !table->managed};
    return LC_OK;
}

lc_status lc_catalog_add_table(lc_ctx *cx, lc_catalog *catalog, const lc_catalog_entry *table)
{
    lc_catalog_entry entry = *table;
    return lc_catalog_commit(cx, catalog, plan_table, &entry);
}
