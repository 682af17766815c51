/* schema.c: CREATE, ALTER and DESCRIBE SCHEMA. */
#include "command/catalog/commands.h"

lc_status lc_plan_create_schema(lc_ctx *cx, lc_catalog *catalog, void *state,
                                lc_catalog_change *change)
{
    /* SQL reads delta.x as a path, so no table in such a schema could be named. */
    static const char *const formats[] = {"delta", "parquet", "csv", "json"};
    lc_catalog_run *run = state;
    lc_catalog_entry schema = {LC_ENTRY_SCHEMA};
    TRY(lc_catalog_schema_name(cx, run->arena, NULL, &run->statement->name, &schema.name));
    for (size_t i = 0; i < LC_COUNT(formats); i++)
        if (strcmp(schema.name, formats[i]) == 0)
            return LC_FAIL(cx, INVALID_SCHEMA_OR_RELATION_NAME,
                           "\"%s\" names a format, so it cannot name a schema", schema.name);
    if (lc_catalog_find(catalog, NULL, schema.name))
        return run->statement->if_not_exists
                   ? LC_OK
                   : LC_FAIL(cx, SCHEMA_ALREADY_EXISTS, "the schema \"%s\" already exists",
                             schema.name);
    TRY(lc_catalog_run_describe(cx, run, &schema));
    return LC_ARENA_PUSH(cx, run->arena, &change->put, schema);
}

static lc_status find_schema(lc_ctx *cx, lc_catalog *catalog, const lc_catalog_run *run,
                             lc_catalog_entry *out)
{
    const char *name;
    TRY(lc_catalog_schema_name(cx, run->arena, NULL, &run->statement->name, &name));
    return lc_catalog_schema(cx, catalog, name, run->arena, out);
}

lc_status lc_plan_alter_schema(lc_ctx *cx, lc_catalog *catalog, void *state,
                               lc_catalog_change *change)
{
    lc_catalog_run *run = state;
    lc_catalog_entry schema;
    TRY(find_schema(cx, catalog, run, &schema));
    TRY(lc_catalog_run_describe(cx, run, &schema));
    return LC_ARENA_PUSH(cx, run->arena, &change->put, schema);
}

lc_status lc_command_describe_schema(lc_ctx *cx, lc_command *command, const lc_statement *statement)
{
    lc_catalog_run run = lc_catalog_run_make(command, statement);
    SCOPED(lc_builder) report = {0};
    SCOPED(lc_bytes) text = lc_bytes_make(cx);
    lc_catalog *catalog;
    lc_catalog_entry schema;
    const char *folder, *properties;
    TRY(lc_planner_catalog(cx, run.planner, &catalog));
    TRY(find_schema(cx, catalog, &run, &schema));
    TRY(lc_catalog_schema_folder(cx, catalog, schema.name, run.arena, &folder));
    for (size_t i = 0; i < schema.properties.count; i++)
        lc_bytes_printf(&text, "%s(%s,%s)%s", i ? ", " : "(", schema.properties.items[i].key,
                        schema.properties.items[i].value,
                        i + 1 == schema.properties.count ? ")" : "");
    TRY(lc_bytes_keep(cx, &text, run.arena, &properties));

    TRY(lc_report_start(cx, command, "info_name STRING, info_value STRING", &report));
    TRY(LC_REPORT(cx, &report, "Catalog Name", LC_CATALOG_NAME));
    TRY(LC_REPORT(cx, &report, "Namespace Name", schema.name));
    TRY(LC_REPORT(cx, &report, "Comment", schema.comment ?: ""));
    TRY(LC_REPORT(cx, &report, "Location", folder));
    if (statement->extended)
        TRY(LC_REPORT(cx, &report, "Properties", properties));
    return lc_source_of_builder(cx, &report, &command->rows);
}
