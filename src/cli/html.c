/* html.c: the frame and the style of pages. */
#include "cli/html.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "cli/console.h"

static const char head[] =
    "<!DOCTYPE html>\n<html lang=en>\n<meta charset=utf-8>\n"
    "<meta name=viewport content='width=device-width'>\n"
    "<meta http-equiv=Content-Security-Policy "
    "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
    "<style>\n"
    ":root{color-scheme:light dark;--line:#8884;--mark:#2a7ab9}\n"
    "body{font:15px/1.5 system-ui,sans-serif;max-width:62rem;margin:2rem auto;padding:0 1rem}\n"
    "h1{font-size:1.5rem}h2{font-size:1rem;margin:0 0 .5rem}h2::first-letter{text-transform:"
    "uppercase}\n"
    "h1,td,th,code{overflow-wrap:anywhere}\n"
    "main{display:grid;gap:1rem;grid-template-columns:repeat(auto-fit,minmax(min(26rem,100%),1fr))}"
    "\n"
    "section{border:1px solid var(--line);border-radius:8px;padding:1rem}\n"
    "section.wide{grid-column:1/-1}\n"
    "table{width:100%;border-collapse:collapse}td,th{padding:.1rem .4rem .1rem 0}\n"
    "th{text-align:left;font-weight:400;opacity:.75;width:35%}\n"
    ".bars td:nth-child(2){width:30%}\n"
    ".bar{height:.7rem;min-width:1px;border-radius:2px;background:var(--mark)}\n"
    "code{background:#8882;padding:.15rem .4rem;border-radius:4px}\n"
    "small{display:block;opacity:.75;margin-bottom:.5rem}\n"
    "svg{width:100%;font-size:12px}svg text{fill:currentColor}svg line{stroke:var(--line)}\n"
    "svg circle{fill:var(--mark);opacity:.7}\n"
    "</style>\n";

void cli_html_text(cli_text *page, const char *text)
{
    CLI_TEXT plain = {0};
    cli_text_escape(&plain, text, strlen(text));
    for (size_t i = 0; i < plain.size; i++) {
        if (strchr("<>&\"'", plain.bytes[i]))
            cli_text_format(page, "&#%d;", plain.bytes[i]);
        else
            cli_text_append(page, &plain.bytes[i], 1);
    }
}

void cli_html_element(cli_text *page, const char *tag, const char *text)
{
    cli_text_format(page, "<%s>", tag);
    cli_html_text(page, text);
    cli_text_format(page, "</%s>", tag);
}

void cli_html_begin(cli_text *page, const char *title)
{
    cli_text_put(page, head);
    cli_html_element(page, "title", title);
    cli_html_element(page, "h1", title);
    cli_text_put(page, "\n<main>\n");
}

void cli_html_bar(cli_text *page, const char *label, double share, const char *text)
{
    cli_text_put(page, "<tr>");
    cli_html_element(page, "th", label);
    cli_text_format(page, "<td><div class=bar style='width:%d%%'></div></td>", (int)(share * 100));
    cli_html_element(page, "td", text);
    cli_text_put(page, "</tr>\n");
}

cli_status cli_html_save(cli_run *run, cli_text *page, const char *path)
{
    cli_text_put(page, "</main>\n</html>\n");
    if (!path)
        return cli_write_outcome(run, cli_write(page->bytes, page->size));
    FILE *file = fopen(path, "we");
    if (!file)
        return cli_fail_system(run, "write", path, errno);
    int cause = fwrite(page->bytes, 1, page->size, file) == page->size ? 0 : errno;
    if (fclose(file) && !cause)
        cause = errno;
    return cause ? cli_fail_system(run, "write", path, cause) : CLI_DONE;
}
