/* call.c: the grammar of function calls, with their special forms and windows. */
#include "base/words.h"
#include "sql/grammar.h"

static lc_syntax *add_word(lc_parser *p, lc_syntax *call)
{
    lc_position at = here(p);
    lc_str word =
        peek(p, 0)->kind == LC_TOKEN_STRING ? lc_rule_string(p) : lc_str_of(lc_rule_name(p));
    return lc_syntax_add(p, call, lc_syntax_literal(p, LC_TYPE(LC_STRING), word, at));
}

/* Counts the word among the arguments of the call whose "(" was just taken. */
static size_t count_among_arguments(const lc_parser *p, const char *word)
{
    size_t count = 0, end = p->tokens.items[p->next - 1].partner - 1;
    for (size_t ahead = 0; ahead < end; ahead += 1 + peek(p, ahead)->partner)
        count += lc_parser_match(p, ahead, word);
    return count;
}

/* [BOTH | LEADING | TRAILING] [characters] FROM text */
static void trim_arguments(lc_parser *p, lc_syntax *call)
{
    if (take(p, "LEADING"))
        call->text = "ltrim";
    else if (take(p, "TRAILING"))
        call->text = "rtrim";
    else
        take(p, "BOTH");
    if (!looking_at(p, "FROM"))
        lc_syntax_add(p, call, lc_rule_value(p));
    lc_parser_expect(p, "FROM");
    lc_syntax_add(p, call, lc_rule_value(p));
    if (is_deltalake(p) && !p->status && call->args.count == 2) { /* it has the text first */
        const lc_syntax *characters = call->args.items[0];
        call->args.items[0] = call->args.items[1];
        call->args.items[1] = characters;
    }
}

/* Values with these words between them; the last word and value are optional. */
static void worded_arguments(lc_parser *p, lc_syntax *call, const char *const *words)
{
    lc_syntax_add(p, call, lc_rule_value(p));
    for (; words[1]; words++) {
        lc_parser_expect(p, *words);
        lc_syntax_add(p, call, lc_rule_value(p));
    }
    if (take(p, *words))
        lc_syntax_add(p, call, lc_rule_value(p));
}

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* dateadd(DAY, 1, x) is timestampadd, and datediff(DAY, x, y) is timestampdiff. */
static bool unit_arguments(lc_parser *p, lc_syntax *call)
{
    bool adds = lc_is_among_words(lc_str_of(call->text), "timestampadd dateadd date_add");
    if (!adds &&
        !lc_is_among_words(lc_str_of(call->text), "timestampdiff datediff date_diff timediff"))
        return false;
    if (count_among_arguments(p, ",") != 2)
        return false;
    call->text = adds ? "timestampadd" : "timestampdiff";
    if (!looking_at(p, "YEAR|QUARTER|MONTH|WEEK|DAY|DAYOFYEAR|HOUR|MINUTE|SECOND|MILLISECOND|"
                       "MICROSECOND"))
        lc_parser_expected(p, "a unit such as DAY, without quotes");
    add_word(p, call);
    while (take(p, ","))
        lc_syntax_add(p, call, lc_rule_expression(p));
    return true;
}

static bool special_arguments(lc_parser *p, lc_syntax *call)
{
    const char *name = call->text;
    if (strcmp(name, "extract") == 0 && lc_parser_match(p, 1, "FROM")) {
        add_word(p, call);
        advance(p);
        lc_syntax_add(p, call, lc_rule_value(p));
    } else if (strcmp(name, "trim") == 0 && count_among_arguments(p, "FROM")) {
        trim_arguments(p, call);
    } else if (lc_is_among_words(lc_str_of(name), "substring substr") &&
               count_among_arguments(p, "FROM")) {
        worded_arguments(p, call, WORDS("FROM|,", "FOR|,"));
    } else if (strcmp(name, "overlay") == 0 && count_among_arguments(p, "PLACING")) {
        worded_arguments(p, call, WORDS("PLACING", "FROM", "FOR"));
    } else if (strcmp(name, "position") == 0 && !count_among_arguments(p, ",")) {
        worded_arguments(p, call, WORDS("IN"));
    } else {
        return unit_arguments(p, call);
    }
    return true;
}

static const lc_syntax *argument(lc_parser *p, const lc_syntax *call)
{
    if (lc_parser_sees_query(p, 0) && looking_at(p, "TABLE"))
        lc_parser_unsupported(p, "a table as an argument");
    if (!is_name(peek(p, 0)) || !lc_parser_match(p, 1, "=>"))
        return !p->status && strcmp(call->text, "struct") == 0 ? lc_rule_named_expression(p)
                                                               : lc_rule_expression(p);
    lc_syntax *node = lc_syntax_make(p, LC_SYNTAX_ARGUMENT, here(p));
    node->text = lc_rule_name(p);
    advance(p);
    return lc_syntax_add(p, node, lc_rule_expression(p));
}

static lc_call_syntax *extras_of(lc_parser *p, lc_syntax *call)
{
    if (!call->call || p->status)
        return (lc_call_syntax *)(call->call = NEW(p, lc_call_syntax));
    return (lc_call_syntax *)call->call;
}

static void null_treatment(lc_parser *p, lc_syntax *call)
{
    if (take(p, "IGNORE NULLS"))
        extras_of(p, call)->ignore_nulls = true;
    else if (take(p, "RESPECT NULLS"))
        extras_of(p, call)->respect_nulls = true;
}

static void plain_arguments(lc_parser *p, lc_syntax *call)
{
    if (looking_at(p, ")"))
        return;
    if (!lc_parser_match(p, 1, ",|)") && !take(p, "ALL") && take(p, "DISTINCT"))
        extras_of(p, call)->distinct = true;
    do
        lc_syntax_add(p, call, argument(p, call));
    while (take(p, ","));
    null_treatment(p, call);
}

static void call_clauses(lc_parser *p, lc_syntax *call)
{
    if (take(p, "WITHIN GROUP (")) {
        lc_parser_expect(p, "ORDER BY");
        lc_sort_items items = lc_rule_sort_items(p);
        extras_of(p, call)->within_group = items;
        lc_parser_expect(p, ")");
    }
    if (take(p, "FILTER (")) {
        lc_parser_expect(p, "WHERE");
        const lc_syntax *filter = lc_rule_expression(p);
        extras_of(p, call)->filter = filter;
        lc_parser_expect(p, ")");
    }
    null_treatment(p, call);
    bool window_follows =
        is_name(peek(p, 1)) ? !lc_parser_match(p, 1, "FROM") : lc_parser_match(p, 1, "(");
    if (window_follows && take(p, "OVER")) {
        const lc_window_syntax *window = lc_rule_window(p);
        extras_of(p, call)->window = window;
    }
}

bool lc_parser_sees_call(const lc_parser *p)
{
    return lc_parser_match(p, looking_at(p, "IDENTIFIER (") ? peek(p, 1)->partner + 2 : 1, "(");
}

static const char *function_name(lc_parser *p)
{
    if (!looking_at(p, "IDENTIFIER ("))
        return lc_rule_name(p);
    lc_names names = lc_rule_identifier(p);
    if (names.count > 1)
        lc_parser_unsupported(p, "a function in a schema");
    return p->status ? "" : names.items[0];
}

const lc_syntax *lc_rule_call(lc_parser *p)
{
    lc_position at = here(p);
    lc_syntax *call = lc_syntax_call(p, lc_parser_keep_lower(p, lc_str_of(function_name(p))), at);
    lc_parser_expect(p, "(");
    if (!p->status && !special_arguments(p, call))
        plain_arguments(p, call);
    if (!take(p, ")"))
        lc_parser_expected(p, "\",\" or \")\"");
    call_clauses(p, call);
    return call;
}

lc_sort_items lc_rule_sort_items(lc_parser *p)
{
    lc_sort_items items = {0};
    do {
        lc_sort_item item = {.value = lc_rule_expression(p)};
        item.descending = !take(p, "ASC") && take(p, "DESC");
        item.nulls_last = take(p, "NULLS LAST") ||
                          (!take(p, "NULLS FIRST") && item.descending != is_deltalake(p));
        APPEND(p, &items, item);
    } while (take(p, ","));
    return items;
}

static lc_frame_edge frame_edge(lc_parser *p)
{
    if (take(p, "UNBOUNDED PRECEDING"))
        return (lc_frame_edge){LC_UNBOUNDED_PRECEDING};
    if (take(p, "UNBOUNDED FOLLOWING"))
        return (lc_frame_edge){LC_UNBOUNDED_FOLLOWING};
    if (take(p, "CURRENT ROW"))
        return (lc_frame_edge){LC_CURRENT_ROW};
    lc_frame_edge edge = {LC_PRECEDING, lc_rule_value(p)};
    if (take(p, "FOLLOWING"))
        edge.kind = LC_FOLLOWING;
    else if (!take(p, "PRECEDING"))
        lc_parser_expected(p, "PRECEDING or FOLLOWING");
    return edge;
}

static void window_frame(lc_parser *p, lc_window_syntax *window)
{
    if (take(p, "ROWS"))
        window->frame = LC_FRAME_ROWS;
    else if (take(p, "RANGE"))
        window->frame = LC_FRAME_RANGE;
    else
        return;
    bool has_end = take(p, "BETWEEN");
    window->start = frame_edge(p);
    window->end = (lc_frame_edge){LC_CURRENT_ROW};
    if (has_end) {
        lc_parser_expect(p, "AND");
        window->end = frame_edge(p);
    }
}

const lc_window_syntax *lc_rule_window(lc_parser *p)
{
    lc_window_syntax *window = NEW(p, lc_window_syntax);
    if (!take(p, "(")) {
        window->base = lc_rule_name(p);
        return window;
    }
    if (is_name(peek(p, 0)) && lc_parser_match(p, 1, ")"))
        window->base = lc_rule_name(p);
    if (take(p, "PARTITION BY|DISTRIBUTE BY|CLUSTER BY"))
        do
            APPEND(p, &window->partition_by, lc_rule_expression(p));
        while (take(p, ","));
    if (take(p, "ORDER BY|SORT BY"))
        window->order_by = lc_rule_sort_items(p);
    window_frame(p, window);
    lc_parser_expect(p, ")");
    return window;
}
