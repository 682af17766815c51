/* split.h: what a dataset gives the scan: how its files store the columns, and a split for each. */
#pragma once

#include "table/row_ids.h"
#include "table/scan/numbering.h"

/* The fields of _metadata. */
typedef enum {
    LC_METADATA_FILE_PATH,
    LC_METADATA_FILE_NAME,
    LC_METADATA_FILE_SIZE,
    LC_METADATA_FILE_MODIFICATION_TIME,
    LC_METADATA_ROW_INDEX,
    /* Only where rows are tracked. Both pairs are in the order of LC_ROW_ID_COLUMNS. */
    LC_METADATA_ROW_ID,
    LC_METADATA_ROW_COMMIT_VERSION,
    LC_METADATA_BASE_ROW_ID,
    LC_METADATA_DEFAULT_ROW_COMMIT_VERSION,
    LC_METADATA_FIELD_COUNT,
} lc_metadata_field;

/* With all of them. */
extern const lc_type lc_whole_metadata_type;

static inline bool lc_metadata_varies(size_t field)
{
    return field >= LC_METADATA_ROW_INDEX && field <= LC_METADATA_ROW_COMMIT_VERSION;
}

/* One file's part in a scan: a block of plain values. */
typedef struct {
    const char *location;
    int64_t size;     /* what the file must have; -1 if not known */
    int64_t modified; /* microseconds */
    /* As wide as the dataset: one row of each column that is the same all through the file, and
     * NULL pointers for those that the file stores. */
    lc_batch constants;
    lc_deletion_vector deletion;
    const lc_change *change; /* in a change feed: which rows are meant, in place of `deletion` */
    size_t number;           /* in an addressed dataset */
    lc_fresh_ids fresh_ids;  /* if the listing was asked for them */
    /* On a remote store: its file and that of its deletion vector, from being opened ahead until
     * they are read; and how many bytes the reader has begun to fetch. */
    lc_input *started, *started_deletions;
    size_t bytes_ahead;
    uint64_t tag; /* of the file, if a listing has vouched for the cache's copy; else 0 */
    lc_arena arena;
} lc_split;

LC_MUST_USE lc_status lc_split_make(lc_ctx *cx, const lc_dataset *dataset, lc_split **out);

/* For a row of a batch of files. */
LC_MUST_USE lc_status lc_split_of_file(lc_ctx *cx, const lc_dataset *dataset,
                                       const char *table_location, const lc_definition *definition,
                                       const lc_batch *files, size_t row, lc_split **out);
/* As lc_store_open_ahead, for its file. */
LC_MUST_USE lc_status lc_split_start(lc_ctx *cx, lc_store *store, const lc_split *split,
                                     lc_input **out);
/* Opens its file, and checks the size. `table` is whose file it is, or NULL. */
LC_MUST_USE lc_status lc_split_open(lc_ctx *cx, lc_store *store, const lc_snapshot *table,
                                    lc_split *split, lc_parquet_file **out);

/* A block, for the driving thread. */
typedef struct lc_splits {
    /* NULL at the end. The job has been told to expect the split's size. */
    lc_status (*next)(lc_ctx *cx, struct lc_splits *splits, lc_split **out);
} lc_splits;

typedef struct {
    /* Files in which no row meets this may be left out, and are then counted. It is on the table's
     * own columns; or NULL. */
    const lc_expr *predicate;
    bool row_ids;
    lc_scan_counters *counters;
} lc_listing_request;

/* What every dataset starts with. */
typedef struct lc_dataset_core {
    lc_dataset base;
    lc_store *store;
    const lc_type *physical; /* the schema under the names and ids that files use */
    bool by_id;
    bool *is_constant;              /* for each column: whether every split has it as a constant */
    const lc_snapshot *table;       /* whose files these are; or NULL */
    const lc_changes *changes;      /* or NULL */
    lc_numbering *numbering;        /* if its last column is the address; else NULL */
    const lc_numbered_file *chosen; /* if it is only these files of the table; else NULL */
    size_t chosen_count;
    const char *respelled; /* a field that loose files have in different letter case; or NULL */
    bool tracks_rows;
    lc_row_id_columns row_id_columns;
    lc_status (*list)(lc_ctx *cx, const struct lc_dataset_core *dataset,
                      const lc_listing_request *request, lc_splits **out);
    lc_arena arena;
} lc_dataset_core;

/* The destructor of a core, whose store, table, changes and numbering are retained. */
void lc_dataset_core_destroy(void *core);
