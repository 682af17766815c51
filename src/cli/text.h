/* text.h: text on its way to a person. Data may hold anything, so it is escaped before a terminal
 * sees it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Zero is empty. Once anything was appended, a NUL follows the bytes. */
typedef struct {
    char *bytes;
    size_t size, capacity;
} cli_text;

#define CLI_TEXT __attribute__((cleanup(cli_text_release))) cli_text

/* The command's own allocations are small, so it ends if one fails. */
void *cli_allocate(size_t count, size_t size);

void cli_text_release(cli_text *text);
void cli_text_append(cli_text *text, const char *bytes, size_t size);
void cli_text_put(cli_text *text, const char *string);
void cli_text_repeat(cli_text *text, char byte, size_t count);
__attribute__((format(printf, 2, 3))) void cli_text_format(cli_text *text, const char *format, ...);

/* Appends with control characters, direction overrides and broken UTF-8 spelled as escapes, and
 * returns the terminal columns taken. A NULL `text` only measures. */
size_t cli_text_escape(cli_text *text, const char *bytes, size_t size);
/* The same in at most `most` columns, at least 1, ending with an ellipsis if anything is left out.
 */
size_t cli_text_escape_within(cli_text *text, const char *bytes, size_t size, size_t most);
/* Appends a name in SQL's backticks. */
void cli_text_quote_name(cli_text *text, const char *bytes, size_t size);
/* Appends a TABLE of the command line as SQL names it. */
void cli_text_quote_table(cli_text *text, const char *name);

/* Such as "1,204", "2.5 s", "1,204 rows" and "1.5 MB". None is negative. */
void cli_text_number(cli_text *text, long long number);
void cli_text_duration(cli_text *text, long long millis);
void cli_text_count(cli_text *text, unsigned long long count, const char *noun);
void cli_text_size(cli_text *text, unsigned long long bytes);
