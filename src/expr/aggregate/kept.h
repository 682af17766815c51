/* kept.h: one value of any type, copied into an aggregate's state. A zeroed one is unset. */
#pragma once

#include "vector/builder.h"

typedef struct {
    union {
        int32_t i32;
        int64_t i64;
        double f64;
        lc_view view;
        char bytes[16];
    };
    void *block; /* the bytes of a long string, or a nested value as a vector of one row */
    bool is_set, is_null;
} lc_kept;

void lc_kept_release(lc_kept *self);
/* `from` is flat. */
LC_MUST_USE lc_status lc_kept_set(lc_ctx *cx, lc_kept *self, const lc_vector *from, size_t row);
/* The order of a row relative to the kept value, which is set and not NULL. */
int lc_kept_order(const lc_kept *self, const lc_vector *vector, size_t row);
/* Appends the value; NULL if it is unset. */
LC_MUST_USE lc_status lc_kept_append(lc_ctx *cx, const lc_kept *self, lc_builder *out);
