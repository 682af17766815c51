/* hiding.h: the live files that hold values which no query shows: behind a deletion vector, or in
 * the unused part of a dictionary. No one can tell whose values those are. */
#pragma once

#include "table/optimize/inventory.h"

typedef struct {
    lc_inventory inventory;
    lc_file_group files;
} lc_hiding_files;

/* Opens every live file that has no deletion vector. */
LC_MUST_USE lc_status lc_hiding_files_find(lc_ctx *cx, const lc_snapshot *snapshot,
                                           lc_hiding_files *out);

static inline void lc_hiding_files_release(lc_hiding_files *self)
{
    lc_drop_variable(&self->files.items);
    lc_inventory_release(&self->inventory);
}
