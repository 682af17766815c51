/* presence.c: the empty file by which a writer shows itself. */
#include "log/presence.h"

#include <stdio.h>

#include "log/segment.h"
#include "store/errors.h"

#define SUFFIX ".writing.tmp"

lc_status lc_presence_show(lc_ctx *cx, const lc_log *log, lc_presence *out)
{
    char id[LC_UUID_SIZE], name[1 + LC_UUID_SIZE + sizeof SUFFIX];
    lc_random_uuid(cx, id);
    snprintf(name, sizeof name, ".%s" SUFFIX, id);
    *out = (lc_presence){cx, lc_retain(log)};
    TRY(lc_log_locate(cx, log, name, &out->location));
    lc_status status = lc_store_put_hint(cx, log->store, out->location, LC_STR(""));
    if (status != LC_UNKNOWN_OUTCOME) /* which would pass for the outcome of a commit */
        return status == LC_EXISTS ? LC_OK : status;
    lc_error cause = cx->error;
    return LC_FAIL(cx, IO_ERROR, "%s", cause.message);
}

lc_status lc_presence_enter(lc_ctx *cx, const lc_snapshot *snapshot, lc_presence *out)
{
    SCOPED_BLOCK lc_snapshot *latest = NULL;
    TRY(lc_presence_show(cx, snapshot->segment->log, out));
    TRY(lc_snapshot_advance(cx, snapshot, &latest));
    if (lc_snapshot_continues(latest, snapshot))
        return LC_OK;
    return LC_FAIL(cx, DELTA_MISSING_DELTA_TABLE, "the table at \"%s\" is no longer there",
                   snapshot->location);
}

/* One that stays behind goes with the next clean-up of the log. */
void lc_presence_release(lc_presence *presence)
{
    if (presence->location) {
        lc_store *store = presence->log->store;
        const char *location = presence->location;
        lc_error cause = presence->cx->error;
        store->remove(presence->cx, store, presence->log->table, &location, 1);
        presence->cx->error = cause;
    }
    lc_drop(presence->location);
    lc_drop(presence->log);
}

bool lc_is_presence_file(const char *name)
{
    return lc_str_ends_with(lc_str_of(name), SUFFIX);
}
