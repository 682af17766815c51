/* thrift.c: each of Parquet's structures. What is read must come back the same when written. */
#include "fuzz.h"

#include "parquet_files.h"

static const lc_thrift_type *const types[] = {
    &lc_pq_footer_thrift, &lc_pq_page_header_thrift, &lc_pq_offset_index_thrift,
    &lc_pq_column_index_thrift, &lc_pq_bloom_header_thrift};

static bool rewrite(trial *t, const lc_thrift_type *type, lc_str *input, lc_bytes *out)
{
    void *value = lc_arena_alloc(t->cx, &t->arena, 1, type->size);
    if (!value || lc_thrift_read(t->cx, &t->arena, type, input, value) != LC_THRIFT_DONE)
        return false;
    lc_thrift_write(out, type, value);
    return true;
}

static bool run(trial *t, lc_str input)
{
    SCOPED(lc_bytes) once = lc_bytes_make(t->cx);
    SCOPED(lc_bytes) twice = lc_bytes_make(t->cx);
    const lc_thrift_type *type = types[(uint8_t)*input.data % LC_COUNT(types)];
    lc_str rest = after(input, 1);
    if (!rewrite(t, type, &rest, &once))
        return false;
    CHECK(rest.data + rest.size == input.data + input.size);
    rest = (lc_str){once.data, once.size};
    CHECK(rewrite(t, type, &rest, &twice) && !rest.size);
    CHECK(lc_str_equal((lc_str){once.data, once.size}, (lc_str){twice.data, twice.size}));
    return true;
}

static void add_struct(trial *t, int kind, lc_str file, int64_t offset)
{
    SCOPED(lc_bytes) bytes = lc_bytes_make(t->cx);
    lc_str rest = after(file, (size_t)offset);
    if (offset && rewrite(t, types[kind], &rest, &bytes))
        add_seed(t, kind, (lc_str){bytes.data, bytes.size});
}

static void take_file(trial *t, lc_str file)
{
    lc_pq_footer footer;
    add_struct(t, 0, file, (int64_t)read_footer(t, file, &footer));
    const lc_pq_chunk *chunk = footer.row_groups.items->columns.items;
    add_struct(t, 1, file, lc_pq_chunk_start(&chunk->meta));
    add_struct(t, 2, file, chunk->offset_index_offset);
    add_struct(t, 3, file, chunk->column_index_offset);
    add_struct(t, 4, file, chunk->meta.bloom_filter_offset);
}

static void seed(trial *t)
{
    make_parquet_files(t, take_file);
}

const fuzz_target thrift_target = {"thrift", run, seed, SHAPE_BYTES, 1, 4096};
