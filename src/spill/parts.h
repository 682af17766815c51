/* parts.h: divides shelved rows by their keys until each part is small enough to be hashed.
 * Rows with the same keys stay together, and in their order. */
#pragma once

#include "spill/shelf.h"

enum { LC_PART_SHAPES = 2 };

/* Rows in up to two shapes, both of which start with the keys. A zeroed part is empty. */
typedef struct {
    lc_shelf shelves[LC_PART_SHAPES];
    unsigned divisions; /* that it has been through */
    bool has_one_key;
} lc_part;

void lc_part_release(lc_part *part);
/* Whether one thread can hold its rows, and a hash table of them. */
bool lc_part_fits(const lc_ctx *cx, const lc_part *part);

/* For one thread at a time. Set the first three, which are borrowed, and push a part. */
typedef struct {
    lc_depot *depot;
    const lc_type *const *schemas; /* of each shape that has rows */
    size_t key_count;
    LC_LIST(lc_part) waiting;
} lc_parts;

void lc_parts_release(lc_parts *parts);
/* While some are waiting: takes out a part that fits, or has just one key. */
LC_MUST_USE lc_status lc_parts_next(lc_ctx *cx, lc_parts *parts, lc_part *out);
