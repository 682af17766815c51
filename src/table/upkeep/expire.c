/* expire.c: chooses the checkpoint at which the log will start, and what goes with the rest. */
#include "table/upkeep/expire.h"

#include "base/calendar.h"
#include "log/features.h"
#include "log/presence.h"
#include "log/properties.h"
#include "log/state.h"
#include "log/timeline.h"
#include "store/location.h"
#include "table/upkeep/walk.h"

enum { DEFAULT_RETENTION_DAYS = 30 };

void lc_expired_release(lc_expired *expired)
{
    lc_folder_release(&expired->folder);
}

/* In microseconds. */
static int64_t choose_cutoff(lc_ctx *cx, int64_t retention, bool whole_days)
{
    int64_t now = lc_now_micros(cx) / 1000;
    int64_t cutoff = (now - LC_MIN(retention, now)) * 1000;
    return whole_days ? cutoff - cutoff % LC_MICROS_PER_DAY : cutoff + 999;
}

/* The newest version with a checkpoint, up to `last`, that can be read in full; or 0. */
LC_MUST_USE static lc_status choose_start(lc_ctx *cx, const lc_snapshot *snapshot,
                                          const lc_listing *listing, int64_t last, int64_t *out)
{
    const lc_log_files *checkpoints = &listing->of[LC_LOG_CHECKPOINT];
    const lc_log_files *commits = &listing->of[LC_LOG_COMMIT];
    size_t at = lc_log_files_seek(checkpoints, last + 1);
    *out = 0;
    while (at > 0 && !lc_listing_ends_checkpoint(listing, at - 1))
        at--;
    if (!at)
        return LC_OK;
    int64_t version = checkpoints->items[at - 1].version;
    if (version < lc_property_number(&snapshot->definition->metadata,
                                     "delta.requireCheckpointProtectionBeforeVersion", 0) ||
        (commits->items[0].version >= version && checkpoints->items[0].version >= version))
        return LC_OK;
    SCOPED_BLOCK lc_segment *segment = NULL;
    SCOPED_BLOCK lc_definition *definition = NULL;
    TRY(lc_segment_from_listing(cx, snapshot->segment->log, listing, version, &segment));
    TRY(lc_state_definition(cx, segment, NULL, &definition));
    TRY(lc_walk_segment(cx, segment, definition, &(lc_walker){0}));
    *out = version;
    return LC_OK;
}

lc_status lc_sidecars_of(lc_ctx *cx, const lc_log *log, const lc_log_file *file, lc_map *names)
{
    SCOPED(lc_arena) arena = {0};
    SCOPED_BLOCK lc_input *input = NULL;
    SCOPED_BLOCK lc_parquet_file *parquet = NULL;
    lc_names locations = {0};
    if (file->parts > 1 || !file->size)
        return LC_OK;
    if (lc_str_ends_with(lc_str_of(file->name), ".parquet")) {
        TRY(lc_log_open_file(cx, log, file, &input));
        TRY(lc_parquet_open(cx, input, &parquet));
    }
    TRY(lc_state_sidecars(cx, log, file, parquet, &arena, &locations));
    for (size_t i = 0; i < locations.count; i++)
        TRY(lc_map_add(cx, names, lc_str_of(lc_location_name(locations.items[i])), NULL, NULL));
    return LC_OK;
}

LC_MUST_USE static lc_status find_used(lc_ctx *cx, const lc_log *log, int64_t start, lc_map *out)
{
    SCOPED(lc_listing) listing = {0};
    TRY(lc_listing_read(cx, log, start, &listing));
    for (size_t i = 0; i < listing.of[LC_LOG_CHECKPOINT].count; i++)
        TRY(lc_sidecars_of(cx, log, &listing.of[LC_LOG_CHECKPOINT].items[i], out));
    return LC_OK;
}

/* Commits go first, oldest first: what is left is then always a log without a gap. */
LC_MUST_USE static lc_status pick_versions(lc_ctx *cx, const lc_listing *listing, int64_t start,
                                           lc_expired *out)
{
    size_t number;
    for (lc_log_kind kind = 0; kind < LC_LOG_KIND_COUNT; kind++) {
        const lc_log_files *files = &listing->of[kind];
        size_t count = lc_log_files_seek(files, start + (kind == LC_LOG_COMPACTION));
        for (size_t i = 0; i < count; i++)
            if (lc_map_find(&out->folder.numbers, lc_str_of(files->items[i].name), &number))
                TRY(lc_folder_pick(cx, &out->folder, number, &out->picks));
    }
    return LC_OK;
}

/* Sidecars that no checkpoint names, and the temporary files of writers that died. Either may be
 * part of a write under way, so only those over a day old. */
LC_MUST_USE static lc_status pick_leftovers(lc_ctx *cx, const lc_segment *segment, int64_t start,
                                            lc_expired *out)
{
    SCOPED(lc_map) used = {0};
    bool knows_used = false;
    int64_t cutoff = lc_now_micros(cx) - LC_MICROS_PER_DAY;
    for (size_t i = 0; i < out->folder.entries.count; i++) {
        const lc_entry *entry = &out->folder.entries.items[i];
        const char *sidecar = lc_name_within("_sidecars", entry->name);
        if (!lc_entry_is_file(entry) || entry->modified > cutoff)
            continue;
        if (sidecar && !knows_used)
            TRY(find_used(cx, segment->log, start, &used));
        knows_used |= sidecar != NULL;
        lc_str name = lc_str_of(lc_location_name(entry->name));
        if (sidecar && name.data[0] != '.' ? !lc_map_find(&used, name, NULL)
                                           : name.data[0] == '.' && lc_str_ends_with(name, ".tmp"))
            TRY(lc_folder_pick(cx, &out->folder, i, &out->picks));
    }
    return LC_OK;
}

/* Spares a long log the listing, if too little has expired to reach its second checkpoint. */
LC_MUST_USE static lc_status is_nearly_clean(lc_ctx *cx, const lc_snapshot *snapshot,
                                             int64_t cutoff, bool *out)
{
    const lc_log *log = snapshot->segment->log;
    int64_t oldest = 0, known = snapshot->version - LC_LONG_LOG;
    lc_log_file commit = lc_commit_file(LC_MAX(known, 0));
    bool found = false;
    *out = false;
    if (known > 0)
        TRY(lc_log_probe(cx, log, &commit, &found));
    if (!found)
        return LC_OK;
    while (oldest < known) {
        commit = lc_commit_file(oldest + (known - oldest) / 2);
        TRY(lc_log_probe(cx, log, &commit, &found));
        if (found)
            known = commit.version;
        else
            oldest = commit.version + 1;
    }
    int64_t interval =
        lc_property_number(&snapshot->definition->metadata, "delta.checkpointInterval", 10);
    commit = lc_commit_file(oldest + LC_MAX(LC_MIN(interval, LC_LONG_LOG), 1));
    TRY(lc_log_probe(cx, log, &commit, &found));
    *out = found && commit.modified > cutoff;
    return LC_OK;
}

LC_MUST_USE static lc_status find_expired(lc_ctx *cx, const lc_snapshot *snapshot,
                                          int64_t retention, bool whole_days, lc_expired *out)
{
    const lc_log *log = snapshot->segment->log;
    SCOPED(lc_timeline) timeline = {0};
    lc_log_file first = lc_commit_file(0);
    int64_t cutoff = choose_cutoff(cx, retention, whole_days), start;
    size_t expired;
    bool has_first, can_wait = false;
    TRY_CTX(cx, lc_protocol_check_known(cx, &snapshot->definition->protocol),
            "cannot clean the log of \"%s\"", snapshot->location);
    /* This runs after every checkpoint, and spares a young table the listing. */
    TRY(lc_log_probe(cx, log, &first, &has_first));
    if (whole_days && has_first && first.modified > cutoff)
        return LC_OK;
    if (whole_days)
        TRY(is_nearly_clean(cx, snapshot, cutoff, &can_wait));
    if (can_wait)
        return LC_OK;
    TRY(lc_timeline_open(cx, snapshot, &timeline));
    TRY(lc_timeline_seek(cx, &timeline, cutoff, &expired));
    if (!expired)
        return LC_OK;
    TRY(choose_start(cx, snapshot, &timeline.listing,
                     lc_timeline_commit(&timeline, expired - 1)->version, &start));
    if (!start)
        return LC_OK;
    TRY(lc_folder_read(cx, log->store, log->folder, &out->folder));
    TRY(pick_versions(cx, &timeline.listing, start, out));
    return pick_leftovers(cx, snapshot->segment, start, out);
}

lc_status lc_expired_find(lc_ctx *cx, const lc_snapshot *snapshot, bool whole_days, lc_expired *out)
{
    int64_t retention =
        lc_property_millis(&snapshot->definition->metadata, "delta.logRetentionDuration",
                           DEFAULT_RETENTION_DAYS * LC_MICROS_PER_DAY / 1000);
    return find_expired(cx, snapshot, retention, whole_days, out);
}

lc_status lc_expired_find_past(lc_ctx *cx, const lc_snapshot *snapshot, int64_t retention_millis,
                               lc_expired *out)
{
    return find_expired(cx, snapshot, retention_millis, false, out);
}

lc_status lc_expired_delete(lc_ctx *cx, const lc_snapshot *snapshot, const lc_expired *expired)
{
    SCOPED(lc_presence) presence = {0};
    if (!expired->picks.count)
        return LC_OK;
    TRY(lc_presence_enter(cx, snapshot, &presence));
    return lc_folder_delete(cx, &expired->folder, &expired->picks);
}
