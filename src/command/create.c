/* create.c: CREATE TABLE. */
#include "base/json.h"
#include "command/command.h"
#include "store/location.h"

static lc_status locate(lc_ctx *cx, lc_command *command, const lc_statement *statement,
                        lc_table_place *place)
{
    const lc_table_syntax *table = &statement->table;
    if (table->format && strcmp(table->format, "delta") != 0)
        return LC_FAIL(cx, UNSUPPORTED_FEATURE,
                       "tables USING %s are not supported, only USING DELTA", table->format);
    TRY(lc_planner_locate(cx, &command->planner, &statement->name, place));
    if (!table->location)
        return LC_OK;
    const char *location;
    TRY(lc_location_resolve(cx, command->planner.table.arena, table->location, &location));
    if (strcmp(location, place->location) != 0 &&
        (!place->catalog || (place->registered && statement->or_replace)))
        return LC_FAIL(cx, INVALID_ARGUMENT, "the table is at \"%s\", but LOCATION says \"%s\"",
                       place->location, location);
    if (place->catalog && !place->registered) {
        place->location = place->entry.location = location;
        place->entry.managed = false;
    }
    return LC_OK;
}

/* What the statement says of a table that exists must be so. */
static lc_status check_existing(lc_ctx *cx, const lc_table_syntax *table,
                                const lc_snapshot *snapshot)
{
    const lc_metadata *metadata = &snapshot->definition->metadata;
    const char *differs = NULL;
    if (table->schema && !lc_type_equal(table->schema, snapshot->definition->schema))
        differs = "columns";
    for (size_t i = 0; i < table->properties.count; i++) {
        const char *value = lc_pairs_get(&metadata->properties, table->properties.items[i].key);
        if (!value || strcmp(value, table->properties.items[i].value) != 0)
            differs = "properties";
    }
    bool compare = table->schema || table->partition_by.count;
    for (size_t i = 0;
         compare && i < LC_MAX(table->partition_by.count, metadata->partition_columns.count); i++)
        if (table->partition_by.count != metadata->partition_columns.count ||
            !lc_name_equal(table->partition_by.items[i], metadata->partition_columns.items[i]))
            differs = "partition columns";
    if (table->comment &&
        (!metadata->description || strcmp(table->comment, metadata->description) != 0))
        differs = "comments";
    if (!differs)
        return LC_OK;
    return lc_hint(cx,
                   LC_FAIL(cx, DELTA_CREATE_TABLE_SCHEME_MISMATCH,
                           "the table at \"%s\" and the statement have different %s",
                           snapshot->location, differs),
                   "To give an existing table a name, say only its LOCATION.");
}

static lc_status describe_operation(lc_ctx *cx, lc_arena *arena, const lc_statement *statement,
                                    bool managed, lc_write *write)
{
    SCOPED(lc_bytes) text = lc_bytes_make(cx);
    const char *partitions, *properties;
    TRY(lc_arena_printf(cx, arena, &write->operation, "CREATE %sTABLE%s",
                        statement->or_replace ? "OR REPLACE " : "",
                        statement->query ? " AS SELECT" : ""));
    lc_bytes_add_char(&text, '[');
    for (size_t i = 0; i < write->partition_columns.count; i++) {
        lc_json_add_comma(&text);
        lc_json_add_text(&text, write->partition_columns.items[i]);
    }
    lc_bytes_add_char(&text, ']');
    TRY(lc_bytes_keep(cx, &text, arena, &partitions));
    text.size = 0;
    lc_json_add_pairs(&text, &write->properties);
    TRY(lc_bytes_keep(cx, &text, arena, &properties));
    TRY(LC_ARENA_PUSH(cx, arena, &write->parameters, (lc_pair){"partitionBy", partitions}));
    TRY(LC_ARENA_PUSH(cx, arena, &write->parameters,
                      (lc_pair){"isManaged", managed ? "true" : "false"}));
    return LC_ARENA_PUSH(cx, arena, &write->parameters, (lc_pair){"properties", properties});
}

static lc_status create(lc_ctx *cx, lc_command *command, const lc_statement *statement,
                        const lc_table_place *place, lc_snapshot *existing)
{
    const lc_table_syntax *table = &statement->table;
    if (!table->schema == !statement->query)
        return LC_FAIL(cx, INVALID_TABLE_DEFINITION, "%s",
                       table->schema ? "a table that is created AS SELECT takes its columns from "
                                       "the query, and cannot list them too"
                                     : "a new table needs a list of columns, or AS SELECT");
    lc_write write = command->defaults;
    write.snapshot = existing;
    write.schema = table->schema;
    write.mode = statement->or_replace      ? LC_WRITE_OVERWRITE
                 : statement->if_not_exists ? LC_WRITE_IGNORE
                                            : LC_WRITE_ERROR;
    write.replace = statement->or_replace;
    write.schema_mode = statement->or_replace ? LC_SCHEMA_OVERWRITE : LC_SCHEMA_ENFORCE;
    write.partition_columns = table->partition_by;
    write.has_partition_columns = true;
    write.properties = table->properties;
    write.description = table->comment;
    TRY(describe_operation(cx, command->planner.table.arena, statement,
                           place->catalog && place->entry.managed, &write));
    SCOPED_BLOCK lc_source *source = NULL;
    if (statement->query)
        TRY(lc_command_feed(cx, command, place, statement->query, &write, &source));
    return lc_command_write(cx, command, place, &write);
}

lc_status lc_command_create_table(lc_ctx *cx, lc_command *command, const lc_statement *statement)
{
    lc_table_place place;
    SCOPED_BLOCK lc_snapshot *existing = NULL;
    TRY(locate(cx, command, statement, &place));
    TRY(lc_snapshot_find(cx, command->planner.environment->store, place.location, &existing));
    if (!existing || statement->or_replace)
        return create(cx, command, statement, &place, existing);

    if (place.catalog && !place.registered && !statement->query) {
        TRY(check_existing(cx, &statement->table, existing));
        return lc_catalog_add_table(cx, place.catalog, &place.entry);
    }
    if (statement->if_not_exists && (!place.catalog || place.registered))
        return LC_OK;
    return lc_hint(cx,
                   LC_FAIL(cx, TABLE_OR_VIEW_ALREADY_EXISTS, "there is a table at \"%s\" already",
                           place.location),
                   "Use CREATE OR REPLACE TABLE, or CREATE TABLE IF NOT EXISTS.");
}
