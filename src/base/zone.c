/* zone.c: reads TZif files (RFC 8536) and answers offset questions from them. */
#include "base/zone.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/zone_file.h"
#include "base/zone_rule.h"

enum { LONGEST_NAME = 64, LARGEST_FILE = 64 << 10, HEADER_SIZE = 44, MOST_OFFSET = 18 * 3600 };

typedef struct {
    int64_t at; /* seconds */
    int32_t offset;
} transition;

struct lc_zone {
    char name[LONGEST_NAME + 1];
    int32_t first_offset; /* before any transition */
    bool has_rule;
    lc_zone_rule rule; /* from the last transition on */
    size_t count;
    transition *transitions;
};

static const struct {
    const char *alias, *name;
} java_aliases[] = {
    {"ACT", "Australia/Darwin"},
    {"AET", "Australia/Sydney"},
    {"AGT", "America/Argentina/Buenos_Aires"},
    {"ART", "Africa/Cairo"},
    {"AST", "America/Anchorage"},
    {"BET", "America/Sao_Paulo"},
    {"BST", "Asia/Dhaka"},
    {"CAT", "Africa/Harare"},
    {"CNT", "America/St_Johns"},
    {"CST", "America/Chicago"},
    {"CTT", "Asia/Shanghai"},
    {"EAT", "Africa/Addis_Ababa"},
    {"ECT", "Europe/Paris"},
    {"EST", "-05:00"},
    {"HST", "-10:00"},
    {"IET", "America/Indiana/Indianapolis"},
    {"IST", "Asia/Kolkata"},
    {"JST", "Asia/Tokyo"},
    {"MIT", "Pacific/Apia"},
    {"MST", "-07:00"},
    {"NET", "Asia/Yerevan"},
    {"NST", "Pacific/Auckland"},
    {"PLT", "Asia/Karachi"},
    {"PNT", "America/Phoenix"},
    {"PRT", "America/Puerto_Rico"},
    {"PST", "America/Los_Angeles"},
    {"SST", "Pacific/Guadalcanal"},
    {"VST", "Asia/Ho_Chi_Minh"},
};

/* h, hh, hhmm, hhmmss, or up to three parts of one or two digits between colons. */
static bool parse_clock(lc_str text, int32_t *seconds)
{
    bool colons = memchr(text.data, ':', text.size) != NULL;
    if (!colons && text.size > 1 && text.size % 2)
        return false;
    int parts[3] = {0}, part = 0, digits = 0;
    for (size_t i = 0; i < text.size; i++) {
        bool colon = text.data[i] == ':';
        if (colon || (!colons && digits == 2)) {
            if (!digits || ++part == 3)
                return false;
            digits = 0;
        }
        if (colon)
            continue;
        if (!lc_is_digit(text.data[i]) || ++digits > 2)
            return false;
        parts[part] = parts[part] * 10 + (text.data[i] - '0');
    }
    *seconds = (parts[0] * 60 + parts[1]) * 60 + parts[2];
    return digits > 0 && parts[1] < 60 && parts[2] < 60 && *seconds <= MOST_OFFSET;
}

bool lc_zone_parse_offset(lc_str text, int32_t *seconds)
{
    size_t prefix = lc_str_starts_with(text, "UTC") || lc_str_starts_with(text, "GMT") ? 3
                    : lc_str_starts_with(text, "UT")                                   ? 2
                                                                                       : 0;
    *seconds = 0;
    if (lc_str_is(text, "Z") || (prefix && prefix == text.size))
        return true;
    if (text.size < prefix + 2 || (text.data[prefix] != '+' && text.data[prefix] != '-') ||
        !parse_clock((lc_str){text.data + prefix + 1, text.size - prefix - 1}, seconds))
        return false;
    *seconds = text.data[prefix] == '-' ? -*seconds : *seconds;
    return true;
}

/* The name becomes part of a path, so nothing in it may lead out of the folder. */
static bool is_region(lc_str name)
{
    for (size_t i = 0; i < name.size; i++) {
        char c = lc_ascii_lower(name.data[i]);
        if (!(c >= 'a' && c <= 'z') && (i == 0 || !(lc_is_digit(c) || (c && strchr("/_+-", c)))))
            return false;
    }
    return name.size > 0 && name.size <= LONGEST_NAME;
}

static size_t read_region(lc_str name, uint8_t *bytes)
{
    const char *folder = getenv("TZDIR");
    char path[1024];
    snprintf(path, sizeof path, "%s/%.*s", folder && *folder ? folder : "/usr/share/zoneinfo",
             (int)name.size, name.data);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return 0;
    ssize_t size = read(file, bytes, LARGEST_FILE);
    close(file);
    return size > 0 ? (size_t)size : 0;
}

typedef struct {
    size_t transitions, types;
    const uint8_t *body, *end;
} section;

static bool read_section(const uint8_t *at, const uint8_t *end, size_t time_size, section *out)
{
    if (end - at < HEADER_SIZE || memcmp(at, "TZif", 4) != 0 || at[4] < '2')
        return false;
    size_t counts[6]; /* UT flags, standard flags, leap seconds, transitions, types, name bytes */
    for (size_t i = 0; i < 6; i++)
        counts[i] = __builtin_bswap32(lc_load32(at + 20 + 4 * i));
    size_t size = counts[0] + counts[1] + counts[2] * (time_size + 4) +
                  counts[3] * (time_size + 1) + counts[4] * 6 + counts[5];
    at += HEADER_SIZE;
    if (size > (size_t)(end - at) || counts[4] == 0)
        return false;
    *out = (section){counts[3], counts[4], at, at + size};
    return true;
}

static bool read_offset(const section *data, size_t type, int32_t *offset)
{
    if (type >= data->types)
        return false;
    *offset = (int32_t)__builtin_bswap32(lc_load32(data->body + data->transitions * 9 + type * 6));
    return *offset > -LC_SECONDS_PER_DAY && *offset < LC_SECONDS_PER_DAY;
}

static bool read_transitions(const section *data, const uint8_t *end, lc_zone *zone)
{
    zone->count = data->transitions;
    for (size_t i = 0; i < zone->count; i++) {
        zone->transitions[i].at = (int64_t)__builtin_bswap64(lc_load64(data->body + 8 * i));
        if (!read_offset(data, data->body[8 * zone->count + i], &zone->transitions[i].offset))
            return false;
    }
    lc_str footer = lc_str_trim((lc_str){(const char *)data->end, (size_t)(end - data->end)});
    zone->has_rule = footer.size > 0;
    return read_offset(data, 0, &zone->first_offset) &&
           (!zone->has_rule || lc_zone_rule_parse(footer, &zone->rule));
}

static lc_status read_file(lc_ctx *cx, lc_str name, lc_str contents, lc_zone *zone)
{
    const uint8_t *bytes = (const uint8_t *)contents.data, *end = bytes + contents.size;
    section old, data;
    if (read_section(bytes, end, 4, &old) && read_section(old.end, end, 8, &data)) {
        TRY(LC_ALLOC(cx, data.transitions, &zone->transitions));
        if (read_transitions(&data, end, zone))
            return LC_OK;
    }
    return LC_FAIL(cx, INVALID_TIMEZONE, "the system's file for time zone \"%.*s\" is damaged",
                   LC_SHOW(name));
}

static lc_status load_region(lc_ctx *cx, lc_str name, lc_zone *zone)
{
    SCOPED_BLOCK uint8_t *bytes = NULL;
    TRY(LC_ALLOC(cx, LARGEST_FILE, &bytes));
    size_t size = is_region(name) ? read_region(name, bytes) : 0;
    if (!size)
        return lc_hint(cx,
                       LC_FAIL(cx, INVALID_TIMEZONE, "unknown time zone \"%.*s\"", LC_SHOW(name)),
                       "Give a region such as Europe/Oslo, or an offset such as +01:00.");
    return read_file(cx, name, (lc_str){(const char *)bytes, size}, zone);
}

static void destroy_zone(void *block)
{
    lc_drop(((lc_zone *)block)->transitions);
}

static lc_status make_zone(lc_ctx *cx, lc_str name, lc_zone **out)
{
    TRY(LC_ALLOC_OBJECT(cx, destroy_zone, out));
    if (name.size)
        memcpy((*out)->name, name.data, LC_MIN(name.size, (size_t)LONGEST_NAME));
    return LC_OK;
}

lc_status lc_zone_of_file(lc_ctx *cx, lc_str name, lc_str contents, lc_zone **out)
{
    SCOPED_BLOCK lc_zone *zone = NULL;
    TRY(make_zone(cx, name, &zone));
    TRY(read_file(cx, name, contents, zone));
    *out = LC_MOVE(&zone);
    return LC_OK;
}

lc_status lc_zone_open(lc_ctx *cx, lc_str name, lc_zone **out)
{
    SCOPED_BLOCK lc_zone *zone = NULL;
    TRY(make_zone(cx, name, &zone));
    for (size_t i = 0; i < LC_COUNT(java_aliases); i++)
        if (lc_str_is(name, java_aliases[i].alias))
            name = lc_str_of(java_aliases[i].name);
    if (!lc_zone_parse_offset(name, &zone->first_offset))
        TRY(load_region(cx, name, zone));
    *out = LC_MOVE(&zone);
    return LC_OK;
}

const char *lc_zone_name(const lc_zone *zone)
{
    return zone ? zone->name : "UTC";
}

static int32_t offset_at(const lc_zone *zone, int64_t seconds)
{
    size_t low = 0, high = zone->count; /* ends as the number of transitions that have passed */
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (zone->transitions[middle].at <= seconds)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == zone->count && zone->has_rule)
        return lc_zone_rule_offset(&zone->rule, seconds);
    return low ? zone->transitions[low - 1].offset : zone->first_offset;
}

int32_t lc_zone_offset(const lc_zone *zone, int64_t instant)
{
    return zone ? offset_at(zone, lc_floor_div(instant, LC_MICROS_PER_SECOND)) : 0;
}

int32_t lc_zone_standard_offset(const lc_zone *zone)
{
    if (!zone || !zone->has_rule)
        return lc_zone_offset(zone, INT64_MAX);
    return LC_MIN(zone->rule.standard,
                  zone->rule.daylight); /* Ireland counts winter as the exception */
}

static int64_t shift(int64_t micros, int32_t seconds)
{
    int64_t shifted;
    if (__builtin_add_overflow(micros, seconds * LC_MICROS_PER_SECOND, &shifted))
        return seconds > 0 ? INT64_MAX : INT64_MIN;
    return shifted;
}

int64_t lc_zone_to_local(const lc_zone *zone, int64_t instant)
{
    return shift(instant, lc_zone_offset(zone, instant));
}

int64_t lc_zone_to_instant(const lc_zone *zone, int64_t local)
{
    if (!zone)
        return local;
    int64_t seconds = lc_floor_div(local, LC_MICROS_PER_SECOND);
    int32_t before = offset_at(zone, seconds - LC_SECONDS_PER_DAY);
    int32_t found = offset_at(zone, seconds - before);
    /* In a gap neither offset holds, and in an overlap both do. Either way the earlier is used. */
    bool changed = found != before && offset_at(zone, seconds - found) == found;
    return shift(local, changed ? -found : -before);
}

lc_status lc_zone_resolve(lc_ctx *cx, const lc_parsed_time *time, const lc_zone *fallback,
                          int64_t *instant)
{
    int32_t offset;
    if (time->zone.size && lc_zone_parse_offset(time->zone, &offset)) {
        *instant = shift(time->local, -offset);
        return LC_OK;
    }
    SCOPED_BLOCK lc_zone *own = NULL;
    if (time->zone.size)
        TRY(lc_zone_open(cx, time->zone, &own));
    *instant = lc_zone_to_instant(own ? own : fallback, time->local);
    return LC_OK;
}
