/* probe.h: joining batches of one side with the table of the other, on one thread. */
#pragma once

#include "exec/join/table.h"

/* Zero it to start. */
typedef struct {
    lc_batch batch;    /* without rows once it has been dealt with */
    uint32_t *scratch; /* holds the five below */
    uint32_t *active;  /* the rows whose chains go on */
    uint32_t *chains, *tags, *theirs, *ours;
    uint8_t *verdicts;
    size_t active_count, capacity, quota;
    size_t leftovers_at;
    bool defers; /* another table follows, so the batch stays and none of it is put out alone */
} lc_join_probe;

void lc_join_probe_release(lc_join_probe *probe);
/* Takes a batch, once the last has been dealt with. */
LC_MUST_USE lc_status lc_join_probe_start(lc_ctx *cx, lc_join_probe *probe,
                                          const lc_join_table *table, lc_batch *batch);
/* Right after that: takes up the verdicts that an earlier table left for the same batch. */
void lc_join_probe_resume(lc_join_probe *probe, const lc_join_table *table,
                          const uint8_t *verdicts);
/* The next rows that come of that batch; none at its end. */
LC_MUST_USE lc_status lc_join_probe_next(lc_ctx *cx, lc_join_probe *probe,
                                         const lc_join_table *table, lc_batch *out);
/* Once every probe has ended: the next of the table's rows that are put out alone. */
LC_MUST_USE lc_status lc_join_leftovers(lc_ctx *cx, lc_join_probe *probe,
                                        const lc_join_table *table, lc_batch *out);
