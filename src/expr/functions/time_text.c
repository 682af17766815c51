/* time_text.c: dates and times to and from text, by a pattern. */
#include "expr/functions/clock.h"
#include "expr/functions/families.h"
#include "expr/functions/time_pattern.h"

static lc_status compile_pattern(lc_ctx *cx, const lc_expr *call, lc_str text, void **out)
{
    return lc_time_pattern_compile(cx, text, call->type->kind != LC_STRING,
                                   (lc_time_pattern **)out);
}

static lc_status format_time(lc_ctx *cx, lc_call *call)
{
    TRY(lc_time_pattern_format(cx, call->compiled, lc_arg_integer(call, 0), lc_arg_zone(call, 0),
                               &call->text));
    return lc_return_written(cx, call);
}

static lc_status parse_time(lc_ctx *cx, lc_call *call)
{
    lc_parsed_time time;
    lc_str text = lc_arg_text(call, 0);
    TRY(lc_time_pattern_parse(cx, call->compiled, text, &time));
    int64_t instant;
    lc_status status = lc_zone_resolve(cx, &time, call->expr->settings.zone, &instant);
    if (status == LC_BAD_DATA)
        return LC_FAIL(cx, CANNOT_PARSE_TIMESTAMP, "'%.*s' has no valid time zone", LC_SHOW(text));
    TRY(status);
    return lc_return_integer(cx, call,
                             call->expr->type->kind == LC_TIMESTAMP ? instant : time.local);
}

/* A value that is a time already ignores the pattern. */
static lc_status bind_parse(lc_ctx *cx, lc_binding *call)
{
    const lc_type *type = call->args[0]->type;
    if (lc_is_datetime(type))
        return lc_expr_cast(cx, call->arena, call->settings, call->args[0], call->type,
                            LC_CAST_ANSI, &call->replacement);
    if (lc_is_nested(type))
        return lc_binding_mismatch(cx, call, 0, "a string or a time");
    return lc_binding_cast(cx, call, 0, LC_TYPE(LC_STRING));
}

static lc_status bind_unix_timestamp(lc_ctx *cx, lc_binding *call)
{
    static const char *const meanings[] = {
        "unix_seconds(now())",
        "unix_seconds(to_timestamp(a, 'yyyy-MM-dd HH:mm:ss'))",
        "unix_seconds(to_timestamp(a, b))",
    };
    if (call->count && call->args[0]->type->kind == LC_TIMESTAMP_NTZ) /* is read as UTC */
        return lc_binding_expand(
            cx, call, "bigint(floor(CAST(a - TIMESTAMP_NTZ '1970-01-01' AS DECIMAL(19,6))))");
    return lc_binding_expand(cx, call, meanings[call->count]);
}

#define PARSE(kind, rule)                                                                 \
    .args = {LC_ANY, LC_STRING}, .result = (kind), .failure = (rule), .bind = bind_parse, \
    .compile = compile_pattern, .pattern = 1, .row = parse_time

const lc_function lc_time_text_functions[] = {
    {"date_format", .args = {LC_TIMESTAMP, LC_STRING}, .result = LC_STRING, SAFE,
     .compile = compile_pattern, .pattern = 1, .row = format_time,
     .example = {"date_format('2024-03-10', 'EEE, d MMMM yyyy')", "Sun, 10 March 2024"}},
    {"from_unixtime", .args = {LC_LONG}, .means = "from_unixtime(a, 'yyyy-MM-dd HH:mm:ss')",
     .example = {"from_unixtime(60)", "1970-01-01 00:01:00"}},
    {"from_unixtime", .args = {LC_LONG, LC_STRING}, .means = "date_format(timestamp_seconds(a), b)",
     .example = {"from_unixtime(0, 'yyyy')", "1970"}},
    {"to_timestamp", "to_timestamp_ltz", .args = {LC_ANY}, .means = "timestamp(a)",
     .example = {"to_timestamp('2024-03-10T06:59')", "2024-03-10 06:59:00"}},
    {"to_timestamp", "to_timestamp_ltz", PARSE(LC_TIMESTAMP, LC_NULL_WITHOUT_ANSI),
     .example = {"to_timestamp('10/03/24 6:59 PM', 'dd/MM/yy h:mm a')", "2024-03-10 18:59:00"}},
    {"try_to_timestamp", .args = {LC_ANY}, .means = "try_cast(a AS TIMESTAMP)",
     .example = {"try_to_timestamp('soon')", "null"}},
    {"try_to_timestamp", PARSE(LC_TIMESTAMP, LC_NULL_ON_FAILURE),
     .example = {"try_to_timestamp('13', 'MM')", "null"}},
    {"to_timestamp_ntz", .args = {LC_ANY}, .means = "CAST(a AS TIMESTAMP_NTZ)",
     .example = {"to_timestamp_ntz('2024-03-10')", "2024-03-10 00:00:00"}},
    {"to_timestamp_ntz", PARSE(LC_TIMESTAMP_NTZ, LC_NULL_WITHOUT_ANSI),
     .example = {"to_timestamp_ntz('2024031006', 'yyyyMMddHH')", "2024-03-10 06:00:00"}},
    {"to_date", .args = {LC_DATE}, .means = "a",
     .example = {"to_date('2024-03-10 06:59')", "2024-03-10"}},
    {"to_date", .args = {LC_STRING}, .means = "date(a)",
     .example = {"to_date('2024-3')", "2024-03-01"}},
    {"to_date", .args = {LC_ANY, LC_STRING}, .means = "date(to_timestamp(a, b))",
     .example = {"to_date('10 Mar 2024', 'd MMM yyyy')", "2024-03-10"}},
    {"try_to_date", .args = {LC_STRING}, .means = "try_cast(a AS DATE)",
     .example = {"try_to_date('2023-02-29')", "null"}},
    {"try_to_date", .args = {LC_ANY, LC_STRING}, .means = "date(try_to_timestamp(a, b))",
     .example = {"try_to_date('31.04.2024', 'dd.MM.yyyy')", "null"}},
    {"unix_timestamp", .args = {LC_ANY, LC_STRING}, .optional = 2, .bind = bind_unix_timestamp,
     .example = {"unix_timestamp('1970-01-02', 'yyyy-MM-dd')", "86400"}},
    {"to_unix_timestamp", .args = {LC_ANY, LC_STRING}, .optional = 1, .bind = bind_unix_timestamp,
     .example = {"to_unix_timestamp('1970-01-01 00:01:00')", "60"}},
    {0},
};
