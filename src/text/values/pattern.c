/* pattern.c: dates and times by a pattern such as dd/MM/yyyy[ HH:mm]. */
#include "text/values/cursor.h"

enum { MOST_NESTING = 8 };

typedef struct {
    lc_text_cursor cursor;
    lc_moment moment;
    int32_t hour, minute, second, half_day;
    bool clock_hour; /* from 1 to 12 */
    bool has_month, has_half_day;
} progress;

static bool is_letter(char c)
{
    return (unsigned char)((c | 32) - 'a') < 26;
}

lc_status lc_moment_check_pattern(lc_ctx *cx, lc_pair option)
{
    bool quoted = false, has[128] = {0};
    int depth = 0;
    for (const char *at = option.value; *at && depth >= 0 && depth <= MOST_NESTING; at++) {
        quoted ^= *at == '\'';
        depth += quoted ? 0 : (*at == '[') - (*at == ']');
        if (quoted || !is_letter(*at))
            continue;
        if (!strchr("yuMLdEHhmsSaXxZOz", *at))
            return lc_hint(cx,
                           LC_FAIL(cx, INVALID_OPTION, "%s \"%s\" has the unsupported letter %c",
                                   option.key, option.value, *at),
                           "Patterns look like dd/MM/yyyy HH:mm:ss.SSSXXX. Put other letters in "
                           "single quotes.");
        has[(int)*at] = true;
    }
    const char *fault = quoted || depth                      ? "an unmatched quote or bracket"
                        : !has['y'] && !has['u']             ? "no year (yyyy)"
                        : has['d'] && !has['M'] && !has['L'] ? "no month (MM; mm is minutes)"
                        : has['h'] && !has['a'] ? "hh without a (HH is the 24-hour clock)"
                                                : NULL;
    if (fault)
        return LC_FAIL(cx, INVALID_OPTION, "%s \"%s\" has %s", option.key, option.value, fault);
    return LC_OK;
}

static bool match_year(progress *state, int count, bool adjoining)
{
    int32_t *year = &state->moment.date.year;
    if (count != 2)
        return lc_take_digits(&state->cursor, 4, adjoining ? 4 : 6, year);
    bool found = lc_take_digits(&state->cursor, 2, 2, year);
    *year += 2000;
    return found;
}

/* A second month must agree with the first: in HH:MM it was meant for the minutes. */
static bool match_month(progress *state, int count, int fewest)
{
    int32_t *month = &state->moment.date.month, first = *month;
    bool is_second = state->has_month;
    state->has_month = true;
    return (count > 2 ? lc_take_month(&state->cursor, month)
                      : lc_take_digits(&state->cursor, fewest, 2, month)) &&
           (!is_second || *month == first);
}

/* Where another number follows at once, a number must have its full width. */
static bool match_field(progress *state, char letter, int count, bool adjoining)
{
    lc_text_cursor *cursor = &state->cursor;
    lc_moment *moment = &state->moment;
    int fewest = adjoining ? 2 : 1;
    moment->has_time |= letter == 'H' || letter == 'h';
    state->clock_hour |= letter == 'h';
    switch (letter) {
    case 'y':
    case 'u': return match_year(state, count, adjoining);
    case 'M':
    case 'L': return match_month(state, count, fewest);
    case 'd': return lc_take_digits(cursor, fewest, 2, &moment->date.day);
    case 'E': return lc_take_weekday(cursor);
    case 'H':
    case 'h': return lc_take_digits(cursor, fewest, 2, &state->hour);
    case 'm': return lc_take_digits(cursor, LC_MIN(count, 2), 2, &state->minute);
    case 's': return lc_take_digits(cursor, LC_MIN(count, 2), 2, &state->second);
    case 'S': return lc_take_fraction(cursor, moment);
    case 'a': return state->has_half_day = lc_take_half_day(cursor, &state->half_day);
    default: return lc_take_offset(cursor, moment);
    }
}

/* Matches up to the end of the pattern or of its section. The pattern is passed either way. */
static bool match_section(progress *state, const char **pattern)
{
    bool matched = true, quoted = false;
    for (char c; (c = **pattern);) {
        const char *first = (*pattern)++;
        if (c == '\'' && **pattern != '\'') {
            quoted = !quoted;
        } else if (!quoted && c == ']') {
            break;
        } else if (!quoted && c == '[') {
            progress trial = *state;
            if (match_section(&trial, pattern))
                *state = trial;
        } else if (!quoted && is_letter(c)) {
            while (**pattern == c)
                ++*pattern;
            bool adjoining = **pattern && strchr("yuMdHhmsS", **pattern);
            matched &= match_field(state, c, (int)(*pattern - first), adjoining);
        } else {
            *pattern += c == '\'';
            matched &= lc_take_char(&state->cursor, c);
        }
    }
    return matched;
}

bool lc_moment_match(lc_str text, const char *pattern, lc_moment *out)
{
    progress state = {{text.data, text.data + text.size}, {.date = {0, 1, 1}}};
    if (!match_section(&state, &pattern) || state.cursor.at != state.cursor.end ||
        (state.clock_hour && (state.hour < 1 || state.hour > 12)))
        return false;
    int32_t hour = state.clock_hour ? state.hour % 12 + state.half_day : state.hour;
    if (state.has_half_day && hour / 12 != state.half_day / 12) /* 03:00 PM is no HH:mm a */
        return false;
    *out = state.moment;
    out->time += ((hour * 60 + state.minute) * 60 + state.second) * LC_MICROS_PER_SECOND;
    return lc_civil_is_valid(out->date) && hour < 24 && state.minute < 60 && state.second < 60;
}
