/* changes.h: the changed rows of a statement, sorted out by where they lie.
 *
 * They wait on shelves, one set for each stretch of a file's rows. Shelves spill, and no more than
 * a stretch is ever sorted in memory: less, where its rows are wide.
 */
#pragma once

#include "spill/shelf.h"
#include "table/scan/addresses.h"

enum { LC_STRETCH_BITS = 14, LC_STRETCH_ROWS = 1 << LC_STRETCH_BITS };

typedef enum { LC_ROW_DELETED, LC_ROW_UPDATED, LC_ROW_KEPT, LC_ROW_FATES } lc_row_fate;

/* A batch of one column. */
extern const lc_type lc_addresses_type;

typedef struct {
    int64_t first;                    /* the address of its first row */
    lc_shelf addresses[LC_ROW_FATES]; /* in no order, and with any repeats */
    lc_shelf updates;                 /* the address, then the new values */
} lc_stretch;
typedef LC_LIST(lc_stretch) lc_stretches;

/* A block. */
typedef struct lc_row_changes lc_row_changes;

/* `updates` is the schema of those shelves. Borrows it and the depot. */
LC_MUST_USE lc_status lc_row_changes_open(lc_ctx *cx, lc_depot *depot, const lc_type *updates,
                                          lc_row_changes **out);
/* On many threads, each in its lane. The batch has the columns of its shelf, flat or not. */
LC_MUST_USE lc_status lc_row_changes_add(lc_ctx *cx, lc_row_changes *changes, size_t lane,
                                         lc_row_fate fate, const lc_batch *batch);
/* After the last of those: the stretches, by address. They stay the block's. */
LC_MUST_USE lc_status lc_row_changes_settle(lc_ctx *cx, lc_row_changes *changes,
                                            const lc_stretches **out);

/* After that: sends them all to the scratch file. */
LC_MUST_USE lc_status lc_row_changes_evict(lc_ctx *cx, lc_row_changes *changes);

/* Updates whose addresses differ only in so many low bits. */
typedef struct {
    lc_shelf updates;
    unsigned bits;
} lc_stretch_part;

/* Gives the updates of some shelves in the order of their addresses, which are distinct. Set the
 * first members, and zero the rest. */
typedef struct {
    lc_depot *depot;
    const lc_type *schema;
    lc_stretch *stretches; /* whose updates are meant */
    size_t stretch_count;
    lc_shelf *sorted; /* or, in their place, a shelf that is in order already */

    LC_LIST(lc_stretch_part) parts; /* of the stretch at hand; the next one is the last */
    lc_batch rows;
    size_t taken;
} lc_update_cursor;

void lc_update_cursor_release(lc_update_cursor *cursor);
/* The next `count` rows, which there are; flat. */
LC_MUST_USE lc_status lc_update_cursor_take(lc_ctx *cx, lc_update_cursor *cursor, size_t count,
                                            lc_batch *out);
