/* events.h: the event log, a Delta table that all pipelines of a warehouse append to. Events wait
 * in memory until they are flushed, so that a batch costs no commit of its own there. */
#pragma once

#include "stream/pipeline/model.h"

/* The value of one of the log's columns. It is NULL without `text` and `has_number`. */
typedef struct {
    const char *column, *text;
    bool has_number;
    int64_t number;
    double real;
} lc_fact;

/* A negative number is NULL. */
#define LC_NUMBER_FACT(value) .has_number = (value) >= 0, .number = (value)

/* `stage` may be NULL. The facts end with a zeroed one. */
LC_MUST_USE lc_status lc_event_add(lc_ctx *cx, lc_pipeline *pipeline, const char *kind,
                                   const lc_stage *stage, const lc_fact *facts);
#define LC_LOG_EVENT(cx, pipeline, kind, stage, ...) \
    lc_event_add(cx, pipeline, kind, stage, (const lc_fact[]){__VA_ARGS__, {0}})

/* It works in a cancelled job too. A failure is a warning, since the tables are what counts. */
void lc_events_flush(lc_ctx *cx, lc_pipeline *pipeline);
