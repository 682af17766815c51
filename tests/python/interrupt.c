/* interrupt.c: preloaded into the command, it stops the process just before it changes a name.
 *
 *     STOP_AT=n     before the nth link, rename or unlink…
 *     STOP_ON=text  …of those whose target has this text, if it is given
 *
 * The test then kills the process, for a crash, or lets it go on later, for a stall.
 */
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void count(const char *target)
{
    static atomic_long calls;
    const char *at = getenv("STOP_AT"), *on = getenv("STOP_ON");
    if (at && (!on || strstr(target, on)) && ++calls == strtol(at, NULL, 10))
        raise(SIGSTOP);
}

int link(const char *from, const char *to)
{
    count(to);
    return linkat(AT_FDCWD, from, AT_FDCWD, to, 0);
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): those are reserved */
int rename(const char *from, const char *to)
{
    count(to);
    return renameat(AT_FDCWD, from, AT_FDCWD, to);
}

int unlink(const char *name)
{
    if (access(name, F_OK) == 0)
        count(name);
    return unlinkat(AT_FDCWD, name, 0);
}
