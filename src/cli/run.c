#include "cli/run.h"

#include "cli/console.h"
#include "cli/signals.h"

#include <errno.h>
#include <string.h>

static void on_message(void *user, lochan_severity severity, const char *message)
{
    const cli_run *run = user;
    if (run->is_silent)
        return;
    if (severity == LOCHAN_WARNING)
        cli_say("warning", message);
    else if (!run->arguments->quiet)
        cli_say(NULL, message);
}

static bool on_progress(void *user, uint64_t done, uint64_t total)
{
    const cli_run *run = user;
    if (!run->arguments->quiet && !run->is_silent && !run->hides_progress && done > 0)
        cli_progress_show(done, total);
    /* A signal that came just before the call began did not cancel it. */
    return cli_is_interrupted();
}

cli_status cli_run_open(cli_run *run, const cli_arguments *arguments)
{
    *run = (cli_run){.arguments = arguments};
    lochan_engine_options engine = {
        .size = sizeof engine,
        .threads = arguments->threads,
        .memory_limit = arguments->memory_limit,
        .cache_dir = arguments->cache_dir,
        .cache_limit = arguments->cache_limit,
    };
    lochan_connection_options connection = {
        .size = sizeof connection,
        .warehouse = arguments->warehouse,
        .on_message = on_message,
        .on_progress = on_progress,
        .user = run,
        .storage_options = arguments->storage_options.items,
        .storage_option_count = arguments->storage_options.count,
    };
    lochan_error *error = NULL;
    if (lochan_engine_open(&engine, &run->engine, &error) ||
        lochan_connection_open(run->engine, &connection, &run->connection, &error))
        return cli_fail(run, error);
    cli_signals_watch(run->connection);

    for (size_t i = 0; i < arguments->settings.count; i++) {
        const lochan_pair *setting = &arguments->settings.items[i];
        if (lochan_connection_set(run->connection, setting->key, setting->value, &error)) {
            cli_fail(run, error);
            return CLI_USAGE;
        }
    }
    return CLI_DONE;
}

void cli_run_close(cli_run *run)
{
    cli_progress_hide();
    cli_signals_watch(NULL);
    lochan_connection_close(run->connection);
    lochan_engine_close(run->engine);
}

static cli_status report(const cli_run *run, const lochan_error *error)
{
    CLI_TEXT label = {0};
    cli_text_format(&label, "error [%s]", error->error_class);
    cli_say(label.bytes, error->message);
    if (error->detail && *error->detail)
        cli_say("detail", error->detail);
    if (error->hint && *error->hint)
        cli_say("hint", error->hint);
    if (run->commits > 0) {
        CLI_TEXT note = {0};
        cli_text_put(&note, "This run had already made ");
        cli_text_count(&note, run->commits, "commit");
        cli_text_put(&note, run->commits == 1 ? ", which stands." : ", which stand.");
        cli_say("note", note.bytes);
    }

    switch (error->status) {
    case LOCHAN_CONFLICT: return run->commits == 0 ? CLI_CONFLICT : CLI_FAILED;
    case LOCHAN_UNKNOWN_OUTCOME: return CLI_UNKNOWN_OUTCOME;
    case LOCHAN_CANCELLED: return CLI_INTERRUPTED;
    default: return CLI_FAILED;
    }
}

cli_status cli_fail_interrupted(cli_run *run)
{
    return report(run, &(lochan_error){.status = LOCHAN_CANCELLED,
                                       .error_class = "CANCELLED",
                                       .message = "interrupted"});
}

cli_status cli_fail_uncommitted(cli_run *run)
{
    return report(run, &(lochan_error){.status = LOCHAN_INVALID,
                                       .error_class = "TRANSACTION_NOT_COMMITTED",
                                       .message = "the input ended inside a transaction, so that "
                                                  "was rolled back",
                                       .hint = "End it with COMMIT."});
}

cli_status cli_fail(cli_run *run, lochan_error *error)
{
    /* Ctrl-C also ends whatever feeds our standard input, so what fails then is only a symptom. */
    bool is_symptom = cli_is_interrupted() && error->status != LOCHAN_CANCELLED &&
                      error->status != LOCHAN_UNKNOWN_OUTCOME;
    cli_status status = is_symptom ? cli_fail_interrupted(run) : report(run, error);
    lochan_error_free(error);
    return status;
}

cli_status cli_fail_system(cli_run *run, const char *action, const char *object, int cause)
{
    if (cause == EINTR)
        return cli_fail_interrupted(run);
    CLI_TEXT message = {0};
    cli_text_format(&message, "could not %s %s: %s", action, object, strerror(cause));
    return report(run, &(lochan_error){
                           .status = LOCHAN_IO,
                           .error_class = cause == ENOENT ? "PATH_NOT_FOUND" : "IO_ERROR",
                           .message = message.bytes,
                       });
}

cli_status cli_write_outcome(cli_run *run, int cause)
{
    if (cause == 0 || cause == EPIPE)
        return CLI_DONE;
    return cli_fail_system(run, "write to", "standard output", cause);
}

static void add_count(cli_text *text, const char *before, int64_t count, const char *noun)
{
    if (count == 0)
        return;
    cli_text_put(text, before);
    cli_text_count(text, (unsigned long long)count, noun);
}

/* Rows are counted only for a write. After a DELETE, say, they would be the ones that stayed. */
static void describe_commit(cli_text *text, const lochan_commit *commit)
{
    const char *operation = commit->operation;
    bool is_write = strcmp(operation, "WRITE") == 0 || strcmp(operation, "COPY INTO") == 0 ||
                    strstr(operation, "AS SELECT");
    if (is_write)
        cli_text_count(text, (unsigned long long)commit->rows, "row");
    else
        cli_text_put(text, operation);
    add_count(text, is_write ? " in " : "; added ", commit->files, "file");
    if (commit->files > 0) {
        cli_text_put(text, ", ");
        cli_text_size(text, (unsigned long long)commit->bytes);
    }
    add_count(text, is_write ? ", in place of " : "; removed ", commit->removed_files, "file");
    add_count(text, "; set ", commit->deletion_vectors, "deletion vector");
}

void cli_note_commit(cli_run *run, const lochan_result *result)
{
    const lochan_commit *commit = lochan_result_commit(result);
    if (!commit)
        return;
    run->commits++;
    if (run->arguments->quiet)
        return;

    CLI_TEXT text = {0};
    cli_text_format(&text, "committed version %lld of \"%s\": ", (long long)commit->version,
                    commit->location);
    describe_commit(&text, commit);
    cli_say(NULL, text.bytes);
}
