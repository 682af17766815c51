/* numeral.c: tells decimal marks from the marks that group digits. */
#include "text/values/numeral.h"

#include <math.h>
#include <stdio.h>

#include "base/number.h"

enum { MOST_DIGITS = 80, LARGEST_EXPONENT = 99999, TELEPHONE_DIGITS = 7 };

/* Runs of digits with a mark between each two. */
typedef struct {
    const char *first, *last_run, *end;
    size_t marks, digits, first_run;
    char first_mark, last_mark;
    bool regular; /* each run between two marks has three digits, after the same mark */
} runs;

/* The size of the mark at `at`, or 0. Spaces that do not break count as spaces. */
static size_t read_mark(const char *at, const char *end, char *mark)
{
    lc_str rest = {at, (size_t)(end - at)};
    *mark = *at & 0x80 ? ' ' : *at;
    if (*at == '.' || *at == ',' || *at == ' ' || *at == '\'')
        return 1;
    if (!(*at & 0x80))
        return 0;
    return lc_str_starts_with(rest, "\xc2\xa0") ? 2 : 3 * lc_str_starts_with(rest, "\xe2\x80\xaf");
}

static runs read_runs(const char *at, const char *end)
{
    runs found = {.first = at, .regular = true};
    for (;;) {
        found.last_run = at;
        while (at < end && lc_is_digit(*at))
            at++;
        size_t size = (size_t)(at - found.last_run);
        found.digits += size;
        found.end = at;
        if (found.marks == 0)
            found.first_run = size;
        char mark;
        size_t mark_size = at < end ? read_mark(at, end, &mark) : 0;
        if (!mark_size)
            return found;
        if (found.marks++ == 0)
            found.first_mark = mark;
        else
            found.regular &= size == 3 && found.last_mark == found.first_mark;
        found.last_mark = mark;
        at += mark_size;
    }
}

static bool read_exponent(const char *at, const char *end, int64_t *exponent)
{
    *exponent = 0;
    if (at == end)
        return true;
    if ((*at | 32) != 'e' || !lc_parse_int64((lc_str){at + 1, (size_t)(end - at - 1)}, exponent))
        return false;
    return *exponent >= -LARGEST_EXPONENT && *exponent <= LARGEST_EXPONENT;
}

static lc_numeral_result read_marks(const runs *found, lc_numeral_style style, lc_numeral *out)
{
    char last = found->last_mark;
    bool can_group = found->first_run >= 1 && found->first_run <= 3 && *found->first != '0' &&
                     found->regular && !out->has_exponent &&
                     !(style.declared && found->first_mark == style.mark);
    bool last_groups = can_group && last == found->first_mark && found->end - found->last_run == 3;
    bool last_splits = (last == '.' || last == ',') && !(style.declared && last != style.mark) &&
                       (found->marks == 1 || (can_group && last != found->first_mark)) &&
                       (last == '.' || (found->first_run && found->end > found->last_run));
    out->open_to_doubt = last_groups && last_splits;
    if (out->open_to_doubt && last != style.mark && !style.either_mark)
        return LC_AMBIGUOUS_NUMERAL;
    out->mark = last_splits ? last : 0;
    out->grouped = found->marks > last_splits;
    return last_groups || last_splits ? LC_NUMERAL : LC_NO_NUMERAL;
}

static bool rewrite(const runs *found, bool negative, const char *end, lc_numeral *out)
{
    if ((size_t)(end - found->first) >= sizeof out->buffer)
        return false;
    char *to = out->buffer;
    if (negative)
        *to++ = '-';
    for (const char *at = found->first; at < end; at++) {
        if (lc_is_digit(*at) || at >= found->end)
            *to++ = *at;
        else if (out->mark && at + 1 == found->last_run)
            *to++ = '.';
    }
    out->plain = (lc_str){out->buffer, (size_t)(to - out->buffer)};
    return true;
}

static bool cut_start(lc_str *text, const char *start)
{
    size_t size = strlen(start);
    if (!lc_str_starts_with(*text, start))
        return false;
    *text = (lc_str){text->data + size, text->size - size};
    return true;
}

static bool cut_end(lc_str *text, const char *end)
{
    size_t size = strlen(end);
    if (text->size < size || memcmp(text->data + text->size - size, end, size) != 0)
        return false;
    text->size -= size;
    return true;
}

static bool cut_currency(lc_str *text, const char *currency)
{
    if (!currency || !(cut_start(text, currency) || cut_end(text, currency)))
        return false;
    (void)(cut_start(text, "\xc2\xa0") || cut_end(text, "\xc2\xa0") ||
           cut_end(text, "\xe2\x80\xaf"));
    *text = lc_str_trim(*text);
    return true;
}

/* Takes the symbol and the sign off -$3, $-3, $(3), ($3) or 3 €-, and says if it was negative. */
static bool cut_amount(lc_str *text, lc_numeral_style style)
{
    bool has_currency = cut_currency(text, style.currency);
    bool negative = cut_start(text, "-") || cut_start(text, "\xe2\x88\x92");
    if (!negative && style.accounting) {
        lc_str inner = *text;
        negative = cut_start(&inner, "(") ? cut_end(&inner, ")") : cut_end(&inner, "-");
        *text = negative ? lc_str_trim(inner) : *text;
    }
    if (!has_currency)
        cut_currency(text, style.currency);
    return negative;
}

lc_numeral_result lc_numeral_read(lc_str text, lc_numeral_style style, lc_numeral *out)
{
    bool cut_minus = (style.currency || style.accounting) && cut_amount(&text, style);
    if (text.size == 0 || (cut_minus && !lc_is_digit(text.data[0]) && text.data[0] != '.'))
        return LC_NO_NUMERAL;
    const char *end = text.data + text.size;
    char sign = text.data[0];
    bool typographic_minus = sign == '\xe2' && lc_str_starts_with(text, "\xe2\x88\x92");
    runs found = read_runs(text.data + (typographic_minus ? 3 : sign == '-' || sign == '+'), end);
    int64_t exponent;
    if (found.digits == 0 || !read_exponent(found.end, end, &exponent))
        return LC_NO_NUMERAL;
    memset(out, 0, offsetof(lc_numeral, buffer));
    out->plain = text;
    out->has_exponent = found.end < end;
    lc_numeral_result result = found.marks ? read_marks(&found, style, out) : LC_NUMERAL;
    if (result != LC_NUMERAL)
        return result;
    int64_t fraction = out->mark ? found.end - found.last_run : 0;
    out->whole = (int64_t)found.digits - fraction - (*found.first == '0') + exponent;
    out->scale = fraction - exponent;
    out->is_code = (*found.first == '0' && found.first_run > 1) ||
                   (sign == '+' && !out->mark && found.digits >= TELEPHONE_DIGITS);
    bool unusual = out->grouped || out->mark == ',' || typographic_minus || cut_minus;
    if (unusual && !rewrite(&found, sign == '-' || typographic_minus || cut_minus, end, out))
        return LC_NO_NUMERAL;
    return LC_NUMERAL;
}

bool lc_numeral_is_amount(lc_str text, lc_numeral_style style)
{
    static const char *const currencies[] = {"$", "€", "£", "¥", "₹"};
    lc_numeral number;
    style.accounting = true;
    for (size_t i = 0; i < LC_COUNT(currencies); i++) {
        style.currency = currencies[i];
        if (lc_numeral_read(text, style, &number) != LC_NO_NUMERAL)
            return true;
    }
    return false;
}

typedef struct {
    char digits[MOST_DIGITS];
    size_t count; /* more than MOST_DIGITS if they did not fit */
} digit_string;

/* The digits before any exponent, from the first to the last that is not 0. */
static digit_string significant_digits(lc_str text)
{
    digit_string found = {.count = 0};
    size_t seen = 0;
    for (size_t i = 0; i < text.size && (text.data[i] | 32) != 'e'; i++) {
        char c = text.data[i];
        if (!lc_is_digit(c) || (c == '0' && seen == 0))
            continue;
        if (seen++ < MOST_DIGITS)
            found.digits[seen - 1] = c;
        if (c != '0')
            found.count = seen;
    }
    return found;
}

static bool same_digits(const digit_string *written, lc_str text)
{
    digit_string other = significant_digits(text);
    return other.count == written->count && memcmp(other.digits, written->digits, other.count) == 0;
}

bool lc_numeral_fits_double(const lc_numeral *number)
{
    if (number->plain.size <= LC_SURE_DOUBLE_DIGITS && !number->has_exponent)
        return true;
    if (!number->mark && !number->has_exponent) {
        int64_t integer, limit = INT64_C(1) << 53;
        return lc_parse_int64(number->plain, &integer) && integer <= limit && integer >= -limit;
    }
    digit_string written = significant_digits(number->plain);
    double value;
    if (written.count == 0)
        return true;
    if (written.count > MOST_DIGITS || !lc_parse_double(number->plain, &value) || isinf(value) ||
        value == 0)
        return false;
    bool printed = number->whole <= LC_PRINTED_DOUBLE_WHOLE || number->has_exponent;
    if (written.count <= (printed ? LC_PRINTED_DOUBLE_DIGITS : LC_SURE_DOUBLE_DIGITS))
        return true;
    char text[MOST_DIGITS + LC_NUMBER_TEXT_SIZE];
    if (same_digits(&written, (lc_str){text, lc_format_double(value, text)}))
        return true;
    /* Only the digits are compared, so the locale's decimal mark does not matter. */
    snprintf(text, sizeof text, "%.*e", (int)written.count - 1, value);
    return same_digits(&written, lc_str_of(text));
}
