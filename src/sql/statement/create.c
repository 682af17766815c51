/* create.c: the grammar of CREATE TABLE and REPLACE TABLE. */
#include "sql/statement/columns.h"

static const char other_creations[] =
    "CREATE GLOBAL|CREATE OR REPLACE GLOBAL|"
    "CREATE CATALOG|CREATE FUNCTION|CREATE OR REPLACE FUNCTION|"
    "CREATE TEMPORARY FUNCTION|CREATE OR REPLACE TEMPORARY FUNCTION|CREATE TEMPORARY TABLE|"
    "CREATE TEMP TABLE|CREATE MATERIALIZED VIEW|CREATE STREAMING TABLE|"
    "CREATE OR REFRESH|CREATE FLOW|CREATE INDEX|CREATE BLOOMFILTER INDEX";

/* A partition column that comes with a type is a column of the table too. */
static void partition_columns(lc_parser *p, lc_table_syntax *table, lc_fields *columns)
{
    lc_parser_expect(p, "(");
    do {
        if (lc_parser_match(p, 1, "(|."))
            lc_parser_unsupported(p, "partitioning by anything but a column (use a generated one)");
        if (lc_parser_match(p, 1, ",|)")) {
            APPEND(p, &table->partition_by, lc_rule_name(p));
            continue;
        }
        lc_rule_table_column(p, columns, &table->checks);
        if (!p->status)
            APPEND(p, &table->partition_by, columns->items[columns->count - 1].name);
    } while (take(p, ","));
    lc_parser_expect(p, ")");
}

void lc_rule_table_clauses(lc_parser *p, lc_table_syntax *table, lc_fields *columns)
{
    for (;;) {
        lc_parser_refuse(p, "CLUSTERED BY|ROW FORMAT|STORED AS|STORED BY|"
                            "SKEWED BY|DEFAULT COLLATION|SHALLOW CLONE|DEEP CLONE|CLONE");
        if (lc_parser_take_once(p, "USING", table->format))
            table->format = lc_parser_keep_lower(p, lc_str_of(lc_rule_key(p)));
        else if (lc_parser_take_once(p, "PARTITIONED BY", table->partition_by.count))
            partition_columns(p, table, columns);
        else if (lc_parser_take_once(p, "CLUSTER BY", table->cluster_by.count))
            table->cluster_by = lc_rule_cluster_by(p);
        else if (lc_parser_take_once(p, "OPTIONS", table->options.count))
            lc_rule_properties(p, &table->options);
        else if (lc_parser_take_once(p, "LOCATION", table->location))
            table->location = lc_rule_text(p);
        else if (lc_parser_take_once(p, "COMMENT", table->comment))
            table->comment = lc_rule_text(p);
        else if (lc_parser_take_once(p, "TBLPROPERTIES", table->properties.count))
            lc_rule_properties(p, &table->properties);
        else
            return;
    }
}

static void table_elements(lc_parser *p, lc_table_syntax *table, lc_fields *columns)
{
    do {
        if (lc_parser_sees_constraint(p))
            lc_rule_constraint(p, &table->checks);
        else
            lc_rule_table_column(p, columns, &table->checks);
    } while (take(p, ","));
    if (!take(p, ")"))
        lc_parser_expected(p, "NOT NULL, DEFAULT, GENERATED, COMMENT, \",\" or \")\"");
}

static void create_table(lc_parser *p, lc_statement *statement)
{
    statement->kind = LC_STATEMENT_CREATE_TABLE;
    lc_rule_if_not_exists(p, statement);
    lc_rule_target(p, statement);
    lc_fields columns = {0};
    if (take(p, "LIKE"))
        statement->table.like = lc_rule_dotted_name(p);
    else if (!looking_at(p, "( SELECT|( (") && take(p, "("))
        table_elements(p, &statement->table, &columns);
    lc_rule_table_clauses(p, &statement->table, &columns);
    if (columns.count)
        statement->table.schema = lc_parser_struct_type(p, &columns);
    if (take(p, "AS") || lc_parser_sees_query(p, 0))
        statement->query = lc_rule_query(p);
}

void lc_rule_create(lc_parser *p, lc_statement *statement)
{
    lc_parser_refuse(p, other_creations);
    statement->table.must_exist = lc_str_is_word(advance(p)->text, "REPLACE");
    statement->or_replace = statement->table.must_exist || take(p, "OR REPLACE");
    statement->table.is_external = take(p, "EXTERNAL");
    if (take(p, "TABLE"))
        create_table(p, statement);
    else
        lc_parser_expected(p, "TABLE, SCHEMA or VIEW");
}
