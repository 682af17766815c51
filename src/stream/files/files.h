/* files.h: a folder as a source. */
#pragma once

#include "stream/files/reading.h"

typedef struct {
    lc_inlet base;
    lc_read_rules rules;
    lc_arrivals arrivals;
    int64_t most_files, most_bytes;
    bool skips_existing, was_empty, has_compared_types, expects_loss;
    lc_care care;           /* for the next plan */
    lc_reading *planned;    /* of the last slice, or NULL */
    const char *planned_as; /* its input, in that reading's arena */
    lc_arena arena;
} lc_files_inlet;

/* options.c: fills in all that comes from the specification. */
LC_MUST_USE lc_status lc_files_options_read(lc_ctx *cx, lc_files_inlet *self,
                                            const lc_inlet_spec *spec);
