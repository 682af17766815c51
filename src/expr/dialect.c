/* dialect.c: functions, operators, casts and comparisons as the deltalake package means them.
 *
 * Each becomes Spark's own, so nothing after the binder knows of dialects. What no rule covers is
 * refused: Spark's answer would look just as right, and DELETE would act on it.
 */
#include "expr/binder.h"
#include "expr/functions/families.h"
#include "expr/node.h"
#include "sql/lexer.h"

typedef struct {
    const char *names; /* with spaces between */
    /* A letter for each argument: see is_of_class. A final "+" repeats the one before it. */
    const char *classes;
    const char *spark; /* over the arguments a, b, c; NULL if the call means the same in Spark */
} rule;

#define AS_INT(x) "CAST(" x " AS INT)"
#define LOGARITHM(call) \
    "CASE WHEN a = 0 THEN double('-inf') WHEN a < 0 THEN double('nan') ELSE " call " END"
#define IN_UTC(time) "CAST(CAST(" time " AS TIMESTAMP) AS TIMESTAMP_NTZ)"

/* The first that fits counts. */
static const rule rules[] = {
    {"/", "ii", "a div b"},
    {"/", "ff", "float(a / b)"},
    {"+ - * / %", "nn"},
    {"+ - abs", "n"},
    {"-", "DD", "bigint(datediff(a, b))"},
    {"+", "Di", "date_add(a, " AS_INT("b") ")"},
    {"-", "Di", "date_sub(a, " AS_INT("b") ")"},
    {"+ -", "tv"},
    {"+", "vt"},
    {"-", "tt"},
    {"+ -", "vv"},
    {"& | ^", "ii"},
    {"<<", "ii", "shiftleft(bigint(a), " AS_INT("b") ")"},
    {">>", "ii", "shiftright(bigint(a), " AS_INT("b") ")"},
    {"||", "aa", "CASE WHEN a IS NULL THEN b WHEN b IS NULL THEN a ELSE a || b END"},
    {"||", "ss"},
    {"like ilike", "s+"},
    {"rlike regexp_like", "ss"},
    {"~*", "ss", "a RLIKE '(?i)' || b"},
    {"[] array_element", "ai", "try_element_at(a, " AS_INT("nullif(b, 0)") ")"},
    {"[]", "r*"},

    {"coalesce nullif nvl ifnull nvl2 greatest least named_struct", "*+"},
    {"now current_timestamp current_date pi uuid", ""},
    {"random", "", "rand()"},

    {"sqrt cbrt exp sin cos tan asin acos atan sinh cosh tanh degrees radians signum", "n"},
    {"isnan", "n", "IF(a IS NULL, NULL, isnan(a))"},
    {"power pow atan2 nanvl", "nn"},
    {"ln", "n", LOGARITHM("ln(a)")},
    {"log log10", "n", LOGARITHM("log10(a)")},
    {"log2", "n", LOGARITHM("log2(a)")},
    {"log", "nn",
     "CASE WHEN a > 0 AND b > 0 THEN log(a, b) WHEN a + b IS NOT NULL THEN "
     "raise_error('log needs positive arguments') END"},
    {"ceil floor", "d"},
    {"ceil", "n", "CASE WHEN abs(a) < 1e18 THEN double(ceil(a)) ELSE double(a) END"},
    {"floor", "n", "CASE WHEN abs(a) < 1e18 THEN double(floor(a)) ELSE double(a) END"},
    {"trunc", "n", "CASE WHEN abs(a) < 1e18 THEN double(bigint(a)) ELSE double(a) END"},
    {"round", "i", "double(a)"},
    {"round", "ii", "double(round(a, " AS_INT("b") "))"},
    {"round", "n"},
    {"round", "ni", "round(a, " AS_INT("b") ")"},

    {"lower upper length char_length character_length octet_length bit_length reverse ascii md5 "
     "trim ltrim rtrim btrim",
     "s"},
    {"replace translate", "sss"},
    {"contains instr position levenshtein btrim", "ss"},
    {"strpos", "ss", "instr(a, b)"},
    {"starts_with", "ss", "startswith(a, b)"},
    {"ends_with", "ss", "endswith(a, b)"},
    {"trim", "ss", "btrim(a, b)"},
    {"ltrim", "ss", "ltrim(b, a)"},
    {"rtrim", "ss", "rtrim(b, a)"},
    {"substr substring", "si", "substr(a, " AS_INT("IF(b < 1, 1, b)") ")"},
    {"substr substring", "sii",
     "substr(a, " AS_INT("IF(b < 1, 1, b)") ", " AS_INT(
         "IF(c < 0, raise_error('the length of a substring is negative'), "
         "IF(b < 1, c + b - 1, c))") ")"},
    {"left", "si", "left(a, " AS_INT("IF(b < 0, length(a) + b, b)") ")"},
    {"right", "si", "right(a, " AS_INT("IF(b < 0, length(a) + b, b)") ")"},
    {"lpad", "si", "lpad(a, " AS_INT("b") ")"},
    {"lpad", "sis", "lpad(a, " AS_INT("b") ", c)"},
    {"rpad", "si", "rpad(a, " AS_INT("b") ")"},
    {"rpad", "sis", "rpad(a, " AS_INT("b") ", c)"},
    {"repeat", "si", "repeat(a, " AS_INT("b") ")"},
    {"split_part", "ssi", "split_part(a, b, " AS_INT("c") ")"},
    {"to_hex", "i", "lower(hex(a))"},
    {"concat_ws", "s+"},

    {"date_trunc datetrunc", "sz", "date_trunc(a, b)"},
    {"date_trunc datetrunc", "st", IN_UTC("date_trunc(a, b)")},
    {"to_date", "t", "CAST(a AS DATE)"},
    {"to_date", "s", "CAST(CAST(a AS TIMESTAMP) AS DATE)"},
    {"to_timestamp to_timestamp_micros", "z", "a"},
    {"to_timestamp to_timestamp_micros", "t", IN_UTC("a")},
    {"to_timestamp to_timestamp_micros", "s", IN_UTC("a")},
    {"to_timestamp to_timestamp_seconds from_unixtime", "i", IN_UTC("timestamp_seconds(a)")},
    {"to_timestamp_millis", "i", IN_UTC("timestamp_millis(a)")},
    {"to_timestamp_micros", "i", IN_UTC("timestamp_micros(a)")},
    {"to_unixtime", "t", "unix_micros(CAST(a AS TIMESTAMP)) div 1000000"},
    {"make_date", "iii", "make_date(" AS_INT("a") ", " AS_INT("b") ", " AS_INT("c") ")"},

    {"array_length", "a", "bigint(size(a))"},
    {"array_has array_contains", "a*",
     "IF(a IS NULL OR b IS NULL, NULL, "
     "array_contains(a, b) <=> true)"},
};

/* What extract and date_part take from b. */
static const lc_pair date_parts[] = {
    {"year", "year(b)"},
    {"quarter", "quarter(b)"},
    {"month", "month(b)"},
    {"week", "weekofyear(b)"},
    {"day", "day(b)"},
    {"doy", "dayofyear(b)"},
    {"dow", "dayofweek(b) - 1"},
    {"hour", "hour(b)"},
    {"minute", "minute(b)"},
    {"second", "second(b)"},
    {"epoch", "unix_micros(CAST(b AS TIMESTAMP)) / 1e6"},
};

static const char date_part_names[] = "extract date_part datepart";
static const char joining_names[] = "concat concat_ws ||";
static const char array_names[] = "make_array array";
/* Aggregates and window functions that mean the same. */
static const char analytic_names[] =
    "count sum avg mean min max median stddev stddev_samp stddev_pop var_samp var_pop corr "
    "covar_samp covar_pop bool_and bool_or bit_and bit_or bit_xor string_agg grouping row_number "
    "rank dense_rank percent_rank cume_dist ntile lag lead first_value last_value nth_value";

static bool is_listed(const char *names, const char *name)
{
    return lc_is_among_words(lc_str_of(name), names);
}

static bool is_number(const lc_type *type)
{
    return lc_is_integer(type) || lc_is_floating(type) || type->kind == LC_DECIMAL;
}

static bool is_time(const lc_type *type)
{
    return type->kind >= LC_DATE && type->kind <= LC_TIMESTAMP_NTZ;
}

static bool is_of_class(const lc_type *type, char class)
{
    if (type->kind == LC_VOID)
        return true;
    switch (class) {
    case 'i': return lc_is_integer(type);
    case 'f': return type->kind == LC_FLOAT;
    case 'd': return type->kind == LC_DECIMAL;
    case 'n': return is_number(type);
    case 's': return type->kind == LC_STRING;
    case 'D': return type->kind == LC_DATE;
    case 'z': return type->kind == LC_TIMESTAMP;
    case 't': return is_time(type);
    case 'v': return type->kind == LC_YEAR_MONTH || type->kind == LC_DAY_TIME;
    case 'a': return type->kind == LC_ARRAY;
    case 'r': return type->kind == LC_STRUCT || type->kind == LC_MAP;
    default: return true;
    }
}

static bool fits(const char *classes, const lc_exprs *args)
{
    for (size_t i = 0; i < args->count; i++) {
        if (!*classes || !is_of_class(args->items[i]->type, *classes))
            return false;
        classes += classes[1] != '+' ? 1 : i + 1 == args->count ? 2 : 0;
    }
    return !*classes;
}

static lc_status refuse(lc_ctx *cx, const char *what, const lc_exprs *args)
{
    SCOPED(lc_bytes) types = lc_bytes_make(cx);
    for (size_t i = 0; args && i < args->count; i++) {
        lc_bytes_add_text(&types, i ? ", " : " of ");
        lc_type_print(&types, args->items[i]->type);
    }
    return lc_hint(cx,
                   LC_FAIL(cx, UNSUPPORTED_FEATURE,
                           "%s%s is not supported in the deltalake dialect", what,
                           types.size ? lc_label_of(&types).text : ""),
                   "Spark SQL, as lochan.sql and lochan.tables take it, has more.");
}

static lc_status expand(lc_ctx *cx, lc_binder *binder, const char *name, const char *spark,
                        const lc_exprs *args, const lc_expr **out)
{
    lc_binding call = {.arena = binder->arena,
                       .settings = &binder->settings,
                       .name = name,
                       .args = args->items,
                       .count = args->count};
    binder->has_translated = true;
    TRY(lc_binding_expand(cx, &call, spark));
    *out = call.replacement;
    return LC_OK;
}

/* ---- Casts and comparisons ---- */

#define ISO_TIME                                                            \
    "date_format(a, 'yyyy-MM-dd') || 'T' || date_format(a, 'HH:mm:ss') || " \
    "regexp_replace(date_format(a, '.SSSSSS'), '^[.]000000$|(?<=[.][0-9]{3})000$', '')"

/* Spark SQL over a; NULL if Spark's cast needs no help; "" if none would do. */
static const char *cast_rule(const lc_type *from, const lc_type *to)
{
    if (to->kind == LC_STRING && lc_is_floating(from)) /* the range in which both write digits */
        return "IF(abs(a) >= 1e7 AND NOT isnan(a) OR abs(a) < 1e-3 AND a != 0, raise_error("
               "string(a) || ' is not cast to text in the deltalake dialect'), string(a))";
    if (to->kind == LC_STRING && is_time(from) && from->kind != LC_DATE)
        return from->kind == LC_TIMESTAMP ? ISO_TIME " || 'Z'" : ISO_TIME;
    if (to->kind == LC_STRING && (lc_is_nested(from) || is_of_class(from, 'v')))
        return from->kind == LC_VOID ? NULL : "";
    if (is_time(from) && is_number(to))
        return from->kind == LC_DATE ? "unix_date(a)" : "unix_micros(CAST(a AS TIMESTAMP))";
    if (is_number(from) && is_time(to))
        return to->kind == LC_DATE ? "date_from_unix_date(" AS_INT("a") ")"
                                   : "timestamp_seconds(a)";
    if (from->kind == LC_STRING && to->kind == LC_TIMESTAMP_NTZ) /* an offset is applied */
        return "CAST(a AS TIMESTAMP)";
    return NULL;
}

lc_status lc_deltalake_before_cast(lc_ctx *cx, lc_binder *binder, const lc_type *type,
                                   const lc_expr **value)
{
    const char *spark = cast_rule((*value)->type, type);
    lc_exprs args = {value, 1};
    /* Types have other names and defaults. */
    binder->has_translated = true;
    if (spark && !*spark)
        return refuse(cx, "a cast to text", &args);
    return spark ? expand(cx, binder, "a cast", spark, &args, value) : LC_OK;
}

static lc_status cast(lc_ctx *cx, lc_binder *binder, const lc_type *type, const lc_expr **value)
{
    if ((*value)->type->kind == type->kind)
        return LC_OK;
    TRY(lc_deltalake_before_cast(cx, binder, type, value));
    return lc_expr_cast(cx, binder->arena, &binder->settings, *value, type, LC_CAST_ANSI, value);
}

/* That package's changes give a literal the type of what it is compared with, so that a FLOAT
 * column can equal 0.1. They compare a column of text with a number as text. */
lc_status lc_deltalake_before_compare(lc_ctx *cx, lc_binder *binder, lc_exprs *args)
{
    bool has_text = false, has_float = false, has_local_time = false;
    for (size_t i = 0; i < args->count; i++) {
        const lc_expr *arg = args->items[i];
        has_local_time |= arg->type->kind == LC_TIMESTAMP_NTZ;
        has_text |= arg->type->kind == LC_STRING && arg->kind != LC_EXPR_LITERAL;
        has_float |= arg->type->kind == LC_FLOAT && arg->kind != LC_EXPR_LITERAL;
    }
    for (size_t i = 0; i < args->count; i++) {
        const lc_expr **arg = &args->items[i];
        lc_kind kind = (*arg)->type->kind;
        if (has_text && is_number((*arg)->type))
            TRY(cast(cx, binder, LC_TYPE(LC_STRING), arg));
        else if (has_local_time && kind == LC_STRING)
            TRY(cast(cx, binder, LC_TYPE(LC_TIMESTAMP_NTZ), arg));
        else if (has_float && lc_expr_is_value(*arg) && (kind == LC_DOUBLE || kind == LC_STRING))
            TRY(lc_expr_cast(cx, binder->arena, &binder->settings, *arg, LC_TYPE(LC_FLOAT),
                             LC_CAST_ANSI, arg));
    }
    return LC_OK;
}

/* ---- Calls ---- */

lc_status lc_deltalake_check_call(lc_ctx *cx, const lc_syntax *node)
{
    const char *name = node->text;
    bool is_known = is_listed(analytic_names, name) || is_listed(date_part_names, name) ||
                    is_listed(joining_names, name) || is_listed(array_names, name) ||
                    strcmp(name, "struct") == 0;
    for (size_t i = 0; !is_known && i < LC_COUNT(rules); i++)
        is_known = is_listed(rules[i].names, name);
    for (size_t i = 0; i < node->args.count; i++)
        is_known &= node->args.items[i]->kind != LC_SYNTAX_LAMBDA;
    return is_known ? LC_OK : refuse(cx, name, NULL);
}

static lc_status same_call(lc_ctx *cx, lc_binder *binder, const char *name, const lc_exprs *args,
                           const lc_expr **out)
{
    return lc_expr_call(cx, binder->arena, &binder->settings, name, args->items, args->count, out);
}

/* Its concat skips NULL, which is Spark's concat_ws with an empty separator. */
static lc_status concat(lc_ctx *cx, lc_binder *binder, const lc_exprs *args, const lc_expr **out)
{
    lc_exprs parts = {.count = args->count + 1};
    TRY(LC_NEW(cx, binder->arena, parts.count, &parts.items));
    TRY(lc_expr_string(cx, binder->arena, LC_STR(""), &parts.items[0]));
    for (size_t i = 0; i < args->count; i++)
        parts.items[i + 1] = args->items[i];
    binder->has_translated = true;
    return same_call(cx, binder, "concat_ws", &parts, out);
}

static lc_status date_part(lc_ctx *cx, lc_binder *binder, const char *name, const lc_exprs *args,
                           const lc_expr **out)
{
    if (!fits("st", args) || !lc_expr_is_value(args->items[0]))
        return refuse(cx, name, args);
    lc_str part = lc_vector_text(args->items[0]->value, 0);
    for (size_t i = 0; i < LC_COUNT(date_parts); i++)
        if (lc_str_is_word(part, date_parts[i].key))
            return expand(cx, binder, name, date_parts[i].value, args, out);
    return refuse(cx, "this part of a date", NULL);
}

lc_status lc_deltalake_call(lc_ctx *cx, lc_binder *binder, const char *name, const lc_exprs *args,
                            const lc_expr **out)
{
    if (is_listed(date_part_names, name))
        return date_part(cx, binder, name, args, out);
    if (strcmp(name, "struct") == 0 || is_listed(array_names, name)) {
        binder->has_translated = true;
        return same_call(cx, binder, name[0] == 's' ? "named_struct" : "array", args, out);
    }
    if (is_listed(joining_names, name) && !fits("aa", args))
        for (size_t i = 0; i < args->count; i++)
            TRY(cast(cx, binder, LC_TYPE(LC_STRING), &args->items[i]));
    if (is_listed("+ - * / %", name) && (fits("fi", args) || fits("if", args)) && !fits("ii", args))
        for (size_t i = 0; i < args->count; i++) /* Spark would go up to DOUBLE */
            TRY(cast(cx, binder, LC_TYPE(LC_FLOAT), &args->items[i]));
    if (strcmp(name, "concat") == 0 && fits("s+", args))
        return concat(cx, binder, args, out);
    for (const rule *r = rules; r < rules + LC_COUNT(rules); r++) {
        if (!is_listed(r->names, name) || !fits(r->classes, args))
            continue;
        binder->has_translated |= strcmp(name, "rlike") == 0; /* it was written as ~ */
        return r->spark ? expand(cx, binder, name, r->spark, args, out)
                        : same_call(cx, binder, name, args, out);
    }
    return refuse(cx, name, args);
}

/* ---- Text to store ---- */

static lc_status requote(lc_ctx *cx, lc_arena *arena, lc_str text, lc_bytes *out)
{
    char *plain;
    TRY(LC_NEW(cx, arena, text.size + 1, &plain));
    const char *end = NULL;
    for (lc_token token; (token = lc_lex(&text, LC_DIALECT_DELTALAKE)).kind != LC_TOKEN_END;) {
        lc_bytes_add_text(out, end && end < token.text.data ? " " : "");
        end = text.data;
        if (token.kind != LC_TOKEN_QUOTED && token.kind != LC_TOKEN_STRING) {
            lc_bytes_printf(out, "%.*s", (int)token.text.size, token.text.data);
            continue;
        }
        size_t size = lc_token_unquote(&token, LC_DIALECT_DELTALAKE, plain);
        char quote = token.kind == LC_TOKEN_QUOTED ? '`' : '\'';
        lc_bytes_add_char(out, quote);
        for (size_t i = 0; i < size; i++) {
            if (plain[i] == quote || (plain[i] == '\\' && quote == '\''))
                lc_bytes_add_char(out, plain[i]);
            lc_bytes_add_char(out, plain[i]);
        }
        lc_bytes_add_char(out, quote);
    }
    return LC_OK;
}

lc_status lc_bind_portable_text(lc_ctx *cx, lc_arena *arena, const lc_type *schema,
                                const lc_syntax *node, const char *text, const char **out)
{
    *out = text;
    if (node->at.dialect == LC_DIALECT_SPARK)
        return LC_OK;
    SCOPED(lc_bytes) spark = lc_bytes_make(cx);
    lc_binder binder = {arena, .schema = schema};
    const lc_expr *bound;
    TRY(lc_bind(cx, &binder, node, &bound));
    if (binder.has_translated)
        lc_expr_print(&spark, bound);
    else
        TRY(requote(cx, arena, lc_str_of(text), &spark));
    return lc_bytes_keep(cx, &spark, arena, out);
}
