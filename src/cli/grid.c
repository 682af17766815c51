#include "cli/grid.h"

#include "cli/cell.h"

#include <stdlib.h>
#include <string.h>

enum {
    PAGE_ROWS = 10000,
    PAGE_BYTES = 8 << 20,
    WRITE_BYTES = 64 << 10,
    /* One huge value sticks out of its column rather than padding every other row. */
    MAX_WIDTH = 200,
    /* Columns are left out rather than cut narrower than this. */
    MIN_CUT_WIDTH = 12,
    /* Of the screen, for the header, the footer, the time and the prompt. */
    OTHER_LINES = 6,
};

static bool is_number(const char *type)
{
    static const char *const numbers[] = {"TINYINT", "SMALLINT", "INT",
                                          "BIGINT",  "FLOAT",    "DOUBLE"};
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        if (strcmp(type, numbers[i]) == 0)
            return true;
    return strncmp(type, "DECIMAL", strlen("DECIMAL")) == 0;
}

static void widen(cli_grid *grid, cli_grid_column *column, cli_cell value)
{
    size_t width = cli_text_escape(NULL, value.bytes, value.size);
    if (width > MAX_WIDTH && !grid->screen.columns)
        width = MAX_WIDTH;
    if (width > column->width) {
        column->width = width;
        grid->needs_header = true;
    }
}

static cli_cell name_cell(const cli_grid_column *column)
{
    return (cli_cell){column->name, strlen(column->name)};
}

cli_grid cli_grid_make(const lochan_result *result, cli_size screen)
{
    size_t count = lochan_result_column_count(result);
    cli_grid grid = {.columns = cli_allocate(count, sizeof *grid.columns),
                     .screen = screen,
                     .needs_header = true};
    for (size_t i = 0; i < count; i++) {
        const char *name = lochan_result_column_name(result, i);
        cli_grid_column *column = &grid.columns[grid.column_count++];
        *column = (cli_grid_column){.name = name,
                                    .is_number = is_number(lochan_result_column_type(result, i))};
        widen(&grid, column, name_cell(column));
    }
    return grid;
}

static void drop_page(cli_grid *grid)
{
    for (size_t i = 0; i < grid->held_count; i++)
        grid->held[i].release(&grid->held[i]);
    grid->held_count = grid->held_rows = grid->held_bytes = 0;
}

void cli_grid_release(cli_grid *grid)
{
    drop_page(grid);
    cli_text_release(&grid->text);
    free(grid->columns);
}

static void put_cell(cli_grid *grid, size_t position, cli_cell value)
{
    const cli_grid_column *column = &grid->columns[position];
    bool is_last = position + 1 == grid->column_count;
    size_t most = grid->screen.columns ? column->width : SIZE_MAX;
    size_t width = cli_text_escape_within(NULL, value.bytes, value.size, most);
    size_t padding = width < column->width ? column->width - width : 0;

    cli_text_repeat(&grid->text, ' ', 1 + (column->is_number ? padding : 0));
    cli_text_escape_within(&grid->text, value.bytes, value.size, most);
    if (!column->is_number && !is_last)
        cli_text_repeat(&grid->text, ' ', padding);
    cli_text_put(&grid->text, is_last ? "\n" : " |");
}

static void put_header(cli_grid *grid)
{
    if (grid->printed_rows > 0)
        cli_text_put(&grid->text, "\n");
    for (size_t i = 0; i < grid->column_count; i++)
        put_cell(grid, i, name_cell(&grid->columns[i]));
    for (size_t i = 0; i < grid->column_count; i++) {
        cli_text_repeat(&grid->text, '-', grid->columns[i].width + 2);
        cli_text_put(&grid->text, i + 1 == grid->column_count ? "\n" : "+");
    }
    grid->needs_header = false;
}

static int flush(cli_grid *grid)
{
    int cause = cli_write(grid->text.bytes, grid->text.size);
    grid->text.size = 0;
    return cause;
}

/* A number is never cut, since its first digits would pass for the whole. */
static size_t cut_width(const cli_grid_column *column, size_t most)
{
    return column->is_number || column->width < most ? column->width : most;
}

static size_t line_width(const cli_grid *grid, size_t most)
{
    size_t width = 0;
    for (size_t i = 0; i < grid->column_count; i++)
        width += cut_width(&grid->columns[i], most) + 3;
    return width - 1;
}

static void fit_to_screen(cli_grid *grid)
{
    size_t room = grid->screen.columns, most = room;
    for (; grid->column_count > 1 && line_width(grid, MIN_CUT_WIDTH) > room; grid->column_count--)
        grid->columns_left_out++;
    while (most > MIN_CUT_WIDTH && line_width(grid, most) > room)
        most--;
    for (size_t i = 0; i < grid->column_count; i++)
        grid->columns[i].width = cut_width(&grid->columns[i], most);
}

static uint64_t most_rows(const cli_grid *grid)
{
    size_t lines = grid->screen.rows;
    return lines == 0 ? UINT64_MAX : lines > OTHER_LINES ? lines - OTHER_LINES : 1;
}

static int print_rows(cli_grid *grid, const struct ArrowArray *batch)
{
    for (int64_t row = 0; row < batch->length && grid->printed_rows < most_rows(grid); row++) {
        for (size_t i = 0; i < grid->column_count; i++)
            put_cell(grid, i, cli_cell_at(batch, i, row));
        grid->printed_rows++;
        int cause = grid->text.size >= WRITE_BYTES ? flush(grid) : 0;
        if (cause)
            return cause;
    }
    return 0;
}

static int print_page(cli_grid *grid)
{
    if (grid->needs_header && grid->screen.columns)
        fit_to_screen(grid);
    if (grid->needs_header)
        put_header(grid);
    int cause = 0;
    for (size_t i = 0; i < grid->held_count && !cause; i++)
        cause = print_rows(grid, &grid->held[i]);
    drop_page(grid);
    return cause ? cause : flush(grid);
}

static void measure_row(cli_grid *grid, const struct ArrowArray *batch, int64_t row)
{
    for (size_t i = 0; i < grid->column_count; i++) {
        cli_cell value = cli_cell_at(batch, i, row);
        widen(grid, &grid->columns[i], value);
        grid->held_bytes += value.size;
    }
    grid->held_rows++;
}

int cli_grid_add(cli_grid *grid, struct ArrowArray *batch)
{
    grid->rows += (uint64_t)batch->length;
    uint64_t wanted = most_rows(grid) - grid->printed_rows;
    if (wanted == 0) {
        batch->release(batch);
        return 0;
    }
    for (int64_t row = 0; row < batch->length && grid->held_rows < wanted; row++)
        measure_row(grid, batch, row);
    grid->held[grid->held_count++] = *batch;
    batch->release = NULL;

    bool is_full = grid->held_count == CLI_GRID_BATCHES || grid->held_rows == wanted ||
                   grid->held_rows >= PAGE_ROWS || grid->held_bytes >= PAGE_BYTES;
    return is_full ? print_page(grid) : 0;
}

int cli_grid_finish(cli_grid *grid)
{
    int cause = print_page(grid);
    if (cause)
        return cause;
    cli_text *text = &grid->text;
    cli_text_put(text, "(");
    cli_text_count(text, grid->rows, "row");
    if (grid->printed_rows < grid->rows)
        cli_text_format(text, ", %llu shown", (unsigned long long)grid->printed_rows);
    if (grid->columns_left_out)
        cli_text_format(text, "; %zu columns, %zu shown",
                        grid->column_count + grid->columns_left_out, grid->column_count);
    if (grid->printed_rows < grid->rows || grid->columns_left_out)
        cli_text_put(text, "; .cut off shows all");
    cli_text_put(text, ")\n");
    return flush(grid);
}
