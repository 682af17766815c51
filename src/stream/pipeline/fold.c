/* fold.c: merges a batch into the state, and writes the table from that.
 *
 * Invariant: rows of the table are left in place only if its last change was the batch before this
 * one, under the same query. Anything else, a repeated batch too, writes them all. */
#include "stream/pipeline/fold.h"

#include "stream/pipeline/aggregate.h"
#include "stream/pipeline/cold.h"
#include "stream/pipeline/mark.h"
#include "stream/pipeline/state.h"
#include "stream/pipeline/touched.h"

typedef struct {
    lc_pass *pass;
    lc_flow_batch *batch;
    lc_memo before, after;
    bool goes_on;     /* from `before` */
    bool keeps_rows;  /* the table has the rows of that state */
    lc_mark mark;     /* of the state */
    lc_mark of_query; /* with all that it read besides the batch */
    lc_axis axis;
    int64_t least_changed; /* on the axis */
    lc_saving saving;
} fold;

static void fold_release(fold *self)
{
    lc_saving_release(&self->saving);
}

/* A view is current by the mark of its query. A streaming table's also says which state it shows.
 */
static lc_status mark_rows(lc_ctx *cx, const fold *self, const lc_memo *memo, lc_mark *out)
{
    const char *facts;
    *out = self->mark;
    if (self->pass->stage->kind == LC_STAGE_MATERIALIZED)
        return LC_OK;
    TRY(lc_arena_printf(cx, &self->pass->arena, &facts, "%s %s", self->of_query.text,
                        memo->file ?: ""));
    *out = lc_mark_of(lc_str_of(facts));
    return LC_OK;
}

/* Binds the partial results of the added rows, and learns what it can from the query. */
static lc_status begin(lc_ctx *cx, fold *self, lc_scope *added)
{
    lc_pass *pass = self->pass;
    lc_scope query;
    lc_plan *aggregation;
    lc_mark expected;
    TRY(lc_aggregate_locate(cx, pass, LC_ADDED_ROWS, &query, &aggregation));
    TRY(lc_axis_find(cx, pass, &query, aggregation, self->batch->sink, &self->axis));
    TRY(lc_aggregate_split(cx, pass, aggregation, added));
    TRY(lc_aggregate_mark(cx, pass, added->plan, &self->mark));
    TRY(lc_pass_mark(cx, pass, "", &self->of_query));
    if (!self->goes_on || !self->axis.name || self->batch->is_recorded)
        return LC_OK;
    TRY(lc_mark_read(cx, pass, self->batch->sink));
    TRY(mark_rows(cx, self, &self->before, &expected));
    self->keeps_rows =
        strcmp(expected.text, pass->stage->mark.text) == 0 &&
        (!self->before.cold.count || strcmp(self->before.axis ?: "", self->axis.name) == 0);
    return LC_OK;
}

/* Names the groups of the state that the changes may touch, and the others that are not cold. */
static lc_status divide_state(lc_ctx *cx, fold *self, lc_scope *changes, size_t count)
{
    lc_pass *pass = self->pass;
    size_t keys = changes->plan->exprs.count;
    const lc_touched *touched;
    lc_one_shot *kept[2];
    lc_scope state[2];
    int64_t total = 0, rows;
    self->least_changed = INT64_MAX;
    for (size_t i = 0; keys && i < count; i++, total += rows) {
        TRY(lc_pass_settle(cx, pass, &changes[i], &kept[i], &rows));
        if (self->axis.name)
            TRY(lc_axis_lower(cx, &self->axis, kept[i], &self->least_changed));
    }
    self->keeps_rows &= self->least_changed != LC_NO_BOUND; /* which is a value too */
    for (size_t i = 0; self->keeps_rows && i < self->before.cold.count; i++)
        if (self->before.cold.items[i].below <= self->least_changed)
            TRY(LC_ARENA_PUSH(cx, &pass->arena, &self->after.cold, self->before.cold.items[i]));
    TRY(lc_state_bind(cx, pass, &self->before, self->after.cold.count, &self->mark, keys ? 2 : 1,
                      state));
    if (keys) {
        TRY(lc_touched_make(cx, pass, keys, kept, count, total, &touched));
        TRY(lc_touched_filter(cx, pass, touched, true, &state[0]));
        TRY(lc_touched_filter(cx, pass, touched, false, &state[1]));
        TRY(lc_pass_name_scope(cx, pass, "__untouched", &state[1]));
    }
    return lc_pass_name_scope(cx, pass, "__state", &state[0]);
}

static lc_status merge(lc_ctx *cx, fold *self, const lc_scope *added, lc_scope *out)
{
    lc_pass *pass = self->pass;
    SCOPED(lc_bytes) sql = lc_bytes_make(cx);
    bool has_removed =
        !pass->tap->relation && lc_pairs_get(&pass->tap->spec.options, "readChangeFeed");
    lc_scope changes[2] = {*added}, query;
    lc_plan *aggregation;
    lc_aggregate_print_merge(&sql, added->plan, self->goes_on, has_removed);
    if (has_removed) {
        TRY(lc_aggregate_locate(cx, pass, LC_REMOVED_ROWS, &query, &aggregation));
        TRY(lc_aggregate_split(cx, pass, aggregation, &changes[1]));
    }
    if (self->goes_on)
        TRY(divide_state(cx, self, changes, 1 + has_removed));
    TRY(lc_pass_name_scope(cx, pass, "__added", &changes[0]));
    if (has_removed)
        TRY(lc_pass_name_scope(cx, pass, "__removed", &changes[1]));
    return lc_pass_bind_sql(cx, pass, &sql, out);
}

static lc_status save_side(lc_ctx *cx, fold *self, lc_one_shot *state, lc_cold_part *side,
                           bool is_cold)
{
    SCOPED_BLOCK lc_source *rows = NULL;
    lc_scope scope;
    TRY(lc_cold_bind(cx, self->pass, &self->axis, state, side->below, is_cold, &scope));
    TRY(lc_pass_open(cx, self->pass, &scope, &rows));
    return lc_state_save(cx, self->pass, self->batch->number, rows, side->groups, &self->saving,
                         &side->file);
}

/* Computes the merged state and begins to write it. The scope then stands for those of its groups
 * whose rows are to be written. */
static lc_status save(lc_ctx *cx, fold *self, lc_scope *scope)
{
    lc_pass *pass = self->pass;
    SCOPED_BLOCK lc_source *rows = NULL;
    lc_one_shot *state;
    lc_cold_part cold = {0};
    int64_t groups;
    TRY(lc_pass_settle(cx, pass, scope, &state, &groups));
    self->after.axis = self->axis.name;
    if (self->axis.name)
        TRY(lc_cold_choose(cx, &self->axis, &self->after.cold, state, groups, self->least_changed,
                           &cold));
    if (!cold.groups) {
        TRY(state->reopen(cx, state, &rows));
        return lc_state_save(cx, pass, self->batch->number, rows, groups, &self->saving,
                             &self->after.file);
    }
    lc_cold_part rest = {.below = cold.below, groups - cold.groups};
    TRY(save_side(cx, self, state, &cold, true));
    TRY(save_side(cx, self, state, &rest, false));
    TRY(LC_ARENA_PUSH(cx, &pass->arena, &self->after.cold, cold));
    self->after.file = rest.file;
    return self->keeps_rows ? lc_cold_bind(cx, pass, &self->axis, state, cold.below, false, scope)
                            : LC_OK;
}

static lc_status deliver(lc_ctx *cx, fold *self, const lc_scope *state)
{
    lc_pass *pass = self->pass;
    const lc_snapshot *table = self->batch->sink;
    const lc_cold_parts *cold = &self->after.cold;
    SCOPED_BLOCK lc_source *rows = NULL;
    lc_scope query;
    lc_plan *aggregation;
    lc_mark mark;
    TRY(lc_aggregate_locate(cx, pass, LC_NO_ROWS, &query, &aggregation));
    TRY(lc_aggregate_replace(cx, pass, state, aggregation));
    TRY(lc_pass_open(cx, pass, &query, &rows));
    TRY(mark_rows(cx, self, &self->after, &mark));
    bool is_anew = !self->goes_on && pass->stage->kind == LC_STAGE_MATERIALIZED;
    lc_delivery delivery = {rows,
                            table,
                            self->batch,
                            mark.text,
                            is_anew ? "recompute" : "incremental",
                            self->after,
                            &self->saving.group};
    if (cold->count && !self->batch->is_recorded) {
        TRY(lc_axis_test(cx, &pass->arena, table->definition->schema, self->axis.in_table,
                         cold->items[cold->count - 1].below, &delivery.may_change));
        delivery.is_partial = self->keeps_rows;
    }
    return lc_deliver(cx, pass, &delivery);
}

lc_status lc_fold_batch(lc_ctx *cx, lc_pass *pass, lc_flow_batch *batch, const lc_memo *recorded)
{
    SCOPED(fold) self = {pass, batch, .goes_on = batch->state_before && !batch->is_refresh,
                         .least_changed = LC_NO_BOUND};
    lc_scope added, state;
    TRY(lc_memo_read(cx, &pass->arena, self.goes_on ? batch->state_before : NULL, &self.before));
    self.after = (lc_memo){self.mark.text, .watermark = self.before.watermark};
    pass->watermark = self.before.watermark;
    if (pass->route->watermarked)
        TRY(lc_aggregate_advance(cx, pass, &self.after.watermark));
    TRY(begin(cx, &self, &added));
    if (batch->is_recorded) {
        self.after = *recorded;
        TRY(lc_state_bind(cx, pass, &self.after, 0, &self.mark, 1, &state));
    } else {
        TRY(merge(cx, &self, &added, &state));
        TRY(save(cx, &self, &state));
    }
    TRY(deliver(cx, &self, &state));
    if (pass->command.written.committed &&
        lc_states_sweep(cx, pass, batch->number, &self.after.cold))
        lc_warn(cx, "old states of \"%s\" could not be deleted: %s", pass->stage->name,
                cx->error.message);
    return LC_OK;
}
