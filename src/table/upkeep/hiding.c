/* hiding.c: a file's writer tells nothing, since its chunks may be copies of another's. */
#include "table/upkeep/hiding.h"

#include "parquet/read/leftovers.h"
#include "store/waiters.h"

typedef struct {
    const lc_snapshot *table;
    const lc_file_group *files;
    bool *hides;
} search;

static lc_status search_file(lc_ctx *cx, void *state, size_t index)
{
    const search *self = state;
    lc_store *store = self->table->store;
    lc_numbered_file numbered = self->files->items[index];
    lc_data_file file = lc_file_at(numbered.files, numbered.row);
    SCOPED(lc_arena) arena = {0};
    SCOPED_BLOCK lc_input *input = NULL;
    SCOPED_BLOCK lc_parquet_file *parquet = NULL;
    const char *location;
    self->hides[index] = file.deletion.storage;
    if (!self->hides[index]) {
        TRY(lc_file_location(cx, &arena, self->table->location, file.path, &location));
        TRY(store->open(cx, store, location, &input));
        TRY(lc_parquet_open(cx, input, &parquet));
        TRY(lc_parquet_has_leftovers(cx, parquet, &self->hides[index]));
    }
    lc_progress_advance(cx, lc_live_size(numbered));
    return LC_OK;
}

lc_status lc_hiding_files_find(lc_ctx *cx, const lc_snapshot *snapshot, lc_hiding_files *out)
{
    SCOPED_BLOCK bool *hides = NULL;
    lc_file_group *files = &out->files;
    TRY(lc_inventory_take(cx, snapshot, NULL, &out->inventory));
    for (size_t i = 0; i < out->inventory.partitions.count; i++) {
        const lc_file_group *partition = &out->inventory.partitions.items[i];
        for (size_t j = 0; j < partition->count; j++) {
            TRY(LC_PUSH(cx, files, partition->items[j]));
            lc_progress_expect(cx, lc_live_size(partition->items[j]));
        }
    }
    size_t count = files->count;
    TRY(LC_ALLOC_ZEROED(cx, count + 1, &hides));
    TRY(lc_for_each_file(cx, snapshot->location, LC_MOST_WAITERS, count, search_file,
                         &(search){snapshot, files, hides}));
    files->count = 0;
    for (size_t i = 0; i < count; i++)
        if (hides[i])
            files->items[files->count++] = files->items[i];
    return LC_OK;
}
