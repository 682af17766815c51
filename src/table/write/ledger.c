/* ledger.c: a file is synced long after it was written, when the disk has mostly caught up. */
#include "table/write/ledger.h"

#include <limits.h>
#include <stdio.h>
#include <sys/resource.h>

#include "base/pool.h"
#include "log/partition.h"
#include "log/properties.h"
#include "store/waiters.h"

size_t lc_most_open_files(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0)
        return 32;
    return (size_t)LC_MAX(LC_MIN(limit.rlim_cur / 8, 256), 2);
}

static void drop_unsynced(lc_ledger *ledger)
{
    while (ledger->unsynced.count > 0)
        lc_drop(ledger->unsynced.items[--ledger->unsynced.count]);
}

void lc_ledger_release(lc_ledger *ledger)
{
    for (size_t i = 0; i < ledger->series.count; i++)
        lc_series_release(&ledger->series.items[i]);
    drop_unsynced(ledger);
    lc_drop(ledger->series.items);
    lc_drop(ledger->unsynced.items);
    lc_arena_release(&ledger->arena);
}

static void add_random_folder(lc_ctx *cx, int64_t length, lc_bytes *out)
{
    static const char letters[] = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    uint8_t random[64];
    size_t size = (size_t)LC_MAX(LC_MIN(length, (int64_t)sizeof random), 1);
    lc_random(cx, random, size);
    for (size_t i = 0; i < size; i++)
        lc_bytes_add_char(out, letters[random[i] % (sizeof letters - 1)]);
    lc_bytes_add_char(out, '/');
}

lc_status lc_ledger_add_series(lc_ctx *cx, lc_ledger *ledger, const lc_batch *keys, size_t row)
{
    lc_series series = {&ledger->plan, "", ledger->series.count};
    SCOPED(lc_bytes) folder = lc_bytes_make(cx);
    if (ledger->plan.format.kind == LC_FILES_OF_CHANGES)
        lc_bytes_add_text(&folder, "_change_data/");
    size_t start = folder.size;
    const lc_metadata *metadata = &ledger->plan.format.definition->metadata;
    if (keys)
        TRY(lc_partition_folder(cx, ledger->plan.format.definition, keys, row, &folder));
    if (lc_property_flag(metadata, "delta.randomizeFilePrefixes", false)) {
        folder.size = LC_MIN(folder.size, start);
        add_random_folder(cx, lc_property_number(metadata, "delta.randomPrefixLength", 2), &folder);
    }
    TRY(lc_bytes_keep(cx, &folder, &ledger->arena, &series.folder));
    return LC_PUSH(cx, &ledger->series, series);
}

static lc_status finish_output(lc_ctx *cx, void *outputs, size_t index)
{
    lc_output *output = ((lc_output **)outputs)[index];
    return output->finish(cx, output);
}

static lc_status finish_oldest(lc_ctx *cx, lc_ledger *ledger, size_t count)
{
    lc_output **outputs = ledger->unsynced.items;
    if (count == 0)
        return LC_OK;
    TRY(lc_for_each_sync(cx, ledger->plan.location, count, finish_output, outputs));
    for (size_t i = 0; i < count; i++)
        lc_drop(outputs[i]);
    ledger->unsynced.count -= count;
    memmove(outputs, outputs + count, ledger->unsynced.count * sizeof *outputs);
    return LC_OK;
}

lc_status lc_ledger_report(lc_ctx *cx, lc_ledger *ledger, size_t number, const lc_batch *keys,
                           size_t row)
{
    lc_series *series = &ledger->series.items[number];
    if (series->ended.count == 0)
        return LC_OK;
    for (size_t i = 0; i < series->ended.count; i++) {
        const lc_ended_file *ended = &series->ended.items[i];
        lc_new_file file = {.name = ended->name,
                            .size = (int64_t)ended->output->size,
                            .partition = keys,
                            .partition_row = row,
                            .schema = ledger->plan.format.schema,
                            .summary = &ended->summary};
        TRY(ledger->on_file(cx, ledger->state, &file));
        if (!ended->is_durable)
            TRY(LC_PUSH(cx, &ledger->unsynced, lc_retain(ended->output)));
    }
    lc_series_forget_ended(series);
    size_t most = lc_most_open_files(), count = ledger->unsynced.count;
    return finish_oldest(cx, ledger, count > most ? count - most / 2 : 0);
}

typedef struct {
    const lc_series_plan *plan;
    lc_names locations;
} new_names;

static lc_status sync_share(lc_ctx *cx, void *state, size_t index)
{
    const new_names *self = state;
    lc_store *store = self->plan->store;
    size_t first = self->locations.count * index / LC_MANY_SYNCS;
    size_t end = self->locations.count * (index + 1) / LC_MANY_SYNCS;
    return store->sync(cx, store, self->plan->location, self->locations.items + first, end - first);
}

lc_status lc_ledger_sync(lc_ctx *cx, lc_ledger *ledger)
{
    TRY(finish_oldest(cx, ledger, ledger->unsynced.count));
    lc_names locations = {0};
    for (size_t i = 0; i < ledger->series.count; i++)
        for (size_t file = 0; file < ledger->series.items[i].locations.count; file++)
            TRY(LC_ARENA_PUSH(cx, &ledger->arena, &locations,
                              ledger->series.items[i].locations.items[file]));
    lc_store *store = ledger->plan.store;
    /* Each share syncs the table's own folder again, so only many folders are worth sharing out. */
    if (ledger->series.count >= 4 * (size_t)LC_MANY_SYNCS && *ledger->plan.location == '/')
        return lc_for_each_sync(cx, ledger->plan.location, LC_MANY_SYNCS, sync_share,
                                &(new_names){&ledger->plan, locations});
    return store->sync(cx, store, ledger->plan.location, locations.items, locations.count);
}

static lc_status remove_series(lc_ctx *cx, const lc_series_plan *plan, const lc_series *series)
{
    char outermost[PATH_MAX];
    if (!series->folder) /* it never began a file */
        return LC_OK;
    snprintf(outermost, sizeof outermost, "%s/%.*s", plan->location,
             (int)strcspn(series->folder, "/"), series->folder);
    return plan->store->remove(cx, plan->store, *series->folder ? outermost : NULL,
                               (const char *const *)series->locations.items,
                               series->locations.count);
}

void lc_ledger_abandon(lc_ctx *cx, lc_ledger *ledger)
{
    lc_error cause = cx->error;
    drop_unsynced(ledger);
    for (size_t i = 0; i < ledger->series.count; i++)
        lc_series_stop(&ledger->series.items[i]);
    bool has_warned = false;
    for (size_t i = 0; i < ledger->series.count; i++) {
        if (remove_series(cx, &ledger->plan, &ledger->series.items[i]) && !has_warned) {
            lc_warn(cx, "files of a failed write remain until VACUUM: %s", cx->error.message);
            has_warned = true;
        }
    }
    cx->error = cause;
}
