/* numbering.h: gives numbers to the files that the scans of a dataset come to, and keeps them. */
#pragma once

#include "table/scan/addresses.h"

/* A block, for any number of threads. */
typedef struct lc_numbering lc_numbering;

LC_MUST_USE lc_status lc_numbering_open(lc_ctx *cx, lc_numbering **out);
/* Numbers a batch of whole files, which came from `origin`. Retains both. */
LC_MUST_USE lc_status lc_numbering_add(lc_ctx *cx, lc_numbering *numbering, const lc_files *origin,
                                       const lc_batch *files);
/* Of a file that has been added. */
size_t lc_numbering_find(lc_numbering *numbering, lc_str path);
