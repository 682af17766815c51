/* failure.h: the server's errors. Each of the setters returns false. */
#pragma once

#include "server/server.h"

/* A class and its SQLSTATE, as two arguments. */
#define SRV_BAD_OPTION "INVALID_OPTION", "22023"
#define SRV_CANCELLED "CANCELLED", "HY008"
#define SRV_DRAINING "SERVER_SHUTTING_DOWN", "57P01"
#define SRV_IO "IO_ERROR", "58030"
#define SRV_LIMIT "LIMIT_EXCEEDED", "54000"
#define SRV_LOGIN "INVALID_AUTHORIZATION", "28000"
#define SRV_NO_HANDLE "INVALID_HANDLE", "HY000"
#define SRV_NO_MEMORY "OUT_OF_MEMORY", "53200"
#define SRV_TIMEOUT "QUERY_TIMEOUT", "HYT00"
#define SRV_UNSUPPORTED "UNSUPPORTED_FEATURE", "0A000"

__attribute__((format(printf, 4, 5))) bool srv_fail(srv_failure *failure, const char *error_class,
                                                    const char *sqlstate, const char *format, ...);
bool srv_fail_memory(srv_failure *failure);
/* "could not <action> <object>", because of errno. */
bool srv_fail_system(srv_failure *failure, const char *action, const char *object);
/* Takes the error. */
bool srv_fail_with(srv_failure *failure, lochan_error *error);
