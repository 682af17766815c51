/* swept.h: a statement of each kind, and the warehouse that they start from. */
#pragma once

#include "model.h"

typedef struct {
    /* SQL; or "load", "stream" or "pipeline", for a call of those. */
    const char *text;
    /* A query whose answer, or failure, tells whether it has happened. Optional. */
    const char *probe;
    bool has_stages; /* it is more than one commit, so a failure can leave it half done */
    /* What finishes it then; by default, the statement itself. */
    const char *remedy;
} swept;

extern const swept other_statements[];
extern const size_t other_statement_count;

/* Either the table t, which is due for a checkpoint; or what the other statements need: the tables
 * u, copied, sink and src, a view, a schema, files and a pipeline. All files are old. */
world swept_world(unsigned features, bool has_others);
lochan_status swept_run(party *by, const char *text);
