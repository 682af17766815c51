/* usage.c: matches the paths of a log with the entries of a listing.
 *
 * One file has many spellings: a relative path, an absolute one, one through a link or another
 * mount, another scheme for the same store. Missing a match would delete a live file, so a path
 * that is not in the listing as it stands holds on to every entry that might be the same file.
 */
#include "table/upkeep/usage.h"

#include <stdlib.h>

#include "log/properties.h"
#include "store/location.h"
#include "table/upkeep/errors.h"
#include "table/upkeep/walk.h"

enum { DELETES_BETWEEN_CHECKS = 1000, REMOTE_CLOCK_MICROS = 1000000 };

static void extend(lc_usage *usage, size_t entry, int64_t until)
{
    usage->until[entry] = LC_MAX(usage->until[entry], until);
}

/* Object stores give the time more exactly in a listing than for one object. */
static bool looks_alike(const lc_usage *usage, const lc_entry *listed, const lc_entry *found)
{
    int64_t slack = usage->folder.location[0] == '/' ? 0 : REMOTE_CLOCK_MICROS;
    return listed->size == found->size && llabs(listed->modified - found->modified) <= slack;
}

/* `*known` is false where the file cannot be looked at, for whatever reason. */
LC_MUST_USE static lc_status look_at(lc_ctx *cx, const lc_usage *usage, const char *location,
                                     lc_entry *found, bool *known)
{
    lc_store *store = usage->folder.store;
    lc_status status = store->stat(cx, store, location, found);
    *known = status == LC_OK;
    return status == LC_CANCELLED || status == LC_NO_MEMORY ? status : LC_OK;
}

LC_MUST_USE static lc_status use_link(lc_ctx *cx, lc_usage *usage, const char *location,
                                      int64_t until)
{
    const lc_entries *entries = &usage->folder.entries;
    lc_entry found;
    bool known;
    TRY(look_at(cx, usage, location, &found, &known));
    for (size_t i = 0; known && i < entries->count; i++)
        if (looks_alike(usage, &entries->items[i], &found))
            extend(usage, i, until);
    return LC_OK;
}

LC_MUST_USE static lc_status use_namesakes(lc_ctx *cx, lc_usage *usage, const char *location,
                                           int64_t until)
{
    size_t step;
    lc_entry found;
    bool known;
    if (!lc_map_find(&usage->last_steps, lc_str_of(lc_location_name(location)), &step))
        return LC_OK;
    TRY(look_at(cx, usage, location, &found, &known));
    for (size_t i = usage->first_namesake[step]; i--; i = usage->next_namesake[i]) {
        const lc_entry *entry = &usage->folder.entries.items[i];
        if (entry->is_link)
            TRY(use_link(cx, usage, location, until));
        if (!known || looks_alike(usage, entry, &found))
            extend(usage, i, until);
    }
    return LC_OK;
}

LC_MUST_USE static lc_status use(lc_ctx *cx, lc_usage *usage, const char *location, int64_t until)
{
    const char *name = lc_name_within(usage->folder.location, location);
    size_t number;
    if (!name || !lc_map_find(&usage->folder.numbers, lc_str_of(name), &number))
        return use_namesakes(cx, usage, location, until);
    extend(usage, number, until);
    return usage->folder.entries.items[number].is_link ? use_link(cx, usage, location, until)
                                                       : LC_OK;
}

/* `times` has a time for each action, or is NULL. */
LC_MUST_USE static lc_status use_all(lc_ctx *cx, lc_usage *usage, const lc_vector *actions,
                                     const lc_vector *times, int64_t fallback)
{
    SCOPED(lc_arena) arena = {0};
    for (size_t row = 0; row < actions->length; row++) {
        int64_t until = times ? lc_long_or(times, row, fallback) : fallback;
        lc_action_files files;
        TRY(lc_action_locate(cx, &arena, usage->folder.location, actions, row, &files));
        TRY(use(cx, usage, files.data, until));
        if (files.deletion)
            TRY(use(cx, usage, files.deletion, until));
        lc_arena_reset(&arena);
    }
    return lc_check_cancel(cx);
}

LC_MUST_USE static lc_status on_live(lc_ctx *cx, void *usage, const lc_vector *adds)
{
    return use_all(cx, usage, adds, NULL, LC_STILL_USED);
}

LC_MUST_USE static lc_status on_removed(lc_ctx *cx, void *usage, const lc_vector *removes,
                                        int64_t millis)
{
    return use_all(cx, usage, removes, removes->children[LC_ACTION_TIME], millis);
}

LC_MUST_USE static lc_status on_changed(lc_ctx *cx, void *usage, const lc_vector *files,
                                        int64_t millis)
{
    return use_all(cx, usage, files, NULL, millis);
}

LC_MUST_USE static lc_status on_newly_changed(lc_ctx *cx, void *usage, const lc_vector *files,
                                              int64_t millis)
{
    (void)millis;
    return on_live(cx, usage, files);
}

/* Chains hold an entry's number plus one, and end in 0. */
LC_MUST_USE static lc_status index_entries(lc_ctx *cx, lc_usage *usage)
{
    lc_folder *folder = &usage->folder;
    size_t count = folder->entries.count, step;
    TRY(LC_NEW(cx, &folder->arena, count + 1, &usage->until));
    TRY(LC_NEW(cx, &folder->arena, count + 1, &usage->first_namesake));
    TRY(LC_NEW(cx, &folder->arena, count + 1, &usage->next_namesake));
    for (size_t i = 0; i < count; i++) {
        usage->until[i] = LC_NEVER_USED;
        if (folder->roles[i] == LC_ROLE_LOG)
            continue;
        TRY(lc_map_add(cx, &usage->last_steps,
                       lc_str_of(lc_location_name(folder->entries.items[i].name)), &step, NULL));
        usage->next_namesake[i] = usage->first_namesake[step];
        usage->first_namesake[step] = i + 1;
    }
    return LC_OK;
}

LC_MUST_USE static lc_status advance(lc_ctx *cx, const lc_snapshot *known, lc_snapshot **out)
{
    TRY(lc_snapshot_advance(cx, known, out));
    if (lc_snapshot_continues(*out, known))
        return LC_OK;
    return LC_FAIL(cx, DELTA_METADATA_CHANGED, "the table at \"%s\" has just been %s",
                   known->location, *out ? "replaced by another" : "deleted");
}

lc_status lc_usage_of_folder(lc_ctx *cx, const lc_snapshot *known, lc_folder *folder, lc_usage *out)
{
    *out = (lc_usage){*folder};
    *folder = (lc_folder){0};
    TRY(index_entries(cx, out));
    TRY(advance(cx, known, &out->snapshot));
    return lc_walk_log(cx, out->snapshot,
                       &(lc_walker){on_live, on_removed, on_changed, .state = out});
}

lc_status lc_usage_read(lc_ctx *cx, const lc_snapshot *known, lc_usage *out)
{
    SCOPED(lc_folder) folder = {0};
    TRY(lc_folder_read(cx, known->store, known->location, &folder));
    return lc_usage_of_folder(cx, known, &folder, out);
}

void lc_usage_release(lc_usage *usage)
{
    lc_folder_release(&usage->folder);
    lc_map_release(&usage->last_steps);
    lc_drop(usage->snapshot);
}

lc_status lc_usage_keep(lc_ctx *cx, lc_usage *usage, const lc_snapshot *snapshot)
{
    return lc_walk_segment(cx, snapshot->segment, snapshot->definition,
                           &(lc_walker){on_live, .state = usage});
}

/* ---- Garbage ---- */

/* Entries are sorted, so those inside a folder follow it, after any like "folder.txt". */
static bool is_empty_folder(const lc_entries *entries, size_t at)
{
    const char *name = entries->items[at].name;
    for (size_t i = at + 1;
         i < entries->count && lc_str_starts_with(lc_str_of(entries->items[i].name), name); i++)
        if (lc_name_within(name, entries->items[i].name))
            return false;
    return true;
}

lc_status lc_usage_garbage(lc_ctx *cx, lc_usage *usage, int64_t cutoff, bool strays, lc_picks *out)
{
    lc_folder *folder = &usage->folder;
    bool has_iceberg = lc_pairs_get(&usage->snapshot->definition->metadata.properties,
                                    "delta.universalFormat.enabledFormats");
    for (size_t i = 0; i < folder->entries.count; i++) {
        const lc_entry *entry = &folder->entries.items[i];
        if (folder->roles[i] != LC_ROLE_DATA || entry->is_link || usage->until[i] > cutoff ||
            (has_iceberg && lc_name_within("metadata", entry->name)))
            continue;
        bool is_old = entry->modified / 1000 <= cutoff;
        if (entry->is_folder ? strays && is_old && is_empty_folder(&folder->entries, i)
            : strays         ? is_old
                             : usage->until[i] != LC_NEVER_USED)
            TRY(lc_folder_pick(cx, folder, i, out));
    }
    return LC_OK;
}

LC_MUST_USE static lc_status on_added(lc_ctx *cx, void *usage, const lc_vector *adds)
{
    ((lc_usage *)usage)->read_commits++;
    return on_live(cx, usage, adds);
}

/* A commit that ERASE has emptied no longer says what it added, but the checkpoint after it does.
 */
LC_MUST_USE static lc_status keep_latest(lc_ctx *cx, lc_usage *usage)
{
    SCOPED_BLOCK lc_snapshot *fresh = NULL;
    TRY(lc_snapshot_open(cx, usage->folder.store, usage->folder.location, (lc_as_of){0}, &fresh));
    return lc_usage_keep(cx, usage, fresh);
}

LC_MUST_USE static lc_status catch_up(lc_ctx *cx, lc_usage *usage)
{
    SCOPED_BLOCK lc_snapshot *latest = NULL;
    const lc_walker walker = {.added = on_added, .changed = on_newly_changed, .state = usage};
    TRY(advance(cx, usage->snapshot, &latest));
    usage->read_commits = 0;
    for (int64_t version = usage->snapshot->version + 1; version <= latest->version; version++) {
        lc_log_file commit = lc_commit_file(version);
        TRY(lc_walk_commits(cx, latest->segment->log, &commit, 1, &walker));
    }
    if (usage->read_commits < latest->version - usage->snapshot->version)
        TRY(keep_latest(cx, usage));
    lc_drop(usage->snapshot);
    usage->snapshot = LC_MOVE(&latest);
    return LC_OK;
}

lc_status lc_usage_delete(lc_ctx *cx, lc_usage *usage, lc_picks *picks)
{
    size_t count = picks->count;
    lc_progress_expect(cx, (uint64_t)lc_folder_tally(&usage->folder, picks).bytes);
    picks->count = 0;
    for (size_t at = 0; at < count;) {
        lc_picks some = {picks->items + picks->count};
        TRY(catch_up(cx, usage));
        for (; at < count && some.count < DELETES_BETWEEN_CHECKS; at++)
            if (usage->until[picks->items[at]] != LC_STILL_USED)
                some.items[some.count++] = picks->items[at];
        TRY(lc_folder_delete(cx, &usage->folder, &some));
        picks->count += some.count;
    }
    return LC_OK;
}
