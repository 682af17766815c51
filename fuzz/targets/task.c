/* task.c: a task for an executor, or an outcome that is reported in place of a task's own. The
 * first byte chooses the statement, and the second which of its outcomes that is, counting from 1.
 */
#include "fuzz.h"

static const char *const statements[] = {
    "OPTIMIZE t",
    "OPTIMIZE t ZORDER BY (id, s)",
    "DELETE FROM t WHERE id = :id",
    "UPDATE t SET s = 'new' WHERE id > :id",
    "CONVERT TO DELTA parquet.`/plain`",
    "VERIFY TABLE t DEEP",
};
enum { MOST_OUTCOMES = 4 };

/* The same files, and after them the same random numbers, in every trial. */
static void restore_files(trial *t)
{
    static char packed[32 << 10];
    static size_t size;
    if (!size) {
        SCOPED(lc_bytes) all = lc_bytes_make(t->cx);
        trial_rewind(0);
        prepare_sql(t, "CREATE TABLE t TBLPROPERTIES (delta.enableDeletionVectors = true) AS "
                       "SELECT id, string(id) AS s FROM range(3); INSERT INTO t VALUES (7, 'a')");
        lc_str file = files_get(".parquet");
        files_put("/plain/f.parquet", file);
        files_pack(&all);
        CHECK(all.size <= sizeof packed);
        size = all.size;
        memcpy(packed, all.data, size);
    }
    files_clear();
    files_unpack((lc_str){packed, size});
    trial_rewind(1 << 20);
}

typedef struct {
    trial *t;
    lochan_connection *runner;
    uint8_t statement, number, replaced;
    lc_str replacement;
} job;

static void add_message(const job *self, uint8_t number, lochan_bytes message)
{
    SCOPED(lc_bytes) rest = lc_bytes_make(self->t->cx);
    lc_bytes_add(&rest, &number, 1);
    lc_bytes_add(&rest, message.data, message.size);
    add_seed(self->t, self->statement, (lc_str){rest.data, rest.size});
}

static lochan_status run_tasks(void *user, lochan_executor_call *call, const lochan_bytes *tasks,
                               size_t count)
{
    job *self = user;
    lochan_status status = LOCHAN_OK;
    for (size_t i = 0; i < count && !status; i++) {
        lochan_result *result = NULL;
        if (lochan_task_run(self->runner, tasks[i], NULL, &result, NULL))
            return lochan_executor_fail(call, "a task failed");
        lochan_bytes outcome = lochan_result_outcome(result);
        if (++self->number == self->replaced)
            outcome = (lochan_bytes){self->replacement.data, self->replacement.size};
        if (self->t->take_seed && self->number < MOST_OUTCOMES) {
            add_message(self, 0, tasks[i]);
            add_message(self, self->number, outcome);
        }
        status = lochan_executor_report(call, outcome);
        lochan_result_close(result);
    }
    return status;
}

static bool drive(job *self)
{
    lochan_executor executor = {sizeof executor, self, 2, run_tasks};
    lochan_write_options write = {sizeof write, .executor = &executor};
    lochan_parameter id = {"id", "1", 1, "INT"};
    lochan_sql_options options = {sizeof options, &id, 1, .write = &write};
    CHECK(!lochan_connection_open(self->t->engine, NULL, &self->runner, NULL));
    bool works = run_sql(self->t, statements[self->statement % LC_COUNT(statements)], &options);
    lochan_connection_close(self->runner);
    return works;
}

static bool run(trial *t, lc_str input)
{
    job self = {t,
                NULL,
                (uint8_t)input.data[0],
                0,
                (uint8_t)input.data[1] % MOST_OUTCOMES,
                after(input, 2)};
    restore_files(t);
    if (self.replaced)
        return drive(&self);
    lochan_result *result = NULL;
    lochan_bytes task = {self.replacement.data, self.replacement.size};
    lochan_status status = lochan_task_run(t->connection, task, NULL, &result, NULL);
    CHECK(status != LOCHAN_INTERNAL);
    lochan_result_close(result);
    return !status;
}

static void seed(trial *t)
{
    for (size_t i = 0; i < LC_COUNT(statements); i++) {
        restore_files(t);
        MUST(!drive(&(job){t, .statement = (uint8_t)i}));
    }
}

const fuzz_target task_target = {"task", run, seed, SHAPE_PACKED, 2, 4096};
