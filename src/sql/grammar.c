#include "sql/grammar.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/number.h"
#include "base/words.h"

/* The end of the phrase's word if the token is that word, or NULL. */
static const char *match_word(const lc_token *token, const char *word)
{
    if (token->kind != LC_TOKEN_WORD && token->kind != LC_TOKEN_SYMBOL)
        return NULL;
    for (size_t i = 0; i < token->text.size; i++, word++)
        if (!*word || *word == '|' || lc_ascii_lower(*word) != lc_ascii_lower(token->text.data[i]))
            return NULL;
    return *word == '\0' || *word == ' ' || *word == '|' ? word : NULL;
}

size_t lc_parser_match(const lc_parser *p, size_t ahead, const char *phrases)
{
    for (const char *phrase = phrases;; phrase++) {
        size_t count = 0;
        for (const char *end = phrase; (end = match_word(peek(p, ahead + count++), end)); end++)
            if (*end != ' ')
                return count;
        if (!(phrase = strchr(phrase, '|')))
            return 0;
    }
}

void lc_parser_check(lc_parser *p, lc_status status)
{
    if (!status || p->status)
        return;
    p->status = lc_sql_locate(p->cx, status, here(p));
    p->next = p->tokens.count - 1;
}

void lc_parser_fail(lc_parser *p, const lc_error_class *cause, const char *format, ...)
{
    if (p->status)
        return;
    char message[512];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    lc_set_error(p->cx, cause, "%s", message);
    lc_parser_check(p, cause->status);
}

/* The keyword that the token misses by one slip, or NULL. Of two, the one listed first. */
static const char *near_keyword(const lc_token *token)
{
    static const char *const keywords[] = {
        "BETWEEN", "CASE",      "CREATE", "CROSS",  "DESCRIBE", "DISTINCT", "ELSE",      "EXCEPT",
        "EXPLAIN", "FROM",      "GROUP",  "HAVING", "INNER",    "INSERT",   "INTERSECT", "INTO",
        "JOIN",    "LATERAL",   "LEFT",   "LIKE",   "LIMIT",    "OFFSET",   "ORDER",     "OUTER",
        "OVER",    "PARTITION", "RIGHT",  "SELECT", "SHOW",     "TABLE",    "THEN",      "UNION",
        "USING",   "VALUES",    "VIEW",   "WHERE",  "WHEN",     "WITH"};
    char word[16];
    if (token->kind != LC_TOKEN_WORD || token->text.size >= sizeof word)
        return NULL;
    snprintf(word, sizeof word, "%.*s", LC_SHOW(token->text));
    lc_suggestion near = {word};
    for (size_t i = 0; i < sizeof keywords / sizeof *keywords; i++)
        lc_suggest(&near, keywords[i]);
    return near.distance == 1 ? near.best : NULL;
}

/* A misspelt keyword often passes for an alias, so that the error comes one token later. */
static const char *suspected_keyword(const lc_parser *p)
{
    const char *keyword = near_keyword(peek(p, 0));
    lc_token_kind kind = peek(p, 0)->kind;
    if (keyword || !p->next || kind == LC_TOKEN_END || kind == LC_TOKEN_SYMBOL)
        return keyword;
    /* After these stands a table's name, such as orders. */
    if (p->next > 1 &&
        lc_is_among_words(p->tokens.items[p->next - 2].text, "table from into update"))
        return NULL;
    return near_keyword(&p->tokens.items[p->next - 1]);
}

void lc_parser_expected(lc_parser *p, const char *what)
{
    const char *keyword = p->status ? NULL : suspected_keyword(p);
    const lc_error_class *cause = &lc_class_PARSE_SYNTAX_ERROR;
    const lc_token *token = peek(p, 0);
    if (token->kind == LC_TOKEN_END)
        lc_parser_fail(p, cause, "syntax error at the end of the text: expected %s", what);
    else if (token->kind == LC_TOKEN_UNCLOSED)
        lc_parser_fail(p, cause, "syntax error: this %s is never closed",
                       token->text.data[0] == '/' ? "comment" : "quote");
    else if (lc_sql_is_secret(here(p)))
        lc_parser_fail(p, cause, "syntax error: expected %s", what);
    else
        lc_parser_fail(p, cause, "syntax error at \"%.*s\": expected %s", LC_SHOW(token->text),
                       what);
    if (keyword)
        p->status = lc_hint(p->cx, p->status, "Did you mean %s?", keyword);
}

void lc_parser_expect(lc_parser *p, const char *phrase)
{
    if (take(p, phrase))
        return;
    char quoted[64];
    snprintf(quoted, sizeof quoted, "\"%s\"", phrase);
    lc_parser_expected(p, quoted);
}

void lc_parser_unsupported(lc_parser *p, const char *what)
{
    lc_parser_fail(p, &lc_class_UNSUPPORTED_FEATURE, "%s is not supported", what);
}

void lc_parser_refuse(lc_parser *p, const char *phrases)
{
    size_t count = lc_parser_match(p, 0, phrases), size = 0;
    char words[100] = "";
    for (size_t i = 0; i < count && is_name(peek(p, i)) && size < sizeof words; i++)
        size += snprintf(words + size, sizeof words - size, "%s%.*s", i ? " " : "",
                         LC_SHOW(peek(p, i)->text));
    for (char *c = words; *c; c++)
        *c = *c >= 'a' && *c <= 'z' ? (char)(*c - 32) : *c;
    if (count)
        lc_parser_unsupported(p, words);
}

void lc_parser_descend(lc_parser *p)
{
    if (++p->nesting > LC_SQL_MAX_NESTING)
        lc_parser_fail(p, &lc_class_LIMIT_EXCEEDED, "the statement nests more than %d levels deep",
                       LC_SQL_MAX_NESTING);
}

void *lc_parser_alloc(lc_parser *p, size_t size)
{
    void *node = p->status ? NULL : lc_arena_alloc(p->cx, p->arena, 1, size);
    if (node)
        return node;
    lc_parser_check(p, LC_NO_MEMORY);
    return memset(&p->spare, 0, sizeof p->spare);
}

const char *lc_parser_keep(lc_parser *p, lc_str text)
{
    const char *kept = "";
    if (!p->status)
        lc_parser_check(p, lc_arena_text(p->cx, p->arena, text, &kept));
    return p->status ? "" : kept;
}

const char *lc_parser_keep_lower(lc_parser *p, lc_str text)
{
    char *kept = (char *)lc_parser_keep(p, text);
    for (char *c = kept; *c; c++)
        *c = lc_ascii_lower(*c);
    return kept;
}

const char *lc_parser_keep_bytes(lc_parser *p, lc_bytes *bytes)
{
    const char *kept = "";
    if (!p->status)
        lc_parser_check(p, lc_bytes_keep(p->cx, bytes, p->arena, &kept));
    return p->status ? "" : kept;
}

const lc_fragment *lc_parser_find_fragment(const lc_parser *p, const lc_token *name)
{
    for (size_t i = 0; name->kind == LC_TOKEN_WORD && i < p->fragment_count; i++)
        if (lc_str_equal(name->text, lc_str_of(p->fragments[i].name)))
            return &p->fragments[i];
    return NULL;
}

lc_str lc_parser_span(const lc_parser *p, size_t first)
{
    if (p->next <= first)
        return LC_STR("");
    lc_str start = p->tokens.items[first].text, last = p->tokens.items[p->next - 1].text;
    const lc_fragment *fragment = lc_parser_find_fragment(p, &p->tokens.items[p->next - 1]);
    if (fragment && p->next == first + 2 && start.data[0] == ':')
        return lc_str_of(fragment->text);
    return (lc_str){start.data, last.data + last.size - start.data};
}

lc_syntax *lc_syntax_make(lc_parser *p, lc_syntax_kind kind, lc_position at)
{
    lc_syntax *node = NEW(p, lc_syntax);
    *node = (lc_syntax){.kind = kind, .height = 1, .at = at};
    return node;
}

lc_syntax *lc_syntax_add(lc_parser *p, lc_syntax *node, const lc_syntax *arg)
{
    if (arg->height >= LC_SQL_MAX_HEIGHT)
        lc_parser_fail(p, &lc_class_LIMIT_EXCEEDED, "the expression is more than %d levels deep",
                       LC_SQL_MAX_HEIGHT);
    node->height = LC_MAX(node->height, arg->height + 1);
    APPEND(p, &node->args, arg);
    return node;
}

lc_syntax *lc_syntax_over(lc_parser *p, lc_syntax_kind kind, lc_position at, const lc_syntax *arg)
{
    return lc_syntax_add(p, lc_syntax_make(p, kind, at), arg);
}

lc_syntax *lc_syntax_call(lc_parser *p, const char *name, lc_position at)
{
    lc_syntax *node = lc_syntax_make(p, LC_SYNTAX_CALL, at);
    node->text = name;
    return node;
}

lc_syntax *lc_syntax_literal(lc_parser *p, const lc_type *type, lc_str text, lc_position at)
{
    lc_syntax *node = lc_syntax_make(p, LC_SYNTAX_LITERAL, at);
    node->type = type;
    node->text = text.data;
    node->size = text.size;
    return node;
}

/* The next `count` tokens without their quotes, joined. */
static lc_str unquote(lc_parser *p, size_t count)
{
    size_t room = 1, size = 0;
    for (size_t i = 0; i < count; i++)
        room += peek(p, i)->text.size;
    char *text;
    lc_parser_check(p, LC_NEW(p->cx, p->arena, room, &text));
    if (p->status)
        return LC_STR("");
    for (size_t i = 0; i < count; i++)
        size += lc_token_unquote(advance(p), p->origin.dialect, text + size);
    return (lc_str){text, size};
}

const char *lc_rule_name(lc_parser *p)
{
    if (peek(p, 0)->kind == LC_TOKEN_QUOTED)
        return unquote(p, 1).data;
    if (peek(p, 0)->kind != LC_TOKEN_WORD)
        lc_parser_expected(p, "a name");
    return lc_parser_keep(p, advance(p)->text);
}

lc_names lc_rule_dotted_name(lc_parser *p)
{
    lc_names names = {0};
    if (looking_at(p, "IDENTIFIER (") && !p->spells_name) {
        names = lc_rule_identifier(p);
        if (!is_name(peek(p, 1)) || !take(p, "."))
            return names;
    }
    do
        APPEND(p, &names, lc_rule_name(p));
    while (is_name(peek(p, 1)) && take(p, "."));
    return names;
}

lc_names lc_rule_name_list(lc_parser *p)
{
    lc_names names = {0};
    lc_parser_expect(p, "(");
    do
        APPEND(p, &names, lc_rule_name(p));
    while (take(p, ","));
    lc_parser_expect(p, ")");
    return names;
}

lc_str lc_rule_string(lc_parser *p)
{
    size_t count = 0;
    while (peek(p, count)->kind == LC_TOKEN_STRING)
        count++;
    if (count > 0)
        return unquote(p, count);
    lc_parser_expected(p, "a string in quotes");
    return LC_STR("");
}

const char *lc_rule_text(lc_parser *p)
{
    lc_str text = lc_rule_string(p);
    if (strlen(text.data) != text.size)
        lc_parser_fail(p, &lc_class_PARSE_SYNTAX_ERROR, "this string may not hold a NUL character");
    return text.data;
}

int64_t lc_rule_integer(lc_parser *p)
{
    int64_t value = 0;
    if (peek(p, 0)->kind != LC_TOKEN_NUMBER || !lc_parse_int64(peek(p, 0)->text, &value))
        lc_parser_expected(p, "a whole number");
    advance(p);
    return value;
}
