/* The write path under pressure and failure. tests/python/test_write*.py have the rest. */
#include <dirent.h>
#include <sys/resource.h>

#include "support.h"
#include "table/errors.h"
#include "table/scan/scan.h"
#include "table/write/write.h"

enum { BATCH_ROWS = 5000 };

static const lc_field fields[] = {
    {"id", LC_TYPE(LC_LONG)}, {"part", LC_TYPE(LC_LONG)}, {"text", LC_TYPE(LC_STRING)}};
static const lc_type schema = {LC_STRUCT, .field_count = LC_COUNT(fields), .fields = fields};
static const char *partition_column = "part";
static const lc_names by_part = {&partition_column, 1};

/* Row `id` is in partition id / run % partitions. Batches are made as they are asked for. */
typedef struct {
    lc_source source;
    int64_t rows, run, partitions;
    int64_t cancel_at; /* or 0 */
    int64_t next;
} counting;

static lc_str text_of(int64_t id)
{
    static const char letters[] = "the quick brown fox jumps over the lazy dog, again and again";
    return (lc_str){letters + id % 7, (size_t)(id % 50)};
}

static lc_status next_rows(lc_ctx *cx, lc_source *source, lc_morsel **out)
{
    counting *self = (counting *)source;
    if (self->cancel_at && self->next >= self->cancel_at)
        atomic_store(&cx->job->cancelled, true);
    size_t rows = (size_t)LC_MIN(self->rows - self->next, (int64_t)BATCH_ROWS);
    *out = NULL;
    if (rows == 0)
        return LC_OK;
    SCOPED(lc_batch) batch = {0};
    TRY(lc_batch_make(cx, schema.field_count, rows, &batch));
    for (size_t i = 0; i < batch.width; i++)
        TRY(lc_vector_make(cx, fields[i].type, rows, &batch.columns[i]));
    for (size_t row = 0; row < rows; row++, self->next++) {
        batch.columns[0]->i64[row] = self->next;
        batch.columns[1]->i64[row] = self->next / self->run % self->partitions;
        TRY(lc_vector_set_text(cx, batch.columns[2], row, text_of(self->next)));
    }
    return lc_morsel_of_batch(cx, &batch, out);
}

static lc_status write_rows(fixture *f, lc_write write, counting rows, lc_write_result *out)
{
    SCOPED_BLOCK counting *source = NULL;
    TRY(LC_ALLOC(f->cx, 1, &source));
    *source = rows;
    source->source = (lc_source){&schema, next_rows};
    write.source = &source->source;
    return lc_table_write(f->cx, f->store, &write, out);
}

/* Every row is there once, and each partition is in order. */
static void check_rows(fixture *f, const lc_snapshot *snapshot, counting rows)
{
    SCOPED_BLOCK lc_dataset *dataset = NULL;
    SCOPED_BLOCK lc_source *source = NULL;
    SCOPED(lc_batches) batches = {0};
    SCOPED_BLOCK int64_t *least_next = NULL;
    OK(lc_dataset_of_snapshot(f->cx, snapshot, &dataset));
    OK(lc_scan_open(f->cx, dataset, &(lc_scan_request){0}, &source));
    OK(lc_source_collect(f->cx, source, &batches));
    OK(LC_ALLOC_ZEROED(f->cx, rows.partitions, &least_next));
    int64_t count = 0;
    for (const lc_batch *batch = batches.items; batch < batches.items + batches.count; batch++) {
        for (size_t row = 0; row < batch->rows; row++, count++) {
            int64_t id = (int64_t)lc_vector_integer(batch->columns[0], row);
            int64_t part = id / rows.run % rows.partitions;
            assert_true(id >= least_next[part] && id < rows.rows);
            assert_true(lc_vector_integer(batch->columns[1], row) == part);
            assert_true(lc_str_equal(lc_vector_text(batch->columns[2], row), text_of(id)));
            least_next[part] = id + 1;
        }
    }
    assert_int_equal(count, rows.rows);
}

static size_t count_entries(const char *folder)
{
    DIR *listing = opendir(folder);
    assert_non_null(listing);
    size_t count = 0;
    while (readdir(listing))
        count++;
    closedir(listing);
    return count - 2;
}

static size_t count_files(fixture *f)
{
    SCOPED(lc_arena) arena = {0};
    lc_entries entries = {0};
    OK(f->store->list(f->cx, f->store, f->folder, (lc_list_options){.recursive = true}, &arena,
                      &entries));
    return entries.count;
}

/* Returns the number of files written. */
static int64_t write_within_limits(fixture *f, counting rows, uint64_t target_file_size)
{
    lc_write write = {path_of(f, "t"), .partition_columns = by_part,
                      .settings.files.target_file_size = target_file_size};
    struct rlimit before;
    assert_int_equal(getrlimit(RLIMIT_NOFILE, &before), 0);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){64, before.rlim_max}), 0);
    lc_memory *ample = f->runtime.memory;
    f->runtime.memory = lc_memory_open(24 << 20);
    SCOPED(lc_write_result) result = {0};
    lc_status status = write_rows(f, write, rows, &result);
    lc_memory_close(f->runtime.memory);
    f->runtime.memory = ample;
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &before), 0);
    OK(status);
    assert_int_equal(result.rows, rows.rows);
    check_rows(f, result.snapshot, rows);
    return result.files;
}

static void many_mixed_partitions_spill_and_get_one_file_each(void **state)
{
    counting rows = {.rows = 600000, .run = 1, .partitions = 300};
    assert_int_equal(write_within_limits(*state, rows, 0), 300);
}

static void few_mixed_partitions_keep_their_files_open(void **state)
{
    counting rows = {.rows = 600000, .run = 3, .partitions = 4};
    assert_int_equal(write_within_limits(*state, rows, 0), 4);
}

static void sorted_partitions_go_straight_to_their_files(void **state)
{
    counting rows = {.rows = 1500000, .run = 123456, .partitions = 100};
    assert_int_equal(write_within_limits(*state, rows, 0), 13);
}

static void partitions_that_come_back_keep_their_order(void **state)
{
    counting rows = {.rows = 700000, .run = 111111, .partitions = 2};
    assert_true(write_within_limits(*state, rows, 100000) > 20);
}

static void a_cancelled_write_leaves_no_folder(void **state)
{
    fixture *f = *state;
    lc_write write = {path_of(f, "a/b/t"), .settings.files.target_file_size = 20000};
    counting rows = {.rows = 900000, .run = 200000, .partitions = 9, .cancel_at = 500000};
    for (int is_partitioned = 0; is_partitioned < 2; is_partitioned++) {
        write.partition_columns = is_partitioned ? by_part : (lc_names){0};
        FAILS(write_rows(f, write, rows, &(lc_write_result){0}), CANCELLED, "");
        atomic_store(&f->job.cancelled, false);
        assert_int_equal(count_entries(f->folder), 0);
    }
}

static void running_out_of_memory_at_any_point_leaves_nothing(void **state)
{
    fixture *f = *state;
    lc_write write = {path_of(f, "t"), .partition_columns = by_part,
                      .settings.files.target_file_size = 2000};
    lc_memory *ample = f->runtime.memory;
    lc_status status = LC_NO_MEMORY;
    for (size_t limit = 64; status; limit += limit / 16) {
        assert_int_equal(status, LC_NO_MEMORY);
        assert_int_equal(count_entries(f->folder), 0);
        lc_write_result result = {0};
        f->runtime.memory = lc_memory_open(limit);
        status = write_rows(f, write, (counting){.rows = 900, .run = 1, .partitions = 3}, &result);
        lc_write_result_release(&result);
        assert_int_equal(lc_memory_used(f->runtime.memory), 0);
        lc_memory_close(f->runtime.memory);
        f->runtime.memory = ample;
    }
}

static lc_status refuse_commit(lc_ctx *cx, lc_store *store, const char *location, lc_str contents)
{
    (void)store, (void)contents;
    return LC_FAIL(cx, IO_ERROR, "no room for \"%s\"", location);
}

static void a_failed_commit_takes_its_files_back(void **state)
{
    fixture *f = *state;
    lc_write write = {path_of(f, "t"), .partition_columns = by_part};
    SCOPED(lc_write_result) first = {0};
    OK(write_rows(f, write, (counting){.rows = 10, .run = 1, .partitions = 2}, &first));
    size_t files = count_files(f);
    f->store->put_if_absent = refuse_commit;
    FAILS(write_rows(f, write, (counting){.rows = 10, .run = 1, .partitions = 5},
                     &(lc_write_result){0}),
          IO_ERROR, "no room");
    assert_int_equal(count_files(f), files);
    assert_int_equal(count_entries(write.location), 3);
}

static void a_stale_snapshot_appends_unless_it_was_read(void **state)
{
    fixture *f = *state;
    counting rows = {.rows = 3, .run = 1, .partitions = 1};
    SCOPED(lc_write_result) first = {0}, second = {0}, third = {0};
    OK(write_rows(f, (lc_write){path_of(f, "t")}, rows, &first));
    assert_true(first.created && first.committed);
    lc_write write = {.snapshot = first.snapshot};
    OK(write_rows(f, write, rows, &second));
    OK(write_rows(f, write, rows, &third));
    assert_true(third.version == 2 && !third.created);

    size_t files = count_files(f);
    write.read_snapshot = true;
    FAILS(write_rows(f, write, rows, &(lc_write_result){0}), DELTA_CONCURRENT_APPEND, "");
    assert_int_equal(count_files(f), files);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(many_mixed_partitions_spill_and_get_one_file_each),
        TEST(few_mixed_partitions_keep_their_files_open),
        TEST(sorted_partitions_go_straight_to_their_files),
        TEST(partitions_that_come_back_keep_their_order),
        TEST(a_cancelled_write_leaves_no_folder),
        TEST(running_out_of_memory_at_any_point_leaves_nothing),
        TEST(a_failed_commit_takes_its_files_back),
        TEST(a_stale_snapshot_appends_unless_it_was_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
