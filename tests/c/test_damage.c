/* Damages each file of a warehouse in turn: a flipped bit, a byte replaced, or the end cut off.
 * Every query must then give what it gave before, or fail; and so too after a statement that
 * carries the table's contents into new files.
 *
 * Only a seeded part of the bytes is tried, unless LOCHAN_STRIDE is 1. */
#include <stdio.h>
#include <stdlib.h>

#include "support.h"
#include "swept.h"

enum { MOST_QUERIES = 6 };

typedef struct {
    const char *queries[MOST_QUERIES];
    const char *rewrite;  /* changes no answer */
    const char *run;      /* optional, as swept_run takes it: comes before the queries */
    const char *only;     /* if set, a part of the name of each file to damage */
    const char *files[8]; /* parts of names that must be met */
    uint64_t stride;
    world world;
    char *answers[MOST_QUERIES];
    int tries, refusals, faults;
} subject;

typedef enum { FLIP_A_BIT, REPLACE_A_BYTE, CUT } harm;

static void run(party *maker, const char *sql)
{
    if (swept_run(maker, sql))
        fail_msg("%s: %s", sql, maker->error->message);
}

static void ask_all(subject *self, party *reader, const char *what)
{
    for (size_t i = 0; i < MOST_QUERIES && self->queries[i]; i++) {
        if (party_run(reader, "%s", self->queries[i]))
            self->refusals++;
        else if (strcmp(reader->rows, self->answers[i]) != 0 && ++self->faults <= 10)
            print_error("%s: %s gave\n%sand not\n%s", what, self->queries[i], reader->rows,
                        self->answers[i]);
    }
}

static void try_once(subject *self, size_t file, harm kind, size_t at)
{
    char what[400];
    party reader;
    world copy = world_copy(&self->world);
    world_object *victim = &copy.objects[file];
    uint8_t mask = (uint8_t)(kind == FLIP_A_BIT ? 1u << world_random(&self->world, 8)
                                                : 1 + world_random(&self->world, 255));
    if (kind == CUT)
        victim->size = at;
    else
        victim->bytes[at] = (char)(victim->bytes[at] ^ mask);
    (void)snprintf(what, sizeof what, "%s, harm %d at byte %zu, mask %02x", victim->name, kind, at,
                   mask);
    party_open(&reader, &copy);
    if (self->run && swept_run(&reader, self->run))
        self->refusals++;
    else
        ask_all(self, &reader, what);
    if (self->rewrite && party_run(&reader, "%s", self->rewrite) == LOCHAN_OK)
        ask_all(self, &reader, what);
    party_close(&reader);
    world_release(&copy);
    self->tries++;
}

static void damage_file(subject *self, size_t file, uint64_t stride)
{
    const world_object *victim = &self->world.objects[file];
    bool is_text = victim->size && victim->bytes[0] == '{';
    for (harm kind = FLIP_A_BIT; kind <= CUT; kind++) {
        uint64_t gap = kind == FLIP_A_BIT || stride == 1 ? stride : 4 * stride;
        for (size_t at = world_random(&self->world, gap); at < victim->size; at += gap)
            try_once(self, file, kind, at);
    }
    /* What is left of these is well-formed. */
    for (size_t at = 1; is_text && at < victim->size; at++)
        if (victim->bytes[at - 1] == '\n')
            try_once(self, file, CUT, at);
}

static bool has_file(const world *in, const char *part)
{
    for (size_t i = 0; i < in->count; i++)
        if (strstr(in->objects[i].name, part))
            return true;
    return false;
}

/* Closes the maker. */
static void damage_all(subject *self, party *maker)
{
    party_close(maker);
    world copy = world_copy(&self->world);
    party_open(maker, &copy);
    if (self->run)
        run(maker, self->run);
    for (size_t i = 0; i < MOST_QUERIES && self->queries[i]; i++) {
        run(maker, self->queries[i]);
        assert_true(*maker->rows);
        self->answers[i] = strdup(maker->rows);
    }
    party_close(maker);
    world_release(&copy);
    for (const char *const *part = self->files; *part; part++)
        if (!has_file(&self->world, *part))
            fail_msg("there is no file with %s in its name", *part);
    self->world.seed += number_from_environment("LOCHAN_SEED", 0);
    for (size_t file = 0; file < self->world.count; file++)
        if (!self->only || strstr(self->world.objects[file].name, self->only))
            damage_file(self, file, number_from_environment("LOCHAN_STRIDE", self->stride));
    print_message("%d kinds of damage, %d refusals, %d wrong answers\n", self->tries,
                  self->refusals, self->faults);
    for (size_t i = 0; i < MOST_QUERIES; i++)
        free(self->answers[i]);
    world_release(&self->world);
    assert_int_equal(self->faults, 0);
    assert_true(self->refusals > 0);
}

/* Versions 1 to 8, with checkpoints at 3 and 6. */
static void damage_model(subject *self, unsigned features)
{
    const step steps[] = {step_make(STEP_INSERT, 1, 3, 10), step_make(STEP_INSERT, 2, 4, 20),
                          step_make(STEP_INSERT, 5, 6, 30), step_make(STEP_DELETE, 3, 0, 0),
                          step_make(STEP_UPDATE, 2, 0, 0),  step_make(STEP_INSERT, 7, 9, 40),
                          step_make(STEP_UPSERT, 7, 0, 50), step_make(STEP_INSERT, 8, 11, 60)};
    table_model rows = {0};
    party maker;
    self->world = world_make(features);
    party_open(&maker, &self->world);
    model_create(&maker, features);
    for (size_t i = 0; i < LC_COUNT(steps); i++) {
        run(&maker, steps[i].sql);
        rows = step_apply(&steps[i], &rows, NULL);
    }
    run(&maker, MODEL_QUERY);
    assert_true(model_matches(&rows, maker.rows));
    damage_all(self, &maker);
}

#define FILTERED "SELECT k, v FROM t WHERE k IN (4, 9) OR v = 60 ORDER BY k"
#define FROM_THE_LOG "SELECT count(*), min(k), max(v) FROM t"
#define EARLIER "SELECT * FROM t VERSION AS OF 4 ORDER BY k"

static void a_plain_table(void **state)
{
    (void)state;
    damage_model(&(subject){{MODEL_QUERY, FILTERED, FROM_THE_LOG, EARLIER},
                            "OPTIMIZE t", /* and version 9 has a checkpoint */
                            .files = {".checkpoint.parquet", ".crc", "_last_checkpoint"},
                            .stride = 199},
                 0);
}

static void a_table_with_every_feature(void **state)
{
    (void)state;
    damage_model(&(subject){{MODEL_QUERY, FILTERED, FROM_THE_LOG, EARLIER,
                             "SELECT * FROM table_changes('t', 1, 8) ORDER BY ALL"},
                            "OPTIMIZE t",
                            .files = {"deletion_vector", "_change_data", "_sidecars"},
                            .stride = 499},
                 (1 << MODEL_FEATURES) - 1);
}

/* The update copies the other columns, with their indexes and filters. */
static void pages_and_their_index(void **state)
{
    (void)state;
    party maker;
    subject self = {{"SELECT count(*), sum(a), sum(b) FROM t WHERE a = 2",
                     "SELECT count(*), sum(a), sum(b) FROM t WHERE b = 1",
                     "SELECT a, b FROM t LIMIT 1 OFFSET 25000"},
                    "UPDATE t SET n = 1",
                    .only = ".parquet",
                    .stride = 17,
                    world_make(1)};
    party_open(&maker, &self.world);
    run(&maker, "CREATE TABLE t AS SELECT id DIV 15000 AS a, id DIV 22000 AS b, 0 AS n "
                "FROM range(45000)");
    damage_all(&self, &maker);
}

static void bloom_filters(void **state)
{
    (void)state;
    party maker;
    subject self = {{"SELECT k FROM t WHERE k = 3", "SELECT k FROM t WHERE k = 30",
                     "SELECT k FROM t WHERE s = 's7'", "SELECT k FROM t WHERE s = 's18'"},
                    "UPDATE t SET n = 1",
                    .only = ".parquet",
                    .stride = 7,
                    world_make(2)};
    party_open(&maker, &self.world);
    run(&maker, "CREATE TABLE t TBLPROPERTIES (lochan.bloomFilterColumns = 'k,s') AS "
                "SELECT id * 3 AS k, 's' || id AS s, 0 AS n FROM range(20)");
    damage_all(&self, &maker);
}

static void an_erased_table(void **state)
{
    (void)state;
    party maker;
    subject self = {{MODEL_QUERY, FROM_THE_LOG}, .stride = 199, world_make(3)};
    party_open(&maker, &self.world);
    model_create(&maker, 0);
    run(&maker, step_make(STEP_INSERT, 1, 2, 10).sql);
    run(&maker, step_make(STEP_ERASE, 1, 0, 0).sql);
    run(&maker, "ANALYZE TABLE t COMPUTE STATISTICS FOR ALL COLUMNS");
    damage_all(&self, &maker);
}

static void the_catalog(void **state)
{
    (void)state;
    party maker;
    subject self = {{"SELECT * FROM t1", "SELECT * FROM v3", "SELECT * FROM v14"},
                    .only = "_lochan/catalog",
                    .files = {"state.json"},
                    .stride = 41,
                    world_make(4)};
    party_open(&maker, &self.world);
    run(&maker, "CREATE TABLE t1 AS SELECT 1 AS k; CREATE TABLE t3 AS SELECT 3 AS k");
    for (int i = 0; i < 15; i++)
        assert_int_equal(party_run(&maker, "CREATE VIEW v%d AS SELECT k + 1234567 AS k FROM t1", i),
                         LOCHAN_OK);
    damage_all(&self, &maker);
}

/* The next run must take just what is new, or fail. */
static void damage_progress(const char *text, const char *query, const char *folder,
                            const char *file)
{
    party maker;
    subject self = {{query}, .run = text, folder, {file}, .stride = 23, swept_world(0, true)};
    party_open(&maker, &self.world);
    damage_all(&self, &maker);
}

static void the_records_of_streams(void **state)
{
    (void)state;
    damage_progress("stream", "SELECT * FROM sink ORDER BY v", "/sink/_lochan/", "/streams/");
    damage_progress("COPY INTO copied FROM 'sim://landing' FILEFORMAT = JSON",
                    "SELECT * FROM copied ORDER BY v", "/copied/_lochan/", "/streams/");
    damage_progress("pipeline", "SELECT * FROM flowed ORDER BY v", "/flowed/_lochan/", "/streams/");
}

static void the_state_of_an_aggregate(void **state)
{
    (void)state;
    party maker;
    subject self = {{"SELECT * FROM total ORDER BY odd"},
                    .run = "pipeline",
                    "/total/_lochan/",
                    {"/_lochan/aggregate/"},
                    .stride = 23,
                    world_make(5)};
    world_put(&self.world, "sim://flows.sql",
              "CREATE STREAMING TABLE total AS SELECT id % 2 AS odd, count(*) AS n, sum(id) AS s "
              "FROM STREAM src GROUP BY 1");
    party_open(&maker, &self.world);
    run(&maker, "CREATE TABLE src AS SELECT * FROM range(5)");
    run(&maker, "pipeline");
    run(&maker, "INSERT INTO src VALUES (100)");
    damage_all(&self, &maker);
}

static void a_compaction_that_stands_for_commits(void **state)
{
    (void)state;
    party maker;
    lochan_table *table;
    lochan_snapshot *snapshot;
    subject self = {{"SELECT * FROM t ORDER BY id", "SELECT count(*), max(id) FROM t",
                     "SELECT id FROM t WHERE id = 12"},
                    .only = ".compacted.json",
                    {".compacted.json"},
                    .stride = 11,
                    world_make(6)};
    party_open(&maker, &self.world);
    run(&maker, "CREATE TABLE t AS SELECT * FROM range(3); INSERT INTO t VALUES (12);"
                "DELETE FROM t WHERE id = 1; INSERT INTO t VALUES (13); INSERT INTO t VALUES (14)");
    assert_false(lochan_table_open(maker.connection, "t", &table, NULL));
    assert_false(lochan_table_snapshot(maker.connection, table, NULL, &snapshot, NULL));
    assert_false(lochan_snapshot_compact_log(maker.connection, snapshot, 1, 3, NULL));
    assert_false(
        lochan_file_remove(maker.connection, table, "_delta_log/00000000000000000002.json", NULL));
    lochan_snapshot_close(snapshot);
    lochan_table_close(table);
    damage_all(&self, &maker);
}

int main(int count, char **arguments)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_plain_table),
                                       cmocka_unit_test(a_table_with_every_feature),
                                       cmocka_unit_test(pages_and_their_index),
                                       cmocka_unit_test(bloom_filters),
                                       cmocka_unit_test(an_erased_table),
                                       cmocka_unit_test(the_catalog),
                                       cmocka_unit_test(the_records_of_streams),
                                       cmocka_unit_test(the_state_of_an_aggregate),
                                       cmocka_unit_test(a_compaction_that_stands_for_commits)};
    if (count > 1)
        cmocka_set_test_filter(arguments[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
