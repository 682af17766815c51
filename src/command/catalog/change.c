/* change.c: each change of the catalog is planned on its latest version, and is one commit. */
#include "command/catalog/commands.h"
#include "log/schema.h"

lc_catalog_run lc_catalog_run_make(lc_command *command, const lc_statement *statement)
{
    lc_planner *planner = &command->planner;
    return (lc_catalog_run){command,
                            statement,
                            statement->syntax,
                            planner,
                            planner->table.arena,
                            planner->environment->settings.schema};
}

lc_status lc_catalog_run_find(lc_ctx *cx, lc_catalog_run *run, bool may_be_new,
                              lc_catalog_entry *out, bool *found)
{
    lc_table_place place;
    lc_status status = lc_planner_find(cx, run->planner, &run->statement->name, &place);
    *out = place.entry;
    *found = place.registered;
    if (status && LC_FAILED_WITH(cx, SCHEMA_NOT_FOUND) && run->statement->if_exists)
        return LC_OK;
    TRY(status);
    if (!place.catalog)
        return LC_FAIL(cx, UNSUPPORTED_FEATURE,
                       "this statement works on a name in the warehouse, and \"%s\" is a path",
                       place.location);
    if (*found || may_be_new || run->statement->if_exists)
        return LC_OK;
    return lc_catalog_not_found(cx, place.catalog, out);
}

lc_status lc_catalog_run_describe(lc_ctx *cx, lc_catalog_run *run, lc_catalog_entry *entry)
{
    const lc_pairs *given = &run->syntax->properties;
    lc_pairs kept = {0};
    for (size_t i = 0; i < entry->properties.count; i++) {
        bool is_given = false;
        for (size_t j = 0; j < given->count; j++)
            is_given |= strcmp(given->items[j].key, entry->properties.items[i].key) == 0;
        if (!is_given)
            TRY(LC_ARENA_PUSH(cx, run->arena, &kept, entry->properties.items[i]));
    }
    for (size_t i = 0; i < given->count; i++)
        if (given->items[i].value)
            TRY(LC_ARENA_PUSH(cx, run->arena, &kept, given->items[i]));
    entry->properties = kept;
    if (run->syntax->comment || run->syntax->sets_comment)
        entry->comment = run->syntax->comment;
    return LC_OK;
}

lc_status lc_entry_set_columns(lc_ctx *cx, lc_arena *arena, const lc_type *schema,
                               const lc_names *names, lc_catalog_entry *entry)
{
    if (names->count && names->count != schema->field_count)
        return LC_FAIL(cx, ASSIGNMENT_ARITY_MISMATCH, "%zu column names are given for %zu columns",
                       names->count, schema->field_count);
    lc_lookup lookup = {0};
    for (size_t i = 0; i < schema->field_count; i++) {
        const lc_field *field = &schema->fields[i];
        lc_catalog_column column = {names->count ? names->items[i] : field->name,
                                    .source = field->name};
        TRY(LC_LOOKUP_NAMES(cx, arena, &lookup, entry->columns.items, name, i));
        LC_FOR_NAMED (j, &lookup, column.name, i)
            if (lc_name_equal(entry->columns.items[j].name, column.name))
                return LC_FAIL(cx, COLUMN_ALREADY_EXISTS,
                               "\"%s\" would have two columns called \"%s\"", entry->name,
                               column.name);
        SCOPED(lc_bytes) type = lc_bytes_make(cx);
        lc_type_print(&type, field->type);
        TRY(lc_bytes_keep(cx, &type, arena, &column.type));
        TRY(lc_field_get(cx, arena, field, "comment", &column.comment));
        TRY(LC_ARENA_PUSH(cx, arena, &entry->columns, column));
    }
    return LC_OK;
}

lc_status lc_plan_rename(lc_ctx *cx, lc_catalog *catalog, void *state, lc_catalog_change *change)
{
    lc_catalog_run *run = state;
    lc_catalog_entry entry, renamed;
    bool found;
    TRY(lc_catalog_run_find(cx, run, false, &entry, &found));
    if (!found)
        return LC_OK;
    if ((entry.kind == LC_ENTRY_VIEW) != (run->syntax->verb == LC_RENAME_VIEW))
        return LC_FAIL(cx, WRONG_COMMAND_FOR_OBJECT_TYPE, "\"%s.%s\" is renamed by ALTER %s",
                       entry.schema, entry.name, entry.query ? "VIEW" : "TABLE");
    TRY(lc_catalog_locate(cx, catalog, entry.schema, &run->syntax->other, run->arena, &renamed,
                          &found));
    if (found)
        return lc_catalog_already_exists(cx, &renamed);
    TRY(LC_ARENA_PUSH(cx, run->arena, &change->remove, entry));
    entry.schema = renamed.schema;
    entry.name = renamed.name;
    return LC_ARENA_PUSH(cx, run->arena, &change->put, entry);
}

static lc_status plan_annotation(lc_ctx *cx, lc_catalog *catalog, void *state,
                                 lc_catalog_change *change)
{
    (void)catalog;
    lc_catalog_run *run = state;
    lc_catalog_entry entry;
    bool found;
    TRY(lc_catalog_run_find(cx, run, false, &entry, &found));
    if (!found || entry.kind != LC_ENTRY_FILES)
        return LC_FAIL(cx, WRONG_COMMAND_FOR_OBJECT_TYPE, "\"%s.%s\" is no longer a table of files",
                       entry.schema, entry.name);
    TRY(lc_catalog_run_describe(cx, run, &entry));
    return LC_ARENA_PUSH(cx, run->arena, &change->put, entry);
}

lc_status lc_command_annotate_file_table(lc_ctx *cx, lc_command *command,
                                         const lc_statement *statement, const lc_pairs *properties)
{
    lc_catalog_syntax syntax = {0};
    lc_catalog_run run = lc_catalog_run_make(command, statement);
    lc_catalog *catalog;
    run.syntax = &syntax;
    for (size_t i = 0; i < properties->count; i++) {
        if (strcmp(properties->items[i].key, "comment") == 0) {
            syntax.sets_comment = true;
            syntax.comment = properties->items[i].value;
        } else {
            TRY(LC_ARENA_PUSH(cx, run.arena, &syntax.properties, properties->items[i]));
        }
    }
    TRY(lc_planner_catalog(cx, run.planner, &catalog));
    return lc_catalog_commit(cx, catalog, plan_annotation, &run);
}

lc_status lc_command_change_catalog(lc_ctx *cx, lc_command *command, const lc_statement *statement)
{
    static lc_catalog_plan *const plans[] = {
        [LC_CREATE_SCHEMA] = lc_plan_create_schema,
        [LC_ALTER_SCHEMA] = lc_plan_alter_schema,
        [LC_DROP_SCHEMA] = lc_plan_drop_schema,
        [LC_CREATE_STORED_VIEW] = lc_plan_create_view,
        [LC_REDEFINE_VIEW] = lc_plan_create_view,
        [LC_ALTER_VIEW] = lc_plan_alter_view,
        [LC_DROP_TABLE] = lc_plan_drop,
        [LC_DROP_VIEW] = lc_plan_drop,
        [LC_RENAME_TABLE] = lc_plan_rename,
        [LC_RENAME_VIEW] = lc_plan_rename,
    };
    lc_catalog_run run = lc_catalog_run_make(command, statement);
    lc_catalog *catalog;
    TRY(lc_planner_catalog(cx, run.planner, &catalog));
    TRY(lc_catalog_commit(cx, catalog, plans[run.syntax->verb], &run));
    return lc_delete_dropped(cx, catalog, &run);
}
