/* load.c: files into a table, in one commit. */
#include "table/errand/load.h"
#include "command/change.h"

static lc_status write_files(lc_ctx *cx, lc_command *command, const lc_table_place *place,
                             const lc_load *load, const lc_text_request *request, lc_write *write)
{
    lc_arena *arena = command->planner.table.arena;
    lc_loose_files files;
    TRY(lc_loose_files_open(cx, arena, &load->paths, request, &files));
    SCOPED_BLOCK lc_source *source = lc_retain(files.text);
    if (files.parquet) {
        TRY(lc_scan_open(cx, files.parquet, &(lc_scan_request){0}, &source));
        write->schema = load->schema ? request->schema : NULL;
    }
    lc_load_errands errands = {request, &files};
    write->source = source;
    write->send = write->settings.executor ? lc_send_load : NULL;
    write->send_state = &errands;
    lc_status status = lc_command_write(cx, command, place, write);
    /* Errors in text say where they are; the write path knows only the column. */
    if (files.parquet && (status == LC_BAD_DATA || status == LC_SCHEMA_MISMATCH))
        lc_add_context(cx, "loading \"%s\"%s", load->paths.items[0],
                       load->paths.count > 1 ? " and others" : "");
    return status;
}

/* No bytes at all is what a producer that failed leaves behind. */
static lc_status refuse_emptying(lc_ctx *cx, const lc_entries *files)
{
    for (size_t i = 0; i < files->count; i++)
        if (files->items[i].size)
            return LC_OK;
    return lc_hint(cx,
                   LC_FAIL(cx, EMPTY_INPUT, "\"%s\" is empty, so the table was not overwritten",
                           files->items[0].name),
                   "To empty a table: INSERT OVERWRITE t SELECT * FROM t LIMIT 0.");
}

static void restart_progress(lc_ctx *cx)
{
    atomic_store(&cx->job->work_done, 0);
    atomic_store(&cx->job->work_total, 0);
}

static lc_status attempt(lc_ctx *cx, lc_command *command, const lc_table_place *place,
                         const lc_load *load, const lc_text_request *found, lc_write given)
{
    lc_arena *arena = command->planner.table.arena;
    lc_write *write = &given;
    lc_text_request *request;
    TRY(LC_NEW(cx, arena, 1, &request));
    *request = *found;
    if (write->snapshot && (write->mode == LC_WRITE_ERROR || write->mode == LC_WRITE_IGNORE)) {
        write->schema = write->snapshot->definition->schema; /* no file need be read */
        return lc_command_write(cx, command, place, write);
    }
    if (write->snapshot && write->mode == LC_WRITE_OVERWRITE)
        TRY(refuse_emptying(cx, &request->files));

    if (load->schema) {
        TRY_CTX(cx, lc_parse_columns(cx, arena, lc_str_of(load->schema), &request->schema),
                "in the schema");
    } else if (write->snapshot && write->schema_mode != LC_SCHEMA_OVERWRITE) {
        request->schema = write->snapshot->definition->schema;
        request->schema_is_table = true;
        request->allow_extra = write->schema_mode == LC_SCHEMA_MERGE;
        if (write->merge_schema_flag)
            TRY(lc_arena_printf(cx, arena, &request->extra_hint,
                                "Pass %s to add to the table's columns.",
                                write->merge_schema_flag));
    }
    /* Types are guessed from the first rows, and in the rare case that this was wrong the write is
     * thrown away and made again. */
    request->speculate = true;
    lc_status status = write_files(cx, command, place, load, request, write);
    if (!status || !LC_FAILED_WITH(cx, TEXT_SPECULATION_FAILED))
        return status;
    request->speculate = false;
    restart_progress(cx);
    return write_files(cx, command, place, load, request, write);
}

/* Pipes have been copied, so any input can be read again after a conflict. */
lc_status lc_command_load(lc_ctx *cx, lc_command *command, const lc_table_place *place,
                          const lc_load *load, lc_write *write)
{
    lc_arena *arena = command->planner.table.arena;
    if (!load->paths.count)
        return LC_FAIL(cx, INVALID_ARGUMENT, "there is no file to load");
    lc_text_request *request;
    TRY(LC_NEW(cx, arena, 1, &request));
    *request = (lc_text_request){.store = command->planner.environment->store,
                                 .options = load->options,
                                 .zone = write->settings.zone};
    TRY(lc_loose_files_find(cx, arena, &load->paths, true, request));
    for (int runs = 0;;) {
        lc_status status = attempt(cx, command, place, load, request, *write);
        if (write->read_snapshot || !lc_command_runs_again(cx, command, &runs, &status))
            return status;
        restart_progress(cx);
        lc_drop(LC_MOVE(&write->snapshot));
        TRY(lc_snapshot_find(cx, request->store, place->location, &write->snapshot));
    }
}
