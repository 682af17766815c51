/* history.c: what a statement did, under Delta-Spark's names. */
#include "base/json.h"
#include "command/dml/dml.h"
#include "command/report.h"

static lc_status record_clauses(lc_ctx *cx, const lc_dml *dml, lc_when when)
{
    static const char *const names[] = {"matchedPredicates", "notMatchedPredicates",
                                        "notMatchedBySourcePredicates"};
    static const char *const actions[] = {"delete", "update", "insert"};
    SCOPED(lc_bytes) json = lc_bytes_make(cx);
    lc_str text;
    lc_bytes_add_char(&json, '[');
    for (size_t i = 0; i < dml->clauses.count; i++) {
        const lc_dml_clause *clause = &dml->clauses.items[i];
        lc_pair members[] = {{"predicate", clause->condition_text},
                             {"actionType", actions[clause->syntax->then]}};
        size_t first = !clause->condition_text;
        if (clause->syntax->when != when)
            continue;
        lc_json_add_comma(&json);
        lc_json_add_pairs(&json, &(lc_pairs){members + first, LC_COUNT(members) - first});
    }
    lc_bytes_add_char(&json, ']');
    TRY(lc_bytes_view(cx, &json, &text));
    return lc_edit_parameter(cx, dml->edit, names[when], text.data);
}

typedef struct {
    const char *name;
    int64_t value;
} metric;

static lc_status record_metrics(lc_ctx *cx, lc_edit *edit, const metric *metrics, size_t count)
{
    for (size_t i = 0; i < count; i++)
        TRY(lc_edit_metric(cx, edit, metrics[i].name, metrics[i].value));
    return LC_OK;
}

static lc_status record_merge(lc_ctx *cx, const lc_dml *dml, const lc_dml_counts *counts)
{
    const lc_rewrite_counts *did = &counts->rewrite;
    const metric metrics[] = {
        {"numSourceRows", (int64_t)dml->spool_rows},
        {"numTargetRowsInserted", did->rows_inserted},
        {"numTargetRowsUpdated", did->rows_updated},
        {"numTargetRowsMatchedUpdated", did->rows_updated - counts->unmatched_updated},
        {"numTargetRowsNotMatchedBySourceUpdated", counts->unmatched_updated},
        {"numTargetRowsDeleted", did->rows_deleted},
        {"numTargetRowsMatchedDeleted", did->rows_deleted - counts->unmatched_deleted},
        {"numTargetRowsNotMatchedBySourceDeleted", counts->unmatched_deleted},
        {"numTargetRowsCopied", did->rows_copied},
        {"numOutputRows", did->rows_inserted + did->rows_updated + did->rows_copied},
        {"numTargetFilesBeforeSkipping", counts->files_before},
        {"numTargetFilesAfterSkipping", did->files_scanned},
        {"numTargetFilesAdded", did->files_added},
        {"numTargetFilesRemoved", did->files_removed},
        {"numTargetBytesAdded", did->bytes_added},
        {"numTargetBytesRemoved", did->bytes_removed},
        {"numTargetChangeFilesAdded", did->change_files},
        {"numTargetDeletionVectorsAdded", did->vectors_added},
        {"numTargetDeletionVectorsRemoved", did->vectors_removed},
        {"numTargetDeletionVectorsUpdated", did->vectors_updated},
        {"materializeSourceTimeMs", counts->source_millis},
    };
    for (lc_when when = 0; when < LC_WHEN_COUNT; when++)
        TRY(record_clauses(cx, dml, when));
    return record_metrics(cx, dml->edit, metrics, LC_COUNT(metrics));
}

static lc_status record_plain(lc_ctx *cx, const lc_dml *dml, const lc_rewrite_counts *did)
{
    const metric metrics[] = {
        {dml->kind == LC_STATEMENT_DELETE ? "numDeletedRows" : "numUpdatedRows",
         did->rows_deleted + did->rows_updated},
        {"numCopiedRows", did->rows_copied},
        {"numAddedFiles", did->files_added},
        {"numRemovedFiles", did->files_removed},
        {"numAddedBytes", did->bytes_added},
        {"numRemovedBytes", did->bytes_removed},
        {"numAddedChangeFiles", did->change_files},
        {"numDeletionVectorsAdded", did->vectors_added},
        {"numDeletionVectorsRemoved", did->vectors_removed},
        {"numDeletionVectorsUpdated", did->vectors_updated},
    };
    return record_metrics(cx, dml->edit, metrics, LC_COUNT(metrics));
}

lc_status lc_dml_record_history(lc_ctx *cx, const lc_dml *dml, const lc_dml_counts *counts)
{
    const char *predicate = dml->condition_text;
    if (!predicate && dml->kind == LC_STATEMENT_DELETE)
        predicate = "true";
    const metric times[] = {{"executionTimeMs", counts->total_millis},
                            {"scanTimeMs", counts->scan_millis},
                            {"rewriteTimeMs", counts->rewrite.millis}};
    TRY(lc_edit_list_parameter(cx, dml->edit, "predicate",
                               &(lc_names){&predicate, predicate != NULL}));
    TRY(dml->kind == LC_STATEMENT_MERGE ? record_merge(cx, dml, counts)
                                        : record_plain(cx, dml, &counts->rewrite));
    return record_metrics(cx, dml->edit, times, LC_COUNT(times));
}

lc_status lc_dml_report(lc_ctx *cx, lc_command *command, lc_statement_kind kind,
                        const lc_rewrite_counts *counts)
{
    const int64_t values[] = {counts->rows_updated + counts->rows_deleted + counts->rows_inserted,
                              counts->rows_updated, counts->rows_deleted, counts->rows_inserted};
    SCOPED(lc_builder) report = {0};
    TRY(lc_report_start(cx, command,
                        kind == LC_STATEMENT_MERGE
                            ? "num_affected_rows BIGINT, num_updated_rows BIGINT, "
                              "num_deleted_rows BIGINT, num_inserted_rows BIGINT"
                            : "num_affected_rows BIGINT",
                        &report));
    for (size_t i = 0; i < LC_MIN(report.child_count, LC_COUNT(values)); i++)
        TRY(lc_builder_add_integer(cx, &report.children[i], values[i]));
    TRY(lc_builder_end_row(cx, &report));
    return lc_source_of_builder(cx, &report, &command->rows);
}
