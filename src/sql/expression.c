/* expression.c: the grammar of operators, predicates and primary expressions. */
#include "sql/grammar.h"
#include "sql/interval.h"

static lc_syntax *operator_over(lc_parser *p, const char *name, lc_position at,
                                const lc_syntax *left, const lc_syntax *right)
{
    lc_syntax *node = lc_syntax_over(p, LC_SYNTAX_OPERATOR, at, left);
    node->text = name;
    return right ? lc_syntax_add(p, node, right) : node;
}

static const lc_syntax *case_expression(lc_parser *p, lc_position at)
{
    lc_syntax *node = lc_syntax_make(p, LC_SYNTAX_CASE, at);
    if (!looking_at(p, "WHEN")) {
        node->has_subject = true;
        lc_syntax_add(p, node, lc_rule_expression(p));
    }
    lc_parser_expect(p, "WHEN");
    do {
        lc_syntax_add(p, node, lc_rule_expression(p));
        lc_parser_expect(p, "THEN");
        lc_syntax_add(p, node, lc_rule_expression(p));
    } while (take(p, "WHEN"));
    if (take(p, "ELSE"))
        lc_syntax_add(p, node, lc_rule_expression(p));
    lc_parser_expect(p, "END");
    return node;
}

/* From the type on. */
static lc_syntax *cast_of(lc_parser *p, lc_position at, const lc_syntax *value)
{
    bool has_unit = peek(p, 1)->kind == LC_TOKEN_WORD && lc_interval_is_term_unit(peek(p, 1)->text);
    if (!has_unit && !is_deltalake(p) && take(p, "INTERVAL"))
        return lc_syntax_add(p, lc_syntax_call(p, LC_CALENDAR_CAST, at), value);
    lc_syntax *node = lc_syntax_over(p, LC_SYNTAX_CAST, at, value);
    node->type = lc_rule_type(p);
    return node;
}

static const lc_syntax *cast(lc_parser *p, lc_position at, bool is_try)
{
    const lc_syntax *value = lc_rule_expression(p);
    lc_parser_expect(p, "AS");
    lc_syntax *node = cast_of(p, at, value);
    node->is_try = is_try;
    lc_parser_expect(p, ")");
    return node;
}

/* What follows the star. */
static const lc_syntax *star(lc_parser *p, lc_position at, lc_names qualifier)
{
    lc_syntax *node = lc_syntax_make(p, LC_SYNTAX_STAR, at);
    node->names = qualifier;
    if (lc_parser_sees_query(p, 1) || !take(p, "EXCEPT ("))
        return node;
    do {
        lc_syntax *name = lc_syntax_make(p, LC_SYNTAX_NAME, here(p));
        name->names = lc_rule_dotted_name(p);
        lc_syntax_add(p, node, name);
    } while (take(p, ","));
    lc_parser_expect(p, ")");
    return node;
}

static const lc_syntax *lambda(lc_parser *p, lc_position at)
{
    lc_names names = {0};
    if (looking_at(p, "("))
        names = lc_rule_name_list(p);
    else
        APPEND(p, &names, lc_rule_name(p));
    lc_parser_expect(p, "->");
    lc_syntax *node = lc_syntax_over(p, LC_SYNTAX_LAMBDA, at, lc_rule_expression(p));
    node->names = names;
    return node;
}

static lc_syntax *with_subquery(lc_parser *p, lc_syntax *node)
{
    size_t first = p->next;
    node->query = lc_rule_subquery(p);
    node->source = lc_parser_span(p, first);
    return node;
}

static const lc_syntax *parenthesized(lc_parser *p, lc_position at)
{
    if (lc_parser_match(p, peek(p, 0)->partner + 1, "->"))
        return lambda(p, at);
    if (lc_parser_sees_query(p, 1))
        return with_subquery(p, lc_syntax_make(p, LC_SYNTAX_SUBQUERY, at));
    advance(p);
    const lc_syntax *first = lc_rule_named_expression(p);
    if (first->kind != LC_SYNTAX_ALIAS && take(p, ")"))
        return first;
    lc_syntax *row = lc_syntax_add(p, lc_syntax_call(p, "struct", at), first);
    if (!looking_at(p, ","))
        lc_parser_expected(p, "\")\"");
    while (take(p, ","))
        lc_syntax_add(p, row, lc_rule_named_expression(p));
    lc_parser_expect(p, ")");
    return row;
}

/* Any keyword may name a column. This tells `SELECT a, FROM t` from `SELECT a, from FROM t`. */
static bool sees_clause(const lc_parser *p)
{
    if (looking_at(p, "GROUP BY|ORDER BY"))
        return true;
    const lc_token *next = peek(p, 1);
    bool operand_follows =
        next->kind != LC_TOKEN_END && (next->kind != LC_TOKEN_SYMBOL || lc_parser_match(p, 1, "("));
    return operand_follows && looking_at(p, "FROM|WHERE|SELECT|WHEN|THEN|ELSE|HAVING") &&
           !lc_parser_match(p, 1,
                            "FROM|AS|IS|IN|NOT|AND|OR|LIKE|BETWEEN|ASC|DESC|WHERE|THEN|ELSE|END|"
                            "ORDER BY|GROUP BY|LIMIT");
}

static const lc_syntax *named(lc_parser *p, lc_position at)
{
    if (lc_parser_match(p, 1, "->"))
        return lambda(p, at);
    if (take(p, "CAST ("))
        return cast(p, at, false);
    if (take(p, "TRY_CAST ("))
        return cast(p, at, true);
    if (looking_at(p, "EXISTS (") && lc_parser_sees_query(p, 2) && take(p, "EXISTS"))
        return with_subquery(p, lc_syntax_make(p, LC_SYNTAX_EXISTS, at));
    if (peek(p, 1)->kind != LC_TOKEN_END && !lc_parser_match(p, 1, ",|)|=|.|FROM|AS") &&
        take(p, "CASE"))
        return case_expression(p, at);
    if (sees_clause(p))
        lc_parser_expected(p, "an expression");
    if (lc_parser_sees_call(p))
        return lc_rule_call(p);
    lc_names names = lc_rule_dotted_name(p);
    if (take(p, ". *"))
        return star(p, at, names);
    if (names.count > 1 && looking_at(p, "("))
        lc_parser_unsupported(p, "a function in a schema");
    lc_syntax *node = lc_syntax_make(p, LC_SYNTAX_NAME, at);
    node->names = names;
    return node;
}

/* [a, b], after its bracket. */
static const lc_syntax *array_literal(lc_parser *p, lc_position at)
{
    lc_syntax *node = lc_syntax_call(p, "make_array", at);
    if (!looking_at(p, "]"))
        do
            lc_syntax_add(p, node, lc_rule_expression(p));
        while (take(p, ","));
    lc_parser_expect(p, "]");
    return node;
}

static const lc_syntax *primary(lc_parser *p)
{
    lc_position at = here(p);
    const lc_syntax *literal = lc_rule_literal(p);
    if (literal)
        return literal;
    if (is_name(peek(p, 0)))
        return named(p, at);
    if (looking_at(p, "("))
        return parenthesized(p, at);
    if (take(p, "*"))
        return star(p, at, (lc_names){0});
    if (is_deltalake(p) && take(p, "["))
        return array_literal(p, at);
    if (looking_at(p, "?"))
        lc_parser_unsupported(p, "a positional parameter (write :name)");
    if (!take(p, ":"))
        lc_parser_expected(p, "an expression");
    const lc_fragment *fragment = lc_parser_find_fragment(p, peek(p, 0));
    if (fragment) {
        advance(p);
        return lc_rule_fragment(p, fragment);
    }
    lc_syntax *node = lc_syntax_make(p, LC_SYNTAX_PARAMETER, at);
    node->text = lc_rule_name(p);
    return node;
}

static void path_key(lc_bytes *path, const char *key)
{
    bool is_plain = *key && !strpbrk(key, ".[");
    lc_bytes_printf(path, is_plain ? ".%s" : strchr(key, '\'') ? "[\"%s\"]" : "['%s']", key);
}

/* What follows the colon of v:a.b[0]['c']. */
static const char *variant_path(lc_parser *p)
{
    SCOPED(lc_bytes) path = lc_bytes_make(p->cx);
    lc_bytes_add_char(&path, '$');
    if (!looking_at(p, "["))
        path_key(&path, lc_rule_name(p));
    while (looking_at(p, ".|[")) {
        if (take(p, ".")) {
            path_key(&path, lc_rule_name(p));
            continue;
        }
        advance(p);
        if (peek(p, 0)->kind == LC_TOKEN_STRING)
            path_key(&path, lc_rule_text(p));
        else
            lc_bytes_printf(&path, "[%lld]", (long long)lc_rule_integer(p));
        lc_parser_expect(p, "]");
    }
    return lc_parser_keep_bytes(p, &path);
}

static const lc_syntax *postfixed(lc_parser *p)
{
    const lc_syntax *value = primary(p);
    while (looking_at(p, "[|.|::|:")) {
        lc_position at = here(p);
        lc_syntax *node;
        if (take(p, "[")) {
            node = lc_syntax_over(p, LC_SYNTAX_INDEX, at, value);
            lc_syntax_add(p, node, lc_rule_expression(p));
            lc_parser_expect(p, "]");
        } else if (take(p, ".")) {
            node = lc_syntax_over(p, LC_SYNTAX_FIELD, at, value);
            node->text = lc_rule_name(p);
        } else if (take(p, "::")) {
            node = cast_of(p, at, value);
        } else {
            advance(p);
            node = lc_syntax_over(p, LC_SYNTAX_PATH, at, value);
            node->text = variant_path(p);
        }
        value = node;
    }
    lc_parser_refuse(p, "COLLATE|AT TIME ZONE");
    return value;
}

static const lc_syntax *unary(lc_parser *p)
{
    bool is_number = looking_at(p, "-") && peek(p, 1)->kind == LC_TOKEN_NUMBER;
    if (is_number || !looking_at(p, "-|+|~"))
        return postfixed(p);
    lc_position at = here(p);
    const char *name = lc_parser_keep(p, advance(p)->text);
    lc_parser_descend(p);
    const lc_syntax *operand = unary(p);
    p->nesting--;
    return operator_over(p, name, at, operand, NULL);
}

typedef struct {
    const char *spelling, *name;
    int precedence;
    size_t tokens;
} binary_operator;

static const binary_operator *next_operator(const lc_parser *p)
{
    static const binary_operator operators[] = {
        {"*", "*", 7, 1},     {"/", "/", 7, 1},   {"%", "%", 7, 1},   {"div", "div", 7, 1},
        {"+", "+", 6, 1},     {"-", "-", 6, 1},   {"||", "||", 6, 1}, {"<<", "<<", 5, 1},
        {">>>", ">>>", 5, 3}, {">>", ">>", 5, 2}, {"&", "&", 4, 1},   {"^", "^", 3, 1},
        {"|", "|", 2, 1},     {"=", "=", 1, 1},   {"==", "=", 1, 1},  {"<>", "!=", 1, 1},
        {"!=", "!=", 1, 1},   {"<", "<", 1, 1},   {"<=", "<=", 1, 1}, {"!>", "<=", 1, 1},
        {">", ">", 1, 1},     {">=", ">=", 1, 1}, {"!<", ">=", 1, 1}, {"<=>", "<=>", 1, 1},
    };
    lc_str text = peek(p, 0)->text;
    if (peek(p, 0)->kind != LC_TOKEN_SYMBOL && !looking_at(p, "DIV"))
        return NULL;
    while (text.size < 3 && text.data[0] == '>' && text.data[text.size - 1] == '>' &&
           lc_parser_match(p, text.size, ">") && text.data[text.size] == '>')
        text.size++;
    for (size_t i = 0; i < LC_COUNT(operators); i++)
        if (operators[i].spelling[0] == lc_ascii_lower(text.data[0]) &&
            lc_str_is_word(text, operators[i].spelling))
            return &operators[i];
    return NULL;
}

/* Operators that bind tighter than `floor`. */
static const lc_syntax *operators_above(lc_parser *p, int floor)
{
    const lc_syntax *left = unary(p);
    for (const binary_operator *op; (op = next_operator(p)) && op->precedence > floor;) {
        lc_position at = here(p);
        p->next += op->tokens;
        if (op->precedence == 1 && lc_parser_sees_query(p, 1))
            lc_parser_refuse(p, "ANY|ALL|SOME");
        lc_parser_descend(p);
        left = operator_over(p, op->name, at, left, operators_above(p, op->precedence));
        p->nesting--;
    }
    return left;
}

const lc_syntax *lc_rule_value(lc_parser *p)
{
    lc_parser_descend(p);
    const lc_syntax *value = operators_above(p, 0);
    p->nesting--;
    return value;
}

static const lc_syntax *negate_if(lc_parser *p, bool negated, const lc_syntax *node)
{
    return negated ? lc_syntax_over(p, LC_SYNTAX_NOT, node->at, node) : node;
}

static const lc_syntax *is_predicate(lc_parser *p, lc_position at, const lc_syntax *value)
{
    bool negated = take(p, "NOT");
    if (take(p, "NULL"))
        return negate_if(p, negated, lc_syntax_over(p, LC_SYNTAX_IS_NULL, at, value));
    if (take(p, "UNKNOWN")) {
        lc_syntax *test = lc_syntax_over(p, LC_SYNTAX_NOT, at, value); /* NOT demands a boolean */
        return negate_if(p, negated, lc_syntax_over(p, LC_SYNTAX_IS_NULL, at, test));
    }
    if (take(p, "DISTINCT FROM"))
        return negate_if(p, !negated, operator_over(p, "<=>", at, value, lc_rule_value(p)));
    if (looking_at(p, "TRUE|FALSE"))
        return negate_if(p, negated, operator_over(p, "<=>", at, value, lc_rule_literal(p)));
    lc_parser_expected(p, "NULL, TRUE, FALSE, UNKNOWN or DISTINCT FROM");
    return value;
}

static const lc_syntax *in_predicate(lc_parser *p, lc_position at, const lc_syntax *value)
{
    if (looking_at(p, "(") && lc_parser_sees_query(p, 1))
        return with_subquery(p, lc_syntax_over(p, LC_SYNTAX_IN_QUERY, at, value));
    lc_syntax *node = lc_syntax_over(p, LC_SYNTAX_IN, at, value);
    lc_parser_expect(p, "(");
    do
        lc_syntax_add(p, node, lc_rule_expression(p));
    while (take(p, ","));
    lc_parser_expect(p, ")");
    return node;
}

/* x NOT LIKE ANY (a, b) is x NOT LIKE a OR x NOT LIKE b. */
static const lc_syntax *like_predicate(lc_parser *p, lc_position at, const lc_syntax *value,
                                       bool negated)
{
    const char *name = lc_parser_keep_lower(p, advance(p)->text);
    bool is_all = take(p, "ALL (");
    if (!is_all && !take(p, "ANY (|SOME (")) {
        lc_syntax *node = operator_over(p, name, at, value, lc_rule_value(p));
        if (take(p, "ESCAPE"))
            lc_syntax_add(p, node, lc_syntax_literal(p, LC_TYPE(LC_STRING), lc_rule_string(p), at));
        return negate_if(p, negated, node);
    }
    lc_syntax *node = lc_syntax_make(p, is_all ? LC_SYNTAX_AND : LC_SYNTAX_OR, at);
    const lc_syntax *test;
    do {
        test = negate_if(p, negated, operator_over(p, name, at, value, lc_rule_expression(p)));
        lc_syntax_add(p, node, test);
    } while (take(p, ","));
    lc_parser_expect(p, ")");
    return node->args.count == 1 ? test : node;
}

static const lc_syntax *predicate(lc_parser *p)
{
    const lc_syntax *value = operators_above(p, 0);
    lc_position at = here(p);
    if (take(p, "IS"))
        return is_predicate(p, at, value);
    bool negated = looking_at(p, "NOT|!");
    if (is_deltalake(p) && take(p, "~|! ~")) {
        const char *name = take(p, "*") ? "~*" : "rlike";
        return negate_if(p, negated, operator_over(p, name, at, value, lc_rule_value(p)));
    }
    if (!lc_parser_match(p, negated, "IN|BETWEEN|LIKE|ILIKE|RLIKE|REGEXP"))
        return value;
    p->next += negated;
    if (take(p, "IN"))
        return negate_if(p, negated, in_predicate(p, at, value));
    if (take(p, "RLIKE|REGEXP"))
        return negate_if(p, negated, operator_over(p, "rlike", at, value, lc_rule_value(p)));
    if (!take(p, "BETWEEN"))
        return like_predicate(p, at, value, negated);
    lc_syntax *node = lc_syntax_over(p, LC_SYNTAX_BETWEEN, at, value);
    lc_syntax_add(p, node, lc_rule_value(p));
    lc_parser_expect(p, "AND");
    return negate_if(p, negated, lc_syntax_add(p, node, lc_rule_value(p)));
}

static const lc_syntax *negation(lc_parser *p)
{
    lc_position at = here(p);
    lc_parser_descend(p);
    const lc_syntax *node =
        take(p, "NOT|!") ? lc_syntax_over(p, LC_SYNTAX_NOT, at, negation(p)) : predicate(p);
    p->nesting--;
    return node;
}

static const lc_syntax *junction(lc_parser *p, lc_syntax_kind kind)
{
    const char *word = kind == LC_SYNTAX_OR ? "OR" : "AND";
    lc_syntax *node = NULL;
    for (;;) {
        const lc_syntax *operand = kind == LC_SYNTAX_OR ? junction(p, LC_SYNTAX_AND) : negation(p);
        if (!node && !looking_at(p, word))
            return operand;
        node = lc_syntax_add(p, node ? node : lc_syntax_make(p, kind, here(p)), operand);
        if (!take(p, word))
            return node;
    }
}

const lc_syntax *lc_rule_expression(lc_parser *p)
{
    return junction(p, LC_SYNTAX_OR);
}

const lc_syntax *lc_rule_named_expression(lc_parser *p)
{
    const lc_syntax *value = lc_rule_expression(p);
    lc_position at = here(p);
    if (!take(p, "AS") && !lc_parser_sees_alias(p))
        return value;
    lc_syntax *node = lc_syntax_over(p, LC_SYNTAX_ALIAS, at, value);
    if (looking_at(p, "("))
        node->names = lc_rule_name_list(p);
    else
        APPEND(p, &node->names, lc_rule_name(p));
    return node;
}
