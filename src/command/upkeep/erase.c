/* erase.c: ERASE, in steps that may each be the last before a crash:
 *
 * 1. Delete the rows, by rewriting their files.
 * 2. Rewrite every file that hides values (table/upkeep/hiding.h).
 * 3. List the folder, then commit a change of the metadata, with which every write under way
 *    conflicts. This commit names no file, and becomes the table's first version.
 * 4. Purge all that is older (table/upkeep/purge.h).
 *
 * No step depends on what an earlier run did, so running the statement again finishes the work.
 */
#include <inttypes.h>

#include "command/dml/dml.h"
#include "command/upkeep/upkeep.h"
#include "log/erased.h"
#include "log/features.h"
#include "log/properties.h"
#include "plan/optimize/optimize.h"
#include "table/rewrite/repack.h"
#include "table/upkeep/hiding.h"
#include "table/upkeep/purge.h"
#include "table/upkeep/walk.h"

enum { MOST_ROUNDS = 20 };

typedef struct {
    lc_command *command;
    lc_statement deletion; /* the DELETE of the same rows */
    lc_table_place place;
    const lc_snapshot *snapshot; /* the latest that is known */
    lc_folder listed;
    int64_t own_commits;
    int64_t rows, rewritten;
    int64_t first_lost, last_lost;
    lc_purged purged;
} erasure;

static void erasure_release(erasure *self)
{
    lc_drop(self->snapshot);
    lc_folder_release(&self->listed);
}

/* ---- What there is to erase ---- */

LC_MUST_USE static lc_status plan_deletion(lc_ctx *cx, const erasure *self, lc_edit *edit,
                                           lc_dml *out)
{
    lc_planner *planner = &self->command->planner;
    *out = (lc_dml){LC_STATEMENT_DELETE,    &self->deletion, self->deletion.syntax, planner, edit,
                    .leaves_no_trace = true};
    TRY(lc_arena_hold(cx, planner->table.arena, edit->base));
    TRY(lc_dml_bind(cx, out, &self->place));
    if (out->condition->is_volatile)
        return LC_FAIL(cx, DELTA_NON_DETERMINISTIC_FUNCTION_NOT_SUPPORTED,
                       "the condition of ERASE must pick the same rows each time that it runs");
    return LC_OK;
}

LC_MUST_USE static lc_status optimize(lc_ctx *cx, lc_dml *dml)
{
    TRY(lc_dml_optimize(cx, dml));
    if (dml->own_scans.count > 1)
        return lc_hint(
            cx,
            LC_FAIL(cx, UNSUPPORTED_FEATURE,
                    "the condition of ERASE cannot query the table itself, since running "
                    "it again could then erase other rows"),
            "Put the keys in another table first.");
    return lc_dml_keep_streams(cx, dml); /* the condition may be evaluated again */
}

typedef struct {
    int64_t rows;
    lc_tally files; /* that have such rows, or hide values */
    lc_map paths;   /* of those */
} workload;

static void workload_release(workload *self)
{
    lc_map_release(&self->paths);
}

LC_MUST_USE static lc_status count_file(lc_ctx *cx, workload *work, lc_numbered_file file)
{
    lc_data_file facts = lc_file_at(file.files, file.row);
    bool is_new;
    TRY(lc_map_add(cx, &work->paths, facts.path, NULL, &is_new));
    work->files.files += is_new;
    work->files.bytes += is_new ? facts.size : 0;
    return LC_OK;
}

LC_MUST_USE static lc_status count_batch(lc_ctx *cx, const lc_dml *dml, const lc_batch *batch,
                                         lc_map *seen, workload *out)
{
    SCOPED_BLOCK lc_vector *addresses = NULL;
    TRY(lc_expr_eval(cx, dml->address, batch, &addresses));
    out->rows += (int64_t)batch->rows;
    for (size_t row = 0; row < batch->rows; row++) {
        size_t number = lc_address_file((int64_t)lc_vector_integer(addresses, row));
        bool is_new;
        TRY(lc_map_add(cx, seen, (lc_str){(const char *)&number, sizeof number}, NULL, &is_new));
        if (is_new)
            TRY(count_file(cx, out, lc_addressed_file(dml->scan->dataset, number)));
    }
    return LC_OK;
}

LC_MUST_USE static lc_status count_matches(lc_ctx *cx, const erasure *self, workload *out)
{
    const lc_snapshot *base = self->snapshot;
    SCOPED(lc_edit) edit = {0};
    SCOPED(lc_map) seen = {0};
    SCOPED_BLOCK lc_source *source = NULL;
    SCOPED_BLOCK lc_stream *stream = NULL;
    lc_dml dml;
    TRY(lc_edit_begin(cx, base->store, base->location, base, &(lc_write_settings){0}, &edit));
    TRY(plan_deletion(cx, self, &edit, &dml));
    TRY(optimize(cx, &dml));
    TRY(lc_exec_plan(cx, dml.planner, dml.root, false, &source));
    TRY(lc_stream_open(cx, source, &stream));
    for (;;) {
        SCOPED(lc_batch) batch = {0};
        TRY(lc_stream_next(cx, stream, &batch));
        if (!batch.rows)
            return LC_OK;
        TRY(count_batch(cx, &dml, &batch, &seen, out));
    }
}

LC_MUST_USE static lc_status measure(lc_ctx *cx, const erasure *self, workload *out)
{
    SCOPED(lc_hiding_files) hiding = {0};
    TRY(count_matches(cx, self, out));
    TRY(lc_hiding_files_find(cx, self->snapshot, &hiding));
    for (size_t i = 0; i < hiding.files.count; i++)
        TRY(count_file(cx, out, hiding.files.items[i]));
    return LC_OK;
}

/* ---- The commits ---- */

typedef lc_status step_fn(lc_ctx *cx, erasure *self, lc_edit *edit, int64_t *rows);

LC_MUST_USE static lc_status delete_rows(lc_ctx *cx, erasure *self, lc_edit *edit, int64_t *rows)
{
    SCOPED_BLOCK lc_rewrite *rewrite = NULL;
    lc_dml_counts counts = {0};
    lc_dml dml;
    bool is_done;
    TRY(plan_deletion(cx, self, edit, &dml));
    TRY(lc_dml_delete_files(cx, &dml, &is_done, &counts));
    if (!is_done) {
        TRY(optimize(cx, &dml));
        TRY(lc_dml_apply(cx, &dml, &counts, &rewrite));
        TRY(lc_dml_record_reads(cx, &dml));
        TRY(lc_rewrite_finish(cx, rewrite, &counts.rewrite));
    }
    *rows = counts.rewrite.rows_deleted;
    edit->is_needless = !lc_txn_count(edit->txn).files_removed;
    return LC_OK;
}

LC_MUST_USE static lc_status drop_hidden_values(lc_ctx *cx, erasure *self, lc_edit *edit,
                                                int64_t *rows)
{
    SCOPED(lc_hiding_files) hiding = {0};
    lc_repack_counts counts;
    lc_bin *bins;
    *rows = 0;
    TRY(lc_hiding_files_find(cx, self->snapshot, &hiding));
    edit->is_needless = !hiding.files.count;
    if (edit->is_needless)
        return LC_OK;
    TRY(LC_NEW(cx, &edit->arena, hiding.files.count, &bins));
    for (size_t i = 0; i < hiding.files.count; i++)
        bins[i] = (lc_bin){&hiding.files.items[i], 1};
    return lc_repack(cx, edit, bins, hiding.files.count, &(lc_repack_options){.decodes_all = true},
                     &counts);
}

/* The property has a new value on every run, so this is always a change of the metadata. */
LC_MUST_USE static lc_status raise_fence(lc_ctx *cx, erasure *self, lc_edit *edit, int64_t *rows)
{
    const lc_definition *table = edit->base->definition;
    lc_metadata metadata = table->metadata;
    lc_pair mark = {LC_ERASED_PROPERTY};
    SCOPED_BLOCK lc_definition *marked = NULL;
    *rows = 0;
    TRY(lc_arena_printf(cx, &edit->arena, &mark.value, "%" PRId64, edit->base->version));
    TRY(lc_property_put(cx, &edit->arena, &metadata.properties, mark));
    TRY(lc_definition_make(cx, &table->protocol, &metadata, &marked));
    TRY(lc_txn_set_definition(cx, edit->txn, marked));
    edit->commit.no_checkpoint = true;
    TRY(lc_edit_parameter(cx, edit, "truncateHistory", "true"));
    TRY(lc_edit_metric(cx, edit, "numDeletedRows", self->rows));
    return lc_edit_metric(cx, edit, "numRemovedFiles", self->rewritten);
}

LC_MUST_USE static lc_status advance(lc_ctx *cx, erasure *self)
{
    SCOPED_BLOCK lc_snapshot *latest = NULL;
    TRY(lc_snapshot_advance(cx, self->snapshot, &latest));
    if (!lc_snapshot_continues(latest, self->snapshot))
        return LC_FAIL(cx, DELTA_MISSING_DELTA_TABLE, "the table at \"%s\" is no longer there",
                       self->snapshot->location);
    lc_drop(self->snapshot);
    self->snapshot = LC_MOVE(&latest);
    return LC_OK;
}

LC_MUST_USE static lc_status commit_step(lc_ctx *cx, erasure *self, step_fn *step)
{
    lc_write_settings settings = self->command->defaults.settings;
    lc_write_result *written = &self->command->written;
    int64_t rows;
    settings.apps = (lc_app_versions){0}; /* a repeated run must not be skipped */
    settings.cleans_log = -1;
    TRY(advance(cx, self));
    SCOPED_BLOCK const lc_snapshot *base = lc_retain(self->snapshot);
    SCOPED(lc_edit) edit = {0};
    TRY(lc_edit_begin(cx, base->store, base->location, base, &settings, &edit));
    edit.commit.operation = "ERASE";
    TRY(step(cx, self, &edit, &rows));
    int64_t removed = lc_txn_count(edit.txn).files_removed;
    lc_write_result_release(written);
    TRY(lc_edit_commit(cx, &edit, written));
    self->rows += rows;
    self->rewritten += removed;
    self->own_commits += written->committed;
    lc_drop(self->snapshot);
    self->snapshot = lc_retain(written->snapshot);
    return LC_OK;
}

/* Steps 1 to 3. If others have committed in between, they may have brought rows back. */
LC_MUST_USE static lc_status run_round(lc_ctx *cx, erasure *self)
{
    int64_t start = self->snapshot->version;
    SCOPED(workload) rest = {0};
    self->own_commits = 0;
    TRY(commit_step(cx, self, delete_rows));
    TRY(commit_step(cx, self, drop_hidden_values));
    lc_folder_release(&self->listed);
    TRY(lc_folder_read(cx, self->snapshot->store, self->command->location, &self->listed));
    TRY(commit_step(cx, self, raise_fence));
    if (self->snapshot->version == start + self->own_commits)
        return LC_OK;
    TRY(measure(cx, self, &rest));
    if (!rest.files.files)
        return LC_OK;
    return LC_FAIL(cx, DELTA_CONCURRENT_WRITE,
                   "other writers keep adding rows to erase, or files that hide values, to \"%s\"",
                   self->snapshot->location);
}

LC_MUST_USE static lc_status erase(lc_ctx *cx, erasure *self)
{
    SCOPED_BLOCK lc_snapshot *after = NULL;
    lc_status status = LC_CONFLICT;
    for (int round = 0; status == LC_CONFLICT && round < MOST_ROUNDS; round++)
        status = run_round(cx, self);
    TRY(status);
    self->last_lost = self->snapshot->version - 1;
    TRY(lc_purge(cx, self->snapshot, &self->listed, &self->purged));
    /* The caller gets a snapshot that rests on the new checkpoint. */
    TRY(lc_snapshot_open(cx, self->snapshot->store, self->command->location,
                         (lc_as_of){LC_AT_VERSION, self->snapshot->version}, &after));
    lc_drop(self->command->written.snapshot);
    self->command->written.snapshot = LC_MOVE(&after);
    return LC_OK;
}

/* ---- The statement ---- */

LC_MUST_USE static lc_status rehearse(lc_ctx *cx, erasure *self)
{
    SCOPED(lc_usage) usage = {0};
    lc_picks doomed = {0}, left = {0};
    SCOPED(workload) work = {0};
    TRY(measure(cx, self, &work));
    TRY(lc_usage_read(cx, self->snapshot, &usage));
    TRY(lc_purge_choose(cx, &usage, &doomed, &left));
    lc_tally tally = lc_folder_tally(&usage.folder, &doomed);
    self->rows = work.rows;
    self->rewritten = work.files.files;
    self->last_lost = self->snapshot->version;
    self->purged = (lc_purged){{tally.files + work.files.files, tally.bytes + work.files.bytes},
                               (int64_t)left.count};
    return LC_OK;
}

LC_MUST_USE static lc_status check_table(lc_ctx *cx, erasure *self)
{
    const lc_snapshot *snapshot = self->snapshot;
    const lc_log *log = snapshot->segment->log;
    SCOPED(lc_listing) listing = {0};
    bool is_link;
    TRY_CTX(cx, lc_definition_check_write(cx, snapshot->definition), "cannot erase from \"%s\"",
            snapshot->location);
    if (lc_feature_is_on(snapshot->definition, "appendOnly"))
        return lc_hint(cx,
                       LC_FAIL(cx, DELTA_CANNOT_MODIFY_APPEND_ONLY,
                               "the table at \"%s\" only takes appends", snapshot->location),
                       "Set its property delta.appendOnly to false first.");
    TRY(lc_location_is_link(cx, snapshot->store, log->folder, &is_link));
    if (is_link)
        return LC_FAIL(cx, UNSUPPORTED_FEATURE,
                       "\"%s\" is a symbolic link, and ERASE deletes nothing outside the table's "
                       "folder",
                       log->folder);
    TRY_CTX(cx, lc_walk_log(cx, snapshot, &(lc_walker){0}), "nothing was erased");
    TRY(lc_listing_read(cx, log, 0, &listing));
    self->first_lost =
        LC_MAX(lc_listing_earliest(&listing, snapshot->version),
               lc_property_number(&snapshot->definition->metadata, LC_ERASED_PROPERTY, -1) + 1);
    return LC_OK;
}

lc_status lc_command_erase(lc_ctx *cx, lc_command *command, const lc_statement *statement)
{
    const lc_upkeep_syntax *syntax = statement->syntax;
    const lc_snapshot *latest;
    lc_target target;
    TRY(lc_command_target(cx, command, &statement->name, &target));
    TRY(lc_upkeep_latest(cx, command, &statement->name, &latest));
    lc_when_syntax clause = {statement->at, LC_WHEN_MATCHED, LC_THEN_DELETE};
    lc_dml_syntax rows = {.condition = syntax->condition, .clauses = {&clause, 1, 1}};
    SCOPED(erasure) self = {command, *statement, target.place, lc_retain(latest)};
    self.deletion.kind = LC_STATEMENT_DELETE;
    self.deletion.syntax = &rows;
    TRY(check_table(cx, &self));
    lc_status status = syntax->is_dry_run ? rehearse(cx, &self) : erase(cx, &self);
    if (status && self.snapshot->version > latest->version) {
        if (status == LC_CONFLICT) /* which would say that nothing was committed */
            status = LC_FAIL(cx, ERASE_INCOMPLETE, "%s", cx->error.message);
        return lc_hint(cx, status, "The erasure is not complete. Run the statement again.");
    }
    TRY(status);
    lc_notice(cx,
              "time travel, RESTORE and the change feed %s for versions %" PRId64 " to %" PRId64
              " of %s, also for the shallow clones and streams that read those",
              syntax->is_dry_run ? "would end" : "have ended", self.first_lost, self.last_lost,
              latest->location);
    return lc_upkeep_figures(
        cx, command, NULL,
        (const lc_figure[]){{NULL, "num_erased_rows", self.rows},
                            {NULL, "num_rewritten_files", self.rewritten},
                            {NULL, "num_deleted_files", self.purged.deleted.files},
                            {NULL, "deleted_files_size", self.purged.deleted.bytes},
                            {NULL, "num_unchecked_files", self.purged.left},
                            {NULL, "first_lost_version", self.first_lost},
                            {NULL, "last_lost_version", self.last_lost},
                            {0}});
}
