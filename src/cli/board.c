/* board.c: the status table of a pipeline's run. */
#include <string.h>
#include <time.h>

#include "cli/console.h"
#include "cli/pipeline.h"

enum { REDRAW_MS = 100, WIDEST_NAME = 40 };

static void put_table(cli_text *text, const lochan_pipeline_table *table, size_t width)
{
    static const int widths[] = {8, 13, 9, 12, 7};
    const long long counts[] = {table->batches, table->rows_written, table->rows_dropped,
                                table->rows_quarantined, table->rows_late};
    CLI_TEXT cell = {0};
    size_t own = cli_text_escape_within(text, table->name, strlen(table->name), WIDEST_NAME);
    cli_text_repeat(text, ' ', width - own);
    cli_text_format(text, "  %-7s", table->state);
    for (size_t i = 0; i < sizeof counts / sizeof *counts; i++, cell.size = 0) {
        cli_text_number(&cell, counts[i]);
        cli_text_format(text, " %*s", widths[i] - 1, cell.bytes);
    }
    if (table->lag_micros >= 0)
        cli_text_duration(&cell, table->lag_micros / 1000);
    else
        cli_text_put(&cell, "-");
    cli_text_format(text, " %7s\n", cell.bytes);
}

void cli_board_update(cli_board *board, const lochan_pipeline_table *const *tables, size_t count)
{
    struct timespec time;
    size_t width = strlen("table");
    bool is_at_rest = true;
    for (size_t i = 0; i < count; i++) {
        const char *name = tables[i]->name;
        size_t own = cli_text_escape_within(NULL, name, strlen(name), WIDEST_NAME);
        width = own > width ? own : width;
        is_at_rest &= strcmp(tables[i]->state, "running") != 0;
    }
    board->text.size = 0;
    cli_text_format(&board->text,
                    "%-*s  state   batches      written  dropped quarantined   late     lag\n",
                    (int)width, "table");
    for (size_t i = 0; i < count; i++)
        put_table(&board->text, tables[i], width);
    clock_gettime(CLOCK_MONOTONIC, &time);
    long long now = time.tv_sec * 1000LL + time.tv_nsec / 1000000;
    if (is_at_rest || now - board->drawn_ms >= REDRAW_MS) {
        cli_panel_show(board->text.bytes);
        board->drawn_ms = is_at_rest ? 0 : now;
    }
}

void cli_board_finish(cli_board *board)
{
    cli_progress_hide();
    if (board->text.size)
        cli_show(board->text.bytes);
    cli_text_release(&board->text);
}
