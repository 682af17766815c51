/* writer.h: rows as CSV or JSON Lines. Batches may be written on many threads at once.
 *
 * These append to `out`, whose contents are to be taken through lc_bytes_view or lc_bytes_check.
 * Vectors may be of any type and form. Timestamps are shown in `zone`, with their offset.
 */
#pragma once

#include "base/zone.h"
#include "vector/vector.h"

/* RFC 4180 with LF line ends. NULL is an empty field and the empty string is "". Binary is base64,
 * and nested values are JSON. With `escapes_formulas`, an apostrophe goes before each name and
 * string that a spreadsheet would run. */
void lc_csv_write_header(lc_bytes *out, const lc_type *schema, bool escapes_formulas);
void lc_csv_write_rows(lc_bytes *out, const lc_batch *batch, const lc_zone *zone,
                       bool escapes_formulas);

/* An object on each line, with every column; NULL is null. */
void lc_jsonl_write_rows(lc_bytes *out, const lc_type *schema, const lc_batch *batch,
                         const lc_zone *zone);

/* One value as valid JSON. Decimals keep every digit; NaN, infinities, dates, times, intervals
 * and binary (base64) are strings; a map is an object whose keys are shown as text. */
void lc_json_write_value(lc_bytes *out, const lc_vector *vector, size_t row, const lc_zone *zone);
