/* sql.c: statements from an argument, a file or standard input. */
#include "cli/console.h"
#include "cli/output.h"
#include "cli/signals.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

static cli_status run_statement(cli_run *run, lochan_script *script,
                                const lochan_sql_options *options)
{
    if (cli_is_interrupted())
        return cli_fail_interrupted(run);
    lochan_result *result = NULL;
    lochan_error *error = NULL;
    if (lochan_sql_step(run->connection, script, options, &result, &error))
        return cli_fail(run, error);
    if (!result)
        return CLI_DONE;

    cli_note_commit(run, result);
    bool is_last = script->offset == script->length;
    cli_status status = is_last ? cli_deliver(run, result) : cli_print(run, result);
    lochan_result_close(result);
    cli_progress_hide();
    return status;
}

cli_status cli_run_script(cli_run *run, const char *text, size_t size)
{
    const cli_parameters *parameters = &run->arguments->parameters;
    lochan_sql_options options = {.size = sizeof options,
                                  .parameters = parameters->items,
                                  .parameter_count = parameters->count};
    size_t mark = size >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    lochan_script script = {.text = size ? text + mark : "", .length = size - mark};
    cli_status status = CLI_DONE;
    while (status == CLI_DONE && script.offset < script.length)
        status = run_statement(run, &script, &options);
    return status;
}

/* Appends what one read gives. Returns 0 or an errno value. */
static int read_some(int fd, cli_text *text, bool *at_end)
{
    char chunk[16384];
    ssize_t size = cli_is_interrupted() ? 0 : read(fd, chunk, sizeof chunk);
    if (cli_is_interrupted())
        return EINTR;
    if (size < 0)
        return errno;
    cli_text_append(text, chunk, (size_t)size);
    *at_end = size == 0;
    return 0;
}

static int read_all(const char *path, cli_text *text)
{
    int fd = strcmp(path, "-") == 0 ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
    int cause = fd < 0 ? errno : 0;
    for (bool at_end = false; !cause && !at_end;)
        cause = read_some(fd, text, &at_end);
    if (fd > STDIN_FILENO)
        close(fd);
    return cause;
}

cli_status cli_run_file(cli_run *run, const char *path)
{
    CLI_TEXT text = {0};
    int cause = read_all(path, &text);
    if (!cause)
        return cli_run_script(run, text.bytes, text.size);
    CLI_TEXT name = {0};
    cli_text_format(&name, "\"%s\"", path);
    return cli_fail_system(run, "read", strcmp(path, "-") ? name.bytes : "standard input", cause);
}

cli_status cli_sql(cli_run *run)
{
    if (run->arguments->file)
        return cli_run_file(run, run->arguments->file);
    const char *statements = run->arguments->operands.items[0];
    return cli_run_script(run, statements, strlen(statements));
}
