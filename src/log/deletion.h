/* deletion.h: deletion vectors, the rows of a data file that are no longer in the table. */
#pragma once

#include "parquet/read/reader.h"

typedef struct {
    char storage;   /* 'u', 'p' or 'i'; 0 if the file has no deletion vector */
    lc_str text;    /* pathOrInlineDv, borrowed */
    int64_t offset; /* -1 if not recorded */
    int64_t size, cardinality;
} lc_deletion_vector;

/* Reads and checks a deletion vector, on any thread. `rows` is how many the data file has. The
 * caller drops out->bits. Without a deletion vector `out` is zeroed. */
LC_MUST_USE lc_status lc_deletion_load(lc_ctx *cx, lc_store *store, const char *table_location,
                                       const lc_deletion_vector *vector, uint64_t rows,
                                       lc_row_marks *out);
/* The same, where its file has been opened ahead. */
LC_MUST_USE lc_status lc_deletion_load_started(lc_ctx *cx, lc_store *store,
                                               const char *table_location,
                                               const lc_deletion_vector *vector, lc_input *started,
                                               uint64_t rows, lc_row_marks *out);
/* The file that holds a deletion vector which is not inline. */
LC_MUST_USE lc_status lc_deletion_location(lc_ctx *cx, lc_arena *arena, const char *table_location,
                                           const lc_deletion_vector *vector, const char **out);
