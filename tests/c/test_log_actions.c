/* What transactions write beyond adds and removes, and the conflicts that are ruled out. */
#include "log/actions.h"
#include "log/checksum.h"
#include "log/compaction.h"
#include "log/features.h"
#include "log/row_ids.h"
#include "log_support.h"

#include <stdio.h>
#include <unistd.h>

#define PROPERTIES(...) ((const char *const[]){__VA_ARGS__, NULL})

/* The first batch of whole files, which lives until the test ends. */
static const lc_batch *files_where(fixture *f, const lc_snapshot *table, const char *predicate)
{
    SCOPED_BLOCK lc_files *files = NULL;
    SCOPED(lc_batch) batch = {0};
    lc_batch *kept = NULL;
    lc_files_request request = {predicate_of(f, table, predicate), .whole = true};
    OK(lc_files_open(f->cx, table, &request, &files));
    OK(lc_files_next(f->cx, files, &batch));
    OK(LC_NEW(f->cx, &f->arena, 1, &kept));
    *kept = batch;
    OK(LC_NEW(f->cx, &f->arena, batch.width, &kept->columns));
    for (size_t i = 0; i < batch.width; i++)
        OK(lc_arena_hold(f->cx, &f->arena, kept->columns[i] = batch.columns[i]));
    assert_int_equal(kept->rows, 1);
    return kept;
}

static const char *log_path(fixture *f, int version, const char *suffix)
{
    const char *path = NULL;
    OK(lc_arena_printf(f->cx, &f->arena, &path, "%s/_delta_log/%020d.%s", f->folder, version,
                       suffix));
    return path;
}

static void assert_logged(fixture *f, int version, const char *suffix, const char *part)
{
    SCOPED_BLOCK char *text = NULL;
    size_t size = 0;
    OK(lc_store_get(f->cx, f->store, log_path(f, version, suffix), &text, &size));
    if (!strstr(text, part))
        fail_msg("no %s in %s", part, text);
}

static lc_txn *begin_reading(fixture *f, const lc_snapshot *base, const char *predicate)
{
    lc_txn *txn = begin(f, base);
    OK(lc_txn_read(f->cx, txn, predicate_of(f, base, predicate)));
    return txn;
}

static lc_snapshot *set_properties(fixture *f, const lc_snapshot *base,
                                   const char *const *properties)
{
    lc_table_spec spec = table_spec(f, properties);
    lc_txn *txn = begin(f, base);
    OK(lc_txn_define(f->cx, txn, &spec));
    return commit(f, txn);
}

static lc_txn *begin_moving(fixture *f, const lc_snapshot *base, const char *name, int64_t id)
{
    const char *predicate = NULL;
    lc_txn *txn = begin(f, base);
    lc_txn_rearrange(txn);
    OK(lc_arena_printf(f->cx, &f->arena, &predicate, "id = %d", (int)id));
    OK(lc_txn_remove_files(f->cx, txn, files_where(f, base, predicate)));
    add_file(f, txn, name, 1, id);
    return txn;
}

/* ---- Conflicts ---- */

static void statistics_rule_conflicts_out(void **state)
{
    fixture *f = *state;
    lc_snapshot *base = append(f, append(f, create_table(f, NULL), "a", 1, 10), "b", 1, 20);
    lc_txn *apart = begin_reading(f, base, "id IN (10, 25)");
    lc_txn *of_removed = begin_reading(f, base, "id = 20");
    lc_txn *of_added = begin_reading(f, base, "id > 25");
    lc_txn *at_random = begin_reading(f, base, "id = CAST(rand() * 0 AS INT)");
    lc_txn *rival = begin(f, base);
    OK(lc_txn_remove_files(f->cx, rival, files_where(f, base, "id = 20")));
    add_file(f, rival, "c", 1, 30);
    commit(f, rival);
    assert_int_equal(commit(f, apart)->version, 4);
    FAILS(try_commit(f, of_removed, NULL), DELTA_CONCURRENT_DELETE_READ, "\"b\"");
    FAILS(try_commit(f, of_added, NULL), DELTA_CONCURRENT_APPEND, "\"c\"");
    FAILS(try_commit(f, at_random, NULL), DELTA_CONCURRENT_APPEND, "\"c\"");
}

static void a_file_without_statistics_may_hold_anything(void **state)
{
    fixture *f = *state;
    SCOPED_BLOCK lc_vector *parts = NULL;
    lc_snapshot *base = create_table(f, NULL);
    lc_txn *reader = begin_reading(f, base, "id = 7"), *rival = begin(f, base);
    OK(lc_vector_make_nulls(f->cx, LC_TYPE(LC_INT), 1, &parts));
    OK(lc_txn_add_file(f->cx, rival, &(lc_new_file){"a", 1, &(lc_batch){1, 1, &parts}}));
    commit(f, rival);
    FAILS(try_commit(f, reader, NULL), DELTA_CONCURRENT_APPEND, "\"a\"");
}

static void write_serializable_passes_only_blind_appends(void **state)
{
    fixture *f = *state;
    lc_snapshot *base = create_table(f, PROPERTIES("delta.isolationLevel", "WriteSerializable"));
    lc_txn *first = begin_reading(f, base, NULL), *second = begin_reading(f, base, NULL);
    add_file(f, first, "b", 1, 2);
    append(f, base, "a", 1, 1);
    commit(f, first);
    assert_logged(f, 2, "json", "\"isolationLevel\":\"WriteSerializable\"");
    FAILS(try_commit(f, second, NULL), DELTA_CONCURRENT_APPEND, "\"b\"");
}

static void rearranging_passes_appends_but_not_removes(void **state)
{
    fixture *f = *state;
    lc_snapshot *base =
        append(f, create_table(f, PROPERTIES("delta.appendOnly", "true")), "a", 1, 1);
    lc_txn *first = begin_moving(f, base, "b", 1), *second = begin_moving(f, base, "c", 1);
    lc_txn *reader = begin_reading(f, base, "id = 1");
    append(f, base, "new", 2, 2);
    assert_string_equal(show_files(f, commit(f, first), NULL), "new b");
    assert_logged(f, 3, "json", "SnapshotIsolation");
    assert_logged(f, 3, "json", "\"extendedFileMetadata\":true,\"dataChange\":false");
    FAILS(try_commit(f, second, NULL), DELTA_CONCURRENT_DELETE_DELETE, "\"a\"");
    FAILS(try_commit(f, reader, NULL), DELTA_CONCURRENT_DELETE_READ, "\"a\"");
}

static void some_commits_never_rebase(void **state)
{
    fixture *f = *state;
    lc_snapshot *base = create_table(f, NULL), *after = NULL;
    lc_txn *txn = begin(f, base);
    append(f, base, "a", 1, 1);
    FAILS(lc_txn_commit(f->cx, txn, &(lc_commit_options){"RESTORE", .no_rebase = true}, &after),
          DELTA_CONCURRENT_WRITE, "version 1");
}

static void an_append_does_not_join_a_table_with_constraints_of_its_own(void **state)
{
    fixture *f = *state;
    lc_table_spec spec = table_spec(f, NULL);
    lc_txn *late = begin(f, NULL), *first = begin(f, NULL);
    SCOPED_BLOCK lc_definition *checked = NULL;
    OK(lc_txn_define(f->cx, late, &spec));
    add_file(f, late, "a", 1, -1);
    lc_metadata metadata = lc_txn_definition(late)->metadata;
    metadata.properties = (lc_pairs){&(lc_pair){"delta.constraints.positive", "id > 0"}, 1};
    OK(lc_definition_make(f->cx, &(lc_protocol){1, 3}, &metadata, &checked));
    OK(lc_txn_set_definition(f->cx, first, checked));
    commit(f, first);
    FAILS(try_commit(f, late, NULL), DELTA_PROTOCOL_CHANGED, "created the table first");
}

/* ---- Actions ---- */

static void domains_are_set_and_removed(void **state)
{
    fixture *f = *state;
    lc_snapshot *plain = create_table(f, NULL);
    lc_txn *early = begin(f, plain);
    OK(lc_txn_set_domain(f->cx, early, "one", "1"));
    FAILS(try_commit(f, early, NULL), DELTA_DOMAIN_METADATA_NOT_SUPPORTED, "\"one\"");

    lc_snapshot *base =
        set_properties(f, plain, PROPERTIES("delta.feature.domainMetadata", "supported"));
    lc_txn *first = begin(f, base), *twin = begin(f, base), *other = begin(f, base);
    OK(lc_txn_set_domain(f->cx, first, "one", "1"));
    OK(lc_txn_set_domain(f->cx, twin, "one", "2"));
    OK(lc_txn_set_domain(f->cx, other, "two", "3"));
    commit(f, first);
    FAILS(try_commit(f, twin, NULL), DELTA_CONCURRENT_TRANSACTION, "\"one\"");
    lc_txn *remover = begin(f, commit(f, other));
    lc_pairs domains = {0};
    OK(lc_txn_set_domain(f->cx, remover, "one", NULL));
    OK(lc_snapshot_domains(f->cx, commit(f, remover), &f->arena, &domains));
    assert_int_equal(domains.count, 1);
    assert_string_equal(lc_pairs_get(&domains, "two"), "3");
}

static int64_t base_row_id(fixture *f, const lc_snapshot *table, const char *predicate)
{
    const lc_vector *adds = files_where(f, table, predicate)->columns[LC_FILE_ACTION];
    return lc_long_or(adds->children[LC_ADD_BASE_ROW_ID], 0, -1);
}

static void row_ids_follow_the_commit_that_came_first(void **state)
{
    fixture *f = *state;
    lc_snapshot *untracked = append(f, create_table(f, NULL), "a", 1, 1);
    lc_snapshot *base = set_properties(f, untracked, PROPERTIES("delta.enableRowTracking", "true"));
    assert_non_null(lc_pairs_get(&base->definition->metadata.properties, LC_ROW_ID_COLUMN_KEY));
    append(f, base, "b", 1, 2);
    lc_snapshot *last = append(f, untracked, "c", 1, 3);
    assert_int_equal(base_row_id(f, last, "id = 1"), 0);
    assert_int_equal(base_row_id(f, last, "id = 2"), 1);
    assert_int_equal(base_row_id(f, last, "id = 3"), 2);
    assert_logged(f, 4, "json", "\"defaultRowCommitVersion\":4");
    assert_logged(f, 4, "json", "rowIdHighWaterMark\\\":2}");
    assert_logged(f, 4, "json", "\"delta.rowTracking.preserved\":\"true\"");
    assert_logged(f, 4, "crc", "\"tableSizeBytes\":300,\"numFiles\":3");

    commit(f, begin_moving(f, last, "d", 3));
    assert_logged(f, 5, "json", "\"delta.rowTracking.preserved\":\"false\"");
}

static void a_deletion_vector_keeps_row_ids_and_widens_bounds(void **state)
{
    fixture *f = *state;
    lc_snapshot *empty = create_table(
        f, PROPERTIES("delta.enableRowTracking", "true", "delta.enableDeletionVectors", "true"));
    lc_snapshot *base = append(f, append(f, empty, "a", 1, 1), "b", 1, 2);
    lc_deletion_vector vector = {'i', LC_STR("some text"), -1, 7, 1};
    lc_txn *txn = begin(f, base);
    OK(lc_txn_set_deletion(f->cx, txn, files_where(f, base, "id = 2"), 0, &vector, 1));
    lc_snapshot *after = commit(f, txn);
    assert_int_equal(base_row_id(f, after, "id = 2"), 1);
    assert_int_equal(lc_file_at(files_where(f, after, "id = 2"), 0).deletion.cardinality, 1);
    assert_logged(f, 3, "json", "\\\"tightBounds\\\":false");
    assert_logged(f, 3, "crc", "\"numFiles\":2");
}

/* ---- Files beside the commits ---- */

static void checksums_resume_after_a_gap(void **state)
{
    fixture *f = *state;
    append(f, create_table(f, PROPERTIES("delta.checkpointInterval", "3")), "a", 1, 1);
    assert_int_equal(unlink(log_path(f, 1, "crc")), 0);
    append(f, open_table(f), "b", 1, 2);
    assert_int_not_equal(access(log_path(f, 2, "crc"), F_OK), 0);
    append(f, open_table(f), "c", 1, 3);
    append(f, open_table(f), "d", 1, 4);
    assert_logged(f, 3, "crc", "\"tableSizeBytes\":300,\"numFiles\":3");
    assert_logged(f, 4, "crc", "\"tableSizeBytes\":400,\"numFiles\":4");
}

static void a_compaction_stands_for_its_commits(void **state)
{
    fixture *f = *state;
    lc_snapshot *table = append(f, create_table(f, NULL), "a", 1, 1);
    for (int version = 2; version <= 3; version++) {
        lc_txn *txn = begin_moving(f, table, version == 2 ? "b" : "c", 1);
        OK(lc_txn_set_app_version(f->cx, txn, "loader", version));
        table = commit(f, txn);
    }
    table = append(f, set_properties(f, table, PROPERTIES("colour", "red")), "d", 1, 2);
    FAILS(lc_compaction_write(f->cx, table, 2, 6), INVALID_ARGUMENT, "0 to 5");
    OK(lc_compaction_write(f->cx, table, 2, 4));
    for (int version = 2; version <= 4; version++)
        assert_int_equal(unlink(log_path(f, version, "json")), 0);
    FAILS(lc_compaction_write(f->cx, table, 1, 5), DELTA_VERSION_NOT_FOUND, "version 2");

    lc_app_versions apps = {0};
    table = open_table(f);
    assert_string_equal(show_files(f, table, NULL), "c d");
    assert_string_equal(lc_pairs_get(&table->definition->metadata.properties, "colour"), "red");
    OK(lc_snapshot_app_versions(f->cx, table, &f->arena, &apps));
    assert_int_equal(apps.count, 1);
    assert_int_equal(apps.items[0].version, 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(statistics_rule_conflicts_out),
        TEST(a_file_without_statistics_may_hold_anything),
        TEST(write_serializable_passes_only_blind_appends),
        TEST(rearranging_passes_appends_but_not_removes),
        TEST(some_commits_never_rebase),
        TEST(an_append_does_not_join_a_table_with_constraints_of_its_own),
        TEST(domains_are_set_and_removed),
        TEST(row_ids_follow_the_commit_that_came_first),
        TEST(a_deletion_vector_keeps_row_ids_and_widens_bounds),
        TEST(checksums_resume_after_a_gap),
        TEST(a_compaction_stands_for_its_commits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
