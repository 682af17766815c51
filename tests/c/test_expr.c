/* Expressions over vectors: the examples of the function table, every form of vector, lossless
 * casts, printing and rewriting. What they mean is checked against Spark in tests/sql. */
#include "support.h"

#include "expr/bind.h"
#include "expr/function.h"
#include "expr/ranking.h"
#include "vector/compare.h"
#include "vector/reshape.h"

static const lc_expr *bound(fixture *f, const lc_type *schema, const char *text)
{
    const lc_expr *expr = NULL;
    if (lc_bind_text(f->cx, &f->arena, NULL, schema, text, &expr))
        fail_msg("%s: %s", text, f->cx->error.message);
    return expr;
}

static lc_vector *kept(fixture *f, lc_vector *vector)
{
    OK(lc_arena_hold(f->cx, &f->arena, vector));
    lc_drop(vector);
    return vector;
}

static lc_vector *constant(fixture *f, const char *text)
{
    lc_vector *value = NULL;
    if (lc_expr_eval_constant(f->cx, bound(f, NULL, text), &value))
        fail_msg("%s: %s", text, f->cx->error.message);
    return kept(f, value);
}

static const lc_type *schema_of(fixture *f, const char *columns)
{
    const lc_type *schema = NULL;
    OK(lc_parse_columns(f->cx, &f->arena, lc_str_of(columns), &schema));
    return schema;
}

static const char *printed(fixture *f, const lc_expr *expr)
{
    SCOPED(lc_bytes) text = lc_bytes_make(f->cx);
    const char *sql = NULL;
    lc_expr_print(&text, expr);
    OK(lc_bytes_keep(f->cx, &text, &f->arena, &sql));
    return sql;
}

static void every_example_holds(void **state)
{
    fixture *f = *state;
    lc_function_cursor cursor = {0};
    for (const lc_function *function; (function = lc_function_next(&cursor));) {
        if (function->column)
            continue;
        const char *shown = show_vector(f, constant(f, function->example.sql));
        if (strcmp(shown, function->example.result) != 0)
            fail_msg("%s gives %s, not %s", function->example.sql, shown, function->example.result);
    }
}

enum { ROWS = 90 };
static const char columns[] =
    "i INT, l BIGINT, d DOUBLE, m DECIMAL(12,2), w DECIMAL(30,4), s STRING, "
    "t TIMESTAMP, b BOOLEAN, a ARRAY<INT>, r STRUCT<x: INT, y: STRING>";
/* The last of each is in the dictionary, but no row has it. */
static const char *const pools[] = {
    "array(0, 1, -7, 12, 40000, 2147483647)",
    "array(0L, 3, -7, 5000000000, 12, 9223372036854775807)",
    "array(0D, -0D, 1.5, double('NaN'), -7, 1e300)",
    "array(0, 1.25, -7, 9999999999.99, 12, 3)",
    "array(0, 1.0001, -7, 12345678901234567890123.5, 12, 3)",
    "array('0', '12', ' -7', '00000000000000000012', '5', 'not a number')",
    "transform(array(0, -1, 1710050400, 86399, 1e9, 5), x -> timestamp(x))",
    "array(true, false, true, false, true, false)",
    "array(array(), array(1), array(3, NULL, 1), array(0, 2), array(-7), array(9))",
    "array((1, 'a'), (NULL, 'b'), (0, NULL), (12, '12'), (-7, ''), (9, 'z'))",
};

static const char *const expressions[] = {
    "i + 1",
    "i * l - 3",
    "l % 5",
    "pmod(i, 7)",
    "-i",
    "abs(l)",
    "d * 2 + i",
    "m + i",
    "m * m",
    "m - w",
    "w * 2",
    "m / 3",
    "i < l",
    "d > 1",
    "d <= i",
    "d = double('NaN')",
    "d >= d",
    "m >= 1.25",
    "w != m",
    "3 > i",
    "s = '12'",
    "s > '00000000000000000011'",
    "s <=> r.y",
    "i <=> 12",
    "a < array(2)",
    "int(s) + 1",
    "CAST(i AS DECIMAL(20,3))",
    "double(m)",
    "try_cast(l AS INT)",
    "string(t)",
    "i IN (0, 12, NULL)",
    "l NOT IN (1, 2, 3, 4, 5, 6, 7, 8, 9, 12)",
    "s IN ('0', '5', '00000000000000000012')",
    "i IN (l, 1)",
    "i != 0 AND 10 / i > 1",
    "i = 0 OR l % i = 0 OR b",
    "b AND d > 0 AND s LIKE '%2'",
    "NOT b",
    "r IS NULL",
    "CASE WHEN i = 0 THEN -1 WHEN b THEN l div i END",
    "coalesce(r.x, i, 100 div (l - 1))",
    "if(b, s, r.y)",
    "nullif(i, 0) + 1 / nullif(l, 0)",
    "nullif(i, 0) + 1 / i",
    "greatest(i, l, r.x)",
    "upper(s) || r.y",
    "substr(s, 2, 15)",
    "length(s)",
    "s LIKE '000_0%'",
    "s RLIKE r.y",
    "concat_ws('-', s, r.y)",
    "year(t) + hour(t)",
    "date_format(t, 'yyyy-MM')",
    "split(s, '1')",
    "struct(s, r)",
    "map(1, s)[i]",
    "get(a, 0)",
    "size(a)",
    "transform(a, x -> if(x = 0, i, 12 div x))",
    "filter(a, x -> exists(a, y -> y > x + i))",
    "aggregate(a, l, (sum, x) -> sum + x)",
    "zip_with(a, array(i), (x, y) -> x + y)",
    "sort_array(a)",
};

static uint64_t draw(uint64_t *seed)
{
    return lc_hash_word(++*seed);
}

/* A random column of the pool's values and NULLs, in the form asked for. */
static lc_vector *random_column(fixture *f, const lc_type *type, const char *pool, lc_form form,
                                uint64_t *seed)
{
    lc_vector *values, *dictionary, *column;
    OK(lc_cast(f->cx, constant(f, pool)->children[0], type, LC_CAST_ANSI, NULL, &values));
    OK(lc_vector_make_dictionary(f->cx, kept(f, values), ROWS, &dictionary));
    kept(f, dictionary);
    bool has_nulls = draw(seed) % 3;
    if (has_nulls)
        OK(lc_vector_add_validity(f->cx, dictionary));
    for (size_t row = 0; row < ROWS; row++) {
        dictionary->codes[row] = draw(seed) % (values->length - 1);
        if (has_nulls && draw(seed) % 5 == 0)
            lc_bit_clear(dictionary->validity, row);
    }
    if (form == LC_DICTIONARY)
        return dictionary;
    OK(form == LC_FLAT ? lc_vector_flatten(f->cx, dictionary, &column)
                       : lc_vector_make_constant(f->cx, dictionary, 0, ROWS, &column));
    return kept(f, column);
}

/* The reference: the tree with one row's values put in as literals, which folds. */
static void check_row(fixture *f, const lc_expr *expr, const lc_batch *batch, size_t row,
                      const lc_vector *result)
{
    SCOPED(lc_arena) arena = {0};
    SCOPED_BLOCK lc_vector *expected = NULL;
    const lc_expr *literals[LC_COUNT(pools)], *folded;
    for (size_t i = 0; i < batch->width; i++)
        OK(lc_expr_literal(f->cx, &arena, batch->columns[i], row, &literals[i]));
    OK(lc_expr_substitute(f->cx, &arena, expr, literals, &folded));
    OK(lc_expr_eval_constant(f->cx, folded, &expected));
    if (lc_vector_compare(result, row, expected, 0) != 0)
        fail_msg("%s in row %zu gives %s, not %s", printed(f, expr), row,
                 lc_value_label(f->cx, result, row).text, show_vector(f, expected));
}

static void check_selection(fixture *f, const lc_expr *expr, const lc_batch *batch,
                            const lc_vector *result)
{
    uint32_t expected[ROWS + 8], rows[ROWS + 8];
    size_t count;
    OK(lc_expr_select(f->cx, expr, batch, rows, &count));
    assert_int_equal(count, lc_vector_true_rows(result, expected));
    assert_memory_equal(rows, expected, count * sizeof *rows);
}

static void every_form_gives_what_single_rows_give(void **state)
{
    fixture *f = *state;
    const lc_type *schema = schema_of(f, columns);
    uint64_t seed = 1;
    for (size_t round = 0; round < 9; round++) {
        lc_vector *vectors[LC_COUNT(pools)];
        lc_batch batch = {ROWS, LC_COUNT(pools), vectors};
        for (size_t i = 0; i < batch.width; i++)
            vectors[i] = random_column(f, schema->fields[i].type, pools[i],
                                       round < 3 ? round : draw(&seed) % 3, &seed);
        for (size_t i = 0; i < LC_COUNT(expressions); i++) {
            const lc_expr *expr = bound(f, schema, expressions[i]);
            SCOPED_BLOCK lc_vector *result = NULL;
            if (lc_expr_eval(f->cx, expr, &batch, &result))
                fail_msg("%s: %s", expressions[i], f->cx->error.message);
            assert_int_equal(result->length, ROWS);
            for (size_t row = 0; row < ROWS; row++)
                check_row(f, expr, &batch, row, result);
            if (expr->type->kind == LC_BOOLEAN)
                check_selection(f, expr, &batch, result);
        }
    }
}

static void printed_text_binds_to_the_same_tree(void **state)
{
    fixture *f = *state;
    const lc_type *schema = schema_of(f, columns);
    for (size_t i = 0; i < LC_COUNT(expressions) + LC_COUNT(pools); i++) {
        const lc_expr *expr =
            bound(f, schema, i < LC_COUNT(pools) ? pools[i] : expressions[i - LC_COUNT(pools)]);
        if (!lc_expr_equal(expr, bound(f, schema, printed(f, expr))))
            fail_msg("%s binds to another tree", printed(f, expr));
    }
    assert_string_equal(printed(f, bound(f, schema, "i = 7L AND s || '\\'' IS NOT NULL")),
                        "((i = 7) AND (concat(s, '\\'') IS NOT NULL))");
    assert_false(lc_expr_equal(bound(f, schema, "d + 0D"), bound(f, schema, "d + -0D")));
    assert_false(lc_expr_equal(bound(f, schema, "rand()"), bound(f, schema, "rand()")));
}

static lc_status cast_lossless(fixture *f, const char *value, const char *type_name,
                               const char **shown)
{
    const lc_type *type;
    SCOPED_BLOCK lc_vector *result = NULL;
    OK(lc_parse_type(f->cx, &f->arena, lc_str_of(type_name), &type));
    TRY(lc_cast(f->cx, constant(f, value), type, LC_CAST_LOSSLESS, NULL, &result));
    assert_ptr_equal(result->type, type);
    *shown = show_vector(f, result);
    return LC_OK;
}

static void lossless_casts(void **state)
{
    fixture *f = *state;
    static const char *const fitting[][3] = {
        {"10.00", "INT", "10"},
        {"'10.0'", "INT", "10"},
        {"1e3", "SMALLINT", "1000"},
        {"0.1D", "DECIMAL(2,1)", "0.1"},
        {"0.1F", "DECIMAL(2,1)", "0.1"},
        {"0.1D", "FLOAT", "0.1"},
        {"0.1", "DOUBLE", "0.1"},
        {"9007199254740992", "DOUBLE", "9.007199254740992E15"},
        {"double('NaN')", "FLOAT", "NaN"},
        {"1", "BOOLEAN", "true"},
        {"TIMESTAMP '2024-01-02'", "DATE", "2024-01-02"},
        {"'2024-01-02T00:00:00'", "DATE", "2024-01-02"},
        {"array(1L, NULL)", "ARRAY<TINYINT>", "[1, null]"},
    };
    static const char *const changing[][3] = {
        {"10.75", "INT", "10.75"},
        {"10.75D", "BIGINT", "10.75"},
        {"'10.75'", "INT", "10.75"},
        {"10.75", "DECIMAL(4,1)", "10.75"},
        {"9007199254740993", "DOUBLE", "9007199254740993"},
        {"'9007199254740993'", "DOUBLE", "9007199254740993"},
        {"16777217", "FLOAT", "16777217"},
        {"0.123456789D", "FLOAT", "0.123456789"},
        {"1e300", "FLOAT", "1.0E300"},
        {"0.12345678901234567891", "DOUBLE", "0.12345678901234567891"},
        {"2", "BOOLEAN", "2"},
        {"TIMESTAMP '2024-01-02 12:00:00'", "DATE", "12:00:00"},
        {"'2024-01-02 12:00:00'", "DATE", "12:00:00"},
        {"'2024-01-02 00:00:00.0000001'", "TIMESTAMP", "0000001"},
        {"X'FF'", "STRING", "FF"},
        {"'2024-01-02 00:00:00+01'", "TIMESTAMP_NTZ", "+01"},
        {"struct(1.5)", "STRUCT<a: INT>", "1.5"},
    };
    const char *shown = NULL;
    for (size_t i = 0; i < LC_COUNT(fitting); i++) {
        OK(cast_lossless(f, fitting[i][0], fitting[i][1], &shown));
        assert_string_equal(shown, fitting[i][2]);
    }
    for (size_t i = 0; i < LC_COUNT(changing); i++)
        FAILS(cast_lossless(f, changing[i][0], changing[i][1], &shown), CAST_LOSES_VALUE,
              changing[i][2]);
    FAILS(cast_lossless(f, "300", "TINYINT", &shown), CAST_OVERFLOW, "300");
    FAILS(cast_lossless(f, "double('NaN')", "DECIMAL(5,0)", &shown), CAST_INVALID_INPUT, "NaN");
}

static void errors_name_the_cause(void **state)
{
    fixture *f = *state;
    const lc_type *schema = schema_of(f, "amount INT, r STRUCT<width: INT>");
    const lc_expr *expr;
#define BIND(text) lc_bind_text(f->cx, &f->arena, NULL, schema, text, &expr)
    FAILS(BIND("1 + amont"), UNRESOLVED_COLUMN, "Did you mean `amount`?");
    FAILS(BIND("1 + amont"), UNRESOLVED_COLUMN, "column 5");
    FAILS(BIND("r.widht"), FIELD_NOT_FOUND, "Did you mean `width`?");
    FAILS(BIND("lenght('a')"), UNRESOLVED_ROUTINE, "Did you mean `length`?");
    FAILS(BIND("java_method('a')"), UNSUPPORTED_FEATURE, "Spark's function java_method");
    FAILS(BIND("substr('a')"), WRONG_NUM_ARGS, "substr(STRING, INT[, INT])");
    FAILS(BIND("amount > :least"), UNBOUND_SQL_PARAMETER, ":least");
    FAILS(BIND("upper(DISTINCT 'a')"), INVALID_SQL_SYNTAX, "DISTINCT");
    FAILS(BIND("'a' RLIKE '[a&&b]'"), UNSUPPORTED_FEATURE, "class inside a class");
}

static void long_in_list(void **state)
{
    fixture *f = *state;
    SCOPED(lc_bytes) text = lc_bytes_make(f->cx);
    lc_str sql;
    for (int i = 0; i < 100000; i++)
        lc_bytes_printf(&text, "%s%d", i ? ", " : "l IN (", 3 * i);
    lc_bytes_add_char(&text, ')');
    OK(lc_bytes_view(f->cx, &text, &sql));
    SCOPED_BLOCK lc_vector *result = NULL;
    lc_batch batch = {3, 1, constant(f, "array(299997L, 299998, NULL)")->children};
    OK(lc_expr_eval(f->cx, bound(f, schema_of(f, "l BIGINT"), sql.data), &batch, &result));
    assert_string_equal(show_vector(f, result), "true|false|null");
}

static void operands_that_decide_most_go_first(void **state)
{
    fixture *f = *state;
    const lc_expr *test =
        bound(f, schema_of(f, "l BIGINT"), "l > 1 AND l > 2 AND 9 div l > 3 AND l > 4");
    /* The second and the last operand decide nearly every row, and the others none. */
    for (int round = 0; round < 20; round++) {
        size_t open = (size_t)1 << 60;
        lc_turns turns = lc_turns_start(test, open);
        for (const lc_expr *next; (next = lc_turns_next(&turns, open));)
            open >>= next == test->args[1] || next == test->args[3] ? 20 : 0;
    }
    assert_memory_equal(lc_turns_start(test, 1).order, ((uint8_t[]){1, 0, 2, 3}), 4);
}

static void deltalake_dialect(void **state)
{
    fixture *f = *state;
    lc_binder binder = {&f->arena, .schema = schema_of(f, "name STRING")};
    const lc_syntax *node;
    const lc_expr *expr;
    OK(lc_parse_expression(f->cx, &f->arena, LC_STR("\"name\" != concat('a\\', NULL, 7 / 2)"),
                           LC_DIALECT_DELTALAKE, &node));
    OK(lc_bind(f->cx, &binder, node, &expr));
    assert_string_equal(printed(f, expr), "(name != 'a\\\\3')");
    OK(lc_parse_expression(f->cx, &f->arena, LC_STR("soundex(name)"), LC_DIALECT_DELTALAKE, &node));
    FAILS(lc_bind(f->cx, &binder, node, &expr), UNSUPPORTED_FEATURE, "deltalake");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(every_example_holds),
        TEST(every_form_gives_what_single_rows_give),
        TEST(printed_text_binds_to_the_same_tree),
        TEST(lossless_casts),
        TEST(errors_name_the_cause),
        TEST(long_in_list),
        TEST(operands_that_decide_most_go_first),
        TEST(deltalake_dialect),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
