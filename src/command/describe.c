/* describe.c: DESCRIBE HISTORY and DESCRIBE DETAIL. */
#include "command/report.h"
#include "log/history.h"
#include "log/summary.h"

static lc_status open_table(lc_ctx *cx, lc_command *command, const lc_statement *statement,
                            lc_table_place *place, const lc_snapshot **out)
{
    TRY(lc_planner_locate(cx, &command->planner, &statement->name, place));
    return lc_planner_snapshot(cx, &command->planner, place, out);
}

lc_status lc_command_describe_history(lc_ctx *cx, lc_command *command,
                                      const lc_statement *statement)
{
    lc_table_place place;
    const lc_snapshot *snapshot;
    TRY(open_table(cx, command, statement, &place, &snapshot));
    return lc_history_rows(cx, snapshot, statement->limit, &command->rows);
}

lc_status lc_command_describe_detail(lc_ctx *cx, lc_command *command, const lc_statement *statement)
{
    lc_arena *arena = command->planner.table.arena;
    lc_table_place place;
    const lc_snapshot *snapshot;
    const char *name = NULL;
    TRY(open_table(cx, command, statement, &place, &snapshot));
    if (place.catalog)
        TRY(lc_arena_printf(cx, arena, &name, "%s.%s", place.entry.schema, place.entry.name));
    return lc_snapshot_detail(cx, snapshot, name, arena, &command->rows);
}
