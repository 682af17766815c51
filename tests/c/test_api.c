/* test_api.c: the public interface, as an embedder uses it. */
#include "lochan.h"
#include "session/session.h"
#include "support.h"

typedef struct {
    fixture *f;
    lochan_engine *engine;
    lochan_connection *connection;
    int notices, commits_allowed, releases;
} client;

static void count_notice(void *user, lochan_severity severity, const char *message)
{
    ((client *)user)->notices += severity == LOCHAN_NOTICE && strstr(message, "created");
}

static bool guard_commits(void *user, uint64_t done, uint64_t total)
{
    return !done && !total && !((client *)user)->commits_allowed;
}

static void count_release(void *user)
{
    ((client *)user)->releases++;
}

static void connect_to(fixture *f, uint64_t memory_limit, client *self)
{
    *self = (client){f, .commits_allowed = 1};
    lochan_engine_options engine = {sizeof engine, 3, memory_limit};
    lochan_connection_options options = {sizeof options, f->folder, count_notice,
                                         guard_commits,  self,      count_release};
    assert_int_equal(lochan_engine_open(&engine, &self->engine, NULL), LOCHAN_OK);
    assert_int_equal(lochan_connection_open(self->engine, &options, &self->connection, NULL),
                     LOCHAN_OK);
}

static void client_release(client *self)
{
    lochan_connection_close(self->connection);
    lochan_engine_close(self->engine);
}

/* The rest of a result as CSV, or the class of its error. Closes it. */
static const char *read_out(fixture *f, lochan_result *result, lochan_error *error)
{
    SCOPED(lc_bytes) all = lc_bytes_make(f->cx);
    const char *text;
    for (size_t size = 1;
         size && !error && !lochan_result_next_text(result, "csv", &text, &size, &error);)
        lc_bytes_add(&all, text, size);
    if (error) {
        all.size = 0;
        lc_bytes_add_text(&all, error->error_class);
    }
    OK(lc_bytes_keep(f->cx, &all, &f->arena, &text));
    lochan_error_free(error);
    lochan_result_close(result);
    return text;
}

static const char *run_with(const client *self, const char *sql, const lochan_sql_options *options)
{
    lochan_result *result = NULL;
    lochan_error *error = NULL;
    lochan_sql(self->connection, sql, options, &result, &error);
    return read_out(self->f, result, error);
}

static const char *run(const client *self, const char *sql)
{
    return run_with(self, sql, NULL);
}

static void stream_of(const client *self, const char *sql, struct ArrowArrayStream *stream)
{
    lochan_result *result;
    assert_int_equal(lochan_sql(self->connection, sql, NULL, &result, NULL), LOCHAN_OK);
    lochan_result_stream(result, stream);
    lochan_result_close(result);
}

static void a_stream_is_written_and_scanned(void **state)
{
    SCOPED(client) self = {0};
    connect_to(*state, 0, &self);
    lochan_table *table;
    lochan_result *result;
    struct ArrowArrayStream rows;
    lochan_write_options write = {sizeof write, .partition_by = (const char *[]){"odd"},
                                  .partition_by_count = 1};
    assert_int_equal(lochan_table_open(self.connection, "numbers", &table, NULL), LOCHAN_OK);
    for (int64_t version = 0; version < 2; version++) {
        stream_of(&self, "SELECT id, id % 2 = 1 AS odd FROM range(5)", &rows);
        assert_int_equal(lochan_table_write(self.connection, table, &rows, &write, &result, NULL),
                         LOCHAN_OK);
        const lochan_commit *commit = lochan_result_commit(result);
        assert_true(commit->version == version && commit->created == !version &&
                    commit->rows == 5 && commit->files == 2);
        assert_null(rows.release);
        lochan_result_close(result);
    }
    assert_int_equal(self.notices, 2);
    assert_string_equal(run(&self, "SELECT count(*) AS n FROM numbers"), "n\n10\n");

    lochan_snapshot *snapshot;
    lochan_scan_options scan = {sizeof scan,
                                (const char *[]){"ID"},
                                1,
                                "odd AND id > :least",
                                &(lochan_parameter){"least", "1", 1, "INT"},
                                1};
    assert_int_equal(lochan_table_snapshot(self.connection, table,
                                           &(lochan_as_of){LOCHAN_AT_VERSION, 0}, &snapshot, NULL),
                     LOCHAN_OK);
    assert_non_null(strstr(lochan_snapshot_json(snapshot), "\"partitionColumns\":[\"odd\"]"));
    assert_int_equal(lochan_snapshot_scan(self.connection, snapshot, &scan, &result, NULL),
                     LOCHAN_OK);
    lochan_snapshot_close(snapshot);
    lochan_table_close(table);
    assert_string_equal(read_out(self.f, result, NULL), "id\n3\n");
}

static void handles_close_in_any_order(void **state)
{
    client self;
    struct ArrowArrayStream stream;
    struct ArrowArray batch;
    connect_to(*state, 0, &self);
    stream_of(&self, "SELECT id FROM range(1000000)", &stream);
    client_release(&self);
    assert_int_equal(stream.get_next(&stream, &batch), 0);
    assert_int_equal(self.releases, 0);
    stream.release(&stream);
    assert_int_equal(self.releases, 1);
    assert_int_equal(((const int64_t *)batch.children[0]->buffers[1])[7], 7);
    batch.release(&batch);
}

static void an_input_serves_every_statement_and_is_always_taken(void **state)
{
    SCOPED(client) self = {0};
    struct ArrowArrayStream rows;
    lochan_sql_options options = {sizeof options, .inputs = &(lochan_input){"given", &rows},
                                  .input_count = 1};
    connect_to(*state, 0, &self);
    stream_of(&self, "SELECT id FROM range(2)", &rows);
    assert_string_equal(
        run_with(
            &self,
            "CREATE TABLE t AS SELECT * FROM given; SELECT * FROM t UNION ALL SELECT * FROM given",
            &options),
        "id\n0\n1\n0\n1\n");
    stream_of(&self, "SELECT 1", &rows);
    assert_string_equal(run_with(&self, "SELEC", &options), "PARSE_SYNTAX_ERROR");
    assert_null(rows.release);
}

static void cancelling_commits_nothing_and_spares_later_calls(void **state)
{
    SCOPED(client) self = {0};
    connect_to(*state, 0, &self);
    assert_string_equal(run(&self, "CREATE TABLE t (id BIGINT)"), "");
    self.commits_allowed = 0;
    assert_string_equal(run(&self, "INSERT INTO t VALUES (1)"), "CANCELLED");
    self.commits_allowed = 1;

    lochan_result *open;
    assert_int_equal(lochan_sql(self.connection, "SELECT * FROM range(10)", NULL, &open, NULL),
                     LOCHAN_OK);
    lochan_connection_interrupt(self.connection);
    assert_string_equal(read_out(self.f, open, NULL), "CANCELLED");
    assert_string_equal(run(&self, "SELECT count(*) AS n FROM t"), "n\n0\n");
}

static void options_of_other_releases(void **state)
{
    (void)state;
    struct {
        lochan_engine_options known;
        int64_t later;
    } options = {{sizeof options, 1}};
    lochan_engine *engine;
    assert_int_equal(lochan_engine_open(&options.known, &engine, NULL), LOCHAN_OK);
    lochan_engine_close(engine);
    options.later = 1;
    assert_int_equal(lochan_engine_open(&options.known, &engine, NULL), LOCHAN_UNSUPPORTED);
    options.known = (lochan_engine_options){offsetof(lochan_engine_options, memory_limit), 1, 5};
    assert_int_equal(lochan_engine_open(&options.known, &engine, NULL), LOCHAN_OK);
    lochan_engine_close(engine);
    assert_int_equal(lochan_engine_open(&(lochan_engine_options){0}, &engine, NULL),
                     LOCHAN_INVALID);
    assert_int_equal(lochan_sql(NULL, "SELECT 1", NULL, NULL, NULL), LOCHAN_INVALID);
}

static void a_count_without_its_list_is_refused(void **state)
{
    SCOPED(client) self = {0};
    connect_to(*state, 0, &self);
    const size_t size = sizeof(lochan_sql_options), write_size = sizeof(lochan_write_options);
    const lochan_sql_options wrong[] = {
        {size, .parameter_count = 1},
        {size, .input_count = 1},
        {size, .expression_count = 1},
        {size, .write = &(lochan_write_options){write_size, .app_version_count = 1}},
        {size, .write = &(lochan_write_options){write_size, .column_count = 1}},
        {size, .write = &(lochan_write_options){write_size, .encoding_count = 1}},
    };
    for (size_t i = 0; i < LC_COUNT(wrong); i++)
        assert_int_equal(lochan_sql(self.connection, "SELECT 1", &wrong[i], NULL, NULL),
                         LOCHAN_INVALID);
}

static size_t files_in(fixture *f)
{
    lc_entries entries = {0};
    OK(f->store->list(f->cx, f->store, f->folder, (lc_list_options){.recursive = true}, &f->arena,
                      &entries));
    return entries.count;
}

/* Gives a statement a little more memory each time, until it succeeds. */
static void running_out_of_memory_changes_nothing(void **state)
{
    fixture *f = *state;
    SCOPED(client) self = {0};
    connect_to(f, 64 << 20, &self);
    write_file(
        f, "in.jsonl",
        LC_STR("{\"k\": \"a\", \"v\": [1, 2]}\n{\"k\": \"a long key, not inline\", \"v\": []}\n"));
    const char *view;
    OK(lc_arena_printf(f->cx, &f->arena, &view,
                       "CREATE TEMPORARY VIEW f AS SELECT * FROM read_files('%s/in.jsonl')",
                       f->folder));
    assert_string_equal(run(&self, view), "");
    assert_string_equal(run(&self, "CREATE TABLE t PARTITIONED BY (k) AS SELECT * FROM f"), "");

    static const char *const cases[][2] = {
        {"INSERT INTO t SELECT * FROM f", ""},
        {"SELECT k, count(DISTINCT v) AS n, max(v[0]) AS m FROM t WHERE k < 'a l' GROUP BY k ORDER "
         "BY k",
         "k,n,m\na,1,1\n"},
        {"SELECT count(*) AS n FROM t", "n\n4\n"},
    };
    lc_memory *memory = ((lc_engine *)self.engine)->runtime.memory;
    for (size_t i = 0; i < LC_COUNT(cases); i++) {
        size_t files = files_in(f), failures = 0;
        const char *outcome;
        for (size_t room = 0;; room += 64 + room / 32, failures++) {
            assert_string_equal(run(&self, "SET lochan.skipping = true"),
                                ""); /* frees the catalog */
            size_t before = lc_memory_used(memory);
            void *hog = lc_memory_alloc(memory, lc_memory_limit(memory) - before - room - 128);
            outcome = run(&self, cases[i][0]);
            lc_drop(hog);
            if (strcmp(outcome, "OUT_OF_MEMORY") != 0)
                break;
            assert_string_equal(run(&self, "SET lochan.skipping = true"), "");
            assert_int_equal(lc_memory_used(memory), before);
            assert_int_equal(files_in(f), files);
        }
        assert_string_equal(outcome, cases[i][1]);
        assert_true(failures > 10);
    }
}

static const char id_and_part[] =
    "{\"type\":\"struct\",\"fields\":["
    "{\"name\":\"id\",\"type\":\"long\",\"nullable\":true,\"metadata\":{}},"
    "{\"name\":\"p\",\"type\":\"integer\",\"nullable\":true,\"metadata\":{}}]}";

static void a_statement_takes_expressions_options_and_a_base(void **state)
{
    SCOPED(client) self = {0};
    connect_to(*state, 0, &self);
    lochan_table *table;
    lochan_result *result;
    lochan_snapshot *base, *after;
    assert_int_equal(lochan_table_open(self.connection, "t", &table, NULL), LOCHAN_OK);
    assert_int_equal(lochan_table_create(self.connection, table, id_and_part, NULL, NULL, NULL),
                     LOCHAN_OK);
    assert_string_equal(run(&self, "INSERT INTO t SELECT id, 0 FROM range(10)"), "");
    assert_int_equal(lochan_table_snapshot(self.connection, table, NULL, &base, NULL), LOCHAN_OK);

    lochan_app_version app = {"job", 1};
    lochan_write_options write = {sizeof write, .app_versions = &app, .app_version_count = 1};
    lochan_expression chosen = {"chosen", "\"id\" / 4 = 1 -- four rows", LOCHAN_DIALECT_DELTALAKE};
    lochan_input input = {"seen", .snapshot = base};
    lochan_sql_options options = {sizeof options,         .inputs = &input,      .input_count = 1,
                                  .expressions = &chosen, .expression_count = 1, .write = &write};
    const char *sql = "DELETE FROM seen WHERE :chosen";
    assert_int_equal(lochan_sql(self.connection, sql, &options, &result, NULL), LOCHAN_OK);
    assert_non_null(strstr(lochan_result_metrics(result), "\"numDeletedRows\":\"4\""));
    assert_int_equal(lochan_result_snapshot(result, &after, NULL), LOCHAN_OK);
    lochan_result_close(result);
    assert_int_equal(lochan_snapshot_version(after), 2);

    assert_string_equal(run_with(&self, "DELETE FROM t; DELETE FROM t", &options),
                        "INVALID_ARGUMENT");
    write = (lochan_write_options){sizeof write, "overwrite"};
    assert_string_equal(run_with(&self, sql, &options), "INVALID_ARGUMENT");
    write.mode = NULL;
    assert_int_equal(lochan_sql(self.connection, sql, &options, NULL, NULL), LOCHAN_CONFLICT);
    chosen.text = "false) OR (true";
    assert_string_equal(run_with(&self, sql, &options), "PARSE_SYNTAX_ERROR");
    assert_string_equal(run(&self, "SELECT count(*) AS n FROM t"), "n\n6\n");
    lochan_snapshot_close(base);
    lochan_snapshot_close(after);
    lochan_table_close(table);
}

static void files_are_added_and_metadata_changed(void **state)
{
    SCOPED(client) self = {0};
    connect_to(*state, 0, &self);
    lochan_connection *on = self.connection;
    lochan_table *table;
    lochan_snapshot *snapshot;
    lochan_write_options write = {sizeof write, .partition_by = (const char *[]){"p"},
                                  .partition_by_count = 1};
    assert_int_equal(lochan_table_open(on, "t", &table, NULL), LOCHAN_OK);
    assert_int_equal(lochan_table_create(on, table, "{", &write, NULL, NULL), LOCHAN_INVALID);
    assert_int_equal(lochan_table_create(on, table, id_and_part, &write, NULL, NULL), LOCHAN_OK);
    assert_int_equal(lochan_table_snapshot(on, table, NULL, &snapshot, NULL), LOCHAN_OK);
    assert_int_equal(lochan_snapshot_schema(on, snapshot, NULL, NULL), LOCHAN_INVALID);
    assert_int_equal(lochan_snapshot_app_version(on, snapshot, "a", NULL, NULL, NULL),
                     LOCHAN_INVALID);
    lochan_snapshot_close(snapshot);

    lochan_pair value = {"p", "1"};
    lochan_data_file file = {"a b.parquet", 100, 0, &value, 1, "{\"numRecords\":3}"};
    assert_int_equal(lochan_table_add_files(on, table, id_and_part, &file, 1, NULL, NULL, NULL),
                     LOCHAN_OK);
    file.path = "b.parquet";
    value.value = "one";
    assert_int_not_equal(lochan_table_add_files(on, table, id_and_part, &file, 1, NULL, NULL, NULL),
                         LOCHAN_OK);
    write = (lochan_write_options){sizeof write, "overwrite", .replace_where = "id = 1"};
    assert_int_equal(lochan_table_add_files(on, table, id_and_part, NULL, 0, &write, NULL, NULL),
                     LOCHAN_BAD_QUERY);
    assert_string_equal(run(&self, "SELECT count(*) AS n FROM t"), "n\n3\n");

    lochan_pair unit = {"unit", "\"m\""};
    lochan_alter_options changes = {sizeof changes, "named", .column = "id",
                                    .column_metadata = &unit, .column_metadata_count = 1};
    assert_int_equal(lochan_table_alter(on, table, &changes, NULL, NULL, NULL), LOCHAN_OK);
    assert_int_equal(lochan_table_snapshot(on, table, NULL, &snapshot, NULL), LOCHAN_OK);
    assert_non_null(strstr(lochan_snapshot_json(snapshot), "\"name\":\"named\""));
    assert_non_null(strstr(lochan_snapshot_json(snapshot), "\\\"unit\\\":\\\"m\\\""));
    lochan_snapshot_close(snapshot);
    lochan_table_close(table);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_stream_is_written_and_scanned),
        TEST(handles_close_in_any_order),
        TEST(an_input_serves_every_statement_and_is_always_taken),
        TEST(cancelling_commits_nothing_and_spares_later_calls),
        TEST(options_of_other_releases),
        TEST(a_count_without_its_list_is_refused),
        TEST(a_statement_takes_expressions_options_and_a_base),
        TEST(files_are_added_and_metadata_changed),
        TEST(running_out_of_memory_changes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
