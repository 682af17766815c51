/* analyze.c: ANALYZE TABLE, which is one query whose answer is kept. */
#include "command/change.h"
#include "table/analysis.h"

static lc_status choose_columns(lc_ctx *cx, lc_arena *arena, const lc_type *schema,
                                const lc_names *names, lc_ids *out)
{
    for (size_t i = 0; !names->count && i < schema->field_count; i++)
        if (!lc_is_nested(schema->fields[i].type))
            TRY(LC_ARENA_PUSH(cx, arena, out, i));
    for (size_t i = 0; i < names->count; i++) {
        ptrdiff_t at = lc_type_find(schema, names->items[i]);
        if (at < 0)
            return lc_unknown_column(cx, schema, names->items[i]);
        if (lc_is_nested(schema->fields[at].type))
            return LC_FAIL(cx, UNSUPPORTED_FEATURE, "\"%s\" is %s, which cannot be analyzed",
                           names->items[i], lc_type_name(cx, schema->fields[at].type).text);
        TRY(LC_ARENA_PUSH(cx, arena, out, (size_t)at));
    }
    return LC_OK;
}

/* One row: the table's rows, and then each column's distinct values. */
static lc_status count(lc_ctx *cx, const lc_planner *outer, const lc_snapshot *snapshot,
                       const lc_ids *columns, lc_batches *out)
{
    SCOPED(lc_bytes) sql = lc_bytes_make(cx);
    lc_bytes_add_text(&sql, "SELECT count(*)");
    for (size_t i = 0; i < columns->count; i++) {
        lc_bytes_add_text(&sql, ", approx_count_distinct(t.");
        lc_name_print(&sql, snapshot->definition->schema->fields[columns->items[i]].name);
        lc_bytes_add_char(&sql, ')');
    }
    lc_bytes_add_text(&sql, " FROM t");

    lc_environment environment = *outer->environment;
    const lc_named_input table = {"t", .snapshot = snapshot};
    environment.inputs = &table;
    environment.input_count = 1;
    lc_planner planner = {&environment, {outer->table.arena}};
    lc_str text;
    const lc_query *query;
    lc_planned planned;
    SCOPED_BLOCK lc_source *source = NULL;
    TRY(lc_bytes_view(cx, &sql, &text));
    TRY(lc_parse_query(cx, planner.table.arena, text, &query));
    TRY(lc_plan_query(cx, &planner, query, &planned));
    TRY(lc_exec_query(cx, &planner, &planned, false, &source));
    return lc_source_collect(cx, source, out);
}

lc_status lc_command_analyze(lc_ctx *cx, lc_command *command, const lc_statement *statement)
{
    lc_planner *planner = &command->planner;
    lc_target target;
    lc_ids chosen = {0};
    lc_column_analysis *columns;
    SCOPED(lc_batches) answer = {0};
    TRY(lc_command_target(cx, command, &statement->name, &target));
    const lc_snapshot *snapshot = target.snapshot;
    TRY(choose_columns(cx, planner->table.arena, snapshot->definition->schema, &statement->analyzed,
                       &chosen));
    TRY(count(cx, planner, snapshot, &chosen, &answer));
    TRY(lc_analysis_read_to_write(cx, snapshot, planner->table.arena, &columns));
    lc_vector *const *counts = answer.items[0].columns;
    for (size_t i = 0; i < chosen.count; i++)
        columns[chosen.items[i]] = (lc_column_analysis){
            (int64_t)lc_vector_integer(counts[0], 0), (int64_t)lc_vector_integer(counts[i + 1], 0)};
    return lc_analysis_write(cx, snapshot, columns);
}
