/* text_check.h: a query may hold strings that are not UTF-8, but a Parquet file with one could not
 * be read again. */
#pragma once

#include "vector/vector.h"

LC_ERROR_CLASS(INVALID_UTF8_STRING, "22029", LC_BAD_DATA)

/* Checks the strings at any depth of a column, unless base/raw_text.h rules a fault out. */
LC_MUST_USE lc_status lc_check_texts(lc_ctx *cx, const char *name, const lc_vector *column);
