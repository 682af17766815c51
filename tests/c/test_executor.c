/* test_executor.c: an embedder's executor, which runs tasks on a second engine. */
#include "lochan.h"
#include "support.h"

typedef struct {
    fixture *f;
    lochan_engine *engines[2];
    lochan_connection *driver, *worker;
    size_t tasks_run, fails_at; /* the number of the task that is lost; 0 for none */
    bool repeats;               /* each task is run and reported twice */
} cluster;

static lochan_status run_task(cluster *self, lochan_executor_call *call, lochan_bytes task)
{
    lochan_result *result;
    assert_int_equal(lochan_task_run(self->worker, task, NULL, &result, NULL), LOCHAN_OK);
    lochan_status status = ++self->tasks_run == self->fails_at
                               ? lochan_executor_fail(call, "the worker is gone")
                               : lochan_executor_report(call, lochan_result_outcome(result));
    lochan_result_close(result);
    return status;
}

static lochan_status run_backwards(void *user, lochan_executor_call *call,
                                   const lochan_bytes *tasks, size_t count)
{
    cluster *self = user;
    lochan_status status = LOCHAN_OK;
    for (size_t i = count * (1 + self->repeats); i-- > 0 && !status;)
        status = run_task(self, call, tasks[i % count]);
    return status;
}

static void cluster_release(cluster *self)
{
    lochan_connection_close(self->driver);
    lochan_connection_close(self->worker);
    for (size_t i = 0; i < LC_COUNT(self->engines); i++)
        lochan_engine_close(self->engines[i]);
}

/* The statement's rows as CSV without the header, or the class of its error. */
static const char *run(cluster *self, const char *sql, bool is_sent)
{
    lochan_executor executor = {sizeof executor, self, 3, run_backwards};
    lochan_write_options write = {sizeof write, .executor = is_sent ? &executor : NULL};
    lochan_result *result = NULL;
    lochan_error *error = NULL;
    SCOPED(lc_bytes) all = lc_bytes_make(self->f->cx);
    fixture *f = self->f;
    const char *text;
    lochan_sql(self->driver, sql,
               &(lochan_sql_options){sizeof(lochan_sql_options), .write = &write}, &result, &error);
    for (size_t size = 1; size && !error && lochan_result_column_count(result) &&
                          !lochan_result_next_text(result, "csv", &text, &size, &error);)
        lc_bytes_add(&all, text, size);
    lc_bytes_printf(&all, "%s%s", error || !all.size ? "\n" : "", error ? error->error_class : "");
    OK(lc_bytes_keep(f->cx, &all, &f->arena, &text));
    lochan_error_free(error);
    lochan_result_close(result);
    return strchr(text, '\n') + 1;
}

static void start(fixture *f, cluster *self)
{
    lochan_connection **connections[] = {&self->driver, &self->worker};
    lochan_connection_options options = {sizeof options, f->folder};
    *self = (cluster){f};
    for (size_t i = 0; i < LC_COUNT(connections); i++) {
        assert_int_equal(lochan_engine_open(NULL, &self->engines[i], NULL), LOCHAN_OK);
        assert_int_equal(lochan_connection_open(self->engines[i], &options, connections[i], NULL),
                         LOCHAN_OK);
    }
    assert_string_equal(run(self,
                            "CREATE TABLE t (id BIGINT, s STRING) TBLPROPERTIES ("
                            "delta.enableDeletionVectors = true, delta.enableRowTracking = true,"
                            "delta.enableChangeDataFeed = true);"
                            "SET spark.databricks.delta.optimize.maxFileSize = 8000",
                            false),
                        "");
    for (int i = 0; i < 6; i++)
        run(self, "INSERT INTO t SELECT id, md5(string(id)) FROM range(500)", false);
}

static size_t count_files(const cluster *self)
{
    lc_entries files = {0};
    fixture *f = self->f;
    OK(f->store->list(f->cx, f->store, f->folder, (lc_list_options){.recursive = true}, &f->arena,
                      &files));
    return files.count;
}

static const char totals[] = "SELECT count(*), sum(id), count(DISTINCT _metadata.row_id) FROM t";

static void outcomes_come_in_any_order_and_more_than_once(void **state)
{
    SCOPED(cluster) self = {0};
    start(*state, &self);
    self.repeats = true;
    assert_string_equal(run(&self, "DELETE FROM t WHERE id >= 400", true), "600\n");
    assert_string_equal(run(&self, "UPDATE t SET id = 0 WHERE id >= 100", true), "1800\n");
    assert_non_null(strstr(run(&self, "OPTIMIZE t ZORDER BY (id, s)", true), "numFilesAdded"));
    assert_string_equal(run(&self, "VERIFY TABLE t DEEP", true), "");
    assert_string_equal(run(&self, totals, false), "2400,29700,2400\n");
    assert_string_equal(run(&self, totals, true), "UNSUPPORTED_ON_EXECUTOR");
}

static void losing_any_task_leaves_the_table_and_its_folder_as_they_were(void **state)
{
    static const char *const statements[] = {"UPDATE t SET s = reverse(s) WHERE id % 2 = 0",
                                             "OPTIMIZE t ZORDER BY (id, s)"};
    SCOPED(cluster) self = {0};
    start(*state, &self);
    for (size_t i = 0; i < LC_COUNT(statements); i++) {
        size_t files = count_files(&self);
        for (self.fails_at = 1;; self.fails_at++) {
            self.tasks_run = 0;
            if (strcmp(run(&self, statements[i], true), "TASK_FAILED") != 0)
                break;
            assert_int_equal(count_files(&self), files);
        }
        assert_true(self.fails_at > 3 && count_files(&self) > files);
        assert_string_equal(run(&self, totals, false), "3000,748500,3000\n");
    }
}

static void files_are_loaded(void **state)
{
    SCOPED(cluster) self = {0};
    start(*state, &self);
    const char *paths[] = {write_file(*state, "0.json", LC_STR("{\"a\":1,\"b\":[{\"c\":1}]}")),
                           write_file(*state, "1.json", LC_STR("{\"b\":[{\"c\":2.5}]}"))};
    lochan_table *table;
    lochan_executor executor = {sizeof executor, &self, 4, run_backwards};
    lochan_write_options write = {sizeof write, .executor = &executor};
    assert_int_equal(lochan_table_open(self.driver, "u", &table, NULL), LOCHAN_OK);
    assert_int_equal(lochan_table_load(self.driver, table, paths, 2, NULL, &write, NULL, NULL),
                     LOCHAN_OK);
    lochan_table_close(table);
    assert_int_equal(self.tasks_run, 2);
    assert_string_equal(run(&self, "SELECT a, b[0].c FROM u", false), "1,1.0\n,2.5\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(outcomes_come_in_any_order_and_more_than_once),
        TEST(losing_any_task_leaves_the_table_and_its_folder_as_they_were),
        TEST(files_are_loaded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
