#include "store/net/web_time.h"

#include <stdio.h>

#include "base/calendar.h"

static const char months[] = "JanFebMarAprMayJunJulAugSepOctNovDec";

bool lc_parse_web_time(lc_str text, int64_t *micros)
{
    char iso[LC_WEB_TIME_SIZE];
    if (text.size == strlen("Fri, 25 Dec 2026 11:15:38 GMT") && text.data[3] == ',') {
        const char *month = memmem(months, strlen(months), text.data + 8, 3);
        snprintf(iso, sizeof iso, "%.4s-%d-%.2s %.8s", text.data + 12,
                 month ? (int)(month - months) / 3 + 1 : 0, text.data + 5, text.data + 17);
        text = lc_str_of(iso);
    }
    lc_parsed_time time;
    if (!lc_parse_time(text, &time) || !time.has_date)
        return false;
    const char *zone = time.zone.data;
    int64_t minutes = 0;
    if (time.zone.size == strlen("+01:00") && (*zone == '+' || *zone == '-'))
        minutes = ((zone[1] - '0') * 600 + (zone[2] - '0') * 60 + (zone[4] - '0') * 10 +
                   (zone[5] - '0')) *
                  (int64_t)(*zone == '-' ? -1 : 1);
    *micros = time.local - minutes * 60 * LC_MICROS_PER_SECOND;
    return true;
}

void lc_format_web_time(int64_t micros, char out[LC_WEB_TIME_SIZE])
{
    int64_t days = micros / LC_MICROS_PER_DAY;
    int second = (int)(micros % LC_MICROS_PER_DAY / LC_MICROS_PER_SECOND);
    lc_civil date = lc_civil_from_days(days);
    snprintf(out, LC_WEB_TIME_SIZE, "%.3s, %02d %.3s %04d %02d:%02d:%02d GMT",
             &"MonTueWedThuFriSatSun"[3 * (size_t)lc_weekday(days)], (uint8_t)date.day,
             &months[3 * (size_t)(date.month - 1)], (int16_t)date.year, second / 3600 % 24,
             second / 60 % 60, second % 60);
}

void lc_format_compact_time(int64_t micros, char out[LC_WEB_TIME_SIZE])
{
    int second = (int)(micros % LC_MICROS_PER_DAY / LC_MICROS_PER_SECOND);
    lc_civil date = lc_civil_from_days(micros / LC_MICROS_PER_DAY);
    snprintf(out, LC_WEB_TIME_SIZE, "%04d%02d%02dT%02d%02d%02dZ", (int16_t)date.year,
             (uint8_t)date.month, (uint8_t)date.day, second / 3600 % 24, second / 60 % 60,
             second % 60);
}
