/* sheet.h: a small result, kept whole as text. */
#pragma once

#include "cli/run.h"
#include "cli/text.h"

typedef struct {
    cli_text cells; /* pointers to the texts, row after row; NULL is NULL */
    size_t rows, width;
} cli_sheet;

#define CLI_SHEET __attribute__((cleanup(cli_sheet_release))) cli_sheet
void cli_sheet_release(cli_sheet *sheet);

/* Reads the result, and closes it. */
cli_status cli_sheet_read(cli_run *run, lochan_result *result, cli_sheet *out);

static inline const char *const *cli_sheet_row(const cli_sheet *sheet, size_t row)
{
    return (const char *const *)sheet->cells.bytes + row * sheet->width;
}
