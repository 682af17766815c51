/* show.c: SHOW FUNCTIONS and DESCRIBE FUNCTION. */
#include "command/report.h"
#include "expr/function.h"
#include "plan/analytic.h"

/* A function that is not scalar. */
typedef struct {
    const char *name, *usage, *example, *result;
} summary;
typedef LC_LIST(summary) summaries;

#define ADD_SUMMARY(f)             \
    LC_ARENA_PUSH(cx, arena, list, \
                  (summary){(f)->name, (f)->usage, (f)->example.query, (f)->example.result})

static lc_status list_summaries(lc_ctx *cx, lc_arena *arena, summaries *list)
{
    for (const lc_aggregate_function *function = NULL; (function = lc_aggregate_next(function));)
        TRY(ADD_SUMMARY(function));
    for (const lc_generator *function = lc_generators; function->name; function++)
        TRY(ADD_SUMMARY(function));
    for (const lc_analytic_function *function = lc_window_functions; function->name; function++)
        TRY(ADD_SUMMARY(function));
    for (const lc_analytic_function *function = lc_group_functions; function->name; function++)
        TRY(ADD_SUMMARY(function));
    return ADD_SUMMARY(&lc_time_window);
}

lc_status lc_command_show_functions(lc_ctx *cx, lc_command *command, const lc_statement *statement)
{
    lc_arena *arena = command->planner.table.arena;
    lc_names names = {0};
    SCOPED(lc_builder) report = {0};
    TRY(lc_function_names(cx, arena, &names));
    summaries others = {0};
    TRY(list_summaries(cx, arena, &others));
    for (size_t i = 0; i < others.count; i++)
        TRY(LC_ARENA_PUSH(cx, arena, &names, others.items[i].name));
    lc_names_sort(&names);
    TRY(lc_report_start(cx, command, "function STRING", &report));
    for (size_t i = 0; i < names.count; i++) {
        bool shown = false;
        TRY(lc_report_matches(cx, arena, statement->value, names.items[i], &shown));
        if (shown)
            TRY(LC_REPORT(cx, &report, names.items[i]));
    }
    return lc_source_of_builder(cx, &report, &command->rows);
}

static lc_status add_usage(lc_ctx *cx, lc_arena *arena, lc_builder *report, const char *usage,
                           const char *example, const char *result)
{
    const char *line;
    TRY(lc_arena_printf(cx, arena, &line, "Usage: %s", usage));
    TRY(LC_REPORT(cx, report, line));
    if (!example)
        return LC_OK;
    TRY(lc_arena_printf(cx, arena, &line, "Example: %s gives %s", example, result));
    return LC_REPORT(cx, report, line);
}

lc_status lc_command_describe_function(lc_ctx *cx, lc_command *command,
                                       const lc_statement *statement)
{
    lc_arena *arena = command->planner.table.arena;
    const char *name = statement->key, *line;
    SCOPED(lc_builder) report = {0};
    TRY(lc_report_start(cx, command, "function_desc STRING", &report));
    TRY(lc_arena_printf(cx, arena, &line, "Function: %s", name));
    TRY(LC_REPORT(cx, &report, line));

    summaries others = {0};
    TRY(list_summaries(cx, arena, &others));
    for (const summary *other = others.items; other < others.items + others.count; other++)
        if (lc_name_equal(other->name, name))
            TRY(add_usage(cx, arena, &report, other->usage, other->example, other->result));
    lc_function_cursor cursor = {0};
    for (const lc_function *function; (function = lc_function_next(&cursor));) {
        SCOPED(lc_bytes) usage = lc_bytes_make(cx);
        if (!lc_function_is_named(function, name))
            continue;
        lc_function_print(&usage, function, name);
        TRY(lc_bytes_keep(cx, &usage, arena, &line));
        TRY(add_usage(cx, arena, &report, line, function->example.sql, function->example.result));
    }
    return report.length > 1 ? lc_source_of_builder(cx, &report, &command->rows)
                             : lc_unknown_function(cx, name);
}
