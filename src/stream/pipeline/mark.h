/* mark.h: the commits of a table that is overwritten say what its rows were made from. */
#pragma once

#include "stream/pipeline/pass.h"

#define LC_MARK_KEY "pipelineMark"

/* Sets the stage's mark to that of the last commit that changed the rows or the definition; empty
 * if it has none. */
LC_MUST_USE lc_status lc_mark_read(lc_ctx *cx, lc_pass *pass, const lc_snapshot *table);
