/* The rewrite path on random schemas, with changes in any order, and under pressure. The tests in
 * tests/python/test_rewrite.py have other engines read what it writes. */
#include <stdio.h>

#include "random_rows.h"
#include "table/rewrite/repack.h"
#include "table/rewrite/rewrite.h"
#include "table/write/write.h"
#include "vector/compare.h"
#include "vector/reshape.h"

typedef enum { STAYS, DELETED, UPDATED } fate;

/* A table whose first column numbers its rows, and the changes to make in it. */
typedef struct {
    const lc_type *schema;
    lc_batch old, new; /* flat, by id */
    uint8_t *fates;
    size_t updated[8], updated_count;
    lc_snapshot *snapshot;
} model;

static void model_release(model *m)
{
    lc_batch_release(&m->old);
    lc_batch_release(&m->new);
    lc_drop(m->fates);
    lc_drop(m->snapshot);
}

static void make_rows(fixture *f, uint64_t *seed, const lc_type *schema, size_t rows, lc_batch *out)
{
    SCOPED(lc_batches) batches = {0};
    add_random_batch(f, seed, schema, rows, &batches);
    *out = lc_batch_move(batches.items);
    OK(lc_batch_flatten(f->cx, out));
    lc_drop(out->columns[0]);
    OK(lc_vector_make(f->cx, LC_TYPE(LC_LONG), rows, &out->columns[0]));
    for (size_t row = 0; row < rows; row++)
        out->columns[0]->i64[row] = (int64_t)row;
}

/* Three files, of row groups of a tenth of the rows. */
static void make_table(fixture *f, uint64_t *seed, const char *name, size_t rows, bool has_vectors,
                       model *m)
{
    const lc_type *random = random_schema(f, seed, 2 + random_below(seed, 5), rows > 5000 ? 0 : 2);
    lc_field fields[8] = {{"id", LC_TYPE(LC_LONG)}};
    for (size_t i = 1; i < random->field_count; i++) {
        fields[i] = random->fields[i];
        if (random_below(seed, 2) || i == 1)
            m->updated[m->updated_count++] = i;
    }
    OK(lc_nested_type(f->cx, &f->arena, LC_STRUCT, fields, random->field_count, &m->schema));
    make_rows(f, seed, m->schema, rows, &m->old);
    make_rows(f, seed, m->schema, rows, &m->new);
    OK(LC_ALLOC_ZEROED(f->cx, rows, &m->fates));
    lc_pair property = {"delta.enableDeletionVectors", has_vectors ? "true" : "false"};
    for (size_t part = 0; part < 3; part++) {
        SCOPED(lc_batches) batches = {0};
        SCOPED(lc_batch) slice = {0};
        SCOPED_BLOCK lc_source *source = NULL;
        SCOPED(lc_write_result) result = {0};
        size_t first = rows * part / 3;
        OK(lc_batch_slice(f->cx, &m->old, first, rows * (part + 1) / 3 - first, &slice));
        OK(lc_batches_take(f->cx, &batches, &slice));
        OK(lc_source_of_batches(f->cx, m->schema, &batches, &source));
        lc_write write = {path_of(f, name), .source = source, .properties = {&property, 1},
                          .settings.files.row_group_rows = rows / 10};
        OK(lc_table_write(f->cx, f->store, &write, &result));
        lc_drop(m->snapshot);
        m->snapshot = lc_retain(result.snapshot);
    }
}

/* Deletes lie in one stretch of the rows, so that other row groups can be spliced. */
static void choose_fates(uint64_t *seed, model *m)
{
    size_t rows = m->old.rows, first = random_below(seed, rows), end = first + rows / 4;
    uint64_t rarity = 1 + random_below(seed, 3) * random_below(seed, 40);
    for (size_t row = 0; row < rows; row++) {
        if (row >= first && row < end && random_below(seed, rarity) == 0)
            m->fates[row] = DELETED;
        else if (row % (rows / 2) > rows / 8 && random_below(seed, rarity) == 0)
            m->fates[row] = UPDATED;
    }
}

static lc_status find_addresses(lc_ctx *cx, const lc_dataset *dataset, size_t rows, lc_vector **out)
{
    static const lc_field fields[] = {{"id", LC_TYPE(LC_LONG)},
                                      {LC_ADDRESS_COLUMN, LC_TYPE(LC_LONG)}};
    static const lc_type schema = {LC_STRUCT, .field_count = 2, .fields = fields};
    SCOPED_BLOCK lc_source *source = NULL;
    SCOPED(lc_batches) batches = {0};
    TRY(lc_scan_open(cx, dataset, &(lc_scan_request){&schema}, &source));
    TRY(lc_source_collect(cx, source, &batches));
    TRY(lc_vector_make(cx, LC_TYPE(LC_LONG), rows, out));
    for (const lc_batch *batch = batches.items; batch < batches.items + batches.count; batch++)
        for (size_t row = 0; row < batch->rows; row++)
            (*out)->i64[lc_vector_integer(batch->columns[0], row)] = batch->columns[1]->i64[row];
    return LC_OK;
}

static lc_status hand_over(lc_ctx *cx, const model *m, lc_rewrite *rewrite, size_t lane,
                           const lc_vector *addresses, fate kind, const uint32_t *ids, size_t count)
{
    SCOPED_BLOCK lc_vector *some = NULL;
    SCOPED(lc_batch) values = {0};
    TRY(lc_vector_gather(cx, addresses, ids, count, &some));
    if (kind == DELETED)
        return lc_rewrite_delete(cx, rewrite, lane, some);
    TRY(lc_batch_make(cx, m->updated_count, count, &values));
    for (size_t i = 0; i < values.width; i++)
        TRY(lc_vector_gather(cx, m->new.columns[m->updated[i]], ids, count, &values.columns[i]));
    return lc_rewrite_update(cx, rewrite, lane, some, &values);
}

/* Goes through the ids in steps of `stride`, which has no factor in common with their count. */
static lc_status apply(lc_ctx *cx, lc_store *store, const model *m, size_t stride,
                       lc_rewrite_counts *counts, lc_write_result *out)
{
    SCOPED(lc_edit) edit = {0};
    SCOPED_BLOCK lc_dataset *dataset = NULL;
    SCOPED_BLOCK lc_vector *addresses = NULL;
    SCOPED_BLOCK lc_rewrite *rewrite = NULL;
    TRY(lc_edit_begin(cx, store, m->snapshot->location, m->snapshot, &(lc_write_settings){0},
                      &edit));
    edit.commit.operation = "MERGE";
    TRY(lc_dataset_addressed(cx, m->snapshot, &dataset));
    TRY(find_addresses(cx, dataset, m->old.rows, &addresses));
    TRY(lc_rewrite_open(cx, &edit, dataset, &(lc_rewrite_spec){m->updated, m->updated_count},
                        &rewrite));
    for (fate kind = DELETED; kind <= UPDATED; kind++) {
        uint32_t ids[300];
        for (size_t i = 0, count = 0; i < m->old.rows; i++) {
            ids[count] = (uint32_t)(i * stride % m->old.rows);
            count += m->fates[ids[count]] == kind;
            if (count < LC_COUNT(ids) && i + 1 < m->old.rows)
                continue;
            TRY(hand_over(cx, m, rewrite, i % cx->runtime->threads, addresses, kind, ids, count));
            count = 0;
        }
    }
    TRY(lc_rewrite_finish(cx, rewrite, counts));
    return lc_edit_commit(cx, &edit, out);
}

static size_t count_fate(const model *m, fate kind)
{
    size_t count = 0;
    for (size_t id = 0; id < m->old.rows; id++)
        count += m->fates[id] == kind;
    return count;
}

static void check_table(fixture *f, const model *m, const lc_snapshot *snapshot)
{
    SCOPED_BLOCK lc_dataset *dataset = NULL;
    SCOPED_BLOCK lc_source *source = NULL;
    SCOPED(lc_batches) batches = {0};
    SCOPED_BLOCK bool *seen = NULL;
    OK(LC_ALLOC_ZEROED(f->cx, m->old.rows, &seen));
    OK(lc_dataset_of_snapshot(f->cx, snapshot, &dataset));
    OK(lc_scan_open(f->cx, dataset, &(lc_scan_request){0}, &source));
    OK(lc_source_collect(f->cx, source, &batches));
    size_t count = 0;
    for (const lc_batch *batch = batches.items; batch < batches.items + batches.count; batch++) {
        for (size_t row = 0; row < batch->rows; row++, count++) {
            size_t id = (size_t)lc_vector_integer(batch->columns[0], row);
            assert_true(m->fates[id] != DELETED && !seen[id]);
            seen[id] = true;
            for (size_t i = 1, next = 0; i < batch->width; i++) {
                bool is_assigned = next < m->updated_count && m->updated[next] == i;
                const lc_batch *from = is_assigned && m->fates[id] == UPDATED ? &m->new : &m->old;
                assert_int_equal(lc_vector_compare(batch->columns[i], row, from->columns[i], id),
                                 0);
                next += is_assigned;
            }
        }
    }
    assert_int_equal(count, m->old.rows - count_fate(m, DELETED));
}

static lc_status repack_all(lc_ctx *cx, lc_store *store, const lc_snapshot *base,
                            uint64_t file_size, lc_repack_counts *counts, lc_write_result *out)
{
    SCOPED(lc_edit) edit = {0};
    SCOPED_BLOCK lc_files *files = NULL;
    SCOPED(lc_batches) batches = {0};
    LC_LIST(lc_numbered_file) all = {0};
    TRY(lc_edit_begin(cx, store, base->location, base, &(lc_write_settings){0}, &edit));
    edit.commit.operation = "OPTIMIZE";
    TRY(lc_files_open(cx, base, &(lc_files_request){.whole = true}, &files));
    for (size_t before = SIZE_MAX; before != batches.count;) {
        SCOPED(lc_batch) batch = {0};
        before = batches.count;
        TRY(lc_files_next(cx, files, &batch));
        if (batch.rows > 0)
            TRY(lc_batches_take(cx, &batches, &batch));
    }
    for (const lc_batch *batch = batches.items; batch < batches.items + batches.count; batch++)
        for (size_t row = 0; row < batch->rows; row++)
            TRY(LC_ARENA_PUSH(cx, &edit.arena, &all, (lc_numbered_file){batch, row}));
    TRY(lc_repack(cx, &edit, &(lc_bin){all.items, all.count}, 1, &(lc_repack_options){file_size},
                  counts));
    return lc_edit_commit(cx, &edit, out);
}

static void change_and_repack(fixture *f, uint64_t seed, size_t rows)
{
    char name[32];
    snprintf(name, sizeof name, "t%d", (int)seed);
    bool has_vectors = seed % 3 == 0;
    size_t stride = seed % 2 ? 1 : 7919;
    SCOPED(model) m = {0};
    SCOPED(lc_write_result) changed = {0};
    SCOPED(lc_write_result) repacked = {0};
    lc_rewrite_counts counts;
    lc_repack_counts moved;
    make_table(f, &seed, name, rows, has_vectors, &m);
    choose_fates(&seed, &m);
    OK(apply(f->cx, f->store, &m, stride, &counts, &changed));
    check_table(f, &m, changed.snapshot);
    assert_int_equal(counts.rows_deleted, count_fate(&m, DELETED));
    assert_int_equal(counts.rows_updated, count_fate(&m, UPDATED));
    assert_int_equal(counts.rows_copied + counts.rows_updated, changed.rows);
    assert_true(has_vectors ? counts.rows_copied == 0 : counts.vectors_added == 0);

    OK(repack_all(f->cx, f->store, changed.snapshot, 0, &moved, &repacked));
    check_table(f, &m, repacked.snapshot);
    assert_int_equal(moved.files_added, 1);
    assert_int_equal(moved.vectors_removed, counts.vectors_added);
}

static void random_changes_of_random_schemas(void **state)
{
    fixture *f = *state;
    for (uint64_t seed = 0; seed < 60; seed++) {
        f->runtime.batch_rows = seed % 5 ? 8192 : 7;
        change_and_repack(f, seed, 600);
    }
}

static void changes_that_span_stretches_and_spill(void **state)
{
    fixture *f = *state;
    for (uint64_t seed = 0; seed < 4; seed++) {
        f->runtime.forces_spill = seed >= 2;
        change_and_repack(f, seed, 120000);
    }
}

static void repacking_copies_large_row_groups_and_keeps_to_the_size(void **state)
{
    fixture *f = *state;
    uint64_t seed = 5;
    SCOPED(model) m = {0};
    SCOPED(lc_write_result) joined = {0};
    SCOPED(lc_write_result) split = {0};
    lc_repack_counts counts;
    make_table(f, &seed, "t", 700000, false, &m);
    OK(repack_all(f->cx, f->store, m.snapshot, 0, &counts, &joined));
    assert_int_equal(counts.groups_copied, 9);
    uint64_t size = (uint64_t)counts.bytes_added / 4;
    OK(repack_all(f->cx, f->store, joined.snapshot, size, &counts, &split));
    assert_in_range(counts.files_added, 4, 6);
    assert_true((uint64_t)counts.largest_added < size + size / 4);
    check_table(f, &m, split.snapshot);
}

static size_t count_files(fixture *f)
{
    SCOPED(lc_arena) arena = {0};
    lc_entries entries = {0};
    OK(f->store->list(f->cx, f->store, f->folder, (lc_list_options){.recursive = true}, &arena,
                      &entries));
    return entries.count;
}

static void running_out_of_memory_at_any_point_leaves_nothing(void **state)
{
    fixture *f = *state;
    lc_memory *ample = f->runtime.memory;
    for (uint64_t seed = 1, has_vectors = 0; has_vectors <= 1; has_vectors++) {
        SCOPED(model) m = {0};
        make_table(f, &seed, has_vectors ? "with" : "without", 3000, has_vectors, &m);
        choose_fates(&seed, &m);
        size_t before = count_files(f);
        lc_status status = LC_NO_MEMORY;
        for (size_t limit = 64; status; limit += limit / 32) {
            assert_int_equal(status, LC_NO_MEMORY);
            assert_int_equal(count_files(f), before);
            SCOPED(lc_write_result) result = {0};
            lc_rewrite_counts counts;
            f->runtime.memory = lc_memory_open(limit);
            status = apply(f->cx, f->store, &m, 7919, &counts, &result);
            lc_memory *scarce = f->runtime.memory;
            f->runtime.memory = ample;
            if (!status)
                check_table(f, &m, result.snapshot);
            lc_write_result_release(&result);
            assert_int_equal(lc_memory_used(scarce), 0);
            lc_memory_close(scarce);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(random_changes_of_random_schemas),
        TEST(changes_that_span_stretches_and_spill),
        TEST(repacking_copies_large_row_groups_and_keeps_to_the_size),
        TEST(running_out_of_memory_at_any_point_leaves_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
