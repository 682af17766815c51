/* copy.c: each statement plans its own batch, so one that failed leaves nothing for the next. */
#include "stream/copy.h"

#include "catalog/confirm.h"
#include "command/report.h"
#include "log/stored.h"
#include "sql/statement/copy.h"
#include "stream/copy_rules.h"
#include "stream/flow.h"
#include "stream/members.h"
#include "vector/reshape.h"

/* No flow of a pipeline has a name with a space. */
#define FLOW_NAME "COPY INTO"

typedef struct {
    lc_command *command;
    const lc_copy_syntax *syntax;
    lc_table_place place;
    lc_copy_rules rules;
    lc_environment *environment; /* the statement's, with the files as one more input */
    lc_named_input *input;
    const lc_type *targets; /* the columns that fields go to by position; or NULL */
} copy;

static lc_status keep_batch(lc_ctx *cx, void *state, lc_batch *batch)
{
    (void)cx, (void)state, (void)batch;
    return LC_OK;
}

static lc_status name_by_position(lc_ctx *cx, const copy *self, lc_source *rows, lc_source **out)
{
    lc_arena *arena = self->command->planner.table.arena;
    const lc_type *schema = rows->schema;
    lc_fields fields = {0};
    if (schema->field_count != self->targets->field_count)
        return LC_FAIL(cx, INSERT_COLUMN_ARITY_MISMATCH,
                       "the query gives %zu columns, but COPY INTO fills %zu", schema->field_count,
                       self->targets->field_count);
    for (size_t i = 0; i < schema->field_count; i++)
        TRY(LC_ARENA_PUSH(cx, arena, &fields,
                          (lc_field){self->targets->fields[i].name, schema->fields[i].type}));
    TRY(lc_nested_type(cx, arena, LC_STRUCT, fields.items, fields.count, &schema));
    return lc_source_map(cx, rows, schema, keep_batch, NULL, out);
}

static lc_status open_rows(lc_ctx *cx, copy *self, lc_inlet *inlet, const lc_slice *slice,
                           lc_write *write, lc_source **out)
{
    lc_planner *planner = &self->command->planner;
    TRY(lc_inlet_read(cx, inlet, slice, planner->table.arena, self->input));
    if (!self->syntax->query)
        return lc_input_rows(cx, self->input, planner->table.arena, out);
    planner->snapshots.count = 0;
    if (!self->targets)
        return lc_command_feed(cx, self->command, &self->place, self->syntax->query, write, out);
    SCOPED_BLOCK lc_source *rows = NULL;
    TRY(lc_command_feed(cx, self->command, &self->place, self->syntax->query, write, &rows));
    return name_by_position(cx, self, rows, out);
}

/* ---- VALIDATE ---- */

/* A block, which gives the first rows of a stream. */
typedef struct {
    lc_source base;
    lc_stream *rest;
    int64_t left;
} first_rows;

static void destroy_first_rows(void *block)
{
    lc_drop(((first_rows *)block)->rest);
}

static lc_status next_of_first(lc_ctx *cx, lc_source *source, lc_morsel **out)
{
    first_rows *self = (first_rows *)source;
    SCOPED(lc_batch) batch = {0};
    SCOPED(lc_batch) part = {0};
    *out = NULL;
    if (self->left)
        TRY(lc_stream_next(cx, self->rest, &batch));
    if (!batch.rows)
        return LC_OK;
    TRY(lc_batch_slice(cx, &batch, 0, (size_t)LC_MIN((int64_t)batch.rows, self->left), &part));
    self->left -= (int64_t)part.rows;
    return lc_morsel_of_batch(cx, &part, out);
}

static lc_status open_first_rows(lc_ctx *cx, copy *self, const lc_flow_batch *batch, int64_t count,
                                 lc_write *write, lc_source **out)
{
    SCOPED_BLOCK lc_source *rows = NULL;
    SCOPED_BLOCK first_rows *first = NULL;
    TRY(open_rows(cx, self, batch->inlet, &batch->slice, write, &rows));
    TRY(LC_ALLOC_OBJECT(cx, destroy_first_rows, &first));
    *first = (first_rows){{rows->schema, next_of_first}, .left = count};
    TRY(lc_stream_open(cx, rows, &first->rest));
    *out = &LC_MOVE(&first)->base;
    return LC_OK;
}

/* The write is made but for its commit, so it meets every check that a load would. */
static lc_status validate(lc_ctx *cx, copy *self, lc_flow_batch *batch, lc_write *write)
{
    enum { PREVIEW_ROWS = 50 };
    const lc_snapshot *table = batch->sink;
    int64_t count = self->syntax->validated;
    SCOPED_BLOCK lc_source *rows = NULL;
    SCOPED_BLOCK lc_source *preview = NULL;
    SCOPED(lc_batches) shown = {0};
    SCOPED(lc_edit) edit = {0};
    TRY(open_first_rows(cx, self, batch, count, write, &rows));
    write->source = rows;
    TRY(lc_edit_begin(cx, table->store, table->location, table, &write->settings, &edit));
    TRY(lc_edit_write(cx, &edit, write));
    TRY(open_first_rows(cx, self, batch, LC_MIN(count, PREVIEW_ROWS), write, &preview));
    TRY(lc_source_collect(cx, preview, &shown));
    const lc_type *schema;
    TRY(lc_type_copy(cx, self->command->planner.table.arena, preview->schema, &schema));
    return lc_source_of_batches(cx, schema, &shown, &self->command->rows);
}

/* ---- Loading ---- */

static lc_status load(lc_ctx *cx, void *user, lc_flow_batch *batch)
{
    copy *self = user;
    lc_write write = self->command->defaults;
    SCOPED_BLOCK lc_source *rows = NULL;
    batch->is_trial = self->syntax->validated;
    if (!batch->slice.input)
        return LC_OK;
    write.snapshot = (lc_snapshot *)batch->sink;
    write.schema_mode = self->rules.merges ? LC_SCHEMA_MERGE : LC_SCHEMA_ENFORCE;
    write.merge_schema_flag = "COPY_OPTIONS ('mergeSchema' = 'true')";
    write.operation = FLOW_NAME;
    if (self->syntax->validated)
        return validate(cx, self, batch, &write);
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
    if (self->targets && !syntax->query) {
        const char *header = lc_pairs_get(&spec.options, "header");
        if (!lc_name_equal(syntax->format, "csv") || !lc_name_equal(header ?: "false", "false"))
            return lc_hint(cx,
                           LC_FAIL(cx, INVALID_OPTION,
                                   "only CSV files without a header are copied by position"),
                           "The option skipRows passes over a header.");
        if (!header)
            TRY(LC_ARENA_PUSH(cx, arena, &spec.options, (lc_pair){"header", "false"}));
    }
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
    if (self->syntax->validated || self->syntax->is_by_position)
        return LC_FAIL(cx, DELTA_MISSING_DELTA_TABLE_COPY_INTO,
                       "there is no table at \"%s\" whose columns the files could go to",
                       self->place.location);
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

/* Without a list they are all that the table does not generate. */
static lc_status find_targets(lc_ctx *cx, copy *self, const lc_type *schema)
{
    lc_arena *arena = self->command->planner.table.arena;
    const lc_names *listed = &self->syntax->columns;
    lc_fields fields = {0};
    for (size_t i = 0; !listed->count && i < schema->field_count; i++) {
        bool is_computed;
        TRY(lc_column_is_computed(cx, &schema->fields[i], &is_computed));
        if (!is_computed)
            TRY(LC_ARENA_PUSH(cx, arena, &fields, schema->fields[i]));
    }
    for (size_t i = 0; i < listed->count; i++) {
        ptrdiff_t at = lc_type_find(schema, listed->items[i]);
        if (at < 0)
            return lc_unknown_column(cx, schema, listed->items[i]);
        for (size_t j = 0; j < i; j++)
            if (lc_name_equal(listed->items[i], listed->items[j]))
                return LC_FAIL(cx, INVALID_ARGUMENT, "the column \"%s\" is listed twice",
                               listed->items[i]);
        TRY(LC_ARENA_PUSH(cx, arena, &fields, schema->fields[at]));
    }
    return lc_nested_type(cx, arena, LC_STRUCT, fields.items, fields.count, &self->targets);
}

static lc_status run(lc_ctx *cx, copy *self, const lc_snapshot *table)
{
    SCOPED_BLOCK lc_inlet *inlet = NULL;
    SCOPED_BLOCK lc_flow *flow = NULL;
    bool ran, starts_over = self->rules.forces;
    if (self->syntax->is_by_position)
        TRY(find_targets(cx, self, table->definition->schema));
    self->rules.table = self->syntax->query ? NULL : self->targets ?: table->definition->schema;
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
    if (self->place.catalog && self->place.registered)
        TRY(lc_catalog_confirm(cx, self->place.catalog, &self->place.entry));
    if (!table)
        TRY(create_table(cx, self, &table));
    TRY(lc_arena_hold(cx, planner->table.arena, table));
    TRY(run(cx, self, table));
    if (!syntax->validated)
        return report(cx, command);
    return command->rows ? LC_OK
                         : lc_source_of_batches(cx, table->definition->schema, &(lc_batches){0},
                                                &command->rows);
}
