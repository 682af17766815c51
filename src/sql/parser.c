/* parser.c: the entry points, which cut a text into tokens and run one rule over them. */
#include "sql/parser.h"

#include "sql/grammar.h"

static bool is_symbol(const lc_token *token, char symbol)
{
    return token->kind == LC_TOKEN_SYMBOL && token->text.data[0] == symbol;
}

static void lc_parser_release(lc_parser *p)
{
    lc_drop(p->tokens.items);
}

/* While a parenthesis is open, its `partner` links to the one around it. */
static void pair_parentheses(lc_token *tokens, size_t count)
{
    size_t open = 0; /* an index + 1 */
    for (size_t at = 0; at < count; at++) {
        if (is_symbol(&tokens[at], '(')) {
            tokens[at].partner = (uint32_t)open;
            open = at + 1;
        }
        while (open && (is_symbol(&tokens[at], ')') || at + 1 == count)) {
            size_t index = open - 1;
            open = tokens[index].partner;
            tokens[index].partner = (uint32_t)(at - index);
            if (at + 1 < count)
                break;
        }
    }
}

static lc_status check_text(lc_ctx *cx, lc_str text, lc_position origin)
{
    size_t valid = LC_MIN(lc_utf8_valid_prefix(text), strlen(text.data));
    if (valid == text.size)
        return LC_OK;
    origin.offset = (uint32_t)valid;
    return lc_sql_locate(cx,
                         LC_FAIL(cx, PARSE_SYNTAX_ERROR,
                                 "the statement is not UTF-8 text: it holds the byte 0x%02X",
                                 (uint8_t)text.data[valid]),
                         origin);
}

/* The first `skipped` bytes are kept only to show the line in errors. */
static lc_status open_parser(lc_ctx *cx, lc_arena *arena, lc_str text, size_t skipped, lc_parser *p)
{
    if (text.size - skipped > LC_SQL_MAX_SIZE)
        return LC_FAIL(cx, LIMIT_EXCEEDED, "the statement has %zu bytes, and the limit is %d",
                       text.size - skipped, LC_SQL_MAX_SIZE);
    p->cx = cx;
    p->arena = arena;
    TRY(lc_arena_text(cx, arena, text, &p->origin.text));
    TRY(check_text(cx, (lc_str){p->origin.text, text.size}, p->origin));
    lc_str rest = {p->origin.text + skipped, text.size - skipped};
    lc_token token;
    do {
        token = lc_lex(&rest, p->origin.dialect);
        TRY(LC_PUSH(cx, &p->tokens, token));
    } while (token.kind != LC_TOKEN_END);
    pair_parentheses(p->tokens.items, p->tokens.count);
    return LC_OK;
}

static lc_status finish(lc_parser *p, const char *expected)
{
    if (peek(p, 0)->kind != LC_TOKEN_END)
        lc_parser_expected(p, expected);
    return p->status;
}

/* The first token of the next statement. */
static lc_token skip_semicolons(lc_str *rest, lc_dialect dialect)
{
    lc_token token;
    do
        token = lc_lex(rest, dialect);
    while (is_symbol(&token, ';'));
    return token;
}

static void move_script(lc_script *script, const char *to)
{
    for (const char *at = script->text.data + script->offset; at < to; at++)
        script->line += *at == '\n';
    script->offset = to - script->text.data;
}

static lc_str script_rest(const lc_script *script)
{
    return (lc_str){script->text.data + script->offset, script->text.size - script->offset};
}

/* How much of its line to keep before a statement: all of it, unless that is long. */
static size_t lead_size(const lc_script *script)
{
    enum { LONGEST = 1000 };
    size_t size = 0;
    while (size < script->offset && script->text.data[script->offset - size - 1] != '\n')
        if (++size > LONGEST)
            return 0;
    return size;
}

lc_status lc_script_next(lc_ctx *cx, lc_arena *arena, lc_script *script, const lc_statement **out)
{
    *out = NULL;
    if (lc_script_at_end(script))
        return LC_OK;
    lc_str rest = script_rest(script);
    lc_token token = skip_semicolons(&rest, script->dialect), last = token;
    move_script(script, token.text.data);
    size_t lead = lead_size(script);
    const char *start = token.text.data - lead;
    SCOPED(lc_parser) p = {
        .origin = {.first_line = (uint32_t)script->line, .dialect = script->dialect},
        .texts = script->texts,
        .in_pipeline = script->is_pipeline,
        .fragments = script->fragments,
        .fragment_count = script->fragment_count};
    for (; token.kind != LC_TOKEN_END && !is_symbol(&token, ';');
         token = lc_lex(&rest, script->dialect))
        last = token;
    move_script(script, rest.data);

    TRY(open_parser(cx, arena, (lc_str){start, last.text.data + last.text.size - start}, lead, &p));
    const lc_statement *statement = p.in_pipeline ? lc_rule_declaration(&p) : lc_rule_statement(&p);
    TRY(finish(&p, "the end of the statement"));
    *out = statement;
    return LC_OK;
}

bool lc_script_at_end(const lc_script *script)
{
    if (script->offset == script->text.size)
        return true;
    lc_str rest = script_rest(script);
    return skip_semicolons(&rest, script->dialect).kind == LC_TOKEN_END;
}

bool lc_sql_is_complete(lc_str text)
{
    bool complete = false;
    for (lc_token token; (token = lc_lex(&text, LC_DIALECT_SPARK)).kind != LC_TOKEN_END;)
        complete = is_symbol(&token, ';');
    return complete;
}

lc_status lc_parse_query(lc_ctx *cx, lc_arena *arena, lc_str text, const lc_query **out)
{
    SCOPED(lc_parser) p = {0};
    TRY(open_parser(cx, arena, text, 0, &p));
    const lc_query *query = lc_rule_query(&p);
    TRY(finish(&p, "the end of the query"));
    *out = query;
    return LC_OK;
}

lc_status lc_parse_expression(lc_ctx *cx, lc_arena *arena, lc_str text, lc_dialect dialect,
                              const lc_syntax **out)
{
    SCOPED(lc_parser) p = {.origin.dialect = dialect};
    TRY(open_parser(cx, arena, text, 0, &p));
    const lc_syntax *expression = lc_rule_expression(&p);
    TRY(finish(&p, "the end of the expression"));
    *out = expression;
    return LC_OK;
}

const lc_syntax *lc_rule_fragment(lc_parser *p, const lc_fragment *fragment)
{
    SCOPED(lc_parser) inner = {.origin.dialect = fragment->dialect, .nesting = p->nesting};
    lc_status status =
        p->status ?: open_parser(p->cx, p->arena, lc_str_of(fragment->text), 0, &inner);
    if (!status) {
        const lc_syntax *expression = lc_rule_expression(&inner);
        if (!(status = finish(&inner, "the end of the expression")))
            return expression;
    }
    lc_parser_check(p, status);
    return lc_syntax_make(p, LC_SYNTAX_LITERAL, here(p));
}

lc_status lc_parse_type(lc_ctx *cx, lc_arena *arena, lc_str text, const lc_type **out)
{
    SCOPED(lc_parser) p = {0};
    TRY(open_parser(cx, arena, text, 0, &p));
    *out = lc_rule_type(&p);
    return finish(&p, "the end of the type");
}

lc_status lc_parse_columns(lc_ctx *cx, lc_arena *arena, lc_str text, const lc_type **out)
{
    SCOPED(lc_parser) p = {0};
    TRY(open_parser(cx, arena, text, 0, &p));
    if (looking_at(&p, "STRUCT <|STRUCT <>")) {
        *out = lc_rule_type(&p);
        return finish(&p, "the end of the type");
    }
    *out = lc_rule_columns(&p);
    return finish(&p, "a comma, or the end of the columns");
}

lc_status lc_parse_name(lc_ctx *cx, lc_arena *arena, lc_str text, lc_names *out)
{
    SCOPED(lc_parser) p = {0};
    p.spells_name = true;
    TRY(open_parser(cx, arena, text, 0, &p));
    do
        APPEND(&p, out, lc_rule_name(&p));
    while (take(&p, "."));
    return finish(&p, "a dot, or the end of the name");
}
