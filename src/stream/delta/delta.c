/* delta.c: a Delta table as a source: its options and positions, and where each slice ends.
 *
 * A position is {"table":<id>,"version":…,"index":…[,"snapshot":true][,"feed":true]}, and the input
 * of a slice is two of those.
 */
#include "stream/delta/delta.h"

#include <inttypes.h>

#include "base/calendar.h"
#include "base/number.h"
#include "log/actions.h"
#include "log/features.h"
#include "log/segment.h"
#include "log/timeline.h"

#define KIND "delta"

/* A position is stored without rows once it has passed this much, lest the log lose it. */
enum { MOST_PASSED = 100, MOST_COMMITS = 10000 };

static void destroy_inlet(void *block)
{
    lc_delta_inlet *self = block;
    lc_drop(self->initial);
    lc_drop(self->checked);
    lc_drop(self->latest);
    lc_drop(self->watch);
    lc_drop(self->store);
    lc_arena_release(&self->arena);
}

static lc_status advance(lc_ctx *cx, lc_delta_inlet *self)
{
    SCOPED(lc_arena) arena = {0};
    SCOPED_BLOCK lc_snapshot *latest = NULL;
    TRY(lc_watch_read(cx, self->watch, &arena, &(lc_news){0}));
    if (self->latest)
        TRY(lc_snapshot_advance(cx, self->latest, &latest));
    if (!latest)
        TRY(lc_snapshot_open(cx, self->store, self->location, (lc_as_of){0}, &latest));
    if (self->latest && !lc_snapshot_continues(latest, self->latest)) {
        lc_drop_variable(&self->initial);
        lc_drop_variable(&self->checked);
        self->has_tried_watch = false;
    }
    lc_drop(self->latest);
    self->latest = LC_MOVE(&latest);
    return LC_OK;
}

static lc_status fix_end(lc_ctx *cx, lc_inlet *inlet)
{
    lc_delta_inlet *self = (lc_delta_inlet *)inlet;
    TRY(advance(cx, self));
    self->end = self->latest->version;
    return LC_OK;
}

static int64_t last_version(const lc_delta_inlet *self)
{
    return self->end < 0 ? self->latest->version : LC_MIN(self->end, self->latest->version);
}

/* ---- Positions ---- */

static lc_status write_point(lc_ctx *cx, const lc_delta_inlet *self, lc_delta_point point,
                             lc_arena *arena, const char **out)
{
    SCOPED(lc_bytes) json = lc_position_begin(cx, KIND);
    lc_json_add_member(&json, "table", self->latest->definition->metadata.id);
    lc_member_add_number(&json, "version", point.version);
    lc_member_add_number(&json, "index", point.index);
    lc_member_add_flag(&json, "snapshot", point.in_snapshot);
    lc_member_add_flag(&json, "feed", self->reads_feed);
    return lc_members_keep(cx, &json, arena, out);
}

static lc_status read_point(lc_ctx *cx, lc_delta_inlet *self, const char *text, lc_delta_point *out)
{
    SCOPED(lc_arena) arena = {0};
    const char *id = NULL;
    bool reads_feed = false;
    *out = (lc_delta_point){-1, -1};
    TRY(lc_position_check(cx, &self->base, text, KIND));
    TRY(lc_members_read(cx, &arena, text,
                        (lc_member_spec[]){{"table", LC_MEMBER_TEXT, &id},
                                           {"version", LC_MEMBER_NUMBER, &out->version},
                                           {"index", LC_MEMBER_NUMBER, &out->index},
                                           {"snapshot", LC_MEMBER_FLAG, &out->in_snapshot},
                                           {"feed", LC_MEMBER_FLAG, &reads_feed},
                                           {0}}));
    if (!id || out->version < 0 || out->index < 0)
        return LC_FAIL(cx, STREAM_INVALID_POSITION, "this is not a position in a table: %.200s",
                       text);
    int64_t passed = out->version - (!out->in_snapshot && !out->index);
    if (passed > self->latest->version) /* a rival has seen more */
        TRY(advance(cx, self));
    lc_status status = LC_OK;
    if (strcmp(id, self->latest->definition->metadata.id) != 0)
        status = LC_FAIL(cx, DIFFERENT_DELTA_TABLE_READ_BY_STREAMING_SOURCE,
                         "\"%s\" is not the table that the stream has read so far, whose id was "
                         "%s: it was deleted and made again, or the stream now names another",
                         self->location, id);
    else if (passed > self->latest->version)
        status = LC_FAIL(cx, STREAM_SOURCE_CHANGED,
                         "the stream has read version %" PRId64 " of \"%s\", but its log ends at "
                         "version %" PRId64,
                         passed, self->location, self->latest->version);
    else if (reads_feed != self->reads_feed)
        status = LC_FAIL(cx, STREAM_SOURCE_CHANGED,
                         "the stream has read \"%s\" with%s readChangeFeed so far", self->location,
                         reads_feed ? "" : "out");
    return status ? lc_hint_refresh(cx, status, NULL) : LC_OK;
}

static lc_status accept_position(lc_ctx *cx, lc_inlet *inlet, const char *position, lc_arena *arena)
{
    lc_delta_inlet *self = (lc_delta_inlet *)inlet;
    (void)arena;
    TRY(advance(cx, self));
    return read_point(cx, self, position, &(lc_delta_point){0});
}

static lc_status version_at_time(lc_ctx *cx, const lc_delta_inlet *self, int64_t *out)
{
    SCOPED(lc_timeline) timeline = {0};
    size_t at;
    TRY(lc_timeline_open(cx, self->latest, &timeline));
    TRY(lc_timeline_seek(cx, &timeline, LC_MAX(self->start_at.value, INT64_MIN + 1) - 1, &at));
    *out = at < timeline.count ? lc_timeline_commit(&timeline, at)->version : -1;
    return LC_OK;
}

/* The version is -1 while the start lies in the future. */
static lc_status first_point(lc_ctx *cx, lc_delta_inlet *self, lc_delta_point *out)
{
    lc_drop_variable(&self->checked);
    if (self->start != LC_START_AT) {
        bool skips = self->start == LC_START_AT_LATEST;
        *out = (lc_delta_point){last_version(self) + skips, .in_snapshot = !skips};
        return LC_OK;
    }
    *out = (lc_delta_point){self->start_at.value};
    if (self->start_at.kind == LC_AT_TIMESTAMP)
        return version_at_time(cx, self, &out->version);
    if (out->version <= self->latest->version + 1)
        return LC_OK;
    return LC_FAIL(cx, DELTA_VERSION_NOT_FOUND,
                   "startingVersion is %" PRId64 ", but the latest version of \"%s\" is %" PRId64,
                   out->version, self->location, self->latest->version);
}

/* `version` is the last whose columns the stream has known. */
static lc_status check_columns(lc_ctx *cx, lc_delta_inlet *self, int64_t version)
{
    SCOPED_BLOCK lc_definition *then = NULL;
    if (self->reads_feed && !lc_feature_is_on(self->latest->definition, "changeDataFeed"))
        return lc_hint(
            cx,
            LC_FAIL(cx, DELTA_MISSING_CHANGE_DATA, "\"%s\" records no change data", self->location),
            "Set the table property delta.enableChangeDataFeed to true.");
    if (!self->checked && version <= self->latest->version) {
        /* The commits after a version may outlive it. If they have not, reading them says so. */
        lc_status status = lc_delta_definition_at(cx, self, version, &then);
        if (status && status != LC_NOT_FOUND)
            return status;
    }
    if (self->checked || then)
        TRY(lc_delta_check_definition(cx, self, self->checked ?: then));
    lc_drop(self->checked);
    self->checked = lc_retain(self->latest->definition);
    return LC_OK;
}

/* ---- Planning ---- */

typedef struct {
    int64_t files, bytes;
    int64_t oldest; /* the time of the first commit read, or 0 */
} tally;

/* The first is always taken. */
static bool admits(const lc_delta_inlet *self, tally *so_far, int64_t files, int64_t bytes)
{
    if (so_far->files && (files > self->most_files - so_far->files ||
                          LC_MAX(bytes, 0) > self->most_bytes - so_far->bytes))
        return false;
    so_far->files += files;
    so_far->bytes += LC_MAX(bytes, 0);
    return true;
}

static lc_status plan_snapshot(lc_ctx *cx, lc_delta_inlet *self, lc_delta_point *at, tally *so_far)
{
    TRY(lc_delta_list_snapshot(cx, self, at->version));
    for (; (size_t)at->index < self->initial->files.count; at->index++) {
        lc_numbered_file file = self->initial->files.items[at->index];
        if (!admits(self, so_far, 1, lc_file_at(file.files, file.row).size)) {
            self->base.lag.files = (int64_t)self->initial->files.count - at->index;
            return LC_OK;
        }
    }
    *at = (lc_delta_point){at->version + 1};
    return LC_OK;
}

static int64_t size_at(const lc_vector *actions, size_t row)
{
    return lc_long_or(actions->children[LC_ACTION_SIZE], row, 0);
}

/* The changes of one commit stay together. */
static bool admits_changes(const lc_delta_inlet *self, const lc_actions *actions, tally *so_far)
{
    bool is_recorded = actions->of[LC_COMMIT_CDCS]->length;
    int64_t files = 0, bytes = 0;
    for (size_t kind = LC_COMMIT_ADDS; kind <= LC_COMMIT_CDCS; kind++) {
        for (size_t row = 0; row < actions->of[kind]->length; row++) {
            if (is_recorded != (kind == LC_COMMIT_CDCS))
                break;
            files++;
            bytes += LC_MIN(size_at(actions->of[kind], row), INT64_C(1) << 40);
        }
    }
    return admits(self, so_far, files, bytes);
}

static bool admits_adds(const lc_delta_inlet *self, const lc_vector *adds, lc_delta_point *at,
                        tally *so_far)
{
    for (size_t row = (size_t)at->index; row < adds->length; row++) {
        if (lc_action_is_change(adds, row) && !admits(self, so_far, 1, size_at(adds, row))) {
            at->index = (int64_t)row;
            return false;
        }
    }
    return true;
}

static lc_status plan_commit(lc_ctx *cx, lc_delta_inlet *self, lc_delta_point *at, tally *so_far,
                             bool *is_full)
{
    SCOPED(lc_actions) actions = {0};
    lc_log_file file;
    bool takes;
    TRY(lc_delta_read_commit(cx, self, at->version, &file, &actions));
    so_far->oldest = so_far->oldest ?: file.modified;
    TRY(lc_delta_admit(cx, self, at->version, &actions, &takes));
    *is_full =
        takes && !(self->reads_feed ? admits_changes(self, &actions, so_far)
                                    : admits_adds(self, actions.of[LC_COMMIT_ADDS], at, so_far));
    if (*is_full)
        self->base.lag.since = file.modified;
    else
        *at = (lc_delta_point){at->version + 1};
    return LC_OK;
}

static lc_status plan_tail(lc_ctx *cx, lc_delta_inlet *self, lc_delta_point *at, tally *so_far)
{
    int64_t last = LC_MIN(last_version(self), at->version + MOST_COMMITS);
    lc_drop_variable(&self->initial);
    for (bool is_full = false; !is_full && at->version <= last;) {
        lc_status status = plan_commit(cx, self, at, so_far, &is_full);
        /* What comes before a commit that stops the stream is still delivered. */
        if (status)
            return so_far->files && status != LC_CANCELLED ? LC_OK : status;
    }
    return LC_OK;
}

/* Moves a point in the log on to the oldest commit that cleaning has left. */
static lc_status skip_cleaned(lc_ctx *cx, const lc_delta_inlet *self, lc_delta_point *at,
                              bool *skips)
{
    SCOPED(lc_timeline) timeline = {0};
    lc_log_file file = lc_commit_file(at->version);
    bool found;
    if (self->fails_on_loss || at->in_snapshot || at->version > self->latest->version)
        return LC_OK;
    TRY(lc_log_probe(cx, self->latest->segment->log, &file, &found));
    if (found)
        return LC_OK;
    TRY(lc_timeline_open(cx, self->latest, &timeline));
    size_t i = 0;
    while (i < timeline.count && lc_timeline_commit(&timeline, i)->version < at->version)
        i++;
    int64_t next =
        i < timeline.count ? lc_timeline_commit(&timeline, i)->version : self->latest->version + 1;
    lc_warn(cx, "versions %" PRId64 " to %" PRId64 " of \"%s\" were cleaned from its log unread",
            at->version, next - 1, self->location);
    *at = (lc_delta_point){next};
    *skips = true;
    return LC_OK;
}

static lc_status write_input(lc_ctx *cx, const lc_delta_inlet *self, lc_delta_point from,
                             lc_arena *arena, lc_slice *out)
{
    const char *start;
    TRY(write_point(cx, self, from, arena, &start));
    return lc_arena_printf(cx, arena, &out->input, "{\"from\":%s,\"to\":%s}", start, out->position);
}

static lc_status plan(lc_ctx *cx, lc_inlet *inlet, lc_bookmark bookmark, lc_arena *arena,
                      lc_slice *out)
{
    lc_delta_inlet *self = (lc_delta_inlet *)inlet;
    lc_delta_point from, to;
    tally found = {0};
    if (self->end < 0)
        TRY(advance(cx, self));
    TRY(bookmark.position ? read_point(cx, self, bookmark.position, &from)
                          : first_point(cx, self, &from));
    if (from.version < 0)
        return LC_OK;
    bool skips = false;
    TRY(skip_cleaned(cx, self, &from, &skips));
    bool is_between = bookmark.position && !from.in_snapshot && !from.index && from.version;
    TRY(check_columns(cx, self, from.version - is_between));
    to = from;
    inlet->lag = LC_NO_LAG;
    TRY(from.in_snapshot ? plan_snapshot(cx, self, &to, &found) : plan_tail(cx, self, &to, &found));
    inlet->lag.versions = self->latest->version + 1 - to.version;
    if (bookmark.position && !found.files && to.version == from.version && !skips)
        return LC_OK;
    out->must_keep = skips || (!bookmark.position && self->start == LC_START_AT_LATEST) ||
                     to.version / MOST_PASSED != from.version / MOST_PASSED ||
                     (found.oldest && found.oldest < lc_now_micros(cx) - LC_MICROS_PER_DAY);
    TRY(write_point(cx, self, to, arena, &out->position));
    return found.files ? write_input(cx, self, from, arena, out) : LC_OK;
}

/* ---- Reading and waiting ---- */

static lc_status read_slice(lc_ctx *cx, lc_inlet *inlet, const lc_slice *slice, lc_arena *arena,
                            lc_named_input *out)
{
    lc_delta_inlet *self = (lc_delta_inlet *)inlet;
    const char *first = "", *last = "";
    lc_delta_point from = {0}, to = {0};
    if (!self->latest || !slice->input)
        TRY(advance(cx, self));
    if (slice->input) {
        TRY(lc_members_read(cx, arena, slice->input,
                            (lc_member_spec[]){{"from", LC_MEMBER_JSON, &first},
                                               {"to", LC_MEMBER_JSON, &last},
                                               {0}}));
        TRY(read_point(cx, self, slice->position ?: last, &to));
        TRY(read_point(cx, self, first, &from));
        TRY(check_columns(cx, self, from.version));
    }
    return lc_delta_rows(cx, self, from, to, arena, &out->dataset);
}

static lc_alarm alarm_of(lc_ctx *cx, lc_inlet *inlet)
{
    lc_delta_inlet *self = (lc_delta_inlet *)inlet;
    if (self->has_tried_watch || !self->latest || *self->location != '/')
        return (lc_alarm){lc_watch_descriptor(self->watch), self->poll_millis * 1000};
    self->has_tried_watch = true;
    self->watch = self->watch ?: lc_watch_open(cx);
    if (self->watch)
        lc_watch_add(cx, self->watch, self->latest->segment->log->folder);
    return (lc_alarm){-1, 0}; /* a commit may have come before the watch did */
}

static lc_status explain(lc_ctx *cx, lc_inlet *inlet, lc_status status)
{
    const lc_delta_inlet *self = (lc_delta_inlet *)inlet;
    if (status != LC_NOT_FOUND || !strstr(cx->error.message, self->location) ||
        LC_FAILED_WITH(cx, DELTA_MISSING_FILES_UNEXPECTED_VERSION))
        return status;
    return lc_hint_refresh(cx, status,
                           "If VACUUM has deleted files that the stream had yet to read, put them "
                           "back from a copy.");
}

/* ---- Options ---- */

static lc_status read_start(lc_ctx *cx, lc_delta_inlet *self, const char *version, const char *time,
                            const lc_zone *zone)
{
    if (version && time)
        return LC_FAIL(cx, INVALID_OPTION, "give startingVersion or startingTimestamp, not both");
    if (!version && !time)
        return LC_OK;
    self->start = version && lc_name_equal(version, "latest") ? LC_START_AT_LATEST : LC_START_AT;
    self->start_at.kind = version ? LC_AT_VERSION : LC_AT_TIMESTAMP;
    if (time)
        return lc_option_instant(cx, "startingTimestamp", time, zone, &self->start_at.value);
    if (self->start == LC_START_AT &&
        (!lc_parse_int64(lc_str_of(version), &self->start_at.value) || self->start_at.value < 0))
        return LC_FAIL(cx, INVALID_OPTION,
                       "the option startingVersion must be a version or latest, not \"%s\"",
                       version);
    return LC_OK;
}

static lc_status read_consent(lc_ctx *cx, const char *name, const char *value, bool *out)
{
    *out = value;
    if (!value || lc_name_equal(value, "always"))
        return LC_OK;
    return LC_FAIL(cx, INVALID_OPTION, "the option %s must be always, not \"%s\"", name, value);
}

static lc_status read_options(lc_ctx *cx, lc_delta_inlet *self, const lc_inlet_spec *spec)
{
    const char *version = NULL, *time = NULL, *renames = NULL, *drops = NULL;
    self->fails_on_loss = true;
    const lc_member_spec members[] = {{"startingVersion", LC_MEMBER_TEXT, &version},
                                      {"startingTimestamp", LC_MEMBER_TEXT, &time},
                                      {"maxFilesPerTrigger", LC_MEMBER_NUMBER, &self->most_files},
                                      {"maxBytesPerTrigger", LC_MEMBER_SIZE, &self->most_bytes},
                                      {"ignoreDeletes", LC_MEMBER_FLAG, &self->ignores_deletes},
                                      {"ignoreChanges", LC_MEMBER_FLAG, &self->ignores_changes},
                                      {"skipChangeCommits", LC_MEMBER_FLAG, &self->skips_changes},
                                      {"readChangeFeed", LC_MEMBER_FLAG, &self->reads_feed},
                                      {"readChangeData", LC_MEMBER_FLAG, &self->reads_feed},
                                      {"allowSourceColumnRename", LC_MEMBER_TEXT, &renames},
                                      {"allowSourceColumnDrop", LC_MEMBER_TEXT, &drops},
                                      {"failOnDataLoss", LC_MEMBER_FLAG, &self->fails_on_loss},
                                      {"pollInterval", LC_MEMBER_MILLIS, &self->poll_millis},
                                      {0}};
    TRY(lc_options_read(cx, &self->arena, &spec->options, members, "a stream from a table", NULL));
    if (self->reads_feed && self->skips_changes)
        return LC_FAIL(cx, INVALID_OPTION, "give readChangeFeed or skipChangeCommits, not both");
    TRY(lc_limits_settle(cx, &self->most_files, &self->most_bytes));
    TRY(read_consent(cx, "allowSourceColumnRename", renames, &self->allows_renames));
    TRY(read_consent(cx, "allowSourceColumnDrop", drops, &self->allows_drops));
    return read_start(cx, self, version, time, spec->zone);
}

lc_status lc_delta_inlet_open(lc_ctx *cx, const lc_inlet_spec *spec, lc_inlet **out)
{
    static const lc_inlet_methods methods = {fix_end,  plan,    read_slice,
                                             alarm_of, explain, accept_position};
    SCOPED_BLOCK lc_delta_inlet *self = NULL;
    TRY(LC_ALLOC_OBJECT(cx, destroy_inlet, &self));
    *self = (lc_delta_inlet){{&methods},       lc_retain(spec->store),        .most_files = -1,
                             .most_bytes = -1, .poll_millis = LC_POLL_MILLIS, .end = -1};
    self->latest = lc_retain(spec->known);
    TRY(lc_arena_copy(cx, &self->arena, spec->location, &self->location));
    TRY(lc_arena_printf(cx, &self->arena, &self->base.label, "delta.`%s`", spec->location));
    TRY(read_options(cx, self, spec));
    self->base.gives_changes = self->reads_feed;
    *out = &LC_MOVE(&self)->base;
    return LC_OK;
}
