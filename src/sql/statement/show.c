/* show.c: the grammar of SHOW and DESCRIBE. */
#include "sql/statement/rules.h"

void lc_rule_describe(lc_parser *p, lc_statement *statement)
{
    if (lc_parser_take_before_name(p, "HISTORY")) {
        statement->kind = LC_STATEMENT_DESCRIBE_HISTORY;
        lc_rule_target_or_path(p, statement);
        if (take(p, "LIMIT"))
            statement->limit = lc_rule_integer(p);
    } else if (lc_parser_take_before_name(p, "DETAIL")) {
        statement->kind = LC_STATEMENT_DESCRIBE_DETAIL;
        lc_rule_target_or_path(p, statement);
    } else if (lc_parser_take_before_name(p, "FUNCTION")) {
        statement->kind = LC_STATEMENT_DESCRIBE_FUNCTION;
        statement->extended = lc_parser_take_before_name(p, "EXTENDED");
        statement->name_at = here(p);
        statement->key = lc_rule_free_text(p);
    } else if (lc_parser_take_before_name(p, "QUERY") ||
               (!looking_at(p, "TABLE") && lc_parser_sees_query(p, 0))) {
        statement->kind = LC_STATEMENT_DESCRIBE_QUERY;
        statement->query = lc_rule_query(p);
    } else {
        if (is_name(peek(p, 1)))
            lc_parser_refuse(p, "SCHEMA|DATABASE|NAMESPACE|CATALOG|PROCEDURE");
        statement->kind = LC_STATEMENT_DESCRIBE_TABLE;
        lc_parser_take_before_name(p, "TABLE");
        statement->extended = lc_parser_take_before_name(p, "EXTENDED|FORMATTED");
        lc_rule_target(p, statement);
        lc_parser_refuse(p, "PARTITION|AS JSON");
        if (is_name(peek(p, 0)))
            lc_parser_unsupported(p, "describing a single column");
    }
}

void lc_rule_show(lc_parser *p, lc_statement *statement)
{
    if (take(p, "FUNCTIONS|ALL FUNCTIONS|SYSTEM FUNCTIONS")) {
        statement->kind = LC_STATEMENT_SHOW_FUNCTIONS;
        lc_parser_refuse(p, "FROM|IN");
        if (take(p, "LIKE") || peek(p, 0)->kind != LC_TOKEN_END)
            statement->value = is_name(peek(p, 0)) ? lc_rule_name(p) : lc_rule_text(p);
    } else if (take(p, "TABLES")) {
        statement->kind = LC_STATEMENT_SHOW_TABLES;
        if (take(p, "IN|FROM"))
            lc_rule_target(p, statement);
    } else if (take(p, "SCHEMAS|DATABASES|NAMESPACES")) {
        statement->kind = LC_STATEMENT_SHOW_SCHEMAS;
    } else {
        lc_parser_expected(p, "TABLES, SCHEMAS or FUNCTIONS");
    }
    lc_parser_refuse(p, "LIKE|FROM|IN");
}
