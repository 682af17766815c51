/* rescue.h: keeps what does not fit, instead of failing. See lc_text_request.rescues.
 *
 * While a batch is taken apart and converted, each thing that does not fit leaves a note at its
 * offset in the chunk. A malformed record is a stray: it has a note and no cells.
 */
#pragma once

#include "text/records.h"

/* `at` points into the record. `key` may be empty, for the column itself. */
LC_MUST_USE lc_status lc_rescue_value(lc_ctx *cx, lc_text_records *records, const char *at,
                                      const lc_text_column *column, lc_str key, lc_cell value);
/* A malformed record, which starts at `offset` and comes after the batch's first `rows` rows. */
LC_MUST_USE lc_status lc_rescue_record(lc_ctx *cx, lc_text_records *records, size_t offset,
                                       size_t rows, lc_str text, const char *problem);
/* Whether a byte before this offset is not UTF-8. Each such byte is reported once. */
bool lc_rescue_passes_broken(lc_text_records *records, size_t end);

/* Takes a batch whose last column is yet to be set. Adds its strays, and sets that column. */
LC_MUST_USE lc_status lc_rescue_finish(lc_ctx *cx, lc_text_records *records, const lc_type *schema,
                                       lc_batch *batch);
