#include "table/errand/marks.h"

#include "store/location.h"
#include "table/write/files.h"

uint64_t lc_mark_make(lc_ctx *cx)
{
    uint64_t mark;
    lc_random(cx, &mark, sizeof mark);
    return (mark & ~UINT64_C(0xf000)) | 0x4000; /* the UUID's version */
}

bool lc_has_mark(const char *location, uint64_t mark)
{
    char id[LC_UUID_SIZE] = "";
    lc_mark_id(id, mark);
    return mark && strstr(lc_location_name(location), id);
}

static lc_status sweep(lc_ctx *cx, lc_store *store, const char *table, uint64_t mark,
                       const lc_map *kept)
{
    SCOPED(lc_arena) arena = {0};
    lc_entries all = {0};
    lc_names stray = {0};
    TRY(store->list(cx, store, table, (lc_list_options){.recursive = true, .names_only = true},
                    &arena, &all));
    for (size_t i = 0; i < all.count; i++) {
        const char *location;
        if (!lc_has_mark(all.items[i].name, mark))
            continue;
        TRY(lc_location_join(cx, &arena, table, all.items[i].name, &location));
        if (!kept || !lc_map_find(kept, lc_str_of(location), NULL))
            TRY(LC_ARENA_PUSH(cx, &arena, &stray, location));
    }
    return stray.count ? store->remove(cx, store, table, stray.items, stray.count) : LC_OK;
}

void lc_sweep_marked(lc_ctx *cx, lc_store *store, const char *table, uint64_t mark,
                     const lc_map *kept)
{
    lc_job job = {0};
    lc_ctx calm;
    lc_ctx_init(&calm, cx->runtime, &job, true);
    if (sweep(&calm, store, table, mark, kept))
        lc_warn(cx, "files of failed tasks may remain until VACUUM: %s", calm.error.message);
}
