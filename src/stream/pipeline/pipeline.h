/* pipeline.h: tables that SQL files declare, kept current from their sources.
 *
 * A pipeline stores nothing of its own: each table has its progress with it (stream/flow.h). So
 * any number of runners may share one, and die at any moment.
 */
#pragma once

#include "command/command.h"

LC_ERROR_CLASS(DATASET_NOT_DEFINED, "42P01", LC_NOT_FOUND)
LC_ERROR_CLASS(EXPECTATION_THRESHOLD_EXCEEDED, "22000", LC_BAD_DATA)
LC_ERROR_CLASS(EXPECTATION_VIOLATION, "22000", LC_BAD_DATA)
LC_ERROR_CLASS(INVALID_PIPELINE, "42000", LC_BAD_QUERY)
LC_ERROR_CLASS(NULL_SEQUENCE_VALUE, "22004", LC_BAD_DATA)
LC_ERROR_CLASS(PIPELINE_CYCLE, "42K0C", LC_BAD_QUERY)
LC_ERROR_CLASS(PIPELINE_DUPLICATE_IDENTIFIERS, "42710", LC_BAD_QUERY)
LC_ERROR_CLASS(PIPELINE_NEEDS_FULL_REFRESH, "55019", LC_INVALID)
LC_ERROR_CLASS(UNSUPPORTED_STREAMING_QUERY, "0A000", LC_UNSUPPORTED)

/* What a run has done to one table so far. */
typedef struct {
    const char *name;
    const char *state; /* queued, running, current, waiting, failed or skipped */
    int64_t batches, rows_written, rows_dropped, rows_quarantined, rows_late;
    int64_t lag_micros; /* the age of the oldest input that is not yet read; -1 if not known */
    const char *message;
} lc_table_status;

typedef enum { LC_AVAILABLE_NOW, LC_AT_INTERVALS, LC_CONTINUOUS } lc_trigger;

/* All of it is borrowed for the call. */
typedef struct {
    const char *path; /* a file, or a folder of .sql files */
    const char *name; /* in the event log; or NULL for the path's */
    lc_pairs texts;   /* the parameters that are strings */
    /* SET warns of such a setting, and refuses others that it cannot make. */
    bool (*only_tunes_spark)(const char *setting);
    lc_trigger trigger;
    int64_t interval_micros;
    bool refreshes; /* the tables named, or all if none is; and what depends on them */
    lc_names refreshed;
    /* Both are optional, and are called on the driving thread. */
    void (*on_event)(void *user, const char *kind, const char *json);
    void (*on_status)(void *user, const lc_table_status *tables, size_t count);
    void *user;
} lc_pipeline_request;

/* Each sets command->rows, with a row for each table. Planning writes nothing. A run fails as the
 * first table did that failed, after the others have done what they can. */
LC_MUST_USE lc_status lc_pipeline_plan(lc_ctx *cx, lc_command *command,
                                       const lc_pipeline_request *request);
LC_MUST_USE lc_status lc_pipeline_run(lc_ctx *cx, lc_command *command,
                                      const lc_pipeline_request *request);
