/* drop.c: deletes the data, and then the log from its new end, so that what a crash leaves of the
 * log can still be read. */
#include "table/upkeep/drop.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/calendar.h"
#include "log/erased.h"
#include "log/presence.h"
#include "log/properties.h"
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

static bool looks_written(const lc_folder *folder, size_t at)
{
    lc_str name = lc_str_of(lc_location_name(folder->entries.items[at].name));
    if (folder->roles[at] != LC_ROLE_DATA)
        return false;
    if (lc_str_starts_with(name, "part-") || lc_str_starts_with(name, "cdc-"))
        return lc_str_ends_with(name, ".parquet");
    return lc_str_starts_with(name, "deletion_vector_") && lc_str_ends_with(name, ".bin");
}

/* Whether the table wrote it, or a failed write may have. Links and folders hold nothing. */
static bool is_own(const lc_usage *usage, size_t at)
{
    const lc_entry *entry = &usage->folder.entries.items[at];
    if (usage->folder.roles[at] == LC_ROLE_FOREIGN)
        return false;
    if (usage->folder.roles[at] == LC_ROLE_LOG || usage->until[at] != LC_NEVER_USED ||
        !lc_entry_is_file(entry) || lc_name_within("_lochan", entry->name) ||
        lc_name_within(LC_MANIFEST_FOLDER, entry->name))
        return true;
    return looks_written(&usage->folder, at) &&
           entry->modified / 1000 >= usage->snapshot->definition->metadata.created_millis;
}

/* ---- Signs of writers. One that is older than a day is of a writer that died. ---- */

static bool is_recent(lc_ctx *cx, const lc_entry *entry)
{
    return entry->modified > lc_now_micros(cx) - LC_MICROS_PER_DAY;
}

/* The checksum is the last that a commit writes to the log. */
static bool has_checksum(const lc_folder *folder, int64_t version)
{
    char name[sizeof LC_LOG_FOLDER + LC_LOG_NAME_SIZE];
    stpcpy(stpcpy(name, LC_LOG_FOLDER "/"), lc_checksum_file(version).name);
    return lc_map_find(&folder->numbers, lc_str_of(name), NULL);
}

static bool shows_writers(lc_ctx *cx, const lc_usage *usage)
{
    const lc_folder *folder = &usage->folder;
    int64_t erased =
        lc_property_number(&usage->snapshot->definition->metadata, LC_ERASED_PROPERTY, -1);
    int64_t listed = -1;
    for (size_t i = 0; i < folder->entries.count; i++) {
        const lc_entry *entry = &folder->entries.items[i];
        const char *name = lc_name_within(LC_LOG_FOLDER, entry->name);
        bool is_commit = name && strspn(name, "0123456789") == 20 && !strcmp(name + 20, ".json");
        listed = is_commit ? strtoll(name, NULL, 10) : listed;
        bool is_sign = is_commit ? listed > erased && !has_checksum(folder, listed)
                       : name    ? lc_is_presence_file(name)
                                 : usage->until[i] == LC_NEVER_USED && looks_written(folder, i);
        if (is_sign && is_recent(cx, entry))
            return true;
    }
    return listed < usage->snapshot->version;
}

/* ---- Deleting ---- */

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
LC_MUST_USE static lc_status delete_late_commits(lc_ctx *cx, lc_store *store, const char *location,
                                                 bool *has_writers)
{
    SCOPED(lc_folder) folder = {0};
    lc_picks picks = {0};
    TRY(lc_folder_read(cx, store, location, &folder));
    if (lc_map_find(&folder.numbers, LC_STR(LC_LOG_FOLDER "/00000000000000000000.json"), NULL))
        return LC_OK;
    for (size_t i = folder.entries.count; i-- > 0;)
        if (turn_of(&folder, i) == 1)
            TRY(lc_folder_pick(cx, &folder, i, &picks));
    *has_writers |= picks.count > 0;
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
    for (size_t i = 0; i < folder.entries.count; i++) {
        const lc_entry *entry = &folder.entries.items[i];
        if (folder.roles[i] == LC_ROLE_FOREIGN || entry->is_folder)
            continue;
        out->has_writers |=
            (folder.roles[i] == LC_ROLE_LOG || looks_written(&folder, i)) && is_recent(cx, entry);
        example = count++ ? example : entry->name;
    }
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
    *out = (lc_dropped){tally.files, tally.bytes, 0, snapshot && shows_writers(cx, &usage)};
    if (snapshot)
        TRY(delete_late_commits(cx, store, location, &out->has_writers));
    return tell_remains(cx, store, location, out);
}
