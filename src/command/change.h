/* change.h: the frame of every statement that changes an existing table. */
#pragma once

#include "command/command.h"

/* The table that a statement names. */
typedef struct {
    lc_table_place place;
    const lc_snapshot *snapshot; /* the planner's arena holds it */
    /* The caller chose this version, by passing it as an input. It may have computed the statement
     * from that version's rows, so a conflict is never answered by running it again. */
    bool is_pinned;
} lc_target;

/* Finds an input that is a snapshot, a path or a table of the catalog, and refuses a view. The
 * statement's queries then see the same version. */
LC_MUST_USE lc_status lc_command_target(lc_ctx *cx, lc_command *command, const lc_names *name,
                                        lc_target *out);

typedef struct {
    const lc_names *name;
    const char *operation; /* for the history, as Delta-Spark names it */
    /* Makes the change on edit->base, and may set command->rows. After a conflict it is called
     * again, on the newer version. It is not called for a repeated idempotent write. */
    lc_status (*attempt)(lc_ctx *cx, lc_command *command, const lc_target *target, lc_edit *edit,
                         void *state);
    void *state;
    bool keeps_input; /* it reads the caller's streams only once, however often it is called */
    bool runs_once;
} lc_table_change;

/* Commits the change, and sets command->written. */
LC_MUST_USE lc_status lc_command_change(lc_ctx *cx, lc_command *command,
                                        const lc_table_change *change);

#define LC_RERUNS_SETTING "lochan.conflictRetries"

/* For a statement that has its own loop: whether to run it again after it ended with `*status`.
 * If so, this has counted the run, paused, and made the command ready. `*runs` starts at 0. */
bool lc_command_runs_again(lc_ctx *cx, lc_command *command, int *runs, lc_status *status);

/* Whether it is the name of an input or a temporary view, which hides any in the catalog. */
bool lc_command_is_local_name(const lc_command *command, const lc_names *name);
