/* reader.h: Parquet files as sources of rows. Every error names the file. */
#pragma once

#include "parquet/metadata.h"
#include "store/cache/cache.h"
#include "vector/bounds.h"
#include "vector/source.h"

/* An open file: an immutable block, for any number of threads. */
typedef struct lc_parquet_file {
    lc_input *input;
    lc_pq_footer footer; /* each row group has a chunk for each leaf */
    uint64_t rows;
    /* What Spark takes the columns for, with their field ids. It lives as long as the file, so
     * keep the file, or a copy of this, for as long as any vector of these types. */
    const lc_type *schema;
} lc_parquet_file;

/* Retains the input. */
LC_MUST_USE lc_status lc_parquet_open(lc_ctx *cx, lc_input *input, lc_parquet_file **out);

/* Row groups count once each; pages and bytes are those of the columns wanted. */
typedef struct {
    atomic_uint_fast64_t row_groups_read, row_groups_skipped;
    atomic_uint_fast64_t pages_read, pages_skipped;
    atomic_uint_fast64_t bytes_read, bytes_skipped;
} lc_parquet_counters;

/* Some rows of a file, by position. A zeroed value drops nothing. */
typedef struct {
    const uint8_t *bits; /* a block with a bit for each of the first `count` rows; or NULL */
    uint64_t count;
    bool keep; /* read only the marked rows, rather than all but them */
} lc_row_marks;

/* Which rows to read. Both functions are optional, and run on many threads at once. */
typedef struct {
    void *state; /* a block, which the source retains; or NULL */
    /* Clears keep[zone] where no row can pass. Paths are into the wanted schema. It is asked about
     * row groups, then about stretches of rows within one. */
    lc_status (*prune)(lc_ctx *cx, void *state, lc_zones *zones, uint8_t *keep);
    /* Puts out a BOOLEAN vector that is true at the rows to keep. The batch has the width of the
     * source, but only `columns` are set; the others are decoded later, for the rows kept. It
     * never holds a row that the marks drop. */
    lc_status (*test)(lc_ctx *cx, void *state, const lc_batch *batch, lc_vector **out);
    const size_t *columns; /* distinct; copied */
    size_t column_count;
} lc_parquet_filter;

typedef struct {
    /* The wanted columns, borrowed. Structs may leave out fields and order them freely. Names match
     * in any letter case, a field that the file lacks is NULL, and values are converted to a wider
     * type. With no column at all, no page is read. */
    const lc_type *schema;
    bool by_id;     /* a wanted field that has an id matches by it, not by name */
    bool row_index; /* adds a last BIGINT column: the row's position in the file */
    /* Only the row groups that start in this stretch of the file; a zero size means all. */
    uint64_t offset, size;
    size_t first_group, end_group; /* and only those of these numbers, unless the end is 0 */
    lc_row_marks marks;            /* retained */
    lc_parquet_filter filter;
    lc_parquet_counters *counters; /* borrowed; or NULL */
    bool reports_progress;         /* advances the job by the size of the stretch, bit by bit */
    size_t *bytes_ahead;           /* `next` adds what it has begun to fetch; or NULL */
    bool keeps_decoded;            /* adds the columns to the cache, if the input has one */
} lc_parquet_request;

/* A morsel is a row group, or a part of a large one. `next` may be called on any one thread at a
 * time, so a morsel can read a small file whole. Retains the file. */
LC_MUST_USE lc_status lc_parquet_read(lc_ctx *cx, lc_parquet_file *file,
                                      const lc_parquet_request *request, lc_source **out);
