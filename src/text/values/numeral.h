/* numeral.h: numbers as people write them: 1234.5, 1,234.5, 1.234,5 and 1 234,5. */
#pragma once

#include "base/str.h"

/* How a file writes its numbers. This matters where a value leaves doubt, as 1,234 does. */
typedef struct {
    char mark;            /* before the fraction: '.' or ',' */
    bool declared;        /* by an option, so the other one can only group digits */
    bool semicolons;      /* the file is of the kind that has decimal commas */
    bool either_mark;     /* it has shown neither mark yet */
    bool accounting;      /* (7.75) and 7.75- are negative */
    const char *currency; /* may stand before or after a number; or NULL */
} lc_numeral_style;

#define LC_PLAIN_NUMERALS ((lc_numeral_style){.mark = '.'})

typedef struct {
    lc_str plain; /* as lc_parse_double and lc_decimal_parse take it; it may lie in `buffer` */
    char mark;    /* the one before its fraction, or 0 */
    bool grouped, has_exponent;
    bool open_to_doubt; /* its one mark could be either kind */
    bool is_code;       /* it has a leading zero, or is written as a telephone number */
    /* Digits before and after the point, with the exponent applied. Trailing zeros count. */
    int64_t whole, scale;
    char buffer[96];
} lc_numeral;

typedef enum { LC_NO_NUMERAL, LC_NUMERAL, LC_AMBIGUOUS_NUMERAL } lc_numeral_result;

/* The text has no space around it. NaN and the infinities are not numerals. */
lc_numeral_result lc_numeral_read(lc_str text, lc_numeral_style style, lc_numeral *out);
/* For text that is no numeral in this style: whether it would be one with a common currency symbol,
 * or with the negatives of accounting. */
bool lc_numeral_is_amount(lc_str text, lc_numeral_style style);
/* Whether a double holds the number as exactly as it is written. */
bool lc_numeral_fits_double(const lc_numeral *number);

/* Every number of up to 15 digits survives as a double. One of up to 17 is taken to be a double
 * that was printed, unless it is as large as a sum of money with its cents could be. */
enum { LC_SURE_DOUBLE_DIGITS = 15, LC_PRINTED_DOUBLE_DIGITS = 17, LC_PRINTED_DOUBLE_WHOLE = 9 };
