/* leftovers.h: finds values that a file stores though none of its rows has them. */
#pragma once

#include "parquet/read/reader.h"

/* Whether a dictionary has an entry that no code refers to, as when a categorical column was
 * written with all its categories. Bounds and bloom filters may then have been made from that entry
 * too. */
LC_MUST_USE lc_status lc_parquet_has_leftovers(lc_ctx *cx, const lc_parquet_file *file, bool *out);
