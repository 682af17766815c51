/* snapshot.c: opening a table, and keeping up with it. */
#include "log/snapshot.h"

#include <inttypes.h>

#include "log/snapshot_maker.h"
#include "log/state.h"
#include "log/timeline.h"

enum { FINGERPRINT_SIZE = 4096, MOST_PROBES = 16, LONGEST_PROBED_SEGMENT = 128 };

static void destroy_snapshot(void *block)
{
    lc_snapshot *snapshot = block;
    lc_drop(snapshot->definition);
    lc_drop(snapshot->segment);
}

lc_status lc_snapshot_make(lc_ctx *cx, const lc_segment *segment, const lc_definition *definition,
                           lc_snapshot **out)
{
    TRY(LC_ALLOC_OBJECT(cx, destroy_snapshot, out));
    **out = (lc_snapshot){.store = segment->log->store,
                          .location = segment->log->table,
                          .version = segment->version,
                          .definition = lc_retain(definition),
                          .segment = lc_retain(segment)};
    return LC_OK;
}

static uint64_t fingerprint_by_tag(uint64_t tag, uint64_t size)
{
    return lc_hash_pair(tag, size) | 1;
}

/* Tells a log file from another that took its name, when a table was deleted and made again. Size
 * and time alone would not: a clock tick is long enough for that. Gives 0 on any failure. */
static uint64_t fingerprint_of(lc_ctx *cx, const lc_segment *segment, uint64_t *tag)
{
    SCOPED_BLOCK lc_input *input = NULL;
    char head[FINGERPRINT_SIZE];
    if (lc_log_open(cx, segment->log, lc_segment_last_file(segment)->name, &input))
        return 0;
    if ((*tag = input->tag))
        return fingerprint_by_tag(input->tag, input->size);
    size_t size = LC_MIN(input->size, sizeof head);
    if (lc_input_read(cx, input, 0, size, head))
        return 0;
    return lc_hash_pair(lc_hash_bytes(head, size),
                        lc_hash_pair(input->size, (uint64_t)input->modified)) |
           1;
}

void lc_snapshot_seal(lc_ctx *cx, lc_snapshot *snapshot)
{
    /* A file that was just written learns its tag here, before anyone else has the segment. */
    lc_log_file *last = (lc_log_file *)lc_segment_last_file(snapshot->segment);
    uint64_t tag = 0;
    snapshot->fingerprint = last->tag ? fingerprint_by_tag(last->tag, last->size)
                                      : fingerprint_of(cx, snapshot->segment, &tag);
    if (tag && !lc_block_is_shared(snapshot->segment))
        last->tag = tag;
}

lc_status lc_snapshot_load(lc_ctx *cx, const lc_segment *segment, lc_snapshot **out)
{
    SCOPED_BLOCK const lc_segment *sound = lc_retain(segment);
    SCOPED_BLOCK lc_definition *definition = NULL;
    /* Taken first, so that a table which replaces this one meanwhile cannot vouch for it. */
    lc_snapshot before = {.segment = segment};
    lc_snapshot_seal(cx, &before);
    for (lc_status status; (status = lc_state_definition(cx, sound, NULL, &definition));)
        TRY(lc_segment_repair(cx, status, &sound));
    TRY(lc_snapshot_make(cx, sound, definition, out));
    if (sound == segment)
        (*out)->fingerprint = before.fingerprint;
    else
        lc_snapshot_seal(cx, *out);
    return LC_OK;
}

/* A negative version is the latest. `*out` is NULL where there is no table. */
LC_MUST_USE static lc_status find_version(lc_ctx *cx, lc_store *store, const char *location,
                                          int64_t version, lc_snapshot **out)
{
    SCOPED_BLOCK lc_log *log = NULL;
    SCOPED_BLOCK lc_segment *segment = NULL;
    *out = NULL;
    TRY(lc_log_make(cx, store, location, &log));
    TRY(lc_segment_find(cx, log, version, &segment));
    return segment ? lc_snapshot_load(cx, segment, out) : LC_OK;
}

lc_status lc_snapshot_find(lc_ctx *cx, lc_store *store, const char *location, lc_snapshot **out)
{
    return find_version(cx, store, location, -1, out);
}

LC_MUST_USE static lc_status travel(lc_ctx *cx, const lc_snapshot *latest, lc_as_of as_of,
                                    lc_snapshot **out)
{
    SCOPED(lc_timeline) timeline = {0};
    SCOPED_BLOCK lc_segment *segment = NULL;
    int64_t version;
    TRY(lc_timeline_open(cx, latest, &timeline));
    TRY(lc_timeline_version_at(cx, &timeline, as_of, &version));
    if (version == latest->version) {
        *out = lc_retain(latest);
        return LC_OK;
    }
    TRY(lc_segment_from_listing(cx, timeline.log, &timeline.listing, version, &segment));
    return lc_snapshot_load(cx, segment, out);
}

lc_status lc_snapshot_open(lc_ctx *cx, lc_store *store, const char *location, lc_as_of as_of,
                           lc_snapshot **out)
{
    SCOPED_BLOCK lc_snapshot *snapshot = NULL;
    bool by_version = as_of.kind == LC_AT_VERSION;
    TRY(find_version(cx, store, location, by_version ? as_of.value : -1, &snapshot));
    if (!snapshot)
        return LC_FAIL(cx, DELTA_MISSING_DELTA_TABLE,
                       "there is no Delta table at \"%s\": it has no commit in _delta_log",
                       location);
    if (by_version && as_of.value < 0)
        return LC_FAIL(cx, DELTA_VERSION_NOT_FOUND,
                       "the table at \"%s\" has no version %" PRId64
                       "; versions count from 0, and the latest is %" PRId64,
                       location, as_of.value, snapshot->version);
    if (as_of.kind == LC_AT_TIMESTAMP)
        return travel(cx, snapshot, as_of, out);
    *out = LC_MOVE(&snapshot);
    return LC_OK;
}

/* A local folder cannot be listed from a name on, so the few files that follow a version are looked
 * for by name. That misses checkpoints that came late or have other names, so once commits have
 * piled up it is listed after all. `latest` stays -1 if it must be. */
LC_MUST_USE static lc_status probe_newer(lc_ctx *cx, const lc_segment *known, lc_listing *out)
{
    out->latest = -1;
    if (*known->log->folder != '/' || known->texts.count > LONGEST_PROBED_SEGMENT)
        return LC_OK;
    for (int64_t version = known->version; version < known->version + MOST_PROBES; version++) {
        lc_log_file files[] = {lc_commit_file(version), lc_checkpoint_file(version),
                               lc_checksum_file(version)};
        for (size_t i = 0; i < LC_COUNT(files); i++) {
            bool found;
            TRY(lc_log_probe(cx, known->log, &files[i], &found));
            if (found && files[i].size) {
                TRY(LC_PUSH(cx, &out->of[files[i].kind], files[i]));
            } else if (i == 0) {
                /* As in lc_snapshot_advance, only the known commit shows that none was cleaned. */
                lc_log_file own = lc_commit_file(known->version);
                bool has_own;
                TRY(lc_log_probe(cx, known->log, &own, &has_own));
                out->latest = !found && has_own ? version - 1 : -1;
                return LC_OK;
            }
        }
    }
    return LC_OK;
}

LC_MUST_USE static lc_status read_newer(lc_ctx *cx, const lc_snapshot *known, lc_snapshot **out)
{
    SCOPED(lc_listing) listing = {0};
    SCOPED_BLOCK lc_segment *news = NULL;
    SCOPED_BLOCK lc_segment *segment = NULL;
    SCOPED_BLOCK lc_definition *definition = NULL;
    TRY(probe_newer(cx, known->segment, &listing));
    if (listing.latest < 0)
        TRY(lc_listing_read(cx, known->segment->log, known->version, &listing));
    TRY(lc_segment_advance(cx, known->segment, &listing, &news, &segment));
    TRY(lc_state_definition(cx, news, known->definition, &definition));
    TRY(lc_snapshot_make(cx, segment, definition, out));
    lc_snapshot_seal(cx, *out);
    return LC_OK;
}

/* A log is cleaned from its old end. So if the next commit is missing, and after that the known one
 * is still there, the next was never made. That saves listing a long log. */
lc_status lc_snapshot_advance(lc_ctx *cx, const lc_snapshot *known, lc_snapshot **out)
{
    const lc_segment *segment = known->segment;
    lc_log_file next = lc_commit_file(known->version + 1);
    bool has_next;
    if (known->is_frozen) {
        *out = lc_retain(known);
        return LC_OK;
    }
    TRY(lc_log_probe(cx, segment->log, &next, &has_next));
    SCOPED_BLOCK lc_snapshot *newer = NULL;
    lc_status status = has_next && known->fingerprint ? read_newer(cx, known, &newer) : LC_OK;
    if (status == LC_IO || status == LC_NO_MEMORY || status == LC_CANCELLED)
        return status;
    /* Checked last, so that all that has been read is of the same table. */
    if (status || !known->fingerprint ||
        fingerprint_of(cx, segment, &(uint64_t){0}) != known->fingerprint)
        return lc_snapshot_find(cx, known->store, known->location, out);
    if (has_next) {
        *out = LC_MOVE(&newer);
        return LC_OK;
    }
    /* A checkpoint may be kept for longer than the commits around it. */
    bool has_own = true;
    if (lc_segment_last_file(segment)->kind != LC_LOG_COMMIT) {
        lc_log_file own = lc_commit_file(known->version);
        TRY(lc_log_probe(cx, segment->log, &own, &has_own));
    }
    if (!has_own)
        return lc_snapshot_find(cx, known->store, known->location, out);
    *out = lc_retain(known);
    return LC_OK;
}

bool lc_snapshot_continues(const lc_snapshot *later, const lc_snapshot *earlier)
{
    return later && later->version >= earlier->version &&
           strcmp(later->definition->metadata.id, earlier->definition->metadata.id) == 0;
}

LC_MUST_USE static lc_status read_records(lc_ctx *cx, const lc_snapshot *snapshot, lc_arena *arena,
                                          lc_app_versions *apps, lc_pairs *domains)
{
    SCOPED_BLOCK const lc_segment *segment = lc_retain(snapshot->segment);
    for (lc_status status;
         (status = lc_state_records(cx, segment, snapshot->definition, arena, apps, domains));)
        TRY(lc_segment_repair(cx, status, &segment));
    return LC_OK;
}

lc_status lc_snapshot_app_versions(lc_ctx *cx, const lc_snapshot *snapshot, lc_arena *arena,
                                   lc_app_versions *out)
{
    return read_records(cx, snapshot, arena, out, NULL);
}

lc_status lc_snapshot_domains(lc_ctx *cx, const lc_snapshot *snapshot, lc_arena *arena,
                              lc_pairs *out)
{
    return read_records(cx, snapshot, arena, NULL, out);
}

lc_status lc_snapshot_timestamp(lc_ctx *cx, const lc_snapshot *snapshot, int64_t *out)
{
    SCOPED(lc_timeline) timeline = {0};
    TRY(lc_timeline_open(cx, snapshot, &timeline));
    size_t count = timeline.count;
    if (count && lc_timeline_commit(&timeline, count - 1)->version == snapshot->version)
        return lc_timeline_time(cx, &timeline, count - 1, NULL, out);
    *out = lc_floor_div(lc_segment_last_file(snapshot->segment)->modified, 1000) * 1000;
    return LC_OK;
}
