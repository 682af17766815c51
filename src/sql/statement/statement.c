/* statement.c: which rule reads a statement, by its first words. */
#include "sql/statement/rules.h"

/* What Spark, Delta and Databricks have and we do not. A longer phrase comes before its prefix. */
static const char other_statements[] = "MSCK|"
                                       "REPAIR TABLE|"
                                       "ANALYZE TABLES|"
                                       "CACHE TABLE|"
                                       "CACHE LAZY|"
                                       "UNCACHE|"
                                       "REFRESH FUNCTION|"
                                       "LOAD DATA|"
                                       "GRANT|"
                                       "REVOKE|"
                                       "DECLARE|"
                                       "EXECUTE IMMEDIATE|"
                                       "CALL|"
                                       "ADD|"
                                       "LIST|"
                                       "APPLY CHANGES|"
                                       "DROP FUNCTION|"
                                       "DROP TEMPORARY|"
                                       "DROP INDEX|"
                                       "DROP MATERIALIZED VIEW|"
                                       "SHOW USER FUNCTIONS|"
                                       "SHOW PROCEDURES";

static void explain(lc_parser *p, lc_statement *statement)
{
    statement->kind = LC_STATEMENT_EXPLAIN;
    lc_parser_refuse(p, "EXTENDED|FORMATTED|CODEGEN|COST|LOGICAL|EXPLAIN");
    statement->analyze = take(p, "ANALYZE");
    lc_parser_refuse(p, "EXPLAIN");
    statement->inner = lc_rule_statement(p);
}

static void analyze(lc_parser *p, lc_statement *statement)
{
    statement->kind = LC_STATEMENT_ANALYZE;
    lc_rule_target(p, statement);
    lc_parser_refuse(p, "PARTITION|COMPUTE DELTA STATISTICS");
    lc_parser_expect(p, "COMPUTE STATISTICS");
    lc_parser_refuse(p, "NOSCAN");
    if (take(p, "FOR ALL COLUMNS") || !take(p, "FOR COLUMNS"))
        return;
    do
        APPEND(p, &statement->analyzed, lc_rule_name(p));
    while (take(p, ","));
}

static void inspect(lc_parser *p, lc_statement *statement)
{
    statement->kind = LC_STATEMENT_INSPECT;
    lc_rule_target_or_path(p, statement);
}

static void query(lc_parser *p, lc_statement *statement)
{
    statement->query = lc_rule_query(p);
}

static void cache(lc_parser *p, lc_statement *statement)
{
    statement->kind = LC_STATEMENT_CACHE;
    query(p, statement);
}

static void clear_cache(lc_parser *p, lc_statement *statement)
{
    (void)p;
    statement->kind = LC_STATEMENT_CLEAR_CACHE;
}

/* What a WITH belongs to shows only after it. A query reads it again, as a part of itself. */
static void with(lc_parser *p, lc_statement *statement)
{
    size_t start = p->next;
    lc_query *definitions = lc_rule_with(p);
    statement->query = definitions;
    if (take(p, "DELETE")) {
        lc_rule_delete(p, statement);
    } else if (take(p, "UPDATE")) {
        lc_rule_update(p, statement);
    } else if (take(p, "MERGE")) {
        lc_rule_merge(p, statement);
    } else if (looking_at(p, "INSERT")) {
        lc_rule_insert(p, statement);
        APPEND(p, &definitions->inputs, statement->query);
        statement->query = definitions;
    } else if (!p->status) {
        p->next = start;
        query(p, statement);
    }
}

/* The first row that matches counts. */
static const struct {
    const char *phrases;
    lc_statement_rule *rule;
    bool rereads; /* the rule starts at the phrase, and not after it */
} rules[] = {
    {"SELECT|VALUES|TABLE|FROM|(", query, true},
    {"WITH", with, true},
    {"CREATE SCHEMA|CREATE DATABASE|CREATE NAMESPACE", lc_rule_create_schema},
    {"CREATE VIEW|CREATE TEMPORARY VIEW|CREATE TEMP VIEW|CREATE OR REPLACE VIEW|"
     "CREATE OR REPLACE TEMPORARY VIEW|CREATE OR REPLACE TEMP VIEW",
     lc_rule_create_view, true},
    {"COMMENT ON SCHEMA|COMMENT ON DATABASE|COMMENT ON NAMESPACE|COMMENT ON VIEW",
     lc_rule_comment_on_name, true},
    {"DELETE", lc_rule_delete},
    {"UPDATE", lc_rule_update},
    {"MERGE", lc_rule_merge},
    {"CREATE|REPLACE TABLE", lc_rule_create, true},
    {"ALTER TABLE", lc_rule_alter_table},
    {"COMMENT ON TABLE", lc_rule_comment_on_table},
    {"COMMENT ON COLUMN", lc_rule_comment_on_column},
    {"TRUNCATE", lc_rule_truncate},
    {"COPY INTO", lc_rule_copy},
    {"INSERT", lc_rule_insert, true},
    {"DROP TABLE|DROP VIEW|DROP SCHEMA|DROP DATABASE|DROP NAMESPACE", lc_rule_drop, true},
    {"ALTER SCHEMA|ALTER DATABASE|ALTER NAMESPACE", lc_rule_alter_schema},
    {"ALTER VIEW", lc_rule_alter_view},
    {"USE", lc_rule_use},
    {"REFRESH TABLE", lc_rule_refresh},
    {"DESCRIBE|DESC", lc_rule_describe},
    {"SHOW", lc_rule_show},
    {"BEGIN|START TRANSACTION|COMMIT|ROLLBACK", lc_rule_transaction, true},
    {"SET", lc_rule_set},
    {"RESET", lc_rule_reset},
    {"OPTIMIZE", lc_rule_optimize},
    {"INSPECT TABLE", inspect},
    {"REORG", lc_rule_reorg},
    {"ANALYZE TABLE", analyze},
    {"CACHE", cache},
    {"CLEAR CACHE", clear_cache},
    {"EXPLAIN", explain},
};

const lc_statement *lc_rule_statement(lc_parser *p)
{
    lc_statement *statement = NEW(p, lc_statement);
    statement->at = statement->name_at = here(p);
    statement->limit = -1;
    lc_parser_refuse(p, other_statements);
    if (lc_rule_upkeep(p, statement))
        return statement;
    for (size_t i = 0; i < LC_COUNT(rules); i++) {
        if (rules[i].rereads ? looking_at(p, rules[i].phrases) : take(p, rules[i].phrases)) {
            rules[i].rule(p, statement);
            return statement;
        }
    }
    lc_parser_expected(p, "a statement such as SELECT, INSERT, CREATE or DESCRIBE");
    return statement;
}
