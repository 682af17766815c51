/* delta.h: what the parts of the Delta source share. */
#pragma once

#include "log/commit_reader.h"
#include "stream/methods.h"
#include "stream/watch.h"
#include "table/scan/addresses.h"

/* Before file `index` of commit `version`; or of that version's snapshot, which comes first. */
typedef struct {
    int64_t version, index;
    bool in_snapshot;
} lc_delta_point;

/* The live files of a version, by time and then path: an order that checkpoints do not change. An
 * immutable block. */
typedef struct {
    const lc_snapshot *snapshot;
    const lc_definition *definition; /* which gave their partition values their types */
    LC_LIST(lc_numbered_file) files;
    lc_arena arena;
} lc_ordered_files;

typedef struct {
    lc_inlet base;
    lc_store *store;
    const char *location;
    int64_t most_files, most_bytes, poll_millis;
    bool ignores_deletes, ignores_changes, skips_changes, reads_feed, allows_renames, allows_drops;
    bool fails_on_loss;
    enum { LC_START_WITH_SNAPSHOT, LC_START_AT, LC_START_AT_LATEST } start;
    lc_as_of start_at;

    lc_snapshot *latest;          /* or NULL */
    int64_t end;                  /* the last version to plan, or -1 */
    const lc_definition *checked; /* which the rows so far were read with; or NULL */
    lc_ordered_files *initial;    /* while a snapshot is being read; else NULL */
    lc_watch *watch;
    bool has_tried_watch;
    lc_arena arena;
} lc_delta_inlet;

enum {
    LC_COMMIT_ADDS,
    LC_COMMIT_REMOVES,
    LC_COMMIT_CDCS,
    LC_COMMIT_PROTOCOLS,
    LC_COMMIT_METADATAS
};

/* ---- commits.c ---- */

/* A version that is no later than `latest`. Fails with the way out if the log has lost it. */
LC_MUST_USE lc_status lc_delta_read_commit(lc_ctx *cx, const lc_delta_inlet *self, int64_t version,
                                           lc_log_file *file, lc_actions *out);
LC_MUST_USE lc_status lc_delta_open_version(lc_ctx *cx, const lc_delta_inlet *self, int64_t version,
                                            lc_snapshot **out);
/* The definition as of a version that is no later than the latest. */
LC_MUST_USE lc_status lc_delta_definition_at(lc_ctx *cx, const lc_delta_inlet *self,
                                             int64_t version, lc_definition **out);
/* Whether the stream takes the files that a commit adds. Fails if it may not pass the commit. */
LC_MUST_USE lc_status lc_delta_admit(lc_ctx *cx, const lc_delta_inlet *self, int64_t version,
                                     const lc_actions *actions, bool *takes);
/* Fails unless a stream that has read with `old` may go on with the latest definition. */
LC_MUST_USE lc_status lc_delta_check_definition(lc_ctx *cx, const lc_delta_inlet *self,
                                                const lc_definition *old);

/* ---- rows.c ---- */

/* Makes `initial` that of this version. */
LC_MUST_USE lc_status lc_delta_list_snapshot(lc_ctx *cx, lc_delta_inlet *self, int64_t version);
/* The rows between two points, with the latest columns. The arena holds them. */
LC_MUST_USE lc_status lc_delta_rows(lc_ctx *cx, lc_delta_inlet *self, lc_delta_point from,
                                    lc_delta_point to, lc_arena *arena, const lc_dataset **out);
