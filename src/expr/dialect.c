/* dialect.c: functions, operators, casts and comparisons as the deltalake package means them.
 *
 * Each becomes Spark's own, so nothing after the binder knows of dialects. What no rule covers is
 * refused: Spark's answer would look just as right, and DELETE would act on it.
 */
#include "expr/dialect.h"

#include "expr/binder.h"
#include "expr/functions/families.h"
#include "expr/node.h"

static const struct {
    const char *name;
    lc_kind kind;
} arrow_types[] = {
    {"Boolean", LC_BOOLEAN},
    {"Int8", LC_BYTE},
    {"Int16", LC_SHORT},
    {"Int32", LC_INT},
    {"Int64", LC_LONG},
    {"Float32", LC_FLOAT},
    {"Float64", LC_DOUBLE},
    {"Utf8", LC_STRING},
    {"LargeUtf8", LC_STRING},
    {"Utf8View", LC_STRING},
    {"Date32", LC_DATE},
    {"Timestamp(Microsecond, None)", LC_TIMESTAMP_NTZ},
    {"Timestamp(Microsecond, Some(\"UTC\"))", LC_TIMESTAMP},
};

static const char date_part_names[] = "extract date_part datepart";
static const char joining_names[] = "concat concat_ws ||";
static const char array_names[] = "make_array array";
static const char other_names[] = "struct arrow_cast regexp_replace to_char date_format";
/* Aggregates and window functions that mean the same. */
static const char analytic_names[] =
    "count sum avg mean min max median stddev stddev_samp stddev_pop var_samp var_pop corr "
    "covar_samp covar_pop bool_and bool_or bit_and bit_or bit_xor string_agg grouping row_number "
    "rank dense_rank percent_rank cume_dist ntile lag lead first_value last_value nth_value";

static bool is_listed(const char *names, const char *name)
{
    return lc_is_among_words(lc_str_of(name), names);
}

static bool is_of_class(const lc_type *type, char class)
{
    if (type->kind == LC_VOID)
        return true;
    switch (class) {
    case 'i': return lc_is_integer(type);
    case 'f': return type->kind == LC_FLOAT;
    case 'd': return type->kind == LC_DECIMAL;
    case 'n': return lc_is_numeric(type);
    case 's': return type->kind == LC_STRING;
    case 'b': return type->kind == LC_STRING || type->kind == LC_BINARY;
    case 'D': return type->kind == LC_DATE;
    case 'z': return type->kind == LC_TIMESTAMP;
    case 't': return lc_is_datetime(type);
    case 'T': return lc_is_datetime(type) || type->kind == LC_STRING;
    case 'y': return type->kind == LC_DAY_TIME;
    case 'v': return lc_is_interval(type);
    case 'a': return type->kind == LC_ARRAY;
    case 'l': return type->kind == LC_ARRAY && !lc_is_nested(type->fields[0].type);
    case 'w': return type->kind == LC_ARRAY && type->fields[0].type->kind == LC_STRING;
    case 'm': return type->kind == LC_MAP;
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

/* Whether the argument is a constant text, which is then put in `out`. */
static bool has_text(const lc_exprs *args, size_t index, lc_str *out)
{
    if (index >= args->count || args->items[index]->type->kind != LC_STRING ||
        !lc_expr_is_value(args->items[index]))
        return false;
    *out = lc_vector_text(args->items[index]->value, 0);
    return true;
}

static bool applies(const lc_dialect_rule *r, const char *name, const lc_exprs *args)
{
    lc_str last;
    return is_listed(r->names, name) && fits(r->classes, args) &&
           (!r->word || (has_text(args, args->count - 1, &last) && lc_str_is(last, r->word)));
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

/* Both write the same digits, but that package keeps them plain over a wider range. */
#define FLOATING_TEXT(least, limit)                                                          \
    "CASE WHEN abs(double(string(a))) >= " least " AND abs(double(string(a))) < " limit      \
    " THEN regexp_replace(string(CAST(string(a) AS DECIMAL(38, 22))), '(?<=[0-9])0+$', '') " \
    "ELSE replace(regexp_replace(string(a), '([.]0)?E', 'e'), 'Infinity', 'inf') END"

/* Spark SQL over a; NULL if Spark's cast needs no help; "" if none would do. */
static const char *cast_rule(const lc_type *from, const lc_type *to)
{
    if (to->kind == LC_STRING && lc_is_floating(from))
        return from->kind == LC_FLOAT ? FLOATING_TEXT("1e-6", "1e13")
                                      : FLOATING_TEXT("1e-5", "1e16");
    if (to->kind == LC_STRING && lc_is_datetime(from) && from->kind != LC_DATE)
        return from->kind == LC_TIMESTAMP ? ISO_TIME " || 'Z'" : ISO_TIME;
    if (to->kind == LC_STRING && (lc_is_nested(from) || is_of_class(from, 'v')))
        return from->kind == LC_VOID ? NULL : "";
    if (lc_is_datetime(from) && lc_is_numeric(to))
        return from->kind == LC_DATE ? "unix_date(a)" : "unix_micros(CAST(a AS TIMESTAMP))";
    if (lc_is_numeric(from) && lc_is_datetime(to))
        return to->kind == LC_DATE ? "date_from_unix_date(CAST(a AS INT))" : "timestamp_seconds(a)";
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

/* Spark counts seconds, where that package counts microseconds or refuses. */
static bool mixes_time_and_number(const lc_type *from, const lc_type *to)
{
    for (size_t i = 0; from->kind == to->kind && i < to->field_count; i++) {
        ptrdiff_t child =
            to->kind == LC_STRUCT ? lc_type_find(from, to->fields[i].name) : (ptrdiff_t)i;
        if (child >= 0 && mixes_time_and_number(from->fields[child].type, to->fields[i].type))
            return true;
    }
    return (from->kind == LC_TIMESTAMP && lc_is_numeric(to)) ||
           (lc_is_numeric(from) && to->kind == LC_TIMESTAMP);
}

lc_status lc_deltalake_before_store(lc_ctx *cx, lc_binder *binder, const lc_type *type,
                                    bool is_computed, const lc_expr **value)
{
    if (mixes_time_and_number((*value)->type, type))
        lc_warn(cx,
                "a column of %s is given %s, so the number counts seconds, unlike in deltalake; "
                "name the unit, as with to_timestamp_millis or to_unixtime",
                lc_type_name(cx, type).text, lc_type_name(cx, (*value)->type).text);
    if (type->kind == LC_STRING)
        return lc_deltalake_before_cast(cx, binder, type, value);
    if (!is_computed || (*value)->type->kind != LC_DOUBLE)
        return LC_OK;
    /* A fraction in this dialect is a DOUBLE, and so is all that it touches. What is too large, or
     * has digits of its own past a decimal's, is left for storing to refuse. */
    lc_exprs args = {value, 1};
    const char *spark = "IF(abs(a) <= 3.4028234663852886e38, double(float(a)), a)";
    if (type->kind == LC_DECIMAL)
        TRY(lc_arena_printf(cx, binder->arena, &spark,
                            "IF(abs(a - round(a, %d)) <= greatest(abs(a) * 1e-15, 1e-%d), "
                            "round(a, %d), a)",
                            type->scale, type->scale + 6, type->scale));
    else if (type->kind != LC_FLOAT)
        return LC_OK;
    return expand(cx, binder, "an assignment", spark, &args, value);
}

/* That package's changes give a literal the type of what it is compared with, so that a FLOAT
 * column can equal 0.1. They compare a column of text with a number as text. */
lc_status lc_deltalake_before_compare(lc_ctx *cx, lc_binder *binder, lc_exprs *args)
{
    bool has_string = false, has_float = false, has_local_time = false;
    for (size_t i = 0; i < args->count; i++) {
        const lc_expr *arg = args->items[i];
        has_local_time |= arg->type->kind == LC_TIMESTAMP_NTZ;
        has_string |= arg->type->kind == LC_STRING && arg->kind != LC_EXPR_LITERAL;
        has_float |= arg->type->kind == LC_FLOAT && arg->kind != LC_EXPR_LITERAL;
    }
    for (size_t i = 0; i < args->count; i++) {
        const lc_expr **arg = &args->items[i];
        lc_kind kind = (*arg)->type->kind;
        if (has_string && lc_is_numeric((*arg)->type))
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
                    is_listed(other_names, name);
    for (const lc_dialect_rule *r = lc_deltalake_rules; !is_known && r->names; r++)
        is_known = is_listed(r->names, name);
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
    lc_str part;
    if (!fits("st", args) || !has_text(args, 0, &part))
        return refuse(cx, name, args);
    part.size -= part.size && lc_ascii_lower(part.data[part.size - 1]) == 's'; /* a plural */
    for (const lc_pair *known = lc_deltalake_date_parts; known->key; known++)
        if (lc_str_is_word(part, known->key))
            return expand(cx, binder, name, known->value, args, out);
    return refuse(cx, "this part of a date", NULL);
}

static lc_status arrow_cast(lc_ctx *cx, lc_binder *binder, const lc_exprs *args,
                            const lc_expr **out)
{
    lc_str name;
    if (args->count != 2 || !has_text(args, 1, &name))
        return refuse(cx, "arrow_cast", args);
    *out = args->items[0];
    for (size_t i = 0; i < LC_COUNT(arrow_types); i++) {
        const lc_type *type = LC_TYPE(arrow_types[i].kind);
        /* There a number would count the type's unit, and not seconds as in CAST. */
        if (lc_str_is(name, arrow_types[i].name) &&
            !(lc_is_numeric((*out)->type) && lc_is_datetime(type))) {
            binder->has_translated = true;
            return cast(cx, binder, type, out);
        }
    }
    return refuse(cx, "this arrow_cast", NULL);
}

static lc_status keep_string(lc_ctx *cx, lc_binder *binder, lc_bytes *text, const lc_expr **out)
{
    lc_str kept = {.size = text->size};
    TRY(lc_bytes_keep(cx, text, binder->arena, &kept.data));
    return lc_expr_string(cx, binder->arena, kept, out);
}

static lc_status formatted_call(lc_ctx *cx, lc_binder *binder, const char *name,
                                const lc_dialect_rule *r, const lc_exprs *args, const lc_expr **out)
{
    SCOPED(lc_bytes) pattern = lc_bytes_make(cx);
    lc_str format;
    if (!has_text(args, 1, &format) ||
        !lc_deltalake_time_pattern(format, r->classes[0] == 's', &pattern))
        return refuse(cx, "this format of a time", NULL);
    TRY(keep_string(cx, binder, &pattern, &args->items[1]));
    return expand(cx, binder, name, r->spark, args, out);
}

/* Spark replaces every match. For the first alone, the pattern also takes in all before it. */
static lc_status regexp_replace(lc_ctx *cx, lc_binder *binder, const lc_exprs *args,
                                const lc_expr **out)
{
    SCOPED(lc_bytes) replacement = lc_bytes_make(cx);
    lc_str text, flags = LC_STR("");
    if (!(fits("sss", args) || (fits("ssss", args) && has_text(args, 3, &flags))) ||
        !has_text(args, 2, &text))
        return refuse(cx, "regexp_replace with a computed replacement or flags", NULL);
    bool is_global = memchr(flags.data, 'g', flags.size);
    bool ignores_case = memchr(flags.data, 'i', flags.size);
    lc_bytes_add_text(&replacement, is_global ? "" : "$1");
    if (flags.size != (size_t)is_global + ignores_case ||
        !lc_deltalake_replacement(text, is_global ? 0 : 2, &replacement))
        return refuse(cx, "regexp_replace with this replacement or these flags", NULL);
    TRY(keep_string(cx, binder, &replacement, &args->items[2]));
    const char *spark;
    TRY(lc_arena_printf(cx, binder->arena, &spark, "regexp_replace(a, '%s' || %s, c)",
                        ignores_case ? "(?i)" : "",
                        is_global ? "b" : "r'\\A((?s:.*?))(' || b || ')'"));
    return expand(cx, binder, "regexp_replace", spark, args, out);
}

lc_status lc_deltalake_call(lc_ctx *cx, lc_binder *binder, const char *name, const lc_exprs *args,
                            const lc_expr **out)
{
    if (is_listed(date_part_names, name))
        return date_part(cx, binder, name, args, out);
    if (strcmp(name, "arrow_cast") == 0)
        return arrow_cast(cx, binder, args, out);
    if (strcmp(name, "regexp_replace") == 0)
        return regexp_replace(cx, binder, args, out);
    for (const lc_dialect_rule *r = lc_deltalake_formatted_rules; r->names; r++)
        if (applies(r, name, args))
            return formatted_call(cx, binder, name, r, args, out);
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
    for (const lc_dialect_rule *r = lc_deltalake_rules; r->names; r++) {
        if (!applies(r, name, args))
            continue;
        binder->has_translated |= strcmp(name, "rlike") == 0; /* it was written as ~ */
        return r->spark ? expand(cx, binder, name, r->spark, args, out)
                        : same_call(cx, binder, name, args, out);
    }
    return refuse(cx, name, args);
}
