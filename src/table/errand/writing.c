/* writing.c: files are deleted only by the plan's mark, and only once the log has shown that no
 * commit has that mark. So committing twice, or aborting afterwards, loses nothing. */
#include "table/errand/writing.h"

#include "log/actions.h"
#include "log/commit_reader.h"
#include "log/features.h"
#include "log/segment.h"
#include "table/errand/dispatch.h"
#include "table/errand/marks.h"
#include "table/write/conform.h"
#include "table/write/define.h"
#include "table/write/row_rules.h"

/* ---- The plan ---- */

static lc_status check_divisible(lc_ctx *cx, lc_edit *edit, const lc_write *write)
{
    const lc_definition *table = lc_txn_definition(edit->txn);
    lc_schema_flags flags = {write->merge_schema_flag, write->overwrite_schema_flag};
    lc_files_spec spec = lc_edit_files_spec(edit);
    SCOPED_BLOCK lc_conformer *conformer = NULL;
    SCOPED_BLOCK lc_row_rules *rules = NULL;
    TRY(lc_files_spec_check(cx, &spec));
    TRY(lc_conformer_open(cx, write->source->schema, table->schema, write->settings.zone, flags,
                          &conformer));
    if (edit->base && write->mode == LC_WRITE_OVERWRITE)
        TRY(lc_txn_check_removes(cx, edit->txn));
    TRY(lc_row_rules_open(cx, edit, &rules));
    if (lc_row_rules_number_rows(rules))
        return LC_FAIL(cx, UNSUPPORTED_ON_EXECUTOR,
                       "one process must hand out the values of an identity column, so \"%s\" "
                       "cannot be written in parts",
                       edit->location);
    if (write->schema_mode == LC_SCHEMA_OVERWRITE &&
        lc_protocol_has(&table->protocol, "clustering"))
        return LC_FAIL(cx, UNSUPPORTED_ON_EXECUTOR,
                       "a write in parts cannot overwrite the schema of a clustered table");
    return LC_OK;
}

lc_status lc_write_plan_make(lc_ctx *cx, lc_store *store, const lc_write *write,
                             lc_planned_predicate predicate, lc_bytes *out)
{
    const lc_snapshot *base = write->snapshot;
    SCOPED(lc_edit) edit = {0};
    SCOPED(lc_bytes) excerpt = lc_bytes_make(cx);
    SCOPED(lc_bytes) details = lc_bytes_make(cx);
    TRY(lc_write_check(cx, write));
    if (base && (write->mode == LC_WRITE_ERROR || write->mode == LC_WRITE_IGNORE)) {
        SCOPED(lc_write_result) nothing = {0};
        lc_write pinned = *write;
        pinned.read_snapshot = true;
        return lc_table_write(cx, store, &pinned, &nothing);
    }
    TRY(lc_edit_begin(cx, store, write->location, base, &write->settings, &edit));
    edit.keeps_files = true; /* it makes none, and a rival's new folder is not its own to delete */
    TRY(lc_write_define(cx, &edit, write));
    TRY(check_divisible(cx, &edit, write));

    lc_errand errand = {LC_ERRAND_WRITE, .files = write->settings.files,
                        .location = write->location, .version = base ? base->version : 0};
    errand.files.mark = lc_mark_make(cx);
    lc_excerpt_begin(&excerpt, lc_txn_definition(edit.txn));
    lc_pack_text(&details, base ? base->definition->metadata.id : NULL);
    lc_pack_number(&details, (uint64_t)(lc_now_micros(cx) / 1000));
    lc_pack_number(&details, write->mode);
    lc_pack_number(&details, write->schema_mode == LC_SCHEMA_OVERWRITE);
    lc_pack_text(&details, predicate.text);
    lc_pack_number(&details, predicate.dialect);
    TRY(lc_bytes_view(cx, &excerpt, &errand.excerpt));
    TRY(lc_bytes_view(cx, &details, &errand.details));
    return lc_errand_pack(cx, &errand, out);
}

lc_status lc_write_plan_unpack(lc_ctx *cx, lc_arena *arena, lc_str bytes, lc_write_plan *out)
{
    TRY(lc_errand_unpack(cx, arena, bytes, &out->errand));
    if (out->errand.kind != LC_ERRAND_WRITE)
        return LC_FAIL(cx, MALFORMED_TASK, "this task is no plan of a write");
    lc_unpacker in = {out->errand.details};
    out->base_id = lc_unpack_text(&in);
    out->began_millis = (int64_t)lc_unpack_below(&in, INT64_MAX);
    out->mode = (lc_write_mode)lc_unpack_below(&in, LC_WRITE_IGNORE + 1);
    out->overwrites_schema = lc_unpack_number(&in);
    out->predicate.text = lc_unpack_text(&in);
    out->predicate.dialect = (unsigned)lc_unpack_number(&in);
    return lc_unpack_finish(cx, &in);
}

/* ---- A part ---- */

lc_status lc_write_plan_run(lc_ctx *cx, lc_store *store, const lc_write_plan *plan,
                            const lc_write *write, uint32_t attempt, lc_bytes *outcome)
{
    SCOPED(lc_errand_run) run = {0};
    TRY(lc_errand_start(cx, store, write->settings.zone, &plan->errand, &run));
    TRY(lc_errand_begin_edit(cx, &run));
    lc_write append = {.source = write->source,
                       .replace_where = write->replace_where,
                       .binder = write->binder,
                       .settings = run.settings};
    TRY_CTX(cx, lc_edit_write(cx, &run.edit, &append), "could not write to \"%s\"",
            plan->errand.location);
    return lc_errand_finish(cx, &run, (lc_outcome){.attempt = attempt}, outcome);
}

/* ---- The end ---- */

static lc_status commit_has_mark(lc_ctx *cx, const lc_log *log, int64_t version, uint64_t mark,
                                 bool *out)
{
    static const lc_field fields[] = {{"add", &lc_change_type}};
    static const lc_type kinds = LC_STRUCT_OF(fields);
    SCOPED(lc_actions) actions = {0};
    SCOPED(lc_arena) arena = {0};
    lc_log_file file = lc_commit_file(version);
    bool found;
    TRY(lc_log_probe(cx, log, &file, &found));
    if (!found)
        return LC_FAIL(cx, DELTA_VERSION_NOT_FOUND,
                       "version %lld came after the write began, and is no longer in the log",
                       (long long)version);
    TRY(lc_commit_read(cx, log, &file, &kinds, &actions));
    for (size_t row = 0; row < actions.of[0]->length && !*out; row++) {
        const char *path;
        TRY(lc_arena_text(cx, &arena,
                          lc_text_or_empty(actions.of[0]->children[LC_ACTION_PATH], row), &path));
        *out = lc_has_mark(path, mark);
    }
    return LC_OK;
}

/* *latest is NULL if there is no table. */
static lc_status look_for_commit(lc_ctx *cx, lc_store *store, const lc_write_plan *plan,
                                 lc_snapshot **latest, bool *is_committed)
{
    const lc_errand *errand = &plan->errand;
    *is_committed = false;
    TRY(lc_snapshot_find(cx, store, errand->location, latest));
    int64_t version = plan->base_id ? errand->version + 1 : 0;
    for (; *latest && version <= (*latest)->version && !*is_committed; version++)
        TRY(commit_has_mark(cx, (*latest)->segment->log, version, errand->files.mark,
                            is_committed));
    return LC_OK;
}

lc_status lc_write_plan_abort(lc_ctx *cx, lc_store *store, const lc_write_plan *plan)
{
    SCOPED_BLOCK lc_snapshot *latest = NULL;
    bool is_committed;
    TRY(look_for_commit(cx, store, plan, &latest, &is_committed));
    if (!is_committed)
        lc_sweep_marked(cx, store, plan->errand.location, plan->errand.files.mark, NULL);
    return LC_OK;
}

/* What the parts have made. */
typedef struct {
    LC_LIST(lc_str) actions;
    lc_map files;
    bool has_strays;
    lc_arena arena;
} parts;

static void parts_release(parts *self)
{
    lc_map_release(&self->files);
    lc_arena_release(&self->arena);
}

/* An outcome that is given twice counts once. */
static lc_status gather_part(lc_ctx *cx, const lc_write_plan *plan, lc_str bytes, parts *out)
{
    lc_outcome outcome;
    bool is_new = false;
    TRY(lc_outcome_unpack(cx, &out->arena, bytes, &outcome));
    if (outcome.mark != plan->errand.files.mark)
        return LC_FAIL(cx, MALFORMED_TASK, "an outcome is from a part of another write");
    out->has_strays |= outcome.attempt > 0;
    for (size_t i = 0; i < outcome.made.count; i++)
        TRY(lc_map_add(cx, &out->files, lc_str_of(outcome.made.items[i]), NULL, &is_new));
    return is_new ? LC_ARENA_PUSH(cx, &out->arena, &out->actions, outcome.actions) : LC_OK;
}

static lc_status add_parts(lc_ctx *cx, const void *state, lc_edit *edit)
{
    const parts *self = state;
    for (size_t i = 0; i < self->actions.count; i++)
        TRY(lc_txn_unpack_files(cx, edit->txn, self->actions.items[i]));
    return LC_OK;
}

static lc_status list_parts(lc_ctx *cx, parts *self, const lc_snapshot *table, const lc_batch **out)
{
    SCOPED(lc_bytes) text = lc_bytes_make(cx);
    lc_str lines;
    for (size_t i = 0; i < self->actions.count; i++)
        lc_bytes_add_str(&text, lc_packed_files_text(self->actions.items[i]));
    TRY(lc_bytes_view(cx, &text, &lines));
    TRY(lc_arena_hold(cx, &self->arena, table));
    return lc_excerpt_files(cx, table, lines, &self->arena, out);
}

static lc_status open_base(lc_ctx *cx, lc_store *store, const lc_write_plan *plan,
                           lc_snapshot *latest, lc_snapshot **out)
{
    if (!plan->base_id)
        return LC_OK;
    if (!latest || strcmp(latest->definition->metadata.id, plan->base_id) != 0)
        return LC_FAIL(cx, DELTA_METADATA_CHANGED,
                       "the table was deleted, or made again, while the rows were being written");
    if (latest->version != plan->errand.version)
        return lc_snapshot_open(cx, store, latest->location,
                                (lc_as_of){LC_AT_VERSION, plan->errand.version}, out);
    *out = lc_retain(latest);
    return LC_OK;
}

static lc_status make_edit(lc_ctx *cx, lc_edit *edit, const lc_write_plan *plan,
                           const lc_write *given, parts *made)
{
    const lc_errand *errand = &plan->errand;
    SCOPED_BLOCK lc_snapshot *planned = NULL;
    SCOPED_BLOCK lc_source *no_rows = NULL;
    TRY(lc_excerpt_open(cx, edit->store, errand->location, errand->version, errand->excerpt,
                        &planned));
    lc_txn_backdate(edit->txn, plan->began_millis);
    TRY(lc_txn_set_definition(cx, edit->txn, planned->definition));
    TRY(lc_source_of_batches(cx, planned->definition->schema, &(lc_batches){0}, &no_rows));
    lc_write write = {.source = no_rows,
                      .send = add_parts,
                      .send_state = made,
                      .mode = plan->mode,
                      .replace_where = given->replace_where,
                      .binder = given->binder,
                      .settings = given->settings};
    write.replace_partitions =
        given->replace_partitions && plan->mode == LC_WRITE_OVERWRITE && !write.replace_where;
    if (write.replace_partitions && plan->overwrites_schema)
        return LC_FAIL(cx, INVALID_OPTION,
                       "the schema cannot be overwritten while partitionOverwriteMode is dynamic");
    if (write.replace_partitions)
        TRY(list_parts(cx, made, planned, &write.sent_files));
    TRY(lc_edit_write(cx, edit, &write));
    /* Change data must hold all of a commit's changes or none, and the parts wrote none. */
    if (lc_txn_count(edit->txn).change_files && made->actions.count)
        return LC_FAIL(cx, UNSUPPORTED_ON_EXECUTOR,
                       "in a table with a change data feed, a write in parts can replace only "
                       "whole files");
    return LC_OK;
}

static lc_status commit_parts(lc_ctx *cx, lc_store *store, const lc_write_plan *plan,
                              const lc_write *write, lc_snapshot *latest, parts *made,
                              lc_write_result *out)
{
    SCOPED_BLOCK lc_snapshot *base = NULL;
    SCOPED(lc_edit) edit = {0};
    TRY(open_base(cx, store, plan, latest, &base));
    TRY(lc_edit_begin(cx, store, plan->errand.location, base, &write->settings, &edit));
    if (!edit.is_needless)
        TRY(make_edit(cx, &edit, plan, write, made));
    return lc_edit_commit(cx, &edit, out);
}

static lc_status leave_as_it_is(lc_snapshot *table, lc_write_result *out)
{
    *out = (lc_write_result){lc_retain(table), table->version};
    return LC_OK;
}

lc_status lc_write_plan_commit(lc_ctx *cx, lc_store *store, const lc_write_plan *plan,
                               const lc_write *write, const lc_str *outcomes, size_t count,
                               lc_write_result *out)
{
    const lc_errand *errand = &plan->errand;
    SCOPED_BLOCK lc_snapshot *latest = NULL;
    SCOPED(parts) made = {0};
    bool is_committed;
    for (size_t i = 0; i < count; i++)
        TRY(gather_part(cx, plan, outcomes[i], &made));
    TRY(look_for_commit(cx, store, plan, &latest, &is_committed));
    if (is_committed)
        return leave_as_it_is(latest, out);
    lc_status status = latest && plan->mode == LC_WRITE_IGNORE
                           ? leave_as_it_is(latest, out)
                           : commit_parts(cx, store, plan, write, latest, &made, out);
    bool is_kept = status == LC_UNKNOWN_OUTCOME || (!status && out->committed);
    if (!is_kept || made.has_strays)
        lc_sweep_marked(cx, store, errand->location, errand->files.mark,
                        is_kept ? &made.files : NULL);
    if (status && !is_kept)
        lc_add_context(cx, "could not write to \"%s\"", errand->location);
    return status;
}
