/* findings.h: the rows of INSPECT TABLE, which come section by section. */
#pragma once

#include "cli/run.h"
#include "cli/text.h"

typedef struct {
    const char *section, *item, *text;
    double value; /* 0 for NULL */
} cli_finding;

typedef struct {
    const cli_finding *items;
    size_t count;
} cli_findings;

/* Takes the first section off the list. */
cli_findings cli_next_section(cli_findings *rest);
/* The value that fills a bar; 0 if the section is no chart. */
double cli_section_scale(cli_findings section);
/* How to read the section; or NULL. */
const char *cli_section_note(cli_findings section);

cli_status cli_findings_save(cli_run *run, cli_findings findings, const char *path);
