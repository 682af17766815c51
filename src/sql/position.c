/* position.c: shows where in a text a failure lies. */
#include "sql/parser.h"
#include "store/location.h"

/* The characters of a long line that are shown on each side of the caret. */
enum { SIDE = 60 };

typedef struct {
    char text[2 * SIDE * 4 + 8];
    size_t size;
    int characters;
    lc_str secret; /* the next in the source */
} excerpt;

/* Where the statement ends, however its quotes are amiss. A semicolon in the middle of a word may
 * be that of a connection string without quotes. */
static const char *end_of_value(const char *at)
{
    for (char quote = 0; *at; at++) {
        if (quote && *at == '\\' && at[1])
            at++;
        else if (quote ? *at == quote : strchr("'\"`", *at) != NULL)
            quote = quote ? 0 : *at;
        else if (!quote && *at == ';' && strchr(" \t\r\n", at[1]))
            break;
    }
    return at;
}

/* The first value of a storage option that ends after `at`. Empty if there is none. */
static lc_str next_storage_value(const char *text, const char *at)
{
    for (const char *name = text; (name = strcasestr(name, "lochan.storage."));) {
        const char *value = name + strcspn(name, "=:'\"`; \t\r\n");
        if (*value == '`' && name > text && name[-1] == '`')
            value++;
        value += strspn(value, "= \t\r\n");
        name = end_of_value(value);
        if (name > value && name > at)
            return (lc_str){value, (size_t)(name - value)};
    }
    return (lc_str){0};
}

/* Without one, the empty end of the text. */
static lc_str next_secret(const char *text, const char *at)
{
    lc_str in_url = lc_location_next_secret(text, at), value = next_storage_value(text, at);
    if (value.size && (!in_url.size || value.data <= in_url.data))
        return value;
    return in_url.size ? in_url : (lc_str){at + strlen(at), 0};
}

bool lc_sql_is_secret(lc_position at)
{
    return next_secret(at.text, at.text + at.offset).data <= at.text + at.offset;
}

/* Adds a character as something one column wide, and returns its size in the source. */
static size_t add_character(excerpt *line, const char *text, const char *at)
{
    uint32_t code;
    size_t size = lc_utf8_decode((lc_str){at, strnlen(at, 4)}, &code);
    if (!line->secret.data || at >= line->secret.data + line->secret.size)
        line->secret = next_secret(text, at);
    code = at >= line->secret.data ? '*' : code;
    line->size += lc_utf8_encode(code < ' ' ? ' ' : code, line->text + line->size);
    line->characters++;
    return size;
}

static bool starts_character(char c)
{
    return ((uint8_t)c & 0xC0) != 0x80;
}

static bool ends_line(char c)
{
    return c == '\0' || c == '\n' || c == '\r';
}

lc_status lc_sql_locate(lc_ctx *cx, lc_status status, lc_position at)
{
    bool is_about_text = status != LC_OK && status != LC_NO_MEMORY && status != LC_CANCELLED;
    if (!is_about_text || !at.text || strstr(cx->error.detail, "At line "))
        return status;
    const char *caret = at.text + at.offset, *line_start = at.text;
    size_t line = at.first_line + 1, column = 1;
    for (const char *c = at.text; c < caret; c++) {
        column += starts_character(*c);
        if (*c == '\n') {
            line++;
            column = 1;
            line_start = c + 1;
        }
    }
    const char *from = caret;
    for (int shown = 0; from > line_start && shown < SIDE; shown += starts_character(*from))
        from--;

    excerpt shown = {0};
    const char *c = from;
    while (c < caret && shown.characters < SIDE)
        c += add_character(&shown, at.text, c);
    int indent = shown.characters + (from > line_start ? 3 : 0);
    while (!ends_line(*c) && shown.characters < 2 * SIDE)
        c += add_character(&shown, at.text, c);
    return lc_detail(cx, status, "At line %zu, column %zu:\n  %s%s%s\n  %*s^", line, column,
                     from > line_start ? "..." : "", shown.text, ends_line(*c) ? "" : "...", indent,
                     "");
}
