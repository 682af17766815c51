/* auto.c: a compaction of its own, in the version after the commit's. */
#include "table/optimize/auto.h"

#include <stdlib.h>

#include "log/actions.h"
#include "log/commit_reader.h"
#include "log/properties.h"
#include "log/segment.h"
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

/* The keys of the partitions to which a version added files. */
static lc_status find_touched(lc_ctx *cx, const lc_snapshot *table, lc_map *out)
{
    static const lc_field fields[] = {{"add", &lc_brief_add_type}};
    static const lc_type kinds = LC_STRUCT_OF(fields);
    SCOPED(lc_actions) actions = {0};
    SCOPED(lc_batch) files = {0};
    SCOPED(lc_bytes) buffer = lc_bytes_make(cx);
    lc_log_file commit = lc_commit_file(table->version);
    if (!table->definition->partition_count)
        return lc_map_add(cx, out, LC_STR(""), NULL, NULL);
    TRY(lc_commit_read(cx, table->segment->log, &commit, &kinds, &actions));
    TRY(lc_files_of_actions(cx, table->definition, actions.of[0], NULL, &files));
    for (size_t row = 0; row < files.rows; row++) {
        lc_str key;
        TRY(lc_partition_key(cx, (lc_numbered_file){&files, row}, &buffer, &key));
        TRY(lc_map_add(cx, out, key, NULL, NULL));
    }
    return LC_OK;
}

/* Whether one of the partitions has enough small files. Most commits end here, so this reads no
 * statistics and keeps no file. */
static lc_status is_crowded(lc_ctx *cx, const lc_snapshot *table, const lc_optimization *request,
                            bool *out)
{
    SCOPED_BLOCK lc_files *files = NULL;
    SCOPED_BLOCK int64_t *counts = NULL;
    SCOPED(lc_bytes) buffer = lc_bytes_make(cx);
    TRY(LC_ALLOC_ZEROED(cx, request->partitions->keys.count + 1, &counts));
    TRY(lc_files_open(cx, table, &(lc_files_request){0}, &files));
    for (*out = false; !*out;) {
        SCOPED(lc_batch) batch = {0};
        TRY(lc_files_next(cx, files, &batch));
        if (!batch.rows)
            break;
        for (size_t row = 0, number; row < batch.rows; row++) {
            lc_str key;
            TRY(lc_partition_key(cx, (lc_numbered_file){&batch, row}, &buffer, &key));
            if ((uint64_t)lc_file_at(&batch, row).size < request->small_size &&
                lc_map_find(request->partitions, key, &number))
                *out |= ++counts[number] >= request->fewest_files;
        }
    }
    return LC_OK;
}

lc_status lc_auto_compact(lc_ctx *cx, const lc_committed *commit)
{
    if (!is_due(commit))
        return LC_OK;
    const lc_write_settings *given = &commit->edit->settings;
    const lc_snapshot *table = commit->snapshot;
    lc_write_settings settings = {given->files, given->zone, .no_checkpoint = given->no_checkpoint};
    SCOPED(lc_map) touched = {0};
    bool has_work;
    lc_optimization request = {LC_OPTIMIZE_AUTO, .partitions = &touched,
                               .file_size = given->auto_compact.file_size,
                               .fewest_files = given->auto_compact.fewest_files};
    SCOPED(lc_edit) edit = {0};
    SCOPED(lc_write_result) result = {0};
    settings.files.target_file_size = 0;
    TRY(lc_edit_begin(cx, table->store, table->location, table, &settings, &edit));
    lc_files_spec spec = lc_edit_files_spec(&edit);
    TRY(lc_optimization_settle(cx, &edit.arena, &spec, &request));
    TRY(find_touched(cx, table, &touched));
    TRY(is_crowded(cx, table, &request, &has_work));
    if (!has_work)
        return LC_OK;
    TRY(lc_optimize_table(cx, &edit, &request, &(lc_optimized){0}));
    lc_status status = lc_edit_commit(cx, &edit, &result);
    /* A rival has changed those files, and will find for itself whether compaction is due. */
    return status == LC_CONFLICT ? LC_OK : status;
}
