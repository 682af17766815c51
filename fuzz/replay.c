/* replay.c: runs the targets without libFuzzer.
 *
 *     replay                       every target, on its seeds and its saved inputs
 *     replay NAME [FILE...]        one target, on those or on these files
 *     replay --seeds NAME FOLDER   writes the target's seeds there
 *     replay --list
 */
#include "fuzz.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    lc_str *items; /* each from malloc, with no byte to spare */
    size_t count;
} input_list;

static void keep(void *list, lc_str input)
{
    input_list *self = list;
    char *copy = malloc(LC_MAX(input.size, 1));
    lc_str *longer = realloc(self->items, (self->count + 1) * sizeof *longer);
    CHECK(copy && longer);
    self->items = longer;
    self->items[self->count++] = (lc_str){memcpy(copy, input.data, input.size), input.size};
}

static void input_list_release(input_list *self)
{
    while (self->count)
        free((char *)self->items[--self->count].data);
    free(self->items);
}

static void replay_file(const fuzz_target *target, const char *path)
{
    static char bytes[1 << 20];
    SCOPED(input_list) one = {0};
    FILE *file = fopen(path, "rb");
    (void)fprintf(stderr, "%s\n", path);
    CHECK(file);
    keep(&one, (lc_str){bytes, fread(bytes, 1, sizeof bytes, file)});
    (void)fclose(file);
    fuzz_run(target, *one.items);
}

static void write_seeds(const fuzz_target *target, const char *folder)
{
    SCOPED(input_list) seeds = {0};
    fuzz_seed(target, keep, &seeds);
    for (size_t i = 0; i < seeds.count; i++) {
        char path[4096];
        (void)snprintf(path, sizeof path, "%s/seed-%zu", folder, i);
        FILE *file = fopen(path, "wb");
        CHECK(file);
        CHECK(fwrite(seeds.items[i].data, 1, seeds.items[i].size, file) == seeds.items[i].size);
        CHECK(fclose(file) == 0);
    }
}

static void replay_all(const fuzz_target *target)
{
    SCOPED(input_list) seeds = {0};
    size_t accepted = 0;
    fuzz_seed(target, keep, &seeds);
    for (size_t i = 0; i < seeds.count; i++)
        accepted += fuzz_run(target, seeds.items[i]);
    (void)fprintf(stderr, "%s: %zu of %zu seeds are accepted\n", target->name, accepted,
                  seeds.count);
    /* Otherwise the fuzzer would get no further than the first check. */
    CHECK(2 * accepted > seeds.count);

    char pattern[4096];
    glob_t saved = {0};
    (void)snprintf(pattern, sizeof pattern, PROJECT_FOLDER "/fuzz/inputs/%s/*", target->name);
    if (glob(pattern, 0, NULL, &saved) == 0)
        for (size_t i = 0; i < saved.gl_pathc; i++)
            replay_file(target, saved.gl_pathv[i]);
    globfree(&saved);
}

int main(int count, char **arguments)
{
    if (count == 4 && strcmp(arguments[1], "--seeds") == 0) {
        write_seeds(fuzz_target_named(arguments[2]), arguments[3]);
    } else if (count == 2 && strcmp(arguments[1], "--list") == 0) {
        for (const fuzz_target *const *target = fuzz_targets; *target; target++)
            puts((*target)->name);
    } else if (count == 2) {
        replay_all(fuzz_target_named(arguments[1]));
    } else if (count > 2) {
        for (int i = 2; i < count; i++)
            replay_file(fuzz_target_named(arguments[1]), arguments[i]);
    } else {
        for (const fuzz_target *const *target = fuzz_targets; *target; target++)
            replay_all(*target);
    }
    return 0;
}
