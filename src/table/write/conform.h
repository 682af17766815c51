/* conform.h: gives rows exactly a table's schema, or fails. No value changes its meaning, and none
 * is rounded or cut. */
#pragma once

#include "base/zone.h"
#include "table/write/match.h"
#include "vector/vector.h"

/* A block, for any number of threads. */
typedef struct lc_conformer lc_conformer;

/* Borrows the schemas, and fails if they differ. */
LC_MUST_USE lc_status lc_conformer_open(lc_ctx *cx, const lc_type *rows, const lc_type *table,
                                        const lc_zone *zone, lc_schema_flags flags,
                                        lc_conformer **out);
/* In place. Columns that the rows lack become NULL pointers, for the row rules to fill. */
LC_MUST_USE lc_status lc_conform(lc_ctx *cx, const lc_conformer *conformer, lc_batch *batch);
