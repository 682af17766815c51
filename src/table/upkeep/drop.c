/* drop.c: deletes the data, and then the log from its new end, so that what a crash leaves of the
 * log can still be read. */
#include "table/upkeep/drop.h"

#include "store/location.h"
#include "table/upkeep/folder.h"
#include "table/upkeep/walk.h"

LC_MUST_USE static lc_status read_log(lc_ctx *cx, lc_store *store, const char *location,
                                      bool *is_table)
{
    SCOPED_BLOCK lc_snapshot *snapshot = NULL;
    lc_status status = lc_snapshot_find(cx, store, location, &snapshot);
    if (snapshot)
        status = lc_walk_log(cx, snapshot, &(lc_walker){0});
    if (status)
        lc_add_context(cx, "nothing was deleted, since the log cannot be read in full");
    *is_table = snapshot;
    return status;
}

lc_status lc_table_check_drop(lc_ctx *cx, lc_store *store, const char *location)
{
    bool is_table;
    return read_log(cx, store, location, &is_table);
}

static bool is_version_file(const char *name)
{
    const char *inner = lc_name_within(LC_LOG_FOLDER, name);
    return inner && lc_is_digit(inner[0]);
}

LC_MUST_USE static lc_status pick_all(lc_ctx *cx, lc_folder *folder, lc_picks *picks)
{
    /* Backwards, so that what is in a folder comes before it. */
    for (int round = 0; round < 3; round++)
        for (size_t i = folder->entries.count; i-- > 0;) {
            int turn = folder->roles[i] != LC_ROLE_LOG                  ? 0
                       : is_version_file(folder->entries.items[i].name) ? 1
                                                                        : 2;
            if (turn == round && folder->roles[i] != LC_ROLE_FOREIGN)
                TRY(lc_folder_pick(cx, folder, i, picks));
        }
    return LC_OK;
}

lc_status lc_table_drop(lc_ctx *cx, lc_store *store, const char *location, lc_dropped *out)
{
    SCOPED(lc_folder) folder = {0};
    lc_picks picks = {0};
    bool is_table, is_link;
    *out = (lc_dropped){0};
    TRY(read_log(cx, store, location, &is_table));
    TRY(lc_location_is_link(cx, store, location, &is_link));
    if (is_link) {
        lc_warn(cx, "\"%s\" was a symbolic link; what it led to is still there", location);
        return store->remove(cx, store, NULL, &location, 1);
    }
    TRY(lc_folder_read(cx, store, location, &folder));
    TRY(pick_all(cx, &folder, &picks));
    lc_tally tally = lc_folder_tally(&folder, &picks);
    if (!is_table && tally.files) {
        lc_warn(cx, "\"%s\" holds no Delta table, so its files were left in place", location);
        return LC_OK;
    }
    lc_progress_expect(cx, (uint64_t)tally.bytes);
    TRY(lc_folder_delete(cx, &folder, &picks));
    for (size_t i = 0; i < folder.nested.keys.count; i++)
        lc_warn(cx, "\"%s/%s\" is another table or a warehouse, and was left in place", location,
                folder.nested.keys.items[i].data);
    *out = (lc_dropped){tally.files, tally.bytes, (int64_t)folder.nested.keys.count};
    return LC_OK;
}
