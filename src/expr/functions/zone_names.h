/* zone_names.h: what Java calls a time zone for short, such as PST. */
#pragma once

#include "base/zone.h"

/* NULL where Java's answer is not known. */
const char *lc_zone_abbreviation(const lc_zone *zone, int64_t instant);
