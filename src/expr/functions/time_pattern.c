/* time_pattern.c: compiles time patterns, and formats with them. */
#include "expr/functions/chars.h"
#include "expr/functions/clock.h"
#include "expr/functions/time_fields.h"
#include "expr/functions/zone_names.h"

static bool count_is_valid(char letter, size_t count)
{
    switch (letter) {
    case 'a':
    case 'F': return count == 1;
    case 'V': return count == 2;
    case 'O': return count == 1 || count == 4;
    case 'D': return count <= 3;
    case 'y': return count <= 6;
    case 'S': return count <= 9;
    default: return count <= (strchr("dHhKkms", letter) ? 2 : strchr("XxZ", letter) ? 5 : 4);
    }
}

static lc_status check_field(lc_ctx *cx, lc_str text, char letter, size_t count, bool for_parsing)
{
    if (strchr("YWwuec", letter) || (for_parsing && strchr("EFqQ", letter)))
        return LC_FAIL(cx, INCONSISTENT_BEHAVIOR_CROSS_VERSION_DATETIME_PATTERN_RECOGNITION,
                       "the letter '%c' in the pattern '%.*s' is not allowed%s since Spark 3",
                       letter, LC_SHOW(text), strchr("EFqQ", letter) ? " in parsing" : "");
    if (strchr("GyDMLdEFahKkHmsSzZ", letter) && !count_is_valid(letter, count))
        return LC_FAIL(
            cx, INCONSISTENT_BEHAVIOR_CROSS_VERSION_DATETIME_PATTERN_RECOGNITION,
            "the pattern '%.*s' has more of the letter '%c' in a row than Spark 3 allows",
            LC_SHOW(text), letter);
    if (!strchr("GyDMLdQqEFahKkHmsSVzOXxZ", letter) || !count_is_valid(letter, count))
        return LC_FAIL(cx, INVALID_DATETIME_PATTERN_WITH_SUGGESTION,
                       "the pattern '%.*s' cannot have the letter '%c' %zu time%s in a row",
                       LC_SHOW(text), letter, count, count == 1 ? "" : "s");
    return LC_OK;
}

static void add_field(lc_time_pattern *pattern, lc_time_field field)
{
    pattern->fields[pattern->count++] = field;
    pattern->has_era |= field.letter == 'G';
}

/* Returns where the quoted text ends; past the end of the pattern if it is not closed. */
static size_t add_quoted(lc_time_pattern *pattern, lc_str text, size_t at)
{
    size_t before = pattern->count;
    for (at++; at < text.size; at++) {
        if (text.data[at] == '\'' && (at + 1 == text.size || text.data[at + 1] != '\''))
            break;
        at += text.data[at] == '\'';
        add_field(pattern, (lc_time_field){.literal = text.data[at]});
    }
    if (pattern->count == before)
        add_field(pattern, (lc_time_field){.literal = '\''});
    return at + 1;
}

lc_status lc_time_pattern_compile(lc_ctx *cx, lc_str text, bool for_parsing, lc_time_pattern **out)
{
    size_t room = (text.size + 1) * sizeof(lc_time_field), at = 0;
    SCOPED_BLOCK lc_time_pattern *pattern =
        lc_alloc_zeroed(cx, 1, sizeof *pattern + room + text.size, NULL);
    if (!pattern)
        return LC_NO_MEMORY;
    pattern->text =
        (lc_str){memcpy((char *)pattern->fields + room, text.data, text.size), text.size};
    for (int depth = 0; at < text.size;) {
        char c = text.data[at];
        size_t count = 1;
        depth += (c == '[') - (c == ']');
        if (depth < 0 || depth > LC_MAX_OPTIONAL_DEPTH || c == '{' || c == '}' || c == '#')
            break;
        if (c == '\'') {
            at = add_quoted(pattern, text, at);
            continue;
        }
        while (lc_is_ascii_letter(c) && at + count < text.size && text.data[at + count] == c)
            count++;
        if (lc_is_ascii_letter(c))
            TRY(check_field(cx, text, c, count, for_parsing));
        add_field(pattern, (lc_time_field){lc_is_ascii_letter(c) || c == '[' || c == ']' ? c : 0, c,
                                           (uint8_t)count});
        at += count;
    }
    if (at != text.size)
        return LC_FAIL(cx, INVALID_DATETIME_PATTERN,
                       "the pattern '%.*s' has an open quote, a stray bracket, or one of { } #",
                       LC_SHOW(text));
    *out = LC_MOVE(&pattern);
    return LC_OK;
}

bool lc_time_pattern_sorts(const lc_time_pattern *pattern)
{
    const char *next = "yMdHms";
    for (size_t i = 0; i < pattern->count; i++) {
        lc_time_field field = pattern->fields[i];
        if ((field.letter || i == 0) &&
            (!*next || field.letter != *next++ || field.count != (i ? 2 : 4)))
            return false;
    }
    return pattern->count > 0;
}

static void add_number(lc_bytes *out, int64_t value, int width)
{
    char digits[24];
    int count = 0;
    for (; value || count < width; value /= 10)
        digits[sizeof digits - ++count] = (char)('0' + value % 10);
    lc_bytes_add(out, digits + sizeof digits - count, count);
}

static void add_name(lc_bytes *out, const char *name, int count)
{
    lc_bytes_add(out, name, count == 4 ? strlen(name) : 3);
}

static void add_year(lc_bytes *out, int64_t year, int count)
{
    int64_t size = year < 0 ? -year : year;
    if (count != 2 && (year < 0 || (count >= 4 && size >= lc_pow10[count])))
        lc_bytes_add_char(out, year < 0 ? '-' : '+');
    add_number(out, count == 2 ? size % 100 : size, count);
}

/* `form` is the count of X: +01 or +0130, +0130, +01:30, and those two with any seconds. */
static void add_offset(lc_bytes *out, int32_t seconds, int form)
{
    const char *colon = form == 3 || form == 5 ? ":" : "";
    int32_t size = seconds < 0 ? -seconds : seconds;
    lc_bytes_printf(out, "%c%02d", seconds < 0 ? '-' : '+', size / 3600);
    if (form > 1 || size / 60 % 60)
        lc_bytes_printf(out, "%s%02d", colon, size / 60 % 60);
    if (form > 3 && size % 60)
        lc_bytes_printf(out, "%s%02d", colon, size % 60);
}

static void add_gmt_offset(lc_bytes *out, int32_t seconds, bool is_full)
{
    int32_t size = seconds < 0 ? -seconds : seconds;
    lc_bytes_add_text(out, "GMT");
    if (seconds)
        lc_bytes_printf(out, "%c%0*d", seconds < 0 ? '-' : '+', is_full ? 2 : 1, size / 3600);
    if (seconds && (is_full || size % 3600))
        lc_bytes_printf(out, ":%02d", size / 60 % 60);
    if (size % 60)
        lc_bytes_printf(out, ":%02d", size % 60);
}

static void add_offset_field(lc_bytes *out, lc_time_field field, int32_t offset)
{
    if (field.letter == 'O' || (field.letter == 'Z' && field.count == 4))
        add_gmt_offset(out, offset, field.count == 4);
    else if (offset == 0 && (field.letter == 'X' || (field.letter == 'Z' && field.count == 5)))
        lc_bytes_add_char(out, 'Z');
    else
        add_offset(out, offset, field.letter == 'Z' && field.count < 5 ? 2 : field.count);
}

/* For V and z. A zone that is just an offset has that for its only name, as XXXXX writes it. */
static lc_status add_zone_name(lc_ctx *cx, lc_bytes *out, lc_time_field field, const lc_zone *zone,
                               int64_t instant)
{
    const char *region = lc_zone_name(zone), *name = region;
    if (region[0] == '+' || region[0] == '-' || strcmp(region, "Z") == 0) {
        add_offset_field(out, (lc_time_field){'X', .count = 5}, lc_zone_offset(zone, instant));
        return LC_OK;
    }
    if (field.letter == 'z')
        name = lc_zone_abbreviation(zone, instant);
    if (name && field.count == 4)
        name = strcmp(name, "UTC") == 0 ? "Coordinated Universal Time" : NULL;
    if (!name)
        return lc_hint(cx,
                       LC_FAIL(cx, UNSUPPORTED_FEATURE,
                               "the pattern letter 'z' has no %s name for %s at this time",
                               field.count == 4 ? "long" : "short", region),
                       "VV gives the region, and XXX the offset.");
    lc_bytes_add_text(out, name);
    return LC_OK;
}

static void add_date_field(lc_bytes *out, lc_time_field field, int64_t days, lc_civil date,
                           bool has_era)
{
    static const char *const ordinals[] = {"1st", "2nd", "3rd", "4th"};
    static const char *const eras[] = {"BC", "AD", "Before Christ", "Anno Domini"};
    int quarter = (date.month + 2) / 3;
    switch (field.letter) {
    case 'G': lc_bytes_add_text(out, eras[(date.year > 0) + 2 * (field.count == 4)]); break;
    case 'y':
        add_year(out, has_era && date.year <= 0 ? 1 - date.year : date.year, field.count);
        break;
    case 'D':
        add_number(out, days - lc_days_from_civil((lc_civil){date.year, 1, 1}) + 1, field.count);
        break;
    case 'd': add_number(out, date.day, field.count); break;
    case 'E': add_name(out, lc_weekday_names[lc_weekday(days)], field.count); break;
    case 'F': add_number(out, (date.day - 1) % 7 + 1, 1); break;
    case 'M':
    case 'L':
        if (field.count > 2)
            add_name(out, lc_month_names[date.month - 1], field.count);
        else
            add_number(out, date.month, field.count);
        break;
    default:
        if (field.count == 4)
            lc_bytes_printf(out, "%s quarter", ordinals[quarter - 1]);
        else
            lc_bytes_printf(out,
                            field.count == 3   ? "Q%d"
                            : field.count == 2 ? "0%d"
                                               : "%d",
                            quarter);
    }
}

lc_status lc_time_pattern_format(lc_ctx *cx, const lc_time_pattern *pattern, int64_t instant,
                                 const lc_zone *zone, lc_bytes *out)
{
    int64_t local = lc_zone_to_local(zone, instant), days = lc_floor_div(local, LC_MICROS_PER_DAY);
    int64_t micros = lc_floor_mod(local, LC_MICROS_PER_DAY), hour = micros / LC_MICROS_PER_HOUR;
    lc_civil date = lc_civil_from_days(days);
    for (size_t i = 0; i < pattern->count; i++) {
        lc_time_field field = pattern->fields[i];
        switch (field.letter) {
        case '\0': lc_bytes_add_char(out, field.literal); break;
        case '[':
        case ']': break;
        case 'a': lc_bytes_add_text(out, hour < 12 ? "AM" : "PM"); break;
        case 'H': add_number(out, hour, field.count); break;
        case 'k': add_number(out, hour ? hour : 24, field.count); break;
        case 'K': add_number(out, hour % 12, field.count); break;
        case 'h': add_number(out, (hour + 11) % 12 + 1, field.count); break;
        case 'm': add_number(out, micros / LC_MICROS_PER_MINUTE % 60, field.count); break;
        case 's': add_number(out, micros / LC_MICROS_PER_SECOND % 60, field.count); break;
        case 'S':
            add_number(out,
                       micros % LC_MICROS_PER_SECOND * 1000 / (int64_t)lc_pow10[9 - field.count],
                       field.count);
            break;
        case 'V':
        case 'z': TRY(add_zone_name(cx, out, field, zone, instant)); break;
        case 'O':
        case 'X':
        case 'x':
        case 'Z': add_offset_field(out, field, lc_zone_offset(zone, instant)); break;
        default: add_date_field(out, field, days, date, pattern->has_era);
        }
    }
    return LC_OK;
}
