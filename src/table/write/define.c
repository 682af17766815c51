/* define.c: an append may only add columns. An overwrite may also set properties, the name and the
 * description, and with its schema overwritten, the columns and the partitioning. */
#include "table/write/define.h"

#include "log/clustering.h"
#include "log/features.h"
#include "log/lengths.h"
#include "log/properties.h"
#include "log/schema.h"
#include "log/stored.h"
#include "log/widening.h"
#include "table/errors.h"

static bool gives_partitions(const lc_write *write)
{
    return write->has_partition_columns || write->partition_columns.count > 0;
}

static lc_label partitioning_label(lc_ctx *cx, const lc_names *names)
{
    SCOPED(lc_bytes) text = lc_bytes_make(cx);
    lc_bytes_add_text(&text, names->count ? "partitioned by (" : "not partitioned");
    for (size_t i = 0; i < names->count; i++) {
        lc_name_print(&text, names->items[i]);
        lc_bytes_add_text(&text, i + 1 < names->count ? ", " : ")");
    }
    return lc_label_of(&text);
}

static lc_status check_partitioning(lc_ctx *cx, const lc_write *write, const lc_names *table)
{
    const lc_names *given = &write->partition_columns;
    if (!gives_partitions(write) || lc_same_column_names(given, table))
        return LC_OK;
    lc_status status =
        LC_FAIL(cx, DELTA_METADATA_MISMATCH, "the table is %s, but this write is %s",
                partitioning_label(cx, table).text, partitioning_label(cx, given).text);
    if (!write->overwrite_schema_flag)
        return status;
    return lc_hint(
        cx, status,
        "Leave the partitioning out to follow the table's, or use %s to replace the table.",
        write->overwrite_schema_flag);
}

static lc_status check_same(lc_ctx *cx, const char *what, const char *given, const char *stored,
                            bool is_same)
{
    if (is_same)
        return LC_OK;
    lc_status status =
        stored ? LC_FAIL(cx, DELTA_CREATE_TABLE_WITH_DIFFERENT_PROPERTY,
                         "the table's %s is \"%s\", not \"%s\"", what, stored, given)
               : LC_FAIL(cx, DELTA_CREATE_TABLE_WITH_DIFFERENT_PROPERTY,
                         "the table's %s is not set, but this write gives \"%s\"", what, given);
    return lc_hint(cx, status, "An append cannot change it. Leave it out.");
}

static lc_status check_text(lc_ctx *cx, const char *what, const char *given, const char *stored)
{
    return check_same(cx, what, given, stored, !given || (stored && strcmp(given, stored) == 0));
}

static lc_status check_nothing_is_set(lc_ctx *cx, const lc_write *write, const lc_metadata *table)
{
    for (size_t i = 0; i < write->properties.count; i++) {
        lc_pair given = write->properties.items[i];
        const char *stored = lc_pairs_get(&table->properties, given.key);
        bool is_same = given.value && stored ? lc_str_is_word(lc_str_of(stored), given.value)
                                             : given.value == stored;
        TRY(check_same(cx, given.key, given.value ? given.value : "", stored, is_same));
    }
    TRY(check_text(cx, "name", write->name, table->name));
    return check_text(cx, "description", write->description, table->description);
}

/* The table's partition columns, as far as a new schema has them. */
static lc_status keep_partitioning(lc_ctx *cx, lc_arena *arena, const lc_names *table,
                                   lc_table_spec *spec)
{
    spec->partition_columns = (lc_names){0};
    for (size_t i = 0; i < table->count; i++)
        if (lc_type_find(spec->schema, table->items[i]) >= 0)
            TRY(LC_ARENA_PUSH(cx, arena, &spec->partition_columns, table->items[i]));
    return LC_OK;
}

/* The rows that stay would not have been checked. */
static lc_status refuse_new_constraints(lc_ctx *cx, const lc_write *write, const lc_metadata *table)
{
    for (size_t i = 0; i < write->properties.count; i++) {
        lc_pair given = write->properties.items[i];
        if (lc_property_suffix(given.key, LC_CONSTRAINT_PREFIX) &&
            !lc_properties_hold(&table->properties, given))
            return lc_hint(cx,
                           LC_FAIL(cx, DELTA_CANNOT_MODIFY_TABLE_PROPERTY,
                                   "a write that replaces part of a table cannot set %s",
                                   given.key),
                           "Use ALTER TABLE … ADD CONSTRAINT.");
    }
    return LC_OK;
}

/* Leaves the schema NULL if the definition stays as it is. */
static lc_status plan_change(lc_ctx *cx, lc_arena *arena, const lc_write *write,
                             const lc_definition *table, lc_table_spec *spec)
{
    const lc_metadata *metadata = &table->metadata;
    if (write->schema_mode == LC_SCHEMA_OVERWRITE)
        return gives_partitions(write)
                   ? LC_OK
                   : keep_partitioning(cx, arena, &metadata->partition_columns, spec);

    TRY(check_partitioning(cx, write, &metadata->partition_columns));
    const lc_type *rows = spec->schema;
    spec->schema = table->schema;
    if (write->schema_mode == LC_SCHEMA_MERGE)
        TRY(lc_schema_merge(cx, arena, table, rows, &spec->schema));
    if (spec->schema != table->schema)
        TRY(lc_lengths_gather(cx, arena, &spec->schema));
    if (write->replace_where || write->replace_bound || write->replace_partitions)
        TRY(refuse_new_constraints(cx, write, metadata));
    if (write->mode != LC_WRITE_OVERWRITE) {
        TRY(check_nothing_is_set(cx, write, metadata));
        *spec = (lc_table_spec){spec->schema};
    }
    spec->partition_columns = metadata->partition_columns;
    if (spec->schema == table->schema && !spec->properties.count && !spec->name &&
        !spec->description)
        spec->schema = NULL;
    return LC_OK;
}

/* Rows may carry notes from the table that they came from. Its type changes are no part of this
 * one's past, and the values that it filled in are only values here. */
static lc_status adopt_schema(lc_ctx *cx, lc_arena *arena, const lc_write *write,
                              const lc_type **out)
{
    static const char *const of_any[] = {LC_TYPE_CHANGES_KEY, LC_IDENTITY_MARK_KEY, NULL};
    static const char *const of_rows[] = {LC_IDENTITY_START_KEY, LC_IDENTITY_STEP_KEY,
                                          LC_IDENTITY_EXPLICIT_KEY, LC_DEFAULT_KEY, NULL};
    *out = write->schema ? write->schema : write->source->schema;
    TRY(lc_schema_strip(cx, arena, of_any, out));
    if (!write->schema)
        TRY(lc_schema_strip(cx, arena, of_rows, out));
    TRY(lc_stored_widen_generations(cx, arena, out));
    return lc_lengths_gather(cx, arena, out);
}

/* A table that is replaced stays one that can be clustered, but by the columns given now. */
static lc_status define_clustered(lc_ctx *cx, lc_arena *arena, lc_edit *edit, const lc_write *write,
                                  lc_table_spec *spec)
{
    lc_names columns = write->cluster_by;
    if (edit->base && !write->replace && !columns.count)
        TRY(lc_clustering_columns(cx, arena, edit->base, &columns));
    TRY(lc_clustering_request(cx, arena, &spec->properties));
    TRY(lc_txn_define(cx, edit->txn, spec));
    return lc_clustering_set(cx, edit->txn, &columns);
}

lc_status lc_write_define(lc_ctx *cx, lc_edit *edit, const lc_write *write)
{
    SCOPED(lc_arena) arena = {0};
    lc_table_spec spec = {.partition_columns = write->partition_columns,
                          .properties = write->properties,
                          .name = write->name,
                          .description = write->description,
                          .replaces = write->replace};
    TRY(adopt_schema(cx, &arena, write, &spec.schema));
    const lc_definition *table = lc_txn_definition(edit->txn);
    if (table && !write->replace)
        TRY(plan_change(cx, &arena, write, table, &spec));
    if (!spec.schema)
        return LC_OK;
    bool is_anew = !table || write->replace || write->schema_mode == LC_SCHEMA_OVERWRITE;
    if (is_anew &&
        (write->cluster_by.count || (table && lc_protocol_has(&table->protocol, "clustering"))))
        return define_clustered(cx, &arena, edit, write, &spec);
    TRY(lc_txn_define(cx, edit->txn, &spec));
    return is_anew ? LC_OK : lc_stored_check_kept(cx, table, lc_txn_definition(edit->txn));
}
