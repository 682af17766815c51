/* recode.h: the encodings that are written only for a caller who names them. */
#pragma once

#include "parquet/write/layout.h"

/* Sets the leaf's encoding to the one that its tuning names, if that suits its type. */
LC_MUST_USE lc_status lc_pq_choose_encoding(lc_ctx *cx, lc_pq_written_leaf *leaf);
/* Adds `count` values, given in the plain encoding, in the leaf's own. */
LC_MUST_USE lc_status lc_pq_recode(lc_ctx *cx, const lc_pq_written_leaf *leaf, const uint8_t *plain,
                                   size_t count, lc_bytes *out);
