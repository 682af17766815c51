/* plan.c: what a run would do, as a row for each table and view. */
#include "command/report.h"
#include "stream/pipeline/gate.h"

static const char *type_of(const lc_stage *stage)
{
    switch (stage->kind) {
    case LC_STAGE_VIEW: return "temporary view";
    case LC_STAGE_MATERIALIZED: return "materialized view";
    case LC_STAGE_COMPANION: return stage == stage->owner->quarantine ? "quarantine" : "cdc state";
    default: return "streaming table";
    }
}

/* NULL if it is empty. */
static lc_status take_text(lc_ctx *cx, lc_arena *arena, lc_bytes *text, const char **out)
{
    *out = NULL;
    TRY(text->size ? lc_bytes_keep(cx, text, arena, out) : lc_bytes_check(cx, text));
    text->size = 0;
    return LC_OK;
}

static lc_status describe(lc_ctx *cx, lc_pipeline *pipeline, const lc_stage *stage,
                          lc_builder *report)
{
    const lc_declaration *says = stage->passage.says;
    SCOPED(lc_bytes) text = lc_bytes_make(cx);
    const char *reads, *expectations, *columns;
    const lc_snapshot *table = NULL;
    for (size_t i = 0; i < stage->reads.count; i++)
        lc_bytes_printf(&text, "%s%s", i ? ", " : "", stage->reads.items[i]);
    TRY(take_text(cx, pipeline->arena, &text, &reads));
    for (size_t i = 0; !stage->owner && i < says->expectations.count; i++)
        lc_bytes_printf(&text, "%s%s (%s)", i ? ", " : "", says->expectations.items[i].name,
                        lc_reaction_name(says->expectations.items[i].reaction));
    TRY(take_text(cx, pipeline->arena, &text, &expectations));
    for (size_t i = 0; stage->schema && i < stage->schema->field_count; i++) {
        lc_bytes_add_text(&text, i ? ", " : "");
        lc_name_print(&text, stage->schema->fields[i].name);
        lc_bytes_add_char(&text, ' ');
        lc_type_print(&text, stage->schema->fields[i].type);
    }
    TRY(take_text(cx, pipeline->arena, &text, &columns));
    if (stage->state != LC_FAILED)
        TRY(lc_pipeline_snapshot(cx, pipeline, stage->location, pipeline->arena, &table));

    const char *strategy = stage->strategy ?: "waiting", *reason = stage->reason;
    if (stage->state == LC_FAILED) {
        strategy = "blocked";
        reason = stage->error.message;
    } else if (!lc_stage_runs(stage)) {
        strategy = reason = NULL;
    } else if (stage->must_refresh) {
        reason = "from the start, for the full refresh";
    }
    return LC_REPORT(cx, report, stage->name, type_of(stage), strategy, reason, reads, expectations,
                     columns, stage->owner ? NULL : stage->passage.statement->table.comment,
                     table ? table->location : NULL, pipeline->name);
}

lc_status lc_pipeline_plan(lc_ctx *cx, lc_command *command, const lc_pipeline_request *request)
{
    SCOPED(lc_pipeline) pipeline = {request, command};
    SCOPED(lc_builder) report = {0};
    TRY(lc_pipeline_load(cx, &pipeline));
    TRY(lc_pipeline_check(cx, &pipeline));
    TRY(lc_report_start(cx, command,
                        "name STRING, type STRING, strategy STRING, reason STRING, reads STRING, "
                        "expectations STRING, columns STRING, comment STRING, location STRING, "
                        "pipeline STRING",
                        &report));
    for (size_t i = 0; i < pipeline.stages.count; i++)
        TRY(describe(cx, &pipeline, pipeline.stages.items[i], &report));
    return lc_source_of_builder(cx, &report, &command->rows);
}
