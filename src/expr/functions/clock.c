#include "expr/functions/clock.h"

#include "expr/functions/arithmetic.h"

const char *const lc_month_names[12] = {"January",   "February", "March",    "April",
                                        "May",       "June",     "July",     "August",
                                        "September", "October",  "November", "December"};
const char *const lc_weekday_names[7] = {"Monday", "Tuesday",  "Wednesday", "Thursday",
                                         "Friday", "Saturday", "Sunday"};

int64_t lc_add_months(int64_t days, int64_t months)
{
    lc_civil date = lc_civil_from_days(days);
    months += (int64_t)date.year * 12 + date.month - 1;
    date.year = (int32_t)lc_floor_div(months, 12);
    date.month = (int32_t)lc_floor_mod(months, 12) + 1;
    date.day = LC_MIN(date.day, lc_days_in_month(date.year, date.month));
    return lc_days_from_civil(date);
}

int64_t lc_move_clock(const lc_zone *zone, int64_t instant, int64_t local)
{
    int32_t offset = lc_zone_offset(zone, instant);
    if (!__builtin_sub_overflow(local, offset * LC_MICROS_PER_SECOND, &instant) &&
        lc_zone_offset(zone, instant) == offset)
        return instant;
    return lc_zone_to_instant(zone, local);
}

bool lc_add_to_time(const lc_zone *zone, int64_t instant, int64_t months, int64_t days,
                    lc_i128 micros, int64_t *out)
{
    if (months != (int32_t)months)
        return false;
    if (months || days) {
        int64_t local = lc_zone_to_local(zone, instant),
                day = lc_floor_div(local, LC_MICROS_PER_DAY);
        lc_i128 moved = (lc_i128)(months ? lc_add_months(day, months) - day : 0) + days;
        if (__builtin_add_overflow(local, moved * LC_MICROS_PER_DAY, &local))
            return false;
        instant = lc_move_clock(zone, instant, local);
    }
    return !__builtin_add_overflow(instant, micros, out);
}

lc_status lc_return_time(lc_ctx *cx, lc_call *call, lc_i128 value)
{
    lc_kind kind = call->expr->type->kind;
    if (lc_fits_type(value, call->expr->type))
        return lc_return_integer(cx, call, value);
    if (kind == LC_YEAR_MONTH || kind == LC_DAY_TIME)
        return LC_FAIL_ON_VALUES(cx, call, INTERVAL_ARITHMETIC_OVERFLOW_WITH_SUGGESTION,
                                 "overflow");
    return LC_FAIL_ON_VALUES(cx, call, DATETIME_OVERFLOW, "overflow");
}

lc_time_unit lc_time_unit_of(lc_str name)
{
    static const struct {
        const char *name;
        lc_time_unit unit;
    } units[] = {
        {"microsecond", LC_UNIT_MICROSECOND},
        {"millisecond", LC_UNIT_MILLISECOND},
        {"second", LC_UNIT_SECOND},
        {"minute", LC_UNIT_MINUTE},
        {"hour", LC_UNIT_HOUR},
        {"day", LC_UNIT_DAY},
        {"dd", LC_UNIT_DAY},
        {"week", LC_UNIT_WEEK},
        {"month", LC_UNIT_MONTH},
        {"mon", LC_UNIT_MONTH},
        {"mm", LC_UNIT_MONTH},
        {"quarter", LC_UNIT_QUARTER},
        {"year", LC_UNIT_YEAR},
        {"yyyy", LC_UNIT_YEAR},
        {"yy", LC_UNIT_YEAR},
    };
    for (size_t i = 0; i < LC_COUNT(units); i++)
        if (lc_str_is_word(name, units[i].name))
            return units[i].unit;
    return LC_UNIT_UNKNOWN;
}

int64_t lc_truncate_days(int64_t days, lc_time_unit unit)
{
    if (unit == LC_UNIT_WEEK)
        return days - lc_weekday(days);
    lc_civil date = lc_civil_from_days(days);
    date.day = 1;
    date.month -= (date.month - 1) % (unit == LC_UNIT_YEAR ? 12 : unit == LC_UNIT_QUARTER ? 3 : 1);
    return lc_days_from_civil(date);
}

lc_status lc_compile_time_unit(lc_ctx *cx, const lc_expr *call, lc_str text, void **out)
{
    (void)call;
    lc_time_unit *unit;
    TRY(LC_ALLOC(cx, 1, &unit));
    *unit = lc_time_unit_of(text);
    *out = unit;
    return LC_OK;
}
