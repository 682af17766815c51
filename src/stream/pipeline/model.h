/* model.h: a pipeline in memory. Stages are its tables and views, a route is one query into a
 * table, and a tap is one stream that a query reads. All live in the pipeline's arena. */
#pragma once

#include "sql/statement/pipeline.h"
#include "stream/flow.h"
#include "stream/pipeline/pipeline.h"
#include "text/errors.h"

typedef struct lc_stage lc_stage;
typedef LC_LIST(lc_stage *) lc_stages;

/* A statement, with where it stands. */
typedef struct {
    const lc_statement *statement;
    const lc_declaration *says;
    const char *file;
    const char *schema; /* the current one there */
    /* What SET has said before it in the file; each is NULL if nothing. */
    const lc_zone *zone;
    const char *ansi;
} lc_passage;
typedef LC_LIST(lc_passage) lc_passages;

enum { LC_MARK_SIZE = 33 };
typedef struct {
    char text[LC_MARK_SIZE];
} lc_mark;

/* A query is linear in each of its streams, so each is a flow of its own: the query with that
 * stream's batch, and no rows for the others. A materialized view has one, without a relation. */
typedef struct {
    const lc_relation *relation;
    lc_stage *source;                 /* or NULL if it is outside the pipeline */
    lc_names path;                    /* of a table, in full */
    lc_mark source_mark, branch_mark; /* what it is known by; see roster.h */
    int64_t number;                   /* of its progress, among those of the route */
    lc_inlet_spec spec;
    const lc_type *schema; /* with _metadata last, if `has_metadata` */
    bool has_metadata;
    bool loses_rescued; /* see lc_inlet */
    bool has_read;      /* a batch; of files, also in an earlier run */
    lc_inlet *inlet;
    lc_flow *flow;
} lc_tap;

typedef struct {
    lc_passage passage;
    const char *name;
    LC_LIST(lc_tap *) taps;
    lc_tap *once; /* of a ONCE flow: its only batch says that the flow has run */
    bool is_over; /* and it has, so its sources may be gone */
    const lc_relation *watermarked;
    const lc_type *schema; /* of its rows; NULL until its sources have told theirs */
} lc_route;

typedef enum {
    LC_STAGE_VIEW,
    LC_STAGE_APPEND,
    LC_STAGE_CDC,
    LC_STAGE_AGGREGATE, /* a streaming table */
    LC_STAGE_MATERIALIZED,
    LC_STAGE_COMPANION, /* a quarantine, or the state of AUTO CDC */
} lc_stage_kind;

typedef enum {
    LC_QUEUED,
    LC_RUNNING,
    LC_CURRENT,
    LC_WAITING,
    LC_FAILED,
    LC_SKIPPED
} lc_stage_state;

struct lc_stage {
    lc_stage_kind kind;
    lc_passage passage; /* a companion has its owner's */
    lc_names path;      /* schema and name, or "delta" and a location */
    const char *name;   /* as users are shown it */
    LC_LIST(lc_route *) routes;
    lc_stage *owner, *quarantine, *cdc_state;
    lc_stages needs;
    lc_names reads; /* for showing */
    enum { LC_UNVISITED, LC_VISITING, LC_VISITED } visit;

    const lc_type *schema; /* that it has or will have; NULL while that is not known */
    const char *strategy;
    char reason[400];

    const char *location;   /* NULL while its schema does not exist */
    const char *generation; /* once it has been set up; see table.h */
    bool must_refresh;
    bool is_misdeclared; /* no table could be as it says */

    /* Of a materialized view. */
    lc_mark source_mark; /* of the table that its tap reads */
    lc_mark mark;        /* of its rows, as they were in `marked_version` */
    int64_t marked_version;
    bool is_open_ended; /* nothing tells when its result changes */

    lc_stage_state state;
    lc_table_status *status;
    lc_error error;
    int64_t due; /* when it is next tried or recomputed, by lc_monotonic_nanos; -1 for never */
    int failures;
    bool has_found_sources; /* a turn of this run has ended without a failure */
};

typedef struct {
    const lc_pipeline_request *request;
    lc_command *command; /* the caller's, for its settings */
    lc_arena *arena;
    const char *name;
    lc_stages stages;                 /* each after those that it needs */
    LC_LIST(lc_snapshot *) snapshots; /* the last seen of each table; a block of blocks */

    bool looks_at_files; /* for their columns, rather than at what its streams have seen */

    char run_id[LC_UUID_SIZE];
    lc_builder events; /* not yet in the event log */
    lc_table_status *statuses;
    size_t status_count;
} lc_pipeline;

/* The declarations in the files. Sets the pipeline's name. */
LC_MUST_USE lc_status lc_pipeline_read(lc_ctx *cx, lc_pipeline *pipeline, lc_passages *out);
/* Reads the files and orders the stages. Set `request` and `command`. */
LC_MUST_USE lc_status lc_pipeline_load(lc_ctx *cx, lc_pipeline *pipeline);
void lc_pipeline_release(lc_pipeline *pipeline);
/* Finds what each stage reads, and orders them. */
LC_MUST_USE lc_status lc_pipeline_link(lc_ctx *cx, lc_pipeline *pipeline);
/* Binds every query without running it. A source that cannot be looked at is left for later. */
LC_MUST_USE lc_status lc_pipeline_check(lc_ctx *cx, lc_pipeline *pipeline);
/* The same for the routes of one stage that have no schema yet. */
LC_MUST_USE lc_status lc_stage_check(lc_ctx *cx, lc_pipeline *pipeline, lc_stage *stage);

/* The stage that a name means where `schema` is current, or NULL. `path` gets the name's full form
 * in the arena. */
LC_MUST_USE lc_status lc_pipeline_find(lc_ctx *cx, const lc_pipeline *pipeline, lc_arena *arena,
                                       const char *schema, const lc_names *name, lc_names *path,
                                       lc_stage **out);
/* The latest version of a table, or NULL. The arena holds it. */
LC_MUST_USE lc_status lc_pipeline_snapshot(lc_ctx *cx, lc_pipeline *pipeline, const char *location,
                                           lc_arena *arena, const lc_snapshot **out);
/* The version that was last seen, borrowed; or NULL. */
const lc_snapshot *lc_pipeline_recall(const lc_pipeline *pipeline, const char *location);
/* Notes a version that was just committed. */
LC_MUST_USE lc_status lc_pipeline_remember(lc_ctx *cx, lc_pipeline *pipeline,
                                           const lc_snapshot *snapshot);

/* The failure for a ${name} without a value. */
lc_status lc_variable_missing(lc_ctx *cx, lc_str name);
/* Says in which file a failure lies. */
lc_status lc_passage_blame(lc_ctx *cx, const lc_passage *passage, lc_status status);
#define LC_REFUSE(cx, passage, ...) \
    lc_failed(lc_passage_blame(     \
        cx, passage, lc_sql_locate(cx, LC_FAIL(cx, __VA_ARGS__), (passage)->statement->name_at)))

/* Such a table has no name in the catalog. */
static inline bool lc_stage_is_private(const lc_stage *stage)
{
    return stage->passage.says->is_private;
}

/* Its batches add to its rows or change some, rather than replace them all. */
static inline bool lc_stage_accumulates(const lc_stage *stage)
{
    return stage->kind == LC_STAGE_APPEND || stage->kind == LC_STAGE_CDC;
}

static inline bool lc_stage_runs(const lc_stage *stage)
{
    return stage->kind != LC_STAGE_VIEW && stage->kind != LC_STAGE_COMPANION;
}
