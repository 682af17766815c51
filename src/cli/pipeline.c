/* pipeline.c: lochan pipeline run, plan and report. */
#include "cli/pipeline.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#ifdef __GLIBC__
#include <malloc.h>
#endif

#include "cli/console.h"
#include "cli/output.h"

typedef struct {
    cli_run *run;
    cli_board board;
} watcher;

static void on_event(void *user, const char *kind, const char *json)
{
    const watcher *self = user;
    const char *command = self->run->arguments->alert;
    self->run->commits += strcmp(kind, "batch") == 0;
    if (command && (strcmp(kind, "alert") == 0 || strcmp(kind, "failure") == 0))
        cli_alert(command, json);
}

static void on_status(void *user, const lochan_pipeline_table *const *tables, size_t count)
{
    cli_board_update(&((watcher *)user)->board, tables, count);
}

/* A heap for each thread would keep the most that the thread ever held. Large blocks are not
 * malloc's, so sharing one costs little. */
static void share_one_heap(void)
{
#ifdef __GLIBC__
    mallopt(M_ARENA_MAX, 1);
#endif
}

static cli_status run_pipeline(cli_run *run, const char *path, lochan_pipeline_options *options)
{
    watcher self = {run};
    lochan_result *result = NULL;
    lochan_error *error = NULL;
    bool prints_rows = run->arguments->format != NULL;
    options->user = &self;
    options->on_event = on_event;
    options->on_status = run->arguments->quiet ? NULL : on_status;
    run->hides_progress = true;
    if (options->continuous || options->interval_micros)
        share_one_heap();
    lochan_pipeline_run(run->connection, path, options, prints_rows ? &result : NULL, &error);
    cli_board_finish(&self.board);
    cli_status status = error ? cli_fail(run, error) : result ? cli_print(run, result) : CLI_DONE;
    lochan_result_close(result);
    return status;
}

static void put_line(cli_text *text, const char *label, const char *value, const char *more)
{
    if (!value)
        return;
    cli_text_format(text, "  %-9s", label);
    cli_text_escape(text, value, strlen(value));
    if (more) {
        cli_text_put(text, ": ");
        cli_text_escape(text, more, strlen(more));
    }
    cli_text_put(text, "\n");
}

static cli_status print_plan(cli_run *run, const cli_sheet *plan)
{
    CLI_TEXT text = {0};
    for (size_t i = 0; i < plan->rows; i++) {
        const char *const *row = cli_sheet_row(plan, i);
        cli_text_put(&text, i ? "\n" : "");
        cli_text_escape(&text, row[CLI_PLAN_NAME], strlen(row[CLI_PLAN_NAME]));
        cli_text_format(&text, " (%s)\n", row[CLI_PLAN_TYPE]);
        put_line(&text, "reads", row[CLI_PLAN_READS], NULL);
        put_line(&text, "update", row[CLI_PLAN_STRATEGY], row[CLI_PLAN_REASON]);
        put_line(&text, "expects", row[CLI_PLAN_EXPECTATIONS], NULL);
        put_line(&text, "columns", row[CLI_PLAN_COLUMNS], NULL);
    }
    return cli_write_outcome(run, cli_write(text.bytes, text.size));
}

/* A plan that a run could not follow has failed its check. */
static cli_status check_plan(const cli_sheet *plan)
{
    cli_status status = CLI_DONE;
    for (size_t i = 0; i < plan->rows; i++) {
        const char *const *row = cli_sheet_row(plan, i);
        if (row[CLI_PLAN_STRATEGY] && strcmp(row[CLI_PLAN_STRATEGY], "blocked") == 0) {
            cli_say("error [PIPELINE_BLOCKED]", row[CLI_PLAN_REASON]);
            status = CLI_FAILED;
        }
    }
    return status;
}

static cli_status save_report(cli_run *run, const cli_sheet *plan)
{
    static const char fallback[] = "pipeline-report.html";
    const char *path = run->arguments->html ?: run->arguments->output;
    if (path || !isatty(STDOUT_FILENO))
        return cli_report_save(run, plan, path);
    cli_status status = cli_report_save(run, plan, fallback);
    if (status == CLI_DONE)
        cli_say("wrote", fallback);
    return status;
}

static cli_status print_plan_as_rows(cli_run *run, const char *path,
                                     const lochan_pipeline_options *options)
{
    lochan_result *result = NULL;
    lochan_error *error = NULL;
    if (lochan_pipeline_plan(run->connection, path, options, &result, &error))
        return cli_fail(run, error);
    cli_status status = cli_print(run, result);
    lochan_result_close(result);
    return status;
}

static cli_status plan_pipeline(cli_run *run, const char *path,
                                const lochan_pipeline_options *options, bool reports)
{
    CLI_SHEET plan = {0};
    lochan_result *result = NULL;
    lochan_error *error = NULL;
    if (lochan_pipeline_plan(run->connection, path, options, &result, &error))
        return cli_fail(run, error);
    cli_status status = cli_sheet_read(run, result, &plan);
    if (status != CLI_DONE)
        return status;
    if (reports)
        return save_report(run, &plan);
    run->is_silent = true; /* a result is read once, so rows take a second plan */
    status =
        cli_prints_tables(run) ? print_plan(run, &plan) : print_plan_as_rows(run, path, options);
    return status ?: check_plan(&plan);
}

cli_status cli_pipeline(cli_run *run)
{
    const cli_arguments *arguments = run->arguments;
    const char **operands = arguments->operands.items;
    lochan_pipeline_options options = {
        .size = sizeof options,
        .name = arguments->name,
        .parameters = arguments->parameters.items,
        .parameter_count = arguments->parameters.count,
        .continuous = arguments->trigger.continuous,
        .interval_micros = arguments->trigger.interval_micros,
        .full_refresh = arguments->full_refresh,
        .refresh = operands + 2,
        .refresh_count = arguments->operands.count - 2,
    };
    if (strcmp(operands[0], "run") == 0)
        return run_pipeline(run, operands[1], &options);
    return plan_pipeline(run, operands[1], &options, strcmp(operands[0], "report") == 0);
}
