/* optimize.c: OPTIMIZE and REORG. */
#include "table/optimize/optimize.h"

#include <stdlib.h>

#include "command/change.h"
#include "command/report.h"
#include "log/clustering.h"
#include "log/padding.h"
#include "sql/statement/optimize.h"

LC_ERROR_CLASS(DELTA_CLUSTERING_WITH_ZORDER_BY, "42613", LC_BAD_QUERY)
LC_ERROR_CLASS(DELTA_NON_PARTITION_COLUMN_REFERENCE, "42P10", LC_BAD_QUERY)
LC_ERROR_CLASS(DELTA_OPTIMIZE_FULL_NOT_SUPPORTED, "42601", LC_BAD_QUERY)

#define SIZES "STRUCT<min: BIGINT, max: BIGINT, avg: DOUBLE, totalFiles: BIGINT, totalSize: BIGINT>"

static const char columns[] =
    "path STRING, metrics STRUCT<numFilesAdded: BIGINT, numFilesRemoved: BIGINT, "
    "filesAdded: " SIZES ", filesRemoved: " SIZES ", partitionsOptimized: BIGINT, numBins: BIGINT, "
    "numBatches: BIGINT, totalConsideredFiles: BIGINT, totalFilesSkipped: BIGINT, "
    "preserveInsertionOrder: BOOLEAN, numDeletionVectorsRemoved: BIGINT, "
    "numDeletionVectorRowsRemoved: BIGINT, maxBinSpanFiles: BIGINT>";

static lc_status add_sizes(lc_ctx *cx, lc_builder *sizes, int64_t least, int64_t most,
                           int64_t files, int64_t bytes)
{
    lc_builder *field = sizes->children;
    TRY(files ? lc_builder_add_integer(cx, field, least) : lc_builder_add_nulls(cx, field, 1));
    TRY(files ? lc_builder_add_integer(cx, field + 1, most)
              : lc_builder_add_nulls(cx, field + 1, 1));
    TRY(lc_builder_add_double(cx, field + 2, files ? (double)bytes / (double)files : 0));
    TRY(lc_builder_add_integer(cx, field + 3, files));
    TRY(lc_builder_add_integer(cx, field + 4, bytes));
    return lc_builder_end_row(cx, sizes);
}

static lc_status report(lc_ctx *cx, lc_command *command, const lc_optimized *done, bool keeps_order)
{
    const lc_repack_counts *counts = &done->counts;
    const int64_t rest[] = {done->partitions,
                            done->bins,
                            done->bins > 0,
                            done->files_considered,
                            done->files_considered - counts->files_removed,
                            keeps_order,
                            counts->vectors_removed,
                            counts->rows_purged,
                            done->most_files_in_a_bin};
    SCOPED(lc_builder) rows = {0};
    TRY(lc_report_start(cx, command, columns, &rows));
    lc_builder *metrics = &rows.children[1], *field = metrics->children;
    TRY(lc_builder_add_text(cx, &rows.children[0], lc_str_of(command->location)));
    TRY(lc_builder_add_integer(cx, field++, counts->files_added));
    TRY(lc_builder_add_integer(cx, field++, counts->files_removed));
    TRY(add_sizes(cx, field++, counts->smallest_added, counts->largest_added, counts->files_added,
                  counts->bytes_added));
    TRY(add_sizes(cx, field++, done->smallest_removed, done->largest_removed, counts->files_removed,
                  counts->bytes_removed));
    for (size_t i = 0; i < LC_COUNT(rest); i++)
        TRY(lc_builder_add_integer(cx, field++, rest[i]));
    TRY(lc_builder_end_row(cx, metrics));
    TRY(lc_builder_end_row(cx, &rows));
    return lc_source_of_builder(cx, &rows, &command->rows);
}

typedef struct {
    const lc_definition *table;
    const char *other; /* a column that is no partition column */
} column_check;

static bool check_column(void *state, const lc_expr *node)
{
    column_check *check = state;
    if (node->kind == LC_EXPR_COLUMN && lc_partition_position(check->table, node->index) < 0)
        check->other = check->table->schema->fields[node->index].name;
    return true;
}

static lc_status bind_condition(lc_ctx *cx, lc_command *command, const lc_definition *table,
                                const lc_syntax *condition, const lc_expr **out)
{
    lc_binder binder = lc_planner_binder(&command->planner);
    column_check check = {table};
    lc_binder_use_table(&binder, table->schema);
    TRY(lc_bind_predicate(cx, &binder, condition, "WHERE", out));
    lc_expr_walk(*out, check_column, &check);
    if (!check.other)
        return LC_OK;
    return lc_sql_locate(cx,
                         LC_FAIL(cx, DELTA_NON_PARTITION_COLUMN_REFERENCE,
                                 "whole files are rewritten, so WHERE may use only partition "
                                 "columns, and \"%s\" is none",
                                 check.other),
                         condition->at);
}

static lc_status choose_kind(lc_ctx *cx, lc_edit *edit, const lc_optimize_syntax *syntax,
                             lc_optimization *request)
{
    if (syntax->purges) {
        request->kind = LC_OPTIMIZE_PURGE;
        return LC_OK;
    }
    TRY(lc_clustering_columns(cx, &edit->arena, edit->base, &request->columns));
    if (request->columns.count && syntax->zorder_by.count)
        return lc_hint(cx,
                       LC_FAIL(cx, DELTA_CLUSTERING_WITH_ZORDER_BY,
                               "the table is clustered, so OPTIMIZE orders it without ZORDER BY"),
                       "ALTER TABLE … CLUSTER BY changes the columns.");
    if (syntax->is_full && !request->columns.count)
        return LC_FAIL(cx, DELTA_OPTIMIZE_FULL_NOT_SUPPORTED,
                       "OPTIMIZE FULL is for a table that has CLUSTER BY columns");
    request->is_full = syntax->is_full;
    request->kind = request->columns.count    ? LC_OPTIMIZE_CLUSTER
                    : syntax->zorder_by.count ? LC_OPTIMIZE_ZORDER
                                              : LC_OPTIMIZE_COMPACT;
    if (syntax->zorder_by.count)
        request->columns = syntax->zorder_by;
    return LC_OK;
}

static uint64_t size_setting(const lc_command *command, const char *key)
{
    return strtoull(lc_pairs_get(&command->settings, key) ?: "0", NULL, 10);
}

static lc_status attempt(lc_ctx *cx, lc_command *command, const lc_target *target, lc_edit *edit,
                         void *state)
{
    const lc_optimize_syntax *syntax = state;
    lc_optimization request = {
        .file_size = size_setting(command, "spark.databricks.delta.optimize.maxFileSize"),
        .small_size = size_setting(command, "spark.databricks.delta.optimize.minFileSize")};
    lc_optimized done;
    if (syntax->condition)
        TRY(bind_condition(cx, command, target->snapshot->definition, syntax->condition,
                           &request.predicate));
    TRY(choose_kind(cx, edit, syntax, &request));
    TRY(lc_optimize_table(cx, edit, &request, &done));
    if (!done.bins)
        lc_notice(cx, "no file of %s needed to be rewritten", command->location);
    return report(cx, command, &done, !request.columns.count);
}

lc_status lc_command_optimize(lc_ctx *cx, lc_command *command, const lc_statement *statement)
{
    return lc_command_change(
        cx, command,
        &(lc_table_change){&statement->name, "OPTIMIZE", attempt, (void *)statement->syntax});
}
