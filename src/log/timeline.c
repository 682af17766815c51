/* timeline.c: commit times, and time travel by them. */
#include "log/timeline.h"

#include <inttypes.h>

#include "base/calendar.h"
#include "log/commit_reader.h"
#include "log/features.h"
#include "log/properties.h"
#include "log/segment.h"

static void settle_times(const lc_snapshot *snapshot, lc_timeline *out)
{
    const lc_definition *definition = snapshot->definition;
    out->log = snapshot->segment->log;
    out->stamped_from =
        lc_feature_is_on(definition, "inCommitTimestamp")
            ? lc_property_number(&definition->metadata, LC_TIMESTAMPS_SINCE_VERSION, 0)
            : INT64_MAX;
    lc_log_files *commits = &out->listing.of[LC_LOG_COMMIT];
    out->count = lc_log_files_seek(commits, snapshot->version + !out->log->pending);
    for (size_t i = 0; i < out->count; i++) {
        int64_t time = lc_floor_div(commits->items[i].modified, 1000) * 1000;
        commits->items[i].modified = i ? LC_MAX(time, commits->items[i - 1].modified + 1000) : time;
    }
}

lc_status lc_timeline_open(lc_ctx *cx, const lc_snapshot *snapshot, lc_timeline *out)
{
    TRY(lc_listing_read(cx, snapshot->segment->log, 0, &out->listing));
    settle_times(snapshot, out);
    return LC_OK;
}

lc_status lc_timeline_open_part(lc_ctx *cx, const lc_snapshot *snapshot, int64_t first,
                                int64_t last, lc_timeline *out)
{
    for (int64_t version = LC_MAX(first - 1, 0); version <= last; version++) {
        lc_log_file commit = lc_commit_file(version);
        bool found;
        TRY(lc_log_probe(cx, snapshot->segment->log, &commit, &found));
        if (found)
            TRY(LC_PUSH(cx, &out->listing.of[LC_LOG_COMMIT], commit));
        else if (version >= first)
            break;
    }
    settle_times(snapshot, out);
    return LC_OK;
}

void lc_timeline_release(lc_timeline *timeline)
{
    lc_listing_release(&timeline->listing);
}

lc_status lc_commit_stamp(lc_ctx *cx, const lc_log *log, const lc_log_file *commit,
                          const char *info, int64_t *out)
{
    SCOPED(lc_arena) arena = {0};
    if (!info)
        TRY(lc_commit_read_info(cx, log, commit, &arena, &info));
    SCOPED(lc_json) json = lc_json_make(cx, lc_str_of(info ? info : ""));
    lc_str key;
    for (lc_json_enter_object(&json); lc_json_next_key(&json, &key); lc_json_skip(&json))
        if (lc_str_is(key, "inCommitTimestamp") && lc_json_int64(&json, out) &&
            *out > INT64_MIN / 1000 && *out < INT64_MAX / 1000)
            return LC_OK;
    return LC_JSON_FAIL(cx, &json, DELTA_MISSING_COMMIT_TIMESTAMP,
                        "the table has in-commit timestamps, but \"%s/%s\" has none", log->folder,
                        commit->name);
}

lc_status lc_timeline_time(lc_ctx *cx, const lc_timeline *timeline, size_t at, const char *info,
                           int64_t *out)
{
    const lc_log_file *commit = lc_timeline_commit(timeline, at);
    *out = commit->modified;
    if (commit->version < timeline->stamped_from)
        return LC_OK;
    TRY(lc_commit_stamp(cx, timeline->log, commit, info, out));
    *out *= 1000;
    return LC_OK;
}

/* Copying a table makes its file times later than its stamps, so the two runs are searched apart.
 */
lc_status lc_timeline_seek(lc_ctx *cx, const lc_timeline *timeline, int64_t instant, size_t *out)
{
    size_t stamped =
        lc_log_files_seek(&timeline->listing.of[LC_LOG_COMMIT], timeline->stamped_from);
    size_t low = 0, high = LC_MIN(stamped, timeline->count);
    int64_t time;
    if (stamped < timeline->count) {
        TRY(lc_timeline_time(cx, timeline, stamped, NULL, &time));
        if (time <= instant) {
            low = stamped + 1;
            high = timeline->count;
        }
    }
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        TRY(lc_timeline_time(cx, timeline, middle, NULL, &time));
        if (time <= instant)
            low = middle + 1;
        else
            high = middle;
    }
    *out = low;
    return LC_OK;
}

lc_label lc_instant_label(int64_t instant)
{
    lc_label label;
    size_t size = lc_format_local_time(instant, ' ', -1, label.text);
    memcpy(label.text + size, " UTC", sizeof " UTC");
    return label;
}

lc_status lc_timeline_version_at(lc_ctx *cx, const lc_timeline *timeline, lc_as_of as_of,
                                 int64_t *out)
{
    size_t count = timeline->count, end;
    int64_t last = count ? lc_timeline_commit(timeline, count - 1)->version : 0;
    size_t first = lc_log_files_seek(&timeline->listing.of[LC_LOG_COMMIT],
                                     lc_listing_earliest(&timeline->listing, last));
    if (first >= count)
        return LC_FAIL(cx, DELTA_TIMESTAMP_EARLIER_THAN_COMMIT_RETENTION,
                       "the table at \"%s\" has no commit left to tell the time by",
                       timeline->log->table);
    int64_t earliest, latest;
    TRY(lc_timeline_time(cx, timeline, first, NULL, &earliest));
    TRY(lc_timeline_time(cx, timeline, count - 1, NULL, &latest));
    TRY(lc_timeline_seek(cx, timeline, as_of.value, &end));
    bool too_late = end == count && as_of.value > latest && !as_of.clamps;
    if (end > first && !too_late) {
        *out = lc_timeline_commit(timeline, end - 1)->version;
        return LC_OK;
    }
    lc_set_error(cx,
                 too_late ? &lc_class_DELTA_TIMESTAMP_GREATER_THAN_COMMIT
                          : &lc_class_DELTA_TIMESTAMP_EARLIER_THAN_COMMIT_RETENTION,
                 "%s is %s version of the table at \"%s\"; times from %s (version %" PRId64
                 ") to %s (version %" PRId64 ") are available",
                 lc_instant_label(as_of.value).text,
                 too_late ? "after the latest" : "before the earliest", timeline->log->table,
                 lc_instant_label(earliest).text, lc_timeline_commit(timeline, first)->version,
                 lc_instant_label(latest).text, last);
    return LC_NOT_FOUND;
}
