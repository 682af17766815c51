/* Transactions: conflicts, retries, commits whose outcome is in doubt, and protocols. */
#include "log/features.h"
#include "log/history.h"
#include "log/properties.h"
#include "log_support.h"

#define PROPERTIES(...) ((const char *const[]){__VA_ARGS__, NULL})

static lc_txn *begin_change(fixture *f, const lc_snapshot *base, const char *const *properties)
{
    lc_table_spec spec = table_spec(f, properties);
    lc_txn *txn = begin(f, base);
    OK(lc_txn_define(f->cx, txn, &spec));
    return txn;
}

static void remove_where(fixture *f, lc_txn *txn, const lc_snapshot *base, const char *predicate)
{
    SCOPED_BLOCK lc_files *files = NULL;
    SCOPED(lc_batch) batch = {0};
    lc_files_request request = {predicate_of(f, base, predicate), .whole = true};
    OK(lc_files_open(f->cx, base, &request, &files));
    OK(lc_files_next(f->cx, files, &batch));
    OK(lc_txn_remove_files(f->cx, txn, &batch));
}

static void appends_pass_each_other(void **state)
{
    fixture *f = *state;
    lc_snapshot *empty = create_table(f, NULL);
    append(f, empty, "a", 1, 1);
    append(f, empty, "b", 1, 2);
    lc_snapshot *last = append(f, empty, "c", 1, 3);
    assert_int_equal(last->version, 3);
    assert_string_equal(show_files(f, last, NULL), "a b c");
    assert_string_equal(show_files(f, empty, NULL), "");
}

static void an_overwrite_loses_to_an_append(void **state)
{
    fixture *f = *state;
    lc_snapshot *base = append(f, create_table(f, NULL), "a", 1, 1);
    lc_txn *overwrite = begin(f, base);
    OK(lc_txn_remove_all(f->cx, overwrite));
    add_file(f, overwrite, "new", 1, 1);
    append(f, base, "b", 2, 2);
    FAILS(try_commit(f, overwrite, NULL), DELTA_CONCURRENT_APPEND, "version 2 added a file");
    assert_string_equal(show_files(f, open_table(f), NULL), "a b");
}

static void reads_conflict_only_within_their_partitions(void **state)
{
    fixture *f = *state;
    lc_snapshot *base = append(f, append(f, create_table(f, NULL), "a", 1, 1), "b", 2, 2);
    lc_txn *readers[3];
    for (int part = 1; part <= 3; part++) {
        const char *text = NULL;
        OK(lc_arena_printf(f->cx, &f->arena, &text, "part = %d AND id < 100", part));
        readers[part - 1] = begin(f, base);
        OK(lc_txn_read(f->cx, readers[part - 1], predicate_of(f, base, text)));
    }
    lc_txn *rival = begin(f, base);
    remove_where(f, rival, base, "part = 2");
    add_file(f, rival, "c", 3, 3);
    commit(f, rival);
    assert_int_equal(commit(f, readers[0])->version, 4);
    FAILS(try_commit(f, readers[1], NULL), DELTA_CONCURRENT_DELETE_READ, "\"b\"");
    FAILS(try_commit(f, readers[2], NULL), DELTA_CONCURRENT_APPEND, "\"c\"");
}

static void a_file_is_removed_once(void **state)
{
    fixture *f = *state;
    lc_snapshot *base = append(f, create_table(f, NULL), "a b", 1, 1);
    lc_txn *first = begin(f, base), *second = begin(f, base);
    remove_where(f, first, base, NULL);
    remove_where(f, second, base, NULL);
    commit(f, first);
    FAILS(try_commit(f, second, NULL), DELTA_CONCURRENT_DELETE_DELETE, "a%20b");
}

static void an_application_commits_a_batch_once(void **state)
{
    fixture *f = *state;
    lc_snapshot *base = create_table(f, NULL);
    lc_txn *first = begin(f, base), *twin = begin(f, base), *other = begin(f, base);
    OK(lc_txn_set_app_version(f->cx, first, "loader", 7));
    OK(lc_txn_set_app_version(f->cx, twin, "loader", 7));
    OK(lc_txn_set_app_version(f->cx, other, "other", 1));
    commit(f, first);
    FAILS(try_commit(f, twin, NULL), DELTA_CONCURRENT_TRANSACTION, "loader");
    lc_app_versions apps = {0};
    OK(lc_snapshot_app_versions(f->cx, commit(f, other), &f->arena, &apps));
    assert_int_equal(apps.count, 2);
    assert_string_equal(apps.items[1].app_id, "loader");
    assert_int_equal(apps.items[1].version, 7);
}

static void changed_metadata_stops_even_an_append(void **state)
{
    fixture *f = *state;
    lc_snapshot *base = create_table(f, NULL);
    lc_txn *late = begin(f, base);
    add_file(f, late, "a", 1, 1);
    commit(f, begin_change(f, base, PROPERTIES("owner", "me")));
    FAILS(try_commit(f, late, NULL), DELTA_METADATA_CHANGED, "Nothing was committed");
}

static void an_append_takes_up_timestamps_enabled_meanwhile(void **state)
{
    fixture *f = *state;
    lc_snapshot *base = create_table(f, NULL);
    commit(f, begin_change(f, base, PROPERTIES("delta.enableInCommitTimestamps", "true")));
    lc_snapshot *last = append(f, base, "a", 1, 1);
    lc_commits commits = {0};
    OK(lc_history_list(f->cx, last, -1, &f->arena, &commits));
    assert_non_null(strstr(commits.items[0].info, "inCommitTimestamp"));
    assert_true(commits.items[0].timestamp > commits.items[1].timestamp);
    assert_true(commits.items[1].timestamp > commits.items[2].timestamp);
    const lc_metadata *metadata = &last->definition->metadata;
    assert_int_equal(lc_property_number(metadata, LC_TIMESTAMPS_SINCE_VERSION, 0), 1);
    assert_int_equal(lc_property_number(metadata, LC_TIMESTAMPS_SINCE_TIME, 0) * 1000,
                     commits.items[1].timestamp);
}

static void racing_creators_share_a_table_that_suits_both(void **state)
{
    fixture *f = *state;
    lc_txn *same = begin_change(f, NULL, NULL);
    lc_txn *different = begin_change(f, NULL, PROPERTIES("delta.appendOnly", "true"));
    add_file(f, same, "a", 1, 1);
    lc_snapshot *first = create_table(f, NULL), *joined = commit(f, same);
    assert_int_equal(joined->version, 1);
    assert_string_equal(open_table(f)->definition->metadata.id, first->definition->metadata.id);
    FAILS(try_commit(f, different, NULL), DELTA_PROTOCOL_CHANGED, "created the table first");
}

static void delete_log_file(fixture *f, const char *name)
{
    const char *location = NULL;
    OK(lc_arena_printf(f->cx, &f->arena, &location, "%s/_delta_log/%s", f->folder, name));
    OK(f->store->remove(f->cx, f->store, NULL, &location, 1));
}

static void a_table_made_again_is_another_table(void **state)
{
    fixture *f = *state;
    lc_snapshot *old = create_table(f, NULL);
    delete_log_file(f, "00000000000000000000.json");
    FAILS(try_commit(f, begin(f, old), NULL), DELTA_METADATA_CHANGED, "deleted");
    lc_snapshot *fresh = create_table(f, NULL);
    FAILS(try_commit(f, begin(f, old), NULL), DELTA_METADATA_CHANGED, "replaced");
    SCOPED_BLOCK lc_snapshot *advanced = NULL;
    OK(lc_snapshot_advance(f->cx, old, &advanced));
    assert_string_equal(advanced->definition->metadata.id, fresh->definition->metadata.id);
}

static void a_stale_writer_does_not_commit_into_a_cleaned_log(void **state)
{
    fixture *f = *state;
    lc_snapshot *stale = create_table(f, PROPERTIES("delta.checkpointInterval", "2"));
    append(f, append(f, stale, "a", 1, 1), "b", 1, 2);
    delete_log_file(f, "00000000000000000000.json");
    delete_log_file(f, "00000000000000000001.json");
    FAILS(try_commit(f, begin(f, stale), NULL), DELTA_CONCURRENT_WRITE, "no longer in the log");
}

/* ---- A store whose answers to a commit get lost ---- */

static struct {
    lc_store real;
    int lost_answers;
    bool lands, goes_dark;
    lc_status answer;
} flaky;

LC_ERROR_CLASS(TIMED_OUT, "08000", LC_UNKNOWN_OUTCOME)

static lc_status dark_open(lc_ctx *cx, lc_store *store, const char *location, lc_input **out)
{
    (void)store, (void)out;
    return LC_FAIL(cx, IO_ERROR, "no route to \"%s\"", location);
}

static lc_status flaky_put(lc_ctx *cx, lc_store *store, const char *location, lc_str contents)
{
    if (flaky.lost_answers-- <= 0)
        return flaky.real.put_if_absent(cx, store, location, contents);
    if (flaky.lands)
        TRY(flaky.real.put_if_absent(cx, store, location, contents));
    if (flaky.goes_dark)
        store->open = dark_open;
    return flaky.answer == LC_EXISTS ? LC_FAIL(cx, FILE_ALREADY_EXISTS, "it is there")
                                     : LC_FAIL(cx, TIMED_OUT, "no answer");
}

static void no_sleep(void *world, int64_t micros)
{
    (void)world, (void)micros;
}

static void lose_answer(fixture *f, bool lands, lc_status answer)
{
    if (f->store->put_if_absent != flaky_put)
        flaky.real = *f->store;
    flaky.lost_answers = 1;
    flaky.lands = lands;
    flaky.goes_dark = false;
    flaky.answer = answer;
    f->store->put_if_absent = flaky_put;
    f->runtime.sleep_micros = no_sleep;
}

static void a_lost_answer_commits_exactly_once(void **state)
{
    fixture *f = *state;
    lc_snapshot *table = create_table(f, NULL);
    lose_answer(f, true, LC_UNKNOWN_OUTCOME);
    table = append(f, table, "a", 1, 1);
    lose_answer(f, false, LC_UNKNOWN_OUTCOME);
    table = append(f, table, "b", 1, 2);
    lose_answer(f, true, LC_EXISTS);
    table = append(f, table, "c", 1, 3);
    assert_int_equal(table->version, 3);
    assert_int_equal(open_table(f)->version, 3);
    assert_string_equal(show_files(f, table, NULL), "a b c");
}

static void an_outcome_that_cannot_be_learnt_is_said_to_be_unknown(void **state)
{
    fixture *f = *state;
    lc_txn *txn = begin(f, create_table(f, NULL));
    lose_answer(f, true, LC_UNKNOWN_OUTCOME);
    flaky.goes_dark = true;
    FAILS(try_commit(f, txn, NULL), DELTA_COMMIT_OUTCOME_UNKNOWN, "version 1");
}

static lc_status refuse_create(lc_ctx *cx, lc_store *store, const char *location,
                               lc_create_mode mode, lc_output **out)
{
    (void)store, (void)mode, (void)out;
    return LC_FAIL(cx, IO_ERROR, "no room for \"%s\"", location);
}

static void a_failed_checkpoint_is_a_warning(void **state)
{
    fixture *f = *state;
    lc_snapshot *table = create_table(f, PROPERTIES("delta.checkpointInterval", "1"));
    f->store->create = refuse_create;
    assert_string_equal(show_files(f, append(f, table, "a", 1, 1), NULL), "a");
    assert_non_null(strstr(f->last_warning, "version 1 was committed, but its checkpoint"));
}

/* Whatever runs out, the caller must be told the truth: it deletes the data files on a failure. */
static void running_out_of_memory_never_hides_a_commit(void **state)
{
    fixture *f = *state;
    lc_snapshot *base = create_table(
        f, PROPERTIES("delta.checkpointInterval", "1", "delta.enableInCommitTimestamps", "true"));
    lc_memory *ample = f->runtime.memory;
    int failures = 0, warnings = 0;
    for (size_t limit = 256; !warnings || f->warnings; limit += limit / 4) {
        lc_txn *txn = begin(f, base);
        SCOPED_BLOCK lc_snapshot *after = NULL;
        OK(lc_txn_remove_all(f->cx, txn));
        add_file(f, txn, base->version % 2 ? "odd" : "even", 1, 1);
        f->warnings = 0;
        f->runtime.memory = lc_memory_open(limit);
        lc_status status = lc_txn_commit(f->cx, txn, &(lc_commit_options){"WRITE"}, &after);
        lc_memory_close(f->runtime.memory);
        f->runtime.memory = ample;
        lc_snapshot *now = open_table(f);
        assert_true(status == LC_OK || status == LC_NO_MEMORY);
        assert_int_equal(now->version, base->version + (status == LC_OK));
        failures += status != LC_OK;
        warnings += f->warnings;
        base = now;
    }
    assert_true(failures > 0);
}

/* ---- Protocols and properties ---- */

static const char *show_protocol(fixture *f, const lc_definition *base,
                                 const char *const *properties)
{
    SCOPED_BLOCK lc_definition *made = NULL;
    SCOPED(lc_bytes) text = lc_bytes_make(f->cx);
    lc_table_spec spec = table_spec(f, properties);
    const char *shown = NULL;
    OK(lc_definition_evolve(f->cx, base, &spec, &made));
    const lc_protocol *protocol = &made->protocol;
    lc_bytes_printf(&text, "%d/%d", protocol->reader_version, protocol->writer_version);
    for (size_t i = 0; i < protocol->reader_features.count; i++)
        lc_bytes_printf(&text, " r:%s", protocol->reader_features.items[i]);
    for (size_t i = 0; i < protocol->writer_features.count; i++)
        lc_bytes_printf(&text, " %s", protocol->writer_features.items[i]);
    OK(lc_bytes_keep(f->cx, &text, &f->arena, &shown));
    return shown;
}

static void the_protocol_is_the_lowest_that_serves(void **state)
{
    fixture *f = *state;
    assert_string_equal(show_protocol(f, NULL, NULL), "1/2");
    assert_string_equal(show_protocol(f, NULL, PROPERTIES("DELTA.enableChangeDataFeed", "TRUE")),
                        "1/4");
    assert_string_equal(
        show_protocol(f, NULL, PROPERTIES("delta.feature.domainMetadata", "supported")),
        "1/7 domainMetadata");
    assert_string_equal(show_protocol(f, NULL, PROPERTIES("delta.enableDeletionVectors", "true")),
                        "3/7 r:deletionVectors deletionVectors");
    lc_snapshot *mapped = create_table(f, PROPERTIES("delta.columnMapping.mode", "name"));
    assert_string_equal(show_protocol(f, mapped->definition, NULL), "2/5");
    assert_string_equal(
        show_protocol(f, mapped->definition, PROPERTIES("delta.checkpointPolicy", "v2")),
        "3/7 r:columnMapping r:v2Checkpoint appendOnly changeDataFeed checkConstraints "
        "columnMapping generatedColumns invariants v2Checkpoint");
}

static lc_status try_property(fixture *f, const char *key, const char *value)
{
    SCOPED_BLOCK lc_definition *made = NULL;
    lc_table_spec spec = table_spec(f, PROPERTIES(key, value));
    return lc_definition_evolve(f->cx, NULL, &spec, &made);
}

static void properties_are_checked(void **state)
{
    fixture *f = *state;
    OK(try_property(f, "delta.logRetentionDuration", "interval 2 weeks 3 days"));
    FAILS(try_property(f, "delta.logRetentionDuration", "1 month"),
          DELTA_VIOLATE_TABLE_PROPERTY_VALIDATION_FAILED, "1 month");
    FAILS(try_property(f, "delta.checkpointInterval", "0"),
          DELTA_VIOLATE_TABLE_PROPERTY_VALIDATION_FAILED, "from 1 up");
    FAILS(try_property(f, "delta.dataSkippingStatsColumns", "id, `no such`"),
          DELTA_VIOLATE_TABLE_PROPERTY_VALIDATION_FAILED, "`no such`");
    FAILS(try_property(f, "delta.apendOnly", "true"), DELTA_UNKNOWN_CONFIGURATION,
          "delta.appendOnly?");
    FAILS(try_property(f, "delta.columnMapping.maxColumnId", "9"),
          DELTA_CANNOT_MODIFY_TABLE_PROPERTY, "maxColumnId");
    FAILS(try_property(f, "delta.enableIcebergCompatV2", "true"),
          DELTA_UNSUPPORTED_FEATURES_IN_CONFIG, "delta.enableIcebergCompatV2");
}

static void an_append_only_table_keeps_its_files(void **state)
{
    fixture *f = *state;
    lc_snapshot *table =
        append(f, create_table(f, PROPERTIES("delta.appendOnly", "true")), "a", 1, 1);
    FAILS(lc_txn_remove_all(f->cx, begin(f, table)), DELTA_CANNOT_MODIFY_APPEND_ONLY, "appendOnly");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(appends_pass_each_other),
        TEST(an_overwrite_loses_to_an_append),
        TEST(reads_conflict_only_within_their_partitions),
        TEST(a_file_is_removed_once),
        TEST(an_application_commits_a_batch_once),
        TEST(changed_metadata_stops_even_an_append),
        TEST(an_append_takes_up_timestamps_enabled_meanwhile),
        TEST(racing_creators_share_a_table_that_suits_both),
        TEST(a_table_made_again_is_another_table),
        TEST(a_stale_writer_does_not_commit_into_a_cleaned_log),
        TEST(a_lost_answer_commits_exactly_once),
        TEST(an_outcome_that_cannot_be_learnt_is_said_to_be_unknown),
        TEST(a_failed_checkpoint_is_a_warning),
        TEST(running_out_of_memory_never_hides_a_commit),
        TEST(the_protocol_is_the_lowest_that_serves),
        TEST(properties_are_checked),
        TEST(an_append_only_table_keeps_its_files),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
