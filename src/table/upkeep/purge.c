/* purge.c: the log goes before the data, and from its new end. So at every moment an old version
 * can either be read as it was, or not at all. */
#include "table/upkeep/purge.h"

#include <inttypes.h>

#include "log/checkpoint.h"
#include "log/erased.h"
#include "log/presence.h"
#include "store/cache/cache.h"
#include "store/location.h"
#include "table/upkeep/expire.h"
#include "table/upkeep/manifest.h"
#include "table/upkeep/walk.h"

/* ---- What goes ---- */

/* Hadoop's checksum of "x" is ".x.crc". */
static bool is_checksum(lc_str name)
{
    return name.data[0] == '.' && name.size > 5 && lc_str_ends_with(name, ".crc");
}

LC_MUST_USE static lc_status is_orphan(lc_ctx *cx, lc_folder *folder, const char *name, bool *out)
{
    SCOPED(lc_arena) arena = {0};
    const char *last = lc_location_name(name), *summed;
    TRY(lc_arena_printf(cx, &arena, &summed, "%.*s%.*s", (int)(last - name), name,
                        (int)strlen(last) - 5, last + 1));
    *out = !lc_map_find(&folder->numbers, lc_str_of(summed), NULL);
    return LC_OK;
}

typedef enum { STAYS, GOES, IS_LEFT } fate;

LC_MUST_USE static lc_status judge_hidden(lc_ctx *cx, lc_usage *usage, const lc_entry *entry,
                                          fate *out)
{
    lc_str last = lc_str_of(lc_location_name(entry->name));
    bool orphan;
    if (is_checksum(last)) {
        TRY(is_orphan(cx, &usage->folder, entry->name, &orphan));
        *out = orphan ? GOES : STAYS;
    } else if (lc_name_within(LC_MANIFEST_FOLDER, entry->name) && lc_str_is(last, "manifest")) {
        *out = usage->snapshot->definition->mapping == LC_MAPPING_NONE ? STAYS : GOES;
    } else if (lc_name_within("_lochan", entry->name)) {
        *out = lc_name_within(LC_AGGREGATE_FOLDER, entry->name) ? GOES : STAYS;
    } else if (lc_name_within("_temporary", entry->name) || lc_str_ends_with(last, ".tmp") ||
               lc_str_is(last, "_SUCCESS") || lc_str_is(last, "_metadata") ||
               lc_str_starts_with(last, "_committed_") || lc_str_starts_with(last, "_started_")) {
        *out = GOES;
    } else {
        *out = IS_LEFT;
    }
    return LC_OK;
}

/* Whatever belongs to a version is judged on a newer listing. */
static fate judge_log(const lc_entry *entry)
{
    const char *name = lc_name_within(LC_LOG_FOLDER, entry->name);
    if (!name || strcmp(name, "_last_checkpoint") == 0 || strcmp(name, "_last_vacuum_info") == 0 ||
        lc_is_presence_file(name))
        return STAYS;
    size_t digits = strspn(name, "0123456789");
    return digits == 20 && strcmp(name + digits, ".json") == 0 ? STAYS : GOES;
}

lc_status lc_purge_choose(lc_ctx *cx, lc_usage *usage, lc_picks *doomed, lc_picks *left)
{
    lc_folder *folder = &usage->folder;
    for (size_t i = folder->entries.count; i-- > 0;) {
        const lc_entry *entry = &folder->entries.items[i];
        fate verdict = GOES;
        if (folder->roles[i] == LC_ROLE_FOREIGN || usage->until[i] == LC_STILL_USED)
            verdict = STAYS;
        else if (entry->is_link)
            verdict = IS_LEFT;
        else if (folder->roles[i] == LC_ROLE_LOG)
            verdict = judge_log(entry);
        else if (folder->roles[i] == LC_ROLE_HIDDEN && !entry->is_folder &&
                 usage->until[i] == LC_NEVER_USED)
            TRY(judge_hidden(cx, usage, entry, &verdict));
        if (verdict != STAYS)
            TRY(lc_folder_pick(cx, folder, i, verdict == GOES ? doomed : left));
    }
    return LC_OK;
}

/* ---- The log ---- */

LC_MUST_USE static lc_status pick_named(lc_ctx *cx, lc_folder *folder, const char *name,
                                        lc_picks *picks)
{
    size_t number;
    return lc_map_find(&folder->numbers, lc_str_of(name), &number)
               ? lc_folder_pick(cx, folder, number, picks)
               : LC_OK;
}

/* One that another writer has just made holds the tombstones of the erased files. */
LC_MUST_USE static lc_status replace_checkpoint(lc_ctx *cx, const lc_snapshot *first,
                                                const lc_log_file *file, lc_folder *folder,
                                                lc_picks *picks)
{
    SCOPED_BLOCK lc_snapshot *snapshot = NULL;
    SCOPED(lc_map) sidecars = {0};
    TRY(lc_sidecars_of(cx, first->segment->log, file, &sidecars));
    for (size_t i = 0; i < sidecars.keys.count; i++) {
        const char *name;
        TRY(lc_location_join(cx, &folder->arena, "_sidecars", sidecars.keys.items[i].data, &name));
        TRY(pick_named(cx, folder, name, picks));
    }
    if (strcmp(file->name, lc_checkpoint_file(file->version).name) != 0)
        TRY(pick_named(cx, folder, file->name, picks));
    if (file->version == first->version || file->part != file->parts)
        return LC_OK;
    TRY(lc_snapshot_open(cx, first->store, first->location,
                         (lc_as_of){LC_AT_VERSION, file->version}, &snapshot));
    return lc_checkpoint_write_bare(cx, snapshot);
}

LC_MUST_USE static lc_status delete_summaries(lc_ctx *cx, const lc_snapshot *first,
                                              const lc_listing *listing, lc_tally *deleted)
{
    SCOPED(lc_folder) folder = {0};
    lc_picks picks = {0};
    TRY(lc_folder_read(cx, first->store, first->segment->log->folder, &folder));
    for (lc_log_kind kind = LC_LOG_KIND_COUNT; --kind > LC_LOG_COMMIT;)
        for (size_t i = 0; i < listing->of[kind].count; i++) {
            const lc_log_file *file = &listing->of[kind].items[i];
            if (file->first < first->version)
                TRY(pick_named(cx, &folder, file->name, &picks));
            else if (kind == LC_LOG_CHECKPOINT)
                TRY(replace_checkpoint(cx, first, file, &folder, &picks));
        }
    *deleted = lc_folder_tally(&folder, &picks);
    lc_progress_expect(cx, (uint64_t)deleted->bytes);
    return lc_folder_delete(cx, &folder, &picks);
}

LC_MUST_USE static lc_status empty_commit(lc_ctx *cx, const lc_log *log, const lc_log_file *commit)
{
    SCOPED(lc_arena) arena = {0};
    SCOPED(lc_bytes) text = lc_bytes_make(cx);
    SCOPED_BLOCK char *location = NULL;
    const char *info;
    lc_str contents;
    lc_status status = lc_commit_read_info(cx, log, commit, &arena, &info);
    if (status)
        return status == LC_NOT_FOUND ? LC_OK : status; /* log clean-up came first */
    lc_write_erased_commit(cx, info, &text);
    TRY(lc_bytes_view(cx, &text, &contents));
    if (info && lc_str_starts_with(lc_str_of(info), strchr(LC_ERASED_MARK, ':') + 1))
        return LC_OK;
    TRY(lc_log_locate(cx, log, commit->name, &location));
    return lc_replace_file(cx, log->store, location, contents);
}

LC_MUST_USE static lc_status purge_log(lc_ctx *cx, const lc_snapshot *first, lc_tally *deleted)
{
    const lc_log *log = first->segment->log;
    SCOPED(lc_listing) listing = {0};
    TRY(lc_checkpoint_write_bare(cx, first));
    TRY(lc_listing_read(cx, log, 0, &listing));
    /* From here on that checkpoint is the table's only record, so it is read back. */
    SCOPED_BLOCK lc_segment *alone = NULL;
    lc_log_file checkpoint = lc_checkpoint_file(first->version);
    TRY(lc_segment_of_checkpoint(cx, log, &checkpoint, &alone));
    TRY(lc_walk_segment(cx, alone, first->definition, &(lc_walker){0}));
    TRY(delete_summaries(cx, first, &listing, deleted));
    const lc_log_files *commits = &listing.of[LC_LOG_COMMIT];
    size_t count = lc_log_files_seek(commits, first->version);
    for (size_t i = 0; i < count; i++)
        lc_progress_expect(cx, commits->items[i].size);
    while (count-- > 0) {
        TRY(lc_check_cancel(cx));
        TRY(empty_commit(cx, log, &commits->items[count]));
        lc_progress_advance(cx, commits->items[count].size);
    }
    return LC_OK;
}

/* ---- Copies ---- */

LC_MUST_USE static lc_status renew_manifests(lc_ctx *cx, const lc_usage *usage)
{
    const lc_entries *entries = &usage->folder.entries;
    if (usage->snapshot->definition->mapping != LC_MAPPING_NONE)
        return LC_OK;
    for (size_t i = 0; i < entries->count; i++)
        if (lc_name_within(LC_MANIFEST_FOLDER, entries->items[i].name))
            return lc_manifests_write(cx, usage->snapshot, &(lc_manifest_counts){0});
    return LC_OK;
}

LC_MUST_USE static lc_status forget_cached(lc_ctx *cx, const lc_usage *usage)
{
    lc_cache_forget(cx, usage->snapshot->store, usage->folder.location);
    return LC_OK;
}

/* Whatever keeps a table's rows, values or paths anywhere but in its data files and its log, as a
 * cache does, has an entry here that makes it forget the table at usage->folder.location. */
static lc_status (*const forgetters[])(lc_ctx *cx, const lc_usage *usage) = {renew_manifests,
                                                                             forget_cached};

/* ---- What is left ---- */

typedef struct {
    const lc_usage *usage;
    lc_arena arena;
    int64_t count;
    const char *example;
} outsiders;

static void outsiders_release(outsiders *self)
{
    lc_arena_release(&self->arena);
}

LC_MUST_USE static lc_status count_outsiders(lc_ctx *cx, void *state, const lc_vector *removes,
                                             int64_t millis)
{
    outsiders *self = state;
    const char *table = self->usage->folder.location;
    (void)millis;
    for (size_t row = 0; row < removes->length; row++) {
        SCOPED(lc_arena) arena = {0};
        lc_action_files files;
        TRY(lc_action_locate(cx, &arena, table, removes, row, &files));
        const char *name = lc_name_within(table, files.data);
        if ((!name || strstr(files.data, "/../")) && !self->count++)
            TRY(lc_arena_copy(cx, &self->arena, files.data, &self->example));
    }
    return LC_OK;
}

LC_MUST_USE static lc_status warn_of_outsiders(lc_ctx *cx, const lc_usage *usage,
                                               const lc_snapshot *first, lc_purged *out)
{
    SCOPED(outsiders) found = {usage};
    TRY(lc_walk_segment(cx, first->segment, first->definition,
                        &(lc_walker){.removed = count_outsiders, .state = &found}));
    if (found.count)
        lc_warn(cx,
                "files that the table once used lie outside its folder, and keep their rows: "
                "%" PRId64 ", such as \"%s\"",
                found.count, found.example);
    out->left += found.count;
    return LC_OK;
}

/* A writer that was under way may have copied old rows to files that came after the listing. */
LC_MUST_USE static lc_status warn_of_latecomers(lc_ctx *cx, const lc_snapshot *known,
                                                lc_purged *out)
{
    SCOPED(lc_usage) usage = {0};
    int64_t count = 0;
    TRY(lc_usage_read(cx, known, &usage));
    for (size_t i = 0; i < usage.folder.entries.count; i++)
        count += usage.folder.roles[i] == LC_ROLE_DATA && usage.until[i] == LC_NEVER_USED &&
                 lc_entry_is_file(&usage.folder.entries.items[i]);
    if (count)
        lc_warn(cx,
                "another writer has made files that are not committed: %" PRId64
                ". They may hold erased rows, so run ERASE again once it has ended",
                count);
    out->left += count;
    return LC_OK;
}

lc_status lc_purge(lc_ctx *cx, const lc_snapshot *first, lc_folder *before, lc_purged *out)
{
    SCOPED(lc_usage) usage = {0};
    SCOPED_BLOCK lc_snapshot *fresh = NULL;
    SCOPED(lc_presence) presence = {0};
    lc_picks doomed = {0}, left = {0}, data = {0};
    *out = (lc_purged){0};
    TRY(lc_presence_enter(cx, first, &presence));
    TRY(lc_usage_of_folder(cx, first, before, &usage));
    TRY(lc_usage_keep(cx, &usage, first));
    TRY(lc_purge_choose(cx, &usage, &doomed, &left));
    TRY(warn_of_outsiders(cx, &usage, first, out));
    TRY(purge_log(cx, first, &out->deleted));
    /* The old snapshots rest on commits that have just been emptied. */
    TRY(lc_snapshot_open(cx, first->store, first->location,
                         (lc_as_of){LC_AT_VERSION, usage.snapshot->version}, &fresh));
    lc_drop(usage.snapshot);
    usage.snapshot = lc_retain(fresh);
    for (size_t i = 0; i < LC_COUNT(forgetters); i++)
        TRY(forgetters[i](cx, &usage));
    TRY(lc_usage_delete(cx, &usage, &doomed));
    for (size_t i = 0; i < doomed.count; i++) {
        const char *name =
            lc_name_within(LC_LOG_FOLDER, usage.folder.entries.items[doomed.items[i]].name);
        if (!name || !lc_is_digit(name[0])) /* those have been counted */
            TRY(lc_folder_pick(cx, &usage.folder, doomed.items[i], &data));
    }
    lc_tally tally = lc_folder_tally(&usage.folder, &data);
    out->deleted = (lc_tally){out->deleted.files + tally.files, out->deleted.bytes + tally.bytes};
    if (left.count)
        lc_warn(cx,
                "links and hidden files that are not the table's were left as they are: %zu, such "
                "as \"%s\"",
                left.count, usage.folder.entries.items[left.items[0]].name);
    out->left += (int64_t)left.count;
    return warn_of_latecomers(cx, fresh, out);
}
