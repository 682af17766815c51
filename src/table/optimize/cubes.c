/* cubes.c: which files to cluster. A cube is the files that one run has clustered together.
 *
 * New rows make a new cube, which takes in each old one that is under twice its size. Cubes thus
 * grow geometrically: there are few, and a row is rewritten only a logarithmic number of times.
 */
#include <stdlib.h>

#include "base/map.h"
#include "table/optimize/optimize.h"

/* Delta-Spark's sizes: it leaves cubes of the first alone, and aims at the second. */
static const uint64_t finished_size = UINT64_C(100) << 30, largest_size = UINT64_C(150) << 30;

typedef struct {
    lc_file_group files;
    uint64_t size, live_size;
    bool is_stale; /* clustered by other columns, or by other means */
} cube;
typedef LC_LIST(cube) cubes;

/* The first is not a cube, but the files that are in none. */
static lc_status find_cubes(lc_ctx *cx, lc_arena *arena, const char *columns_tag,
                            const lc_file_group *files, cubes *out)
{
    SCOPED(lc_map) numbers = {0};
    TRY(lc_map_add(cx, &numbers, LC_STR(""), NULL, NULL));
    TRY(LC_ARENA_PUSH(cx, arena, out, (cube){0}));
    for (size_t i = 0, number; i < files->count; i++) {
        lc_numbered_file file = files->items[i];
        lc_str provider = lc_file_clustering_provider(file);
        lc_str id = lc_file_tag(file, LC_CUBE_ID_TAG);
        bool is_new;
        TRY(lc_map_add(cx, &numbers, id.size && provider.size ? id : LC_STR(""), &number, &is_new));
        if (is_new)
            TRY(LC_ARENA_PUSH(cx, arena, out,
                              (cube){.is_stale = !lc_str_is(provider, "liquid") ||
                                                 !lc_str_is(lc_file_tag(file, LC_CUBE_COLUMNS_TAG),
                                                            columns_tag)}));
        cube *home = &out->items[number];
        home->size += (uint64_t)lc_file_at(file.files, file.row).size;
        home->live_size += lc_live_size(file);
        TRY(LC_ARENA_PUSH(cx, arena, &home->files, file));
    }
    return LC_OK;
}

static int compare_sizes(const void *left, const void *right)
{
    uint64_t a = ((const cube *)left)->live_size, b = ((const cube *)right)->live_size;
    return (a > b) - (a < b);
}

static bool needs_work(const lc_optimization *request, const cube *old)
{
    if (old->is_stale)
        return request->is_full;
    return (double)old->live_size < (1 - request->deleted_share) * (double)old->size;
}

static lc_status add_bins(lc_ctx *cx, lc_arena *arena, const lc_file_group *files, lc_bins *out)
{
    for (size_t first = 0, end = 0; first < files->count; first = end) {
        for (uint64_t size = 0; end < files->count && size < largest_size; end++)
            size += lc_live_size(files->items[end]);
        TRY(LC_ARENA_PUSH(cx, arena, out, (lc_bin){files->items + first, end - first}));
    }
    return LC_OK;
}

lc_status lc_choose_cubes(lc_ctx *cx, lc_arena *arena, const lc_optimization *request,
                          const char *columns_tag, const lc_file_group *files, lc_bins *out)
{
    cubes all = {0};
    TRY(find_cubes(cx, arena, columns_tag, files, &all));
    qsort(all.items + 1, all.count - 1, sizeof *all.items, compare_sizes);
    cube chosen = all.items[0];
    bool is_needed = chosen.files.count > 0;
    for (size_t i = 1, taken = 0; i < all.count; i++) {
        const cube *old = &all.items[i];
        bool is_small = old->live_size < LC_MAX(2 * chosen.live_size, request->small_size);
        bool joins = !old->is_stale && old->size < finished_size && (is_small || request->is_full);
        if (!joins && !needs_work(request, old))
            continue;
        is_needed |= taken++ || needs_work(request, old);
        chosen.live_size += old->live_size;
        for (size_t j = 0; j < old->files.count; j++)
            TRY(LC_ARENA_PUSH(cx, arena, &chosen.files, old->files.items[j]));
    }
    return is_needed ? add_bins(cx, arena, &chosen.files, out) : LC_OK;
}
