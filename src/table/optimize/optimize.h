/* optimize.h: gives a table's rows a better layout, without changing them. */
#pragma once

#include "table/optimize/arrange.h"
#include "table/optimize/inventory.h"

typedef enum {
    LC_OPTIMIZE_COMPACT, /* small and oversized files, and those with many deleted rows */
    LC_OPTIMIZE_AUTO,    /* small files, in partitions that have many */
    LC_OPTIMIZE_PURGE,   /* files with deleted rows or dropped columns */
    LC_OPTIMIZE_ZORDER,  /* whole partitions */
    LC_OPTIMIZE_CLUSTER, /* files that are not clustered yet, with the small cubes */
} lc_optimize_kind;

typedef struct {
    lc_optimize_kind kind;
    const lc_expr *predicate; /* on partition columns; or NULL */
    const lc_map *partitions; /* instead of that: the keys of partitions; or NULL */
    lc_names columns;         /* to order by: dotted names, with backticks where SQL needs them */
    bool is_full;             /* clusters everything */
    /* Zero asks for the default. */
    uint64_t file_size;
    uint64_t small_size;  /* files below it are worth joining */
    double deleted_share; /* files above it are worth rewriting */
    int64_t fewest_files; /* for LC_OPTIMIZE_AUTO */
} lc_optimization;

typedef struct {
    lc_repack_counts counts;
    int64_t partitions, bins, files_considered, most_files_in_a_bin;
    int64_t smallest_removed, largest_removed;
} lc_optimized;

/* Fills in the edit, its operation, parameters and metrics too; it is needless if nothing is. */
LC_MUST_USE lc_status lc_optimize_table(lc_ctx *cx, lc_edit *edit, const lc_optimization *request,
                                        lc_optimized *out);

/* ---- Its steps ---- */

/* Fills in the defaults. */
LC_MUST_USE lc_status lc_optimization_settle(lc_ctx *cx, lc_arena *arena, const lc_files_spec *spec,
                                             lc_optimization *request);

typedef LC_LIST(lc_bin) lc_bins;
#define LC_CUBE_ID_TAG "ZCUBE_ID"
#define LC_CUBE_COLUMNS_TAG "ZCUBE_ZORDER_BY"

/* Append the bins of one partition. The request has its defaults filled in. */
LC_MUST_USE lc_status lc_choose_bins(lc_ctx *cx, lc_arena *arena, const lc_snapshot *table,
                                     const lc_optimization *request, const lc_file_group *files,
                                     lc_bins *out);
LC_MUST_USE lc_status lc_choose_cubes(lc_ctx *cx, lc_arena *arena, const lc_optimization *request,
                                      const char *columns_tag, const lc_file_group *files,
                                      lc_bins *out);

/* What becomes of the rows of each bin. */
typedef struct {
    const lc_optimization *request;
    lc_arrangement how; /* without columns, they keep their order */
    const char *columns_tag;
    const char *cube; /* the id that clustered files get; NULL for a new one for each bin */
} lc_regrouping;

/* Borrows the request, of which only the kind, columns and file size matter. */
LC_MUST_USE lc_status lc_regrouping_make(lc_ctx *cx, lc_arena *arena, const lc_definition *table,
                                         const lc_optimization *request, lc_regrouping *out);
/* Rewrites the bins, in this process. */
LC_MUST_USE lc_status lc_regroup(lc_ctx *cx, lc_edit *edit, const lc_regrouping *regrouping,
                                 const lc_bins *bins, lc_repack_counts *counts);
