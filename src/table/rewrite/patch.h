/* patch.h: a vector with some of its rows replaced. */
#pragma once

#include "vector/vector.h"

/* Row rows[i] of `vector` becomes row first + i of the flat `values`, which has the same layouts.
 * The rows ascend. A small dictionary stays one, which spares the writer from finding it again.
 * A vector that nothing else holds is changed in place; after a failure it is fit only to drop. */
LC_MUST_USE lc_status lc_vector_patch(lc_ctx *cx, lc_vector **vector, const lc_vector *values,
                                      size_t first, const uint32_t *rows, size_t count);
