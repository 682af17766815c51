/* disk_budget.h: the bytes that an engine's temporary files may take together. */
#pragma once

#include "base/ctx.h"

typedef struct {
    uint64_t limit; /* 0 for none; set before any work starts */
    atomic_uint_fast64_t used;
} lc_disk_budget;

/* It lives as long as any block of this memory. */
lc_disk_budget *lc_disk_budget_of(lc_memory *memory);
