/* name.c: Spark's default names for the columns of a select list. */
#include "expr/binder.h"
#include "expr/node.h"

typedef struct {
    lc_ctx *cx;
    lc_binder *binder;
    lc_bytes text;
    lc_status status;
    const struct lambda_scope *lambdas;
} namer;

typedef struct lambda_scope {
    const lc_names *names;
    const struct lambda_scope *outer;
} lambda_scope;

static void namer_release(namer *n)
{
    lc_bytes_release(&n->text);
}

static void put(namer *n, const char *text)
{
    lc_bytes_add_text(&n->text, text);
}

static void put_upper(namer *n, const char *text)
{
    for (; *text; text++)
        lc_bytes_add_char(&n->text, *text >= 'a' && *text <= 'z' ? (char)(*text - 32) : *text);
}

static void describe(namer *n, const lc_syntax *node);

static void put_list(namer *n, const lc_syntax_list *list, size_t first)
{
    for (size_t i = first; i < list->count; i++) {
        put(n, i > first ? ", " : "");
        describe(n, list->items[i]);
    }
}

/* Writes the pattern, with $0, $1 and so on standing for the arguments. */
static void put_pattern(namer *n, const char *pattern, const lc_syntax *node)
{
    for (; *pattern; pattern++)
        if (*pattern == '$')
            describe(n, node->args.items[*++pattern - '0']);
        else
            lc_bytes_add_char(&n->text, *pattern);
}

__attribute__((noinline)) static void describe_literal(namer *n, const lc_syntax *node)
{
    lc_binder plain = {n->binder->arena, n->binder->settings, .parameters = n->binder->parameters,
                       .parameter_count = n->binder->parameter_count};
    const lc_expr *bound;
    if ((n->status = lc_bind(n->cx, &plain, node, &bound)))
        return;
    lc_kind kind = bound->type->kind;
    bool is_time = kind == LC_TIMESTAMP && lc_expr_is_value(bound);
    if (!is_time && (kind == LC_VOID || (kind > LC_DECIMAL && kind != LC_STRING))) {
        lc_literal_print(&n->text, bound->value, 0);
        return;
    }
    put(n, is_time ? "TIMESTAMP '" : "");
    lc_format_value(&n->text, bound->value, 0, n->binder->settings.zone);
    put(n, is_time ? "'" : "");
}

static bool is_variable(const namer *n, const char *name)
{
    for (const lambda_scope *scope = n->lambdas; scope; scope = scope->outer)
        for (size_t i = 0; i < scope->names->count; i++)
            if (lc_name_equal(scope->names->items[i], name))
                return true;
    return false;
}

static void describe_lambda(namer *n, const lc_syntax *node)
{
    lambda_scope scope = {&node->names, n->lambdas};
    n->lambdas = &scope;
    put_pattern(n, "lambdafunction($0", node);
    n->lambdas = scope.outer;
    for (size_t i = 0; i < node->names.count; i++)
        put(n, ", namedlambdavariable()");
    put(n, ")");
}

/* Without its qualifiers, but with its fields. */
__attribute__((noinline)) static void describe_name(namer *n, const lc_names *names)
{
    size_t used = 1;
    const lc_expr *column;
    if (is_variable(n, names->items[0])) {
        put(n, "namedlambdavariable()");
        for (size_t i = 1; i < names->count; i++)
            lc_bytes_printf(&n->text, ".%s", names->items[i]);
        return;
    }
    bool is_column = lc_binder_resolve(n->cx, n->binder, names, &used, &column) == LC_OK;
    used = is_column ? used : names->count;
    for (size_t i = used - 1; i < names->count; i++)
        lc_bytes_printf(&n->text, "%s%s", i >= used ? "." : "", names->items[i]);
    put(n, !is_column && lc_is_bare_function(names) ? "()" : "");
}

/* Calls that Spark shows with their defaults filled in, or in a form of their own. */
static const char *call_pattern(const lc_syntax *node)
{
    static const struct {
        const char *name;
        size_t count;
        const char *pattern;
    } patterns[] = {
        {"round", 1, "round($0, 0)"},
        {"bround", 1, "bround($0, 0)"},
        {"substring", 2, "substring($0, $1, 2147483647)"},
        {"substr", 2, "substr($0, $1, 2147483647)"},
        {"split", 2, "split($0, $1, -1)"},
        {"regexp_replace", 3, "regexp_replace($0, $1, $2, 1)"},
        {"regexp_extract", 2, "regexp_extract($0, $1, 1)"},
        {"regexp_extract_all", 2, "regexp_extract_all($0, $1, 1)"},
        {"replace", 2, "replace($0, $1, )"},
        {"locate", 2, "locate($0, $1, 1)"},
        {"position", 2, "position($0, $1, 1)"},
        {"lpad", 2, "lpad($0, $1,  )"},
        {"rpad", 2, "rpad($0, $1,  )"},
        {"sort_array", 1, "sort_array($0, true)"},
        {"months_between", 2, "months_between($0, $1, true)"},
        {"from_unixtime", 1, "from_unixtime($0, yyyy-MM-dd HH:mm:ss)"},
        {"unix_timestamp", 1, "unix_timestamp($0, yyyy-MM-dd HH:mm:ss)"},
        {"log", 1, "LOG(E(), $0)"},
        {"log", 2, "LOG($0, $1)"},
        {"if", 3, "(IF($0, $1, $2))"},
        {"isnull", 1, "($0 IS NULL)"},
        {"isnotnull", 1, "($0 IS NOT NULL)"},
        {"extract", 2, "extract($0 FROM $1)"},
        {"trim", 2, "TRIM(BOTH $0 FROM $1)"},
        {"ltrim", 2, "TRIM(LEADING $0 FROM $1)"},
        {"rtrim", 2, "TRIM(TRAILING $0 FROM $1)"},
    };
    for (size_t i = 0; i < LC_COUNT(patterns); i++)
        if (patterns[i].count == node->args.count && strcmp(patterns[i].name, node->text) == 0)
            return patterns[i].pattern;
    return NULL;
}

static bool is_shown_in_capitals(const char *name)
{
    static const char *const names[] = {
        "acos", "acosh", "asin",  "asinh",   "atan",  "atan2",      "atanh",
        "cbrt", "ceil",  "cos",   "cosh",    "cot",   "csc",        "degrees",
        "e",    "exp",   "expm1", "floor",   "hypot", "log10",      "log1p",
        "log2", "pi",    "power", "radians", "sec",   "signum",     "sin",
        "sinh", "sqrt",  "tan",   "tanh",    "rank",  "dense_rank", "percent_rank",
    };
    for (size_t i = 0; i < LC_COUNT(names); i++)
        if (strcmp(name, names[i]) == 0)
            return true;
    return false;
}

static void describe_order(namer *n, const lc_sort_items *items)
{
    for (size_t i = 0; i < items->count; i++) {
        put(n, i ? ", " : "ORDER BY ");
        describe(n, items->items[i].value);
        put(n, items->items[i].descending ? " DESC" : " ASC");
        put(n, items->items[i].nulls_last ? " NULLS LAST" : " NULLS FIRST");
    }
}

static void describe_edge(namer *n, const char *before, lc_frame_edge edge)
{
    static const char *const words[] = {"UNBOUNDED PRECEDING", " PRECEDING", "CURRENT ROW",
                                        " FOLLOWING", "UNBOUNDED FOLLOWING"};
    put(n, before);
    if (edge.offset)
        describe(n, edge.offset);
    put(n, words[edge.kind]);
}

static void describe_window(namer *n, const lc_window_syntax *window)
{
    put(n, window->partition_by.count ? " OVER (PARTITION BY " : " OVER (");
    put_list(n, &window->partition_by, 0);
    put(n, window->base ? window->base : window->partition_by.count ? " " : "");
    describe_order(n, &window->order_by);
    if (window->frame != LC_FRAME_DEFAULT) {
        describe_edge(n, window->frame == LC_FRAME_ROWS ? " ROWS BETWEEN " : " RANGE BETWEEN ",
                      window->start);
        describe_edge(n, " AND ", window->end);
    }
    put(n, ")");
}

static void describe_call(namer *n, const lc_syntax *node)
{
    const char *pattern = call_pattern(node);
    const lc_call_syntax *clauses = node->call;
    if (pattern) {
        put_pattern(n, pattern, node);
        return;
    }
    (is_shown_in_capitals(node->text) ? put_upper : put)(n, node->text);
    put(n, clauses && clauses->distinct ? "(DISTINCT " : "(");
    if (node->args.count == 1 && node->args.items[0]->kind == LC_SYNTAX_STAR &&
        strcmp(node->text, "count") == 0)
        put(n, "1");
    else
        put_list(n, &node->args, 0);
    put(n, ")");
    if (clauses && clauses->within_group.count) {
        put(n, " WITHIN GROUP (");
        describe_order(n, &clauses->within_group);
        put(n, ")");
    }
    if (clauses && clauses->filter) {
        put(n, " FILTER (WHERE ");
        describe(n, clauses->filter);
        put(n, ")");
    }
    if (clauses && clauses->window)
        describe_window(n, clauses->window);
}

static void describe_operator(namer *n, const lc_syntax *node)
{
    static const lc_pair forms[] = {
        {"||", "concat($0, $1)"},   {"!=", "(NOT ($0 = $1))"},  {"like", "$0 LIKE $1"},
        {"ilike", "ilike($0, $1)"}, {"rlike", "RLIKE($0, $1)"},
    };
    for (size_t i = 0; i < LC_COUNT(forms); i++)
        if (strcmp(node->text, forms[i].key) == 0) {
            put_pattern(n, forms[i].value, node);
            return;
        }
    if (strcmp(node->text, "~") == 0) {
        put_pattern(n, "~$0", node);
        return;
    }
    put_pattern(n, node->args.count == 1 ? "(" : "($0 ", node);
    put(n, node->text);
    put_pattern(n, node->args.count == 1 ? " $0)" : " $1)", node);
}

/* Spark pairs the operands of a long chain off into a balanced tree. */
static void describe_junction(namer *n, const lc_syntax *node, size_t first, size_t count)
{
    if (count == 1) {
        describe(n, node->args.items[first]);
        return;
    }
    size_t half = (count + 1) / 2;
    put(n, "(");
    describe_junction(n, node, first, half);
    put(n, node->kind == LC_SYNTAX_AND ? " AND " : " OR ");
    describe_junction(n, node, first + half, count - half);
    put(n, ")");
}

static void describe_case(namer *n, const lc_syntax *node)
{
    size_t i = node->has_subject;
    put(n, "CASE");
    for (; i + 1 < node->args.count; i += 2) {
        put_pattern(n, node->has_subject ? " WHEN ($0 = " : " WHEN ", node);
        describe(n, node->args.items[i]);
        put(n, node->has_subject ? ") THEN " : " THEN ");
        describe(n, node->args.items[i + 1]);
    }
    put(n, i < node->args.count ? " ELSE " : "");
    put_list(n, &node->args, i);
    put(n, " END");
}

static void describe(namer *n, const lc_syntax *node)
{
    if (n->status || (n->status = lc_bytes_check(n->cx, &n->text)))
        return;
    switch (node->kind) {
    case LC_SYNTAX_LITERAL:
    case LC_SYNTAX_PARAMETER: describe_literal(n, node); break;
    case LC_SYNTAX_NAME: describe_name(n, &node->names); break;
    case LC_SYNTAX_STAR: put(n, "*"); break;
    case LC_SYNTAX_CALL:
        if (strcmp(node->text, LC_CALENDAR_CAST) == 0)
            put_pattern(n, "CAST($0 AS INTERVAL)", node);
        else
            describe_call(n, node);
        break;
    case LC_SYNTAX_OPERATOR: describe_operator(n, node); break;
    case LC_SYNTAX_AND:
    case LC_SYNTAX_OR: describe_junction(n, node, 0, node->args.count); break;
    case LC_SYNTAX_NOT:
        if (node->args.items[0]->kind == LC_SYNTAX_IS_NULL)
            put_pattern(n, "($0 IS NOT NULL)", node->args.items[0]);
        else
            put_pattern(n, "(NOT $0)", node);
        break;
    case LC_SYNTAX_IS_NULL: put_pattern(n, "($0 IS NULL)", node); break;
    case LC_SYNTAX_BETWEEN: put_pattern(n, "between($0, $1, $2)", node); break;
    case LC_SYNTAX_IN:
        put_pattern(n, "($0 IN (", node);
        put_list(n, &node->args, 1);
        put(n, "))");
        break;
    case LC_SYNTAX_CASE: describe_case(n, node); break;
    case LC_SYNTAX_CAST:
        put_pattern(n, node->is_try ? "TRY_CAST($0 AS " : "CAST($0 AS ", node);
        lc_type_print(&n->text, node->type);
        put(n, ")");
        break;
    case LC_SYNTAX_FIELD:
    case LC_SYNTAX_PATH:
        put_pattern(n, node->kind == LC_SYNTAX_FIELD ? "$0." : "variant_get($0, ", node);
        lc_bytes_printf(&n->text, node->kind == LC_SYNTAX_FIELD ? "%s" : "%s)", node->text);
        break;
    case LC_SYNTAX_INDEX: put_pattern(n, "$0[$1]", node); break;
    case LC_SYNTAX_LAMBDA: describe_lambda(n, node); break;
    case LC_SYNTAX_ALIAS:
        put_pattern(n, "$0 AS ", node);
        put(n, node->names.items[0]);
        break;
    case LC_SYNTAX_ARGUMENT: put_pattern(n, "$0", node); break;
    case LC_SYNTAX_SUBQUERY: put(n, "scalarsubquery()"); break;
    case LC_SYNTAX_EXISTS: put(n, "exists()"); break;
    case LC_SYNTAX_IN_QUERY: put_pattern(n, "($0 IN (listquery()))", node); break;
    }
}

static bool is_cast(const lc_syntax *node)
{
    const lc_function *function =
        node->kind == LC_SYNTAX_CALL && node->args.count == 1 ? lc_function_find(node->text) : NULL;
    return node->kind == LC_SYNTAX_CAST ||
           (function && function->variant == LC_SHORT_FOR_CAST && function->means);
}

static bool is_column_name(const lc_syntax *node)
{
    return node->kind == LC_SYNTAX_NAME && !lc_is_bare_function(&node->names);
}

/* The key that a variant path ends in, if it ends in a plain one. */
static const char *last_key(const char *path)
{
    const char *dot = strrchr(path, '.');
    return dot && !strchr(dot, ']') ? dot + 1 : NULL;
}

lc_status lc_bind_name(lc_ctx *cx, lc_binder *binder, const lc_syntax *node, const char **out)
{
    const lc_syntax *inner = node;
    while (is_cast(inner)) /* a cast column keeps its name */
        inner = inner->args.items[0];
    if (node->kind == LC_SYNTAX_ALIAS || is_column_name(inner)) {
        *out = inner->names.items[inner->names.count - 1];
        return LC_OK;
    }
    if (inner->kind == LC_SYNTAX_PATH && (*out = last_key(inner->text)))
        return LC_OK;
    SCOPED(namer) n = {cx, binder, lc_bytes_make(cx)};
    describe(&n, node);
    TRY(n.status);
    return lc_bytes_keep(cx, &n.text, binder->arena, out);
}
