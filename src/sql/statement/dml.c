/* dml.c: the grammar of DELETE, UPDATE and MERGE. */
#include "sql/statement/dml.h"

#include "sql/statement/rules.h"

LC_ERROR_CLASS(COLUMN_ALIASES_NOT_ALLOWED, "42601", LC_BAD_QUERY)
LC_ERROR_CLASS(MERGE_INSERT_VALUE_COUNT_MISMATCH, "21S01", LC_BAD_QUERY)
LC_ERROR_CLASS(MERGE_WITHOUT_WHEN, "42601", LC_BAD_QUERY)
LC_ERROR_CLASS(NON_LAST_MATCHED_CLAUSE_OMIT_CONDITION, "42613", LC_BAD_QUERY)
LC_ERROR_CLASS(NON_LAST_NOT_MATCHED_BY_SOURCE_CLAUSE_OMIT_CONDITION, "42613", LC_BAD_QUERY)
LC_ERROR_CLASS(NON_LAST_NOT_MATCHED_BY_TARGET_CLAUSE_OMIT_CONDITION, "42613", LC_BAD_QUERY)

static const struct {
    const char *name;
    const lc_error_class *unreachable;
} whens[LC_WHEN_COUNT] = {
    {"MATCHED", &lc_class_NON_LAST_MATCHED_CLAUSE_OMIT_CONDITION},
    {"NOT MATCHED", &lc_class_NON_LAST_NOT_MATCHED_BY_TARGET_CLAUSE_OMIT_CONDITION},
    {"NOT MATCHED BY SOURCE", &lc_class_NON_LAST_NOT_MATCHED_BY_SOURCE_CLAUSE_OMIT_CONDITION},
};

static lc_dml_syntax *start(lc_parser *p, lc_statement *statement, lc_statement_kind kind)
{
    lc_dml_syntax *dml = NEW(p, lc_dml_syntax);
    statement->kind = kind;
    statement->syntax = dml;
    dml->with = statement->query;
    statement->query = NULL;
    return dml;
}

static void target(lc_parser *p, lc_statement *statement, lc_dml_syntax *dml)
{
    lc_rule_target(p, statement);
    if (looking_at(p, "VERSION AS OF|TIMESTAMP AS OF|@"))
        lc_parser_unsupported(p, "changing an earlier version of a table");
    if (take(p, "AS") || (lc_parser_sees_alias(p) && !looking_at(p, "SET")))
        dml->alias = lc_rule_name(p);
    if (looking_at(p, "("))
        lc_parser_fail(p, &lc_class_COLUMN_ALIASES_NOT_ALLOWED,
                       "the table that is changed cannot have its columns renamed");
}

static const lc_syntax *condition(lc_parser *p, const char **text)
{
    size_t first = p->next;
    const lc_fragment *fragment =
        looking_at(p, ":") ? lc_parser_find_fragment(p, peek(p, 1)) : NULL;
    const lc_syntax *node = lc_rule_expression(p);
    *text = lc_parser_keep(p, lc_parser_span(p, first));
    for (size_t i = first; i < p->next; i++)
        if (lc_str_is(p->tokens.items[i].text, ":"))
            *text = NULL;
    if (fragment && p->next == first + 2)
        *text = node->at.text;
    return node;
}

static void assignments(lc_parser *p, lc_when_syntax *clause)
{
    do {
        lc_assignment_syntax assignment = {here(p)};
        assignment.path = lc_rule_dotted_name(p);
        lc_parser_expect(p, "=");
        assignment.value = lc_rule_expression(p);
        APPEND(p, &clause->assignments, assignment);
    } while (take(p, ","));
}

static void finish_with_where(lc_parser *p, lc_dml_syntax *dml, const lc_when_syntax *clause)
{
    if (take(p, "WHERE"))
        dml->condition = condition(p, &dml->condition_text);
    APPEND(p, &dml->clauses, *clause);
}

void lc_rule_delete(lc_parser *p, lc_statement *statement)
{
    lc_dml_syntax *dml = start(p, statement, LC_STATEMENT_DELETE);
    lc_parser_expect(p, "FROM");
    target(p, statement, dml);
    finish_with_where(p, dml, &(lc_when_syntax){statement->at, .then = LC_THEN_DELETE});
}

void lc_rule_update(lc_parser *p, lc_statement *statement)
{
    lc_dml_syntax *dml = start(p, statement, LC_STATEMENT_UPDATE);
    lc_when_syntax clause = {statement->at, .then = LC_THEN_UPDATE};
    target(p, statement, dml);
    lc_parser_expect(p, "SET");
    assignments(p, &clause);
    if (looking_at(p, "FROM"))
        lc_parser_unsupported(p, "UPDATE … FROM (use MERGE or a subquery)");
    finish_with_where(p, dml, &clause);
}

/* ---- MERGE ---- */

static bool take_star(lc_parser *p, lc_when_syntax *clause)
{
    clause->is_star = take(p, "*");
    if (clause->is_star && take(p, "EXCEPT"))
        clause->except = lc_rule_name_list(p);
    return clause->is_star;
}

static void inserted_values(lc_parser *p, lc_when_syntax *clause)
{
    bool has_columns = take(p, "(");
    while (has_columns && (!clause->assignments.count || take(p, ",")) && !p->status) {
        lc_assignment_syntax assignment = {here(p)};
        assignment.path = lc_rule_dotted_name(p);
        APPEND(p, &clause->assignments, assignment);
    }
    lc_parser_expect(p, has_columns ? ") VALUES (" : "VALUES (");
    size_t count = 0;
    do {
        if (!has_columns)
            APPEND(p, &clause->assignments, (lc_assignment_syntax){here(p)});
        const lc_syntax *value = lc_rule_expression(p);
        if (count++ < clause->assignments.count)
            clause->assignments.items[count - 1].value = value;
    } while (take(p, ","));
    if (count != clause->assignments.count && looking_at(p, ")"))
        lc_parser_fail(p, &lc_class_MERGE_INSERT_VALUE_COUNT_MISMATCH,
                       "INSERT names %zu columns, but has %zu values", clause->assignments.count,
                       count);
    lc_parser_expect(p, ")");
}

static void action(lc_parser *p, lc_when_syntax *clause)
{
    if (clause->when == LC_WHEN_NOT_MATCHED) {
        clause->then = LC_THEN_INSERT;
        lc_parser_expect(p, "INSERT");
        if (!take_star(p, clause))
            inserted_values(p, clause);
    } else if (take(p, "UPDATE")) {
        clause->then = LC_THEN_UPDATE;
        lc_parser_expect(p, "SET");
        if (clause->when != LC_WHEN_MATCHED || !take_star(p, clause))
            assignments(p, clause);
    } else if (!take(p, "DELETE")) {
        lc_parser_expected(p, "UPDATE or DELETE");
    }
}

static lc_when when(lc_parser *p)
{
    if (take(p, "NOT MATCHED BY SOURCE"))
        return LC_WHEN_NOT_MATCHED_BY_SOURCE;
    if (take(p, "NOT MATCHED BY TARGET|NOT MATCHED"))
        return LC_WHEN_NOT_MATCHED;
    if (!take(p, "MATCHED"))
        lc_parser_expected(p, "MATCHED or NOT MATCHED");
    return LC_WHEN_MATCHED;
}

static void when_clauses(lc_parser *p, lc_dml_syntax *dml)
{
    bool takes_all[LC_WHEN_COUNT] = {false};
    if (peek(p, 0)->kind == LC_TOKEN_END)
        lc_parser_fail(p, &lc_class_MERGE_WITHOUT_WHEN, "MERGE needs at least one WHEN clause");
    do {
        lc_when_syntax clause = {here(p)};
        lc_parser_expect(p, "WHEN");
        clause.when = when(p);
        if (takes_all[clause.when])
            lc_parser_fail(p, whens[clause.when].unreachable,
                           "only the last WHEN %s clause may lack a condition",
                           whens[clause.when].name);
        if (take(p, "AND"))
            clause.condition = condition(p, &clause.condition_text);
        takes_all[clause.when] = !clause.condition;
        lc_parser_expect(p, "THEN");
        action(p, &clause);
        APPEND(p, &dml->clauses, clause);
    } while (looking_at(p, "WHEN"));
}

void lc_rule_merge(lc_parser *p, lc_statement *statement)
{
    lc_dml_syntax *dml = start(p, statement, LC_STATEMENT_MERGE);
    dml->evolves = take(p, "WITH SCHEMA EVOLUTION");
    lc_parser_expect(p, "INTO");
    target(p, statement, dml);
    lc_parser_expect(p, "USING");
    dml->source = lc_rule_relation(p);
    lc_parser_expect(p, "ON");
    dml->condition = condition(p, &dml->condition_text);
    when_clauses(p, dml);
}
