/* files.h: rows of a table to its data files. Every writer of rows goes through here. */
#pragma once

#include "log/transaction.h"

#define LC_UNBOUNDED_FILE_SIZE (UINT64_C(1) << 60)

/* Zero asks for the table's property, or else the default. */
typedef struct {
    const char *codec; /* delta.parquet.compression.codec; snappy */
    int codec_level;
    uint64_t target_file_size; /* delta.targetFileSize; 128 MB */
    lc_names bloom_columns;    /* lochan.bloomFilterColumns; none */
    size_t row_group_rows, page_rows;
    lc_parquet_tuning tuning; /* its columns go by their names */
    uint64_t mark;            /* unless 0, the first half of the UUID in each file's name */
} lc_file_options;

/* Writes a mark over the start of a UUID. */
void lc_mark_id(char id[LC_UUID_SIZE], uint64_t mark);

typedef enum {
    LC_FILES_OF_ROWS,
    /* Where the table tracks rows (lc_tracks_rows), batches have two more BIGINT columns: the row
     * id and the row commit version to keep, each NULL for a fresh one. */
    LC_FILES_OF_OLD_ROWS,
    /* Change data: batches have one more column, the STRING _change_type. */
    LC_FILES_OF_CHANGES,
} lc_files_kind;

/* What to write, as plain values. */
typedef struct {
    const char *location; /* of the table, resolved */
    const lc_definition *definition;
    lc_file_options options;
    lc_files_kind kind;
} lc_files_spec;

/* Gets each file once it is written, on the thread that calls the writer. */
typedef lc_status lc_new_file_fn(lc_ctx *cx, void *state, const lc_new_file *file);

/* A block, for one thread at a time. After a failure it is fit only to be abandoned. */
typedef struct lc_files_writer lc_files_writer;

/* Borrows what the specification points to. */
LC_MUST_USE lc_status lc_files_writer_open(lc_ctx *cx, lc_store *store, const lc_files_spec *spec,
                                           lc_new_file_fn *on_file, void *state,
                                           lc_files_writer **out);
/* Takes a batch that has been conformed to the table's schema. Each partition keeps its order. */
LC_MUST_USE lc_status lc_files_writer_add(lc_ctx *cx, lc_files_writer *writer, lc_batch *batch);
/* When this returns, every file has been reported, and is durable under its name. */
LC_MUST_USE lc_status lc_files_writer_finish(lc_ctx *cx, lc_files_writer *writer);
/* Deletes all that the writer has made, but not the table's own folder. Keeps the context's error.
 * Dropping the writer alone leaves finished files in place. */
void lc_files_writer_abandon(lc_ctx *cx, lc_files_writer *writer);

/* For properties that a user has just set: fails on those that a writer would only warn of. */
LC_MUST_USE lc_status lc_files_spec_check(lc_ctx *cx, const lc_files_spec *spec);
