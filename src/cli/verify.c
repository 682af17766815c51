/* verify.c: lochan verify. */
#include "cli/cell.h"
#include "cli/console.h"
#include "cli/output.h"
#include "cli/run.h"
#include "cli/text.h"

#include <string.h>

static void put_cell(cli_text *text, cli_cell cell, const char *end)
{
    cli_text_escape(text, cell.bytes, cell.size);
    cli_text_put(text, end);
}

/* Not a grid, which would cut the long paths and messages that matter here. */
static cli_status print_lines(cli_run *run, lochan_result *result, bool *has_problems)
{
    for (;;) {
        CLI_TEXT text = {0};
        struct ArrowArray batch;
        lochan_error *error = NULL;
        if (lochan_result_next(result, &batch, &error))
            return cli_fail(run, error);
        if (!batch.release)
            return CLI_DONE;
        for (int64_t row = 0; row < batch.length; row++)
            for (size_t column = 0; column < 3; column++)
                put_cell(&text, cli_cell_at(&batch, column, row), column < 2 ? ": " : "\n");
        *has_problems |= batch.length > 0;
        batch.release(&batch);
        int cause = cli_write(text.bytes, text.size);
        if (cause)
            return cli_write_outcome(run, cause);
    }
}

static cli_status print_text(cli_run *run, lochan_result *result, bool *has_problems)
{
    const char *format = run->arguments->format;
    size_t lines = 0, header = strcmp(format, "csv") == 0;
    for (int cause = 0;;) {
        const char *text = NULL;
        size_t size = 0;
        lochan_error *error = NULL;
        if (lochan_result_next_text(result, format, &text, &size, &error))
            return cli_fail(run, error);
        for (size_t i = 0; i < size; i++)
            lines += text[i] == '\n';
        *has_problems = lines > header;
        if (!size)
            return cli_write_outcome(run, cause);
        cause = cause ? cause : cli_write_lines(text, size);
    }
}

/* The table is not opened first, since one that cannot be opened is what this is for. */
cli_status cli_verify(cli_run *run)
{
    CLI_TEXT statement = {0};
    lochan_result *result = NULL;
    lochan_error *error = NULL;
    cli_text_put(&statement, "VERIFY TABLE ");
    cli_text_quote_table(&statement, run->arguments->operands.items[0]);
    cli_text_put(&statement, run->arguments->deep ? " DEEP" : "");
    if (lochan_sql(run->connection, statement.bytes, NULL, &result, &error))
        return cli_fail(run, error);
    bool has_problems = false;
    cli_status status = cli_prints_tables(run) ? print_lines(run, result, &has_problems)
                                               : print_text(run, result, &has_problems);
    lochan_result_close(result);
    return status == CLI_DONE && has_problems ? CLI_FAILED : status;
}
