/* files.c: CREATE TABLE … USING parquet, csv or json: a name for files that are only read. */
#include "command/catalog/commands.h"

/* Where read_files would look at a CSV file to decide, a table has Spark's defaults. */
static lc_status read_options(lc_ctx *cx, lc_catalog_run *run, lc_catalog_entry *entry)
{
    static const lc_pair csv_defaults[] = {
        {"header", "false"}, {"inferSchema", "false"}, {"sep", ","}};
    const lc_table_syntax *table = &run->statement->table;
    const char *path = table->location;
    TRY(LC_ARENA_PUSH(cx, run->arena, &entry->options, (lc_pair){"format", table->format}));
    for (size_t i = 0; i < table->options.count; i++) {
        lc_pair option = table->options.items[i];
        if (lc_name_equal(option.key, "format") || (path && lc_name_equal(option.key, "path")))
            return LC_FAIL(cx, INVALID_OPTION, "the table's %s is given twice", option.key);
        if (lc_name_equal(option.key, "path"))
            path = option.value;
        else
            TRY(LC_ARENA_PUSH(cx, run->arena, &entry->options, option));
    }
    for (size_t i = 0; strcmp(table->format, "csv") == 0 && i < LC_COUNT(csv_defaults); i++) {
        const char *alias = i == 1 ? "inferColumnTypes" : i == 2 ? "delimiter" : "";
        if (!lc_pairs_get(&table->options, csv_defaults[i].key) &&
            !lc_pairs_get(&table->options, alias))
            TRY(LC_ARENA_PUSH(cx, run->arena, &entry->options, csv_defaults[i]));
    }
    if (path && !run->statement->query && !run->statement->or_replace)
        return lc_planner_path(cx, run->planner, path, &entry->location);
    return lc_hint(cx,
                   LC_FAIL(cx, UNSUPPORTED_FEATURE,
                           "a table USING %s only names files that exist: it needs a LOCATION, "
                           "and takes no AS SELECT or OR REPLACE",
                           table->format),
                   "A table that can be written is USING DELTA.");
}

static lc_status plan_files(lc_ctx *cx, lc_catalog *catalog, void *state, lc_catalog_change *change)
{
    (void)catalog;
    lc_catalog_run *run = state;
    const lc_table_syntax *table = &run->statement->table;
    const lc_type *schema = table->schema;
    lc_catalog_entry old;
    bool found;
    TRY(lc_catalog_run_find(cx, run, true, &old, &found));
    if (found)
        return run->statement->if_not_exists ? LC_OK : lc_catalog_already_exists(cx, &old);
    lc_catalog_entry entry = {LC_ENTRY_FILES, old.schema, old.name, .comment = table->comment,
                              .properties = table->properties};
    TRY(read_options(cx, run, &entry));
    if (table->partition_by.count && strcmp(table->format, "parquet") != 0)
        return LC_FAIL(cx, UNSUPPORTED_FEATURE, "a table USING %s cannot be partitioned",
                       table->format);
    if (!schema)
        TRY(lc_plan_stored_schema(cx, run->planner, &entry, &schema));
    for (size_t i = 0; i < schema->field_count; i++)
        if (schema->fields[i].required)
            return LC_FAIL(
                cx, UNSUPPORTED_FEATURE,
                "\"%s\" cannot be NOT NULL in a table USING %s, whose files others write",
                schema->fields[i].name, table->format);
    for (size_t i = 0; i < table->partition_by.count; i++)
        if (lc_type_find(schema, table->partition_by.items[i]) < 0)
            return lc_unknown_column(cx, schema, table->partition_by.items[i]);
    TRY(lc_entry_set_columns(cx, run->arena, schema, &(lc_names){0}, &entry));
    if (table->schema)
        TRY(lc_plan_stored_schema(cx, run->planner, &entry, &schema));
    return LC_ARENA_PUSH(cx, run->arena, &change->put, entry);
}

lc_status lc_command_create_file_table(lc_ctx *cx, lc_command *command,
                                       const lc_statement *statement)
{
    lc_catalog_run run = lc_catalog_run_make(command, statement);
    lc_catalog *catalog;
    TRY(lc_planner_catalog(cx, run.planner, &catalog));
    return lc_catalog_commit(cx, catalog, plan_files, &run);
}
