/* text.c: CSV and JSON files. The first byte chooses the options, and the second the schema. */
#include "fuzz.h"

#include <zstd.h>

#include "sql/parser.h"
#include "text/reader.h"
#include "text/writer.h"
#include "vector/variant.h"

enum { MOST_OPTIONS = 5, SHARED_SETS = 4 };

/* JSON takes only the first few. */
static const lc_pair option_sets[][MOST_OPTIONS] = {
    {{0}},
    {{"inferSchema", "false"}},
    {{"timeZone", "+05:30"}},
    {{"dateFormat", "d MMM yyyy"}, {"timestampFormat", "yyyy-MM-dd['T'HH:mm:ss[.SSS]][XXX]"}},
    {{"header", "false"}, {"nullValue", "NA"}, {"skipEmptyRows", "false"}},
    {{"sep", ";"}, {"decimalSeparator", ","}, {"comment", "#"}, {"skipRows", "1"}},
    {{"quote", "'"},
     {"escape", "\\"},
     {"ignoreLeadingWhiteSpace", "true"},
     {"ignoreTrailingWhiteSpace", "true"}},
    {{"quote", ""}, {"sep", "\\t"}},
};

static const char columns[] =
    "i INT, s STRING, l BIGINT, ti TINYINT, si SMALLINT, b BOOLEAN, f FLOAT, d DOUBLE, "
    "m DECIMAL(12,2), w DECIMAL(38,3), day DATE, ts TIMESTAMP, ntz TIMESTAMP_NTZ, bin BINARY, "
    "a ARRAY<INT>, mp MAP<STRING, INT>, st STRUCT<x: INT, y: ARRAY<STRING>>, j STRING, v VARIANT";

enum { INFERRED, DECLARED, OF_TABLE, RESCUED, SCHEMA_COUNT };

static bool read_file(trial *t, const char *path, lc_str input, size_t set_count)
{
    SCOPED_BLOCK lc_source *source = NULL;
    const lc_pair *options = option_sets[(uint8_t)input.data[0] % set_count];
    int schema = (uint8_t)input.data[1] % SCHEMA_COUNT;
    lc_entry file = {path, input.size - 2};
    lc_text_request request = {t->store,
                               {&file, 1},
                               .options = {(lc_pair *)options},
                               .schema_is_table = schema == OF_TABLE,
                               .allow_extra = true,
                               .rescues = schema == RESCUED ? "_rescued" : NULL,
                               .rescues_extras = schema == RESCUED};
    while (options[request.options.count].key)
        request.options.count++;
    if (schema != INFERRED)
        MUST(lc_parse_columns(t->cx, &t->arena, lc_str_of(columns), &request.schema));
    files_put(path, after(input, 2));
    return WORKS(lc_text_open(t->cx, &t->arena, &request, &source)) && read_source(t, source, NULL);
}

static void add_file(trial *t, int options, int schema, lc_str text)
{
    SCOPED(lc_bytes) rest = lc_bytes_make(t->cx);
    lc_bytes_add_char(&rest, (char)schema);
    lc_bytes_add_str(&rest, text);
    add_seed(t, options, (lc_str){rest.data, rest.size});
}

static void add_written(trial *t, const char *list, bool is_json)
{
    SCOPED(lc_batches) batches = {0};
    SCOPED(lc_bytes) text = lc_bytes_make(t->cx);
    lc_source *rows =
        query_source(t, trial_printf(t, "SELECT %s FROM (%s)", list, every_type_query));
    MUST(lc_source_collect(t->cx, rows, &batches));
    if (is_json) {
        lc_jsonl_write_rows(&text, rows->schema, batches.items, NULL);
    } else {
        lc_csv_write_header(&text, rows->schema, false);
        lc_csv_write_rows(&text, batches.items, NULL, false);
    }
    for (int schema = 0; schema < SCHEMA_COUNT; schema++)
        add_file(t, 0, schema, (lc_str){text.data, text.size});
}

/* Our writers' files, and a sample in each of the wrappings that are detected. */
static void add_common_seeds(trial *t, bool is_json, const char *sample)
{
    static const char *const lists[] = {"*",          "i, s, b", "l, f, d, m, w", "day, ts, ntz",
                                        "bin, a, mp", "st, v"};
    for (size_t i = 0; i < LC_COUNT(lists); i++)
        add_written(t, lists[i], is_json);
    for (size_t width = 2; width <= 4; width += 2) {
        SCOPED(lc_bytes) wide = lc_bytes_make(t->cx);
        lc_bytes_add(&wide, &(uint32_t){0xfeff}, width);
        for (const char *at = sample; *at; at++)
            lc_bytes_add(&wide, &(uint32_t){(uint8_t)*at}, width);
        add_file(t, 0, INFERRED, (lc_str){wide.data, wide.size});
    }
    char packed[512];
    size_t size = ZSTD_compress(packed, sizeof packed, sample, strlen(sample), 1);
    add_file(t, 0, INFERRED, (lc_str){packed, size});
}

/* ---- CSV ---- */

static bool run_csv(trial *t, lc_str input)
{
    return read_file(t, "/f.csv", input, LC_COUNT(option_sets));
}

static void seed_csv(trial *t)
{
    static const struct {
        int options;
        const char *text;
    } samples[] = {
        {0, "A title\r\n\r\nday|ts|m\r\n31/01/2024|Wed Jan 31 10:30:00 UTC 2024|\"1,234.50\"\r\n"},
        {0, "sep=;\nday;ts;s;\nJanuary 31st, 2024;1/31/2024 10:30 PM;\"a \\\"b\\\"\nc\";\n"},
        {0, "i, s\r1, caf\xe9\r,\r"},
        {1, "\xef\xbb\xbfi,,s\n007,+47,\"\"\n"},
        {2, "ts,ntz\n2024-01-31 10:30,2024/01/31T10:30:00.123456\n"},
        {3, "day,ts\n31 Jan 2024,2024-01-31T10:30:00.123+01:00\n"},
        {4, "1,NA,3\n,,\n"},
        {5, "title\nd;m\n# a comment\n1,5e3;-1.234,50\n"},
        {6, "i,s\n 1 ,'it\\'s'\n"},
        {7, "i\ts\n1\t\"a\n"},
    };
    add_common_seeds(t, false, "i,s\n1,one\n2,\"t,w\"\"o\"\n");
    for (size_t i = 0; i < 2 * LC_COUNT(samples); i++)
        add_file(t, samples[i / 2].options, i % 2 ? OF_TABLE : INFERRED,
                 lc_str_of(samples[i / 2].text));
}

const fuzz_target csv_target = {"csv", run_csv, seed_csv, SHAPE_TEXT, 2, 2048};

/* ---- JSON ---- */

/* Reads a value piece by piece, and writes it again. */
static void copy_value(lc_json *json, lc_bytes *out)
{
    lc_str text;
    bool truth;
    switch (lc_json_peek(json)) {
    case LC_JSON_OBJECT:
        lc_bytes_add_char(out, '{');
        for (lc_json_enter_object(json); lc_json_next_key(json, &text); copy_value(json, out)) {
            lc_json_add_comma(out);
            lc_json_add_string(out, text);
            lc_bytes_add_char(out, ':');
        }
        lc_bytes_add_char(out, '}');
        break;
    case LC_JSON_ARRAY:
        lc_bytes_add_char(out, '[');
        for (lc_json_enter_array(json); lc_json_next_element(json); copy_value(json, out))
            lc_json_add_comma(out);
        lc_bytes_add_char(out, ']');
        break;
    case LC_JSON_STRING:
        lc_json_string(json, &text);
        lc_json_add_string(out, text);
        break;
    case LC_JSON_BOOLEAN:
        lc_json_boolean(json, &truth);
        lc_json_add_boolean(out, truth);
        break;
    default: lc_json_raw(json, &text); lc_bytes_add_str(out, text);
    }
}

static bool copy_text(trial *t, lc_str text, lc_bytes *out)
{
    SCOPED(lc_json) json = lc_json_make(t->cx, text);
    copy_value(&json, out);
    return lc_json_finish(&json);
}

/* What the pull reader takes can be skipped, comes back the same, and makes a valid variant. */
static void check_reader(trial *t, lc_str text)
{
    SCOPED(lc_bytes) once = lc_bytes_make(t->cx);
    SCOPED(lc_bytes) twice = lc_bytes_make(t->cx);
    SCOPED(lc_json) json = lc_json_make(t->cx, text);
    bool is_skipped = lc_json_skip(&json) && lc_json_finish(&json);
    if (!copy_text(t, text, &once))
        return;
    CHECK(is_skipped && copy_text(t, (lc_str){once.data, once.size}, &twice));
    CHECK(lc_str_equal((lc_str){once.data, once.size}, (lc_str){twice.data, twice.size}));

    SCOPED(lc_bytes) metadata = lc_bytes_make(t->cx);
    SCOPED(lc_bytes) value = lc_bytes_make(t->cx);
    lc_json_reset(&json, (lc_str){once.data, once.size});
    if (WORKS(lc_variant_from_json(t->cx, &json, &metadata, &value)) && lc_json_finish(&json))
        CHECK(lc_variant_is_valid((lc_str){metadata.data, metadata.size},
                                  (lc_str){value.data, value.size}));
}

static bool run_json(trial *t, lc_str input)
{
    lc_str lines = after(input, 2);
    for (size_t count = 0; count < 2 && lines.size; count++)
        check_reader(t, take_until(&lines, "\n"));
    return read_file(t, "/f.json", input, SHARED_SETS);
}

static void seed_json(trial *t)
{
    static const char *const samples[] = {
        "[{\"i\":1,\"s\":\"\\u00e9\\ud83d\\ude00\\n\"},{\"I\":2e0,\"\":[[],[{\"k\":false}]]}]",
        "{\n  \"d\": NaN,\n  \"st\": {\"x\": 1, \"z\": null}\n} {\"d\": -Infinity}",
        "{\"day\":\"31 Jan 2024\",\"ts\":\"2024-01-31T10:30:00Z\",\"m\":1}\n{\"m\":0.5}\n",
    };
    add_common_seeds(t, true, "{\"i\":1,\"a\":[1,2]}\n");
    for (size_t i = 0; i < SCHEMA_COUNT * LC_COUNT(samples); i++)
        add_file(t, (int)(i % SHARED_SETS), (int)(i / LC_COUNT(samples)),
                 lc_str_of(samples[i % LC_COUNT(samples)]));
}

const fuzz_target json_target = {"json", run_json, seed_json, SHAPE_TEXT, 2, 2048};
