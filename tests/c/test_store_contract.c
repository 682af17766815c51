/* What every store must do. It runs on a local folder, or on $CONTRACT_FOLDER with the storage
 * options in $CONTRACT_OPTIONS, one on each line. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/pool.h"
#include "store/routing.h"
#include "support.h"

enum { PART = 8 << 20 };

static const char *folder;

static int setup(void **state)
{
    fixture_setup(state);
    fixture *f = *state;
    SCOPED_BLOCK lc_stores *stores = NULL;
    lc_pairs options = {0};
    char *text, *rest, unique[LC_UUID_SIZE];
    OK(lc_arena_copy(f->cx, &f->arena, getenv("CONTRACT_OPTIONS") ?: "", (const char **)&text));
    for (char *line; (line = strtok_r(text, "\n", &rest)); text = NULL) {
        char *key = strsep(&line, "=");
        OK(LC_ARENA_PUSH(f->cx, &f->arena, &options, (lc_pair){key, line}));
    }
    lc_drop_variable(&f->store);
    OK(lc_stores_open(f->cx, &stores));
    OK(lc_routing_open(f->cx, stores, &options, &f->store));
    lc_random_uuid(f->cx, unique);
    OK(lc_arena_printf(f->cx, &f->arena, &folder, "%s/%s", getenv("CONTRACT_FOLDER") ?: f->folder,
                       unique));
    return 0;
}

static const char *at(fixture *f, const char *name)
{
    const char *location;
    OK(lc_arena_printf(f->cx, &f->arena, &location, "%s/%s", folder, name));
    return location;
}

static void put(fixture *f, const char *name, const char *contents)
{
    OK(lc_store_put(f->cx, f->store, at(f, name), lc_str_of(contents)));
}

static const char *get(fixture *f, const char *name)
{
    SCOPED_BLOCK char *text = NULL;
    size_t size;
    OK(lc_store_get(f->cx, f->store, at(f, name), &text, &size));
    OK(lc_arena_hold(f->cx, &f->arena, text));
    return text;
}

static lc_entries list(fixture *f, lc_list_options options)
{
    lc_entries entries = {0};
    OK(f->store->list(f->cx, f->store, folder, options, &f->arena, &entries));
    return entries;
}

/* Folders end in a slash. */
static const char *names(fixture *f, lc_list_options options)
{
    lc_entries entries = list(f, options);
    const char *text = "";
    for (size_t i = 0; i < entries.count; i++)
        OK(lc_arena_printf(f->cx, &f->arena, &text, "%s%s%s%s", text, i ? "|" : "",
                           entries.items[i].name, entries.items[i].is_folder ? "/" : ""));
    return text;
}

static void what_is_missing_is_said_to_be(void **state)
{
    fixture *f = *state;
    lc_entry entry;
    lc_input *input;
    const char *location = at(f, "none");
    FAILS(f->store->stat(f->cx, f->store, location, &entry), PATH_NOT_FOUND, location);
    FAILS(f->store->open(f->cx, f->store, location, &input), PATH_NOT_FOUND, location);
    FAILS(lc_store_open_known(f->cx, f->store, location, &(lc_entry){.size = 5}, &input),
          PATH_NOT_FOUND, location);
    assert_string_equal(names(f, (lc_list_options){0}), "");
    assert_string_equal(names(f, (lc_list_options){.recursive = true}), "");
    OK(f->store->remove(f->cx, f->store, NULL, (const char *[]){location, at(f, "other")}, 2));
}

static void objects_are_described_alike_everywhere(void **state)
{
    fixture *f = *state;
    lc_entry entry, later;
    SCOPED_BLOCK lc_input *input = NULL;
    SCOPED_BLOCK lc_input *again = NULL;
    put(f, "a", "first");
    put(f, "empty", "");
    assert_string_equal(get(f, "empty"), "");
    OK(f->store->stat(f->cx, f->store, at(f, "a"), &entry));
    OK(f->store->open(f->cx, f->store, at(f, "a"), &input));
    lc_entry listed = list(f, (lc_list_options){0}).items[0];
    assert_true(entry.size == 5 && listed.size == 5 && input->size == 5);
    assert_true(entry.tag == listed.tag && entry.tag == input->tag);
    assert_true(entry.tag || *folder == '/');
    assert_true(llabs(listed.modified - lc_now_micros(f->cx)) < 120000000);
    assert_true(llabs(listed.modified - entry.modified) < 1000000);

    put(f, "a", "second");
    OK(f->store->stat(f->cx, f->store, at(f, "a"), &later));
    assert_true(later.tag != entry.tag || *folder == '/');
    assert_string_equal(get(f, "a"), "second");
    OK(lc_store_open_known(f->cx, f->store, at(f, "a"), &later, &again));
    assert_int_equal(again->size, 6);
    OK(f->store->stat(f->cx, f->store, folder, &entry));
    assert_true(entry.is_folder);
}

static void listings_have_folders_or_depth(void **state)
{
    fixture *f = *state;
    static const char *const files[] = {"a-1", "a/x", "a/y/z", "b", "c/d"};
    for (size_t i = 0; i < LC_COUNT(files); i++)
        put(f, files[i], "x");
    assert_string_equal(names(f, (lc_list_options){0}), "a/|a-1|b|c/");
    assert_string_equal(names(f, (lc_list_options){.after = "a"}), "a-1|b|c/");
    assert_string_equal(names(f, (lc_list_options){.after = "b"}), "c/");
    assert_string_equal(names(f, (lc_list_options){.recursive = true}), "a-1|a/x|a/y/z|b|c/d");
    assert_string_equal(names(f, (lc_list_options){"a/x", .recursive = true}), "a/y/z|b|c/d");
    OK(f->store->remove(f->cx, f->store, folder, (const char *[]){at(f, "a/y/z"), at(f, "c/d")},
                        2));
    assert_string_equal(names(f, (lc_list_options){0}), "a/|a-1|b");
}

static void odd_characters_survive(void **state)
{
    fixture *f = *state;
    const char *odd[] = {"a b/c d",    "a%20b",
                         "a%3Ab/100%", "a+b/c+d",
                         "d=1/e=a&b",  "q?x#y",
                         "s'\"<>;,",   "t~!$()*@[]{}^`|",
                         "é/日本😀",    strstr(folder, "hdfs:") ? "éé" : "éé:colon"};
    const char *locations[LC_COUNT(odd)];
    for (size_t i = 0; i < LC_COUNT(odd); i++) {
        locations[i] = at(f, odd[i]);
        if (i % 2)
            put(f, odd[i], odd[i]);
        else
            OK(f->store->put_if_absent(f->cx, f->store, locations[i], lc_str_of(odd[i])));
    }
    lc_entries entries = list(f, (lc_list_options){.recursive = true});
    assert_int_equal(entries.count, LC_COUNT(odd));
    for (size_t i = 0; i < LC_COUNT(odd); i++) {
        assert_string_equal(entries.items[i].name, odd[i]);
        assert_string_equal(get(f, odd[i]), odd[i]);
        assert_int_equal(list(f, (lc_list_options){odd[i], .recursive = true}).count,
                         LC_COUNT(odd) - i - 1);
    }
    OK(f->store->remove(f->cx, f->store, NULL, locations, LC_COUNT(odd)));
    assert_string_equal(names(f, (lc_list_options){.recursive = true}), "");
}

typedef struct {
    lc_store *store;
    const char *const *locations;
    atomic_int winners, winner;
} crowd;

static lc_status create_empty(lc_ctx *cx, void *state, size_t index)
{
    crowd *self = state;
    SCOPED_BLOCK lc_output *output = NULL;
    TRY(self->store->create(cx, self->store, self->locations[index], LC_CREATE_NEW, &output));
    return output->finish(cx, output);
}

static void long_listings_come_in_pages(void **state)
{
    fixture *f = *state;
    size_t count = strtoul(getenv("CONTRACT_LISTED") ?: "20", NULL, 10);
    const char **locations;
    OK(LC_NEW(f->cx, &f->arena, count, &locations));
    for (size_t i = 0; i < count; i++)
        OK(lc_arena_printf(f->cx, &f->arena, &locations[i], "%s/k=%05zu", folder, i));
    OK(lc_parallel_for(f->cx, count, create_empty, &(crowd){f->store, locations}));
    lc_entries entries = list(f, (lc_list_options){.after = "k=00001"});
    assert_int_equal(entries.count, count - 2);
    for (size_t i = 2; i < count; i++)
        assert_string_equal(at(f, entries.items[i - 2].name), locations[i]);
    f->job.cancelled = true;
    OK(f->store->remove(f->cx, f->store, NULL, locations + 1, count - 1));
    f->job.cancelled = false;
    assert_string_equal(names(f, (lc_list_options){0}), "k=00000");
}

static lc_status race(lc_ctx *cx, void *state, size_t index)
{
    crowd *self = state;
    char text = (char)('a' + index);
    lc_status status =
        self->store->put_if_absent(cx, self->store, *self->locations, (lc_str){&text, 1});
    if (!status) {
        self->winners++;
        self->winner = (uint8_t)text;
    }
    return status == LC_EXISTS ? LC_OK : status;
}

static void one_put_wins(void **state)
{
    fixture *f = *state;
    OK(f->store->put_if_absent(f->cx, f->store, at(f, "0"), LC_STR("same")));
    FAILS(f->store->put_if_absent(f->cx, f->store, at(f, "0"), LC_STR("same")), FILE_ALREADY_EXISTS,
          "/0");
    for (char name[] = "1"; *name <= '5'; ++*name) {
        crowd racers = {f->store, (const char *[]){at(f, name)}};
        OK(lc_parallel_for(f->cx, 8, race, &racers));
        assert_int_equal(racers.winners, 1);
        assert_int_equal(*get(f, name), racers.winner);
    }
    assert_string_equal(names(f, (lc_list_options){0}), "0|1|2|3|4|5");
}

static const char *noise(fixture *f, size_t size)
{
    uint64_t *words;
    OK(LC_NEW(f->cx, &f->arena, size / 8 + 1, &words));
    for (size_t i = 0; i <= size / 8; i++)
        words[i] = lc_hash_word(i);
    return (const char *)words;
}

static lc_output *write_pieces(fixture *f, const char *name, lc_create_mode mode, lc_str bytes)
{
    lc_output *output;
    OK(f->store->create(f->cx, f->store, at(f, name), mode, &output));
    for (size_t done = 0, step = 1000003; done < bytes.size; done += step)
        OK(lc_output_write(f->cx, output,
                           (lc_str){bytes.data + done, LC_MIN(step, bytes.size - done)}));
    return output;
}

static void sizes_around_a_part_come_back(void **state)
{
    fixture *f = *state;
    static const size_t sizes[] = {PART, PART + 1, 2 * (size_t)PART, 2 * (size_t)PART + 77};
    const char *bytes = noise(f, 3 * (size_t)PART);
    for (size_t i = 0; i < LC_COUNT(sizes); i++) {
        char name[] = {(char)('a' + i), 0};
        SCOPED_BLOCK char *ballast = NULL; /* with little memory left, parts wait on disk */
        OK(LC_ALLOC(f->cx, i == 3 ? (size_t)1 << 30 : 1, &ballast));
        SCOPED_BLOCK lc_output *output =
            write_pieces(f, name, i % 2, (lc_str){bytes + i, sizes[i]});
        OK(output->finish(f->cx, output));
        assert_int_equal(list(f, (lc_list_options){0}).items[i].size, sizes[i]);
        assert_true(memcmp(get(f, name), bytes + i, sizes[i]) == 0);
    }
}

static void unfinished_objects_leave_nothing(void **state)
{
    fixture *f = *state;
    lc_str bytes = {noise(f, PART + 9), PART + 9};
    put(f, "old", "kept");
    lc_drop(write_pieces(f, "old", LC_CREATE_REPLACE, bytes));
    lc_drop(write_pieces(f, "large", LC_CREATE_NEW, bytes));
    lc_drop(write_pieces(f, "small", LC_CREATE_NEW, LC_STR("x")));
    assert_string_equal(names(f, (lc_list_options){0}), "old");
    assert_string_equal(get(f, "old"), "kept");
}

static void any_ranges_can_be_read(void **state)
{
    enum { SIZE = 6 << 20, RANGES = 6 };
    fixture *f = *state;
    const char *bytes = noise(f, SIZE);
    char *room;
    OK(LC_NEW(f->cx, &f->arena, (size_t)RANGES * SIZE, &room));
    OK(lc_store_put(f->cx, f->store, at(f, "a"), (lc_str){bytes, SIZE}));
    for (uint64_t round = 0, seed = 1; round < 12; round++) {
        SCOPED_BLOCK lc_input *input = NULL;
        SCOPED_BLOCK void *hold = NULL;
        OK(round % 2 ? f->store->open(f->cx, f->store, at(f, "a"), &input)
                     : lc_store_open_known(f->cx, f->store, at(f, "a"), &(lc_entry){.size = SIZE},
                                           &input));
        for (int step = 0; step < 4; step++) {
            lc_range ranges[RANGES];
            for (size_t i = 0; i < RANGES; i++) {
                size_t size = lc_hash_word(seed++) % (SIZE >> round * 2 % 22);
                ranges[i] = (lc_range){lc_hash_word(seed++) % (SIZE - size), size, room + i * SIZE};
            }
            if (step == 1 && input->prefetch)
                OK(input->prefetch(f->cx, input, ranges, RANGES / 2, &hold));
            OK(input->read(f->cx, input, ranges, RANGES));
            for (size_t i = 0; i < RANGES; i++)
                assert_true(memcmp(ranges[i].into, bytes + ranges[i].offset, ranges[i].size) == 0);
        }
        lc_drop_variable(&hold);
        for (size_t done = 0; round < 2 && done < SIZE; done += 1 << 16)
            OK(lc_input_read(f->cx, input, done, 1 << 16, room + done));
        assert_true(round >= 2 || memcmp(room, bytes, SIZE) == 0);
        FAILS(lc_input_read(f->cx, input, SIZE - 1, 2, room), FILE_TRUNCATED, "ends before");
    }
}

/* WebHDFS has no way to tell, and a local file stays open. */
static void a_replaced_object_is_not_read_in_halves(void **state)
{
    enum { SIZE = 2 << 20 };
    fixture *f = *state;
    SCOPED_BLOCK lc_input *input = NULL;
    char byte;
    if (*folder == '/' || strstr(folder, "hdfs:"))
        return;
    const char *bytes = noise(f, SIZE + 1);
    OK(lc_store_put(f->cx, f->store, at(f, "a"), (lc_str){bytes, SIZE}));
    OK(f->store->open(f->cx, f->store, at(f, "a"), &input));
    OK(lc_store_put(f->cx, f->store, at(f, "a"), (lc_str){bytes + 1, SIZE}));
    FAILS(lc_input_read(f->cx, input, SIZE - 1, 1, &byte), STORE_OBJECT_CHANGED, "replaced");
}

static void a_fork_leaves_both_sides_working(void **state)
{
    fixture *f = *state;
    int status;
    put(f, "parent", "1");
#ifndef LOCHAN_SANITIZED /* the sanitizers forbid new threads after a fork */
    const char *location = at(f, "child");
    pid_t child = fork();
    if (!child) {
        status = (int)f->store->put_if_absent(f->cx, f->store, location, LC_STR("2"));
        lc_drop(f->store);
        _exit(status);
    }
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    assert_string_equal(get(f, "child"), "2");
#endif
    (void)status;
    assert_string_equal(get(f, "parent"), "1");
}

#define CONTRACT(function) cmocka_unit_test_setup_teardown(function, setup, fixture_teardown)

int main(void)
{
    const struct CMUnitTest tests[] = {
        CONTRACT(what_is_missing_is_said_to_be),
        CONTRACT(objects_are_described_alike_everywhere),
        CONTRACT(listings_have_folders_or_depth),
        CONTRACT(odd_characters_survive),
        CONTRACT(one_put_wins),
        CONTRACT(sizes_around_a_part_come_back),
        CONTRACT(unfinished_objects_leave_nothing),
        CONTRACT(any_ranges_can_be_read),
        CONTRACT(a_replaced_object_is_not_read_in_halves),
        CONTRACT(a_fork_leaves_both_sides_working),
        CONTRACT(long_listings_come_in_pages),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
