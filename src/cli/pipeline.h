/* pipeline.h: the parts of lochan pipeline. */
#pragma once

#include "cli/sheet.h"

/* The columns of a plan. */
enum {
    CLI_PLAN_NAME,
    CLI_PLAN_TYPE,
    CLI_PLAN_STRATEGY,
    CLI_PLAN_REASON,
    CLI_PLAN_READS,
    CLI_PLAN_EXPECTATIONS,
    CLI_PLAN_COLUMNS,
    CLI_PLAN_COMMENT,
    CLI_PLAN_LOCATION,
    CLI_PLAN_PIPELINE,
};

/* The table of a run's progress. On a terminal it is drawn over and over. */
typedef struct {
    cli_text text;
    long long drawn_ms;
} cli_board;

void cli_board_update(cli_board *board, const lochan_pipeline_table *const *tables, size_t count);
/* Leaves its last state on standard error. */
void cli_board_finish(cli_board *board);

/* Runs a shell command with the JSON as its input, and waits for it. A failure is a warning. */
void cli_alert(const char *command, const char *json);

cli_status cli_report_save(cli_run *run, const cli_sheet *plan, const char *path);
/* The graph of a plan, as SVG. `rows` has a text for each of the plan's rows, or NULL. */
void cli_graph_draw(cli_text *page, const cli_sheet *plan, const char *const *rows);
