/* rows.c: reads what a parser yields. Writing the rows as JSON touches every value. */
#include "fuzz.h"

#include "base/json.h"
#include "text/writer.h"
#include "vector/variant_check.h"

enum { MOST_ROWS = 1000, MOST_BYTES = 64 << 10 };

const char every_type_query[] =
    "SELECT *, parse_json(j) AS v FROM VALUES "
    "(1, 'one', 10L, 1Y, 1S, true, 1.5F, 2.5D, 1.25, 12345678901234567890.123, DATE '2024-02-29',"
    " TIMESTAMP '2024-03-10 07:00:00.5', TIMESTAMP_NTZ '1999-12-31 23:59:59', X'00FF',"
    " array(1, NULL, 3), map('a', 1, 'b', NULL), named_struct('x', 1, 'y', array('p', NULL)),"
    " '{\"a\":[1,2.5,\"x\"],\"b\":{\"c\":null}}'), "
    "(0, '', 0L, 0Y, 0S, false, -0.0F, double('NaN'), 0, 0, DATE '1970-01-01',"
    " TIMESTAMP '1969-12-31 23:59:59.999999', TIMESTAMP_NTZ '1582-10-10 00:00:00', X'',"
    " array(), map(), named_struct('x', NULL, 'y', array()), 'null'), "
    "(2147483647, 'a text that is not inline: \xc3\xa9\xf0\x9f\x98\x80,\"', 9223372036854775807L,"
    " 127Y, 32767S, true, float('Infinity'), 1.7976931348623157E308D, 99999.99,"
    " 99999999999999999999999999999999999.999, DATE '9999-12-31', TIMESTAMP '9999-12-31 23:59:59',"
    " TIMESTAMP_NTZ '9999-12-31 23:59:59', X'616263', array(2147483647), map('', 0),"
    " named_struct('x', 2, 'y', NULL), '[1e300,-9223372036854775808]'), "
    "(-2147483648, '-12.5', -9223372036854775808L, -128Y, -32768S, false, 1.4E-45F, -4.9E-324D,"
    " -99999.99, -99999999999999999999999999999999999.999, DATE '0001-01-01',"
    " TIMESTAMP '0001-01-01 00:00:00', TIMESTAMP_NTZ '0001-01-01 00:00:00', X'80',"
    " array(-1, -1), map('k', -1), NULL, '\"text\"'), "
    "(NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL,"
    " NULL, NULL, NULL) "
    "AS t(i, s, l, ti, si, b, f, d, m, w, day, ts, ntz, bin, a, mp, st, j)";

static void check_lines(trial *t, lc_str lines)
{
    while (lines.size) {
        lc_str line = take_until(&lines, "\n");
        SCOPED(lc_json) json = lc_json_make(t->cx, line);
        lc_json_skip(&json);
        if (!lc_json_finish(&json) && !json.out_of_memory && json.depth < LC_JSON_MAX_DEPTH)
            fuzz_fail(__FILE__, __LINE__, "rows are written as valid JSON", trial_text(t, line));
    }
}

bool read_source(trial *t, lc_source *source, lc_bytes *lines)
{
    SCOPED(lc_bytes) own = lc_bytes_make(t->cx);
    SCOPED_BLOCK lc_stream *stream = NULL;
    lc_str text;
    lines = lines ? lines : &own;
    if (!WORKS(lc_stream_open(t->cx, source, &stream)))
        return false;
    for (size_t rows = 0; rows < MOST_ROWS && lines->size < MOST_BYTES;) {
        SCOPED(lc_batch) batch = {0};
        if (!WORKS(lc_stream_next(t->cx, stream, &batch)))
            return false;
        if (!batch.rows)
            break;
        CHECK(batch.width == source->schema->field_count);
        for (size_t i = 0; i < batch.width; i++) {
            CHECK(batch.columns[i]->length == batch.rows);
            if (!WORKS(lc_check_variants(t->cx, batch.columns[i], 0, batch.rows)))
                return false;
        }
        lc_jsonl_write_rows(lines, source->schema, &batch, NULL);
        rows += batch.rows;
    }
    if (!WORKS(lc_bytes_view(t->cx, lines, &text)))
        return false;
    if (text.size < 4 * MOST_BYTES)
        check_lines(t, text);
    return true;
}

/* Takes the error. */
static bool judge(trial *t, lochan_status status, lochan_error *error)
{
    if (status && (status == LOCHAN_INTERNAL || !*error->message || !*error->error_class))
        fuzz_fail(__FILE__, __LINE__, "a failure is a proper error", error->message);
    if (status) /* for MUST to show */
        lc_set_error(t->cx, &lc_class_INVALID_ARGUMENT, "%s\n%s", error->message, error->detail);
    lochan_error_free(error);
    return !status;
}

static bool read_result(trial *t, lochan_result *result)
{
    lochan_error *error = NULL;
    lochan_status status = LOCHAN_OK;
    lc_str lines = {"", result && lochan_result_column_count(result)};
    for (size_t total = 0; lines.size && total < MOST_BYTES; total += lines.size) {
        status = lochan_result_next_text(result, "jsonl", &lines.data, &lines.size, &error);
        if (status)
            break;
        if (lines.size < MOST_BYTES)
            check_lines(t, lines);
    }
    lochan_result_close(result);
    return judge(t, status, error);
}

bool run_sql(trial *t, const char *script, const lochan_sql_options *options)
{
    bool all_work = true;
    for (lochan_script rest = {script, strlen(script)}; rest.offset < rest.length;) {
        lochan_result *result = NULL;
        lochan_error *error = NULL;
        size_t before = rest.offset;
        lochan_status status = lochan_sql_step(t->connection, &rest, options, &result, &error);
        all_work &= judge(t, status, error) && read_result(t, result);
        if (status == LOCHAN_CANCELLED || status == LOCHAN_NO_MEMORY)
            break;
        CHECK(rest.offset > before);
    }
    return all_work;
}

void prepare_sql(trial *t, const char *script)
{
    MUST(!run_sql(t, script, NULL));
}

lc_source *query_source(trial *t, const char *query)
{
    SCOPED_BLOCK lochan_result *result = NULL;
    lochan_error *error = NULL;
    lochan_status status = lochan_sql(t->connection, query, NULL, &result, &error);
    MUST(!judge(t, status, error));
    MUST(lc_arena_hold(t->cx, &t->arena, result));
    return result->command.rows;
}
