#include "cli/console.h"

#include "cli/signals.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define ERASE_TO_END "\x1b[K"

static bool can_draw, bar_is_shown;
static size_t panel_lines;

void cli_console_open(void)
{
    /* A closed stream's number would go to the next file opened, and our output into that file.
     * Opened the wrong way round, the placeholder still fails when it is used. */
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", fd ? O_RDONLY : O_WRONLY) != fd)
            exit(EXIT_FAILURE);

    const char *terminal = getenv("TERM");
    can_draw = isatty(STDERR_FILENO) && !(terminal && strcmp(terminal, "dumb") == 0);
}

static int write_all(int fd, const char *bytes, size_t size)
{
    while (size > 0) {
        if (fd == STDOUT_FILENO && cli_is_interrupted())
            return EINTR;
        ssize_t written = write(fd, bytes, size);
        if (written >= 0) {
            bytes += written;
            size -= (size_t)written;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            return errno;
        }
    }
    return 0;
}

int cli_write(const char *bytes, size_t size)
{
    cli_progress_hide();
    return write_all(STDOUT_FILENO, bytes, size);
}

int cli_write_lines(const char *bytes, size_t size)
{
    if (!isatty(STDOUT_FILENO))
        return cli_write(bytes, size);
    CLI_TEXT text = {0};
    for (const char *end = bytes + size; bytes < end;) {
        const char *newline = memchr(bytes, '\n', (size_t)(end - bytes));
        cli_text_escape(&text, bytes, (size_t)((newline ? newline : end) - bytes));
        cli_text_put(&text, newline ? "\n" : "");
        bytes = newline ? newline + 1 : end;
    }
    return cli_write(text.bytes, text.size);
}

void cli_say(const char *label, const char *message)
{
    CLI_TEXT text = {0};
    if (label)
        cli_text_format(&text, "%s: ", label);
    do {
        size_t size = strcspn(message, "\n");
        cli_text_escape(&text, message, size);
        cli_text_put(&text, "\n");
        message += size + (message[size] == '\n');
    } while (*message);
    cli_progress_hide();
    write_all(STDERR_FILENO, text.bytes, text.size);
}

void cli_show(const char *text)
{
    write_all(STDERR_FILENO, text, strlen(text));
}

cli_size cli_terminal_size(int fd)
{
    struct winsize size;
    if (ioctl(fd, TIOCGWINSZ, &size) != 0 || size.ws_col == 0 || size.ws_row == 0)
        return (cli_size){80, 24};
    return (cli_size){size.ws_col, size.ws_row};
}

static void put_progress(cli_text *line, uint64_t done, uint64_t total)
{
    enum { CELLS = 30 };
    if (total > 0) {
        double share = done < total ? (double)done / (double)total : 1;
        size_t filled = (size_t)(share * CELLS);
        cli_text_format(line, "%3d%% [", (int)(share * 100));
        cli_text_repeat(line, '#', filled);
        cli_text_repeat(line, '.', CELLS - filled);
        cli_text_put(line, "] ");
    }
    cli_text_size(line, done);
    cli_text_put(line, total > 0 ? " of " : " read");
    if (total > 0)
        cli_text_size(line, total);
}

void cli_progress_show(uint64_t done, uint64_t total)
{
    if (!can_draw)
        return;
    CLI_TEXT line = {0};
    cli_text_put(&line, "\r");
    put_progress(&line, done, total);
    /* A line that wraps could not be drawn over. */
    size_t width = cli_terminal_size(STDERR_FILENO).columns;
    if (line.size > width)
        line.size = width;
    cli_text_put(&line, ERASE_TO_END);
    write_all(STDERR_FILENO, line.bytes, line.size);
    bar_is_shown = true;
}

void cli_panel_show(const char *lines)
{
    if (!can_draw)
        return;
    CLI_TEXT text = {0};
    cli_size screen = cli_terminal_size(STDERR_FILENO);
    if (panel_lines)
        cli_text_format(&text, "\x1b[%zuA", panel_lines);
    for (panel_lines = 0; *lines && panel_lines + 1 < screen.rows; panel_lines++) {
        size_t size = strcspn(lines, "\n");
        cli_text_put(&text, "\r");
        cli_text_escape_within(&text, lines, size, screen.columns - (screen.columns > 1));
        cli_text_put(&text, ERASE_TO_END "\n");
        lines += size + (lines[size] == '\n');
    }
    write_all(STDERR_FILENO, text.bytes, text.size);
}

void cli_progress_hide(void)
{
    for (; panel_lines; panel_lines--)
        cli_show("\x1b[A\r" ERASE_TO_END);
    if (bar_is_shown)
        cli_show("\r" ERASE_TO_END);
    bar_is_shown = false;
}
