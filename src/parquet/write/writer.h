/* writer.h: batches to a Parquet file, in row order.
 *
 * Batches wait, uncopied, until they fill a row group. Its columns are then encoded on the pool
 * while the caller gathers the next. Files have version 1 pages in the plain and dictionary
 * encodings, which every engine reads, with statistics, a page index and page checksums. Other
 * encodings must be asked for.
 */
#pragma once

#include "store/store.h"
#include "vector/source.h"

/* LZ4 is Parquet's LZ4_RAW: the older framing is deprecated, and not every engine reads it. */
typedef enum {
    LC_CODEC_SNAPPY,
    LC_CODEC_ZSTD,
    LC_CODEC_GZIP,
    LC_CODEC_LZ4,
    LC_CODEC_NONE,
    LC_CODEC_BROTLI /* which Spark does not read by itself, so lc_codec_parse never gives it */
} lc_codec;

/* snappy, zstd, gzip, lz4, lz4_raw, none or uncompressed, in any letter case. */
LC_MUST_USE lc_status lc_codec_parse(lc_ctx *cx, const char *name, lc_codec *out);
/* What goes before ".parquet" in a file's name: ".snappy", or "" for none. */
const char *lc_codec_suffix(lc_codec codec);

typedef enum {
    LC_BOUNDS_UNSAID,
    LC_BOUNDS_OF_PAGES,
    LC_BOUNDS_OF_CHUNKS,
    LC_NO_BOUNDS
} lc_bounds_kept;

/* How the leaves of a field are written. Zero leaves a matter open. */
typedef struct {
    const char *name;      /* for whoever finds the field */
    const lc_field *field; /* of the schema, at any depth; NULL for every leaf */
    int dictionary, bloom; /* 1 for yes, -1 for no */
    lc_bounds_kept bounds;
    double bloom_error; /* the share of absent values that may pass */
    size_t bloom_values;
    const char *encoding; /* of pages without a dictionary, by Parquet's name */
} lc_column_tuning;

/* What only a caller who insists sets. A leaf that any of it applies to is never copied. */
typedef struct {
    size_t page_bytes, dictionary_bytes, bound_bytes; /* the most in each */
    const lc_column_tuning *columns;                  /* a later one overrides an earlier */
    size_t column_count;
} lc_parquet_tuning;

/* Zero asks for the default throughout. */
typedef struct {
    lc_codec codec;
    int level; /* of zstd, gzip or brotli */
    /* A row group ends at whichever comes first. Bytes are as in memory. */
    size_t row_group_rows, row_group_bytes;
    size_t page_rows;
    /* Each row group is written before the next is gathered, which halves the memory. For a caller
     * that keeps the pool busy with other files. */
    bool takes_turns;
    /* Fields of the schema, at any depth, whose leaves get bloom filters. */
    const lc_field *const *bloom_fields;
    size_t bloom_field_count;
    lc_pairs metadata; /* for the footer */
    /* Leaves the VARIANT annotation off, which readers from before it fail on. For files whose
     * types are recorded elsewhere. */
    bool bare_variants;
    lc_parquet_tuning tuning;
} lc_parquet_write_options;

enum { LC_PARQUET_BOUND_SIZE = 1024 };

/* What a file holds in a column that is not a struct, or in such a field inside structs. */
typedef struct {
    const lc_field *field;
    int64_t null_count; /* rows where it, or a struct around it, is NULL */
    /* Flat, of one row. NULL if the type is nested, or every value is NULL or NaN. A string or
     * binary longer than LC_PARQUET_BOUND_SIZE is cut to a prefix, of whole characters. */
    lc_vector *min, *max;
    bool max_is_cut;
    bool has_nan; /* which the bounds leave out */
} lc_parquet_column_summary;

typedef struct {
    int64_t rows;
    size_t column_count;
    lc_parquet_column_summary *columns; /* depth first */
} lc_parquet_summary;

/* A block, for one thread at a time. After a failure it is fit only to be dropped. */
typedef struct lc_parquet_writer lc_parquet_writer;

/* Retains the output, which is empty. Borrows the schema and what the options point to. A field
 * that is `required` is so in the file, and a NULL there is an error. Refuses intervals and structs
 * without fields. */
LC_MUST_USE lc_status lc_parquet_writer_open(lc_ctx *cx, lc_output *output, const lc_type *schema,
                                             const lc_parquet_write_options *options,
                                             lc_parquet_writer **out);
/* Takes the batch, whose vectors are in any form, and leaves it empty. */
LC_MUST_USE lc_status lc_parquet_writer_add(lc_ctx *cx, lc_parquet_writer *writer, lc_batch *batch);
/* Ends the row group and waits until it is in the output. The writer then holds no rows. */
LC_MUST_USE lc_status lc_parquet_writer_flush(lc_ctx *cx, lc_parquet_writer *writer);
/* Writes the rest and the footer. Finishing the output is left to the caller, who may have other
 * work to do while it reaches the disk. The summary lives in the arena; both may be NULL. */
LC_MUST_USE lc_status lc_parquet_writer_finish(lc_ctx *cx, lc_parquet_writer *writer,
                                               lc_arena *arena, lc_parquet_summary *summary);

/* The bytes, as in memory, of the rows that are in the output and of those that are not yet. */
typedef struct {
    uint64_t written, waiting;
    uint64_t spliced; /* bytes of the output, whose rows `written` leaves out */
} lc_parquet_progress;
lc_parquet_progress lc_parquet_writer_progress(const lc_parquet_writer *writer);

/* A whole source as one file. Finishes the output. `rows` may be NULL. */
LC_MUST_USE lc_status lc_parquet_write_source(lc_ctx *cx, lc_source *source, lc_output *output,
                                              const lc_parquet_write_options *options,
                                              int64_t *rows);
