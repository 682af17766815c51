/* report.c: the page of lochan pipeline report, from the plan and the event log. */
#include <stdlib.h>
#include <string.h>

#include "cli/console.h"
#include "cli/html.h"
#include "cli/pipeline.h"

enum { BARS = 40, BAR_STEP = 6, CHART_HEIGHT = 26 };

static const char style[] =
    "<style>.edge{fill:none;stroke:#888}rect.table{fill:#2a7ab922;stroke:var(--mark)}"
    "rect.other{fill:#8881;stroke:#888;stroke-dasharray:4 3}.name{font-weight:600}.note{opacity:.7}"
    "section{overflow-x:auto}.list th{width:auto}.list td,.list th{padding:.3rem .8rem .3rem 0;"
    "border-bottom:1px solid var(--line);overflow-wrap:normal}.list .n{text-align:right;"
    "white-space:nowrap;font-variant-numeric:tabular-nums}.list small{margin:0}"
    "svg.chart{width:240px;height:28px;display:block}.chart rect{fill:var(--mark)}"
    ".chart.bad rect{fill:#d1603d}</style>\n";

#define EVENTS "(SELECT * FROM default.lochan_event_log WHERE pipeline = :pipeline)"

/* Events in at most BARS steps of equal time; or one step each, while they are that few. */
#define STEPS(event, keys)                                                                       \
    "(SELECT *, CASE WHEN count(*) OVER w <= 40 THEN row_number() OVER (PARTITION BY " keys      \
    " ORDER BY time) - 1 ELSE int(39.999 * (unix_micros(time) - unix_micros(min(time) OVER w)) " \
    "/ (1 + unix_micros(max(time) OVER w) - unix_micros(min(time) OVER w))) END AS step "        \
    "FROM " EVENTS " WHERE event = '" event "' WINDOW w AS (PARTITION BY " keys "))"

#define WHEN(time) "date_format(" time ", 'yyyy-MM-dd HH:mm:ss')"

/* Both series have a table, a name within it, a step, its time, and then numbers. */
enum { TABLE, NAME, STEP, TIME, FIRST_NUMBER };
enum { WRITTEN = FIRST_NUMBER, DROPPED, QUARANTINED, LATE, LAG, LAST_LAG };
enum { CHECKED = FIRST_NUMBER, FAILED, FAILED_PER_MILLION, ACTION };

static const char batches_query[] = "SELECT table_name, '', step, " WHEN(
    "max(time)") ", sum(rows_written), sum(rows_dropped), "
                 "sum(rows_quarantined), sum(rows_late), max(lag_ms), max_by(lag_ms, time) "
                 "FROM " STEPS("batch", "table_name") " GROUP BY table_name, step ORDER BY 1, 3";

static const char expectations_query[] = "SELECT table_name, expectation, step, " WHEN(
    "max(time)") ", sum(rows_checked), "
                 "sum(rows_failed), bigint(ceil(1e6 * sum(rows_failed) / sum(rows_checked))), "
                 "max_by(action, time) FROM " STEPS(
                     "expectation", "table_name, expectation") " GROUP BY table_name, expectation, "
                                                               "step ORDER BY 1, 2, 3";

static const char runs_query[] = "SELECT " WHEN(
    "min(time)") ", coalesce(max(if(event = 'end', CASE WHEN error_class IS NULL "
                 "THEN 'done' WHEN error_class = 'CANCELLED' THEN 'stopped' ELSE 'failed' END, "
                 "NULL)), "
                 "'running, or killed'), format_number(count_if(event = 'batch'), 0), "
                 "format_number(coalesce(sum(rows_written), 0), 0), "
                 "format_number((unix_millis(max(time)) - unix_millis(min(time))) / 1000, 2) || ' "
                 "s' "
                 "FROM " EVENTS " GROUP BY run_id ORDER BY min(time) DESC LIMIT 10";

static const char problems_query[] =
    "SELECT " WHEN("time") ", table_name, coalesce(error_class, action), message FROM " EVENTS
                           " WHERE event IN ('alert', 'failure') ORDER BY time DESC LIMIT 20";

/* A pipeline that has never run has no event log, and so no rows. */
static cli_status ask(cli_run *run, const char *sql, const char *pipeline, cli_sheet *out)
{
    lochan_parameter name = {"pipeline", pipeline, strlen(pipeline)};
    lochan_sql_options options = {sizeof options, .parameters = &name, .parameter_count = 1};
    lochan_result *result = NULL;
    lochan_error *error = NULL;
    if (!lochan_sql(run->connection, sql, &options, &result, &error))
        return cli_sheet_read(run, result, out);
    if (strcmp(error->error_class, "TABLE_OR_VIEW_NOT_FOUND") != 0)
        return cli_fail(run, error);
    lochan_error_free(error);
    return CLI_DONE;
}

/* ---- Series ---- */

typedef struct {
    const cli_sheet *sheet;
    size_t first, end;
} series;

static long long number_at(series rows, size_t row, size_t column)
{
    return strtoll(cli_sheet_row(rows.sheet, row)[column] ?: "0", NULL, 10);
}

/* The table's first series from row `from` on. */
static series find_series(const cli_sheet *sheet, const char *table, size_t from)
{
    while (from < sheet->rows && strcmp(cli_sheet_row(sheet, from)[TABLE], table) != 0)
        from++;
    series found = {sheet, from, from};
    while (found.end < sheet->rows && strcmp(cli_sheet_row(sheet, found.end)[TABLE], table) == 0 &&
           strcmp(cli_sheet_row(sheet, found.end)[NAME], cli_sheet_row(sheet, from)[NAME]) == 0)
        found.end++;
    return found;
}

static long long total_of(series rows, size_t column)
{
    long long total = 0;
    for (size_t row = rows.first; row < rows.end; row++)
        total += number_at(rows, row, column);
    return total;
}

static void put_percent(cli_text *page, long long per_million)
{
    cli_text_format(page, per_million && per_million < 100 ? "&lt;0.01%%" : "%.2f%%",
                    (double)per_million / 1e4);
}

typedef void number_format(cli_text *text, long long number);

static void put_cell(cli_text *page, number_format *format, long long number)
{
    cli_text_put(page, "<td class=n>");
    format(page, number);
}

static void put_chart(cli_text *page, series rows, size_t column, number_format *format)
{
    long long most = 1;
    for (size_t row = rows.first; row < rows.end; row++)
        most = number_at(rows, row, column) > most ? number_at(rows, row, column) : most;
    cli_text_format(page, "<td><svg class='chart%s' viewBox='0 0 %d %d' role=img>",
                    format == put_percent ? " bad" : "", BARS * BAR_STEP, CHART_HEIGHT + 2);
    for (size_t row = rows.first; row < rows.end; row++) {
        long long value = number_at(rows, row, column);
        int height = 1 + (int)((double)value / (double)most * CHART_HEIGHT);
        cli_text_format(page, "<rect x=%lld y=%d width=%d height=%d><title>%s: ",
                        number_at(rows, row, STEP) * BAR_STEP, CHART_HEIGHT + 2 - height,
                        BAR_STEP - 1, height, cli_sheet_row(rows.sheet, row)[TIME]);
        format(page, value);
        cli_text_put(page, "</title></rect>");
    }
    cli_text_put(page, "</svg>");
}

/* ---- Sections ---- */

/* A heading that starts with # is over numbers. */
static void begin_list(cli_text *page, const char *title, const char *const *headings)
{
    cli_text_format(page, "<section class=wide><h2>%s</h2>\n<table class=list><tr>", title);
    for (; *headings; headings++)
        cli_text_format(page, **headings == '#' ? "<th class=n>%s" : "<th>%s",
                        *headings + (**headings == '#'));
}

#define BEGIN_LIST(page, title, ...) begin_list(page, title, (const char *[]){__VA_ARGS__, NULL})
#define END_LIST "</table></section>\n"

static void begin_row(cli_text *page, const char *name, const char *note)
{
    cli_text_put(page, "\n<tr><td>");
    cli_html_text(page, name);
    if (note)
        cli_html_element(page, "small", note);
}

static void put_tables(cli_text *page, const cli_sheet *plan, const cli_sheet *batches)
{
    BEGIN_LIST(page, "Rows", "table", "#written", "#dropped", "#quarantined", "#late",
               "written over time");
    for (size_t i = 0; i < plan->rows; i++) {
        const char *const *row = cli_sheet_row(plan, i);
        series rows = find_series(batches, row[CLI_PLAN_NAME], 0);
        if (!row[CLI_PLAN_STRATEGY])
            continue;
        begin_row(page, row[CLI_PLAN_NAME], row[CLI_PLAN_COMMENT]);
        for (size_t column = WRITTEN; column <= LATE; column++)
            put_cell(page, cli_text_number, total_of(rows, column));
        put_chart(page, rows, WRITTEN, cli_text_number);
    }
    cli_text_put(page, END_LIST);
}

static void put_updates(cli_text *page, const cli_sheet *plan, const cli_sheet *batches)
{
    BEGIN_LIST(page, "Updates", "table", "how", "#last batch", "#lag", "lag over time");
    for (size_t i = 0; i < plan->rows; i++) {
        const char *const *row = cli_sheet_row(plan, i);
        series rows = find_series(batches, row[CLI_PLAN_NAME], 0);
        if (!row[CLI_PLAN_STRATEGY])
            continue;
        begin_row(page, row[CLI_PLAN_NAME], NULL);
        cli_text_format(page, "<td>%s", row[CLI_PLAN_STRATEGY]);
        cli_html_element(page, "small", row[CLI_PLAN_REASON]);
        if (rows.first == rows.end) {
            cli_text_put(page, "<td class=n>never<td><td>");
            continue;
        }
        cli_text_format(page, "<td class=n>%s", cli_sheet_row(batches, rows.end - 1)[TIME]);
        put_cell(page, cli_text_duration, number_at(rows, rows.end - 1, LAST_LAG));
        put_chart(page, rows, LAG, cli_text_duration);
    }
    cli_text_put(page, END_LIST);
}

static void put_expectations(cli_text *page, const cli_sheet *sheet)
{
    BEGIN_LIST(page, "Expectations", "expectation", "on violation", "#checked", "#failed", "#share",
               "share over time");
    for (series rows = {sheet}; rows.end < sheet->rows;) {
        const char *const *first = cli_sheet_row(sheet, rows.end);
        rows = find_series(sheet, first[TABLE], rows.end);
        long long checked = total_of(rows, CHECKED), failed = total_of(rows, FAILED);
        begin_row(page, first[NAME], first[TABLE]);
        cli_html_element(page, "td", cli_sheet_row(sheet, rows.end - 1)[ACTION]);
        put_cell(page, cli_text_number, checked);
        put_cell(page, cli_text_number, failed);
        put_cell(page, put_percent,
                 failed ? 1 + (long long)(999999.0 * (double)failed / (double)checked) : 0);
        put_chart(page, rows, FAILED_PER_MILLION, put_percent);
    }
    cli_text_put(page, END_LIST);
}

static void put_rows(cli_text *page, const cli_sheet *sheet, size_t first_number)
{
    for (size_t row = 0; row < sheet->rows; row++) {
        cli_text_put(page, "\n<tr>");
        for (size_t column = 0; column < sheet->width; column++) {
            cli_text_put(page, column >= first_number ? "<td class=n>" : "<td>");
            cli_html_text(page, cli_sheet_row(sheet, row)[column] ?: "");
        }
    }
    cli_text_put(page, END_LIST);
}

static cli_status count_rows(cli_run *run, const char *location, cli_text *out)
{
    CLI_TEXT sql = {0};
    CLI_SHEET count = {0};
    cli_text_put(&sql, "SELECT count(*) FROM ");
    cli_text_quote_table(&sql, location);
    cli_status status = ask(run, sql.bytes, "", &count);
    if (count.rows)
        cli_text_count(out, strtoull(*cli_sheet_row(&count, 0), NULL, 10), "row");
    return status;
}

static cli_status put_graph(cli_run *run, cli_text *page, const cli_sheet *plan)
{
    char **counts = cli_allocate(plan->rows, sizeof *counts);
    cli_status status = CLI_DONE;
    for (size_t i = 0; i < plan->rows; i++) {
        const char *location = cli_sheet_row(plan, i)[CLI_PLAN_LOCATION];
        cli_text count = {0};
        if (location && status == CLI_DONE)
            status = count_rows(run, location, &count);
        counts[i] = count.bytes;
    }
    cli_text_put(page, "<section class=wide><h2>Graph</h2>\n");
    cli_graph_draw(page, plan, (const char *const *)counts);
    cli_text_put(page, "</section>\n");
    for (size_t i = 0; i < plan->rows; i++)
        free(counts[i]);
    free(counts);
    return status;
}

cli_status cli_report_save(cli_run *run, const cli_sheet *plan, const char *path)
{
    const char *name = cli_sheet_row(plan, 0)[CLI_PLAN_PIPELINE];
    CLI_TEXT page = {0};
    CLI_SHEET batches = {0};
    CLI_SHEET expectations = {0};
    CLI_SHEET runs = {0};
    CLI_SHEET problems = {0};
    run->is_silent = true;
    cli_html_begin(&page, name);
    cli_text_put(&page, style);
    cli_status status = ask(run, batches_query, name, &batches);
    status = status ?: ask(run, expectations_query, name, &expectations);
    status = status ?: ask(run, runs_query, name, &runs);
    status = status ?: ask(run, problems_query, name, &problems);
    status = status ?: put_graph(run, &page, plan);
    if (status != CLI_DONE)
        return status;
    if (problems.rows) {
        BEGIN_LIST(&page, "Alerts and failures", "time", "table", "kind", "message");
        put_rows(&page, &problems, problems.width);
    }
    put_tables(&page, plan, &batches);
    if (expectations.rows)
        put_expectations(&page, &expectations);
    put_updates(&page, plan, &batches);
    BEGIN_LIST(&page, "Runs", "started", "outcome", "#batches", "#rows written", "#took");
    put_rows(&page, &runs, 2);
    return cli_html_save(run, &page, path);
}
