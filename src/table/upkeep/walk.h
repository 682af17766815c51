/* walk.h: reading a log in full. Unlike a query, these pass over no damage: what they miss would be
 * taken for garbage. */
#pragma once

#include "log/commit_reader.h"
#include "log/files.h"
#include "log/tail.h"

typedef struct {
    /* Each is given a flat vector of actions that go as far as the deletion vector, or is NULL. */
    lc_status (*live)(lc_ctx *cx, void *state, const lc_vector *adds);
    /* `millis` is the time of the commit, or 0 for a checkpoint's tombstones. */
    lc_status (*removed)(lc_ctx *cx, void *state, const lc_vector *removes, int64_t millis);
    lc_status (*changed)(lc_ctx *cx, void *state, const lc_vector *change_files, int64_t millis);
    lc_status (*added)(lc_ctx *cx, void *state, const lc_vector *adds);
    void *state;
} lc_walker;

/* The live files and the tombstones of a version. Fails if its checksum file counts other files. */
LC_MUST_USE lc_status lc_walk_segment(lc_ctx *cx, const lc_segment *segment,
                                      const lc_definition *definition, const lc_walker *walker);
/* The file actions of some commits, in order: all but `live`. An erased one has none. */
LC_MUST_USE lc_status lc_walk_commits(lc_ctx *cx, const lc_log *log, const lc_log_file *commits,
                                      size_t count, const lc_walker *walker);
/* The first version after commit number `at` that has no commit though a later one has; or -1. */
int64_t lc_listing_gap_after(const lc_listing *listing, size_t at);
/* The snapshot's segment, and every commit up to it that the log still has. A gap is a failure. */
LC_MUST_USE lc_status lc_walk_log(lc_ctx *cx, const lc_snapshot *snapshot, const lc_walker *walker);

/* Calls `visit` for each batch of a snapshot's files, with whole actions and their records. */
typedef lc_status lc_files_fn(lc_ctx *cx, void *state, const lc_batch *files);
LC_MUST_USE lc_status lc_each_files(lc_ctx *cx, const lc_snapshot *snapshot, lc_files_fn *visit,
                                    void *state);

/* Where the data file of an action is, and its deletion vector: NULL if none, or inline. */
typedef struct {
    const char *data, *deletion;
} lc_action_files;
LC_MUST_USE lc_status lc_action_locate(lc_ctx *cx, lc_arena *arena, const char *table,
                                       const lc_vector *actions, size_t row, lc_action_files *out);
