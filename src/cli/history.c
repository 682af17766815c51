#include "cli/output.h"
#include "cli/text.h"

#include <string.h>

/* For people, who look for the commit that did something. Most of DESCRIBE HISTORY's other columns
 * are NULL outside Databricks, and a MERGE has over twenty metrics. */
static const char summary[] =
    "SELECT version, timestamp, operation,"
    "  map_filter(operationParameters, (k, v) -> v NOT IN ('[]', '{}') AND k NOT LIKE "
    "'%Predicates')"
    "    AS operationParameters,"
    "  map_filter(operationMetrics, (k, v) -> v != '0' AND CASE"
    "    WHEN operation = 'MERGE' THEN k RLIKE '^numTargetRows(Inserted|Updated|Deleted)$'"
    "    WHEN exists(map_keys(operationMetrics), key -> key RLIKE "
    "'^num(Output|Updated|Deleted)Rows$')"
    "      THEN k RLIKE '^num(Output|Updated|Deleted)Rows$'"
    "    ELSE k RLIKE '^num(Added|Removed|Restored|Deleted|Converted|Copied)?Files' END) AS "
    "operationMetrics "
    "FROM history";

/* Replaces the result. */
static lochan_status summarize(cli_run *run, lochan_result **result, lochan_error **error)
{
    struct ArrowArrayStream rows;
    lochan_result_stream(*result, &rows);
    lochan_result_close(*result);
    *result = NULL;
    lochan_input history = {"history", &rows};
    lochan_sql_options options = {sizeof options, .inputs = &history, .input_count = 1};
    return lochan_sql(run->connection, summary, &options, result, error);
}

static void put_statement(cli_text *text, const char *location, size_t limit)
{
    cli_text_put(text, "DESCRIBE HISTORY delta.");
    cli_text_quote_name(text, location, strlen(location));
    if (limit)
        cli_text_format(text, " LIMIT %zu", limit);
}

cli_status cli_history(cli_run *run)
{
    lochan_table *table = NULL;
    lochan_error *error = NULL;
    if (lochan_table_open(run->connection, run->arguments->operands.items[0], &table, &error))
        return cli_fail(run, error);
    CLI_TEXT statement = {0};
    put_statement(&statement, lochan_table_location(table), run->arguments->limit);
    lochan_table_close(table);

    lochan_result *result = NULL;
    bool is_for_people = !run->arguments->output && cli_prints_tables(run);
    if (lochan_sql(run->connection, statement.bytes, NULL, &result, &error) ||
        (is_for_people && summarize(run, &result, &error)))
        return cli_fail(run, error);
    cli_status status = cli_deliver(run, result);
    lochan_result_close(result);
    return status;
}
