/* information.c: the tables of information_schema. Their rows are made when a query names them. */
#include <stdio.h>

#include "log/padding.h"
#include "log/schema.h"
#include "plan/bind/bind.h"
#include "vector/rows.h"

typedef struct {
    lc_planner *planner;
    lc_builder *rows;
} listing;

#define ADD_ROW(...) \
    lc_builder_add_texts(cx, self->rows, (const char *const[]){LC_CATALOG_NAME, __VA_ARGS__})

/* One table that cannot be read must not hide the others: that is a warning, and *out is NULL. */
static lc_status open_definition(lc_ctx *cx, listing *self, const lc_catalog_entry *entry,
                                 const lc_definition **out)
{
    const lc_snapshot *snapshot;
    *out = NULL;
    if (entry->kind != LC_ENTRY_TABLE)
        return LC_OK;
    lc_status status =
        lc_planner_snapshot(cx, self->planner, &(lc_table_place){entry->location}, &snapshot);
    if (status != LC_NOT_FOUND && status != LC_CORRUPT && status != LC_UNSUPPORTED) {
        *out = status ? NULL : snapshot->definition;
        return status;
    }
    lc_warn(cx, "\"%s.%s\" is listed without its columns and comment: %s", entry->schema,
            entry->name, cx->error.message);
    return LC_OK;
}

static lc_status add_schema(lc_ctx *cx, listing *self, const lc_catalog_entry *entry)
{
    return entry->schema ? LC_OK : ADD_ROW(entry->name, entry->comment);
}

static lc_status add_table(lc_ctx *cx, listing *self, const lc_catalog_entry *entry)
{
    const lc_definition *table;
    if (!entry->schema)
        return LC_OK;
    TRY(open_definition(cx, self, entry, &table));
    const char *format = lc_catalog_entry_format(entry);
    char upper[16] = "";
    for (size_t i = 0; format && format[i] && i + 1 < sizeof upper; i++)
        upper[i] = (char)(format[i] & ~0x20);
    return ADD_ROW(entry->schema, entry->name, lc_catalog_entry_type(entry),
                   entry->kind == LC_ENTRY_TABLE ? "YES" : "NO",
                   table ? table->metadata.description : entry->comment, format ? upper : NULL,
                   entry->location);
}

static lc_status add_view(lc_ctx *cx, listing *self, const lc_catalog_entry *entry)
{
    return entry->query ? ADD_ROW(entry->schema, entry->name, entry->query) : LC_OK;
}

static lc_status add_column(lc_ctx *cx, listing *self, const lc_catalog_entry *entry,
                            const lc_field *field, size_t index, ptrdiff_t partition)
{
    lc_arena *arena = self->planner->table.arena;
    SCOPED(lc_bytes) text = lc_bytes_make(cx);
    const char *full, *type, *comment, *fallback, *generation;
    char numbers[4][24];
    lc_type_print_simple(&text, field->type);
    TRY(lc_bytes_keep(cx, &text, arena, &full));
    text.size = 0;
    lc_type_print(&text, field->type);
    TRY(lc_bytes_keep(cx, &text, arena, &type));
    TRY(lc_arena_text(cx, arena, (lc_str){type, strcspn(type, "(< ")}, &type));
    TRY(lc_field_get(cx, arena, field, "comment", &comment));
    TRY(lc_field_get(cx, arena, field, "CURRENT_DEFAULT", &fallback));
    TRY(lc_field_get(cx, arena, field, "delta.generationExpression", &generation));
    bool is_decimal = field->type->kind == LC_DECIMAL;
    (void)snprintf(numbers[0], sizeof *numbers, "%zu", index + 1);
    (void)snprintf(numbers[1], sizeof *numbers, "%d", field->type->precision);
    (void)snprintf(numbers[2], sizeof *numbers, "%d", field->type->scale);
    (void)snprintf(numbers[3], sizeof *numbers, "%td", partition);
    return ADD_ROW(entry->schema, entry->name, field->name, numbers[0], fallback,
                   field->required ? "NO" : "YES", type, full, is_decimal ? numbers[1] : NULL,
                   is_decimal ? numbers[2] : NULL, generation, partition < 0 ? NULL : numbers[3],
                   comment);
}

static lc_status add_columns(lc_ctx *cx, listing *self, const lc_catalog_entry *entry)
{
    const lc_definition *table;
    const lc_type *schema;
    TRY(open_definition(cx, self, entry, &table));
    if (table)
        schema = table->schema;
    else if (entry->columns.count)
        TRY(lc_stored_columns(cx, self->planner->table.arena, entry, &schema));
    else
        return LC_OK;
    for (size_t i = 0; i < schema->field_count; i++)
        TRY(add_column(cx, self, entry, &schema->fields[i], i,
                       table ? lc_partition_position(table, i) : -1));
    return LC_OK;
}

#define OF_TABLE "table_catalog STRING, table_schema STRING, table_name STRING, "

static const struct {
    const char *name, *columns;
    lc_status (*add)(lc_ctx *cx, listing *self, const lc_catalog_entry *entry);
} tables[] = {
    {"schemata", "catalog_name STRING, schema_name STRING, `comment` STRING", add_schema},
    {"tables",
     OF_TABLE "table_type STRING, is_insertable_into STRING, `comment` STRING, "
              "data_source_format STRING, storage_path STRING",
     add_table},
    {"views", OF_TABLE "view_definition STRING", add_view},
    {"columns",
     OF_TABLE "column_name STRING, ordinal_position INT, column_default STRING, "
              "is_nullable STRING, data_type STRING, full_data_type STRING, "
              "numeric_precision INT, numeric_scale INT, generation_expression STRING, "
              "partition_index INT, `comment` STRING",
     add_columns},
};

/* ---- Choosing by name, since each table that is listed has its log read ---- */

static const lc_field name_fields[] = {{"table_catalog", LC_TYPE(LC_STRING)},
                                       {"table_schema", LC_TYPE(LC_STRING)},
                                       {"table_name", LC_TYPE(LC_STRING)}};
static const lc_type name_type = {LC_STRUCT, .field_count = LC_COUNT(name_fields),
                                  .fields = name_fields};

/* The conjuncts that need only the names. Whatever is wrong with another is found later. */
static lc_status find_name_tests(lc_ctx *cx, const lc_planner *planner, const lc_syntax *where,
                                 lc_exprs *out)
{
    lc_binder binder = lc_planner_binder(planner);
    const lc_expr *test;
    if (where->kind == LC_SYNTAX_AND) {
        for (size_t i = 0; i < where->args.count; i++)
            TRY(find_name_tests(cx, planner, where->args.items[i], out));
        return LC_OK;
    }
    lc_binder_use_table(&binder, &name_type);
    lc_status status = lc_bind_predicate(cx, &binder, where, "WHERE", &test);
    if (status)
        return status == LC_NO_MEMORY ? status : LC_OK;
    return test->is_volatile ? LC_OK : LC_ARENA_PUSH(cx, binder.arena, out, test);
}

static lc_status may_pass(lc_ctx *cx, const lc_exprs *tests, const lc_catalog_entry *entry,
                          bool *out)
{
    SCOPED(lc_builder) names = {0};
    SCOPED(lc_batch) row = {0};
    *out = true;
    if (!tests->count || !entry->schema)
        return LC_OK;
    TRY(lc_builder_init(cx, &names, &name_type));
    TRY(lc_builder_add_texts(cx, &names,
                             (const char *const[]){LC_CATALOG_NAME, entry->schema, entry->name}));
    TRY(lc_builder_finish_batch(cx, &names, &row));
    for (size_t i = 0; i < tests->count && *out; i++) {
        uint32_t passed[LC_PADDING];
        size_t count;
        /* One that fails is the query's own to run into. */
        *out = lc_expr_select(cx, tests->items[i], &row, passed, &count) || count;
    }
    return LC_OK;
}

/* ---- Binding ---- */

static void destroy_rows(void *block)
{
    lc_one_shot *rows = block;
    lc_batches_release(&rows->kept);
    lc_drop(rows->source);
}

static lc_status bind_table(lc_ctx *cx, lc_planner *planner, lc_catalog *catalog, size_t which,
                            const lc_syntax *where, lc_scope *out)
{
    lc_arena *arena = planner->table.arena;
    SCOPED(lc_builder) rows = {0};
    lc_catalog_entries entries = {0};
    lc_exprs tests = {0};
    const lc_type *schema;
    TRY(lc_parse_columns(cx, arena, lc_str_of(tables[which].columns), &schema));
    TRY(lc_builder_init(cx, &rows, schema));
    TRY(lc_catalog_list(cx, catalog, NULL, arena, &entries));
    for (size_t i = 0, schemas = entries.count; i < schemas; i++)
        TRY(lc_catalog_list(cx, catalog, entries.items[i].name, arena, &entries));
    if (where)
        TRY(find_name_tests(cx, planner, where, &tests));
    for (size_t i = 0; i < entries.count; i++) {
        bool is_wanted;
        TRY(may_pass(cx, &tests, &entries.items[i], &is_wanted));
        if (is_wanted)
            TRY(tables[which].add(cx, &(listing){planner, &rows}, &entries.items[i]));
    }

    SCOPED_BLOCK lc_one_shot *kept = NULL;
    TRY(LC_ALLOC_OBJECT(cx, destroy_rows, &kept));
    TRY(lc_arena_hold(cx, arena, kept));
    TRY(lc_source_of_builder(cx, &rows, &kept->source));
    kept->readers = 1; /* so that a plan may read them again */
    lc_named_input input = {tables[which].name, kept};
    TRY(lc_bind_input(cx, planner, &input, out));
    lc_names qualifier = {0};
    TRY(LC_ARENA_PUSH(cx, arena, &qualifier, "information_schema"));
    TRY(LC_ARENA_PUSH(cx, arena, &qualifier, input.name));
    return lc_scope_rename(cx, out, qualifier, &(lc_names){0});
}

lc_status lc_bind_information(lc_ctx *cx, lc_planner *planner, const lc_names *name,
                              const lc_syntax *where, lc_scope *out, bool *found)
{
    size_t count = name->count;
    lc_catalog *catalog;
    *found = false;
    if (count < 2 || !lc_name_equal(name->items[count - 2], "information_schema") ||
        (count > 2 && (count > 3 || !lc_name_equal(name->items[0], LC_CATALOG_NAME))))
        return LC_OK;
    TRY(lc_planner_catalog(cx, planner, &catalog));
    TRY(lc_catalog_refresh(cx, catalog));
    *found = !lc_catalog_find(catalog, NULL, "information_schema");
    if (!*found)
        return LC_OK;
    for (size_t i = 0; i < LC_COUNT(tables); i++)
        if (lc_name_equal(name->items[count - 1], tables[i].name))
            return bind_table(cx, planner, catalog, i, where, out);
    return lc_hint(cx,
                   LC_FAIL(cx, TABLE_OR_VIEW_NOT_FOUND, "information_schema has no table \"%s\"",
                           name->items[count - 1]),
                   "It has schemata, tables, views and columns.");
}
