/* auto.c: a compaction of its own, in the version after the commit's. */
#include "table/optimize/auto.h"

#include <stdlib.h>

#include "log/properties.h"
#include "table/optimize/optimize.h"

#define PREFIX "spark.databricks.delta.autoCompact."

lc_auto_compaction lc_auto_compaction_of(const lc_pairs *settings)
{
    const char *enabled = lc_pairs_get(settings, PREFIX "enabled");
    return (lc_auto_compaction){
        .mode = !enabled                       ? 0
                : strcmp(enabled, "true") == 0 ? 1
                                               : -1,
        .fewest_files = strtoll(lc_pairs_get(settings, PREFIX "minNumFiles") ?: "0", NULL, 10),
        .file_size = strtoull(lc_pairs_get(settings, PREFIX "maxFileSize") ?: "0", NULL, 10)};
}

static bool is_due(const lc_committed *commit)
{
    const lc_metadata *metadata = &commit->snapshot->definition->metadata;
    const lc_edit *edit = commit->edit;
    const char *operation = edit->commit.operation;
    int asked = edit->settings.auto_compact.mode;
    if (!lc_txn_count(edit->txn).files_added || strcmp(operation, "OPTIMIZE") == 0 ||
        strcmp(operation, "REORG") == 0 || strcmp(operation, "ERASE") == 0)
        return false;
    return asked ? asked > 0
                 : lc_property_flag(metadata, "delta.autoOptimize.autoCompact",
                                    lc_property_flag(metadata, "delta.autoOptimize", false));
}

lc_status lc_auto_compact(lc_ctx *cx, const lc_committed *commit)
{
    if (!is_due(commit))
        return LC_OK;
    const lc_write_settings *given = &commit->edit->settings;
    const lc_snapshot *table = commit->snapshot;
    lc_write_settings settings = {given->files, given->zone, .no_checkpoint = given->no_checkpoint};
    lc_optimization request = {LC_OPTIMIZE_AUTO, .file_size = given->auto_compact.file_size,
                               .fewest_files = given->auto_compact.fewest_files};
    SCOPED(lc_edit) edit = {0};
    SCOPED(lc_write_result) result = {0};
    settings.files.target_file_size = 0;
    TRY(lc_edit_begin(cx, table->store, table->location, table, &settings, &edit));
    TRY(lc_optimize_table(cx, &edit, &request, &(lc_optimized){0}));
    lc_status status = lc_edit_commit(cx, &edit, &result);
    /* A rival has changed those files, and will find for itself whether compaction is due. */
    return status == LC_CONFLICT ? LC_OK : status;
}
