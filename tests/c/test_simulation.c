/* Simulated histories (stage.h) of one table, of the catalog and of streams.
 *
 * LOCHAN_HISTORIES says how many to run, from the seed LOCHAN_SEED on. Its last digit chooses the
 * kind, so LOCHAN_SEED_GAP=10 keeps to one. */
#include <inttypes.h>

#include "model.h"
#include "stage.h"
#include "support.h"

static void run_history(uint64_t seed)
{
    if (seed % 10 < 2)
        run_stream_history(seed);
    else if (seed % 10 < 6)
        run_catalog_history(seed);
    else
        run_table_history(seed);
}

static void every_history_is_serial(void **state)
{
    (void)state;
    uint64_t first = number_from_environment("LOCHAN_SEED", 1);
    uint64_t count = number_from_environment("LOCHAN_HISTORIES", 200);
    uint64_t gap = number_from_environment("LOCHAN_SEED_GAP", 1);
    for (uint64_t seed = first; seed < first + count * gap; seed += gap)
        run_history(seed);
    const tally *all = &stage_tally;
    print_message("%" PRIu64 " histories: %" PRIu64 " statements and runs, %" PRIu64
                  " commits, %" PRIu64 " faults, %" PRIu64 " power cuts\n",
                  all->histories, all->actions, all->commits, all->faults, all->power_cuts);
    assert_true(count < 10 || all->commits > 3 * count);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_history_is_serial)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
