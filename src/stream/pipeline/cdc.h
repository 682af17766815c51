/* cdc.h: AUTO CDC. Changes may come in any order, so a companion table remembers what has come.
 *
 * For SCD type 1 it has each key's latest sequence, that of a delete too. Where a row depends on
 * earlier ones (type 2, and IGNORE NULL UPDATES) it has every change, and the rows of the keys in a
 * batch are worked out anew. It has truncations too, each of which deletes every change that is no
 * later.
 *
 * The merge into the table reads it with the batch already in it, so that merge is the same however
 * often it is tried. It is committed just before the table, when that merge has written its files:
 * a change that the table refuses is not remembered, and can still be filtered out.
 */
#pragma once

#include "stream/pipeline/pass.h"

/* What must stay the same for a table to go on: "SCD type 1 by id". */
LC_MUST_USE lc_status lc_cdc_role(lc_ctx *cx, lc_arena *arena, const lc_cdc_syntax *cdc,
                                  const char **out);
/* The columns of the table and of its companion, for these rows of the pass's route. */
LC_MUST_USE lc_status lc_cdc_columns(lc_ctx *cx, lc_pass *pass, lc_arena *arena,
                                     const lc_type *rows, const lc_type **table,
                                     const lc_type **state);
LC_MUST_USE lc_status lc_cdc_batch(lc_ctx *cx, lc_pass *pass, lc_flow_batch *batch,
                                   lc_source *rows);
