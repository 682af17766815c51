/* changes.c: the change feed, commit by commit.
 *
 * A commit with cdc files is told by them alone. Otherwise its adds are inserts and its removes are
 * deletes, except that a remove and an add of one path mean the difference of their deletion
 * vectors.
 */
#include "log/changes.h"

#include <inttypes.h>

#include "base/map.h"
#include "log/actions.h"
#include "log/commit_reader.h"
#include "log/features.h"
#include "log/snapshot_maker.h"
#include "log/state.h"
#include "log/timeline.h"

enum { ADDS, REMOVES, RECORDED, PROTOCOLS, METADATAS, INFOS };
static const lc_field commit_fields[] = {
    {"add", &lc_change_type},        {"remove", &lc_change_type},
    {"cdc", &lc_change_type},        {"protocol", &lc_protocol_type},
    {"metaData", &lc_metadata_type}, {"commitInfo", LC_TYPE(LC_STRING)},
};
static const lc_type commit_kinds = LC_STRUCT_OF(commit_fields);

typedef struct {
    lc_changes *changes;
    lc_timeline timeline;
    int64_t first, last;
    const lc_definition *definition; /* at the commit being read */
    lc_change stamp;                 /* its version and time */
    bool is_streamed;                /* the caller checks the schemas */
} feed;

static void feed_release(feed *state)
{
    lc_timeline_release(&state->timeline);
    lc_drop(state->definition);
}

/* ---- The files of one commit ---- */

lc_status lc_files_keep(lc_ctx *cx, const lc_snapshot *snapshot, const lc_vector *actions,
                        lc_arena *arena, const lc_batch **out)
{
    SCOPED(lc_batch) files = {0};
    lc_batch *kept;
    TRY(lc_files_of_actions(cx, snapshot->definition, actions, NULL, &files));
    TRY(LC_NEW(cx, arena, 1, &kept));
    *kept = (lc_batch){files.rows, files.width};
    TRY(LC_NEW(cx, arena, files.width, &kept->columns));
    for (size_t i = 0; i < files.width; i++) {
        TRY(lc_arena_hold(cx, arena, files.columns[i]));
        kept->columns[i] = files.columns[i];
    }
    *out = kept;
    return LC_OK;
}

LC_MUST_USE static lc_status keep_files(lc_ctx *cx, feed *state, const lc_vector *actions,
                                        const lc_batch **out)
{
    return lc_files_keep(cx, state->changes->snapshot, actions, &state->changes->arena, out);
}

/* `twins` are the commit's actions of the other kind; `twin` is the row of the same path, or -1. */
LC_MUST_USE static lc_status add_change(lc_ctx *cx, feed *state, lc_change_kind kind,
                                        const lc_batch *files, size_t row, const lc_vector *twins,
                                        ptrdiff_t twin)
{
    const lc_vector *actions = files->columns[LC_FILE_ACTION];
    lc_change change = {kind, state->stamp.version, state->stamp.timestamp, files, row, twin >= 0};
    if (change.is_difference)
        change.other = lc_action_deletion(twins, (size_t)twin);
    if (change.is_difference && !change.other.storage)
        return LC_OK;
    if (state->definition->partition_count &&
        lc_vector_is_null(actions->children[LC_ACTION_PARTITION_VALUES], row))
        return LC_FAIL(
            cx, DELTA_REMOVE_FILE_CDC_MISSING_EXTENDED_METADATA,
            "version %" PRId64 " of \"%s\" does not give the partition values of \"%.*s\"",
            change.version, state->timeline.log->table, LC_SHOW(lc_file_at(files, row).path));
    return LC_ARENA_PUSH(cx, &state->changes->arena, &state->changes->list, change);
}

/* The rows of some actions that change data, by path. */
typedef struct {
    lc_map paths;
    LC_LIST(size_t) rows;
    lc_bytes scratch;
} path_index;

static void path_index_release(path_index *index)
{
    lc_map_release(&index->paths);
    lc_drop(index->rows.items);
    lc_bytes_release(&index->scratch);
}

static lc_file_key key_at(path_index *index, const lc_vector *actions, size_t row)
{
    return lc_path_key(lc_vector_text(actions->children[LC_ACTION_PATH], row), &index->scratch);
}

LC_MUST_USE static lc_status add_derived(lc_ctx *cx, feed *state, lc_change_kind kind,
                                         const lc_vector *actions, const lc_vector *twins)
{
    SCOPED(path_index) index = {.scratch = lc_bytes_make(cx)};
    const lc_batch *files;
    if (!actions->length)
        return LC_OK;
    TRY(keep_files(cx, state, actions, &files));
    TRY(lc_arena_hold(cx, &state->changes->arena, twins));
    for (size_t row = 0; row < twins->length; row++) {
        lc_file_key key = key_at(&index, twins, row);
        bool added = false;
        if (lc_action_is_change(twins, row))
            TRY(lc_map_add(cx, &index.paths, lc_file_key_bytes(&key), NULL, &added));
        if (added)
            TRY(LC_PUSH(cx, &index.rows, row));
    }
    for (size_t row = 0; row < actions->length; row++) {
        lc_file_key key = key_at(&index, actions, row);
        size_t number;
        bool has_twin = lc_map_find(&index.paths, lc_file_key_bytes(&key), &number);
        if (lc_action_is_change(actions, row))
            TRY(add_change(cx, state, kind, files, row, twins,
                           has_twin ? (ptrdiff_t)index.rows.items[number] : -1));
    }
    return lc_bytes_check(cx, &index.scratch);
}

static int count_zero_metrics(lc_json *json)
{
    int zeros = 0;
    lc_str key, value;
    for (lc_json_enter_object(json); lc_json_next_key(json, &key) && lc_json_raw(json, &value);)
        zeros +=
            (lc_str_is(key, "numTargetRowsInserted") || lc_str_is(key, "numTargetRowsUpdated") ||
             lc_str_is(key, "numTargetRowsDeleted")) &&
            (lc_str_is(value, "\"0\"") || lc_str_is(value, "0"));
    return zeros;
}

/* A MERGE that changes no row writes no cdc file, yet may still rewrite files. */
static bool is_idle_merge(lc_ctx *cx, const char *info)
{
    SCOPED(lc_json) json = lc_json_make(cx, lc_str_of(info ? info : ""));
    lc_str key, operation = {0};
    int zeros = 0;
    for (lc_json_enter_object(&json); lc_json_next_key(&json, &key);) {
        if (lc_str_is(key, "operationMetrics") && lc_json_peek(&json) == LC_JSON_OBJECT)
            zeros = count_zero_metrics(&json);
        else if (lc_str_is(key, "operation"))
            lc_json_raw(&json, &operation);
        else
            lc_json_skip(&json);
    }
    return zeros == 3 && lc_str_is(operation, "\"MERGE\"");
}

LC_MUST_USE static lc_status add_files(lc_ctx *cx, feed *state, const lc_actions *actions,
                                       const char *info)
{
    const lc_vector *recorded = actions->of[RECORDED];
    if (recorded->length) {
        const lc_batch *files;
        TRY(keep_files(cx, state, recorded, &files));
        for (size_t row = 0; row < recorded->length; row++)
            TRY(add_change(cx, state, LC_CHANGE_RECORDED, files, row, NULL, -1));
        return LC_OK;
    }
    if (is_idle_merge(cx, info))
        return LC_OK;
    TRY(add_derived(cx, state, LC_CHANGE_DELETE, actions->of[REMOVES], actions->of[ADDS]));
    return add_derived(cx, state, LC_CHANGE_INSERT, actions->of[ADDS], actions->of[REMOVES]);
}

/* ---- Schemas ---- */

/* Whether files written with one physical schema read rightly with another. Under column mapping a
 * column may be dropped; without, only an overwrite takes one away, and its rows with it. */
static bool reads_as(const lc_type *old, const lc_type *now, bool may_drop)
{
    if (old->kind == LC_VOID || !lc_is_nested(old))
        return lc_type_widens(old, now);
    for (size_t i = 0; i < old->field_count && old->kind == now->kind; i++) {
        ptrdiff_t at = lc_type_find(now, old->fields[i].name);
        if (at < 0 ? !may_drop : !reads_as(old->fields[i].type, now->fields[at].type, may_drop))
            return false;
    }
    return old->kind == now->kind;
}

LC_MUST_USE static lc_status check_schema(lc_ctx *cx, const feed *state, const lc_definition *old,
                                          int64_t version)
{
    const lc_definition *now = state->changes->snapshot->definition;
    if (lc_same_partitioning(old, now) &&
        reads_as(old->physical, now->physical, now->mapping != LC_MAPPING_NONE))
        return LC_OK;
    return lc_hint(cx,
                   LC_FAIL(cx, DELTA_CHANGE_DATA_FEED_INCOMPATIBLE_DATA_SCHEMA,
                           "the files of version %" PRId64 " of \"%s\" cannot be read with the "
                           "columns and partitions of version %" PRId64,
                           version, state->timeline.log->table, state->last),
                   "Ask for a range in which the schema was not replaced.");
}

LC_MUST_USE static lc_status load_version(lc_ctx *cx, const feed *state, int64_t version,
                                          lc_snapshot **out)
{
    SCOPED_BLOCK lc_segment *segment = NULL;
    TRY(lc_segment_from_listing(cx, state->timeline.log, &state->timeline.listing, version,
                                &segment));
    return lc_snapshot_load(cx, segment, out);
}

/* The files that the first commit removes were written under the schema before it. */
LC_MUST_USE static lc_status check_removed_schema(lc_ctx *cx, const feed *state,
                                                  const lc_actions *actions)
{
    SCOPED_BLOCK lc_snapshot *before = NULL;
    if (state->stamp.version != state->first || !actions->of[METADATAS]->length ||
        !actions->of[REMOVES]->length ||
        lc_listing_earliest(&state->timeline.listing, state->first) >= state->first)
        return LC_OK;
    TRY(load_version(cx, state, state->first - 1, &before));
    return check_schema(cx, state, before->definition, before->version);
}

LC_MUST_USE static lc_status not_recorded(lc_ctx *cx, const feed *state)
{
    return lc_hint(cx,
                   LC_FAIL(cx, DELTA_MISSING_CHANGE_DATA,
                           "change data was not recorded for version %" PRId64 " of \"%s\"",
                           state->stamp.version, state->timeline.log->table),
                   "The table property delta.enableChangeDataFeed must be true throughout the "
                   "range.");
}

/* Appends tell their own changes. A commit that removes rows without cdc files does so only if the
 * feed was on: otherwise the rows that it copied would look deleted and inserted. */
LC_MUST_USE static lc_status check_recorded(lc_ctx *cx, feed *state, const lc_actions *actions)
{
    SCOPED_BLOCK lc_snapshot *then = NULL;
    const lc_snapshot *table = state->changes->snapshot;
    bool removes = false;
    for (size_t row = 0; row < actions->of[REMOVES]->length; row++)
        removes |= lc_action_is_change(actions->of[REMOVES], row);
    if (!removes || actions->of[RECORDED]->length)
        return LC_OK;
    if (state->stamp.version < table->version)
        TRY(lc_snapshot_open(cx, table->store, table->location,
                             (lc_as_of){LC_AT_VERSION, state->stamp.version}, &then));
    return lc_feature_is_on((then ?: table)->definition, "changeDataFeed")
               ? LC_OK
               : not_recorded(cx, state);
}

LC_MUST_USE static lc_status follow_definition(lc_ctx *cx, feed *state, const lc_actions *actions)
{
    SCOPED_BLOCK const lc_definition *before = LC_MOVE(&state->definition);
    lc_definition *after;
    int64_t version = state->stamp.version;
    TRY(lc_state_apply(cx, before, actions->of[PROTOCOLS], actions->of[METADATAS], &after));
    state->definition = after;
    if (after == before && version != state->first)
        return LC_OK;
    if (!lc_feature_is_on(after, "changeDataFeed"))
        return not_recorded(cx, state);
    TRY(check_removed_schema(cx, state, actions));
    return check_schema(cx, state, after, version);
}

enum { COMMITS_AHEAD = 128 };

LC_MUST_USE static lc_status read_commit(lc_ctx *cx, feed *state, int64_t version)
{
    const lc_timeline *timeline = &state->timeline;
    size_t at = lc_log_files_seek(&timeline->listing.of[LC_LOG_COMMIT], version);
    if (at >= timeline->count || lc_timeline_commit(timeline, at)->version != version)
        return LC_FAIL(cx, DELTA_VERSION_NOT_FOUND,
                       "the changes of version %" PRId64 " are gone, with \"%s/%s\"", version,
                       timeline->log->folder, lc_commit_file(version).name);
    SCOPED(lc_actions) actions = {0};
    SCOPED(lc_arena) arena = {0};
    const char *info = NULL;
    if ((version - state->first) % COMMITS_AHEAD == 0)
        TRY(lc_log_fetch_ahead(cx, timeline->log, lc_timeline_commit(timeline, at),
                               LC_MIN(LC_MIN(timeline->count - at, (size_t)COMMITS_AHEAD),
                                      (size_t)(state->last - version + 1))));
    state->stamp.version = version;
    TRY(lc_commit_read(cx, timeline->log, lc_timeline_commit(timeline, at), &commit_kinds,
                       &actions));
    TRY((state->is_streamed ? check_recorded : follow_definition)(cx, state, &actions));
    if (actions.of[INFOS]->length)
        TRY(lc_text_keep(cx, &arena, actions.of[INFOS], 0, &info));
    TRY(lc_timeline_time(cx, timeline, at, info, &state->stamp.timestamp));
    return add_files(cx, state, &actions, info);
}

/* ---- The range ---- */

/* The first version later than an instant. */
LC_MUST_USE static lc_status version_after(lc_ctx *cx, const lc_timeline *timeline, int64_t instant,
                                           int64_t latest, int64_t *out)
{
    size_t at;
    TRY(lc_timeline_seek(cx, timeline, instant, &at));
    *out = at < timeline->count ? lc_timeline_commit(timeline, at)->version : latest + 1;
    return LC_OK;
}

/* An empty range has `first` above `last`. */
LC_MUST_USE static lc_status resolve_range(lc_ctx *cx, feed *state, lc_as_of first, lc_as_of last,
                                           int64_t latest)
{
    const char *table = state->timeline.log->table;
    state->first = first.kind == LC_AT_LATEST ? latest : first.value;
    state->last = last.kind == LC_AT_LATEST ? latest : last.value;
    if (first.kind == LC_AT_TIMESTAMP)
        TRY(version_after(cx, &state->timeline, LC_MAX(first.value, INT64_MIN + 1) - 1, latest,
                          &state->first));
    last.clamps = true;
    if (last.kind == LC_AT_TIMESTAMP)
        TRY(lc_timeline_version_at(cx, &state->timeline, last, &state->last));
    if (state->first > latest && !first.clamps)
        return LC_FAIL(cx, DELTA_CDC_START_VERSION_AFTER_LATEST,
                       "the changes asked for start after version %" PRId64
                       ", the latest of \"%s\"",
                       latest, table);
    bool between_commits =
        first.kind == LC_AT_TIMESTAMP && last.kind == LC_AT_TIMESTAMP && first.value <= last.value;
    if (state->first < 0 || state->last < 0 ||
        (state->first > state->last && state->first <= latest && !between_commits))
        return LC_FAIL(cx, DELTA_INVALID_CDC_RANGE,
                       "the changes of \"%s\" cannot run from version %" PRId64
                       " to version %" PRId64,
                       table, state->first, state->last);
    state->last = LC_MIN(state->last, latest);
    return LC_OK;
}

static void destroy_changes(void *block)
{
    lc_changes *changes = block;
    lc_arena_release(&changes->arena);
    lc_drop(changes->snapshot);
}

lc_status lc_changes_open(lc_ctx *cx, lc_store *store, const char *location, lc_as_of first,
                          lc_as_of last, lc_changes **out)
{
    SCOPED_BLOCK lc_snapshot *latest = NULL;
    SCOPED_BLOCK lc_snapshot *start = NULL;
    SCOPED_BLOCK lc_changes *changes = NULL;
    TRY(lc_snapshot_open(cx, store, location, (lc_as_of){0}, &latest));
    TRY(LC_ALLOC_OBJECT(cx, destroy_changes, &changes));
    SCOPED(feed) state = {changes};
    TRY(lc_timeline_open(cx, latest, &state.timeline));
    TRY(resolve_range(cx, &state, first, last, latest->version));
    lc_snapshot *end = state.last == latest->version ? lc_retain(latest) : NULL;
    if (!end)
        TRY(load_version(cx, &state, state.last, &end));
    changes->snapshot = end;
    if (state.first <= state.last) {
        TRY(load_version(cx, &state, state.first, &start));
        state.definition = lc_retain(start->definition);
    }
    for (int64_t version = state.first; version <= state.last; version++)
        TRY(read_commit(cx, &state, version));
    *out = LC_MOVE(&changes);
    return LC_OK;
}

lc_status lc_changes_make(lc_ctx *cx, const lc_snapshot *snapshot, lc_changes **out)
{
    TRY(LC_ALLOC_OBJECT(cx, destroy_changes, out));
    (*out)->snapshot = lc_retain(snapshot);
    return LC_OK;
}

lc_status lc_changes_of_versions(lc_ctx *cx, const lc_snapshot *snapshot, int64_t first,
                                 int64_t last, lc_changes **out)
{
    SCOPED_BLOCK lc_changes *changes = NULL;
    TRY(lc_changes_make(cx, snapshot, &changes));
    SCOPED(feed) state = {changes, .first = first, .last = last, .is_streamed = true,
                          .definition = lc_retain(snapshot->definition)};
    TRY(lc_timeline_open_part(cx, snapshot, first, last, &state.timeline));
    for (int64_t version = first; version <= last; version++)
        TRY(read_commit(cx, &state, version));
    *out = LC_MOVE(&changes);
    return LC_OK;
}

lc_status lc_changes_of_lines(lc_ctx *cx, const lc_snapshot *snapshot, lc_str lines,
                              lc_changes **out)
{
    SCOPED_BLOCK lc_changes *changes = NULL;
    SCOPED(lc_commit_reader) reader = {0};
    SCOPED(lc_actions) actions = {0};
    TRY(lc_changes_make(cx, snapshot, &changes));
    feed state = {changes,
                  {snapshot->segment->log},
                  .definition = snapshot->definition,
                  .stamp.version = snapshot->version};
    TRY(lc_commit_reader_init(cx, &reader, &commit_kinds));
    TRY(lc_commit_reader_parse(cx, &reader, lines, snapshot->location));
    TRY(lc_commit_reader_take(cx, &reader, &actions));
    TRY(add_files(cx, &state, &actions, NULL));
    *out = LC_MOVE(&changes);
    return LC_OK;
}

lc_status lc_change_marks(lc_ctx *cx, const lc_changes *changes, const lc_change *change,
                          uint64_t rows, lc_row_marks *out)
{
    const lc_snapshot *table = changes->snapshot;
    lc_data_file file = lc_file_at(change->files, change->row);
    TRY(lc_deletion_load(cx, table->store, table->location, &file.deletion, rows, out));
    if (!change->is_difference)
        return LC_OK;
    SCOPED_BLOCK const uint8_t *own = LC_MOVE(&out->bits);
    TRY(lc_deletion_load(cx, table->store, table->location, &change->other, rows, out));
    uint8_t *bits = (uint8_t *)out->bits;
    for (size_t i = 0; own && i < lc_bitmap_size(rows); i++)
        bits[i] &= (uint8_t)~own[i];
    out->keep = true;
    return LC_OK;
}
