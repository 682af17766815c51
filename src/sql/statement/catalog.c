/* catalog.c: the grammar of the statements on schemas, views and names. */
#include "sql/statement/catalog.h"

lc_catalog_syntax *lc_parser_catalog_syntax(lc_parser *p, lc_statement *statement,
                                            lc_catalog_verb verb)
{
    lc_catalog_syntax *syntax = NEW(p, lc_catalog_syntax);
    syntax->verb = verb;
    statement->kind = LC_STATEMENT_CATALOG;
    statement->syntax = syntax;
    return syntax;
}

void lc_rule_create_schema(lc_parser *p, lc_statement *statement)
{
    lc_catalog_syntax *syntax = lc_parser_catalog_syntax(p, statement, LC_CREATE_SCHEMA);
    statement->if_not_exists = take(p, "IF NOT EXISTS");
    lc_rule_target(p, statement);
    for (;;) {
        if (looking_at(p, "LOCATION|MANAGED LOCATION"))
            lc_parser_unsupported(p, "a schema outside the warehouse");
        if (lc_parser_take_once(p, "COMMENT", syntax->comment))
            syntax->comment = lc_rule_text(p);
        else if (lc_parser_take_once(p, "WITH DBPROPERTIES|WITH PROPERTIES",
                                     syntax->properties.count))
            lc_rule_properties(p, &syntax->properties);
        else
            return;
    }
}

static void view_query(lc_parser *p, lc_statement *statement)
{
    size_t first = p->next;
    statement->query = lc_rule_query(p);
    statement->view.text = lc_parser_keep(p, lc_parser_span(p, first));
}

static void view_columns(lc_parser *p, lc_statement *statement, lc_catalog_syntax *syntax)
{
    do {
        APPEND(p, &statement->view.columns, lc_rule_name(p));
        APPEND(p, &syntax->column_comments, take(p, "COMMENT") ? lc_rule_text(p) : NULL);
    } while (take(p, ","));
    lc_parser_expect(p, ")");
}

void lc_rule_create_view(lc_parser *p, lc_statement *statement)
{
    lc_catalog_syntax *syntax = lc_parser_catalog_syntax(p, statement, LC_CREATE_STORED_VIEW);
    advance(p);
    statement->or_replace = take(p, "OR REPLACE");
    bool is_temporary = take(p, "TEMPORARY|TEMP");
    lc_parser_expect(p, "VIEW");
    if (is_temporary) {
        statement->kind = LC_STATEMENT_CREATE_VIEW;
        lc_parser_refuse(p, "IF NOT EXISTS");
    }
    lc_rule_if_not_exists(p, statement);
    lc_rule_target(p, statement);
    if (is_temporary && looking_at(p, "("))
        statement->view.columns = lc_rule_name_list(p);
    else if (take(p, "("))
        view_columns(p, statement, syntax);
    while (!is_temporary) {
        if (lc_parser_take_once(p, "COMMENT", syntax->comment))
            syntax->comment = lc_rule_text(p);
        else if (lc_parser_take_once(p, "TBLPROPERTIES", syntax->properties.count))
            lc_rule_properties(p, &syntax->properties);
        else if (!take(p, "WITH SCHEMA COMPENSATION"))
            break;
    }
    lc_parser_refuse(p, "USING|COMMENT|TBLPROPERTIES|WITH SCHEMA|DEFAULT COLLATION");
    lc_parser_expect(p, "AS");
    view_query(p, statement);
}

void lc_rule_drop(lc_parser *p, lc_statement *statement)
{
    advance(p);
    lc_catalog_verb verb = looking_at(p, "TABLE")  ? LC_DROP_TABLE
                           : looking_at(p, "VIEW") ? LC_DROP_VIEW
                                                   : LC_DROP_SCHEMA;
    lc_catalog_syntax *syntax = lc_parser_catalog_syntax(p, statement, verb);
    advance(p);
    statement->if_exists = take(p, "IF EXISTS");
    lc_rule_target(p, statement);
    if (verb == LC_DROP_TABLE)
        take(p, "PURGE"); /* there is no trash to pass by */
    else if (verb == LC_DROP_SCHEMA && !take(p, "RESTRICT"))
        syntax->cascades = take(p, "CASCADE");
}

static void unset_properties(lc_parser *p, lc_pairs *properties)
{
    take(p, "IF EXISTS"); /* as in Spark 4, a missing key is no error without it either */
    lc_rule_property_keys(p, properties);
}

void lc_rule_alter_schema(lc_parser *p, lc_statement *statement)
{
    lc_catalog_syntax *syntax = lc_parser_catalog_syntax(p, statement, LC_ALTER_SCHEMA);
    lc_rule_target(p, statement);
    lc_parser_refuse(p, "SET LOCATION|RENAME|OWNER|SET OWNER");
    if (take(p, "SET DBPROPERTIES|SET PROPERTIES"))
        lc_rule_properties(p, &syntax->properties);
    else if (take(p, "UNSET DBPROPERTIES|UNSET PROPERTIES"))
        unset_properties(p, &syntax->properties);
    else
        lc_parser_expected(p, "SET PROPERTIES or UNSET PROPERTIES");
}

void lc_rule_alter_view(lc_parser *p, lc_statement *statement)
{
    lc_catalog_syntax *syntax = lc_parser_catalog_syntax(p, statement, LC_ALTER_VIEW);
    lc_rule_target(p, statement);
    lc_parser_refuse(p, "WITH SCHEMA|OWNER|SET OWNER");
    if (take(p, "RENAME TO")) {
        syntax->verb = LC_RENAME_VIEW;
        syntax->other = lc_rule_dotted_name(p);
    } else if (take(p, "SET TBLPROPERTIES")) {
        lc_rule_properties(p, &syntax->properties);
    } else if (take(p, "UNSET TBLPROPERTIES")) {
        unset_properties(p, &syntax->properties);
    } else if (take(p, "AS") || lc_parser_sees_query(p, 0)) {
        syntax->verb = LC_REDEFINE_VIEW;
        view_query(p, statement);
    } else {
        lc_parser_expected(p, "AS, RENAME TO, SET TBLPROPERTIES or UNSET TBLPROPERTIES");
    }
}

bool lc_rule_rename_table(lc_parser *p, lc_statement *statement)
{
    if (!take(p, "RENAME TO"))
        return false;
    lc_catalog_syntax *syntax = lc_parser_catalog_syntax(p, statement, LC_RENAME_TABLE);
    syntax->other = lc_rule_dotted_name(p);
    return true;
}

void lc_rule_comment_on_name(lc_parser *p, lc_statement *statement)
{
    lc_parser_expect(p, "COMMENT ON");
    lc_catalog_syntax *syntax = lc_parser_catalog_syntax(
        p, statement, looking_at(p, "VIEW") ? LC_ALTER_VIEW : LC_ALTER_SCHEMA);
    advance(p);
    lc_rule_target(p, statement);
    lc_parser_expect(p, "IS");
    syntax->sets_comment = true;
    syntax->comment = take(p, "NULL") ? NULL : lc_rule_text(p);
}

void lc_rule_use(lc_parser *p, lc_statement *statement)
{
    statement->kind = LC_STATEMENT_USE;
    if (lc_parser_take_before_name(p, "CATALOG")) {
        statement->name_at = here(p);
        APPEND(p, &statement->name, lc_rule_free_text(p));
        APPEND(p, &statement->name, "default");
        return;
    }
    lc_parser_take_before_name(p, "SCHEMA|DATABASE|NAMESPACE");
    lc_rule_target(p, statement);
}
