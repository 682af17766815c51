/* findings.c: the page of lochan inspect --html. */
#include "cli/findings.h"

#include <string.h>
#include <time.h>

#include "cli/html.h"

enum { WIDTH = 940, LABELS = 190, LANE = 22, MOST_LANES = 12 };

static bool is_called(cli_findings section, const char *name)
{
    return strcmp(section.items->section, name) == 0;
}

cli_findings cli_next_section(cli_findings *rest)
{
    cli_findings section = {rest->items};
    while (section.count < rest->count && is_called(section, rest->items[section.count].section))
        section.count++;
    *rest = (cli_findings){rest->items + section.count, rest->count - section.count};
    return section;
}

double cli_section_scale(cli_findings section)
{
    double most = 1;
    if (is_called(section, "overlap of files"))
        return 1;
    if (!is_called(section, "file sizes") && !is_called(section, "largest partitions"))
        return 0;
    for (size_t i = 0; i < section.count; i++)
        most = section.items[i].value > most ? section.items[i].value : most;
    return most;
}

const char *cli_section_note(cli_findings section)
{
    return is_called(section, "overlap of files") ? "Lower skips more. ZORDER BY or CLUSTER BY "
                                                    "lowers it for the columns you filter on."
                                                  : NULL;
}

static void put_time(cli_text *page, double seconds)
{
    char text[40] = "";
    struct tm parts;
    if (gmtime_r(&(time_t){(time_t)seconds}, &parts))
        (void)strftime(text, sizeof text, "%Y-%m-%d %H:%M:%S UTC", &parts);
    cli_text_put(page, text);
}

/* A lane for each operation, and a dot for each commit: by time, or by version within a minute. */
static void put_timeline(cli_text *page, cli_findings history)
{
    CLI_TEXT marks = {0};
    const char *lanes[MOST_LANES];
    size_t lane_count = 0;
    const cli_finding *first = history.items, *last = first + history.count - 1;
    for (const cli_finding *commit = first; commit <= last; commit++) {
        size_t lane = 0;
        while (lane < lane_count && lane + 1 < MOST_LANES && strcmp(lanes[lane], commit->text) != 0)
            lane++;
        int y = (int)lane * LANE + LANE / 2;
        if (lane == lane_count) {
            lanes[lane_count++] = commit->text;
            cli_text_format(&marks, "<line x1=%d x2=%d y1=%d y2=%d /><text y=%d>", LABELS, WIDTH, y,
                            y, y + 4);
            cli_html_text(&marks, lane_count == MOST_LANES ? "others" : commit->text);
            cli_text_put(&marks, "</text>\n");
        }
        double span = last->value - first->value;
        double along = span > 60
                           ? (commit->value - first->value) / span
                           : (double)(commit - first) / (double)(last - first + (last == first));
        cli_text_format(&marks, "<circle r=5 cx=%d cy=%d><title>version %s, ",
                        LABELS + 6 + (int)(along * (WIDTH - LABELS - 12)), y, commit->item);
        put_time(&marks, commit->value);
        cli_text_put(&marks, "</title></circle>\n");
    }
    int bottom = (int)lane_count * LANE + 16;
    cli_text_format(page, "<svg viewBox='0 0 %d %d' role=img aria-label=Commits>\n%s", WIDTH,
                    bottom + 4, marks.bytes);
    cli_text_format(page, "<text x=%d y=%d>version %s, ", LABELS, bottom, first->item);
    put_time(page, first->value);
    cli_text_format(page, "</text><text x=%d y=%d text-anchor=end>version %s, ", WIDTH, bottom,
                    last->item);
    put_time(page, last->value);
    cli_text_put(page, "</text></svg>");
}

static void put_advice(cli_text *page, cli_findings advice)
{
    for (size_t i = 0; i < advice.count; i++) {
        cli_text_put(page, "<p>");
        cli_html_element(page, "code", advice.items[i].item);
        cli_html_element(page, "small", advice.items[i].text);
    }
}

static void put_table(cli_text *page, cli_findings section)
{
    double scale = cli_section_scale(section);
    if (cli_section_note(section))
        cli_html_element(page, "small", cli_section_note(section));
    cli_text_put(page, scale > 0 ? "<table class=bars>\n" : "<table>\n");
    for (const cli_finding *row = section.items; row < section.items + section.count; row++) {
        if (scale > 0) {
            cli_html_bar(page, row->item, row->value / scale, row->text);
            continue;
        }
        cli_text_put(page, "<tr>");
        cli_html_element(page, "th", row->item);
        cli_html_element(page, "td", row->text);
    }
    cli_text_put(page, "</table>");
}

cli_status cli_findings_save(cli_run *run, cli_findings findings, const char *path)
{
    CLI_TEXT page = {0};
    cli_html_begin(&page, run->arguments->operands.items[0]);
    while (findings.count) {
        cli_findings section = cli_next_section(&findings);
        bool is_history = is_called(section, "history"), is_advice = is_called(section, "advice");
        cli_text_put(&page, is_history || is_advice ? "<section class=wide>" : "<section>");
        cli_html_element(&page, "h2", section.items->section);
        (is_history ? put_timeline : is_advice ? put_advice : put_table)(&page, section);
        cli_text_put(&page, "</section>\n");
    }
    return cli_html_save(run, &page, path);
}
