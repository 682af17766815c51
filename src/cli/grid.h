/* grid.h: rows as an aligned table on standard output.
 *
 * Rows are held back a page at a time, so memory is bounded however many there are. Columns never
 * narrow; when a page widens one, the header is printed again. Nothing is cut short, unless the
 * grid has a screen to fit: it then prints one page, and only counts the other rows. */
#pragma once

#include "cli/console.h"
#include "lochan.h"

enum { CLI_GRID_BATCHES = 64 };

typedef struct {
    const char *name;
    size_t width;
    bool is_number;
} cli_grid_column;

typedef struct {
    cli_grid_column *columns;
    size_t column_count;
    size_t columns_left_out;
    cli_size screen; /* or zero */
    bool needs_header;
    struct ArrowArray held[CLI_GRID_BATCHES];
    size_t held_count, held_rows, held_bytes;
    uint64_t rows, printed_rows;
    cli_text text;
} cli_grid;

/* For a stringified result, which must outlive the grid. */
cli_grid cli_grid_make(const lochan_result *result, cli_size screen);
void cli_grid_release(cli_grid *grid);

/* Both return what cli_write does. The batch is taken. */
int cli_grid_add(cli_grid *grid, struct ArrowArray *batch);
int cli_grid_finish(cli_grid *grid);
