/* sql.c: statements, which are run, and expressions, which are evaluated, printed and bound again.
 * The seeds are the SQL of the project's own tests, and the example of each function. */
#include "fuzz.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>

#include "expr/bind.h"
#include "expr/function.h"
#include "vector/format.h"

/* Each line is some SQL, and after " ==> " what it gives. */
static void add_test_lines(trial *t, const char *pattern, void (*add)(trial *t, lc_str sql))
{
    glob_t found;
    char *line = NULL;
    size_t room = 0;
    CHECK(glob(pattern, 0, NULL, &found) == 0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        FILE *file = fopen(found.gl_pathv[i], "r");
        CHECK(file);
        while (getline(&line, &room, file) > 0)
            if (strstr(line, " ==> ") && !strstr(line, " ==> error"))
                add(t, take_until(&(lc_str){line, strlen(line)}, " ==> "));
        (void)fclose(file);
    }
    free(line);
    globfree(&found);
}

/* ---- Statements ---- */

/* As in tests/sql/queries, but smaller. */
static const struct {
    const char *name, *query;
} views[] = {
    {"t", "SELECT * FROM VALUES (1, 'a', 10, 1.5D, 1.25, DATE '2024-01-31', 'not an inline text'), "
          "(2, 'a', NULL, double('NaN'), -3.75, NULL, NULL), (3, NULL, 2147483647, -0.0D, NULL, "
          "DATE '2024-03-01', 'x') AS t(id, g, n, d, m, day, s)"},
    {"big",
     "SELECT id, id % 3 AS g, nullif(id * 7 % 11, 0) AS n, string(id % 9) AS s FROM range(30)"},
    {"nest", "SELECT * FROM VALUES (1, array(1, NULL), map('a', 1), array(named_struct('x', 1, "
             "'y', 'p'), NULL)), (2, array(), map(), NULL) AS t(id, a, m, r)"},
    {"times", "SELECT id, timestamp_seconds(id * 400 - 500) AS ts FROM range(4)"},
    {"l", "SELECT * FROM VALUES (1, 'a'), (2, 'b'), (2, 'b'), (NULL, NULL) AS l(k, x)"},
    {"r", "SELECT * FROM VALUES (2L, 20), (2L, 21), (4L, NULL), (NULL, 0) AS r(k, y)"},
    {"e", "SELECT id AS k, int(id) AS z FROM range(5) WHERE id * id = 7"},
};

static const char *const changes[] = {
    "CREATE TABLE u (i INT NOT NULL COMMENT 'c', s VARCHAR(3) DEFAULT 'a', g INT GENERATED ALWAYS "
    "AS (i + 1), n BIGINT GENERATED ALWAYS AS IDENTITY (START WITH 1 INCREMENT BY 2)) "
    "TBLPROPERTIES ('delta.feature.allowColumnDefaults' = 'supported'); INSERT INTO u (i) VALUES "
    "(1)",
    "CREATE OR REPLACE TABLE u PARTITIONED BY (g) AS SELECT * FROM t; SHOW PARTITIONS u",
    "INSERT INTO kept BY NAME SELECT 5 AS id, 'x' AS s; INSERT OVERWRITE kept SELECT * FROM kept",
    "INSERT INTO kept REPLACE WHERE id > 2 SELECT * FROM kept WHERE id > 2",
    "UPDATE kept SET n = n + 1, st.x = 2 WHERE id IN (SELECT k FROM l)",
    "DELETE FROM kept WHERE id = 1; SELECT * FROM kept VERSION AS OF 0",
    "MERGE INTO kept USING l ON id = k WHEN MATCHED AND x = 'a' THEN UPDATE SET s = x WHEN NOT "
    "MATCHED THEN INSERT (id) VALUES (k) WHEN NOT MATCHED BY SOURCE THEN DELETE",
    "ALTER TABLE kept ADD COLUMNS (st.z INT FIRST, m DECIMAL(10,2) AFTER id); DESCRIBE kept",
    "ALTER TABLE kept SET TBLPROPERTIES (delta.columnMapping.mode = 'name'); ALTER TABLE kept "
    "RENAME COLUMN s TO z; ALTER TABLE kept DROP COLUMN n",
    "ALTER TABLE kept ADD CONSTRAINT c CHECK (id >= 0); ALTER TABLE kept CLUSTER BY (id)",
    "ALTER TABLE kept SET TBLPROPERTIES (delta.checkpointInterval = 1, delta.targetFileSize = "
    "'1mb', delta.logRetentionDuration = 'interval 2 days', delta.dataSkippingNumIndexedCols = 2)",
    "OPTIMIZE kept ZORDER BY (id, s); VACUUM kept RETAIN 200 HOURS DRY RUN",
    "TRUNCATE TABLE kept; RESTORE kept TO VERSION AS OF 0; DESCRIBE HISTORY kept LIMIT 1",
    "CREATE TABLE u SHALLOW CLONE kept; ALTER TABLE u RENAME TO w; DROP TABLE IF EXISTS w",
    "BEGIN; DELETE FROM kept WHERE id = 2; SELECT count(*) FROM kept; COMMIT",
    "CREATE SCHEMA a; CREATE VIEW a.v (x) AS SELECT id FROM kept; USE a; SHOW VIEWS LIKE 'v*'",
    "ANALYZE TABLE kept COMPUTE STATISTICS FOR ALL COLUMNS; EXPLAIN SELECT * FROM kept JOIN l",
    "ERASE FROM kept WHERE id = 1; SHOW CREATE TABLE kept; DESCRIBE DETAIL kept",
    "SET TIME ZONE '+01:00'; SET spark.sql.ansi.enabled = false; DESCRIBE FUNCTION abs",
    "COPY INTO kept FROM '/in' FILEFORMAT = CSV FORMAT_OPTIONS ('header' = 'true')",
    "CREATE OR REFRESH STREAMING TABLE s (CONSTRAINT c EXPECT (id > 0) ON VIOLATION DROP ROW) AS "
    "SELECT * FROM STREAM(kept); CREATE MATERIALIZED VIEW m AS SELECT count(*) FROM s",
    "CREATE FLOW f AS AUTO CDC INTO a FROM STREAM(kept) KEYS (id) APPLY AS DELETE WHEN n = 0 "
    "SEQUENCE BY n COLUMNS * EXCEPT (st) STORED AS SCD TYPE 2",
};

static bool mentions(const char *script, const char *name)
{
    size_t size = strlen(name);
    for (const char *at = script; (at = strstr(at, name)); at++)
        if (at > script && at[-1] == ' ' && strchr(" ,;)", at[size]))
            return true;
    return false;
}

/* Those of a pipeline are only parsed. */
static void parse_as_pipeline(trial *t, lc_str text)
{
    SCOPED(lc_arena) arena = {0};
    const lc_statement *statement;
    for (lc_script script = {text, .is_pipeline = true}; !lc_script_at_end(&script);)
        WORKS(lc_script_next(t->cx, &arena, &script, &statement));
    lc_sql_is_complete(text);
}

static bool run_statements(trial *t, lc_str input)
{
    const char *script = trial_text(t, input);
    parse_as_pipeline(t, input);
    for (size_t i = 0; i < LC_COUNT(views); i++)
        if (mentions(script, views[i].name))
            prepare_sql(t, trial_printf(t, "CREATE TEMPORARY VIEW %s AS %s", views[i].name,
                                        views[i].query));
    if (mentions(script, "kept"))
        run_sql(t,
                "CREATE TABLE kept AS SELECT id, int(id) AS n, string(id) AS s, "
                "named_struct('x', id) AS st FROM range(4)",
                NULL);
    /* COPY INTO looks at local files without going through the store. */
    CHECK(!lochan_connection_restrict(t->connection, LOCHAN_CATALOG_ONLY, NULL));
    return run_sql(t, script, NULL);
}

static void add_statement(trial *t, lc_str sql)
{
    add_seed(t, -1, sql);
}

static void seed_statements(trial *t)
{
    add_test_lines(t, PROJECT_FOLDER "/tests/sql/queries/*.test", add_statement);
    for (size_t i = 0; i < LC_COUNT(changes); i++)
        add_statement(t, lc_str_of(changes[i]));
}

const fuzz_target sql_target = {"sql", run_statements, seed_statements, SHAPE_SQL, 0, 1024};

/* ---- Expressions. The bits of the first byte are settings. ---- */

enum { ANSI_OFF = 1, HAS_ZONE = 2, IS_DELTALAKE = 4 };

/* Made once, in a trial that never ends. */
static const lc_batch *sample_rows(const lc_type **schema)
{
    static trial lasting, *t = &lasting;
    static lc_batches batches;
    static lc_source *source;
    if (!source) {
        trial_open(t);
        source = query_source(t, trial_printf(t,
                                              "SELECT *, make_ym_interval(0, i) AS ym, "
                                              "ts - ntz + make_dt_interval(si) AS dt FROM (%s)",
                                              every_type_query));
        MUST(lc_source_collect(t->cx, source, &batches));
    }
    *schema = source->schema;
    return batches.items;
}

static bool evaluate(trial *t, const lc_expr *expr, const lc_batch *rows, lc_bytes *shown)
{
    SCOPED_BLOCK lc_vector *values = NULL;
    if (!WORKS(lc_expr_eval(t->cx, expr, rows, &values)))
        return false;
    CHECK(values->length == rows->rows && lc_type_equal(values->type, expr->type));
    for (size_t row = 0; row < rows->rows && shown->size < 1 << 16; row++)
        lc_display_value(shown, values, row, NULL);
    return !shown->refused;
}

/* Tables store printed expressions, so they must mean the same. */
static void check_printed(trial *t, const lc_binder *binder, const lc_expr *expr,
                          const lc_batch *rows, const lc_bytes *shown)
{
    SCOPED(lc_bytes) printed = lc_bytes_make(t->cx);
    SCOPED(lc_bytes) shown_again = lc_bytes_make(t->cx);
    const lc_expr *again;
    lc_str text;
    lc_expr_print(&printed, expr);
    if (lc_bytes_view(t->cx, &printed, &text) || text.size > 4096 || expr->is_volatile)
        return;
    if (strstr(text.data, "parse_json(")) /* SQL has no exact literal for a variant */
        return;
    bool works = WORKS(lc_bind_text(t->cx, &t->arena, &binder->settings, binder->schema, text.data,
                                    &again)) &&
                 evaluate(t, again, rows, &shown_again);
    if (works ? !lc_str_equal((lc_str){shown->data, shown->size},
                              (lc_str){shown_again.data, shown_again.size})
              : !trial_was_cut_short(t) && !shown_again.refused)
        fuzz_fail(__FILE__, __LINE__, "a printed expression means the same",
                  trial_printf(t, "%s\n%s", text.data, works ? "" : t->cx->error.message));
}

static bool run_expression(trial *t, lc_str input)
{
    SCOPED_BLOCK lc_zone *zone = NULL;
    SCOPED(lc_bytes) shown = lc_bytes_make(t->cx);
    const lc_syntax *syntax;
    const lc_expr *expr;
    const char *name;
    uint8_t settings = (uint8_t)*input.data;
    lc_dialect dialect = settings & IS_DELTALAKE ? LC_DIALECT_DELTALAKE : LC_DIALECT_SPARK;
    if (settings & HAS_ZONE)
        MUST(lc_zone_open(t->cx, LC_STR("-09:30"), &zone));
    lc_binder binder = {&t->arena, {zone, settings & ANSI_OFF, lc_now_micros(t->cx)}};
    const lc_batch *rows = sample_rows(&binder.schema);
    if (!WORKS(lc_parse_expression(t->cx, &t->arena, after(input, 1), dialect, &syntax)) ||
        !WORKS(lc_bind(t->cx, &binder, syntax, &expr)) ||
        !WORKS(lc_bind_name(t->cx, &binder, syntax, &name)) || !evaluate(t, expr, rows, &shown))
        return false;
    check_printed(t, &binder, expr, rows, &shown);
    return true;
}

static void add_expression(trial *t, lc_str sql)
{
    add_seed(t, 0, sql);
}

static void seed_expressions(trial *t)
{
    lc_function_cursor cursor = {0};
    add_test_lines(t, PROJECT_FOLDER "/tests/sql/expressions/*.test", add_expression);
    for (const lc_function *function; (function = lc_function_next(&cursor));)
        if (function->example.sql)
            add_expression(t, lc_str_of(function->example.sql));
}

const fuzz_target expression_target = {"expression", run_expression, seed_expressions, SHAPE_SQL, 1,
                                       512};
