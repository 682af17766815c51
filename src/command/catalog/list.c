/* list.c: SHOW of schemas, tables and views. */
#include "command/catalog/commands.h"

static lc_status show_catalogs(lc_ctx *cx, lc_catalog_run *run, lc_builder *report)
{
    bool shown;
    TRY(lc_report_start(cx, run->command, "`catalog` STRING", report));
    TRY(lc_report_matches(cx, run->arena, run->syntax->pattern, LC_CATALOG_NAME, &shown));
    return shown ? LC_REPORT(cx, report, LC_CATALOG_NAME) : LC_OK;
}

static lc_status show_current(lc_ctx *cx, lc_catalog_run *run, lc_builder *report)
{
    TRY(lc_report_start(cx, run->command, "`catalog` STRING, namespace STRING", report));
    return LC_REPORT(cx, report, LC_CATALOG_NAME, run->current ?: LC_DEFAULT_SCHEMA);
}

static lc_status list_entries(lc_ctx *cx, lc_catalog_run *run, const lc_names *views,
                              lc_catalog_entries *out)
{
    const lc_names *in = &run->statement->name;
    const char *schema = NULL;
    lc_catalog *catalog;
    lc_catalog_entries all = {0};
    if (run->syntax->verb != LC_SHOW_SCHEMAS)
        TRY(lc_catalog_schema_name(cx, run->arena, run->current, in, &schema));
    else if (in->count > 1 || (in->count && !lc_name_equal(in->items[0], LC_CATALOG_NAME)))
        return LC_FAIL(cx, INVALID_SCHEMA_OR_RELATION_NAME,
                       "the only catalog is " LC_CATALOG_NAME ", and its schemas hold no others");
    TRY(lc_planner_catalog(cx, run->planner, &catalog));
    TRY(lc_catalog_list(cx, catalog, schema, run->arena, &all));
    for (size_t i = 0; schema && i < views->count; i++)
        TRY(LC_ARENA_PUSH(cx, run->arena, &all,
                          (lc_catalog_entry){LC_ENTRY_VIEW, "", views->items[i]}));
    for (size_t i = 0; i < all.count; i++) {
        bool shown;
        TRY(lc_report_matches(cx, run->arena, run->syntax->pattern, all.items[i].name, &shown));
        if (shown && (run->syntax->verb != LC_SHOW_VIEWS || all.items[i].kind == LC_ENTRY_VIEW))
            TRY(LC_ARENA_PUSH(cx, run->arena, out, all.items[i]));
    }
    return LC_OK;
}

/* In the form that tools such as dbt take apart. */
static lc_status information(lc_ctx *cx, lc_catalog_run *run, const lc_catalog_entry *entry,
                             const char **out)
{
    SCOPED(lc_bytes) text = lc_bytes_make(cx);
    const char *parts[] = {entry->schema, entry->name};
    lc_names name = *entry->schema ? (lc_names){parts, 2} : (lc_names){parts + 1, 1};
    lc_described table;
    lc_pairs facts = {0};
    lc_status status = lc_describe_name(cx, run->command, &name, run->statement->at, &table);
    if (status == LC_NOT_FOUND || status == LC_CORRUPT || status == LC_UNSUPPORTED) {
        /* One table that cannot be read must not hide the others. */
        lc_warn(cx, "\"%s\" is listed without its details: %s", entry->name, cx->error.message);
        return lc_arena_printf(cx, run->arena, out, "Database: %s\nTable: %s\nType: %s\n",
                               entry->schema, entry->name, lc_catalog_entry_type(entry));
    }
    TRY(status);
    TRY(lc_described_facts(cx, run->arena, &table, &facts));
    for (size_t i = 0; i < facts.count; i++)
        lc_bytes_printf(&text, "%s: %s\n", facts.items[i].key, facts.items[i].value);
    lc_bytes_add_text(&text, "Schema: root\n");
    for (size_t i = 0; i < table.schema->field_count; i++) {
        const lc_field *field = &table.schema->fields[i];
        lc_bytes_printf(&text, " |-- %s: ", field->name);
        lc_type_print_simple(&text, field->type);
        lc_bytes_printf(&text, " (nullable = %s)\n", field->required ? "false" : "true");
    }
    return lc_bytes_keep(cx, &text, run->arena, out);
}

static lc_status show_entries(lc_ctx *cx, lc_catalog_run *run, const lc_names *views,
                              lc_builder *report)
{
    static const char *const columns[] = {
        [LC_SHOW_SCHEMAS] = "namespace STRING",
        [LC_SHOW_TABLES] = "namespace STRING, tableName STRING, isTemporary BOOLEAN",
        [LC_SHOW_TABLES_EXTENDED] =
            "namespace STRING, tableName STRING, isTemporary BOOLEAN, information STRING",
        [LC_SHOW_VIEWS] = "namespace STRING, viewName STRING, isTemporary BOOLEAN",
    };
    lc_catalog_entries entries = {0};
    TRY(list_entries(cx, run, views, &entries));
    TRY(lc_report_start(cx, run->command, columns[run->syntax->verb], report));
    for (size_t i = 0; i < entries.count; i++) {
        const lc_catalog_entry *entry = &entries.items[i];
        const char *text = NULL;
        if (run->syntax->verb == LC_SHOW_TABLES_EXTENDED)
            TRY(information(cx, run, entry, &text));
        TRY(entry->schema ? LC_REPORT(cx, report, entry->schema, entry->name,
                                      *entry->schema ? "false" : "true", text)
                          : LC_REPORT(cx, report, entry->name));
    }
    return LC_OK;
}

lc_status lc_command_show(lc_ctx *cx, lc_command *command, const lc_statement *statement,
                          const lc_names *views)
{
    lc_catalog_run run = lc_catalog_run_make(command, statement);
    SCOPED(lc_builder) report = {0};
    switch (run.syntax->verb) {
    case LC_DESCRIBE_SCHEMA: return lc_command_describe_schema(cx, command, statement);
    case LC_DESCRIBE_TABLE: return lc_command_describe_table(cx, command, statement);
    case LC_SHOW_COLUMNS: return lc_command_show_columns(cx, command, statement);
    case LC_SHOW_PROPERTIES: return lc_command_show_properties(cx, command, statement);
    case LC_SHOW_PARTITIONS: return lc_command_show_partitions(cx, command, statement);
    case LC_SHOW_CREATE: return lc_command_show_create(cx, command, statement);
    case LC_REFRESH_TABLE: /* every statement sees the latest version anyway */
        return lc_describe_name(cx, command, &statement->name, statement->name_at,
                                &(lc_described){0});
    case LC_SHOW_CATALOGS: TRY(show_catalogs(cx, &run, &report)); break;
    case LC_SHOW_CURRENT: TRY(show_current(cx, &run, &report)); break;
    default: TRY(show_entries(cx, &run, views, &report));
    }
    return lc_source_of_builder(cx, &report, &command->rows);
}
