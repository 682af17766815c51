/* materialize.c: choosing how a view is refreshed, and doing it. */
#include "stream/pipeline/materialize.h"

#include <stdio.h>

#include "log/features.h"
#include "plan/reads.h"
#include "stream/pipeline/batch.h"
#include "stream/pipeline/mark.h"
#include "stream/pipeline/table.h"

#define FEED_PROPERTY "delta.enableChangeDataFeed"

/* ---- The strategy ---- */

/* The pipeline's own appended rows if the query reads any, and else its first table. */
static const lc_seen *choose_source(const lc_pass *pass)
{
    const lc_seen *chosen = NULL;
    for (const lc_seen *seen = pass->seen.items; seen < pass->seen.items + pass->seen.count;
         seen++) {
        if (seen->is_latest && seen->stage && seen->stage->kind == LC_STAGE_APPEND)
            return seen;
        if (seen->is_latest && !chosen)
            chosen = seen;
    }
    return chosen;
}

static bool has_feed(const lc_seen *source)
{
    if (source->snapshot)
        return lc_feature_is_on(source->snapshot->definition, "changeDataFeed");
    const lc_pairs *properties = &source->stage->passage.statement->table.properties;
    return !source->stage->owner &&
           lc_name_equal(lc_pairs_get(properties, FEED_PROPERTY) ?: "", "true");
}

/* Whether the plan does more with a column than pass it on. */
static bool uses_column(lc_plan *plan, size_t id)
{
    const lc_ids column = {&id, 1};
    bool passes = plan->kind == LC_PLAN_PROJECT || plan->kind == LC_PLAN_EXPAND;
    bool found = !passes && lc_node_reads_any(plan, &column);
    for (size_t i = 0; passes && i < plan->exprs.count; i++)
        found |= plan->columns.items[i % plan->columns.count] != id &&
                 lc_reads_any(plan->exprs.items[i], &column);
    for (size_t i = 0; !found && i < plan->inputs.count; i++)
        found = uses_column(plan->inputs.items[i], id);
    return found ||
           (plan->shared && !plan->shared->is_level && uses_column(plan->shared->plan, id));
}

static lc_status find_obstacle(lc_ctx *cx, lc_pass *pass, lc_plan *root, const lc_seen *source,
                               lc_shape *out)
{
    bool reads_metadata = false;
    for (lc_seen *seen = pass->seen.items; seen < pass->seen.items + pass->seen.count; seen++) {
        const lc_scan_target *scan = seen->target;
        seen->is_stream =
            seen->is_latest && seen->stage == source->stage && seen->snapshot == source->snapshot;
        size_t id = scan->first_id + scan->schema->field_count - (scan->rows != NULL);
        if (seen->is_stream &&
            (scan->rows ? scan->rows->has_metadata : lc_type_find(scan->schema, "_metadata") < 0))
            reads_metadata |= uses_column(root, id);
    }
    TRY(lc_shape_of(cx, pass, root, out));
    if (!out->aggregate)
        out->obstacle = out->obstacle ?: "it is not an aggregate";
    else if (reads_metadata)
        out->obstacle = "it uses _metadata, which compaction changes";
    for (size_t i = 0; out->obstacle && i < pass->seen.count; i++)
        pass->seen.items[i].is_stream = false;
    return LC_OK;
}

static void explain(lc_bytes *text, const lc_pass *pass, const lc_refresh *refresh,
                    const lc_shape *shape)
{
    const lc_seen *source = refresh->source;
    bool has_others = false;
    for (size_t i = 0; i < pass->seen.count; i++)
        has_others |= !pass->seen.items[i].is_stream;
    lc_bytes_printf(text, "from the %s of %s", refresh->uses_feed ? "change feed" : "new rows",
                    source->stage ? source->stage->name
                                  : strrchr(source->snapshot->location, '/') + 1);
    if (!refresh->uses_feed && (!source->stage || source->stage->kind != LC_STAGE_APPEND))
        lc_bytes_printf(text, "; anew if rows there change, since %s%s",
                        shape->one_way ?: "it has no change feed",
                        shape->one_way ? " cannot give rows back exactly" : "");
    if (has_others)
        lc_bytes_add_text(text, "; anew if another of its tables changes");
}

lc_status lc_view_choose(lc_ctx *cx, lc_pass *pass, const lc_scope *scope, lc_refresh *out)
{
    SCOPED(lc_bytes) text = lc_bytes_make(cx);
    lc_stage *stage = pass->stage;
    const lc_seen *source = choose_source(pass);
    lc_str reason;
    TRY(lc_plan_check_depth(cx, scope->plan));
    lc_shape shape = {.obstacle = lc_open_end_of(pass, scope->plan)};
    stage->is_open_ended = shape.obstacle != NULL;
    if (!shape.obstacle && source)
        TRY(find_obstacle(cx, pass, scope->plan, source, &shape));
    *out = (lc_refresh){0};
    if (source && !shape.obstacle) {
        *out = (lc_refresh){source, !shape.one_way && has_feed(source)};
        explain(&text, pass, out, &shape);
    } else {
        lc_bytes_add_text(&text, shape.obstacle ?: "it reads no table that can change");
    }
    TRY(lc_bytes_view(cx, &text, &reason));
    stage->strategy = out->source ? "incremental" : "recompute";
    (void)snprintf(stage->reason, sizeof stage->reason, "%s", reason.data);
    return LC_OK;
}

/* ---- Refreshing ---- */

/* Opens the view's tap, or another if the table to follow is not as it was. */
static lc_status aim_tap(lc_ctx *cx, lc_pass *pass, const lc_refresh *refresh, lc_tap **out)
{
    static const lc_pair options[] = {{"maxFilesPerTrigger", "2000000000"},
                                      {"readChangeFeed", "true"}};
    const lc_snapshot *source = refresh->source->snapshot;
    const lc_metadata *metadata = &source->definition->metadata;
    lc_arena *arena = pass->pipeline->arena;
    lc_route *route = pass->route;
    const char *facts;
    if (!route->taps.count) {
        TRY(LC_NEW(cx, arena, 1, out));
        TRY(LC_ARENA_PUSH(cx, arena, &route->taps, *out));
    }
    lc_tap *tap = *out = route->taps.items[0];
    TRY(lc_arena_printf(cx, &pass->arena, &facts, "%s %d %s", metadata->id, refresh->uses_feed,
                        metadata->schema_json));
    lc_mark mark = lc_mark_of(lc_str_of(facts));
    if (strcmp(mark.text, pass->stage->source_mark.text) != 0) {
        lc_tap_close(tap);
        tap->spec = (lc_inlet_spec){.store = source->store,
                                    .options = {(lc_pair *)options, 1 + refresh->uses_feed},
                                    .zone = pass->environment.settings.zone};
        TRY(lc_arena_copy(cx, arena, source->location, &tap->spec.location));
        pass->stage->source_mark = mark;
    }
    TRY(lc_tap_open(cx, pass, tap));
    lc_flow_skip_syncs(tap->flow);
    return LC_OK;
}

/* Whether starting again could get past a failure. */
static bool is_worth_refreshing(const lc_ctx *cx, lc_status status)
{
    return status != LC_CANCELLED && status != LC_UNKNOWN_OUTCOME && status != LC_IO &&
           !LC_FAILED_WITH(cx, EXPECTATION_VIOLATION) &&
           !LC_FAILED_WITH(cx, EXPECTATION_THRESHOLD_EXCEEDED) &&
           !LC_FAILED_WITH(cx, STREAM_UNKNOWN_FORMAT_VERSION);
}

static lc_status follow(lc_ctx *cx, lc_pass *pass, lc_tap *tap, bool is_stale, bool *ran)
{
    lc_pipeline *pipeline = pass->pipeline;
    lc_status status = lc_inlet_fix_end(cx, tap->inlet);
    for (bool more = !is_stale; more && !status; *ran |= more) {
        more = false;
        status = lc_tap_step(cx, pipeline, pass->stage, pass->route, tap, LC_FLOW_GO_ON, &more);
    }
    if (status ? !is_worth_refreshing(cx, status) : !is_stale)
        return status;
    TRY(lc_inlet_fix_end(cx, tap->inlet));
    TRY(lc_tap_step(cx, pipeline, pass->stage, pass->route, tap, LC_FLOW_REFRESH, ran));
    for (bool more = true; more;)
        TRY(lc_tap_step(cx, pipeline, pass->stage, pass->route, tap, LC_FLOW_GO_ON, &more));
    return LC_OK;
}

/* The view is looked at before its tables are, so a runner with older ones loses the conflict. */
lc_status lc_view_refresh(lc_ctx *cx, lc_pipeline *pipeline, lc_stage *stage, bool *ran)
{
    SCOPED(lc_pass) pass = {0};
    SCOPED_BLOCK lc_source *rows = NULL;
    const lc_snapshot *table;
    lc_tap *tap = NULL;
    lc_scope scope;
    lc_refresh refresh;
    lc_mark mark;
    lc_pass_begin(cx, pipeline, stage, stage->routes.items[0], &pass);
    TRY(lc_table_latest_of(cx, &pass, stage, &table));
    TRY(lc_mark_read(cx, &pass, table));
    TRY(lc_pass_bind(cx, &pass, &scope));
    TRY(lc_view_choose(cx, &pass, &scope, &refresh));
    if (refresh.source)
        TRY(aim_tap(cx, &pass, &refresh, &tap));
    else if (pass.route->taps.count)
        lc_tap_close(pass.route->taps.items[0]);
    TRY(lc_pass_mark(cx, &pass, tap ? stage->source_mark.text : "", &mark));
    bool is_stale = stage->must_refresh || strcmp(mark.text, stage->mark.text) != 0;
    if (tap) {
        TRY(follow(cx, &pass, tap, is_stale, ran));
    } else if (is_stale || stage->is_open_ended) {
        stage->must_refresh = true; /* after a lost conflict, the quarantine may be ours */
        TRY(lc_pass_open(cx, &pass, &scope, &rows));
        TRY(lc_deliver(cx, &pass, &(lc_delivery){rows, table, NULL, mark.text, "recompute"}));
        *ran = true;
    }
    stage->must_refresh = false;
    return LC_OK;
}

lc_status lc_aggregate_begin(lc_ctx *cx, lc_pipeline *pipeline, lc_stage *stage)
{
    SCOPED(lc_pass) pass = {0};
    SCOPED_BLOCK lc_source *rows = NULL;
    const lc_snapshot *table;
    const char *position, *state;
    lc_scope scope;
    lc_pass_begin(cx, pipeline, stage, stage->routes.items[0], &pass);
    TRY(lc_table_latest_of(cx, &pass, stage, &table));
    TRY(lc_flow_position(cx, pass.route->taps.items[0]->flow, &position, &state));
    if (state)
        return LC_OK;
    TRY(lc_mark_read(cx, &pass, table));
    if (*stage->mark.text)
        return LC_OK;
    TRY(lc_pass_bind(cx, &pass, &scope));
    TRY(lc_pass_open(cx, &pass, &scope, &rows));
    return lc_deliver(cx, &pass, &(lc_delivery){rows, table, NULL, "no rows", "recompute"});
}
