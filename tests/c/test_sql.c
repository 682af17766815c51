/* The parser: the shape of its trees, its errors and its limits. */
#include "sql/statement/statement.h"
#include "support.h"

#include <pthread.h>

#include "expr/bind.h"
#include "sql/errors.h"

static lc_status parse(fixture *f, const char *text, const lc_statement **out)
{
    return lc_script_next(f->cx, &f->arena, &(lc_script){lc_str_of(text)}, out);
}

static const lc_statement *statement(fixture *f, const char *text)
{
    const lc_statement *parsed = NULL;
    OK(parse(f, text, &parsed));
    return parsed;
}

static void select_clauses(void **state)
{
    fixture *f = *state;
    const lc_query *q =
        statement(f,
                  "WITH c (x) AS (VALUES 1) SELECT DISTINCT t.* EXCEPT (a.b), "
                  "sum(DISTINCT x) FILTER (WHERE x > 0) OVER (PARTITION BY y ORDER BY z DESC "
                  "ROWS 2 PRECEDING) total FROM delta.`/a b` VERSION AS OF 3 t WHERE p "
                  "GROUP BY a, (b, c) WITH ROLLUP HAVING q ORDER BY 1 NULLS LAST LIMIT 5 OFFSET :n")
            ->query;
    assert_string_equal(q->with.items[0].columns.items[0], "x");
    assert_true(q->select.distinct);
    assert_int_equal(q->select.items.items[0]->args.items[0]->names.count, 2);
    const lc_call_syntax *sum = q->select.items.items[1]->args.items[0]->call;
    assert_true(sum->distinct && sum->filter && sum->window->order_by.items[0].nulls_last);
    assert_int_equal(sum->window->start.offset->integer, 2);
    assert_int_equal(sum->window->end.kind, LC_CURRENT_ROW);
    assert_string_equal(q->select.from->names.items[1], "/a b");
    assert_int_equal(q->select.from->version->integer, 3);
    assert_string_equal(q->select.from->alias, "t");
    assert_int_equal(q->select.group_by.items[0].kind, LC_GROUP_ROLLUP);
    assert_true(q->order_by.items[0].nulls_last && q->select.having && q->limit);
    assert_int_equal(q->offset->kind, LC_SYNTAX_PARAMETER);
}

static void set_operations_and_parentheses(void **state)
{
    fixture *f = *state;
    const lc_query *q =
        statement(f, "SELECT 1 UNION ALL SELECT 2 UNION ALL SELECT 3 INTERSECT SELECT 4 LIMIT 1")
            ->query;
    assert_true(q->kind == LC_QUERY_UNION && q->all && q->limit && q->inputs.count == 3);
    assert_int_equal(q->inputs.items[2]->kind, LC_QUERY_INTERSECT);
    q = statement(f, "(SELECT 1 LIMIT 2) LIMIT 1")->query;
    assert_true(q->kind == LC_QUERY_NESTED && q->inputs.items[0]->limit->integer == 2);
    q = statement(f, "SELECT ((SELECT 1) + 1), ((SELECT 1) UNION (SELECT 2)), a IN ((SELECT 1), 2)")
            ->query;
    assert_int_equal(q->select.items.items[0]->kind, LC_SYNTAX_OPERATOR);
    assert_int_equal(q->select.items.items[1]->kind, LC_SYNTAX_SUBQUERY);
    assert_int_equal(q->select.items.items[2]->kind, LC_SYNTAX_IN);
}

static void relations(void **state)
{
    fixture *f = *state;
    const lc_relation *r =
        statement(f, "SELECT 1 FROM a LEFT ANTI JOIN (b NATURAL JOIN c) USING (k), "
                     "f(1, x => 2) u (v) LATERAL VIEW OUTER explode(m) e AS k, w")
            ->query->select.from;
    assert_true(r->kind == LC_RELATION_LATERAL_VIEW && r->outer && r->columns.count == 2);
    assert_int_equal(r->left->right->function->args.items[1]->kind, LC_SYNTAX_ARGUMENT);
    r = r->left->left;
    assert_true(r->join == LC_JOIN_ANTI && r->using_columns.count == 1 && r->right->natural);
    r = statement(f, "SELECT * FROM t PIVOT (sum(x) s FOR (a, b) IN ((1, 2) p, (3, 4)))")
            ->query->select.from;
    assert_true(r->pivot->keys.count == 2 && r->pivot->items.items[0]->kind == LC_SYNTAX_ALIAS);
}

static void keywords_are_names_too(void **state)
{
    fixture *f = *state;
    const lc_query *q =
        statement(f, "SELECT from, end, interval, date, a limit, 1st, café FROM order")->query;
    assert_int_equal(q->select.items.count, 7);
    assert_string_equal(q->select.items.items[4]->names.items[0], "limit");
    assert_string_equal(q->select.from->names.items[0], "order");
}

static void statements(void **state)
{
    fixture *f = *state;
    const lc_statement *s = statement(
        f, "CREATE OR REPLACE TABLE s.t (id BIGINT NOT NULL COMMENT 'a \"key\"', v VARCHAR(5)) "
           "USING Delta PARTITIONED BY (day DATE) TBLPROPERTIES (delta.appendOnly = TRUE)");
    assert_string_equal(lc_type_name(f->cx, s->table.schema->fields[2].type).text, "DATE");
    assert_string_equal(s->table.schema->fields[0].metadata, "{\"comment\":\"a \\\"key\\\"\"}");
    assert_non_null(strstr(s->table.schema->fields[1].metadata, "varchar(5)"));
    assert_string_equal(lc_pairs_get(&s->table.properties, "delta.appendOnly"), "true");
    s = statement(f, "INSERT OVERWRITE TABLE t PARTITION (a = 1, b) (x, y) (SELECT 1, 2)");
    assert_true(s->insert.overwrite && s->insert.columns.count == 2 &&
                !s->insert.partition.items[1].value);
    assert_string_equal(statement(f, "CREATE TEMP VIEW v AS SELECT ';' -- x\n;")->view.text,
                        "SELECT ';'");
    assert_string_equal(statement(f, "DESC HISTORY '/t' LIMIT 2")->name.items[1], "/t");
    assert_int_equal(statement(f, "DESCRIBE history")->kind, LC_STATEMENT_SHOW);
    s = statement(f, "SET fs.access-key = a/b c");
    assert_string_equal(s->key, "fs.access-key");
    assert_string_equal(s->value, "a/b c");
}

static void scripts(void **state)
{
    fixture *f = *state;
    lc_script script = {LC_STR("; SELECT ';';\n/* ; */ SELECT é,, 1;\nSELECT 3; -- end")};
    const lc_statement *s;
    OK(lc_script_next(f->cx, &f->arena, &script, &s));
    FAILS(lc_script_next(f->cx, &f->arena, &script, &s), PARSE_SYNTAX_ERROR,
          "At line 2, column 18:\n  /* ; */ SELECT é,, 1\n                   ^");
    OK(lc_script_next(f->cx, &f->arena, &script, &s));
    assert_true(s && lc_script_at_end(&script));
    assert_true(lc_sql_is_complete(LC_STR("SELECT 1; -- x")));
    assert_false(lc_sql_is_complete(LC_STR("SELECT ';")));
    assert_false(lc_sql_is_complete(LC_STR("SELECT 1; /* ;")));
}

static void errors(void **state)
{
    fixture *f = *state;
    const lc_statement *s;
    FAILS(parse(f, "SELECT a, FROM t", &s), PARSE_SYNTAX_ERROR, "\"FROM\": expected an expression");
    FAILS(parse(f, "SELECT 'a", &s), PARSE_SYNTAX_ERROR, "quote is never closed");
    FAILS(parse(f, "SELECT '\xFF'", &s), PARSE_SYNTAX_ERROR, "0xFF");
    FAILS(parse(f, "CREATE TABLE t (a INT, A INT)", &s), COLUMN_ALREADY_EXISTS, "`A`");
    FAILS(parse(f, "SELECT a COLLATE b", &s), UNSUPPORTED_FEATURE, "COLLATE");
    FAILS(parse(f, "SELECT * FROM (t) TABLESAMPLE (1 ROWS)", &s), UNSUPPORTED_FEATURE,
          "TABLESAMPLE");
    FAILS(parse(f, "SELECT * FROM t |> LIMIT 1", &s), UNSUPPORTED_FEATURE, "pipe");
    FAILS(parse(f, "CREATE TABLE t (a INT UNIQUE)", &s), UNSUPPORTED_FEATURE, "UNIQUE");
}

/* Whatever is cut out of a statement, the parser ends with a tree or with an error about the text.
 */
static void damaged_statements(void **state)
{
    fixture *f = *state;
    static const char *const texts[] = {
        "WITH c AS (VALUES (1, X'0A'), (-2.5e3BD, r'a')) SELECT CASE a WHEN 1 THEN b:c[0]::ARRAY<"
        "STRUCT<x: INT>> END, f(x -> x.y LIKE ANY ('a')) OVER (ORDER BY 1 RANGE BETWEEN INTERVAL "
        "'1-2' YEAR TO MONTH PRECEDING AND CURRENT ROW), trim(BOTH 'a' FROM b), dateadd(DAY, 1, d) "
        "FROM "
        "(a JOIN b ON p) j UNPIVOT (v FOR k IN (m)) GROUP BY GROUPING SETS (CUBE (a), ()) UNION "
        "TABLE t",
        "EXPLAIN CREATE TABLE t (a DECIMAL(5,2) COMMENT 'x', b MAP<INT, CHAR(2)>) PARTITIONED BY "
        "(c INT) TBLPROPERTIES ('a' = 1) AS SELECT INTERVAL 1 DAY",
        "REPLACE TABLE t (a BIGINT GENERATED BY DEFAULT AS IDENTITY (START WITH -1), b STRING "
        "DEFAULT \"x\" CHECK (b > ''), c INT GENERATED ALWAYS AS (1)) CLUSTER BY (a.b)",
        "ALTER TABLE t CHANGE a.b b CHAR(2) AFTER c, d SET DEFAULT 1, e SET METADATA (k = 1)",
        "ALTER TABLE t ADD COLUMNS (a.b INT COMMENT 'x' FIRST)",
        "COMMENT ON COLUMN t.a IS NULL",
    };
    for (size_t t = 0; t < LC_COUNT(texts); t++)
        for (int size = (int)strlen(texts[t]), from = 0; from < size; from++)
            for (int gap = 1; gap < 2 * size; gap *= 3) {
                const char *text;
                const lc_statement *s;
                OK(lc_arena_printf(f->cx, &f->arena, &text, "%.*s%s", from, texts[t],
                                   texts[t] + LC_MIN(from + gap, size)));
                if (parse(f, text, &s) != LC_OK)
                    assert_non_null(strstr(f->cx->error.detail, "At line 1"));
                lc_arena_reset(&f->arena);
            }
}

typedef struct {
    fixture *f;
    const char *before, *middle, *after;
    size_t count;
    lc_status status;
} repetition;

/* Parses, binds, names, prints and evaluates before × count, middle, after × count. */
static lc_status run_repetition(repetition *r)
{
    lc_ctx *cx = r->f->cx;
    SCOPED(lc_arena) arena = {0};
    SCOPED(lc_bytes) text = lc_bytes_make(cx);
    for (size_t i = 0; i <= 2 * r->count; i++)
        lc_bytes_add_text(&text, i < r->count ? r->before : i == r->count ? r->middle : r->after);
    lc_binder binder = {&arena};
    const lc_syntax *node;
    const lc_expr *expr;
    const char *name;
    SCOPED_BLOCK lc_vector *result = NULL;
    TRY(lc_parse_expression(cx, &arena, (lc_str){text.data, text.size}, LC_DIALECT_SPARK, &node));
    TRY(lc_bind(cx, &binder, node, &expr));
    TRY(lc_bind_name(cx, &binder, node, &name));
    lc_expr_print(&text, expr);
    return lc_expr_eval(cx, expr, &(lc_batch){.rows = 3}, &result);
}

static void *repetition_thread(void *state)
{
    ((repetition *)state)->status = run_repetition(state);
    return NULL;
}

static lc_status repeat(fixture *f, const char *before, const char *middle, const char *after,
                        size_t count)
{
#ifdef LOCHAN_SANITIZED
    enum { STACK = 4 << 20 };
#else
    enum { STACK = 512 << 10 };
#endif
    repetition r = {f, before, middle, after, count};
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK);
    assert_int_equal(pthread_create(&thread, &attributes, repetition_thread, &r), 0);
    pthread_join(thread, NULL);
    pthread_attr_destroy(&attributes);
    return r.status;
}

static void limits(void **state)
{
    fixture *f = *state;
    OK(repeat(f, "", "rand() > 2", " OR rand() = 7", 5000));
    OK(repeat(f, "", "rand()", " + 1", LC_SQL_MAX_HEIGHT - 1));
    OK(repeat(f, "abs(", "rand()", ")", LC_SQL_MAX_NESTING - 1));
    OK(repeat(f, "if(rand() < 0, 1, ", "rand()", ")", LC_SQL_MAX_NESTING - 2));
    OK(repeat(f, "exists(array(1), x -> ", "rand() > x", ")", LC_SQL_MAX_NESTING / 2 - 1));
    FAILS(repeat(f, "", "1", " + 1", 100000), LIMIT_EXCEEDED, "levels deep");
    FAILS(repeat(f, "(", "1", ")", 100000), LIMIT_EXCEEDED, "levels deep");
    FAILS(repeat(f, "- ", "x", "", 100000), LIMIT_EXCEEDED, "levels deep");
    FAILS(repeat(f, "NOT ", "x", "", 100000), LIMIT_EXCEEDED, "levels deep");
    FAILS(repeat(f, "(SELECT * FROM ", "t", ")", 100000), LIMIT_EXCEEDED, "levels deep");
    FAILS(repeat(f, "CASE ", "rand()", " WHEN 1 THEN 1D WHEN 2 THEN 2D END", 100), LIMIT_EXCEEDED,
          "parts");
    FAILS(repeat(f, "", "rand()", " :: STRING :: INT", 100000), LIMIT_EXCEEDED, "levels deep");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(select_clauses), TEST(set_operations_and_parentheses),
        TEST(relations),      TEST(keywords_are_names_too),
        TEST(statements),     TEST(scripts),
        TEST(errors),         TEST(damaged_statements),
        TEST(limits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
