/* insert.c: the grammar of INSERT and TRUNCATE. */
#include "sql/statement/rules.h"

static void partition_values(lc_parser *p, lc_insert_syntax *insert)
{
    do {
        lc_partition_value value = {.column = lc_rule_name(p)};
        if (take(p, "="))
            value.value = lc_rule_value(p);
        APPEND(p, &insert->partition, value);
    } while (take(p, ","));
    lc_parser_expect(p, ")");
}

void lc_rule_insert(lc_parser *p, lc_statement *statement)
{
    statement->kind = LC_STATEMENT_INSERT;
    lc_parser_refuse(p, "INSERT OVERWRITE DIRECTORY|INSERT OVERWRITE LOCAL DIRECTORY");
    advance(p);
    statement->insert.evolves = take(p, "WITH SCHEMA EVOLUTION");
    statement->insert.overwrite = take(p, "OVERWRITE");
    if (!statement->insert.overwrite && !take(p, "INTO"))
        lc_parser_expected(p, "INTO or OVERWRITE");
    take(p, "TABLE");
    lc_rule_target(p, statement);
    if (take(p, "PARTITION ("))
        partition_values(p, &statement->insert);
    if (looking_at(p, "(") && !lc_parser_sees_query(p, 1))
        statement->insert.columns = lc_rule_name_list(p);
    else
        statement->insert.by_name = take(p, "BY NAME");
    lc_parser_refuse(p, "IF NOT EXISTS|REPLACE USING|REPLACE ON");
    if (!statement->insert.overwrite && take(p, "REPLACE WHERE"))
        statement->insert.replace_where = lc_rule_expression(p);
    statement->query = lc_rule_query(p);
}

void lc_rule_truncate(lc_parser *p, lc_statement *statement)
{
    statement->kind = LC_STATEMENT_TRUNCATE;
    lc_parser_take_before_name(p, "TABLE");
    lc_rule_target(p, statement);
    if (looking_at(p, "PARTITION"))
        lc_parser_unsupported(p, "TRUNCATE of a partition (use DELETE)");
}
