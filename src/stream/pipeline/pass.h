/* pass.h: one go at a route's query, for a batch or only for a look. It binds the query as any
 * other, but decides what its tables and streams stand for. */
#pragma once

#include "plan/bind/bind.h"
#include "stream/pipeline/model.h"

/* A scan that the query has. */
typedef struct {
    const lc_scan_target *target;
    lc_stage *stage;             /* or NULL */
    const lc_snapshot *snapshot; /* NULL for a stream, and for a table that is only planned */
    bool is_stream, is_latest;
} lc_seen;

/* Which of the batch's rows the tap gives. Only a change feed has removed ones. */
typedef enum { LC_ADDED_ROWS, LC_REMOVED_ROWS, LC_NO_ROWS } lc_batch_part;

typedef struct {
    const char *location;
    int64_t version;
} lc_pin;
typedef LC_LIST(lc_pin) lc_pins;

#define LC_NO_WATERMARK INT64_MIN

/* It must stay in place. */
typedef struct {
    lc_command command; /* first, so that the planner leads here */
    lc_environment environment;
    lc_arena arena;
    lc_pipeline *pipeline;
    lc_stage *stage;
    lc_route *route;

    /* Set before binding. */
    bool is_dry; /* the pipeline's tables are taken to be as planned, and empty */
    lc_tap *tap;
    lc_named_input input; /* the tap's batch */
    lc_batch_part part;
    int64_t watermark; /* rows before it are left out */
    lc_pins pins;      /* versions to read instead of the latest */
    LC_LIST(struct {
        const char *name;
        lc_scope scope;
    }) scopes; /* more names for plans */

    /* What the last binding met. */
    LC_LIST(lc_seen) seen;
    lc_names texts; /* of the views */
    bool reads_clock;
    lc_plan *timed;                      /* the watermarked relation, late rows and all */
    const lc_expr *event_time, *is_late; /* over that */
    int64_t delay;

    int64_t started, late_rows;
} lc_pass;

/* `stage` and `route` may be NULL, for a pass that only writes. */
void lc_pass_begin(lc_ctx *cx, lc_pipeline *pipeline, lc_stage *stage, lc_route *route,
                   lc_pass *out);
void lc_pass_release(lc_pass *pass);

/* Binds the route's query, afresh each time. */
LC_MUST_USE lc_status lc_pass_bind(lc_ctx *cx, lc_pass *pass, lc_scope *out);
LC_MUST_USE lc_status lc_pass_open(lc_ctx *cx, lc_pass *pass, const lc_scope *scope,
                                   lc_source **out);
/* Reads all the rows, and gives them for any number of readers. `count` may be NULL. */
LC_MUST_USE lc_status lc_pass_keep(lc_ctx *cx, lc_pass *pass, lc_source *rows, lc_one_shot **out,
                                   int64_t *count);
/* The same for a query, whose scope then stands for the rows that were kept. */
LC_MUST_USE lc_status lc_pass_settle(lc_ctx *cx, lc_pass *pass, lc_scope *scope, lc_one_shot **out,
                                     int64_t *count);
/* Binds our own SQL, which may use `scopes` and the environment's inputs. */
LC_MUST_USE lc_status lc_pass_bind_sql(lc_ctx *cx, lc_pass *pass, lc_bytes *sql, lc_scope *out);
LC_MUST_USE lc_status lc_pass_name_scope(lc_ctx *cx, lc_pass *pass, const char *name,
                                         const lc_scope *scope);

/* A digest of all that the last binding depends on, but for its streams; and of `more`. */
LC_MUST_USE lc_status lc_pass_mark(lc_ctx *cx, const lc_pass *pass, const char *more, lc_mark *out);
lc_mark lc_mark_of(lc_str text);

/* ---- Taps (tap.c) ---- */

/* Checks the tap's options, and finds its columns. */
LC_MUST_USE lc_status lc_tap_check(lc_ctx *cx, lc_pass *pass, lc_tap *tap);
/* Opens its flow into the stage's table, unless that is open. */
LC_MUST_USE lc_status lc_tap_open(lc_ctx *cx, lc_pass *pass, lc_tap *tap);
/* Fails unless its source can go on from the progress that has its number. */
LC_MUST_USE lc_status lc_tap_check_progress(lc_ctx *cx, lc_pass *pass, const lc_route *route,
                                            lc_tap *tap, const lc_snapshot *sink);
/* Asks the same of another number. The tap need not have been checked. */
LC_MUST_USE lc_status lc_tap_try_progress(lc_ctx *cx, lc_pass *pass, const lc_route *route,
                                          const lc_tap *tap, int64_t number,
                                          const lc_snapshot *sink, bool *suits);
/* Gives it the columns of its next batch, or else of its last. */
LC_MUST_USE lc_status lc_tap_look_ahead(lc_ctx *cx, lc_pass *pass, lc_tap *tap);
/* The name of the flow that has a tap's progress. A negative number is for a route's `once`. */
LC_MUST_USE lc_status lc_progress_name(lc_ctx *cx, lc_arena *arena, const char *route,
                                       int64_t number, const lc_snapshot *sink, const char **out);
void lc_tap_close(lc_tap *tap);
void lc_stage_close_taps(const lc_stage *stage);
/* Sets `is_over` of a ONCE flow. It needs no more of the pipeline than the stage's location. */
LC_MUST_USE lc_status lc_route_check_once(lc_ctx *cx, lc_pipeline *pipeline, lc_stage *stage,
                                          lc_route *route);
/* These columns, and then others. */
LC_MUST_USE lc_status lc_schema_extend(lc_ctx *cx, lc_arena *arena, const lc_type *schema,
                                       const lc_field *more, size_t count, const lc_type **out);
/* The same with the _metadata of a table, unless a column has that name. */
LC_MUST_USE lc_status lc_schema_add_metadata(lc_ctx *cx, lc_arena *arena, const lc_type **schema,
                                             bool *added);

/* ---- How a query depends on its streams (shape.c) ---- */

typedef struct {
    lc_plan *aggregate;   /* the lowest one that all their rows go through; or NULL */
    const char *obstacle; /* why the query cannot be run batch by batch; or NULL */
    const char *one_way;  /* an aggregate that rows cannot be taken out of again; or NULL */
} lc_shape;

LC_MUST_USE lc_status lc_shape_of(lc_ctx *cx, lc_pass *pass, lc_plan *root, lc_shape *out);
/* What besides the versions of its tables can change the query's result; or NULL. */
const char *lc_open_end_of(const lc_pass *pass, lc_plan *root);
