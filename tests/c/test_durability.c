/* The simulation takes a store at its word about what is durable. This holds the local one to it,
 * by standing in for fsync and noting what was synced, and when. */
#include <glob.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lochan.h"
#include "support.h"

static struct {
    pthread_mutex_t lock;
    char commit[400]; /* the one to come */
    struct {
        ino_t inode;
        off_t size;
        bool is_after_commit;
    } syncs[200];
    size_t count;
} seen = {PTHREAD_MUTEX_INITIALIZER};

int fsync(int file) /* NOLINT(readability-inconsistent-declaration-parameter-name) */
{
    struct stat facts;
    pthread_mutex_lock(&seen.lock);
    if (fstat(file, &facts) == 0 && seen.count < LC_COUNT(seen.syncs)) {
        seen.syncs[seen.count].inode = facts.st_ino;
        seen.syncs[seen.count].size = facts.st_size;
        seen.syncs[seen.count++].is_after_commit = access(seen.commit, F_OK) == 0;
    }
    pthread_mutex_unlock(&seen.lock);
    return (int)syscall(SYS_fsync, file);
}

/* Of each file or folder that the pattern matches, which some must. */
static void expect_synced(const fixture *f, const char *pattern, bool after_commit)
{
    char path[400];
    glob_t found;
    (void)snprintf(path, sizeof path, "%s/%s", f->folder, pattern);
    assert_int_equal(glob(path, 0, NULL, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        struct stat facts;
        bool is_synced = false;
        assert_int_equal(stat(found.gl_pathv[i], &facts), 0);
        for (size_t j = 0; j < seen.count; j++)
            is_synced |= seen.syncs[j].inode == facts.st_ino &&
                         seen.syncs[j].is_after_commit == after_commit &&
                         (S_ISDIR(facts.st_mode) || seen.syncs[j].size == facts.st_size);
        if (!is_synced)
            fail_msg("%s was not synced %s the commit appeared", found.gl_pathv[i],
                     after_commit ? "after" : "before");
    }
    globfree(&found);
}

static void commit(const fixture *f, int version, const char *sql)
{
    lochan_connection_options options = {sizeof options, .warehouse = f->folder};
    lochan_engine *engine;
    lochan_connection *connection;
    char name[64];
    (void)snprintf(name, sizeof name, "t/_delta_log/%020d.json", version);
    (void)snprintf(seen.commit, sizeof seen.commit, "%s/%s", f->folder, name);
    seen.count = 0;
    assert_false(lochan_engine_open(NULL, &engine, NULL));
    assert_false(lochan_connection_open(engine, &options, &connection, NULL));
    assert_false(lochan_sql(connection, sql, NULL, NULL, NULL));
    lochan_connection_close(connection);
    lochan_engine_close(engine);
    expect_synced(f, name, false);
    expect_synced(f, "t/_delta_log", true);
    expect_synced(f, "t", false);
}

static void files_are_on_disk_before_their_commit(void **state)
{
    const fixture *f = *state;
    commit(f, 0,
           "CREATE TABLE t PARTITIONED BY (p) TBLPROPERTIES (delta.enableDeletionVectors = true, "
           "delta.enableChangeDataFeed = true) AS SELECT id, id % 2 AS p FROM range(6)");
    expect_synced(f, "t/p=*/*.parquet", false);
    expect_synced(f, "t/p=*", false);
    expect_synced(f, "_lochan/catalog/*.json", true);
    commit(f, 1, "UPDATE t SET p = 7 WHERE id = 1");
    expect_synced(f, "t/p=7/*.parquet", false);
    expect_synced(f, "t/p=7", false);
    expect_synced(f, "t/deletion_vector_*", false);
    expect_synced(f, "t/_change_data/*/*.parquet", false);
    expect_synced(f, "t/_change_data/*", false);
    expect_synced(f, "t/_change_data", false);
}

int main(void)
{
    const struct CMUnitTest tests[] = {TEST(files_are_on_disk_before_their_commit)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
