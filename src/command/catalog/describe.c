/* describe.c: DESCRIBE of a table, a view or a query, and SHOW of a table's parts. */
#include <stdlib.h>

#include "command/catalog/commands.h"
#include "command/change.h"
#include "log/clustering.h"
#include "log/lengths.h"
#include "log/schema.h"
#include "plan/bind/file_path.h"

/* Whether only a query can tell what the name stands for. */
static bool is_unlisted(const lc_command *command, const lc_names *name)
{
    if (name->count == 1)
        return lc_command_is_local_name(command, name);
    return lc_is_file_path(name) ||
           lc_name_equal(name->items[name->count - 2], "information_schema");
}

static lc_status query_schema(lc_ctx *cx, lc_planner *planner, const lc_names *name, lc_position at,
                              const lc_type **out)
{
    const lc_syntax star = {LC_SYNTAX_STAR, .at = at}, *item = &star;
    const lc_relation from = {LC_RELATION_TABLE, at, .names = *name};
    lc_planned planned;
    TRY(lc_plan_query(
        cx, planner,
        &(lc_query){LC_QUERY_SELECT, at, .select = {.items = {&item, 1}, .from = &from}},
        &planned));
    *out = planned.schema;
    return LC_OK;
}

/* Spark shows the protocol among the properties. */
static lc_status protocol_properties(lc_ctx *cx, lc_arena *arena, const lc_protocol *protocol,
                                     lc_pairs *out)
{
    lc_pair reader = {"delta.minReaderVersion"}, writer = {"delta.minWriterVersion"};
    TRY(lc_arena_printf(cx, arena, &reader.value, "%d", protocol->reader_version));
    TRY(lc_arena_printf(cx, arena, &writer.value, "%d", protocol->writer_version));
    TRY(LC_ARENA_PUSH(cx, arena, out, reader));
    TRY(LC_ARENA_PUSH(cx, arena, out, writer));
    for (size_t i = 0; i < protocol->writer_features.count; i++) {
        lc_pair feature = {.value = "supported"};
        TRY(lc_arena_printf(cx, arena, &feature.key, "delta.feature.%s",
                            protocol->writer_features.items[i]));
        TRY(LC_ARENA_PUSH(cx, arena, out, feature));
    }
    return LC_OK;
}

lc_status lc_describe_name(lc_ctx *cx, lc_command *command, const lc_names *name, lc_position at,
                           lc_described *out)
{
    lc_planner *planner = &command->planner;
    lc_arena *arena = planner->table.arena;
    const lc_catalog_entry *entry = &out->place.entry;
    const lc_pairs *properties = &entry->properties;
    *out = (lc_described){0};
    if (is_unlisted(command, name))
        return query_schema(cx, planner, name, at, &out->schema);
    TRY(lc_planner_find(cx, planner, name, &out->place));
    if (entry->kind > LC_ENTRY_TABLE) {
        TRY(lc_stored_columns(cx, arena, entry, &out->schema));
        out->comment = entry->comment;
    } else {
        TRY(lc_planner_snapshot(cx, planner, &out->place, &out->snapshot));
        const lc_definition *table = out->snapshot->definition;
        out->schema = table->schema;
        out->comment = table->metadata.description;
        properties = &table->metadata.properties;
        TRY(lc_clustering_columns(cx, arena, out->snapshot, &out->clustering));
        TRY(protocol_properties(cx, arena, &table->protocol, &out->properties));
    }
    for (size_t i = 0; i < properties->count; i++)
        if (!lc_pairs_get(&out->properties, properties->items[i].key))
            TRY(LC_ARENA_PUSH(cx, arena, &out->properties, properties->items[i]));
    if (out->properties.count)
        qsort(out->properties.items, out->properties.count, sizeof(lc_pair), lc_compare_keys);
    return LC_OK;
}

static lc_status bracketed(lc_ctx *cx, lc_arena *arena, const lc_pairs *pairs, const char **out)
{
    SCOPED(lc_bytes) text = lc_bytes_make(cx);
    lc_bytes_add_char(&text, '[');
    for (size_t i = 0; i < pairs->count; i++)
        lc_bytes_printf(&text, "%s%s=%s", i ? "," : "", pairs->items[i].key, pairs->items[i].value);
    lc_bytes_add_char(&text, ']');
    return lc_bytes_keep(cx, &text, arena, out);
}

lc_status lc_described_facts(lc_ctx *cx, lc_arena *arena, const lc_described *table, lc_pairs *out)
{
    const lc_table_place *place = &table->place;
    const lc_catalog_entry *entry = &place->entry;
    const char *name = NULL, *properties = NULL, *options = NULL;
    if (place->catalog)
        TRY(lc_arena_printf(cx, arena, &name, LC_CATALOG_NAME ".%s.%s", entry->schema,
                            entry->name));
    else if (place->location)
        TRY(lc_arena_printf(cx, arena, &name, "delta.`%s`", place->location));
    if (table->properties.count)
        TRY(bracketed(cx, arena, &table->properties, &properties));
    if (entry->kind == LC_ENTRY_FILES)
        TRY(bracketed(cx, arena, &entry->options, &options));
    const lc_pair facts[] = {
        {"Name", name},
        {"Database", entry->schema},
        {"Table", entry->name},
        {"Type", name ? lc_catalog_entry_type(entry) : "VIEW"},
        {"Comment", table->comment},
        {"View Text", entry->query},
        {"Location", place->location},
        {"Provider", table->snapshot ? "delta" : lc_catalog_entry_format(entry)},
        {"Table Properties", properties},
        {"Storage Properties", options},
    };
    for (size_t i = 0; i < LC_COUNT(facts); i++)
        if (facts[i].value)
            TRY(LC_ARENA_PUSH(cx, arena, out, facts[i]));
    return LC_OK;
}

/* Its name, its type as it was declared, and its comment. */
static lc_status column_texts(lc_ctx *cx, lc_arena *arena, const lc_field *field,
                              const char *out[3])
{
    SCOPED(lc_bytes) text = lc_bytes_make(cx);
    out[0] = field->name;
    TRY(lc_field_get(cx, arena, field, LC_LENGTH_KEY, &out[1]));
    lc_type_print_simple(&text, field->type);
    if (!out[1])
        TRY(lc_bytes_keep(cx, &text, arena, &out[1]));
    return lc_field_get(cx, arena, field, "comment", &out[2]);
}

static lc_status add_columns(lc_ctx *cx, lc_arena *arena, lc_builder *report, const lc_type *schema)
{
    for (size_t i = 0; i < schema->field_count; i++) {
        const char *texts[3];
        TRY(column_texts(cx, arena, &schema->fields[i], texts));
        TRY(lc_builder_add_texts(cx, report, texts));
    }
    return LC_OK;
}

/* The field that a.b.c stands for, under that whole name. */
static lc_status find_field(lc_ctx *cx, lc_arena *arena, const lc_type *schema,
                            const lc_names *path, lc_field *out)
{
    *out = (lc_field){"", schema};
    for (size_t i = 0; i < path->count; i++) {
        const char *above = out->name;
        ptrdiff_t at = out->type->kind == LC_STRUCT ? lc_type_find(out->type, path->items[i]) : -1;
        if (at < 0)
            return lc_failed(lc_unknown_column(
                cx, out->type->kind == LC_STRUCT ? out->type : schema, path->items[i]));
        *out = out->type->fields[at];
        TRY(lc_arena_printf(cx, arena, &out->name, "%s%s%s", above, i ? "." : "", out->name));
    }
    return LC_OK;
}

static lc_status add_layout(lc_ctx *cx, lc_arena *arena, lc_builder *report,
                            const lc_described *table)
{
    const lc_type *partitions = table->snapshot->definition->partition_schema;
    bool is_partitioned = partitions && partitions->field_count;
    if (!is_partitioned && !table->clustering.count)
        return LC_OK;
    TRY(LC_REPORT(cx, report,
                  is_partitioned ? "# Partition Information" : "# Clustering Information", "", ""));
    TRY(LC_REPORT(cx, report, "# col_name", "data_type", "comment"));
    for (size_t i = 0; i < table->clustering.count; i++) {
        lc_names path = {0};
        lc_field field;
        TRY(lc_parse_name(cx, arena, lc_str_of(table->clustering.items[i]), &path));
        TRY(find_field(cx, arena, table->schema, &path, &field));
        TRY(add_columns(cx, arena, report, &(lc_type){.field_count = 1, .fields = &field}));
    }
    return is_partitioned ? add_columns(cx, arena, report, partitions) : LC_OK;
}

static lc_status describe(lc_ctx *cx, lc_command *command, const lc_described *table, bool extended)
{
    lc_arena *arena = command->planner.table.arena;
    SCOPED(lc_builder) report = {0};
    TRY(lc_report_start(cx, command, "col_name STRING, data_type STRING, `comment` STRING",
                        &report));
    TRY(add_columns(cx, arena, &report, table->schema));
    if (table->snapshot)
        TRY(add_layout(cx, arena, &report, table));
    if (extended && (table->place.catalog || table->snapshot)) {
        lc_pairs facts = {0};
        TRY(lc_described_facts(cx, arena, table, &facts));
        TRY(LC_REPORT(cx, &report, "", "", ""));
        TRY(LC_REPORT(cx, &report, "# Detailed Table Information", "", ""));
        for (size_t i = 0; i < facts.count; i++)
            TRY(LC_REPORT(cx, &report, facts.items[i].key, facts.items[i].value, ""));
    }
    return lc_source_of_builder(cx, &report, &command->rows);
}

static lc_status describe_column(lc_ctx *cx, lc_command *command, const lc_type *schema,
                                 const lc_names *path)
{
    lc_arena *arena = command->planner.table.arena;
    SCOPED(lc_builder) report = {0};
    lc_field field;
    const char *texts[3];
    TRY(find_field(cx, arena, schema, path, &field));
    TRY(column_texts(cx, arena, &field, texts));
    TRY(lc_report_start(cx, command, "info_name STRING, info_value STRING", &report));
    TRY(LC_REPORT(cx, &report, "col_name", texts[0]));
    TRY(LC_REPORT(cx, &report, "data_type", texts[1]));
    TRY(LC_REPORT(cx, &report, "comment", texts[2] ?: "NULL"));
    return lc_source_of_builder(cx, &report, &command->rows);
}

lc_status lc_command_describe_query(lc_ctx *cx, lc_command *command, const lc_statement *statement)
{
    lc_planned planned;
    TRY(lc_plan_query(cx, &command->planner, statement->query, &planned));
    return describe(cx, command, &(lc_described){.schema = planned.schema}, false);
}

lc_status lc_command_describe_table(lc_ctx *cx, lc_command *command, const lc_statement *statement)
{
    const lc_catalog_syntax *syntax = statement->syntax;
    lc_described table;
    TRY(lc_describe_name(cx, command, &statement->name, statement->name_at, &table));
    return syntax->other.count ? describe_column(cx, command, table.schema, &syntax->other)
                               : describe(cx, command, &table, statement->extended);
}

lc_status lc_command_show_columns(lc_ctx *cx, lc_command *command, const lc_statement *statement)
{
    SCOPED(lc_builder) report = {0};
    lc_described table;
    TRY(lc_describe_name(cx, command, &statement->name, statement->name_at, &table));
    TRY(lc_report_start(cx, command, "col_name STRING", &report));
    for (size_t i = 0; i < table.schema->field_count; i++)
        TRY(LC_REPORT(cx, &report, table.schema->fields[i].name));
    return lc_source_of_builder(cx, &report, &command->rows);
}

lc_status lc_command_show_properties(lc_ctx *cx, lc_command *command, const lc_statement *statement)
{
    SCOPED(lc_builder) report = {0};
    lc_described table;
    TRY(lc_describe_name(cx, command, &statement->name, statement->name_at, &table));
    TRY(lc_report_start(cx, command, "key STRING, value STRING", &report));
    if (statement->key)
        TRY(LC_REPORT(cx, &report, statement->key,
                      lc_pairs_get(&table.properties, statement->key)));
    for (size_t i = 0; !statement->key && i < table.properties.count; i++)
        TRY(LC_REPORT(cx, &report, table.properties.items[i].key, table.properties.items[i].value));
    return lc_source_of_builder(cx, &report, &command->rows);
}

lc_status lc_command_show_partitions(lc_ctx *cx, lc_command *command, const lc_statement *statement)
{
    SCOPED(lc_bytes) text = lc_bytes_make(cx);
    lc_statement select = {LC_STATEMENT_QUERY};
    lc_described table;
    lc_str sql;
    TRY(lc_describe_name(cx, command, &statement->name, statement->name_at, &table));
    if (!table.snapshot || !table.snapshot->definition->partition_count)
        return LC_FAIL(cx, INVALID_ARGUMENT, "\"%s\" is not a partitioned Delta table",
                       statement->name.items[statement->name.count - 1]);
    const lc_type *partitions = table.snapshot->definition->partition_schema;
    for (size_t i = 0; i < partitions->field_count; i++) {
        lc_bytes_add_text(&text, i ? ", " : "SELECT DISTINCT ");
        lc_name_print(&text, partitions->fields[i].name);
    }
    for (size_t i = 0; i < statement->name.count; i++) {
        lc_bytes_add_text(&text, i ? "." : " FROM ");
        lc_name_print(&text, statement->name.items[i]);
    }
    for (size_t i = 0; i < partitions->field_count; i++)
        lc_bytes_printf(&text, "%s%zu", i ? ", " : " ORDER BY ", i + 1);
    TRY(lc_bytes_view(cx, &text, &sql));
    TRY(lc_parse_query(cx, command->planner.table.arena, sql, &select.query));
    return lc_command_query(cx, command, &select);
}
