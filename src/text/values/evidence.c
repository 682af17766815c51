/* evidence.c: the rules of inference. docs/files.md states them for users. */
#include "text/values/evidence.h"

#include "base/number.h"
#include "text/values/quick.h"

enum {
    TEXT = 1 << 0,
    BOOLEAN = 1 << 1,
    OBJECT = 1 << 2,
    ARRAY = 1 << 3,

    INTEGER = 1 << 4,
    HUGE_INTEGER = 1 << 5,
    FRACTION = 1 << 6,
    UNSURE_MARK = 1 << 7,
    NONFINITE = 1 << 8,
    NOT_A_DOUBLE = 1 << 9,
    AMOUNT = 1 << 18, /* such as $3 or (7.75), without the option that reads it */
    NUMBERS = INTEGER | HUGE_INTEGER | FRACTION | UNSURE_MARK | AMOUNT,

    DATE = 1 << 10,
    DIGIT_DATE = 1 << 11, /* an integer that fits a pattern such as yyyyMMdd */
    CLOCK = 1 << 12,
    NANOS = 1 << 13,
    DAY_FIRST = 1 << 14,
    MONTH_FIRST = 1 << 15,
    EITHER_ORDER = 1 << 16,
    ORDERS = DAY_FIRST | MONTH_FIRST | EITHER_ORDER,

    CODE = 1 << 17, /* digits that are text, such as 00123 */
};

enum { ENOUGH_TEXTS = 16 };

static void note_digits(lc_evidence *evidence, int64_t whole, int64_t scale)
{
    evidence->whole = (int32_t)LC_MAX(evidence->whole, whole);
    evidence->scale = (int32_t)LC_MAX(evidence->scale, scale);
}

/* Unless a column is known to hold numbers, 1,2 may be a list and 10.200.100.250 an address. */
static bool is_unsure(const lc_numeral *number, lc_numeral_style style)
{
    if (style.declared || (number->grouped && number->mark))
        return false;
    return number->grouped || (number->mark == ',' && !style.semicolons);
}

/* These return 0 for a value that is not of their sort. */
static uint32_t number_signs(lc_evidence *evidence, lc_str text, lc_numeral_style style)
{
    lc_numeral number;
    lc_numeral_result result = lc_numeral_read(text, style, &number);
    int64_t integer;
    if (result != LC_NUMERAL)
        return result == LC_AMBIGUOUS_NUMERAL ? UNSURE_MARK : 0;
    if (number.is_code)
        return CODE;
    if (is_unsure(&number, style))
        return UNSURE_MARK;
    note_digits(evidence, number.whole, number.scale);
    uint32_t signs = lc_numeral_fits_double(&number) ? 0 : NOT_A_DOUBLE;
    if (number.mark || number.has_exponent)
        return signs | FRACTION;
    return signs | (lc_parse_int64(number.plain, &integer) ? INTEGER : HUGE_INTEGER);
}

static uint32_t moment_signs(lc_str text, const lc_text_options *options, lc_kind wanted)
{
    static const uint32_t orders[] = {0, DAY_FIRST, MONTH_FIRST, EITHER_ORDER};
    lc_moment moment;
    if (!lc_cell_moment(text, options, wanted, &moment))
        return 0;
    return DATE | orders[moment.order] | (moment.has_time || moment.has_offset ? CLOCK : 0) |
           (moment.truncated ? NANOS : 0);
}

static uint32_t field_signs(lc_evidence *evidence, const lc_text_style *style, lc_str text)
{
    double nonfinite;
    uint32_t number = number_signs(evidence, text, style->numerals);
    if (number && !lc_has_patterns(style->options))
        return number;
    uint32_t moment = moment_signs(text, style->options, LC_VOID);
    if (moment)
        return number & INTEGER ? (number & ~INTEGER) | (moment & ~DATE) | DIGIT_DATE : moment;
    if (number)
        return number;
    if (lc_str_is_word(text, "true") || lc_str_is_word(text, "false"))
        return BOOLEAN;
    if (lc_numeral_is_amount(text, style->numerals))
        return AMOUNT;
    return text.size <= sizeof "-Infinity" && lc_parse_double(text, &nonfinite) &&
                   !lc_is_digit(text.data[text.size - 1])
               ? NONFINITE
               : TEXT;
}

/* NaN and the infinities are the numbers that JSON has to write as strings. */
static uint32_t string_signs(const lc_text_style *style, lc_str text)
{
    if (lc_str_is(text, "NaN") || lc_str_is(text, "Infinity") || lc_str_is(text, "-Infinity"))
        return NONFINITE;
    uint32_t moment = moment_signs(text, style->options, LC_VOID);
    return moment ? moment : TEXT;
}

static uint32_t cell_signs(lc_evidence *evidence, const lc_text_style *style, const lc_cell *cell)
{
    lc_str text = lc_cell_text(cell);
    if (cell->kind == LC_CELL_OBJECT || cell->kind == LC_CELL_ARRAY)
        return cell->kind == LC_CELL_OBJECT ? OBJECT : ARRAY;
    if (style->options->infer == LC_NO)
        return CODE;
    switch (cell->kind) {
    case LC_CELL_FIELD:
        text = lc_str_trim(text);
        return text.size ? field_signs(evidence, style, text) : 0;
    case LC_CELL_NUMBER: {
        uint32_t signs = number_signs(evidence, text, LC_PLAIN_NUMERALS);
        return signs ? signs : lc_is_digit(text.data[text.size - 1]) ? CODE : NONFINITE;
    }
    case LC_CELL_STRING: return string_signs(style, text);
    case LC_CELL_BOOLEAN: return BOOLEAN;
    default: return TEXT;
    }
}

LC_ALWAYS_INLINE uint32_t quick_signs(lc_evidence *evidence, char mark, const lc_cell *cell,
                                      lc_last_date *last)
{
    lc_quick_number number;
    int64_t micros;
    int32_t days;
    bool flag, field = cell->kind == LC_CELL_FIELD;
    if ((field || cell->kind == LC_CELL_STRING) && cell->size >= 10 && cell->data[4] == '-') {
        if (cell->size == 10)
            return lc_quick_date(cell->data, &days) ? DATE : 0;
        return lc_quick_time(cell, last, &micros, &flag) ? DATE | CLOCK : 0;
    }
    if ((field || cell->kind == LC_CELL_NUMBER) && lc_quick_decimal(cell, mark, &number) &&
        lc_quick_fits_double(&number)) {
        note_digits(evidence, (int64_t)number.whole, (int64_t)number.scale);
        return number.scale ? FRACTION : INTEGER;
    }
    return field && lc_quick_boolean(cell, &flag) ? BOOLEAN : 0;
}

static void add_orders(lc_evidence *evidence, const lc_text_style *style, lc_kind kind,
                       const lc_cell *cells, size_t count)
{
    for (const lc_cell *cell = cells; cell < cells + count; cell++) {
        bool has_text = cell->kind == LC_CELL_FIELD || cell->kind == LC_CELL_STRING;
        if (has_text && cell->size >= 8 && !(cell->data[4] == '-' && cell->data[7] == '-'))
            evidence->signs |=
                moment_signs(lc_str_trim(lc_cell_text(cell)), style->options, kind) & ORDERS;
    }
}

bool lc_evidence_matters(const lc_type *given, const lc_text_options *options)
{
    if (!given)
        return true;
    if (given->kind == LC_DATE)
        return !options->date_format;
    return (given->kind == LC_TIMESTAMP || given->kind == LC_TIMESTAMP_NTZ) &&
           !options->timestamp_format;
}

bool lc_evidence_complete(const lc_evidence *evidence)
{
    return (evidence->signs & CODE) ||
           (evidence->texts >= ENOUGH_TEXTS && evidence->texts > evidence->typed);
}

void lc_evidence_add(lc_evidence *evidence, const lc_text_style *style, const lc_type *given,
                     const lc_cell *cells, size_t count, lc_witnesses *witnesses)
{
    if (count == 0)
        return;
    if (given) {
        if (lc_evidence_matters(given, style->options))
            add_orders(evidence, style, given->kind, cells, count);
        return;
    }
    bool quickly = !lc_has_patterns(style->options) && style->options->infer != LC_NO;
    lc_last_date last = {0};
    lc_evidence sum = *evidence;
    for (const lc_cell *cell = cells; cell < cells + count; cell++) {
        if (cell->kind == LC_CELL_NULL)
            continue;
        uint32_t signs = quickly ? quick_signs(&sum, style->numerals.mark, cell, &last) : 0;
        if (LC_LIKELY(signs)) {
            sum.signs |= signs;
            sum.typed++;
            continue;
        }
        signs = cell_signs(&sum, style, cell);
        sum.signs |= signs;
        sum.typed += (signs & (NUMBERS | DATE | BOOLEAN)) != 0;
        sum.texts += signs == TEXT;
        if (signs == TEXT && !witnesses->stray.data)
            witnesses->stray = *cell;
        if ((signs & (UNSURE_MARK | AMOUNT | NANOS | EITHER_ORDER)) && !witnesses->doubtful.data)
            witnesses->doubtful = *cell;
        if (lc_evidence_complete(&sum))
            break;
    }
    *evidence = sum;
}

void lc_evidence_merge(lc_evidence *into, const lc_evidence *from)
{
    into->signs |= from->signs;
    into->typed += from->typed;
    into->texts += from->texts;
    note_digits(into, from->whole, from->scale);
}

static lc_verdict text_because(lc_doubt doubt)
{
    return (lc_verdict){.kind = LC_STRING, .doubt = doubt};
}

static lc_verdict decide_number(const lc_evidence *evidence)
{
    uint32_t signs = evidence->signs;
    if (signs & AMOUNT)
        return text_because(LC_DOUBT_AMOUNT);
    if (signs & UNSURE_MARK)
        return text_because(LC_DOUBT_MARK);
    if (!(signs & (HUGE_INTEGER | FRACTION | NONFINITE)))
        return (lc_verdict){.kind = LC_LONG};
    if (!(signs & NOT_A_DOUBLE))
        return (lc_verdict){.kind = LC_DOUBLE};
    if ((signs & NONFINITE) || evidence->whole + evidence->scale > LC_DECIMAL_MAX_DIGITS)
        return text_because(LC_DOUBT_DIGITS);
    return (lc_verdict){.kind = LC_DECIMAL, .scale = evidence->scale};
}

static lc_verdict decide_moment(uint32_t signs)
{
    uint32_t shown = signs & (DAY_FIRST | MONTH_FIRST);
    lc_date_order order = shown == DAY_FIRST     ? LC_DAY_FIRST
                          : shown == MONTH_FIRST ? LC_MONTH_FIRST
                                                 : LC_NO_ORDER;
    if ((signs & ORDERS) && order == LC_NO_ORDER)
        return text_because(LC_DOUBT_ORDER);
    if (signs & NANOS)
        return text_because(LC_DOUBT_NANOS);
    return (lc_verdict){.kind = signs & CLOCK ? LC_TIMESTAMP : LC_DATE, .order = order};
}

lc_verdict lc_evidence_decide(const lc_evidence *evidence)
{
    uint32_t signs = evidence->signs;
    int sorts = !!(signs & BOOLEAN) + !!(signs & OBJECT) + !!(signs & ARRAY) + !!(signs & DATE) +
                !!(signs & (NUMBERS | NONFINITE));
    bool stray_digits = (signs & DIGIT_DATE) && (signs & (BOOLEAN | OBJECT | ARRAY | NONFINITE));
    if ((signs & (TEXT | CODE)) || sorts > 1 || stray_digits)
        return (lc_verdict){.kind = LC_STRING, .final = true};
    if (signs & NUMBERS)
        return decide_number(evidence);
    if (signs & (DATE | DIGIT_DATE | ORDERS))
        return decide_moment(signs);
    return (lc_verdict){.kind = signs & BOOLEAN  ? LC_BOOLEAN
                                : signs & OBJECT ? LC_STRUCT
                                : signs & ARRAY  ? LC_ARRAY
                                                 : LC_STRING};
}
