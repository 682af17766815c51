#include "table/scan/numbering.h"

#include <pthread.h>

#include "base/map.h"
#include "table/scan/split.h"

struct lc_numbering {
    pthread_mutex_t lock; /* guards the rest */
    lc_map paths;
    LC_LIST(lc_numbered_file) files;
    lc_arena arena;
};

static void numbering_destroy(void *object)
{
    lc_numbering *self = object;
    lc_arena_release(&self->arena);
    lc_map_release(&self->paths);
    lc_drop(self->files.items);
    pthread_mutex_destroy(&self->lock);
}

lc_status lc_numbering_open(lc_ctx *cx, lc_numbering **out)
{
    TRY(LC_ALLOC_OBJECT(cx, numbering_destroy, out));
    pthread_mutex_init(&(*out)->lock, NULL);
    return LC_OK;
}

static lc_status add_files(lc_ctx *cx, lc_numbering *self, const lc_files *origin,
                           const lc_batch *files)
{
    lc_batch *kept;
    if (self->files.count + files->rows > (size_t)(INT64_MAX >> LC_POSITION_BITS))
        return LC_FAIL(cx, LIMIT_EXCEEDED, "one statement cannot change more than %zu files",
                       (size_t)(INT64_MAX >> LC_POSITION_BITS));
    TRY(lc_arena_hold(cx, &self->arena, origin));
    TRY(LC_NEW(cx, &self->arena, 1, &kept));
    TRY(LC_NEW(cx, &self->arena, files->width, &kept->columns));
    kept->rows = files->rows;
    for (; kept->width < files->width; kept->width++) {
        kept->columns[kept->width] = files->columns[kept->width];
        if (kept->columns[kept->width])
            TRY(lc_arena_hold(cx, &self->arena, kept->columns[kept->width]));
    }
    TRY(LC_RESERVE(cx, &self->files, files->rows));
    for (size_t row = 0; row < files->rows; row++) {
        bool is_new;
        TRY(lc_map_add(cx, &self->paths, lc_file_at(files, row).path, NULL, &is_new));
        if (is_new)
            self->files.items[self->files.count++] = (lc_numbered_file){kept, row};
    }
    return LC_OK;
}

lc_status lc_numbering_add(lc_ctx *cx, lc_numbering *numbering, const lc_files *origin,
                           const lc_batch *files)
{
    pthread_mutex_lock(&numbering->lock);
    lc_status status = add_files(cx, numbering, origin, files);
    pthread_mutex_unlock(&numbering->lock);
    return status;
}

size_t lc_numbering_find(lc_numbering *numbering, lc_str path)
{
    size_t number = 0;
    pthread_mutex_lock(&numbering->lock);
    lc_map_find(&numbering->paths, path, &number);
    pthread_mutex_unlock(&numbering->lock);
    return number;
}

size_t lc_addressed_count(const lc_dataset *dataset)
{
    lc_numbering *self = ((const lc_dataset_core *)dataset)->numbering;
    pthread_mutex_lock(&self->lock);
    size_t count = self->files.count;
    pthread_mutex_unlock(&self->lock);
    return count;
}

lc_numbered_file lc_addressed_file(const lc_dataset *dataset, size_t number)
{
    lc_numbering *self = ((const lc_dataset_core *)dataset)->numbering;
    pthread_mutex_lock(&self->lock);
    lc_numbered_file file = self->files.items[number];
    pthread_mutex_unlock(&self->lock);
    return file;
}
