/* interval.h: intervals written as text. Values are months or microseconds. */
#pragma once

#include "vector/type.h"

/* A constant. Both units are of years and months, or both of days and time. */
const lc_type *lc_interval_type(lc_interval_unit first, lc_interval_unit last);
/* The months or microseconds in one unit. */
int64_t lc_interval_unit_size(lc_interval_unit unit);
/* In capitals. */
const char *lc_interval_unit_name(lc_interval_unit unit);
/* Takes the plural too. */
bool lc_interval_unit_parse(lc_str word, lc_interval_unit *unit);

/* "-1-6" as YEAR TO MONTH, "3 04:05:06.7" as DAY TO SECOND: exactly the fields of the type. */
bool lc_interval_parse(lc_str text, const lc_type *type, int64_t *value);

/* Adds up terms such as "2 weeks" and "1.5 seconds". Zero it to start. */
typedef struct {
    int64_t months, micros;
    lc_i128 days;   /* the part of `micros` that was written as days or weeks, in days */
    unsigned units; /* a bit for each lc_interval_unit met */
} lc_interval_sum;

bool lc_interval_is_term_unit(lc_str word);
bool lc_interval_add_term(lc_interval_sum *sum, lc_str number, bool negated, lc_str unit);
/* Every term of a text such as "interval 2 days -3 hours". */
bool lc_interval_add_terms(lc_interval_sum *sum, lc_str text);
/* NULL if it mixes months with days or time. */
const lc_type *lc_interval_sum_type(const lc_interval_sum *sum);
