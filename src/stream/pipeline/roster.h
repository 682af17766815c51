/* roster.h: which progress is which stream's.
 *
 * A stream's progress is stored under its flow's name and a number. The table's property
 * LC_ROSTER says what each number stood for when the table was last set up:
 *
 *     {"format":1,"streams":[{"flow":…,"number":0,"source":…,"branch":…,"sequence":…,"gone":true},…]}
 *
 * "source" and "branch" are digests of what the stream reads and of the SELECT that it stands in,
 * "sequence" is the outline of AUTO CDC's SEQUENCE BY, and a stream that is "gone" has left the
 * pipeline. The streams of a flow that the property lacks are numbered in their order.
 */
#pragma once

#include "stream/pipeline/pass.h"

#define LC_ROSTER "lochan.pipeline.streams"

/* Numbers the taps of the pass's stage, to go on in `table`; or if that is NULL, to start. Fails if
 * that would take a guess, or if AUTO CDC would compare one sequence with another. */
LC_MUST_USE lc_status lc_roster_match(lc_ctx *cx, lc_pass *pass, const lc_snapshot *table);
/* Warns of a flow that seems to be an old one under a new name. */
LC_MUST_USE lc_status lc_roster_warn(lc_ctx *cx, lc_pass *pass, const lc_snapshot *table);
/* lc_roster_match, and sets the property, once each source has accepted progress that is new to it.
 */
LC_MUST_USE lc_status lc_roster_put(lc_ctx *cx, lc_pass *pass, const lc_snapshot *table,
                                    lc_pairs *properties);

/* Writes an expression without its spelling, its casts, its fallbacks for NULL and the qualifier,
 * which may be NULL. It is stored, so it must not change. */
void lc_syntax_outline(lc_bytes *out, const lc_syntax *node, const char *qualifier);
/* The digest of a query's words, up to its end or a UNION. */
LC_MUST_USE lc_status lc_branch_mark(lc_ctx *cx, const lc_query *query, lc_mark *out);
