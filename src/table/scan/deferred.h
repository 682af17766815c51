/* deferred.h: a whole source as one morsel, which the thread that reads it opens: a small file. */
#pragma once

#include "vector/source.h"

typedef lc_status lc_open_fn(lc_ctx *cx, const void *shared, void *own, lc_source **out);

/* Retains both blocks. */
LC_MUST_USE lc_status lc_morsel_deferred(lc_ctx *cx, lc_open_fn *open, const void *shared,
                                         void *own, lc_morsel **out);
