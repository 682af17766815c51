/* dml.c: DELETE, UPDATE and MERGE. */
#include "command/change.h"

lc_status lc_command_dml(lc_ctx *cx, lc_command *command, const lc_statement *statement)
{
    (void)command, (void)statement;
    return LC_FAIL(cx, UNSUPPORTED_FEATURE, "DELETE, UPDATE and MERGE are not supported");
}
