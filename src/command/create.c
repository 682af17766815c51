/* create.c: CREATE TABLE and REPLACE TABLE. */
#include "base/json.h"
#include "catalog/confirm.h"
#include "command/alter/alteration.h"
#include "command/catalog/commands.h"
#include "log/clustering.h"
#include "log/features.h"
#include "log/lengths.h"
#include "log/properties.h"
#include "log/schema.h"
#include "log/stored.h"
#include "sql/lexer.h"
#include "table/upkeep/folder.h"

/* ---- What the statement says ---- */

static lc_status check_format(lc_ctx *cx, const lc_table_syntax *table)
{
    bool is_special = table->cluster_by.count || table->checks.count || table->like.count;
    for (size_t i = 0; table->schema && i < table->schema->field_count; i++) {
        const char *notes = table->schema->fields[i].metadata;
        is_special |= notes && (strstr(notes, "\"delta.") || strstr(notes, "\"CURRENT_DEFAULT\":"));
    }
    if (!is_special)
        return LC_OK;
    return LC_FAIL(cx, UNSUPPORTED_FEATURE,
                   "constraints, defaults, generated columns, CLUSTER BY and LIKE need a table "
                   "USING DELTA, not USING %s",
                   table->format);
}

/* Options are other words for a location and for Delta's properties. A comment may be a property.
 */
static lc_status gather_properties(lc_ctx *cx, lc_arena *arena, lc_table_syntax *table)
{
    for (size_t i = 0; i < table->options.count; i++) {
        lc_pair option = table->options.items[i];
        if (lc_str_is_word(lc_str_of(option.key), "path") && !table->location)
            table->location = option.value;
        else if (lc_property_suffix(option.key, "delta."))
            TRY(lc_property_put(cx, arena, &table->properties, option));
        else
            return LC_FAIL(cx, INVALID_OPTION,
                           "the OPTIONS of a Delta table are delta.* properties, and path in place "
                           "of LOCATION; not %s",
                           option.key);
    }
    lc_pairs others = table->properties;
    TRY(lc_property_put(cx, arena, &others, (lc_pair){"comment"}));
    if (others.count < table->properties.count && !table->comment)
        table->comment = lc_pairs_get(&table->properties, "comment");
    table->properties = others;
    return LC_OK;
}

/* Those that a user could have set, and those that ask for its protocol. */
static lc_status properties_like(lc_ctx *cx, lc_arena *arena, const lc_definition *model,
                                 lc_pairs *out)
{
    for (size_t i = 0; i < model->metadata.properties.count; i++) {
        lc_pair property = model->metadata.properties.items[i];
        if (!lc_property_is_internal(property.key))
            TRY(LC_ARENA_PUSH(cx, arena, out, property));
    }
    const lc_names *features = &model->protocol.writer_features;
    for (size_t i = 0; i < features->count; i++) {
        lc_pair request = {.value = "supported"};
        TRY(lc_arena_printf(cx, arena, &request.key, LC_FEATURE_PREFIX "%s", features->items[i]));
        if (strcmp(features->items[i], "checkpointProtection") != 0)
            TRY(LC_ARENA_PUSH(cx, arena, out, request));
    }
    return LC_OK;
}

static lc_status take_after_model(lc_ctx *cx, lc_command *command, const lc_statement *statement,
                                  lc_table_syntax *table)
{
    lc_arena *arena = command->planner.table.arena;
    lc_described model;
    if (statement->query || table->schema)
        return LC_FAIL(cx, INVALID_TABLE_DEFINITION,
                       "a table LIKE another takes its columns from that");
    TRY(lc_describe_name(cx, command, &table->like, statement->name_at, &model));
    table->schema = model.schema;
    table->comment = table->comment ?: model.comment;
    if (!model.snapshot)
        return LC_OK;
    if (!table->partition_by.count && !table->cluster_by.count) {
        table->partition_by = model.snapshot->definition->metadata.partition_columns;
        table->cluster_by = model.clustering;
    }
    lc_pairs properties = {0};
    TRY(properties_like(cx, arena, model.snapshot->definition, &properties));
    TRY(lc_property_put(cx, arena, &properties, (lc_pair){LC_FEATURE_PREFIX "clustering"}));
    for (size_t i = 0; i < table->properties.count; i++)
        TRY(lc_property_put(cx, arena, &properties, table->properties.items[i]));
    table->properties = properties;
    return LC_OK;
}

/* Leaves only columns, layout, location, comment and properties to be looked at. */
static lc_status spell_out(lc_ctx *cx, lc_command *command, lc_statement *statement)
{
    lc_arena *arena = command->planner.table.arena;
    lc_table_syntax *table = &statement->table;
    lc_pairs checks = {0};
    TRY(gather_properties(cx, arena, table));
    if (table->is_external && !table->location)
        return LC_FAIL(cx, INVALID_TABLE_DEFINITION, "an EXTERNAL table needs a LOCATION");
    if (table->like.count)
        TRY(take_after_model(cx, command, statement, table));
    TRY(lc_constraints_add(cx, arena, table->schema, &table->properties, &table->checks, &checks));
    for (size_t i = 0; i < checks.count; i++)
        TRY(lc_property_put(cx, arena, &table->properties, checks.items[i]));
    return LC_OK;
}

/* ---- The table ---- */

lc_status lc_command_place_table(lc_ctx *cx, lc_command *command, const lc_statement *statement,
                                 lc_table_place *place)
{
    const lc_table_syntax *table = &statement->table;
    TRY(lc_planner_locate(cx, &command->planner, &statement->name, place));
    if (!table->location)
        return LC_OK;
    const char *location;
    TRY(lc_planner_path(cx, &command->planner, table->location, &location));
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

/* But for spacing, and for letter case outside strings. */
static bool is_same_sql(const char *a, const char *b)
{
    for (lc_str left = lc_str_of(a), right = lc_str_of(b);;) {
        lc_token x = lc_lex(&left, LC_DIALECT_SPARK), y = lc_lex(&right, LC_DIALECT_SPARK);
        if (x.kind == LC_TOKEN_END || y.kind == LC_TOKEN_END || x.text.size != y.text.size)
            return x.kind == LC_TOKEN_END && y.kind == LC_TOKEN_END;
        for (size_t i = 0; i < x.text.size; i++) {
            char one = x.text.data[i], other = y.text.data[i];
            if (x.kind == LC_TOKEN_STRING ? one != other
                                          : lc_ascii_lower(one) != lc_ascii_lower(other))
                return false;
        }
    }
}

/* Whether the table has each rule that the statement gives its fields. It may have more. */
static lc_status has_rules(lc_ctx *cx, lc_arena *arena, const lc_type *said, const lc_type *table,
                           bool *out)
{
    static const char *const keys[] = {LC_LENGTH_KEY,        LC_DEFAULT_KEY,
                                       LC_GENERATION_KEY,    LC_IDENTITY_START_KEY,
                                       LC_IDENTITY_STEP_KEY, LC_IDENTITY_EXPLICIT_KEY};
    for (size_t i = 0; i < said->field_count; i++) {
        *out &= !said->fields[i].required || table->fields[i].required;
        for (size_t k = 0; k < LC_COUNT(keys); k++) {
            const char *wanted, *found;
            TRY(lc_field_get(cx, arena, &said->fields[i], keys[k], &wanted));
            TRY(lc_field_get(cx, arena, &table->fields[i], keys[k], &found));
            *out &= !wanted || (found && is_same_sql(wanted, found));
        }
        TRY(has_rules(cx, arena, said->fields[i].type, table->fields[i].type, out));
    }
    return LC_OK;
}

static lc_status warn_of_rules(lc_ctx *cx, lc_arena *arena, const lc_type *said,
                               const lc_snapshot *snapshot)
{
    const lc_type *table = snapshot->definition->schema;
    bool is_alike = true;
    TRY(lc_stored_widen_generations(cx, arena, &said));
    TRY(lc_lengths_spread(cx, arena, &table));
    TRY(has_rules(cx, arena, said, table, &is_alike));
    if (!is_alike)
        lc_warn(cx,
                "the table at \"%s\" keeps its own NOT NULL, lengths, defaults and generated "
                "columns, which are not the statement's; ALTER TABLE changes them",
                snapshot->location);
    return LC_OK;
}

/* What the statement says of a table that exists must be so. */
static lc_status check_existing(lc_ctx *cx, lc_arena *arena, const lc_table_syntax *table,
                                const lc_snapshot *snapshot)
{
    const lc_metadata *metadata = &snapshot->definition->metadata;
    const char *differs = NULL;
    if (table->schema && !lc_type_equal(table->schema, snapshot->definition->schema))
        differs = "columns";
    for (size_t i = 0; i < table->properties.count; i++) {
        lc_pair property = table->properties.items[i];
        const char *feature = lc_property_suffix(property.key, LC_FEATURE_PREFIX);
        if (feature ? !lc_protocol_has(&snapshot->definition->protocol, feature)
                    : !lc_properties_hold(&metadata->properties, property))
            differs = "properties";
    }
    if ((table->schema || table->partition_by.count) &&
        !lc_same_column_names(&table->partition_by, &metadata->partition_columns))
        differs = "partition columns";
    lc_names clustering = {0};
    if (table->cluster_by.count)
        TRY(lc_clustering_columns(cx, arena, snapshot, &clustering));
    if (!lc_same_column_names(&table->cluster_by, &clustering))
        differs = "clustering columns";
    if (table->comment &&
        (!metadata->description || strcmp(table->comment, metadata->description) != 0))
        differs = "comments";
    if (!differs)
        return table->schema ? warn_of_rules(cx, arena, table->schema, snapshot) : LC_OK;
    return lc_hint(cx,
                   LC_FAIL(cx, DELTA_CREATE_TABLE_SCHEME_MISMATCH,
                           "the table at \"%s\" and the statement have different %s",
                           snapshot->location, differs),
                   "To give an existing table a name, say only its LOCATION.");
}

static lc_status describe_names(lc_ctx *cx, lc_arena *arena, const char *key, const lc_names *names,
                                lc_write *write)
{
    SCOPED(lc_bytes) text = lc_bytes_make(cx);
    lc_pair parameter = {key};
    lc_json_add_names(&text, names);
    TRY(lc_bytes_keep(cx, &text, arena, &parameter.value));
    return LC_ARENA_PUSH(cx, arena, &write->parameters, parameter);
}

static lc_status describe_operation(lc_ctx *cx, lc_arena *arena, const lc_statement *statement,
                                    bool managed, lc_write *write)
{
    SCOPED(lc_bytes) text = lc_bytes_make(cx);
    const char *properties;
    TRY(lc_arena_printf(cx, arena, &write->operation, "%s TABLE%s",
                        statement->table.must_exist ? "REPLACE"
                        : statement->or_replace     ? "CREATE OR REPLACE"
                                                    : "CREATE",
                        statement->query ? " AS SELECT" : ""));
    TRY(describe_names(cx, arena, "partitionBy", &write->partition_columns, write));
    TRY(describe_names(cx, arena, "clusterBy", &write->cluster_by, write));
    if (write->description)
        TRY(LC_ARENA_PUSH(cx, arena, &write->parameters,
                          (lc_pair){"description", write->description}));
    TRY(LC_ARENA_PUSH(cx, arena, &write->parameters,
                      (lc_pair){"isManaged", managed ? "true" : "false"}));
    lc_json_add_pairs(&text, &write->properties);
    TRY(lc_bytes_keep(cx, &text, arena, &properties));
    return LC_ARENA_PUSH(cx, arena, &write->parameters, (lc_pair){"properties", properties});
}

static lc_status warn_of_strays(lc_ctx *cx, lc_store *store, const char *location)
{
    SCOPED(lc_folder) folder = {0};
    lc_status status = lc_folder_read(cx, store, location, &folder);
    if (status) /* the table needs no look into lost+found, say */
        return status == LC_CANCELLED || status == LC_NO_MEMORY ? status : LC_OK;
    for (size_t i = 0; i < folder.entries.count; i++) {
        if (folder.roles[i] != LC_ROLE_DATA || !lc_entry_is_file(&folder.entries.items[i]))
            continue;
        lc_warn(cx,
                "the files in \"%s\", such as \"%s\", are no part of the new table, so VACUUM "
                "will delete them; CONVERT TO DELTA makes a table of Parquet files",
                location, folder.entries.items[i].name);
        break;
    }
    return LC_OK;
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
    write.read_snapshot = existing != NULL; /* so that no other table is replaced in its stead */
    write.schema = table->schema;
    write.mode = statement->or_replace      ? LC_WRITE_OVERWRITE
                 : statement->if_not_exists ? LC_WRITE_IGNORE
                                            : LC_WRITE_ERROR;
    write.replace = statement->or_replace;
    write.schema_mode = statement->or_replace ? LC_SCHEMA_OVERWRITE : LC_SCHEMA_ENFORCE;
    write.partition_columns = table->partition_by;
    write.has_partition_columns = true;
    write.cluster_by = table->cluster_by;
    write.properties = table->properties;
    write.description = table->comment;
    TRY(describe_operation(cx, command->planner.table.arena, statement,
                           place->catalog && place->entry.managed, &write));
    SCOPED_BLOCK lc_source *source = NULL;
    if (statement->query)
        TRY(lc_command_feed(cx, command, place, statement->query, &write, &source));
    return lc_command_write(cx, command, place, &write);
}

/* A new table gets its name a moment after its first commit. */
static lc_status await_name(lc_ctx *cx, lc_table_place *place)
{
    for (int micros = 1000; !place->registered && micros < 1000000; micros *= 2) {
        lc_sleep_micros(cx, micros);
        TRY(lc_catalog_refresh(cx, place->catalog));
        place->registered = lc_catalog_find(place->catalog, place->entry.schema, place->entry.name);
    }
    return LC_OK;
}

static lc_status create_delta(lc_ctx *cx, lc_command *command, const lc_statement *statement)
{
    lc_table_place place;
    SCOPED_BLOCK lc_snapshot *existing = NULL;
    TRY(lc_command_place_table(cx, command, statement, &place));
    TRY(lc_snapshot_find(cx, command->planner.environment->store, place.location, &existing));
    if (place.catalog && place.registered)
        TRY(lc_catalog_confirm(cx, place.catalog, &place.entry));
    if (statement->table.must_exist && (!existing || (place.catalog && !place.registered)))
        return lc_hint(cx,
                       LC_FAIL(cx, TABLE_OR_VIEW_NOT_FOUND, "there is no table \"%s\" to replace",
                               statement->name.items[statement->name.count - 1]),
                       "Use CREATE OR REPLACE TABLE.");
    if (!existing)
        TRY(warn_of_strays(cx, command->planner.environment->store, place.location));
    if (!existing || statement->or_replace)
        return create(cx, command, statement, &place, existing);

    if (place.catalog && !place.registered && !statement->query) {
        TRY(check_existing(cx, command->planner.table.arena, &statement->table, existing));
        return lc_command_name_table(cx, command, &place);
    }
    if (statement->if_not_exists && place.catalog && place.entry.managed)
        TRY(await_name(cx, &place));
    if (statement->if_not_exists && (!place.catalog || place.registered))
        return LC_OK;
    return lc_hint(cx,
                   LC_FAIL(cx, TABLE_OR_VIEW_ALREADY_EXISTS, "there is a table at \"%s\" already",
                           place.location),
                   "Use CREATE OR REPLACE TABLE, or CREATE TABLE IF NOT EXISTS.");
}

lc_status lc_command_create_table(lc_ctx *cx, lc_command *command, const lc_statement *statement)
{
    const lc_table_syntax *table = &statement->table;
    if (table->format && strcmp(table->format, "delta") != 0)
        return check_format(cx, table) ?: lc_command_create_file_table(cx, command, statement);
    lc_statement plain = *statement;
    TRY(spell_out(cx, command, &plain));
    return create_delta(cx, command, &plain);
}
