/* zone.c: a time zone file, which is then asked about times from the first to the last. */
#include "fuzz.h"

#include "base/zone_file.h"

static bool run(trial *t, lc_str input)
{
    static const int64_t seconds[] = {0, -1, 1711846800, 1729990800, 4102444800, -62135596800};
    SCOPED_BLOCK lc_zone *zone = NULL;
    if (!WORKS(lc_zone_of_file(t->cx, LC_STR("Fuzz"), input, &zone)))
        return false;
    for (size_t i = 0; i < LC_COUNT(seconds); i++) {
        int64_t instant = seconds[i] * LC_MICROS_PER_SECOND;
        int32_t offset = lc_zone_offset(zone, instant);
        CHECK(offset > -8 * LC_SECONDS_PER_DAY && offset < 8 * LC_SECONDS_PER_DAY);
        CHECK(lc_zone_to_local(zone, instant) == instant + offset * LC_MICROS_PER_SECOND);
        lc_zone_to_instant(zone, instant);
    }
    lc_zone_to_instant(zone, lc_zone_to_local(zone, INT64_MIN));
    lc_zone_to_instant(zone, lc_zone_to_local(zone, INT64_MAX));
    lc_zone_standard_offset(zone);
    return true;
}

static void add_number(lc_bytes *out, int64_t value, size_t width)
{
    while (width--)
        lc_bytes_add_char(out, (char)(value >> 8 * width));
}

/* The clocks go forward and back every half year. */
static void add_section(lc_bytes *out, int transitions, size_t time_size)
{
    const int counts[] = {0, 0, 0, transitions, 2, 4};
    lc_bytes_add(out, (char[20]){"TZif2"}, 20);
    for (size_t i = 0; i < LC_COUNT(counts); i++)
        add_number(out, counts[i], 4);
    for (int i = 0; i < transitions; i++)
        add_number(out, 1680000000 + i * 183 * LC_SECONDS_PER_DAY, time_size);
    for (int i = 0; i < transitions; i++)
        add_number(out, !(i % 2), 1);
    for (int is_daylight = 0; is_daylight < 2; is_daylight++) {
        add_number(out, 3600 + 3600 * is_daylight, 4);
        add_number(out, is_daylight << 8, 2);
    }
    lc_bytes_add(out, "CET", 4);
}

static void seed(trial *t)
{
    static const char *const rules[] = {"CET-1CEST,M3.5.0,M10.5.0/3", "", "<+0545>-5:45",
                                        "AAA3BBB2:30:15,J60/-1,300/167", "EST5EDT,0/0,J365/25"};
    for (size_t i = 0; i < LC_COUNT(rules); i++) {
        SCOPED(lc_bytes) file = lc_bytes_make(t->cx);
        add_section(&file, 0, 4);
        add_section(&file, (int)i * 2, 8);
        lc_bytes_printf(&file, "\n%s\n", rules[i]);
        add_seed(t, -1, (lc_str){file.data, file.size});
    }
}

const fuzz_target zone_target = {"zone", run, seed, SHAPE_TEXT, 0, 1024};
