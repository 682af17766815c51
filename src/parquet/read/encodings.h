/* encodings.h: turns the values of a page into their plain encoding.
 *
 * Only plain values and dictionary codes are decoded batch by batch. Every other encoding is
 * undone here for a whole page, which is then still in the cache. Booleans become a byte each.
 */
#pragma once

#include "parquet/read/file.h"

/* The bytes of one plain value; 0 for BYTE_ARRAY. */
size_t lc_pqr_plain_width(const lc_pq_schema_element *element);

/* Replaces `values`, of which there are at most `most`, unless they are plain already. */
LC_MUST_USE lc_status lc_pqr_make_plain(lc_ctx *cx, const lc_pq_schema_element *element,
                                        lc_pq_encoding encoding, size_t most,
                                        lc_pqr_extent *values);
