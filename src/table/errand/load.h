/* load.h: loading files on an executor. The driver opens them all, which settles their columns, and
 * defines the table. Each errand then appends some whole files to an excerpt that has none. */
#pragma once

#include "table/errand/errand.h"
#include "table/read_files.h"

typedef struct {
    const lc_text_request *request;
    const lc_loose_files *opened;
} lc_load_errands;

/* For lc_write's `send`, with the above as its state. */
LC_MUST_USE lc_status lc_send_load(lc_ctx *cx, const void *state, lc_edit *edit);
LC_MUST_USE lc_status lc_run_load_errand(lc_ctx *cx, lc_errand_run *run);
