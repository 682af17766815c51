/* view.c: CREATE VIEW and ALTER VIEW. */
#include "command/catalog/commands.h"
#include "store/location.h"

static lc_status not_a_view(lc_ctx *cx, const lc_catalog_entry *entry)
{
    return LC_FAIL(cx, WRONG_COMMAND_FOR_OBJECT_TYPE, "\"%s.%s\" is a table, not a view",
                   entry->schema, entry->name);
}

static lc_status record_context(lc_ctx *cx, const lc_catalog_run *run, lc_pairs *out)
{
    const lc_expr_settings *settings = &run->planner->environment->settings;
    lc_pair pairs[] = {{"schema", run->current ?: LC_DEFAULT_SCHEMA},
                       {"timeZone", lc_zone_name(settings->zone)},
                       {"ansi", settings->ansi_off ? "false" : "true"},
                       {"folder"}};
    TRY(lc_location_resolve(cx, run->arena, ".", &pairs[3].value));
    for (size_t i = 0; i < LC_COUNT(pairs); i++)
        TRY(LC_ARENA_PUSH(cx, run->arena, out, pairs[i]));
    if (run->planner->environment->refuses_paths)
        TRY(LC_ARENA_PUSH(cx, run->arena, out, (lc_pair){"catalogOnly", "true"}));
    return LC_OK;
}

static lc_status bind_columns(lc_ctx *cx, lc_catalog_run *run, lc_catalog_entry *view)
{
    const lc_type *schema;
    run->planner->hidden_view = NULL;
    lc_status status = lc_plan_stored_schema(cx, run->planner, view, &schema);
    if (run->planner->hidden_view && (!status || status == LC_NOT_FOUND))
        return lc_hint(cx,
                       LC_FAIL(cx, INVALID_TEMP_OBJ_REFERENCE,
                               "the view \"%s\" would outlive the temporary view \"%s\" that it "
                               "reads",
                               view->name, run->planner->hidden_view),
                       "Make it a TEMPORARY VIEW too.");
    TRY(status);
    TRY(lc_entry_set_columns(cx, run->arena, schema, &run->statement->view.columns, view));
    TRY(lc_stored_note_fields(cx, run->arena, schema, view));
    for (size_t i = 0; i < run->syntax->column_comments.count; i++)
        view->columns.items[i].comment = run->syntax->column_comments.items[i];
    return LC_OK;
}

lc_status lc_plan_create_view(lc_ctx *cx, lc_catalog *catalog, void *state,
                              lc_catalog_change *change)
{
    (void)catalog;
    lc_catalog_run *run = state;
    const lc_statement *statement = run->statement;
    bool redefines = run->syntax->verb == LC_REDEFINE_VIEW, found;
    lc_catalog_entry old;
    TRY(lc_catalog_run_find(cx, run, !redefines, &old, &found));
    if (found && !redefines && !statement->or_replace)
        return statement->if_not_exists ? LC_OK : lc_catalog_already_exists(cx, &old);
    if (found && old.kind != LC_ENTRY_VIEW)
        return not_a_view(cx, &old);
    lc_catalog_entry view = {LC_ENTRY_VIEW, old.schema, old.name, .query = statement->view.text};
    if (redefines) {
        view.comment = old.comment;
        view.properties = old.properties;
    }
    TRY(lc_catalog_run_describe(cx, run, &view));
    TRY(record_context(cx, run, &view.options));
    TRY(bind_columns(cx, run, &view));
    return LC_ARENA_PUSH(cx, run->arena, &change->put, view);
}

lc_status lc_plan_alter_view(lc_ctx *cx, lc_catalog *catalog, void *state,
                             lc_catalog_change *change)
{
    (void)catalog;
    lc_catalog_run *run = state;
    lc_catalog_entry view;
    bool found;
    TRY(lc_catalog_run_find(cx, run, false, &view, &found));
    if (view.kind != LC_ENTRY_VIEW)
        return not_a_view(cx, &view);
    TRY(lc_catalog_run_describe(cx, run, &view));
    return LC_ARENA_PUSH(cx, run->arena, &change->put, view);
}
