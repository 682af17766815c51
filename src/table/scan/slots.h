/* slots.h: works out what a scan reads from each file, and where each value that it puts out or
 * tests comes from. It is the same for all files. */
#pragma once

#include "log/short_chars.h"
#include "table/scan/split.h"

typedef enum {
    LC_SLOT_COLUMN,         /* a column of the dataset, or a field inside its structs */
    LC_SLOT_METADATA,       /* _metadata, with some of its fields */
    LC_SLOT_METADATA_FIELD, /* one of those */
    LC_SLOT_ADDRESS,
} lc_slot_kind;

typedef struct {
    lc_slot_kind kind;
    const lc_type *type;
    size_t index; /* of the column, or of the field of _metadata */
    /* Unless the split has the column as a constant, the values lie in the column `read` of the
     * wanted schema, inside `depth` structs of one field each. */
    size_t read, depth;
    const lc_length_limits *chars; /* in that column; or NULL */
} lc_slot;
typedef LC_LIST(lc_slot) lc_slot_list;

typedef struct {
    const lc_type *schema;
    lc_slot_list outputs; /* one for each of its fields */
    lc_slot_list inputs;  /* the columns of the next two */
    /* The predicate is the AND of these two, either of which may be NULL. The first is the same for
     * all the rows of a file. */
    const lc_expr *file_test, *row_test;
    const lc_expr *listing_test; /* what follows from it for the dataset's own columns; or NULL */

    const lc_type *wanted;  /* of each file, under physical names */
    bool row_ids;           /* the last of them are the hidden columns of row tracking */
    bool row_index;         /* which follows the wanted columns */
    LC_LIST(size_t) tested; /* those of these columns that the row test needs */
} lc_slots;

LC_MUST_USE lc_status lc_slots_plan(lc_ctx *cx, lc_arena *arena, const lc_dataset_core *dataset,
                                    const lc_scan_request *request, lc_slots *out);

/* The value that a slot has all through a file, as one row; or NULL if it varies. */
LC_MUST_USE lc_status lc_slot_constant(lc_ctx *cx, const lc_slot *slot, const lc_split *split,
                                       lc_vector **out);
/* The values of some slots, for rows that were read from the split's file. Of `read`, only the
 * columns that those slots need must be set. */
LC_MUST_USE lc_status lc_slots_fill(lc_ctx *cx, const lc_slot_list *slots, const lc_split *split,
                                    const lc_batch *read, lc_batch *out);
