/* optimize.c: the grammar of OPTIMIZE and REORG. */
#include "sql/statement/optimize.h"

#include "sql/statement/rules.h"

static lc_optimize_syntax *start(lc_parser *p, lc_statement *statement)
{
    lc_optimize_syntax *syntax = NEW(p, lc_optimize_syntax);
    statement->kind = LC_STATEMENT_OPTIMIZE;
    statement->syntax = syntax;
    lc_rule_target_or_path(p, statement);
    return syntax;
}

void lc_rule_optimize(lc_parser *p, lc_statement *statement)
{
    lc_optimize_syntax *syntax = start(p, statement);
    syntax->is_full = take(p, "FULL");
    if (take(p, "WHERE"))
        syntax->condition = lc_rule_expression(p);
    if (!take(p, "ZORDER BY"))
        return;
    bool is_bracketed = take(p, "(");
    do
        APPEND(p, &syntax->zorder_by, lc_rule_column_path(p));
    while (take(p, ","));
    if (is_bracketed)
        lc_parser_expect(p, ")");
}

void lc_rule_reorg(lc_parser *p, lc_statement *statement)
{
    lc_parser_expect(p, "TABLE");
    lc_optimize_syntax *syntax = start(p, statement);
    syntax->purges = true;
    if (take(p, "WHERE"))
        syntax->condition = lc_rule_expression(p);
    lc_parser_expect(p, "APPLY (");
    lc_parser_refuse(p, "UPGRADE|CHECKPOINT");
    lc_parser_expect(p, "PURGE )");
}
