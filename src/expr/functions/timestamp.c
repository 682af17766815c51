/* timestamp.c: functions on timestamps and time zones. */
#include <math.h>

#include "expr/functions/arithmetic.h"
#include "expr/functions/clock.h"
#include "expr/functions/families.h"

/* The microseconds in each unit up to a week, and the months in each above. */
static const int64_t unit_sizes[] = {
    [LC_UNIT_MICROSECOND] = 1,
    1000,
    LC_MICROS_PER_SECOND,
    LC_MICROS_PER_MINUTE,
    LC_MICROS_PER_HOUR,
    LC_MICROS_PER_DAY,
    7 * LC_MICROS_PER_DAY,
    [LC_UNIT_MONTH] = 1,
    3,
    12,
};

static lc_status bind_now(lc_ctx *cx, lc_binding *call)
{
    if (call->settings->reads_clock)
        *call->settings->reads_clock = true;
    return lc_expr_integer(cx, call->arena, call->type, call->settings->now, &call->replacement);
}

static lc_status bind_zone_name(lc_ctx *cx, lc_binding *call)
{
    return lc_expr_string(cx, call->arena, lc_str_of(lc_zone_name(call->settings->zone)),
                          &call->replacement);
}

static inline int32_t clock_field(lc_time_unit unit, int64_t local)
{
    int32_t seconds = (int32_t)(lc_floor_mod(local, LC_MICROS_PER_DAY) / LC_MICROS_PER_SECOND);
    return unit == LC_UNIT_HOUR     ? seconds / 3600
           : unit == LC_UNIT_MINUTE ? seconds / 60 % 60
                                    : seconds % 60;
}

static lc_status clock_row(lc_ctx *cx, lc_call *call)
{
    return lc_return_integer(
        cx, call, clock_field(call->expr->function->variant, lc_arg_local_time(call, 0)));
}

static bool clock_kernel(const lc_call *call, lc_vector *result)
{
    const lc_zone *zone = lc_arg_zone(call, 0);
    lc_time_unit unit = call->expr->function->variant;
    for (size_t row = 0; row < call->rows; row++) {
        int64_t instant = call->args[0]->i64[row];
        result->i32[row] = clock_field(unit, zone ? lc_zone_to_local(zone, instant) : instant);
    }
    return true;
}

static lc_status truncate_time(lc_ctx *cx, lc_call *call)
{
    lc_time_unit unit = *(const lc_time_unit *)call->compiled;
    if (unit == LC_UNIT_UNKNOWN)
        return lc_return_null(cx, call);
    const lc_zone *zone = lc_arg_zone(call, 1);
    int64_t instant = lc_arg_integer(call, 1), local = lc_arg_local_time(call, 1);
    lc_i128 start = unit < LC_UNIT_WEEK
                        ? (lc_i128)local - lc_floor_mod(local, unit_sizes[unit])
                        : (lc_i128)lc_truncate_days(lc_floor_div(local, LC_MICROS_PER_DAY), unit) *
                              LC_MICROS_PER_DAY;
    if (start < INT64_MIN)
        return lc_return_null(cx, call);
    return lc_return_integer(cx, call,
                             unit < LC_UNIT_WEEK ? lc_move_clock(zone, instant, (int64_t)start)
                                                 : lc_zone_to_instant(zone, (int64_t)start));
}

static int keeps_second_order(const lc_expr *call)
{
    (void)call;
    return 1;
}

/* ---- Since 1970; the variant is the unit ---- */

static lc_status to_count(lc_ctx *cx, lc_call *call)
{
    return lc_return_integer(
        cx, call, lc_floor_div(lc_arg_integer(call, 0), unit_sizes[call->expr->function->variant]));
}

static lc_status from_count(lc_ctx *cx, lc_call *call)
{
    lc_decimal unit = {unit_sizes[call->expr->function->variant]};
    lc_i128 micros;
    if (lc_is_floating(lc_arg_type(call, 0))) {
        double value = lc_arg_double(call, 0);
        if (!isfinite(value))
            return lc_return_null(cx, call);
        micros = (lc_i128)fmax(-0x1p63, fmin(0x1p63, value * 1e6));
        return lc_return_integer(cx, call, LC_MIN(micros, INT64_MAX));
    }
    if (lc_decimal_product(lc_arg_decimal(call, 0), unit, LC_DECIMAL_MAX_DIGITS, 0, &micros) !=
        LC_FIT_EXACT)
        return LC_FAIL_ON_VALUES(cx, call, DATETIME_OVERFLOW, "no exact number of microseconds");
    return lc_return_time(cx, call, micros);
}

/* ---- Zones ---- */

static lc_status compile_zone(lc_ctx *cx, const lc_expr *call, lc_str text, void **out)
{
    (void)call;
    return lc_zone_open(cx, text, (lc_zone **)out);
}

static lc_status shift_zone(lc_ctx *cx, lc_call *call)
{
    bool to_local = call->expr->function->variant;
    return lc_return_integer(cx, call,
                             (to_local ? lc_zone_to_local : lc_zone_to_instant)(
                                 call->compiled, lc_arg_integer(call, 0)));
}

static lc_status convert_zone(lc_ctx *cx, lc_call *call)
{
    lc_str name = lc_arg_text(call, 0);
    if (!call->scratch || !lc_str_is(name, lc_zone_name(call->scratch))) {
        lc_drop(LC_MOVE(&call->scratch));
        TRY(lc_zone_open(cx, name, (lc_zone **)&call->scratch));
    }
    int64_t instant = lc_zone_to_instant(call->scratch, lc_arg_integer(call, 2));
    return lc_return_integer(cx, call, lc_zone_to_local(call->compiled, instant));
}

static lc_status bind_seconds(lc_ctx *cx, lc_binding *call)
{
    return lc_binding_cast(cx, call, 5, lc_decimal_type(16, 6));
}

/* Second 60 is the start of the next minute. */
static lc_status make_timestamp(lc_ctx *cx, lc_call *call)
{
    lc_civil date = {(int32_t)lc_arg_integer(call, 0), (int32_t)lc_arg_integer(call, 1),
                     (int32_t)lc_arg_integer(call, 2)};
    int64_t hour = lc_arg_integer(call, 3), minute = lc_arg_integer(call, 4),
            micros = lc_arg_integer(call, 5);
    if (micros > LC_MICROS_PER_MINUTE && micros < 61 * LC_MICROS_PER_SECOND)
        return LC_FAIL_ON_VALUES(cx, call, INVALID_FRACTION_OF_SECOND, "a fraction of second 60");
    if (!lc_civil_is_valid(date) || hour < 0 || hour > 23 || minute < 0 || minute > 59 ||
        micros < 0 || micros > LC_MICROS_PER_MINUTE)
        return LC_FAIL_ON_VALUES(cx, call, DATETIME_FIELD_OUT_OF_BOUNDS_WITH_SUGGESTION,
                                 "no such time");
    lc_i128 local =
        (((lc_i128)lc_days_from_civil(date) * 24 + hour) * 60 + minute) * LC_MICROS_PER_MINUTE +
        micros;
    if (call->expr->type->kind == LC_TIMESTAMP && local == (int64_t)local)
        local = lc_zone_to_instant(call->count > 6 ? call->compiled : call->expr->settings.zone,
                                   (int64_t)local);
    return lc_return_time(cx, call, local);
}

/* ---- Differences ---- */

/* The same day of two months, or the last days of both, are whole months apart. */
static lc_status months_between(lc_ctx *cx, lc_call *call)
{
    int64_t days[2], seconds[2];
    lc_civil dates[2];
    bool are_last = true;
    for (size_t i = 0; i < 2; i++) {
        days[i] = lc_floor_div(lc_arg_local_time(call, i), LC_MICROS_PER_DAY);
        lc_i128 midnight = LC_MAX((lc_i128)days[i] * LC_MICROS_PER_DAY, INT64_MIN);
        seconds[i] = (lc_arg_integer(call, i) -
                      lc_zone_to_instant(lc_arg_zone(call, i), (int64_t)midnight)) /
                     LC_MICROS_PER_SECOND;
        dates[i] = lc_civil_from_days(days[i]);
        are_last &= dates[i].day == lc_days_in_month(dates[i].year, dates[i].month);
    }
    double months = (dates[0].year - dates[1].year) * 12 + dates[0].month - dates[1].month;
    if (are_last || dates[0].day == dates[1].day)
        return lc_return_double(cx, call, months);
    months +=
        (double)((dates[0].day - dates[1].day) * LC_SECONDS_PER_DAY + seconds[0] - seconds[1]) /
        (31 * LC_SECONDS_PER_DAY);
    return lc_return_double(
        cx, call, lc_arg_integer_or(call, 2, true) ? floor(months * 1e8 + 0.5) / 1e8 : months);
}

static lc_status compile_step(lc_ctx *cx, const lc_expr *call, lc_str text, void **out)
{
    bool is_day = lc_str_is_word(text, "dayofyear");
    if (!is_day && lc_time_unit_of(text) == LC_UNIT_UNKNOWN)
        return LC_FAIL(cx, INVALID_PARAMETER_VALUE, "'%.*s' is not a unit of time", LC_SHOW(text));
    return lc_compile_time_unit(cx, call, is_day ? LC_STR("day") : text, out);
}

static lc_status add_units(lc_ctx *cx, lc_call *call)
{
    lc_time_unit unit = *(const lc_time_unit *)call->compiled;
    lc_i128 amount = (lc_i128)lc_arg_integer(call, 1) * unit_sizes[unit];
    int64_t months = unit >= LC_UNIT_MONTH ? (int64_t)amount : 0;
    int64_t days =
        unit == LC_UNIT_DAY || unit == LC_UNIT_WEEK ? (int64_t)(amount / LC_MICROS_PER_DAY) : 0;
    int64_t time;
    if (amount != (int64_t)amount ||
        !lc_add_to_time(lc_arg_zone(call, 2), lc_arg_integer(call, 2), months, days,
                        unit < LC_UNIT_DAY ? amount : 0, &time))
        return LC_FAIL_ON_VALUES(cx, call, DATETIME_OVERFLOW, "overflow");
    return lc_return_integer(cx, call, time);
}

/* Counts only the months that are complete, to the time of day. */
static int64_t whole_months(int64_t from, int64_t to)
{
    int64_t first = lc_floor_div(from, LC_MICROS_PER_DAY),
            last = lc_floor_div(to, LC_MICROS_PER_DAY);
    int64_t later = lc_floor_mod(to, LC_MICROS_PER_DAY) - lc_floor_mod(from, LC_MICROS_PER_DAY);
    last += last > first && later < 0 ? -1 : last < first && later > 0;
    lc_civil a = lc_civil_from_days(first), b = lc_civil_from_days(last);
    return ((((int64_t)b.year - a.year) * 12 + b.month - a.month) * 32 + b.day - a.day) / 32;
}

static lc_status count_units(lc_ctx *cx, lc_call *call)
{
    lc_time_unit unit = *(const lc_time_unit *)call->compiled;
    int64_t from = lc_arg_local_time(call, 1), to = lc_arg_local_time(call, 2);
    return lc_return_time(cx, call,
                          (unit < LC_UNIT_MONTH ? (lc_i128)to - from : whole_months(from, to)) /
                              unit_sizes[unit]);
}

static lc_status bind_add_units(lc_ctx *cx, lc_binding *call)
{
    (void)cx;
    call->type = call->args[2]->type;
    return LC_OK;
}

#define CLOCK(unit)                                                                     \
    .args = {LC_ANY_TIME}, .result = LC_INT, SAFE, .variant = (unit), .row = clock_row, \
    .kernel = clock_kernel
#define TO_COUNT(unit)                                                                   \
    .args = {LC_TIMESTAMP}, .result = LC_LONG, SAFE, .variant = (unit), .row = to_count, \
    .keeps_order = lc_keeps_first_order
#define FROM_COUNT(kind, unit) \
    .args = {kind}, .result = LC_TIMESTAMP, .variant = (unit), .row = from_count
#define SHIFT_ZONE(to_local)                                                                \
    .args = {LC_TIMESTAMP, LC_STRING}, .result = LC_TIMESTAMP, SAFE, .variant = (to_local), \
    .compile = compile_zone, .pattern = 1, .row = shift_zone
#define FIELDS LC_INT, LC_INT, LC_INT, LC_INT, LC_INT, LC_NUMBER
#define MAKE(rule)                                                                         \
    .args = {FIELDS, LC_STRING}, .optional = 1, .result = LC_TIMESTAMP, .failure = (rule), \
    .bind = bind_seconds, .compile = compile_zone, .pattern = 6, .row = make_timestamp
#define MAKE_NTZ(rule)                                                                     \
    .args = {FIELDS}, .result = LC_TIMESTAMP_NTZ, .failure = (rule), .bind = bind_seconds, \
    .row = make_timestamp

const lc_function lc_timestamp_functions[] = {
    {"current_timestamp", "now", .result = LC_TIMESTAMP, .bind = bind_now,
     .example = {"typeof(now())", "timestamp"}},
    {"current_date", "curdate", .means = "date(now())",
     .example = {"current_date = date(now())", "true"}},
    {"localtimestamp", .means = "CAST(now() AS TIMESTAMP_NTZ)",
     .example = {"typeof(localtimestamp())", "timestamp_ntz"}},
    {"current_timezone", .bind = bind_zone_name, .example = {"current_timezone()", "UTC"}},
    {"hour", CLOCK(LC_UNIT_HOUR), .example = {"hour('2024-03-10 06:59:30')", "6"}},
    {"minute", CLOCK(LC_UNIT_MINUTE), .example = {"minute('2024-03-10 06:59:30')", "59"}},
    {"second", CLOCK(LC_UNIT_SECOND), .example = {"second('2024-03-10 06:59:30')", "30"}},
    {"date_trunc", .args = {LC_STRING, LC_TIMESTAMP}, .result = LC_TIMESTAMP, SAFE,
     .compile = lc_compile_time_unit, .keeps_order = keeps_second_order, .row = truncate_time,
     .example = {"date_trunc('hour', '2024-03-10 06:59:30')", "2024-03-10 06:00:00"}},
    {"unix_seconds", TO_COUNT(LC_UNIT_SECOND),
     .example = {"unix_seconds(TIMESTAMP '1970-01-01 00:01:00')", "60"}},
    {"unix_millis", TO_COUNT(LC_UNIT_MILLISECOND),
     .example = {"unix_millis(TIMESTAMP '1970-01-01 00:00:01')", "1000"}},
    {"unix_micros", TO_COUNT(LC_UNIT_MICROSECOND),
     .example = {"unix_micros(TIMESTAMP '1970-01-01 00:00:01')", "1000000"}},
    {"timestamp_seconds", FROM_COUNT(LC_NUMBER, LC_UNIT_SECOND),
     .example = {"timestamp_seconds(1.5)", "1970-01-01 00:00:01.5"}},
    {"timestamp_millis", FROM_COUNT(LC_INTEGRAL, LC_UNIT_MILLISECOND),
     .example = {"timestamp_millis(1500)", "1970-01-01 00:00:01.5"}},
    {"timestamp_micros", FROM_COUNT(LC_INTEGRAL, LC_UNIT_MICROSECOND),
     .example = {"timestamp_micros(1)", "1970-01-01 00:00:00.000001"}},
    {"from_utc_timestamp", SHIFT_ZONE(true),
     .example = {"from_utc_timestamp('2024-07-01', 'Europe/Oslo')", "2024-07-01 02:00:00"}},
    {"to_utc_timestamp", SHIFT_ZONE(false),
     .example = {"to_utc_timestamp('2024-07-01', '+02:00')", "2024-06-30 22:00:00"}},
    {"convert_timezone", .args = {LC_STRING, LC_STRING, LC_TIMESTAMP_NTZ},
     .result = LC_TIMESTAMP_NTZ, .compile = compile_zone, .pattern = 1, .row = convert_zone,
     .example = {"convert_timezone('Europe/Oslo', 'Asia/Tokyo', '2024-07-01')",
                 "2024-07-01 07:00:00"}},
    {"convert_timezone", .args = {LC_STRING, LC_TIMESTAMP_NTZ},
     .means = "convert_timezone(current_timezone(), a, b)",
     .example = {"convert_timezone('Asia/Tokyo', '2024-07-01')", "2024-07-01 09:00:00"}},
    {"make_timestamp", "make_timestamp_ltz", MAKE(LC_NULL_WITHOUT_ANSI),
     .example = {"make_timestamp(2024, 3, 10, 6, 59, 30.5, '+01:00')", "2024-03-10 05:59:30.5"}},
    {"try_make_timestamp", "try_make_timestamp_ltz", MAKE(LC_NULL_ON_FAILURE),
     .example = {"try_make_timestamp(2024, 13, 1, 0, 0, 0)", "null"}},
    {"make_timestamp_ntz", MAKE_NTZ(LC_NULL_WITHOUT_ANSI),
     .example = {"make_timestamp_ntz(2024, 3, 10, 6, 59, 60)", "2024-03-10 07:00:00"}},
    {"try_make_timestamp_ntz", MAKE_NTZ(LC_NULL_ON_FAILURE),
     .example = {"try_make_timestamp_ntz(2024, 3, 10, 24, 0, 0)", "null"}},
    {"months_between", .args = {LC_TIMESTAMP, LC_TIMESTAMP, LC_BOOLEAN}, .optional = 1,
     .result = LC_DOUBLE, SAFE, .row = months_between,
     .example = {"months_between('2024-03-31', '2024-02-29')", "1.0"}},
    {"timestampadd", .args = {LC_STRING, LC_LONG, LC_ANY_TIME}, .bind = bind_add_units,
     .compile = compile_step, .row = add_units,
     .example = {"timestampadd(HOUR, 30, '2024-03-10')", "2024-03-11 06:00:00"}},
    {"timestampdiff", .args = {LC_STRING, LC_TIMESTAMP, LC_TIMESTAMP}, .result = LC_LONG,
     .compile = compile_step, .row = count_units,
     .example = {"timestampdiff(MONTH, '2024-01-31', '2024-03-30')", "1"}},
    {0},
};
