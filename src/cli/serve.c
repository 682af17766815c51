/* serve.c: lochan serve, and lochan passwd for its users. */
#include "cli/console.h"
#include "cli/run.h"
#include "cli/signals.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

enum { PASSWORD_SIZE = 1024 };

static void say_in_turn(const char *label, const char *message)
{
    static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&turn);
    cli_say(label, message);
    pthread_mutex_unlock(&turn);
}

static cli_status fail(const char *error_class, const char *message)
{
    CLI_TEXT label = {0};
    cli_text_format(&label, "error [%s]", error_class);
    cli_say(label.bytes, message);
    return strcmp(error_class, "INVALID_OPTION") == 0 ? CLI_USAGE : CLI_FAILED;
}

static void warn_of_format(const cli_arguments *arguments)
{
    if (arguments->format)
        cli_say("warning", "--format has no effect, since this command prints no rows");
}

cli_status cli_serve(cli_run *run)
{
    const cli_arguments *arguments = run->arguments;
    srv_host host = {.engine = run->engine,
                     .warehouse = arguments->warehouse,
                     .settings = arguments->settings.items,
                     .setting_count = arguments->settings.count,
                     .storage_options = arguments->storage_options.items,
                     .storage_option_count = arguments->storage_options.count,
                     .say = say_in_turn,
                     .must_stop = cli_is_interrupted};
    srv_failure failure;
    warn_of_format(arguments);
    return srv_serve(&host, &arguments->server, &failure)
               ? CLI_DONE
               : fail(failure.error_class, failure.message);
}

/* One line, which a terminal does not show. False if it is too long. */
static bool read_password(const char *prompt, char *password)
{
    struct termios shown, hidden;
    bool is_terminal = tcgetattr(STDIN_FILENO, &shown) == 0;
    if (is_terminal) {
        hidden = shown;
        hidden.c_lflag = (hidden.c_lflag & ~(tcflag_t)ECHO) | ECHONL;
        tcsetattr(STDIN_FILENO, TCSANOW, &hidden);
        cli_show(prompt);
    }
    if (cli_is_interrupted() || !fgets(password, PASSWORD_SIZE, stdin))
        *password = '\0';
    if (is_terminal)
        tcsetattr(STDIN_FILENO, TCSANOW, &shown);
    password[strcspn(password, "\r\n")] = '\0';
    return strlen(password) < PASSWORD_SIZE - 1;
}

cli_status cli_passwd(cli_run *run)
{
    const char **operands = run->arguments->operands.items;
    char password[PASSWORD_SIZE], again[PASSWORD_SIZE];
    srv_failure failure;
    warn_of_format(run->arguments);
    if (!read_password("Password: ", password))
        return fail("INVALID_OPTION", "the password is too long");
    bool differs =
        isatty(STDIN_FILENO) && (!read_password("Again: ", again) || strcmp(password, again) != 0);
    if (cli_is_interrupted())
        return cli_fail_interrupted(run);
    if (differs)
        return fail("INVALID_OPTION", "the two passwords differ");
    return srv_set_password(operands[0], operands[1], password, &failure)
               ? CLI_DONE
               : fail(failure.error_class, failure.message);
}
