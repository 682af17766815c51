/* test_store.c: the local store, locations and globs. */
#include "base/pool.h"
#include "store/location.h"
#include "support.h"

static const char *show_names(fixture *f, const lc_entries *entries, size_t skip)
{
    SCOPED(lc_bytes) text = lc_bytes_make(f->cx);
    const char *shown = NULL;
    for (size_t i = 0; i < entries->count; i++)
        lc_bytes_printf(&text, "%s%s", i ? " " : "", entries->items[i].name + skip);
    OK(lc_bytes_keep(f->cx, &text, &f->arena, &shown));
    return shown;
}

static const char *listing(fixture *f, lc_list_options options)
{
    lc_entries entries = {0};
    OK(f->store->list(f->cx, f->store, f->folder, options, &f->arena, &entries));
    return show_names(f, &entries, 0);
}

typedef struct {
    lc_store *store;
    const char *location;
    atomic_size_t winners, winner;
} race;

static lc_status try_to_commit(lc_ctx *cx, void *state, size_t index)
{
    race *self = state;
    lc_status status = self->store->put_if_absent(cx, self->store, self->location,
                                                  (lc_str){(char *)&index, sizeof index});
    if (status == LC_OK) {
        self->winners++;
        self->winner = index;
    }
    return status == LC_EXISTS ? LC_OK : status;
}

static void one_writer_wins_and_nothing_is_left(void **state)
{
    fixture *f = *state;
    race self = {f->store, path_of(f, "new/log/0")};
    SCOPED_BLOCK char *contents = NULL;
    size_t size;
    OK(lc_parallel_for(f->cx, 16, try_to_commit, &self));
    OK(lc_store_get(f->cx, f->store, self.location, &contents, &size));
    assert_int_equal(self.winners, 1);
    assert_int_equal(*(size_t *)contents, self.winner);
    assert_string_equal(listing(f, (lc_list_options){.recursive = true}), "new/log/0");
}

static void an_unfinished_output_vanishes_and_replaces_nothing(void **state)
{
    fixture *f = *state;
    const char *old = write_file(f, "old", LC_STR("kept")), *fresh = path_of(f, "a/b/fresh");
    lc_output *outputs[2];
    OK(f->store->create(f->cx, f->store, old, LC_CREATE_REPLACE, &outputs[0]));
    OK(f->store->create(f->cx, f->store, fresh, LC_CREATE_NEW, &outputs[1]));
    for (size_t i = 0; i < 2; i++) {
        OK(lc_output_write(f->cx, outputs[i], LC_STR("half")));
        lc_drop(outputs[i]);
    }
    OK(f->store->remove(f->cx, f->store, f->folder, &fresh, 1));
    assert_string_equal(listing(f, (lc_list_options){0}), "old");

    SCOPED_BLOCK lc_input *input = NULL;
    char bytes[5] = "";
    OK(f->store->open(f->cx, f->store, old, &input));
    OK(lc_input_read(f->cx, input, 0, 4, bytes));
    assert_string_equal(bytes, "kept");
    FAILS(lc_input_read(f->cx, input, 2, 4, bytes), FILE_TRUNCATED, "old\" ends before");
    FAILS(f->store->create(f->cx, f->store, old, LC_CREATE_NEW, outputs), IO_ERROR, "exists");
    FAILS(f->store->create(f->cx, f->store, "s3://lake/t", LC_CREATE_NEW, outputs),
          UNSUPPORTED_STORE, "s3");
}

static void paths_expand(void **state)
{
    fixture *f = *state;
    static const char *const files[] = {"b.csv",    "a.csv",   "a[1].csv",   ".hidden.csv",
                                        "_SUCCESS", "d/c.csv", "d/e/f.json", "_p=1/g.csv"};
    static const char *const cases[][2] = {
        {"*.csv", "a.csv a[1].csv b.csv"},
        {"a[1].csv", "a[1].csv"},
        {"[b-z].csv", "b.csv"},
        {"d", "d/c.csv d/e/f.json"},
        {"**/[cg].csv", "_p=1/g.csv d/c.csv"},
        {"{b,{a,b},x}.csv", "a.csv b.csv"},
        {"d/../.h*", ".hidden.csv"},
        {"*/*/*", "d/e/f.json"},
    };
    for (size_t i = 0; i < LC_COUNT(files); i++)
        write_file(f, files[i], LC_STR("x"));
    for (size_t i = 0; i < LC_COUNT(cases); i++) {
        lc_entries found = {0};
        OK(lc_store_expand(f->cx, f->store, &f->arena, path_of(f, cases[i][0]), &found));
        assert_string_equal(show_names(f, &found, strlen(f->folder) + 1), cases[i][1]);
    }
    lc_entries none = {0};
    FAILS(lc_store_expand(f->cx, f->store, &f->arena, path_of(f, "*.tsv"), &none), PATH_NOT_FOUND,
          "no file matches");
    assert_string_equal(listing(f, (lc_list_options){.after = "a[1].csv", .names_only = true}),
                        "b.csv d");
}

static void locations_resolve(void **state)
{
    fixture *f = *state;
    static const char *const cases[][2] = {
        {"/no/./such//x/../t/", "/no/such/t"},
        {"file:///a%20b/50%", "/a b/50%"},
        {"file:/a", "/a"},
        {"/a%20b", "/a%20b"},
        {"s3://lake/t//", "s3://lake/t"},
        {"https://127.0.0.1/a.csv?sig=b/", "https://127.0.0.1/a.csv?sig=b/"},
        {"/..", "/"},
    };
    const char *location;
    for (size_t i = 0; i < LC_COUNT(cases); i++) {
        OK(lc_location_resolve(f->cx, &f->arena, cases[i][0], &location));
        assert_string_equal(location, cases[i][1]);
    }
    FAILS(lc_location_resolve(f->cx, &f->arena, "file://host/t", &location), INVALID_ARGUMENT,
          "another host");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(one_writer_wins_and_nothing_is_left),
        TEST(an_unfinished_output_vanishes_and_replaces_nothing),
        TEST(paths_expand),
        TEST(locations_resolve),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
