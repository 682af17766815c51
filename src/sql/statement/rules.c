/* rules.c: the pieces that several statements have. */
#include "sql/statement/rules.h"

void lc_rule_target(lc_parser *p, lc_statement *statement)
{
    statement->name_at = here(p);
    statement->name = lc_rule_dotted_name(p);
}

void lc_rule_target_or_path(lc_parser *p, lc_statement *statement)
{
    if (peek(p, 0)->kind != LC_TOKEN_STRING) {
        lc_rule_target(p, statement);
        return;
    }
    statement->name_at = here(p);
    APPEND(p, &statement->name, "delta");
    APPEND(p, &statement->name, lc_rule_text(p));
}

void lc_rule_if_not_exists(lc_parser *p, lc_statement *statement)
{
    if (statement->or_replace && looking_at(p, "IF NOT EXISTS"))
        lc_parser_expected(p, "a name: OR REPLACE and IF NOT EXISTS exclude each other");
    statement->if_not_exists = take(p, "IF NOT EXISTS");
}

static const char *property_value(lc_parser *p)
{
    if (peek(p, 0)->kind == LC_TOKEN_STRING)
        return lc_rule_text(p);
    if (peek(p, 0)->kind == LC_TOKEN_NUMBER)
        return lc_parser_keep(p, advance(p)->text);
    if (looking_at(p, "TRUE|FALSE"))
        return lc_parser_keep_lower(p, advance(p)->text);
    return NULL;
}

const char *lc_rule_key(lc_parser *p)
{
    lc_names names = lc_rule_dotted_name(p);
    SCOPED(lc_bytes) key = lc_bytes_make(p->cx);
    for (size_t i = 0; i < names.count; i++)
        lc_bytes_printf(&key, "%s%s", i ? "." : "", names.items[i]);
    return lc_parser_keep_bytes(p, &key);
}

const char *lc_rule_key_or_text(lc_parser *p)
{
    return peek(p, 0)->kind == LC_TOKEN_STRING ? lc_rule_text(p) : lc_rule_key(p);
}

const char *lc_rule_column_path(lc_parser *p)
{
    lc_names path = lc_rule_dotted_name(p);
    SCOPED(lc_bytes) text = lc_bytes_make(p->cx);
    for (size_t i = 0; i < path.count; i++) {
        lc_bytes_add_text(&text, i ? "." : "");
        lc_name_print(&text, path.items[i]);
    }
    return lc_parser_keep_bytes(p, &text);
}

void lc_rule_property_keys(lc_parser *p, lc_pairs *pairs)
{
    lc_parser_expect(p, "(");
    do
        APPEND(p, pairs, (lc_pair){lc_rule_key_or_text(p)});
    while (take(p, ","));
    lc_parser_expect(p, ")");
}

void lc_rule_properties(lc_parser *p, lc_pairs *pairs)
{
    lc_parser_expect(p, "(");
    do {
        size_t start = p->next;
        lc_pair pair = {.key = peek(p, 0)->kind == LC_TOKEN_STRING &&
                                       peek(p, 1)->kind != LC_TOKEN_STRING
                                   ? lc_rule_text(p)
                                   : lc_rule_key(p)};
        for (size_t i = 0; !p->status && i < pairs->count; i++)
            if (strcmp(pairs->items[i].key, pair.key) == 0) {
                p->next = start;
                lc_parser_fail(p, &lc_class_DUPLICATE_KEY, "the property %s is given twice",
                               pair.key);
            }
        take(p, "=");
        if (!(pair.value = property_value(p)))
            lc_parser_expected(p, "a value: a string in quotes, a number, TRUE or FALSE");
        APPEND(p, pairs, pair);
    } while (take(p, ","));
    lc_parser_expect(p, ")");
}

bool lc_parser_take_once(lc_parser *p, const char *clause, bool is_given)
{
    if (is_given && looking_at(p, clause))
        lc_parser_fail(p, &lc_class_DUPLICATE_CLAUSES,
                       strchr(clause, '|') ? "only one of %s may be given" : "%s is given twice",
                       clause);
    return take(p, clause);
}

bool lc_parser_take_before_name(lc_parser *p, const char *words)
{
    return peek(p, 1)->kind != LC_TOKEN_END && !lc_parser_match(p, 1, ".") && take(p, words);
}

static const char *rest_of_statement(lc_parser *p)
{
    size_t start = p->next;
    while (peek(p, 0)->kind != LC_TOKEN_END && peek(p, 0)->kind != LC_TOKEN_UNCLOSED)
        advance(p);
    return lc_parser_keep(p, lc_parser_span(p, start));
}

const char *lc_rule_free_text(lc_parser *p)
{
    bool is_alone = peek(p, 1)->kind == LC_TOKEN_END;
    if (is_alone && peek(p, 0)->kind == LC_TOKEN_STRING)
        return lc_rule_text(p);
    return is_alone && is_name(peek(p, 0)) ? lc_rule_name(p) : rest_of_statement(p);
}
