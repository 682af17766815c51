/* carry.h: takes the rows of an old file that are not gone to new files, in order.
 *
 * A row group that loses no row is spliced: only the columns that change are decoded. The others
 * are streamed through the writer, which cuts its own row groups.
 */
#pragma once

#include "table/rewrite/changes.h"
#include "table/rewrite/old_file.h"
#include "table/write/series.h"

/* New values for some of the rows that are carried. */
typedef struct {
    const uint8_t *marks;  /* those rows; or NULL */
    lc_update_cursor rows; /* for each: its address, then its values */
    const size_t *columns; /* the format's columns that those values are for */
} lc_patches;

typedef struct {
    bool decodes_all;
    /* Row groups that are small are decoded, to be joined with their neighbours. */
    bool joins_small_groups;
} lc_carry_options;

/* `patches` may be NULL. Adds to the count of spliced row groups. Leaves the last file open. */
LC_MUST_USE lc_status lc_carry_file(lc_ctx *cx, lc_old_file *old, lc_patches *patches,
                                    lc_carry_options options, lc_series *series, int64_t *spliced);

/* The same rows decoded, in the format's schema, and the other half: a source into a series. */
LC_MUST_USE lc_status lc_carry_decoded(lc_ctx *cx, lc_old_file *old, lc_source **out);
LC_MUST_USE lc_status lc_carry_source(lc_ctx *cx, lc_source *source, lc_series *series);
