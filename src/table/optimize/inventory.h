/* inventory.h: the live files of a table, by partition. */
#pragma once

#include "base/map.h"
#include "table/scan/addresses.h"

/* In the order of the log, which is about the order in which the rows came. */
typedef LC_LIST(lc_numbered_file) lc_file_group;

typedef struct {
    LC_LIST(lc_file_group) partitions;
    size_t file_count;
    lc_files *origin;
    LC_LIST(lc_batch *) batches;
    lc_arena arena;
} lc_inventory;

/* The files are whole, and have their numbers of records. `predicate` is as in lc_files_request. */
LC_MUST_USE lc_status lc_inventory_take(lc_ctx *cx, const lc_snapshot *snapshot,
                                        const lc_expr *predicate, lc_inventory *out);
/* The same for files that will only be read and removed: their statistics, which are most of their
 * size, are left out. `keys`, unless NULL, has those of the partitions to take. */
LC_MUST_USE lc_status lc_inventory_take_lean(lc_ctx *cx, const lc_snapshot *snapshot,
                                             const lc_expr *predicate, const lc_map *keys,
                                             lc_inventory *out);
void lc_inventory_release(lc_inventory *inventory);

/* What tells a file's partition from the others. It borrows from `buffer`. */
LC_MUST_USE lc_status lc_partition_key(lc_ctx *cx, lc_numbered_file file, lc_bytes *buffer,
                                       lc_str *out);

/* The share of a file's rows that its deletion vector hides; 1 if that is not known. */
double lc_deleted_share(const lc_data_file *file);
/* About the size that a file would have without its deleted rows. */
uint64_t lc_live_size(lc_numbered_file file);
/* The value of one of a file's tags; empty if it has none. */
lc_str lc_file_tag(lc_numbered_file file, const char *key);
/* Empty if the file is not clustered. */
lc_str lc_file_clustering_provider(lc_numbered_file file);
