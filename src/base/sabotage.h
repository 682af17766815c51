/* sabotage.h: makes allocations fail, for tests on an engine of one thread. */
#pragma once

#include "base/memory.h"

/* After `spared` more allocations the next one fails, and if the fault `lasts` all that follow. A
 * negative number ends it. Returns whether the previous fault had struck. */
bool lc_memory_sabotage(lc_memory *memory, int64_t spared, bool lasts);
