/* follow_up.c: the list of chores. */
#include "table/follow_up.h"

#include <inttypes.h>

#include "log/properties.h"

LC_MUST_USE static lc_status update_manifests(lc_ctx *cx, const lc_committed *commit)
{
    if (lc_property_flag(&commit->snapshot->definition->metadata,
                         "delta.compatibility.symlinkFormatManifest.enabled", false))
        lc_warn(cx, "the symlink manifests of \"%s\" are out of date: lochan does not write them",
                commit->snapshot->location);
    return LC_OK;
}

/* Each finds out for itself whether it is due. */
static const struct {
    lc_status (*run)(lc_ctx *cx, const lc_committed *commit);
    const char *failure;
} chores[] = {
    {update_manifests, "its symlink manifests were not written"},
};

void lc_follow_up(lc_ctx *cx, const lc_committed *commit)
{
    for (size_t i = 0; i < LC_COUNT(chores); i++)
        if (chores[i].run(cx, commit))
            lc_warn(cx, "version %" PRId64 " was committed, but %s: %s", commit->snapshot->version,
                    chores[i].failure, cx->error.message);
}
