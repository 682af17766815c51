/* test_parts.c: another engine, which copies a table by reading its splits and writing parts. */
#include "lochan.h"
#include "support.h"

enum { MOST_PARTS = 8 };

#define DONE(call) assert_int_equal(call, LOCHAN_OK)

static const char schema[] =
    "{\"type\":\"struct\",\"fields\":["
    "{\"name\":\"id\",\"type\":\"long\",\"nullable\":true,\"metadata\":{}},"
    "{\"name\":\"p\",\"type\":\"long\",\"nullable\":true,\"metadata\":{}}]}";

typedef struct {
    lochan_engine *engine;
    lochan_connection *connection;
    lochan_table *source, *target;
    lochan_result *plan, *parts[MOST_PARTS];
    lochan_bytes outcomes[MOST_PARTS];
    size_t count;
} job;

static void job_release(job *self)
{
    for (size_t i = 0; i < self->count; i++)
        lochan_result_close(self->parts[i]);
    lochan_result_close(self->plan);
    lochan_table_close(self->source);
    lochan_table_close(self->target);
    lochan_connection_close(self->connection);
    lochan_engine_close(self->engine);
}

static void run(job *self, const char *sql)
{
    DONE(lochan_sql(self->connection, sql, NULL, NULL, NULL));
}

static void start(const fixture *f, job *self)
{
    lochan_connection_options where = {sizeof where, f->folder};
    lochan_write_options write = {sizeof write, "overwrite"};
    DONE(lochan_engine_open(NULL, &self->engine, NULL));
    DONE(lochan_connection_open(self->engine, &where, &self->connection, NULL));
    run(self, "CREATE TABLE s PARTITIONED BY (p) TBLPROPERTIES (delta.enableDeletionVectors = true,"
              "delta.enableChangeDataFeed = true) AS SELECT id, id % 3 p FROM range(30);"
              "DELETE FROM s WHERE id >= 10;"
              "CREATE TABLE t PARTITIONED BY (p) AS VALUES (100L, 0L), (1000L, 9L) AS v(id, p);"
              "SET spark.sql.sources.partitionOverwriteMode = dynamic");
    DONE(lochan_table_open(self->connection, "s", &self->source, NULL));
    DONE(lochan_table_open(self->connection, "t", &self->target, NULL));
    DONE(lochan_parts_plan(self->connection, self->target, schema, &write, &self->plan, NULL));
}

/* Takes the splits. */
static void write_parts(job *self, lochan_result *splits, const char *filter)
{
    lochan_scan_options scan = {sizeof scan, (const char *[]){"id", "p"}, 2, filter};
    struct ArrowArray batch;
    DONE(lochan_result_next(splits, &batch, NULL));
    lochan_result_close(splits);
    assert_in_range(batch.length, 2, MOST_PARTS);
    const int32_t *offsets = batch.children[0]->buffers[1];
    const char *bytes = batch.children[0]->buffers[2];
    for (size_t i = 0; i < (size_t)batch.length; i++, self->count++) {
        lochan_bytes split = {bytes + offsets[i], (size_t)(offsets[i + 1] - offsets[i])};
        lochan_result *rows;
        struct ArrowArrayStream stream;
        DONE(lochan_split_scan(self->connection, split, &scan, &rows, NULL));
        lochan_result_stream(rows, &stream);
        lochan_result_close(rows);
        DONE(lochan_parts_write(self->connection, lochan_result_outcome(self->plan), &stream, NULL,
                                &self->parts[i], NULL));
        self->outcomes[i] = lochan_result_outcome(self->parts[i]);
    }
    batch.release(&batch);
}

static void commit_and_check(job *self)
{
    lochan_bytes plan = lochan_result_outcome(self->plan);
    for (int i = 0; i < 2; i++)
        DONE(lochan_parts_commit(self->connection, self->target, plan, self->outcomes, self->count,
                                 NULL, NULL, NULL));
    DONE(lochan_parts_abort(self->connection, plan, NULL));
    run(self, "SELECT assert_true(count(*) = 6 AND sum(id) = 1035) FROM t");
}

static const lochan_split_options finely = {sizeof finely, MOST_PARTS};

static void a_version_is_copied(void **state)
{
    SCOPED(job) self = {0};
    lochan_snapshot *snapshot;
    lochan_result *splits;
    start(*state, &self);
    DONE(lochan_table_snapshot(self.connection, self.source, NULL, &snapshot, NULL));
    DONE(lochan_snapshot_split(self.connection, snapshot, NULL, &finely, &splits, NULL));
    lochan_snapshot_close(snapshot);
    write_parts(&self, splits, "id >= 5");
    commit_and_check(&self);
}

static void a_batch_of_changes_is_copied(void **state)
{
    SCOPED(job) self = {0};
    lochan_pair feed[] = {{"readChangeFeed", "true"}, {"startingVersion", "0"}};
    lochan_stream_options options = {sizeof options, feed, LC_COUNT(feed)};
    lochan_stream *stream;
    lochan_result *splits;
    const char *batch;
    start(*state, &self);
    DONE(lochan_stream_open(self.connection, self.source, &options, &stream, NULL));
    DONE(lochan_stream_pass(self.connection, stream, &batch, NULL));
    DONE(lochan_stream_split(self.connection, stream, batch, &finely, &splits, NULL));
    DONE(lochan_stream_pass(self.connection, stream, &batch, NULL));
    assert_null(batch);
    lochan_stream_close(stream);
    write_parts(&self, splits, "id BETWEEN 5 AND 9 AND _change_type = 'insert'");
    commit_and_check(&self);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_version_is_copied),
        TEST(a_batch_of_changes_is_copied),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
