/* signals.h: Ctrl-C, SIGTERM and SIGHUP cancel the work, which then removes its files. Another one
 * a second or more later ends the process at once. */
#pragma once

#include "lochan.h"

/* Cancels work on this connection from now on. Pass NULL before closing it. */
void cli_signals_watch(lochan_connection *connection);
void cli_signals_install(void);

bool cli_is_interrupted(void);
/* Waits until standard input can be read. Returns false if first the user interrupted, resized the
 * window, or suspended and resumed us. */
bool cli_wait_for_input(void);
/* Forgets a Ctrl-C, for the shell. Returns false after a signal that asks the process to end. */
bool cli_resume(void);
