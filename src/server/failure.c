#include "server/failure.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

bool srv_fail(srv_failure *failure, const char *error_class, const char *sqlstate,
              const char *format, ...)
{
    failure->error_class = error_class;
    failure->sqlstate = sqlstate;
    va_list values;
    va_start(values, format);
    int size = vsnprintf(failure->message, sizeof failure->message, format, values);
    va_end(values);
    if (size >= (int)sizeof failure->message) { /* clients cannot decode half a character */
        char *end = failure->message + sizeof failure->message - 2;
        while (end > failure->message && (*end & 0xC0) == 0x80)
            end--;
        *end = '\0';
    }
    return false;
}

bool srv_fail_memory(srv_failure *failure)
{
    return srv_fail(failure, SRV_NO_MEMORY, "the server is out of memory or threads");
}

bool srv_fail_system(srv_failure *failure, const char *action, const char *object)
{
    return srv_fail(failure, SRV_IO, "could not %s \"%s\": %s", action, object, strerror(errno));
}

bool srv_fail_with(srv_failure *failure, lochan_error *error)
{
    srv_fail(failure, error->error_class, error->sqlstate, "%s%s%s%s%s", error->message,
             *error->detail ? "\n" : "", error->detail, *error->hint ? "\n" : "", error->hint);
    lochan_error_free(error);
    return false;
}
