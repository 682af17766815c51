/* load.c: from declarations to stages and routes. */
#include "store/location.h"
#include "stream/pipeline/pass.h"

void lc_pipeline_release(lc_pipeline *pipeline)
{
    for (size_t i = 0; i < pipeline->stages.count; i++)
        lc_stage_close_taps(pipeline->stages.items[i]);
    for (size_t i = 0; i < pipeline->snapshots.count; i++)
        lc_drop(pipeline->snapshots.items[i]);
    lc_drop(pipeline->snapshots.items);
    lc_builder_release(&pipeline->events);
}

lc_status lc_passage_blame(lc_ctx *cx, const lc_passage *passage, lc_status status)
{
    bool is_about_text = status == LC_BAD_QUERY || status == LC_UNSUPPORTED ||
                         LC_FAILED_WITH(cx, TABLE_OR_VIEW_NOT_FOUND) ||
                         LC_FAILED_WITH(cx, DATASET_NOT_DEFINED);
    return status && is_about_text ? lc_detail(cx, status, "in %s", passage->file) : status;
}

/* ---- Names ---- */

static lc_status full_name(lc_ctx *cx, const lc_pipeline *pipeline, lc_arena *arena,
                           const char *schema, const lc_names *name, lc_names *out)
{
    const char *first = "delta", *last = name->items[name->count - 1];
    lc_names qualifier = {name->items, name->count - 1};
    if (name->count == 2 && lc_name_equal(name->items[0], "delta")) {
        TRY(lc_location_resolve(cx, arena, last, &last));
    } else {
        if (name->count == 2 && lc_name_equal(name->items[0], "live"))
            qualifier.count = 0;
        schema = schema ?: pipeline->command->planner.environment->settings.schema;
        TRY(lc_catalog_schema_name(cx, arena, schema, &qualifier, &first));
    }
    *out = (lc_names){0};
    TRY(LC_ARENA_PUSH(cx, arena, out, first));
    return LC_ARENA_PUSH(cx, arena, out, last);
}

static bool is_path(const lc_names *path)
{
    return strcmp(path->items[0], "delta") == 0;
}

lc_status lc_pipeline_find(lc_ctx *cx, const lc_pipeline *pipeline, lc_arena *arena,
                           const char *schema, const lc_names *name, lc_names *path, lc_stage **out)
{
    TRY(full_name(cx, pipeline, arena, schema, name, path));
    *out = NULL;
    for (size_t i = 0; i < pipeline->stages.count && !*out; i++) {
        lc_stage *stage = pipeline->stages.items[i];
        if (is_path(path) ? stage->location && strcmp(stage->location, path->items[1]) == 0
                          : strcmp(stage->path.items[0], path->items[0]) == 0 &&
                                lc_name_equal(stage->path.items[1], path->items[1]))
            *out = stage;
    }
    return LC_OK;
}

/* ---- Stages ---- */

static lc_status locate(lc_ctx *cx, lc_pipeline *pipeline, lc_stage *stage, const char *location)
{
    lc_table_place place;
    lc_statement statement = {.name = stage->path, .table.location = location, .or_replace = true};
    lc_status status = lc_command_place_table(cx, pipeline->command, &statement, &place);
    if (status && LC_FAILED_WITH(cx, SCHEMA_NOT_FOUND))
        return location ? lc_location_resolve(cx, pipeline->arena, location, &stage->location)
                        : LC_OK;
    TRY(status);
    stage->location = place.location;
    return LC_OK;
}

static lc_status locate_private(lc_ctx *cx, lc_pipeline *pipeline, lc_stage *stage)
{
    SCOPED(lc_bytes) location = lc_bytes_make(cx);
    lc_catalog *catalog;
    if (is_path(&stage->path))
        return LC_REFUSE(cx, &stage->passage, INVALID_PIPELINE, "a private table has no path");
    TRY(lc_planner_catalog(cx, &pipeline->command->planner, &catalog));
    lc_bytes_printf(&location, "%s/_lochan/private/", catalog->warehouse);
    lc_percent_encode(&location, lc_str_of(pipeline->name), "-_");
    lc_bytes_printf(&location, ".%s.%s", stage->path.items[0], stage->path.items[1]);
    return lc_bytes_keep(cx, &location, pipeline->arena, &stage->location);
}

static lc_status add_stage(lc_ctx *cx, lc_pipeline *pipeline, const lc_passage *passage,
                           const lc_names *name, lc_stage_kind kind, lc_stage **out)
{
    lc_arena *arena = pipeline->arena;
    lc_stage *stage, *twin;
    TRY(LC_NEW(cx, arena, 1, &stage));
    TRY(lc_pipeline_find(cx, pipeline, arena, passage->schema, name, &stage->path, &twin));
    const char **parts = stage->path.items;
    if (!is_path(&stage->path))
        TRY(lc_catalog_name(cx, arena, parts[1], &parts[1]));
    stage->name = parts[1];
    if (!is_path(&stage->path) && strcmp(parts[0], LC_DEFAULT_SCHEMA) != 0)
        TRY(lc_arena_printf(cx, arena, &stage->name, "%s.%s", parts[0], parts[1]));
    stage->kind = kind;
    stage->passage = *passage;
    stage->marked_version = -1;
    if (kind != LC_STAGE_VIEW && lc_stage_is_private(stage))
        TRY(locate_private(cx, pipeline, stage));
    else if (kind != LC_STAGE_VIEW)
        TRY(locate(cx, pipeline, stage,
                   kind == LC_STAGE_COMPANION ? NULL : passage->statement->table.location));
    for (size_t i = 0; i < pipeline->stages.count && stage->location && !twin; i++)
        if (strcmp(pipeline->stages.items[i]->location ?: "", stage->location) == 0)
            twin = pipeline->stages.items[i];
    if (twin)
        return LC_REFUSE(cx, passage, PIPELINE_DUPLICATE_IDENTIFIERS,
                         twin->owner || kind == LC_STAGE_COMPANION
                             ? "\"%s\" is defined, but is also the quarantine or state of a table"
                             : "\"%s\" is defined twice",
                         twin->name);
    *out = stage;
    return LC_ARENA_PUSH(cx, arena, &pipeline->stages, stage);
}

static lc_status add_companion(lc_ctx *cx, lc_pipeline *pipeline, lc_stage *owner,
                               const char *suffix, lc_stage **out)
{
    const char *parts[] = {owner->path.items[0], NULL};
    if (*out)
        return LC_OK;
    TRY(lc_arena_printf(cx, pipeline->arena, &parts[1], "%s%s", owner->path.items[1], suffix));
    TRY(add_stage(cx, pipeline, &owner->passage, &(lc_names){parts, 2}, LC_STAGE_COMPANION, out));
    (*out)->owner = owner;
    return LC_OK;
}

static lc_status add_route(lc_ctx *cx, lc_pipeline *pipeline, lc_stage *stage,
                           const lc_passage *passage)
{
    const lc_declaration *says = passage->says;
    lc_route *route;
    TRY(LC_NEW(cx, pipeline->arena, 1, &route));
    route->passage = *passage;
    if (says->is_once) {
        TRY(LC_NEW(cx, pipeline->arena, 1, &route->once));
        route->once->spec.kind = LC_INLET_ONCE;
    }
    /* So that a table's own query can move to a flow of the table's name. */
    route->name =
        says->flow && !lc_name_equal(says->flow, stage->path.items[1]) ? says->flow : "default";
    for (size_t i = 0; i < stage->routes.count; i++) {
        const lc_route *other = stage->routes.items[i];
        const lc_cdc_syntax *cdc = other->passage.says->cdc;
        if (strcmp(other->name, route->name) == 0)
            return LC_REFUSE(cx, passage, PIPELINE_DUPLICATE_IDENTIFIERS,
                             "two flows into \"%s\" have one name; give each its own with CREATE "
                             "FLOW",
                             stage->name);
        if (!cdc != !says->cdc)
            return LC_REFUSE(cx, passage, INVALID_PIPELINE,
                             "\"%s\" cannot take both AUTO CDC and appended rows", stage->name);
    }
    if (says->cdc) {
        stage->kind = LC_STAGE_CDC;
        TRY(add_companion(cx, pipeline, stage, "__cdc_state", &stage->cdc_state));
    }
    return LC_ARENA_PUSH(cx, pipeline->arena, &stage->routes, route);
}

static lc_status declare(lc_ctx *cx, lc_pipeline *pipeline, const lc_passage *passage)
{
    static const lc_stage_kind kinds[] = {[LC_DECLARE_STREAMING_TABLE] = LC_STAGE_APPEND,
                                          [LC_DECLARE_MATERIALIZED_VIEW] = LC_STAGE_MATERIALIZED,
                                          [LC_DECLARE_VIEW] = LC_STAGE_VIEW};
    const lc_declaration *says = passage->says;
    lc_stage *stage;
    TRY(add_stage(cx, pipeline, passage, &passage->statement->name, kinds[says->kind], &stage));
    for (size_t i = 0; i < says->expectations.count; i++)
        if (says->expectations.items[i].reaction == LC_EXPECT_QUARANTINE)
            TRY(add_companion(cx, pipeline, stage, "_quarantine", &stage->quarantine));
    return passage->statement->query ? add_route(cx, pipeline, stage, passage) : LC_OK;
}

static lc_status attach_flow(lc_ctx *cx, lc_pipeline *pipeline, const lc_passage *passage)
{
    lc_names path;
    lc_stage *target;
    TRY(lc_pipeline_find(cx, pipeline, pipeline->arena, passage->schema, &passage->statement->name,
                         &path, &target));
    if (target && (target->kind == LC_STAGE_APPEND || target->kind == LC_STAGE_CDC))
        return add_route(cx, pipeline, target, passage);
    return lc_hint(cx,
                   LC_REFUSE(cx, passage, DATASET_NOT_DEFINED,
                             "a flow goes into \"%s\", which is no streaming table of the pipeline",
                             path.items[1]),
                   "Declare it with CREATE OR REFRESH STREAMING TABLE.");
}

/* Their sources may be gone. Whether a full refresh reaches a table depends on what all its flows
 * read, and a failure here is the table's own, so either leaves the question for later. */
static lc_status skip_flows_that_ran(lc_ctx *cx, lc_pipeline *pipeline, lc_stage *stage)
{
    for (size_t i = 0; !pipeline->request->refreshes && i < stage->routes.count; i++) {
        lc_route *route = stage->routes.items[i];
        if (route->once && lc_route_check_once(cx, pipeline, stage, route) == LC_CANCELLED)
            return LC_CANCELLED;
    }
    return LC_OK;
}

lc_status lc_pipeline_load(lc_ctx *cx, lc_pipeline *pipeline)
{
    lc_passages all = {0};
    pipeline->arena = pipeline->command->planner.table.arena;
    TRY(lc_pipeline_read(cx, pipeline, &all));
    for (size_t i = 0; i < all.count; i++)
        if (all.items[i].says->kind != LC_DECLARE_FLOW)
            TRY(declare(cx, pipeline, &all.items[i]));
    for (size_t i = 0; i < all.count; i++)
        if (all.items[i].says->kind == LC_DECLARE_FLOW)
            TRY(attach_flow(cx, pipeline, &all.items[i]));
    for (size_t i = 0; i < pipeline->stages.count; i++) {
        lc_stage *stage = pipeline->stages.items[i];
        if (lc_stage_runs(stage) && !stage->routes.count)
            return LC_REFUSE(cx, &stage->passage, INVALID_PIPELINE,
                             "\"%s\" has no query, and no flow goes into it", stage->name);
        TRY(skip_flows_that_ran(cx, pipeline, stage));
    }
    return lc_pipeline_link(cx, pipeline);
}
