/* inspect.c: lochan inspect. */
#include <stdlib.h>
#include <string.h>

#include "cli/console.h"
#include "cli/findings.h"
#include "cli/output.h"
#include "cli/sheet.h"

enum { BAR_WIDTH = 20, WIDEST_ITEM = 40 };

/* They point into the sheet. The caller frees the array. */
static cli_finding *list_findings(const cli_sheet *sheet)
{
    enum { SECTION, ITEM, VALUE, TEXT };
    cli_finding *findings = cli_allocate(sheet->rows, sizeof *findings);
    for (size_t i = 0; i < sheet->rows; i++) {
        const char *const *row = cli_sheet_row(sheet, i);
        findings[i] = (cli_finding){row[SECTION], row[ITEM] ?: "NULL", row[TEXT] ?: "NULL",
                                    strtod(row[VALUE] ?: "0", NULL)};
    }
    return findings;
}

static void put_rows(cli_text *text, cli_findings section)
{
    double scale = cli_section_scale(section);
    size_t width = 0;
    for (const cli_finding *row = section.items; row < section.items + section.count; row++) {
        size_t own = cli_text_escape_within(NULL, row->item, strlen(row->item), WIDEST_ITEM);
        width = own > width ? own : width;
    }
    for (const cli_finding *row = section.items; row < section.items + section.count; row++) {
        cli_text_put(text, "  ");
        size_t own = cli_text_escape_within(text, row->item, strlen(row->item), WIDEST_ITEM);
        cli_text_repeat(text, ' ', width - own + 2);
        for (int i = 0; scale > 0 && i <= BAR_WIDTH; i++)
            cli_text_put(text, i < BAR_WIDTH && i * scale < row->value * BAR_WIDTH ? "#" : " ");
        cli_text_escape(text, row->text, strlen(row->text));
        cli_text_put(text, "\n");
    }
    if (cli_section_note(section))
        cli_text_format(text, "  %s\n", cli_section_note(section));
}

static void put_advice(cli_text *text, cli_findings advice)
{
    for (const cli_finding *row = advice.items; row < advice.items + advice.count; row++) {
        cli_text_put(text, "  ");
        cli_text_escape(text, row->item, strlen(row->item));
        cli_text_put(text, ";\n    ");
        cli_text_escape(text, row->text, strlen(row->text));
        cli_text_put(text, "\n");
    }
}

static cli_status print_findings(cli_run *run, cli_findings findings)
{
    CLI_TEXT text = {0};
    bool has_advice = false;
    while (findings.count) {
        cli_findings section = cli_next_section(&findings);
        if (strcmp(section.items->section, "history") == 0)
            continue;
        has_advice = strcmp(section.items->section, "advice") == 0;
        cli_text_format(&text, "%s%s\n", text.size ? "\n" : "", section.items->section);
        (has_advice ? put_advice : put_rows)(&text, section);
    }
    if (!has_advice)
        cli_text_put(&text, "\nNo maintenance is needed.\n");
    return cli_write_outcome(run, cli_write(text.bytes, text.size));
}

/* Closes the result. */
static cli_status report_findings(cli_run *run, lochan_result *result)
{
    CLI_SHEET sheet = {0};
    cli_status status = cli_sheet_read(run, result, &sheet);
    cli_finding *items = list_findings(&sheet);
    cli_findings findings = {items, sheet.rows};
    if (status == CLI_DONE && run->arguments->html)
        status = cli_findings_save(run, findings, run->arguments->html);
    status = status ?: print_findings(run, findings);
    free(items);
    return status;
}

cli_status cli_inspect(cli_run *run)
{
    CLI_TEXT statement = {0};
    lochan_result *result = NULL;
    lochan_error *error = NULL;
    cli_text_put(&statement, "INSPECT TABLE ");
    cli_text_quote_table(&statement, run->arguments->operands.items[0]);
    if (lochan_sql(run->connection, statement.bytes, NULL, &result, &error))
        return cli_fail(run, error);
    if (cli_prints_tables(run))
        return report_findings(run, result);
    cli_status status = cli_print(run, result);
    lochan_result_close(result);
    return status;
}
