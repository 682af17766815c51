/* inventory.c: partitions are told apart by value, since writers spell one value in many ways. */
#include "table/optimize/inventory.h"

#include "log/actions.h"
#include "vector/builder.h"
#include "vector/compare.h"

void lc_inventory_release(lc_inventory *inventory)
{
    for (size_t i = 0; i < inventory->batches.count; i++)
        lc_batch_release(inventory->batches.items[i]);
    lc_drop(inventory->origin);
    lc_arena_release(&inventory->arena);
    *inventory = (lc_inventory){0};
}

lc_status lc_partition_key(lc_ctx *cx, lc_numbered_file file, lc_bytes *buffer, lc_str *out)
{
    buffer->size = 0;
    for (size_t i = LC_FILE_PARTITIONS; i < file.files->width; i++) {
        const lc_vector *values = file.files->columns[i];
        lc_sort_key_add(buffer, values, file.row, (lc_order){0});
        /* -0.0 equals 0.0, but a row must keep the one that it has. */
        if (lc_is_floating(values->type) && !lc_vector_is_null(values, file.row))
            lc_bytes_add_char(buffer,
                              __builtin_signbit(lc_vector_double(values, file.row)) ? '-' : '+');
    }
    return lc_bytes_view(cx, buffer, out);
}

static lc_status add_files(lc_ctx *cx, lc_inventory *self, const lc_map *wanted, lc_map *numbers,
                           const lc_batch *files)
{
    SCOPED(lc_bytes) buffer = lc_bytes_make(cx);
    for (size_t row = 0, number; row < files->rows; row++) {
        lc_numbered_file file = {files, row};
        lc_str key;
        bool is_new;
        TRY(lc_partition_key(cx, file, &buffer, &key));
        if (wanted && !lc_map_find(wanted, key, NULL))
            continue;
        TRY(lc_map_add(cx, numbers, key, &number, &is_new));
        if (is_new)
            TRY(LC_ARENA_PUSH(cx, &self->arena, &self->partitions, (lc_file_group){0}));
        TRY(LC_ARENA_PUSH(cx, &self->arena, &self->partitions.items[number], file));
        self->file_count++;
    }
    return LC_OK;
}

static lc_status replace_by_copy(lc_ctx *cx, lc_vector **vector)
{
    SCOPED_BLOCK lc_vector *old = LC_MOVE(vector);
    SCOPED(lc_builder) copy = {0};
    TRY(lc_builder_init(cx, &copy, old->type));
    TRY(lc_builder_add_rows(cx, &copy, old, 0, old->length));
    return lc_builder_finish(cx, &copy, vector);
}

/* The rest is copied, since its texts can lie in the same buffer. */
static lc_status shed_statistics(lc_ctx *cx, lc_batch *files)
{
    SCOPED_BLOCK lc_vector *whole = LC_MOVE(&files->columns[LC_FILE_ACTION]);
    SCOPED_BLOCK lc_vector *none = NULL;
    lc_vector *members[LC_ADD_FIELD_COUNT];
    TRY(lc_vector_make_nulls(cx, LC_TYPE(LC_STRING), files->rows, &none));
    memcpy(members, whole->children, sizeof members);
    members[LC_ADD_STATS] = none;
    TRY(lc_struct_of(cx, whole->type, files->rows, members, &files->columns[LC_FILE_ACTION]));
    for (size_t i = 0; i < files->width; i++)
        TRY(replace_by_copy(cx, &files->columns[i]));
    return LC_OK;
}

static lc_status take(lc_ctx *cx, const lc_snapshot *snapshot, const lc_expr *predicate,
                      const lc_map *wanted, bool is_lean, lc_inventory *out)
{
    SCOPED(lc_map) numbers = {0};
    TRY(lc_files_open(cx, snapshot,
                      &(lc_files_request){.predicate = predicate, .records = true, .whole = true},
                      &out->origin));
    for (;;) {
        lc_batch *files;
        size_t before = out->file_count;
        TRY(LC_NEW(cx, &out->arena, 1, &files));
        TRY(LC_ARENA_PUSH(cx, &out->arena, &out->batches, files));
        TRY(lc_files_next(cx, out->origin, files));
        if (!files->rows)
            return LC_OK;
        if (is_lean)
            TRY(shed_statistics(cx, files));
        TRY(add_files(cx, out, wanted, &numbers, files));
        if (out->file_count == before)
            lc_batch_release(out->batches.items[--out->batches.count]);
    }
}

lc_status lc_inventory_take(lc_ctx *cx, const lc_snapshot *snapshot, const lc_expr *predicate,
                            lc_inventory *out)
{
    return take(cx, snapshot, predicate, NULL, false, out);
}

lc_status lc_inventory_take_lean(lc_ctx *cx, const lc_snapshot *snapshot, const lc_expr *predicate,
                                 const lc_map *keys, lc_inventory *out)
{
    return take(cx, snapshot, predicate, keys, true, out);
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
