#include "swept.h"

#include "support.h"

#define ROWS(table) "SELECT * FROM " table " ORDER BY ALL"
#define NAMES                                                                          \
    "SELECT table_schema, table_name FROM information_schema.tables UNION ALL SELECT " \
    "schema_name, '' FROM information_schema.schemata ORDER BY ALL"
#define LAST_OPERATION "SELECT operation FROM (DESCRIBE HISTORY u LIMIT 1)"

const swept other_statements[] = {
    {"CREATE TABLE n (a INT NOT NULL, b INT GENERATED ALWAYS AS (a + 1))", ROWS("n"), true},
    {"CREATE TABLE n AS SELECT * FROM u", ROWS("n"), true,
     "CREATE OR REPLACE TABLE n AS SELECT * FROM u"},
    {"CREATE OR REPLACE TABLE u AS SELECT 'x' AS s", ROWS("u")},
    {"CREATE TABLE delta.`sim://n` SHALLOW CLONE u", ROWS("delta.`sim://n`")},
    {"CREATE TABLE delta.`sim://n` DEEP CLONE u", ROWS("delta.`sim://n`")},
    {"CONVERT TO DELTA parquet.`sim://plain`", ROWS("delta.`sim://plain`")},
    {"CREATE TABLE n USING JSON LOCATION 'sim://landing'", ROWS("n")},
    {"CREATE VIEW n AS SELECT v FROM u", ROWS("n")},
    {"CREATE SCHEMA n", NAMES},
    {"ALTER VIEW w AS SELECT 2 AS v", ROWS("w")},
    {"ALTER TABLE u RENAME TO n", NAMES},
    {"DROP TABLE u", NAMES},
    {"DROP VIEW w", NAMES},
    {"DROP SCHEMA s CASCADE", NAMES},
    {"INSERT WITH SCHEMA EVOLUTION INTO u BY NAME SELECT 5 AS v, 'x' AS s", ROWS("u")},
    {"ALTER TABLE u ADD COLUMN s STRING", ROWS("u")},
    {"ALTER TABLE u ADD CONSTRAINT c CHECK (v > 0)", LAST_OPERATION},
    {"ALTER TABLE u SET TBLPROPERTIES (delta.enableRowTracking = true)", LAST_OPERATION},
    {"ALTER TABLE u CLUSTER BY (v)", LAST_OPERATION},
    {"ALTER TABLE u DROP FEATURE deletionVectors", ROWS("u"), true, "SELECT 1"},
    {"COMMENT ON TABLE u IS 'x'", LAST_OPERATION},
    {"FSCK REPAIR TABLE u", ROWS("u")},
    {"GENERATE symlink_format_manifest FOR TABLE src", .has_stages = true},
    {"ANALYZE TABLE u COMPUTE STATISTICS FOR ALL COLUMNS", .has_stages = true},
    {"COPY INTO copied FROM 'sim://landing' FILEFORMAT = JSON", ROWS("copied"), true},
    {"load", ROWS("copied")},
    {"stream", ROWS("sink"), true},
    {"pipeline", "SELECT * FROM flowed, total ORDER BY ALL", true},
    /* These only read. */
    {"SELECT a.v, count(*), rank() OVER (ORDER BY a.v) FROM u a JOIN w b ON a.v >= b.v GROUP BY 1 "
     "ORDER BY 1"},
    {"SELECT v, _change_type FROM table_changes('src', 1) ORDER BY ALL"},
    {"SELECT * FROM read_files('sim://landing', format => 'json') ORDER BY ALL"},
    {"SELECT * FROM u VERSION AS OF 0 ORDER BY ALL"},
    {"VERIFY TABLE u DEEP"},
    {"INSPECT TABLE u"},
    {"DESCRIBE HISTORY u; DESCRIBE DETAIL u; DESCRIBE EXTENDED u"},
    {"SHOW TABLES; SHOW CREATE TABLE u; SHOW TBLPROPERTIES u"},
    {"EXPLAIN ANALYZE SELECT * FROM u"},
    {"USE s; SET TIME ZONE 'UTC'; CREATE TEMPORARY VIEW x AS SELECT * FROM inner_table; RESET"},
    {"BEGIN; DELETE FROM u WHERE v = 2; ROLLBACK", ROWS("u")},
};
const size_t other_statement_count = LC_COUNT(other_statements);

static lochan_status load(party *by)
{
    lochan_table *table = NULL;
    lochan_error_free(LC_MOVE(&by->error));
    lochan_status status =
        lochan_table_open(by->connection, "copied", &table, &by->error)
            ?: lochan_table_load(by->connection, table, (const char *[]){"sim://landing"}, 1, NULL,
                                 NULL, NULL, &by->error);
    lochan_table_close(table);
    return status;
}

lochan_status swept_run(party *by, const char *text)
{
    if (strcmp(text, "load") == 0)
        return load(by);
    if (strcmp(text, "pipeline") == 0)
        return party_run_pipeline(by, "sim://flows.sql");
    return strcmp(text, "stream") == 0 ? party_stream(by, "src", "sink")
                                       : party_run(by, "%s", text);
}

static void run(party *by, const char *text)
{
    if (swept_run(by, text))
        fail_msg("%s: %s", text, by->error->message);
}

/* Each stream has taken one batch, and has another to take. */
static void add_others(party *maker)
{
    world *in = maker->world;
    lochan_result *rows;
    world_put(in, "sim://landing/1.json", "{\"v\":1}\n");
    world_put(in, "sim://flows.sql",
              "CREATE STREAMING TABLE flowed AS SELECT * FROM STREAM src;"
              "CREATE MATERIALIZED VIEW total AS SELECT sum(v) AS s FROM flowed");
    run(maker,
        "CREATE TABLE u TBLPROPERTIES (delta.enableDeletionVectors = true) AS "
        "SELECT id AS v FROM range(4); DELETE FROM u WHERE v = 0;"
        "CREATE VIEW w AS SELECT 1 AS v; CREATE SCHEMA s;"
        "CREATE TABLE s.inner_table AS SELECT 1 AS v;"
        "CREATE TABLE src (v BIGINT) TBLPROPERTIES (delta.enableChangeDataFeed = true);"
        "CREATE TABLE sink (v BIGINT); CREATE TABLE copied (v BIGINT);"
        "INSERT INTO src VALUES (1); COPY INTO copied FROM 'sim://landing' FILEFORMAT = JSON");
    run(maker, "stream");
    run(maker, "pipeline");
    run(maker, "INSERT INTO src VALUES (2)");
    world_put(in, "sim://landing/2.json", "{\"v\":2}\n");
    assert_false(lochan_sql(maker->connection, "SELECT 1 AS v", NULL, &rows, NULL));
    assert_false(lochan_result_save(rows, "sim://plain/a.parquet", NULL));
    lochan_result_close(rows);
}

world swept_world(unsigned features, bool has_others)
{
    const step steps[] = {step_make(STEP_INSERT, 1, 2, 10), step_make(STEP_INSERT, 1, 3, 20),
                          step_make(STEP_INSERT, 4, 5, 30), step_make(STEP_INSERT, 2, 6, 40),
                          step_make(STEP_DELETE, 6, 0, 0)};
    world made = world_make(features);
    party maker;
    party_open(&maker, &made);
    if (has_others) {
        add_others(&maker);
    } else {
        model_create(&maker, features);
        for (size_t i = 0; i < LC_COUNT(steps); i++)
            run(&maker, steps[i].sql);
    }
    party_close(&maker);
    made.now += INT64_C(40) * 24 * 3600 * 1000000;
    return made;
}
