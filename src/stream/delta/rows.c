/* rows.c: the files between two points of a source, as a dataset. */
#include <stdlib.h>

#include "log/actions.h"
#include "stream/delta/delta.h"
#include "vector/reshape.h"

typedef __typeof__(((lc_ordered_files *)0)->files) file_list;

/* ---- The snapshot ---- */

static void destroy_order(void *block)
{
    lc_ordered_files *self = block;
    lc_drop(self->files.items);
    lc_arena_release(&self->arena);
    lc_drop(self->snapshot);
}

static int compare_files(const void *left, const void *right)
{
    const lc_numbered_file *x = left, *y = right;
    lc_data_file a = lc_file_at(x->files, x->row), b = lc_file_at(y->files, y->row);
    if (a.modified_millis != b.modified_millis)
        return a.modified_millis < b.modified_millis ? -1 : 1;
    return lc_str_compare(a.path, b.path);
}

lc_status lc_delta_list_snapshot(lc_ctx *cx, lc_delta_inlet *self, int64_t version)
{
    SCOPED_BLOCK lc_ordered_files *order = NULL;
    SCOPED_BLOCK lc_snapshot *snapshot = NULL;
    SCOPED_BLOCK lc_files *files = NULL;
    if (self->initial && self->initial->snapshot->version == version &&
        self->initial->definition == self->latest->definition)
        return LC_OK;
    lc_drop_variable(&self->initial);
    TRY(lc_delta_open_version(cx, self, version, &snapshot));
    TRY(lc_delta_check_definition(cx, self, snapshot->definition));
    TRY(LC_ALLOC_OBJECT(cx, destroy_order, &order));
    order->snapshot = lc_retain(snapshot);
    order->definition = self->latest->definition;
    TRY(lc_arena_hold(cx, &order->arena, order->definition));
    TRY(lc_files_open(cx, snapshot, &(lc_files_request){.whole = true}, &files));
    for (;;) {
        SCOPED(lc_batch) batch = {0};
        SCOPED_BLOCK lc_vector *actions = NULL;
        const lc_batch *kept;
        TRY(lc_files_next(cx, files, &batch));
        if (!batch.rows)
            break;
        /* The listing must end with this job, and so its types cannot be borrowed. */
        TRY(lc_vector_retype(cx, batch.columns[LC_FILE_ACTION], &lc_add_type, &actions));
        TRY(lc_files_keep(cx, self->latest, actions, &order->arena, &kept));
        for (size_t row = 0; row < kept->rows; row++)
            TRY(LC_PUSH(cx, &order->files, (lc_numbered_file){kept, row}));
    }
    if (order->files.count)
        qsort(order->files.items, order->files.count, sizeof(lc_numbered_file), compare_files);
    self->initial = LC_MOVE(&order);
    return LC_OK;
}

/* ---- Datasets ---- */

static lc_status of_chosen(lc_ctx *cx, const lc_delta_inlet *self, file_list files, int64_t version,
                           int64_t timestamp, lc_dataset **out)
{
    SCOPED_BLOCK lc_changes *changes = NULL;
    if (!self->reads_feed)
        return lc_dataset_of_chosen(cx, self->latest, files.items, files.count, out);
    TRY(lc_changes_make(cx, self->latest, &changes));
    for (size_t i = 0; i < files.count; i++)
        TRY(LC_ARENA_PUSH(cx, &changes->arena, &changes->list,
                          (lc_change){LC_CHANGE_INSERT, version, timestamp, files.items[i].files,
                                      files.items[i].row}));
    return lc_dataset_of_changes(cx, changes, out);
}

static lc_status of_snapshot(lc_ctx *cx, lc_delta_inlet *self, lc_delta_point from,
                             lc_delta_point to, lc_arena *arena, lc_dataset **out)
{
    int64_t timestamp = 0;
    TRY(lc_delta_list_snapshot(cx, self, from.version));
    TRY(lc_arena_hold(cx, arena, self->initial));
    const file_list *all = &self->initial->files;
    size_t end = to.in_snapshot ? LC_MIN((size_t)to.index, all->count) : all->count;
    size_t first = LC_MIN((size_t)from.index, end);
    if (self->reads_feed)
        TRY(lc_snapshot_timestamp(cx, self->initial->snapshot, &timestamp));
    return of_chosen(cx, self, (file_list){all->items + first, end - first}, from.version,
                     timestamp, out);
}

static lc_status of_appends(lc_ctx *cx, const lc_delta_inlet *self, lc_delta_point from,
                            lc_delta_point to, lc_arena *arena, lc_dataset **out)
{
    file_list chosen = {0};
    for (int64_t version = from.version; version < to.version + (to.index > 0); version++) {
        SCOPED(lc_actions) actions = {0};
        lc_log_file file;
        const lc_batch *files;
        bool takes;
        TRY(lc_delta_read_commit(cx, self, version, &file, &actions));
        TRY(lc_delta_admit(cx, self, version, &actions, &takes));
        if (!takes)
            continue;
        const lc_vector *adds = actions.of[LC_COMMIT_ADDS];
        TRY(lc_files_keep(cx, self->latest, adds, arena, &files));
        size_t end = version == to.version ? LC_MIN((size_t)to.index, adds->length) : adds->length;
        for (size_t row = version == from.version ? (size_t)from.index : 0; row < end; row++)
            if (lc_action_is_change(adds, row))
                TRY(LC_ARENA_PUSH(cx, arena, &chosen, (lc_numbered_file){files, row}));
    }
    return of_chosen(cx, self, chosen, 0, 0, out);
}

static lc_status of_feed(lc_ctx *cx, const lc_delta_inlet *self, lc_delta_point from,
                         lc_delta_point to, lc_dataset **out)
{
    SCOPED_BLOCK lc_changes *changes = NULL;
    TRY(lc_changes_of_versions(cx, self->latest, from.version, to.version - 1, &changes));
    return lc_dataset_of_changes(cx, changes, out);
}

lc_status lc_delta_rows(lc_ctx *cx, lc_delta_inlet *self, lc_delta_point from, lc_delta_point to,
                        lc_arena *arena, const lc_dataset **out)
{
    SCOPED_BLOCK lc_dataset *dataset = NULL;
    TRY(from.in_snapshot ? of_snapshot(cx, self, from, to, arena, &dataset)
        : self->reads_feed && from.version < to.version
            ? of_feed(cx, self, from, to, &dataset)
            : of_appends(cx, self, from, to, arena, &dataset));
    *out = dataset;
    return lc_arena_hold(cx, arena, dataset);
}
