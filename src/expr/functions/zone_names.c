/* zone_names.c: Java has one pair of names for each region, and uses it for all of its history,
 * where the zone files name each period by itself. Listed here is where the two agree: regions that
 * have kept one standard offset since some year, with daylight saving an hour ahead of it. */
#include "expr/functions/zone_names.h"

#include "base/words.h"

static const struct {
    const char *standard, *daylight;
    int minutes, since; /* east of UTC in standard time; a year */
    const char *regions;
} names[] = {
    {"HST", "HDT", -600, 1970, "Pacific/Honolulu US/Hawaii"},
    {"AKST", "AKDT", -540, 1984, "America/Anchorage US/Alaska"},
    {"PST", "PDT", -480, 1970, "America/Los_Angeles US/Pacific"},
    {"MST", "MDT", -420, 1970,
     "America/Denver America/Boise America/Phoenix US/Mountain US/Arizona"},
    {"CST", "CDT", -360, 1970, "America/Chicago America/Mexico_City America/Costa_Rica US/Central"},
    {"EST", "EDT", -300, 1970,
     "America/New_York America/Detroit America/Toronto America/Panama US/Eastern"},
    {"AST", "ADT", -240, 1970, "America/Halifax America/Puerto_Rico"},
    {"GMT", "BST", 0, 1972, "Europe/London"},
    {"GMT", "IST", 0, 1972, "Europe/Dublin"},
    {"WET", "WEST", 0, 1997, "Europe/Lisbon Atlantic/Canary"},
    {"CET", "CEST", 60, 1970,
     "Europe/Amsterdam Europe/Belgrade Europe/Berlin Europe/Bratislava Europe/Brussels "
     "Europe/Budapest Europe/Copenhagen Europe/Ljubljana Europe/Luxembourg Europe/Madrid "
     "Europe/Malta Europe/Oslo Europe/Paris Europe/Prague Europe/Rome Europe/Stockholm "
     "Europe/Vienna Europe/Warsaw Europe/Zagreb Europe/Zurich"},
    {"WAT", NULL, 60, 1970, "Africa/Lagos"},
    {"EET", "EEST", 120, 1970,
     "Europe/Athens Europe/Bucharest Europe/Helsinki Europe/Sofia Africa/Cairo"},
    {"EET", "EEST", 120, 2000, "Europe/Riga Europe/Tallinn Europe/Vilnius"},
    {"IST", "IDT", 120, 1970, "Asia/Jerusalem"},
    {"SAST", NULL, 120, 1970, "Africa/Johannesburg"},
    {"EAT", NULL, 180, 1970, "Africa/Nairobi"},
    {"MSK", NULL, 180, 2015, "Europe/Moscow"},
    {"PKT", "PKST", 300, 1972, "Asia/Karachi"},
    {"IST", NULL, 330, 1970, "Asia/Kolkata Asia/Calcutta"},
    {"WIB", NULL, 420, 1970, "Asia/Jakarta"},
    {"CST", "CDT", 480, 1970, "Asia/Shanghai Asia/Taipei"},
    {"HKT", "HKST", 480, 1970, "Asia/Hong_Kong"},
    {"AWST", "AWDT", 480, 1970, "Australia/Perth"},
    {"JST", NULL, 540, 1970, "Asia/Tokyo"},
    {"KST", "KDT", 540, 1970, "Asia/Seoul"},
    {"ACST", "ACDT", 570, 1970, "Australia/Adelaide Australia/Darwin"},
    {"AEST", "AEDT", 600, 1970,
     "Australia/Sydney Australia/Melbourne Australia/Brisbane Australia/Hobart"},
    {"NZST", "NZDT", 720, 1970, "Pacific/Auckland"},
};

const char *lc_zone_abbreviation(const lc_zone *zone, int64_t instant)
{
    lc_str region = lc_str_of(lc_zone_name(zone));
    if (lc_is_among_words(region, "UTC Etc/UTC"))
        return "UTC";
    if (lc_str_is(region, "GMT"))
        return "GMT";
    int year = lc_civil_from_days(lc_floor_div(instant, LC_MICROS_PER_DAY)).year;
    for (size_t i = 0; i < LC_COUNT(names); i++) {
        int32_t standard = names[i].minutes * 60;
        if (standard != lc_zone_standard_offset(zone) || year < names[i].since ||
            !lc_is_among_words(region, names[i].regions))
            continue;
        int32_t ahead = lc_zone_offset(zone, instant) - standard;
        return ahead == 0 ? names[i].standard : ahead == 3600 ? names[i].daylight : NULL;
    }
    return NULL;
}
