/* storage.c: a session's storage options, which SET knows as lochan.storage.KEY. A router never
 * changes, so each new value makes a new one, and whatever is open keeps the one it had. */
#include "command/report.h"
#include "session/session.h"
#include "store/location.h"
#include "store/options.h"

static const char prefix[] = "lochan.storage.";

static void use_router(lc_session *session, lc_store *router)
{
    lc_drop(session->store);
    session->store = router;
}

lc_status lc_session_open_storage(lc_ctx *cx, lc_session *session, const lc_pairs *options)
{
    lc_drop_variable(&session->first_store);
    TRY(lc_routing_open(cx, session->engine->stores, options, &session->first_store));
    lc_session_reset_storage(session);
    return LC_OK;
}

void lc_session_reset_storage(lc_session *session)
{
    use_router(session, lc_retain(session->first_store));
}

const char *lc_storage_option_of(const char *key)
{
    lc_str start = {key, strlen(prefix)};
    return strlen(key) > start.size && lc_str_is_word(start, prefix) ? key + start.size : NULL;
}

lc_status lc_session_set_storage(lc_ctx *cx, lc_session *session, const char *option,
                                 const char *value)
{
    lc_store *router;
    if (!value)
        value = lc_pairs_get(lc_routing_options(session->first_store), option);
    TRY(lc_routing_vary(cx, session->store, option, value, &router));
    use_router(session, router);
    return LC_OK;
}

lc_status lc_session_report_storage(lc_ctx *cx, const lc_session *session, const char *option,
                                    lc_builder *report)
{
    const lc_pairs *options = lc_routing_options(session->store);
    SCOPED(lc_arena) arena = {0};
    if (option)
        TRY(lc_option_check(cx, option, NULL));
    for (size_t i = 0; i < (option ? 1 : options->count); i++) {
        const char *name = option ? option : options->items[i].key, *key, *value;
        TRY(lc_arena_printf(cx, &arena, &key, "%s%s", prefix, name));
        TRY(lc_arena_copy(cx, &arena, lc_option_shown(name, lc_pairs_get(options, name)), &value));
        if (value)
            lc_location_redact((char *)value);
        TRY(LC_REPORT(cx, report, key, value));
    }
    return LC_OK;
}
