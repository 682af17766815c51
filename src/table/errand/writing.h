/* writing.h: a write whose rows are in another engine's processes.
 *
 * No process lives through all of it, so the plan has all that the others need: the version that it
 * began on, and the table as the write defines it. Any number of parts append to an excerpt of that
 * table, and the commit makes the planned edit again with their files. */
#pragma once

#include "table/errand/errand.h"
#include "table/write/write.h"

/* A write's `replace_where` as text. It has no parameters. */
typedef struct {
    const char *text; /* or NULL */
    unsigned dialect;
} lc_planned_predicate;

/* Borrows from its bytes. */
typedef struct {
    lc_errand errand;
    const char *base_id; /* NULL if there was no table */
    int64_t began_millis;
    lc_write_mode mode;
    bool overwrites_schema;
    lc_planned_predicate predicate;
} lc_write_plan;

/* The write's source gives the columns, and its snapshot is the base. `out` stays empty if the mode
 * is LC_WRITE_IGNORE and there is a table. */
LC_MUST_USE lc_status lc_write_plan_make(lc_ctx *cx, lc_store *store, const lc_write *write,
                                         lc_planned_predicate predicate, lc_bytes *out);
LC_MUST_USE lc_status lc_write_plan_unpack(lc_ctx *cx, lc_arena *arena, lc_str bytes,
                                           lc_write_plan *out);

/* Of `write`, the next two take the predicate, and then the source or else the settings and
 * `replace_partitions`. */
LC_MUST_USE lc_status lc_write_plan_run(lc_ctx *cx, lc_store *store, const lc_write_plan *plan,
                                        const lc_write *write, uint32_t attempt, lc_bytes *outcome);
/* A plan that is committed already changes nothing. If the commit itself fails, and its outcome is
 * known, the files of the parts are deleted. */
LC_MUST_USE lc_status lc_write_plan_commit(lc_ctx *cx, lc_store *store, const lc_write_plan *plan,
                                           const lc_write *write, const lc_str *outcomes,
                                           size_t count, lc_write_result *out);
/* Deletes the files of its parts, unless it is committed. */
LC_MUST_USE lc_status lc_write_plan_abort(lc_ctx *cx, lc_store *store, const lc_write_plan *plan);
