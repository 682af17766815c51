/* errands.c: DELETE and UPDATE on an executor. Each errand runs the statement itself, on some of
 * the files that its condition can reach. */
#include "command/errands.h"
#include "command/dml/dml.h"
#include "table/errand/dispatch.h"

/* An errand sees only its own files, and neither the catalog nor the caller's tables. */
lc_status lc_dml_check_sendable(lc_ctx *cx, const lc_dml *dml)
{
    const lc_plan *plan = dml->root;
    while (plan->kind != LC_PLAN_SCAN && plan->inputs.count == 1)
        plan = plan->inputs.items[0];
    if (plan->kind == LC_PLAN_SCAN)
        return LC_OK;
    return lc_hint(cx,
                   LC_FAIL(cx, UNSUPPORTED_ON_EXECUTOR,
                           "a statement with a subquery cannot run on an executor"),
                   "Run the subquery first and pass its values, or leave the executor out.");
}

static lc_status take_counts(lc_ctx *cx, void *counts, const lc_outcome *outcome, lc_unpacker *in)
{
    (void)cx, (void)outcome;
    LC_UNPACK_COUNTS(in, (lc_rewrite_counts *)counts);
    return LC_OK;
}

typedef struct {
    const lc_dml *dml;
    lc_rewrite_counts *counts;
} sending;

static lc_status send_scan(lc_ctx *cx, void *state, lc_plan *scan)
{
    const sending *self = state;
    lc_edit *edit = self->dml->edit;
    SCOPED(lc_dispatch) dispatch = {0};
    const lc_expr *predicate;
    TRY(lc_scan_reach(cx, self->dml->planner->table.arena, scan, &predicate));
    TRY(lc_txn_read(cx, edit->txn, predicate));
    TRY(lc_dispatch_begin(cx, edit, &dispatch));
    lc_pack_names(&dispatch.details, &self->dml->qualifier);
    TRY(lc_dispatch_files(cx, &dispatch, edit->base,
                          self->dml->planner->environment->no_skipping ? NULL : predicate,
                          LC_ERRAND_DML, (lc_receipt){take_counts, self->counts}));
    return lc_dispatch_finish(cx, &dispatch);
}

lc_status lc_dml_send(lc_ctx *cx, lc_dml *dml, lc_dml_counts *counts)
{
    int64_t start = lc_monotonic_nanos();
    TRY(lc_dml_optimize(cx, dml));
    TRY(lc_each_scan(cx, dml->root, send_scan, &(sending){dml, &counts->rewrite}));
    counts->rewrite.millis = lc_millis_since(start);
    return LC_OK;
}

lc_status lc_run_dml_errand(lc_ctx *cx, lc_command *command, const lc_statement *statement,
                            lc_errand_run *run)
{
    if (!statement ||
        (statement->kind != LC_STATEMENT_DELETE && statement->kind != LC_STATEMENT_UPDATE))
        return LC_FAIL(cx, MALFORMED_TASK, "the task's statement is no DELETE or UPDATE");
    lc_dml dml = {statement->kind, statement, statement->syntax, &command->planner, &run->edit};
    lc_dml_counts counts = {0};
    TRY(lc_unpack_names(cx, command->planner.table.arena, &run->details, &dml.qualifier));
    TRY(lc_unpack_finish(cx, &run->details));
    TRY(lc_errand_begin_edit(cx, run));
    TRY(lc_dml_bind(cx, &dml, &(lc_table_place){run->excerpt->location}));
    TRY(lc_dml_optimize(cx, &dml));
    SCOPED_BLOCK lc_rewrite *rewrite = NULL;
    TRY(lc_dml_apply(cx, &dml, &counts, &rewrite));
    TRY(lc_rewrite_finish(cx, rewrite, &counts.rewrite));
    LC_PACK_COUNTS(&run->reply, &counts.rewrite);
    return LC_OK;
}
