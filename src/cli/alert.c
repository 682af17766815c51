/* alert.c: the command of --alert. */
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "cli/console.h"
#include "cli/pipeline.h"
#include "cli/signals.h"

enum { PATIENCE_MS = 60000, PAUSE_MS = 5 };

/* It leads a process group, so that it can be ended with all that it starts. What it prints goes to
 * standard error. */
static int start(const char *command, int input, pid_t *child)
{
    char *words[] = {"sh", "-c", (char *)command, NULL};
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t ignored;
    sigemptyset(&ignored);
    sigaddset(&ignored, SIGPIPE);
    sigaddset(&ignored, SIGXFSZ);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &ignored);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETPGROUP);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    int cause = posix_spawn(child, "/bin/sh", &actions, &attributes, words, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return cause;
}

/* What went wrong, or NULL. */
static const char *await(pid_t child)
{
    int status = 0;
    for (int waited = 0; waitpid(child, &status, WNOHANG) == 0; waited += PAUSE_MS) {
        if (waited >= PATIENCE_MS || cli_is_interrupted()) {
            kill(-child, SIGKILL);
            waitpid(child, &status, 0);
            return "was ended, as it had not finished";
        }
        nanosleep(&(struct timespec){.tv_nsec = PAUSE_MS * 1000000L}, NULL);
    }
    return status ? "failed" : NULL;
}

void cli_alert(const char *command, const char *json)
{
    CLI_TEXT text = {0};
    const char *problem = "could not be started";
    int ends[2];
    pid_t child;
    cli_progress_hide();
    cli_text_format(&text, "%s\n", json);
    if (pipe2(ends, O_CLOEXEC) == 0) {
        /* An event fits a pipe, so this does not wait for a reader. */
        bool is_written = write(ends[1], text.bytes, text.size) == (ssize_t)text.size;
        close(ends[1]);
        if (is_written && start(command, ends[0], &child) == 0)
            problem = await(child);
        close(ends[0]);
    }
    text.size = 0;
    cli_text_format(&text, "the alert command %s", problem ?: "");
    if (problem)
        cli_say("warning", text.bytes);
}
