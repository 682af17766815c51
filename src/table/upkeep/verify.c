/* verify.c: the log, and that its files are there. */
#include "table/upkeep/verify.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/pool.h"
#include "log/state.h"
#include "store/location.h"
#include "table/upkeep/errors.h"
#include "table/upkeep/folder.h"
#include "table/upkeep/walk.h"

enum { FILES_AT_ONCE = 64, DELETION_FRAME_SIZE = 8 };

lc_status lc_findings_add(lc_ctx *cx, lc_findings *findings, const char *check, const char *path,
                          const char *format, ...)
{
    char problem[sizeof cx->error.message];
    lc_finding found;
    va_list values;
    va_start(values, format);
    vsnprintf(problem, sizeof problem, format, values);
    va_end(values);
    lc_str text = lc_str_of(problem);
    text.size = lc_utf8_valid_prefix(text);
    for (size_t i = findings->list.count; i-- > 0 && strcmp(check, "log") == 0;)
        if (lc_str_is(text, findings->list.items[i].problem))
            return LC_OK; /* one fault in the log stops several checks */
    TRY(lc_arena_copy(cx, &findings->arena, check, &found.check));
    TRY(lc_arena_copy(cx, &findings->arena, path, &found.path));
    TRY(lc_arena_text(cx, &findings->arena, text, &found.problem));
    return LC_ARENA_PUSH(cx, &findings->arena, &findings->list, found);
}

lc_status lc_findings_absorb(lc_ctx *cx, lc_findings *findings, const char *check, const char *path,
                             lc_status status)
{
    if (status != LC_CORRUPT && status != LC_NOT_FOUND && status != LC_BAD_DATA &&
        status != LC_SCHEMA_MISMATCH)
        return status;
    return lc_findings_add(cx, findings,
                           LC_FAILED_WITH(cx, DELTA_CHECKSUM_MISMATCH) ? "checksum" : check, path,
                           "%s", cx->error.message);
}

typedef struct {
    const lc_verify_options *options;
    lc_findings *findings;
    lc_log *log;
    lc_listing listing;
    lc_snapshot *snapshot;
    lc_audit *audit;
    lc_prober prober;
    lc_map paths; /* of the live files */
    lc_dispatch dispatch;
    uint64_t share;
} verifier;

static void verifier_release(verifier *self)
{
    lc_dispatch_release(&self->dispatch);
    lc_drop(self->audit);
    lc_drop(self->snapshot);
    lc_drop(self->log);
    lc_listing_release(&self->listing);
    lc_prober_release(&self->prober);
    lc_map_release(&self->paths);
}

/* ---- The log ---- */

LC_MUST_USE static lc_status blame(lc_ctx *cx, verifier *self, const char *name, lc_status status)
{
    SCOPED_BLOCK char *location = NULL;
    if (!status)
        return LC_OK;
    TRY(lc_log_locate(cx, self->log, name, &location));
    return lc_findings_absorb(cx, self->findings, "log", location, status);
}

LC_MUST_USE static lc_status check_texts(lc_ctx *cx, verifier *self, lc_log_kind kind)
{
    const lc_log_files *files = &self->listing.of[kind];
    for (size_t at = 0; at < files->count; at++)
        lc_progress_expect(cx, files->items[at].size);
    for (size_t at = 0; at < files->count; at++) {
        const lc_log_file *file = &files->items[at];
        int64_t gap = kind == LC_LOG_COMMIT ? lc_listing_gap_after(&self->listing, at) : -1;
        TRY(blame(cx, self, file->name, lc_walk_commits(cx, self->log, file, 1, &(lc_walker){0})));
        if (gap >= 0)
            TRY(blame(cx, self, lc_commit_file(gap).name,
                      LC_FAIL(cx, DELTA_VERSIONS_NOT_CONTIGUOUS,
                              "the log has no commit from version %" PRId64 " to %" PRId64, gap,
                              file[1].version - 1)));
        lc_progress_advance(cx, file->size);
        self->findings->log_files++;
    }
    return LC_OK;
}

/* Equal sets of files give equal sums. */
LC_MUST_USE static lc_status sum_keys(lc_ctx *cx, void *sum, const lc_vector *adds)
{
    SCOPED(lc_bytes) scratch = lc_bytes_make(cx);
    for (size_t row = 0; row < adds->length; row++) {
        lc_file_key key = lc_action_key(adds, row, &scratch);
        *(uint64_t *)sum += (uint64_t)key.words[0] << 32 | key.words[1];
    }
    return lc_bytes_check(cx, &scratch);
}

/* `earlier` is the last sound checkpoint, or NULL. */
LC_MUST_USE static lc_status compare_with_commits(lc_ctx *cx, const verifier *self,
                                                  const lc_segment *earlier, int64_t version,
                                                  const lc_definition *definition, uint64_t sum)
{
    const lc_log_files *commits = &self->listing.of[LC_LOG_COMMIT];
    int64_t from = earlier ? earlier->version + 1 : 0;
    size_t first = lc_log_files_seek(commits, from), end = lc_log_files_seek(commits, version + 1);
    SCOPED_BLOCK lc_segment *replayed = NULL;
    uint64_t replayed_sum = 0;
    if (end == first || (int64_t)(end - first) != version + 1 - from)
        return LC_OK;
    TRY(lc_segment_extend(cx, self->log, earlier, commits->items + first, end - first, &replayed));
    lc_status status =
        lc_walk_segment(cx, replayed, definition, &(lc_walker){sum_keys, .state = &replayed_sum});
    if (status) /* the commits are erased, or have been blamed already */
        return status == LC_CORRUPT || status == LC_NOT_FOUND ? LC_OK : status;
    if (sum == replayed_sum)
        return LC_OK;
    return LC_FAIL(cx, DELTA_DAMAGED_CHECKPOINT,
                   "the checkpoint of version %" PRId64 " has other files than the commits give",
                   version);
}

LC_MUST_USE static lc_status check_checkpoint(lc_ctx *cx, const verifier *self, int64_t version,
                                              lc_segment **last_sound)
{
    SCOPED_BLOCK lc_segment *segment = NULL;
    SCOPED_BLOCK lc_definition *definition = NULL;
    uint64_t sum = 0;
    TRY(lc_segment_from_listing(cx, self->log, &self->listing, version, &segment));
    TRY(lc_state_definition(cx, segment, NULL, &definition));
    TRY(lc_walk_segment(cx, segment, definition, &(lc_walker){sum_keys, .state = &sum}));
    if (self->options->is_deep)
        TRY(compare_with_commits(cx, self, *last_sound, version, definition, sum));
    lc_drop(*last_sound);
    *last_sound = LC_MOVE(&segment);
    return LC_OK;
}

LC_MUST_USE static lc_status check_checkpoints(lc_ctx *cx, verifier *self)
{
    const lc_log_files *files = &self->listing.of[LC_LOG_CHECKPOINT];
    SCOPED_BLOCK lc_segment *last_sound = NULL;
    size_t first = files->count;
    while (first > 0 &&
           (!lc_listing_ends_checkpoint(&self->listing, --first) || self->options->is_deep)) {
    }
    for (size_t at = first; at < files->count; at++) {
        if (!lc_listing_ends_checkpoint(&self->listing, at))
            continue;
        lc_status status = check_checkpoint(cx, self, files->items[at].version, &last_sound);
        /* An old one may need a feature that has been dropped since. */
        TRY(blame(cx, self, files->items[at].name, status == LC_UNSUPPORTED ? LC_OK : status));
        self->findings->log_files++;
    }
    return LC_OK;
}

LC_MUST_USE static lc_status check_latest(lc_ctx *cx, verifier *self)
{
    lc_totals totals;
    TRY(lc_snapshot_open(cx, self->log->store, self->log->table, (lc_as_of){0}, &self->snapshot));
    const lc_segment *segment = self->snapshot->segment;
    TRY(lc_walk_segment(cx, segment, self->snapshot->definition, &(lc_walker){0}));
    TRY(lc_state_totals(cx, segment, &totals));
    if (totals.are_known || segment->checksum.version != segment->version ||
        !segment->checksum.size)
        return LC_OK;
    return LC_FAIL(cx, DELTA_CHECKSUM_MISMATCH, "\"%s/%s\" is damaged", self->log->folder,
                   segment->checksum.name);
}

/* ---- Files ---- */

LC_MUST_USE static lc_status check_deletion(lc_ctx *cx, verifier *self, const char *location,
                                            const lc_deletion_vector *deletion)
{
    int64_t size, needed = LC_MAX(deletion->offset, 1) + deletion->size + DELETION_FRAME_SIZE;
    TRY(lc_prober_size(cx, &self->prober, location, &size));
    if (size < 0)
        return lc_findings_add(cx, self->findings, "deletion vector", location, "it is missing");
    if (size >= needed)
        return LC_OK;
    return lc_findings_add(cx, self->findings, "deletion vector", location,
                           "it has %" PRId64 " bytes, but the log needs %" PRId64, size, needed);
}

LC_MUST_USE static lc_status check_file(lc_ctx *cx, verifier *self, const lc_batch *files,
                                        size_t row)
{
    SCOPED(lc_arena) arena = {0};
    lc_data_file file = lc_file_at(files, row);
    lc_action_files named;
    int64_t size;
    bool is_new;
    TRY(lc_check_cancel(cx));
    TRY(lc_action_locate(cx, &arena, self->log->table, files->columns[LC_FILE_ACTION], row,
                         &named));
    TRY(lc_map_add(cx, &self->paths, lc_str_of(named.data), NULL, &is_new));
    TRY(lc_prober_size(cx, &self->prober, named.data, &size));
    if (!is_new)
        TRY(lc_findings_add(cx, self->findings, "file", named.data, "it is in the table twice"));
    if (size < 0)
        TRY(lc_findings_add(cx, self->findings, "file", named.data, "it is missing"));
    else if (size != file.size)
        TRY(lc_findings_add(cx, self->findings, "file", named.data,
                            "it has %" PRId64 " bytes, but the log says %" PRId64, size,
                            file.size));
    self->findings->data_files++;
    return named.deletion ? check_deletion(cx, self, named.deletion, &file.deletion) : LC_OK;
}

typedef struct {
    const lc_audit *audit;
    const lc_batch *files;
    size_t rows[FILES_AT_ONCE];
    lc_findings findings[FILES_AT_ONCE];
} audit_run;

static void audit_run_release(audit_run *run)
{
    for (size_t i = 0; i < FILES_AT_ONCE; i++)
        lc_findings_release(&run->findings[i]);
}

LC_MUST_USE static lc_status audit_one(lc_ctx *cx, void *state, size_t index)
{
    audit_run *run = state;
    return lc_audit_file(cx, run->audit, run->files, run->rows[index], &run->findings[index]);
}

LC_MUST_USE static lc_status take_findings(lc_ctx *cx, void *findings, const lc_outcome *outcome,
                                           lc_unpacker *in)
{
    (void)outcome;
    while (in->left.size) {
        const char *check = lc_unpack_name(in), *path = lc_unpack_name(in);
        TRY(lc_findings_add(cx, findings, check, path, "%s", lc_unpack_name(in)));
    }
    return LC_OK;
}

LC_MUST_USE static lc_status send_audit(lc_ctx *cx, verifier *self)
{
    return lc_dispatch_send(cx, &self->dispatch, LC_ERRAND_AUDIT,
                            (lc_receipt){take_findings, self->findings});
}

LC_MUST_USE static lc_status send_files(lc_ctx *cx, void *state, const lc_batch *files)
{
    verifier *self = state;
    for (size_t row = 0; row < files->rows; row++) {
        size_t known = self->findings->list.count;
        TRY(check_file(cx, self, files, row));
        if (self->findings->list.count == known)
            lc_dispatch_add_file(&self->dispatch, files, row);
        if (self->dispatch.file_count && self->dispatch.weight >= self->share)
            TRY(send_audit(cx, self));
    }
    return LC_OK;
}

LC_MUST_USE static lc_status check_on_executor(lc_ctx *cx, verifier *self)
{
    uint64_t total;
    TRY(lc_dispatch_begin_reading(cx, self->options->executor, self->snapshot, &self->dispatch));
    TRY(lc_weigh_files(cx, self->snapshot, NULL, &total));
    self->share = lc_dispatch_share(&self->dispatch, total);
    TRY(lc_each_files(cx, self->snapshot, send_files, self));
    if (self->dispatch.file_count)
        TRY(send_audit(cx, self));
    return lc_dispatch_finish(cx, &self->dispatch);
}

LC_MUST_USE static lc_status check_files(lc_ctx *cx, void *state, const lc_batch *files)
{
    verifier *self = state;
    for (size_t row = 0; self->audit && row < files->rows; row++)
        lc_progress_expect(cx, (uint64_t)LC_MAX(lc_file_at(files, row).size, 0));
    for (size_t row = 0; row < files->rows;) {
        SCOPED(audit_run) run = {self->audit, files};
        size_t count = 0;
        for (; row < files->rows && count < FILES_AT_ONCE; row++) {
            size_t known = self->findings->list.count;
            if (self->log) /* else the driver has */
                TRY(check_file(cx, self, files, row));
            if (self->audit && self->findings->list.count == known)
                run.rows[count++] = row;
        }
        TRY(lc_parallel_for(cx, count, audit_one, &run));
        for (size_t i = 0; i < count; i++)
            for (size_t j = 0; j < run.findings[i].list.count; j++) {
                const lc_finding *found = &run.findings[i].list.items[j];
                TRY(lc_findings_add(cx, self->findings, found->check, found->path, "%s",
                                    found->problem));
            }
    }
    return LC_OK;
}

lc_status lc_verify(lc_ctx *cx, lc_store *store, const char *location,
                    const lc_verify_options *options, lc_findings *out)
{
    SCOPED(verifier) self = {options, out, .prober = {{store, location}}};
    TRY(lc_log_make(cx, store, location, &self.log));
    TRY(lc_listing_read(cx, self.log, 0, &self.listing));
    TRY(check_texts(cx, &self, LC_LOG_COMMIT));
    TRY(check_texts(cx, &self, LC_LOG_COMPACTION));
    TRY(check_checkpoints(cx, &self));
    lc_status status = check_latest(cx, &self);
    if (status && LC_FAILED_WITH(cx, DELTA_MISSING_DELTA_TABLE))
        return status;
    TRY(lc_findings_absorb(cx, out, "log", self.log->folder, status));
    if (!self.snapshot)
        return LC_OK;
    if (options->is_deep)
        TRY(lc_audit_open(cx, self.snapshot, options->zone, &self.audit));
    return lc_findings_absorb(cx, out, "log", self.log->folder,
                              options->is_deep && options->executor
                                  ? check_on_executor(cx, &self)
                                  : lc_each_files(cx, self.snapshot, check_files, &self));
}

lc_status lc_run_audit_errand(lc_ctx *cx, lc_errand_run *run)
{
    const lc_snapshot *table = run->excerpt;
    SCOPED(lc_findings) findings = {0};
    SCOPED(verifier) self = {.findings = &findings};
    TRY(lc_audit_open(cx, table, run->settings.zone, &self.audit));
    TRY(lc_each_files(cx, table, check_files, &self));
    for (size_t i = 0; i < findings.list.count; i++) {
        lc_pack_text(&run->reply, findings.list.items[i].check);
        lc_pack_text(&run->reply, findings.list.items[i].path);
        lc_pack_text(&run->reply, findings.list.items[i].problem);
    }
    return LC_OK;
}
