#include "cli/sheet.h"

#include <stdlib.h>
#include <string.h>

#include "cli/cell.h"

void cli_sheet_release(cli_sheet *sheet)
{
    for (size_t i = 0; i < sheet->rows * sheet->width; i++)
        free(((char **)sheet->cells.bytes)[i]);
    cli_text_release(&sheet->cells);
}

static void keep_batch(cli_sheet *sheet, const struct ArrowArray *batch)
{
    for (int64_t row = 0; row < batch->length; row++, sheet->rows++) {
        for (size_t column = 0; column < sheet->width; column++) {
            char *copy = NULL;
            if (!cli_cell_is_null(batch, column, row)) {
                cli_cell cell = cli_cell_at(batch, column, row);
                copy = memcpy(cli_allocate(cell.size + 1, 1), cell.bytes, cell.size);
                copy[cell.size] = '\0';
            }
            cli_text_append(&sheet->cells, (const char *)&copy, sizeof copy);
        }
    }
}

cli_status cli_sheet_read(cli_run *run, lochan_result *result, cli_sheet *out)
{
    lochan_error *error = NULL;
    struct ArrowArray batch;
    out->width = lochan_result_column_count(result);
    lochan_result_stringify(result, &error);
    while (!error && !lochan_result_next(result, &batch, &error) && batch.release) {
        keep_batch(out, &batch);
        batch.release(&batch);
    }
    lochan_result_close(result);
    return error ? cli_fail(run, error) : CLI_DONE;
}
