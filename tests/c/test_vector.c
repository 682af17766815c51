/* test_vector.c: the kernels against each other on random rows, and the morsel drivers. */
#include "random_rows.h"
#include "spill/sort.h"
#include "vector/arrow/arrow.h"
#include "vector/groups.h"
#include "vector/reshape.h"

enum { ROUNDS = 60, ROWS = 70 };

/* Runs a check on a random column of every type and form. */
static void each_column(fixture *f, void (*check)(fixture *f, uint64_t *seed, lc_vector *column))
{
    for (uint64_t round = 0; round < ROUNDS; round++) {
        uint64_t seed = round + 1;
        SCOPED(lc_batches) batches = {0};
        add_random_batch(f, &seed, random_schema(f, &seed, 4, 3), ROWS, &batches);
        for (size_t i = 0; i < batches.items[0].width; i++)
            check(f, &seed, batches.items[0].columns[i]);
    }
}

static void assert_invariants(const lc_vector *vector)
{
    bool list = lc_type_layout(vector->type) == LC_AS_LIST;
    for (size_t i = 0; i < vector->child_count; i++) {
        const lc_vector *child = vector->children[i];
        assert_int_equal(child->form, LC_FLAT);
        assert_int_equal(child->length,
                         list ? (size_t)vector->offsets[vector->length] : vector->length);
        for (size_t row = 0; row < vector->length; row++)
            if (lc_vector_is_null(vector, row))
                assert_true(list ? vector->offsets[row] == vector->offsets[row + 1]
                                 : lc_vector_is_null(child, row));
        assert_invariants(child);
    }
}

static void check_reshaping(fixture *f, uint64_t *seed, lc_vector *column)
{
    uint32_t rows[ROWS];
    lc_pick picks[ROWS];
    uint8_t keep[ROWS / 8 + 1] = {0};
    SCOPED(lc_builder) copy = {0};
    OK(lc_builder_init(f->cx, &copy, column->type));
    for (size_t i = 0; i < ROWS; i++) {
        rows[i] = (uint32_t)random_below(seed, ROWS);
        picks[i] = (lc_pick){(uint32_t)random_below(seed, 2), rows[i]};
        if (!picks[i].source)
            lc_bit_set(keep, i);
        OK(lc_builder_add_rows(f->cx, &copy, column, rows[i], 1));
    }
    SCOPED(lc_batch) made = {0};
    OK(lc_batch_make(f->cx, 5, ROWS, &made));
    lc_vector **v = made.columns;
    OK(lc_vector_gather(f->cx, column, rows, ROWS, &v[0]));
    OK(lc_builder_finish(f->cx, &copy, &v[1]));
    OK(lc_vector_mask(f->cx, v[0], keep, &v[2]));
    OK(lc_vector_interleave(f->cx, column->type, (lc_vector *[]){column, NULL}, 2, picks, ROWS,
                            &v[3]));
    OK(lc_vector_slice(f->cx, column, 11, ROWS - 20, &v[4]));
    for (size_t i = 0; i < ROWS; i++) {
        assert_int_equal(lc_vector_compare(v[0], i, column, rows[i]), 0);
        assert_true(picks[i].source ? lc_vector_is_null(v[2], i)
                                    : !lc_vector_compare(v[2], i, v[0], i));
        assert_true(i >= ROWS - 20 || !lc_vector_compare(v[4], i, column, i + 11));
    }
    assert_string_equal(show_vector(f, v[0]), show_vector(f, v[1]));
    assert_string_equal(show_vector(f, v[2]), show_vector(f, v[3]));
    for (size_t i = 0; i < made.width; i++)
        assert_invariants(v[i]);
}

static void reshaping_keeps_values_and_invariants(void **state)
{
    each_column(*state, check_reshaping);
}

static void check_order(fixture *f, uint64_t *seed, lc_vector *column)
{
    (void)seed;
    uint64_t hashes[ROWS] = {0};
    uint32_t numbers[ROWS];
    SCOPED(lc_groups) groups = {0};
    OK(lc_vector_hash(f->cx, column, hashes));
    OK(lc_groups_init(
        f->cx, &groups,
        &(lc_type){LC_STRUCT, .field_count = 1, .fields = &(lc_field){"key", column->type}}));
    OK(lc_groups_add(f->cx, &groups, &(lc_batch){ROWS, 1, &column}, numbers));
    SCOPED(lc_bytes) a = lc_bytes_make(f->cx);
    SCOPED(lc_bytes) b = lc_bytes_make(f->cx);
    for (size_t i = 0; i < ROWS; i++) {
        for (size_t j = 0; j < i; j += 3, a.size = b.size = 0) {
            int order = lc_vector_compare(column, i, column, j);
            lc_order direction = {j % 2, j % 2};
            lc_sort_key_add(&a, column, i, direction);
            lc_sort_key_add(&b, column, j, direction);
            assert_int_equal(lc_str_compare((lc_str){a.data, a.size}, (lc_str){b.data, b.size}),
                             j % 2 ? -order : order);
            assert_int_equal(numbers[i] == numbers[j], order == 0);
            assert_true(order || hashes[i] == hashes[j]);
        }
    }
}

static void keys_hashes_and_groups_follow_the_comparison(void **state)
{
    each_column(*state, check_order);
}

/* So many keys that some 32-bit hashes are sure to collide. */
static void groups_survive_collisions(void **state)
{
    fixture *f = *state;
    enum { KEYS = 400000 };
    SCOPED(lc_groups) groups = {0};
    SCOPED_BLOCK lc_vector *keys = NULL;
    SCOPED_BLOCK uint32_t *numbers = NULL;
    OK(lc_groups_init(
        f->cx, &groups,
        &(lc_type){LC_STRUCT, .field_count = 1, .fields = &(lc_field){"key", LC_TYPE(LC_LONG)}}));
    OK(lc_vector_make(f->cx, LC_TYPE(LC_LONG), KEYS, &keys));
    OK(LC_ALLOC(f->cx, KEYS, &numbers));
    for (size_t i = 0; i < KEYS; i++)
        keys->i64[i] = (int64_t)i;
    for (int pass = 0; pass < 2; pass++) {
        OK(lc_groups_add(f->cx, &groups, &(lc_batch){KEYS, 1, &keys}, numbers));
        assert_int_equal(groups.count, KEYS);
        for (size_t i = 0; i < KEYS; i++)
            assert_true(groups.keys[0].vector->i64[numbers[i]] == (int64_t)i);
    }
}

/* The numbers below `count`, each with its remainder. */
static lc_source *numbers_source(fixture *f, size_t count, size_t modulus)
{
    static const lc_field fields[] = {{"n", LC_TYPE(LC_LONG)}, {"rest", LC_TYPE(LC_LONG)}};
    static const lc_type schema = {LC_STRUCT, .field_count = 2, .fields = fields};
    SCOPED(lc_builder) rows = {0};
    lc_source *source = NULL;
    OK(lc_builder_init(f->cx, &rows, &schema));
    for (size_t i = 0; i < count; i++) {
        OK(lc_builder_add_integer(f->cx, &rows.children[0], i));
        OK(lc_builder_add_integer(f->cx, &rows.children[1], i % modulus));
        OK(lc_builder_end_row(f->cx, &rows));
    }
    OK(lc_source_of_builder(f->cx, &rows, &source));
    return source;
}

static lc_status fail_late(lc_ctx *cx, void *state, lc_batch *batch)
{
    (void)state;
    int64_t first = batch->columns[0]->i64[0];
    return first >= 3000 ? LC_FAIL(cx, INVALID_ARGUMENT, "row %lld", (long long)first) : LC_OK;
}

static void a_stream_keeps_order_and_fails_in_its_place(void **state)
{
    fixture *f = *state;
    f->runtime.batch_rows = 10;
    SCOPED_BLOCK lc_source *numbers = numbers_source(f, 9000, 1);
    SCOPED_BLOCK lc_source *failing = NULL;
    SCOPED_BLOCK lc_stream *stream = NULL;
    OK(lc_source_map(f->cx, numbers, numbers->schema, fail_late, NULL, &failing));
    OK(lc_stream_open(f->cx, failing, &stream));
    for (int64_t expected = 0; expected < 3000; expected += 10) {
        SCOPED(lc_batch) batch = {0};
        OK(lc_stream_next(f->cx, stream, &batch));
        assert_int_equal(batch.columns[0]->i64[0], expected);
    }
    lc_batch none = {0};
    FAILS(lc_stream_next(f->cx, stream, &none), INVALID_ARGUMENT, "row 3000");
}

static lc_status sum_by_lane(lc_ctx *cx, void *sums, lc_origin origin, lc_batch *batch)
{
    (void)cx;
    for (size_t row = 0; row < batch->rows; row++)
        ((int64_t *)sums)[origin.lane] += batch->columns[0]->i64[row];
    return LC_OK;
}

static void draining_gives_each_thread_a_lane(void **state)
{
    fixture *f = *state;
    f->runtime.batch_rows = 10;
    SCOPED_BLOCK lc_source *numbers = numbers_source(f, 20000, 1);
    int64_t sums[4] = {0};
    OK(lc_source_drain(f->cx, numbers, sum_by_lane, sums));
    assert_int_equal(sums[0] + sums[1] + sums[2] + sums[3], 20000 * 19999 / 2);
}

static void sorting_is_stable_with_and_without_a_limit(void **state)
{
    fixture *f = *state;
    static const uint64_t limits[] = {UINT64_MAX, 1, 2500};
    f->runtime.batch_rows = 50;
    for (size_t i = 0; i < LC_COUNT(limits); i++) {
        SCOPED_BLOCK lc_source *numbers = numbers_source(f, 20000, 10);
        SCOPED_BLOCK lc_source *sorted = NULL;
        SCOPED(lc_batches) batches = {0};
        OK(lc_sort_open(f->cx, numbers,
                        &(lc_sort){numbers->schema, &(lc_order){true, true}, 1, limits[i]},
                        &sorted));
        OK(lc_source_collect(f->cx, sorted, &batches));
        size_t place = 0;
        for (size_t b = 0; b < batches.count; b++)
            for (size_t row = 0; row < batches.items[b].rows; row++, place++)
                assert_int_equal(batches.items[b].columns[0]->i64[row],
                                 9 - place / 2000 + place % 2000 * 10);
        assert_int_equal(place, LC_MIN(limits[i], 20000));
    }
}

typedef struct {
    fixture *f;
    const lc_type *schema;
    const lc_batches *batches;
    size_t next;
    void (*damage)(struct ArrowArray *array);
} exporter;

static int exporter_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out)
{
    const exporter *self = stream->private_data;
    return (int)lc_arrow_export_schema(self->f->cx, self->schema, out);
}

static int exporter_next(struct ArrowArrayStream *stream, struct ArrowArray *out)
{
    exporter *self = stream->private_data;
    fixture *f = self->f;
    SCOPED_BLOCK struct ArrowArray *array = NULL;
    out->release = NULL;
    if (self->next == self->batches->count)
        return 0;
    OK(lc_arrow_export_batch(f->cx, &self->batches->items[self->next++], &array));
    *out = *array;
    array->release = NULL;
    if (self->damage)
        self->damage(out);
    return 0;
}

static void exporter_release(struct ArrowArrayStream *stream)
{
    stream->release = NULL;
}

static lc_status through_arrow(exporter *self, lc_batches *out)
{
    fixture *f = self->f;
    struct ArrowArrayStream stream = {exporter_schema, exporter_next, NULL, exporter_release, self};
    SCOPED_BLOCK lc_source *source = NULL;
    OK(lc_arrow_import(f->cx, &stream, (lc_arrow_rules){0}, &source));
    assert_true(lc_type_equal(source->schema, self->schema));
    OK(lc_arena_hold(f->cx, &f->arena, source));
    return lc_source_collect(f->cx, source, out);
}

static void arrow_round_trips(void **state)
{
    fixture *f = *state;
    f->runtime.batch_rows = 13;
    for (uint64_t round = 0; round < ROUNDS; round++) {
        uint64_t seed = round + 1;
        const lc_type *schema = random_schema(f, &seed, 4, 3);
        SCOPED(lc_batches) batches = {0};
        SCOPED(lc_batches) back = {0};
        add_random_batch(f, &seed, schema, ROWS, &batches);
        add_random_batch(f, &seed, schema, 1, &batches);
        OK(through_arrow(&(exporter){f, schema, &batches}, &back));
        assert_same_rows(&batches, &back);
    }
}

static void disorder_offsets(struct ArrowArray *array)
{
    ((int32_t *)array->children[0]->buffers[1])[1] = 1000;
}

static void split_a_character(struct ArrowArray *array)
{
    ((int32_t *)array->children[0]->buffers[1])[1] = 1;
}

static void shorten_child(struct ArrowArray *array)
{
    array->children[0]->length = 1;
}

static void inconsistent_arrow_is_refused(void **state)
{
    fixture *f = *state;
    static const lc_field field = {"s", LC_TYPE(LC_STRING)};
    static const lc_type schema = {LC_STRUCT, .field_count = 1, .fields = &field};
    static const struct {
        void (*damage)(struct ArrowArray *array);
        const char *words;
    } cases[] = {{disorder_offsets, "out of order"},
                 {split_a_character, "not UTF-8"},
                 {shorten_child, "fewer rows"}};
    SCOPED(lc_batch) batch = {0};
    OK(lc_batch_make(f->cx, 1, 2, &batch));
    OK(lc_vector_make(f->cx, field.type, 2, batch.columns));
    batch.columns[0]->views[0] = batch.columns[0]->views[1] = lc_view_make("é", 2);
    for (size_t i = 0; i < LC_COUNT(cases); i++) {
        SCOPED(lc_batches) back = {0};
        exporter self = {f, &schema, &(lc_batches){&batch, 1}, 0, cases[i].damage};
        FAILS(through_arrow(&self, &back), ARROW_INVALID_INPUT, cases[i].words);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(reshaping_keeps_values_and_invariants),
        TEST(keys_hashes_and_groups_follow_the_comparison),
        TEST(groups_survive_collisions),
        TEST(a_stream_keeps_order_and_fails_in_its_place),
        TEST(draining_gives_each_thread_a_lane),
        TEST(sorting_is_stable_with_and_without_a_limit),
        TEST(arrow_round_trips),
        TEST(inconsistent_arrow_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
