#include "cli/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

static void *checked(void *memory)
{
    if (memory)
        return memory;
    fputs("error [OUT_OF_MEMORY]: the machine has no memory left\n", stderr);
    exit(EXIT_FAILURE);
}

void *cli_allocate(size_t count, size_t size)
{
    return checked(calloc(count ? count : 1, size));
}

void cli_text_release(cli_text *text)
{
    free(text->bytes);
    *text = (cli_text){0};
}

static char *extend(cli_text *text, size_t size)
{
    if (text->capacity - text->size <= size) {
        text->capacity = 2 * (text->size + size) + 64;
        text->bytes = checked(realloc(text->bytes, text->capacity));
    }
    char *room = text->bytes + text->size;
    text->size += size;
    room[size] = '\0';
    return room;
}

void cli_text_append(cli_text *text, const char *bytes, size_t size)
{
    char *room = extend(text, size);
    if (size)
        memcpy(room, bytes, size);
}

void cli_text_put(cli_text *text, const char *string)
{
    cli_text_append(text, string, strlen(string));
}

void cli_text_repeat(cli_text *text, char byte, size_t count)
{
    memset(extend(text, count), byte, count);
}

void cli_text_format(cli_text *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *formatted = NULL;
    int size = vasprintf(&formatted, format, arguments);
    va_end(arguments);
    cli_text_append(text, checked(size < 0 ? NULL : formatted), (size_t)size);
    free(formatted);
}

static bool is_harmful(utf8proc_int32_t code)
{
    return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069);
}

/* Handles the character at `bytes`, adds its columns to *width, and returns its size. */
static size_t escape_character(cli_text *text, const char *bytes, size_t size, size_t *width)
{
    utf8proc_int32_t code = 0;
    utf8proc_ssize_t used =
        utf8proc_iterate((const utf8proc_uint8_t *)bytes, (utf8proc_ssize_t)size, &code);
    if (used > 0 && !is_harmful(code)) {
        *width += (size_t)utf8proc_charwidth(code);
        if (text)
            cli_text_append(text, bytes, (size_t)used);
        return (size_t)used;
    }

    char escape[16];
    if (used > 0 && (code == '\n' || code == '\r' || code == '\t'))
        snprintf(escape, sizeof escape, "\\%c", code == '\n' ? 'n' : code == '\r' ? 'r' : 't');
    else if (used > 1)
        snprintf(escape, sizeof escape, "\\u%04x", (unsigned)code);
    else
        snprintf(escape, sizeof escape, "\\x%02x", (unsigned char)*bytes);
    *width += strlen(escape);
    if (text)
        cli_text_put(text, escape);
    return used > 0 ? (size_t)used : 1;
}

size_t cli_text_escape(cli_text *text, const char *bytes, size_t size)
{
    size_t width = 0;
    for (size_t at = 0; at < size;) {
        size_t start = at;
        while (at < size && bytes[at] >= ' ' && bytes[at] <= '~')
            at++;
        width += at - start;
        if (text)
            cli_text_append(text, bytes + start, at - start);
        if (at < size)
            at += escape_character(text, bytes + at, size - at, &width);
    }
    return width;
}

size_t cli_text_escape_within(cli_text *text, const char *bytes, size_t size, size_t most)
{
    if (cli_text_escape(NULL, bytes, size) <= most)
        return cli_text_escape(text, bytes, size);
    size_t kept = 0;
    for (size_t at = 0, width = 0; width < most;) {
        kept = at;
        at += escape_character(NULL, bytes + at, size - at, &width);
    }
    size_t width = cli_text_escape(text, bytes, kept);
    if (text)
        cli_text_put(text, "…");
    return width + 1;
}

void cli_text_quote_name(cli_text *text, const char *bytes, size_t size)
{
    cli_text_put(text, "`");
    for (size_t i = 0; i < size; i++)
        cli_text_repeat(text, bytes[i], bytes[i] == '`' ? 2 : 1);
    cli_text_put(text, "`");
}

static void put_grouped(cli_text *text, unsigned long long number)
{
    if (number < 1000) {
        cli_text_format(text, "%llu", number);
        return;
    }
    put_grouped(text, number / 1000);
    cli_text_format(text, ",%03llu", number % 1000);
}

void cli_text_number(cli_text *text, long long number)
{
    put_grouped(text, (unsigned long long)number);
}

void cli_text_duration(cli_text *text, long long millis)
{
    if (millis < 1000)
        cli_text_format(text, "%lld ms", millis);
    else if (millis < 100000)
        cli_text_format(text, "%lld.%lld s", millis / 1000, millis / 100 % 10);
    else if (millis < 6000000)
        cli_text_format(text, "%lld min", millis / 60000);
    else
        cli_text_format(text, "%lld h", millis / 3600000);
}

void cli_text_count(cli_text *text, unsigned long long count, const char *noun)
{
    put_grouped(text, count);
    cli_text_format(text, " %s%s", noun, count == 1 ? "" : "s");
}

void cli_text_size(cli_text *text, unsigned long long bytes)
{
    if (bytes < 1024) {
        cli_text_count(text, bytes, "byte");
        return;
    }
    const char *prefix = "KMGTPE";
    double size = (double)bytes / 1024;
    for (; size >= 1024; prefix++)
        size /= 1024;
    cli_text_format(text, "%.1f %cB", size, *prefix);
}

void cli_text_quote_table(cli_text *text, const char *name)
{
    if (strchr(name, '/')) {
        cli_text_put(text, "delta.");
        cli_text_quote_name(text, name, strlen(name));
        return;
    }
    for (const char *part = name;; part++) {
        size_t size = strcspn(part, ".");
        cli_text_quote_name(text, part, size);
        part += size;
        if (!*part)
            return;
        cli_text_put(text, ".");
    }
}
