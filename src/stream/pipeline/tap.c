/* tap.c: from a STREAM in a query to an inlet and a flow. */
#include <inttypes.h>

#include "log/properties.h"
#include "stream/pipeline/table.h"
#include "table/scan/split.h"

lc_status lc_schema_extend(lc_ctx *cx, lc_arena *arena, const lc_type *schema, const lc_field *more,
                           size_t count, const lc_type **out)
{
    lc_fields fields = {0};
    size_t own = schema ? schema->field_count : 0;
    for (size_t i = 0; i < own; i++)
        TRY(LC_ARENA_PUSH(cx, arena, &fields, schema->fields[i]));
    for (size_t i = 0; i < count; i++)
        if (!schema || lc_type_find(schema, more[i].name) < 0)
            TRY(LC_ARENA_PUSH(cx, arena, &fields, more[i]));
    return lc_nested_type(cx, arena, LC_STRUCT, fields.items, fields.count, out);
}

lc_status lc_schema_add_metadata(lc_ctx *cx, lc_arena *arena, const lc_type **schema, bool *added)
{
    *added = lc_type_find(*schema, "_metadata") < 0;
    return lc_schema_extend(cx, arena, *schema, &(lc_field){"_metadata", &lc_whole_metadata_type},
                            1, schema);
}

static lc_status bind_text(lc_ctx *cx, lc_pass *pass, const lc_syntax *node, const char **out)
{
    TRY(lc_bind_text_argument(cx, &pass->command.planner, node, out));
    return lc_arena_copy(cx, pass->pipeline->arena, *out, out);
}

/* cloud_files(path, format, map(option, value, …)), whose columns are strings unless it is told. */
static lc_status describe_cloud_files(lc_ctx *cx, lc_pass *pass, lc_tap *tap)
{
    const lc_syntax_list *args = &tap->relation->function->args, *map = &(lc_syntax_list){0};
    lc_arena *arena = pass->pipeline->arena;
    lc_inlet_spec *spec = &tap->spec;
    lc_pair option = {"format"};
    const char *path;
    bool has_map = args->count == 3 && args->items[2]->kind == LC_SYNTAX_CALL &&
                   strcmp(args->items[2]->text, "map") == 0;
    map = has_map ? &args->items[2]->args : map;
    if (args->count != 2U + has_map || map->count % 2)
        return LC_FAIL(cx, WRONG_NUM_ARGS,
                       "the arguments do not fit cloud_files(path, format, map(option, value, …))");
    spec->kind = LC_INLET_FILES;
    TRY(bind_text(cx, pass, args->items[0], &path));
    TRY(lc_planner_path(cx, &pass->pipeline->command->planner, path, &spec->location));
    TRY(bind_text(cx, pass, args->items[1], &option.value));
    TRY(LC_ARENA_PUSH(cx, arena, &spec->options, option));
    bool has_types = !lc_name_equal(option.value, "json") && !lc_name_equal(option.value, "csv");
    for (size_t i = 0; i < map->count; i += 2) {
        TRY(bind_text(cx, pass, map->items[i], &option.key));
        TRY(bind_text(cx, pass, map->items[i + 1], &option.value));
        TRY(LC_ARENA_PUSH(cx, arena, &spec->options, option));
        const char *key = lc_property_suffix(option.key, "cloudFiles.") ?: option.key;
        has_types |= lc_name_equal(key, "inferColumnTypes") || lc_name_equal(key, "inferSchema");
    }
    return has_types
               ? LC_OK
               : LC_ARENA_PUSH(cx, arena, &spec->options, (lc_pair){"inferColumnTypes", "false"});
}

static lc_status describe_function(lc_ctx *cx, lc_pass *pass, lc_tap *tap)
{
    static const char *const functions[] = {[LC_INLET_FILES] = "read_files",
                                            [LC_INLET_KAFKA] = "read_kafka",
                                            [LC_INLET_KINESIS] = "read_kinesis"};
    const lc_syntax *call = tap->relation->function;
    lc_arena *arena = pass->pipeline->arena;
    lc_inlet_spec *spec = &tap->spec;
    if (strcmp(call->text, "cloud_files") == 0)
        return describe_cloud_files(cx, pass, tap);
    for (lc_inlet_kind kind = LC_INLET_FILES; kind <= LC_INLET_KINESIS; kind++)
        if (strcmp(call->text, functions[kind]) == 0 && !call->call)
            spec->kind = kind;
    if (spec->kind == LC_INLET_DELTA)
        return LC_FAIL(cx, UNSUPPORTED_STREAMING_QUERY,
                       "%s cannot be read as a stream; read_files, read_kafka and read_kinesis can",
                       call->text);
    bool has_path = spec->kind == LC_INLET_FILES, fits = call->args.count > 0;
    for (size_t i = 0; fits && i < call->args.count; i++) {
        const lc_syntax *arg = call->args.items[i];
        const char *value;
        bool is_option = arg->kind == LC_SYNTAX_ARGUMENT;
        fits = is_option == (i > 0 || !has_path);
        TRY(bind_text(cx, pass, is_option ? arg->args.items[0] : arg, &value));
        TRY(is_option
                ? LC_ARENA_PUSH(cx, arena, &spec->options, (lc_pair){arg->text, value})
                : lc_planner_path(cx, &pass->pipeline->command->planner, value, &spec->location));
    }
    return fits ? LC_OK
                : LC_FAIL(cx, WRONG_NUM_ARGS, "the arguments do not fit %s(%soption => value, …)",
                          call->text, has_path ? "path, " : "");
}

static lc_status describe(lc_ctx *cx, lc_pass *pass, lc_tap *tap)
{
    lc_pipeline *pipeline = pass->pipeline;
    const lc_pairs *options = &tap->relation->stream->options;
    tap->spec = (lc_inlet_spec){.zone = pass->command.planner.environment->settings.zone};
    for (size_t i = 0; i < options->count; i++)
        TRY(LC_ARENA_PUSH(cx, pipeline->arena, &tap->spec.options, options->items[i]));
    if (tap->relation->function) {
        TRY(describe_function(cx, pass, tap));
    } else if (!tap->source) {
        lc_table_place place;
        TRY(lc_planner_locate(cx, &pipeline->command->planner, &tap->path, &place));
        tap->spec.location = place.location;
    }
    tap->spec.store = pass->environment.store;
    return LC_OK;
}

lc_status lc_progress_name(lc_ctx *cx, lc_arena *arena, const char *route, int64_t number,
                           const lc_snapshot *sink, const char **out)
{
    const char *generation = lc_table_generation(sink);
    return number < 0
               ? lc_arena_printf(cx, arena, out, "%s.once.%s", route, generation)
               : lc_arena_printf(cx, arena, out, "%s.%" PRId64 ".%s", route, number, generation);
}

static lc_status open_flow(lc_ctx *cx, lc_pass *pass, const lc_route *route, lc_tap *tap,
                           const lc_snapshot *sink)
{
    const char *name;
    TRY(lc_progress_name(cx, &pass->arena, route->name, tap == route->once ? -1 : tap->number, sink,
                         &name));
    return lc_flow_open(cx, sink, name, tap->inlet, &tap->flow);
}

static lc_status take_columns(lc_ctx *cx, lc_pass *pass, lc_tap *tap, const lc_slice *slice)
{
    lc_named_input input = {0};
    TRY(lc_inlet_read(cx, tap->inlet, slice, &pass->arena, &input));
    const lc_type *schema = input.rows      ? input.rows->source->schema
                            : input.dataset ? input.dataset->schema
                                            : input.snapshot->definition->schema;
    tap->has_metadata = input.rows && input.rows->has_metadata;
    if (!input.rows)
        TRY(lc_schema_add_metadata(cx, &pass->arena, &schema, &tap->has_metadata));
    if (tap->schema && lc_type_equal(schema, tap->schema))
        return LC_OK;
    return lc_type_copy(cx, pass->pipeline->arena, schema, &tap->schema);
}

/* A stream has the columns that it had last, unless it is to start again. */
static lc_status ask_source(lc_ctx *cx, lc_pass *pass, lc_tap *tap)
{
    const lc_snapshot *sink;
    const char *state;
    lc_slice slice = {0};
    TRY(lc_pipeline_snapshot(cx, pass->pipeline, pass->stage->location, &pass->arena, &sink));
    if (sink && lc_table_generation(sink) && !pass->stage->must_refresh &&
        tap->spec.kind == LC_INLET_FILES && !pass->pipeline->looks_at_files) {
        TRY(open_flow(cx, pass, pass->route, tap, sink));
        TRY(lc_flow_position(cx, tap->flow, &slice.position, &state));
        TRY(lc_arena_copy(cx, &pass->arena, slice.position, &slice.position));
        lc_drop(LC_MOVE(&tap->flow));
        tap->has_read |= slice.position != NULL;
    }
    return take_columns(cx, pass, tap, &slice);
}

static lc_status foresee(lc_ctx *cx, lc_arena *arena, lc_tap *tap, bool reads_feed)
{
    static const lc_field of_changes[] = {{"_change_type", LC_TYPE(LC_STRING)},
                                          {"_commit_version", LC_TYPE(LC_LONG)},
                                          {"_commit_timestamp", LC_TYPE(LC_TIMESTAMP)}};
    if (!tap->source->schema)
        return LC_FAIL(cx, UNABLE_TO_INFER_SCHEMA, "\"%s\" has no columns yet", tap->source->name);
    TRY(lc_schema_extend(cx, arena, tap->source->schema, of_changes,
                         reads_feed ? LC_COUNT(of_changes) : 0, &tap->schema));
    return lc_schema_add_metadata(cx, arena, &tap->schema, &tap->has_metadata);
}

/* A folder is not asked for columns that are declared, but no table is emptied for one that cannot
 * be listed. */
static lc_status try_folder(lc_ctx *cx, const lc_tap *tap)
{
    SCOPED_BLOCK lc_inlet *inlet = NULL;
    TRY(lc_inlet_open(cx, &tap->spec, &inlet));
    return lc_inlet_fix_end(cx, inlet);
}

lc_status lc_tap_check(lc_ctx *cx, lc_pass *pass, lc_tap *tap)
{
    if (!tap->spec.store)
        TRY(describe(cx, pass, tap));
    lc_tap_close(tap);
    if (tap->source)
        tap->spec.location = tap->source->location ?: "/";
    TRY(lc_inlet_open(cx, &tap->spec, &tap->inlet));
    if (tap->source) {
        bool reads_feed = tap->inlet->gives_changes;
        lc_tap_close(tap); /* it has checked the options */
        return foresee(cx, pass->pipeline->arena, tap, reads_feed);
    }
    if (pass->stage->must_refresh && tap->spec.kind == LC_INLET_FILES)
        TRY(try_folder(cx, tap));
    lc_status status = ask_source(cx, pass, tap);
    tap->spec.was_empty |= status && LC_FAILED_WITH(cx, UNABLE_TO_INFER_SCHEMA);
    return status;
}

static lc_status open_inlet(lc_ctx *cx, const lc_pipeline *pipeline, lc_tap *tap)
{
    if (tap->source)
        tap->spec.location = tap->source->location;
    if (tap->inlet)
        return LC_OK;
    lc_inlet_spec spec = tap->spec;
    if (spec.kind == LC_INLET_DELTA)
        spec.known = lc_pipeline_recall(pipeline, spec.location);
    return lc_inlet_open(cx, &spec, &tap->inlet);
}

lc_status lc_tap_open(lc_ctx *cx, lc_pass *pass, lc_tap *tap)
{
    const lc_snapshot *sink;
    if (tap->flow)
        return LC_OK;
    TRY(open_inlet(cx, pass->pipeline, tap));
    TRY(lc_table_latest_of(cx, pass, pass->stage, &sink));
    return open_flow(cx, pass, pass->route, tap, sink);
}

lc_status lc_tap_check_progress(lc_ctx *cx, lc_pass *pass, const lc_route *route, lc_tap *tap,
                                const lc_snapshot *sink)
{
    const char *position, *state;
    lc_drop_variable(&tap->flow);
    TRY(open_inlet(cx, pass->pipeline, tap));
    TRY(open_flow(cx, pass, route, tap, sink));
    SCOPED_BLOCK lc_flow *flow = LC_MOVE(&tap->flow);
    TRY(lc_flow_position(cx, flow, &position, &state));
    lc_status status = position ? lc_inlet_accept(cx, tap->inlet, position) : LC_OK;
    if (status != LC_INVALID)
        return status;
    return lc_detail(cx, status,
                     "To keep the rows and go on with another source, read it in a new flow.");
}

lc_status lc_tap_try_progress(lc_ctx *cx, lc_pass *pass, const lc_route *route, const lc_tap *tap,
                              int64_t number, const lc_snapshot *sink, bool *suits)
{
    lc_tap trial = {tap->relation, tap->source, tap->path, .number = number};
    *suits = false;
    if (tap->source && !tap->source->location)
        return LC_OK;
    lc_status status =
        describe(cx, pass, &trial) ?: lc_tap_check_progress(cx, pass, route, &trial, sink);
    lc_tap_close(&trial);
    *suits = !status;
    /* What is wrong with the stream itself is said when its query is bound. */
    return status == LC_INVALID || status == LC_NOT_FOUND || status == LC_BAD_QUERY ? LC_OK
                                                                                    : status;
}

typedef struct {
    lc_pass *pass;
    lc_tap *tap;
} glance;

static lc_status glance_at_batch(lc_ctx *cx, void *user, lc_flow_batch *batch)
{
    const glance *self = user;
    batch->is_trial = true;
    return take_columns(cx, self->pass, self->tap, &batch->slice);
}

lc_status lc_tap_look_ahead(lc_ctx *cx, lc_pass *pass, lc_tap *tap)
{
    const char *state;
    lc_slice last = {0};
    bool ran;
    TRY(lc_tap_open(cx, pass, tap));
    if (pass->pipeline->request->trigger != LC_CONTINUOUS || pass->route->once)
        TRY(lc_inlet_fix_end(cx, tap->inlet));
    TRY(lc_flow_position(cx, tap->flow, &last.position, &state));
    TRY(take_columns(cx, pass, tap, &last));
    return lc_flow_step(cx, tap->flow, LC_FLOW_GO_ON, glance_at_batch, &(glance){pass, tap}, &ran);
}

void lc_tap_close(lc_tap *tap)
{
    lc_drop(LC_MOVE(&tap->flow));
    lc_drop(LC_MOVE(&tap->inlet));
}

void lc_stage_close_taps(const lc_stage *stage)
{
    for (size_t r = 0; r < stage->routes.count; r++) {
        const lc_route *route = stage->routes.items[r];
        for (size_t t = 0; t < route->taps.count; t++)
            lc_tap_close(route->taps.items[t]);
        if (route->once)
            lc_tap_close(route->once);
    }
}

lc_status lc_route_check_once(lc_ctx *cx, lc_pipeline *pipeline, lc_stage *stage, lc_route *route)
{
    SCOPED(lc_pass) pass = {0};
    const lc_snapshot *sink;
    const char *position = NULL, *state;
    lc_pass_begin(cx, pipeline, stage, route, &pass);
    TRY(lc_pipeline_snapshot(cx, pipeline, stage->location, &pass.arena, &sink));
    lc_tap_close(route->once);
    if (sink && lc_table_generation(sink)) {
        TRY(lc_inlet_open(cx, &route->once->spec, &route->once->inlet));
        TRY(open_flow(cx, &pass, route, route->once, sink));
        TRY(lc_flow_position(cx, route->once->flow, &position, &state));
    }
    route->is_over = position;
    lc_tap_close(route->once);
    return LC_OK;
}
