/* dialect_patterns.c: the small languages inside the deltalake dialect's strings, as Spark's. */
#include "expr/dialect.h"

typedef struct {
    const char *code;   /* after the percent sign */
    const char *padded; /* as it is written, and read where digits follow or precede it */
    const char *lax;    /* as it is read otherwise; NULL if Spark reads it differently */
} directive;

static const directive directives[] = {
    {"Y", "yyyy", "yyyy"},
    {"y", "yy"},
    {"m", "MM", "M"},
    {"-m", "M", "M"},
    {"b", "MMM", "MMM"},
    {"B", "MMMM", "MMMM"},
    {"d", "dd", "d"},
    {"-d", "d", "d"},
    {"j", "DDD", "D"},
    {"a", "EEE"},
    {"A", "EEEE"},
    {"H", "HH", "H"},
    {"I", "hh", "h"},
    {"p", "a", "a"},
    {"M", "mm", "m"},
    {"S", "ss", "s"},
    {".3f", ".SSS", ".SSS"},
    {".6f", ".SSSSSS", ".SSSSSS"},
    {"F", "yyyy-MM-dd", "yyyy-M-d"},
    {"T", "HH:mm:ss", "H:m:s"},
    {"R", "HH:mm", "H:m"},
    {"%", "%", "%"},
};

static const directive *find_directive(lc_str text)
{
    for (size_t i = 0; i < LC_COUNT(directives); i++)
        if (lc_str_starts_with(text, directives[i].code))
            return &directives[i];
    return NULL;
}

/* Adds the text up to the next directive, in quotes, and returns where that is. */
static const char *add_plain_text(const char *at, const char *end, lc_bytes *out)
{
    lc_bytes_add_char(out, '\'');
    for (; at < end && *at != '%'; at++)
        lc_bytes_add_char(out, *at);
    lc_bytes_add_char(out, '\'');
    return at;
}

bool lc_deltalake_time_pattern(lc_str format, bool is_for_parsing, lc_bytes *out)
{
    const char *at = format.data, *end = at + format.size;
    const directive *last = NULL; /* if it came just before */
    if (memchr(at, '\'', format.size))
        return false;
    while (at < end) {
        if (*at != '%') {
            at = add_plain_text(at, end, out);
            last = NULL;
            continue;
        }
        const directive *found = find_directive((lc_str){at + 1, (size_t)(end - at - 1)});
        if (!found || (is_for_parsing && !found->lax))
            return false;
        /* Spark would take the letters of both for one field. */
        if (last && last->padded[strlen(last->padded) - 1] == found->padded[0])
            return false;
        at += 1 + strlen(found->code);
        bool has_neighbour = last || (at < end && *at == '%');
        lc_bytes_add_text(out, is_for_parsing && !has_neighbour ? found->lax : found->padded);
        last = found;
    }
    return true;
}

/* The size of the \1, $1 or ${1} that the text starts with, or 0. In $1st, "1st" is a name. */
static size_t group_reference(lc_str text, unsigned *number)
{
    bool has_braces = lc_str_starts_with(text, "${");
    size_t digit = 1 + has_braces;
    if (text.size <= digit || !lc_is_digit(text.data[digit]))
        return 0;
    char next = digit + 1 < text.size ? text.data[digit + 1] : ' ';
    char letter = (char)lc_ascii_lower(next);
    bool goes_on_as_name = next == '_' || (letter >= 'a' && letter <= 'z');
    *number = (unsigned)(text.data[digit] - '0');
    if (has_braces)
        return next == '}' ? digit + 2 : 0;
    return lc_is_digit(next) || (text.data[0] == '$' && goes_on_as_name) ? 0 : digit + 1;
}

bool lc_deltalake_replacement(lc_str text, unsigned shift, lc_bytes *out)
{
    for (size_t at = 0; at < text.size;) {
        lc_str rest = {text.data + at, text.size - at};
        bool is_dollar = lc_str_starts_with(rest, "$$");
        if (is_dollar || (*rest.data != '$' && *rest.data != '\\')) {
            if (is_dollar || lc_is_digit(*rest.data)) /* or it could join a group's number */
                lc_bytes_add_char(out, '\\');
            lc_bytes_add_char(out, *rest.data);
            at += 1 + is_dollar;
            continue;
        }
        unsigned number;
        size_t size = group_reference(rest, &number);
        if (!size)
            return false;
        lc_bytes_printf(out, "$%u", number + shift);
        at += size;
    }
    return true;
}
