/* dispatch.h: the driver's side of a job. It cuts errands, has an executor run them a wave at a
 * time, and takes one outcome of each into the edit, in the order in which they were sent.
 *
 * One that is released unfinished deletes every file that its errands wrote.
 */
#pragma once

#include "base/map.h"
#include "table/errand/errand.h"

LC_ERROR_CLASS(TASK_FAILED, "58030", LC_IO)
LC_ERROR_CLASS(UNSUPPORTED_ON_EXECUTOR, "0A000", LC_UNSUPPORTED)

typedef struct lc_dispatch lc_dispatch;

typedef struct lc_executor {
    size_t slots; /* how many errands run at once */
    lc_str context;
    /* Has them all run, and gives the outcomes to lc_dispatch_report. */
    lc_status (*run)(lc_ctx *cx, const struct lc_executor *executor, lc_dispatch *dispatch,
                     const lc_str *errands, size_t count);
} lc_executor;

/* What is done with an errand's outcome. */
typedef struct {
    /* Optional. It must unpack all of the details. */
    lc_status (*take)(lc_ctx *cx, void *state, const lc_outcome *outcome, lc_unpacker *details);
    void *state;
    bool is_interim; /* its files are for later errands, and are deleted at the end */
} lc_receipt;

/* For one thread. It must stay in place, and be released before its edit. */
struct lc_dispatch {
    /* The errand in the making, which the caller fills. */
    lc_bytes excerpt, details;
    uint64_t weight; /* its bytes of input */
    size_t file_count;

    lc_ctx *cx;
    const lc_executor *executor;
    lc_edit *edit; /* NULL if the errands only read */
    lc_store *store;
    lc_errand common;
    size_t definition_size; /* in the excerpt */
    LC_LIST(struct lc_sent_errand) wave;
    size_t wave_size;
    lc_map kept, warnings;
    lc_names interim;
    lc_arena arena;
    bool has_run, has_strays, is_finished;
};

/* For the table as the edit now defines it, on the executor of its settings. */
LC_MUST_USE lc_status lc_dispatch_begin(lc_ctx *cx, lc_edit *edit, lc_dispatch *out);
LC_MUST_USE lc_status lc_dispatch_begin_reading(lc_ctx *cx, const lc_executor *executor,
                                                const lc_snapshot *table, lc_dispatch *out);
void lc_dispatch_release(lc_dispatch *self);

/* The weight at which to end each errand, of work that weighs `total` and can be cut anywhere. */
uint64_t lc_dispatch_share(const lc_dispatch *self, uint64_t total);
/* What a file of this size weighs. */
uint64_t lc_file_weight(int64_t size);
/* And the files of a table that a predicate, as in lc_files_request, can reach. */
LC_MUST_USE lc_status lc_weigh_files(lc_ctx *cx, const lc_snapshot *table,
                                     const struct lc_expr *predicate, uint64_t *out);
/* Adds a row of a batch of files that is whole. */
void lc_dispatch_add_file(lc_dispatch *self, const lc_batch *files, size_t row);
/* Ends the errand in the making. That may run a wave. */
LC_MUST_USE lc_status lc_dispatch_send(lc_ctx *cx, lc_dispatch *self, lc_errand_kind kind,
                                       lc_receipt receipt);
/* Sends all files that a predicate can reach. Every errand gets the present details. */
LC_MUST_USE lc_status lc_dispatch_files(lc_ctx *cx, lc_dispatch *self, const lc_snapshot *table,
                                        const struct lc_expr *predicate, lc_errand_kind kind,
                                        lc_receipt receipt);
/* Runs all that have been sent. */
LC_MUST_USE lc_status lc_dispatch_wait(lc_ctx *cx, lc_dispatch *self);
/* The same, and deletes the files that the edit will not have. */
LC_MUST_USE lc_status lc_dispatch_finish(lc_ctx *cx, lc_dispatch *self);

/* For the executor. Of several outcomes of one errand, the first counts. */
LC_MUST_USE lc_status lc_dispatch_report(lc_ctx *cx, lc_dispatch *self, lc_str outcome);
