#include "sql/interval.h"

#include "base/calendar.h"

static const struct {
    const char *name;
    lc_interval_unit unit;
    int64_t size;
} terms[] = {
    {"YEAR", LC_YEAR, 12},
    {"MONTH", LC_MONTH, 1},
    {"DAY", LC_DAY, LC_MICROS_PER_DAY},
    {"HOUR", LC_HOUR, 3600 * LC_MICROS_PER_SECOND},
    {"MINUTE", LC_MINUTE, 60 * LC_MICROS_PER_SECOND},
    {"SECOND", LC_SECOND, LC_MICROS_PER_SECOND},
    {"WEEK", LC_DAY, 7 * LC_MICROS_PER_DAY},
    {"MILLISECOND", LC_SECOND, 1000},
    {"MICROSECOND", LC_SECOND, 1},
};

const lc_type *lc_interval_type(lc_interval_unit first, lc_interval_unit last)
{
#define SPAN(from, to)                                 \
    [from][to] = {                                     \
        (from) < LC_DAY ? LC_YEAR_MONTH : LC_DAY_TIME, \
        .first_unit = (from),                          \
        .last_unit = (to)                              \
    }
    static const lc_type types[LC_SECOND + 1][LC_SECOND + 1] = {
        SPAN(LC_YEAR, LC_YEAR),     SPAN(LC_YEAR, LC_MONTH),    SPAN(LC_MONTH, LC_MONTH),
        SPAN(LC_DAY, LC_DAY),       SPAN(LC_DAY, LC_HOUR),      SPAN(LC_DAY, LC_MINUTE),
        SPAN(LC_DAY, LC_SECOND),    SPAN(LC_HOUR, LC_HOUR),     SPAN(LC_HOUR, LC_MINUTE),
        SPAN(LC_HOUR, LC_SECOND),   SPAN(LC_MINUTE, LC_MINUTE), SPAN(LC_MINUTE, LC_SECOND),
        SPAN(LC_SECOND, LC_SECOND),
    };
#undef SPAN
    return &types[first][last];
}

int64_t lc_interval_unit_size(lc_interval_unit unit)
{
    return terms[unit].size;
}

const char *lc_interval_unit_name(lc_interval_unit unit)
{
    return terms[unit].name;
}

static int find_term(lc_str word)
{
    if (word.size && lc_ascii_lower(word.data[word.size - 1]) == 's')
        word.size--;
    for (size_t i = 0; i < LC_COUNT(terms); i++)
        if (lc_str_is_word(word, terms[i].name))
            return (int)i;
    return -1;
}

bool lc_interval_unit_parse(lc_str word, lc_interval_unit *unit)
{
    int term = find_term(word);
    if (term < 0 || term > LC_SECOND)
        return false;
    *unit = terms[term].unit;
    return true;
}

bool lc_interval_is_term_unit(lc_str word)
{
    return find_term(word) >= 0;
}

static bool take(lc_str *text, char c)
{
    if (text->size == 0 || text->data[0] != c)
        return false;
    *text = (lc_str){text->data + 1, text->size - 1};
    return true;
}

static bool take_minus(lc_str *text)
{
    return !take(text, '+') && take(text, '-');
}

/* Returns how many digits it took. */
static size_t take_digits(lc_str *text, size_t most, lc_i128 *value)
{
    size_t count = 0;
    for (*value = 0; count < most && text->size && lc_is_digit(text->data[0]); count++) {
        *value = *value * 10 + (text->data[0] - '0');
        take(text, text->data[0]);
    }
    return count;
}

/* The microseconds of an optional fraction of a second. */
static int64_t take_fraction(lc_str *text)
{
    lc_i128 digits;
    if (!take(text, '.'))
        return 0;
    size_t count = take_digits(text, 9, &digits);
    return (int64_t)(digits * lc_pow10[9 - count] / 1000);
}

static bool fits(lc_i128 value, bool is_months)
{
    return is_months ? value == (int32_t)value : value == (int64_t)value;
}

bool lc_interval_parse(lc_str text, const lc_type *type, int64_t *value)
{
    static const char separators[] = {[LC_MONTH] = '-', [LC_HOUR] = ' ', ':', ':'};
    text = lc_str_trim(text);
    bool negative = take_minus(&text);
    lc_i128 total = 0, field;
    for (int unit = type->first_unit; unit <= type->last_unit; unit++) {
        bool leads = unit == type->first_unit;
        if ((!leads && !take(&text, separators[unit])) ||
            !take_digits(&text, leads ? 19 : 2, &field))
            return false;
        if (!leads && field * terms[unit].size >= terms[unit - 1].size)
            return false;
        total += field * terms[unit].size;
    }
    if (type->last_unit == LC_SECOND)
        total += take_fraction(&text);
    total = negative ? -total : total;
    *value = (int64_t)total;
    return text.size == 0 && fits(total, type->kind == LC_YEAR_MONTH);
}

bool lc_interval_add_term(lc_interval_sum *sum, lc_str number, bool negated, lc_str unit)
{
    int term = find_term(unit);
    number = lc_str_trim(number);
    negated ^= take_minus(&number);
    number = lc_str_trim(number);
    lc_i128 value;
    if (term < 0 || number.size == 0)
        return false;
    take_digits(&number, 19, &value);
    value *= terms[term].size;
    if (term == LC_SECOND)
        value += take_fraction(&number);
    bool is_months = terms[term].unit < LC_DAY;
    int64_t *total = is_months ? &sum->months : &sum->micros;
    if (terms[term].unit == LC_DAY)
        sum->days += (negated ? -value : value) / LC_MICROS_PER_DAY;
    value = *total + (negated ? -value : value);
    *total = (int64_t)value;
    sum->units |= 1u << terms[term].unit;
    return number.size == 0 && fits(value, is_months);
}

static lc_str take_word(lc_str *text)
{
    *text = lc_str_trim(*text);
    lc_str word = {text->data, 0};
    while (word.size < text->size && (uint8_t)text->data[word.size] > ' ')
        word.size++;
    *text = (lc_str){text->data + word.size, text->size - word.size};
    return word;
}

bool lc_interval_add_terms(lc_interval_sum *sum, lc_str text)
{
    lc_str number = take_word(&text);
    if (lc_str_is_word(number, "interval"))
        number = take_word(&text);
    do {
        bool negated = lc_str_is(number, "-");
        if (negated || lc_str_is(number, "+"))
            number = take_word(&text);
        if (!lc_interval_add_term(sum, number, negated, take_word(&text)))
            return false;
        number = take_word(&text);
    } while (number.size);
    return true;
}

const lc_type *lc_interval_sum_type(const lc_interval_sum *sum)
{
    lc_interval_unit first = __builtin_ctz(sum->units), last = 31 - __builtin_clz(sum->units);
    return (first < LC_DAY) == (last < LC_DAY) ? lc_interval_type(first, last) : NULL;
}
