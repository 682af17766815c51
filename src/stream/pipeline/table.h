/* table.h: a stage's Delta table.
 *
 * Two properties say what a pipeline has made of it. Its role is how its rows came to be, so that a
 * table is never continued in another way than it was begun. Its generation is part of the name of
 * each of its flows, so a full refresh is one commit: no rows, and a new generation. A companion
 * whose generation is not its owner's is emptied before it is used.
 */
#pragma once

#include "stream/pipeline/pass.h"

/* NULL if no pipeline has made the table. */
const char *lc_table_generation(const lc_snapshot *snapshot);

/* The keys of AUTO CDC may come in any order. */
bool lc_same_role(const char *a, const char *b);

/* Creates the stage's table and its companions, or brings them in line with the declaration. */
LC_MUST_USE lc_status lc_table_set_up(lc_ctx *cx, lc_pipeline *pipeline, lc_stage *stage);
/* Fails if setting up would, or a full refresh, and warns of what it would leave as it is. Writes
 * nothing. */
LC_MUST_USE lc_status lc_table_check(lc_ctx *cx, lc_pass *pass, lc_stage *stage);
/* Empties it for a full refresh, if it exists. */
LC_MUST_USE lc_status lc_table_reset(lc_ctx *cx, lc_pipeline *pipeline, lc_stage *stage);
/* Of a table that has been set up. Fails if it is not that generation any more. */
LC_MUST_USE lc_status lc_table_latest_of(lc_ctx *cx, lc_pass *pass, const lc_stage *stage,
                                         const lc_snapshot **out);
LC_MUST_USE lc_status lc_table_check_generation(lc_ctx *cx, const lc_stage *stage,
                                                const lc_snapshot *snapshot);

/* The columns of a table for these rows: the declared ones, if there are any. */
LC_MUST_USE lc_status lc_table_columns(lc_ctx *cx, lc_arena *arena, const lc_stage *stage,
                                       const lc_type *rows, const lc_type **out);
