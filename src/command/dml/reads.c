/* reads.c: what a statement has read of the table that it changes.
 *
 * Each scan's condition is taken after the query has run, when it also holds what joins have sent
 * down to it. Rows outside it had no effect on the statement, so a rival may change them.
 */
#include "command/dml/dml.h"
#include "plan/optimize/optimize.h"
#include "table/scan/split.h"

lc_status lc_each_scan(lc_ctx *cx, lc_plan *plan, lc_scan_visitor *visit, void *state)
{
    TRY(lc_check_cancel(cx));
    if (plan->kind == LC_PLAN_SCAN)
        return visit(cx, state, plan);
    if (plan->shared && !plan->shared->is_level && !plan->shared->is_listed)
        return lc_each_scan(cx, plan->shared->plan, visit, state);
    for (size_t i = 0; i < plan->inputs.count; i++)
        TRY(lc_each_scan(cx, plan->inputs.items[i], visit, state));
    return LC_OK;
}

static const lc_snapshot *table_of(const lc_scan_target *target)
{
    return target->dataset ? ((const lc_dataset_core *)target->dataset)->table : NULL;
}

/* By its id, since it may be read under another path. */
static lc_status note_if_own(lc_ctx *cx, void *state, lc_plan *scan)
{
    lc_dml *dml = state;
    const lc_snapshot *table = table_of(scan->target);
    if (!table ||
        strcmp(table->definition->metadata.id, dml->edit->base->definition->metadata.id) != 0)
        return LC_OK;
    return LC_ARENA_PUSH(cx, dml->planner->table.arena, &dml->own_scans, scan->target);
}

lc_status lc_dml_find_own_scans(lc_ctx *cx, lc_dml *dml)
{
    TRY(lc_plan_check_depth(cx, dml->root));
    if (dml->spool) {
        TRY(lc_plan_check_depth(cx, dml->spool->plan));
        TRY(lc_each_scan(cx, dml->spool->plan, note_if_own, dml));
    }
    dml->source_reads_table = dml->own_scans.count > 0;
    dml->own_scans.count = 0;
    return lc_each_scan(cx, dml->root, note_if_own, dml);
}

typedef struct {
    size_t first, end;
    bool is_outside;
} id_range;

static bool look_outside(void *state, const lc_expr *node)
{
    id_range *self = state;
    self->is_outside |=
        node->kind == LC_EXPR_COLUMN && (node->index < self->first || node->index >= self->end);
    return true;
}

bool lc_reads_table_only(const lc_scan_target *scan, const lc_expr *expr)
{
    id_range own = {scan->first_id,
                    scan->first_id + table_of(scan)->definition->schema->field_count};
    lc_expr_walk(expr, look_outside, &own);
    return !own.is_outside && !expr->is_volatile;
}

lc_status lc_table_conjuncts(lc_ctx *cx, lc_arena *arena, const lc_scan_target *scan,
                             const lc_expr *predicate, const lc_expr **out)
{
    lc_exprs all = {0}, kept = {0};
    TRY(lc_expr_conjuncts(cx, arena, predicate, &all));
    for (size_t i = 0; i < all.count; i++)
        if (!all.items[i]->can_fail && lc_reads_table_only(scan, all.items[i]))
            TRY(LC_ARENA_PUSH(cx, arena, &kept, all.items[i]));
    return lc_expr_conjoin(cx, arena, &kept, out);
}

lc_status lc_scan_reach(lc_ctx *cx, lc_arena *arena, const lc_plan *scan, const lc_expr **out)
{
    TRY(lc_table_conjuncts(cx, arena, scan->target, scan->condition, out));
    return lc_scan_positions(cx, arena, scan->target, *out, out);
}

typedef struct {
    const lc_dml *dml;
    const lc_scan_target *target;
    bool is_recorded;
} recording;

static lc_status record_scan(lc_ctx *cx, void *state, lc_plan *scan)
{
    recording *self = state;
    lc_arena *arena = self->dml->planner->table.arena;
    const lc_expr *predicate;
    if (scan->target != self->target)
        return LC_OK;
    self->is_recorded = true;
    TRY(lc_scan_reach(cx, arena, scan, &predicate));
    return lc_txn_read(cx, self->dml->edit->txn, predicate);
}

lc_status lc_dml_record_reads(lc_ctx *cx, const lc_dml *dml)
{
    for (size_t i = 0; i < dml->own_scans.count; i++) {
        recording self = {dml, dml->own_scans.items[i]};
        if (self.target == dml->scan || self.target->dataset->snapshot == dml->edit->base)
            TRY(lc_each_scan(cx, dml->root, record_scan, &self));
        if (!self.is_recorded) /* another version, or an aggregate that the log has answered */
            return lc_txn_read(cx, dml->edit->txn, NULL);
    }
    return LC_OK;
}
