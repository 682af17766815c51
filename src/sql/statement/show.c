/* show.c: the grammar of SHOW and DESCRIBE. */
#include "sql/statement/catalog.h"

static lc_catalog_syntax *start(lc_parser *p, lc_statement *statement, lc_catalog_verb verb)
{
    lc_catalog_syntax *syntax = lc_parser_catalog_syntax(p, statement, verb);
    statement->kind = LC_STATEMENT_SHOW;
    return syntax;
}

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
    } else if (lc_parser_take_before_name(p, "SCHEMA|DATABASE|NAMESPACE")) {
        start(p, statement, LC_DESCRIBE_SCHEMA);
        statement->extended = lc_parser_take_before_name(p, "EXTENDED");
        lc_rule_target(p, statement);
    } else {
        if (is_name(peek(p, 1)))
            lc_parser_refuse(p, "CATALOG|PROCEDURE");
        lc_catalog_syntax *syntax = start(p, statement, LC_DESCRIBE_TABLE);
        lc_parser_take_before_name(p, "TABLE");
        statement->extended = lc_parser_take_before_name(p, "EXTENDED|FORMATTED");
        lc_rule_target(p, statement);
        lc_parser_refuse(p, "PARTITION|AS JSON");
        if (is_name(peek(p, 0)))
            syntax->other = lc_rule_dotted_name(p);
    }
}

static const char *pattern(lc_parser *p)
{
    if (!take(p, "LIKE") && peek(p, 0)->kind != LC_TOKEN_STRING)
        return NULL;
    return is_name(peek(p, 0)) ? lc_rule_name(p) : lc_rule_text(p);
}

static void listing(lc_parser *p, lc_statement *statement, lc_catalog_verb verb)
{
    lc_catalog_syntax *syntax = start(p, statement, verb);
    if (verb != LC_SHOW_CATALOGS && take(p, "IN|FROM"))
        lc_rule_target(p, statement);
    syntax->pattern = pattern(p);
    lc_parser_refuse(p, "PARTITION");
}

static void of_table(lc_parser *p, lc_statement *statement, lc_catalog_verb verb)
{
    start(p, statement, verb);
    lc_rule_target(p, statement);
    lc_parser_refuse(p, "PARTITION|AS SERDE");
}

static void columns(lc_parser *p, lc_statement *statement)
{
    of_table(p, statement, LC_SHOW_COLUMNS);
    if (statement->name.count == 1 && take(p, "IN|FROM")) {
        const char *table = statement->name.items[0];
        statement->name = lc_rule_dotted_name(p);
        APPEND(p, &statement->name, table);
    }
}

static void properties(lc_parser *p, lc_statement *statement)
{
    of_table(p, statement, LC_SHOW_PROPERTIES);
    if (!take(p, "("))
        return;
    statement->key = lc_rule_key_or_text(p);
    lc_parser_expect(p, ")");
}

void lc_rule_show(lc_parser *p, lc_statement *statement)
{
    if (take(p, "FUNCTIONS|ALL FUNCTIONS|SYSTEM FUNCTIONS")) {
        statement->kind = LC_STATEMENT_SHOW_FUNCTIONS;
        lc_parser_refuse(p, "FROM|IN");
        statement->value =
            is_name(peek(p, 0)) && !looking_at(p, "LIKE") ? lc_rule_name(p) : pattern(p);
    } else if (take(p, "TABLES")) {
        listing(p, statement, LC_SHOW_TABLES);
    } else if (take(p, "TABLE EXTENDED")) {
        listing(p, statement, LC_SHOW_TABLES_EXTENDED);
    } else if (take(p, "VIEWS")) {
        listing(p, statement, LC_SHOW_VIEWS);
    } else if (take(p, "SCHEMAS|DATABASES|NAMESPACES")) {
        listing(p, statement, LC_SHOW_SCHEMAS);
    } else if (take(p, "CATALOGS")) {
        listing(p, statement, LC_SHOW_CATALOGS);
    } else if (take(p, "CURRENT SCHEMA|CURRENT DATABASE|CURRENT NAMESPACE")) {
        start(p, statement, LC_SHOW_CURRENT);
    } else if (take(p, "COLUMNS IN|COLUMNS FROM")) {
        columns(p, statement);
    } else if (take(p, "TBLPROPERTIES")) {
        properties(p, statement);
    } else if (take(p, "PARTITIONS")) {
        of_table(p, statement, LC_SHOW_PARTITIONS);
    } else if (take(p, "CREATE TABLE|CREATE VIEW")) {
        of_table(p, statement, LC_SHOW_CREATE);
    } else {
        lc_parser_expected(p, "TABLES, VIEWS, SCHEMAS, COLUMNS IN, TBLPROPERTIES, PARTITIONS, "
                              "CREATE TABLE or FUNCTIONS");
    }
}

void lc_rule_refresh(lc_parser *p, lc_statement *statement)
{
    of_table(p, statement, LC_REFRESH_TABLE);
}
