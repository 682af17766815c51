/* pass.c: binding a pipeline's queries. */
#include "stream/pipeline/pass.h"

#include <inttypes.h>
#include <stdio.h>
#include <xxhash.h>

#include "exec/stock.h"

/* ---- Snapshots ---- */

static lc_snapshot **find_remembered(const lc_pipeline *pipeline, const char *location)
{
    for (size_t i = 0; i < pipeline->snapshots.count; i++)
        if (strcmp(pipeline->snapshots.items[i]->location, location) == 0)
            return &pipeline->snapshots.items[i];
    return NULL;
}

const lc_snapshot *lc_pipeline_recall(const lc_pipeline *pipeline, const char *location)
{
    lc_snapshot **slot = find_remembered(pipeline, location);
    return slot ? *slot : NULL;
}

lc_status lc_pipeline_remember(lc_ctx *cx, lc_pipeline *pipeline, const lc_snapshot *snapshot)
{
    lc_snapshot **slot = find_remembered(pipeline, snapshot->location);
    if (!slot) {
        TRY(LC_PUSH(cx, &pipeline->snapshots, NULL));
        slot = &pipeline->snapshots.items[pipeline->snapshots.count - 1];
    }
    lc_snapshot *old = *slot;
    *slot = lc_retain(snapshot);
    lc_drop(old);
    return LC_OK;
}

lc_status lc_pipeline_snapshot(lc_ctx *cx, lc_pipeline *pipeline, const char *location,
                               lc_arena *arena, const lc_snapshot **out)
{
    SCOPED_BLOCK lc_snapshot *latest = NULL;
    lc_snapshot **known = location ? find_remembered(pipeline, location) : NULL;
    if (known)
        TRY(lc_snapshot_advance(cx, *known, &latest));
    else if (location)
        TRY(lc_snapshot_find(cx, pipeline->command->planner.environment->store, location, &latest));
    *out = latest;
    return latest ? lc_pipeline_remember(cx, pipeline, latest) ?: lc_arena_hold(cx, arena, latest)
                  : LC_OK;
}

/* Has the planner see one version of the table throughout the pass. */
static lc_status fix_version(lc_ctx *cx, lc_pass *pass, const char *location)
{
    lc_planner *planner = &pass->command.planner;
    const lc_snapshot *snapshot;
    SCOPED_BLOCK lc_snapshot *pinned = NULL;
    for (size_t i = 0; i < planner->snapshots.count; i++)
        if (strcmp(planner->snapshots.items[i]->location, location) == 0)
            return LC_OK;
    TRY(lc_pipeline_snapshot(cx, pass->pipeline, location, &pass->arena, &snapshot));
    for (size_t i = 0; snapshot && i < pass->pins.count; i++) {
        const lc_pin *pin = &pass->pins.items[i];
        if (strcmp(pin->location, location) != 0 || pin->version >= snapshot->version)
            continue;
        TRY(lc_snapshot_open(cx, snapshot->store, location, (lc_as_of){LC_AT_VERSION, pin->version},
                             &pinned));
        TRY(lc_arena_hold(cx, &pass->arena, pinned));
        snapshot = pinned;
        break;
    }
    return snapshot ? LC_ARENA_PUSH(cx, &pass->arena, &planner->snapshots, snapshot) : LC_OK;
}

/* ---- Relations ---- */

static lc_status reopen_empty(lc_ctx *cx, lc_one_shot *rows, lc_source **out)
{
    return lc_source_of_batches(cx, rows->source->schema, &(lc_batches){0}, out);
}

static lc_status bind_empty(lc_ctx *cx, lc_pass *pass, const lc_type *schema, bool has_metadata,
                            lc_scope *out)
{
    SCOPED_BLOCK lc_source *source = NULL;
    lc_one_shot *rows;
    TRY(LC_NEW(cx, &pass->arena, 1, &rows));
    TRY(lc_source_of_batches(cx, schema, &(lc_batches){0}, &source));
    TRY(lc_arena_hold(cx, &pass->arena, source));
    *rows = (lc_one_shot){source, .reopen = reopen_empty, .has_metadata = has_metadata};
    return lc_bind_scan(cx, &pass->command.planner, (lc_scan_target){"nothing", .rows = rows}, out);
}

static lc_status bind_batch(lc_ctx *cx, lc_pass *pass, lc_scope *out)
{
    const lc_named_input *input = &pass->input;
    pass->input.name = "stream";
    if (pass->part != LC_NO_ROWS)
        return lc_bind_input(cx, &pass->command.planner, input, out);
    if (input->rows)
        return bind_empty(cx, pass, input->rows->source->schema, input->rows->has_metadata, out);
    const lc_type *schema =
        input->dataset ? input->dataset->schema : input->snapshot->definition->schema;
    bool has_metadata;
    TRY(lc_schema_add_metadata(cx, &pass->arena, &schema, &has_metadata));
    return bind_empty(cx, pass, schema, has_metadata, out);
}

static lc_status bind_over(lc_ctx *cx, lc_pass *pass, const lc_scope *scope, const lc_syntax *node,
                           const lc_expr **out)
{
    lc_subqueries subqueries = {0};
    TRY(lc_bind_over_rows(cx, &pass->command.planner, scope, node, NULL, &subqueries, out));
    if (subqueries.count)
        return LC_FAIL_AT(cx, node->at, UNSUPPORTED_FEATURE, "a subquery cannot be used here");
    return LC_OK;
}

/* Leaves one side of a change feed, with the table's own columns. */
static lc_status take_side(lc_ctx *cx, lc_pass *pass, lc_scope *scope)
{
    const lc_syntax *syntax;
    const lc_expr *test;
    TRY(lc_parse_expression(cx, &pass->arena,
                            pass->part == LC_REMOVED_ROWS
                                ? LC_STR("_change_type IN ('delete', 'update_preimage')")
                                : LC_STR("_change_type IN ('insert', 'update_postimage')"),
                            LC_DIALECT_SPARK, &syntax));
    TRY(bind_over(cx, pass, scope, syntax, &test));
    while (strcmp(scope->entries.items[--scope->entries.count].name, "_change_type") != 0) {
    }
    return lc_plan_filter(cx, &pass->arena, test, &scope->plan);
}

static lc_status read_delay(lc_ctx *cx, lc_pass *pass, const lc_syntax *node)
{
    const lc_vector *value;
    TRY(lc_bind_constant(cx, &pass->command.planner, node, &value));
    bool is_span = value->type->kind == LC_DAY_TIME && !lc_vector_is_null(value, 0);
    pass->delay = is_span ? (int64_t)lc_vector_integer(value, 0) : -1;
    if (pass->delay >= 0)
        return LC_OK;
    return LC_FAIL_AT(cx, node->at, DATATYPE_MISMATCH,
                      "a delay is a span of days or time, such as INTERVAL 10 MINUTES");
}

static lc_status apply_watermark(lc_ctx *cx, lc_pass *pass, const lc_stream_syntax *stream,
                                 lc_scope *scope)
{
    lc_planner *planner = &pass->command.planner;
    const lc_syntax *node = stream->event_time;
    const lc_expr *time, *edge, *test;
    bool is_named = node->kind == LC_SYNTAX_ALIAS;
    TRY(bind_over(cx, pass, scope, is_named ? node->args.items[0] : node, &time));
    if (time->type->kind != LC_TIMESTAMP && time->type->kind != LC_TIMESTAMP_NTZ)
        return lc_hint(cx,
                       LC_FAIL_AT(cx, node->at, DATATYPE_MISMATCH,
                                  "a watermark needs a TIMESTAMP, not %s",
                                  lc_type_name(cx, time->type).text),
                       "Write WATERMARK CAST(… AS TIMESTAMP) AS name.");
    if (is_named) {
        size_t id;
        lc_ids columns = scope->plan->columns;
        TRY(lc_plan_project(cx, &pass->arena, &scope->plan));
        TRY(lc_project_pass(cx, &planner->table, scope->plan, &columns));
        TRY(lc_project_add(cx, &planner->table, scope->plan, node->names.items[0], time, &id));
        TRY(lc_scope_add(cx, planner, scope, node->names.items[0], id));
        TRY(lc_column_ref(cx, &planner->table, id, &time));
    }
    TRY(read_delay(cx, pass, stream->delay));
    pass->timed = scope->plan;
    pass->event_time = time;
    TRY(lc_expr_integer(cx, &pass->arena, time->type, pass->watermark, &edge));
    TRY(lc_expr_compare(cx, &pass->arena, NULL, LC_LT, time, edge, &pass->is_late));
    if (pass->watermark == LC_NO_WATERMARK)
        return LC_OK;
    const lc_expr *either[2];
    TRY(lc_expr_is_null(cx, &pass->arena, time, &either[0]));
    TRY(lc_expr_not(cx, &pass->arena, pass->is_late, &either[1]));
    TRY(lc_expr_junction(cx, &pass->arena, LC_EXPR_OR, either, 2, &test));
    return lc_plan_filter(cx, &pass->arena, test, &scope->plan);
}

static lc_status rename_columns(lc_ctx *cx, lc_pass *pass, const lc_fields *names, lc_scope *scope)
{
    lc_names columns = {0};
    for (size_t i = 0; i < names->count; i++)
        TRY(LC_ARENA_PUSH(cx, &pass->arena, &columns, names->items[i].name));
    return lc_scope_rename(cx, scope, (lc_names){0}, &columns);
}

static void apply_settings(const lc_passage *passage, lc_expr_settings *settings)
{
    settings->zone = passage->zone ?: settings->zone;
    if (passage->ansi)
        settings->ansi_off = lc_name_equal(passage->ansi, "false");
}

/* Binds a statement's query as where it stands. */
static lc_status bind_passage(lc_ctx *cx, lc_pass *pass, const lc_passage *passage, lc_scope *out)
{
    lc_planner *planner = &pass->command.planner;
    const lc_planner before = *planner;
    lc_environment *own;
    const char *text;
    TRY(lc_arena_text(cx, &pass->arena, passage->says->text, &text));
    TRY(LC_ARENA_PUSH(cx, &pass->arena, &pass->texts, text));
    TRY(LC_NEW(cx, &pass->arena, 1, &own));
    *own = pass->environment;
    own->settings.schema = passage->schema ?: own->settings.schema;
    TRY(LC_ARENA_PUSH(cx, &pass->arena, &pass->texts, own->settings.schema ?: ""));
    apply_settings(passage, &own->settings);
    if (passage->zone)
        TRY(LC_ARENA_PUSH(cx, &pass->arena, &pass->texts, lc_zone_name(passage->zone)));
    if (passage->ansi)
        TRY(LC_ARENA_PUSH(cx, &pass->arena, &pass->texts, passage->ansi));
    planner->environment = own;
    planner->ctes = NULL;
    planner->outer = NULL;
    lc_status status = lc_bind_query(cx, planner, passage->statement->query, out);
    planner->environment = before.environment;
    planner->ctes = before.ctes;
    planner->outer = before.outer;
    return status ?: rename_columns(cx, pass, &passage->says->renamed, out);
}

static lc_status see(lc_ctx *cx, lc_pass *pass, const lc_scope *scope, lc_seen seen)
{
    seen.target = scope->plan->target;
    return LC_ARENA_PUSH(cx, &pass->arena, &pass->seen, seen);
}

static lc_status bind_stream(lc_ctx *cx, lc_pass *pass, const lc_relation *relation, lc_scope *out)
{
    lc_tap *tap = NULL;
    for (size_t i = 0; i < pass->route->taps.count; i++)
        if (pass->route->taps.items[i]->relation == relation)
            tap = pass->route->taps.items[i];
    if (!tap)
        return LC_FAIL(cx, UNSUPPORTED_STREAMING_QUERY, "a STREAM cannot be read in this place");
    if (!tap->schema)
        TRY(lc_tap_check(cx, pass, tap));
    TRY(tap == pass->tap ? bind_batch(cx, pass, out)
                         : bind_empty(cx, pass, tap->schema, tap->has_metadata, out));
    return see(cx, pass, out, (lc_seen){.is_stream = true});
}

static lc_status bind_planned(lc_ctx *cx, lc_pass *pass, lc_stage *stage, lc_scope *out)
{
    const lc_type *schema = stage->schema;
    bool has_metadata;
    if (!schema)
        return LC_FAIL(cx, UNABLE_TO_INFER_SCHEMA, "\"%s\" has no columns yet", stage->name);
    TRY(lc_schema_add_metadata(cx, &pass->arena, &schema, &has_metadata));
    TRY(bind_empty(cx, pass, schema, has_metadata, out));
    return see(cx, pass, out, (lc_seen){.stage = stage, .is_latest = true});
}

static lc_status bind_stored(lc_ctx *cx, lc_pass *pass, const lc_relation *relation,
                             lc_stage *stage, lc_scope *out)
{
    lc_planner *planner = &pass->command.planner;
    lc_table_place place = {stage ? stage->location : NULL};
    const lc_tap *tap = pass->tap;
    bool is_latest = !relation->version && !relation->timestamp;
    if (!stage)
        TRY(lc_planner_find(cx, planner, &relation->names, &place));
    if (place.entry.kind > LC_ENTRY_TABLE || !place.location) {
        TRY(LC_ARENA_PUSH(cx, &pass->arena, &pass->texts, place.entry.query ?: ""));
        return lc_bind_named_table(cx, planner, relation, out);
    }
    if (pass->stage->kind == LC_STAGE_MATERIALIZED && tap && is_latest &&
        strcmp(tap->spec.location, place.location) == 0) {
        TRY(bind_batch(cx, pass, out));
        TRY(see(cx, pass, out, (lc_seen){.is_stream = true}));
        return lc_pairs_get(&tap->spec.options, "readChangeFeed") ? take_side(cx, pass, out)
                                                                  : LC_OK;
    }
    const char *path[] = {"delta", place.location};
    lc_relation stored = *relation;
    if (stage && lc_stage_is_private(stage))
        stored.names = (lc_names){path, 2};
    TRY(fix_version(cx, pass, place.location));
    TRY(lc_bind_named_table(cx, planner, &stored, out));
    return see(
        cx, pass, out,
        (lc_seen){NULL, stage, out->plan->target->dataset->snapshot, .is_latest = is_latest});
}

static lc_status bind_table(lc_ctx *cx, lc_planner *planner, const lc_relation *given,
                            lc_scope *out)
{
    lc_pass *pass = (lc_pass *)planner;
    const lc_environment *environment = planner->environment;
    lc_relation relation = *given;
    lc_names qualifier = {0};
    lc_stage *stage = NULL;
    for (size_t i = 0; given->names.count == 1 && i < pass->scopes.count; i++) {
        if (strcmp(pass->scopes.items[i].name, given->names.items[0]) == 0) {
            *out = pass->scopes.items[i].scope;
            return LC_OK;
        }
    }
    if (given->names.count) {
        TRY(lc_pipeline_find(cx, pass->pipeline, &pass->arena, environment->settings.schema,
                             &given->names, &relation.names, &stage));
        qualifier = relation.names;
    }
    if (stage && environment->in_stored_view &&
        (stage->kind == LC_STAGE_VIEW || lc_stage_is_private(stage)))
        stage = NULL;
    if (stage && stage->kind == LC_STAGE_VIEW)
        TRY_CTX(cx, bind_passage(cx, pass, &stage->passage, out), "in the view \"%s\"",
                stage->name);
    else if (given->stream)
        TRY(bind_stream(cx, pass, given, out));
    else if (stage && pass->is_dry)
        TRY(bind_planned(cx, pass, stage, out));
    else
        TRY(bind_stored(cx, pass, &relation, stage, out));
    if (given->stream && given->stream->event_time)
        TRY(apply_watermark(cx, pass, given->stream, out));
    return lc_scope_rename(cx, out, given->names.count > 2 ? given->names : qualifier,
                           &(lc_names){0});
}

/* ---- The pass ---- */

static const lc_temp_view *no_view(void *session, const char *name)
{
    (void)session, (void)name;
    return NULL;
}

void lc_pass_begin(lc_ctx *cx, lc_pipeline *pipeline, lc_stage *stage, lc_route *route,
                   lc_pass *out)
{
    const lc_command *caller = pipeline->command;
    *out = (lc_pass){
        .command = {{&out->environment, {&out->arena}}, caller->defaults, caller->settings},
        .environment = *caller->planner.environment,
        .pipeline = pipeline,
        .stage = stage,
        .route = route,
        .watermark = LC_NO_WATERMARK,
        .started = lc_monotonic_nanos()};
    out->environment.bind_table = bind_table;
    out->environment.find_view = no_view;
    out->environment.settings.now = lc_now_micros(cx);
    out->environment.settings.reads_clock = &out->reads_clock;
    if (route)
        apply_settings(&route->passage, &out->environment.settings);
    out->command.defaults.settings.zone = out->environment.settings.zone;
}

void lc_pass_release(lc_pass *pass)
{
    lc_command_release(&pass->command);
    lc_arena_release(&pass->arena);
}

static lc_status bind_route(lc_ctx *cx, lc_pass *pass, lc_scope *out)
{
    const lc_passage *passage = &pass->route->passage;
    pass->seen.count = pass->texts.count = pass->command.planner.cte_uses.count = 0;
    return lc_passage_blame(cx, passage, bind_passage(cx, pass, passage, out));
}

/* A batch may bring columns that the query's other streams were not known to have. */
lc_status lc_pass_bind(lc_ctx *cx, lc_pass *pass, lc_scope *out)
{
    const lc_route *route = pass->route;
    lc_status status = bind_route(cx, pass, out);
    if (status != LC_BAD_QUERY || !pass->tap || route->taps.count < 2)
        return status;
    for (size_t i = 0; i < route->taps.count; i++)
        if (route->taps.items[i] != pass->tap)
            TRY(lc_tap_look_ahead(cx, pass, route->taps.items[i]));
    *out = (lc_scope){0};
    status = bind_route(cx, pass, out);
    if (!status || !LC_FAILED_WITH(cx, NUM_COLUMNS_MISMATCH))
        return status;
    return lc_hint(cx, status,
                   "One of the streams has gained a column. Name the columns instead of *.");
}

lc_status lc_pass_open(lc_ctx *cx, lc_pass *pass, const lc_scope *scope, lc_source **out)
{
    lc_planned planned;
    TRY(lc_plan_scope(cx, &pass->command.planner, scope, &planned));
    return lc_exec_query(cx, &pass->command.planner, &planned, false, out);
}

typedef struct {
    lc_one_shot rows;
    lc_stock *stock;
} kept_rows;

static lc_status reread(lc_ctx *cx, lc_one_shot *rows, lc_source **out)
{
    return lc_stock_reread(cx, ((kept_rows *)rows)->stock, out);
}

lc_status lc_pass_keep(lc_ctx *cx, lc_pass *pass, lc_source *rows, lc_one_shot **out,
                       int64_t *count)
{
    SCOPED_BLOCK lc_stock *stock = NULL;
    kept_rows *kept;
    TRY(lc_stock_fill(cx, rows, NULL, 0, &stock));
    TRY(LC_NEW(cx, &pass->arena, 1, &kept));
    *kept = (kept_rows){{rows, .reopen = reread}, stock};
    *out = &kept->rows;
    if (count)
        *count = (int64_t)stock->shelves->rows;
    return lc_arena_hold(cx, &pass->arena, rows) ?: lc_arena_hold(cx, &pass->arena, stock);
}

lc_status lc_pass_settle(lc_ctx *cx, lc_pass *pass, lc_scope *scope, lc_one_shot **out,
                         int64_t *count)
{
    SCOPED_BLOCK lc_source *rows = NULL;
    TRY(lc_pass_open(cx, pass, scope, &rows));
    TRY(lc_pass_keep(cx, pass, rows, out, count));
    *scope = (lc_scope){0};
    return lc_bind_scan(cx, &pass->command.planner, (lc_scan_target){"kept", .rows = *out}, scope);
}

lc_status lc_pass_bind_sql(lc_ctx *cx, lc_pass *pass, lc_bytes *sql, lc_scope *out)
{
    lc_str text;
    const lc_query *query;
    TRY(lc_bytes_view(cx, sql, &text));
    TRY(lc_parse_query(cx, &pass->arena, text, &query));
    bool ansi_off = pass->environment.settings.ansi_off;
    pass->environment.settings.ansi_off = false;
    lc_status status = lc_bind_query(cx, &pass->command.planner, query, out);
    pass->environment.settings.ansi_off = ansi_off;
    pass->scopes.count = 0;
    return status;
}

lc_status lc_pass_name_scope(lc_ctx *cx, lc_pass *pass, const char *name, const lc_scope *scope)
{
    return LC_ARENA_PUSH(cx, &pass->arena, &pass->scopes,
                         (__typeof__(*pass->scopes.items)){name, *scope});
}

/* ---- Marks ---- */

lc_mark lc_mark_of(lc_str text)
{
    lc_mark mark;
    XXH128_hash_t digest = XXH3_128bits(text.data, text.size);
    (void)snprintf(mark.text, sizeof mark.text, "%016" PRIx64 "%016" PRIx64,
                   (uint64_t)digest.high64, (uint64_t)digest.low64);
    return mark;
}

lc_status lc_pass_mark(lc_ctx *cx, const lc_pass *pass, const char *more, lc_mark *out)
{
    const lc_environment *environment = &pass->environment;
    SCOPED(lc_bytes) facts = lc_bytes_make(cx);
    lc_str text;
    lc_bytes_printf(&facts, "%s\n%s %d\n", more,
                    lc_pairs_get(&pass->command.settings, "spark.sql.session.timeZone"),
                    environment->settings.ansi_off);
    for (size_t i = 0; i < pass->texts.count; i++)
        lc_bytes_printf(&facts, "%s\n", pass->texts.items[i]);
    for (size_t i = 0; i < environment->parameter_count; i++) {
        lc_bytes_printf(&facts, "\n:%s ", environment->parameters[i].name);
        lc_display_value(&facts, environment->parameters[i].value, 0, NULL);
    }
    for (size_t i = 0; i < pass->seen.count; i++) {
        const lc_seen *seen = &pass->seen.items[i];
        if (seen->snapshot && !seen->is_stream)
            lc_bytes_printf(&facts, "\n%s %" PRId64, seen->snapshot->definition->metadata.id,
                            seen->snapshot->version);
    }
    TRY(lc_bytes_view(cx, &facts, &text));
    *out = lc_mark_of(text);
    return LC_OK;
}
