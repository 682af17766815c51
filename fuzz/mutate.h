/* mutate.h: changes to an input that keep its shape, beside libFuzzer's own. */
#pragma once

#include "fuzz.h"

/* `data` has room for `room` bytes. Returns the new size. */
size_t mutate(const fuzz_target *target, char *data, size_t size, size_t room, uint64_t seed);
