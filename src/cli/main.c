/* main.c: the lochan command. */
#include "cli/console.h"
#include "cli/run.h"
#include "cli/signals.h"

static cli_status describe_self(const cli_arguments *arguments)
{
    CLI_TEXT text = {0};
    if (arguments->help)
        cli_text_put(&text, cli_help(arguments->command));
    else
        cli_text_format(&text, "lochan %s\n", lochan_version());
    return cli_write_outcome(&(cli_run){0}, cli_write(text.bytes, text.size));
}

static cli_status dispatch(cli_run *run)
{
    switch (run->arguments->command) {
    case CLI_SQL: return cli_sql(run);
    case CLI_LOAD: return cli_load(run);
    case CLI_HISTORY: return cli_history(run);
    case CLI_INSPECT: return cli_inspect(run);
    case CLI_VERIFY: return cli_verify(run);
    case CLI_SERVE: return cli_serve(run);
    case CLI_PASSWD: return cli_passwd(run);
    case CLI_PIPELINE: return cli_pipeline(run);
    default: return cli_shell(run);
    }
}

static cli_status execute(const cli_arguments *arguments)
{
    if (arguments->help || arguments->version)
        return describe_self(arguments);
    cli_run run;
    cli_status status = cli_run_open(&run, arguments);
    if (status == CLI_DONE)
        status = cli_is_interrupted() ? cli_fail_interrupted(&run) : dispatch(&run);
    if (status == CLI_DONE && lochan_connection_in_transaction(run.connection))
        status = cli_fail_uncommitted(&run);
    cli_run_close(&run);
    return status;
}

int main(int argc, char **argv)
{
    cli_console_open();
    cli_signals_install();
    cli_arguments arguments;
    cli_status status =
        cli_arguments_parse(argc, argv, &arguments) ? execute(&arguments) : CLI_USAGE;
    cli_arguments_release(&arguments);
    return (int)status;
}
