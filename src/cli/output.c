#include "cli/output.h"

#include "cli/console.h"
#include "cli/grid.h"

#include <string.h>
#include <unistd.h>

static cli_status print_text(cli_run *run, lochan_result *result, const char *format)
{
    for (;;) {
        const char *text = NULL;
        size_t size = 0;
        lochan_error *error = NULL;
        if (lochan_result_next_text(result, format, &text, &size, &error))
            return cli_fail(run, error);
        int cause = cli_write_lines(text, size);
        if (cause || size == 0)
            return cli_write_outcome(run, cause);
    }
}

/* The ends of a plan's lines have its rows and times, so it is shown whole. */
static bool is_plan(const lochan_result *result)
{
    return lochan_result_column_count(result) == 1 &&
           strcmp(lochan_result_column_name(result, 0), "plan") == 0;
}

static cli_status print_grid(cli_run *run, lochan_result *result)
{
    lochan_error *error = NULL;
    if (lochan_result_stringify(result, &error))
        return cli_fail(run, error);

    bool cuts = run->cuts_tables && !is_plan(result);
    cli_size screen = cuts ? cli_terminal_size(STDOUT_FILENO) : (cli_size){0};
    __attribute__((cleanup(cli_grid_release))) cli_grid grid = cli_grid_make(result, screen);
    for (;;) {
        struct ArrowArray batch;
        if (lochan_result_next(result, &batch, &error))
            return cli_fail(run, error);
        if (!batch.release)
            return cli_write_outcome(run, cli_grid_finish(&grid));
        int cause = cli_grid_add(&grid, &batch);
        if (cause)
            return cli_write_outcome(run, cause);
    }
}

bool cli_prints_tables(const cli_run *run)
{
    return !run->arguments->format || strcmp(run->arguments->format, "table") == 0;
}

cli_status cli_print(cli_run *run, lochan_result *result)
{
    if (lochan_result_column_count(result) == 0)
        return CLI_DONE;
    if (cli_prints_tables(run))
        return print_grid(run, result);
    return print_text(run, result, run->arguments->format);
}

cli_status cli_deliver(cli_run *run, lochan_result *result)
{
    const char *path = run->arguments->output;
    if (!path)
        return cli_print(run, result);
    if (lochan_result_column_count(result) == 0) {
        /* Not a failure: the statement has run, and repeating it could write its rows twice. */
        cli_say("warning", "the last statement has no result, so --output wrote no file");
        return CLI_DONE;
    }
    lochan_error *error = NULL;
    return lochan_result_save(result, path, &error) ? cli_fail(run, error) : CLI_DONE;
}
