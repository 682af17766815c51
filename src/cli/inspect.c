/* inspect.c: lochan inspect. */
#include <stdlib.h>
#include <string.h>

#include "cli/cell.h"
#include "cli/console.h"
#include "cli/findings.h"
#include "cli/output.h"

enum { BAR_WIDTH = 20, WIDEST_ITEM = 40 };

/* An array of cli_finding. */
static void release_findings(cli_text *kept)
{
    cli_finding *findings = (cli_finding *)kept->bytes;
    for (size_t i = 0; i < kept->size / sizeof *findings; i++) {
        free(findings[i].section);
        free(findings[i].item);
        free(findings[i].text);
    }
    cli_text_release(kept);
}

static char *copy_cell(const struct ArrowArray *batch, size_t column, int64_t row)
{
    cli_cell cell = cli_cell_at(batch, column, row);
    char *copy = cli_allocate(cell.size + 1, 1);
    memcpy(copy, cell.bytes, cell.size);
    copy[cell.size] = '\0';
    return copy;
}

static cli_status read_findings(cli_run *run, lochan_result *result, cli_text *kept)
{
    lochan_error *error = NULL;
    if (lochan_result_stringify(result, &error))
        return cli_fail(run, error);
    for (struct ArrowArray batch;; batch.release(&batch)) {
        if (lochan_result_next(result, &batch, &error))
            return cli_fail(run, error);
        if (!batch.release)
            return CLI_DONE;
        for (int64_t row = 0; row < batch.length; row++) {
            char *value = copy_cell(&batch, 2, row);
            cli_finding finding = {copy_cell(&batch, 0, row), copy_cell(&batch, 1, row),
                                   copy_cell(&batch, 3, row), strtod(value, NULL)};
            cli_text_append(kept, (const char *)&finding, sizeof finding);
            free(value);
        }
    }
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

static cli_status deliver(cli_run *run, lochan_result *result)
{
    const cli_arguments *arguments = run->arguments;
    __attribute__((cleanup(release_findings))) cli_text kept = {0};
    if (!cli_prints_tables(run))
        return cli_print(run, result);
    cli_status status = read_findings(run, result, &kept);
    cli_findings findings = {(cli_finding *)kept.bytes, kept.size / sizeof(cli_finding)};
    if (status == CLI_DONE && arguments->html)
        status = cli_findings_save(run, findings, arguments->html);
    return status == CLI_DONE ? print_findings(run, findings) : status;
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
    cli_status status = deliver(run, result);
    lochan_result_close(result);
    return status;
}
