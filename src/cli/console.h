/* console.h: the standard streams. Everything that is written goes through here, so that the
 * progress bar is always out of the way first. */
#pragma once

#include "cli/text.h"

#include <stdint.h>

/* Call it before any file is opened. */
void cli_console_open(void);

/* Writes to standard output, and returns 0 or an errno value: EINTR if the user interrupted. */
int cli_write(const char *bytes, size_t size);
/* The same for lines of data, which are escaped if they go to a terminal. */
int cli_write_lines(const char *bytes, size_t size);
/* Writes "label: message" and a newline to standard error, escaped. The label may be NULL. */
void cli_say(const char *label, const char *message);
/* Writes to standard error as it is. */
void cli_show(const char *text);

typedef struct {
    size_t columns, rows;
} cli_size;

/* 80 by 24 if it is not known. */
cli_size cli_terminal_size(int fd);

/* Shows the bar, if standard error is a terminal. `total` is 0 if not known. */
void cli_progress_show(uint64_t done, uint64_t total);
/* The same for some lines, in place of those shown before. They are cut to the terminal. */
void cli_panel_show(const char *lines);
/* Hides either. */
void cli_progress_hide(void);
