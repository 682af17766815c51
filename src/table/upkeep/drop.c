/* drop.c: deletes the data, and then the log from its new end, so that what a crash leaves of the
 * log can still be read. */
#include "table/upkeep/drop.h"

#include <inttypes.h>

#include "store/cache/cache.h"
#include "store/location.h"
#include "table/upkeep/manifest.h"
#include "table/upkeep/usage.h"
#include "table/upkeep/walk.h"

#define UNREADABLE "nothing was deleted, since the log cannot be read in full"

lc_status lc_table_check_drop(lc_ctx *cx, lc_store *store, const char *location)
{
    SCOPED_BLOCK lc_snapshot *snapshot = NULL;
    TRY_CTX(cx, lc_snapshot_find(cx, store, location, &snapshot), UNREADABLE);
    if (snapshot)
        TRY_CTX(cx, lc_walk_log(cx, snapshot, &(lc_walker){0}), UNREADABLE);
    return LC_OK;
}

/* Whether the table wrote it, or a failed write may have. Links and folders hold nothing. */
static bool is_own(const lc_usage *usage, size_t at)
{
    const lc_entry *entry = &usage->folder.entries.items[at];
    lc_str name = lc_str_of(lc_location_name(entry->name));
    if (usage->folder.roles[at] == LC_ROLE_FOREIGN)
        return false;
    if (usage->folder.roles[at] == LC_ROLE_LOG || usage->until[at] != LC_NEVER_USED ||
        !lc_entry_is_file(entry) || lc_name_within("_lochan", entry->name) ||
        lc_name_within(LC_MANIFEST_FOLDER, entry->name))
        return true;
    bool looks_written =
        (lc_str_starts_with(name, "part-") || lc_str_starts_with(name, "cdc-"))
            ? lc_str_ends_with(name, ".parquet")
            : lc_str_starts_with(name, "deletion_vector_") && lc_str_ends_with(name, ".bin");
    return looks_written && usage->folder.roles[at] == LC_ROLE_DATA &&
           entry->modified / 1000 >= usage->snapshot->definition->metadata.created_millis;
}

static int turn_of(const lc_folder *folder, size_t at)
{
    const char *inner = lc_name_within(LC_LOG_FOLDER, folder->entries.items[at].name);
    if (folder->roles[at] != LC_ROLE_LOG)
        return 0;
    return inner && lc_is_digit(inner[0]) ? 1 : 2;
}

/* Backwards, so that what is in a folder comes before it. */
LC_MUST_USE static lc_status pick_own(lc_ctx *cx, lc_usage *usage, lc_picks *picks)
{
    for (int turn = 0; turn < 3; turn++)
        for (size_t i = usage->folder.entries.count; i-- > 0;)
            if (turn_of(&usage->folder, i) == turn && is_own(usage, i))
                TRY(lc_folder_pick(cx, &usage->folder, i, picks));
    return LC_OK;
}

/* Commits that writers have added since the folder was listed. With a first commit among them,
 * they are a new table's. */
LC_MUST_USE static lc_status delete_late_commits(lc_ctx *cx, lc_store *store, const char *location)
{
    SCOPED(lc_folder) folder = {0};
    lc_picks picks = {0};
    TRY(lc_folder_read(cx, store, location, &folder));
    if (lc_map_find(&folder.numbers, LC_STR(LC_LOG_FOLDER "/00000000000000000000.json"), NULL))
        return LC_OK;
    for (size_t i = folder.entries.count; i-- > 0;)
        if (turn_of(&folder, i) == 1)
            TRY(lc_folder_pick(cx, &folder, i, &picks));
    return picks.count ? lc_folder_delete(cx, &folder, &picks) : LC_OK;
}

LC_MUST_USE static lc_status tell_remains(lc_ctx *cx, lc_store *store, const char *location,
                                          lc_dropped *out)
{
    SCOPED(lc_folder) folder = {0};
    const char *example = NULL;
    int64_t count = 0;
    TRY(lc_folder_read(cx, store, location, &folder));
    for (size_t i = 0; i < folder.nested.keys.count; i++)
        lc_warn(cx, "\"%s/%s\" is another table or a warehouse, and was left in place", location,
                folder.nested.keys.items[i].data);
    out->nested_tables = (int64_t)folder.nested.keys.count;
    for (size_t i = 0; i < folder.entries.count; i++)
        if (folder.roles[i] != LC_ROLE_FOREIGN && !folder.entries.items[i].is_folder && !count++)
            example = folder.entries.items[i].name;
    if (count)
        lc_warn(cx,
                "files in \"%s\" that are not the table's were left in place: %" PRId64
                ", such as \"%s\"",
                location, count, example);
    return LC_OK;
}

lc_status lc_table_drop(lc_ctx *cx, lc_store *store, const char *location, lc_dropped *out)
{
    SCOPED_BLOCK lc_snapshot *snapshot = NULL;
    SCOPED(lc_usage) usage = {0};
    lc_picks picks = {0};
    bool is_link;
    *out = (lc_dropped){0};
    TRY_CTX(cx, lc_snapshot_find(cx, store, location, &snapshot), UNREADABLE);
    if (snapshot)
        TRY_CTX(cx, lc_usage_read(cx, snapshot, &usage), UNREADABLE);
    TRY(lc_location_is_link(cx, store, location, &is_link));
    if (is_link) {
        lc_warn(cx, "\"%s\" was a symbolic link; what it led to is still there", location);
        return store->remove(cx, store, NULL, &location, 1);
    }
    TRY(pick_own(cx, &usage, &picks));
    lc_tally tally = lc_folder_tally(&usage.folder, &picks);
    lc_progress_expect(cx, (uint64_t)tally.bytes);
    lc_cache_forget(cx, store, location);
    TRY(lc_folder_delete(cx, &usage.folder, &picks));
    *out = (lc_dropped){tally.files, tally.bytes};
    if (snapshot)
        TRY(delete_late_commits(cx, store, location));
    return tell_remains(cx, store, location, out);
}
