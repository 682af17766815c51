/* definition.c: SHOW CREATE TABLE. Running what it prints gives a table of the same definition. */
#include "command/catalog/commands.h"
#include "log/features.h"
#include "log/lengths.h"
#include "log/properties.h"
#include "log/schema.h"
#include "log/stored.h"

static void print_comment(lc_bytes *out, const char *before, const char *comment)
{
    if (!comment)
        return;
    lc_bytes_printf(out, "%sCOMMENT ", before);
    lc_sql_quote(out, lc_str_of(comment));
}

static lc_status print_field(lc_ctx *cx, lc_arena *arena, lc_bytes *out, const lc_field *field,
                             const char *separator);

static lc_status print_type(lc_ctx *cx, lc_arena *arena, lc_bytes *out, const lc_type *type)
{
    if (type->kind != LC_STRUCT && type->kind != LC_ARRAY && type->kind != LC_MAP) {
        lc_type_print(out, type);
        return LC_OK;
    }
    bool is_struct = type->kind == LC_STRUCT;
    lc_bytes_add_text(out, is_struct ? "STRUCT<" : type->kind == LC_MAP ? "MAP<" : "ARRAY<");
    for (size_t i = 0; i < type->field_count; i++) {
        lc_bytes_add_text(out, i ? ", " : "");
        TRY(is_struct ? print_field(cx, arena, out, &type->fields[i], ": ")
                      : print_type(cx, arena, out, type->fields[i].type));
    }
    lc_bytes_add_char(out, '>');
    return LC_OK;
}

static lc_status print_field(lc_ctx *cx, lc_arena *arena, lc_bytes *out, const lc_field *field,
                             const char *separator)
{
    enum { DECLARED, GENERATED, FALLBACK, START, STEP, EXPLICIT, COMMENT, KEYS };
    static const char *const keys[KEYS] = {
        LC_LENGTH_KEY,        LC_GENERATION_KEY,        LC_DEFAULT_KEY, LC_IDENTITY_START_KEY,
        LC_IDENTITY_STEP_KEY, LC_IDENTITY_EXPLICIT_KEY, "comment"};
    const char *values[KEYS];
    for (size_t i = 0; i < KEYS; i++)
        TRY(lc_field_get(cx, arena, field, keys[i], &values[i]));
    lc_name_print(out, field->name);
    lc_bytes_add_text(out, separator);
    if (values[DECLARED])
        lc_bytes_add_text(out, values[DECLARED]);
    else
        TRY(print_type(cx, arena, out, field->type));
    if (field->required)
        lc_bytes_add_text(out, " NOT NULL");
    if (values[GENERATED])
        lc_bytes_printf(out, " GENERATED ALWAYS AS (%s)", values[GENERATED]);
    if (values[START] && values[STEP])
        lc_bytes_printf(out, " GENERATED %s AS IDENTITY (START WITH %s INCREMENT BY %s)",
                        values[EXPLICIT] && *values[EXPLICIT] == 't' ? "BY DEFAULT" : "ALWAYS",
                        values[START], values[STEP]);
    if (values[FALLBACK])
        lc_bytes_printf(out, " DEFAULT %s", values[FALLBACK]);
    print_comment(out, " ", values[COMMENT]);
    return LC_OK;
}

/* What the table keeps for itself, or what another clause says. */
static bool is_derived(const char *key)
{
    return lc_property_is_internal(key) || lc_property_suffix(key, LC_CONSTRAINT_PREFIX) ||
           strcmp(key, LC_FEATURE_PREFIX "clustering") == 0;
}

static void print_pairs(lc_bytes *out, const char *clause, const lc_pairs *pairs)
{
    bool any = false;
    for (const lc_pair *pair = pairs->items; pair < pairs->items + pairs->count; pair++) {
        if (is_derived(pair->key))
            continue;
        lc_bytes_printf(out, any ? ",\n  " : "\n%s (\n  ", clause);
        lc_sql_quote(out, lc_str_of(pair->key));
        lc_bytes_add_text(out, " = ");
        lc_sql_quote(out, lc_str_of(pair->value));
        any = true;
    }
    lc_bytes_add_text(out, any ? ")" : "");
}

static void print_names(lc_bytes *out, const char *clause, const lc_names *names, bool are_quoted)
{
    for (size_t i = 0; i < names->count; i++) {
        lc_bytes_printf(out, i ? ", " : "\n%s (", clause);
        (are_quoted ? lc_bytes_add_text : lc_name_print)(out, names->items[i]);
    }
    lc_bytes_add_text(out, names->count ? ")" : "");
}

static void print_view(lc_bytes *out, const lc_described *view)
{
    const lc_catalog_entry *entry = &view->place.entry;
    for (size_t i = 0; i < entry->columns.count; i++) {
        lc_bytes_add_text(out, i ? ",\n  " : " (\n  ");
        lc_name_print(out, entry->columns.items[i].name);
        print_comment(out, " ", entry->columns.items[i].comment);
    }
    lc_bytes_add_char(out, ')');
    print_comment(out, "\n", view->comment);
    print_pairs(out, "TBLPROPERTIES", &view->properties);
    lc_bytes_printf(out, "\nAS %s", entry->query);
}

static lc_status print_table(lc_ctx *cx, lc_arena *arena, lc_bytes *out, const lc_described *table)
{
    const lc_catalog_entry *entry = &table->place.entry;
    lc_pairs options = {0};
    for (size_t i = 0; i < table->schema->field_count; i++) {
        lc_bytes_add_text(out, i ? ",\n  " : " (\n  ");
        TRY(print_field(cx, arena, out, &table->schema->fields[i], " "));
    }
    for (size_t i = 0; i < table->properties.count; i++) {
        const lc_pair *pair = &table->properties.items[i];
        const char *constraint = lc_property_suffix(pair->key, LC_CONSTRAINT_PREFIX);
        if (!constraint)
            continue;
        lc_bytes_add_text(out, ",\n  CONSTRAINT ");
        lc_name_print(out, constraint);
        lc_bytes_printf(out, " CHECK (%s)", pair->value);
    }
    lc_bytes_printf(out, ")\nUSING %s", table->snapshot ? "delta" : lc_catalog_entry_format(entry));
    for (size_t i = 0; i < entry->options.count; i++)
        if (strcmp(entry->options.items[i].key, "format") != 0)
            TRY(LC_ARENA_PUSH(cx, arena, &options, entry->options.items[i]));
    print_pairs(out, "OPTIONS", &options);
    if (table->snapshot)
        print_names(out, "PARTITIONED BY", &table->snapshot->definition->metadata.partition_columns,
                    false);
    print_names(out, "CLUSTER BY", &table->clustering, true);
    print_comment(out, "\n", table->comment);
    if (table->place.catalog && !entry->managed) {
        lc_bytes_add_text(out, "\nLOCATION ");
        lc_sql_quote(out, lc_str_of(entry->location));
    }
    print_pairs(out, "TBLPROPERTIES", &table->properties);
    return LC_OK;
}

lc_status lc_command_show_create(lc_ctx *cx, lc_command *command, const lc_statement *statement)
{
    lc_arena *arena = command->planner.table.arena;
    SCOPED(lc_bytes) text = lc_bytes_make(cx);
    SCOPED(lc_builder) report = {0};
    lc_described table;
    const lc_catalog_entry *entry = &table.place.entry;
    const char *sql;
    TRY(lc_describe_name(cx, command, &statement->name, statement->name_at, &table));
    if (!table.place.catalog && !table.snapshot)
        return LC_FAIL(cx, WRONG_COMMAND_FOR_OBJECT_TYPE, "\"%s\" has no stored definition",
                       statement->name.items[statement->name.count - 1]);
    lc_bytes_add_text(&text, entry->query ? "CREATE VIEW " : "CREATE TABLE ");
    lc_name_print(&text, entry->schema ?: "delta");
    lc_bytes_add_char(&text, '.');
    lc_name_print(&text, entry->name ?: table.place.location);
    if (entry->query)
        print_view(&text, &table);
    else
        TRY(print_table(cx, arena, &text, &table));
    TRY(lc_bytes_keep(cx, &text, arena, &sql));
    TRY(lc_report_start(cx, command, "createtab_stmt STRING", &report));
    TRY(LC_REPORT(cx, &report, sql));
    return lc_source_of_builder(cx, &report, &command->rows);
}
