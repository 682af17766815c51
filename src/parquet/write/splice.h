/* splice.h: row groups whose columns are copied from another file as bytes, all or some of them.
 *
 * A column is copied only if its writer is known to be sound, and its pages mean in the new file
 * just what they meant in the old: the same types and levels, and today's calendar. Statistics come
 * along; those that are missing or cannot be trusted are worked out from the values.
 */
#pragma once

#include "parquet/read/reader.h"
#include "parquet/write/writer.h"

/* A file, matched with the schema of a writer: an immutable block. */
typedef struct lc_parquet_donor lc_parquet_donor;

/* The schema and options are the writer's, and are borrowed. `by_id` is as for reading. With
 * `same_codec`, only chunks that are compressed as the options say are copied. Retains the file. */
LC_MUST_USE lc_status lc_parquet_donor_open(lc_ctx *cx, lc_parquet_file *file,
                                            const lc_type *schema,
                                            const lc_parquet_write_options *options, bool by_id,
                                            bool same_codec, lc_parquet_donor **out);

/* What one row group has of one column of the schema. */
typedef struct {
    bool can_copy;
    uint64_t stored;  /* bytes in the file */
    uint64_t decoded; /* about as many in memory */
} lc_parquet_offer;
lc_parquet_offer lc_parquet_donor_offer(const lc_parquet_donor *donor, size_t group, size_t column);

typedef struct {
    lc_parquet_donor *donor; /* retained */
    size_t group;            /* which has rows, and keeps them all */
    const bool *changed;     /* for each column: encode it, even if it could be copied */
    void *state;             /* a block, retained */
    /* The values of a column that is not copied, or whose statistics are needed: all the rows of
     * the row group, in the first column of the source. Runs on many threads at once. */
    lc_status (*read)(lc_ctx *cx, void *state, size_t column, lc_source **out);
} lc_parquet_splice;

/* Ends the row group that is filling, and adds this one. Each column that is not copied is held in
 * memory whole while it is encoded, on the pool. */
LC_MUST_USE lc_status lc_parquet_writer_splice(lc_ctx *cx, lc_parquet_writer *writer,
                                               const lc_parquet_splice *splice);
