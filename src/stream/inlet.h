/* inlet.h: a source of a stream: a Delta table, a folder of files, Kafka topics or a Kinesis
 * stream.
 *
 * An inlet stores nothing. It is told how far its reader has come, and plans a slice: the next
 * bounded run of rows, as plain data from which any process can read the same rows again. Positions
 * and slices hold versions, offsets, column names and digests, but no value of any row.
 */
#pragma once

#include "plan/planner.h"
#include "stream/digests.h"
#include "stream/errors.h"

typedef enum {
    LC_INLET_DELTA,
    LC_INLET_FILES,
    LC_INLET_KAFKA,
    LC_INLET_KINESIS,
    LC_INLET_ONCE, /* one slice, with nothing to read: for work that must be done once */
} lc_inlet_kind;

/* The inlet copies or retains all of it. */
typedef struct {
    lc_inlet_kind kind;
    lc_store *store;
    const char *location; /* resolved: the table, or the folder or pattern; else NULL */
    lc_pairs options;     /* see docs/streaming.md; an unknown one is refused */
    const lc_zone *zone;
    const lc_snapshot *known; /* a recent version of the table, which saves opening it; or NULL */
    /* For files that go straight into a table, as with COPY INTO; or NULL. */
    const struct lc_copy_rules *copy;
    bool was_empty; /* the folder, when the run began: so no file counts as existing */
} lc_inlet_spec;

/* How far a reader has come. A zeroed one is at the start. */
typedef struct {
    const char *position;       /* a JSON object, or NULL */
    const lc_digest_set *taken; /* the digests of all earlier slices, or NULL */
} lc_bookmark;

typedef struct {
    const char *input;    /* a JSON object: what to read; NULL if there are no rows */
    const char *position; /* after it; NULL if there is nothing new */
    lc_digests taken;
    bool must_keep; /* it has no rows, but its position should be stored all the same */
} lc_slice;

/* What was left after the last slice planned. Each is -1 where it is not known. */
typedef struct {
    int64_t versions, files, bytes, records;
    int64_t since; /* when the oldest of it arrived, in microseconds since 1970 */
} lc_lag;

/* A block, for one thread at a time. It may be used with one job after another. */
typedef struct lc_inlet {
    const struct lc_inlet_methods *methods;
    const char *label; /* for messages */
    lc_lag lag;
    bool gives_changes; /* its rows are those of a change feed */
    const char *rescue; /* the column that keeps what does not fit the others, or NULL */
    bool loses_rescued; /* set by a reader that leaves that out, to have it warn once */
} lc_inlet;

/* Checks the options. The source is first looked at when it is needed. */
LC_MUST_USE lc_status lc_inlet_open(lc_ctx *cx, const lc_inlet_spec *spec, lc_inlet **out);

/* From now on, plans nothing that arrives after this call: for the trigger available-now. Calling
 * again moves the end. */
LC_MUST_USE lc_status lc_inlet_fix_end(lc_ctx *cx, lc_inlet *inlet);

/* Fails if a position is that of another source. */
LC_MUST_USE lc_status lc_inlet_accept(lc_ctx *cx, lc_inlet *inlet, const char *position);

LC_MUST_USE lc_status lc_inlet_plan(lc_ctx *cx, lc_inlet *inlet, lc_bookmark from, lc_arena *arena,
                                    lc_slice *out);

/* Sets all but the name of an input, which statements may read any number of times. The arena
 * holds it. Tables and files have a hidden _metadata.
 *
 * A slice without rows, such as a zeroed one with a bookmark's position or none, gives the columns
 * alone. For files whose columns are inferred that takes a file: UNABLE_TO_INFER_SCHEMA.
 *
 * This, or reading the rows, may fail with STREAM_SLICE_OUTDATED: plan again. */
LC_MUST_USE lc_status lc_inlet_read(lc_ctx *cx, lc_inlet *inlet, const lc_slice *slice,
                                    lc_arena *arena, lc_named_input *out);
/* Pass a failure to read those rows through this, which may say more or make it that class. */
LC_MUST_USE lc_status lc_inlet_explain(lc_ctx *cx, lc_inlet *inlet, lc_status status);
/* The rows of such an input without a query, and without _metadata. */
LC_MUST_USE lc_status lc_input_rows(lc_ctx *cx, const lc_named_input *input, lc_arena *arena,
                                    lc_source **out);

/* Returns when one of the inlets may have something that it had not when it last planned, or after
 * `micros`. Local tables and folders wake it; the others are due at intervals. It fails
 * only if the job is cancelled. */
LC_MUST_USE lc_status lc_inlets_wait(lc_ctx *cx, lc_inlet *const *inlets, size_t count,
                                     int64_t micros);
