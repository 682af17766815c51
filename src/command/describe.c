/* describe.c: DESCRIBE HISTORY and DESCRIBE DETAIL. */
#include "command/change.h"
#include "log/history.h"
#include "log/summary.h"

lc_status lc_command_describe_history(lc_ctx *cx, lc_command *command,
                                      const lc_statement *statement)
{
    lc_target table;
    TRY(lc_command_target(cx, command, &statement->name, &table));
    return lc_history_rows(cx, table.snapshot, statement->limit, &command->rows);
}

lc_status lc_command_describe_detail(lc_ctx *cx, lc_command *command, const lc_statement *statement)
{
    lc_arena *arena = command->planner.table.arena;
    lc_target table;
    const char *name = NULL;
    TRY(lc_command_target(cx, command, &statement->name, &table));
    if (table.place.catalog)
        TRY(lc_arena_printf(cx, arena, &name, "%s.%s", table.place.entry.schema,
                            table.place.entry.name));
    return lc_snapshot_detail(cx, table.snapshot, name, arena, &command->rows);
}
