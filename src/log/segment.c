/* segment.c: chooses the files for a version. */
#include "log/segment.h"

#include <inttypes.h>

static void destroy_segment(void *block)
{
    lc_segment *segment = block;
    lc_drop(segment->log);
    lc_drop(segment->parts.items);
    lc_drop(segment->texts.items);
}

LC_MUST_USE static lc_status make_empty(lc_ctx *cx, const lc_log *log, lc_segment **out)
{
    TRY(LC_ALLOC_OBJECT(cx, destroy_segment, out));
    (*out)->log = lc_retain(log);
    (*out)->version = (*out)->checkpoint.version = (*out)->checksum.version = -1;
    return LC_OK;
}

LC_MUST_USE static lc_status add_files(lc_ctx *cx, lc_log_files *list, const lc_log_file *files,
                                       size_t count)
{
    TRY(LC_RESERVE(cx, list, count));
    for (size_t i = 0; i < count; i++)
        list->items[list->count++] = files[i];
    return LC_OK;
}

/* The newest whole checkpoint up to a version whose name sorts before `limit`, if given; or NULL.
 */
static const lc_log_file *newest_checkpoint(const lc_listing *listing, int64_t version,
                                            const char *limit)
{
    const lc_log_files *files = &listing->of[LC_LOG_CHECKPOINT];
    for (size_t at = lc_log_files_seek(files, version + 1); at-- > 0;)
        if ((!limit || strcmp(files->items[at].name, limit) < 0) &&
            lc_listing_ends_checkpoint(listing, at))
            return &files->items[at];
    return NULL;
}

LC_MUST_USE static lc_status start_at(lc_ctx *cx, lc_segment *segment, const lc_listing *listing,
                                      const lc_log_file *last)
{
    segment->checkpoint = *last;
    segment->version = last->version;
    if (last->parts == 1) {
        bool is_text = lc_str_ends_with(lc_str_of(last->name), ".json");
        return LC_PUSH(cx, is_text ? &segment->texts : &segment->parts, *last);
    }
    const lc_log_files *files = &listing->of[LC_LOG_CHECKPOINT];
    for (const lc_log_file *file = &files->items[lc_log_files_seek(files, last->version)];
         file <= last; file++)
        if (file->parts == last->parts)
            TRY(LC_PUSH(cx, &segment->parts, *file));
    return LC_OK;
}

/* Goes on toward `target` by commits, and stops short of it at a gap. */
LC_MUST_USE static lc_status follow(lc_ctx *cx, lc_segment *segment, const lc_listing *listing,
                                    int64_t target)
{
    const lc_log_files *commits = &listing->of[LC_LOG_COMMIT];
    size_t at = lc_log_files_seek(commits, segment->version + 1);
    for (; segment->version < target; segment->version++) {
        if (at < commits->count && commits->items[at].version == segment->version + 1) {
            TRY(LC_PUSH(cx, &segment->texts, commits->items[at++]));
            continue;
        }
        /* A listing made while others commit can miss a file and yet show the next. */
        lc_log_file unlisted = lc_commit_file(segment->version + 1);
        bool found;
        TRY(lc_log_probe(cx, segment->log, &unlisted, &found));
        if (!found)
            break;
        TRY(LC_PUSH(cx, &segment->texts, unlisted));
    }
    return LC_OK;
}

/* The compaction that reaches furthest across the gap at the segment's end; or NULL. It may start
 * earlier, since replaying some versions twice in their order changes nothing.
 *
 * Commits come first wherever they exist, because another writer's compaction cannot be checked,
 * and some leave theirs unreconciled. */
static const lc_log_file *find_bridge(const lc_segment *segment, const lc_listing *listing,
                                      int64_t target)
{
    const lc_log_files *files = &listing->of[LC_LOG_COMPACTION];
    const lc_log_file *best = NULL;
    for (size_t at = 0; at < files->count && files->items[at].first <= segment->version + 1; at++)
        if (files->items[at].version <= target &&
            files->items[at].version > (best ? best->version : segment->version))
            best = &files->items[at];
    return best;
}

/* The result stops short of `target` at a gap. */
LC_MUST_USE static lc_status build(lc_ctx *cx, const lc_log *log, const lc_listing *listing,
                                   const lc_log_file *checkpoint, int64_t target, lc_segment **out)
{
    TRY(make_empty(cx, log, out));
    lc_segment *segment = *out;
    if (checkpoint)
        TRY(start_at(cx, segment, listing, checkpoint));
    const lc_log_files *checksums = &listing->of[LC_LOG_CHECKSUM];
    size_t end = lc_log_files_seek(checksums, target + 1);
    if (end && checksums->items[end - 1].version >= segment->version)
        segment->checksum = checksums->items[end - 1];
    for (;;) {
        TRY(follow(cx, segment, listing, target));
        const lc_log_file *bridge = find_bridge(segment, listing, target);
        if (!bridge)
            return LC_OK;
        TRY(LC_PUSH(cx, &segment->texts, *bridge));
        segment->version = bridge->version;
    }
}

LC_MUST_USE static lc_status say_available(lc_ctx *cx, lc_status status, const lc_listing *listing)
{
    int64_t earliest = lc_listing_earliest(listing, listing->latest);
    if (earliest > listing->latest)
        return status;
    return lc_detail(cx, status, "Versions %" PRId64 " to %" PRId64 " are available.", earliest,
                     listing->latest);
}

LC_MUST_USE static lc_status refuse_version(lc_ctx *cx, const lc_log *log,
                                            const lc_listing *listing, int64_t version)
{
    int64_t earliest = lc_listing_earliest(listing, listing->latest);
    return LC_FAIL(cx, DELTA_VERSION_NOT_FOUND,
                   "the table at \"%s\" %s version %" PRId64 "; versions %" PRId64 " to %" PRId64
                   " are available",
                   log->table, version > listing->latest ? "has no" : "no longer has", version,
                   LC_MIN(earliest, listing->latest), listing->latest);
}

/* `partial` got no further than the commit that is missing. */
LC_MUST_USE static lc_status refuse_gap(lc_ctx *cx, const lc_segment *partial,
                                        const lc_listing *listing, int64_t target)
{
    const lc_log *log = partial->log;
    lc_log_file missing = lc_commit_file(partial->version + 1);
    if (partial->version < 0 && lc_listing_earliest(listing, listing->latest) <= listing->latest)
        return refuse_version(cx, log, listing, target);
    if (partial->version < 0)
        return LC_FAIL(cx, DELTA_TRUNCATED_TRANSACTION_LOG,
                       "version %" PRId64 " cannot be rebuilt: \"%s/%s\" is missing, and no whole "
                       "checkpoint stands in for it",
                       target, log->folder, missing.name);
    lc_status status = LC_FAIL(cx, DELTA_VERSIONS_NOT_CONTIGUOUS,
                               "version %" PRId64 " cannot be rebuilt: the log has a gap where "
                               "\"%s/%s\" should be",
                               target, log->folder, missing.name);
    status =
        lc_detail(cx, status, "Version %" PRId64 " is the last before the gap.", partial->version);
    return say_available(cx, status, listing);
}

lc_status lc_segment_from_listing(lc_ctx *cx, const lc_log *log, const lc_listing *listing,
                                  int64_t version, lc_segment **out)
{
    if (version > listing->latest)
        return refuse_version(cx, log, listing, version);
    SCOPED_BLOCK lc_segment *segment = NULL;
    TRY(build(cx, log, listing, newest_checkpoint(listing, version, NULL), version, &segment));
    if (segment->version < version)
        return refuse_gap(cx, segment, listing, version);
    *out = LC_MOVE(&segment);
    return LC_OK;
}

/* Without any commit or whole checkpoint, what else is left of a log still marks a table. */
LC_MUST_USE static lc_status check_no_remains(lc_ctx *cx, const lc_log *log,
                                              const lc_listing *listing)
{
    for (lc_log_kind kind = LC_LOG_COMPACTION; kind <= LC_LOG_CHECKPOINT; kind++)
        if (listing->of[kind].count)
            return LC_FAIL(cx, DELTA_TRUNCATED_TRANSACTION_LOG,
                           "\"%s\" has no commit and no whole checkpoint, only \"%s\"", log->folder,
                           listing->of[kind].items[0].name);
    return LC_OK;
}

lc_status lc_segment_find(lc_ctx *cx, const lc_log *log, int64_t version, lc_segment **out)
{
    SCOPED(lc_listing) listing = {0};
    int64_t hint;
    *out = NULL;
    TRY(lc_log_read_hint(cx, log, &hint));
    if (hint > 0 && (version < 0 || version >= hint)) {
        TRY(lc_listing_since_checkpoint(cx, log, hint, &listing));
        int64_t target = version < 0 ? listing.latest : version;
        const lc_log_file *checkpoint =
            target <= listing.latest ? newest_checkpoint(&listing, target, NULL) : NULL;
        SCOPED_BLOCK lc_segment *segment = NULL;
        if (checkpoint)
            TRY(build(cx, log, &listing, checkpoint, target, &segment));
        if (segment && segment->version == target) {
            *out = LC_MOVE(&segment);
            return LC_OK;
        }
    }
    TRY(lc_listing_read(cx, log, 0, &listing));
    if (listing.latest < 0)
        return check_no_remains(cx, log, &listing);
    return lc_segment_from_listing(cx, log, &listing, version < 0 ? listing.latest : version, out);
}

lc_status lc_segment_extend(lc_ctx *cx, const lc_log *log, const lc_segment *base,
                            const lc_log_file *commits, size_t count, lc_segment **out)
{
    SCOPED_BLOCK lc_segment *segment = NULL;
    TRY(make_empty(cx, log, &segment));
    if (base) {
        segment->version = base->version;
        segment->checkpoint = base->checkpoint;
        segment->checksum = base->checksum;
        TRY(add_files(cx, &segment->parts, base->parts.items, base->parts.count));
        TRY(add_files(cx, &segment->texts, base->texts.items, base->texts.count));
    }
    TRY(add_files(cx, &segment->texts, commits, count));
    if (count)
        segment->version = commits[count - 1].version;
    *out = LC_MOVE(&segment);
    return LC_OK;
}

lc_status lc_segment_advance(lc_ctx *cx, const lc_segment *base, const lc_listing *listing,
                             lc_segment **news, lc_segment **out)
{
    TRY(make_empty(cx, base->log, news));
    (*news)->version = base->version;
    TRY(follow(cx, *news, listing, listing->latest));
    if ((*news)->version < listing->latest)
        return refuse_gap(cx, *news, listing, listing->latest);
    const lc_log_file *checkpoint = newest_checkpoint(listing, listing->latest, NULL);
    if (checkpoint && checkpoint->version > base->checkpoint.version)
        return lc_segment_from_listing(cx, base->log, listing, listing->latest, out);
    return lc_segment_extend(cx, base->log, base, (*news)->texts.items, (*news)->texts.count, out);
}

lc_status lc_segment_of_checkpoint(lc_ctx *cx, const lc_log *log, const lc_log_file *checkpoint,
                                   lc_segment **out)
{
    TRY(make_empty(cx, log, out));
    return start_at(cx, *out, NULL, checkpoint);
}

/* `*out` stays NULL unless the version can be built from a newer checkpoint than it was. */
LC_MUST_USE static lc_status move_on(lc_ctx *cx, const lc_segment *old, lc_segment **out)
{
    lc_error cause = cx->error;
    SCOPED(lc_listing) listing = {0};
    SCOPED_BLOCK lc_segment *newer = NULL;
    TRY(lc_listing_read(cx, old->log, old->checkpoint.version + 1, &listing));
    const lc_log_file *checkpoint = newest_checkpoint(&listing, old->version, NULL);
    if (checkpoint)
        TRY(build(cx, old->log, &listing, checkpoint, old->version, &newer));
    /* The same commit must end both, or this may be another table in the same place. */
    const lc_log_files *commits = &listing.of[LC_LOG_COMMIT];
    const lc_log_file *last = lc_segment_last_file(old);
    size_t at = lc_log_files_seek(commits, old->version);
    if (newer && newer->version == old->version && at < commits->count &&
        strcmp(commits->items[at].name, last->name) == 0 && commits->items[at].size == last->size) {
        newer->is_repaired = true;
        *out = LC_MOVE(&newer);
    }
    cx->error = cause;
    return LC_OK;
}

lc_status lc_segment_repair(lc_ctx *cx, lc_status status, const lc_segment **segment)
{
    const lc_segment *broken = *segment;
    lc_segment *newer = NULL;
    if (!broken->is_repaired &&
        (status == LC_NOT_FOUND || LC_FAILED_WITH(cx, DELTA_DAMAGED_CHECKPOINT)))
        TRY(move_on(cx, broken, &newer));
    if (newer) {
        *segment = newer;
        lc_drop(broken);
        return LC_OK;
    }
    if (status != LC_CORRUPT || !LC_FAILED_WITH(cx, DELTA_DAMAGED_CHECKPOINT) ||
        broken->checkpoint.version < 0)
        return status;
    lc_error cause = cx->error;
    SCOPED(lc_listing) listing = {0};
    SCOPED_BLOCK lc_segment *other = NULL;
    TRY(lc_listing_read(cx, broken->log, 0, &listing));
    int64_t stored = broken->version - (broken->log->pending != NULL);
    TRY(build(cx, broken->log, &listing,
              newest_checkpoint(&listing, stored, broken->checkpoint.name), stored, &other));
    if (broken->log->pending && other->version == stored) {
        TRY(LC_PUSH(cx, &other->texts, *lc_segment_last_file(broken)));
        other->version++;
    }
    cx->error = cause;
    if (other->version < broken->version)
        return lc_detail(cx, status,
                         "Version %" PRId64 " cannot be rebuilt without it, since \"%s\" is gone.",
                         broken->version, lc_commit_file(other->version + 1).name);
    other->is_repaired = true;
    lc_warn(cx, "passing over a damaged checkpoint: %s", cause.message);
    *segment = LC_MOVE(&other);
    lc_drop(broken);
    return LC_OK;
}

const lc_log_file *lc_segment_last_file(const lc_segment *segment)
{
    return segment->texts.count ? &segment->texts.items[segment->texts.count - 1]
                                : &segment->checkpoint;
}

lc_status lc_segment_fetch_ahead(lc_ctx *cx, const lc_segment *segment)
{
    enum { FIRST_PARTS = 4 };
    TRY(lc_log_fetch_ahead(cx, segment->log, segment->parts.items,
                           LC_MIN(segment->parts.count, (size_t)FIRST_PARTS)));
    TRY(lc_log_fetch_ahead(cx, segment->log, &segment->checksum, segment->checksum.version >= 0));
    return lc_log_fetch_ahead(cx, segment->log, segment->texts.items, segment->texts.count);
}
