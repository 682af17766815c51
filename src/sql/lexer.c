#include "sql/lexer.h"

static char char_at(lc_str text, size_t at)
{
    return at < text.size ? text.data[at] : '\0';
}

/* The size of the space at the front, or 0. Text pasted from a page often has the wide kinds. */
static size_t space_size(lc_str text)
{
    if (text.size == 0)
        return 0;
    uint32_t c = (uint8_t)text.data[0];
    if (c < 0x80)
        return c == ' ' || (c >= '\t' && c <= '\r');
    size_t size = lc_utf8_decode(text, &c);
    bool is_space = c == 0xA0 || c == 0x1680 || (c >= 0x2000 && c <= 0x200A) || c == 0x2028 ||
                    c == 0x202F || c == 0x205F || c == 0x3000 || c == 0xFEFF;
    return is_space ? size : 0;
}

/* The size of the character at `at` if it can be part of a bare name, or 0. */
static size_t word_char_size(lc_str text, size_t at)
{
    char c = lc_ascii_lower(char_at(text, at));
    if ((uint8_t)c < 0x80)
        return (c >= 'a' && c <= 'z') || lc_is_digit(c) || c == '_';
    uint32_t code;
    size_t size = lc_utf8_decode(lc_str_from(text, at), &code);
    bool is_punctuation = code < 0xC0 || (code >= 0x2000 && code < 0x2C00) || code == 0xFFFD;
    return is_punctuation || space_size(lc_str_from(text, at)) ? 0 : size;
}

static size_t word_end(lc_str text, size_t at)
{
    for (size_t size; (size = word_char_size(text, at));)
        at += size;
    return at;
}

/* Bracketed comments nest. 0 if it is not closed. */
static size_t bracketed_comment_size(lc_str text)
{
    size_t depth = 0;
    for (size_t at = 0; at + 1 < text.size; at++) {
        if (text.data[at] == '/' && text.data[at + 1] == '*') {
            depth++;
            at++;
        } else if (text.data[at] == '*' && text.data[at + 1] == '/') {
            at++;
            if (--depth == 0)
                return at + 1;
        }
    }
    return 0;
}

static size_t line_comment_size(lc_str text)
{
    size_t at = 2;
    while (at < text.size && text.data[at] != '\n' && text.data[at] != '\r')
        at += text.data[at] == '\\' && char_at(text, at + 1) == '\n' ? 2 : 1;
    return at;
}

static size_t blank_size(lc_str text)
{
    char first = char_at(text, 0), second = char_at(text, 1);
    if (first == '-' && second == '-')
        return line_comment_size(text);
    if (first == '/' && second == '*')
        return bracketed_comment_size(text);
    return space_size(text);
}

/* From the quote at `at`; 0 if it is not closed. */
static size_t quoted_end(lc_str text, size_t at, bool backslashes, bool doubling)
{
    char quote = text.data[at];
    for (at++; at < text.size; at++) {
        if (backslashes && text.data[at] == '\\')
            at++;
        else if (text.data[at] == quote && doubling && char_at(text, at + 1) == quote)
            at++;
        else if (text.data[at] == quote)
            return at + 1;
    }
    return 0;
}

static size_t digits_end(lc_str text, size_t at)
{
    while (lc_is_digit(char_at(text, at)))
        at++;
    return at;
}

/* 0 if the digits begin a name, as in 1st. */
static size_t number_size(lc_str text)
{
    size_t at = digits_end(text, 0), whole = at;
    if (char_at(text, at) == '.')
        at = digits_end(text, at + 1);
    if (lc_ascii_lower(char_at(text, at)) == 'e') {
        size_t digits = at + 1 + (char_at(text, at + 1) == '+' || char_at(text, at + 1) == '-');
        if (lc_is_digit(char_at(text, digits)))
            at = digits_end(text, digits);
    }
    size_t end = word_end(text, at);
    lc_str suffix = {text.data + at, end - at};
    char letter = suffix.size == 1 ? lc_ascii_lower(suffix.data[0]) : '\0';
    bool is_suffix = suffix.size == 0 || letter == 'd' || letter == 'f' ||
                     lc_str_is_word(suffix, "bd") ||
                     (at == whole && (letter == 'l' || letter == 's' || letter == 'y'));
    return is_suffix ? end : 0;
}

static size_t symbol_size(lc_str text)
{
    static const char *const long_symbols[] = {"<=>", "<>", "!=", "<=", ">=", "==", "!<",
                                               "!>",  "||", "::", "->", "=>", "<<", "|>"};
    if (text.data[0] && strchr("<>!=|:-", text.data[0]))
        for (size_t i = 0; i < LC_COUNT(long_symbols); i++)
            if (lc_str_starts_with(text, long_symbols[i]))
                return strlen(long_symbols[i]);
    uint32_t code;
    return lc_utf8_decode(text, &code);
}

static bool is_quote(char c)
{
    return c == '\'' || c == '"';
}

/* The size is 0 for what is not closed. */
static lc_token_kind classify(lc_str text, lc_dialect dialect, size_t *size)
{
    bool is_spark = dialect == LC_DIALECT_SPARK;
    char first = text.data[0], second = char_at(text, 1);
    if (first == '`' || (first == '"' && !is_spark)) {
        *size = quoted_end(text, 0, false, true);
        return LC_TOKEN_QUOTED;
    }
    bool is_raw = is_spark && lc_ascii_lower(first) == 'r' && is_quote(second);
    if (is_raw || is_quote(first)) {
        *size = quoted_end(text, is_raw, is_spark && !is_raw, !is_raw);
        return LC_TOKEN_STRING;
    }
    if ((lc_is_digit(first) || (first == '.' && lc_is_digit(second))) &&
        (*size = number_size(text)))
        return LC_TOKEN_NUMBER;
    if ((*size = word_end(text, 0)))
        return LC_TOKEN_WORD;
    *size = first == '/' && second == '*' ? 0 : symbol_size(text);
    return LC_TOKEN_SYMBOL;
}

lc_token lc_lex(lc_str *rest, lc_dialect dialect)
{
    for (size_t size; (size = blank_size(*rest));)
        *rest = lc_str_from(*rest, size);
    lc_token token = {.kind = LC_TOKEN_END, .text = {rest->data, 0}};
    if (rest->size == 0)
        return token;
    token.kind = classify(*rest, dialect, &token.text.size);
    if (token.text.size == 0)
        token = (lc_token){.kind = LC_TOKEN_UNCLOSED, .text = *rest};
    *rest = lc_str_from(*rest, token.text.size);
    return token;
}

static bool read_digits(lc_str text, size_t at, size_t count, int base, uint32_t *value)
{
    *value = 0;
    for (size_t i = 0; i < count; i++) {
        int digit = lc_hex_digit(char_at(text, at + i));
        if (digit < 0 || digit >= base)
            return false;
        *value = *value * base + digit;
    }
    return true;
}

/* The size of an escape that gives a character by number, or 0. */
static size_t numeric_escape(lc_str text, uint32_t *code)
{
    char letter = char_at(text, 1);
    if (letter == 'U' && read_digits(text, 2, 8, 16, code))
        return 10;
    if ((letter == '0' || letter == '1') && read_digits(text, 1, 3, 8, code))
        return 4;
    if (letter != 'u' || !read_digits(text, 2, 4, 16, code))
        return 0;
    uint32_t low;
    if (*code >> 10 != 0x36 || char_at(text, 6) != '\\' || char_at(text, 7) != 'u' ||
        !read_digits(text, 8, 4, 16, &low) || low >> 10 != 0x37)
        return 6;
    *code = 0x10000 + ((*code & 0x3FF) << 10) + (low & 0x3FF);
    return 12;
}

/* Writes the escape at the front of the text, and returns how much of the text it took. */
static size_t unescape(lc_str text, char **out)
{
    uint32_t code;
    size_t size = numeric_escape(text, &code);
    if (size) {
        *out += lc_utf8_encode(code >> 11 == 0x1B || code > 0x10FFFF ? '?' : code, *out);
        return size;
    }
    char c = text.data[1];
    switch (c) {
    case '0': c = '\0'; break;
    case 'b': c = '\b'; break;
    case 'n': c = '\n'; break;
    case 'r': c = '\r'; break;
    case 't': c = '\t'; break;
    case 'Z': c = '\x1A'; break;
    case '%':
    case '_': *(*out)++ = '\\'; break; /* left for LIKE */
    default: break;
    }
    *(*out)++ = c;
    return 2;
}

size_t lc_token_unquote(const lc_token *token, lc_dialect dialect, char *out)
{
    bool is_raw = lc_ascii_lower(token->text.data[0]) == 'r';
    bool backslashes = token->kind == LC_TOKEN_STRING && dialect == LC_DIALECT_SPARK && !is_raw;
    char quote = token->text.data[is_raw], *to = out;
    lc_str body = {token->text.data + is_raw + 1, token->text.size - is_raw - 2};
    for (size_t at = 0; at < body.size;) {
        if (backslashes && body.data[at] == '\\') {
            at += unescape(lc_str_from(body, at), &to);
        } else {
            *to++ = body.data[at];
            at += body.data[at] == quote ? 2 : 1;
        }
    }
    return to - out;
}

void lc_sql_quote(lc_bytes *out, lc_str text)
{
    lc_bytes_add_char(out, '\'');
    for (size_t at = 0; at < text.size; at++) {
        uint8_t c = text.data[at];
        if (c == '\'' || c == '\\')
            lc_bytes_add_char(out, '\\');
        if (c < ' ')
            lc_bytes_printf(out, "\\u%04X", c);
        else
            lc_bytes_add_char(out, (char)c);
    }
    lc_bytes_add_char(out, '\'');
}

bool lc_same_tokens(lc_str a, lc_str b, lc_dialect dialect)
{
    for (;;) {
        lc_token x = lc_lex(&a, dialect), y = lc_lex(&b, dialect);
        if (x.kind != y.kind || x.text.size != y.text.size)
            return false;
        if (x.kind == LC_TOKEN_END)
            return true;
        for (size_t i = 0; i < x.text.size; i++) {
            char c = x.text.data[i], d = y.text.data[i];
            if (x.kind == LC_TOKEN_WORD ? lc_ascii_lower(c) != lc_ascii_lower(d) : c != d)
                return false;
        }
    }
}
