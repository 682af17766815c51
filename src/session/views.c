/* views.c: the names that are the session's own: temporary views and the current schema. */
#include "command/catalog/commands.h"
#include "session/session.h"

static ptrdiff_t position_of(const lc_session *session, const char *name)
{
    for (size_t i = 0; i < session->views.count; i++)
        if (lc_name_equal(session->views.items[i]->view.name, name))
            return (ptrdiff_t)i;
    return -1;
}

const lc_temp_view *lc_session_find_view(void *session, const char *name)
{
    ptrdiff_t at = position_of(session, name);
    return at < 0 ? NULL : &((lc_session *)session)->views.items[at]->view;
}

void lc_session_suggest_view(void *session, lc_suggestion *near)
{
    const lc_session *self = session;
    for (size_t i = 0; i < self->views.count; i++)
        lc_suggest(near, self->views.items[i]->view.name);
}

static void destroy_view(void *block)
{
    lc_arena_release(&((lc_stored_view *)block)->arena);
}

static lc_status store_view(lc_ctx *cx, const lc_statement *statement, lc_stored_view *stored)
{
    lc_temp_view *view = &stored->view;
    TRY(lc_arena_copy(cx, &stored->arena, statement->name.items[0], &view->name));
    TRY(lc_arena_copy(cx, &stored->arena, statement->view.text, &view->text));
    for (size_t i = 0; i < statement->view.columns.count; i++) {
        TRY(LC_ARENA_PUSH(cx, &stored->arena, &view->columns, NULL));
        TRY(lc_arena_copy(cx, &stored->arena, statement->view.columns.items[i],
                          &view->columns.items[i]));
    }
    return LC_OK;
}

static lc_status store_settings(lc_ctx *cx, const lc_expr_settings *now, lc_stored_view *stored)
{
    lc_expr_settings *kept;
    TRY(LC_NEW(cx, &stored->arena, 1, &kept));
    *kept = (lc_expr_settings){now->zone, now->ansi_off};
    stored->view.settings = kept;
    TRY(lc_arena_copy(cx, &stored->arena, now->schema ?: LC_DEFAULT_SCHEMA, &kept->schema));
    return kept->zone ? lc_arena_hold(cx, &stored->arena, kept->zone) : LC_OK;
}

lc_status lc_session_create_view(lc_ctx *cx, lc_session *session, lc_command *command,
                                 const lc_statement *statement)
{
    if (statement->name.count != 1)
        return LC_FAIL(cx, INVALID_SCHEMA_OR_RELATION_NAME,
                       "a temporary view belongs to no schema, so its name has one part");
    ptrdiff_t at = position_of(session, statement->name.items[0]);
    if (at >= 0 && !statement->or_replace)
        return lc_hint(cx,
                       LC_FAIL(cx, TEMP_TABLE_OR_VIEW_ALREADY_EXISTS,
                               "the view \"%s\" already exists", statement->name.items[0]),
                       "Use CREATE OR REPLACE TEMPORARY VIEW.");
    SCOPED_BLOCK lc_stored_view *stored = NULL;
    const lc_type *schema;
    TRY(LC_ALLOC_OBJECT(cx, destroy_view, &stored));
    TRY(store_view(cx, statement, stored));
    TRY(store_settings(cx, &command->planner.environment->settings, stored));
    TRY(lc_plan_view_schema(cx, &command->planner, &stored->view, &schema));
    for (size_t i = 0; i < schema->field_count; i++)
        if (lc_type_namesake(schema, i) >= 0)
            return LC_FAIL(cx, COLUMN_ALREADY_EXISTS,
                           "the view would have two columns called \"%s\"", schema->fields[i].name);
    if (at < 0)
        return LC_PUSH(cx, &session->views, LC_MOVE(&stored));
    lc_drop(session->views.items[at]);
    session->views.items[at] = LC_MOVE(&stored);
    return LC_OK;
}

static lc_status rename_view(lc_ctx *cx, lc_session *session, lc_stored_view *stored,
                             const lc_names *name)
{
    if (name->count != 1)
        return LC_FAIL(cx, INVALID_SCHEMA_OR_RELATION_NAME,
                       "a temporary view belongs to no schema, so its name has one part");
    if (position_of(session, name->items[0]) >= 0)
        return LC_FAIL(cx, TEMP_TABLE_OR_VIEW_ALREADY_EXISTS, "the view \"%s\" already exists",
                       name->items[0]);
    const char *copy;
    TRY(lc_arena_copy(cx, &stored->arena, name->items[0], &copy));
    stored->view.name = copy;
    return LC_OK;
}

/* A temporary view hides a table of its name from DROP and ALTER too. */
lc_status lc_session_change_catalog(lc_ctx *cx, lc_session *session, lc_command *command,
                                    const lc_statement *statement)
{
    const lc_catalog_syntax *syntax = statement->syntax;
    const lc_names *name = &statement->name;
    ptrdiff_t at = name->count == 1 ? position_of(session, name->items[0]) : -1;
    if (at < 0)
        return lc_command_change_catalog(cx, command, statement);
    lc_statement replacement = *statement;
    switch (syntax->verb) {
    case LC_DROP_TABLE:
    case LC_DROP_VIEW:
        lc_drop(session->views.items[at]);
        session->views.items[at] = session->views.items[--session->views.count];
        return LC_OK;
    case LC_RENAME_TABLE:
    case LC_RENAME_VIEW: return rename_view(cx, session, session->views.items[at], &syntax->other);
    case LC_REDEFINE_VIEW:
        replacement.or_replace = true;
        return lc_session_create_view(cx, session, command, &replacement);
    case LC_ALTER_VIEW:
        return LC_FAIL(cx, UNSUPPORTED_FEATURE,
                       "\"%s\" is a temporary view, which has no comment or properties",
                       name->items[0]);
    default: return lc_command_change_catalog(cx, command, statement);
    }
}

lc_status lc_session_show(lc_ctx *cx, lc_session *session, lc_command *command,
                          const lc_statement *statement)
{
    lc_names views = {0};
    for (size_t i = 0; i < session->views.count; i++)
        TRY(LC_ARENA_PUSH(cx, command->planner.table.arena, &views,
                          session->views.items[i]->view.name));
    lc_names_sort(&views);
    return lc_command_show(cx, command, statement, &views);
}

lc_status lc_session_use(lc_ctx *cx, lc_session *session, lc_command *command,
                         const lc_statement *statement)
{
    lc_arena *arena = command->planner.table.arena;
    const char *name;
    char *copy;
    lc_catalog *catalog;
    TRY(lc_catalog_schema_name(cx, arena, NULL, &statement->name, &name));
    TRY(lc_planner_catalog(cx, &command->planner, &catalog));
    TRY(lc_catalog_refresh(cx, catalog));
    if (strcmp(name, LC_CATALOG_NAME) == 0 && !lc_catalog_find(catalog, NULL, name))
        name = LC_DEFAULT_SCHEMA;
    TRY(lc_catalog_schema(cx, catalog, name, arena, &(lc_catalog_entry){0}));
    TRY(lc_text_block(cx, name, &copy));
    lc_drop(session->schema);
    session->schema = copy;
    return LC_OK;
}
