/* explain.c: EXPLAIN [ANALYZE], a row for each line of the plan. */
#include <inttypes.h>

#include "command/explain.h"
#include "command/report.h"

static void add_size(lc_bytes *out, uint64_t bytes)
{
    static const char *const units[] = {"B", "KB", "MB", "GB", "TB"};
    size_t unit = 0;
    for (; bytes >= 10240 && unit + 1 < LC_COUNT(units); unit++)
        bytes = (bytes + 512) / 1024;
    lc_bytes_printf(out, "%" PRIu64 " %s", bytes, units[unit]);
}

static lc_status add_line(lc_ctx *cx, lc_builder *report, lc_bytes *line, size_t indent)
{
    lc_str text;
    TRY(lc_bytes_view(cx, line, &text));
    TRY(LC_REPORT(cx, report, text.data));
    line->size = 0;
    lc_bytes_printf(line, "%*s", (int)indent, "");
    return LC_OK;
}

static lc_status add_cache_counters(lc_ctx *cx, lc_builder *report, lc_bytes *line, size_t indent,
                                    const lc_cache_counters *cache)
{
    lc_bytes_add_text(line, "cache: ");
    add_size(line, cache->bytes_hit);
    lc_bytes_add_text(line, " hit, ");
    add_size(line, cache->bytes_fetched);
    lc_bytes_add_text(line, " fetched");
    TRY(add_line(cx, report, line, indent));
    lc_bytes_printf(
        line,
        "decoded chunks: %" PRIu64 " hit in memory, %" PRIu64 " hit on disk, %" PRIu64 " added",
        (uint64_t)cache->memory_hits, (uint64_t)cache->disk_hits, (uint64_t)cache->misses);
    return add_line(cx, report, line, indent);
}

static lc_status add_counters(lc_ctx *cx, lc_builder *report, lc_bytes *line, size_t indent,
                              const lc_scan_counters *scan)
{
    const struct {
        const char *name;
        uint64_t read, skipped;
    } levels[] = {{"files", scan->files_read, scan->files_skipped},
                  {"row groups", scan->parquet.row_groups_read, scan->parquet.row_groups_skipped},
                  {"pages", scan->parquet.pages_read, scan->parquet.pages_skipped}};
    for (size_t i = 0; i < LC_COUNT(levels); i++) {
        lc_bytes_printf(line, "%s: %" PRIu64 " read, %" PRIu64 " skipped", levels[i].name,
                        levels[i].read, levels[i].skipped);
        TRY(add_line(cx, report, line, indent));
    }
    lc_bytes_add_text(line, "bytes: ");
    add_size(line, scan->parquet.bytes_read);
    lc_bytes_add_text(line, " read, ");
    add_size(line, scan->parquet.bytes_skipped);
    lc_bytes_add_text(line, " skipped");
    TRY(add_line(cx, report, line, indent));
    return scan->cache.files ? add_cache_counters(cx, report, line, indent, &scan->cache) : LC_OK;
}

static lc_status add_node(lc_ctx *cx, lc_builder *report, const lc_column_table *table,
                          const lc_plan *plan, size_t indent)
{
    SCOPED(lc_bytes) line = lc_bytes_make(cx);
    const lc_profile *profile = plan->profile;
    lc_bytes_printf(&line, "%*s", (int)indent, "");
    lc_plan_describe(&line, table, plan);
    if (profile) {
        uint64_t rows = profile->rows, tenths = profile->nanos / 100000;
        lc_bytes_printf(&line, "  (%" PRIu64 " row%s, %" PRIu64 ".%" PRIu64 " ms)", rows,
                        rows == 1 ? "" : "s", tenths / 10, tenths % 10);
    }
    TRY(add_line(cx, report, &line, indent + 4));
    if (profile && plan->kind == LC_PLAN_SCAN && plan->target->dataset)
        TRY(add_counters(cx, report, &line, indent + 4, &profile->scan));
    for (size_t i = 0; i < plan->inputs.count; i++)
        TRY(add_node(cx, report, table, plan->inputs.items[i], indent + 2));
    return LC_OK;
}

lc_status lc_command_show_plan(lc_ctx *cx, lc_command *command, const char *heading,
                               const lc_plan *plan)
{
    SCOPED(lc_builder) report = {0};
    TRY(lc_report_start(cx, command, "plan STRING", &report));
    if (heading)
        TRY(LC_REPORT(cx, &report, heading));
    TRY(add_node(cx, &report, &command->planner.table, plan, heading ? 2 : 0));
    return lc_source_of_builder(cx, &report, &command->rows);
}

lc_status lc_command_explain(lc_ctx *cx, lc_command *command, const lc_statement *statement)
{
    lc_statement_kind kind = statement->inner->kind;
    if (kind == LC_STATEMENT_DELETE || kind == LC_STATEMENT_UPDATE || kind == LC_STATEMENT_MERGE)
        return lc_command_explain_dml(cx, command, statement);
    if (kind != LC_STATEMENT_QUERY)
        return LC_FAIL(cx, UNSUPPORTED_FEATURE,
                       "only a query, DELETE, UPDATE or MERGE can be explained");
    lc_planned planned;
    TRY(lc_plan_query(cx, &command->planner, statement->inner->query, &planned));
    if (statement->analyze) {
        SCOPED_BLOCK lc_source *source = NULL;
        TRY(lc_exec_query(cx, &command->planner, &planned, true, &source));
        TRY(lc_exec_discard(cx, source));
    }
    return lc_command_show_plan(cx, command, NULL, planned.root);
}
