/* walk.c: every action of a version, or of some commits. */
#include "table/upkeep/walk.h"

#include <inttypes.h>

#include "base/pool.h"
#include "log/replay.h"
#include "log/state.h"
#include "table/upkeep/errors.h"

enum { COMMITS_AT_ONCE = 32 };

/* ---- A version ---- */

LC_MUST_USE static lc_status walk_side(lc_ctx *cx, const lc_tail *tail,
                                       const lc_replay_request *request, const lc_walker *walker,
                                       lc_totals *sum)
{
    SCOPED_BLOCK lc_source *source = NULL;
    SCOPED_BLOCK lc_stream *stream = NULL;
    TRY(lc_replay_open(cx, tail, request, &source));
    TRY(lc_stream_open(cx, source, &stream));
    for (;;) {
        SCOPED(lc_batch) batch = {0};
        TRY(lc_stream_next(cx, stream, &batch));
        if (!batch.rows)
            return LC_OK;
        const lc_vector *actions = batch.columns[0];
        sum->files += batch.rows;
        for (size_t row = 0; row < batch.rows; row++)
            sum->bytes += (uint64_t)lc_long_or(actions->children[LC_ACTION_SIZE], row, 0);
        if (request->side == LC_ADDS && walker->live)
            TRY(walker->live(cx, walker->state, actions));
        if (request->side == LC_REMOVES && walker->removed)
            TRY(walker->removed(cx, walker->state, actions, 0));
    }
}

LC_MUST_USE static lc_status check_totals(lc_ctx *cx, const lc_segment *segment, lc_totals found)
{
    lc_totals stated;
    TRY(lc_state_totals(cx, segment, &stated));
    if (!stated.are_known || (stated.files == found.files && stated.bytes == found.bytes))
        return LC_OK;
    return lc_hint(cx,
                   LC_FAIL(cx, DELTA_CHECKSUM_MISMATCH,
                           "version %" PRId64 " has %" PRIu64 " files of %" PRIu64
                           " bytes, but \"%s/%s\" counts %" PRIu64 " of %" PRIu64,
                           segment->version, found.files, found.bytes, segment->log->folder,
                           segment->checksum.name, stated.files, stated.bytes),
                   "A commit may have lost some lines. If the log is right, delete that file.");
}

lc_status lc_walk_segment(lc_ctx *cx, const lc_segment *segment, const lc_definition *definition,
                          const lc_walker *walker)
{
    SCOPED_BLOCK lc_tail *tail = NULL;
    lc_totals live = {0}, removed = {0};
    TRY(lc_tail_open(cx, segment, &lc_brief_add_type, &lc_remove_type, &tail));
    TRY(walk_side(cx, tail, &(lc_replay_request){LC_ADDS, definition}, walker, &live));
    TRY(walk_side(cx, tail, &(lc_replay_request){LC_REMOVES, definition}, walker, &removed));
    return check_totals(cx, segment, live);
}

/* ---- Commits ---- */

enum { ADDS, REMOVES, CHANGE_FILES };

typedef struct {
    const lc_log *log;
    const lc_log_file *commits;
    lc_actions actions[COMMITS_AT_ONCE];
} commit_run;

static void commit_run_release(commit_run *run)
{
    for (size_t i = 0; i < COMMITS_AT_ONCE; i++)
        lc_actions_release(&run->actions[i]);
}

LC_MUST_USE static lc_status read_commit(lc_ctx *cx, void *state, size_t index)
{
    static const lc_field fields[] = {
        {"add", &lc_brief_add_type}, {"remove", &lc_remove_type}, {"cdc", &lc_brief_add_type}};
    static const lc_type kinds = LC_STRUCT_OF(fields);
    commit_run *run = state;
    lc_status status =
        lc_commit_read(cx, run->log, &run->commits[index], &kinds, &run->actions[index]);
    return status && LC_FAILED_WITH(cx, DELTA_VERSION_ERASED) ? LC_OK : status;
}

lc_status lc_walk_commits(lc_ctx *cx, const lc_log *log, const lc_log_file *commits, size_t count,
                          const lc_walker *walker)
{
    for (size_t first = 0; first < count; first += COMMITS_AT_ONCE) {
        SCOPED(commit_run) run = {log, commits + first};
        size_t size = LC_MIN(count - first, COMMITS_AT_ONCE);
        TRY(lc_log_fetch_ahead(cx, log, run.commits, size));
        TRY(lc_parallel_for(cx, size, read_commit, &run));
        for (size_t i = 0; i < size; i++) {
            lc_vector *const *of = run.actions[i].of;
            int64_t millis = run.commits[i].modified / 1000;
            if (!of[ADDS])
                continue;
            if (walker->added)
                TRY(walker->added(cx, walker->state, of[ADDS]));
            if (walker->removed)
                TRY(walker->removed(cx, walker->state, of[REMOVES], millis));
            if (walker->changed)
                TRY(walker->changed(cx, walker->state, of[CHANGE_FILES], millis));
        }
    }
    return LC_OK;
}

int64_t lc_listing_gap_after(const lc_listing *listing, size_t at)
{
    const lc_log_files *commits = &listing->of[LC_LOG_COMMIT];
    const lc_log_files *compactions = &listing->of[LC_LOG_COMPACTION];
    int64_t next = commits->items[at].version + 1;
    if (at + 1 == commits->count || commits->items[at + 1].version == next)
        return -1;
    for (size_t i = 0; i < compactions->count && compactions->items[i].first <= next; i++)
        next = LC_MAX(next, compactions->items[i].version + 1);
    return commits->items[at + 1].version > next ? next : -1;
}

lc_status lc_walk_log(lc_ctx *cx, const lc_snapshot *snapshot, const lc_walker *walker)
{
    const lc_log *log = snapshot->segment->log;
    SCOPED(lc_listing) listing = {0};
    TRY(lc_listing_read(cx, log, 0, &listing));
    const lc_log_files *commits = &listing.of[LC_LOG_COMMIT];
    size_t count = lc_log_files_seek(commits, snapshot->version + 1);
    for (size_t at = 0; at < count; at++) {
        int64_t gap = lc_listing_gap_after(&listing, at);
        if (gap >= 0 && gap <= snapshot->version)
            return lc_hint(cx,
                           LC_FAIL(cx, DELTA_VERSIONS_NOT_CONTIGUOUS,
                                   "the log has a gap where \"%s/%s\" should be", log->folder,
                                   lc_commit_file(gap).name),
                           "Put the commit back. If a checkpoint follows the gap, deleting the "
                           "log's files before the gap also mends it.");
    }
    TRY(lc_walk_segment(cx, snapshot->segment, snapshot->definition, walker));
    return lc_walk_commits(cx, log, commits->items, count, walker);
}

/* ---- Files ---- */

lc_status lc_each_files(lc_ctx *cx, const lc_snapshot *snapshot, lc_files_fn *visit, void *state)
{
    SCOPED_BLOCK lc_files *files = NULL;
    TRY(lc_files_open(cx, snapshot, &(lc_files_request){.records = true, .whole = true}, &files));
    for (;;) {
        SCOPED(lc_batch) batch = {0};
        TRY(lc_files_next(cx, files, &batch));
        if (!batch.rows)
            return LC_OK;
        TRY(visit(cx, state, &batch));
    }
}

lc_status lc_action_locate(lc_ctx *cx, lc_arena *arena, const char *table, const lc_vector *actions,
                           size_t row, lc_action_files *out)
{
    lc_deletion_vector deletion = lc_action_deletion(actions, row);
    *out = (lc_action_files){0};
    TRY(lc_file_location(cx, arena, table, lc_text_or_empty(actions->children[LC_ACTION_PATH], row),
                         &out->data));
    if (!deletion.storage || deletion.storage == 'i')
        return LC_OK;
    return lc_deletion_location(cx, arena, table, &deletion, &out->deletion);
}
