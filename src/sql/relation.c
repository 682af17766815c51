/* relation.c: the grammar of the FROM clause. */
#include "sql/grammar.h"

static const lc_relation *joined(lc_parser *p);

static lc_relation *make_relation(lc_parser *p, lc_relation_kind kind, const lc_relation *left)
{
    lc_relation *relation = NEW(p, lc_relation);
    *relation = (lc_relation){.kind = kind, .at = here(p), .left = left};
    if (left) /* the tree grows a level, until the FROM clause ends */
        lc_parser_descend(p);
    return relation;
}

void lc_rule_table_alias(lc_parser *p, lc_relation *relation)
{
    if (looking_at(p, "TABLESAMPLE ("))
        lc_parser_unsupported(p, "TABLESAMPLE in this place");
    if (p->in_pipeline && looking_at(p, "KEYS ("))
        return;
    if (!take(p, "AS") && !lc_parser_sees_alias(p))
        return;
    relation->alias = lc_rule_name(p);
    if (looking_at(p, "("))
        relation->columns = lc_rule_name_list(p);
}

void lc_rule_as_of(lc_parser *p, const lc_syntax **version, const lc_syntax **timestamp)
{
    if (lc_parser_match(p, 2, "AS OF"))
        take(p, "FOR");
    if (take(p, "VERSION AS OF|SYSTEM_VERSION AS OF"))
        *version = lc_rule_value(p);
    else if (take(p, "TIMESTAMP AS OF|SYSTEM_TIME AS OF"))
        *timestamp = lc_rule_value(p);
}

static void time_travel(lc_parser *p, lc_relation *table)
{
    lc_rule_as_of(p, &table->version, &table->timestamp);
    if (looking_at(p, "@"))
        lc_parser_unsupported(p, "time travel with @ (write VERSION AS OF or TIMESTAMP AS OF)");
    if (looking_at(p, "WITH ("))
        lc_parser_unsupported(p, "WITH (options) on a table");
}

static const lc_syntax *quotient(lc_parser *p, const lc_syntax *part, const lc_syntax *whole)
{
    lc_syntax *division = lc_syntax_make(p, LC_SYNTAX_OPERATOR, here(p));
    division->text = "/";
    lc_syntax_add(p, division, lc_syntax_add(p, lc_syntax_call(p, "double", here(p)), part));
    return lc_syntax_add(p, division, whole);
}

static void sample_size(lc_parser *p, lc_sample_syntax *sample)
{
    bool is_bucket = take(p, "BUCKET");
    const lc_syntax *amount = lc_rule_value(p);
    if (is_bucket) {
        lc_parser_expect(p, "OUT OF");
        sample->share = quotient(p, amount, lc_rule_value(p));
        lc_parser_refuse(p, "ON");
    } else if (take(p, "PERCENT")) {
        sample->share =
            quotient(p, amount, lc_syntax_literal(p, LC_TYPE(LC_DOUBLE), LC_STR("100"), here(p)));
    } else if (take(p, "ROWS")) {
        sample->rows = amount;
    } else {
        lc_parser_expected(p, "PERCENT or ROWS");
    }
}

static lc_relation *sampled(lc_parser *p, const lc_relation *whole)
{
    lc_relation *relation = make_relation(p, LC_RELATION_SAMPLE, whole);
    lc_sample_syntax *sample = NEW(p, lc_sample_syntax);
    lc_parser_expect(p, "TABLESAMPLE (");
    sample_size(p, sample);
    lc_parser_expect(p, ")");
    if (take(p, "REPEATABLE (")) {
        sample->seed = lc_rule_value(p);
        lc_parser_expect(p, ")");
    }
    relation->sample = sample;
    return relation;
}

static const lc_relation *parenthesized_join(lc_parser *p)
{
    advance(p);
    lc_parser_descend(p);
    const lc_relation *inner = joined(p);
    lc_parser_expect(p, ")");
    p->nesting--;
    if (!looking_at(p, "AS|TABLESAMPLE (") && !lc_parser_sees_alias(p))
        return inner;
    lc_relation *relation = make_relation(p, LC_RELATION_QUERY, NULL);
    relation->query = lc_parser_select_all(p, inner);
    lc_rule_table_alias(p, relation);
    return relation;
}

static void expected_table(lc_parser *p)
{
    bool is_path = !p->status && (peek(p, 0)->kind == LC_TOKEN_STRING || looking_at(p, ".|/"));
    lc_parser_expected(p, "a table");
    if (is_path)
        p->status = lc_hint(p->cx, p->status,
                            "A table's path is written delta.`./orders`, and files are read by "
                            "read_files('orders.csv').");
}

const lc_relation *lc_rule_relation(lc_parser *p)
{
    if (p->in_pipeline && (is_name(peek(p, 1)) || lc_parser_match(p, 1, "(")) && take(p, "STREAM"))
        return lc_rule_stream(p);
    if (p->in_pipeline && looking_at(p, "CLOUD_FILES ("))
        return lc_rule_stream(p);
    bool lateral = take(p, "LATERAL");
    if (looking_at(p, "(") && !lc_parser_sees_query(p, 1))
        return parenthesized_join(p);
    lc_relation *relation = make_relation(p, LC_RELATION_QUERY, NULL);
    relation->lateral = lateral;
    if (looking_at(p, "(")) {
        relation->query = lc_rule_subquery(p);
    } else if (looking_at(p, "VALUES") && lc_parser_sees_query(p, 0)) {
        relation->query = lc_rule_values(p);
    } else if (!is_name(peek(p, 0)) || looking_at(p, "WHERE|GROUP BY|ORDER BY")) {
        expected_table(p);
    } else if (lc_parser_sees_call(p)) {
        lc_parser_refuse(p, "STREAM");
        relation->kind = LC_RELATION_FUNCTION;
        relation->function = lc_rule_call(p);
    } else {
        if (lc_parser_match(p, 2, "(|."))
            lc_parser_refuse(p, is_name(peek(p, 1)) ? "STREAM" : "");
        relation->kind = LC_RELATION_TABLE;
        relation->names = lc_rule_dotted_name(p);
        time_travel(p, relation);
    }
    if (!lateral && looking_at(p, "TABLESAMPLE ("))
        relation = sampled(p, relation);
    lc_rule_table_alias(p, relation);
    return relation;
}

static bool take_join(lc_parser *p, lc_join_kind *kind)
{
    static const char *const phrases[] = {
        [LC_JOIN_INNER] = "JOIN|INNER JOIN",
        [LC_JOIN_CROSS] = "CROSS JOIN",
        [LC_JOIN_LEFT] = "LEFT JOIN|LEFT OUTER JOIN",
        [LC_JOIN_RIGHT] = "RIGHT JOIN|RIGHT OUTER JOIN",
        [LC_JOIN_FULL] = "FULL JOIN|FULL OUTER JOIN",
        [LC_JOIN_SEMI] = "SEMI JOIN|LEFT SEMI JOIN",
        [LC_JOIN_ANTI] = "ANTI JOIN|LEFT ANTI JOIN",
    };
    for (size_t i = 0; i < LC_COUNT(phrases); i++)
        if (take(p, phrases[i])) {
            *kind = (lc_join_kind)i;
            return true;
        }
    return false;
}

static const lc_relation *join(lc_parser *p, const lc_relation *left)
{
    lc_relation *relation = make_relation(p, LC_RELATION_JOIN, left);
    relation->natural = take(p, "NATURAL");
    if (!take_join(p, &relation->join))
        lc_parser_expected(p, "a kind of JOIN");
    relation->right = lc_rule_relation(p);
    if (relation->natural)
        return relation;
    if (take(p, "ON"))
        relation->on = lc_rule_expression(p);
    else if (take(p, "USING"))
        relation->using_columns = lc_rule_name_list(p);
    return relation;
}

/* A column, or several in parentheses. */
static void pivot_columns(lc_parser *p, lc_syntax_list *list)
{
    bool is_enclosed = take(p, "(");
    do {
        lc_syntax *name = lc_syntax_make(p, LC_SYNTAX_NAME, here(p));
        name->names = lc_rule_dotted_name(p);
        APPEND(p, list, name);
    } while (is_enclosed && take(p, ","));
    if (is_enclosed)
        lc_parser_expect(p, ")");
}

static void named_expressions(lc_parser *p, lc_syntax_list *list)
{
    do
        APPEND(p, list, lc_rule_named_expression(p));
    while (take(p, ","));
}

static const lc_relation *pivot(lc_parser *p, const lc_relation *left)
{
    bool is_pivot = looking_at(p, "PIVOT");
    lc_relation *relation =
        make_relation(p, is_pivot ? LC_RELATION_PIVOT : LC_RELATION_UNPIVOT, left);
    lc_pivot_syntax *clause = NEW(p, lc_pivot_syntax);
    advance(p);
    clause->include_nulls = !is_pivot && !take(p, "EXCLUDE NULLS") && take(p, "INCLUDE NULLS");
    lc_parser_expect(p, "(");
    if (is_pivot)
        named_expressions(p, &clause->values);
    else
        pivot_columns(p, &clause->values);
    lc_parser_expect(p, "FOR");
    pivot_columns(p, &clause->keys);
    lc_parser_expect(p, "IN (");
    named_expressions(p, &clause->items);
    lc_parser_expect(p, ")");
    lc_parser_expect(p, ")");
    relation->pivot = clause;
    if (!is_pivot && (take(p, "AS") || lc_parser_sees_alias(p)))
        relation->alias = lc_rule_name(p);
    return relation;
}

static const char pivots[] = "PIVOT (|UNPIVOT (|UNPIVOT INCLUDE|UNPIVOT EXCLUDE";

static const lc_relation *extended(lc_parser *p, const lc_relation *relation)
{
    for (;;) {
        if (looking_at(p, "JOIN|INNER|CROSS|LEFT|RIGHT|FULL|SEMI|ANTI|NATURAL"))
            relation = join(p, relation);
        else if (looking_at(p, pivots))
            relation = pivot(p, relation);
        else
            return relation;
    }
}

static const lc_relation *joined(lc_parser *p)
{
    return extended(p, lc_rule_relation(p));
}

static const lc_relation *lateral_view(lc_parser *p, const lc_relation *left)
{
    lc_relation *view = make_relation(p, LC_RELATION_LATERAL_VIEW, left);
    take(p, "LATERAL VIEW");
    view->outer = take(p, "OUTER");
    view->function = lc_rule_call(p);
    if (!looking_at(p, "AS"))
        view->alias = lc_rule_name(p);
    if (take(p, "AS") || lc_parser_sees_alias(p))
        do
            APPEND(p, &view->columns, lc_rule_name(p));
        while (take(p, ","));
    return view;
}

/* As in Spark, a comma binds as tightly as JOIN: a, b JOIN c joins c to both a and b. */
const lc_relation *lc_rule_from(lc_parser *p)
{
    size_t nesting = p->nesting;
    const lc_relation *relation = joined(p);
    while (looking_at(p, ",")) {
        lc_relation *product = make_relation(p, LC_RELATION_JOIN, relation);
        advance(p);
        product->join = LC_JOIN_CROSS;
        product->right = lc_rule_relation(p);
        relation = extended(p, product);
    }
    while (looking_at(p, "LATERAL VIEW"))
        relation = lateral_view(p, relation);
    while (looking_at(p, pivots))
        relation = pivot(p, relation);
    p->nesting = nesting;
    return relation;
}
