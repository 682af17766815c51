/* inventory.c: partitions are told apart by value, since writers spell one value in many ways. */
#include "table/optimize/inventory.h"

#include "base/map.h"
#include "log/actions.h"
#include "vector/compare.h"

void lc_inventory_release(lc_inventory *inventory)
{
    for (size_t i = 0; i < inventory->batches.count; i++)
        lc_batch_release(inventory->batches.items[i]);
    lc_drop(inventory->origin);
    lc_arena_release(&inventory->arena);
    *inventory = (lc_inventory){0};
}

static lc_status add_files(lc_ctx *cx, lc_inventory *self, lc_map *numbers, const lc_batch *files)
{
    SCOPED(lc_bytes) key = lc_bytes_make(cx);
    for (size_t row = 0, number; row < files->rows; row++) {
        lc_str text;
        bool is_new;
        key.size = 0;
        for (size_t i = LC_FILE_PARTITIONS; i < files->width; i++) {
            const lc_vector *values = files->columns[i];
            lc_sort_key_add(&key, values, row, (lc_order){0});
            /* -0.0 equals 0.0, but a row must keep the one that it has. */
            if (lc_is_floating(values->type) && !lc_vector_is_null(values, row))
                lc_bytes_add_char(&key,
                                  __builtin_signbit(lc_vector_double(values, row)) ? '-' : '+');
        }
        TRY(lc_bytes_view(cx, &key, &text));
        TRY(lc_map_add(cx, numbers, text, &number, &is_new));
        if (is_new)
            TRY(LC_ARENA_PUSH(cx, &self->arena, &self->partitions, (lc_file_group){0}));
        TRY(LC_ARENA_PUSH(cx, &self->arena, &self->partitions.items[number],
                          (lc_numbered_file){files, row}));
    }
    self->file_count += files->rows;
    return LC_OK;
}

lc_status lc_inventory_take(lc_ctx *cx, const lc_snapshot *snapshot, const lc_expr *predicate,
                            lc_inventory *out)
{
    SCOPED(lc_map) numbers = {0};
    TRY(lc_files_open(cx, snapshot,
                      &(lc_files_request){.predicate = predicate, .records = true, .whole = true},
                      &out->origin));
    for (;;) {
        lc_batch *files;
        TRY(LC_NEW(cx, &out->arena, 1, &files));
        TRY(LC_ARENA_PUSH(cx, &out->arena, &out->batches, files));
        TRY(lc_files_next(cx, out->origin, files));
        if (!files->rows)
            return LC_OK;
        TRY(add_files(cx, out, &numbers, files));
    }
}

double lc_deleted_share(const lc_data_file *file)
{
    if (!file->deletion.storage)
        return 0;
    return file->records > 0 ? LC_MIN((double)file->deletion.cardinality / (double)file->records, 1)
                             : 1;
}

uint64_t lc_live_size(lc_numbered_file file)
{
    lc_data_file facts = lc_file_at(file.files, file.row);
    double share = facts.records > 0 ? LC_MAX(lc_deleted_share(&facts), 0) : 0;
    return (uint64_t)((double)LC_MAX(facts.size, 0) * (1 - share));
}

lc_str lc_file_tag(lc_numbered_file file, const char *key)
{
    const lc_vector *tags = file.files->columns[LC_FILE_ACTION]->children[LC_ADD_TAGS];
    for (size_t i = (size_t)tags->offsets[file.row]; i < (size_t)tags->offsets[file.row + 1]; i++)
        if (lc_str_is(lc_text_or_empty(tags->children[0], i), key))
            return lc_text_or_empty(tags->children[1], i);
    return LC_STR("");
}

lc_str lc_file_clustering_provider(lc_numbered_file file)
{
    return lc_text_or_empty(
        file.files->columns[LC_FILE_ACTION]->children[LC_ADD_CLUSTERING_PROVIDER], file.row);
}
