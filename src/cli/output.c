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

static cli_status print_grid(cli_run *run, lochan_result *result, const char *const *shown)
{
    lochan_error *error = NULL;
    if (lochan_result_stringify(result, &error))
        return cli_fail(run, error);

    bool cuts = run->cuts_tables && !is_plan(result);
    cli_size screen = cuts ? cli_terminal_size(STDOUT_FILENO) : (cli_size){0};
    __attribute__((cleanup(cli_grid_release))) cli_grid grid = cli_grid_make(result, shown, screen);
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

cli_status cli_print(cli_run *run, lochan_result *result, const char *const *shown)
{
    const char *format = run->arguments->format;
    if (lochan_result_column_count(result) == 0)
        return CLI_DONE;
    if (!format || strcmp(format, "table") == 0)
        return print_grid(run, result, shown);
    return print_text(run, result, format);
}

cli_status cli_deliver(cli_run *run, lochan_result *result, const char *const *shown)
{
    const char *path = run->arguments->output;
    if (!path)
        return cli_print(run, result, shown);
    if (lochan_result_column_count(result) == 0) {
        /* Not a failure: the statement has run, and repeating it could write its rows twice. */
        cli_say("warning", "the last statement has no result, so --output wrote no file");
        return CLI_DONE;
    }
    lochan_error *error = NULL;
    return lochan_result_save(result, path, &error) ? cli_fail(run, error) : CLI_DONE;
}
