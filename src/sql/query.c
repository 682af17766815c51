/* query.c: the grammar of SELECT, VALUES, set operations and WITH. */
#include "sql/grammar.h"

static const char set_operators[] = "UNION|INTERSECT|EXCEPT|MINUS";
static const char closing_words[] = "ORDER BY|SORT BY|CLUSTER BY|DISTRIBUTE BY|LIMIT|OFFSET";

bool lc_parser_sees_query(const lc_parser *p, size_t ahead)
{
    /* ((SELECT 1) UNION …) is a query and ((SELECT 1) + 1) is not: what follows the inner
     * parentheses tells them apart. */
    for (size_t depth = 0; lc_parser_match(p, ahead, "("); ahead++, depth++) {
        size_t after = ahead + peek(p, ahead)->partner + 1;
        bool continues = peek(p, after)->kind == LC_TOKEN_END ||
                         lc_parser_match(p, after, set_operators) ||
                         lc_parser_match(p, after, closing_words) || lc_parser_match(p, after, ")");
        if (!continues || depth > LC_SQL_MAX_NESTING)
            return false;
    }
    if (lc_parser_match(p, ahead, "SELECT"))
        return true;
    if (lc_parser_match(p, ahead, "WITH|TABLE|FROM"))
        return is_name(peek(p, ahead + 1)) &&
               !lc_parser_match(p, ahead + 1, "IS|IN|NOT|LIKE|BETWEEN|AND|OR|AS");
    return lc_parser_match(p, ahead, "VALUES") &&
           (peek(p, ahead + 1)->kind != LC_TOKEN_SYMBOL || lc_parser_match(p, ahead + 1, "(|-|:"));
}

bool lc_parser_sees_alias(const lc_parser *p)
{
    if (!is_name(peek(p, 0)))
        return false;
    if (looking_at(p, "FROM|WHERE|HAVING|UNION|INTERSECT|EXCEPT|MINUS|GROUP BY|ORDER BY|SORT BY|"
                      "CLUSTER BY|DISTRIBUTE BY|LATERAL VIEW|PIVOT (|UNPIVOT (|UNPIVOT INCLUDE|"
                      "UNPIVOT EXCLUDE|TABLESAMPLE ("))
        return false;
    /* These are aliases only where nothing could follow them as keywords. */
    return !looking_at(p, "LIMIT|OFFSET|WINDOW|QUALIFY|FOR|JOIN|INNER|CROSS|LEFT|RIGHT|FULL|SEMI|"
                          "ANTI|NATURAL|ON|USING|SELECT") ||
           lc_parser_match(p, 1, ",|FROM");
}

static lc_query *make_query(lc_parser *p, lc_query_kind kind, lc_position at)
{
    lc_query *query = NEW(p, lc_query);
    query->kind = kind;
    query->at = at;
    return query;
}

/* An expression as a list: the parts of (a, b), nothing for (), or else itself. */
static lc_syntax_list tuple(lc_parser *p)
{
    lc_syntax_list list = {0};
    if (take(p, "( )"))
        return list;
    const char *start = peek(p, 0)->text.data;
    bool is_enclosed = looking_at(p, "(");
    const lc_syntax *node = lc_rule_expression(p);
    if (!p->status && is_enclosed && node->kind == LC_SYNTAX_CALL &&
        node->at.text + node->at.offset == start)
        return node->args;
    APPEND(p, &list, node);
    return list;
}

enum { MAX_CUBE = 12 };

/* Appends the sets that a ROLLUP or CUBE inside GROUPING SETS stands for. */
static void expand_sets(lc_parser *p, const lc_group_item *item, lc_syntax_lists *sets)
{
    size_t count = item->lists.count;
    bool is_cube = item->kind == LC_GROUP_CUBE;
    if (is_cube && count > MAX_CUBE)
        lc_parser_fail(p, &lc_class_LIMIT_EXCEEDED, "CUBE takes at most %d elements", MAX_CUBE);
    for (size_t set = 0; !p->status && set < (is_cube ? (size_t)1 << count : count + 1); set++) {
        lc_syntax_list list = {0};
        for (size_t i = 0; i < count; i++) {
            const lc_syntax_list *element = &item->lists.items[i];
            if (is_cube ? !(set >> (count - 1 - i) & 1) : i < count - set)
                for (size_t j = 0; j < element->count; j++)
                    APPEND(p, &list, element->items[j]);
        }
        APPEND(p, sets, list);
    }
}

static const char grouping_analytics[] = "ROLLUP (|CUBE (|GROUPING SETS (";

static lc_group_item analytic_item(lc_parser *p)
{
    lc_group_item item = {looking_at(p, "ROLLUP") ? LC_GROUP_ROLLUP
                          : looking_at(p, "CUBE") ? LC_GROUP_CUBE
                                                  : LC_GROUP_SETS};
    take(p, grouping_analytics);
    lc_parser_descend(p);
    do {
        if (item.kind != LC_GROUP_SETS || !looking_at(p, grouping_analytics)) {
            APPEND(p, &item.lists, tuple(p));
            continue;
        }
        lc_group_item inner = analytic_item(p);
        if (inner.kind != LC_GROUP_SETS)
            expand_sets(p, &inner, &item.lists);
        for (size_t i = 0; inner.kind == LC_GROUP_SETS && i < inner.lists.count; i++)
            APPEND(p, &item.lists, inner.lists.items[i]);
    } while (take(p, ","));
    p->nesting--;
    lc_parser_expect(p, ")");
    return item;
}

/* GROUP BY a, b WITH ROLLUP becomes GROUP BY ROLLUP (a, b). */
static void regroup(lc_parser *p, lc_select *select, lc_group_item item)
{
    for (size_t i = 0; !p->status && i < select->group_by.count; i++) {
        const lc_group_item *plain = &select->group_by.items[i];
        if (plain->kind != LC_GROUP_PLAIN)
            lc_parser_expected(p, "plain expressions before it");
        else
            APPEND(p, item.kind == LC_GROUP_SETS ? &item.keys : &item.lists, plain->lists.items[0]);
    }
    select->group_by.count = 0;
    APPEND(p, &select->group_by, item);
}

static void group_by(lc_parser *p, lc_select *select)
{
    if (!lc_parser_match(p, 1, ",|(|.") && take(p, "ALL")) {
        select->group_by_all = true;
        return;
    }
    do {
        lc_group_item item = {LC_GROUP_PLAIN};
        if (looking_at(p, grouping_analytics)) {
            item = analytic_item(p);
        } else {
            lc_syntax_list one = {0};
            APPEND(p, &one, lc_rule_expression(p));
            APPEND(p, &item.lists, one);
        }
        APPEND(p, &select->group_by, item);
    } while (take(p, ","));
    if (take(p, "WITH ROLLUP"))
        regroup(p, select, (lc_group_item){LC_GROUP_ROLLUP});
    else if (take(p, "WITH CUBE"))
        regroup(p, select, (lc_group_item){LC_GROUP_CUBE});
    else if (looking_at(p, "GROUPING SETS"))
        regroup(p, select, analytic_item(p));
}

static void named_windows(lc_parser *p, lc_select *select)
{
    do {
        lc_named_window named = {.name = lc_rule_name(p)};
        lc_parser_expect(p, "AS");
        named.window = lc_rule_window(p);
        APPEND(p, &select->windows, named);
    } while (take(p, ","));
}

static void select_clauses(lc_parser *p, lc_select *select)
{
    if (!lc_parser_match(p, 1, ",|FROM") && !take(p, "ALL"))
        select->distinct = take(p, "DISTINCT");
    do
        APPEND(p, &select->items, lc_rule_named_expression(p));
    while (take(p, ","));
    lc_parser_refuse(p, "USING");
    if (looking_at(p, "LATERAL VIEW"))
        lc_parser_unsupported(p, "LATERAL VIEW without FROM");
    if (!select->from && take(p, "FROM"))
        select->from = lc_rule_from(p);
    if (take(p, "WHERE"))
        select->where = lc_rule_expression(p);
    if (take(p, "GROUP BY"))
        group_by(p, select);
    if (take(p, "HAVING"))
        select->having = lc_rule_expression(p);
    if (take(p, "WINDOW"))
        named_windows(p, select);
    lc_parser_refuse(p, "QUALIFY");
}

lc_query *lc_rule_values(lc_parser *p)
{
    lc_query *query = make_query(p, LC_QUERY_VALUES, here(p));
    lc_parser_expect(p, "VALUES");
    do {
        if (looking_at(p, "( )"))
            lc_parser_expected(p, "a row with at least one value");
        APPEND(p, &query->rows, tuple(p));
    } while (take(p, ","));
    return query;
}

lc_query *lc_parser_select_all(lc_parser *p, const lc_relation *from)
{
    lc_query *query = make_query(p, LC_QUERY_SELECT, from->at);
    APPEND(p, &query->select.items, lc_syntax_make(p, LC_SYNTAX_STAR, query->at));
    query->select.from = from;
    return query;
}

static lc_query *values_with_alias(lc_parser *p)
{
    lc_query *values = lc_rule_values(p);
    if (!looking_at(p, "AS") && !lc_parser_sees_alias(p))
        return values;
    lc_relation *relation = NEW(p, lc_relation);
    *relation = (lc_relation){.kind = LC_RELATION_QUERY, .at = values->at, .query = values};
    lc_rule_table_alias(p, relation);
    return lc_parser_select_all(p, relation);
}

/* *is_enclosed says whether it came in parentheses, which seal its clauses. */
static lc_query *primary(lc_parser *p, bool *is_enclosed)
{
    lc_position at = here(p);
    *is_enclosed = looking_at(p, "(");
    if (*is_enclosed)
        return (lc_query *)lc_rule_subquery(p);
    if (looking_at(p, "VALUES"))
        return values_with_alias(p);
    if (take(p, "TABLE")) {
        lc_relation *table = NEW(p, lc_relation);
        table->at = here(p);
        table->names = lc_rule_dotted_name(p);
        return lc_parser_select_all(p, table);
    }
    const lc_relation *from = take(p, "FROM") ? lc_rule_from(p) : NULL;
    if (from && looking_at(p, "INSERT"))
        lc_parser_unsupported(p, "FROM before INSERT");
    if (from && !looking_at(p, "SELECT"))
        return lc_parser_select_all(p, from);
    lc_parser_expect(p, "SELECT");
    lc_query *query = make_query(p, LC_QUERY_SELECT, at);
    query->select.from = from;
    select_clauses(p, &query->select);
    return query;
}

static bool take_set_operator(lc_parser *p, bool is_tight, lc_query_kind *kind)
{
    *kind = is_tight                 ? LC_QUERY_INTERSECT
            : looking_at(p, "UNION") ? LC_QUERY_UNION
                                     : LC_QUERY_EXCEPT;
    return take(p, is_tight ? "INTERSECT" : "UNION|EXCEPT|MINUS");
}

/* INTERSECT is the tight operator. */
static lc_query *set_operation(lc_parser *p, bool is_tight, bool *is_enclosed)
{
    lc_query *left = is_tight ? primary(p, is_enclosed) : set_operation(p, true, is_enclosed);
    size_t levels = 0;
    lc_position at = here(p);
    for (lc_query_kind kind; take_set_operator(p, is_tight, &kind); at = here(p)) {
        bool all = !take(p, "DISTINCT") && take(p, "ALL");
        lc_parser_refuse(p, "BY NAME");
        if (levels == 0 || left->kind != kind || left->all != all) {
            lc_query *operation = make_query(p, kind, at);
            operation->all = all;
            APPEND(p, &operation->inputs, left);
            left = operation;
            levels++;
            lc_parser_descend(p);
        }
        APPEND(p, &left->inputs,
               is_tight ? primary(p, is_enclosed) : set_operation(p, true, is_enclosed));
        *is_enclosed = false;
    }
    p->nesting -= levels;
    return left;
}

static uint64_t recursion_level(lc_parser *p)
{
    int64_t level = lc_rule_integer(p);
    if (level < 1)
        lc_parser_expected(p, "a level above 0");
    return (uint64_t)level;
}

/* A result is one partition, so SORT BY orders all of it. The keys that would distribute it come
 * last, where they only break ties. */
static void partition_order(lc_parser *p, lc_query *query)
{
    lc_sort_items keys = {0};
    bool clusters = take(p, "CLUSTER BY");
    if (clusters || take(p, "DISTRIBUTE BY"))
        do {
            lc_sort_item key = {lc_rule_expression(p)};
            APPEND(p, &keys, key);
        } while (take(p, ","));
    if (!clusters && take(p, "SORT BY"))
        query->order_by = lc_rule_sort_items(p);
    for (size_t i = 0; i < keys.count; i++)
        APPEND(p, &query->order_by, keys.items[i]);
}

lc_query *lc_rule_with(lc_parser *p)
{
    lc_query *query = make_query(p, LC_QUERY_NESTED, here(p));
    lc_parser_expect(p, "WITH");
    query->recursive = !lc_parser_match(p, 1, "AS|(") && take(p, "RECURSIVE");
    do {
        lc_cte cte = {.at = here(p)};
        cte.name = lc_rule_name(p);
        if (looking_at(p, "(") && !lc_parser_sees_query(p, 1))
            cte.columns = lc_rule_name_list(p);
        if (query->recursive && take(p, "MAX RECURSION LEVEL"))
            cte.max_level = recursion_level(p);
        take(p, "AS");
        cte.query = lc_rule_subquery(p);
        APPEND(p, &query->with, cte);
    } while (take(p, ","));
    return query;
}

static void closing_clauses(lc_parser *p, lc_query *query)
{
    if (take(p, "ORDER BY"))
        query->order_by = lc_rule_sort_items(p);
    else
        partition_order(p, query);
    if (query->kind == LC_QUERY_SELECT && take(p, "WINDOW"))
        named_windows(p, &query->select);
    if (!take(p, "LIMIT ALL") && take(p, "LIMIT"))
        query->limit = lc_rule_expression(p);
    if (take(p, "OFFSET"))
        query->offset = lc_rule_expression(p);
    if (lc_str_is(peek(p, 0)->text, "|>"))
        lc_parser_unsupported(p, "the pipe operator |>");
}

lc_query *lc_rule_query(lc_parser *p)
{
    lc_parser_descend(p);
    lc_position at = here(p);
    lc_query *outer = looking_at(p, "WITH") ? lc_rule_with(p) : NULL;
    bool is_enclosed;
    lc_query *query = set_operation(p, false, &is_enclosed);
    if (is_enclosed && (outer || looking_at(p, closing_words))) {
        outer = outer ? outer : make_query(p, LC_QUERY_NESTED, at);
        APPEND(p, &outer->inputs, query);
        query = outer;
    } else if (outer) {
        query->with = outer->with;
        query->recursive = outer->recursive;
    }
    closing_clauses(p, query);
    p->nesting--;
    return query;
}

const lc_query *lc_rule_subquery(lc_parser *p)
{
    lc_parser_expect(p, "(");
    const lc_query *query = p->status ? NEW(p, lc_query) : lc_rule_query(p);
    lc_parser_expect(p, ")");
    return query;
}
