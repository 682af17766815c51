/* cache.c: CACHE SELECT and CLEAR CACHE. */
#include "store/cache/cache.h"
#include "command/command.h"

lc_status lc_command_cache(lc_ctx *cx, lc_command *command, const lc_statement *statement)
{
    lc_cache *cache = command->planner.environment->store->cache;
    if (statement->kind == LC_STATEMENT_CLEAR_CACHE) {
        lc_spares_clear(cx->runtime->memory);
        return cache ? lc_cache_purge(cx, cache, NULL) : LC_OK;
    }
    /* Planned either way, so that a mistake in it shows. */
    TRY(lc_command_query(cx, command, statement));
    SCOPED_BLOCK lc_source *rows = LC_MOVE(&command->rows);
    if (cache)
        return lc_exec_discard(cx, rows);
    lc_warn(cx, "nothing was cached, since no cache folder is set: see LOCHAN_CACHE_DIR");
    return LC_OK;
}
