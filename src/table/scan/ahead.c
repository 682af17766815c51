/* ahead.c: two rings. */
#include "table/scan/ahead.h"

enum {
    FIRST_BYTES = 16 << 20,
    BYTES_FOR_A_THREAD = 16 << 20, /* about what it reads during one slow round trip */
    GROWTH = 3,
    BYTES_OF_A_SPLIT = 256 << 10, /* at most */
};

void lc_ahead_release(lc_ahead *ahead)
{
    while (ahead->morsel_count)
        lc_drop(lc_ahead_take_morsel(ahead));
    while (ahead->split_count)
        lc_drop(lc_ahead_take_split(ahead));
    lc_drop_variable(&ahead->last_deletions);
    lc_listings_release(&ahead->listings);
}

bool lc_ahead_wants_split(const lc_ctx *cx, const lc_ahead *ahead)
{
    size_t most = lc_memory_limit(cx->runtime->memory) / 32 / BYTES_OF_A_SPLIT;
    return !ahead->split_count ||
           (ahead->is_remote && ahead->split_count < LC_MIN(most, (size_t)LC_MOST_SPLITS_AHEAD));
}

static lc_status start_deletions(lc_ctx *cx, lc_ahead *ahead, lc_store *store,
                                 const lc_snapshot *table, lc_split *split)
{
    const char *location;
    if (!split->deletion.storage || split->deletion.storage == 'i')
        return LC_OK;
    TRY(lc_deletion_location(cx, &split->arena, table->location, &split->deletion, &location));
    if (!ahead->last_deletions || strcmp(ahead->last_deletions->location, location) != 0) {
        lc_drop_variable(&ahead->last_deletions);
        TRY(lc_store_open_ahead(cx, store, location, NULL, &ahead->last_deletions));
    }
    split->started_deletions = lc_retain(ahead->last_deletions);
    return LC_OK;
}

lc_status lc_ahead_add_split(lc_ctx *cx, lc_ahead *ahead, lc_store *store, const lc_snapshot *table,
                             lc_split *split)
{
    ahead->splits[(ahead->first_split + ahead->split_count++) % LC_MOST_SPLITS_AHEAD] =
        lc_retain(split);
    lc_entry known = {.size = (uint64_t)split->size};
    TRY(lc_listings_vouch(cx, &ahead->listings, store, split->location, &known));
    split->tag = known.tag;
    TRY(lc_split_start(cx, store, split, &split->started));
    ahead->is_remote |= split->started != NULL;
    return split->started && table ? start_deletions(cx, ahead, store, table, split) : LC_OK;
}

lc_split *lc_ahead_take_split(lc_ahead *ahead)
{
    if (!ahead->split_count)
        return NULL;
    ahead->split_count--;
    return ahead->splits[ahead->first_split++ % LC_MOST_SPLITS_AHEAD];
}

bool lc_ahead_wants_morsel(const lc_ctx *cx, const lc_ahead *ahead)
{
    size_t most = LC_MIN(lc_memory_limit(cx->runtime->memory) / 8,
                         BYTES_FOR_A_THREAD * LC_MAX(cx->runtime->threads, 2));
    return !ahead->morsel_count ||
           (ahead->is_remote && ahead->morsel_count < LC_MOST_MORSELS_AHEAD &&
            ahead->bytes < LC_MIN(most, FIRST_BYTES + GROWTH * ahead->bytes_taken));
}

void lc_ahead_add_morsel(lc_ahead *ahead, lc_morsel *morsel, size_t bytes)
{
    size_t at = (ahead->first_morsel + ahead->morsel_count++) % LC_MOST_MORSELS_AHEAD;
    ahead->morsels[at].morsel = morsel;
    ahead->morsels[at].bytes = bytes;
    ahead->bytes += bytes;
}

lc_morsel *lc_ahead_take_morsel(lc_ahead *ahead)
{
    if (!ahead->morsel_count)
        return NULL;
    size_t at = ahead->first_morsel++ % LC_MOST_MORSELS_AHEAD;
    ahead->morsel_count--;
    ahead->bytes -= ahead->morsels[at].bytes;
    ahead->bytes_taken += ahead->morsels[at].bytes;
    return ahead->morsels[at].morsel;
}
