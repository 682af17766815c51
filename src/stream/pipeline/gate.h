/* gate.h: a table's expectations, between its query and its files. */
#pragma once

#include "stream/pipeline/pass.h"

/* A block, for the rows of one batch. */
typedef struct lc_gate lc_gate;

/* Binds the expectations of the pass's stage to rows of this schema. */
LC_MUST_USE lc_status lc_gate_open(lc_ctx *cx, lc_pass *pass, const lc_type *rows, lc_gate **out);
/* The rows that get through. Reading them fails at a violation of FAIL UPDATE. */
LC_MUST_USE lc_status lc_gate_apply(lc_ctx *cx, lc_gate *gate, lc_source *rows, lc_source **out);
/* Call it with the outcome of reading them all. It applies the thresholds that fail. */
LC_MUST_USE lc_status lc_gate_close(lc_ctx *cx, lc_gate *gate, lc_status status);

typedef struct {
    int64_t rows, dropped, quarantined;
} lc_gate_counts;
lc_gate_counts lc_gate_count(const lc_gate *gate);
/* The rows for the quarantine. */
LC_MUST_USE lc_status lc_gate_quarantined(lc_ctx *cx, lc_gate *gate, lc_source **out);
/* Once the batch is committed: logs the counts, and applies the thresholds that warn. */
LC_MUST_USE lc_status lc_gate_report(lc_ctx *cx, const lc_gate *gate);

LC_MUST_USE lc_status lc_quarantine_columns(lc_ctx *cx, lc_arena *arena, const lc_stage *stage,
                                            const lc_type *rows, const lc_type **out);
const char *lc_reaction_name(lc_reaction reaction);
