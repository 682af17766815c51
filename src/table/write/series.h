/* series.h: the data files of one partition in one write, each ended at the target size. */
#pragma once

#include "parquet/write/splice.h"
#include "table/write/format.h"

/* What all series of a write share. */
typedef struct {
    lc_store *store;
    const char *location;
    char id[LC_UUID_SIZE];
    lc_file_format format;
} lc_series_plan;

/* Written to the end, but not reported. */
typedef struct {
    const char *name; /* relative to the table */
    lc_output *output;
    lc_parquet_summary summary;
    bool is_durable;
} lc_ended_file;

/* Set the first three members, and zero the rest. Different series may be used at once. */
typedef struct {
    const lc_series_plan *plan;
    const char *folder; /* as lc_partition_folder has it */
    size_t number;

    LC_LIST(char *) locations; /* blocks: every file begun, recorded before it was created */
    lc_output *output;         /* of the open file, if there is one */
    lc_parquet_writer *writer;
    double row_size;  /* in memory, as last measured */
    double ratio;     /* bytes in a file for each byte in memory; 0 until known */
    uint64_t spliced; /* at least the bytes of spliced row groups that the output has yet to get */

    LC_LIST(lc_ended_file) ended;
    lc_arena arena; /* holds those */
} lc_series;

/* Deletes the files that are not finished, but keeps the locations. */
void lc_series_stop(lc_series *series);
void lc_series_release(lc_series *series);

/* Takes a batch in the format's schema. */
LC_MUST_USE lc_status lc_series_add(lc_ctx *cx, lc_series *series, lc_batch *batch);
/* Adds a row group of about `size` bytes. */
LC_MUST_USE lc_status lc_series_splice(lc_ctx *cx, lc_series *series,
                                       const lc_parquet_splice *splice, uint64_t size);
/* Makes the ended files durable, so that they hold no descriptor until they are reported. */
LC_MUST_USE lc_status lc_series_close_ended(lc_ctx *cx, lc_series *series);
/* Writes out the rows that wait in memory. */
LC_MUST_USE lc_status lc_series_flush(lc_ctx *cx, lc_series *series);
/* Ends the open file, if there is one. */
LC_MUST_USE lc_status lc_series_end_file(lc_ctx *cx, lc_series *series);
void lc_series_forget_ended(lc_series *series);
