/* codec.h: decompresses one page. */
#pragma once

#include "parquet/metadata.h"

/* Fails unless the result is exactly `size` bytes. */
LC_MUST_USE lc_status lc_pqr_decompress(lc_ctx *cx, lc_pq_codec codec, lc_str packed, uint8_t *out,
                                        size_t size);
/* Refuses a size that the codec cannot reach from so few bytes, before memory is found for it. */
LC_MUST_USE lc_status lc_pqr_check_growth(lc_ctx *cx, lc_pq_codec codec, size_t packed,
                                          size_t size);
