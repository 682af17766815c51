/* date.c: functions on dates, the fields of dates, times and intervals, and making intervals. */
#include "expr/functions/arithmetic.h"
#include "expr/functions/clock.h"
#include "expr/functions/families.h"

typedef enum {
    YEAR,
    QUARTER,
    MONTH,
    DAY,
    DAY_OF_YEAR,
    DAY_OF_WEEK,
    WEEKDAY,
    WEEK,
    LAST_DAY,
    DAYS
} date_field;

static inline int64_t day_of_year(int64_t days)
{
    return days - lc_days_from_civil((lc_civil){lc_civil_from_days(days).year, 1, 1}) + 1;
}

/* An ISO week belongs to the year of its Thursday. */
static inline int64_t field_of(date_field field, int64_t days)
{
    lc_civil date;
    switch (field) {
    case YEAR: return lc_civil_from_days(days).year;
    case QUARTER: return (lc_civil_from_days(days).month + 2) / 3;
    case MONTH: return lc_civil_from_days(days).month;
    case DAY: return lc_civil_from_days(days).day;
    case DAY_OF_YEAR: return day_of_year(days);
    case DAY_OF_WEEK: return (lc_weekday(days) + 1) % 7 + 1;
    case WEEKDAY: return lc_weekday(days);
    case WEEK: return (day_of_year(days - lc_weekday(days) + 3) + 6) / 7;
    case DAYS: return days;
    default:
        date = lc_civil_from_days(days);
        return days - date.day + lc_days_in_month(date.year, date.month);
    }
}

static lc_status field_row(lc_ctx *cx, lc_call *call)
{
    return lc_return_integer(cx, call,
                             field_of(call->expr->function->variant, lc_arg_integer(call, 0)));
}

static bool field_kernel(const lc_call *call, lc_vector *result)
{
    date_field field = call->expr->function->variant;
    const int32_t *days = call->args[0]->i32;
    for (size_t row = 0; row < call->rows; row++) /* rows mostly come in order of time */
        result->i32[row] = row && days[row] == days[row - 1] ? result->i32[row - 1]
                                                             : (int32_t)field_of(field, days[row]);
    return true;
}

static lc_status name_row(lc_ctx *cx, lc_call *call)
{
    date_field field = call->expr->function->variant;
    int64_t value = field_of(field, lc_arg_integer(call, 0));
    return lc_return_text(
        cx, call,
        (lc_str){field == MONTH ? lc_month_names[value - 1] : lc_weekday_names[value], 3});
}

/* The days may be a constant string, but not a BIGINT. */
static lc_status bind_add_days(lc_ctx *cx, lc_binding *call)
{
    lc_kind kind = call->args[1]->type->kind;
    if ((kind > LC_INT && kind != LC_STRING) || kind == LC_BOOLEAN)
        return lc_binding_mismatch(cx, call, 1, "an INT");
    return lc_binding_cast(cx, call, 1, LC_TYPE(LC_INT));
}

/* The variant is the sign of the second argument. */
static lc_status add_days(lc_ctx *cx, lc_call *call)
{
    return lc_return_integer(cx, call,
                             lc_arg_integer(call, 0) +
                                 call->expr->function->variant * lc_arg_integer(call, 1));
}

static bool add_days_kernel(const lc_call *call, lc_vector *result)
{
    uint32_t sign = call->expr->function->variant;
    for (size_t row = 0, rows = call->rows; row < rows; row++)
        result->i32[row] = (int32_t)(call->args[0]->i32[row] + sign * call->args[1]->i32[row]);
    return true;
}

static lc_status add_months(lc_ctx *cx, lc_call *call)
{
    return lc_return_time(cx, call,
                          lc_add_months(lc_arg_integer(call, 0), lc_arg_integer(call, 1)));
}

static lc_status next_day(lc_ctx *cx, lc_call *call)
{
    lc_str name = lc_arg_text(call, 1);
    int64_t days = lc_arg_integer(call, 0);
    for (int weekday = 0; weekday < 7; weekday++) {
        const char *full = lc_weekday_names[weekday];
        char two[] = {full[0], full[1], 0}, three[] = {full[0], full[1], full[2], 0};
        if (lc_str_is_word(name, full) || lc_str_is_word(name, two) || lc_str_is_word(name, three))
            return lc_return_integer(cx, call,
                                     days + 1 + lc_floor_mod(weekday - lc_weekday(days + 1), 7));
    }
    return LC_FAIL(cx, ILLEGAL_DAY_OF_WEEK, "'%.*s' is not a day of the week", LC_SHOW(name));
}

static lc_status truncate_date(lc_ctx *cx, lc_call *call)
{
    lc_time_unit unit = *(const lc_time_unit *)call->compiled;
    if (unit < LC_UNIT_WEEK)
        return lc_return_null(cx, call);
    return lc_return_time(cx, call, lc_truncate_days(lc_arg_integer(call, 0), unit));
}

static lc_status make_date(lc_ctx *cx, lc_call *call)
{
    lc_civil date = {(int32_t)lc_arg_integer(call, 0), (int32_t)lc_arg_integer(call, 1),
                     (int32_t)lc_arg_integer(call, 2)};
    if (!lc_civil_is_valid(date))
        return LC_FAIL_ON_VALUES(cx, call, DATETIME_FIELD_OUT_OF_BOUNDS_WITH_SUGGESTION,
                                 "no such date");
    return lc_return_time(cx, call, lc_days_from_civil(date));
}

static lc_status make_months(lc_ctx *cx, lc_call *call)
{
    return lc_return_time(cx, call,
                          lc_arg_integer_or(call, 0, 0) * 12 + lc_arg_integer_or(call, 1, 0));
}

static lc_status bind_seconds(lc_ctx *cx, lc_binding *call)
{
    return call->count == 4 ? lc_binding_cast(cx, call, 3, lc_decimal_type(18, 6)) : LC_OK;
}

static lc_status make_micros(lc_ctx *cx, lc_call *call)
{
    lc_i128 minutes = (lc_arg_integer_or(call, 0, 0) * 24 + lc_arg_integer_or(call, 1, 0)) * 60 +
                      lc_arg_integer_or(call, 2, 0);
    return lc_return_time(cx, call, minutes * LC_MICROS_PER_MINUTE + lc_arg_integer_or(call, 3, 0));
}

static lc_status refuse_calendar_interval(lc_ctx *cx, lc_binding *call)
{
    return LC_FAIL(
        cx, UNSUPPORTED_FEATURE,
        "%s is supported only where it is added to or subtracted from a date or a timestamp",
        call->name);
}

/* What each field of extract means, for a date or time, and for the interval that has it. */
static const struct {
    const char *names, *of_time;
    int unit;
    const char *of_interval;
} parts[] = {
    {"year y years yr yrs", "year(b)", LC_YEAR, "int(CAST(b AS INTERVAL YEAR))"},
    {"month mon mons months", "month(b)", LC_MONTH, "tinyint(int(CAST(b AS INTERVAL MONTH)) % 12)"},
    {"day d days", "day(b)", LC_DAY, "int(CAST(b AS INTERVAL DAY))"},
    {"hour h hours hr hrs", "hour(b)", LC_HOUR, "tinyint(bigint(CAST(b AS INTERVAL HOUR)) % 24)"},
    {"minute m min mins minutes", "minute(b)", LC_MINUTE,
     "tinyint(bigint(CAST(b AS INTERVAL MINUTE)) % 60)"},
    {"second s sec seconds secs", "CAST(date_format(b, 'ss.SSSSSS') AS DECIMAL(8,6))", LC_SECOND,
     "CAST(CAST(CAST(b AS INTERVAL SECOND) AS DECIMAL(19,6)) % 60 AS DECIMAL(8,6))"},
    {"yearofweek", "year(date_add(b, 3 - weekday(b)))", -1},
    {"quarter qtr", "quarter(b)", -1},
    {"week w weeks", "weekofyear(b)", -1},
    {"dayofweek dow", "dayofweek(b)", -1},
    {"dayofweek_iso dow_iso", "weekday(b) + 1", -1},
    {"doy", "dayofyear(b)", -1},
};

static lc_status bind_extract(lc_ctx *cx, lc_binding *call)
{
    const lc_vector *field;
    TRY(lc_binding_constant(cx, call, 0, &field));
    if (lc_vector_is_null(field, 0))
        return lc_expr_null(cx, call->arena, LC_TYPE(LC_DOUBLE), &call->replacement);
    const lc_type *type = call->args[1]->type;
    bool is_interval = lc_is_interval(type);
    lc_str name = lc_vector_text(field, 0);
    for (size_t i = 0; i < LC_COUNT(parts); i++)
        if (lc_is_among_words(name, parts[i].names) &&
            (!is_interval ||
             (parts[i].unit >= type->first_unit && parts[i].unit <= type->last_unit)))
            return lc_binding_expand(cx, call,
                                     is_interval ? parts[i].of_interval : parts[i].of_time);
    return LC_FAIL(cx, INVALID_EXTRACT_FIELD, "%s has no field '%.*s'", lc_type_name(cx, type).text,
                   LC_SHOW(name));
}

#define FIELD(field, type)                                                           \
    .args = {LC_DATE}, .result = (type), SAFE, .variant = (field), .row = field_row, \
    .kernel = field_kernel
#define NAME(field) \
    .args = {LC_DATE}, .result = LC_STRING, SAFE, .variant = (field), .row = name_row
#define ADD_DAYS(sign) SAFE, .variant = (sign), .row = add_days, .kernel = add_days_kernel
#define IN_ORDER .keeps_order = lc_keeps_first_order

const lc_function lc_date_functions[] = {
    {"year", FIELD(YEAR, LC_INT), IN_ORDER, .example = {"year('2024-03-10')", "2024"}},
    {"quarter", FIELD(QUARTER, LC_INT), .example = {"quarter('2024-03-10')", "1"}},
    {"month", FIELD(MONTH, LC_INT), .example = {"month('2024-03-10')", "3"}},
    {"day", "dayofmonth", FIELD(DAY, LC_INT), .example = {"day('2024-03-10')", "10"}},
    {"dayofyear", FIELD(DAY_OF_YEAR, LC_INT), .example = {"dayofyear('2024-03-10')", "70"}},
    {"dayofweek", FIELD(DAY_OF_WEEK, LC_INT), .example = {"dayofweek('2024-03-10')", "1"}},
    {"weekday", FIELD(WEEKDAY, LC_INT), .example = {"weekday('2024-03-10')", "6"}},
    {"weekofyear", FIELD(WEEK, LC_INT), .example = {"weekofyear('2021-01-01')", "53"}},
    {"last_day", FIELD(LAST_DAY, LC_DATE), .example = {"last_day('2024-02-10')", "2024-02-29"}},
    {"unix_date", FIELD(DAYS, LC_INT), IN_ORDER, .example = {"unix_date(DATE '1970-01-03')", "2"}},
    {"date_from_unix_date", .args = {LC_INT}, .result = LC_DATE, SAFE, .variant = DAYS,
     .row = field_row, IN_ORDER, .example = {"date_from_unix_date(2)", "1970-01-03"}},
    {"dayname", NAME(WEEKDAY), .example = {"dayname('2024-03-10')", "Sun"}},
    {"monthname", NAME(MONTH), .example = {"monthname('2024-03-10')", "Mar"}},
    {"date_add", "dateadd", .args = {LC_DATE, LC_ANY}, .result = LC_DATE, .bind = bind_add_days,
     ADD_DAYS(1), .example = {"date_add('2024-02-28', 2)", "2024-03-01"}},
    {"date_sub", .args = {LC_DATE, LC_ANY}, .result = LC_DATE, .bind = bind_add_days, ADD_DAYS(-1),
     .example = {"date_sub('2024-03-01', 1)", "2024-02-29"}},
    {"datediff", "date_diff", .args = {LC_DATE, LC_DATE}, .result = LC_INT, ADD_DAYS(-1),
     .example = {"datediff('2024-03-01', '2024-02-01')", "29"}},
    {"add_months", .args = {LC_DATE, LC_INT}, .result = LC_DATE, .row = add_months, IN_ORDER,
     .example = {"add_months('2024-01-31', 1)", "2024-02-29"}},
    {"next_day", .args = {LC_DATE, LC_STRING}, .result = LC_DATE, .failure = LC_NULL_WITHOUT_ANSI,
     .row = next_day, .example = {"next_day('2024-03-10', 'Tue')", "2024-03-12"}},
    {"trunc", .args = {LC_DATE, LC_STRING}, .result = LC_DATE, .failure = LC_NULL_ON_FAILURE,
     .compile = lc_compile_time_unit, .pattern = 1, .row = truncate_date, IN_ORDER,
     .example = {"trunc('2024-03-10', 'month')", "2024-03-01"}},
    {"make_date", .args = {LC_INT, LC_INT, LC_INT}, .result = LC_DATE,
     .failure = LC_NULL_WITHOUT_ANSI, .row = make_date,
     .example = {"make_date(2024, 2, 29)", "2024-02-29"}},
    {"make_ym_interval", .args = {LC_INT, LC_INT}, .optional = 2, .result = LC_YEAR_MONTH,
     .row = make_months, .example = {"make_ym_interval(1, 14)", "INTERVAL '2-2' YEAR TO MONTH"}},
    {"make_dt_interval", .args = {LC_INT, LC_INT, LC_INT, LC_NUMBER}, .optional = 4,
     .result = LC_DAY_TIME, .bind = bind_seconds, .row = make_micros,
     .example = {"make_dt_interval(1, 2, 3, 4.5)", "INTERVAL '1 02:03:04.5' DAY TO SECOND"}},
    {"make_interval", .args = {LC_INT, LC_INT, LC_INT, LC_INT, LC_INT, LC_INT, LC_NUMBER},
     .optional = 7, .bind = refuse_calendar_interval,
     .example = {"DATE '2024-01-31' + make_interval(0, 1, 0, 2)", "2024-03-02"}},
    {"date_part", "datepart extract", .args = {LC_STRING, LC_ANY}, .bind = bind_extract,
     .example = {"extract(DOY FROM DATE '2024-03-10')", "70"}},
    {0},
};
