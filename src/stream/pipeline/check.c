/* check.c: binding a pipeline without running it: the columns and the strategy of each table. */
#include <stdio.h>

#include "log/properties.h"
#include "store/location.h"
#include "stream/pipeline/cdc.h"
#include "stream/pipeline/gate.h"
#include "stream/pipeline/materialize.h"
#include "stream/pipeline/roster.h"
#include "stream/pipeline/table.h"
#include "table/errors.h"

static lc_status refuse_stream(lc_ctx *cx, const lc_pass *pass, const char *why)
{
    return lc_hint(cx,
                   LC_REFUSE(cx, &pass->route->passage, UNSUPPORTED_STREAMING_QUERY,
                             "the query cannot be run batch by batch: %s", why),
                   "A MATERIALIZED VIEW, without STREAM, takes any query.");
}

static bool contains(const lc_plan *plan, const lc_plan *part)
{
    bool found = plan == part;
    for (size_t i = 0; !found && i < plan->inputs.count; i++)
        found = contains(plan->inputs.items[i], part);
    return found;
}

static lc_status check_streaming(lc_ctx *cx, lc_pass *pass, lc_plan *root)
{
    lc_stage *stage = pass->stage;
    lc_shape shape;
    if (!pass->route->taps.count)
        return LC_OK;
    TRY(lc_shape_of(cx, pass, root, &shape));
    if (shape.obstacle)
        return refuse_stream(cx, pass, shape.obstacle);
    if (!shape.aggregate)
        return LC_OK;
    if (stage->routes.count > 1 || pass->route->taps.count > 1 || stage->kind == LC_STAGE_CDC ||
        pass->route->once)
        return refuse_stream(cx, pass,
                             "an aggregate must have one stream, and its table to itself");
    if (pass->timed && !contains(shape.aggregate->inputs.items[0], pass->timed))
        return refuse_stream(cx, pass, "its WATERMARK comes after the aggregate");
    stage->kind = LC_STAGE_AGGREGATE;
    return LC_OK;
}

static lc_status widen(lc_ctx *cx, lc_pipeline *pipeline, lc_stage *stage, const lc_type *rows)
{
    TRY(lc_table_columns(cx, pipeline->arena, stage, rows, &rows));
    if (!stage->schema) {
        stage->schema = rows;
        return LC_OK;
    }
    return lc_schema_extend(cx, pipeline->arena, stage->schema, rows->fields, rows->field_count,
                            &stage->schema);
}

/* Before a table is made or emptied for rows that it would refuse. */
static lc_status check_declared(lc_ctx *cx, lc_pass *pass, const lc_type *rows)
{
    const lc_stage *stage = pass->stage;
    const lc_type *declared = stage->passage.statement->table.schema;
    const lc_snapshot *table = NULL;
    for (size_t i = 0; declared && i < rows->field_count; i++) {
        if (lc_type_find(declared, rows->fields[i].name) >= 0)
            continue;
        if (!stage->must_refresh)
            TRY(lc_pipeline_snapshot(cx, pass->pipeline, stage->location, &pass->arena, &table));
        if (table)
            break;
        return lc_hint(
            cx,
            LC_FAIL(cx, DELTA_METADATA_MISMATCH,
                    "schema mismatch: its rows have the column \"%s\", which is not declared",
                    rows->fields[i].name),
            "Columns go by their names. Declare it, rename it or leave it out.");
    }
    return LC_OK;
}

/* A query that names the column knows of it, if only to leave it out. */
static bool loses_rescued(const lc_pass *pass, const lc_tap *tap, const lc_type *rows)
{
    const char *column = tap->inlet ? tap->inlet->rescue : NULL;
    bool loses = column && lc_type_find(rows, column) < 0;
    for (size_t i = 0; loses && i < pass->texts.count; i++)
        loses = !strcasestr(pass->texts.items[i], column);
    return loses;
}

static lc_status check_route(lc_ctx *cx, lc_pipeline *pipeline, lc_stage *stage, lc_route *route)
{
    SCOPED(lc_pass) pass = {0};
    SCOPED_BLOCK lc_gate *gate = NULL;
    lc_scope scope;
    const lc_type *rows, *kept, *state;
    lc_pass_begin(cx, pipeline, stage, route, &pass);
    pass.is_dry = true;
    TRY(lc_pass_bind(cx, &pass, &scope));
    TRY(lc_scope_schema(cx, &pass.command.planner, &scope, &rows));
    TRY(lc_type_copy(cx, pipeline->arena, rows, &rows));
    if (stage->kind == LC_STAGE_VIEW) {
        route->schema = stage->schema = rows;
        return LC_OK;
    }
    TRY(stage->kind == LC_STAGE_MATERIALIZED ? lc_view_choose(cx, &pass, &scope, &(lc_refresh){0})
                                             : check_streaming(cx, &pass, scope.plan));
    TRY(lc_gate_open(cx, &pass, rows, &gate));
    kept = rows;
    if (stage->kind == LC_STAGE_CDC) {
        TRY(lc_cdc_columns(cx, &pass, pipeline->arena, rows, &kept, &state));
        TRY(widen(cx, pipeline, stage->cdc_state, state));
    }
    TRY(check_declared(cx, &pass, kept));
    TRY(widen(cx, pipeline, stage, kept));
    if (stage->quarantine) {
        TRY(lc_quarantine_columns(cx, pipeline->arena, stage, rows, &kept));
        TRY(widen(cx, pipeline, stage->quarantine, kept));
    }
    for (size_t i = 0; i < route->taps.count; i++)
        route->taps.items[i]->loses_rescued = loses_rescued(&pass, route->taps.items[i], rows);
    route->schema = rows;
    return LC_OK;
}

/* A table that goes on keeps the columns that it has. */
static lc_status adopt_columns(lc_ctx *cx, lc_pass *pass, lc_stage *stage)
{
    const lc_stage *owner = stage->owner ?: stage;
    const lc_snapshot *table;
    const lc_type *old;
    if (!stage->schema) { /* all its flows are over */
        TRY(lc_pipeline_snapshot(cx, pass->pipeline, stage->location, &pass->arena, &table));
        return table ? lc_type_copy(cx, pass->pipeline->arena, table->definition->schema,
                                    &stage->schema)
                     : LC_OK;
    }
    if (owner->must_refresh || !lc_stage_accumulates(owner) || stage == owner->cdc_state)
        return LC_OK;
    TRY(lc_pipeline_snapshot(cx, pass->pipeline, stage->location, &pass->arena, &table));
    if (!table || (stage == owner && stage->passage.statement->table.schema))
        return LC_OK;
    TRY(lc_type_copy(cx, pass->pipeline->arena, table->definition->schema, &old));
    for (size_t i = 0; i < old->field_count; i++)
        TRY(lc_schema_extend(cx, pass->pipeline->arena, stage->schema,
                             &(lc_field){old->fields[i].name, old->fields[i].type}, 1,
                             &stage->schema));
    return LC_OK;
}

static void choose_strategy(lc_stage *stage)
{
    const lc_route *route = stage->routes.items[0];
    const char *reason = "each new row is read once";
    if (stage->kind == LC_STAGE_MATERIALIZED)
        return;
    stage->strategy = "append";
    if (stage->kind == LC_STAGE_CDC) {
        stage->strategy = route->passage.says->cdc->keeps_history ? "scd type 2" : "scd type 1";
        reason = "changes are merged by key, in the order of their sequence";
    } else if (stage->kind == LC_STAGE_AGGREGATE) {
        stage->strategy = "incremental";
        reason = route->watermarked ? "from new rows, but for those behind the watermark"
                                    : "from new rows";
    }
    (void)snprintf(stage->reason, sizeof stage->reason, "%s", reason);
}

static lc_status number_taps(lc_ctx *cx, lc_pipeline *pipeline, lc_stage *stage)
{
    SCOPED(lc_pass) pass = {0};
    const lc_snapshot *table = NULL;
    if (!lc_stage_accumulates(stage))
        return LC_OK;
    lc_pass_begin(cx, pipeline, stage, NULL, &pass);
    if (!stage->must_refresh)
        TRY(lc_pipeline_snapshot(cx, pipeline, stage->location, &pass.arena, &table));
    return lc_roster_match(cx, &pass, table);
}

lc_status lc_stage_check(lc_ctx *cx, lc_pipeline *pipeline, lc_stage *stage)
{
    SCOPED(lc_pass) pass = {0};
    lc_stage *tables[] = {stage, stage->quarantine, stage->cdc_state};
    bool is_new = false, is_numbered = false;
    for (size_t i = 0; i < stage->routes.count; i++) {
        lc_route *route = stage->routes.items[i];
        is_new |= route->is_over && !stage->schema;
        if (route->schema || route->is_over)
            continue;
        if (!is_numbered)
            TRY(number_taps(cx, pipeline, stage));
        is_numbered = true;
        lc_status status = check_route(cx, pipeline, stage, route);
        if (status && !LC_FAILED_WITH(cx, UNABLE_TO_INFER_SCHEMA))
            return status;
        if (status) {
            lc_location_redact(cx->error.message);
            (void)snprintf(stage->reason, sizeof stage->reason, "%.399s", cx->error.message);
        }
        is_new |= !status;
    }
    if (!is_new || !lc_stage_runs(stage))
        return LC_OK;
    choose_strategy(stage);
    stage->generation = NULL; /* to be set up with the flow that has only now got its columns */
    lc_pass_begin(cx, pipeline, stage, NULL, &pass);
    for (size_t i = 0; i < LC_COUNT(tables); i++) {
        if (tables[i])
            TRY(adopt_columns(cx, &pass, tables[i]));
        if (tables[i] && tables[i]->schema)
            TRY(lc_table_check(cx, &pass, tables[i]));
    }
    return LC_OK;
}

static lc_status check_kind(lc_ctx *cx, lc_pipeline *pipeline, const lc_stage *stage)
{
    const char *first = NULL, *role;
    for (size_t i = 0; lc_stage_runs(stage) && i < stage->routes.count; i++) {
        const lc_route *route = stage->routes.items[i];
        bool is_view = stage->kind == LC_STAGE_MATERIALIZED;
        if (is_view == (route->taps.count > 0) && !route->once)
            return lc_hint(
                cx,
                LC_REFUSE(cx, &route->passage, INVALID_PIPELINE,
                          is_view ? "the materialized view \"%s\" reads a STREAM"
                                  : "a query of the streaming table \"%s\" reads no STREAM",
                          stage->name),
                "A STREAMING TABLE reads FROM STREAM, but for its ONCE flows, and a MATERIALIZED "
                "VIEW does not.");
        if (!route->passage.says->cdc)
            continue;
        TRY(lc_cdc_role(cx, pipeline->arena, route->passage.says->cdc, &role));
        if (first && !lc_same_role(first, role))
            return LC_REFUSE(cx, &route->passage, INVALID_PIPELINE,
                             "the flows into \"%s\" differ: one is %s, and one %s", stage->name,
                             first, role);
        first = role;
    }
    return LC_OK;
}

/* ---- Full refreshes ---- */

static bool may_reset(const lc_stage *stage)
{
    const lc_pairs *properties = &stage->passage.statement->table.properties;
    return !lc_name_equal(lc_pairs_get(properties, "pipelines.reset.allowed") ?: "", "false");
}

static lc_status mark_named(lc_ctx *cx, lc_pipeline *pipeline, const char *text)
{
    lc_names name = {0}, path;
    lc_stage *stage;
    TRY(lc_table_name_parse(cx, pipeline->arena, text, &name));
    TRY(lc_pipeline_find(cx, pipeline, pipeline->arena, NULL, &name, &path, &stage));
    if (!stage) {
        lc_suggestion near = {text};
        lc_status status =
            LC_FAIL(cx, DATASET_NOT_DEFINED, "the pipeline has no table \"%s\" to refresh", text);
        for (size_t i = 0; i < pipeline->stages.count; i++)
            lc_suggest(&near, pipeline->stages.items[i]->name);
        return near.best ? lc_hint(cx, status, "Did you mean \"%s\"?", near.best) : status;
    }
    stage = stage->owner ?: stage;
    stage->must_refresh = true;
    return may_reset(stage) ? LC_OK
                            : LC_FAIL(cx, INVALID_ARGUMENT,
                                      "\"%s\" has pipelines.reset.allowed = false", stage->name);
}

static lc_status mark_refreshes(lc_ctx *cx, lc_pipeline *pipeline)
{
    const lc_pipeline_request *request = pipeline->request;
    for (size_t i = 0; i < request->refreshed.count; i++)
        TRY(mark_named(cx, pipeline, request->refreshed.items[i]));
    for (size_t i = 0; request->refreshes && i < pipeline->stages.count; i++) {
        lc_stage *stage = pipeline->stages.items[i];
        bool is_reached = !request->refreshed.count && !stage->owner;
        for (size_t j = 0; j < stage->needs.count; j++)
            is_reached |= stage->needs.items[j]->must_refresh;
        stage->must_refresh |= is_reached && may_reset(stage);
    }
    return LC_OK;
}

/* Whether a failure is in the pipeline's text, rather than in the state of one table or source. */
static bool is_in_text(const lc_ctx *cx, lc_status status)
{
    return status == LC_BAD_QUERY || status == LC_CANCELLED || status == LC_NO_MEMORY ||
           LC_FAILED_WITH(cx, UNSUPPORTED_STREAMING_QUERY) || LC_FAILED_WITH(cx, INVALID_OPTION) ||
           LC_FAILED_WITH(cx, UNSUPPORTED_FEATURE) || LC_FAILED_WITH(cx, TABLE_OR_VIEW_NOT_FOUND) ||
           LC_FAILED_WITH(cx, DELTA_MISSING_DELTA_TABLE);
}

static void forget_columns(lc_stage *stage)
{
    stage->schema = NULL;
    for (size_t r = 0; r < stage->routes.count; r++) {
        lc_route *route = stage->routes.items[r];
        route->schema = NULL;
        for (size_t t = 0; t < route->taps.count; t++)
            route->taps.items[t]->schema = NULL;
    }
}

static lc_status check_stages(lc_ctx *cx, lc_pipeline *pipeline)
{
    for (size_t i = 0; i < pipeline->stages.count; i++) {
        lc_stage *stage = pipeline->stages.items[i];
        lc_status status = lc_stage_check(cx, pipeline, stage);
        if (!status)
            continue;
        lc_add_context(cx, "%s", stage->name);
        if (stage->is_misdeclared || is_in_text(cx, status))
            return status;
        stage->error = cx->error;
        lc_location_redact(stage->error.message);
        stage->state = LC_FAILED;
        for (size_t j = 0; j < stage->routes.count; j++)
            stage->routes.items[j]->schema = NULL;
    }
    return LC_OK;
}

lc_status lc_pipeline_check(lc_ctx *cx, lc_pipeline *pipeline)
{
    TRY(mark_refreshes(cx, pipeline));
    for (size_t i = 0; i < pipeline->stages.count; i++)
        TRY(check_kind(cx, pipeline, pipeline->stages.items[i]));
    lc_status status = check_stages(cx, pipeline);
    if (status != LC_BAD_QUERY)
        return status;
    /* A query may use a column that only files have which are yet to be read. */
    for (size_t i = 0; i < pipeline->stages.count; i++)
        forget_columns(pipeline->stages.items[i]);
    pipeline->looks_at_files = true;
    return check_stages(cx, pipeline);
}
