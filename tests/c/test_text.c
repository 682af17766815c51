/* test_text.c: what the text reader promises its callers. The forms of files are tested through
 * the command, in Python. */
#include "sql/parser.h"
#include "support.h"
#include "text/reader.h"
#include "text/writer.h"

/* More than the sample from which a speculative source takes its types. */
enum { LARGE = 1400 << 10 };

static lc_text_request request_for(fixture *f, const char *name, lc_str contents,
                                   const char *columns)
{
    lc_text_request request = {f->store};
    OK(LC_ARENA_PUSH(f->cx, &f->arena, &request.files, (lc_entry){write_file(f, name, contents)}));
    if (columns)
        OK(lc_parse_columns(f->cx, &f->arena, lc_str_of(columns), &request.schema));
    return request;
}

/* The schema on the first line, then the rows as JSON Lines. */
static lc_status describe(lc_ctx *cx, lc_source *source, lc_bytes *out)
{
    SCOPED(lc_batches) batches = {0};
    TRY(lc_source_collect(cx, source, &batches));
    out->size = 0;
    lc_type_print(out, source->schema);
    lc_bytes_add_char(out, '\n');
    for (size_t i = 0; i < batches.count; i++)
        lc_jsonl_write_rows(out, source->schema, &batches.items[i], NULL);
    return lc_bytes_view(cx, out, &(lc_str){0});
}

static lc_status read_all(lc_ctx *cx, const lc_text_request *request, lc_bytes *out)
{
    SCOPED(lc_arena) arena = {0};
    SCOPED_BLOCK lc_source *source = NULL;
    TRY(lc_text_open(cx, &arena, request, &source));
    return describe(cx, source, out);
}

static void expect(fixture *f, const lc_text_request *request, const char *expected)
{
    SCOPED(lc_bytes) text = lc_bytes_make(f->cx);
    OK(read_all(f->cx, request, &text));
    assert_string_equal(text.data, expected);
}

static void a_table_lends_its_types_order_and_spelling(void **state)
{
    fixture *f = *state;
    lc_text_request request =
        request_for(f, "a", LC_STR("{\"new\": 1, \"S\": {\"y\": true, \"X\": \"2\"}, \"ID\": 3.0}"),
                    "id INT, absent DATE, s STRUCT<w: STRING, x: TINYINT>");
    request.schema_is_table = request.allow_extra = true;
    expect(f, &request,
           "STRUCT<id: INT, s: STRUCT<w: STRING, x: TINYINT, y: BOOLEAN>, new: BIGINT>\n"
           "{\"id\":3,\"s\":{\"w\":null,\"x\":2,\"y\":true},\"new\":1}\n");
    request.schema_is_table = false;
    expect(f, &request,
           "STRUCT<id: INT, absent: DATE, s: STRUCT<w: STRING, x: TINYINT>>\n"
           "{\"id\":3,\"absent\":null,\"s\":{\"w\":null,\"x\":2}}\n");
    request.allow_extra = false;
    request.extra_hint = "Ask nicely.";
    SCOPED(lc_bytes) text = lc_bytes_make(f->cx);
    FAILS(read_all(f->cx, &request, &text), FILE_COLUMNS_MISMATCH, "\"s.y\", \"new\"");
    assert_string_equal(f->cx->error.hint, "Ask nicely.");
}

static void a_projection_converts_only_its_columns(void **state)
{
    fixture *f = *state;
    const lc_str files[] = {
        LC_STR("a,b,c\n1,bad,x\n2,bad,y\n"),
        LC_STR("[{\"a\":1,\"b\":[\"bad\"],\"c\":\"x\"},{\"c\":\"y\",\"a\":2}]")};
    SCOPED(lc_bytes) text = lc_bytes_make(f->cx);
    for (size_t i = 0; i < LC_COUNT(files); i++) {
        lc_text_request request = request_for(f, "a", files[i], "a INT, b INT, c STRING");
        SCOPED_BLOCK lc_source *whole = NULL;
        SCOPED_BLOCK lc_source *some = NULL;
        SCOPED_BLOCK lc_source *none = NULL;
        OK(lc_text_open(f->cx, &f->arena, &request, &whole));
        FAILS(describe(f->cx, whole, &text), FILE_VALUE_MISMATCH, "in column \"b\"");
        OK(lc_text_project(f->cx, &f->arena, whole, (size_t[]){2, 0}, 2, &some));
        OK(describe(f->cx, some, &text));
        assert_string_equal(
            text.data, "STRUCT<c: STRING, a: INT>\n{\"c\":\"x\",\"a\":1}\n{\"c\":\"y\",\"a\":2}\n");
        OK(lc_text_project(f->cx, &f->arena, whole, NULL, 0, &none));
        OK(describe(f->cx, none, &text));
        assert_string_equal(text.data, "STRUCT<>\n{}\n{}\n");
    }
}

/* A file whose column v has the `early` value all through the sample, and then the `late` one. */
static lc_text_request large_request(fixture *f, bool json, const char *early, const char *late,
                                     const char *columns)
{
    SCOPED(lc_bytes) text = lc_bytes_make(f->cx);
    lc_bytes_add_text(&text, json ? "" : "v,pad\n");
    for (bool last = false; !last;) {
        last = text.size > LARGE;
        lc_bytes_printf(&text, json ? "{\"v\":%s,\"pad\":\"%3000s\"}\n" : "%s,%3000s\n",
                        last ? late : early, "x");
    }
    return request_for(f, "large", (lc_str){text.data, text.size}, columns);
}

static void speculation_gives_the_same_result_or_fails(void **state)
{
    fixture *f = *state;
    static const struct {
        bool json;
        const char *early, *late;
        bool holds;
        const char *columns;
    } cases[] = {
        {false, "1", " 1234567890123456789 ", true},
        {false, "1", "x", false},
        {false, "1", "007", false},
        {false, "1", "1.5", false},
        {false, "1", "12345678901234567890", false},
        {false, "1.5", "-2e-7", true},
        {false, "1.5", "NaN", true},
        {false, "1.5", "9007199254740993", false},
        {false, "1.5", "00.5", false},
        {false, "12345678901234567890.5", "0.25", false},
        {false, "", "x", true},
        {false, "", "1", false},
        {false, "x", "1", true},
        {false, "true", "1", false},
        {false, "2024-01-31", "31 Jan 2024", true},
        {false, "2024-01-31", "2024-01-31 00:00:00", false},
        {false, "2024-01-31", "01/02/2024", false},
        {false, "31/01/2024", "01/02/2024", true},
        {false, "31/01/2024", "01/31/2024", false},
        {false, "01/02/2024", "01/31/2024", true},
        {false, "2024-01-31 01:02:03", "2024-01-31 01:02:03.0000001", false},
        {false, "2024-01-31", "31/01/2024", false, "v DATE, pad STRING"},
        {true, "1", "\"1\"", false},
        {true, "1", "1,\"w\":2", false},
        {true, "1", "1,\"w\":2", false, "v INT, w INT, pad STRING"},
        {true, "null", "[1]", false},
        {true, "[]", "[1]", false},
        {true, "[1]", "null", true},
        {true, "{}", "{\"a\":1}", false},
        {true, "{\"a\":1}", "{\"A\":2}", true},
        {true, "{\"a\":1}", "3", false},
        {true, "\"x\"", "{\"a\":1}", true},
    };
    SCOPED(lc_bytes) sure = lc_bytes_make(f->cx);
    SCOPED(lc_bytes) guessed = lc_bytes_make(f->cx);
    for (size_t i = 0; i < LC_COUNT(cases); i++) {
        lc_text_request request =
            large_request(f, cases[i].json, cases[i].early, cases[i].late, cases[i].columns);
        request.schema_is_table = request.speculate = true;
        f->warnings = 0;
        lc_status status = read_all(f->cx, &request, &guessed);
        if (!cases[i].holds) {
            if (!status || !LC_FAILED_WITH(f->cx, TEXT_SPECULATION_FAILED) || f->warnings)
                fail_msg("%s after %s went unnoticed", cases[i].late, cases[i].early);
            continue;
        }
        OK(status);
        request.speculate = false;
        OK(read_all(f->cx, &request, &sure));
        assert_true(strcmp(sure.data, guessed.data) == 0);
    }
}

static void a_speculative_source_warns_at_its_end(void **state)
{
    fixture *f = *state;
    lc_text_request request = large_request(f, false, "\"1,234\"", "\"5,678\"", NULL);
    request.speculate = true;
    SCOPED_BLOCK lc_source *source = NULL;
    SCOPED(lc_bytes) text = lc_bytes_make(f->cx);
    OK(lc_text_open(f->cx, &f->arena, &request, &source));
    assert_int_equal(f->warnings, 0);
    OK(describe(f->cx, source, &text));
    assert_int_equal(f->warnings, 1);
    assert_non_null(strstr(f->last_warning, "decimalSeparator"));
}

static const char every_type[] =
    "b BOOLEAN, t TINYINT, i INT, f FLOAT, d DOUBLE, n DECIMAL(30,4), day DATE, at TIMESTAMP, "
    "wall TIMESTAMP_NTZ, s STRING, raw BINARY, a ARRAY<STRUCT<x: STRING>>, m MAP<INT, DATE>, "
    "v VARIANT";
static const char every_value[] =
    "{\"b\":true,\"t\":-128,\"i\":7,\"f\":0.1,\"d\":\"NaN\",\"n\":12345678901234567890.1234,"
    "\"day\":\"-0044-03-15\",\"at\":\"+12024-01-31T01:02:03.000004Z\",\"wall\":\"1969-12-31T23:59:"
    "59.500\","
    "\"s\":\" a,\\\"b\\\"\\r\\n\",\"raw\":\"AP8=\",\"a\":[null,{\"x\":\"a long \\\"string\\\"\"}],"
    "\"m\":{\"1\":\"2024-01-31\",\"2\":null},\"v\":{\"k\":[1.5,\"x\"]}}\n"
    "{\"b\":null,\"t\":null,\"i\":null,\"f\":null,\"d\":-0.0,\"n\":null,\"day\":null,\"at\":null,"
    "\"wall\":null,\"s\":\"\",\"raw\":\"\",\"a\":[],\"m\":null,\"v\":\"x\"}\n";

static void write_as_csv(fixture *f, const lc_text_request *request, lc_bytes *csv)
{
    SCOPED_BLOCK lc_source *source = NULL;
    SCOPED(lc_batches) batches = {0};
    OK(lc_text_open(f->cx, &f->arena, request, &source));
    OK(lc_source_collect(f->cx, source, &batches));
    lc_csv_write_header(csv, source->schema, false);
    lc_csv_write_rows(csv, &batches.items[0], NULL, false);
}

static void every_type_is_read_back_as_written(void **state)
{
    fixture *f = *state;
    SCOPED(lc_bytes) csv = lc_bytes_make(f->cx);
    SCOPED(lc_bytes) text = lc_bytes_make(f->cx);
    lc_text_request request = request_for(f, "a", lc_str_of(every_value), every_type);
    OK(read_all(f->cx, &request, &text));
    assert_string_equal(strchr(text.data, '\n') + 1, every_value);
    write_as_csv(f, &request, &csv);
    request = request_for(f, "b", (lc_str){csv.data, csv.size}, every_type);
    OK(read_all(f->cx, &request, &text));
    assert_string_equal(strchr(text.data, '\n') + 1, every_value);
}

static void check_damaged(fixture *f, lc_str file, uint64_t seed)
{
    static const char bytes[] = "\"\",,;\n\r\\{}[]: -.0e\xc3\xff";
    char copy[1024];
    memcpy(copy, file.data, file.size);
    for (uint64_t i = 0; i <= seed % 3; i++)
        copy[lc_hash_pair(seed, i) % file.size] = bytes[lc_hash_pair(i, seed) % sizeof bytes];
    size_t size = seed % 5 ? file.size : lc_hash_word(seed) % file.size;
    lc_text_request request =
        request_for(f, "damaged", (lc_str){copy, size}, seed % 2 ? every_type : NULL);
    SCOPED(lc_bytes) text = lc_bytes_make(f->cx);
    lc_status status = read_all(f->cx, &request, &text);
    if (status && (!strstr(f->cx->error.message, "damaged\"") ||
                   (status != LC_BAD_DATA && status != LC_SCHEMA_MISMATCH)))
        fail_msg("%s", f->cx->error.message);
    lc_str rows = {text.data, text.size};
    assert_int_equal(lc_utf8_valid_prefix(rows), rows.size);
}

static void damage_ends_in_rows_or_in_an_error_that_names_the_file(void **state)
{
    fixture *f = *state;
    SCOPED(lc_bytes) csv = lc_bytes_make(f->cx);
    lc_text_request request = request_for(f, "a", lc_str_of(every_value), every_type);
    write_as_csv(f, &request, &csv);
    for (uint64_t seed = 0; seed < 1000; seed++) {
        check_damaged(f, (lc_str){csv.data, csv.size}, seed);
        check_damaged(f, lc_str_of(every_value), seed);
    }
}

static lc_status count_rows(lc_ctx *cx, void *rows, lc_origin origin, lc_batch *batch)
{
    (void)cx;
    (void)origin;
    atomic_fetch_add((atomic_size_t *)rows, batch->rows);
    return LC_OK;
}

static lc_status drain_within(fixture *f, const lc_text_request *request, size_t limit)
{
    lc_runtime runtime;
    lc_ctx cx;
    assert_true(lc_runtime_init(&runtime, 2, limit));
    lc_ctx_init(&cx, &runtime, &f->job, true);
    lc_arena arena = {0};
    lc_source *source = NULL;
    atomic_size_t rows = 0;
    lc_status status = lc_text_open(&cx, &arena, request, &source);
    if (status == LC_OK)
        status = lc_source_drain(&cx, source, count_rows, &rows);
    lc_drop(source);
    lc_arena_release(&arena);
    assert_int_equal(lc_memory_used(runtime.memory), 0);
    lc_runtime_release(&runtime);
    assert_true(status == LC_NO_MEMORY || (status == LC_OK && rows > LARGE / 3100));
    return status;
}

static void running_out_of_memory_is_an_error(void **state)
{
    fixture *f = *state;
    for (int json = 0; json < 2; json++) {
        lc_text_request request = large_request(f, json, "[1]", "[2]", "v ARRAY<INT>, pad STRING");
        size_t limit = 1000;
        while (drain_within(f, &request, limit) == LC_NO_MEMORY)
            limit += limit / 4;
        assert_in_range(limit, 256 << 10, 16 << 20);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_table_lends_its_types_order_and_spelling),
        TEST(a_projection_converts_only_its_columns),
        TEST(speculation_gives_the_same_result_or_fails),
        TEST(a_speculative_source_warns_at_its_end),
        TEST(every_type_is_read_back_as_written),
        TEST(damage_ends_in_rows_or_in_an_error_that_names_the_file),
        TEST(running_out_of_memory_is_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
