/* run.h: what the commands share: the connection, and how outcomes become words and statuses. */
#pragma once

#include "cli/arguments.h"

typedef enum {
    CLI_DONE = 0,
    CLI_FAILED = 1,
    CLI_USAGE = 2,
    CLI_CONFLICT = 3,
    CLI_UNKNOWN_OUTCOME = 4,
    CLI_INTERRUPTED = 130,
} cli_status;

typedef struct {
    const cli_arguments *arguments;
    lochan_engine *engine;
    lochan_connection *connection;
    size_t commits;
    bool cuts_tables; /* to the size of the terminal */
    bool is_silent;   /* during queries that the user did not ask for */
    bool hides_progress;
} cli_run;

/* The run must stay where it is, and be closed even after a failure. */
cli_status cli_run_open(cli_run *run, const cli_arguments *arguments);
void cli_run_close(cli_run *run);

/* Each of these reports a failure and gives the exit status for it. */

/* Takes the error. */
cli_status cli_fail(cli_run *run, lochan_error *error);
cli_status cli_fail_interrupted(cli_run *run);
cli_status cli_fail_uncommitted(cli_run *run);
/* "could not <action> <object>", because of an errno value. */
cli_status cli_fail_system(cli_run *run, const char *action, const char *object, int cause);

/* The same for what cli_write returned. A reader that closes the pipe has all that it wants, so
 * that is no failure. */
cli_status cli_write_outcome(cli_run *run, int cause);

/* Counts the result's commit, if it made one, and tells of it. */
void cli_note_commit(cli_run *run, const lochan_result *result);

/* Each runs statements up to the first that fails. The path "-" is standard input. */
cli_status cli_run_script(cli_run *run, const char *text, size_t size);
cli_status cli_run_file(cli_run *run, const char *path);

/* The commands. */
cli_status cli_sql(cli_run *run);
cli_status cli_shell(cli_run *run);
cli_status cli_load(cli_run *run);
cli_status cli_history(cli_run *run);
cli_status cli_inspect(cli_run *run);
cli_status cli_verify(cli_run *run);
cli_status cli_pipeline(cli_run *run);
cli_status cli_serve(cli_run *run);
cli_status cli_passwd(cli_run *run);
