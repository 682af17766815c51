/* set.c: the grammar of SET and RESET. */
#include "sql/statement/rules.h"

static const char *setting_key(lc_parser *p)
{
    if (peek(p, 0)->kind == LC_TOKEN_QUOTED)
        return lc_rule_name(p);
    size_t start = p->next;
    if (!is_name(advance(p))) {
        p->next = start;
        lc_parser_expected(p, "the name of a setting");
    }
    /* A key such as fs.s3a.access-key is several tokens with no space between. */
    while (peek(p, 0)->kind != LC_TOKEN_END && !looking_at(p, "=") &&
           peek(p, 0)->text.data == lc_parser_span(p, start).data + lc_parser_span(p, start).size)
        advance(p);
    return lc_parser_keep(p, lc_parser_span(p, start));
}

void lc_rule_set(lc_parser *p, lc_statement *statement)
{
    if (take(p, "TIME ZONE")) {
        statement->kind = LC_STATEMENT_SET_TIME_ZONE;
        lc_parser_refuse(p, "INTERVAL");
        statement->name_at = here(p);
        if (!take(p, "LOCAL"))
            statement->value = lc_rule_text(p);
        return;
    }
    if (looking_at(p, "CATALOG") && is_name(peek(p, 1))) {
        lc_rule_use(p, statement);
        return;
    }
    statement->kind = LC_STATEMENT_SET;
    if (is_name(peek(p, 1)))
        lc_parser_refuse(p, "VAR|VARIABLE|ROLE");
    if (peek(p, 0)->kind == LC_TOKEN_END || take(p, "- v"))
        return;
    statement->name_at = here(p);
    statement->key = setting_key(p);
    if (take(p, "="))
        statement->value = lc_rule_free_text(p);
}

void lc_rule_reset(lc_parser *p, lc_statement *statement)
{
    statement->kind = LC_STATEMENT_RESET;
    statement->name_at = here(p);
    statement->key = peek(p, 0)->kind == LC_TOKEN_END ? NULL : setting_key(p);
}
