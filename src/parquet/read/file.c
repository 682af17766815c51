/* file.c: finds, decodes and checks the footer. */
#include "parquet/read/file.h"
#include "parquet/seal.h"

enum { TRAILER_SIZE = 8, TAIL_GUESS = 64 << 10 };

#define NO_FOOTER(cx, ...) LC_FAIL(cx, CANNOT_READ_FILE_FOOTER, __VA_ARGS__)

static void file_destroy(void *object)
{
    lc_pqr_file *file = object;
    lc_drop(file->base.input);
    lc_arena_release(&file->arena);
    lc_pqr_extent_release(&file->tail);
}

lc_status lc_pqr_fetch(lc_ctx *cx, const lc_pqr_file *file, uint64_t offset, size_t size,
                       lc_pqr_extent *out)
{
    const lc_pqr_extent *tail = &file->tail;
    if (lc_pqr_extent_holds(tail, offset, size)) {
        *out = (lc_pqr_extent){lc_retain(tail->block), tail->data + (offset - tail->offset), offset,
                               size};
        return LC_OK;
    }
    SCOPED_BLOCK uint8_t *block = NULL;
    TRY(LC_ALLOC(cx, size, &block));
    TRY(lc_input_read(cx, file->base.input, offset, size, block));
    *out = (lc_pqr_extent){lc_retain(block), block, offset, size};
    return LC_OK;
}

lc_status lc_pqr_fetch_index(lc_ctx *cx, const lc_pqr_file *file, lc_arena *arena,
                             const lc_pq_chunk *chunk, lc_pq_index_kind kind, void *out,
                             bool *found)
{
    const lc_thrift_type *type =
        kind == LC_PQ_COLUMN_INDEX ? &lc_pq_column_index_thrift : &lc_pq_offset_index_thrift;
    lc_pq_place place = lc_pq_index_place(chunk, kind);
    *found = false;
    if (place.size == 0 || !lc_pqr_file_holds(file, place.offset, place.size))
        return LC_OK;
    SCOPED(lc_pqr_extent) extent = {0};
    TRY(lc_pqr_fetch(cx, file, (uint64_t)place.offset, (size_t)place.size, &extent));
    TRY(lc_arena_hold(cx, arena, extent.block));
    lc_str bytes = {(const char *)extent.data, extent.size};
    if (!lc_pq_index_is_sound(chunk, kind, bytes))
        return LC_OK;
    lc_thrift_outcome outcome = lc_thrift_read(cx, arena, type, &bytes, out);
    *found = outcome == LC_THRIFT_DONE;
    return outcome == LC_THRIFT_NO_MEMORY ? LC_NO_MEMORY : LC_OK;
}

static lc_status read_tail(lc_ctx *cx, lc_pqr_file *file, size_t size)
{
    lc_pqr_extent tail;
    TRY(lc_pqr_fetch(cx, file, file->base.input->size - size, size, &tail));
    lc_pqr_extent_release(&file->tail);
    file->tail = tail;
    return LC_OK;
}

/* Makes the tail hold the footer, and the seal before it, if there is one. */
static lc_status read_seal(lc_ctx *cx, lc_pqr_file *file, size_t footer_size, lc_str *out)
{
    size_t after = footer_size + TRAILER_SIZE;
    uint64_t size = 0;
    /* A seal is seldom more than half as large as its footer. */
    if (after + LC_MIN(file->data_end, LC_PQ_SEAL_END_SIZE) > file->tail.size)
        TRY(read_tail(cx, file, after + LC_MIN(file->data_end, footer_size / 2)));
    if (file->data_end >= LC_PQ_SEAL_END_SIZE)
        TRY(lc_pq_seal_find(cx, file->tail.data + file->tail.size - after - LC_PQ_SEAL_END_SIZE,
                            footer_size, &size));
    if (size > file->data_end)
        return NO_FOOTER(cx, "the footer's checksum is damaged");
    if (after + size > file->tail.size)
        TRY(read_tail(cx, file, after + size));
    *out = (lc_str){(const char *)file->tail.data + file->tail.size - after - size, size};
    if (size && !lc_pq_seal_matches(*out, footer_size))
        return NO_FOOTER(cx, "the footer is damaged: its checksum does not match");
    return LC_OK;
}

static lc_status read_footer(lc_ctx *cx, lc_pqr_file *file)
{
    uint64_t file_size = file->base.input->size;
    if (file_size < LC_PQ_MAGIC_SIZE + TRAILER_SIZE)
        return NO_FOOTER(cx, "%zu bytes are too few for a Parquet file", (size_t)file_size);
    TRY(read_tail(cx, file, LC_MIN(file_size, TAIL_GUESS)));
    const uint8_t *trailer = file->tail.data + file->tail.size - TRAILER_SIZE;
    if (memcmp(trailer + 4, "PARE", LC_PQ_MAGIC_SIZE) == 0)
        return LC_FAIL(cx, UNSUPPORTED_FEATURE, "encrypted Parquet files are not supported");
    if (memcmp(trailer + 4, LC_PQ_MAGIC, LC_PQ_MAGIC_SIZE) != 0)
        return NO_FOOTER(cx, "it does not end as a Parquet file does: it is truncated, or of "
                             "another format");
    size_t size = lc_load32(trailer);
    if (size > file_size - LC_PQ_MAGIC_SIZE - TRAILER_SIZE)
        return NO_FOOTER(cx, "the footer claims %zu bytes, more than the file has", size);
    if (size > INT32_MAX)
        return LC_FAIL(cx, LIMIT_EXCEEDED, "the footer has %zu bytes, and the limit is 2 GB", size);
    file->data_end = file_size - TRAILER_SIZE - size;
    lc_str seal;
    TRY(read_seal(cx, file, size, &seal));

    lc_str bytes = {(const char *)file->tail.data + (file->data_end - file->tail.offset), size};
    lc_thrift_outcome outcome =
        lc_thrift_read(cx, &file->arena, &lc_pq_footer_thrift, &bytes, &file->base.footer);
    if (outcome == LC_THRIFT_NO_MEMORY)
        return LC_NO_MEMORY;
    if (outcome == LC_THRIFT_TOO_DEEP)
        return NO_FOOTER(cx, "the footer is damaged: it nests more than %d levels deep",
                         LC_THRIFT_MAX_DEPTH);
    if (outcome || (seal.size && !lc_pq_seal_apply(seal, &file->base.footer)))
        return NO_FOOTER(cx, "the footer is damaged");
    return LC_OK;
}

static lc_status count_rows(lc_ctx *cx, lc_pqr_file *file, size_t columns)
{
    const lc_pq_footer *footer = &file->base.footer;
    int64_t rows = 0;
    for (size_t i = 0; i < footer->row_groups.count; i++) {
        const lc_pq_row_group *group = &footer->row_groups.items[i];
        if (group->num_rows < 0 || __builtin_add_overflow(rows, group->num_rows, &rows) ||
            (group->columns.count != columns && group->num_rows > 0))
            return NO_FOOTER(cx, "the footer's entry for row group %zu is damaged", i);
    }
    /* Some writers leave the total at 0. */
    if (footer->num_rows != rows && footer->num_rows != 0)
        return NO_FOOTER(cx, "the footer counts %lld rows, but its row groups have %lld",
                         (long long)footer->num_rows, (long long)rows);
    file->base.rows = (uint64_t)rows;
    return LC_OK;
}

/* A row group without rows may list no columns. It gets blank ones, so that any can be indexed. */
static lc_status fill_empty_groups(lc_ctx *cx, lc_pqr_file *file, size_t columns)
{
    lc_pq_footer *footer = &file->base.footer;
    lc_pq_chunk *blank = NULL;
    for (size_t i = 0; i < footer->row_groups.count; i++) {
        lc_pq_row_group *group = &footer->row_groups.items[i];
        if (group->columns.count == columns)
            continue;
        if (!blank)
            TRY(LC_NEW(cx, &file->arena, columns, &blank));
        group->columns.items = blank;
        group->columns.count = columns;
    }
    return LC_OK;
}

static bool find_key(const lc_pq_footer *footer, const char *key, lc_str *value)
{
    for (size_t i = 0; i < footer->key_value_metadata.count; i++) {
        if (lc_str_is(footer->key_value_metadata.items[i].key, key)) {
            *value = footer->key_value_metadata.items[i].value;
            return true;
        }
    }
    return false;
}

/* Spark compares its versions as text, too. */
static void find_calendar(lc_pqr_file *file)
{
    const lc_pq_footer *footer = &file->base.footer;
    lc_str version, unused;
    if (!find_key(footer, "org.apache.spark.version", &version))
        return;
    file->julian = lc_str_compare(version, LC_STR("3.0.0")) < 0 ||
                   find_key(footer, "org.apache.spark.legacyDateTime", &unused);
    file->julian_int96 = lc_str_compare(version, LC_STR("3.1.0")) < 0 ||
                         find_key(footer, "org.apache.spark.legacyINT96", &unused);
    find_key(footer, "org.apache.spark.timeZone", &file->julian_zone);
}

static lc_status load(lc_ctx *cx, lc_pqr_file *file)
{
    size_t columns;
    TRY(read_footer(cx, file));
    TRY(lc_pqr_tree_build(cx, &file->arena, &file->base.footer, &file->root, &columns));
    file->base.schema = file->root.field.type;
    find_calendar(file);
    TRY(count_rows(cx, file, columns));
    return fill_empty_groups(cx, file, columns);
}

lc_status lc_parquet_open(lc_ctx *cx, lc_input *input, lc_parquet_file **out)
{
    SCOPED_BLOCK lc_pqr_file *file = NULL;
    TRY(LC_ALLOC_OBJECT(cx, file_destroy, &file));
    file->base.input = lc_retain(input);
    TRY_CTX(cx, load(cx, file), "reading \"%s\"", input->location);
    *out = &LC_MOVE(&file)->base;
    return LC_OK;
}
