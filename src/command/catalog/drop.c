/* drop.c: DROP TABLE, VIEW and SCHEMA.
 *
 * The name goes first and the files after, so a crash leaves files without a name, never a name
 * with half of its files. The folder is held until they are gone, and for good if a writer may
 * still be at work in it.
 */
#include "table/upkeep/drop.h"

#include <limits.h>
#include <stdlib.h>

#include "command/catalog/commands.h"
#include "store/cache/cache.h"

static bool is_within(const char *location, const char *folder)
{
    size_t size = strlen(folder);
    return strncmp(location, folder, size) == 0 && (!location[size] || location[size] == '/');
}

/* Dropping a folder that is itself a link deletes only the link. */
static bool leads_into(const char *location, const char *folder)
{
    char real[PATH_MAX], parent[PATH_MAX], real_parent[PATH_MAX];
    const char *name = strrchr(folder, '/');
    if (location[0] != '/' || folder[0] != '/' || (size_t)(name - folder) + 2 > sizeof parent)
        return false;
    *(char *)mempcpy(parent, folder, (size_t)(name - folder) + 1) = 0;
    if (!realpath(location, real) || !realpath(parent, real_parent))
        return false;
    return is_within(real, real_parent) && is_within(real + strlen(real_parent), name);
}

/* An external table that is to stay, and has its files in this table's folder. */
static const lc_catalog_entry *find_lodger(const lc_catalog *catalog, const lc_catalog_entry *table,
                                           const char *dropped_schema)
{
    for (size_t i = 0; i < catalog->entries.count; i++) {
        const lc_catalog_entry *other = &catalog->entries.items[i];
        if (other->location && !other->managed &&
            (is_within(other->location, table->location) ||
             leads_into(other->location, table->location)) &&
            !(dropped_schema && strcmp(other->schema, dropped_schema) == 0))
            return other;
    }
    return NULL;
}

static lc_status drop_entry(lc_ctx *cx, lc_catalog *catalog, lc_catalog_run *run,
                            const lc_catalog_entry *entry, lc_catalog_change *change)
{
    TRY(LC_ARENA_PUSH(cx, run->arena, &change->remove, *entry));
    if (!entry->managed && entry->location)
        lc_cache_forget(cx, catalog->store, entry->location);
    if (!entry->managed)
        return LC_OK;
    const lc_catalog_entry *lodger =
        find_lodger(catalog, entry, run->syntax->verb == LC_DROP_SCHEMA ? entry->schema : NULL);
    if (lodger)
        return lc_hint(cx,
                       LC_FAIL(cx, INVALID_ARGUMENT,
                               "dropping \"%s.%s\" would delete the files of \"%s.%s\" too",
                               entry->schema, entry->name, lodger->schema, lodger->name),
                       "Nothing was dropped. Drop that table first.");
    lc_status status = lc_table_check_drop(cx, catalog->store, entry->location);
    if (status)
        return lc_hint(cx, status,
                       "Nothing was dropped. Move or delete the folder \"%s\" yourself, and the "
                       "name can be dropped.",
                       entry->location);
    TRY(LC_ARENA_PUSH(cx, run->arena, &change->hold, entry->location));
    return LC_ARENA_PUSH(cx, run->arena, &run->dropped, *entry);
}

lc_status lc_plan_drop(lc_ctx *cx, lc_catalog *catalog, void *state, lc_catalog_change *change)
{
    lc_catalog_run *run = state;
    lc_catalog_entry entry;
    bool found;
    run->dropped.count = 0;
    TRY(lc_catalog_run_find(cx, run, false, &entry, &found));
    if (!found)
        return LC_OK;
    if ((entry.kind == LC_ENTRY_VIEW) != (run->syntax->verb == LC_DROP_VIEW))
        return LC_FAIL(cx, WRONG_COMMAND_FOR_OBJECT_TYPE, "\"%s.%s\" is dropped by DROP %s",
                       entry.schema, entry.name, entry.query ? "VIEW" : "TABLE");
    return drop_entry(cx, catalog, run, &entry, change);
}

lc_status lc_plan_drop_schema(lc_ctx *cx, lc_catalog *catalog, void *state,
                              lc_catalog_change *change)
{
    lc_catalog_run *run = state;
    lc_catalog_entry schema = {LC_ENTRY_SCHEMA};
    lc_catalog_entries contents = {0};
    run->dropped.count = 0;
    TRY(lc_catalog_schema_name(cx, run->arena, NULL, &run->statement->name, &schema.name));
    if (strcmp(schema.name, LC_DEFAULT_SCHEMA) == 0)
        return LC_FAIL(cx, UNSUPPORTED_FEATURE, "the schema \"default\" cannot be dropped");
    if (run->statement->if_exists && !lc_catalog_find(catalog, NULL, schema.name))
        return LC_OK;
    TRY(lc_catalog_list(cx, catalog, schema.name, run->arena, &contents));
    if (contents.count && !run->syntax->cascades)
        return lc_hint(cx,
                       LC_FAIL(cx, SCHEMA_NOT_EMPTY, "the schema \"%s\" still has \"%s\"%s",
                               schema.name, contents.items[0].name,
                               contents.count > 1 ? " and more" : ""),
                       "CASCADE drops its tables and views with it.");
    for (size_t i = 0; i < contents.count; i++)
        TRY(drop_entry(cx, catalog, run, &contents.items[i], change));
    return LC_ARENA_PUSH(cx, run->arena, &change->remove, schema);
}

static lc_status plan_free(lc_ctx *cx, lc_catalog *catalog, void *state, lc_catalog_change *change)
{
    (void)cx;
    (void)catalog;
    change->free = *(lc_names *)state;
    return LC_OK;
}

lc_status lc_delete_dropped(lc_ctx *cx, lc_catalog *catalog, lc_catalog_run *run)
{
    lc_names emptied = {0};
    for (size_t i = 0; i < run->dropped.count; i++) {
        const lc_catalog_entry *table = &run->dropped.items[i];
        lc_dropped dropped;
        if (lc_table_drop(cx, catalog->store, table->location, &dropped) ||
            (!dropped.has_writers && LC_ARENA_PUSH(cx, run->arena, &emptied, table->location)))
            lc_warn(cx, "\"%s.%s\" is dropped, but files may be left in \"%s\": %s", table->schema,
                    table->name, table->location, cx->error.message);
    }
    if (emptied.count && lc_catalog_commit(cx, catalog, plan_free, &emptied))
        lc_warn(cx, "the folder of a dropped table will not be used again: %s", cx->error.message);
    return LC_OK;
}
