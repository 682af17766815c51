/* identifier.c: IDENTIFIER('name'), where strings and parameters joined by || spell a name. */
#include "sql/grammar.h"

static lc_str parameter_text(lc_parser *p)
{
    const char *name = lc_rule_name(p);
    for (size_t i = 0; i < p->texts.count; i++)
        if (strcmp(p->texts.items[i].key, name) == 0)
            return lc_str_of(p->texts.items[i].value);
    lc_parser_fail(p, &lc_class_NOT_A_CONSTANT_STRING,
                   "IDENTIFIER needs a string, and none is given for the parameter :%s", name);
    return LC_STR("");
}

lc_names lc_rule_identifier(lc_parser *p)
{
    SCOPED(lc_bytes) text = lc_bytes_make(p->cx);
    lc_names names = {0};
    lc_position at = here(p);
    lc_parser_expect(p, "IDENTIFIER (");
    do {
        if (peek(p, 0)->kind == LC_TOKEN_STRING)
            lc_bytes_add_str(&text, lc_rule_string(p));
        else if (take(p, ":"))
            lc_bytes_add_str(&text, parameter_text(p));
        else
            lc_parser_fail(p, &lc_class_NOT_A_CONSTANT_STRING_NOT_CONSTANT,
                           "IDENTIFIER takes strings and parameters, joined by ||");
    } while (!p->status && lc_str_is(peek(p, 0)->text, "||") && advance(p));
    lc_parser_expect(p, ")");
    lc_str name = LC_STR("");
    if (!p->status)
        lc_parser_check(p, lc_bytes_view(p->cx, &text, &name));
    if (!p->status)
        lc_parser_check(p, lc_sql_locate(p->cx, lc_parse_name(p->cx, p->arena, name, &names), at));
    return names;
}
