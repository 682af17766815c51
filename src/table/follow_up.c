/* follow_up.c: the list of chores. */
#include "table/follow_up.h"

#include <inttypes.h>

#include "log/properties.h"
#include "table/optimize/auto.h"
#include "table/upkeep/expire.h"
#include "table/upkeep/manifest.h"

LC_MUST_USE static lc_status update_manifests(lc_ctx *cx, const lc_committed *commit)
{
    if (!lc_property_flag(&commit->snapshot->definition->metadata, LC_MANIFEST_PROPERTY, false))
        return LC_OK;
    return lc_manifests_update(cx, commit->snapshot);
}

LC_MUST_USE static lc_status clean_log(lc_ctx *cx, const lc_committed *commit)
{
    SCOPED(lc_expired) expired = {0};
    int asked = commit->edit->settings.cleans_log;
    if (!commit->has_checkpoint ||
        !(asked ? asked > 0
                : lc_property_flag(&commit->snapshot->definition->metadata,
                                   "delta.enableExpiredLogCleanup", true)))
        return LC_OK;
    TRY(lc_expired_find(cx, commit->snapshot, true, &expired));
    lc_progress_expect(cx, (uint64_t)lc_folder_tally(&expired.folder, &expired.picks).bytes);
    return lc_expired_delete(cx, commit->snapshot, &expired);
}

/* Each finds out for itself whether it is due. */
static const struct {
    lc_status (*run)(lc_ctx *cx, const lc_committed *commit);
    const char *failure;
} chores[] = {
    {update_manifests, "its symlink manifests were not written"},
    {clean_log, "its log was not cleaned"},
    /* Last, since it makes the next version, with chores of its own. */
    {lc_auto_compact, "its small files were not compacted"},
};

void lc_follow_up(lc_ctx *cx, const lc_committed *commit)
{
    for (size_t i = 0; i < LC_COUNT(chores); i++)
        if (chores[i].run(cx, commit))
            lc_warn(cx, "version %" PRId64 " was committed, but %s: %s", commit->snapshot->version,
                    chores[i].failure, cx->error.message);
}
