/* copy.c: each statement plans its own batch, so one that failed leaves nothing for the next. */
#include "stream/copy.h"

#include "command/report.h"
#include "sql/statement/copy.h"
#include "stream/copy_rules.h"
#include "stream/flow.h"
#include "stream/members.h"

/* No flow of a pipeline has a name with a space. */
#define FLOW_NAME "COPY INTO"

typedef struct {
    lc_command *command;
    const lc_copy_syntax *syntax;
    lc_table_place place;
    lc_copy_rules rules;
    lc_environment *environment; /* the statement's, with the files as one more input */
    lc_named_input *input;
} copy;

static lc_status open_rows(lc_ctx *cx, copy *self, lc_inlet *inlet, const lc_slice *slice,
                           lc_write *write, lc_source **out)
{
    lc_planner *planner = &self->command->planner;
    TRY(lc_inlet_read(cx, inlet, slice, planner->table.arena, self->input));
    if (!self->syntax->query)
        return lc_input_rows(cx, self->input, planner->table.arena, out);
    planner->snapshots.count = 0;
    return lc_command_feed(cx, self->command, &self->place, self->syntax->query, write, out);
}

static lc_status load(lc_ctx *cx, void *user, lc_flow_batch *batch)
{
    copy *self = user;
    lc_write write = self->command->defaults;
    SCOPED_BLOCK lc_source *rows = NULL;
    if (!batch->slice.input)
        return LC_OK;
    write.snapshot = (lc_snapshot *)batch->sink;
    write.schema_mode = self->rules.merges ? LC_SCHEMA_MERGE : LC_SCHEMA_ENFORCE;
    write.merge_schema_flag = "COPY_OPTIONS ('mergeSchema' = 'true')";
    write.operation = FLOW_NAME;
    TRY(open_rows(cx, self, batch->inlet, &batch->slice, &write, &rows));
    write.source = rows;
    TRY(lc_flow_record(cx, batch, NULL));
    lc_flow_stamp(batch, true, &write.settings);
    TRY(lc_command_write(cx, self->command, &self->place, &write));
    if (self->command->written.committed)
        batch->committed = lc_retain(self->command->written.snapshot);
    return LC_OK;
}

static lc_status open_inlet(lc_ctx *cx, copy *self, lc_inlet **out)
{
    lc_planner *planner = &self->command->planner;
    lc_arena *arena = planner->table.arena;
    const lc_copy_syntax *syntax = self->syntax;
    lc_inlet_spec spec = {LC_INLET_FILES, planner->environment->store,
                          .zone = planner->environment->settings.zone, .copy = &self->rules};
    TRY(lc_planner_path(cx, planner, syntax->path, &spec.location));
    for (size_t i = 0; i < syntax->format_options.count; i++)
        TRY(LC_ARENA_PUSH(cx, arena, &spec.options, syntax->format_options.items[i]));
    if (lc_pairs_get(&spec.options, "format"))
        return LC_FAIL(cx, INVALID_OPTION, "the format is given by FILEFORMAT, not as an option");
    TRY(LC_ARENA_PUSH(cx, arena, &spec.options, (lc_pair){"format", syntax->format}));
    TRY(lc_inlet_open(cx, &spec, out));
    return lc_inlet_fix_end(cx, *out);
}

/* Progress needs the table's id, so the table comes first, empty. */
static lc_status create_table(lc_ctx *cx, copy *self, lc_snapshot **out)
{
    SCOPED_BLOCK lc_inlet *inlet = NULL;
    SCOPED_BLOCK lc_source *rows = NULL;
    lc_write write = self->command->defaults;
    lc_slice slice;
    if (!self->rules.merges)
        return lc_hint(cx,
                       LC_FAIL(cx, DELTA_MISSING_DELTA_TABLE_COPY_INTO,
                               "there is no table at \"%s\" to copy into", self->place.location),
                       "Create it first, or add COPY_OPTIONS ('mergeSchema' = 'true') to have it "
                       "created with the columns of the files.");
    TRY(open_inlet(cx, self, &inlet));
    /* The types must hold for all rows, which only reading them shows. */
    for (lc_status status = LC_INTERNAL; status;) {
        lc_drop_variable(&rows);
        TRY(lc_inlet_plan(cx, inlet, (lc_bookmark){0}, self->command->planner.table.arena, &slice));
        status = open_rows(cx, self, inlet, &slice, &write, &rows) ?: lc_exec_discard(cx, rows);
        status = lc_inlet_explain(cx, inlet, status);
        if (status && !LC_FAILED_WITH(cx, STREAM_SLICE_OUTDATED))
            return status;
    }
    write.schema = rows->schema;
    write.source = NULL;
    write.mode = LC_WRITE_IGNORE;
    write.operation = "CREATE TABLE";
    TRY(lc_command_write(cx, self->command, &self->place, &write));
    self->place.registered = true;
    *out = lc_retain(self->command->written.snapshot);
    return LC_OK;
}

static lc_status is_empty(lc_ctx *cx, const lc_snapshot *table, bool *out)
{
    SCOPED_BLOCK lc_files *files = NULL;
    SCOPED(lc_batch) some = {0};
    TRY(lc_files_open(cx, table, &(lc_files_request){0}, &files));
    TRY(lc_files_next(cx, files, &some));
    *out = !some.rows;
    return LC_OK;
}

static lc_status run(lc_ctx *cx, copy *self, const lc_snapshot *table)
{
    SCOPED_BLOCK lc_inlet *inlet = NULL;
    SCOPED_BLOCK lc_flow *flow = NULL;
    bool ran, starts_over = self->rules.forces;
    self->rules.table = self->syntax->query ? NULL : table->definition->schema;
    TRY(open_inlet(cx, self, &inlet));
    TRY(lc_flow_open(cx, table, FLOW_NAME, inlet, &flow));
    lc_status status = lc_flow_step(cx, flow, LC_FLOW_ANEW, load, self, &ran);
    if (!status || !(LC_FAILED_WITH(cx, STREAM_SINK_ROLLED_BACK) ||
                     LC_FAILED_WITH(cx, STREAM_PROGRESS_DAMAGED)))
        return status;
    /* A table without rows has none of any file, whatever happened to it. */
    lc_error cause = cx->error;
    if (!starts_over)
        TRY(is_empty(cx, table, &starts_over));
    if (starts_over)
        return lc_flow_step(cx, flow, LC_FLOW_REFRESH, load, self, &ran);
    cx->error = cause;
    return lc_hint(cx, status,
                   "It is not known which files the table has. With COPY_OPTIONS ('force' = "
                   "'true') the files named are loaded and all others forgotten; so they are after "
                   "TRUNCATE TABLE.");
}

static lc_status report(lc_ctx *cx, lc_command *command)
{
    SCOPED(lc_builder) rows = {0};
    int64_t counts[] = {command->written.rows, command->written.rows};
    TRY(lc_report_start(cx, command, "num_affected_rows BIGINT, num_inserted_rows BIGINT", &rows));
    for (size_t i = 0; i < LC_COUNT(counts); i++)
        TRY(lc_builder_add_integer(cx, &rows.children[i], counts[i]));
    TRY(lc_builder_end_row(cx, &rows));
    return lc_source_of_builder(cx, &rows, &command->rows);
}

static lc_status add_input(lc_ctx *cx, copy *self)
{
    lc_planner *planner = &self->command->planner;
    const lc_environment *given = planner->environment;
    TRY(LC_NEW(cx, planner->table.arena, 1, &self->environment));
    TRY(LC_NEW(cx, planner->table.arena, given->input_count + 1, &self->input));
    self->input->name = LC_COPIED_FILES;
    for (size_t i = 0; i < given->input_count; i++)
        self->input[i + 1] = given->inputs[i];
    *self->environment = *given;
    self->environment->inputs = self->input;
    self->environment->input_count++;
    planner->environment = self->environment;
    return LC_OK;
}

lc_status lc_command_copy(lc_ctx *cx, lc_command *command, const lc_statement *statement)
{
    const lc_copy_syntax *syntax = statement->syntax;
    lc_planner *planner = &command->planner;
    SCOPED_BLOCK lc_snapshot *table = NULL;
    copy *self;
    TRY(LC_NEW(cx, planner->table.arena, 1, &self));
    *self = (copy){command, syntax, .rules = {.files = syntax->files, .pattern = syntax->pattern}};
    TRY(lc_options_read(cx, planner->table.arena, &syntax->copy_options,
                        (lc_member_spec[]){{"mergeSchema", LC_MEMBER_FLAG, &self->rules.merges},
                                           {"force", LC_MEMBER_FLAG, &self->rules.forces},
                                           {0}},
                        "COPY_OPTIONS", NULL));
    if (command->defaults.settings.apps.count)
        return LC_FAIL(cx, INVALID_ARGUMENT,
                       "COPY INTO keeps its own progress, and takes no application's version");
    TRY(lc_planner_locate(cx, planner, &statement->name, &self->place));
    TRY(add_input(cx, self));
    if (!self->place.catalog || self->place.registered)
        TRY(lc_snapshot_find(cx, planner->environment->store, self->place.location, &table));
    if (!table)
        TRY(create_table(cx, self, &table));
    TRY(lc_arena_hold(cx, planner->table.arena, table));
    TRY(run(cx, self, table));
    return report(cx, command);
}
