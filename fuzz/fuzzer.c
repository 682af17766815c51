/* fuzzer.c: what libFuzzer calls. Usage: fuzzer --target=NAME [libFuzzer's flags and folders] */
#include "mutate.h"

#include <stdio.h>
#include <stdlib.h>

int LLVMFuzzerInitialize(const int *count, char ***arguments);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);

static const fuzz_target *target;

int LLVMFuzzerInitialize(const int *count, char ***arguments)
{
    static const char flag[] = "--target=";
    for (int i = 1; i < *count; i++)
        if (lc_str_starts_with(lc_str_of((*arguments)[i]), flag))
            target = fuzz_target_named((*arguments)[i] + strlen(flag));
    if (!target) {
        (void)fputs("Name a target with --target=NAME.\n", stderr);
        exit(2);
    }
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_run(target, (lc_str){(const char *)data, size});
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    return mutate(target, (char *)data, size, LC_MAX(LC_MIN(room, target->longest), size), seed);
}
