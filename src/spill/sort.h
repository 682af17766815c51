/* sort.h: a stable sort of more rows than fit in memory. */
#pragma once

#include "vector/compare.h"
#include "vector/source.h"

/* The input's last `key_count` columns are the keys. The output has the first `output->field_count`
 * columns, which may take in some of the keys. */
typedef struct {
    const lc_type *output;
    const lc_order *orders;
    size_t key_count;
    uint64_t limit;      /* only so many rows are wanted; UINT64_MAX for all */
    bool is_one_of_many; /* each thread may have such a sort under way */
} lc_sort;

/* Retains the input, and reads all of it when the first morsel is asked for. Borrows `orders`. */
LC_MUST_USE lc_status lc_sort_open(lc_ctx *cx, lc_source *input, const lc_sort *sort,
                                   lc_source **out);
