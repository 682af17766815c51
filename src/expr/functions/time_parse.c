/* time_parse.c: reads text by a time pattern, as strictly as Java does. */
#include "expr/functions/chars.h"
#include "expr/functions/clock.h"
#include "expr/functions/time_fields.h"

/* The fields that a text can give. One that is given twice must be the same both times. */
typedef enum {
    ERA,
    YEAR,
    MONTH,
    DAY,
    DAY_OF_YEAR,
    HALF_DAY,
    HOUR,
    HOUR_OF_HALF,
    MINUTE,
    SECOND,
    NANOS,
    SLOTS
} slot;

typedef struct {
    lc_str rest, zone;
    bool zone_by_name; /* given for the letter z */
    unsigned given;
    int64_t values[SLOTS];
} reading;

static bool has(const reading *r, slot which)
{
    return r->given >> which & 1;
}

static bool give(reading *r, slot which, int64_t value)
{
    bool agrees = !has(r, which) || r->values[which] == value;
    r->given |= 1u << which;
    r->values[which] = value;
    return agrees;
}

static bool take_text(reading *r, lc_str text)
{
    if (r->rest.size < text.size)
        return false;
    for (size_t at = 0; at < text.size; at++)
        if (lc_ascii_lower(r->rest.data[at]) != lc_ascii_lower(text.data[at]))
            return false;
    r->rest = lc_str_from(r->rest, text.size);
    return true;
}

/* `size` is how much of each name to match; 0 for all of it. */
static bool take_name(reading *r, slot which, const char *const *names, int count, size_t size,
                      int first)
{
    for (int i = 0; i < count; i++)
        if (take_text(r, (lc_str){names[i], size ? size : strlen(names[i])}))
            return give(r, which, first + i);
    return false;
}

static size_t digit_run(lc_str text)
{
    size_t count = 0;
    while (count < text.size && lc_is_digit(text.data[count]))
        count++;
    return count;
}

/* Leaves `reserved` digits for the fields that follow. Returns how many it took; 0 if too few. */
static size_t take_digits(reading *r, size_t fewest, size_t most, size_t reserved, int64_t *value)
{
    size_t run = digit_run(r->rest), count = run > reserved + fewest ? run - reserved : fewest;
    count = LC_MIN(count, most);
    if (run < count)
        return 0;
    *value = 0;
    for (size_t at = 0; at < count; at++)
        *value = *value * 10 + (r->rest.data[at] - '0');
    r->rest = lc_str_from(r->rest, count);
    return count;
}

static size_t fixed_width(lc_time_field field)
{
    if (field.letter == 'D')
        return field.count == 3 ? 3 : 0;
    return field.letter && field.count == 2 && strchr("yMLdHhKkms", field.letter) ? 2 : 0;
}

/* The digits that the numbers of fixed width right after a field need: the 4 of yyyyMMdd. */
static size_t reserved_after(const lc_time_pattern *pattern, size_t index)
{
    size_t reserved = 0;
    while (++index < pattern->count && fixed_width(pattern->fields[index]))
        reserved += fixed_width(pattern->fields[index]);
    return reserved;
}

/* From four letters on, a year has a plus sign exactly when it is longer than that. */
static bool take_year(reading *r, size_t count, size_t reserved)
{
    int64_t year;
    if (count == 2)
        return take_digits(r, 2, 2, 0, &year) && give(r, YEAR, 2000 + year);
    bool has_plus = count >= 4 && take_text(r, LC_STR("+")),
         has_minus = !has_plus && take_text(r, LC_STR("-"));
    size_t digits = take_digits(r, count, 9, reserved, &year);
    if (!digits || (has_minus && year == 0) ||
        (count >= 4 && !has_minus && has_plus != (digits > count)))
        return false;
    return give(r, YEAR, has_minus ? -year : year);
}

static bool take_number(reading *r, lc_time_field field, size_t reserved)
{
    static const struct {
        char letter;
        slot which;
        int least, most, wrap;
    } numbers[] = {
        {'M', MONTH, 1, 12, 13},         {'L', MONTH, 1, 12, 13},        {'d', DAY, 1, 31, 32},
        {'D', DAY_OF_YEAR, 1, 366, 367}, {'H', HOUR, 0, 23, 24},         {'k', HOUR, 1, 24, 24},
        {'K', HOUR_OF_HALF, 0, 11, 12},  {'h', HOUR_OF_HALF, 1, 12, 12}, {'m', MINUTE, 0, 59, 60},
        {'s', SECOND, 0, 59, 60},
    };
    size_t i = 0, most = field.count == 1 ? 18 : field.letter == 'D' ? 3 : 2;
    while (numbers[i].letter != field.letter)
        i++;
    int64_t value;
    return take_digits(r, field.count, most, reserved, &value) && value >= numbers[i].least &&
           value <= numbers[i].most && give(r, numbers[i].which, value % numbers[i].wrap);
}

static bool take_two_digits(reading *r, bool after_colon)
{
    reading trial = *r;
    int64_t value;
    if ((after_colon && !take_text(&trial, LC_STR(":"))) || !take_digits(&trial, 2, 2, 0, &value))
        return false;
    *r = trial;
    return true;
}

/* `form` is the count of X. */
static bool take_offset(reading *r, int form)
{
    bool colons = form == 3 || form == 5;
    if ((!take_text(r, LC_STR("+")) && !take_text(r, LC_STR("-"))) || !take_two_digits(r, false))
        return false;
    if (!take_two_digits(r, colons))
        return form == 1;
    if (form > 3)
        take_two_digits(r, colons);
    return true;
}

/* The longest run that could be a zone; whether it is one shows when it is looked up. */
static bool take_zone_name(reading *r)
{
    size_t size = 0;
    while (size < r->rest.size) {
        char c = lc_ascii_lower(r->rest.data[size]);
        if (!(c >= 'a' && c <= 'z') && !lc_is_digit(c) && (!c || !strchr("/_+-:", c)))
            break;
        size++;
    }
    r->rest = lc_str_from(r->rest, size);
    return size > 0;
}

static bool take_zone(reading *r, lc_time_field field)
{
    const char *start = r->rest.data;
    char letter = field.letter == 'Z' && field.count == 5 ? 'X' : field.letter;
    if (letter == 'X' && take_text(r, LC_STR("Z"))) {
        r->zone = LC_STR("Z");
        return true;
    }
    bool is_gmt = letter == 'O' || (letter == 'Z' && field.count == 4);
    if (is_gmt && !lc_str_starts_with(r->rest, "GMT"))
        return false;
    bool taken = is_gmt || letter == 'V' || letter == 'z'
                     ? take_zone_name(r)
                     : take_offset(r, letter == 'Z' ? 2 : field.count);
    r->zone = (lc_str){start, r->rest.data - start};
    r->zone_by_name = letter == 'z';
    return taken;
}

static bool take_field(reading *r, const lc_time_pattern *pattern, size_t index)
{
    static const char *const halves[] = {"AM", "PM"};
    static const char *const eras[] = {"BC", "AD", "Before Christ", "Anno Domini"};
    lc_time_field field = pattern->fields[index];
    int64_t value;
    size_t digits;
    switch (field.letter) {
    case '\0': return take_text(r, (lc_str){&field.literal, 1});
    case 'G': return take_name(r, ERA, eras + (field.count == 4 ? 2 : 0), 2, 0, 0);
    case 'a': return take_name(r, HALF_DAY, halves, 2, 0, 0);
    case 'y': return take_year(r, field.count, reserved_after(pattern, index));
    case 'S':
        digits = take_digits(r, 1, field.count, 0, &value);
        return digits && give(r, NANOS, value * (int64_t)lc_pow10[9 - digits]);
    case 'V':
    case 'z':
    case 'O':
    case 'X':
    case 'x':
    case 'Z': return take_zone(r, field);
    default:
        if (field.count > 2 && field.letter != 'D')
            return take_name(r, MONTH, lc_month_names, 12, field.count == 3 ? 3 : 0, 1);
        return take_number(r, field, reserved_after(pattern, index));
    }
}

/* Reads up to the end of the pattern or of an optional part, and moves *index past that. */
static bool take_fields(reading *r, const lc_time_pattern *pattern, size_t *index)
{
    bool matches = true;
    while (*index < pattern->count) {
        char letter = pattern->fields[(*index)++].letter;
        if (letter == ']')
            break;
        if (letter != '[') {
            matches = matches && take_field(r, pattern, *index - 1);
            continue;
        }
        reading trial = *r;
        if (take_fields(&trial, pattern, index))
            *r = trial;
    }
    return matches;
}

/* What is not given is taken from 1970-01-01 00:00:00. */
static bool resolve(reading *r, int64_t *local)
{
    int64_t *values = r->values, year = has(r, YEAR) ? values[YEAR] : 1970;
    lc_civil date = {(int32_t)(has(r, ERA) && values[ERA] == 0 ? 1 - year : year), 1, 1};
    if (has(r, DAY_OF_YEAR)) {
        lc_civil same = lc_civil_from_days(lc_days_from_civil(date) + values[DAY_OF_YEAR] - 1);
        if (same.year != date.year || !give(r, MONTH, same.month) || !give(r, DAY, same.day))
            return false;
    }
    date.month = has(r, MONTH) ? (int32_t)values[MONTH] : 1;
    date.day = has(r, DAY) ? (int32_t)values[DAY] : 1;
    if (has(r, HOUR) &&
        (!give(r, HALF_DAY, values[HOUR] / 12) || !give(r, HOUR_OF_HALF, values[HOUR] % 12)))
        return false;
    int64_t seconds = ((values[HALF_DAY] * 12 + values[HOUR_OF_HALF]) * 60 + values[MINUTE]) * 60 +
                      values[SECOND];
    lc_i128 micros = (lc_i128)lc_days_from_civil(date) * LC_MICROS_PER_DAY +
                     seconds * LC_MICROS_PER_SECOND + values[NANOS] / 1000;
    *local = (int64_t)micros;
    return lc_civil_is_valid(date) && micros == *local;
}

/* Java takes an abbreviation for a region, daylight saving and all: EST in July is EDT. */
static lc_status resolve_abbreviation(lc_ctx *cx, lc_str *zone)
{
    static const lc_pair regions[] = {
        {"EST", "America/New_York"},    {"EDT", "America/New_York"}, {"PST", "America/Los_Angeles"},
        {"PDT", "America/Los_Angeles"}, {"CET", "Europe/Paris"},     {"CEST", "Europe/Paris"},
        {"CST", "America/Chicago"},     {"CDT", "America/Chicago"},  {"MST", "America/Denver"},
        {"MDT", "America/Denver"},      {"JST", "Asia/Tokyo"}};
    int32_t seconds;
    if (lc_str_find(*zone, LC_STR("/")) >= 0 || lc_zone_parse_offset(*zone, &seconds))
        return LC_OK;
    for (size_t i = 0; i < LC_COUNT(regions); i++)
        if (lc_str_is_word(*zone, regions[i].key)) {
            *zone = lc_str_of(regions[i].value);
            return LC_OK;
        }
    return LC_FAIL(cx, UNSUPPORTED_FEATURE, "reading the time zone name '%.*s' is not supported",
                   LC_SHOW(*zone));
}

lc_status lc_time_pattern_parse(lc_ctx *cx, const lc_time_pattern *pattern, lc_str text,
                                lc_parsed_time *out)
{
    reading r = {text};
    size_t index = 0;
    *out = (lc_parsed_time){.has_date = true};
    if (!take_fields(&r, pattern, &index) || r.rest.size || !resolve(&r, &out->local))
        return LC_FAIL(cx, CANNOT_PARSE_TIMESTAMP,
                       "'%.*s' is not a valid time of the pattern '%.*s'", LC_SHOW(text),
                       LC_SHOW(pattern->text));
    out->zone = r.zone;
    return r.zone_by_name ? resolve_abbreviation(cx, &out->zone) : LC_OK;
}
