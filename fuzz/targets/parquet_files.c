#include "parquet_files.h"

#include "parquet/write/writer.h"

typedef void take_fn(trial *t, lc_str file);

size_t read_footer(trial *t, lc_str file, lc_pq_footer *out)
{
    size_t offset = file.size - 8 - lc_load32(file.data + file.size - 8);
    lc_str rest = after(file, offset);
    *out = (lc_pq_footer){0};
    CHECK(lc_thrift_read(t->cx, &t->arena, &lc_pq_footer_thrift, &rest, out) == LC_THRIFT_DONE);
    return offset;
}

static void end_file(trial *t, lc_bytes *file, const lc_pq_footer *footer, take_fn *take)
{
    size_t start = file->size;
    lc_thrift_write(file, &lc_pq_footer_thrift, footer);
    lc_bytes_add(file, &(uint32_t){(uint32_t)(file->size - start)}, 4);
    lc_bytes_add_text(file, LC_PQ_MAGIC);
    take(t, (lc_str){file->data, file->size});
}

/* ---- From the writer ---- */

static lc_str write_query(trial *t, const char *query, lc_codec codec, lc_column_tuning tuning)
{
    SCOPED_BLOCK lc_output *output = NULL;
    lc_parquet_write_options options = {codec, .row_group_rows = 120, .page_rows = 40,
                                        .tuning = {.columns = &tuning, .column_count = 1}};
    MUST(t->store->create(t->cx, t->store, "/seed", LC_CREATE_REPLACE, &output));
    MUST(lc_parquet_write_source(t->cx, query_source(t, query), output, &options, NULL));
    return files_get("/seed");
}

static void make_written(trial *t, take_fn *take)
{
    static const char *const columns[] = {"i, s",   "l, ti, si", "b, f, d", "m, w",  "day, ts, ntz",
                                          "s, bin", "i, a",      "mp",      "i, st", "v"};
    static const struct {
        const char *values, *encoding;
    } series[] = {
        {"id * id, int(id - 70)", "DELTA_BINARY_PACKED"},
        {"'row ' || id", "DELTA_BYTE_ARRAY"},
        {"repeat('x', int(id % 15))", "DELTA_LENGTH_BYTE_ARRAY"},
        {"float(id), double(id % 9)", "BYTE_STREAM_SPLIT"},
        {"int(id), nullif(id % 5, 0) > 2", "PLAIN"},
        {"int(id DIV 20), 'text ' || nullif(id % 4, 0)"},
        {"tinyint(id DIV 2), array_repeat(array(id % 2, NULL), int(id % 3))"},
    };
    for (size_t i = 0; i < 2 * LC_COUNT(columns); i++) {
        const char *query =
            trial_printf(t, "SELECT %s FROM (%s)", columns[i / 2], every_type_query);
        take(t, write_query(t, query, LC_CODEC_NONE,
                            (lc_column_tuning){.dictionary = i % 2 ? 1 : -1, .bloom = i % 2}));
    }
    for (size_t i = 0; i < LC_COUNT(series); i++) {
        const char *query = trial_printf(t, "SELECT %s FROM range(150)", series[i].values);
        const char *encoding = series[i].encoding;
        take(t, write_query(t, query, LC_CODEC_NONE,
                            (lc_column_tuning){.dictionary = -!!encoding, .encoding = encoding}));
    }
    for (lc_codec codec = LC_CODEC_SNAPPY; codec <= LC_CODEC_BROTLI; codec++)
        take(t, write_query(t, "SELECT id, 'row ' || id % 7 FROM range(40)", codec,
                            (lc_column_tuning){0}));
}

/* A struct of the right fields, annotated afterwards. */
static void make_shredded(trial *t, const char *typed_value, take_fn *take)
{
    SCOPED(lc_bytes) file = lc_bytes_make(t->cx);
    lc_pq_footer footer;
    const char *query = trial_printf(
        t,
        "SELECT named_struct('metadata', X'01020001026162', 'value', if(id = 0, X'0C07', NULL), "
        "'typed_value', if(id = 0, NULL, %s)) AS v FROM range(4)",
        typed_value);
    lc_str written = write_query(t, query, LC_CODEC_NONE, (lc_column_tuning){0});
    lc_bytes_add(&file, written.data, read_footer(t, written, &footer));
    footer.schema.items[1].logical = (lc_pq_logical){LC_PQ_LOGICAL_VARIANT};
    end_file(t, &file, &footer, take);
}

/* ---- What only other writers make: older and rarer types, and pages of version 2 ---- */

enum { ROWS = 4 };

static void make_foreign(trial *t, lc_pq_schema_element leaf, size_t width, bool is_v2,
                         take_fn *take)
{
    static const char levels[] = {2 * ROWS, 1}; /* one run of values that are not NULL */
    SCOPED(lc_bytes) file = lc_bytes_make(t->cx);
    int32_t size = (int32_t)((is_v2 ? 0 : 4) + sizeof levels + ROWS * width);
    lc_pq_page_header header = {is_v2 ? LC_PQ_DATA_PAGE_V2 : LC_PQ_DATA_PAGE,
                                size,
                                size,
                                .has_data = !is_v2,
                                .has_data_v2 = is_v2,
                                .data = {ROWS, LC_PQ_PLAIN, LC_PQ_RLE, LC_PQ_RLE},
                                .data_v2 = {ROWS, 0, ROWS, LC_PQ_PLAIN, sizeof levels}};
    lc_bytes_add_text(&file, LC_PQ_MAGIC);
    lc_thrift_write(&file, &lc_pq_page_header_thrift, &header);
    lc_bytes_add(&file, &(uint32_t){sizeof levels}, is_v2 ? 0 : 4);
    lc_bytes_add(&file, levels, sizeof levels);
    for (size_t i = 0; i < ROWS * width; i++)
        lc_bytes_add_char(&file, (char)(i % width == width / 2 ? i : 0));

    leaf.name = LC_STR("a");
    leaf.repetition = LC_PQ_OPTIONAL;
    leaf.has_type = leaf.has_repetition = true;
    leaf.has_scale = leaf.precision;
    leaf.type_length = leaf.type == LC_PQ_FIXED_LEN_BYTE_ARRAY ? (int32_t)width : 0;
    int64_t total = (int64_t)file.size - 4;
    lc_pq_schema_element schema[] = {{LC_STR("root"), .num_children = 1}, leaf};
    lc_pq_chunk chunk = {.has_meta = true,
                         .meta = {leaf.type, .path_in_schema = {&leaf.name, 1}, ROWS, total, total,
                                  .data_page_offset = 4}};
    lc_pq_row_group group = {{&chunk, 1}, total, ROWS};
    lc_pq_key_value notes[] = {{LC_STR("org.apache.spark.version"), LC_STR("2.4.0")}};
    lc_pq_footer footer = {1,           {schema, 2},     ROWS,
                           {&group, 1}, {notes, !is_v2}, LC_STR("parquet-mr version 1.10.1")};
    end_file(t, &file, &footer, take);
}

#define CONVERTED(name) .has_converted_type = true, .converted_type = LC_PQ_CONVERTED_##name
#define FIXED .type = LC_PQ_FIXED_LEN_BYTE_ARRAY

void make_parquet_files(trial *t, take_fn *take)
{
    static const struct {
        size_t width;
        lc_pq_schema_element leaf;
    } foreign[] = {
        {12, {.type = LC_PQ_INT96}},
        {4, {.type = LC_PQ_INT32, CONVERTED(DATE)}},
        {4, {.type = LC_PQ_INT32, CONVERTED(UINT_32)}},
        {8, {.type = LC_PQ_INT64, CONVERTED(UINT_64)}},
        {8, {.type = LC_PQ_INT64, CONVERTED(TIMESTAMP_MILLIS)}},
        {8, {.type = LC_PQ_INT64, .logical = {LC_PQ_LOGICAL_TIMESTAMP, .unit = LC_PQ_NANOS}}},
        {5, {FIXED, CONVERTED(DECIMAL), .precision = 11, .scale = 2}},
        {16, {FIXED, CONVERTED(DECIMAL), .precision = 38}},
        {16, {FIXED, .logical = {LC_PQ_LOGICAL_UUID}}},
        {2, {FIXED, .logical = {LC_PQ_LOGICAL_FLOAT16}}},
    };
    make_written(t, take);
    make_shredded(t, "id", take);
    make_shredded(t, "named_struct('a', named_struct('value', binary(NULL), 'typed_value', 'x'))",
                  take);
    make_shredded(t, "array(named_struct('value', binary(NULL), 'typed_value', id * 1.5))", take);
    for (size_t i = 0; i < 2 * LC_COUNT(foreign); i++)
        make_foreign(t, foreign[i / 2].leaf, foreign[i / 2].width, i % 2, take);
}
