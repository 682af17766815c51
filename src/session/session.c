/* session.c: a session's life, and what each statement takes from it. */
#include "session/session.h"

#include <stdlib.h>

#include "session/transaction.h"
#include "store/location.h"
#include "table/optimize/auto.h"

lc_status lc_text_block(lc_ctx *cx, const char *text, char **out)
{
    *out = NULL;
    if (!text)
        return LC_OK;
    TRY(LC_ALLOC(cx, strlen(text) + 1, out));
    memcpy(*out, text, strlen(text) + 1);
    return LC_OK;
}

static void destroy_session(void *block)
{
    lc_session *session = block;
    lc_session_roll_back(session);
    for (size_t i = 0; i < LC_MOST_SETTINGS; i++)
        lc_drop(session->settings[i]);
    for (size_t i = 0; i < session->views.count; i++)
        lc_drop(session->views.items[i]);
    lc_drop(session->views.items);
    lc_catalog_release(&session->catalog);
    lc_drop(session->warehouse);
    lc_drop(session->schema);
    lc_drop(session->zone);
    lc_drop(session->store);
    lc_drop(session->first_store);
    lc_drop(session->user);
    lc_drop(session->engine);
}

lc_status lc_session_open(lc_ctx *cx, lc_engine *engine, const char *warehouse, lc_session **out)
{
    SCOPED(lc_arena) arena = {0};
    SCOPED_BLOCK lc_session *session = NULL;
    TRY(LC_ALLOC_OBJECT(cx, destroy_session, &session));
    session->engine = lc_retain(engine);
    TRY(lc_session_open_storage(cx, session, &(lc_pairs){0}));
    if (warehouse)
        TRY_CTX(cx, lc_location_resolve(cx, &arena, warehouse, &warehouse), "the warehouse");
    TRY(lc_text_block(cx, warehouse, &session->warehouse));
    *out = LC_MOVE(&session);
    return LC_OK;
}

/* The default warehouse follows the environment and the current folder. A catalog that may have
 * been deleted since the last statement is not trusted, so each statement reads it afresh. */
static lc_status open_catalog(lc_ctx *cx, void *state, lc_catalog **out)
{
    lc_session *session = state;
    *out = &session->catalog;
    if (session->catalog.warehouse)
        return LC_OK;
    const char *warehouse = session->warehouse ? session->warehouse : getenv("LOCHAN_WAREHOUSE");
    session->catalog.store = session->store;
    return lc_location_resolve(cx, &session->catalog.arena,
                               warehouse && *warehouse ? warehouse : "lochan-warehouse",
                               &session->catalog.warehouse);
}

lc_status lc_session_prepare(lc_ctx *cx, lc_session *session, lc_environment *environment,
                             lc_command *command)
{
    lc_arena *arena = command->planner.table.arena;
    lc_catalog_release(&session->catalog);
    environment->store = session->store;
    TRY(lc_arena_hold(cx, arena, session->store));
    environment->open_catalog = open_catalog;
    environment->find_view = lc_session_find_view;
    environment->suggest_view = lc_session_suggest_view;
    environment->session = session;
    environment->refuses_paths = session->is_catalog_only;
    environment->open_txn = command->defaults.settings.open_txn = session->transaction;
    environment->no_skipping =
        strcmp(lc_session_setting(session, LC_SETTING_SKIPPING), "false") == 0;
    environment->settings = (lc_expr_settings){
        .zone = session->zone,
        .ansi_off = strcmp(lc_session_setting(session, LC_SETTING_ANSI), "false") == 0,
        .now = lc_now_micros(cx)};
    TRY(lc_arena_copy(cx, arena, session->schema, &environment->settings.schema));
    command->planner.environment = environment;
    command->defaults.settings.zone = session->zone;
    if (session->settings[LC_SETTING_BATCH_ROWS])
        cx->runtime->batch_rows = strtoull(session->settings[LC_SETTING_BATCH_ROWS], NULL, 10);
    cx->runtime->forces_spill =
        strcmp(lc_session_setting(session, LC_SETTING_FORCE_SPILL), "true") == 0;
    TRY(lc_arena_copy(cx, arena, session->settings[LC_SETTING_CODEC],
                      &command->defaults.settings.files.codec));
    TRY(lc_arena_copy(cx, arena, session->settings[LC_SETTING_USER_METADATA],
                      &command->defaults.settings.user_metadata));
    TRY(lc_session_settings(cx, session, arena, &command->settings));
    command->defaults.settings.auto_compact = lc_auto_compaction_of(&command->settings);
    return session->zone ? lc_arena_hold(cx, arena, session->zone) : LC_OK;
}
