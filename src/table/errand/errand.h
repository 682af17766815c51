/* errand.h: a task that runs in another process, and its outcome, as bytes.
 *
 * An errand holds an excerpt of the table, so its runner reads no log. The runner makes an ordinary
 * edit of that excerpt, and sends back the edit's file actions in place of committing them. Neither
 * holds a credential: the runner reaches the store as its own connection does.
 *
 * All files that a job's errands write have its mark in their names, so that those of attempts
 * which were never heard of again can be found.
 */
#pragma once

#include "log/excerpt.h"
#include "table/edit.h"

LC_ERROR_CLASS(TASK_VERSION_MISMATCH, "0A000", LC_UNSUPPORTED)

typedef enum {
    LC_ERRAND_REGROUP,
    LC_ERRAND_SAMPLE,
    LC_ERRAND_DML,
    LC_ERRAND_LOAD,
    LC_ERRAND_CONVERT,
    LC_ERRAND_AUDIT,
    LC_ERRAND_READ,  /* see reading.h */
    LC_ERRAND_WRITE, /* see writing.h */
    LC_ERRAND_KIND_COUNT,
} lc_errand_kind;

typedef struct {
    lc_errand_kind kind;
    size_t number;         /* in its job */
    lc_file_options files; /* with the job's mark */
    lc_str context;        /* the caller's settings and statement, as the API packs them */
    const char *location;
    int64_t version;
    lc_str excerpt;
    lc_str details; /* as its kind has them */
} lc_errand;

typedef struct {
    uint64_t mark;
    size_t number;
    uint32_t attempt; /* how many came before it, as far as the runner knew */
    lc_names made;    /* the locations of new files */
    lc_names warnings;
    lc_str actions; /* for lc_txn_unpack_files; empty if there was no edit */
    lc_str details;
} lc_outcome;

/* Unpacking refuses another release's bytes, and damaged ones. The result borrows from them. */
LC_MUST_USE lc_status lc_errand_pack(lc_ctx *cx, const lc_errand *errand, lc_bytes *out);
LC_MUST_USE lc_status lc_errand_unpack(lc_ctx *cx, lc_arena *arena, lc_str bytes, lc_errand *out);
LC_MUST_USE lc_status lc_outcome_pack(lc_ctx *cx, const lc_outcome *outcome, lc_bytes *out);
LC_MUST_USE lc_status lc_outcome_unpack(lc_ctx *cx, lc_arena *arena, lc_str bytes, lc_outcome *out);

/* An errand as it is run. */
typedef struct {
    const lc_errand *errand;
    const lc_snapshot *excerpt;
    lc_write_settings settings;
    lc_unpacker details;
    lc_edit edit; /* once it is begun. Releasing it early takes back all that was written */
    lc_bytes reply;
} lc_errand_run;

static inline void lc_errand_run_release(lc_errand_run *run)
{
    lc_edit_release(&run->edit);
    lc_bytes_release(&run->reply);
    lc_drop(run->excerpt);
}

LC_MUST_USE lc_status lc_errand_start(lc_ctx *cx, lc_store *store, const lc_zone *zone,
                                      const lc_errand *errand, lc_errand_run *out);
LC_MUST_USE lc_status lc_errand_begin_edit(lc_ctx *cx, lc_errand_run *run);
/* Packs the outcome, of which the caller sets the attempt and the warnings. The files then stay. */
LC_MUST_USE lc_status lc_errand_finish(lc_ctx *cx, lc_errand_run *run, lc_outcome outcome,
                                       lc_bytes *out);
