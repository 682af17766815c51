/* html.h: the command's self-contained pages. They have no script, and load nothing. */
#pragma once

#include "cli/run.h"
#include "cli/text.h"

/* Appends any bytes as text, for an element or a quoted attribute. */
void cli_html_text(cli_text *page, const char *text);
/* <tag>text</tag> */
void cli_html_element(cli_text *page, const char *tag, const char *text);
/* Everything up to and including the heading. */
void cli_html_begin(cli_text *page, const char *title);
/* A row of a <table class=bars>. `share` is from 0 to 1. */
void cli_html_bar(cli_text *page, const char *label, double share, const char *text);
/* Ends the page and writes it; to standard output if there is no path. */
cli_status cli_html_save(cli_run *run, cli_text *page, const char *path);
