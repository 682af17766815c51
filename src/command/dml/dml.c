/* dml.c: DELETE, UPDATE and MERGE from start to end, and their EXPLAIN. */
#include "command/dml/dml.h"

#include "command/explain.h"
#include "plan/optimize/optimize.h"

/* What lasts from one attempt to the next. */
typedef struct {
    const lc_statement *statement;
    lc_table_change change;
    lc_stock *spool; /* a source that cannot be read again */
    lc_dml_counts counts;
} statement_run;

static void statement_run_release(statement_run *run)
{
    lc_drop(run->spool);
}

static const char *operation_of(const lc_statement *statement)
{
    return statement->kind == LC_STATEMENT_DELETE   ? "DELETE"
           : statement->kind == LC_STATEMENT_UPDATE ? "UPDATE"
                                                    : "MERGE";
}

static lc_status bind(lc_ctx *cx, lc_command *command, const lc_statement *statement,
                      const lc_target *target, lc_edit *edit, lc_dml *out)
{
    *out = (lc_dml){statement->kind, statement, statement->syntax, &command->planner, edit};
    out->evolves =
        out->syntax->source &&
        (out->syntax->evolves || lc_command_setting_is(command, LC_AUTO_MERGE_SETTING, "true"));
    for (size_t i = 0; i < out->syntax->clauses.count; i++)
        if (out->syntax->clauses.items[i].then != LC_THEN_INSERT)
            TRY(lc_txn_check_removes(cx, edit->txn));
    return lc_dml_bind(cx, out, &target->place);
}

/* ---- The caller's streams, which a second attempt needs again ---- */

static lc_status add_reader(lc_ctx *cx, void *state, lc_plan *scan)
{
    (void)cx, (void)state;
    if (scan->target->rows)
        scan->target->rows->readers++;
    return LC_OK;
}

lc_status lc_dml_keep_streams(lc_ctx *cx, const lc_dml *dml)
{
    return lc_each_scan(cx, dml->root, add_reader, NULL);
}

static lc_status note_stream(lc_ctx *cx, void *found, lc_plan *scan)
{
    (void)cx;
    *(bool *)found |= scan->target->rows != NULL;
    return LC_OK;
}

static lc_status take_reader(lc_ctx *cx, void *state, lc_plan *scan)
{
    (void)cx, (void)state;
    if (scan->target->rows)
        scan->target->rows->readers--;
    return LC_OK;
}

/* The spool serves for the streams of a source, unless that depends on the table. Any other stream
 * keeps its rows. */
static lc_status keep_streams(lc_ctx *cx, const lc_dml *dml, bool *keeps_spool)
{
    *keeps_spool = false;
    if (dml->spool && !dml->source_reads_table)
        TRY(lc_each_scan(cx, dml->spool->plan, note_stream, keeps_spool));
    TRY(lc_dml_keep_streams(cx, dml));
    return *keeps_spool ? lc_each_scan(cx, dml->spool->plan, take_reader, NULL) : LC_OK;
}

/* ---- One attempt ---- */

lc_status lc_dml_delete_files(lc_ctx *cx, const lc_dml *dml, bool *done, lc_dml_counts *counts)
{
    const lc_expr *predicate;
    *done = false;
    if (dml->kind != LC_STATEMENT_DELETE ||
        (dml->condition && !lc_reads_table_only(dml->scan, dml->condition)))
        return LC_OK;
    TRY(lc_scan_positions(cx, dml->planner->table.arena, dml->scan, dml->condition, &predicate));
    TRY(lc_rewrite_delete_files(cx, dml->edit, predicate, done, &counts->rewrite));
    return *done ? lc_txn_read(cx, dml->edit->txn, predicate) : LC_OK;
}

static lc_status read_source(lc_ctx *cx, lc_dml *dml, statement_run *run)
{
    int64_t start = lc_monotonic_nanos();
    lc_status status = lc_dml_narrow(cx, dml, false, &run->spool);
    run->change.runs_once = status != LC_OK;
    run->counts.source_millis = lc_millis_since(start);
    return status;
}

static lc_status change_rows(lc_ctx *cx, lc_dml *dml, statement_run *run)
{
    bool keeps_spool;
    TRY(lc_dml_optimize(cx, dml));
    TRY(keep_streams(cx, dml, &keeps_spool));
    if (dml->spool)
        TRY(read_source(cx, dml, run));
    SCOPED_BLOCK lc_rewrite *rewrite = NULL;
    TRY(lc_dml_apply(cx, dml, &run->counts, &rewrite));
    TRY(lc_dml_record_reads(cx, dml));
    /* Writing needs the memory. */
    if (!keeps_spool)
        lc_drop(LC_MOVE(&run->spool));
    else if (run->spool->shelves->size > lc_spill_limit(cx) / 8)
        TRY(lc_shelf_evict(cx, run->spool->depot, run->spool->shelves));
    return lc_rewrite_finish(cx, rewrite, &run->counts.rewrite);
}

static lc_status attempt(lc_ctx *cx, lc_command *command, const lc_target *target, lc_edit *edit,
                         void *state)
{
    statement_run *run = state;
    const lc_rewrite_counts *did = &run->counts.rewrite;
    int64_t start = lc_monotonic_nanos();
    lc_dml dml;
    bool done;
    run->counts = (lc_dml_counts){0};
    TRY(bind(cx, command, run->statement, target, edit, &dml));
    if (edit->settings.executor)
        TRY(lc_dml_check_sendable(cx, &dml));
    TRY(lc_dml_delete_files(cx, &dml, &done, &run->counts));
    if (!done)
        TRY(edit->settings.executor ? lc_dml_send(cx, &dml, &run->counts)
                                    : change_rows(cx, &dml, run));
    run->counts.total_millis = lc_millis_since(start);
    edit->is_needless = !did->rows_deleted && !did->rows_updated && !did->rows_inserted &&
                        !did->files_removed && !edit->settings.apps.count &&
                        lc_same_metadata(lc_txn_definition(edit->txn), edit->base->definition);
    TRY(lc_dml_record_history(cx, &dml, &run->counts));
    return lc_dml_report(cx, command, dml.kind, did);
}

lc_status lc_command_dml(lc_ctx *cx, lc_command *command, const lc_statement *statement)
{
    SCOPED(statement_run) run = {statement};
    run.change = (lc_table_change){.name = &statement->name,
                                   .operation = operation_of(statement),
                                   .attempt = attempt,
                                   .state = &run,
                                   .keeps_input = true};
    TRY(lc_command_change(cx, command, &run.change));
    if (command->rows)
        return LC_OK;
    /* An idempotent write that had been made before. */
    return lc_dml_report(cx, command, statement->kind, &(lc_rewrite_counts){0});
}

/* ---- EXPLAIN ---- */

static lc_status profile_query(lc_ctx *cx, lc_dml *dml)
{
    SCOPED_BLOCK lc_stock *spool = NULL;
    SCOPED_BLOCK lc_source *rows = NULL;
    if (dml->spool)
        TRY(lc_dml_narrow(cx, dml, true, &spool));
    TRY(lc_exec_plan(cx, dml->planner, dml->root, true, &rows));
    return lc_exec_discard(cx, rows);
}

static void describe_clause(lc_bytes *out, const lc_dml_clause *clause)
{
    static const char *const whens[] = {"matched", "not matched", "not matched by source"};
    static const char *const thens[] = {"delete", "update", "insert"};
    lc_bytes_printf(out, "; when %s", whens[clause->syntax->when]);
    if (clause->condition_text)
        lc_bytes_printf(out, " and %s", clause->condition_text);
    lc_bytes_printf(out, " then %s", thens[clause->syntax->then]);
}

lc_status lc_command_explain_dml(lc_ctx *cx, lc_command *command, const lc_statement *explain)
{
    const lc_statement *statement = explain->inner;
    SCOPED(lc_edit) edit = {0};
    SCOPED(lc_bytes) heading = lc_bytes_make(cx);
    lc_target target;
    lc_dml dml;
    lc_str text;
    TRY(lc_command_target(cx, command, &statement->name, &target));
    const lc_snapshot *base = target.snapshot;
    TRY(lc_edit_begin(cx, base->store, base->location, base, &(lc_write_settings){0}, &edit));
    TRY(bind(cx, command, statement, &target, &edit, &dml));
    TRY(lc_dml_optimize(cx, &dml));
    if (explain->analyze)
        TRY(profile_query(cx, &dml));
    lc_bytes_printf(&heading, "%s of %s", operation_of(statement), dml.scan->label);
    for (size_t i = 0; dml.spool && i < dml.clauses.count; i++)
        describe_clause(&heading, &dml.clauses.items[i]);
    for (size_t i = 0; i < dml.updated.count; i++)
        lc_bytes_printf(&heading, "%s%s", i ? ", " : "; sets ",
                        lc_txn_definition(edit.txn)->schema->fields[dml.updated.items[i]].name);
    TRY(lc_bytes_view(cx, &heading, &text));
    return lc_command_show_plan(cx, command, text.data, dml.root);
}
