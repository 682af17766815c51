#include "cli/signals.h"

#include "cli/run.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

static lochan_connection *_Atomic watched;
static atomic_llong first_signal_ms; /* 0 while there was none */
static atomic_bool must_end;

static void on_signal(int number)
{
    int saved_errno = errno;
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    long long now = time.tv_sec * 1000LL + time.tv_nsec / 1000000 + 1;

    /* Supervisors often signal both the process and its group, which is not impatience. */
    long long first = 0;
    if (!atomic_compare_exchange_strong(&first_signal_ms, &first, now) && now - first >= 1000)
        _exit(CLI_INTERRUPTED);
    if (number != SIGINT)
        must_end = true;
    lochan_connection *connection = watched;
    if (connection)
        lochan_connection_interrupt(connection);
    errno = saved_errno;
}

static void only_wake(int number)
{
    (void)number;
}

void cli_signals_watch(lochan_connection *connection)
{
    watched = connection;
}

void cli_signals_install(void)
{
    /* Without SA_RESTART, so that a read or write that waits on a pipe returns. */
    struct sigaction action = {.sa_handler = on_signal}, hangup;
    sigemptyset(&action.sa_mask);
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
        sigaction(SIGHUP, &action, NULL);

    action = (struct sigaction){
        .sa_handler = only_wake, .sa_mask = action.sa_mask, .sa_flags = SA_RESTART};
    sigaction(SIGWINCH, &action, NULL);
    sigaction(SIGCONT, &action, NULL);

    /* The write fails instead, and is handled where it was made. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

bool cli_is_interrupted(void)
{
    return first_signal_ms != 0;
}

bool cli_wait_for_input(void)
{
    /* Blocked until the wait begins, so that none slips in after the check. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
    bool is_ready =
        !cli_is_interrupted() && (ppoll(&input, 1, NULL, &before) > 0 || errno != EINTR);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return is_ready;
}

bool cli_resume(void)
{
    if (!must_end)
        first_signal_ms = 0;
    return !must_end;
}
